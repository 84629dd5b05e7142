"""Replay of the decisions about single cases, and of the disputes between them."""

import hashlib

from triage.log.entries import Entry
from triage.log.events import Decide, Settle
from triage.log.history import History
from triage.log.state import Act, Correction, Dispute, State

VERDICTS = frozenset({"issue", "quarantine", "restore", "correct", "add", "override", "confirm", "defer"})
_ON_THE_LABEL = frozenset({"quarantine", "restore", "correct", "add", "confirm"})


def apply_change(state: State, history: History, act: Act) -> None:
    case = act.change.case
    earlier = state.acts.get(case, ())
    if subject := _subject(act):
        rivals = (other for other in reversed(earlier) if _subject(other) == subject)
        rival = next(rivals, None)
        dispute = state.disputes.get(case)
        if rival and not history.saw(act.position, rival.position) and _outcome(rival) != _outcome(act):
            open_dispute(state, case, act.entry, (rival, act))
        elif dispute and _answers(history, act, dispute):
            del state.disputes[case]
            for loser in dispute.acts:
                if loser.change.action == "quarantine":
                    state.quarantined.pop(case, None)
        elif dispute and dispute.acts and _subject(dispute.acts[1]) == subject:
            # The same side decided again before the merge, so the dispute is now with its newer word.
            unseen = [other for other in dispute.acts if not history.saw(act.position, other.position)]
            open_dispute(state, case, act.entry, (*unseen[-1:], act))
    state.acts[case] = (*earlier, act)
    _take_effect(state, act)


def open_dispute(state: State, case: str, entry: Entry, acts: tuple[Act, ...]) -> None:
    state.disputes[case] = Dispute(hashlib.sha256(f"{entry.id}:{case}".encode()).hexdigest()[:32], case, entry, acts)


def settle(state: State, history: History, position: int, event: Settle) -> None:
    entry = history.entries[position]
    if proposal := state.proposals.pop(event.target, None):
        if event.accepted and isinstance(proposal.event, Decide):
            for change in proposal.event.changes:
                apply_change(state, history, Act(position, proposal, change))
    elif dispute := next((dispute for dispute in state.disputes.values() if dispute.id == event.target), None):
        _settle_dispute(state, dispute, event.accepted)
    elif event.target in state.settled and state.settled[event.target][0] != event.accepted:
        _dispute_settlement(state, history, position, event)
    state.settled[event.target] = (event.accepted, entry)


def _dispute_settlement(state: State, history: History, position: int, event: Settle) -> None:
    """One clone accepted a proposal and another rejected it: its changes are disputed against leaving things be."""
    proposal = history.get(event.target)
    if proposal and isinstance(proposal.event, Decide) and proposal.event.proposed:
        for change in proposal.event.changes:
            act = Act(position, proposal, change)
            if event.accepted:
                apply_change(state, history, act)
            open_dispute(state, change.case, history.entries[position], (act,))


def _settle_dispute(state: State, dispute: Dispute, accepted: bool) -> None:
    """Accepting takes the newer side (the later decision, or the upstream label); rejecting takes the older."""
    case = dispute.case
    del state.disputes[case]
    if not dispute.acts:
        if accepted:
            state.corrections.pop(case, None)
        return
    losers = dispute.acts[:-1] if accepted else dispute.acts[-1:]
    lost = {(loser.entry.id, loser.change.action) for loser in losers}
    standing = tuple(act for act in state.acts[case] if (act.entry.id, act.change.action) not in lost)
    for act in state.acts[case]:
        state.overrides.pop((case, act.change.run, act.change.name), None)
        state.fields.pop((act.change.name, case), None)
    for by_case in (state.quarantined, state.corrections, state.verdicts):
        by_case.pop(case, None)
    state.acts[case] = standing
    for act in filter(_subject, standing):
        _take_effect(state, act)


def _subject(act: Act) -> tuple[str, ...]:
    """What a decision is about. Two can only disagree about the same thing."""
    change = act.change
    if change.action in _ON_THE_LABEL:
        return ("label",)
    return (change.action, change.run, change.name) if change.action in ("override", "field") else ()


def _outcome(act: Act) -> tuple[object, ...]:
    action = "confirm" if act.change.action == "restore" else act.change.action
    return action, act.text, act.change.score


def _answers(history: History, act: Act, dispute: Dispute) -> bool:
    """Whether `act` was made knowing both sides of a dispute, on its subject."""
    sides = [history.position[dispute.entry.id], *(other.position for other in dispute.acts)]
    subject = _subject(dispute.acts[0]) if dispute.acts else ("label",)
    return _subject(act) == subject and all(history.saw(act.position, side) for side in sides)


def _take_effect(state: State, act: Act) -> None:
    change, case = act.change, act.change.case
    if change.action in VERDICTS:
        state.verdicts[case] = act
    if change.action in _ON_THE_LABEL or change.action == "override":
        state.filed.pop(case, None)
    match change.action:
        case "issue":
            state.filed[case] = (*state.filed.get(case, ()), act.entry.id)
        case "quarantine":
            state.quarantined[case] = act
        case "restore":
            state.quarantined.pop(case, None)
        case "correct":
            state.corrections[case] = Correction(act.entry.id, act.text)
        case "add":
            old = state.corrections.get(case, Correction("", None))
            state.corrections[case] = Correction(act.entry.id, old.replacement, (*old.added, act.text))
        case "override":
            state.overrides[case, change.run, change.name] = act
        case "field":
            state.fields[change.name, case] = act
        case "tag":
            state.tags[act.text, case, change.run] = act
        case "untag":
            state.tags.pop((act.text, case, change.run), None)
        case "link":
            state.links.append((case, change.name))
