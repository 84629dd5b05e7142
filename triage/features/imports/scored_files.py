"""The files that an import stores: outputs scored if they lack scores, and redacted cases blanked."""

from pathlib import Path

import numpy as np
from msgspec.structs import replace

from triage.errors import TriageError
from triage.features.imports import case_updates, default_scores
from triage.features.imports.doubts import ask_for_direction, ask_which_kind
from triage.features.imports.intake import Intake
from triage.features.imports.redacted_results import without_redacted_repeats
from triage.features.redaction.erasure import blank_import
from triage.log.events import FilesImported, RunName
from triage.model import Metric
from triage.revisions.corpus import in_use
from triage.store.schema import METRIC
from triage.store.scorers.answer_kinds import AnswerKind
from triage.store.scorers.user_code import is_logged_file
from triage.views import hints, import_text

FEW_SEALED = 10


def scored_files(intake: Intake, runs: tuple[RunName, ...]) -> tuple[Path, Path | None, tuple[Metric, ...], str]:
    """The files of cases and results to store, their metrics, and the scorer that made them, if any."""
    staged, database, before = intake.staged, intake.corpora.database, intake.before
    cases, results, metrics, scorer_name = staged.cases, staged.results, tuple(staged.metrics), ""
    has_score = any(metric.kind == "score" for metric in metrics)
    to_score = bool(results and not has_score and "output" in database.columns(results))
    if intake.request.scorer and not to_score:
        raise TriageError(hints.RESCORE_INSTEAD)
    if before and results:
        changed = case_updates.changed_rows(before, intake.state.imports)
        if to_score or changed.any():
            cases = case_updates.write_provenance(before, cases, intake.scratch / "bound.parquet", changed, to_score)
    has_scorer = bool(intake.request.scorer or (to_score and is_logged_file(_scorer_in_use(intake))))
    if to_score and not has_scorer and not default_scores.has_references(database, cases):
        intake.notes.append(hints.GRADE_OR_MAP)
    elif to_score:
        scored = _scored(intake, cases)
        results, metrics, scorer_name = scored.results, (*scored.metrics, *metrics), scored.scorer.name
        intake.notes.append(import_text.how_scored(scorer_name, [metric.name for metric in scored.metrics]))
        # How outputs fared on a few sealed cases would tell their references, even in a dry run.
        if not (before and intake.overlap and 0 < before.boundary.sealed[intake.overlap.rows].sum() < FEW_SEALED):
            intake.notes += default_scores.doubts(database, scored, cases, staged.runs)
    if before and results and _has_main_scores(intake) and default_scores.stands_for_main(before, results, metrics):
        own, main = metrics[0], before.corpus.main_metric
        results = default_scores.with_copy(database, results, own, main, intake.scratch / "main.parquet")
        metrics = (*metrics, main)
        intake.notes.append(import_text.counts_as_main(own.name, main.name))
    if intake.state.redacted and before and before.runs and results and metrics:
        target = intake.scratch / "unrepeated.parquet"
        results = without_redacted_repeats(before, runs, cases, results, metrics[0].name, target)
    if intake.state.redacted:
        cases, results = blank_import(database, cases, results, list(intake.state.redacted), set(), intake.scratch)
    return cases, results, metrics, scorer_name


def _scored(intake: Intake, cases: Path) -> default_scores.Scored:
    """The outputs with their scores. Where their kind is a guess, the other kind is tried too."""
    staged, database, before = intake.staged, intake.corpora.database, intake.before
    main = before.corpus.main_metric.name if before and before.corpus.metrics else ""

    named, earlier, root = intake.request.scorer, _scorer_in_use(intake), intake.folder.root

    def score(scorer: str, kind: AnswerKind, file: str) -> default_scores.Scored:
        target = intake.scratch / file
        return default_scores.score_outputs(database, staged, cases, kind, scorer, earlier, main, root, target)

    kind, readable = AnswerKind(), cases
    if not (named or earlier):
        readable = intake.open_cases(cases)
        telling = readable if readable == cases or default_scores.has_references(database, readable) else cases
        kind = default_scores.guessed_kind(database, staged, telling)
    scored = score(named, kind, "scored.parquet")
    if kind.rival and len(staged.runs) > 1:
        ask_which_kind(database, staged, scored, score(kind.rival, AnswerKind(), "rival.parquet"), readable)
    metric, *others = scored.metrics
    metric = intake.request.given.applied_to(metric)
    ask_for_direction(staged, metric, before, intake.notes)
    return replace(scored, metrics=(metric, *others))


def _scorer_in_use(intake: Intake) -> str:
    """What scored earlier outputs on these cases, so that all runs are measured alike."""
    if not intake.before or not intake.overlap:
        return ""
    for item in reversed(intake.state.imports):
        if item.event.scorer and in_use(intake.state, item):
            theirs = intake.before.cases.rows_of_file(intake.state.file(item.event.cases))
            if np.isin(intake.overlap.rows, theirs).any():
                return item.event.scorer
    return ""


def _has_main_scores(intake: Intake) -> bool:
    """Whether an import has filled the main metric. Until then it only holds grades, which the next one takes."""
    corpus = intake.before.corpus if intake.before and intake.before.runs else None
    return bool(corpus and corpus.results.having(METRIC + corpus.main_metric.name))


def note_unranked(intake: Intake, event: FilesImported) -> None:
    """Add a note if these results lack the main metric, or change which that is."""
    if not event.results or not intake.before or not _has_main_scores(intake):
        return
    main, names = intake.before.corpus.main_metric.name, [metric.name for metric in event.metrics]
    if main in names or not intake.before.corpus.metrics:
        return
    if (new := intake.after(event, False).corpus.main_metric.name) in names:
        intake.notes.append(import_text.main_metric_changes(main, new))
    else:
        intake.notes.append(import_text.not_ranked(new, names))
