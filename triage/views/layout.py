"""Columns, names and paragraphs that fit a width. Outside text goes in as `Text`, never as markup."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from io import StringIO

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from triage.text import one_line, visible

# Terminal colours, so that they follow the user's palette and each theme. No meaning rests on them alone.
GOOD, BAD, WARN, ACCENT, QUIET = "green", "red", "yellow", "cyan", "dim"
GAP = 2
LONG_NAME = 24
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
    cells = [[cell(value, QUIET) for value in header]] * bool(header) + [[cell(value) for value in row] for row in rows]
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


def paragraph(text: Cell, width: int, style: str = "", indent: str = "") -> Lines:
    body = text if isinstance(text, Text) else Text(visible(text), style)
    return [Text.assemble(indent, line) for line in body.wrap(MEASURER, max(width - cell_len(indent), 8))]


def heading(title: str, detail: str = "") -> Text:
    return Text.assemble((one_line(title), "bold"), (f"  {one_line(detail, 400)}" if detail else "", QUIET))


def plain_names(names: Sequence[str], width: int = 0) -> dict[str, str]:
    """Without a maker's prefix, then without a date, until all fit or nothing more can be spared."""
    spellings = {name: one_line(name, 400) for name in names}
    for spare in (r"^[A-Za-z-]+[_/]+(?=[A-Za-z]+[-.\d].{3})", r"[-_]\d{4}-?\d\d-?\d\d$"):
        if max(map(cell_len, spellings.values()), default=0) > width:
            trimmed = {name: re.sub(spare, "", spelling) for name, spelling in spellings.items()}
            uses = Counter(trimmed.values())
            spellings = {name: short if uses[short] == 1 else spellings[name] for name, short in trimmed.items()}
    return spellings


def short_names(names: Sequence[str], width: int) -> dict[str, str]:
    """Names cut to a width so that no two look the same: at the end, else in the middle, else where they agree."""
    spellings = plain_names(names, width)
    short = {name: fitted(spelling, width).plain.rstrip() for name, spelling in spellings.items()}
    for alike in _alike(short):
        short |= {name: _middle_cut(spellings[name], width) for name in alike}
    for alike in _alike(short):
        columns = zip(*(spellings[name] for name in alike), strict=False)
        start = max(0, next((at for at, letters in enumerate(columns) if len(set(letters)) > 1), 0) - width // 3)
        short |= {name: fitted("…" * bool(start) + spellings[name][start:], width).plain.rstrip() for name in alike}
    for alike in _alike(short):
        short |= {
            name: f"{_middle_cut(short[name], width - len(str(place)) - 1)}#{place}"
            for place, name in enumerate(alike, 1)
        }
    return short


def _alike(short: dict[str, str]) -> list[list[str]]:
    names = defaultdict(list)
    for name, spelling in short.items():
        names[spelling].append(name)
    return [alike for alike in names.values() if len(alike) > 1]


def with_plain_names(text: str, names: Sequence[str]) -> str:
    """A sentence about runs, for a narrow screen."""
    spellings = plain_names(names, LONG_NAME)
    pattern = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(pattern, lambda name: spellings[name[0]], text) if names else text


def _middle_cut(name: str, width: int) -> str:
    kept = width - 1
    shown = name
    while cell_len(shown) > width and kept > 0:
        tail = kept // 2
        shown, kept = f"{name[: kept - tail]}…{name[len(name) - tail :]}", kept - 1
    return shown


def moment(time: str) -> str:
    """A UTC time from the log, to the minute."""
    return time[:16].replace("T", " ")
