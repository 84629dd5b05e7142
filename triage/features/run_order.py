"""Which run is meant where none is named, and which run each is measured against."""

from triage.errors import TriageError
from triage.log.run_order import is_series, latest_run, series_of
from triage.repository import Repository
from triage.revisions.snapshot import Snapshot
from triage.views import hints


def newest_of_series(snapshot: Snapshot) -> int | None:
    """The newest run's index, where the runs are versions of one system or a baseline is pinned."""
    state = snapshot.state
    if sum(run.status == "active" for run in snapshot.runs) < 2 or not (snapshot.now.baseline or is_series(state)):
        return None
    return snapshot.run_indexes[latest_run(state)]


def baseline_and_run(repo: Repository, run: str = "", baseline: str = "", revision: str = "draft") -> tuple[str, str]:
    """The names of a baseline and a run: by default the newest run, and the pinned one or else its predecessor."""
    revision = revision or "draft"
    has_archived = any(one.status == "archived" for one in repo.snapshot(revision).state.runs.values())
    snapshot = repo.snapshot(revision, archived=has_archived)
    state = snapshot.state
    key = snapshot.runs[snapshot.run_index(run)].key if run else latest_run(state)
    if not key:
        raise TriageError(f"There are no runs yet. {hints.IMPORT_RUNS}")
    name, pinned = state.runs[key].name, repo.state().baseline
    if baseline:
        return snapshot.names[snapshot.run_index(baseline)], name
    if pinned != key and pinned in snapshot.run_indexes:
        return state.runs[pinned].name, name
    series = series_of(state, key)
    if key == series[0]:
        raise TriageError(f"No run came before {name}. Import a later one, or name the run to compare it with.")
    return state.runs[series[series.index(key) - 1]].name, name
