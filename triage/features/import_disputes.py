"""Disputes between clones whose imports give the same results or cases differently.

The log cannot tell whether two imports overlap, so these are found in the data and not in replay. One of the two is in
force. Accepting leaves it so, and rejecting undoes it.
"""

import hashlib
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct

from triage.arrays import unique
from triage.log.entries import Entry
from triage.log.events import IssueSettled
from triage.log.history import History
from triage.log.state import Imported, State
from triage.repository import Repository
from triage.revisions.corpus import in_use
from triage.revisions.snapshot import Snapshot
from triage.store.cases import CaseFile
from triage.store.database import Array
from triage.store.import_differences import ImportFiles, cases_overruled, results_overruled


class ImportDispute(Struct, frozen=True):
    id: str
    overruled: Imported
    in_force: Imported
    runs: frozenset[str]  # the keys of those that both have results for
    about_cases: bool = False
    differing: int = 0  # open cases
    sealed: int = 0  # cases that both give. They are not compared, since that would confirm a guess at one.
    rejections: tuple[str, ...] = ()  # entries, where another clone accepted

    def settlement(self, accepted: bool) -> IssueSettled:
        return IssueSettled(self.id, accepted, self.rejections if accepted else (self.in_force.entry.id,))


def disputed_imports(repo: Repository) -> list[ImportDispute]:
    """The open disputes. One ends when it is settled, an import is undone, or a later one gives all that differs."""
    history, state = repo.read()
    found = []
    for overruled, in_force in _made_apart(history, state):
        runs = _runs_of(overruled, state) & _runs_of(in_force, state)
        if not runs and not _may_clash_on_cases(overruled, in_force):
            continue
        name = hashlib.sha256(f"import:{overruled.entry.id}:{in_force.entry.id}".encode()).hexdigest()[:32]
        dispute = ImportDispute(name, overruled, in_force, runs)
        if name in state.settled:
            verdicts = _last_verdicts(history, state, name)
            rejections = tuple(entry.id for entry, accepted in verdicts if not accepted)
            if 0 < len(rejections) < len(verdicts):
                found.append(ImportDispute(name, overruled, in_force, runs, about_cases=True, rejections=rejections))
        elif compared := _compared(repo.snapshot(archived=True), history, dispute):
            found.append(compared)
    return found


def _made_apart(history: History, state: State) -> Iterator[tuple[Imported, Imported]]:
    """Each import in use, with each other one that neither had seen it nor was seen by it."""
    merged = [item for item in state.ever_imported.values() if item.position in history.concurrent]
    used = {item.entry.id for item in state.imports if in_use(state, item)} if merged else set()
    for later in merged:
        for earlier in state.ever_imported.values():
            if earlier.position < later.position and not history.saw(later.position, earlier.position):
                yield from (pair for pair in ((earlier, later), (later, earlier)) if pair[0].entry.id in used)


def _runs_of(item: Imported, state: State) -> frozenset[str]:
    known = (state.runs[run.key] for run in item.event.runs if run.key in state.runs)
    return frozenset(run.key for run in known if run.status != "removed")


def _may_clash_on_cases(overruled: Imported, in_force: Imported) -> bool:
    one, other = overruled.event, in_force.event
    return one.cases != other.cases and (other.update or (one.listed and other.listed))


def _last_verdicts(history: History, state: State, dispute_id: str) -> list[tuple[Entry, bool]]:
    """The settlements of a dispute that no other had seen, each with whether it accepts."""
    accepted, last = state.settled[dispute_id]
    if history.position[last.id] not in history.concurrent:
        return [(last, accepted)]
    found: dict[int, tuple[Entry, bool]] = {}
    for position in reversed(history.other_kinds):
        entry = history.entries[position]
        settlement = history.enacted(entry)
        stands = not entry.is_proposal and state.undone.isdisjoint((entry.id, settlement.id))
        event = settlement.event
        if not (stands and isinstance(event, IssueSettled) and event.target == dispute_id):
            continue
        if not any(history.saw(later, position) for later in found):
            found[position] = entry, event.accepted
    return list(found.values())


def _compared(snapshot: Snapshot, history: History, dispute: ImportDispute) -> ImportDispute | None:
    """The dispute with the cases that it is about, or None if the one import takes nothing from the other."""
    state, overruled, in_force = snapshot.state, dispute.overruled, dispute.in_force
    places = {item.entry.id: place for place, item in enumerate(state.imports) if in_use(state, item)}
    if in_force.entry.id not in places:
        return None
    ours, theirs = places[overruled.entry.id], places[in_force.entry.id]
    imports = [state.ever_imported[name] for name in places]
    seen = [item for item in imports if item is not overruled and history.saw(overruled.position, item.position)]
    # What one of these gives is no longer a matter between the two.
    since = [
        item
        for item in imports
        if item is not in_force
        and places[item.entry.id] > ours
        and (places[item.entry.id] > theirs or history.saw(item.position, overruled.position))
    ]

    def files(items: Sequence[Imported]) -> list[ImportFiles]:
        return list(dict.fromkeys(_files_of(item, state) for item in items))

    nothing: tuple[Array, Array] = np.empty(0, int), np.empty(0, bool)
    pair, results, cases = (_files_of(overruled, state), _files_of(in_force, state)), nothing, nothing
    if dispute.runs and theirs > ours and pair[0] != pair[1]:
        others = files([item for item in since if dispute.runs & _runs_of(item, state)])
        results = results_overruled(snapshot.cases, *pair, others, sorted(dispute.runs))
    if _may_clash_on_cases(overruled, in_force):
        updates = files([item for item in since if item.event.update])
        cases = cases_overruled(snapshot.cases, *pair, updates, files(seen), is_later=theirs > ours)
    rows, differs = (np.concatenate(parts) for parts in zip(results, cases, strict=True))
    holds = (move.position for move in state.moves if move.how == "hold")
    were_open = all(_saw_both(history, hold, dispute) for hold in holds)
    sealed = snapshot.boundary.sealed & (not were_open)
    counts = len(unique(rows[differs & ~sealed[rows]])), len(unique(rows[sealed[rows]]))
    about_cases = bool((cases[1] | sealed[cases[0]]).any())
    return ImportDispute(dispute.id, overruled, in_force, dispute.runs, about_cases, *counts) if any(counts) else None


def _saw_both(history: History, position: int, dispute: ImportDispute) -> bool:
    return all(history.saw(position, item.position) for item in (dispute.overruled, dispute.in_force))


def _files_of(item: Imported, state: State) -> ImportFiles:
    event = item.event
    results, spared = (name and state.file(name) for name in (event.results, event.spared))
    runs = tuple(run.key for run in event.runs)
    cases = CaseFile(state.file(event.cases), event.case_count, event.update)
    return ImportFiles(cases, results, runs, event.listed, spared)
