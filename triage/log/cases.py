"""Replay of the decisions about single cases, and of the disputes between them."""

import hashlib

from msgspec.structs import replace

from triage.decision_kinds import KINDS
from triage.log.entries import Entry
from triage.log.events import CasesDecided, Change, Event, IssueSettled
from triage.log.history import History
from triage.log.state import Act, Correction, Dispute, State

_VERDICTS = {action for action, kind in KINDS.items() if kind.verdict or kind.always_moves or kind.changes_case}


def acts_of(history: History, position: int, entry: Entry) -> list[Act]:
    """An entry's changes, taking effect at a position."""
    changes, imports = entry.event.changes if isinstance(entry.event, CasesDecided) else (), history.imports_seen(entry)
    return [Act(position, entry, change, imports) for change in changes]


def as_read(act: Act) -> Act | None:
    """A decision as a mark on the outputs that its author has read, if it is one."""
    kind = KINDS[act.change.action]
    if kind.verdict and kind.run == "required":  # the run only says which score changes
        return replace(act, change=replace(act.change, run="", repeat=""))
    return act if kind.verdict or kind.reads else None


def is_verdict(event: Event) -> bool:
    """Whether an event counts as a decision of the draft, as a note or a tag does not."""
    return isinstance(event, CasesDecided) and bool(event.changes) and event.changes[0].action in _VERDICTS


def apply_change(state: State, history: History, act: Act) -> None:
    case = act.change.case
    if (act.position in history.concurrent or case in state.disputes) and _subject(act):
        _weigh(state, history, act)
    state.acts[case] = (*state.acts.get(case, ()), act)
    _take_effect(state, act)


def _weigh(state: State, history: History, act: Act) -> None:
    """Open a dispute if `act` contradicts the last word of a clone that it had not seen, or end one that it answers."""
    case, subject = act.change.case, _subject(act)
    last_words: list[Act] = []
    for other in reversed(state.acts.get(case, ())):
        unseen = _subject(other) == subject and not history.saw(act.position, other.position)
        if unseen and not any(history.saw(later.position, other.position) for later in last_words):
            last_words.append(other)
    if rival := next((other for other in last_words if _outcome(other) != _outcome(act)), None):
        open_dispute(state, case, act.entry, (rival, act))
        return
    for dispute in _disputes_on(state, case):
        if _matter(dispute) == subject and (len(dispute.acts) == 2 or history.saw(act.position, dispute.position)):
            _close(state, dispute)
            if any(side.change.action == "quarantine" for side in dispute.acts):
                state.quarantined.pop(case, None)


def _disputes_on(state: State, case: str) -> tuple[Dispute, ...]:
    return (state.disputes[case], *state.queued_disputes.get(case, ())) if case in state.disputes else ()


def _set_disputes(state: State, case: str, disputes: list[Dispute]) -> None:
    state.disputes.pop(case, None)
    state.queued_disputes.pop(case, None)
    if disputes:
        state.disputes[case], state.queued_disputes[case] = disputes[0], tuple(disputes[1:])


def open_dispute(state: State, case: str, entry: Entry, acts: tuple[Act, ...]) -> None:
    """Open a dispute, in place of an open one on the same matter."""
    name = ":".join((entry.id, case, *(_subject(acts[0]) if acts else ())))
    dispute = Dispute(hashlib.sha256(name.encode()).hexdigest()[:32], case, entry, acts, state.length - 1)
    others = [other for other in _disputes_on(state, case) if _matter(other) != _matter(dispute)]
    _set_disputes(state, case, [dispute, *others])


def _close(state: State, dispute: Dispute) -> None:
    _set_disputes(state, dispute.case, [other for other in _disputes_on(state, dispute.case) if other is not dispute])


def settle(state: State, history: History, position: int, event: IssueSettled) -> None:
    entry = history.entries[position]
    disputes = (dispute for case in state.disputes for dispute in _disputes_on(state, case))
    if proposal := state.proposals.pop(event.target, None):
        if event.accepted:
            for act in acts_of(history, position, proposal):
                apply_change(state, history, act)
    elif dispute := next((dispute for dispute in disputes if dispute.id == event.target), None):
        _settle_dispute(state, history, dispute, event.accepted)
    elif event.target in state.settled and state.settled[event.target][0] != event.accepted:
        target = history.get(event.target)
        if target and target.is_proposal and not isinstance(target.event, CasesDecided) and not event.accepted:
            return  # two authors agreed on it, and it is in force
        _dispute_settlement(state, history, position, event)
    state.settled[event.target] = (event.accepted, entry)


def _dispute_settlement(state: State, history: History, position: int, event: IssueSettled) -> None:
    """One clone accepted what another rejected. A dispute opens again; a proposal is set against leaving things be."""
    entry, proposal = history.entries[position], history.get(event.target)
    if event.target in state.lost:
        dispute, lost = state.lost.pop(event.target)
        _stand(state, dispute.case, sorted((*state.acts[dispute.case], *lost), key=lambda act: act.position))
        open_dispute(state, dispute.case, entry, dispute.acts)
    elif proposal and proposal.is_proposal:
        for act in acts_of(history, position, proposal):
            if event.accepted:
                apply_change(state, history, act)
            if _subject(act):
                open_dispute(state, act.change.case, entry, (act,))


def _settle_dispute(state: State, history: History, dispute: Dispute, accepted: bool) -> None:
    """End a dispute.

    Accepting takes the newer side (the later decision, or the upstream label); rejecting takes the older.
    """
    _close(state, dispute)
    acts = state.acts.get(dispute.case, ())
    if not dispute.acts:
        losers = [act for act in acts if accepted and "corrections" in KINDS[act.change.action].sets]
    elif len(dispute.acts) == 1:
        losers = [act for act in acts if not accepted and act.entry.id == dispute.acts[0].entry.id]
    else:
        # All that the losing clone decided on the matter goes, or its earlier word would take over.
        winner = dispute.acts[accepted].position
        on_the_matter = (act for act in acts if _subject(act) == _matter(dispute))
        losers = [act for act in on_the_matter if not history.ordered(winner, act.position)]
    state.lost[dispute.id] = (dispute, tuple(losers))
    _stand(state, dispute.case, [act for act in acts if act not in losers])


def _stand(state: State, case: str, acts: list[Act]) -> None:
    """Make `acts` the decisions about a case, in place of those it has."""
    for act in state.acts.get(case, ()):
        state.fields.pop((act.change.name, case), None)
    state.grades = [act for act in state.grades if act.change.case != case]
    state.notes = [act for act in state.notes if act.change.case != case]
    state.reads = [act for act in state.reads if act.change.case != case]
    for by_case in (state.quarantined, state.corrections, state.verdicts):
        by_case.pop(case, None)
    state.acts[case] = tuple(acts)
    filed = state.filed.pop(case, None)
    for act in acts:
        if not KINDS[act.change.action].through_lenses:
            _take_effect(state, act)
    state.filed.pop(case, None)
    if filed:
        state.filed[case] = filed


def _matter(dispute: Dispute) -> tuple[str, ...]:
    return _subject(dispute.acts[0]) if dispute.acts else ("label",)


def _subject(act: Act) -> tuple[str, ...]:
    """What a decision is about. Two can only disagree about the same thing."""
    change, matter = act.change, KINDS[act.change.action].matter
    if matter == "own":
        return change.action, change.run, change.name, *filter(None, [change.repeat])
    return (matter,) if matter else ()


def _outcome(act: Act) -> tuple[object, ...]:
    action = "confirm" if act.change.action == "restore" else act.change.action
    return action, act.text, act.change.score


def _takes_off(untag: Change, tag: Change) -> bool:
    return untag.repeat in ("", tag.repeat) and untag.step in (0, tag.step)


def _take_effect(state: State, act: Act) -> None:
    change, case, kind = act.change, act.change.case, KINDS[act.change.action]
    if kind.verdict:
        state.verdicts[case] = act
    if read := as_read(act):
        state.reads.append(read)
    if kind.verdict and kind.matter:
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
        case "grade" | "override":
            state.grades.append(act)
        case "field":
            state.fields[change.name, case] = act
        case "note":
            state.notes.append(act)
        case "tag":
            state.tags[act.text, case, change.run] = (*state.tags.get((act.text, case, change.run), ()), act)
        case "untag":
            tagged = state.tags.pop((act.text, case, change.run), ())
            if others := tuple(one for one in tagged if not _takes_off(change, one.change)):
                state.tags[act.text, case, change.run] = others
        case "link":
            state.links.append((case, change.name))
