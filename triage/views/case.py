"""One case with every run's output."""

import random
import re
from dataclasses import dataclass, replace
from itertools import zip_longest
from string import ascii_uppercase

from rich.cells import cell_len
from rich.text import Text

from triage.text import count, listed, one_line, visible
from triage.views.layout import (
    ACCENT,
    BAD,
    GOOD,
    QUIET,
    WARN,
    Cell,
    Lines,
    cell,
    fitted,
    grid,
    heading,
    moment,
    paragraph,
)
from triage.views.names import middle_cut, plain_names, short_names
from triage.views.prose import between, chat, mark_differences, readable
from triage.views.records import fault_rate_sentence
from triage.workspace.basis import Basis
from triage.workspace.review.queues import Listing
from triage.workspace.review.reading import Case, Result

SHORT = 60  # characters of an output that shares a line with its runs
SIDE_BY_SIDE = 84  # columns
LABEL = 11
WIDEST_NAME = 32
ALIKE = 0.6  # the share of their words that two outputs have in common
VERDICT_SIGNS = {"confirm": "✓", "restore": "✓", "quarantine": "x", "issue": "!", "defer": "…"}
VERDICT_SIGNS |= dict.fromkeys(("correct", "add", "override"), "c")


@dataclass(frozen=True)
class Look:
    basis: Basis | None = None
    apart: tuple[str, ...] = ()  # runs that get lines of their own
    focus: int | None = None  # among the answers
    whole: bool = False
    differences: bool | None = None  # by default, where two outputs are alike enough for them to stand out
    height: int | None = None  # a longer input is folded in the middle
    blind: bool = False
    beside: bool = True  # long outputs stand side by side where there is room
    longest: int | None = None  # characters of a text, even when whole

    def read(self, text: str) -> Text:
        return readable(text, self.whole, self.longest)


@dataclass(frozen=True)
class Answer:
    """The runs that gave one output and got one score."""

    results: list[Result]

    @property
    def first(self) -> Result:
        return self.results[0]

    @property
    def runs(self) -> list[str]:
        return [result.run for result in self.results]


def answers_of(case: Case, look: Look) -> list[Answer]:
    alike: dict[object, list[Result]] = {}
    for result in case.results:
        own = result.run if (result.run in look.apart and not look.blind) or result.repeats else None
        alike.setdefault((own, result.output, result.state, result.score, result.error), []).append(result)
    answers = [Answer(results) for results in alike.values()]
    if look.blind:
        random.Random(case.case_id).shuffle(answers)
    return answers


def mark_of(result: Result) -> Text:
    if result.passed is None:
        return Text("?" if result.state == "stale" else "–", WARN if result.state == "stale" else QUIET)
    if result.score == 0.5:
        return Text("½", WARN)
    return Text("✓", GOOD) if result.passed else Text("✗", BAD)


def case_lines(case: Case, width: int, look: Look) -> Lines:
    lines = [
        *paragraph(_facts(case, look), width),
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
    for letter, choice in zip_longest(ascii_uppercase[: len(case.choices)], case.choices, fillvalue="·"):
        right = letter in case.references or choice in case.references
        lines += _labelled(
            Text(f"{'→' if right else ' '} {letter}", "bold" if right else QUIET),
            Text(visible(choice[:2_000]), "bold" * right),
            width,
            5,
        )
    lines += [Text()] * bool(case.choices)
    if case.references:
        reference = Text("  or  ", QUIET).join(look.read(answer) for answer in case.references)
        reference.stylize("not dim bold" if len(reference) <= SHORT else "not dim")
        if case.references != case.imported_references and case.imported_references:
            reference.append(f"  (was {one_line(listed(case.imported_references), SHORT)})", QUIET)
        lines += _labelled(Text("Reference", QUIET), reference, width)
    if case.suggestion:
        lines += _labelled(Text("Likely", QUIET), Text(one_line(case.suggestion), f"bold {ACCENT}"), width)
    lines += _answer_lines(case, width, look)
    return lines + _trail(case, width, look)


def case_gist(case: Case, width: int, look: Look) -> Text:
    """The reference and what the runs said, on one line."""
    parts = [Text.assemble(("Reference ", QUIET), _tail(" or ".join(case.references), 24))] * bool(case.references)
    parts += [Text.assemble(("Likely ", QUIET), (one_line(case.suggestion, 16), ACCENT))] * bool(case.suggestion)
    for answer in answers_of(case, replace(look, apart=())):
        times = f" ×{len(answer.runs)}" * (len(answer.runs) > 1 and not look.blind)
        parts.append(Text.assemble(mark_of(answer.first), " ", _tail(answer.first.output or "–", 16), (times, QUIET)))
    return fitted(Text("  ").join(parts), width)


def _tail(text: str, most: int) -> str:
    """The end of a text, where its answer usually is."""
    last = text.strip().rpartition("\n")[2]
    return one_line(last if len(last) <= most else "…" + last[1 - most :])


def _folded(lines: Lines, look: Look) -> Lines:
    if look.whole or not look.height or len(lines) <= look.height:
        return lines
    kept = max(2, look.height // 4)
    return [*lines[:kept], Text(f"⋯ {len(lines) - 2 * kept:,} lines folded; zoom shows them ⋯", WARN), *lines[-kept:]]


def _facts(case: Case, look: Look) -> Text:
    facts = [Text(one_line(case.case_id), "bold"), *(Text(word, WARN) for word in case.status)]
    facts += [Text(case.role, WARN)] * (case.role != "diagnostic")
    facts += [
        Text.assemble((f"{one_line(name)} ", QUIET), one_line(value, 2_000 if look.whole else 40))
        for name, value in case.fields.items()
    ]
    facts += [Text(f"group of {case.group_size:,}", QUIET)] * (case.group_size > 1)
    if case.worth and look.basis and not look.blind:
        facts.append(Text.assemble(("part of the gap ", QUIET), look.basis.signed(case.worth)))
    return Text(" · ", QUIET).join(
        Text.assemble(fact, style="not dim")
        for fact in [*facts, *(Text(f"#{one_line(tag)}", ACCENT) for tag in case.tags)]
    )


def _labelled(label: Text, body: Text, width: int, label_width: int = LABEL) -> Lines:
    lines = paragraph(body, width - label_width)
    return [Text.assemble(fitted(label if not number else "", label_width), line) for number, line in enumerate(lines)]


def _who(case: Case, answer: Answer, number: int, look: Look, width: int) -> str:
    if look.blind:
        return f"answer {number + 1}"
    everyone = [result.run for result in case.results]
    if len(answer.runs) == 1:
        return short_names(everyone, min(width, WIDEST_NAME))[answer.runs[0]]
    together = ", ".join(map(plain_names(everyone, WIDEST_NAME).__getitem__, answer.runs))
    return together if cell_len(together) <= width else count(len(answer.runs), "run")


def _output(result: Result, look: Look) -> Text:
    if result.output and result.output.strip():
        return look.read(result.output)
    absent = (
        "no result"
        if result.state == "absent"
        else "error"
        if result.errored
        else "blank"
        if result.output is not None
        else ""
    )
    return Text(f"({absent})" * bool(absent), WARN if result.state != "absent" else QUIET)


def _numbers(answer: Answer, look: Look) -> Text:
    result = answer.first
    words: list[str] = [result.state] if result.state in ("stale", "unscored") else []
    if result.score not in (None, 0, 1):
        words.append(f"score {result.score:.3g}")
    if len(answer.results) == 1 and not look.blind:
        words += [
            f"{one_line(name)} {value:{',.0f' if abs(value) >= 1000 else '.3g'}}"
            for name, value in result.metrics.items()
        ]
    return Text(" · ".join(words), WARN if result.state == "stale" else QUIET)


def _answer_lines(case: Case, width: int, look: Look) -> Lines:
    answers = answers_of(case, look)
    outputs = [_output(answer.first, look) for answer in answers]
    focus = look.focus if len(answers) > 1 else None
    pointers = [Text("▸" if number == focus else " ", f"bold {ACCENT}") for number in range(len(answers))]
    if all(output.cell_len <= SHORT and "\n" not in output.plain for output in outputs):
        return _compact(case, answers, outputs, pointers, width, look)
    pair = [focus or 0, 1 if not focus else 0] if len(answers) > 1 else []
    beside = look.beside and bool(pair) and width >= SIDE_BY_SIDE and not look.whole
    if pair and look.differences is not False:
        mark_differences(outputs[pair[0]], outputs[pair[1]], 0 if look.differences else ALIKE)
    room = (width - 3) // 2 if beside else width
    blocks = []
    for number, (answer, output) in enumerate(zip(answers, outputs, strict=True)):
        title = Text.assemble(
            pointers[number],
            mark_of(answer.first),
            " ",
            (_who(case, answer, number, look, room - 4), "bold"),
            "  ",
            _numbers(answer, look),
        )
        blocks.append(
            [
                Text(),
                *paragraph(title, room),
                *paragraph(output, room, indent="   "),
                *_details(case, answer, room, look, True),
            ]
        )
    if not beside:
        marks = (
            Text.assemble(mark_of(answer.first), _who(case, answer, number, look, 30))
            for number, answer in enumerate(answers)
        )
        summary = _labelled(Text("Runs", QUIET), Text("  ").join(marks), width) if pair else []
        return [*summary, *(line for block in blocks for line in block)]
    pairs = zip_longest(blocks[::2], blocks[1::2], fillvalue=[Text()])
    return [
        Text.assemble(fitted(left, room + 3), right)
        for one, other in pairs
        for left, right in zip_longest(one, other, fillvalue=Text())
    ]


def _compact(case: Case, answers: list[Answer], outputs: Lines, pointers: Lines, width: int, look: Look) -> Lines:
    """Short outputs, one a line, in the column of the reference."""
    output_width = max((output.cell_len for output in outputs), default=0)
    lines = []
    for number, (answer, output) in enumerate(zip(answers, outputs, strict=True)):
        start = Text.assemble(
            " " * (LABEL - 3),
            pointers[number],
            mark_of(answer.first),
            " ",
            fitted(output, output_width),
            "  " * bool(output_width),
        )
        room = max(12, width - start.cell_len)
        who = _who(case, answer, number, look, room)
        if len(answer.runs) > 1 and who.endswith(" runs") and not look.blind:
            who = f"{who}: {_who(case, answer, number, look, 100_000)}"
        rest = Text.assemble((who, "" if len(answer.runs) == 1 else QUIET), "  ", _numbers(answer, look))
        lines += (
            _labelled(start, rest, width, start.cell_len) if look.whole else [fitted(Text.assemble(start, rest), width)]
        )
        lines += _details(case, answer, width, look, look.whole or number == (look.focus or 0), " " * LABEL)
    return lines


def _details(case: Case, answer: Answer, width: int, look: Look, opened: bool, indent: str = "   ") -> Lines:
    result, lines = answer.first, []
    for number, repeat in enumerate(result.repeats if opened else (), 1):
        score = "–" if repeat.score is None else f"{repeat.score:.3g}"
        text = Text.assemble(
            (f"repeat {number}, score {score}: ", QUIET),
            one_line(repeat.error or repeat.output or "", 100_000 if look.whole else 200),
        )
        lines += paragraph(text, width, indent=indent)
    details = {"error": result.error or "", **(result.details if opened else {})}
    if "transcript" in details:
        details["transcript"] = between(details["transcript"], case.input or "", result.output or "")
    for name, value in details.items():
        if value and value != result.output and not (look.blind and name not in ("error", "explanation", "transcript")):
            joint = "\n" if name == "transcript" else " "
            lines += paragraph(
                Text.assemble((f"{one_line(name)}:{joint}", BAD if name == "error" else QUIET), look.read(value)),
                width,
                indent=indent,
            )
    return lines


def _trail(case: Case, width: int, look: Look) -> Lines:
    lines: Lines = []
    for number, note in enumerate(case.decisions):
        what = Text.assemble(
            (note.action, "bold"),
            f" {one_line(note.value)}" * bool(note.value and not (look.blind and note.action == "override")),
            f" · {visible(note.reason)}" * bool(note.reason),
        )
        what.append(f" · {one_line(note.author)}, {moment(note.time)}", QUIET)
        lines += _labelled(Text("Decisions" * (not number), QUIET), what, width)
    members = [f"{one} (sealed)" if one in case.sealed_members and not case.sealed else one for one in case.members]
    others = case.group_size - 1 - len(case.members)
    related = {
        "Group": ", ".join(members) + f" and {others:,} more" * (others > 0),
        "Parents": ", ".join(case.parents),
        "Twin": case.partner,
    }
    for label, text in related.items():
        lines += _labelled(Text(label, QUIET), cell(text, QUIET), width) if text else []
    return [Text(), *lines] if lines else []


def case_row(case: Case, width: int, marked: bool) -> Text:
    """A case in a list: its mark or verdict, its id, and how its input starts."""
    sign = Text("●", ACCENT) if marked else Text(VERDICT_SIGNS.get(case.verdict, " "), WARN)
    start = "(sealed)" if case.sealed else re.sub(r"\s+", " ", readable_start(case.input or ""))
    name = middle_cut(one_line(case.case_id), max(12, width * 2 // 3))
    return fitted(
        Text.assemble(sign, " ", (name, QUIET if case.verdict else ""), "  ", (one_line(start, width), QUIET)), width
    )


def case_text(case: Case, look: Look) -> str:
    """The whole case as plain text, for the clipboard or an editor."""
    choices = [f"{letter}. {choice}" for letter, choice in zip(ascii_uppercase, case.choices, strict=False)]
    parts = [f"# {case.case_id}", case.input or "", "\n".join(choices), "## Reference", *case.references]
    for number, answer in enumerate(answers_of(case, look)):
        result = answer.first
        parts += [
            f"## {mark_of(result).plain} {_who(case, answer, number, look, 10_000)}",
            result.output or "",
            result.error or "",
        ]
        parts += [f"{name}: {value}" for name, value in result.details.items() if not look.blind]
    return "\n\n".join(filter(None, parts)) + "\n"


def queue_lines(listing: Listing, width: int) -> Lines:
    rows: list[list[Cell]] = [
        [
            case.case_id,
            listing.signed(case.contribution) if case.contribution else "",
            cell(case.why + f" → {case.suggestion}" * bool(case.suggestion), ACCENT),
            cell("(sealed)" if case.input is None and listing.queue == "holdout" else case.input or "", QUIET),
        ]
        for case in listing.cases
    ]
    total = f"{len(rows):,} of {count(listing.total, 'case')}" + f", and {listing.reviewed:,} reviewed" * bool(
        listing.reviewed
    )
    rate = [Text(fault_rate_sentence(listing.fault_rate))] if listing.fault_rate else []
    return [
        heading(" ".join([listing.queue, *listing.runs]), listing.caption),
        *grid(rows, "<><<", width),
        Text(total, QUIET),
        *rate,
    ]


def readable_start(text: str) -> str:
    """Of a chat, the last thing that the user said."""
    said = [message.get("content") for message in chat(text) if message["role"] == "user"]
    return (str(said[-1]) if said else text)[:400]
