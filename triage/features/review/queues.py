"""Queues of cases to review, read a page at a time."""

import dataclasses
from functools import partial
from itertools import chain, repeat
from typing import Unpack

import numpy as np
from msgspec.structs import replace

from triage.analysis.attribution import contributions
from triage.analysis.estimates import estimate_runs
from triage.analysis.sample import Sample, ratio
from triage.analysis.suspects import Signal
from triage.errors import OutlivedError, TriageError, UnknownNameError
from triage.features.audit.draw import audit_named
from triage.features.compare import evaluate_against, run_pair
from triage.features.likeness import compared_texts, most_alike_first
from triage.features.review.audit_queues import AUDIT_QUEUES, with_only, with_runs
from triage.features.review.cases import read_cases
from triage.features.review.queue_contents import QueueContents, QueueRequest
from triage.features.run_order import baseline_and_run
from triage.features.since import CHANGES
from triage.features.suspects import answers_in, likeliest_class, verdict_signs
from triage.filter_syntax import both, parse, quoted
from triage.model import View
from triage.records.cases import Case
from triage.records.review import FaultRate, ListedCase, Listing
from triage.records.scores import Scope, ScoreContext, fields_of, scope_of
from triage.repository import Repository
from triage.revisions.filters import Selector
from triage.scoring.concealment import listable
from triage.scoring.evaluation import Evaluation, evaluate, evaluate_snapshot
from triage.store.database import Array
from triage.views.metrics import failing_rule

INPUT_LISTED = 200  # characters
MOST_SUGGESTED = 1_000


@dataclasses.dataclass(frozen=True)
class Queue:
    """An ordered list of cases to review. It holds row numbers only, so a million open at once; `page` reads text."""

    repo: Repository
    view: View
    context: ScoreContext
    reviewed: int  # cases that dropped out for having been reviewed
    gap: float | None  # between its two runs, when it was made
    rows: Array
    contents: QueueContents
    evaluation: Evaluation
    best_first: list[str]  # run keys in their order when it was made, so that lines keep their places on screen

    @property
    def metric(self) -> str:
        return self.evaluation.metric.name

    @property
    def description(self) -> str:
        from triage.features.review.queue_builders import QUEUES

        return QUEUES[self.view.queue][1]

    def __len__(self) -> int:
        return len(self.rows)

    def page(self, start: int = 0, stop: int | None = None) -> list[Case]:
        """Some of a queue's cases, as they are now."""
        if self.outlived():
            raise OutlivedError("A case has been redacted since this queue was made. Open it again.")
        view, contents, then = self.view, self.contents, self.evaluation.snapshot
        evaluation = evaluate(self.repo, *view.runs, lens=view.lens, revision=view.revision, metric=view.metric)
        rows = self.rows[start:stop]
        now = evaluation.snapshot
        current = rows if now.cases is then.cases else now.rows(then.cases.ids_of(rows))
        asked = [now.run_index(run) for run in view.runs]
        ranked = [now.run_indexes[key] for key in self.best_first if key in now.run_indexes]
        run_indexes = list(dict.fromkeys([*asked, *ranked, *now.run_indexes.values()]))
        cases = read_cases(evaluation, self.repo.state(), current, run_indexes)
        if (drawn := contents.drawn) is not None:
            pairs = zip(cases, rows.tolist(), strict=True)
            cases = [with_only(case, evaluation.snapshot, drawn[row], contents.blind) for case, row in pairs]
        partners = [contents.partners.get(row, -1) for row in rows.tolist()]
        partner_ids = iter(
            then.cases.ids_of(np.array([row for row in partners if row >= 0], np.int32)) if contents.partners else ()
        )
        return [
            replace(
                case,
                why="" if case.sealed and then.content.shows(row) else contents.why(row),
                worth=None if contents.worth is None else float(contents.worth[row]),
                suggestion=suggestion if case.references and suggestion not in case.references else "",
                partner=next(partner_ids) if partner >= 0 else "",
            )
            for case, row, partner, suggestion in zip(
                cases, rows.tolist(), partners, _suggestions(self, rows, cases), strict=True
            )
        ]

    def ids(self, start: int = 0, stop: int | None = None) -> list[str]:
        return self.evaluation.snapshot.cases.ids_of(self.rows[start:stop])

    def place_of(self, case_id: str) -> int | None:
        places = np.flatnonzero(self.rows == self.evaluation.snapshot.cases.rows_of([case_id])[0])
        return int(places[0]) if len(places) else None

    def reordered(self, keep: int) -> "Queue":
        """The queue as it would be made now, behind its first `keep` cases, which stay where they are."""
        fresh = open_queue(self.repo, self.view)
        if fresh.evaluation.snapshot.cases is not self.evaluation.snapshot.cases:
            return self
        head = self.rows[:keep]
        rows = np.concatenate([head, fresh.rows[~np.isin(fresh.rows, head)]])
        return dataclasses.replace(fresh, reviewed=self.reviewed, gap=self.gap, rows=rows)

    def outlived(self) -> bool:
        """Whether a redaction has erased the files that a queue was made from, or its audit has changed."""
        now, then = self.repo.state(), self.evaluation.snapshot.now
        lost_audit = self.view.queue in AUDIT_QUEUES and now.audits != then.audits
        return lost_audit or len(now.redactions) != len(then.redactions)


def open_queue(repo: Repository, view: View) -> Queue:
    """Build the queue that a view describes, without the sealed cases and those already reviewed."""
    # These load most analyses, and every command loads this module for `Queue`.
    from triage.features.conflicts.search import find_conflicts
    from triage.features.review.queue_builders import QUEUES

    if view.queue not in QUEUES:
        raise UnknownNameError("queue", view.queue, QUEUES)
    if view.queue == "deciding" and not view.runs:
        found = find_conflicts(repo, **scope_of(view)).conflicts
        if not found:
            raise TriageError("There is no conflict to explain. Name two runs to see what decides their order.")
        view = replace(found[0].view, sort=view.sort, reviewed=view.reviewed or found[0].view.reviewed)
    if view.queue in CHANGES and len(view.runs) < 2:
        view = replace(view, runs=baseline_and_run(repo, "".join(view.runs), revision=view.revision))
    if view.queue in AUDIT_QUEUES:
        view = replace(view, metric=audit_named(repo.snapshot(view.revision), view.metric).metric)
    evaluation, state = evaluate_view(repo, view), repo.state()
    snapshot = evaluation.snapshot
    view = replace(view, runs=tuple(snapshot.names[snapshot.run_index(run)] for run in view.runs))
    build, _ = QUEUES[view.queue]
    other = partial(evaluate_against, repo, evaluation, view.against, *view.runs)
    contents = build(QueueRequest(view, evaluation, state, other, lambda: repo.author))
    contents = dataclasses.replace(contents, rows=listable(evaluation, contents.rows, view, contents.names_sealed))
    rows = contents.rows
    if not (view.reviewed or contents.keeps_reviewed):
        rows = rows[~contents.reviewed(snapshot, state)]
    reviewed = len(contents.rows) - len(rows)
    if view.like or view.unlike or view.like_outputs:
        rows = most_alike_first(snapshot, view, rows)[0]
    rows = _sorted(evaluation, rows, view.sort) if view.sort else rows
    order = evaluate_snapshot(snapshot, evaluation.lens).order
    best_first = [snapshot.runs[run_index].key for run_index in order]
    return Queue(
        repo,
        view,
        _context_of(evaluation, view),
        reviewed,
        view_gap(repo, view),
        rows,
        contents,
        evaluation,
        best_first,
    )


def evaluate_view(repo: Repository, view: View) -> Evaluation:
    """The evaluation under a view's lens, revision, filter and metric."""
    return evaluate(repo, *view.runs, **scope_of(view))


def view_context(repo: Repository, view: View) -> ScoreContext:
    return _context_of(evaluate_view(repo, view), view)


def _context_of(evaluation: Evaluation, view: View) -> ScoreContext:
    """A queue of failures says what it takes a failure to be."""
    context, scores = evaluation.context, evaluation.case_scores
    if view.queue != "failures":
        return context
    other = "" if context.metric == scores.metric.name else scores.metric.name
    rule = failing_rule(scores.pass_mark, bool(scores.high_fails), other, scores.is_pass_mark_assumed)
    return replace(context, note=", ".join(filter(None, [context.note, rule])))


def view_gap(repo: Repository, view: View) -> float | None:
    if len(view.runs) != 2:
        return None
    evaluation = evaluate_view(repo, view)
    runs = view.runs[::-1] if view.queue in CHANGES else view.runs  # a change is the run less its baseline
    return float(contributions(evaluation.sample, *run_pair(evaluation, *runs)).sum())


def list_queue(repo: Repository, view: View, limit: int | None = None) -> Listing:
    queue = open_queue(repo, view)
    contents, content, rows = queue.contents, queue.evaluation.snapshot.content, queue.rows[:limit]
    starts = content.read(content.cases(rows), "place", f"case_id, left(input, {INPUT_LISTED}) AS input")
    suggested = [case.suggestion for case in queue.page(0, min(len(rows), MOST_SUGGESTED))] if contents.suspects else []
    cases = [
        ListedCase(
            case["case_id"],
            contents.why(row),
            None if contents.worth is None else float(contents.worth[row]),
            suggestion,
            case["input"],
        )
        for case, row, suggestion in zip(starts, rows.tolist(), chain(suggested, repeat("")), strict=False)
    ]
    if contents.drawn is not None:
        cases = with_runs(cases, queue.evaluation.snapshot, rows, contents.drawn)
    if view.like_outputs:
        outputs = compared_texts(queue.evaluation.snapshot, view, rows)
        cases = [replace(case, output=output[:INPUT_LISTED]) for case, output in zip(cases, outputs, strict=True)]
    rate = fault_rate(repo, view) if view.queue == "random" else None
    return Listing(
        **fields_of(queue.context),
        queue=view.queue,
        runs=queue.view.runs,
        total=len(queue),
        reviewed=queue.reviewed,
        cases=cases,
        fault_rate=rate,
    )


def first_cases(
    repo: Repository, queue: str = "all", runs: tuple[str, ...] = (), limit: int | None = None, **scope: Unpack[Scope]
) -> list[Case]:
    return open_queue(repo, view_named(repo, queue, runs, **scope)).page(0, limit)


def view_named(repo: Repository, name: str, runs: tuple[str, ...] = (), **scope: Unpack[Scope]) -> View:
    view, lens = repo.state().views.get(name) or View(name), scope.get("lens", "")
    revision = scope.get("revision", "draft")
    return replace(
        view,
        runs=runs or view.runs,
        lens=lens or view.lens,
        where=both(view.where, scope.get("where", "")),
        revision=view.revision if revision == "draft" else revision,
        metric=scope.get("metric") or view.metric,
    )


def fault_rate(repo: Repository, view: View | None = None) -> FaultRate:
    """Estimate the share of wrong labels from the verdicts on the random queue.

    Only an unbroken stretch from the start counts: skipping the hard cases would bias it.
    """
    queue = open_queue(repo, replace(view or View(), queue="random", reviewed=True, sort=""))
    snapshot, state = queue.evaluation.snapshot, repo.state()
    unseen = np.flatnonzero(~snapshot.marked(state.verdicts)[queue.rows])
    signs = verdict_signs(snapshot, state)[queue.rows[: unseen[0] if len(unseen) else None]]
    faulty = (signs[signs != 0] > 0).astype(float)
    if not len(faulty):
        return FaultRate(0, 0, None, None, None)
    (estimate,) = estimate_runs(Sample(faulty[None], np.ones(len(faulty))))
    return FaultRate(len(faulty), int(faulty.sum()), estimate.score, estimate.low, estimate.high)


def completions(repo: Repository, text: str, limit: int = 8) -> list[str]:
    head, space, word = text.rpartition(" ")
    selector = Selector(repo.snapshot())
    if "=" not in word:
        return [f"{head}{space}{quoted(name)}=" for name in selector.names() if name.startswith(word.lower())][:limit]
    start = max(word.rfind("="), word.rfind(",")) + 1
    name, typed = parse(word[: word.index("=") + 1].replace('"', ""))[0].name, word[start:].lstrip('"').lower()
    values = (value for value in selector.values(name) if value.lower().startswith(typed))
    return [f"{head}{space}{word[:start]}{quoted(value)}" for value, _ in zip(values, range(limit), strict=False)]


def _suggestions(queue: Queue, rows: Array, cases: list[Case]) -> list[str]:
    suspects, snapshot = queue.contents.suspects, queue.evaluation.snapshot
    if suspects is None:
        return [""] * len(cases)
    # One run that disagrees with a label is no reason to take its word, unless it is sure or only the format differs.
    backed = (suspects.agreeing[rows] > 1) | np.isin(suspects.signal[rows], (Signal.FORMAT, Signal.CONFIDENT))
    backers = [
        snapshot.names[run_index] if run_index >= 0 else ""
        for run_index in np.where(backed, suspects.backer[rows], -1).tolist()
    ]
    outputs = [
        next((one.output or "" for one in case.results if one.run == run), "")
        for case, run in zip(cases, backers, strict=True)
    ]
    answers = answers_in(snapshot, outputs)
    return [likeliest_class(suspects, row) or answer for row, answer in zip(rows.tolist(), answers, strict=True)]


def _sorted(evaluation: Evaluation, rows: Array, sort: str) -> Array:
    """By a field or a metric's mean over runs. Cases without a value come last either way."""
    snapshot, name = evaluation.snapshot, sort.removeprefix("-")
    selector = Selector(snapshot)
    if column := selector.case_column(name):
        if snapshot.content.shape_of(column)[1]:
            key = snapshot.content.numbers(column)[rows]
        else:
            values = snapshot.content.column(column)
            # The labels are not in order: values set by hand come last.
            ranks = np.argsort(np.argsort(values.labels, kind="stable"))
            key = np.append(ranks, np.nan)[values.codes[rows]]
    elif name in (*snapshot.corpus.metrics, "score"):
        metric = snapshot.corpus.metric(name).name
        scores = snapshot.content.without_sealed(metric, snapshot.scores(metric))[:, rows]
        key = ratio(np.nansum(scores, axis=0), (~np.isnan(scores)).sum(axis=0))
    else:
        raise UnknownNameError("field or metric", name, selector.names())
    return rows[np.argsort(-key if sort.startswith("-") else key, kind="stable")]
