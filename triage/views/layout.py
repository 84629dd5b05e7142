"""Columns, names and paragraphs that fit a width. Outside text goes in as `Text`, never as markup."""

import re
from collections.abc import Sequence
from io import StringIO

from rich.cells import cell_len
from rich.console import Console
from rich.style import Style
from rich.text import Text

from triage.text import one_line, visible

# Terminal colours, so that they follow the user's palette and each theme. No meaning rests on them alone.
GOOD, BAD, WARN, ACCENT, QUIET = "green", "red", "yellow", "cyan", "dim"
GAP = 2
COMMAND = Style(meta={"command": True})  # marks a command in one of our sentences, and never in a case's text
_COMMAND = re.compile(r"`triage\b[^`]*`")
_GLUE = "\U000f0000"  # stands for a command's spaces while lines are broken
Cell = str | Text
Lines = list[Text]

MEASURER = Console(file=StringIO(), markup=False, emoji=False, highlight=False)


def cell(value: Cell, style: str = "") -> Text:
    return value if isinstance(value, Text) else Text(one_line(value, 400), style, end="")


def fitted(value: Cell, width: int, right: bool = False) -> Text:
    text = cell(value).copy()
    text.truncate(max(width, 0), overflow="ellipsis")
    padding = " " * (width - text.cell_len)
    return Text.assemble(padding, text) if right else Text.assemble(text, padding)


def grid(rows: Sequence[Sequence[Cell]], aligns: str, width: int, header: Sequence[str] = ()) -> Lines:
    """One line for each row. `aligns` has `<` or `>` for each column; the widest `<` columns give way first."""
    cells = [[cell(value) for value in row] for row in rows]
    if header:
        cells.insert(0, [cell(value, QUIET) for value in header])
    widths = [max((row[column].cell_len for row in cells), default=0) for column in range(len(aligns))]
    yielding = [column for column, align in enumerate(aligns) if align == "<"]
    for _ in range(sum(widths) + GAP * (sum(map(bool, widths)) - 1) - width if yielding else 0):
        widest = max(yielding, key=widths.__getitem__)
        widths[widest] -= widths[widest] > 4
    lines = [
        Text(" " * GAP).join(
            fitted(*column[:2], column[2] == ">") for column in zip(row, widths, aligns, strict=True) if column[1]
        )
        for row in cells
    ]
    for line in lines:
        line.rstrip()
    return lines


def sentence(words: str, style: str = "") -> Text:
    """Our own words, with the commands in them marked."""
    text = Text(visible(words), style)
    for found in _COMMAND.finditer(text.plain):
        text.stylize(COMMAND, *found.span())
    return text


def paragraph(text: Cell, width: int, style: str = "", indent: str = "") -> Lines:
    """Text broken into lines. A command that fits on a line is not broken, so that it can be pasted."""
    body, room = text if isinstance(text, Text) else sentence(text, style), max(width - cell_len(indent), 8)
    commands = [body.plain[span.start : span.end] for span in body.spans if span.style is COMMAND]
    if not commands:
        return [Text.assemble(indent, line) for line in body.wrap(MEASURER, room)]
    body = body.copy()
    for command in (command for command in commands if cell_len(command) < room):
        body.plain = body.plain.replace(command, command.replace(" ", _GLUE))
    lines = [Text.assemble(indent, line) for line in body.wrap(MEASURER, room)]
    for line in lines:
        line.plain = line.plain.replace(_GLUE, " ")
    return lines


def heading(title: str, detail: str = "") -> Text:
    return Text.assemble((one_line(title), "bold"), (f"  {one_line(detail, 400)}" if detail else "", QUIET))


def moment(time: str) -> str:
    """A UTC time from the log, to the minute."""
    return time[:16].replace("T", " ")
