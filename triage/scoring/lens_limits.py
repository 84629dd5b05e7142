"""The limits of a lens, held against each run."""

import numpy as np

from triage.analysis.estimates import run_scores
from triage.analysis.quantiles import Quantile
from triage.analysis.sample import ROUNDING
from triage.filter_syntax import both
from triage.model import Lens
from triage.scoring.lens_rules import LensLimit, parse_limit
from triage.scoring.measurement import Measurement
from triage.scoring.weights import CaseWeights
from triage.store.database import Array
from triage.text import count


def breaches(measurement: Measurement, rule: str, allow_unknown: bool = False) -> list[str]:
    """For each run, how it breaks a limit, or nothing. A limit that its results cannot show to be kept is broken."""
    limit = parse_limit(rule)
    found = (_of_failures if limit.counts_failures else _of_figure)(measurement, limit, allow_unknown)
    return [f"{rule} ({how})" if how else "" for how in found]


def _probe(measurement: Measurement, lens: Lens) -> Measurement:
    """Another lens on the same revision and filter."""
    cases = measurement.case_weights
    return Measurement(CaseWeights(cases.snapshot, lens, cases.where, cases.content))


def _of_failures(measurement: Measurement, limit: LensLimit, allow_unknown: bool) -> list[str]:
    own = measurement.lens
    lens = Lens("", where=both(own.where, limit.where), holdout=own.holdout, threshold=own.threshold)
    probe = _probe(measurement, lens)
    probe.case_scores.require_known_pass_mark()

    def how(run_index: int) -> str:
        due = probe.unknowns.due[run_index]
        failed = int(np.count_nonzero(probe.case_scores.failed[run_index] & due))
        if not limit.allows(failed):
            return f"has {failed:,}"
        if allow_unknown or not probe.unknowns.lacking[run_index]:
            return ""
        could_fail = (probe.case_scores.fails(probe.at_worst(run_index).scores[0]) & due) | probe.unknowns.absent(
            run_index
        )
        at_worst = int(np.count_nonzero(could_fail))
        return "" if limit.allows(at_worst) else f"{count(at_worst - failed, 'result')} missing"

    return list(map(how, range(len(probe.case_scores.raw))))


def _of_figure(measurement: Measurement, limit: LensLimit, allow_unknown: bool) -> list[str]:
    """How each run breaks a limit on a metric.

    On the lens's population, so with its mix but without its weights.
    """
    own = measurement.lens
    is_score = _probe(measurement, Lens("", limit.subject)).metric.kind == "score"
    lens = Lens(
        "",
        limit.subject,
        where=own.where,
        per_group=own.per_group,
        mix=own.mix,
        missing_fails=own.missing_fails and is_score,
        holdout=own.holdout,
        threshold=own.threshold,
    )
    probe = _probe(measurement, lens)
    inside = probe.case_weights.matching(limit.where)
    sample = probe.sample.within(inside)
    if not sample.weights.any():  # no case falls under the limit
        return [""] * sample.runs

    def how(run_index: int, value: float | None) -> str:
        if value is None:
            return "no results for it"
        if not limit.allows(value):
            return f"has {value:,.6g}"
        return (
            ""
            if allow_unknown or not probe.unknowns.lacking[run_index]
            else _by_unknowns(probe, limit, run_index, inside)
        )

    return [how(run_index, value) for run_index, value in enumerate(run_scores(sample))]


def _by_unknowns(probe: Measurement, limit: LensLimit, run_index: int, inside: Array) -> str:
    """How a run's unknown results could break a limit that its known ones keep."""
    for high in {"<": [True], ">": [False], "=": [True, False]}[limit.operator[0]]:
        if high and probe.open_ended(high) and quantile_is_unknown(probe, run_index, inside):
            return "too many results missing"
        (value,) = run_scores(probe.at_end(run_index, high).within(inside))
        if value is not None and not limit.allows(value):
            return f"{value:,.6g} if its missing results are bad"
    return ""


def quantile_is_unknown(measurement: Measurement, run_index: int, inside: Array) -> bool:
    """Whether a run's quantile would be one of its unknown results, if those were the highest."""
    if not isinstance(quantile := measurement.sample.statistic, Quantile):
        return False
    weights = measurement.sample.weights * (inside & measurement.unknowns.due[run_index])
    unknown = measurement.shares_at_end(run_index, high=True) > 0
    return bool(weights @ unknown > (1 - quantile.q + ROUNDING) * weights.sum())
