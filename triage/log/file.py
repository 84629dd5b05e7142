"""The log on disk: reading what is new, and appending under a lock."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from triage.errors import DamagedError, TriageError
from triage.files import replacing, sync_folder
from triage.log.entries import Entry, Reader, encode
from triage.log.events import Redact, typed_in
from triage.log.history import History

if TYPE_CHECKING:
    from filelock import BaseFileLock

LOCK_SECONDS = 120


class LogFile:
    def __init__(self, root: Path, warn: Callable[[str], None]) -> None:
        self.path = root / "decisions.jsonl"
        self.torn_path = root / "torn-lines.txt"
        self.history = History()
        self.repeats: list[Entry] = []  # second copies of entries, as a merge leaves them
        self._warn = warn
        self._stamp: tuple[int, ...] = ()
        self._offset = self._lines = 0
        self._last_line = self._torn = b""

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

    def _current_stamp(self) -> tuple[int, ...]:
        with suppress(FileNotFoundError):
            status = self.path.stat()
            return status.st_ino, status.st_size, status.st_mtime_ns
        return ()

    def read(self) -> History:
        """The history, brought up to date. It is a new object unless entries were only added at its end."""
        stamp = self._current_stamp()
        if stamp == self._stamp:
            return self.history
        if not stamp:
            raise DamagedError(f"{self.path} is gone. Restore it from git or a backup.")
        with self.path.open("rb") as file:
            file.seek(self._offset - len(self._last_line))
            grew = stamp[:1] == self._stamp[:1] and stamp[1] > self._offset
            grew = grew and file.read(len(self._last_line)) == self._last_line
            if not grew:
                file.seek(0)
                self._stamp, self._offset, self._lines, self._last_line = (), 0, 0, b""
            self._take(self._parse(file.read()), grew)
        self._stamp = stamp
        return self.history

    def _parse(self, data: bytes) -> list[Entry]:
        lines = data.split(b"\n")
        entries, torn, reader = [], b"", Reader()
        for number, line in enumerate(lines, self._lines + 1):
            if not line.strip():
                continue
            try:
                entries.append(reader.checked(line))
            except (ValueError, msgspec.DecodeError) as error:
                if number < self._lines + len(lines) or _is_json(line):
                    raise DamagedError(
                        f"{self.path.name}, line {number} is damaged: {error}. Restore it from git or a backup."
                    ) from None
                torn = line
        if reader.blanks:
            self._refuse_unlogged_blanks(entries, reader.blanks)
        if torn and torn != self._torn:
            self._warn(f"The last line of {self.path.name} is torn, as after a crash. It was never confirmed.")
        whole = data[: len(data) - len(torn)]
        self._torn, self._offset, self._lines = torn, self._offset + len(whole), self._lines + len(lines) - 1
        self._last_line = (self._last_line + whole[-256:])[-256:]
        return entries

    def _refuse_unlogged_blanks(self, entries: list[Entry], blanks: set[str]) -> None:
        events = (entry.event for entry in (*self.history.entries, *entries))
        if unlogged := blanks.difference(*(event.blanked for event in events if isinstance(event, Redact))):
            entry = next(entry for entry in entries if any(text.digest in unlogged for text in typed_in(entry)))
            raise DamagedError(
                f"{self.path.name}: the text of entry {entry.id[:8]} was blanked, and no redaction says so. Restore it from git or a backup."
            )

    def _take(self, entries: list[Entry], grew: bool) -> None:
        if grew:
            for taken, entry in enumerate(entries):
                if entry.parents != self.history.heads:
                    entries = [*self.history.entries, *self.repeats, *entries[taken:]]
                    break
                self.history.add(entry)
            else:
                return
        self._stamp = ()  # so that a fault found now is found again by the next read
        self.history = history = History(entries)
        self.repeats = [entry for entry in entries if history.entries[history.position[entry.id]] is not entry]

    def append(self, entry: Entry) -> None:
        """Add an entry and sync it. The caller holds the lock, and has read since taking it."""
        created = not self._stamp
        if self._torn:
            with self.torn_path.open("ab") as aside:
                aside.write(self._torn + b"\n")
            self._warn(f"The torn line was set aside in {self.torn_path.name}.")
        line = encode(entry) if self._last_line[-1:] in (b"", b"\n") else b"\n" + encode(entry)
        with self.path.open("ab", buffering=0) as file:
            file.truncate(self._offset)
            try:
                while line:
                    line = line[file.write(line) :]
                os.fsync(file.fileno())
            except BaseException:
                file.truncate(self._offset)
                raise
        if created:
            sync_folder(self.path.parent)

    def rewrite(self, drafts: Path) -> None:
        """Write the entries again as they now stand in memory, which is how redaction blanks typed text."""
        with replacing(self.path, drafts) as draft:
            draft.write_bytes(b"".join(map(encode, self.history.entries)))
        self._stamp = ()


def _is_json(line: bytes) -> bool:
    try:
        msgspec.json.decode(line)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return False
    return True
