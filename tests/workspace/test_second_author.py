"""Every kind of decision that moves a number waits for a second author, and shows in diffs and reports."""

from typing import get_args

import pytest

from triage import Workspace
from triage.decision_kinds import KINDS, parts_of_state
from triage.errors import TriageError
from triage.log import events
from triage.log.state import State
from triage.model import Action, Decision, Lens, View

pytestmark = pytest.mark.usefixtures("shared_cache")

IDS = [f"q{number}" for number in range(20)]


@pytest.fixture
def ada(ws, table):
    """One run that passes the first 12 of 20 cases."""
    rows = [
        (case, "a", "yes" if n < 12 else "Yes", "yes", int(n < 12), "en" if n < 15 else "de")
        for n, case in enumerate(IDS)
    ]
    ws.import_(table("a.csv", "id,run,output,reference,score,lang", rows))
    return ws


@pytest.fixture
def bo(ada):
    return Workspace(ada.path, author="bo")


def score(ws, **scope):
    return round(ws.rank(**scope).runs[0].score, 4)


def tag(ws, name, cases, action="tag"):
    return ws.decide([Decision(action, case, name) for case in cases])


def link(ws):
    return ws.decide([Decision("link", case, "q0") for case in IDS[1:12]])


def by_group(ws, table):
    ws.save_lens(Lens("groups", per_group=True), "why", default=True)


def by_tag(ws, table):
    tag(ws, "skip", ["q19"])
    tag(ws, "later", IDS[12:16])
    ws.save_lens(Lens("kept", where="tag!=skip"), "why", default=True)


def quarantined(ws, table):
    ws.quarantine(IDS[16:], "why")


def quarantine_undone(ws, table):
    quarantined(ws, table)
    ws.undo()


def spare_lens(ws, table):
    ws.save_lens(Lens("english", where="lang=en"), "why")


def update(ws, table):
    rows = [(case, "Yes" if case == "q19" else "yes") for case in IDS]
    return ws.import_(cases=table("new.csv", "id,reference", rows), update=True, yes=True)


def disputed(ws, table):
    ws.correct("q19", "no", "why")
    update(ws, table)


def replace_results(ws, table):
    return ws.import_(table("b.csv", "id,run,output,score", [("q19", "a", "yes", 1)]), replace=True)


def nothing(ws, table):
    pass


MOVES = {
    "link": (by_group, lambda ws, table: link(ws), 1 / 9),
    "tag": (by_tag, lambda ws, table: tag(ws, "skip", IDS[12:]), 1),
    "untag": (by_tag, lambda ws, table: tag(ws, "skip", ["q19"], "untag"), 0.6),
    "rename a tag": (by_tag, lambda ws, table: ws.rename_tag("later", "skip"), 0.8),
    "undo": (quarantined, lambda ws, table: ws.undo(ws.log()[1].id), 0.6),
    "redo": (quarantine_undone, lambda ws, table: ws.undo(ws.log()[2].id), 0.75),
    "scorer": (nothing, lambda ws, table: ws.set_scorer("normalised", "why"), 1),
    "default lens": (spare_lens, lambda ws, table: ws.use_lens("english", "why"), 0.8),
    "remove a lens": (by_tag, lambda ws, table: ws.remove_lens("kept", "why"), 0.6),
    "inclusion": (nothing, lambda ws, table: ws.set_policy({"inclusion": "lang=en"}), 0.8),
    "update": (nothing, update, 0.65),
    "replace": (nothing, replace_results, 0.65),
    "dispute": (disputed, lambda ws, table: ws.accept(ws.issues()[0].id), 0.65),
}


@pytest.mark.parametrize("name", MOVES)
def test_what_moves_a_number_waits_for_another_author(ada, bo, table, name):
    prepare, move, expected = MOVES[name]
    prepare(ada, table)
    ada.set_policy({"second-author": "yes"})
    before, receipt = score(ada), move(ada, table)
    assert receipt.proposed and score(ada) == before != round(expected, 4)
    assert [issue.id for issue in bo.issues() if issue.status == "proposed"] == [receipt.id]
    with pytest.raises(TriageError, match="second author"):
        ada.accept(receipt.id)
    accepted = bo.accept(receipt.id)
    assert not accepted.proposed and score(ada) == score(Workspace(ada.path)) == round(expected, 4)

    taken_back = bo.undo()
    assert taken_back.proposed and score(ada) == round(expected, 4)
    ada.accept(taken_back.id)
    assert score(ada) == score(Workspace(ada.path)) == before
    assert ada.verify().ok


RUN_CHANGES = {
    "remove": (lambda ws: ws.change_runs("remove", ["a"]), ("a", "removed")),
    "archive": (lambda ws: ws.change_runs("archive", ["a"]), ("a", "archived")),
    "rename": (lambda ws: ws.rename_run("a", "old"), ("old", "active")),
}


@pytest.mark.parametrize("name", RUN_CHANGES)
def test_one_author_cannot_put_other_results_under_a_runs_name(ada, bo, table, name):
    def first_run():
        return next((run.run, run.status) for run in ada.runs() if "a.csv" in run.sources)

    change, expected = RUN_CHANGES[name]
    ada.import_(table("b.csv", "id,run,score", [(case, "b", 0) for case in IDS]))
    ada.set_policy({"second-author": "yes"})
    receipt = change(ada)
    assert receipt.proposed and first_run() == ("a", "active")
    with pytest.raises(TriageError, match="--replace"):
        ada.import_(table("worse.csv", "id,run,score", [(case, "a", 0) for case in IDS]))
    with pytest.raises(TriageError, match="second author"):
        ada.accept(receipt.id)
    assert ada.check("a", "b").status == "fail"

    bo.accept(receipt.id)
    assert first_run() == expected
    assert bo.undo().proposed and first_run() == expected


def test_a_proposal_about_a_run_is_refused_once_the_run_has_changed_or_the_name_is_taken(ada, bo, table):
    ada.set_policy({"second-author": "yes"})
    rename, archive = ada.rename_run("a", "b"), ada.change_runs("archive", ["a"])
    ada.import_(table("b.csv", "id,run,score", [("q0", "b", 0)]))
    with pytest.raises(TriageError, match="has itself changed"):
        bo.accept(rename.id)
    bo.accept(ada.change_runs("remove", ["a"]).id)
    with pytest.raises(TriageError, match="has itself changed"):
        bo.accept(archive.id)
    assert ada.change_runs("restore", ["a"]).proposed


def test_one_author_cannot_switch_the_policy_off(ada, bo):
    ada.set_policy({"second-author": "yes"})
    assert ada.undo().proposed and ada.policy().second_author
    with pytest.raises(TriageError, match="proposed already"):
        ada.undo()
    receipt = ada.set_policy({"second-author": "no"})
    assert receipt.summary == "proposed: set the policy: second_author=no" and ada.policy().second_author
    assert bo.accept(receipt.id).summary == "accepted: set the policy: second_author=no"
    assert not ada.policy().second_author


def test_what_moves_no_number_is_immediate(ada, table):
    by_tag(ada, table)
    ada.set_policy({"second-author": "yes"})
    receipts = [link(ada), tag(ada, "other", IDS), ada.rename_tag("other", "more"), ada.undo(), ada.redo()]
    receipts += [ada.save_lens(Lens("new", where="lang=de"), "why"), ada.set_policy({"label-policy": "v2"})]
    assert not any(receipt.proposed for receipt in receipts)
    assert ada.quarantine("q1", "why").proposed and not ada.undo().proposed
    assert ada.issues() == []


def test_a_split_is_a_proposal_that_seals_and_exposes_nothing_meanwhile(ada, bo):
    ada.set_policy({"second-author": "yes"})
    assert ada.split(0.5, "why").proposed
    ada.undo(ada.log()[-1].id)
    outdated = ada.split(0.5, "why")
    assert ada.overview().sealed == 0
    tag(ada, "seen", ["q0"])
    with pytest.raises(TriageError, match="has itself changed"):
        bo.accept(outdated.id)
    bo.reject(outdated.id)
    bo.accept(ada.split(0.5, "why").id)
    assert ada.overview().sealed > 0 and ada.holdout().exposures == []


@pytest.mark.parametrize(("name", "column"), [("link", "added"), ("tag", "labels")])
def test_links_and_tags_leave_the_original_alone_and_show_in_diffs_and_reports(ada, table, name, column):
    prepare, move, expected = MOVES[name]
    prepare(ada, table)
    receipt = move(ada, table)
    assert score(ada, revision="original") == 0.6
    (run,) = ada.diff("original").runs
    assert getattr(run, column) == pytest.approx(expected - 0.6) and run.other == 0
    reported = [line.id for line in ada.report().decisions]
    assert receipt.id in reported and not any("4 cases" in line.summary for line in ada.report().decisions)


def test_a_typed_filter_picks_the_originals_cases_by_todays_tags(ada):
    tag(ada, "pair", ["q0", "q19"])
    assert score(ada, revision="original", where="tag=pair") == 0.5
    assert ada.diff("original", where="tag=pair").cases_before == 2


def test_cases_sort_by_a_field_that_was_set_by_hand(ada):
    ada.decide([Decision("field", case, level, name="level") for case, level in [("q3", "b"), ("q7", "a")]], "why")
    assert ada.queue(View(sort="level")).ids(0, 3) == ["q7", "q3", "q0"]


def test_a_dry_run_is_good_english(ada):
    receipt = ada.decide([Decision("override", "q19", "pass")], "why", dry_run=True)
    assert receipt.summary == "would have graded q19: a scores 1"


def test_every_kind_has_a_row_that_names_real_parts_of_the_state():
    kinds = {event.__struct_config__.tag for event in get_args(events.Event)} - {"decide"}
    assert kinds.union(get_args(Action)) <= set(KINDS)
    assert set(parts_of_state()) <= set(vars(State()))
