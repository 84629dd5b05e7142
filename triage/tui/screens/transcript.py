"""Reading a case's transcripts: one step by step, or two side by side."""

from bisect import bisect_left
from functools import partial
from itertools import zip_longest

from rich.text import Text

from triage.errors import TriageError
from triage.filter_syntax import parse
from triage.model import View
from triage.records.cases import Case
from triage.text import listed, one_line
from triage.transcript import Step
from triage.tui.screens.page import Page
from triage.tui.widgets.bars import split_line
from triage.tui.widgets.lines import ListItem, VirtualItems
from triage.views.alignment import Pair, aligned, call_of, differences
from triage.views.answers import Look, answers_of, who
from triage.views.grading import GRADING_QUEUES, by_repeat, repeat_of, subject_runs
from triage.views.layout import BAD, QUIET, WARN, Lines, cell, fitted
from triage.views.steps import ASIDES, StepLines, indent_for, step_lines
from triage.views.transcripts import Attempt, attempt_title, attempts_of, beyond_input, mark_lines

PART = 14  # lines of a step that the cursor takes at once, so that none of a long one is skipped
LONG_MESSAGE = 2_000  # characters from which a message starts folded
GAP = -1  # in place of a line: the blank one before each turn of the user
SEAM = 3  # columns between two transcripts


class TranscriptPage(Page):
    """A row is a step, or a pair of steps. It has one item of the list for each `PART` of its lines."""

    SCOPE = "Transcript"

    def __init__(self, case: Case, view: View, look: Look, run: str) -> None:
        super().__init__()
        self.case, self._view, self._look = case, view, look
        self.attempts: list[Attempt] = []
        self.sides: list[int] = []  # the one or two attempts on show
        self.pairs: list[Pair] = []
        self.differing: list[int] = []  # rows
        searched = (term.values[0] for term in parse(view.where) if term.name in ("", "transcript"))
        self.wanted = next(searched, "")
        self._first_run = run
        self.rivals = set(view.runs) - {run}  # the runs that the queue sets against it
        self._names: list[str] = []  # of each attempt's run
        self._open: dict[int, bool] = {}  # the rows that the user has folded or unfolded
        self._parts: list[tuple[int, int]] = []  # each item's row, and its first line
        self._width = 0

    @property
    def is_blind(self) -> bool:
        return self._look.blind

    async def load(self) -> None:
        if self.sides:  # the log has changed, and may have sealed or erased the case
            view = self._view
            show = partial(self.ws.show, lens=view.lens, revision=view.revision, metric=view.metric)
            self.case = await self.read(show, self.case.case_id)
        before = [self.attempts[side] for side in self.sides]
        named = await self.read(self._named_attempts)
        if not named:
            raise TriageError(f"{self.case.case_id} has no transcript to read.")
        self._names, self.attempts = [name for name, _ in named], [attempt for _, attempt in named]
        keys = [(one.run, one.repeat, one.transcript) for one in self.attempts]
        kept = [keys.index(key) for one in before if (key := (one.run, one.repeat, one.transcript)) in keys]
        if before and len(kept) == len(before):
            self.sides = kept
        else:
            self._start()

    def _named_attempts(self) -> list[tuple[str, Attempt]]:
        return [
            (who(self.case, answer, number, self._look, 30), attempt)
            for number, answer in enumerate(answers_of(self.case, self._look))
            for attempt in attempts_of(answer.first)
            if attempt.transcript
        ]

    def _start(self) -> None:
        """Open on what the queue was searched for; or else on a failing attempt, where its own turns start."""
        order = sorted(range(len(self.attempts)), key=lambda side: self.attempts[side].run != self._first_run)
        matching = [side for side in order if self.wanted and any(map(self.has_wanted, self.attempts[side].steps))]
        self.wanted = self.wanted if matching else ""
        self.show_attempts((matching or order)[0])

    def show_attempts(self, *sides: int) -> None:
        self.sides, self._open = list(sides), {}
        steps = [self.attempts[side].steps for side in sides]
        self.pairs = aligned(steps[0], steps[1]) if self.is_paired else [(step, None) for step in steps[0]]
        self.differing = differences(self.pairs) if self.is_paired else []
        own = (step.number - 1 for step in beyond_input(steps[0], self.case.input) if step.role != "system")
        self.rows.top = 0
        if self.is_paired:
            self.go_to(next(iter(self.differing), 0))
        elif not (self.wanted and self.go_to_match(0, 0)):
            self.go_to(next(own, 0))

    @property
    def is_paired(self) -> bool:
        return len(self.sides) == 2

    @property
    def position(self) -> tuple[int, int]:
        """The row under the cursor, and the first of its lines that is."""
        last = len(self.rows.items) - 1
        return self._parts[min(self.rows.cursor, last)]

    @property
    def row(self) -> int:
        return self.position[0]

    def steps_at(self, row: int) -> list[Step]:
        return [step for step in self.pairs[row] if step]

    def go_to(self, row: int, line: int = 0) -> None:
        """Put the cursor on a line of a row, with a little of what led up to it in view."""
        self._lay_out()
        index = bisect_left(self._parts, (row, line - line % PART))
        self.rows.top = max(index - 2, 0)
        self.rows.go(index)

    def _lay_out(self) -> None:
        self.rows.redraw()
        len(self.rows.items)  # the list calls `items` with its width

    def has_wanted(self, step: Step) -> bool:
        return any(self.wanted.lower() in text.lower() for text in (step.tool, step.arguments, step.text))

    def go_to_match(self, start: int, line: int) -> bool:
        """Unfold the first match from a line of a row on, going round the end. Tells whether there is any."""
        self._lay_out()
        for turn in range(len(self.pairs) + 1):
            row = (start + turn) % len(self.pairs)
            if any(map(self.has_wanted, self.steps_at(row))):
                places = [place for side in self._sides(row, True) if side for place in side.places_of(self.wanted)]
                if later := [place for place in places or [0] if turn or place >= line]:
                    self._open[row] = True
                    self.go_to(row, min(later))
                    return True
        return False

    def _is_open(self, row: int) -> bool:
        step = self.steps_at(row)[0]
        is_message = step.role not in ("tool", *ASIDES) and len(step.text) <= LONG_MESSAGE
        return self._open.get(row, is_message and not self.is_paired)

    async def open_item(self) -> None:
        row, top = self.row, self.rows.top
        self._open[row] = not self._is_open(row)
        self.go_to(row)
        self.rows.top = min(top, self.rows.cursor)

    def _room(self, width: int) -> int:
        return (width - SEAM) // 2 if self.is_paired else width

    def _sides(self, row: int, is_open: bool) -> list[StepLines | None]:
        (left, right), indent = self.pairs[row], indent_for(len(self.pairs))
        differs = left and right and call_of(left) != call_of(right)
        return [
            step_lines(step, self._room(self._width), indent, is_open, other if differs else None) if step else None
            for step, other in ((left, right), (right, left))
        ]

    def items(self, width: int) -> VirtualItems:
        self._width, self._parts = width, []
        for row in range(len(self.pairs)):
            height = max(len(side) for side in self._sides(row, True) if side) if self._is_open(row) else 1
            if row and not self.is_paired and self.steps_at(row)[0].role == "user":
                self._parts.append((row, GAP))
            self._parts += [(row, line) for line in range(0, height, PART)]
        return VirtualItems(len(self._parts), self._item)

    def _item(self, index: int) -> ListItem:
        row, line = self._parts[index]
        if line == GAP:
            return ListItem([Text()])
        sides = self._sides(row, self._is_open(row))
        left, right = (side.styled(line, line + PART, self.wanted) if side else [] for side in sides)
        if self._parts[index + 1 : index + 2] != [(row, line + PART)]:  # the last part of its row
            for side, step, lines in zip(self.sides, self.pairs[row], (left, right), strict=False):
                if step:
                    lines += mark_lines(self.attempts[side], step, self._room(self._width), indent_for(len(self.pairs)))
        if not self.is_paired:
            return ListItem(left, value=row)
        seam, room = (
            Text(" ≠ ", f"bold {WARN}") if row in self.differing else Text(" │ ", QUIET),
            self._room(self._width),
        )
        lines = [
            Text.assemble(fitted(one, room), Text(" │ ", QUIET) if place else seam, other)
            for place, (one, other) in enumerate(zip_longest(left, right, fillvalue=Text()))
        ]
        return ListItem(lines, value=row)

    def moved(self) -> None:
        self.top.show()

    def heading(self, width: int) -> Lines:
        crumbs = Text.assemble(("Review › ", QUIET), (one_line(self.case.case_id), "bold"))
        is_one_run = self.is_paired and len(set(self._names)) == 1
        titles = [attempt_title(self.attempts[side], "" if is_one_run else self._names[side]) for side in self.sides]
        room = self._room(width - 1)
        lines = [
            split_line(crumbs, self._place(), width),
            Text(" " * SEAM).join(fitted(title, room) for title in titles),
        ]
        errors = [self.attempts[side].error or "" for side in self.sides]
        if any(errors):
            lines.append(Text(" " * SEAM).join(fitted(cell(error, BAD), room) for error in errors))
        return [*lines, Text("─" * width, QUIET)]

    def _place(self) -> Text:
        """Which of the attempts are on show; side by side, where they part."""
        if not self.is_paired:
            place = Text()
            for side, attempt in enumerate(self.attempts if 1 < len(self.attempts) <= 12 else ()):
                place.append_text(
                    Text.assemble(*(("[", attempt.mark, "]") if side in self.sides else (" ", attempt.mark, " ")))
                )
            return place + Text(f" {self.sides[0] + 1} of {len(self.attempts)}" if len(self.attempts) > 1 else "")
        if not self.differing:
            return Text("the same throughout", QUIET)
        numbers = list(dict.fromkeys(str(step.number) for step in self.steps_at(self.differing[0])))
        return Text(f"they part at {'step' if len(numbers) == 1 else 'steps'} {listed(numbers)}")

    def ungraded(self) -> list[int]:
        """The attempts of the queue's runs that have no grade."""
        runs = subject_runs(self._view)
        waiting = {
            (result.run, repeat_of(result))
            for result in by_repeat(self.case).results
            if result.review.grade is None and (not runs or result.run in runs)
        }
        return [side for side, attempt in enumerate(self.attempts) if (attempt.run, attempt.repeat) in waiting]

    def hints(self) -> list[tuple[str, str]]:
        """Only what applies to the transcripts on show."""
        has_others = len(self.attempts) > 1
        grades = self._view.queue in GRADING_QUEUES and not self.is_paired
        offered = {
            "pass_transcript": "pass" if grades else "",
            "fail_transcript": "fail" if grades else "",
            "down": "step",
            "open": "fold" if self._is_open(self.row) else "unfold",
            "side_by_side": "alone" if self.is_paired else "compare" if has_others else "",
            "next_difference": "difference" if len(self.differing) > 1 else "",
            "next_tool_error": "error" if any(step and step.is_error for pair in self.pairs for step in pair) else "",
            "next_attempt": "other" if len(self.attempts) > len(self.sides) else "",
            "find": "find",
            "note_step": "note",
            "tag_step": "tag",
            "find_next": "find next" if self.wanted else "",
        }
        return [(action, words) for action, words in offered.items() if words]
