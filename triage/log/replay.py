"""Turning entries into state."""

from collections.abc import Sequence
from itertools import accumulate, takewhile

from triage.decision_kinds import KINDS
from triage.log import events
from triage.log.cases import acts_of, apply_change, is_verdict, open_dispute, settle
from triage.log.entries import Entry
from triage.log.history import History
from triage.log.settings import edit_settings, settle_setting
from triage.log.state import Imported, Move, Run, State

UNDO_REACH = 200  # decisions from the end within which an undo needs no full replay
BASE_STEP = 600  # decisions; a base moves on by more than these, or stays


def replay(history: History, positions: Sequence[int] | None = None) -> State:
    """The state after the entries at `positions`, by default all of them."""
    positions = range(len(history.entries)) if positions is None else positions
    return _carried(State(), history, positions, history.undone_among(set(positions)))


class Replayer:
    """Follows a history as it grows, at a cost that depends on what was added."""

    def __init__(self, base: State | None = None) -> None:
        self.state = State()
        self._base = base or State()  # a little behind, for an undo to start from

    def follow(self, history: History) -> State:
        if len(history.entries) > self.state.length:
            self.state, self._base = self._ahead(history)
        return self.state

    def preview(self, history: History) -> State:
        """The state at the end of a longer history, which is not followed."""
        return self._ahead(history)[0]

    def _ahead(self, history: History) -> tuple[State, State]:
        end, start, base = len(history.entries), self.state, self._base
        has_new_undo = history.undos and history.undos[-1].position >= start.length
        undone = history.undone_among(range(end)) if has_new_undo else start.undone
        if not start.length or not _still_holds(start, history, undone):
            start = base = caught_up(base, history)
        return _carried(start, history, range(start.length, end), undone), base


def caught_up(base: State, history: History) -> State:
    """A state from which the end of a history is a short way. It is `base` itself, if that is still one."""
    end = len(history.entries)
    undone = history.undone_among(range(end))
    base = base if _still_holds(base, history, undone) else State()
    work = (_work(base, history, position) for position in reversed(range(base.length, end)))
    recent = list(takewhile(lambda total: total <= UNDO_REACH + BASE_STEP, accumulate(work)))
    if len(recent) == end - base.length:
        return base
    return _carried(base, history, range(base.length, end - sum(total <= UNDO_REACH for total in recent)), undone)


def _work(base: State, history: History, position: int) -> int:
    """About how many decisions replaying an entry goes through."""
    match event := history.enacted(history.entries[position]).event:
        case events.CasesDecided():
            return len(event.changes)
        case events.IssueSettled() if event.target not in history.position:  # a dispute
            return position + len(base.acts)
        case events.TagRenamed():
            return position + len(base.tags)
    return 1


def _still_holds(state: State, history: History, undone: frozenset[str]) -> bool:
    """Whether none of the entries that went into a state has been undone or redone since."""
    changed = () if undone is state.undone else undone ^ state.undone
    return all(history.position.get(entry_id, state.length) >= state.length for entry_id in changed)


def _carried(start: State, history: History, positions: Sequence[int], undone: frozenset[str]) -> State:
    state = start.copy()
    state.undone = undone
    for position in positions:
        _apply(state, history, position)
    return state


def _apply(state: State, history: History, position: int) -> None:
    entry = history.entries[position]
    state.length = position + 1
    is_undone = entry.id in state.undone
    if isinstance(entry.event, events.CasesDecided):
        _note_what_was_read(state, entry.event)
        state.unreleased += not is_undone and is_verdict(entry.event)
    if entry.is_proposal:
        if not is_undone:
            state.proposals[entry.id] = entry
    elif isinstance(entry.event, events.CasesDecided):  # nearly all of a long log
        if not is_undone:
            for act in acts_of(history, position, entry):
                apply_change(state, history, act)
    else:
        proposal = history.enacted(entry)
        # Proposals about cases are left to `settle`, since clones can dispute them.
        if (
            proposal is not entry
            and not isinstance(proposal.event, events.CasesDecided)
            and not state.accepted(proposal)
        ):
            _enact(state, history, position, proposal, is_undone or proposal.id in state.undone)
        _enact(state, history, position, entry, is_undone)
    _expose_what_was_read(state, history, position)


def _enact(state: State, history: History, position: int, entry: Entry, is_undone: bool) -> None:
    _apply_lasting(state, history, position, entry, is_undone)
    if not is_undone:
        _apply_undoable(state, history, position, entry)


def _note_what_was_read(state: State, event: events.CasesDecided) -> None:
    """Note the cases that an entry's author read. Neither an undo nor a rejection takes this back."""
    for change in event.changes:
        if not change.unread:
            state.ever_read[change.case] = True
        if "corrections" in KINDS[change.action].sets:
            state.ever_corrected[change.case] = True


def _apply_undoable(state: State, history: History, position: int, entry: Entry) -> None:
    edit_settings(state, history, position, entry)
    match event := entry.event:
        case events.IssueSettled() if event.target in state.setting_disputes:
            settle_setting(state, history, position, event)
        case events.IssueSettled():
            settle(state, history, position, event)
        case events.ScorerChanged() if event.scores:
            state.stored_scores.append((position, event))
        case events.TagRenamed():
            _rename_tag(state, str(event.old), str(event.new))
        case events.HoldoutSplit():
            state.moves.append(Move(position, entry, "hold", event.held))
        case events.CasesPromoted():
            state.moves.append(Move(position, entry, "promote", event.cases, event.groups))
            state.fixtures.update(dict.fromkeys(event.cases, entry))


def _apply_lasting(state: State, history: History, position: int, entry: Entry, is_undone: bool) -> None:
    """What undo cannot take back: text that was seen, sealed or erased, and releases."""
    match event := entry.event:
        case events.FilesImported():
            _add_import(state, position, entry, event, is_undone)
        case events.CasesPromoted() if is_undone:
            state.moves.append(Move(position, entry, "reveal", event.cases, event.groups))
        case events.CasesRevealed():
            state.moves.append(Move(position, entry, "reveal", event.cases, event.groups))
        case events.EntryUndone() if target := history.get(event.target):
            took_effect = not target.is_proposal or state.accepted(target)
            if took_effect and isinstance(split := history.enacted(target).event, events.HoldoutSplit):
                state.moves.append(Move(position, entry, "undo", split.held, split.groups))
        case events.ReleaseFrozen():
            state.releases.append((entry, event))
            state.unreleased = 0
        case events.CasesRedacted():
            state.redactions.append(position)
            state.erasures[position] = event
            state.redacted = dict.fromkeys(event.cases, entry) | state.redacted
            state.rewrites.update(event.rewrites)
            state.kept.extend((position, kept) for kept in event.scores)


def _expose_what_was_read(state: State, history: History, position: int) -> None:
    """A case that one clone read while another held it out is exposed, whichever entry comes first."""
    entry = history.entries[position]
    is_reading = bool(_cases_read(entry))
    if is_reading:
        state.readings.append(position)
    if position not in history.concurrent:
        return
    if is_reading:
        unaware = any(move.how == "hold" and not history.saw(position, move.position) for move in state.moves)
        readings = [position] if unaware else []
    elif isinstance(event := history.enacted(entry).event, events.HoldoutSplit | events.FilesImported) and event.held:
        readings = [earlier for earlier in state.readings if not history.saw(position, earlier)]
    else:
        return
    for reading in (history.entries[place] for place in readings):
        state.moves.append(Move(position, reading, "merge", _cases_read(reading)))


def _cases_read(entry: Entry) -> tuple[str, ...]:
    if isinstance(entry.event, events.CasesDecided):
        return tuple([change.case for change in entry.event.changes if not change.unread])
    return entry.event.cases if isinstance(entry.event, events.CasesPromoted | events.CasesRevealed) else ()


def _add_import(state: State, position: int, entry: Entry, event: events.FilesImported, is_undone: bool) -> None:
    state.ever_imported[entry.id] = Imported(position, entry, event)
    if event.held:
        state.moves.append(Move(position, entry, "hold", event.held))
    if event.unsealed:
        state.moves.append(Move(position, entry, "import", event.unsealed))
    if is_undone:
        return
    # A new reading of the same results is as old as the first, so what was decided about them since still holds.
    misread = [item for item in state.imports if item.entry.id in event.supersedes]
    place = state.imports.index(misread[0]) if misread else len(state.imports)
    state.imports.insert(place, Imported(misread[0].position if misread else position, entry, event))
    if misread:
        state.drop_imports(event.supersedes)
    for run in event.runs:
        if run.key not in state.runs:
            state.runs[run.key] = Run(run.key, state.free_run_name(run.name, run.key))
    for case in event.clashes:
        if case in state.corrections:
            open_dispute(state, case, entry, ())


def _rename_tag(state: State, old: str, new: str) -> None:
    state.tag_rules = list(dict.fromkeys((new if tag == old else tag, where) for tag, where in state.tag_rules))
    tags, state.tags = state.tags, {}
    for (tag, case, run), acts in tags.items():
        key = (new if tag == old else tag, case, run)
        state.tags[key] = state.tags.get(key, ()) + acts
