"""Replay of settings, and of the disputes between clones that changed the same one."""

import hashlib

from triage.log import events
from triage.log.entries import Entry
from triage.log.history import History
from triage.log.setting_kinds import comparable, put_in_force, values_set, wider_setting
from triage.log.state import Edit, Setting, SettingDispute, State


def edit_settings(state: State, history: History, position: int, entry: Entry) -> None:
    """Apply what an entry sets. The edits that its author had not seen stay beside it, as rivals."""
    values = values_set(entry, state)
    for setting, value in values.items():
        earlier = state.edits.get(setting, ())
        if (wider := wider_setting(setting)) and wider not in values:
            earlier = (*state.edits.get(wider, ()), *earlier)
        unseen = [edit for edit in earlier if not history.saw(position, edit.position)]
        _set(state, setting, Edit(position, history.entries[position], value), unseen)


def settle_setting(state: State, history: History, position: int, event: events.IssueSettled) -> None:
    """End a dispute about a setting. Accepting takes the newer side. A third clone's edit is disputed next."""
    dispute = state.setting_disputes[event.target]
    winner = dispute.newer if event.accepted else dispute.older
    sides = (comparable(dispute.older.value), comparable(dispute.newer.value))
    rivals = [
        edit
        for edit in state.edits[dispute.setting]
        if comparable(edit.value) not in sides or not history.saw(position, edit.position)
    ]
    _set(state, dispute.setting, Edit(position, history.entries[position], winner.value), rivals)


def disputed_settings(state: State) -> list[SettingDispute]:
    """The open disputes. Until one is settled, its newer side is in force."""
    return [dispute for setting, edits in state.edits.items() if (dispute := _dispute(setting, edits))]


def _dispute(setting: Setting, edits: tuple[Edit, ...]) -> SettingDispute | None:
    newer = edits[-1]
    for older in reversed(edits):
        if comparable(older.value) != comparable(newer.value):
            name = ":".join((setting.kind, setting.name, older.entry.id, newer.entry.id))
            return SettingDispute(hashlib.sha256(name.encode()).hexdigest()[:32], setting, older, newer)
    return None


def _set(state: State, setting: Setting, edit: Edit, rivals: list[Edit]) -> None:
    state.edits[setting] = (*rivals, edit)
    if dispute := _dispute(setting, state.edits[setting]):
        state.setting_disputes[dispute.id] = dispute
    put_in_force(state, setting, edit.value)
