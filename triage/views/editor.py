"""Long text in the user's own editor."""

import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

from triage.errors import TriageError


def edit_text(text: str) -> str:
    """The text as the user saved it. The file is private, and gone when this returns."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if os.name == "nt" else "vi")
    with tempfile.TemporaryDirectory(prefix="triage-") as folder:
        path = Path(folder) / "triage.md"
        path.write_text(text, encoding="utf-8", errors="replace")
        try:
            subprocess.run([*shlex.split(editor, posix=os.name != "nt"), str(path)], check=True)
        except (OSError, ValueError, subprocess.CalledProcessError):
            raise TriageError(f"The editor {editor!r} did not finish. Name another in $EDITOR.") from None
        return path.read_text(encoding="utf-8", errors="replace")


def edit_sections(sections: dict[str, str]) -> dict[str, str]:
    edited = edit_text("".join(f"# {name}\n\n{text}\n\n" for name, text in sections.items()))
    _, *parts = re.split(rf"(?m)^# ({'|'.join(sections)})[ \t]*$", edited)
    return dict(zip(parts[::2], parts[1::2], strict=True))
