"""The trade-off between misses and false alarms, for the runs that give class probabilities."""

from typing import Unpack, get_args

import numpy as np
from msgspec.structs import replace

from triage.analysis.sample import known
from triage.analysis.thresholds import MISS_COSTS, THRESHOLDS, Counts, Sweep
from triage.arrays import unique
from triage.errors import TriageError
from triage.filter_syntax import both
from triage.records.scores import Scope, fields_of
from triage.records.trade_offs import Figure, Point, RunTradeOff, ThresholdLead, TradeOff
from triage.repository import Repository
from triage.scoring.applicability import refuse_lapsed_rules
from triage.scoring.evaluation import Evaluation, evaluate, evaluate_snapshot
from triage.scoring.lens_rules import parse_threshold
from triage.store.database import Array


def trade_off(repo: Repository, positive: str, **scope: Unpack[Scope]) -> TradeOff:
    """Sweep the threshold for one class, and find where each run leads."""
    given = evaluate(repo, **scope)
    snapshot, lens = given.snapshot, given.lens
    if lens.holdout:
        raise TriageError("Tuning a threshold on the holdout would spoil it as a test. Choose another lens.")
    refuse_lapsed_rules(snapshot, lens)
    classes, probabilities = given.classes, given.classes.probabilities
    named, start = parse_threshold(lens.threshold or "0.5")
    positive = positive or named or given.measurement.target.positive or _first_class(given)
    code = classes.checked(positive)

    base = replace(lens, metric="", direction="", costs=(), threshold="", missing_fails=False)
    evaluation = evaluate_snapshot(snapshot, replace(base, limits=()), given.where, f"average_precision:{positive}")
    runs = [run_index for run_index in evaluation.order if not evaluation.partial[run_index]]
    # Cases that were sealed after a release would give their labels away as the threshold passes them.
    weights = evaluation.weights * snapshot.content.readable(classes.truth >= 0)
    is_positive = classes.truth == code
    if not (runs and weights[is_positive].any() and weights[~is_positive].any()):
        raise TriageError(
            f"A trade-off needs probabilities for some cases of class {positive}, and for some of another class."
        )

    scored = evaluation.sample.scored[runs]
    values = np.where(scored, probabilities.of(code)[runs], np.nan)
    sweep = Sweep(values, is_positive, weights, evaluation.case_weights.groups)
    names = [snapshot.names[run_index] for run_index in runs]
    cases = sweep.counts if _is_plain(weights) else Sweep(values, is_positive, np.sign(weights), None).counts
    return TradeOff(
        **fields_of(evaluation.context),
        positive=positive,
        classes=_flaggable(evaluation),
        thresholds=THRESHOLDS.tolist(),
        miss_costs=MISS_COSTS.tolist(),
        start=float(THRESHOLDS[np.abs(THRESHOLDS - start).argmin()]),
        runs=[RunTradeOff(name, _points(sweep.counts, cases, at), _curve(sweep, at)) for at, name in enumerate(names)],
        leads={figure: _leads(sweep, figure, names) for figure in get_args(Figure)},
        left_out=[name for name in snapshot.names if name not in names],
        unknown=int(np.count_nonzero(~scored & (weights > 0))),
        base=replace(base, where=both(lens.where, given.where), missing_fails=not scored[:, weights > 0].all()),
    )


def _first_class(evaluation: Evaluation) -> str:
    """Of many classes, the one whose cases the runs miss most often."""
    classes = evaluation.classes
    if classes.probabilities.is_binary:
        return classes.probabilities.positive
    counted = evaluation.snapshot.content.readable((evaluation.weights > 0) & (classes.truth >= 0))
    missed = (classes.predicted != classes.truth).sum(axis=0)
    misses = np.bincount(classes.truth[counted], missed[counted], len(classes.labels))
    flaggable = _flaggable(evaluation)
    return max(flaggable, key=lambda label: misses[classes.code(label)], default=classes.probabilities.positive)


def _is_plain(weights: Array) -> bool:
    return bool(((weights == 0) | (weights == 1)).all())


def _flaggable(evaluation: Evaluation) -> list[str]:
    """The classes that have probabilities, and cases that may be read."""
    probabilities = evaluation.classes.probabilities
    truth = evaluation.classes.truth
    readable = unique(truth[evaluation.snapshot.content.readable(truth >= 0)])
    pairs = zip(probabilities.labels, probabilities.codes, strict=True)
    return [label for label, code in pairs if code >= 0 and code in readable]


def _points(weighted: Counts, cases: Counts, run: int) -> list[Point]:
    rates = (figure[run].tolist() for figure in (weighted.recall, weighted.f1, weighted.cost, weighted.saved))
    mistakes = (np.rint(number[run]).astype(int).tolist() for number in (cases.misses, cases.alarms))
    return list(map(Point, map(known, weighted.precision[run]), *rates, *mistakes))


def _curve(sweep: Sweep, run: int) -> list[tuple[float, float]]:
    counts = sweep.curve(run)
    return list(zip(counts.recall.tolist(), np.nan_to_num(counts.precision).tolist(), strict=True))


def _leads(sweep: Sweep, figure: Figure, names: list[str]) -> list[ThresholdLead]:
    thresholds = THRESHOLDS.tolist()
    return [
        ThresholdLead(names[one.run], thresholds[one.first], thresholds[one.last], one.supported)
        for one in sweep.stretches(figure)
    ]
