"""The decisions that one key makes about the case on show, or about the marked ones."""

from collections.abc import Sequence
from dataclasses import replace as replace_look
from string import ascii_uppercase
from typing import TYPE_CHECKING, get_args

from msgspec.structs import replace

from triage.errors import TriageError
from triage.model import Action, Decision, IssueKind, View
from triage.text import count
from triage.tui.screens.queue_page import QueuePage
from triage.tui.widgets.lines import Draw
from triage.tui.widgets.prompt import Option
from triage.views.answers import answers_of
from triage.views.boards import effect_lines
from triage.views.layout import paragraph
from triage.workspace.decisions.changes import MOVES_NUMBERS
from triage.workspace.review.reading import Case
from triage.workspace.revisions.filters import parse

if TYPE_CHECKING:
    from triage.tui.app import TriageApp

KINDS: dict[str, IssueKind] = {kind.replace("-", " "): kind for kind in get_args(IssueKind)}
STAYS = frozenset({"note", "tag", "untag", "override", "link"})  # after these, there is more to do on the same case
PREVIEW_LINES = 5
SHORT_ANSWER = 120


class Verdicts(QueuePage):
    def __init__(self, ui: "TriageApp", view: View | None, case_id: str) -> None:
        super().__init__(ui, view, case_id)
        self.proposing = False
        self.last: tuple[list[Decision], str] | None = None
        self._reasons: dict[str, str] = {}  # the latest for each action, which comes first next time

    async def _open_case(self) -> Case:
        case = await self.case()
        if case.sealed and not self.marks:
            raise self.refusal(
                "This case is sealed, and cannot be judged unread. {reveal} reveals it; {promote} promotes it."
            )
        return case

    def _subject(self, case: Case) -> str:
        return count(len(self.marks), "marked case") if self.marks else case.case_id

    def _spread(self, case: Case, templates: Sequence[Decision]) -> list[Decision]:
        return [replace(template, case_id=case_id) for case_id in self.targets(case) for template in templates]

    def _effect(self, case: Case, *templates: Decision) -> Draw:
        receipt = self.ws.decide(
            self._spread(case, templates), "preview", with_effect=not self.look.blind, dry_run=True
        )
        most = PREVIEW_LINES if self.ui.size.height < 32 else 2 * PREVIEW_LINES
        if self.look.blind:
            return lambda width: []
        return lambda width: effect_lines(receipt.effect, width, most) or paragraph(receipt.summary, width)

    async def _decide(self, case: Case, templates: Sequence[Decision], reason: str = "") -> None:
        action, targets = templates[0].action, self.targets(case)
        receipt = await self.write(
            self.ws.decide,
            self._spread(case, templates),
            reason,
            propose=self.proposing and action in MOVES_NUMBERS,
            seen=targets,
        )
        self.acknowledge(
            replace(receipt, summary=f"scored that answer {templates[0].value}")
            if self.look.blind and action == "override"
            else receipt
        )
        self.last, self._reasons[action], self.marks = (list(templates), reason), reason, {}
        if receipt.id and action not in STAYS:
            self.decided.update(targets)
            if case.case_id in targets:
                self.move_on()
        if self.pager.get(self.rows.cursor) is case or action in STAYS or len(targets) > 1 or receipt.proposed:
            await self.refresh_case()
        self.ui.jobs.later("watch", self.ui.catch_up)

    async def _with_reason(
        self, case: Case, title: str, action: Action, quick: Sequence[str], value: str = "", name: str = ""
    ) -> None:
        template = Decision(action, "", value, name=name)
        options = dict.fromkeys([*filter(None, [self._reasons.get(action)]), *quick])
        effect: list[Draw] = []

        def preview(_: str) -> Draw:
            effect[:] = effect or [self._effect(case, template)]
            return effect[0]

        reason = await self.reason(title, list(options), preview=preview if action != "issue" else None)
        kind = next((kind for words, kind in KINDS.items() if reason.lower().startswith(words)), None)
        await self._decide(case, [replace(template, kind=kind)], reason)

    async def do_confirm(self) -> None:
        await self._decide(await self._open_case(), [Decision("confirm", "")])

    async def do_defer(self) -> None:
        await self._decide(await self._open_case(), [Decision("defer", "")])

    async def do_quarantine(self) -> None:
        case = await self._open_case()
        if "quarantined" in case.status and not self.marks:
            raise self.refusal("This case is quarantined already. {restore} brings it back.")
        await self._with_reason(case, f"Quarantine {self._subject(case)}", "quarantine", ["unclear input", *KINDS])

    async def do_restore(self) -> None:
        case = await self._open_case()
        if "quarantined" not in case.status and not self.marks:
            raise TriageError("This case is not quarantined.")
        await self._with_reason(case, f"Restore {self._subject(case)}", "restore", ["hard but valid", "resolved"])

    async def do_issue(self) -> None:
        case = await self.case()
        await self._with_reason(case, f"File an issue on {self._subject(case)}", "issue", list(KINDS))

    async def do_note(self) -> None:
        case = await self._open_case()
        await self._decide(case, [Decision("note", "")], await self.ask(f"Note on {self._subject(case)}"))

    async def _answers(self, case: Case) -> list[Option]:
        """What the reference could be: the likely answer, what runs said, the choices, then other cases' labels."""
        said = sorted(answers_of(case, replace_look(self.look, apart=())), key=lambda answer: -len(answer.runs))
        votes = {(answer.first.output or "").strip(): count(len(answer.runs), "run") for answer in reversed(said)}
        texts = (
            dict(zip(ascii_uppercase, case.choices, strict=False)) if case.reference in list(ascii_uppercase) else {}
        )
        others = list(texts) or case.choices or await self.read(self.ws.labels)
        outputs = [
            output for output in reversed(votes) if len(output) <= SHORT_ANSWER and (not texts or output in texts)
        ]
        values = dict.fromkeys(
            value for value in (case.suggestion, *outputs, *others) if value and value not in case.references
        )
        return [Option(value, " · ".join(filter(None, [texts.get(value), votes.get(value)]))) for value in values]

    async def _relabel(self, action: Action, title: str, quick: Sequence[str]) -> None:
        case = await self._open_case()

        def effect(text: str) -> Draw:
            return self._effect(case, Decision(action, "", text))

        def check(text: str) -> None:
            self.ws.decide(self._spread(case, [Decision(action, "", text)]), "check", with_effect=False, dry_run=True)

        title = title.replace("{}", self._subject(case))
        value = await self.ask(
            title, await self._answers(case), placeholder="pick an answer or type one", preview=effect, check=check
        )
        await self._with_reason(case, f"{title} {value}", action, quick, value)

    async def do_correct(self) -> None:
        await self._relabel("correct", "Correct {} to", ["wrong reference", "stale"])

    async def do_add_answer(self) -> None:
        await self._relabel("add", "For {}, also accept", ["several right answers", "scorer fault"])

    async def do_accept_likely(self) -> None:
        case = await self._open_case()
        if not case.suggestion or self.marks:
            raise self.refusal("No likely answer is on offer here. {correct} corrects the label to any.")
        await self._decide(case, [Decision("correct", "", case.suggestion)], f"wrong reference: {case.why}")
        self.last = None  # another case has another answer

    async def _override(self, word: str) -> None:
        case = await self._open_case()
        answers = answers_of(case, self.look)
        if self.marks or not answers or not self.queue:
            raise TriageError("A score is overridden on one answer of one case at a time.")
        runs, metric = answers[self.focus_in(case)].runs, self.queue.metric
        await self._decide(
            case, [Decision("override", "", word, run=run, name=metric) for run in runs], "judged by reading"
        )
        self.look, self.last = (
            replace_look(self.look, focus=None if self.view.queue == "stale" else self.look.focus),
            None,
        )
        if self.view.queue == "stale" and not any(result.state == "stale" for result in (await self.case()).results):
            self.decided.add(case.case_id)
            self.move_on()
        self.redraw()

    async def do_passes(self) -> None:
        await self._override("pass")

    async def do_fails(self) -> None:
        await self._override("fail")

    async def do_tag(self) -> None:
        case = await self._open_case()
        known = [Option(tag, "remove" if tag in case.tags else "") for tag in await self.read(self.ws.tag_names)]
        tag = await self.ask(f"Tag {self._subject(case)}", known, placeholder="a failure mode")
        await self._decide(case, [Decision("untag" if tag in case.tags else "tag", "", tag)])

    async def do_set_field(self) -> None:
        case = await self._open_case()
        lacking = next((term.name for term in parse(self.view.where) if term.values == ("",)), "")
        name = lacking or await self.ask(
            "Set the field", (await self.read(self.ws.overview)).fields, placeholder="pick a field or name a new one"
        )
        value = await self.ask(f"Set {name} of {self._subject(case)} to", await self.read(self.ws.labels, name))
        await self._decide(case, [Decision("field", "", value, name=name)], "set in review")

    async def do_link(self) -> None:
        case = await self.case()
        if self.marks:
            self.marks.pop(other := next(iter(self.marks)))
            if not self.marks and other == case.case_id:
                raise TriageError("Mark the cases that belong together, then link them.")
        else:
            other = case.partner or await self.ask(f"Link {case.case_id} to the case", check=self.ws.show)
        await self._decide(case, [Decision("link", "", other)], case.why if other == case.partner else "")
        self.last = None

    async def do_repeat(self) -> None:
        if not self.last:
            raise TriageError("There is no decision to repeat yet.")
        await self._decide(await self._open_case(), *self.last)

    async def do_mark(self) -> None:
        case = await self.case()
        if self.marks.pop(case.case_id, None) is None:
            self.marks[case.case_id] = case.version
        self.move(1)
        self.redraw()

    async def do_mark_group(self) -> None:
        self.marks |= await self.read(self.ws.group_of, (await self.case()).case_id)
        self.redraw()

    async def do_proposing(self) -> None:
        self.proposing = not self.proposing
        self.ui.say(
            "Corrections and quarantines now wait in Issues for someone to accept."
            if self.proposing
            else "Decisions take effect at once."
        )
        self.redraw()

    async def do_undo(self) -> None:
        """And go back to the case, to decide again."""
        receipt = await self.record(self.ws.undo, undoable=False)
        cases = await self.read(self.ws.cases_of, receipt.id)
        self.decided.difference_update(cases)
        if cases and self.queue is not None:
            if (place := await self.read(self.ws.place_of, self.queue, cases[0])) is None:
                await self.open_view(self.view, cases[0])
            else:
                self.rows.go(place)
                await self.refresh_case()
