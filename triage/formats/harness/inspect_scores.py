"""Inspect's scores as numbers: each scorer, each key of a dictionary score, and each way to reduce epochs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import comb
from statistics import median, mode

from triage.formats.harness.content import metric_name
from triage.formats.harness.decoding import as_number, as_text
from triage.formats.harness.inspect_log import Log, Sample, Score, Summary
from triage.formats.harness.records import Case, Evaluation, Figure, Result
from triage.model import Metric
from triage.text import count

_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_MEANS = ("accuracy", "mean", "all")
_SPREADS = re.compile(r"std|var|(^|_)ci($|_)")

Key = tuple[str, ...]  # a scorer, and the key where its value is a dictionary


@dataclass
class _Column:
    """One scorer's values, with the results that they belong to."""

    cells: list[tuple[str, Result, object]] = field(default_factory=list)  # sample id, result, logged value
    edited: bool = False


def _number(value: object) -> float | None:
    if isinstance(value, str) and (known := _GRADES.get(value, _WORDS.get(value.lower()))) is not None:
        return known
    return as_number(value)


def _values(scorer: str, score: Score) -> Iterator[tuple[Key, object]]:
    if isinstance(score.value, dict):
        yield from (((scorer, key), value) for key, value in score.value.items() if value is not None)
    elif score.value is not None:
        yield (scorer,), score.value


def add_scores(evaluation: Evaluation, log: Log, samples: list[Sample]) -> None:
    summaries = _summaries(log)
    columns: dict[Key, _Column] = {}
    for sample, result in zip(samples, evaluation.results, strict=True):
        scores = sample.scores or ({summaries[0].name if summaries else "scorer": sample.score} if sample.score else {})
        _add_details(result, scores)
        for scorer, score in scores.items():
            for key, value in _values(scorer, score):
                column = columns.setdefault(key, _Column())
                column.cells.append((str(sample.id), result, value))
                column.edited |= bool(score.history)

    reported = [(_key(summary, columns), summary) for summary in summaries]
    # A log that never finished has no summaries, but says how its epochs were to be reduced.
    planned = [] if summaries else [(key, how) for key in columns for how in log.eval.config.epochs_reducer or []]
    wanted = [*((key, summary.reducer) for key, summary in reported), *planned, *((key, None) for key in columns)]
    names = {key: metric_name(*key) for key in columns if _add_column(evaluation, key, columns[key])}
    for key, reducer in dict.fromkeys((key, reducer or "mean") for key, reducer in wanted if key in names):
        name = _name(key, reducer)
        if reducer != "mean" and not _add_reduced(name, reducer, columns[key], _logged(log, key, reducer)):
            continue
        # A number that Inspect does not report and that is no share, such as a length, judges nothing.
        shares = all(0 <= result.values[names[key]] <= 1 for _, result, _ in columns[key].cells)
        judges = shares or len(key) == 1 or any(key == other for other, _ in reported)
        evaluation.metrics.append(Metric(name, "score" if judges else "measure"))

    evaluation.figures += [_figure(key, summary, columns.get(key), key in names) for key, summary in reported]
    if not summaries and evaluation.scores:
        evaluation.figures.append(Figure(evaluation.scores[0].name, None, "Inspect wrote no figure for this log."))
    if columns and not names:
        evaluation.problem = "Its scores are labels or lists, not numbers. Have the scorer return a grade or a number."


def _name(key: Key, reducer: str | None) -> str:
    return metric_name(*key) if reducer in (None, "mean") else metric_name(*key, reducer or "")


def _summaries(log: Log) -> list[Summary]:
    """The reported scores, the headline first."""
    if log.results is None:
        return []
    if old := log.results.scorer:
        return [Summary(old.name, metrics=old.metrics or log.results.metrics)]
    lead = log.results.headline
    if lead is None:
        return log.results.scores
    return sorted(
        log.results.scores,
        key=lambda each: (each.scorer != lead.scorer, each.name != lead.score, each.reducer != lead.reducer),
    )


def _key(summary: Summary, columns: dict[Key, _Column]) -> Key:
    scorer = summary.scorer or summary.name
    return (scorer, summary.name) if (scorer, summary.name) in columns else (scorer,)


def _add_details(result: Result, scores: dict[str, Score]) -> None:
    explained = {scorer: score.explanation for scorer, score in scores.items() if score.explanation}
    if explained:
        lines = (text if len(scores) == 1 else f"{scorer}: {text}" for scorer, text in explained.items())
        result.details["explanation"] = "\n".join(lines)
    if answer := next((score.answer for score in scores.values() if score.answer), None):
        result.details["answer"] = answer


def _add_column(evaluation: Evaluation, key: Key, column: _Column) -> bool:
    """Put a scorer's values on the results. Values of which none is a number stay text."""
    name = metric_name(*key)
    values = [_number(value) for _, _, value in column.cells]
    odd = values.count(None)
    if odd == len(values):
        for _, result, value in column.cells:
            result.details[name] = as_text(value)
        return False
    if odd:
        evaluation.notes.append(f"Neither a grade nor a number, so 0 as in Inspect: {count(odd, 'value')} of {name}.")
    for (_, result, _), number in zip(column.cells, values, strict=True):
        result.values[name] = number or 0.0
    return True


def _logged(log: Log, key: Key, reducer: str) -> dict[str, float | None]:
    return {
        str(score.sample_id): _number(value)
        for reduction in log.reductions or []
        if (reduction.scorer, reduction.reducer) == (key[0], reducer)
        for score in reduction.samples
        for other, value in _values(key[0], score)
        if other == key
    }


def _add_reduced(name: str, reducer: str, column: _Column, logged: dict[str, float | None]) -> bool:
    """Put a case's reduced value on each of its epochs, so that their mean is that value."""
    epochs: dict[tuple[str, Case], list[tuple[Result, float]]] = {}
    for sample_id, result, value in column.cells:
        epochs.setdefault((sample_id, result.case), []).append((result, _number(value) or 0.0))
    added = False
    for (sample_id, _), pairs in epochs.items():
        # Inspect's own value covers custom reducers and thresholds, but an edit leaves it behind.
        reduced = _reduce(reducer, [value for _, value in pairs]) if column.edited or not logged else None
        reduced = logged.get(sample_id) if reduced is None else reduced
        if reduced is not None:
            added = True
            for result, _ in pairs:
                result.values[name] = reduced
    return added


def _reduce(reducer: str, values: list[float]) -> float | None:
    if reducer in ("max", "median", "mode"):
        return max(values) if reducer == "max" else median(values) if reducer == "median" else mode(values)
    match = re.fullmatch(r"(at_least|pass_at|pass_k)_(\d{1,6})", reducer)
    if not match:
        return None
    k, total, correct = int(match[2]), len(values), sum(value >= 1 for value in values)
    if match[1] == "at_least":
        return float(correct >= k)
    if total < k:
        return None
    return 1 - comb(total - correct, k) / comb(total, k) if match[1] == "pass_at" else comb(correct, k) / comb(total, k)


def _figure(key: Key, summary: Summary, column: _Column | None, numeric: bool) -> Figure:
    names = [name for name in _MEANS if name in summary.metrics]
    names += [name for name in summary.metrics if not _SPREADS.search(name)]
    value = summary.metrics[names[0]].value if names else None
    if column is None:
        why = "The log holds no sample with a single value for this score."
    elif not numeric:
        why = "The samples' values are not numbers."
    elif not names:
        why = "Inspect reports no average for this score."
    elif value is None:
        why = "Inspect's figure is NaN; triage leaves unscored samples out."
    elif column.edited:
        why = "Scores were edited after Inspect computed its figure; triage uses the edited scores."
    elif names[0] not in _MEANS[:2]:
        why = f"Inspect's figure is `{names[0]}`, which is not the mean over cases."
    else:
        why = "The log lacks samples that Inspect counted, or the task turns values into numbers in its own way."
    return Figure(_name(key, summary.reducer), value, why)
