"""Writing outside the workspace without overwriting other people's files."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from triage.errors import TriageError
from triage.files import replacing, sha256_of
from triage.workspace.core import Core


class Claiming(Core):
    def write_text(self, to: str | Path, text: str, *, force: bool = False) -> None:
        """Write a report, with the same care for existing files as an export."""
        self._write_files({Path(to).expanduser(): text.encode()}, force)

    def _write_files(self, contents: dict[Path, bytes], force: bool) -> None:
        with self._claiming(list(contents), force):
            for path, content in contents.items():
                with replacing(path) as draft:
                    draft.write_bytes(content)

    @contextmanager
    def _claiming(self, paths: Sequence[Path], force: bool) -> Iterator[None]:
        """Refuse to overwrite anything but what an earlier export wrote there, unchanged since."""
        for path in paths:
            if path.stem == "-" or path.is_symlink() or (path.exists() and not path.is_file()):
                raise TriageError(f"{path} is not a plain file. Give the name of a file to write.")
            if path.resolve().is_relative_to(self.path.resolve()):
                raise TriageError(f"{path} is inside the workspace. Write it somewhere else.")
            if path.exists() and not force and not self._mark_of(path).exists():
                raise TriageError(
                    f"{path} exists, and is not as triage wrote it. Choose another name, or overwrite it with --force."
                )
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
        yield
        for path in paths:
            self._mark_of(path).touch()

    def _mark_of(self, path: Path) -> Path:
        digest = hashlib.sha256(f"{path.resolve()!a}{sha256_of(path)}".encode()).hexdigest()
        return self._folder.cache / f"exported-{digest[:32]}"
