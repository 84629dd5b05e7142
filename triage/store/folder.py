"""The workspace folder: immutable data files named by content, and a cache that can be thrown away."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from triage.errors import DamagedError, TriageError
from triage.files import move_durably, replacing, sha256_of

# Git must merge the log by union and leave every byte alone, since files are named by their hashes.
GIT_FILES = {
    ".gitattributes": "* -text\ndecisions.jsonl merge=union\n",
    ".gitignore": "/cache/\n/lock\n/torn-lines.txt\n/fixtures.jsonl\n",
}


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.data = root / "data"
        self.releases = root / "releases"
        self.fixtures = root / "fixtures.jsonl"
        self._checked: set[str] = set()
        self._lent: dict[str, Path] = {}
        self._spare: tempfile.TemporaryDirectory[str] | None = None

    def refuse_links(self) -> None:
        """A link in someone else's workspace could send reads and writes anywhere."""
        for member in self.root.rglob("*"):
            if member.is_symlink():
                raise TriageError(f"{member} is a symbolic link. A workspace may hold only plain files; replace it.")

    def create(self) -> None:
        self.data.mkdir(parents=True, exist_ok=True)
        for name, text in GIT_FILES.items():
            if not (self.root / name).exists():
                (self.root / name).write_bytes(text.encode())

    @property
    def cache(self) -> Path:
        """Made on demand. A workspace that is read-only, or not there yet, borrows a temporary folder."""
        cache = self.root / "cache"
        with suppress(OSError):
            cache.mkdir(exist_ok=True)
            if os.access(cache, os.W_OK):
                return cache
        self._spare = self._spare or tempfile.TemporaryDirectory(prefix="triage-")
        return Path(self._spare.name)

    @cached_property
    def spill(self) -> Path:
        return self.cache / f"spill-{os.urandom(4).hex()}"

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="scratch-", dir=self.cache, ignore_cleanup_errors=True) as name:
            yield Path(name)

    def cached(self, name: str, write: Callable[[Path], object]) -> Path:
        """A cache file, written first if it is not there."""
        path = self.cache / name
        if not path.exists():
            with replacing(path) as draft:
                write(draft)
        return path

    def clear_cache(self) -> None:
        shutil.rmtree(self.root / "cache", ignore_errors=True)
        self._checked.clear()

    def keep(self, draft: Path, name: str = "") -> str:
        """Take a finished Parquet file into the workspace, and return its name."""
        self.create()
        name = name or content_name(draft)
        if draft.stat().st_dev != self.data.stat().st_dev:
            draft = Path(shutil.move(draft, self.cache / draft.name))
        move_durably(draft, self.location(name))
        self._mark(name).touch()
        return name

    @contextmanager
    def lend(self, draft: Path) -> Iterator[str]:
        """Let a file be read by its name before it is kept, to see what keeping it would do."""
        name = content_name(draft)
        self._lent[name] = draft
        try:
            yield name
        finally:
            self._lent.pop(name, None)

    def location(self, name: str) -> Path:
        return self.data / f"{name}.parquet"

    def checked(self, name: str) -> Path:
        """The path of a data file whose bytes still match its name. A large file is hashed once for each change."""
        if name in self._lent and self._lent[name].exists():
            return self._lent[name]
        path = self.location(name)
        if name not in self._checked:
            if not path.is_file():
                raise DamagedError(f"The data file {path} is missing. Restore it from git or a backup.")
            if not (mark := self._mark(name)).exists():
                if content_name(path) != name:
                    raise DamagedError(f"The data file {path} was changed or damaged. Restore it from git or a backup.")
                with suppress(OSError):
                    mark.touch()
            self._checked.add(name)
        return path

    def _mark(self, name: str) -> Path:
        status = self.location(name).stat()
        return self.cache / f"checked-{name}-{status.st_size}-{status.st_mtime_ns}"


def content_name(path: Path) -> str:
    return sha256_of(path)[:32]
