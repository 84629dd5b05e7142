"""Starting an audit."""

from collections.abc import Sequence

from triage.errors import TriageError
from triage.features.audit.draw import comparable
from triage.features.receipts import record_with_receipt
from triage.log.events import AuditStarted
from triage.metric_names import question_of
from triage.records.decisions import Receipt
from triage.repository import Repository
from triage.revisions.snapshot import Snapshot
from triage.scoring.evaluation import evaluate_snapshot
from triage.views import audit_text, hints, receipt_text

MOST_SEED = 2**63


def start_audit(
    repo: Repository,
    runs: Sequence[str] = (),
    metric: str = "",
    seed: int | None = None,
    lens: str = "",
    own_grades: bool | None = None,
    reason: str = "",
) -> Receipt:
    """Start an audit. Without a seed it keeps the last audit's, and so its order of cases and its grades."""
    with repo.transaction() as state:
        event = planned_audit(repo.snapshot(), runs, metric, seed, lens, own_grades)
        if event == next(reversed(state.audits.values()), None):
            return Receipt("", receipt_text.NOTHING_CHANGED)
        return record_with_receipt(repo, event, reason)


def planned_audit(
    snapshot: Snapshot, runs: Sequence[str], metric: str, seed: int | None, lens: str, own_grades: bool | None
) -> AuditStarted:
    """The event that would start an audit, once its choices have been checked."""
    if not snapshot.runs:
        raise TriageError(f"There are no runs yet. {hints.IMPORT_RUNS}")
    corpus, audits = snapshot.corpus, snapshot.state.audits
    definition = snapshot.definition(corpus.graded_metric(metric))
    if definition.kind != "score":
        raise TriageError(
            f"{definition.name} is a measure, like latency or cost, and says nothing of whether an answer is good. "
            f"Audit a score instead."
        )
    evaluation = evaluate_snapshot(snapshot, lens, metric=definition.name)
    evaluation.measurement.require_direction()
    if evaluation.lens.holdout or not snapshot.content.readable(evaluation.weights > 0).any():
        raise TriageError(audit_text.NOTHING_TO_DRAW)
    if seed is not None and not 0 <= seed < MOST_SEED:
        raise TriageError("A seed is a whole number from 0 up, of at most 18 digits.")
    last = audits.get(definition.name) or next(reversed(audits.values()), None)
    also = _sharing_grades(snapshot, definition.name, own_grades)
    keys = sorted({snapshot.runs[snapshot.run_index(run)].key for run in runs})
    return AuditStarted(
        definition.name,
        tuple(keys),
        seed=seed if seed is not None else last.seed if last else 0,
        lens=evaluation.lens.name,
        also=also,
        given=last.given if last and seed is None and last.metric in (definition.name, *also) else (),
    )


def _sharing_grades(snapshot: Snapshot, metric: str, own_grades: bool | None) -> tuple[str, ...]:
    """The other scores whose grades count for a metric. A grade for fluency says nothing of accuracy."""
    audits, answer_metric = snapshot.state.audits, snapshot.corpus.answer_metric.name
    if own_grades:
        return ()
    if own_grades is None and metric in audits:
        return audits[metric].also
    others = comparable(snapshot, metric, (answer_metric, *audits))
    alike = [name for name in others if question_of(name) == question_of(metric)]
    if own_grades is None:
        return tuple(alike)
    if answer_metric not in others and answer_metric != metric:
        raise TriageError(f"{metric} and {answer_metric} differ in range or direction, so they cannot share grades.")
    return tuple(name for name in others if name == answer_metric or name in alike)
