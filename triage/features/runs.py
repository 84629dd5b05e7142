"""Listing, renaming, archiving and removing runs."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from triage.errors import TriageError, UnknownNameError
from triage.features.receipts import record_with_receipt
from triage.log import events
from triage.log.run_order import run_times
from triage.log.state import Run, State
from triage.records.decisions import Receipt
from triage.records.runs import RunInfo
from triage.repository import Repository
from triage.views import receipt_text

_ELIGIBLE = {"archive": ("active",), "remove": ("active", "archived"), "restore": ("archived", "removed")}


def list_runs(repo: Repository) -> list[RunInfo]:
    """Describe every run that was ever imported and not undone."""
    state = repo.state()
    snapshot = None if repo.is_empty() else repo.snapshot(archived=True)
    found, times = [], run_times(state)
    for run in (state.runs[key] for key in times):
        imports = [item for item in state.imports if any(named.key == run.key for named in item.event.runs)]
        run_index = snapshot.run_indexes.get(run.key) if snapshot else None
        cases = None
        if snapshot and run_index is not None:
            cases = int(np.count_nonzero(snapshot.corpus.results.source[run_index] >= 0))
        sources = list(dict.fromkeys(source.name for item in imports for source in item.event.sources))
        order = times[run.key], run.key == state.baseline
        found.append(RunInfo(run.name, run.status, cases, imports[0].entry.time, sources, *order))
    return found


def rename_run(repo: Repository, run: str, to: str, reason: str = "") -> Receipt:
    """Record a new name for a run, unless another has it."""
    with repo.transaction() as state:
        taken = {other.name for other in state.runs.values() if other.status != "removed"}
        if not to.strip() or to.strip() in taken:
            raise TriageError(f"The name {to!r} is empty or taken. Choose another.")
        known = _run(state, run, ("active", "archived"))
        event = events.RunsChanged("rename", (events.RunName(known.key, known.name),), to.strip())
        return record_with_receipt(repo, event, reason)


def change_runs(
    repo: Repository, action: Literal["archive", "remove", "restore"], runs: Sequence[str], reason: str = ""
) -> Receipt:
    """Record that runs are archived, removed or restored, if their status allows it."""
    if not runs:
        raise TriageError(f"Name the runs to {action}.")
    with repo.transaction() as state:
        known = [_run(state, run, _ELIGIBLE[action]) for run in dict.fromkeys(runs)]
        event = events.RunsChanged(action, tuple(events.RunName(run.key, run.name) for run in known))
        return record_with_receipt(repo, event, reason)


def pin_baseline(repo: Repository, run: str, reason: str = "") -> Receipt:
    with repo.transaction() as state:
        key = _run(state, run, ("active", "archived")).key if run else ""
        if key == state.baseline:
            return Receipt("", receipt_text.ALREADY_SO)
        return record_with_receipt(repo, events.BaselinePinned(key), reason)


def _run(state: State, name: str, statuses: tuple[str, ...]) -> Run:
    runs = {run.name: run for run in state.runs.values() if run.status in statuses}
    if name not in runs:
        raise UnknownNameError(f"{' or '.join(statuses)} run", name, runs)
    return runs[name]
