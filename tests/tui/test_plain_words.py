import pytest

from triage.model import Lens, View
from triage.records.review import ReviewPlace
from triage.views.analyses import with_details


@pytest.mark.parametrize(
    "rule", [{"weights": ("source=app:20",)}, {"mix": ("source=app:80%",)}, {"where": "source=app"}]
)
def test_a_slice_that_a_lens_picks_out_is_listed_once(ws, table, rule):
    scores = {"a": lambda n: n >= 30, "b": lambda n: n < 320}
    rows = [[n, run, int(right(n)), "app" if n < 60 else "web"] for run, right in scores.items() for n in range(400)]
    ws.import_(table("r.csv", "id,run,score,source", rows))
    ws.save_lens(Lens("app-first", **rule), "most users")
    conflicts = ws.conflicts().conflicts
    assert {one.lens for one in conflicts} == {"app-first", "source=app"}
    ((listed, detail),) = with_details(conflicts)
    assert listed.lens == "app-first" and "on source=app alone" in detail
    ws.save_lens(Lens("all-but-fast", limits=("failures<=400",)), "a limit that nobody breaks")
    assert len(list(with_details(ws.conflicts(lens="app-first").conflicts))) == 1


def test_suspects_resume_at_the_top(small):
    small.remember_place(ReviewPlace(View("suspects"), "q2"))
    assert small.resume() == ReviewPlace(View("suspects"), "")


def test_an_index_reference_marks_its_choice(ws, tmp_path, cli):
    row = '{"id": "q%d", "input": "pick", "choices": ["red", "green", "blue"], "reference": %d, "output": "A"}\n'
    (tmp_path / "r.jsonl").write_text("".join(row % (n, n) for n in range(3)))
    ws.import_(tmp_path / "r.jsonl")
    (marked,) = [line for line in cli("show", "q1").stdout.splitlines() if "→" in line]
    assert marked.split() == ["→", "1", "green"]


async def test_a_dispute_offers_each_side_beside_the_case(using, small, table):
    small.correct("q1", "b", "all say so")
    author = small.log()[-1].author
    upstream = [[f"q{n}", f"question {n}", "c" if n == 1 else "a"] for n in range(1, 7)]
    small.import_(cases=table("new.csv", "case_id,input,label", upstream), update=True, yes=True)
    async with using(small) as user:
        await user.press("3", "enter")
        assert f"{author} corrected q1 to b" in user.words and "question 1" in user.screen
        assert f"{author} imported the label c for q1" in user.words
        await user.press("enter", "enter")
        assert "Nothing is open" in user.screen
    assert small.show("q1").references == ["b"]
