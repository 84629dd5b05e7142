"""Checking decisions against the cases, and turning them into what the log records."""

import re
from collections.abc import Sequence
from math import isfinite
from string import ascii_uppercase
from typing import Any, get_args

from msgspec.structs import replace

from triage.errors import TriageError, UnknownNameError
from triage.log.events import Change, typed
from triage.log.state import State
from triage.model import Action, Decision, IssueKind
from triage.text import plain_name
from triage.workspace.content import BUILT_IN, as_number
from triage.workspace.snapshot import Snapshot

MOVES_NUMBERS = frozenset({"quarantine", "restore", "correct", "add", "override", "field"})
_NEED_VALUE = {"correct": "the right reference", "add": "the answer to accept", "tag": "a tag", "untag": "a tag"}
_USUAL_KINDS: dict[str, IssueKind] = {
    "correct": "wrong-reference",
    "add": "several-right-answers",
    "override": "scorer-fault",
}
_WORDS = {"pass": 1.0, "true": 1.0, "yes": 1.0, "fail": 0.0, "false": 0.0, "no": 0.0}


class RefusedError(TriageError):
    """One decision of several cannot be made; `place` says which."""

    def __init__(self, message: str, place: int) -> None:
        super().__init__(message)
        self.place = place


def issue_kind(text: str | None) -> IssueKind | None:
    kinds: dict[str, IssueKind] = {plain_name(kind): kind for kind in get_args(IssueKind)}
    if text and plain_name(text) not in kinds:
        raise UnknownNameError("kind of issue", text, kinds.values())
    return kinds[plain_name(text)] if text else None


def checked_changes(snapshot: Snapshot, state: State, decisions: Sequence[Decision]) -> list[Change]:
    """Decisions that would change nothing are left out."""
    rows = snapshot.cases.rows_of(decision.case_id for decision in decisions)
    relabelled = rows[[decision.action in ("correct", "add") for decision in decisions]]
    query = snapshot.content.cases(relabelled[relabelled >= 0])
    records = snapshot.content.read(query, "place", "case_id, reference, choices") if len(relabelled) else []
    cases = {record["case_id"]: record for record in records}
    changes: list[Change] = []
    touched = set(state.disputes)
    for place, (decision, row) in enumerate(zip(decisions, rows.tolist(), strict=True)):
        case = cases.get(decision.case_id, {})
        try:
            change = _checked(snapshot, state, decision, row, case)
        except TriageError as error:
            raise RefusedError(str(error), place) from None
        if change.case in touched or not _already_so(state, change, case):
            changes.append(change)
            touched.add(change.case)
    return changes


def _checked(snapshot: Snapshot, state: State, decision: Decision, row: int, case: dict[str, Any]) -> Change:
    action, case_id, value = decision.action, decision.case_id, decision.value.strip()
    if action not in get_args(Action):
        raise UnknownNameError("action", action, get_args(Action))
    if row < 0 or not snapshot.corpus.mentioned[row]:
        snapshot.rows([case_id])
    sealed = bool(snapshot.content.sealed[row])
    if sealed and action not in ("issue", "link"):
        raise TriageError(
            f"{case_id} is sealed in the holdout, and cannot be judged unread. Reveal or promote it first."
        )
    if case_id in state.redacted and action not in ("quarantine", "restore"):
        raise TriageError(f"{case_id} is redacted. It can only be quarantined or restored.")
    if action in _NEED_VALUE and not value:
        raise TriageError(f"To {action} {case_id}, give {_NEED_VALUE[action]}.")
    kind = issue_kind(decision.kind) or _USUAL_KINDS.get(action)
    change = Change(action, case_id, reason=typed(decision.reason.strip()), issue=kind, unread=sealed)
    if decision.run or action == "override":
        line = snapshot.line(decision.run) if decision.run or len(snapshot.runs) != 1 else 0
        change = replace(change, run=snapshot.runs[line].key)
    match action:
        case "correct" | "add":
            return replace(change, value=typed(_as_reference(case_id, value, case)))
        case "override":
            return _override(snapshot, state, change, decision, row)
        case "field":
            name = plain_name(decision.name)
            if not name or (
                name not in snapshot.content.fields and name in (*BUILT_IN, "id", "role", "choices", "parents")
            ):
                raise TriageError(f"{name!r} cannot be set as a field. Write NAME=VALUE, as in risk=high.")
            return replace(change, name=name, value=typed(value))
        case "link":
            if snapshot.rows([value])[0] == row:
                raise TriageError(f"{case_id} cannot be linked to itself. Name another case.")
            return replace(change, name=value)
        case "tag" | "untag":
            return replace(change, value=typed(value))
    return change


def _as_reference(case_id: str, value: str, case: dict[str, Any]) -> str:
    """Where references are the letters of choices, a choice's text or its letter in any case gives that letter."""
    choices, letters = case["choices"] or [], ascii_uppercase[: len(case["choices"] or [])]
    if not choices or not case["reference"] or not all(re.fullmatch("[A-Z]", answer) for answer in case["reference"]):
        return value
    by_text = {choice.strip().lower(): letter for choice, letter in zip(choices, letters, strict=False)}
    if letter := value.upper() if value.upper() in list(letters) else by_text.get(value.lower()):
        return letter
    raise TriageError(
        f"{case_id} has the choices A to {letters[-1]}. Give one of those, or quarantine it if none is right."
    )


def _override(snapshot: Snapshot, state: State, change: Change, decision: Decision, row: int) -> Change:
    metric, word = snapshot.corpus.metric(decision.name), decision.value.strip().lower()
    score = (
        abs(_WORDS[word] - (metric.lower_is_better and word in ("pass", "fail"))) if word in _WORDS else as_number(word)
    )
    if metric.kind != "score":
        raise TriageError(f"{metric.name} is a measure. Only scores can be overridden.")
    if not isfinite(score):
        raise TriageError(f"To override a score on {change.case}, give pass, fail or a number.")
    if snapshot.corpus.results.source[snapshot.lines[change.run], row] < 0:
        raise TriageError(f"{state.runs[change.run].name} has no result on {change.case}. Import one instead.")
    correction = state.corrections.get(change.case)
    return replace(change, name=metric.name, score=score, basis=correction.entry_id if correction else "")


def _already_so(state: State, change: Change, case: dict[str, Any]) -> bool:
    match change.action:
        case "quarantine" | "restore":
            return (change.case in state.quarantined) == (change.action == "quarantine")
        case "correct":
            return bool(case["reference"] == [str(change.value)])
        case "add":
            return str(change.value) in (case["reference"] or ())
        case "tag" | "untag":
            return ((str(change.value), change.case, change.run) in state.tags) == (change.action == "tag")
    return False
