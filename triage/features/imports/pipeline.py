"""Bringing results and cases in."""

import hashlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec.structs import replace as changed

from triage.answers import Answers
from triage.errors import NeedsConfirmationError, NoResultsError, ReadingInDoubtError, ResultsExistError, TriageError
from triage.features.imports.folders import FolderFiles, as_reruns, came_as_one_import, folder_files, is_known
from triage.features.imports.import_event import import_event
from triage.features.imports.intake import ImportRequest, Intake
from triage.features.imports.matching_statistics import check_statistic, lens_for
from triage.features.imports.rereading import defines_alike, known_columns, misread_imports, remembered_answers
from triage.features.lenses.definitions import use_lens
from triage.log.events import FilesImported
from triage.log.state import Imported, State
from triage.model import OVERALL, Progress, ReadOptions, TableSource, no_progress
from triage.records.imports import Confirm, ImportReport
from triage.records.scores import Effect
from triage.repository import Repository
from triage.revisions.corpus import in_use
from triage.revisions.snapshot import Snapshot
from triage.scoring.concealment import rests_on_sealed
from triage.scoring.effects import effect
from triage.scoring.evaluation import evaluate, evaluate_snapshot
from triage.store.folder import draft_name
from triage.store.scorers import scorer_typed
from triage.text import plain_name
from triage.views import hints, import_text

if TYPE_CHECKING:
    from triage.formats.staged import Staged


def import_files(
    repo: Repository,
    *results: TableSource | str,
    cases: TableSource | str | None = None,
    run: str | None = None,
    mapping: Mapping[str, str] | None = None,
    direction: Literal["", "higher", "lower"] = "",
    range: tuple[float, float] | None = None,
    answers: Answers | None = None,
    options: ReadOptions | None = None,
    by_content: bool = False,
    scorer: str = "",
    replace: bool = False,
    update: bool = False,
    leave_out: Collection[Path] = (),
    reason: str = "",
    yes: bool = False,
    dry_run: bool = False,
    confirm: Confirm | None = None,
    progress: Progress = no_progress,
) -> ImportReport:
    """Stage the user's files as Parquet, then `import_staged`."""
    from triage.formats.stage import stage
    from triage.formats.tables import as_source, source_name

    sources, table = [as_source(source) for source in results], None if cases is None else as_source(cases)
    given = Answers(dict(mapping or {}), direction, range).over(answers or Answers()).checked()
    update, keep = update or given.references == "update", given.references == "keep"
    if update and keep:
        raise TriageError(hints.UPDATE_OR_KEEP)
    scorer, rank_by = scorer or given.scorer, given.rank_by
    given = changed(given, scorer="", rank_by="", references="")
    files = folder_files(
        repo.state(), [path for path in sources if isinstance(path, Path) and path.is_dir()], leave_out
    )
    has_only_known = bool(files.known) and not files.new
    has_nothing_new = has_only_known and all(isinstance(path, Path) and path.is_dir() for path in sources)
    if (update and not files.new) or (replace and (update or given.options or not files.new)):
        files = FolderFiles()  # the known files are to be read anew
    elif has_only_known and (run or came_as_one_import(repo.state(), files.known) or not is_known(repo.state(), table)):
        files = FolderFiles()  # they may be given another name or meaning, which only reading them tells
    nothing_new = partial(_nothing_new, repo, "" if dry_run else rank_by, reason)
    with repo.folder.scratch() as scratch, _without_sealed_rows(repo.state()):
        try:
            with repo.database.apart(scratch) as cursor:
                staged = stage(
                    cursor,
                    sources,
                    table,
                    scratch,
                    run=run,
                    answers=changed(given, scorer=scorer),
                    remembered=remembered_answers(repo.state()),
                    known=known_columns(repo.state()),
                    options=options or ReadOptions(),
                    by_content=by_content,
                    update=update,
                    skip={*files.known, *leave_out},
                    progress=progress,
                )
        except NoResultsError as nothing:
            if not files.known:
                raise
            return nothing_new([str(nothing)] if files.new else [])
        if files.known:
            staged.notes.append(import_text.known_files(len(files.known)))
        described = {} if table is None else staged.columns.get(source_name(table), {})
        declared = tuple(plain_name(header) for header, role in described.items() if role in ("field", "suite"))
        scorer = scorer and scorer_typed(scorer, repo.folder.root).name
        request = ImportRequest(
            table is not None, declared, replace, update, keep, scorer, given=given, folders=files, rank_by=rank_by
        )
        confirm = (lambda _: True) if yes else confirm
        try:
            return import_staged(repo, staged, request, scratch, reason, dry_run, confirm)
        except ResultsExistError as clash:
            if has_nothing_new and not (run or given.options or scorer or by_content):
                return nothing_new([])  # they were imported as reruns, under other names
            if run or not files.seen_before:
                raise
            staged, replace = as_reruns(repo.state(), staged, clash.runs, files)
        return import_staged(repo, staged, changed(request, replace=replace), scratch, reason, dry_run, confirm)


def _nothing_new(repo: Repository, rank_by: str, reason: str, notes: list[str]) -> ImportReport:
    report = ImportReport(
        workspace=str(repo.path), repeat=True, runs=[], cases=0, results=0, columns={}, headlines=[], notes=notes
    )
    return _with_default_lens(repo, report, rank_by, reason)


def import_staged(
    repo: Repository,
    staged: "Staged",
    request: ImportRequest,
    scratch: Path,
    reason: str,
    dry_run: bool,
    confirm: Confirm | None,
) -> ImportReport:
    """Check staged files against the workspace, ask where that is needed, and record them as one entry."""
    files = [draft_name(path) for path in (staged.cases, staged.results) if path]
    identity = repr((files, staged.runs, request.listed, request.scorer))
    fingerprint = hashlib.sha256(identity.encode()).hexdigest()[:32]
    while True:
        state = repo.state()
        same = _same_import(state, fingerprint, request, staged)
        if same and not _may_update(state, same, request):
            break
        if same and not request.listed:  # the same results again, for the sake of their cases
            request = changed(request, replace=True)
        with ExitStack() as lent:
            misread = misread_imports(state, staged, request.given) if request.replace else []
            rest, before = _without(repo, state, misread)
            intake = Intake(
                staged,
                request,
                rest,
                before,
                repo.folder,
                repo.corpora,
                scratch,
                lent,
                repo.preview,
                misread,
            )
            if misread:
                intake.notes.append(import_text.READ_AGAIN)
            event = import_event(intake, fingerprint)
            if same and not event.update:
                break
            moved = _effect_of_update(repo, event) if event.update and repo.snapshot().runs else None
            report = _import_report(repo, staged, intake, moved)
            if dry_run:
                return report
            if intake.question and not confirm:
                raise NeedsConfirmationError(intake.question, hints.CONFIRM_IMPORT)
            if (intake.question or event.update) and confirm and not confirm(report):
                raise TriageError("Nothing was imported.")
            confirm = confirm and (lambda _: True)
            repo.folder.create()
            # The work above is slow and may wait for a person, so it runs unlocked, and again if overtaken.
            with repo.transaction() as now:
                if now.scores_like(state) and (now.ever_read == state.ever_read or not event.held):
                    for name, path in intake.files.items():
                        repo.folder.keep(path, name)
                    entry = repo.record(event, reason)
                    report = _with_default_lens(repo, report, request.rank_by, reason)
                    return changed(report, id=entry.id, proposed=entry.proposed)
    report = _import_report(repo, staged, repeat=True)
    return report if dry_run else _with_default_lens(repo, report, request.rank_by, reason)


def _with_default_lens(repo: Repository, report: ImportReport, statistic: str, reason: str) -> ImportReport:
    """Make a statistic the default lens, if one was asked for, and say so in the report."""
    if not statistic:
        return report
    if report.repeat:  # a new import has checked it already
        check_statistic(repo.snapshot(), statistic)
    receipt = use_lens(repo, lens_for(repo.state(), statistic), reason or "Chosen at import.")
    state = "proposed as" if receipt.proposed else "now" if receipt.id else "already"
    return changed(report, lens_entry=receipt.id, notes=[*report.notes, f"{statistic} is {state} the default lens."])


def _effect_of_update(repo: Repository, event: FilesImported) -> Effect | None:
    """How the scores would move. Nothing sealed takes part, or a score that stayed would confirm a guessed label."""
    if event.unsealed:  # they would count, before their exposure is logged
        return None
    before = evaluate(repo)
    if rests_on_sealed(before):
        before = evaluate(repo, lens=OVERALL)
    return effect(before, evaluate_snapshot(repo.preview(event), before.lens))


def _without(repo: Repository, state: State, misread: list[Imported]) -> tuple[State, Snapshot | None]:
    """The state and the draft, with archived runs, as if some imports had never been made."""
    if not misread:
        return state, None if repo.is_empty() else repo.snapshot(archived=True)
    state = state.copy()
    state.drop_imports([item.entry.id for item in misread])
    has_cases = any(in_use(state, item) for item in state.imports)
    return state, Snapshot("draft", state, state, repo.corpora, archived=True) if has_cases else None


def _import_report(
    repo: Repository, staged: "Staged", intake: Intake | None = None, moved: Effect | None = None, repeat: bool = False
) -> ImportReport:
    return ImportReport(
        workspace=str(repo.path),
        repeat=repeat,
        runs=staged.runs,
        cases=staged.case_count,
        results=staged.result_count,
        columns=staged.columns,
        headlines=staged.headlines,
        notes=[*staged.notes, *(intake.notes if intake else ())],
        changes=intake.changes if intake else {},
        effect=moved,
        question=intake.question if intake else "",
    )


@contextmanager
def _without_sealed_rows(state: State) -> Iterator[None]:
    """Where there is a holdout, a question about a file shows none of its cells."""
    try:
        yield
    except ReadingInDoubtError as doubt:
        if state.moves:
            doubt.preview = [column[:2] for column in doubt.preview]
        raise


def _same_import(state: State, fingerprint: str, request: ImportRequest, staged: "Staged") -> Imported | None:
    """The import of the same content, if it is still in effect."""
    for place, item in reversed(list(enumerate(state.imports))):
        if item.event.fingerprint == fingerprint:
            keys, later = {run.key for run in item.event.runs}, [one.event for one in state.imports[place + 1 :]]
            removed = any(state.runs[key].status == "removed" for key in keys)
            replaced = any(event.replace and not keys.isdisjoint(run.key for run in event.runs) for event in later)
            return item if not (removed or replaced) and defines_alike(item.event, staged, request.given) else None
    return None


def _may_update(state: State, same: Imported, request: ImportRequest) -> bool:
    """Whether content that was imported before could change cases now. Old results do not undo a later update."""
    place = state.imports.index(same)
    if any(item.event.update for item in state.imports[place + 1 :]):
        return request.update and (request.listed or request.replace)
    return request.update and not same.event.update and place > 0
