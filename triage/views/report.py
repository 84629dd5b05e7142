"""A report as a file: `report_outline` says what it holds, and each format writes that."""

from pathlib import Path

from triage.views.report_html import as_html
from triage.views.report_markdown import as_markdown

__all__ = ["as_html", "as_markdown", "names_html"]


def names_html(path: str | Path) -> bool:
    return Path(path).suffix.lower() in (".html", ".htm")
