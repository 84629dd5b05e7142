"""An output with its differences from the reference marked. The marks can be read without colour."""

import re

from rich.text import Text

from triage.records.cases import Case, Piece
from triage.text import one_line, visible
from triage.views.layout import BAD, GOOD, QUIET, WARN

MOST_LISTED = 12  # labels or fields, unless the whole case is asked for
DIGITS = 5  # of a predicted number at a glance
_LONG_NUMBER = re.compile(r"(?<![\d.,])\d+\.\d{3,}")


def rounded(case: Case, text: str) -> str:
    """A reference or output with fewer decimals, where outputs are scored by how far off they are."""
    if not any(piece.kind == "error" for result in case.results for piece in result.comparison):
        return text
    return _LONG_NUMBER.sub(lambda found: min(found[0], _few_digits(float(found[0])), key=len), text)


def _few_digits(number: float) -> str:
    return f"{number:.1f}" if number >= 10 ** (DIGITS - 1) else f"{number:.{DIGITS}g}"


def compared(output: Text, pieces: list[Piece], layout: str, whole: bool) -> Text:
    """`output` is how the result would be shown without a comparison."""
    if layout == "ranking":
        return _ranking(pieces, whole)
    if layout in ("words", "characters"):
        return Text(" " if layout == "words" else "").join(map(_edit, pieces))
    remarks = [
        _listed("off by", pieces, "error", QUIET, whole),
        _listed("missing", pieces, "missing", WARN, whole),
        _listed("extra", pieces, "extra", BAD, whole),
    ]
    return Text("\n" if "\n" in output.plain else "  ").join([output, *filter(None, remarks)])


def _edit(piece: Piece) -> Text:
    """As `git diff --word-diff` marks what the output lacks and what it adds."""
    text = visible(piece.text)
    if piece.kind == "missing":
        return Text.assemble((f"[-{text}-]", WARN))
    return Text.assemble((f"{{+{text}+}}", BAD) if piece.kind == "extra" else text)


def _ranking(pieces: list[Piece], whole: bool) -> Text:
    """Each hit has its place. Far down the list, only the hits are shown."""
    shown = []
    ranked = [piece for piece in pieces if piece.kind != "missing"]
    for place, piece in enumerate(ranked, 1):
        if piece.kind == "hit":
            shown.append(Text(f"✓{place}:{one_line(piece.text)}", f"bold {GOOD}"))
        elif whole or place <= MOST_LISTED:
            shown.append(Text(one_line(piece.text), QUIET))
        elif shown[-1].plain != "…":
            shown.append(Text("…", QUIET))
    return Text("  ").join([*shown, *filter(None, [_listed("missing", pieces, "missing", WARN, whole)])])


def _listed(label: str, pieces: list[Piece], kind: str, style: str, whole: bool) -> Text:
    items = [one_line(piece.text, 2_000 if whole else 80) for piece in pieces if piece.kind == kind]
    if not whole and len(items) > MOST_LISTED:
        items = [*items[:MOST_LISTED], f"and {len(items) - MOST_LISTED:,} more"]
    return Text.assemble((f"{label} ", QUIET), (", ".join(items), style)) if items else Text()
