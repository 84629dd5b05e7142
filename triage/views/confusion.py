"""A run's classes as tables: the scores on each, the most confused pairs, and the confusion matrix."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text

from triage.records.confusion import ConfusedPair, Confusion
from triage.text import count, one_line
from triage.views.layout import ACCENT, BAD, GAP, QUIET, Cell, Lines, cell, fitted, grid, heading, paragraph
from triage.views.names import as_chosen, short_names

NO_CASES = "No case here has both a reference and a result."
_PAIRS_PRINTED = 10
_BAR = 10
_FIGURES = 32  # columns that precision, recall, F1 and the count take, with their gaps
_CORNER, _SHORT_CORNER = "reference ↓ output →", "output →"
_SCORES_HEADER = "  precision  recall     F1"
_SHORTEST_HEADER, _SCROLLING_CELL = 5, 13
_WIDEST_PRINTED = 160  # output to a file or a pipe has no width of its own


def _points(share: float | None) -> str:
    return "–" if share is None else f"{share * 100:.1f}"


def _bar(share: float) -> Text:
    filled = round(share * _BAR)
    return Text.assemble(("━" * filled, ACCENT), ("─" * (_BAR - filled), QUIET))


def _longest(names: Sequence[str]) -> int:
    return max((cell_len(one_line(name, 400)) for name in names), default=0)


def macro_line(found: Confusion) -> Text:
    figures = {"precision": found.macro_precision, "recall": found.macro_recall, "F1": found.macro_f1}
    line = Text(f"Macro average of {count(len(found.classes), 'class', 'classes')}:")
    for name, share in figures.items():
        line += Text.assemble((f"  {name} ", QUIET), (_points(share), "bold"))
    return line.append("  weighted" if found.weighted else "", QUIET)


def names_are_long(found: Confusion, width: int) -> bool:
    """Whether a sentence about two classes may need a second line."""
    return 2 * _longest(found.outputs) + 30 > width


def class_table(found: Confusion, width: int) -> Lines:
    """A header, then a line for each class. Whole names come first, then the commonest mistake, then a bar."""
    commonest = {pair.reference: pair for pair in reversed(found.pairs)}
    shown = found.outputs or [one.name for one in found.classes]
    room, longest = width - _FIGURES, max(_longest(shown), len("class"))
    name_width = min(longest, max(room * 3 // 5, room - longest - 8, 8))
    names = short_names(shown, name_width)
    has_bar = room >= name_width + max(longest + 6, 16) + _BAR + 2 * GAP
    mistake_width = room - name_width - GAP - (_BAR + GAP if has_bar else 0)
    digits = len(f"{found.pairs[0].cases:,}") if found.pairs else 0
    mistaken = short_names(found.outputs, max(mistake_width - digits - 1, 4))

    def mistake(name: str) -> Cell:
        if not (pair := commonest.get(name)) or mistake_width < 10:
            return ""
        return Text.assemble((f"{pair.cases:>{digits},} ", QUIET), mistaken[pair.output])

    rows: list[list[Cell]] = [
        [
            names[one.name],
            _points(one.precision) if one.given else cell(_points(one.precision), QUIET),
            _points(one.recall),
            cell(_points(one.f1), "bold"),
            _bar(one.f1) if has_bar else "",
            cell(f"{one.cases:,}", QUIET),
            mistake(one.name),
        ]
        for one in found.classes
    ]
    last = "most taken for" if found.pairs and mistake_width >= 10 else ""
    return grid(rows, "<>>>>><", width, ["class", "precision", "recall", "F1", "", "cases", last])


def pair_table(found: Confusion, pairs: Sequence[ConfusedPair], width: int) -> Lines:
    """A header, then a line for each pair."""
    header = ["reference", "output", "cases", "of class"]
    names = short_names(found.outputs, max((width - 21) // 2, 8))
    rows: list[list[Cell]] = [
        [names[pair.reference], names[pair.output], cell(f"{pair.cases:,}", "bold"), cell(f"{pair.share:.1%}", QUIET)]
        for pair in pairs
    ]
    return grid(rows, "<<>>", width, header)


class Matrix:
    """The confusion matrix, headed by class names. Where its columns do not all fit, it shows some at a time."""

    def __init__(self, found: Confusion, width: int, with_scores: bool = True) -> None:
        self._found, columns = found, max(len(found.outputs), 1)
        longest, longest_reference = _longest(found.outputs), _longest(found.references)
        for_counts = len(f"[{max(map(max, found.counts), default=0):,}]")
        narrowest = max(for_counts, min(longest, _SHORTEST_HEADER) + 1)
        widest = max(for_counts, longest + GAP)
        corner = _CORNER if len(_CORNER) + columns * widest < width else _SHORT_CORNER
        self._label_width = min(max(longest_reference, len(corner) + 1), max(width // 3, 12))
        room = width - self._label_width
        self.is_whole = columns * narrowest <= room
        self._cell_width = min(widest, room // columns if self.is_whole else max(for_counts, _SCROLLING_CELL))
        self._fit = max(1, room // self._cell_width)
        self._labels = short_names(found.references, self._label_width)
        self._headers = short_names(found.outputs, self._cell_width - 1)
        has_figures = with_scores and room - columns * self._cell_width >= len(_SCORES_HEADER)
        self._scores = {one.name: one for one in found.classes} if has_figures else {}

    @property
    def shows_scores(self) -> bool:
        """Whether there is room for each class's precision, recall and F1 beside it."""
        return bool(self._scores)

    def columns_around(self, column: int) -> range:
        columns = len(self._found.outputs)
        start = min(max(0, column - self._fit // 2), max(0, columns - self._fit))
        return range(start, min(columns, start + self._fit))

    def header(self, columns: range) -> Text:
        corner = _CORNER if self._label_width > len(_CORNER) else _SHORT_CORNER
        outputs = (self._headers[self._found.outputs[column]] for column in columns)
        names = (fitted(Text(name), self._cell_width, right=True) for name in outputs)
        figures = _SCORES_HEADER if self._scores else ""
        # Names end where the digits do, one column before the cursor's bracket.
        return Text.assemble(fitted(corner, self._label_width - 1), *names, " ", figures, style=QUIET)

    def line(self, row: int, columns: range, cursor: int | None = None) -> Text:
        reference = self._found.references[row]
        line = fitted(self._labels[reference], self._label_width)
        for column in columns:
            cases = self._found.counts[row][column]
            figure = f"{cases:,}" if cases else "·"
            style = Style.parse("bold" if row == column else BAD if cases else QUIET) + Style(meta={"column": column})
            line.append((f"[{figure}]" if column == cursor else f"{figure} ").rjust(self._cell_width), style)
        if one := self._scores.get(reference):
            line.append(f"{_points(one.precision):>11}{_points(one.recall):>8}").append(f"{_points(one.f1):>7}", "bold")
        return line


def confusion_lines(found: Confusion, width: int) -> Lines:
    lines = [heading(as_chosen(found.run, found.chosen), found.caption)]
    if not found.classes:
        return [*lines, Text(NO_CASES)]
    lines += [macro_line(found), Text(), *class_table(found, width)]
    if not found.references:
        return lines
    if pairs := found.pairs[:_PAIRS_PRINTED]:
        of_all = f"{len(pairs)} of {len(found.pairs):,} pairs" if len(pairs) < len(found.pairs) else ""
        lines += [Text(), heading("Most confused", of_all), *pair_table(found, pairs, width)]
    matrix, columns = Matrix(found, min(width, _WIDEST_PRINTED), with_scores=False), range(len(found.outputs))
    if not matrix.is_whole:
        advice = "The matrix is too wide to print. It is in --json, and under C in `triage open`."
        return [*lines, Text(), *paragraph(advice, width, QUIET)]
    rows = (matrix.line(row, columns) for row in range(len(found.references)))
    return [*lines, Text(), matrix.header(columns), *rows]
