"""Why a case is in a queue, in a few words."""

from collections.abc import Mapping, Sequence

from triage.analysis.suspects import Signal, Suspects
from triage.text import count, listed, one_line

STALE = "the case changed after a result (marked ?) was scored"
SECOND_OPINION = "someone else has graded it"
TYPICAL = "the most typical failures come first"
UNEXPLAINED = "it fits no pattern"
DEFERRED = "you put it off"
QUARANTINED = "it is quarantined"
RANDOM = "drawn at random"
CHANGES = {
    "newly-failing": "{baseline} passed it, and {run} fails it",
    "fixed": "{baseline} failed it, and {run} passes it",
    "still-failing": "{baseline} and {run} both fail it",
    "first-failing": "{run} fails it, and {baseline} has no score",
    "no-longer-scored": "{baseline} has a score, and {run} has none",
}
OUTCOMES = {"only_a": "{a} does better than {b}", "both": "{a} and {b} both pass", "neither": "{a} and {b} both fail"}
_UNANSWERED = {"blank": "{}'s output is blank", "errors": "{} hit an error", "missing": "{} has no result"}
_SIGNALS = {
    Signal.AGREEMENT: "{agreeing} runs agree on another answer",
    Signal.CONFIDENT: "a run is sure of another answer",
    Signal.STRONG_FAIL: "strong runs fail where weaker ones pass",
    Signal.FAILING: "it fails, but nothing points to its label",
    Signal.FORMAT: "an output differs from the reference only in format",
    Signal.CLASH: "a duplicate has another reference",
    Signal.SLICE: "you found wrong labels among cases like it",
}


def failure(asked: Sequence[str], failing: int, runs: int) -> str:
    """`failing` counts all of the workspace's `runs` that fail, whichever were `asked` for."""
    if runs == 1:
        return "it fails"
    if len(asked) > 1:
        return f"{failing} of {count(runs, 'run')} fail it"
    if failing > 1:
        return f"{asked[0]} fails it, as {'does' if failing == 2 else 'do'} {failing - 1} more"
    return f"{asked[0]} fails it alone"


def holdout_failure(asked: Sequence[str], failing: int) -> str:
    if len(asked) == 1:
        return f"{asked[0]} {'fails' if failing else 'does not fail'} it"
    return f"{failing} of {len(asked)} runs fail it"


def worst_score(metric: str, score: float, runs: int) -> str:
    return f"{metric} {score:g}" if runs == 1 else f"worst {metric} {score:g}"


def deciding(ahead: str, behind: str, unanswered: str) -> str:
    """`unanswered` is the way in which the run that is behind gave no answer, if it gave none."""
    return _UNANSWERED[unanswered].format(behind) if unanswered else OUTCOMES["only_a"].format(a=ahead, b=behind)


def swing(against: str) -> str:
    return f"it adds another amount to the gap in {against}"


def disagreement(passing: int, failing: int, unsteady: Sequence[str], clashing: Sequence[str], metric: str) -> str:
    reasons = [f"{passing} pass and {failing} fail"] if passing and failing else []
    if unsteady:
        reasons.append(f"the repeats of {listed(unsteady, 3)} differ")
    reasons += [f"{other} disagrees with {metric}" for other in clashing]
    return "; ".join(reasons)


def errors(errored: Sequence[str], blank: Sequence[str]) -> str:
    kinds = {"error": errored, "blank output": blank}
    return "; ".join(f"{kind} from {listed(runs, 3)}" for kind, runs in kinds.items() if runs)


def leak(note: str, crosses_roles: bool) -> str:
    return f"{note}; promoting it ends the leak" if crosses_roles else note


def confusion(run: str, output: str, reference: str) -> str:
    return f"{run} says {output} for {reference}"


def suspicion(suspects: Suspects, row: int, rival_class: str) -> str:
    if (beliefs := suspects.beliefs) and suspects.signal[row] == Signal.IMPROBABLE:
        of_reference, of_rival = _percent(beliefs.reference[row]), _percent(beliefs.rival[row])
        return f"probability {of_rival} for {one_line(rival_class, 40)}, {of_reference} for the reference"
    return _SIGNALS.get(Signal(int(suspects.signal[row])), "").format(agreeing=suspects.agreeing[row])


def _percent(probability: float) -> str:
    return "under 0.1%" if 0 < probability < 0.001 else f"{probability:.1%}".replace(".0%", "%")


def untagged(runs: Sequence[str]) -> str:
    return f"no tag on the failure of {listed(runs, 3)}"


def ungraded(runs: Sequence[str]) -> str:
    return f"no grade yet for {listed(runs, 3)}" if runs else "it is graded"


def graded(passed: int, failed: int) -> str:
    parts = {"pass": passed, "fail": failed}
    return "graded " + " and ".join(
        f"{word} ×{number}" if number > 1 else word for word, number in parts.items() if number
    )


def differing_grades(grades: Mapping[str, float]) -> str:
    return ", ".join(f"{author} gave {value:g}" for author, value in grades.items())
