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


def baseline_in_series(repo: Repository, snapshot: Snapshot, run_index: int) -> str:
    """The name of the pinned baseline, or else of the run before this one. Empty for rivals, and for the first run."""
    if newest_of_series(snapshot) is None:
        return ""
    key = _baseline_key(repo, snapshot, snapshot.runs[run_index].key)
    return snapshot.state.runs[key].name if key else ""


def _baseline_key(repo: Repository, snapshot: Snapshot, key: str) -> str:
    pinned = repo.state().baseline
    if pinned != key and pinned in snapshot.run_indexes:
        return pinned
    series = series_of(snapshot.state, key)
    return "" if key == series[0] else series[series.index(key) - 1]


def baseline_and_run(repo: Repository, run: str = "", baseline: str = "", revision: str = "draft") -> tuple[str, str]:
    """The names of a baseline and a run: by default the newest run, and the pinned one or else its predecessor."""
    revision = revision or "draft"
    has_archived = any(one.status == "archived" for one in repo.snapshot(revision).state.runs.values())
    snapshot = repo.snapshot(revision, archived=has_archived)
    state = snapshot.state
    key = snapshot.runs[snapshot.run_index(run)].key if run else latest_run(state)
    if not key:
        raise TriageError(f"There are no runs yet. {hints.IMPORT_RUNS}")
    name = state.runs[key].name
    if baseline:
        return snapshot.names[snapshot.run_index(baseline)], name
    if not (earlier := _baseline_key(repo, snapshot, key)):
        raise TriageError(f"No run came before {name}. Import a later one, or name the run to compare it with.")
    return state.runs[earlier].name, name
