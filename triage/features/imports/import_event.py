"""Making the log event of an import: the steps, in order."""

import hashlib

from msgspec.structs import replace

from triage.errors import TriageError
from triage.features.imports import case_matching, case_updates
from triage.features.imports.checks import check_cases, check_results, per_result_columns
from triage.features.imports.doubts import (
    ask_about_order,
    ask_about_references,
    ask_which_kind_later,
    redefined,
    stated,
)
from triage.features.imports.folders import passed_over
from triage.features.imports.intake import Intake
from triage.features.imports.matching_statistics import check_statistic, matching_statistics
from triage.features.imports.repeated_runs import repeated_runs
from triage.features.imports.roles import with_roles
from triage.features.imports.run_times import times_to_keep
from triage.features.imports.scored_files import note_unranked, scored_files
from triage.features.imports.sealed_matching import match_sealed_text
from triage.features.imports.twins import samples_to_keep
from triage.features.imports.update_changes import is_update, with_update
from triage.limits import RUNS
from triage.log.events import FilesImported, RunName
from triage.revisions.corpus import refuse_too_many
from triage.scoring.harness_figures import check_against_harness, figures_to_keep, systems_to_keep


def import_event(intake: Intake, fingerprint: str) -> FilesImported:
    """Check an import against the workspace, and make the event that would record it."""
    if intake.before:
        intake.staged = case_matching.match_known_cases(intake.before, intake.staged, intake.scratch, intake.notes)
    if intake.before and not intake.request.replenish:  # which seals every case, and has turned copies away
        may_join = bool(intake.staged.results) and not (intake.request.listed and intake.request.update)
        intake.staged, intake.with_sealed_text = match_sealed_text(
            intake.before, intake.staged, may_join, intake.scratch, intake.notes
        )
    _find_overlap(intake)
    staged, request = intake.staged, intake.request
    runs = _run_names(intake, fingerprint)
    per_result = [*per_result_columns(intake), *check_cases(intake)]
    ask_about_references(intake)
    made = times_to_keep(intake.corpora.database, staged, runs)
    replaces = check_results(intake, runs)
    if intake.staged is not staged:  # the judge's times are not the runs'
        made = tuple((key, time) for key, time in made if key not in intake.state.runs)
    ask_about_order(intake.corpora.database, staged, request.given, intake.before, intake.notes)
    cases, results, metrics, scorer = scored_files(intake, runs)
    event = FilesImported(
        intake.lend(cases),
        staged.case_count,
        tuple(staged.sources),
        fingerprint,
        results=intake.lend(results) if results else None,
        result_count=intake.staged.result_count,
        runs=runs,
        metrics=metrics,
        scorer=scorer,
        declared=request.declared,
        per_result=tuple(per_result),
        replace=replaces,
        update=is_update(intake, per_result),
        listed=request.listed,
        replenish=request.replenish,
        readings=tuple(staged.readings),
        redefined=tuple(filter(None, [redefined(metrics, request.given, intake.before)])),
        stated=stated(metrics, request.given),
        supersedes=tuple(item.entry.id for item in intake.misread),
        figures=figures_to_keep(staged.headlines, runs, bool(request.rank_by)),
        systems=systems_to_keep(staged.systems, runs),
        made=made,
        scored_by=tuple((run.key, staged.scored_by[run.name]) for run in runs if run.name in staged.scored_by),
        samples=samples_to_keep(staged.positions),
        passed_over=passed_over(request.folders, staged),
    )
    check_against_harness(intake.state, event, lambda figures: matching_statistics(intake.after(event, False), figures))
    if request.rank_by:
        check_statistic(intake.after(event, False), request.rank_by)
    ask_which_kind_later(intake, event, cases)
    note_unranked(intake, event)
    if intake.before:
        event = replace(event, same_as=repeated_runs(intake.before, intake.folder, event))
    return with_roles(intake, with_update(intake, event))


def _find_overlap(intake: Intake) -> None:
    before, staged, request = intake.before, intake.staged, intake.request
    if not before:
        return
    intake.overlap = case_updates.overlap(before, staged.cases)
    is_edit = request.listed and request.update
    intake.staged = case_matching.as_spelled_before(before, staged, intake.overlap, is_edit, intake.scratch)
    if intake.staged.cases != staged.cases:
        intake.overlap = case_updates.overlap(before, intake.staged.cases)


def _run_names(intake: Intake, fingerprint: str) -> tuple[RunName, ...]:
    known = {run.name: run.key for run in intake.state.runs.values() if run.status != "removed"}
    known |= {run.name: run.key for item in intake.misread for run in item.event.runs}
    if len({*known, *intake.staged.runs}) > RUNS:
        raise TriageError(f"A workspace holds {RUNS:,} runs at most. Remove some, or start another workspace.")
    refuse_too_many(len(intake.staged.runs), intake.staged.case_count)

    def new_key(name: str) -> str:
        # Two clones that import the same file make the same run. One that was removed does not come back.
        keys = (
            hashlib.sha256(f"{name}:{fingerprint}:{again}".encode()).hexdigest()[:16]
            for again in range(len(intake.state.runs) + 1)
        )
        return next(key for key in keys if key not in intake.state.runs)

    return tuple(RunName(known.get(name) or new_key(name), name) for name in intake.staged.runs)
