"""What a new lens must pass. Once stored, a rule whose value has gone matches nothing instead."""

import re
from difflib import get_close_matches

import numpy as np

from triage.errors import TriageError, UnknownNameError
from triage.features.lenses.mixes import MOST_STRATA
from triage.filter_syntax import Term, equality, parse
from triage.model import HOLDOUT, OVERALL, Lens
from triage.revisions.filters import Selector
from triage.scoring.evaluation import Evaluation
from triage.scoring.lens_rules import ANY, parse_cost, parse_limit, parse_share, parse_threshold, parse_weight
from triage.scoring.weights import ROUNDED_OFF

NEAR_MISS = 0.8  # how alike two spellings are when one is a slip


def check_name(name: str) -> None:
    """Refuse a name for a lens that is malformed, built in, or like a revision's."""
    if not re.fullmatch(r"\S(.{0,58}\S)?", name):
        raise TriageError("A lens needs a name of 1 to 60 characters, on one line.")
    if name in (OVERALL.name, HOLDOUT.name):
        raise TriageError(f"{name} is built in. Give the lens another name, and make that the default.")
    if re.fullmatch(r"original|draft|r\d+", name):
        raise TriageError(f"{name} could be taken for a revision, such as draft or r1. Give the lens another name.")


def check_lens(evaluation: Evaluation) -> None:
    """Refuse a new lens whose rules are malformed, name what the cases lack, or leave no case."""
    lens, selector = evaluation.lens, Selector(evaluation.snapshot)
    if lens.direction not in ("", "higher", "lower"):
        raise UnknownNameError("direction", lens.direction, ("higher", "lower"))
    weighted = [where for where, _ in map(parse_weight, lens.weights)]
    for where in (lens.where, *weighted, *(parse_limit(rule).where for rule in lens.limits)):
        selector.matches(where)
    if lens.where and not lens.holdout:
        _check_limits_reach(lens, selector)
    if lens.mix:
        _check_shares(lens)
        _check_strata(evaluation, selector)
    if lens.weight_field:
        _check_weight_field(evaluation)
    _check_classes(evaluation)
    if not evaluation.weights.any():
        raise TriageError("This lens leaves no case with any weight. Widen its filter or raise its weights.")


def _check_limits_reach(lens: Lens, selector: Selector) -> None:
    """Refuse a limit on cases that the lens leaves out, since no run could break it."""
    counted = selector.matches(lens.where)
    for rule in lens.limits:
        limited = selector.matches(parse_limit(rule).where)
        if counted.any() and limited.any() and not (limited & counted).any():
            raise TriageError(
                f"No run could break the limit {rule}, because the lens counts only {lens.where}, "
                "which leaves out all of the limit's cases. Widen the filter, or give the limit its own lens."
            )


def _check_shares(lens: Lens) -> None:
    if len(lens.mix) > MOST_STRATA:
        raise TriageError(f"A mix may have {MOST_STRATA} parts at most.")
    total = sum(share for _, share in map(parse_share, lens.mix))
    proportions = len(lens.mix) > 1 and not any(rule.strip().endswith("%") for rule in lens.mix)
    if total > 1 + ROUNDED_OFF and not proportions:
        raise TriageError(f"The mix's shares add up to {total:,.0%}. Keep them to 100%, written like 70% or 0.7.")


def _check_strata(evaluation: Evaluation, selector: Selector) -> None:
    """Refuse a mix with an unknown field or a misspelt value.

    A mix may name a value that the cases lack, as that is worth seeing, unless it looks like a slip.
    """
    for rule in evaluation.lens.mix:
        where, counted = parse_share(rule)[0], "/" in rule.rpartition(":")[2]
        for term in parse(where):
            if term.name and term.name not in selector.names() and not selector.case_column(term.name):
                raise UnknownNameError("field", term.name, selector.names())
            if term.operator == "=" and not counted:
                _refuse_slips(term, selector.values(term.name))
    if evaluation.case_weights.mix and not evaluation.case_weights.mix.case_shares[:-1].any():
        for where, _ in map(parse_share, evaluation.lens.mix):
            selector.matches(where)


def _refuse_slips(term: Term, values: list[str]) -> None:
    known = {value.lower(): value for value in values}
    for value in term.values:
        if value.lower() not in known and (near := get_close_matches(value.lower(), known, 1, NEAR_MISS)):
            raise TriageError(
                f"No case has {equality(term.name, value)}. Did you mean {known[near[0]]}? "
                "If production does have it, give its share as a count of rows, like 10/100."
            )


def _check_weight_field(evaluation: Evaluation) -> None:
    field, content = evaluation.lens.weight_field, evaluation.snapshot.content
    if field not in content.fields:
        raise UnknownNameError("field", field, content.fields)
    if (np.isnan(content.numbers(field)) & (content.column(field).codes >= 0)).any():
        raise TriageError(f"The field {field} is not all numbers. Weigh by filter, as in risk=high:10.")


def _check_classes(evaluation: Evaluation) -> None:
    lens = evaluation.lens
    if lens.costs and lens.metric not in ("", "score", evaluation.snapshot.corpus.main_metric.name):
        raise TriageError(
            "A lens with costs ranks by them, so it cannot have another metric too. Leave out one of the two."
        )
    if evaluation.measurement.target.positive:
        evaluation.case_scores.check_class(evaluation.measurement.target.positive)
    if lens.threshold:
        label = parse_threshold(lens.threshold)[0] or evaluation.classes.probabilities.positive
        evaluation.classes.probabilities.of(evaluation.classes.checked(label))
    for reference, output, _ in map(parse_cost, lens.costs):
        if reference != ANY:
            evaluation.classes.checked(reference)
        if output != ANY:
            evaluation.classes.checked(output, outputs_too=True)
