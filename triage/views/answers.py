"""What the runs said on one case. Runs that said the same share a line."""

import random
from dataclasses import dataclass
from itertools import zip_longest

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text

from triage.model import View
from triage.records.cases import Case, Result
from triage.records.scores import ScoreContext
from triage.store.schema import PROBABILITY
from triage.text import count, listed, one_line
from triage.transcript import Step, last_reply
from triage.views.bulk import is_bulk
from triage.views.comparison import compared, rounded
from triage.views.grading import is_asked_about
from triage.views.layout import (
    ACCENT,
    BAD,
    GOOD,
    QUIET,
    WARN,
    Lines,
    fitted,
    paragraph,
)
from triage.views.names import plain_names, short_names
from triage.views.prose import EXCERPT, mark_differences, readable
from triage.views.transcripts import (
    Attempt,
    attempt_title,
    attempts_of,
    beyond_input,
    is_dialogue,
    outline,
    shown_attempt,
)

SHORT = 60  # characters of an output that shares a line with its runs
SIDE_BY_SIDE = 84  # columns
LABEL = 11
TOP_CLASSES = 3
MOST_REPEATS = 8  # of a dialogue, that a case lists
WIDEST_NAME = 32
ALIKE = 0.6  # the share of their words that two outputs have in common
FOCUS_POINTER = Style(color=ACCENT, bold=True)  # by which the screens find the answer in focus


@dataclass(frozen=True)
class Look:
    context: ScoreContext | None = None
    apart: tuple[str, ...] = ()  # runs that get lines of their own
    view: View | None = None  # the answers that this queue is about come first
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
        said = result.output, result.state, result.score, result.error, _likeliest(result), _dialogue_in(case, result)
        alike.setdefault((own, *said), []).append(result)
    answers = [Answer(results) for results in alike.values()]
    if look.blind:
        random.Random(case.case_id).shuffle(answers)
    elif view := look.view:
        answers.sort(key=lambda answer: not any(is_asked_about(result, view) for result in answer.results))
    return answers


def _dialogue_in(case: Case, result: Result) -> str:
    """The transcript, if it is shown in place of the output."""
    attempt = shown_attempt(result)
    return attempt.transcript if is_dialogue(attempt, case.input) else ""


def _likeliest(result: Result) -> str:
    """The classes that a run found most probable, as `cat: 90%  dog: 7%  fox: 3%`."""
    classes = [(value, name) for name, value in result.metrics.items() if name.startswith(PROBABILITY)]
    return "  ".join(
        f"{one_line(name.removeprefix(PROBABILITY), 24)}: {value:.{0 if 0.01 <= value <= 0.99 else 1}%}"
        for value, name in sorted(classes, key=lambda pair: -pair[0])[:TOP_CLASSES]
    )


def mark_of(result: Result) -> Text:
    if result.passed is None:
        return Text("?" if result.state == "stale" else "–", WARN if result.state == "stale" else QUIET)
    if result.score == 0.5 and result.repeats:
        return Text("½", WARN)
    return Text("✓", GOOD) if result.passed else Text("✗", BAD)


def labelled(label: Text, body: Text, width: int, label_width: int = LABEL) -> Lines:
    lines = paragraph(body, width - label_width)
    return [Text.assemble(fitted(label if not number else "", label_width), line) for number, line in enumerate(lines)]


def who(case: Case, answer: Answer, number: int, look: Look, width: int) -> str:
    if look.blind:
        return f"answer {number + 1}"
    everyone = list(dict.fromkeys(result.run for result in case.results))
    if len(answer.runs) == 1:
        return short_names(everyone, min(width, WIDEST_NAME))[answer.runs[0]]
    together = ", ".join(map(plain_names(everyone, WIDEST_NAME).__getitem__, answer.runs))
    return together if cell_len(together) <= width else count(len(answer.runs), "run")


def _output(case: Case, result: Result, look: Look) -> Text:
    layout = case.layout
    if result.output and result.output.strip():
        output = look.read(result.output if look.whole else rounded(case, result.output))
        fits = look.whole or len(result.output) <= EXCERPT or layout in ("differences", "ranking")
        return compared(output, result.comparison, layout, look.whole) if result.comparison and fits else output
    if result.state == "absent":
        return Text("(no result)", QUIET)
    return Text("(error)" if result.errored else "" if result.output is None else "(blank)", WARN)


def _numbers(case: Case, answer: Answer, look: Look) -> Text:
    graded = any(other.score not in (None, 0, 1) for other in case.results)
    result = answer.first
    words: list[str] = [result.state] if result.state in ("stale", "unscored") else []
    if result.score is not None and graded:
        words.append(f"{one_line(case.metric)} {result.score:.3g}")
    if result.review.grade is not None:
        words.append("graded")
    words += [f"#{one_line(tag)}" for tag in dict.fromkeys(tag for one in answer.results for tag in one.review.tags)]
    if likeliest := _likeliest(result):
        words.append(likeliest)
    if len(answer.results) == 1 and not look.blind:
        words += [
            f"{one_line(name)} {value:{',.0f' if abs(value) >= 1000 else '.3g'}}"
            for name, value in result.metrics.items()
            if not (likeliest and name.startswith((PROBABILITY, "confidence")))
        ]
    return Text(" · ".join(words), WARN if result.state == "stale" else QUIET)


def answer_lines(case: Case, width: int, look: Look) -> Lines:
    answers = answers_of(case, look)
    outputs = [_output(case, answer.first, look) for answer in answers]
    focus = look.focus if len(answers) > 1 else None
    pointers = [Text.assemble(("▸", FOCUS_POINTER) if number == focus else " ") for number in range(len(answers))]
    dialogues = [_dialogue_in(case, answer.first) for answer in answers]
    if not any(dialogues) and all(output.cell_len <= SHORT and "\n" not in output.plain for output in outputs):
        return _compact(case, answers, outputs, pointers, width, look)
    pair = [focus or 0, 1 if not focus else 0] if len(answers) > 1 else []
    beside = look.beside and bool(pair) and width >= SIDE_BY_SIDE and not look.whole
    is_compared = any(answer.first.comparison for answer in answers)
    if pair and look.differences is not False and (look.differences or not is_compared):
        mark_differences(outputs[pair[0]], outputs[pair[1]], 0 if look.differences else ALIKE)
    room = (width - 3) // 2 if beside else width
    blocks = []
    for number, (answer, output) in enumerate(zip(answers, outputs, strict=True)):
        title = Text.assemble(
            pointers[number],
            mark_of(answer.first),
            " ",
            (who(case, answer, number, look, room - 4), "bold"),
            "  ",
            _numbers(case, answer, look),
        )
        # On the screens, a dialogue out of focus shows only its output.
        is_in_focus = look.focus is None or number == look.focus or (beside and number // 2 == look.focus // 2)
        unfolds = dialogues[number] and is_in_focus
        said = _dialogue(case, answer.first, room, look) if unfolds else paragraph(output, room, indent="   ")
        blocks.append([Text(), *paragraph(title, room), *said, *_details(case, answer, room, look, True)])
    if not beside:
        marks = (
            Text.assemble(mark_of(answer.first), who(case, answer, number, look, 30))
            for number, answer in enumerate(answers)
        )
        summary = labelled(Text("Runs", QUIET), Text("  ").join(marks), width) if pair else []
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
            "  " if output_width else "",
        )
        room = max(12, width - start.cell_len)
        names = who(case, answer, number, look, room)
        if len(answer.runs) > 1 and names.endswith(" runs") and not look.blind:
            names = f"{names}: {who(case, answer, number, look, 100_000)}"
        rest = Text.assemble((names, "" if len(answer.runs) == 1 else QUIET), "  ", _numbers(case, answer, look))
        lines += (
            labelled(start, rest, width, start.cell_len) if look.whole else [fitted(Text.assemble(start, rest), width)]
        )
        lines += _details(case, answer, width, look, look.whole or number == (look.focus or 0), " " * LABEL)
    return lines


def _details(case: Case, answer: Answer, width: int, look: Look, opened: bool, indent: str = "   ") -> Lines:
    result, shown = answer.first, shown_attempt(answer.first)
    lines: Lines = []
    if opened and not is_dialogue(shown, case.input):
        lines += _repeat_lines(result, width, look, indent)
        steps = [step for step in beyond_input(shown.steps, case.input) if step.text != result.output]
        lines += _indented(steps, shown, width, look, indent)
    details = {"error": result.error or "", **(result.details if opened else {})}
    details = {
        name: value
        for name, value in details.items()
        if value not in ("", result.output, shown.transcript)
        and not (look.blind and name not in ("error", "explanation"))
    }
    hidden = [] if look.whole else [name for name, value in details.items() if name != "error" and is_bulk(name, value)]
    for name, value in details.items():
        if name not in hidden:
            label = f"{one_line(name)}: ", BAD if name == "error" else QUIET
            lines += paragraph(Text.assemble(label, look.read(value)), width, indent=indent)
    if hidden:
        lines += paragraph(one_line(f"▸ {listed(hidden)}"), width, QUIET, indent)
    return lines


def _repeat_lines(result: Result, width: int, look: Look, indent: str) -> Lines:
    lines: Lines = []
    for attempt in attempts_of(result) if result.repeats else ():
        score = "" if attempt.score in (None, 0, 1) else f", score {attempt.score:.3g}"
        said = one_line(attempt.error or attempt.output or "", 100_000 if look.whole else 200)
        text = Text.assemble(attempt.mark, (f" repeat {one_line(attempt.repeat, 20)}{score}: ", QUIET), said)
        lines += paragraph(text, width, indent=indent)
    return lines


def _dialogue(case: Case, result: Result, width: int, look: Look) -> Lines:
    """A line for each repeat, and the steps of one. Outside the screens, `whole` gives the steps of each."""
    attempts, lines = attempts_of(result), []
    shows_all = look.whole and look.longest is None
    if result.repeats and not shows_all:
        lines += [fitted(Text.assemble("   ", attempt_title(one)), width) for one in attempts[:MOST_REPEATS]]
        if len(attempts) > MOST_REPEATS:
            lines.append(Text(f"   ⋯ {count(len(attempts) - MOST_REPEATS, 'more repeat')}", QUIET))
    for attempt in attempts if shows_all else [shown_attempt(result)]:
        if result.repeats:
            title = attempt_title(attempt) if shows_all else Text(f"repeat {one_line(attempt.repeat, 20)}", "bold")
            lines += [Text(), fitted(Text.assemble("   ", title), width)]
        lines += _indented(beyond_input(attempt.steps, case.input), attempt, width, look, "")
        if attempt.output and attempt.output not in (attempt.transcript, last_reply(attempt.steps)):
            lines += paragraph(Text.assemble(("output: ", QUIET), look.read(attempt.output)), width, indent="   ")
    return lines


def _indented(steps: list[Step], attempt: Attempt, width: int, look: Look, indent: str) -> Lines:
    whole = look.whole and (look.longest is None or len(attempt.transcript) <= look.longest)
    return [Text.assemble(indent, line) for line in outline(attempt, steps, width - len(indent), whole)]
