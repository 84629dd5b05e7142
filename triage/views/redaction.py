"""What a redaction would blank besides its cases."""

from rich.text import Text

from triage.records.decisions import Mention
from triage.text import listed, one_line
from triage.views.layout import QUIET, paragraph


def redaction_preview(mentions: list[Mention], width: int) -> list[Text]:
    erased = "This would erase the cases' inputs and outputs, their rare labels, and what was typed about them."
    others = mention_lines(mentions, width) if mentions else paragraph("There is no other typed text to show.", width)
    return [*paragraph(erased, width), *others]


def mention_lines(mentions: list[Mention], width: int) -> list[Text]:
    lines = paragraph("This typed text mentions it too, and will be blanked:", width)
    for mention in mentions:
        why = f"shares {listed(mention.shares)}" if mention.shares else "quotes it"
        line = Text.assemble(
            (f"{mention.entry[:8]}  ", QUIET),
            one_line(mention.text, 400),
            (f" · {one_line(mention.author)} · {one_line(why)}", QUIET),
        )
        lines += paragraph(line, width)
    return lines
