"""Recording decisions about cases, and seeing first what they would do."""

from collections.abc import Mapping, Sequence
from typing import cast

from triage.decision_kinds import KINDS
from triage.errors import InputError, TriageError
from triage.features.decisions.checks import RefusedError, checked_changes
from triage.features.decisions.new_classes import new_class_doubt
from triage.features.receipts import need_reason
from triage.features.second_author import moving_changes, needs_second_author
from triage.log.events import CasesDecided, Change
from triage.log.state import State
from triage.model import Action, Cases, Decision, IssueKind, ReadOptions, TableSource, case_ids
from triage.records.decisions import Receipt
from triage.records.scores import Effect
from triage.repository import Repository
from triage.scoring.effects import effect
from triage.scoring.evaluation import evaluate, evaluate_after
from triage.text import listed, plain_name
from triage.views import receipt_text
from triage.views.log_text import describe_changes, outcome

_HEADERS = {
    "id": "case_id",
    "case": "case_id",
    "decision": "action",
    "to": "value",
    "why": "reason",
    "model": "run",
    "trial": "repeat",
}


def version_of(state: State, case: str) -> str:
    """A value that changes with each import, and each decision about a case."""
    last_import = [item.entry.id for item in state.imports[-1:]]
    return " ".join([*last_import, *(act.entry.id for act in state.acts.get(case, ()))])


def decide(
    repo: Repository,
    decisions: Sequence[Decision],
    reason: str = "",
    *,
    propose: bool = False,
    seen: Mapping[str, str] | None = None,
    with_effect: bool | None = None,
    yes: bool = False,
    dry_run: bool = False,
) -> Receipt:
    """Check decisions against the cases, and record them as one entry.

    `seen` holds the `version_of` each case when it was read. A case that was decided since is refused.
    """
    with repo.transaction(dry_run) as state:
        for case, version in (seen or {}).items():
            _refuse_if_overtaken(repo, state, case, version)
        changes = checked_changes(repo.snapshot(), state, decisions)
        if not changes:
            return Receipt("", receipt_text.ALREADY_SO)
        if any(not change.reason and KINDS[change.action].needs_reason for change in changes):
            need_reason(reason, "This decision")
        doubt = None if yes else new_class_doubt(repo.snapshot(), changes)
        if doubt and not dry_run:
            raise doubt
        event, moving = CasesDecided(tuple(changes)), moving_changes(tuple(changes), state)
        moved = _effect_of(repo, moving) if moving and (dry_run if with_effect is None else with_effect) else None
        entry = None if dry_run else repo.record(event, reason.strip(), propose)
        proposed = entry.proposed if entry else propose or needs_second_author(repo, event)
    summary = outcome(describe_changes(changes, state), proposed, dry_run)
    if len(changes) == 1 and "corrections" in KINDS[changes[0].action].sets and changes[0].case in state.quarantined:
        summary += f"; {receipt_text.STAYS_QUARANTINED}"
    if doubt:
        summary += f". {doubt.question}"
    return Receipt(entry.id if entry else "", summary, proposed, moved)


def _refuse_if_overtaken(repo: Repository, state: State, case: str, version: str) -> None:
    known = repo.own_entries.union(version.split())
    acts = state.acts.get(case, ())
    newer = [act for act in acts if act.entry.id not in known and KINDS[act.change.action].overtakes]
    if _is_replaced(state, version.partition(" ")[0]):
        raise TriageError(f"Results have been replaced since you read {case}. Read it again, then decide.")
    if newer:
        what = describe_changes([newer[-1].change], state)
        raise TriageError(f"{newer[-1].entry.author} got there first: {what}. Read the case again, then decide.")


def _is_replaced(state: State, last_import: str) -> bool:
    """Whether results can have become others since an import was the last."""
    if last_import not in state.ever_imported:
        return False
    for item in reversed(state.imports):
        if item.entry.id == last_import or item.event.replace:
            return item.entry.id != last_import
    return True  # it was undone


def _effect_of(repo: Repository, changes: Sequence[Change]) -> Effect:
    return effect(evaluate(repo), evaluate_after(repo, CasesDecided(tuple(changes))))


def file_issue(repo: Repository, cases: Cases, reason: str, kind: IssueKind | None = None) -> Receipt:
    return _decide_each(repo, "issue", cases, reason, kind=kind)


def _decide_each(
    repo: Repository,
    action: Action,
    cases: Cases,
    reason: str,
    kind: IssueKind | None = None,
    propose: bool = False,
) -> Receipt:
    return decide(repo, [Decision(action, case, kind=kind) for case in case_ids(cases)], reason, propose=propose)


def quarantine(
    repo: Repository, cases: Cases, reason: str, kind: IssueKind | None = None, propose: bool = False
) -> Receipt:
    return _decide_each(repo, "quarantine", cases, reason, kind=kind, propose=propose)


def restore(repo: Repository, cases: Cases, reason: str, propose: bool = False) -> Receipt:
    return _decide_each(repo, "restore", cases, reason, propose=propose)


def correct(repo: Repository, cases: Cases, to: str, reason: str, propose: bool = False, yes: bool = False) -> Receipt:
    return decide(repo, [Decision("correct", case, to) for case in case_ids(cases)], reason, propose=propose, yes=yes)


def grade(
    repo: Repository,
    cases: Cases,
    value: str | float | bool,
    run: str,
    repeat: str,
    metric: str,
    reason: str,
    propose: bool,
) -> Receipt:
    word = ("pass" if value else "fail") if isinstance(value, bool) else str(value)
    decisions = [Decision("grade", case, word, run=run, name=metric, repeat=repeat) for case in case_ids(cases)]
    return decide(repo, decisions, reason, propose=propose)


def apply_table(
    repo: Repository,
    table: TableSource | str,
    reason: str = "",
    *,
    options: ReadOptions | None = None,
    propose: bool = False,
    yes: bool = False,
    dry_run: bool = False,
) -> Receipt:
    """Read decisions from a table and `decide` them. A refusal names its row."""
    from triage.formats.tables import as_source, read_table

    with repo.folder.scratch() as scratch, repo.database.apart(scratch) as cursor:
        read = read_table(cursor, as_source(table), options or ReadOptions(), scratch)
        names = {
            name: name if _HEADERS.get(name) in read.columns else _HEADERS.get(name, name) for name in read.columns
        }
        if absent := [name for name in ("case_id", "action") if name not in names.values()]:
            raise InputError(read.name, f"It has no column {listed(absent)}.", "Use case_id, action, value and reason.")
        rows = [(line, {names[name]: text for name, text in row.items()}) for line, row in read.records()]
    if not rows:
        raise InputError(read.name, "It holds no decisions.", "Add a row for each below the header.")
    decisions = [_decision(row) for _, row in rows]
    try:
        reason = reason or f"applied {read.name}"
        return decide(repo, decisions, reason, propose=propose, with_effect=True, yes=yes, dry_run=dry_run)
    except RefusedError as error:
        raise InputError(read.name, str(error), "Nothing was applied.", rows[error.place][0], read.unit) from None


def _decision(row: dict[str, str]) -> Decision:
    action, value, name = plain_name(row["action"]), row.get("value", ""), row.get("field") or row.get("metric", "")
    if action == "field" and not name:
        name, _, value = value.partition("=")
    kind = cast(IssueKind, row.get("kind", "").strip()) or None
    return Decision(
        cast(Action, action),
        row["case_id"].strip(),
        value,
        row.get("reason", ""),
        kind,
        row.get("run", "").strip(),
        name,
        row.get("repeat", "").strip(),
    )
