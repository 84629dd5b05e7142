"""Choosing the scorer that rescores a run."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec

from triage.errors import TriageError
from triage.features.receipts import need_reason, record_with_receipt
from triage.log import events
from triage.model import Metric
from triage.records.decisions import Receipt
from triage.records.runs import RunScorer
from triage.repository import Repository
from triage.revisions.adjustments import rescored
from triage.revisions.snapshot import Snapshot
from triage.revisions.stored_scores import write_stored
from triage.scoring.effects import effect
from triage.scoring.evaluation import evaluate, evaluate_after
from triage.store.scorers import BUILT_IN, Scorer, scorer_typed
from triage.store.scorers.user_code import is_logged_file
from triage.views import hints, receipt_text


def list_scorers(repo: Repository) -> list[RunScorer]:
    """For each run and score: the scorer that was named, and those that reproduce the imported scores."""
    snapshot = repo.snapshot()
    return [
        RunScorer(run, metric.name, named, list(found))
        for metric in snapshot.corpus.metrics.values()
        if metric.kind == "score"
        for run, named, found in zip(
            snapshot.names,
            snapshot.named_scorers(metric.name),
            snapshot.corpus.rescorer.candidates(metric.name),
            strict=True,
        )
    ]


def set_scorer(
    repo: Repository, scorer: str, reason: str, runs: Sequence[str] = (), metric: str = "", *, dry_run: bool = False
) -> Receipt:
    """Try a scorer on the runs, and record it if it works."""
    need_reason(reason, "Changing a scorer")
    with repo.transaction(dry_run):
        before = evaluate(repo, metric=metric)
        snapshot, name = before.snapshot, ""
        if scorer:
            chosen = scorer_typed(scorer, repo.folder.root)
            _refuse_unfit(snapshot, chosen, before.metric)
            name = chosen.name
        event = events.ScorerChanged(
            name, before.metric.name, tuple(snapshot.runs[snapshot.run_index(run)].key for run in runs)
        )
        after, moved = evaluate_after(repo, event, metric), None
        if after.snapshot.state.scorers == snapshot.state.scorers:
            return Receipt("", receipt_text.ALREADY_SO)
        # Tried first, so that a scorer that fails is never recorded. The old one may be failing or gone.
        after.snapshot.adjustments(before.metric.name)
        with suppress(TriageError):
            moved = effect(before, after)
        if dry_run:
            return Receipt("", receipt_text.scorer_tried(name), effect=moved)
        if is_logged_file(name):
            with repo.folder.scratch() as scratch:
                scores = rescored(after.snapshot, before.metric.name)
                stored = write_stored(after.snapshot, before.metric.name, name, scores, scratch / "stored.parquet")
                event = msgspec.structs.replace(event, scores=repo.folder.keep(stored))
        return msgspec.structs.replace(record_with_receipt(repo, event, reason), effect=moved)


def _refuse_unfit(snapshot: Snapshot, scorer: Scorer, metric: Metric) -> None:
    has_references = "reference" in snapshot.cases.columns or is_logged_file(scorer.name)
    if metric.kind != "score" or not (has_references and snapshot.corpus.results.having("output")):
        raise TriageError("A scorer needs a score to replace, and outputs and references to read.")
    if not scorer.metric.direction_unknown and scorer.metric.lower_is_better != metric.lower_is_better:
        raise TriageError(
            f"The {scorer.name} scorer gives {scorer.metric.name}, which runs the other way from {metric.name}. "
            f"{hints.see_or_reimport(scorer.metric.name)}"
        )


def scorer_names() -> dict[str, str]:
    return {name: scorer.description for name, scorer in BUILT_IN.items()}
