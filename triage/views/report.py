"""A report as a file: `report_outline` says what it holds, and each format writes that."""

from triage.views.report_html import as_html
from triage.views.report_markdown import as_markdown

__all__ = ["as_html", "as_markdown"]
