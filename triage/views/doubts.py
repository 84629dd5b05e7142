"""The question about a file whose reading is in doubt."""

from rich.text import Text

from triage.errors import ReadingInDoubtError
from triage.text import count, one_line
from triage.views.layout import ACCENT, QUIET, WARN, Cell, Lines, cell, grid, heading, paragraph

COLUMNS_SHOWN = 14


def doubt_lines(doubt: ReadingInDoubtError, width: int) -> Lines:
    """A line for each column, with what it was taken to be and its first rows. Then the question and its choices."""
    lines = [heading(doubt.source), Text()]
    if doubt.preview:
        rows: list[list[Cell]] = [
            [header, cell(role, ACCENT), *(cell(one_line(value, 30), QUIET) for value in values)]
            for header, role, *values in doubt.preview[:COLUMNS_SHOWN]
        ]
        header = ["column", "read as", *(f"row {number}" for number in range(1, len(rows[0]) - 1))]
        lines += grid(rows, "<" * len(header), width, header)
        if (more := len(doubt.preview) - COLUMNS_SHOWN) > 0:
            lines.append(cell(f"and {count(more, 'more column')}", QUIET))
        lines.append(Text())
    lines += paragraph(doubt.question, width, WARN)
    for number, choice in enumerate(doubt.choices, 1):
        text = Text.assemble((f"{number}  ", "bold"), one_line(choice.meaning), (f"  {one_line(choice.typed)}", QUIET))
        lines += paragraph(text, width, indent="  ")
    return [
        *lines,
        *paragraph(
            "Type a number. Or say what a column is, as in score=COLUMN, or type any import option.", width, QUIET
        ),
    ]
