"""All that a report says, gathered once for any format."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar, Unpack

from msgspec.structs import replace

from triage.errors import TriageError
from triage.features.audit.results import audit_of
from triage.features.compare import compare
from triage.features.conflicts.search import find_conflicts
from triage.features.decisions.history import read_log
from triage.features.diff.steps import diff_revisions, diff_since_import
from triage.features.holdout.splits import holdout_status
from triage.features.issues import list_issues
from triage.features.metrics import definition_in
from triage.features.patterns.search import find_patterns
from triage.features.rankings import ranking_of
from triage.features.report.examples import examples_of
from triage.features.report.no_text import without_case_text
from triage.features.review.output_reviews import list_notes
from triage.features.second_author import can_move, moving_changes
from triage.features.since import since as changes_since
from triage.features.trend import trend_of
from triage.log.events import CasesDecided
from triage.model import HOLDOUT, OVERALL, View
from triage.records.decisions import LogLine
from triage.records.diff import Diff
from triage.records.report import Decided, Report
from triage.records.scores import Scope
from triage.repository import Repository
from triage.revisions.erasures import ErasedError
from triage.revisions.snapshot import Snapshot
from triage.scoring.evaluation import Evaluation, evaluate, evaluate_snapshot, if_usable, name_or_definition, view_of
from triage.views.audit_text import DISAGREEMENTS
from triage.views.log_text import describe_lens

Part = TypeVar("Part")


def build_report(repo: Repository, since: str = "", case_text: bool = True, **scope: Unpack[Scope]) -> Report:
    """Gather what was found in a revision, with examples, and what was decided.

    `since` is the revision to compare with: by default the release before, or else the original.
    """
    evaluation = evaluate(repo, **scope)
    report = _with_findings(repo, _scores_and_decisions(repo, evaluation, since, scope), evaluation, scope)
    examples = {name: examples_of(repo, view, case_text) for name, view in _queues_to_show(report, evaluation)}
    report = replace(report, examples=examples, decided=_in_summary(repo, report.decisions, evaluation.snapshot))
    return report if case_text else without_case_text(report, evaluation.snapshot)


def _with_findings(repo: Repository, report: Report, evaluation: Evaluation, scope: Scope) -> Report:
    best = [run.run for run in report.ranking.runs[:2]]
    top = _if_any(lambda: compare(repo, best[0], best[1], "", 0, **scope)) if len(best) > 1 else None
    report = replace(report, lead=top.sentence if top else "")
    if evaluation.lens.holdout:
        return report
    changes = _if_any(lambda: changes_since(repo, **scope))
    changes = changes if changes and (changes.in_sequence or changes.pinned) else None
    pairs = [(changes.run, changes.baseline)] if changes else [(run, "") for run in best]
    failures = (_if_any(partial(find_patterns, repo, run, other, False, **scope)) for run, other in pairs)
    return replace(
        report,
        since=changes,
        trend=_if_any(lambda: trend_of(repo, **scope)),
        worse_slice=changes.worse_slice.sentence if changes and changes.worse_slice else "",
        failures=[found for found in failures if found and found.failures],
        audit=audit_of(evaluation, in_full=True),
        notes=[note for note in list_notes(repo, **scope) if _was_written(repo, note.id, evaluation.snapshot)],
    )


def _if_any(find: Callable[[], Part]) -> Part | None:
    """A part of the report, or None where the data has none: with one run, say, or no pass mark."""
    try:
        return find()
    except TriageError:
        return None


def _was_written(repo: Repository, entry_id: str, snapshot: Snapshot) -> bool:
    return not snapshot.is_release or repo.read()[0].position[entry_id] < snapshot.state.length


def _queues_to_show(report: Report, evaluation: Evaluation) -> Iterator[tuple[str, View]]:
    if since := report.since:
        for change in (since.newly_failing, since.fixed):
            if change.cases:
                yield change.queue, view_of(evaluation, change.queue, (since.baseline, since.run))
    for found in report.failures:
        yield from ((f"pattern {found.run} {place}", one.view) for place, one in enumerate(found.patterns))
        if found.unexplained:
            yield f"unexplained {found.run}", found.unexplained_view
    yield from ((f"conflict {place}", one.view) for place, one in report.listed_conflicts.items())
    if report.audit and not report.audit.frozen:
        runs = tuple(run.run for run in report.audit.runs)
        yield "audit", replace(view_of(evaluation, "audited", runs), cell=DISAGREEMENTS)


def _in_summary(repo: Repository, decisions: list[LogLine], snapshot: Snapshot) -> list[Decided]:
    """One entry can mix corrections with confirmations. Only the changes that can move a score are counted."""
    history = repo.read()[0]
    by_kind: dict[str, list[tuple[LogLine, str, str]]] = defaultdict(list)
    for line in decisions:
        if isinstance(event := history.find(line.id).event, CasesDecided):
            for change in moving_changes(event.changes, snapshot.state):
                by_kind[change.action].append((line, change.case, str(change.reason or "") or line.reason))
        else:
            by_kind[line.kind].append((line, "", line.reason))
    return [
        Decided(
            kind,
            len({line.id for line, _, _ in some}),
            len({case for _, case, _ in some if case}),
            list(dict.fromkeys(line.author for line, _, _ in some)),
            [reason for reason, _ in Counter(reason for _, _, reason in some if reason).most_common(3)],
        )
        for kind, some in by_kind.items()
    ]


def _scores_and_decisions(repo: Repository, evaluation: Evaluation, since: str, scope: Scope) -> Report:
    snapshot, draft = evaluation.snapshot, evaluation.snapshot.revision == "draft"
    since, others = since or _revision_before(repo, snapshot), _other_evaluations(evaluation)
    found, refusal = None, ""
    try:
        found = None if evaluation.lens.holdout else find_conflicts(repo, **scope)
    except ErasedError as error:
        refusal = str(error)
    own = [one.lens for one in (evaluation, *others) if one.lens.name not in (OVERALL.name, HOLDOUT.name)]
    return Report(
        name=repo.name,
        ranking=ranking_of(evaluation),
        metric=definition_in(snapshot, evaluation.metric.name),
        other_lenses=[ranking_of(other) for other in others],
        conflicts=[one for one in found.conflicts if not one.same_as] if found else [],
        noise=found.noise if found else 0,
        diff=_diff_worth_telling(repo, since, evaluation, scope.get("metric", "")),
        decisions=_decisions_between(repo, since, snapshot) if since else [],
        open_issues=list_issues(repo) if draft else [],
        holdout=holdout_status(repo) if draft and snapshot.boundary.held.any() else None,
        definitions={lens.name: describe_lens(lens) for lens in own},
        searched=found is not None,
        complete=not found or found.complete,
        refusal=refusal,
    )


def _revision_before(repo: Repository, snapshot: Snapshot) -> str:
    revisions, name = repo.revisions(), snapshot.revision
    if name not in revisions:  # a release, named by its hash
        release = repo.release_named(name)[1]
        name = release.alias if release.alias in revisions else release.hash[:8]
    return ["", *revisions][revisions.index(name)]


def _diff_worth_telling(repo: Repository, since: str, evaluation: Evaluation, metric: str) -> Diff | None:
    state = evaluation.snapshot.state
    undecided = (
        since == "original" and evaluation.snapshot.revision == "draft" and state.as_imported().scores_like(state)
    )
    if not since or not evaluation.snapshot.runs or undecided:
        return None
    if since == "original" and evaluation.snapshot.is_release:
        diff = diff_since_import(repo, evaluation)
    else:
        lens = name_or_definition(evaluation)
        diff = diff_revisions(repo, since, evaluation.snapshot.revision, lens, evaluation.where, metric)
    moved = diff.population_changed or any(run.before != run.after for run in diff.runs)
    return diff if moved or since != "original" else None


def _decisions_between(repo: Repository, since: str, snapshot: Snapshot) -> list[LogLine]:
    draft, state = snapshot.revision == "draft", snapshot.state
    start = 0 if since == "original" else repo.snapshot(since).state.length
    lines = read_log(repo, start=start, stop=None if draft else state.length)
    standing = (line for line in lines if not (line.undone if draft else line.id in state.undone))
    history = repo.read()[0]
    return [line for line in standing if line.kind != "undo" and can_move(history.find(line.id).event, state)]


def _other_evaluations(evaluation: Evaluation) -> list[Evaluation]:
    snapshot, lenses = evaluation.snapshot, list(evaluation.snapshot.state.lenses.values())
    if snapshot.boundary.held.any():
        lenses.append(HOLDOUT)
    # A filter may read what is sealed, so a narrowed report leaves the holdout out.
    others = [lens for lens in lenses if lens.name != evaluation.lens.name and not (lens.holdout and evaluation.where)]
    found = (if_usable(partial(evaluate_snapshot, snapshot, lens, evaluation.where)) for lens in others)
    return list(filter(None, found))
