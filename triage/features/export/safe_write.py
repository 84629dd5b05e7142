"""Writing outside the workspace without overwriting other people's files."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from triage.errors import TriageError
from triage.files import replacing, sha256_of
from triage.repository import Repository
from triage.views import hints


def write_text(repo: Repository, to: str | Path, text: str, *, force: bool = False) -> None:
    """Write one text file with `writing_safely`."""
    write_files(repo, {Path(to).expanduser(): text.encode()}, force)


def write_files(repo: Repository, contents: dict[Path, bytes], force: bool) -> None:
    """Write several files with `writing_safely`, each replaced in one step."""
    with writing_safely(repo, list(contents), force):
        for path, content in contents.items():
            with replacing(path) as draft:
                draft.write_bytes(content)


@contextmanager
def writing_safely(repo: Repository, paths: Sequence[Path], force: bool) -> Iterator[None]:
    """Refuse to overwrite anything but what an earlier export wrote there, unchanged since."""
    for path in paths:
        if path.stem == "-" or path.is_symlink() or (path.exists() and not path.is_file()):
            raise TriageError(f"{path} is not a plain file. Give the name of a file to write.")
        if path.resolve().is_relative_to(repo.path.resolve()):
            raise TriageError(f"{path} is inside the workspace. Write it somewhere else.")
        if path.exists() and not force and not _mark_of(repo, path).exists():
            raise TriageError(
                f"{path} exists, and triage did not write it or it has been edited since. {hints.OVERWRITE}"
            )
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
    yield
    for path in paths:
        _mark_of(repo, path).touch()


def _mark_of(repo: Repository, path: Path) -> Path:
    digest = hashlib.sha256(f"{path.resolve()!a}{sha256_of(path)}".encode()).hexdigest()
    return repo.folder.cache / f"exported-{digest[:32]}"
