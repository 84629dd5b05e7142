"""Exposures, the budget, and holdout scores."""

import pytest

from triage.errors import TriageError
from triage.model import Decision, Lens

pytestmark = pytest.mark.usefixtures("shared_cache")

GROUPS = range(20)  # of two cases each; the first ten are held out


def passes(run, n, k):
    return {"atlas": n % 3 != 0 or k == 1, "birch": n % 2 == 0}.get(run, n > 0)


@pytest.fixture
def add_run(ws, table):
    def add(run, groups=GROUPS, **options):
        rows = [(f"{n}/{k}", run, "yes" if passes(run, n, k) else "no", int(passes(run, n, k)))
                for n in groups for k in range(2)]  # fmt: skip
        ws.import_(table("results.csv", "case_id,run,output,score", rows), **options)

    return add


def cases(table, holds=lambda n: n < 10):
    rows = [(f"{n}/{k}", f"{n} and {k}", "yes", f"g{n}", "holdout" if holds(n) else "dev", "ab"[n % 2])
            for n in GROUPS for k in range(2)]  # fmt: skip
    return table("cases.csv", "case_id,input,reference,group,role,topic", rows)


@pytest.fixture
def ws(ws, table):
    ws.import_(cases=cases(table))
    return ws


@pytest.fixture(autouse=True)
def two_runs(add_run):
    add_run("atlas")
    add_run("birch")


def board(ws, lens="holdout", **scope):
    return {one.run: (one.score, one.low, one.high, one.cases) for one in ws.rank(lens=lens, **scope).runs}


def test_the_holdout_is_a_lens_apart_from_overall(ws):
    assert board(ws)["atlas"][::3] == (pytest.approx(16 / 20), 20)
    assert board(ws, "overall")["atlas"][::3] == (pytest.approx(17 / 20), 20)
    queue = ws.cases("holdout")
    assert all(case.sealed and case.input is None for case in queue)
    assert {case.case_id: {one.run: one.passed for one in case.results}["birch"] for case in queue} == {
        f"{n}/{k}": n % 2 == 0 for n in range(10) for k in range(2)
    }


def test_nothing_done_after_reading_changes_a_holdout_score(ws):
    ws.set_policy({"visible-fields": "topic"})
    ws.save_lens(Lens("weighed", weights=("topic=a:5",), holdout=True), "why")

    def boards():
        return board(ws), board(ws, "weighed"), board(ws, metric="macro_f1"), board(ws, where="topic=b")

    before = boards()
    for step in (
        lambda: ws.reveal("0/0", "why"),
        lambda: ws.promote("3/0", "why"),
        lambda: ws.correct("0/0", "no", "why"),
        lambda: ws.quarantine("3/0", "why"),
        lambda: ws.decide([Decision("override", "3/1", "pass", run="birch")], "why"),
        lambda: ws.decide([Decision("field", "3/1", "a", name="topic")], "why"),
        lambda: ws.promote("0/1", "why"),
        ws.undo,
    ):
        assert step().id
        assert boards() == before
    assert board(ws, revision=ws.release("why").release) == before[0]


def test_writing_a_correction_back_leaves_the_holdout_score(ws):
    before = board(ws)
    ws.promote("3/0", "why")
    ws.correct("3/0", "no", "why")
    assert ws.import_(cases=ws.export("fixed.csv").files[0], update=True, yes=True).changes["relabelled"].count == 1
    assert board(ws) == before


def test_a_later_run_is_scored_on_the_remainder_and_marked(ws, add_run, cli):
    before = board(ws)
    ws.reveal("0/0", "why")
    ws.promote("1/0", "why")
    add_run("cedar")
    ws.reveal("2/0", "why")
    runs = {one.run: one for one in ws.rank(lens="holdout").runs}
    cedar = runs["cedar"]
    assert (cedar.score, cedar.cases, cedar.missing, cedar.picked_out, cedar.partial) == (1, 16, 0, 2, False)
    assert runs["atlas"].picked_out == 0
    assert all(board(ws)[run] == pytest.approx(figures, abs=1e-12) for run, figures in before.items())
    assert "2 groups picked out" in cli("rank", "--lens", "holdout").stdout


def test_results_replaced_after_a_reveal_leave_the_exposed_case_as_it_was(ws, add_run, table):
    ws.reveal("0/0", "why")
    ws.import_(table("again.csv", "case_id,run,score", [("0/0", "atlas", 1)]), replace=True)
    assert board(ws)["atlas"][::3] == (pytest.approx(16 / 20), 20)


def test_a_reveal_needs_a_reason_takes_the_group_and_outlasts_undo(ws, cli):
    cli("reveal", "0/0", code=2)
    assert ws.show("0/0").sealed
    entry = ws.reveal("0/0", "both fail").id
    ws.undo()
    assert (ws.show("0/1").input, ws.show("0/1").role, ws.show("1/0").input) == ("0 and 1", "holdout", None)
    status = ws.holdout()
    assert (status.groups, status.cases, status.owed, status.spent) == (9, 18, 1, 1)
    assert [(one.id, one.author, one.reason, one.cases) for one in status.exposures] == [(entry, "ada", "both fail", 2)]
    assert not ws.reveal("0/1", "again").id


def test_the_budget_counts_groups_once_and_refuses_all_or_nothing(ws):
    ws.set_policy({"reveal-budget": "2"})
    ws.reveal(["0/0", "0/1"], "why")
    ws.promote("0/0", "seen already")
    ws.promote("15/0", "never held out")
    with pytest.raises(TriageError, match="2 groups, and the reveal budget has 1 left"):
        ws.reveal(["1/0", "2/0"], "why")
    ws.promote("1/0", "why")
    ws.undo()
    with pytest.raises(TriageError, match="0 left"):
        ws.promote("2/0", "why")
    assert ws.holdout().groups == 8


def test_promotion_shows_what_moves_and_makes_the_group_diagnostic(ws, cli):
    assert cli.json("promote", "4/1", "--dry-run") == {"cases": ["4/0", "4/1"], "sealed_groups": 1, "budget_left": None}
    assert ws.show("4/1").sealed
    ws.promote("4/1", "why")
    assert (ws.show("4/0").role, board(ws, "overall")["atlas"][3]) == ("diagnostic", 22)
    ws.undo()
    assert (ws.show("4/0").role, ws.show("4/0").sealed, ws.fixtures()) == ("holdout", False, [])


def test_an_undone_promotion_of_a_diagnostic_case_exposes_nothing(ws):
    ws.promote("15/0", "why")
    ws.undo()
    assert (ws.holdout().exposed_groups, ws.holdout().exposures) == (0, [])


def test_undoing_a_split_is_an_exposure_that_no_split_or_redo_mends(ws):
    split = ws.split(0.9, "why")
    groups = ws.holdout().groups - 10
    ws.undo(split.id)
    assert [(one.how, one.groups) for one in ws.holdout().exposures] == [("undo", groups)]
    assert not ws.split(0.9, "again").id
    ws.redo()
    assert ws.holdout().groups == 10


def test_an_import_with_another_role_unseals_only_as_a_logged_exposure(ws, table):
    changed = cases(table, lambda n: 0 < n < 10)
    ws.import_(cases=changed)
    assert ws.show("0/0").sealed
    ws.import_(cases=changed, update=True, yes=True, reason="moved upstream")
    assert not ws.show("0/0").sealed
    assert [(one.how, one.groups, one.reason) for one in ws.holdout().exposures] == [("import", 1, "moved upstream")]


def test_exporting_it_is_logged_and_is_no_exposure(ws, cli, tmp_path):
    cli("export", "--holdout", "--to", "sealed.csv", code=2)
    for place in ("-", "-.csv", "."):
        cli("export", "--holdout", "--to", place, "--format", "csv", "--reason", "why", code=2)
    assert ws.log()[-1].kind == "import"
    ws.reveal("0/0", "why")
    assert "1 and 0" not in cli("export", "--holdout", "--to", "sealed.csv", "--reason", "nightly").output
    lines = (tmp_path / "sealed.csv").read_text().splitlines()
    assert (lines[1], len(lines)) == ("1/0,1 and 0,yes,g1,holdout,b", 19)
    assert (ws.log()[-1].reason, ws.holdout().groups, ws.show("1/0").sealed) == ("nightly", 9, True)


def test_it_counts_the_runs_that_were_scored_on_it(ws, add_run, table):
    add_run("cedar", range(10, 20), cases=cases(table))
    assert ws.holdout().runs == 2
    ws.change_runs("remove", ["birch"])
    assert ws.holdout().runs == 2


def test_the_gap_it_can_detect_grows_as_groups_go(ws):
    before = ws.holdout().detectable
    ws.reveal([f"{n}/0" for n in range(5)], "why")
    assert 0 < before < ws.holdout().detectable
