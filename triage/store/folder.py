"""The workspace folder: immutable data files named by content, and a cache that can be thrown away."""

import hashlib
import os
import shutil
import stat
import tempfile
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from triage.errors import DamagedError, TriageError
from triage.files import Stamp, move_durably, replacing, sha256_of, sha256_of_draft, stamp_of, sync_folder

# Git must merge the log by union and leave every byte alone, since files are named by their hashes.
GIT_FILES = {
    ".gitattributes": "* -text\n*.parquet binary\ndecisions.jsonl merge=union\n",
    ".gitignore": "/cache/\n/lock\n/torn-lines.txt\n/fixtures.jsonl\n",
}
KEPT_OF_A_KIND = 6  # cache files
IN_USE_SECONDS = 60  # after its path was handed out, in this process or another


class Folder:
    """The paths of one workspace, with its data files and its cache."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.data = root / "data"
        self.releases = root / "releases"
        self.fixtures = root / "fixtures.jsonl"
        self._sound: dict[str, Stamp] = {}  # by file name: how it stood when it was last known to be right
        self._known: set[Hashable] = set()
        self._columns: dict[str, list[str]] = {}  # by data file
        self._lent: dict[str, Path] = {}
        self._spare: tempfile.TemporaryDirectory[str] | None = None

    def refuse_links(self) -> None:
        """Refuse a workspace that holds a link or a pipe.

        A link in someone else's workspace could send reads and writes anywhere, and a pipe could block them.
        """
        waiting = [str(self.root)]
        while waiting:
            path = waiting.pop()
            with suppress(FileNotFoundError, PermissionError):  # other processes make and remove scratch folders
                mode = os.lstat(path).st_mode
                if stat.S_ISDIR(mode):
                    with os.scandir(path) as members:
                        waiting += [member.path for member in members if not member.is_file(follow_symlinks=False)]
                elif not stat.S_ISREG(mode):
                    raise TriageError(f"{path} is a link or a device. A workspace holds only plain files; replace it.")

    def create(self) -> None:
        """Make the folder and an empty log.

        The log comes before any data file, so data without a log means that the log was lost.
        """
        self.root.mkdir(parents=True, exist_ok=True)
        for name, text in GIT_FILES.items():
            if not (self.root / name).exists():
                with replacing(self.root / name) as draft:
                    draft.write_bytes(text.encode())
        if not (log := self.root / "decisions.jsonl").exists() or not self.data.exists():
            log.open("ab").close()
            self.data.mkdir(exist_ok=True)
            sync_folder(self.root)
            sync_folder(self.root.parent)

    @property
    def cache(self) -> Path:
        """The cache folder.

        Made on demand. A workspace that is read-only, or not there yet, borrows a temporary folder.
        """
        cache = self.root / "cache"
        with suppress(OSError):
            cache.mkdir(exist_ok=True)
            if os.access(cache, os.W_OK):
                return cache
        self._spare = self._spare or tempfile.TemporaryDirectory(prefix="triage-")
        return Path(self._spare.name)

    @property
    def exports(self) -> Path:
        """A folder with the ids of the cases in each recent export."""
        return self.cache / "exports"

    @cached_property
    def spill(self) -> Path:
        return self.cache / f"spill-{os.urandom(4).hex()}"

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder for unfinished files. Its lock tells it from one that a killed process left."""
        from filelock import FileLock

        for other in self.cache.glob("scratch-*/"):
            _remove_unless_in_use(other)
        folder = self.cache / f"scratch-{os.urandom(6).hex()}"
        try:
            with FileLock(folder.with_suffix(".lock")):
                folder.mkdir()
                yield folder
        finally:
            _remove(folder)
            _remove(folder.with_suffix(".lock"))

    def cached(self, kind: str, key: object, write: Callable[[Path], object]) -> Path:
        """A cache file, written first unless it is here exactly as triage left it. `key` holds all it depends on."""
        return self.if_cached(kind, key) or self.cache_anew(kind, key, write)

    def cache_anew(self, kind: str, key: object, write: Callable[[Path], object]) -> Path:
        """Write a cache file, in place of any that has the same key."""
        path = self._cache_file(kind, key)
        with replacing(path) as draft:
            write(draft)
            if path.is_dir():
                _remove(path)
        self._vouch_for(path, stamp_of(path))
        self._drop_unused(kind)
        return path

    def if_cached(self, kind: str, key: object) -> Path | None:
        """A cache file, if it is there and sound."""
        path = self._cache_file(kind, key)
        if not self._is_sound(path):
            return None
        self._vouch_for(path, self._sound.get(path.name))  # again, which tells `_drop_unused` that it is in use
        return path

    def _cache_file(self, kind: str, key: object) -> Path:
        return self.cache / f"{kind}-{hashlib.sha256(repr((_edition(), key)).encode()).hexdigest()[:32]}"

    def cached_arrays(self, kind: str, key: object, make: Callable[[], Sequence[NDArray[Any]]]) -> list[NDArray[Any]]:
        def write(path: Path) -> None:
            arrays = make()
            with path.open("wb") as file:
                np.savez(file, *arrays, allow_pickle=False)

        return read_arrays(self.cached(kind, key, write))

    def _drop_unused(self, kind: str) -> None:
        """Each import outdates some files. Those that were used last stay, since releases need older ones."""
        files = [(path, path.name) for path in self.cache.glob(f"{kind}-*")]
        marks = [(mark, "-".join(mark.name.split("-")[1:3])) for mark in self.cache.glob(f"sound-{kind}-*")]
        used: dict[str, int] = {}
        for path, name in files + marks:
            used[name] = max(used.get(name, 0), stamp.modified if (stamp := stamp_of(path)) else 0)
        lately = time.time_ns() - IN_USE_SECONDS * 10**9
        unused = {name for name in sorted(used, key=used.__getitem__)[:-KEPT_OF_A_KIND] if used[name] < lately}
        for path, name in files + marks:
            if name in unused:
                _remove(path)

    def clear_cache(self) -> None:
        """Empty the cache, but for the scratch folders of work in progress and the ids of exports."""
        for member in self.cache.iterdir():
            if member.name.startswith("scratch-"):
                _remove_unless_in_use(member.with_suffix(""))
            elif member != self.exports:
                _remove(member)
        self._sound.clear()

    def distrust(self) -> None:
        """Have every data file hashed, and every cache file written, again before its next use."""
        for mark in self.cache.glob("sound-*"):
            _remove(mark)
        self._sound.clear()
        self._known.clear()

    def keep(self, draft: Path, name: str = "") -> str:
        """Take a finished Parquet file into the workspace, and return its name."""
        self.create()
        name = name or draft_name(draft)
        if draft.stat().st_dev != self.data.stat().st_dev:
            draft = Path(shutil.move(draft, self.cache / draft.name))
        move_durably(draft, path := self.location(name))
        self._vouch_for(path, stamp_of(path))
        return name

    @contextmanager
    def lend(self, draft: Path) -> Iterator[str]:
        """Let a file be read by its name before it is kept, to see what keeping it would do."""
        name = draft_name(draft)
        self._lent[name] = draft
        try:
            yield name
        finally:
            self._lent.pop(name, None)

    def remove_data_except(self, names: Iterable[str], replaced: Iterable[str]) -> None:
        """Remove the other data files. One that a redaction has `replaced` leaves an empty file behind.

        Git would take its copy for a rename, and two clones' copies for a conflict. It is no table, so that a query
        that was planned before the redaction fails instead of finding no rows.
        """
        emptied = set(map(self.location, replaced))
        for path in set(self.data.glob("*.parquet")).difference(map(self.location, names)):
            if path not in emptied:
                path.unlink()
            elif self.has_data(path.stem):
                with replacing(path, self.cache) as draft:
                    draft.write_bytes(b"")

    def has_data(self, name: str) -> bool:
        """Whether a data file is there, and has not been emptied."""
        path = self.location(name)
        return path.exists() and path.stat().st_size > 0

    def location(self, name: str) -> Path:
        return self.data / f"{name}.parquet"

    def checked(self, name: str) -> Path:
        """The path of a data file whose bytes still match its name. It is hashed once for each change."""
        if name in self._lent and self._lent[name].exists():
            return self._lent[name]
        path = self.location(name)
        if not self._is_sound(path):
            stamp = stamp_of(path)
            if not path.is_file():
                raise DamagedError(f"The data file {path} is missing. Restore it from git or a backup.")
            if content_name(path) != name:
                raise DamagedError(f"The data file {path} was changed or damaged. Restore it from git or a backup.")
            self._vouch_for(path, stamp)
        return path

    def know(self, name: str, fact: Hashable) -> None:
        """Remember, for other processes too, that a fact holds of a data file that was just checked or kept."""
        self._known.add(fact)
        path = self.location(name)
        if stamp := self._sound.get(path.name):
            with suppress(OSError), self._mark(path, stamp).open("ab") as mark:
                mark.write(f"{fact}\n".encode())

    def is_known(self, name: str, fact: Hashable) -> bool:
        """Whether a fact about a data file needs no check: it had one, or this process has just written the file."""
        if fact not in self._known and str(fact).encode() in self._facts(name):
            self._known.add(fact)
        return fact in self._known or name in self._lent

    def columns(self, name: str, read: Callable[[Path], list[str]]) -> list[str]:
        """The columns of a data file. They are noted beside it, since opening hundreds of files takes a second."""
        path = self.checked(name)
        if name not in self._columns:
            noted = [fact for fact in self._facts(name) if fact.startswith(b"[")]  # no other fact is a JSON list
            try:
                self._columns[name] = msgspec.json.decode(noted[-1] if noted else b"", type=list[str])
            except ValueError:
                self._columns[name] = read(path)
                self.know(name, msgspec.json.encode(self._columns[name]).decode())
        return self._columns[name]

    def _facts(self, name: str) -> list[bytes]:
        path = self.location(name)
        if stamp := stamp_of(path):
            with suppress(OSError):
                return self._mark(path, stamp).read_bytes().splitlines()
        return []

    def _is_sound(self, path: Path) -> bool:
        stamp = stamp_of(path)
        if stamp and self._sound.get(path.name) != stamp and self._mark(path, stamp).exists():
            self._sound[path.name] = stamp
        return stamp is not None and self._sound.get(path.name) == stamp

    def _vouch_for(self, path: Path, stamp: Stamp | None) -> None:
        if stamp:
            self._sound[path.name] = stamp
            with suppress(OSError):
                self._mark(path, stamp).touch()

    def _mark(self, path: Path, stamp: Stamp) -> Path:
        """A file that tells other processes the same. It means nothing in a copy of the workspace."""
        return self.cache / "-".join(("sound", path.name[:48], *(f"{part:x}" for part in stamp)))


def read_arrays(path: Path) -> list[NDArray[Any]]:
    """What `Folder.cached_arrays` wrote."""
    with np.load(path) as stored:
        return list(stored.values())


@cache
def _edition() -> str:
    """A value that changes with the code that fills the cache."""
    package = Path(__file__).parent.parent
    patterns = "*.py", "log/*.py", "revisions/*.py", "store/**/*.py"
    return repr([stamp_of(path) for pattern in patterns for path in sorted(package.glob(pattern))])


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


def _remove_unless_in_use(scratch: Path) -> None:
    from filelock import FileLock

    lock = scratch.with_suffix(".lock")
    if scratch.is_dir():
        with suppress(OSError):
            with FileLock(lock, timeout=0):
                _remove(scratch)
            _remove(lock)


def content_name(path: Path) -> str:
    return sha256_of(path)[:32]


def draft_name(path: Path) -> str:
    """The `content_name` of a file that this process has just written."""
    return sha256_of_draft(path)[:32]
