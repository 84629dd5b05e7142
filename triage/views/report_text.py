"""The sentences that open a report, and those that stand in for ones that quote cases."""

from collections.abc import Iterator

from triage.records.conflicts import Conflict
from triage.records.patterns import Patterns
from triage.records.rankings import Ranking, Standing
from triage.records.report import Report, Trend
from triage.records.scores import Doubt, ScoreContext
from triage.records.since import Since
from triage.text import count
from triage.views import audit_text, conflict_text
from triage.views.gap_text import standing
from triage.views.pattern_names import failures_and_errors

_UNNAMED = {
    "note": "a phrase in your notes",
    "error": "an error message",
    "tool error": "a tool's error message",
    "tool": "the use of a tool",
    "reason": "a reason that the scorer gives",
    "classes": "one class taken for another",
}


def answer(report: Report) -> Iterator[tuple[str, str]]:
    """The findings in a line each, with a label. An audit that overturns the judge comes before the judge's order."""
    audit = report.audit
    if audit and (overturned := [gap for gap in audit.gaps if gap.settled and gap.is_reversed]):
        yield "The judge is overturned", audit_text.reversal(audit, overturned[:1])
    yield from _newest_first(report, report.trend) if report.trend else _best_first(report)
    for found in report.failures:
        if found.patterns:
            yield "Failures", _commonest(found)
    if supported := [one for one in report.listed_conflicts.values() if one.supported and one.kind != "audit"]:
        more = f" The section on conflicts has {len(supported) - 1:,} more."
        yield "Conflict", (supported[0].brief or supported[0].sentence) + (more if len(supported) > 1 else "")
    if audit:
        agreement = "" if audit.agreement is None else f", and the judge agrees with {audit.agreement:.0%} of them"
        graded = f"{count(audit.grades, 'output was', 'outputs were')} graded at random{agreement}."
        yield "Audit", f"{graded} {audit_text.state_of_order(audit)}".strip()


def _best_first(report: Report) -> Iterator[tuple[str, str]]:
    ranking = report.ranking
    if ranking.runs and ranking.runs[0].score is not None:
        yield "Ranking", f"{_scores(ranking, ranking.runs[0])} {report.lead}".strip()
    if since := report.since:
        is_told = {since.run, since.baseline} == {run.run for run in ranking.runs[:2]} and report.lead
        yield f"Since {since.baseline}", changes(since) if is_told else f"{since.sentence} {changes(since)}"
    if report.worse_slice:
        yield "Regression", report.worse_slice


def _newest_first(report: Report, trend: Trend) -> Iterator[tuple[str, str]]:
    ranking = report.ranking
    yield f"Since {trend.baseline}", f"{trend.sentence} {changes(report.since)}" if report.since else trend.sentence
    if report.worse_slice:
        yield "Regression", report.worse_slice
    for drop in trend.drops:
        parts = [drop.sentence, drop.worse_slice.sentence if drop.worse_slice else "", drop.since_then]
        yield f"Worse than {drop.baseline}" if drop.lasting else "Earlier drop", " ".join(filter(None, parts))
    newest, best = next(run for run in ranking.runs if run.run == trend.run), ranking.runs[0]
    if newest.score is not None:
        first = "" if best is newest or not best.rank else f" {best.run} is first, at {ranking.figure(best.score)}."
        yield "Ranking", _scores(ranking, newest) + first


def still_worse(run: str, before: str, after: str) -> str:
    return f"{run} is worse than {before}, since a drop at {after}."


def _scores(ranking: Ranking, run: Standing) -> str:
    score = f"{run.run} scores {ranking.figure(run.score)} ({ranking.interval(run.low, run.high)})"
    return f"{score} on {count(run.cases, 'case')}{''.join(f'; {remark}' for remark in run.remarks)}."


def moved(context: ScoreContext, before: float | None, after: float | None) -> str:
    return f"{context.metric} went from {context.figure(before)} to {context.figure(after)}."


def since_then(context: ScoreContext, newest: str, baseline: str, gap: float | None, doubt: Doubt) -> str:
    return "" if gap is None else f"Now {newest} {standing(context, gap, doubt, baseline, '')}."


def changes(since: Since) -> str:
    newly, fixed, still = (one.cases for one in since.changes[:3])
    errors = since.newly_failing.errors + since.still_failing.errors
    note = f", counting {count(errors, 'error')} as failing" if errors else ""
    words = f"{since.run} has {count(newly, 'case')} newly failing, {fixed:,} fixed and {still:,} still failing{note}."
    if since.fixed.errors:
        words += f" Of the fixed, {count(since.fixed.errors, 'was an error', 'were errors')} in {since.baseline}."
    return words


def _commonest(found: Patterns) -> str:
    top = max(found.patterns, key=lambda one: one.failures)
    return f"{found.run} has {failures_and_errors(found)}. The commonest pattern ({top.name}) covers {top.failures:,}."


def unnamed_pattern(kind: str) -> str:
    return _UNNAMED.get(kind, f"a {kind}")


def reversal_on_text(context: ScoreContext, conflict: Conflict) -> str:
    places = context.phrase, f"on {count(conflict.cases, 'case')} of one label or topic"
    gaps = conflict.base_gap or 0, conflict.gap or 0
    return conflict_text.reversal_sentence(conflict.runs, (context, context), gaps, conflict.doubts, places)
