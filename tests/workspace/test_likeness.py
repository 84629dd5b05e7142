import random
from collections import Counter

import pytest

from triage import View
from triage.analysis.words import FORM_SIZES, forms
from triage.errors import TriageError

SUBJECTS = {
    "money": "refund voucher invoice payment charge receipt discount balance",
    "travel": "flight luggage airport passport boarding hotel ticket delay",
    "chinese": "退款 发票 付款 收据 折扣 余额 银行 账户",
    "garden": "tomato compost seedling watering shovel harvest weeds roses",
}


@pytest.fixture
def subjects(ws, table):
    """Four subjects with no field for them. `a` leads, but fails most of travel."""
    rng, rows = random.Random(0), []
    for subject, words in SUBJECTS.items():
        for n in range(80):
            text = ("" if subject == "chinese" else " ").join(rng.sample(words.split(), 4))
            passes = {"a": n < 30 if subject == "travel" else True, "b": n % 4 or subject == "travel"}
            rows += [[f"{subject}-{n}", run, text, "sorry" * (n % 2) + "ok", int(bool(passes[run]))] for run in "ab"]
    ws.import_(table("results.csv", "case_id,run,input,output,score", rows))
    return ws


@pytest.mark.parametrize("subject", ["money", "chinese"])
def test_the_most_alike_come_first(subjects, cli, subject):
    ids = [case["case_id"] for case in cli.json("cases", "--like", f"{subject}-0")["cases"]]
    assert all(case.startswith(subject) for case in ids[:70]) and f"{subject}-0" not in ids


def test_a_no_pushes_its_kind_down_and_outputs_can_be_compared(subjects):
    def gardens(noes):
        view = View(like=("money-0", "garden-0"), unlike=tuple(f"garden-{n + 1}" for n in range(noes)))
        return sum(case.startswith("garden") for case in subjects.queue(view).ids(0, 40))

    assert gardens(10) < 20 < gardens(0)
    by_output = subjects.queue(View(runs=("a",), like=("money-1",), like_outputs=True))
    assert all(int(case.split("-")[1]) % 2 for case in by_output.ids(0, 159))


def test_a_list_by_likeness_of_outputs_shows_the_outputs(subjects, cli):
    listed = cli("cases", "--run", "a", "--like", "money-1", "--outputs", "--limit", "5").stdout
    assert listed.count("sorryok") == 5


def test_words_with_a_root_in_common_are_alike(ws, table):
    texts = ["electrocardiogram", "lighthouse", "pedalling", "myocardial", "greenhouse", "backpedal"]
    ws.import_(table("results.csv", "case_id,input,score", [[text, text, 1] for text in texts]))
    assert [ws.queue(View(like=(text,))).ids()[0] for text in texts[:3]] == texts[3:]


def test_texts_of_one_form_are_alike_with_no_word_in_common(ws, table):
    texts = ["12 + 7 = 19", "Ada Byron, Leeds", "go(up)", "30 + 4 = 34", "Tim Cole, York", "f(x)"]
    ws.import_(table("results.csv", "case_id,input,score", [[n, text, 1] for n, text in enumerate(texts)]))
    assert [ws.queue(View(like=(str(n),))).ids()[0] for n in range(3)] == ["3", "4", "5"]


def test_forms_are_the_stretches_of_each_text_alone():
    def stretches(form):
        return Counter(form[n : n + size] for size in FORM_SIZES for n in range(len(form) - size + 1))

    owners, hashes = forms(["Add 12.5%", "", "Été 3.14%", "é", "退款 7"])
    for place, form in enumerate(["^Aa 0.0%$", "", "^Aa 0.0%$", "^a$", "^a 0$"]):
        assert sorted(Counter(hashes[owners == place]).values()) == sorted(stretches(form).values())
    assert sorted(hashes[owners == 0]) == sorted(hashes[owners == 2])


def test_a_label_is_filled_in_and_the_rest_is_estimated(subjects):
    subjects.label([f"money-{n}" for n in range(20)], "Kind = money")
    found = subjects.more_like(View(unlike=("travel-0", "garden-0", "chinese-0")), "kind=money", limit=60)
    assert {case.case_id for case in found.cases} == {f"money-{n}" for n in range(20, 80)}
    assert (found.yes, found.no) == (20, 3) and 50 <= found.remaining <= 70
    further = subjects.more_like(View(unlike=("travel-0", "garden-0", "chinese-0")), "kind=money", limit=100)
    assert [case.chance >= 0.5 for case in further.cases] == [True] * 60 + [False] * 40


def test_sealed_cases_are_neither_examples_nor_offered(subjects):
    subjects.split(0.3, "to test")
    sealed = subjects.queue(View("holdout")).ids()
    example = subjects.queue(View()).ids()[0]
    assert set(sealed).isdisjoint(subjects.queue(View(where="role=holdout,diagnostic", like=(example,))).ids())
    with pytest.raises(TriageError, match="sealed"):
        subjects.queue(View(like=(sealed[0],)))


def test_cases_without_text_get_a_message(ws, table, cli):
    ws.import_(table("results.csv", "case_id,score", [[1, 1], [2, 0]]))
    assert "No example has an input" in cli("cases", "--like", "1", code=2).stderr


def test_a_preference_gets_a_proposal_only_once_something_explains_it(subjects):
    subjects.prefer("b", "a", "better on travel")
    assert not [one for one in subjects.preferences().proposals if "length" not in one.change]
    subjects.label([f"travel-{n}" for n in range(80)], "travel")
    assert "tag=travel" in subjects.preferences().proposals[0].change
