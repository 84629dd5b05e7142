"""The definition of a metric that is in force: its direction, range and pass mark."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import replace

from triage.answers import Answers
from triage.log.state import Setting
from triage.memo import remembered
from triage.model import Metric
from triage.store.engine import ident
from triage.store.results import ResultTable, span
from triage.store.schema import METRIC

if TYPE_CHECKING:
    from triage.revisions.snapshot import Snapshot

SHARE = (0.0, 1.0)
RATING = (1.0, 5.0)


def with_settings(metric: Metric, settings: Mapping[Setting, Any]) -> Metric:
    """A metric as it was imported, with what `triage metric set` has changed since."""
    direction, ends = settings.get(Setting("direction", metric.name), ""), settings.get(Setting("range", metric.name))
    metric = Answers(direction=direction, range=ends).applied_to(metric)
    if ends is None and Setting("range", metric.name) in settings:
        metric = replace(metric, low=None, high=None)
    return replace(metric, pass_mark=settings.get(Setting("pass mark", metric.name), metric.pass_mark))


def completed(snapshot: "Snapshot", metric: Metric) -> Metric:
    """Fill in what nobody has declared: one of the two usual ranges, and its middle as the pass mark."""
    metric = with_range(snapshot, metric)
    if metric.pass_mark is not None or Setting("pass mark", metric.name) in snapshot.state.definitions:
        return metric
    if metric.low is not None and metric.high is not None:
        return replace(metric, pass_mark=(metric.low + metric.high) / 2)
    if is_format_one(snapshot, metric.name):
        return replace(metric, pass_mark=_format_one_pass_mark(snapshot, metric.name))
    return metric


def with_range(snapshot: "Snapshot", metric: Metric) -> Metric:
    """A metric with the range that it was given, or else the usual one that its scores fit."""
    if _is_exceeded(snapshot, metric):  # as when a later run gives `accuracy` in percent
        metric = replace(metric, low=None, high=None)
    if metric.low is None and metric.high is None and (usual := _usual_range(snapshot, metric)):
        return replace(metric, low=usual[0], high=usual[1])
    return metric


def is_guessed_rating(snapshot: "Snapshot", name: str) -> bool:
    """Whether only its values say that a metric runs from 1 to 5. It may as well run from 0, or to 10."""
    metric, declared = snapshot.definition(name), snapshot.corpus.metric(name)
    return (metric.low, metric.high) == RATING != (declared.low, declared.high)


def is_format_one(snapshot: "Snapshot", name: str) -> bool:
    """Whether a metric came in format 1 and has been given no range since, so that it keeps that format's numbers."""
    corpus = snapshot.corpus
    came_then = not set(corpus.format_one_files).isdisjoint(corpus.results.having(METRIC + name))
    return came_then and corpus.metric(name).high is None


@remembered(32)
def has_whole_numbers(results: ResultTable, name: str) -> bool:
    """Whether every attempt's score is a whole number, which the means of repeats need not be."""
    score = ident(METRIC + name)
    query = f"SELECT 1 FROM {results.sql} WHERE {score} <> round({score}) LIMIT 1"
    return bool(results.having(METRIC + name)) and not results.database.rows(query)


def _is_exceeded(snapshot: "Snapshot", metric: Metric) -> bool:
    if metric.low is None:
        return False
    lowest, highest = snapshot.corpus.results.span(metric.name)
    return lowest < metric.low or (metric.high is not None and highest > metric.high)


def _usual_range(snapshot: "Snapshot", metric: Metric) -> tuple[float, float] | None:
    if metric.kind != "score" or Setting("range", metric.name) in snapshot.state.definitions:
        return None
    results, is_rescored = snapshot.corpus.results, any(snapshot.named_scorers(metric.name))
    low, high = span(snapshot.scores(metric.name)) if is_rescored else results.span(metric.name)
    if not (low < SHARE[0] or high > SHARE[1]):
        return SHARE
    could_be_rating = not (metric.lower_is_better or metric.direction_unknown or is_format_one(snapshot, metric.name))
    if could_be_rating and RATING[0] <= low and high == RATING[1] and has_whole_numbers(results, metric.name):
        return RATING
    return None


def _format_one_pass_mark(snapshot: "Snapshot", name: str) -> float | None:
    """Format 1 took the middle of the values that it had. Later imports do not move it."""
    corpus = snapshot.corpus
    low, high = span(snapshot.scores(name)[np.isin(corpus.results.source, corpus.format_one_files)])
    return None if np.isnan(low) else (low + high) / 2
