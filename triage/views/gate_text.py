"""Why a candidate fails the gate, and what the gate assumed."""

from collections.abc import Sequence

from triage.log.state import Setting
from triage.records.scores import Doubt, ScoreContext
from triage.text import count, listed
from triage.views.metrics import command_to_set

BAD_MAX_DROP = "Give --max-drop in the metric's own units, and not below 0: two points of a rate are 0.02."
NO_SHARED_CASE = "It has no scored case in common with the baseline. Check that the two runs use the same case ids."
UNKNOWNS_IGNORED = "Errors and missing or stale results were left out, as --allow-partial asks."
_RUN_AGAIN = "Run those cases again, or leave them out with --allow-partial."
_IN_DOUBT = {
    "unknowns": "if the baseline's errors and missing results are left out",
    "one-sided": "if the outputs that are still to grade keep their scores",
}


def disputed_rule(setting: Setting, dispute_id: str) -> str:
    name = f"of {setting.about[0]}" if setting.kind == "scorer" else setting.name
    return (
        f"Two edits of the {f'{setting.kind} {name}'.strip()} disagree, so there is no one rule to check by. "
        f"{_settle_first(dispute_id)}"
    )


def disputed_import(dispute_id: str) -> str:
    return f"Two imports disagree on the cases or results to check. {_settle_first(dispute_id)}"


def _settle_first(dispute_id: str) -> str:
    return f"Settle dispute {dispute_id[:8]} first; `triage issues` shows both sides."


def breaks_limit(limit: str) -> str:
    return f"It breaks the limit {limit}."


def partial_candidate(coverage: float, of_baseline: float) -> str:
    return (
        f"It is partial, with scores for {coverage:.1%} of the cases, against the "
        f"baseline's {of_baseline:.1%}. Run the rest, or use --allow-partial."
    )


def too_many_errors(share: float, of_baseline: float, allowed: float) -> str:
    return (
        f"It has errors on {share:.1%} of what it ran, against the baseline's {of_baseline:.1%}, "
        f"and --allow-partial excuses at most {allowed:.1%}. Run those cases again."
    )


def partial_baseline(shared: int) -> str:
    return f"The baseline lacks many results, so this rests on only {count(shared, 'case')}."


def lost_fixtures(ids: Sequence[str]) -> str:
    return f"It does not pass {count(len(ids), 'fixture')} that the baseline passed: {listed(ids)}."


def fixture_mark_assumed(metric: str) -> str:
    command = command_to_set(metric, "--pass N")
    return f"Assumed: a fixture passes at 3 or more, as {metric} seems to run from 1 to 5. Set a mark with {command}."


def worse_beyond_noise(context: ScoreContext, drop: float, doubt: Doubt, at_worst: bool) -> str:
    what = f"is worse than the baseline by {context.amount(drop)}, beyond noise"
    if doubt in _IN_DOUBT:
        return f"It may be worse, so it does not pass: {_IN_DOUBT[doubt]}, it {what}."
    return _regression(what, at_worst)


def drops_too_far(context: ScoreContext, drop: float, allowed: float, at_worst: bool) -> str:
    what = f"drops {context.figure(drop, 2)}, and at most {context.figure(allowed, 2)} is allowed"
    return _regression(what, at_worst)


def _regression(what: str, at_worst: bool) -> str:
    return f"If the errors and missing results go against it, it {what}. {_RUN_AGAIN}" if at_worst else f"It {what}."


def unbounded_candidate(metric: str) -> str:
    return f"Its errors and missing results could be any amount worse, {_no_limit(metric)}"


def unbounded_baseline(metric: str) -> str:
    return f"The baseline's errors and missing results could be any amount better, {_no_limit(metric)}"


def _no_limit(metric: str) -> str:
    command = command_to_set(metric, "--range LOW..HIGH")
    return f"as {metric} has no known range. {_RUN_AGAIN} If {metric} has one, give it with {command}."


def worst_case_assumed(context: ScoreContext, worst_gap: float | None, untried: int) -> str:
    assumed = (
        "Assumed: missing, errored and stale results go as badly as they can for the candidate and as well as they "
        f"can for the baseline, which makes the gap {context.signed(worst_gap)}."
    )
    return f"{assumed} Left out: {count(untried, 'case')} that neither has run." if untried else assumed
