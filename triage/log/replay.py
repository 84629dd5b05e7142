"""Turning entries into state."""

from collections.abc import Sequence

from msgspec.structs import replace

from triage.log import events
from triage.log.cases import apply_change, open_dispute, settle
from triage.log.entries import Entry
from triage.log.history import History
from triage.log.state import Act, Imported, Move, Preference, Run, State
from triage.model import OVERALL


def replay(history: History, positions: Sequence[int] | None = None) -> State:
    """The state after the entries at `positions`, by default all of them."""
    positions = range(len(history.entries)) if positions is None else positions
    undone: set[str] = set()
    for position in reversed(positions):
        entry = history.entries[position]
        if isinstance(entry.event, events.Undo) and entry.id not in undone:
            undone.add(entry.event.target)
    state = State(undone=frozenset(undone))
    for position in positions:
        _apply(state, history, position)
    return state


def advance(state: State, history: History) -> State:
    """`state`, which came from the start of `history`, carried to its end."""
    added = range(state.length, len(history.entries))
    if any(isinstance(history.entries[position].event, events.Undo) for position in added):
        return replay(history)
    state = state.copy()
    for position in added:
        _apply(state, history, position)
    return state


def _apply(state: State, history: History, position: int) -> None:
    entry = history.entries[position]
    state.length = position + 1
    _apply_lasting(state, history, position, entry)
    if entry.id in state.undone:
        return
    match event := entry.event:
        case events.Decide(proposed=True):
            state.proposals[entry.id] = entry
        case events.Decide():
            for change in event.changes:
                apply_change(state, history, Act(position, entry, change))
        case events.Settle():
            settle(state, history, position, event)
        case events.Runs():
            _change_runs(state, event)
        case events.Retarget():
            _retarget(state, event)
        case events.Prefer():
            state.preferences[frozenset((event.winner, event.loser))] = Preference(entry, event.winner, event.loser)
        case events.Govern():
            # Only what the entry changed, so that undo and merges leave the other settings alone.
            names = [
                name for name in event.new.__struct_fields__ if getattr(event.new, name) != getattr(event.old, name)
            ]
            state.policy = replace(state.policy, **{name: getattr(event.new, name) for name in names})
        case events.Rescore():
            if not event.runs:
                state.scorers = {key: scorer for key, scorer in state.scorers.items() if key[0] != event.metric}
            state.scorers.update({(event.metric, run): event.scorer for run in event.runs or ("",)})
        case events.Describe():
            state.sections.update(event.sections)
        case events.Retag():
            old, new = str(event.old), str(event.new)
            state.tags = {(new if tag == old else tag, case, run): act for (tag, case, run), act in state.tags.items()}
        case events.Bookmark(view=None):
            state.views.pop(event.name, None)
        case events.Bookmark() if event.view:
            state.views[event.name] = replace(event.view, where=str(event.where or ""))
        case events.Split():
            state.moves.append(Move(position, entry, "hold", event.held))
        case events.Promote():
            state.moves.append(Move(position, entry, "promote", event.cases, event.groups))
            state.fixtures.update(dict.fromkeys(event.cases, entry))


def _apply_lasting(state: State, history: History, position: int, entry: Entry) -> None:
    """What undo cannot take back: text that was seen, sealed or erased, and releases."""
    match event := entry.event:
        case events.Decide():
            for change in event.changes:
                if not change.unread:
                    state.ever_read.add(change.case)
                if change.action in ("correct", "add"):
                    state.ever_corrected.add(change.case)
        case events.Import():
            _add_import(state, position, entry, event)
        case events.Promote() if entry.id in state.undone:
            state.moves.append(Move(position, entry, "reveal", event.cases, event.groups))
        case events.Reveal():
            state.moves.append(Move(position, entry, "reveal", event.cases, event.groups))
        case events.Undo() if event.target in history.position:
            if isinstance(split := history.entries[history.position[event.target]].event, events.Split):
                state.moves.append(Move(position, entry, "undo", split.held, split.groups))
        case events.Release():
            state.releases.append((entry, event))
        case events.Redact():
            state.redactions.append(position)
            state.redacted = dict.fromkeys(event.cases, entry) | state.redacted
            state.rewrites.update(event.rewrites)
            state.kept.extend((position, kept) for kept in event.scores)


def _add_import(state: State, position: int, entry: Entry, event: events.Import) -> None:
    if event.held:
        state.moves.append(Move(position, entry, "hold", event.held))
    if event.unsealed:
        state.moves.append(Move(position, entry, "import", event.unsealed))
    if entry.id in state.undone:
        return
    state.imports.append(Imported(position, entry, event))
    for run in event.runs:
        if run.key not in state.runs:
            state.runs[run.key] = Run(run.key, _free_name(state, run.name, run.key))
    for case in event.clashes:
        if case in state.corrections:
            open_dispute(state, case, entry, ())


def _change_runs(state: State, event: events.Runs) -> None:
    for run in (state.runs[named.key] for named in event.runs if named.key in state.runs):
        if event.action == "rename":
            state.runs[run.key] = replace(run, name=_free_name(state, event.to, run.key))
        elif event.action == "restore":
            state.runs[run.key] = Run(run.key, _free_name(state, run.name, run.key))
        else:
            state.runs[run.key] = replace(run, status="archived" if event.action == "archive" else "removed")


def _free_name(state: State, name: str, key: str) -> str:
    """Two clones can give one name to different runs. Both stay, the later under a longer name."""
    taken = any(run.name == name and run.key != key and run.status != "removed" for run in state.runs.values())
    return f"{name}~{key[:4]}" if taken else name


def _retarget(state: State, event: events.Retarget) -> None:
    if event.new and event.default:
        state.default_lens = event.new.name if event.new.name in state.lenses else state.default_lens
    elif event.new:
        state.lenses[event.new.name] = event.new
    elif event.old and event.old.name != OVERALL.name:
        state.lenses.pop(event.old.name, None)
        state.default_lens = state.default_lens if state.default_lens in state.lenses else OVERALL.name
