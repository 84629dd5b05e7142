"""What has changed since the run before, or since a pinned baseline."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Unpack

import numpy as np
from msgspec.structs import replace

from triage.analysis.ranking import FULL_COVERAGE
from triage.features.compare import run_pair
from triage.features.gaps import caveat_sentences, gap_sentences, verdict_on
from triage.features.judge_changes import judge_changed
from triage.features.run_order import baseline_and_run
from triage.features.slice_gaps import SliceGaps
from triage.features.trend import lasting_drop
from triage.log.run_order import is_sequence, run_times, series_of
from triage.log.state import State
from triage.records.cases import Case, PastResult
from triage.records.scores import Scope, fields_of
from triage.records.since import ChangeCount, ScoreInTime, Since
from triage.repository import Repository
from triage.revisions.reviews import read_results
from triage.revisions.snapshot import Snapshot
from triage.scoring.applicability import refuse_lapsed_rules
from triage.scoring.concealment import concealed
from triage.scoring.evaluation import Evaluation, evaluate
from triage.store.database import Array

CHANGES = ("newly-failing", "fixed", "still-failing", "first-failing", "no-longer-scored")
ALL = slice(None)
FLAKY_TURNS = 3  # two are only a fault and its fix
FLAKY_WITHIN = 10  # runs


def since(repo: Repository, run: str = "", baseline: str = "", slices: bool = True, **scope: Unpack[Scope]) -> Since:
    baseline, run = baseline_and_run(repo, run, baseline, scope.get("revision", "draft"))
    evaluation, state = evaluate(repo, baseline, run, **scope), repo.state()
    snapshot = evaluation.snapshot
    refuse_lapsed_rules(snapshot, evaluation.lens)
    evaluation.case_scores.require_pass_mark()
    before, after = run_pair(evaluation, baseline, run)
    verdict = verdict_on(evaluation, after, before)
    gap = verdict.gap
    read, flaky = read_in(snapshot, state, after), flaky_cases(evaluation, after)
    shown = ~concealed(evaluation)
    changed = changed_cases(evaluation, before, after)
    errors = _failed_with_error(evaluation, after) | (changed["fixed"] & _failed_with_error(evaluation, before))
    counts: dict[str, Any] = {
        queue.replace("-", "_"): ChangeCount(
            queue, *(int(np.count_nonzero(cases & shown & among)) for among in (shown, read, flaky, errors))
        )
        for queue, cases in changed.items()
    }
    series = series_of(snapshot.state, snapshot.runs[after].key)
    in_sequence = is_sequence(snapshot.state, series)
    return Since(
        **fields_of(evaluation.context),
        **counts,
        run=run,
        baseline=baseline,
        pinned=state.baseline == snapshot.runs[before].key,
        in_sequence=in_sequence,
        gap=gap.gap,
        low=gap.low,
        high=gap.high,
        p=gap.p,
        shared=gap.shared,
        sentence=" ".join([*gap_sentences(evaluation, verdict), *caveat_sentences(evaluation, verdict.runs)]),
        doubt=verdict.doubt,
        worse_slice=SliceGaps(evaluation, verdict).worse(after) if slices else None,
        earlier_drop=lasting_drop(evaluation, after, before) if slices and in_sequence else "",
        scores=_scores_in_time(evaluation, {*series, snapshot.runs[before].key}),
    )


def read_in(snapshot: Snapshot, state: State, run_index: int) -> Array:
    """The cases on which someone has read or graded a run's output."""
    read, _, cells = read_results(snapshot, state)
    cells = np.concatenate([cells, snapshot.graded(snapshot.corpus.main_metric.name)])
    read[cells[cells // snapshot.size == run_index] % snapshot.size] = True
    return read


def passes_and_failures(evaluation: Evaluation, run_index: int, rows: Array | slice = ALL) -> tuple[Array, Array]:
    """The cases that a run passes, and those that it fails. An error with no score is a failure."""
    scores = evaluation.raw[run_index, rows]
    failed, unscored = evaluation.fails(scores), np.isnan(scores)
    crashed = unscored & evaluation.snapshot.corpus.results.errored[run_index, rows] & (not evaluation.lens.holdout)
    return ~unscored & ~failed, failed | crashed


def _failed_with_error(evaluation: Evaluation, run_index: int) -> Array:
    errored = evaluation.snapshot.corpus.results.errored[run_index] & (not evaluation.lens.holdout)
    return np.asarray(passes_and_failures(evaluation, run_index)[1] & errored)


def changed_cases(evaluation: Evaluation, before: int, after: int) -> dict[str, Array]:
    """The cases of each of `CHANGES`. The run's failures are all in the first, third and fourth."""
    passed, failed = passes_and_failures(evaluation, before)
    passes, fails = passes_and_failures(evaluation, after)
    known, counted = passed | failed, evaluation.weights > 0
    kinds = (passed & fails, failed & passes, failed & fails, ~known & fails, known & ~passes & ~fails)
    return {name: cases & counted for name, cases in zip(CHANGES, kinds, strict=True)}


def history_of(snapshot: Snapshot, run_index: int) -> list[int]:
    """The runs of a run's series, earliest first; or none, if the runs did not follow one another."""
    series = series_of(snapshot.state, snapshot.runs[run_index].key)
    return [snapshot.run_indexes[key] for key in series] if is_sequence(snapshot.state, series) else []


def flaky_cases(evaluation: Evaluation, run_index: int, rows: Array | slice = ALL) -> Array:
    """The cases that have kept turning between pass and fail, up to a run."""
    snapshot = evaluation.snapshot
    history = history_of(snapshot, run_index)
    recent = history[: history.index(run_index) + 1][-FLAKY_WITHIN:] if history else []
    shown = snapshot.content.shows(np.arange(snapshot.size) if isinstance(rows, slice) else rows)
    turns, last = np.zeros(len(shown), np.int8), np.zeros(len(shown), np.int8)
    for earlier in recent if len(recent) > FLAKY_TURNS else ():
        passes, fails = passes_and_failures(evaluation, earlier, rows)
        outcome = passes.astype(np.int8) - fails
        turns += outcome * last < 0
        last = np.where(outcome != 0, outcome, last)
    flaky: Array = shown & (turns >= FLAKY_TURNS)
    return flaky


def with_histories(evaluation: Evaluation, cases: list[Case], rows: Array, run_indexes: Sequence[int]) -> list[Case]:
    """The cases, each with its passes and failures in the series of the first of some runs."""
    if not run_indexes or not (history := history_of(evaluation.snapshot, run_indexes[0])):
        return cases
    if evaluation.case_scores.pass_mark is None:
        return cases
    outcomes = {evaluation.snapshot.names[run]: passes_and_failures(evaluation, run, rows) for run in history}
    flaky = flaky_cases(evaluation, history[-1], rows)

    def past(place: int) -> list[PastResult]:
        return [
            PastResult(run, bool(passes[place]) if passes[place] or fails[place] else None)
            for run, (passes, fails) in outcomes.items()
        ]

    return [
        case if case.sealed else replace(case, history=past(place), flaky=bool(flaky[place]))
        for place, case in enumerate(cases)
    ]


def _scores_in_time(evaluation: Evaluation, keys: set[str]) -> list[ScoreInTime]:
    snapshot = evaluation.snapshot
    times = {snapshot.run_indexes[key]: time for key, time in run_times(snapshot.state).items() if key in keys}
    other_cases = _with_other_cases(evaluation, list(times))
    changed = {
        after: _what_changed(evaluation, before, after, after in other_cases) for before, after in pairwise(times)
    }
    return [
        ScoreInTime(snapshot.names[run_index], time, evaluation.scores[run_index], changed.get(run_index, []))
        for run_index, time in times.items()
    ]


def _with_other_cases(evaluation: Evaluation, runs: list[int]) -> set[int]:
    """The runs that bring new cases, or differ from the run before by more than a few missing results."""
    source, counted = evaluation.snapshot.corpus.results.source, evaluation.weights > 0
    found, seen = set(), np.zeros(len(counted), bool)
    for before, after in pairwise(runs):
        had, has = ((source[run] >= 0) & counted for run in (before, after))
        seen |= had
        if (has & ~seen).any() or np.count_nonzero(had & has) < FULL_COVERAGE * np.count_nonzero(had | has):
            found.add(after)
    return found


def _what_changed(evaluation: Evaluation, before: int, after: int, other_cases: bool) -> list[str]:
    """Why two neighbouring scores may not be alike in kind."""
    snapshot = evaluation.snapshot
    (first, measured), (second, measures) = (_origin(evaluation, run_index) for run_index in (before, after))
    updated = any(item.event.changed and first < item.position <= second for item in snapshot.state.imports)
    other_metric = any(measured[part] != measures[part] for part in measured.keys() & measures.keys())
    other_judge = not (updated or other_metric) and judge_changed(evaluation, before, after)
    changes = {"dataset": other_cases or updated, "metric": other_metric, "judge": other_judge}
    return [name for name, happened in changes.items() if happened]


def _origin(evaluation: Evaluation, run_index: int) -> tuple[int, dict[str, str]]:
    """Where in the log a run's latest results came, and what scored them."""
    snapshot = evaluation.snapshot
    key, metric = snapshot.runs[run_index].key, evaluation.metric.name
    item = next(item for item in reversed(snapshot.state.imports) if any(run.key == key for run in item.event.runs))
    scored_by = {"scorer": snapshot.named_scorers(metric)[run_index] or item.event.scorer}
    if metric == snapshot.corpus.main_metric.name:
        scored_by["column"] = next((first.name for first in item.event.metrics), "")
        if headline := dict(item.event.scored_by).get(key):
            scored_by["headline"] = headline
    return item.position, scored_by
