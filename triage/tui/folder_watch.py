"""Noticing new logs in the folders that the app was opened on."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from triage.text import count, listed
from triage.workspace import Workspace

WATCH_SECONDS = 2.0


class FolderWatch:
    """`options` are the arguments of `Workspace.import_` that the folders were first read with."""

    def __init__(self, folders: Sequence[Path] = (), options: Mapping[str, Any] | None = None) -> None:
        self.folders, self.options = [folder.absolute() for folder in folders], dict(options or {})
        self.new: list[Path] = []
        self.left_out: set[Path] = set()  # files that the user turned down
        self._listing: set[tuple[Path, int, int]] | None = None
        self._examined: object = None  # the listing and the log's version that `new` was found for

    def look(self, workspace: Workspace) -> None:
        """Find the new files, once the folders have stood still since the last look. It reads the disk."""
        listing, earlier = {file for folder in self.folders for file in _files_in(folder)}, self._listing
        self._listing = listing
        situation = listing, workspace.version() if self.new else None
        if listing == earlier and situation != self._examined:
            self._examined = situation
            self.new = [path for path in workspace.new_files(self.folders) if path not in self.left_out]

    @property
    def offer(self) -> str:
        names = listed([path.name for path in self.new], 2)
        return f"{count(len(self.new), 'new file')}: {names}" if self.new else ""


def _files_in(folder: Path) -> Iterator[tuple[Path, int, int]]:
    """Each file with its size and the time of its last change. Hidden folders, such as the workspace, are left out."""
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for path in (Path(parent, name) for name in names):
            try:
                status = path.stat()
            except OSError:  # it has just gone
                continue
            yield path, status.st_size, status.st_mtime_ns
