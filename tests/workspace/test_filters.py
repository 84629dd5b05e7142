import random
from contextlib import suppress

import pytest

from triage.errors import TriageError
from triage.filter_syntax import Term, both, equality, parse
from triage.model import Decision, Lens, View

PIECES = [
    *"\"=!<>~, .%_\\'\0\n\x1c\u2028é;",
    "--",
    "a",
    "1",
    "nan",
    "lang",
    "cost",
    "role",
    "tag",
    "id",
    "output",
    "or",
]


@pytest.fixture
def ws(ws, table):
    cases = [
        ("1", "Hello World", "yes", "de", "low", "2020"),
        ("2", "100% it's", '["no", "never"]', "fr", "high", "2021"),
        ("3", 'say "hi", twice', "no", "DE", "", "999"),
        ("01", "a_b", "yes", "en gb", "low", "unknown"),
    ]
    first = [
        ("1", "v1.5", "yes", 1, 0.1),
        ("2", "v1.5", "", 0, 0.9),
        ("3", "v1.5", "maybe", 0, ""),
        ("01", "v1.5", "yes", 1, 0.2),
    ]
    ws.import_(
        table("a.csv", "case_id,run,output,score,cost", first),
        cases=table("cases.csv", "case_id,input,reference,lang,risk,Exam Year", cases),
    )
    ws.import_(
        table("b.csv", "case_id,run,output,score,error", [("1", "b", "no", 0, "Timeout"), ("2", "b", "no", 1, "")]),
        yes=True,
    )
    return ws


def matched(ws, where):
    return " ".join(ws.queue(View(where=where, reviewed=True)).ids())


MEANINGS = {
    "": "1 2 3 01",
    "lang=de": "1",
    "lang=Fr,de": "1 2",
    'lang = "en gb"': "01",
    "risk!=low": "2 3",
    "risk=": "3",
    "risk!= lang~E": "1 01",
    "lang!~e": "2",
    "exam_year>=2020": "1 2",
    '"Exam Year"<1000': "3",
    "id=01,3": "3 01",
    "label==no": "2 3",
    "length<4": "01",
    "cost>0.5": "2",
    "cost!=0.1": "2 01",
    "score=0": "1 2 3",
    "v1.5.score=0": "2 3",
    "b.score=0 v1.5.score=1": "1",
    "output=": "2",
    "error!=": "1",
    "v1.5.error=": "1 2 3 01",
    "error~timeout": "1",
    "role=Diagnostic status!=corrected": "1 2 3 01",
    "WORLD hello": "1",
    '"world hello"': "",
    '"""hi"", t"': "3",
    "%": "2",
    "_": "01",
    "never": "2",
    "maybe": "3",
    'input~"\' OR 1=1 --"': "",
}


def test_what_each_kind_of_term_matches(ws):
    assert {where: matched(ws, where) for where in MEANINGS} == MEANINGS


def test_filters_see_decisions(ws):
    ws.correct("2", "sometimes", "why")
    ws.decide([Decision("add", "1", "always"), Decision("field", "3", "low", name="risk")], "why")
    ws.decide([Decision("tag", "01", "Odd")])
    meanings = {"never": "", "sometimes": "2", "always": "1", "risk=low": "1 3 01", "tag=Odd": "01"}
    assert {where: matched(ws, where) for where in meanings} == meanings


REFUSALS = {
    "lnag=de": "Did you mean lang",
    "risk=hihg": "Did you mean high",
    'lang="de': "never closed",
    "cost>cheap": "needs one number",
    "cost>1,2": "needs one number",
    "cost~1": "is a number",
    "output>1": "is text",
    "role~hold": "takes only = and !=",
    "status=gone": "There is no status",
    "nobody.score=1": "There is no run",
    "lang=de or lang=fr": "does not use the words",
    "lang=de AND risk=low": "does not use the words",
    '""=de': "needs a name",
}


def test_a_mistake_is_refused_with_its_cause(ws):
    for where, message in REFUSALS.items():
        with pytest.raises(TriageError, match=message):
            matched(ws, where)


def test_a_lens_gives_no_ranking_once_the_run_that_it_names_is_gone(ws):
    ws.save_lens(Lens("hard", weights=("b.score=0:3",)), "why")
    assert {one.run: one.score for one in ws.rank(lens="hard").runs}["v1.5"] == pytest.approx(4 / 6)
    ws.change_runs("remove", ["b"])
    with pytest.raises(TriageError, match=r"gives no ranking.*b\.score"):
        ws.rank(lens="hard")


def word(rng, least=0):
    return "".join(rng.choices(PIECES, k=rng.randint(least, 6)))


def test_any_name_and_values_can_be_spelled():
    rng = random.Random(0)
    for _ in range(2000):
        terms = [Term(word(rng, 1), "=", tuple(word(rng) for _ in range(rng.randint(1, 3)))) for _ in range(2)]
        assert parse(both(*(equality(term.name, *term.values) for term in terms))) == tuple(terms)


def test_any_text_is_a_filter_or_a_clear_error(ws):
    rng, answered = random.Random(0), 0
    for where in ["\ud83d", "=", '"=', *(word(rng) for _ in range(60))]:
        ws.completions(where)
        with suppress(TriageError):
            assert set(matched(ws, where).split()) <= {"1", "2", "3", "01"}
            answered += 1
    assert answered > 20
