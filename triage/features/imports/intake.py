"""An import in progress: its options, and what its steps share."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from triage.answers import Answers
from triage.arrays import unique
from triage.features.imports import case_updates
from triage.features.imports.folders import FolderFiles
from triage.formats.staged import Staged
from triage.log.events import FilesImported
from triage.log.state import Imported, State
from triage.records.imports import CaseChanges
from triage.revisions.corpus import Corpora
from triage.revisions.snapshot import Snapshot
from triage.store.database import Array
from triage.store.engine import parquet, write_parquet
from triage.store.folder import Folder
from triage.views import import_text

IDS_LISTED = 1_000


class ImportRequest(Struct, frozen=True):
    """The options of one import. `listed` means that it has a table of cases, which gave the fields `declared`."""

    listed: bool = False
    declared: tuple[str, ...] = ()
    replace: bool = False
    update: bool = False
    keep_references: bool = False
    scorer: str = ""
    replenish: bool = False
    given: Answers = Answers()
    folders: FolderFiles = FolderFiles()
    rank_by: str = ""


@dataclass
class Intake:
    """One staged import beside the workspace, and the notes and files that `import_event` gathers for it.

    Nothing here touches the workspace: new files are only lent to it, until `lent` closes.
    """

    staged: Staged
    request: ImportRequest
    state: State
    before: Snapshot | None  # with archived runs
    folder: Folder
    corpora: Corpora
    scratch: Path
    lent: ExitStack
    after: Callable[[FilesImported, bool], Snapshot]  # the draft with an import, and whether with archived runs
    misread: Sequence[Imported] = ()  # left out of `state` and `before`, since this import takes their place
    files: dict[str, Path] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    changes: dict[str, CaseChanges] = field(default_factory=dict)
    question: str = ""  # to ask before going on
    overlap: case_updates.Overlap | None = None  # the cases that the workspace has too
    with_sealed_text: list[str] = field(default_factory=list)  # ids whose input holds a sealed one

    def lend(self, path: Path) -> str:
        name = self.lent.enter_context(self.folder.lend(path))
        self.files[name] = path
        return name

    def open_cases(self, cases: Path) -> Path:
        """A staged file of cases without the sealed ones. A question that rested on those would tell of them."""
        if not (self.before and self.overlap and (sealed := self.before.boundary.sealed[self.overlap.rows]).any()):
            return cases
        target = self.scratch / "open.parquet"
        with self.corpora.database.cursor({"sealed": {"row": self.overlap.source_rows[sealed]}}) as cursor:
            write_parquet(cursor, f"FROM {parquet(cases)} ANTI JOIN sealed USING (row) ORDER BY row", target)
        return target

    def named(self, marked: Array) -> str:
        """Some of the `overlap`, counted and named for a message."""
        assert self.before and self.overlap
        rows = unique(self.overlap.rows[marked])
        return import_text.named_cases(len(rows), self.before.cases.ids_of(rows[:4]))

    def note_change(self, kind: str, snapshot: Snapshot, rows: Array) -> None:
        if len(rows):
            self.changes[kind] = CaseChanges(len(rows), snapshot.cases.ids_of(rows[:IDS_LISTED]))
