"""The order of runs in time, and whether they are versions of one system."""

import re
from collections import Counter
from collections.abc import Sequence

from triage.log.state import State

_NUMBER = re.compile(r"(\d+)")
# A commit's hash, or a number or date. A model's size, such as 7b, is part of its name.
_COUNTER = re.compile(r"(?<![a-z0-9])[0-9a-f]{7,40}(?![a-z0-9])|\d+(?:[-._:t]\d+)*(?![\d.]*[bmk](?![a-z]))")
_VERSION_OR_DATE = re.compile(r"(?<![a-z])v\d|20\d\d-?[01]\d-?[0-3]\d")


def run_times(state: State) -> dict[str, str]:
    """When each run was made, by its key, earliest first: the source's time, or else that of its first import."""
    imported: dict[str, str] = {}
    made: dict[str, str] = {}
    latest = ""
    for item in state.imports:
        latest = max(latest, item.entry.time)  # the log's order counts where two clocks disagree
        keys = {run.name: run.key for run in item.event.runs}
        for name in sorted(keys, key=_numbers_in) if _numbered_alike(list(keys)) else keys:
            imported.setdefault(keys[name], latest)
        made.update(item.event.made)
    times = {key: made.get(key, time) for key, time in imported.items() if key in state.runs}
    return dict(sorted(times.items(), key=lambda pair: pair[1]))


def _numbers_in(name: str) -> list[int]:
    return [int(digits) for digits in _NUMBER.findall(name)]


def _numbered_alike(names: Sequence[str]) -> bool:
    """Whether names differ only in their numbers, as v2 and v10 do."""
    return len({_NUMBER.sub("0", name) for name in names}) == 1


def series_of(state: State, key: str) -> list[str]:
    """The keys of the active runs that a run's history is made of, earliest first.

    Reruns of one model are named `model@...`, and form a series of their own.
    """
    keys = [other for other in run_times(state) if other == key or state.runs[other].status == "active"]
    model = state.runs[key].name.partition("@")[0]
    reruns = [other for other in keys if state.runs[other].name.partition("@")[0] == model]
    return reruns if len(reruns) > 1 else keys


def is_sequence(state: State, keys: Sequence[str]) -> bool:
    """Whether runs followed one another, and are not just several models in one table."""
    times = run_times(state)
    names = [state.runs[key].name for key in keys]
    return len(keys) > 1 and (len({times[key] for key in keys}) > 1 or _numbered_alike(names))


def is_series(state: State) -> bool:
    """Whether the runs are versions of one system, and not rival models, which may also come one after another.

    Most names must differ only in a number, a date or a hash. In one file with no times, that could still be
    `model1` and `model2`, so there it must be a version or a date.
    """
    times = {key: time for key, time in run_times(state).items() if state.runs[key].status == "active"}
    names = [state.runs[key].name.partition("@")[0].lower() for key in times]
    if len(names) < 2 or 2 * max(Counter(_COUNTER.sub("0", name) for name in names).values()) <= len(names):
        return False
    files = sum(len(item.event.sources) for item in state.imports if item.event.runs)
    return len(set(times.values())) > 1 or files >= len(names) or all(map(_VERSION_OR_DATE.search, names))


def latest_run(state: State) -> str:
    """The key of the newest active run, or "" if there is none."""
    return next((key for key in reversed(run_times(state)) if state.runs[key].status == "active"), "")
