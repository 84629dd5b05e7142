"""One case with every run's output."""

from dataclasses import replace
from itertools import zip_longest
from string import ascii_uppercase

from rich.text import Text

from triage.decision_kinds import KINDS
from triage.records.cases import Case
from triage.text import listed, one_line, visible
from triage.views.answers import SHORT, Look, answer_lines, answers_of, labelled, mark_of, who
from triage.views.bulk import is_bulk
from triage.views.comparison import rounded
from triage.views.layout import (
    ACCENT,
    QUIET,
    WARN,
    Lines,
    cell,
    fitted,
    moment,
    paragraph,
)
from triage.views.prose import as_prose
from triage.views.since import history_lines


def case_lines(case: Case, width: int, look: Look) -> Lines:
    lines = [
        *paragraph(_facts(case, look), width),
        *(() if look.blind else history_lines(case, width)),
        *(paragraph(case.why, width, QUIET) if case.why and not look.blind else ()),
        Text(),
    ]
    if case.sealed:
        lines += [
            *paragraph("Sealed in the holdout. Its text stays hidden until it is revealed or promoted.", width, WARN),
            Text(),
        ]
    elif case.input is not None:
        lines += [*_folded(paragraph(look.read(case.input), width), look), Text()]
    for letter, choice, right in _choices(case):
        lines += labelled(
            Text(f"{'→' if right else ' '} {letter}", "bold" if right else QUIET),
            Text(visible(choice[:2_000]), "bold" if right else ""),
            width,
            5,
        )
    if case.choices:
        lines.append(Text())
    if case.references:
        reference = Text(", " if case.joins_references else "  or  ", QUIET).join(
            look.read(answer if look.whole else rounded(case, answer)) for answer in case.references
        )
        reference.stylize("not dim bold" if len(reference) <= SHORT else "not dim")
        if case.references != case.imported_references and case.imported_references:
            reference.append(f"  (was {one_line(listed(case.imported_references), SHORT)})", QUIET)
        lines += labelled(Text("Reference", QUIET), reference, width)
    if case.suggestion:
        lines += labelled(Text("Likely", QUIET), Text(one_line(case.suggestion), f"bold {ACCENT}"), width)
    lines += answer_lines(case, width, look)
    return lines + _trail(case, width, look)


def _choices(case: Case) -> list[tuple[str, str, bool]]:
    """Each choice's name and text, and whether it is right. They are numbered if the references count them."""
    if case.first_choice is not None:
        numbers = {reference.strip().removesuffix(".0") for reference in case.references}
        numbered = enumerate(case.choices, case.first_choice)
        return [(str(number), choice, str(number) in numbers) for number, choice in numbered]
    lettered = zip_longest(ascii_uppercase[: len(case.choices)], case.choices, fillvalue="·")
    return [(letter, choice, letter in case.references or choice in case.references) for letter, choice in lettered]


def case_gist(case: Case, width: int, look: Look) -> Text:
    """The reference and what the runs said, on one line."""
    reference = rounded(case, (", " if case.joins_references else " or ").join(case.references))
    parts = [Text.assemble(("Reference ", QUIET), _tail(reference, 24))] if case.references else []
    if case.suggestion:
        parts.append(Text.assemble(("Likely ", QUIET), (one_line(case.suggestion, 16), ACCENT)))
    for answer in answers_of(case, replace(look, apart=())):
        times = f" ×{len(answer.runs)}" if len(answer.runs) > 1 and not look.blind else ""
        output = _tail(rounded(case, answer.first.output or "–"), 16)
        parts.append(Text.assemble(mark_of(answer.first), " ", output, (times, QUIET)))
    return fitted(Text("  ").join(parts), width)


def _tail(text: str, most: int) -> str:
    """The end of a text, where its answer usually is."""
    last = as_prose(text).strip().rpartition("\n")[2]
    return one_line(last if len(last) <= most else "…" + last[1 - most :])


def _folded(lines: Lines, look: Look) -> Lines:
    if look.whole or not look.height or len(lines) <= look.height:
        return lines
    kept = max(2, look.height // 4)
    return [*lines[:kept], Text(f"⋯ {len(lines) - 2 * kept:,} lines folded; zoom shows them ⋯", WARN), *lines[-kept:]]


def _facts(case: Case, look: Look) -> Text:
    facts = [Text(one_line(case.case_id), "bold"), *(Text(word, WARN) for word in case.status)]
    if case.role != "diagnostic":
        facts.append(Text(case.role, WARN))
    facts += [
        Text.assemble((f"{one_line(name)} ", QUIET), one_line(value, 2_000 if look.whole else 40))
        for name, value in case.fields.items()
        if look.whole or not is_bulk(name, value)
    ]
    if case.group_size > 1:
        facts.append(Text(f"group of {case.group_size:,}", QUIET))
    if case.worth and look.context and not look.blind:
        facts.append(Text.assemble(("part of the gap ", QUIET), look.context.signed(case.worth)))
    on_answers = {tag for result in case.results for tag in result.review.tags}
    facts += [Text(f"#{one_line(tag)}", ACCENT) for tag in case.tags if tag not in on_answers]
    return Text(" · ", QUIET).join(Text.assemble(fact, style="not dim") for fact in facts)


def _trail(case: Case, width: int, look: Look) -> Lines:
    lines: Lines = []
    for number, note in enumerate(case.decisions):
        what = Text.assemble(
            (note.action, "bold"),
            f" {one_line(note.value)}"
            if note.value and not (look.blind and "{run}" in KINDS[note.action].value)
            else "",
            f" · {visible(note.reason)}" if note.reason else "",
        )
        what.append(f" · {one_line(note.author)}, {moment(note.time)}", QUIET)
        lines += labelled(Text("Decisions" if not number else "", QUIET), what, width)
    members = [f"{one} (sealed)" if one in case.sealed_members and not case.sealed else one for one in case.members]
    others = case.group_size - 1 - len(case.members)
    related = {
        "Group": ", ".join(members) + (f" and {others:,} more" if others > 0 else ""),
        "Parents": ", ".join(case.parents),
        "Twin": case.partner,
    }
    for label, text in related.items():
        lines += labelled(Text(label, QUIET), cell(text, QUIET), width) if text else []
    return [Text(), *lines] if lines else []


def case_text(case: Case, look: Look) -> str:
    """The whole case as plain text, for the clipboard or an editor."""
    choices = [f"{letter}. {choice}" for letter, choice, _ in _choices(case)]
    parts = [f"# {case.case_id}", as_prose(case.input or ""), "\n".join(choices), "## Reference", *case.references]
    for number, answer in enumerate(answers_of(case, look)):
        result = answer.first
        parts += [
            f"## {mark_of(result).plain} {who(case, answer, number, look, 10_000)}",
            as_prose(result.output or ""),
            result.error or "",
        ]
        parts += [f"{name}: {as_prose(value)}" for name, value in result.details.items() if not look.blind]
    return "\n\n".join(filter(None, parts)) + "\n"
