"""The seal on numbers: a total may rest on what is sealed, but nothing said of a single case may."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from triage.errors import TriageError
from triage.filter_syntax import Term, parse
from triage.model import View
from triage.revisions.filters import Selector
from triage.scoring.applicability import filters_in
from triage.scoring.lens_rules import parse_limit
from triage.scoring.measurement import Measurement
from triage.scoring.statistics import parse_target
from triage.scoring.statistics.statistic import Target
from triage.store.database import Array

if TYPE_CHECKING:
    from triage.scoring.evaluation import Evaluation

FEWEST = 5  # sealed cases that a filter on a release may set apart by name


class SingledOutError(TriageError):
    """A total over so few sealed cases that it would give their content away."""


def concealed(evaluation: "Evaluation") -> Array:
    """The sealed cases whose part in a lens's numbers would tell of their content. No list may name them."""
    measurement = evaluation.measurement
    filters = [
        measurement.case_weights.where,
        measurement.snapshot.state.policy.inclusion,
        *filters_in(measurement.lens),
    ]
    return _read_through_seal(measurement, filters, measurement.lens.weight_field)


def rests_on_sealed(evaluation: "Evaluation") -> bool:
    """Whether a change to a sealed case could move a lens's numbers. Its label alone can add or remove a class."""
    is_affected = evaluation.lens.holdout or _reads_references(evaluation.measurement)
    return is_affected and bool(evaluation.snapshot.content.sealed.any())


def listable(evaluation: "Evaluation", rows: Array, view: View, names_sealed: bool) -> Array:
    """The seal on every queue: it holds sealed cases only if it says that it may, and its lens gives none away."""
    sealed = evaluation.snapshot.content.sealed
    if not sealed.any():
        return rows
    if (given_away := concealed(evaluation)).any():
        Selector(evaluation.snapshot).matches(view.where)  # refuses a value that only sealed cases have
    if names_sealed:
        sealed = np.zeros_like(sealed) if view.queue == "holdout" else given_away
    kept: Array = rows[~sealed[rows]]
    return kept


def refuse_singling_out(measurement: Measurement) -> None:
    """Refuse a total that reads sealed content over cases that the filters pick one by one."""
    snapshot, lens = measurement.snapshot, measurement.lens
    # A release's own weights and limits were written before the cases in question were sealed.
    is_own = not lens.holdout and snapshot.state.lenses.get(lens.name) == lens
    filters = (
        [measurement.case_weights.where, lens.where] if is_own else [measurement.case_weights.where, *filters_in(lens)]
    )
    sealed = _read_through_seal(measurement, filters, "")
    if not (total := np.count_nonzero(sealed)):
        return
    selector = Selector(snapshot, measurement.case_weights.content, strict=False)
    for term in _terms([measurement.case_weights.where] if is_own else filters):
        column = selector.case_column(term.name)
        if column in measurement.case_weights.content.fields or not (lens.holdout or column in ("case_id", "group")):
            continue
        picked = np.count_nonzero(selector.matching_term(term) & sealed)
        few = picked < FEWEST or 0 < total - picked < FEWEST
        if 0 < picked < total if lens.holdout else picked and few:
            raise SingledOutError(
                f"This uses sealed holdout data, and a filter on {term.name or 'text'} could give it away case by "
                f"case. "
                "Leave that out of the filter, or slice by a field."
            )


def _terms(filters: Iterable[str]) -> list[Term]:
    return [term for where in filters for term in parse(where)]


def _limits(measurement: Measurement) -> list[Target]:
    metrics = measurement.snapshot.corpus.metrics
    return [parse_target(parse_limit(rule).subject, metrics) for rule in measurement.lens.limits]


def _reads_references(measurement: Measurement) -> bool:
    targets = (measurement.target, *_limits(measurement))
    return bool(measurement.lens.threshold) or any(target.statistic.reads_references for target in targets)


def _read_through_seal(measurement: Measurement, filters: list[str], weight_field: str) -> Array:
    snapshot, today = measurement.snapshot, measurement.snapshot.content
    sealed: Array = today.sealed & measurement.case_weights.in_role
    if not sealed.any():
        return sealed
    metrics, limits = snapshot.corpus.metrics, _limits(measurement)
    measured = [name for name in (measurement.metric.name, *(limit.metric for limit in limits)) if name in metrics]
    if _reads_references(measurement) or any(today.hides_metric(name).any() for name in measured):
        return sealed
    shown, used = Selector(snapshot), Selector(snapshot, measurement.case_weights.content)
    read = np.zeros_like(sealed)
    for term in _terms(filters):
        read |= shown.hides(term) & ~used.hides(term)
    if weight_field:
        read |= today.hides(weight_field) & ~measurement.case_weights.content.hides(weight_field)
    return sealed & read
