"""The figures that harnesses reported for the main score: kept with each import, and held against triage's own."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import permutations
from math import isclose

from msgspec.structs import replace

from triage.errors import Choice, ReadingInDoubtError, TriageError
from triage.log.events import FilesImported, HarnessFigure, RunName
from triage.log.state import State
from triage.model import Headline
from triage.views import hints

# From a harness's figure for each run, by name, to the statistics that give those figures.
Matching = Callable[[Mapping[str, float]], Iterable[str]]


def figures_to_keep(headlines: Iterable[Headline], runs: Sequence[RunName], chosen: bool) -> tuple[HarnessFigure, ...]:
    """`chosen` means that the user has said what ranks the runs."""
    keys = {run.name: run.key for run in runs}
    return tuple(
        HarnessFigure(
            keys[one.run],
            one.metric,
            one.ours,
            one.theirs,
            one.task,
            one.note,
            "user" if chosen else one.settled,
            one.unfinished,
        )
        for one in headlines
        if one.main and one.ours is not None and one.run in keys
    )


def systems_to_keep(
    systems: Mapping[str, Mapping[str, str]], runs: Sequence[RunName]
) -> tuple[tuple[str, str, str], ...]:
    return tuple((run.key, part, digest) for run in runs for part, digest in systems.get(run.name, {}).items())


def figures_in_effect(imports: Iterable[FilesImported]) -> list[HarnessFigure]:
    """The latest figures for each run and task."""
    figures: list[HarnessFigure] = []
    for event in imports:
        renewed = {(one.run, one.task) for one in event.figures}
        overwritten = {run.key for run in event.runs if event.replace} - {one.run for one in event.figures}
        figures = [one for one in figures if (one.run, one.task) not in renewed and one.run not in overwritten]
        figures += event.figures
    return figures


def differences(state: State, metric: str, by_mean: bool) -> dict[str, list[Headline]]:
    """By run name, the harnesses' figures for a metric that cover an unfinished run, or are not the mean shown."""
    found: dict[str, list[Headline]] = {}
    for one in figures_in_effect(item.event for item in state.imports):
        run = state.runs[one.run]
        differs = by_mean and one.theirs is not None and not _same(one.theirs, one.ours)
        if metric in ("score", one.metric) and run.status != "removed" and (differs or one.unfinished):
            headline = Headline(run.name, one.metric, one.theirs, one.ours, one.task, main=True, settled=one.settled)
            described = replace(headline, note=one.note if differs else "", unfinished=one.unfinished)
            found.setdefault(run.name, []).append(described)
    return found


def check_against_harness(state: State, event: FilesImported, matching: Matching) -> None:
    """Refuse an import that would blend two systems, mix two metrics, or order runs otherwise than the harness."""
    _check_systems(state, event)
    _check_metric(state, event)
    _check_order(state, event, matching)


def _check_systems(state: State, event: FilesImported) -> None:
    known = {(key, part): digest for item in state.imports for key, part, digest in item.event.systems}
    for key, part, digest in () if event.replace else event.systems:
        if known.get((key, part), digest) != digest:
            name = state.runs[key].name
            raise TriageError(
                f"The run {name} was evaluated with other {part if part == 'settings' else f'settings for {part}'}. "
                f"{hints.choose_run(name)}"
            )


def _check_metric(state: State, event: FilesImported) -> None:
    earlier = figures_in_effect(item.event for item in state.imports)
    new = {run.key for run in event.runs}
    used = {one.task: one.metric for one in earlier if one.run not in new and state.runs[one.run].status != "removed"}
    for one in event.figures:
        other = used.get(one.task, one.metric)
        if other != one.metric and one.settled != "user" and any(other == metric.name for metric in event.metrics):
            question = (
                f"The harness's main metric here is {one.metric}, but the runs in the workspace are scored by {other}."
            )
            choices = [Choice(f"{name} should score it", (hints.MAP, f"score={name}")) for name in (other, one.metric)]
            raise ReadingInDoubtError(event.sources[0].name, question, choices)


def _check_order(state: State, event: FilesImported, matching: Matching) -> None:
    """Ask before ranking by figures that put a new run and any other in another order than the harness's do."""
    names = {key: run.name for key, run in state.runs.items()} | {run.key: run.name for run in event.runs}
    new = {run.key for run in event.runs}
    ranked = new | {key for key, run in state.runs.items() if run.status != "removed"}
    comparable: dict[tuple[str, str], list[HarnessFigure]] = {}
    for one in figures_in_effect([*(item.event for item in state.imports), event]) if event.figures else ():
        if one.run in ranked:
            comparable.setdefault((one.task, one.metric), []).append(one)
    for figures in comparable.values():
        if any(one.settled == "user" for one in figures) or not any(one.note for one in figures):
            continue
        for first, second in permutations((one for one in figures if one.settled != "edits"), 2):
            if new.intersection((first.run, second.run)) and _reversed(first, second):
                statistics = matching({names[one.run]: one.theirs for one in figures if one.theirs is not None})
                raise _which_order(event.sources[0].name, first, second, names, statistics)


def _same(one: float, other: float) -> bool:
    return isclose(one, other, rel_tol=1e-9, abs_tol=1e-9)


def _reversed(first: HarnessFigure, second: HarnessFigure) -> bool:
    """Whether the harness has the first above the second, and triage does not."""
    if first.theirs is None or second.theirs is None or not (first.note or second.note):
        return False
    above = first.theirs > second.theirs and not _same(first.theirs, second.theirs)
    return above and (first.ours < second.ours or _same(first.ours, second.ours))


def _which_order(
    source: str, first: HarnessFigure, second: HarnessFigure, names: dict[str, str], statistics: Iterable[str]
) -> ReadingInDoubtError:
    place = f" on {first.task}" if first.task else ""
    question = (
        f"The harness and triage put {names[first.run]} and {names[second.run]} in different orders{place}: "
        f"it reports {first.theirs:.6g} and {second.theirs:.6g}, and the cases' mean {first.metric} is "
        f"{first.ours:.6g} and {second.ours:.6g}. {first.note or second.note}"
    )
    theirs = [
        Choice(f"{name}, which gives the harness's figures, should rank the runs", (hints.RANK_BY, name))
        for name in statistics
    ]
    ours = Choice(f"the cases' mean {first.metric} should rank the runs", (hints.MAP, f"score={first.metric}"))
    return ReadingInDoubtError(source, question, [*theirs, ours])
