"""Why two runs change places, in words, and the step that each cause calls for."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from triage.model import Lens
from triage.records.conflicts import Cause, Conflict, Kind
from triage.records.scores import Doubt
from triage.text import count, format_p, listed

NEXT_STEPS: dict[Cause, str] = {
    "metric": "Decide which way of scoring matches what users want, and make it the default lens.",
    "data": "If such cases matter more in real use, make a lens that counts them more, or add more like them.",
    "labels": "Read these cases, and check their references and grades.",
    "coverage": "Find out why the results are missing or blank, and run those cases again.",
    "noise": "Do not act on this order alone; more cases would settle it.",
}
_UNANSWERED = {
    "blank": ("output is blank", "outputs are blank"),
    "errors": ("is an error", "are errors"),
    "missing": ("is missing", "are missing"),
}


class Reason(Struct, frozen=True):
    cause: Cause
    evidence: str  # a sentence without its full stop


CAUSES_OF_DOUBT: dict[Doubt, Cause] = {"unknowns": "coverage", "one-sided": "labels"}
OTHER_THRESHOLD = Reason("metric", "It draws the line between the classes at another probability")
OTHER_COSTS = Reason("metric", "It puts other costs on mistakes")
OTHER_WEIGHTS = Reason("metric", "That lens weighs the cases differently")
OTHER_DEFINITION = Reason("metric", "The two lenses are defined differently")
MISSING_FAILS_IN_ONE = Reason("coverage", "Only one of the two lenses counts missing results as failures")
OTHER_FIELDS = Reason("data", "The fields or groups that weigh the cases differ")
NO_SHARED_CASE = Reason("coverage", "The two have no scored case in common")


def already_chosen(lens: str) -> str:
    return f"{lens} was chosen as the default, so there is nothing left to decide."


def same_finding(evidence: str, kind: Kind, where: str) -> str:
    place = {"slice": f"on {where} alone", "revision": f"between this revision and {where}"}.get(kind, f"on {where}")
    return f"{evidence} They also change places {place}."


def causes_in_words(conflict: Conflict) -> str:
    """Of what may be noise, the other causes are not worth a label."""
    return "noise" if conflict.cause == "noise" else listed(conflict.causes)


def cause_fields(reasons: list[Reason], next_step: str = "") -> dict[str, Any]:
    """A conflict's fields for its reasons, of which the first is the main one."""
    causes = list(dict.fromkeys(reason.cause for reason in reasons))
    evidence = " ".join(f"{reason.evidence}." for reason in reasons)
    return {"cause": causes[0], "causes": causes, "evidence": evidence, "next_step": next_step or NEXT_STEPS[causes[0]]}


def chance(p: float | None, only_uncorrected: bool) -> Reason:
    searched = ", before allowing for the number of comparisons" if only_uncorrected else ""
    return Reason("noise", f"Chance could explain it ({format_p(p)}{searched})")


# Within a slice


def the_slice(cases: int, break_even: float | None) -> Reason:
    if not break_even:
        return Reason("data", f"It has {count(cases, 'case')}")
    return Reason("data", f"The order turns when its {count(cases, 'case')} count {break_even:.3g} times as much")


def doubted_labels(cases: int) -> Reason:
    return Reason("labels", f"On {count(cases, 'case')} there, most runs agree on an answer that is not the reference")


def unanswered(run: str, results: int, by_kind: dict[str, int], place: str = "there") -> Reason:
    kinds = listed([count(size, *_UNANSWERED[kind]) for kind, size in by_kind.items() if size])
    return Reason("coverage", f"Of {run}'s {count(results, 'result')} {place}, {kinds}")


def false_lead(leader: str, challenger: str, results: int, by_kind: dict[str, int]) -> Reason:
    evidence = unanswered(challenger, results, by_kind, "in all").evidence
    return Reason("coverage", f"{evidence}; without those, {leader} would not rank above it")


# Between two lenses


def other_metric(new: str, old: str) -> Reason:
    return Reason("metric", f"One order goes by {old}, and the other by {new}")


def other_direction(lower_is_better: bool) -> Reason:
    return Reason("metric", f"It takes {'lower' if lower_is_better else 'higher'} to be better")


def turning_weight(where: str, weight: float) -> Reason:
    return Reason("metric", f"The order turns when cases with {where} count {weight:.3g} times as much")


def other_population(new: Lens, old: Lens) -> Reason:
    return Reason("data", f"That lens scores on {_population(new)} instead of {_population(old)}")


def _population(lens: Lens) -> str:
    mix = f"the mix {listed(lens.mix, 3)}" if lens.mix else ""
    return " in ".join(filter(None, [lens.where, mix])) or "every case"


# Between two revisions


def cases_moved(cases: int) -> Reason:
    return Reason("data", f"{count(cases, 'case counts', 'cases count')} in only one of the two")


def decisions_differ(cases: int) -> Reason:
    return Reason("labels", f"Corrections, grades or quarantines differ on {count(cases, 'case')}")


def other_scorer(cases: int) -> Reason:
    return Reason("metric", f"Another scorer changes the scores on {count(cases, 'case')}")


def dataset_updated(cases: int) -> Reason:
    return Reason("labels", f"An update of the dataset changes the scores on {count(cases, 'case')}")


def results_changed(cases: int) -> Reason:
    return Reason("coverage", f"Results were added or replaced on {count(cases, 'case')}")


# Limits, coverage and preferences


def breaks_limits(limits: Sequence[str]) -> Reason:
    return Reason("metric", f"It breaks the {'limit' if len(limits) == 1 else 'limits'} {listed(limits)}")


def scored_by_one(cases: int) -> Reason:
    return Reason("coverage", f"Only one of the two has a score on {count(cases, 'case')}")


def too_close(p: float | None) -> Reason:
    return Reason("noise", f"The lens cannot tell the two apart ({format_p(p)})")


def no_sure_lead(run: str, doubt: Doubt) -> Reason:
    if doubt == "one-sided":
        return Reason(CAUSES_OF_DOUBT[doubt], f"{run} has no sure lead without the grades that only one of them has")
    return Reason("coverage", f"{run} has no sure lead if its errors and missing results count as failures")


def real_lead(p: float | None) -> Reason:
    return Reason("metric", f"The lead is real ({format_p(p)}), so the lens misses what people value")


def as_preferred_on(lens: str, cause: Cause) -> Reason:
    return Reason(cause, f"The order is as preferred on {lens}")
