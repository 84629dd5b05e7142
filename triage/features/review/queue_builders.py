"""What each queue holds, in what order, and why."""

from collections.abc import Callable

import numpy as np

from triage.analysis.attribution import contributions
from triage.analysis.comparison import outcomes
from triage.arrays import unique
from triage.errors import TriageError
from triage.features.compare import by_weight, swing
from triage.features.conflicts.causes import deciding_rows, gaps_in_coverage
from triage.features.confusion import run_answers
from triage.features.holdout.leaks import find_leaks
from triage.features.patterns.queues import typical_failures, unexplained_failures
from triage.features.review import audit_queues, grade_queues, tags
from triage.features.review.queue_contents import QueueContents, QueueRequest, ordered
from triage.features.since import changed_cases, flaky_cases, read_in
from triage.features.suspects import likeliest_class, suspects_now
from triage.filter_syntax import parse
from triage.log.state import State
from triage.model import Lens, lens_name
from triage.revisions.boundary import HOLDOUT
from triage.scoring.evaluation import Evaluation
from triage.store.database import Array
from triage.views import queue_text
from triage.views.metrics import no_direction


def _all(request: QueueRequest) -> QueueContents:
    named = any(term.name.lower() in ("id", "case_id", "group", "role") for term in parse(request.view.where))
    narrowed = request.view.lens and (request.evaluation.lens.holdout or request.evaluation.lens.where)
    cases = request.evaluation.population if narrowed else request.matching
    return QueueContents(np.flatnonzero(cases), keeps_reviewed=True, names_sealed=bool(named or narrowed))


def _worst_scores(request: QueueRequest) -> Array:
    """For each case, the worst score of the runs asked for."""
    scores = request.evaluation.case_scores
    worse = np.fmax if scores.high_fails else np.fmin
    worst: Array = worse.reduce(scores.raw[request.run_indexes], axis=0, initial=np.nan)
    return worst


def _worst_first(request: QueueRequest) -> QueueContents:
    """In place of the failures of a metric that has no pass mark: every scored case."""
    evaluation, worst = request.evaluation, _worst_scores(request)
    high_fails = evaluation.case_scores.high_fails
    if high_fails is None:
        raise TriageError(no_direction(evaluation.metric.name))
    rows = ordered(~np.isnan(worst) & (evaluation.weights > 0), worst if high_fails else -worst)
    metric, runs = evaluation.metric.name, len(request.run_indexes)
    return QueueContents(
        rows, lambda row: queue_text.worst_score(metric, worst[row], runs), names_sealed=True, runs=request.run_indexes
    )


def _failures(request: QueueRequest) -> QueueContents:
    evaluation, run_indexes = request.evaluation, np.array(request.run_indexes, int)
    scores = evaluation.case_scores
    if scores.pass_mark is None:
        return _worst_first(request)
    failed, total = evaluation.failed[run_indexes], len(evaluation.snapshot.runs)
    failing = failed.sum(axis=0)
    key = evaluation.weights * failing
    if len(run_indexes) == 1 or not scores.is_share:
        key = evaluation.weights * np.abs(_worst_scores(request) - scores.pass_mark)

    def why(row: int) -> str:
        return queue_text.failure(request.names(run_indexes), int(evaluation.failed[:, row].sum()), total)

    rows = ordered((failing > 0) & (evaluation.weights > 0), key)
    if len(graded := evaluation.snapshot.graded(evaluation.metric.name)):
        # Graded failures stay, since grouping them comes next, but behind those that nobody has looked at.
        runs, graded_rows = np.divmod(graded[evaluation.failed.reshape(-1)[graded]], evaluation.snapshot.size)
        known = np.bincount(graded_rows[np.isin(runs, run_indexes)], minlength=len(failing))
        rows = rows[np.argsort(known[rows] == failing[rows], kind="stable")]
    return QueueContents(rows, why, names_sealed=True, runs=request.run_indexes, outputs=failed)


def _deciding(request: QueueRequest) -> QueueContents:
    evaluation, (a, b) = request.evaluation, request.pair
    rows, _ = deciding_rows(evaluation, evaluation.case_weights.rows, a, b)
    parts = contributions(evaluation.sample, a, b)
    ahead, behind = (a, b) if parts.sum() * evaluation.sample.direction > 0 else (b, a)
    names, gaps = evaluation.snapshot.names, gaps_in_coverage(evaluation, behind)

    def why(row: int) -> str:
        unanswered = next((kind for kind, cases in gaps.items() if cases[row]), "")
        return queue_text.deciding(names[ahead], names[behind], unanswered)

    return QueueContents(rows, why, parts, names_sealed=True, runs=[behind])


def _outcome(kind: str) -> Callable[[QueueRequest], QueueContents]:
    def build(request: QueueRequest) -> QueueContents:
        a, b = request.pair
        sample, names = request.evaluation.sample, request.evaluation.snapshot.names
        rows, parts = getattr(outcomes(sample, a, b), kind), contributions(sample, a, b)
        heaviest_first = rows[np.argsort(-np.abs(parts[rows]), kind="stable")]
        why = queue_text.OUTCOMES[kind].format(a=names[a], b=names[b])
        runs = [b] if kind == "only_a" else [a, b]
        return QueueContents(heaviest_first, lambda row: why, parts, names_sealed=True, runs=runs)

    return build


def _changed(kind: str) -> Callable[[QueueRequest], QueueContents]:
    """A queue of one kind of change since a baseline. Unread cases come first, and flaky ones last among those."""

    def build(request: QueueRequest) -> QueueContents:
        evaluation, (before, after) = request.evaluation, request.pair
        evaluation.case_scores.require_pass_mark()
        names = evaluation.snapshot.names
        read, flaky = read_in(evaluation.snapshot, request.state, after), flaky_cases(evaluation, after)
        rows = ordered(changed_cases(evaluation, before, after)[kind], -(2 * read + flaky))
        why = queue_text.CHANGES[kind].format(baseline=names[before], run=names[after])
        return QueueContents(rows, lambda row: why, names_sealed=True, runs=[after])

    return build


def _swing(request: QueueRequest) -> QueueContents:
    a, b = request.pair
    names = request.evaluation.snapshot.names
    parts, _ = swing(request.evaluation, request.other(), (names[a], names[b]))
    why = queue_text.swing(lens_name(request.view.against))
    return QueueContents(by_weight(parts), lambda row: why, parts, keeps_reviewed=True, names_sealed=True)


def _disagreements(request: QueueRequest) -> QueueContents:
    evaluation, run_indexes = request.evaluation, np.array(request.run_indexes, int)
    results = evaluation.snapshot.corpus.results
    failed, scored = evaluation.failed[run_indexes], ~np.isnan(evaluation.raw[run_indexes])
    failing, passing = failed.sum(axis=0), (scored & ~failed).sum(axis=0)
    unsteady = results.unsteady(evaluation.metric.name)[run_indexes]
    clashes = {}
    for metric in evaluation.snapshot.corpus.metrics.values():
        if metric.kind == "score" and metric != evaluation.metric:
            other = Evaluation(evaluation.snapshot, Lens("", metric.name), "")
            if None in (other.case_scores.pass_mark, evaluation.case_scores.pass_mark):
                continue
            clashes[metric.name] = (
                (other.failed[run_indexes] != failed) & scored & ~np.isnan(other.raw[run_indexes])
            ).any(axis=0)

    def why(row: int) -> str:
        varying = request.names(run_indexes[unsteady[:, row]])
        clashing = [name for name, cases in clashes.items() if cases[row]]
        return queue_text.disagreement(passing[row], failing[row], varying, clashing, evaluation.metric.name)

    key = np.minimum(failing, passing) + unsteady.sum(axis=0) + sum(clashes.values())
    return QueueContents(ordered((key > 0) & (evaluation.weights > 0), key), why, runs=request.run_indexes)


def _suspects(request: QueueRequest) -> QueueContents:
    suspects = suspects_now(request.evaluation.snapshot, request.state)
    rows = ordered((suspects.signal > 0) & (request.evaluation.weights > 0), suspects.chance)

    def why(row: int) -> str:
        return queue_text.suspicion(suspects, row, likeliest_class(suspects, row))

    return QueueContents(rows, why, suspects=suspects)


def _errors(request: QueueRequest) -> QueueContents:
    results, run_indexes = request.evaluation.snapshot.corpus.results, np.array(request.run_indexes, int)
    content, errored = request.evaluation.snapshot.content, results.errored[run_indexes]
    blank = np.array([content.blank_outputs(run_index) for run_index in run_indexes], bool).reshape(errored.shape)

    def why(row: int) -> str:
        with_error, with_blank = run_indexes[errored[:, row]], run_indexes[blank[:, row]]
        return queue_text.errors(request.names(with_error), request.names(with_blank))

    key = (errored | blank).sum(axis=0)
    rows = ordered((key > 0) & (request.evaluation.weights > 0), key)
    return QueueContents(rows, why, runs=request.run_indexes, outputs=errored | blank)


def _stale(request: QueueRequest) -> QueueContents:
    snapshot = request.evaluation.snapshot
    run_indexes, rows = np.divmod(request.evaluation.measurement.stale, snapshot.size)
    asked = np.isin(run_indexes, request.run_indexes)
    return QueueContents(unique(rows[asked]), lambda row: queue_text.STALE, keeps_reviewed=True)


def _marked(ids: Callable[[State], list[str]], reason: str) -> Callable[[QueueRequest], QueueContents]:
    def build(request: QueueRequest) -> QueueContents:
        rows = request.evaluation.snapshot.cases.rows_of(ids(request.state))
        return QueueContents(rows[(rows >= 0) & request.matching[rows]], lambda row: reason, keeps_reviewed=True)

    return build


def _random(request: QueueRequest) -> QueueContents:
    snapshot = request.evaluation.snapshot
    # Ordered by a hash of the id, so that new cases and decisions leave the sample as it was.
    draws = snapshot.cases.numbers(f"md5_number_lower('{int(request.view.seed)}:' || case_id) >> 11")
    return QueueContents(ordered(snapshot.diagnostic & request.matching, draws), lambda row: queue_text.RANDOM)


def _holdout(request: QueueRequest) -> QueueContents:
    evaluation, run_indexes = request.evaluation, np.array(request.run_indexes, int)
    snapshot, metric = evaluation.snapshot, evaluation.metric.name
    scores = snapshot.content.without_sealed(metric, snapshot.scores(metric))
    failing = evaluation.fails(scores[run_indexes]).sum(axis=0)
    rows = ordered(request.matching & (snapshot.boundary.role == HOLDOUT), failing)

    def why(row: int) -> str:
        return queue_text.holdout_failure(request.names(run_indexes), failing[row])

    return QueueContents(rows, why, keeps_reviewed=True, names_sealed=True)


def _leaks(request: QueueRequest) -> QueueContents:
    reasons: dict[int, str] = {}
    partners: dict[int, int] = {}
    for leak in find_leaks(request.evaluation.snapshot):
        for place, row in enumerate(leak.rows):
            reasons.setdefault(row, queue_text.leak(leak.note, leak.kind == "crossing"))
            if leak.kind != "crossing":
                partners.setdefault(row, leak.rows[place - 1])
    rows = np.fromiter(reasons, np.int32)
    return QueueContents(
        rows[request.matching[rows]], reasons.__getitem__, partners=partners, keeps_reviewed=True, names_sealed=True
    )


def _confusion(request: QueueRequest) -> QueueContents:
    view = request.view
    if len(view.cell) not in (1, 2) or len(view.runs) != 1:
        raise TriageError(
            "The confusion queue lists one run's cases of one class. Open it from that run's confusion matrix."
        )
    answers = run_answers(request.evaluation, request.run_indexes[0])
    return QueueContents(
        answers.rows(view.cell), lambda row: queue_text.confusion(view.runs[0], *answers.said(row)), keeps_reviewed=True
    )


def _typical(request: QueueRequest) -> QueueContents:
    rows = typical_failures(request.evaluation, request.state, request.view.runs)
    return QueueContents(
        rows, lambda row: queue_text.TYPICAL, runs=request.run_indexes[-1:] if request.view.runs else ()
    )


def _unexplained(request: QueueRequest) -> QueueContents:
    rows = unexplained_failures(request.evaluation, request.state, request.view.runs)
    return QueueContents(
        rows, lambda row: queue_text.UNEXPLAINED, runs=request.run_indexes[-1:] if request.view.runs else ()
    )


def _deferred(state: State) -> list[str]:
    return [case for case, act in state.verdicts.items() if act.change.action == "defer"]


# Each queue with what it holds.
QUEUES: dict[str, tuple[Callable[[QueueRequest], QueueContents], str]] = {
    "suspects": (_suspects, "labels that are probably wrong"),
    "failures": (_failures, "cases that runs fail"),
    "typical": (_typical, "one run's failures, the most typical first"),
    "unexplained": (_unexplained, "one run's failures that fit no pattern"),
    "deciding": (_deciding, "the fewest cases that decide the order of two runs"),
    "regressions": (_outcome("only_a"), "the first of two runs does better than the second"),
    "newly-failing": (
        _changed("newly-failing"),
        "the newest run fails them, and its baseline passed",
    ),
    "fixed": (
        _changed("fixed"),
        "the newest run passes them, and its baseline failed",
    ),
    "still-failing": (
        _changed("still-failing"),
        "the newest run and its baseline both fail them",
    ),
    "first-failing": (
        _changed("first-failing"),
        "the newest run fails them, and its baseline has no score",
    ),
    "no-longer-scored": (
        _changed("no-longer-scored"),
        "the newest run has no score, and its baseline has",
    ),
    "disagreements": (_disagreements, "runs, metrics or repeats disagree"),
    "errors": (_errors, "errors and blank outputs"),
    "ungraded": (grade_queues.ungraded, "outputs that nobody has graded"),
    "untagged": (tags.untagged, "failures that have no tag yet"),
    "audit": (audit_queues.to_grade, "an audit's random sample, to grade blind"),
    "audited": (audit_queues.audited, "an audit's grades, starting where the judge is most wrong"),
    "graded": (grade_queues.graded, "graded outputs, the failures first"),
    "second-opinion": (grade_queues.second_opinion, "outputs that only others have graded"),
    "grade-disagreements": (grade_queues.disagreements, "outputs that reviewers grade differently"),
    "stale": (_stale, "results whose case has changed since they were scored"),
    "deferred": (_marked(_deferred, queue_text.DEFERRED), "cases put off for later"),
    "quarantined": (
        _marked(lambda state: list(state.quarantined), queue_text.QUARANTINED),
        "cases held out of the scores",
    ),
    "random": (_random, "a seeded sample, to estimate how many labels are wrong"),
    "leaks": (_leaks, "duplicates, and groups that are split between roles"),
    "holdout": (_holdout, "held-out ids with pass or fail"),
    "all": (_all, "every case that is not sealed"),
    "both": (_outcome("both"), "two runs both pass"),
    "neither": (_outcome("neither"), "two runs both fail"),
    "swing": (_swing, "cases that move a gap between two lenses or revisions"),
    "confusion": (_confusion, "one class, or one cell of a confusion matrix"),
}
