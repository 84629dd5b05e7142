"""Checking decisions against the cases, and turning them into what the log records."""

import re
from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any, get_args

from msgspec.structs import replace

from triage.decision_kinds import KINDS
from triage.errors import TriageError, UnknownNameError
from triage.features.decisions.output_checks import graded, is_tagged, pointed_at_step, refuse_absent_output, removals
from triage.features.imports.default_scores import index_bases
from triage.features.imports.omissions import is_included
from triage.log.events import Change, redactable
from triage.log.state import State
from triage.model import Action, Decision, issue_kind
from triage.revisions.content import BUILT_IN
from triage.revisions.snapshot import Snapshot
from triage.store.database import Array
from triage.text import plain_name
from triage.views import hints

_NOT_FIELDS = frozenset({*BUILT_IN, "id", "role", "choices", "parents"})


class RefusedError(TriageError):
    """One decision of several cannot be made; `place` says which."""

    def __init__(self, message: str, place: int) -> None:
        super().__init__(message)
        self.place = place


def checked_changes(snapshot: Snapshot, state: State, decisions: Sequence[Decision]) -> list[Change]:
    """Turn decisions into the changes that the log stores, without those that would change nothing."""
    rows = snapshot.cases.rows_of(decision.case_id for decision in decisions)
    relabelled = rows[[decision.action in ("correct", "add") for decision in decisions]]
    cases = _labelled(snapshot, relabelled[relabelled >= 0])
    if len(with_repeat := rows[[bool(decision.repeat) for decision in decisions]]):
        snapshot.outputs.on(with_repeat[with_repeat >= 0])  # read at once, and not case by case
    changes: list[Change] = []
    touched = set(state.disputes)
    outcomes: dict[tuple[str, ...], tuple[object, ...]] = {}
    for place, (decision, row) in enumerate(zip(decisions, rows.tolist(), strict=True)):
        case = cases.get(decision.case_id, {})
        try:
            change = _checked(snapshot, state, decision, row, case)
            _refuse_contradiction(outcomes, change)
            untagged = removals(snapshot, state, change) if change.action == "untag" else []
        except TriageError as error:
            raise RefusedError(str(error), place) from None
        if untagged or change.case in touched or not _already_so(snapshot, state, change, case):
            changes += untagged or [change]
            touched.add(change.case)
    return changes


def _labelled(snapshot: Snapshot, rows: Array) -> dict[str, dict[str, Any]]:
    if not len(rows):
        return {}
    records = snapshot.content.read(snapshot.content.cases(rows), "place", "case_id, reference, choices")
    return {record["case_id"]: record for record in records}


def _refuse_contradiction(outcomes: dict[tuple[str, ...], tuple[object, ...]], change: Change) -> None:
    if KINDS[change.action].always_moves and change.action != "add":
        action = "quarantine" if change.action == "restore" else change.action
        subject = (action, change.case, change.run, change.name, change.repeat)
        outcome = (change.action, str(change.value), change.score)
        if outcomes.setdefault(subject, outcome) != outcome:
            remedy = "Keep one, or use `add` for a second right answer." if change.action == "correct" else "Keep one."
            raise TriageError(f"This contradicts an earlier decision about {change.case} in the same list. {remedy}")


def _checked(snapshot: Snapshot, state: State, decision: Decision, row: int, case: dict[str, Any]) -> Change:
    action, case_id, value = decision.action, decision.case_id, decision.value.strip()
    if action not in get_args(Action):
        raise UnknownNameError("action", action, get_args(Action))
    if row < 0 or not snapshot.corpus.mentioned[row]:
        snapshot.rows([case_id])
    sealed = not snapshot.content.shows(row)
    kind = KINDS[action]
    if sealed and not kind.on_sealed:
        raise TriageError(
            f"{case_id} is sealed in the holdout, so you cannot read it or decide on it. Reveal or promote it first."
        )
    if case_id in state.redacted and not kind.on_redacted:
        raise TriageError(f"{case_id} is redacted. It can only be quarantined or restored.")
    if action == "restore":
        _refuse_idle_restore(snapshot, case_id, row)
    if kind.needs_value and not value:
        raise TriageError(f"To {action} {case_id}, give {kind.needs_value}.")
    issue = issue_kind(decision.kind) or kind.issue
    change = Change(action, case_id, reason=redactable(decision.reason.strip()), issue=issue, unread=sealed)
    if decision.run and kind.run == "never":
        raise TriageError(f"`{action}` applies to every run on {case_id}. Leave the run out, or use `grade`.")
    if kind.run == "required" and not decision.run and len(snapshot.runs) != 1:
        raise TriageError(f"To grade an output on {case_id}, name the run.")
    if decision.repeat and not decision.run and (len(snapshot.runs) != 1 or kind.run == "never"):
        raise TriageError(f"A repeat belongs to a run's result. Name the run, or leave the repeat out for {case_id}.")
    if decision.run or decision.repeat or kind.run == "required":
        run_index = snapshot.run_index(decision.run) if decision.run else 0
        change = replace(change, run=snapshot.runs[run_index].key, repeat=decision.repeat.strip())
        if change.repeat or kind.run == "required":
            refuse_absent_output(snapshot, change, row)
    if decision.step:
        change = pointed_at_step(snapshot, change, row, decision.step)
    match action:
        case "correct" | "add":
            return replace(change, value=redactable(_as_reference(snapshot, case_id, value, case)))
        case "grade" | "override":
            return graded(snapshot, state, change, decision)
        case "field":
            name = plain_name(decision.name)
            if not name or (name in _NOT_FIELDS and name not in snapshot.content.fields):
                raise TriageError(f"{name!r} cannot be set as a field. Write NAME=VALUE, as in risk=high.")
            return replace(change, name=name, value=redactable(value))
        case "link":
            if snapshot.rows([value])[0] == row:
                raise TriageError(f"{case_id} cannot be linked to itself. Name another case.")
            return replace(change, name=value)
        case "tag" | "untag":
            return replace(change, value=redactable(value))
    return change


def _refuse_idle_restore(snapshot: Snapshot, case_id: str, row: int) -> None:
    """Refuse to restore a case that something other than a quarantine keeps out."""
    if not snapshot.present[row]:
        raise TriageError(
            f"{case_id} was removed by an update, so restoring it would change nothing. {hints.UNDO_UPDATE}"
        )
    if not snapshot.quarantined[row] and not is_included(snapshot)[row]:
        raise TriageError(f"{case_id} is not quarantined: the inclusion policy leaves it out. {hints.CHANGE_POLICY}")


def _as_reference(snapshot: Snapshot, case_id: str, value: str, case: dict[str, Any]) -> str:
    """A typed answer in the form that the case's references have.

    Where references are the letters or indexes of choices, any way of naming a choice gives its letter or index.
    """
    choices, references = case["choices"] or [], case["reference"] or []
    letters = list(ascii_uppercase[: len(choices)])
    if not choices:
        return value
    if references and all(re.fullmatch("[A-Z]", answer) for answer in references):
        names = letters
    elif bases := index_bases(snapshot):
        names = [str(index) for index in range(min(bases), max(bases) + len(choices))]
        if value in names:
            return value
        if len(bases) > 1:
            raise TriageError(
                f"The references are numbers of choices, and may count from 0 or from 1. "
                f"Give the number for {case_id}, not the text."
            )
    else:
        return value
    if value.upper() in letters:
        return names[letters.index(value.upper())]
    worded = [name for name, choice in zip(names, choices, strict=False) if choice.strip().lower() == value.lower()]
    if len(worded) == 1:
        return worded[0]
    if worded:
        raise TriageError(f"More than one choice of {case_id} has that text. Give the letter.")
    raise TriageError(
        f"{case_id} has the choices {names[0]} to {names[-1]}. Give one of those, or quarantine it if none is right."
    )


def _already_so(snapshot: Snapshot, state: State, change: Change, case: dict[str, Any]) -> bool:
    match change.action:
        case "quarantine" | "restore":
            return (change.case in state.quarantined) == (change.action == "quarantine")
        case "correct":
            return bool(case["reference"] == [str(change.value)])
        case "add":
            return str(change.value) in (case["reference"] or ())
        case "field":
            earlier = state.fields.get((change.name, change.case))
            return earlier is not None and earlier.text == str(change.value or "")
        case "tag":
            return is_tagged(snapshot, state, change)
        case "untag":
            return True  # or there would be removals
    return False
