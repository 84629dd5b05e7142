"""Writing files so that a crash leaves the old content or the new, never a part."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple


class Stamp(NamedTuple):
    """Differs after any write, and in any copy: no program can set a file's inode or time of change."""

    inode: int
    size: int
    modified: int
    changed: int


def stamp_of(path: Path) -> Stamp | None:
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    return Stamp(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def settings_file() -> Path:
    """Where this user's own settings are, which no workspace can change."""
    from platformdirs import user_config_path

    return Path(os.environ.get("TRIAGE_CONFIG") or user_config_path("triage") / "config.toml")


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def sha256_of_draft(path: Path) -> str:
    """`sha256_of` a file that this process wrote. It is read once, however often it is asked about."""
    return _sha256_as_it_stands(path, stamp_of(path))


@lru_cache(maxsize=8)
def _sha256_as_it_stands(path: Path, stamp: Stamp | None) -> str:
    return sha256_of(path)


def sync_folder(folder: Path) -> None:
    """Make a new name in `folder` durable. Windows has no such call, and needs none."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def sync_file(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def move_durably(source: Path, target: Path) -> None:
    sync_file(source)
    source.replace(target)
    sync_folder(target.parent)


@contextmanager
def replacing(target: Path, drafts: Path | None = None) -> Iterator[Path]:
    """A path to write to, which takes the place of `target` only if the block succeeds."""
    draft = (drafts or target.parent) / f".{os.urandom(6).hex()}-{target.name}"
    try:
        yield draft
        move_durably(draft, target)
    finally:
        draft.unlink(missing_ok=True)
