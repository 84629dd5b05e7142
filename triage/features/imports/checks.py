"""Checking an import's cases and results against those that the workspace has."""

import numpy as np

from triage.errors import ResultsExistError, ScoresExistError, TriageError
from triage.features.imports import case_updates
from triage.features.imports.case_matching import under_other_ids
from triage.features.imports.intake import Intake
from triage.features.imports.later_scores import with_known_outputs
from triage.log.events import RunName
from triage.scoring.applicability import names_relied_on
from triage.store.database import Array
from triage.store.engine import ident, parquet
from triage.store.schema import FIELD
from triage.text import count, listed
from triage.views import hints, import_text


def per_result_columns(intake: Intake) -> list[str]:
    """The columns that differ between this import's runs, less the fields that the workspace relies on."""
    fields = names_relied_on(intake.state).intersection(intake.before.corpus.fields) if intake.before else set()
    intake.notes += [import_text.field_kept(name) for name in intake.staged.per_result if name in fields]
    return [name for name in intake.staged.per_result if name not in fields]


def check_cases(intake: Intake) -> list[str]:
    """Refuse what would pair the wrong things, and return the fields that turn out to depend on the run."""
    shared, request, staged = intake.overlap, intake.request, intake.staged
    if not shared or not intake.before:
        return []
    may_be_renamed = staged.results and staged.ids != "content" and not request.listed
    if may_be_renamed and (pairs := under_other_ids(intake.before, staged, shared)):
        intake.question = import_text.known_under_other_ids(len(pairs), *pairs[0])
    if not len(shared.rows):
        if staged.results and intake.before.runs:
            intake.notes.append(import_text.ALL_CASES_NEW)
            if staged.ids == "position" and any("case_id" not in one.values() for one in staged.columns.values()):
                intake.question = import_text.NOTHING_TO_MATCH_BY
        return []
    if staged.ids == "position" and not shared.tied.all() and staged.results:
        intake.question = import_text.paired_by_position(len(shared.rows), intake.folder.root)
    _check_sealed(intake)
    shared = shared.shown(intake.before)
    if not request.update:
        if shared.never_seen_input.any():
            raise TriageError(
                f"The input of {intake.named(shared.never_seen_input)} differs from the one in the workspace. "
                f"{hints.MATCH_BY_CONTENT_OR_UPDATE}"
            )
        if (outdated := shared.reworded | ~shared.as_corrected).any() and staged.results:
            intake.notes.append(import_text.scored_against_another_version(intake.named(outdated)))
    declared = {*request.declared, *(name for item in intake.state.imports for name in item.event.declared)}
    kept, moved = declared | names_relied_on(intake.state), []
    for column, differs in shared.differing.items():
        name = column.removeprefix(FIELD)
        if not differs.any() or name in intake.before.corpus.per_result:
            continue
        if column.startswith(FIELD) and name not in kept and _describes_run(intake, column, differs):
            moved.append(name)
            intake.notes.append(import_text.field_moved_to_results(name))
        elif not request.update:
            intake.notes.append(import_text.value_kept(name, intake.named(differs)))
    return moved


def _describes_run(intake: Intake, column: str, differs: Array) -> bool:
    """Whether a field that an import gives other values turns out to be about the run, and not about the cases."""
    assert intake.before
    counts = f"SELECT count({ident(column)}), count(DISTINCT {ident(column)})"
    ((filled, known),), ((given, values),) = (
        intake.corpora.database.rows(f"{counts} FROM {cases}")
        for cases in (intake.before.cases.sql, parquet(intake.staged.cases))
    )
    if known == values == 1 and given > 1:  # however few cases the run got through
        return True
    # An update may rename a field's categories. One value for all results, or one for each, is no category.
    may_be_renamed = intake.request.update and 1 < values <= given / 2
    return bool(2 * np.count_nonzero(differs) > filled) and not may_be_renamed


def _check_sealed(intake: Intake) -> None:
    """Keep sealed text out of readable cases, and results off the wrong sealed ones."""
    assert intake.before and intake.overlap
    shared, request = intake.overlap, intake.request
    sealed = intake.before.boundary.sealed[shared.rows]
    if (opened := intake.before.marked(intake.with_sealed_text)[shared.rows] & ~sealed).any():
        raise TriageError(
            f"The file gives {intake.named(opened)} the input of a sealed case, which anyone can read there. "
            f"{hints.MATCH_BY_CONTENT_OR_OMIT}"
        )
    if intake.staged.results and not request.update and (other := shared.never_seen_input & sealed).any():
        raise TriageError(
            f"The input of {intake.named(other)} differs from the sealed input in the holdout. "
            f"{hints.OMIT_INPUT_COLUMN}"
        )
    if request.listed and sealed.any():
        intake.notes.append(import_text.sealed_values(request.update))


def check_results(intake: Intake, runs: tuple[RunName, ...]) -> bool:
    """Refuse to replace results unasked, join late scores to their outputs, and say whether any is replaced."""
    if not intake.before or not intake.overlap:
        return False
    keys = [run.key for run in runs]
    if not (taken := case_updates.taken_results(intake.before, intake.staged, intake.overlap, keys)):
        return False
    joined = with_known_outputs(intake.before, intake.staged, intake.overlap, keys, intake.scratch / "joined.parquet")
    scored = [run for run in taken if joined and run in joined.runs]

    def named(runs: list[str]) -> str:
        return listed([f"{run} ({count(taken[run], 'case')})" for run in runs], 3)

    if again := [run for run in taken if run not in scored]:
        if not intake.request.replace:
            message = f"There are results already for {named(again)}. {hints.RENAME_OR_REPLACE_RUN}"
            raise ResultsExistError(message, again)
        intake.notes.append(import_text.results_replaced(named(again)))
    if not joined:
        return True
    if joined.overwrites and not intake.request.replace:  # in a folder too, where other results would become a new run
        raise ScoresExistError(f"There are scores already for {named(scored)}.", hints.REPLACE_SCORES)
    intake.staged = joined.staged
    intake.notes.append(import_text.scores_joined(named(scored), joined.overwrites))
    return joined.overwrites or bool(again)
