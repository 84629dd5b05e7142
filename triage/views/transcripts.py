"""The transcripts of a result, and how one reads within its case."""

from dataclasses import dataclass

from rich.text import Text

from triage.records.cases import Case, Repeat, Result, standing_for
from triage.records.grades import StepMark
from triage.text import count, one_line
from triage.transcript import Step, last_reply, steps_in, transcript_in
from triage.views.layout import ACCENT, BAD, GOOD, QUIET, Lines, paragraph
from triage.views.prose import EXCERPT
from triage.views.steps import ASIDES, indent_for, step_lines

AT_EACH_END = 15  # steps that a case shows of a long transcript
SHORT_MESSAGE = 400  # characters


@dataclass(frozen=True)
class Attempt:
    """One run's result on a case, or one repeat of it."""

    run: str
    repeat: str  # its name; empty where the run has no repeats
    score: float | None
    passed: bool | None
    output: str | None
    error: str | None
    transcript: str  # empty if it has none
    marks: list[StepMark]

    @property
    def steps(self) -> list[Step]:
        return steps_in(self.transcript)

    @property
    def mark(self) -> Text:
        return Text("–", QUIET) if self.passed is None else Text("✓", GOOD) if self.passed else Text("✗", BAD)

    @property
    def summary(self) -> str:
        """How long it is, as `23 steps · 8 calls · 1 tool error`."""
        calls = [step for step in self.steps if step.role == "tool"]
        counts = {"step": len(self.steps), "call": len(calls), "tool error": sum(step.is_error for step in calls)}
        return " · ".join(count(number, noun) for noun, number in counts.items() if number)


def transcript_of(said: Result | Repeat) -> str:
    return transcript_in(said.output, said.details)


def has_transcript(case: Case) -> bool:
    return any(transcript_of(result) or any(map(transcript_of, result.repeats)) for result in case.results)


def attempts_of(result: Result) -> list[Attempt]:
    """A result's repeats, the failing ones first; or else the result itself."""

    def attempt(said: Result | Repeat, repeat: str) -> Attempt:
        transcript, marks = transcript_of(said), said.review.steps
        return Attempt(result.run, repeat, said.score, said.passed, said.output, said.error, transcript, marks)

    attempts = [attempt(one, one.name or str(number)) for number, one in enumerate(result.repeats, 1)]
    return sorted(attempts, key=lambda one: one.passed is not False) or [attempt(result, "")]


def shown_attempt(result: Result) -> Attempt:
    """The attempt whose output and details the result has."""
    attempts = attempts_of(result)
    if not result.repeats:
        return attempts[0]
    shown = standing_for(result.repeats, result.score, result.passed)
    name = shown.name or str(result.repeats.index(shown) + 1)
    return next(one for one in attempts if one.repeat == name)


def is_dialogue(attempt: Attempt, given: str | None) -> bool:
    """Whether a transcript says more than a case's input and an output can. If not, it is just a prompt and a reply."""
    replies = [step for step in beyond_input(attempt.steps, given) if step.role in ("assistant", "tool")]
    is_whole_output = attempt.output is None or attempt.output == attempt.transcript or not given
    return len(replies) > 1 or any(step.role == "tool" for step in replies) or (bool(replies) and is_whole_output)


def beyond_input(steps: list[Step], given: str | None) -> list[Step]:
    """The steps without those at the start that only repeat the case's input."""
    asked = [step.text for step in steps_in(given)] or [given or ""]
    skipped = set()
    for step in steps:
        if asked and step.text == asked[0]:
            skipped.add(step.number)
            del asked[0]
        elif step.role != "system":
            break
    return [step for step in steps if step.number not in skipped]


def mark_lines(attempt: Attempt, step: Step, width: int, indent: int) -> Lines:
    """The tags and notes that point to a step."""
    said = [("#" if mark.kind == "tag" else "✎ ") + mark.text for mark in attempt.marks if mark.step == step.number]
    return [line for text in said for line in paragraph(text, width, ACCENT, " " * indent)]


def outline(attempt: Attempt, steps: list[Step], width: int, whole: bool) -> Lines:
    """Steps within a case. Unless `whole`, all but short messages and the last reply are folded."""
    if not steps:
        return []
    indent, reply = indent_for(steps[-1].number), last_reply(steps)

    def lines(some: list[Step]) -> Lines:
        shown = []
        for step in some:
            is_short = len(step.text) <= (EXCERPT if step.text is reply else SHORT_MESSAGE)
            is_open = whole or (is_short and step.role not in ("tool", *ASIDES))
            shown += step_lines(step, width, indent, is_open).styled() + mark_lines(attempt, step, width, indent)
        return shown

    if whole or len(steps) <= 3 * AT_EACH_END:
        return lines(steps)
    middle = steps[AT_EACH_END:-AT_EACH_END]
    errors = sum(step.is_error for step in middle)
    left_out = count(len(middle), "more step") + (f", with {count(errors, 'tool error')}" if errors else "")
    return [*lines(steps[:AT_EACH_END]), Text(f"{'⋯':>{indent - 1}} {left_out}", QUIET), *lines(steps[-AT_EACH_END:])]


def attempt_title(attempt: Attempt, who: str = "") -> Text:
    name = " · ".join(filter(None, [who, f"repeat {one_line(attempt.repeat, 20)}" if attempt.repeat else ""]))
    return Text.assemble(attempt.mark, " ", (name, "bold"), (f"  {attempt.summary}", QUIET))
