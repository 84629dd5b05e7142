"""Issues: what was filed, proposed or disputed, and how each was decided."""

from contextlib import suppress

import numpy as np
from msgspec.structs import replace

from triage.decision_kinds import KINDS
from triage.errors import TriageError
from triage.features.decisions.history import cases_in
from triage.features.import_disputes import ImportDispute, disputed_imports
from triage.log import events
from triage.log.cases import acts_of
from triage.log.entries import Entry
from triage.log.events import CasesDecided, Change, IssueSettled
from triage.log.history import History, by_prefix
from triage.log.settings import disputed_settings
from triage.log.state import Dispute, SettingDispute, State
from triage.records.decisions import WAITING, Issue, Receipt, Status
from triage.repository import Repository
from triage.revisions.adjustments import label_version
from triage.scoring.effects import effect
from triage.scoring.evaluation import evaluate, evaluate_after
from triage.views import dispute_text, hints, receipt_text
from triage.views.log_text import describe_changes, describe_event


def list_issues(repo: Repository, closed: bool = False) -> list[Issue]:
    found = _unsorted_issues(repo, closed)
    found.sort(key=lambda issue: (issue.time, issue.id), reverse=True)
    order = {status: place for place, status in enumerate((*WAITING, "quarantined"))}
    return sorted(
        (one for one in found if closed or one.status in order), key=lambda one: order.get(one.status, len(order))
    )


def _unsorted_issues(repo: Repository, closed: bool = False, prefix: str = "") -> list[Issue]:
    history, state = repo.read()
    ids = history.position if closed else _unfinished(state)
    # In the log's order, which is also their order in memory and nearly their order by time.
    places = sorted(history.position[entry_id] for entry_id in ids if entry_id.startswith(prefix))
    upstream = _imported_labels(repo, [dispute.case for dispute in state.disputes.values() if not dispute.acts])
    disputes = [_disputed(dispute, state, upstream.get(dispute.case, [])) for dispute in state.disputes.values()]
    disputes += [_disputed_setting(dispute, state) for dispute in disputed_settings(state)]
    disputes += [_disputed_import(dispute, state) for dispute in disputed_imports(repo)]
    filed = (_filed(history.entries[place], history, state) for place in places)
    return [*disputes, *filter(None, filed)]


def accept(repo: Repository, issue_id: str, reason: str = "", *, dry_run: bool = False) -> Receipt:
    return _settle_issue(repo, issue_id, True, reason, dry_run)


def reject(repo: Repository, issue_id: str, reason: str = "") -> Receipt:
    return _settle_issue(repo, issue_id, False, reason)


def _settle_issue(repo: Repository, issue_id: str, accepted: bool, reason: str, dry_run: bool = False) -> Receipt:
    with repo.transaction(dry_run) as state:
        issue = _waiting(repo, issue_id)
        if accepted and issue.status == "proposed":
            _refuse_outdated(repo, state.proposals[issue.id], state)
        of_imports = (dispute.settlement(accepted) for dispute in disputed_imports(repo) if dispute.id == issue.id)
        event, moved = next(of_imports, IssueSettled(issue.id, accepted)), None
        if issue.status != "open":
            with suppress(TriageError):  # what is proposed may be to mend a lens, or to undo the only import
                moved = effect(evaluate(repo), evaluate_after(repo, event))
        entry = None if dry_run else repo.record(event, reason)
    proposed = bool(entry and entry.proposed)
    summary = receipt_text.settled(issue.resolution, accepted, proposed, dry_run)
    return Receipt(entry.id if entry else "", summary, proposed, moved)


def _waiting(repo: Repository, prefix: str) -> Issue:
    waiting = {issue.id: issue for issue in _unsorted_issues(repo, prefix=prefix.lower()) if issue.status in WAITING}
    return waiting[by_prefix(prefix, waiting, "open issue", hints.ISSUES_COMMAND)]


def _refuse_outdated(repo: Repository, proposal: Entry, state: State) -> None:
    """Refuse a proposal if what its author saw has changed since."""
    match event := proposal.event:
        case events.CasesDecided():
            _refuse_outdated_scores(repo, proposal, state)
            return
        case events.LensChanged(adds=True) if lens := event.new:
            changed = lens.name in state.lenses
        case events.LensChanged(default=False) if lens := event.new or event.old:
            changed = state.lenses.get(lens.name) != event.old
        case events.RunsChanged():
            then = repo.state_at(proposal)
            changed = any(then.runs.get(run.key) != state.runs.get(run.key) for run in event.runs)
            changed = changed or any(run.name == event.to and run.status != "removed" for run in state.runs.values())
        case (
            events.FilesImported() | events.HoldoutSplit() | events.CasesPromoted() | events.ScorerChanged(scores=str())
        ):
            then = repo.state_at(proposal)
            changed = any(
                vars(then)[part] != vars(state)[part] for part in ("imports", "corrections", "moves", "links")
            )
            holds_out = isinstance(event, events.FilesImported | events.HoldoutSplit) and bool(event.held)
            changed = changed or (holds_out and then.ever_read != state.ever_read)
        case _:
            return
    if changed:
        raise TriageError(
            "What this proposal would change has itself changed since it was made. Reject it, and propose it again."
        )


def _refuse_outdated_scores(repo: Repository, proposal: Entry, state: State) -> None:
    snapshot, history = repo.snapshot(archived=True), repo.read()[0]
    grades = [act for act in acts_of(history, 0, proposal) if "grades" in KINDS[act.change.action].sets]
    if not grades:
        return
    places, _, cells = snapshot.outputs.reached_by(grades)
    named = np.array([snapshot.run_indexes.get(act.change.run, -1) for act in grades])
    in_use = np.isin(np.arange(len(grades)), places[cells // snapshot.size == named[places]])
    rows = snapshot.cases.rows_of(act.change.case for act in grades)
    for act, same in zip(grades, in_use & (snapshot.changed_at(rows) < history.position[proposal.id]), strict=True):
        if not same or act.change.basis != label_version(state, act.change.case):
            raise TriageError(
                f"The result or reference of {act.change.case} has changed since this score was proposed. "
                "Reject it, and judge the case again."
            )


def _unfinished(state: State) -> set[str]:
    return set(state.proposals).union((act.entry.id for act in state.quarantined.values()), *state.filed.values())


def waiting_count(repo: Repository) -> int:
    """How many issues, proposals and disputes wait for a decision."""
    state = repo.state()
    filed = set[str]().union(*state.filed.values()).difference(state.settled)
    disputes = len(state.disputes) + len(disputed_settings(state)) + len(disputed_imports(repo))
    return disputes + len(filed.union(state.proposals))


def _filed(entry: Entry, history: History, state: State) -> Issue | None:
    changes = entry.event.changes if isinstance(entry.event, CasesDecided) else ()
    if entry.id in state.undone or not (entry.is_proposal or any(KINDS[one.action].needs_reason for one in changes)):
        return None
    accepted, settler = state.settled.get(entry.id, (None, None))
    status: Status = "accepted"
    if entry.id in state.proposals:
        status = "proposed"
    elif accepted is False:
        status = "rejected"
    elif accepted is None and any(entry.id in state.filed.get(change.case, ()) for change in changes):
        status = "open"
    elif held := tuple(change for change in changes if _holds_out(entry, change, state)):
        status, changes = "quarantined", held
    elif accepted is None and all(change.action in ("issue", "quarantine") for change in changes):
        status = "resolved"
    decider = settler.author if settler else ""
    if not changes:
        what = describe_event(entry.event, history.get, state)
        return Issue(entry.id, status, "", cases_in(entry), what, entry.why, entry.author, entry.time, decider)
    kinds = {change.issue or "" for change in changes}
    own = str(changes[0].reason or "")
    evidence = own or entry.why if len(changes) == 1 else entry.why or own
    kind = kinds.pop() if len(kinds) == 1 else ""
    return Issue(
        entry.id,
        status,
        kind,
        list(dict.fromkeys(change.case for change in changes)),
        describe_changes(changes, state),
        evidence,
        entry.author,
        entry.time,
        decider,
    )


def _holds_out(entry: Entry, change: Change, state: State) -> bool:
    act = state.quarantined.get(change.case)
    return change.action == "quarantine" and act is not None and act.entry.id == entry.id


def _imported_labels(repo: Repository, case_ids: list[str]) -> dict[str, list[str]]:
    """The references that the latest import gave to some cases. A sealed or redacted case has none."""
    if not case_ids:
        return {}
    snapshot = repo.snapshot()
    rows = snapshot.cases.rows_of(case_ids)
    records = snapshot.content.read(snapshot.content.cases(rows[rows >= 0]), "place", "case_id, imported_reference")
    return {record["case_id"]: record["imported_reference"] or [] for record in records}


def _disputed(dispute: Dispute, state: State, imported: list[str]) -> Issue:
    older, newer = dispute_text.sides(dispute, state, imported)
    return _dispute_issue(dispute.id, [dispute.case], older, newer, dispute.entry)


def _disputed_setting(dispute: SettingDispute, state: State) -> Issue:
    edits = (dispute.older, dispute.newer)
    older, newer = (dispute_text.describe_edit(dispute.setting, edit, state) for edit in edits)
    return _dispute_issue(dispute.id, [], older, newer, dispute.newer.entry)


def _disputed_import(dispute: ImportDispute, state: State) -> Issue:
    older, newer = (dispute_text.describe_import(item, state) for item in (dispute.overruled, dispute.in_force))
    issue = _dispute_issue(dispute.id, [], older, newer, dispute.in_force.entry)
    return replace(issue, evidence=dispute_text.evidence_of_imports(older, newer, dispute.differing, dispute.sealed))


def _dispute_issue(dispute_id: str, cases: list[str], older: str, newer: str, entry: Entry) -> Issue:
    resolution, evidence = dispute_text.resolution(older, newer), dispute_text.evidence(older, newer)
    return Issue(
        dispute_id, "disputed", "dispute", cases, resolution, evidence, entry.author, entry.time, sides=(older, newer)
    )
