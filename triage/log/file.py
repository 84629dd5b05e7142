"""The log on disk: reading what is new, and appending under a lock."""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from msgspec import Raw, msgpack

from triage.errors import DamagedError, TriageError
from triage.files import Stamp, replacing, stamp_of
from triage.log.checkpoint import Cache, Checkpoint, digest_of, read_cached, write_cached
from triage.log.entries import Entry, Reader, encode, is_json
from triage.log.events import CasesRedacted, redactable_texts
from triage.log.history import History

if TYPE_CHECKING:
    from filelock import BaseFileLock

LOCK_SECONDS = 120
_CONFLICT_MARKERS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")
_TAIL = 256  # bytes that must still be in their place for a longer file to count as the same one, continued


class LogFile:
    """The log's file. It reads only what was added since the last read, or since the checkpoint."""

    def __init__(self, root: Path, warn: Callable[[str], None], cache: Cache) -> None:
        self.path = root / "decisions.jsonl"
        self.torn_path = root / "torn-lines.txt"
        self.history = History()
        self.checkpoint: Checkpoint | None = None  # while `history` is that one's, with entries added at its end
        self._loaded: Checkpoint | None = None  # what was not read again. The next two are about the other lines.
        self._legible: set[str] = set()  # digests of the typed texts that stand in the file, in any copy of a line
        self._starts: dict[str, int] = {}  # by entry, where its line starts
        self._whole = b""  # the file, if the last read was from its start
        self._warn, self._cache = warn, cache
        self._stamp: Stamp | None = None  # of the file when it was last read without a fault
        self._offset = self._lines = 0
        self._tail = self._torn = self._reported = b""

    @cached_property
    def _lock(self) -> "BaseFileLock":
        from filelock import FileLock

        return FileLock(self.path.with_name("lock"))

    @contextmanager
    def locked(self) -> Iterator[None]:
        from filelock import Timeout

        try:
            held = self._lock.acquire(timeout=LOCK_SECONDS, poll_interval=0.005)
        except Timeout:
            raise TriageError("Another triage is still writing to this workspace. Try again when it ends.") from None
        with held:
            yield

    def read(self) -> History:
        """The history, brought up to date. It is a new object unless entries were only added at its end."""
        stamp = stamp_of(self.path)
        if stamp is None:
            if self.history.entries or any(self.path.parent.glob("data/*.parquet")):
                raise DamagedError(f"{self.path} is missing. Restore it from git or a backup.")
        elif stamp != self._stamp:
            with self.path.open("rb") as file:
                continued = self._continues(file, stamp)
                self.forget()  # so that a fault or an interruption below is met again by the next read
                if continued:
                    self._whole = b""
                    self._take(self.history, file.read())
                else:
                    file.seek(0)
                    self._read_whole(file.read())
            self._stamp = stamp
            self._report_torn()
        return self.history

    def forget(self) -> None:
        """Make the next read start from the first line."""
        self._stamp = None

    def _continues(self, file: BinaryIO, stamp: Stamp) -> bool:
        if not self._stamp or stamp.inode != self._stamp.inode or stamp.size <= self._offset:
            return False
        file.seek(self._offset - len(self._tail))
        return file.read(len(self._tail)) == self._tail

    def _read_whole(self, data: bytes) -> None:
        packed = self.cached("log", "")
        checkpoint = msgpack.decode(packed, type=Checkpoint) if packed else None
        if checkpoint and digest_of(data, checkpoint.size) != checkpoint.digest:
            checkpoint = None
        self.checkpoint = self._loaded = checkpoint
        self._whole, self._legible, self._starts = data, set(), {}
        self._offset, self._lines = (checkpoint.size, checkpoint.lines) if checkpoint else (0, 0)
        self._tail = data[max(0, self._offset - _TAIL) : self._offset]
        self._take(checkpoint.history_in(data) if checkpoint else History(), data[self._offset :])

    def _take(self, history: History, data: bytes) -> None:
        """Make `history`, with the lines that follow its own, the log's history."""
        reader = Reader(self._legible)
        entries = self._parse(reader, data)
        if reader.blanks:
            _refuse_unlogged([*history.entries, *entries], reader.blanks)
        for taken, entry in enumerate(entries):
            if entry.parents != history.heads:
                history, self.checkpoint = History([*history.entries, *entries[taken:]]), None
                break
            history.add(entry)
        self.history = history

    def _parse(self, reader: Reader, data: bytes) -> list[Entry]:
        entries, lines, start = [], data.split(b"\n"), self._offset
        # Only a last line that lacks its end, and is no whole record, can be what a crash left.
        self._torn = lines[-1] if lines[-1].strip() and not is_json(lines[-1]) else b""
        for number, line in enumerate(lines[:-1] if self._torn else lines, self._lines + 1):
            try:
                if line and not line.isspace():
                    entries.append(reader.checked(line))
                    self._starts[entries[-1].id] = start
                start += len(line) + 1
            except ValueError as error:
                if line.startswith(_CONFLICT_MARKERS):
                    raise DamagedError(
                        f"{self.path.name}, line {number} is a git conflict marker. Keep both sides of the merge: "
                        "delete only the lines that start with <<<<<<<, |||||||, ======= or >>>>>>>, "
                        "then run `triage verify` and commit."
                    ) from None
                raise DamagedError(
                    f"{self.path.name}, line {number} is damaged: {error}. Restore it from git or a backup."
                ) from None
        end = len(data) - len(self._torn)
        self._offset, self._lines = self._offset + end, self._lines + len(lines) - 1
        self._tail = (self._tail + data[max(0, end - _TAIL) : end])[-_TAIL:]
        return entries

    def has_legible(self, digests: Collection[str]) -> bool:
        """Whether any of some typed texts still stands in the file, in any copy of a line."""
        return not self._all_legible().isdisjoint(digests)

    def _all_legible(self) -> set[str]:
        return self._legible.union(msgpack.decode(self._loaded.legible).split() if self._loaded else ())

    @property
    def can_make_checkpoint(self) -> bool:
        """Whether the last read was of the whole file, and that ended with a whole line."""
        return self._whole.endswith(b"\n")

    def make_checkpoint(self, state: bytes) -> Checkpoint:
        """Leave what was just read in the cache, with a packed state that replay can go on from."""
        by_id, loaded = self._starts, self._loaded
        if loaded:
            by_id = dict(zip(msgpack.decode(loaded.history.position.keys), loaded.starts, strict=True)) | by_id
        self.checkpoint = Checkpoint(
            size=self._offset,
            lines=self._lines,
            digest=digest_of(self._whole, self._offset),
            starts=[by_id[entry_id] for entry_id in self.history.position],
            history=self.history.packed(),
            legible=Raw(msgpack.encode(" ".join(self._all_legible()))),
            state=Raw(state),
        )
        self.cache("log", "", msgpack.encode(self.checkpoint))
        return self.checkpoint

    def cached(self, kind: str, key: object) -> bytes:
        return read_cached(self._cache, kind, key)

    def cache(self, kind: str, key: object, packed: bytes) -> None:
        """Keep something that was worked out from the file, if there is room. It may hold typed text."""
        with suppress(OSError):
            path = write_cached(self._cache, kind, key, packed)
            # A redaction replaces the file and then empties the cache, and may have done both since the read.
            if not self._stamp or self.path.stat().st_ino != self._stamp.inode:
                path.unlink()

    def _report_torn(self) -> None:
        if self._torn and self._torn != self._reported and not self._being_written():
            self._reported = self._torn
            self._warn(f"The last line of {self.path.name} is torn, as after a crash. It was never confirmed.")

    def _being_written(self) -> bool:
        """Readers take no lock, so they can meet a line that another process is halfway through."""
        try:
            with self._lock.acquire(timeout=0):
                return stamp_of(self.path) != self._stamp
        except OSError as error:
            return isinstance(error, TimeoutError)

    def append(self, entry: Entry) -> None:
        """Add an entry and sync it. The caller holds the lock, and has read since taking it."""
        if self._torn:
            with self.torn_path.open("ab") as aside:
                aside.write(self._torn + b"\n")
            os.truncate(self.path, self._offset)
            self._warn(f"The torn line was set aside in {self.torn_path.name}.")
        line = encode(entry) if self._tail[-1:] in (b"", b"\n") else b"\n" + encode(entry)
        with self.path.open("ab", buffering=0) as file:
            end = file.tell()
            try:
                while line:
                    line = line[file.write(line) :]
                os.fsync(file.fileno())
            except BaseException:
                with suppress(OSError):  # what stays is a torn line
                    file.truncate(end)
                raise

    def rewrite(self, drafts: Path) -> None:
        """Write the entries again as they now stand in memory, which is how redaction blanks typed text."""
        with replacing(self.path, drafts) as draft, draft.open("wb") as file:
            file.writelines(map(encode, self.history.entries))
        self.forget()


def _refuse_unlogged(entries: list[Entry], blanks: set[str]) -> None:
    redactions = (entry.event for entry in entries if isinstance(entry.event, CasesRedacted))
    if unlogged := blanks.difference(*(redaction.blanked for redaction in redactions)):
        entry = next(entry for entry in entries if any(text.digest in unlogged for text in redactable_texts(entry)))
        raise DamagedError(
            f"decisions.jsonl: the text of entry {entry.id[:8]} was blanked, and no redaction says so. "
            "Restore it from git or a backup."
        )
