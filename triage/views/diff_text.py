"""The sentences of a diff: its reversals and its notes."""

from triage.analysis.findings import Reversal
from triage.records.diff import RunDiff
from triage.records.scores import Doubt, ScoreContext
from triage.text import count, listed
from triage.views import conflict_text


def reversal_sentence(
    contexts: tuple[ScoreContext, ScoreContext],
    runs: tuple[str, str],
    turn: Reversal,
    doubts: tuple[Doubt, Doubt],
    evidence: str,
) -> str:
    sentence = conflict_text.reversal_sentence(runs, contexts, (turn.base_gap, turn.gap), doubts, ("before", "after"))
    return f"Changed places: {sentence}" + (f" {evidence}." if evidence else "")


def one_sided_note(most: RunDiff, next_most: RunDiff) -> str:
    return (
        f"The decisions remove mostly {most.run}'s failures: {count(most.failures_removed, 'failure')}, against "
        f"at most {next_most.failures_removed} of any other run. Check that hard but valid cases were kept."
    )


def absence_notes(runs: list[RunDiff]) -> list[str]:
    return [
        f"These runs are not in {revision}, so this diff scores them on its cases and labels: "
        f"{listed([run.run for run in runs if run.absent_from == revision])}."
        for revision in sorted({run.absent_from for run in runs} - {""})
    ]


def stale_notes(before: int, after: int) -> list[str]:
    return [f"Stale results are left out: {before:,} before, {after:,} after."] if before or after else []


def incomplete_notes(runs: list[RunDiff], context: ScoreContext) -> list[str]:
    caveats = [f"{run.run} ({text})" for run in runs if (text := context.caveat(run.errors, run.after, run.worst))]
    return [f"Some runs have errors or missing results in {context.revision}: {listed(caveats)}."] if caveats else []
