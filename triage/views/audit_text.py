"""What an audit says in sentences."""

import shlex
from itertools import pairwise
from math import inf

from triage.records.audit import Audit, AuditedGap, AuditedRun, Bias
from triage.records.scores import Doubt, ScoreContext
from triage.text import count, format_p, listed
from triage.views.gap_text import standing

DISAGREEMENTS = ("disagreements",)  # as the cell of the queue `audited`
FEWEST_TO_GATE = 20  # grades
NOTHING_TO_DRAW = "There is nothing to audit: every case that this lens counts is sealed or redacted. Use another lens."
NO_QUEUE_IN_RELEASE = "A release keeps an audit's figures, and not its queue. Open that on the draft."
NOT_SAID_RANDOM = "They count in an audit only where it draws them. If they were a random sample, say so with --random."
NEXT_STEP = "Read where the judge errs with `triage audit`, then fix it or rank by another metric."


def no_audit(metric: str, revision: str) -> str:
    option = f" --metric {shlex.quote(metric)}" if metric else ""
    return f"There is no audit{metric and f' of {metric}'} in {revision}. Start one with `triage audit start{option}`."


def out_of_reach(metric: str, context: ScoreContext, is_release: bool) -> str:
    if is_release:
        return f"{context.revision} kept the audit of {metric} only for the lenses that it had, with no filter."
    return (
        f"The audit of {metric} estimates a plain mean, for the runs and cases that it sampled, so it says nothing "
        f"of {context.metric} {context.phrase}. Start one for other runs or another lens with `triage audit start`."
    )


def cannot_gate(baseline: str, candidate: str) -> str:
    return (
        f"The audit has too few grades to check {candidate} against {baseline}: it must cover both runs, with at "
        f"least {FEWEST_TO_GATE} grades. `triage cases --queue audit` lists the outputs to grade."
    )


def gated_on(found: Audit) -> str:
    return f"This is by the audit, with {count(found.grades, 'grade')}."


def to_grade(outputs: int) -> str:
    return f"{count(outputs, 'output')} to grade"


def how_to_grade(metric: str) -> str:
    grade = f"`triage grade CASE --run RUN --as GRADE --metric {shlex.quote(metric)}`"
    return f"Grade them blind on the screens (`triage open`, then A), or with {grade}."


def judged_and_graded(run: str, context: ScoreContext, judged: float, grade: float) -> str:
    if context.rate and {judged, grade} <= {0, 1}:
        said, graded = ("pass" if value != context.lower_is_better else "fail" for value in (judged, grade))
        return f"{run}: the judge says {said}, and the grade is {graded}"
    return f"{run}: the judge gives {judged:.3g}, and the grade is {grade:.3g}"


def remark(context: ScoreContext, run: AuditedRun) -> str:
    """What stands beside a run's score on the ranking."""
    return f"audited {context.figure(run.score)} ({context.interval(run.low, run.high)})"


def progress(found: Audit) -> str:
    """As in `64 graded · agrees 86% (κ 0.66)`."""
    parts = [f"{found.grades:,} graded"]
    if found.on_scale and found.offset is not None:
        parts += [] if found.correlation is None else [f"r {found.correlation:.2f}"]
        parts.append(f"judge {found.signed(found.offset)}")
    elif found.agreement is not None:
        parts.append(f"agrees {found.agreement:.0%}" + ("" if found.kappa is None else f" (κ {found.kappa:.2f})"))
    return " · ".join(parts)


def neighbours(found: Audit) -> list[AuditedGap]:
    """The gap of each run to the next."""
    gaps = {gap.runs: gap for gap in found.gaps}
    return [gaps[pair] for pair in pairwise(run.run for run in found.runs) if pair in gaps]


def state_of_order(found: Audit) -> str:
    """Whether the order is settled, and what it would take."""
    if all(run.score is None for run in found.runs):
        return "No estimate yet. It comes with the first two cases that are drawn."
    if not found.gaps:
        return ""
    if found.settled:
        overturned = sum(gap.is_reversed for gap in found.gaps)
        return f"The order is settled, and the judge has it {'wrong' if overturned else 'right'}."
    open_gaps = [gap for gap in neighbours(found) if not gap.settled]
    if unknown := [run.run for run in found.runs if run.score is None]:
        return f"Not settled: there are too few grades on {listed(unknown, 3)}."
    gap = min(open_gaps, key=lambda gap: gap.more_grades or inf)
    doubt = f"Not settled: {_by_grades(found, gap)}."
    if found.frozen:
        return doubt
    if gap.more_grades:
        others = len(open_gaps) - 1
        rest = f" {count(others, 'other pair is', 'other pairs are')} open too." if others > 0 else ""
        return f"{doubt} About {gap.more_grades:,} more grades would tell.{rest}"
    if found.complete:
        return f"{doubt} Every output is graded; only more cases could tell."
    return f"{doubt} More grades will tell only if the gap is larger than it looks."


def state_in_brief(found: Audit) -> str:
    """The same in a few words, with the first thing that has been found."""
    if all(run.score is None for run in found.runs):
        return "no estimate yet"
    more = min((gap.more_grades for gap in neighbours(found) if gap.more_grades), default=0)
    is_overturned = any(gap.settled and gap.is_reversed for gap in found.gaps)
    parts = {
        "order settled": found.settled,
        "order not settled": bool(found.gaps) and not found.settled,
        f"about {more:,} more grades to settle a pair": more,
        "judge overturned": is_overturned,
        "bias found": found.biases,
        f"{found.uncounted:,} not counted yet": found.uncounted,
    }
    return " · ".join(words for words, holds in parts.items() if holds) or found.caption


def _by_grades(found: Audit, gap: AuditedGap, detail: str = "") -> str:
    doubt: Doubt = "" if gap.settled else "grades" if (gap.low or 0) * (gap.high or 0) > 0 else "noise"
    return f"{gap.runs[0]} {standing(found, gap.gap or 0, doubt, gap.runs[1], '', detail)}"


def beside_comparison(found: Audit, gap: AuditedGap) -> str:
    """What the grades make of a comparison."""
    return f"By the audit's grades, {_by_grades(found, gap, found.interval(gap.low, gap.high, signed=True))}."


def reversal(found: Audit, gaps: list[AuditedGap]) -> str:
    """Of one run that the judge puts above some that the reviewers prefer. The judge's own gap is not tested."""
    gap, others = gaps[0], [one.runs[0] for one in gaps[1:]]
    better, overrated = gap.runs
    judged = f"The judge favours {overrated} over {better} by {found.amount(gap.judged or 0)}"
    graded = standing(found, -(gap.gap or 0), "", "", "on the reviewers' grades", unit=False)
    more = f" They also put it behind {listed(others, 8)}." if others else ""
    return f"{judged}, yet {overrated} {graded}.{more}"


def reversal_evidence(found: Audit, gap: AuditedGap) -> str:
    ends = f"{found.interval(gap.low, gap.high, signed=True)} for {gap.runs[0]}"
    return f"An audit with {count(found.grades, 'grade')} puts the gap at {ends} ({format_p(gap.p)})"


def bias(found: Audit, one: Bias) -> str:
    where, rest = {
        "run": (f"{one.name}'s outputs", "the other runs'"),
        "slice": (one.name, "the rest"),
        "length": (f"outputs over {one.name} characters", "shorter ones"),
    }[one.kind]
    kinder = (one.offset > one.elsewhere) != found.lower_is_better
    here, there = (f"{found.size(off)} too {'high' if off >= 0 else 'low'}" for off in (one.offset, one.elsewhere))
    figures = f"it scores them {here}, and {rest} {there}"
    return f"The judge is {'kinder to' if kinder else 'harder on'} {where}: {figures} ({format_p(one.p)})."


def proposal(found: Audit) -> str:
    best, own = (next(one for one in found.metrics if one.metric == name) for name in (found.proposed, found.metric))
    if best.pairs <= own.pairs:
        return f"{best.metric} follows the grades more closely than {own.metric} does."
    pairs = f"{best.pairs} of {count(len(found.gaps), 'pair')} as the grades do"
    return f"{best.metric} orders {pairs}, and {own.metric} only {own.pairs}."


def make_main(found: Audit) -> str:
    if any(one.main and one.metric == found.proposed for one in found.metrics):
        return "Keep it as the main metric."
    return f"To rank by it: `triage metric set {shlex.quote(found.proposed or '')} --main`."


def caveats(found: Audit) -> list[str]:
    """What the figures rest on, and what they leave out."""
    said = []
    if any(not gap.settled and (gap.low or 0) * (gap.high or 0) > 0 for gap in neighbours(found)):
        said.append(
            "A gap can be open though its interval leaves out 0. Settling takes more, as you may stop at any time."
        )
    if found.borrowed:
        said.append(f"{count(found.borrowed, 'grade was', 'grades were')} given on {listed(found.borrowed_from)}.")
    if found.uncounted:
        others = count(found.uncounted, "other grade is", "other grades are")
        said.append(f"{others} not counted yet. To keep the sample random, grades count in the order of the queue.")
    if found.put_off >= 0.05:
        said.append(
            f"The runs said the same on {found.put_off:.0%} of the cases. Those come last, so each score's interval "
            "allows for any grade on them. An audit of every run reads them too."
        )
    return said
