"""The start of a long log as the cache keeps it, so that a command reads and replays only what came after.

A checkpoint holds a digest of the bytes that it was made from, and counts only while the log starts with them.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from msgspec import Raw, Struct

from triage.log.entries import Entry, decode_checked_before
from triage.log.history import History, PackedHistory
from triage.log.packed import PackedList

_DIGEST_BYTES = 32


class Cache(Protocol):
    """The part of `store.Folder` that the log uses."""

    def if_cached(self, kind: str, key: object) -> Path | None: ...

    def cache_anew(self, kind: str, key: object, write: Callable[[Path], object]) -> Path: ...


class Checkpoint(Struct, frozen=True):
    size: int  # of the part of the log that it stands for, in bytes
    lines: int
    digest: str
    starts: list[int]  # by position in the history, where the entry's line starts
    history: PackedHistory
    legible: Raw  # the digests of the typed texts that are not blanked
    state: Raw  # after all but the last few entries, which leaves room for undo

    def history_in(self, data: bytes) -> History:
        """The history, with each entry left in the log's bytes until something reads it."""
        decoded: dict[int, Entry] = {}

        def entry_at(start: Any) -> Any:
            if type(start) is not int:
                return start
            if start not in decoded:
                decoded.setdefault(start, decode_checked_before(data[start : data.index(b"\n", start)]))
            return decoded[start]

        return History.unpacked(self.history, PackedList(self.starts.copy(), entry_at, self.digest, len(self.starts)))


def digest_of(data: bytes, size: int) -> str:
    return hashlib.sha256(memoryview(data)[:size]).hexdigest()


def read_cached(cache: Cache, kind: str, key: object) -> bytes:
    """What `write_cached` wrote, or nothing if it is gone or has changed."""
    with suppress(OSError):
        if path := cache.if_cached(kind, key):
            with path.open("rb", buffering=0) as file:
                digest, packed = file.read(_DIGEST_BYTES), file.readall()
            if hashlib.sha256(packed).digest() == digest:
                return packed
    return b""


def write_cached(cache: Cache, kind: str, key: object, packed: bytes) -> Path:
    return cache.cache_anew(kind, key, lambda path: path.write_bytes(hashlib.sha256(packed).digest() + packed))
