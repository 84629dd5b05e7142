"""The decisions that one key makes about the case on show, or about the marked ones."""

from collections import Counter
from collections.abc import Sequence
from string import ascii_uppercase
from typing import get_args

from msgspec.structs import replace

from triage.decision_kinds import KINDS
from triage.errors import NewClassError, TriageError
from triage.filter_syntax import parse
from triage.model import Action, Decision, IssueKind
from triage.records.cases import Case
from triage.text import count
from triage.tui.screens.review import ReviewPage
from triage.tui.widgets.lines import Draw
from triage.tui.widgets.prompt import Option
from triage.views.answers import answers_of
from triage.views.boards import effect_lines
from triage.views.layout import paragraph

ISSUE_KINDS: dict[str, IssueKind] = {kind.replace("-", " "): kind for kind in get_args(IssueKind) if kind != "stale"}
STAYS = frozenset({"note", "tag", "untag", "grade", "link"})  # after these, there is more to do on the same case
PREVIEW_LINES = 5
SHORT_ANSWER = 120


async def unsealed_case(page: ReviewPage) -> Case:
    case = await page.cursor.case()
    if case.sealed and not page.cursor.marks:
        raise page.refusal(
            "This case is sealed, so you cannot read it or decide on it. {reveal} reveals it; {promote} promotes it."
        )
    return case


def subject(page: ReviewPage, case: Case) -> str:
    return count(len(page.cursor.marks), "marked case") if page.cursor.marks else case.case_id


def _for_targets(page: ReviewPage, case: Case, templates: Sequence[Decision]) -> list[Decision]:
    """A copy of each decision for each marked case, or for this one."""
    return [replace(template, case_id=case_id) for case_id in page.cursor.targets(case) for template in templates]


def _preview_effect(page: ReviewPage, case: Case, *templates: Decision) -> Draw:
    receipt = page.ws.decide(
        _for_targets(page, case, templates), "preview", with_effect=not page.look.blind, dry_run=True
    )
    most = PREVIEW_LINES if page.ui.size.height < 32 else 2 * PREVIEW_LINES
    if page.look.blind:
        return lambda width: []
    return lambda width: effect_lines(receipt.effect, width, most) or paragraph(receipt.summary, width)


async def decide(
    page: ReviewPage,
    case: Case,
    templates: Sequence[Decision],
    reason: str = "",
    yes: bool = False,
    moves_on: bool = False,
) -> None:
    """Record the decisions for each target, and move on if they are a verdict or `moves_on` says so."""
    action, targets = templates[0].action, page.cursor.targets(case)
    decisions, propose = _for_targets(page, case, templates), page.proposing and KINDS[action].always_moves
    try:
        receipt = await page.write(page.ws.decide, decisions, reason, propose=propose, seen=targets, yes=yes)
    except NewClassError as doubt:
        value = await _class_meant(page, doubt)
        await decide(page, case, [replace(template, value=value) for template in templates], reason, yes=True)
        return
    if action == "grade" and receipt.id and not receipt.proposed:
        receipt = replace(receipt, summary=f"graded {subject(page, case)}: {templates[0].value}")
    elif page.look.blind and templates[0].run and receipt.id:  # the summary names the runs
        receipt = replace(receipt, summary=f"{'proposed' if receipt.proposed else 'recorded'} for that answer")
    page.acknowledge(receipt)
    page.last_decision = list(templates), reason
    page.last_reasons[action] = reason
    page.cursor.marks = {}
    if moves_on or (receipt.id and action not in STAYS):
        page.cursor.decided.update(targets)
        if case.case_id in targets:
            page.cursor.move_on()
    stays = action in STAYS and not moves_on
    if list(targets) != [case.case_id] or action == "link":  # other cases on the page may have changed
        await page.cursor.reread_page()
    elif page.cursor.loaded_case is case or stays or receipt.proposed:
        await page.cursor.reread_case()
    page.ui.catch_up_later()


async def _class_meant(page: ReviewPage, doubt: NewClassError) -> str:
    """Offer the nearest class before the one that was typed, which would be new."""
    ((typed, nearest),) = doubt.nearest.items()
    values = {f"use {nearest}": nearest} if nearest else {"stop": ""}
    values[f"add the class {typed}"] = typed
    if not (value := values[await page.choose(doubt.question, values)]):
        raise TriageError("Nothing was recorded.")
    return value


async def _with_reason(
    page: ReviewPage, case: Case, title: str, action: Action, quick: Sequence[str], value: str = "", name: str = ""
) -> None:
    template = Decision(action, "", value, name=name)
    options = dict.fromkeys([*filter(None, [page.last_reasons.get(action)]), *quick])
    effect: list[Draw] = []

    def preview(_: str) -> Draw:
        effect[:] = effect or [_preview_effect(page, case, template)]
        return effect[0]

    reason = await page.reason(title, list(options), preview=preview if action != "issue" else None)
    kind = next((kind for words, kind in ISSUE_KINDS.items() if reason.lower().startswith(words)), None)
    await decide(page, case, [replace(template, kind=kind)], reason)


async def confirm(page: ReviewPage) -> None:
    await decide(page, await unsealed_case(page), [Decision("confirm", "")])


async def defer(page: ReviewPage) -> None:
    await decide(page, await unsealed_case(page), [Decision("defer", "")])


async def quarantine(page: ReviewPage) -> None:
    case = await unsealed_case(page)
    if "quarantined" in case.status and not page.cursor.marks:
        raise page.refusal("This case is quarantined already. {restore} brings it back.")
    await _with_reason(page, case, f"Quarantine {subject(page, case)}", "quarantine", ["unclear input", *ISSUE_KINDS])


async def restore(page: ReviewPage) -> None:
    case = await unsealed_case(page)
    if "quarantined" not in case.status and not page.cursor.marks:
        raise TriageError("This case is not quarantined.")
    await _with_reason(page, case, f"Restore {subject(page, case)}", "restore", ["hard but valid", "resolved"])


async def file_issue(page: ReviewPage) -> None:
    case = await page.cursor.case()
    await _with_reason(page, case, f"File an issue on {subject(page, case)}", "issue", list(ISSUE_KINDS))


async def _possible_references(page: ReviewPage, case: Case) -> list[Option]:
    """What the reference could be: the likely answer, what runs said, the choices, then other cases' labels."""
    said = Counter((one.output or "").strip() for answer in answers_of(case, page.look) for one in answer.results)
    votes = {output: count(runs, "run") for output, runs in said.most_common()}
    texts = dict(zip(ascii_uppercase, case.choices, strict=False)) if case.reference in list(ascii_uppercase) else {}
    others = list(texts) or case.choices or await page.read(page.ws.labels)
    outputs = [output for output in votes if len(output) <= SHORT_ANSWER and (not texts or output in texts)]
    current = [] if case.joins_references and len(case.references) > 1 else case.references
    values = dict.fromkeys(value for value in (case.suggestion, *outputs, *others) if value and value not in current)
    return [Option(value, " · ".join(filter(None, [texts.get(value), votes.get(value)]))) for value in values]


async def _relabel(page: ReviewPage, action: Action, title: str, quick: Sequence[str]) -> None:
    case = await unsealed_case(page)

    def effect(text: str) -> Draw:
        return _preview_effect(page, case, Decision(action, "", text))

    def check(text: str) -> None:
        page.ws.decide(_for_targets(page, case, [Decision(action, "", text)]), "check", with_effect=False, dry_run=True)

    title = title.replace("{}", subject(page, case))
    value = await page.ask(
        title,
        await _possible_references(page, case),
        placeholder="pick an answer or type " + ("its items, with commas between" if case.joins_references else "one"),
        preview=effect,
        check=check,
    )
    await _with_reason(page, case, f"{title} {value}", action, quick, value)


async def correct(page: ReviewPage) -> None:
    await _relabel(page, "correct", "Correct {} to", ["wrong reference", "outdated"])


async def add_answer(page: ReviewPage) -> None:
    await _relabel(page, "add", "For {}, also accept", ["several right answers", "scorer fault"])


async def accept_likely(page: ReviewPage) -> None:
    case = await unsealed_case(page)
    if not case.suggestion or page.cursor.marks:
        raise page.refusal("The runs suggest no other answer here. {correct} lets you type the right label.")
    await decide(page, case, [Decision("correct", "", case.suggestion)], f"wrong reference: {case.why}")
    page.last_decision = None  # another case has another answer


async def set_field(page: ReviewPage) -> None:
    case = await unsealed_case(page)
    lacking = next((term.name for term in parse(page.cursor.view.where) if term.values == ("",)), "")
    name = lacking or await page.ask(
        "Set the field", (await page.read(page.ws.overview)).fields, placeholder="pick a field or name a new one"
    )
    value = await page.ask(f"Set {name} of {subject(page, case)} to", await page.read(page.ws.labels, name))
    await decide(page, case, [Decision("field", "", value, name=name)], "set in review")


async def link(page: ReviewPage) -> None:
    case = await page.cursor.case()
    if page.cursor.marks:
        page.cursor.marks.pop(other := next(iter(page.cursor.marks)))
        if not page.cursor.marks and other == case.case_id:
            raise TriageError("Mark the cases that belong together, then link them.")
    else:
        other = case.partner or await page.ask(f"Link {case.case_id} to the case", check=page.ws.show)
    await decide(page, case, [Decision("link", "", other)], case.why if other == case.partner else "")
    page.last_decision = None


async def repeat(page: ReviewPage) -> None:
    if not page.last_decision:
        raise TriageError("There is no decision to repeat yet.")
    await decide(page, await unsealed_case(page), *page.last_decision)


async def mark(page: ReviewPage) -> None:
    case = await page.cursor.case()
    if page.cursor.marks.pop(case.case_id, None) is None:
        page.cursor.marks[case.case_id] = case.version
    page.move(1)
    page.redraw()


async def mark_all(page: ReviewPage) -> None:
    """Mark every case in the queue; or if they all are marked, none."""
    cursor = page.cursor
    await cursor.case()
    assert cursor.queue is not None
    versions = await page.read(page.ws.versions_in, cursor.queue)
    if versions and versions.keys() <= cursor.marks.keys():
        cursor.marks = {}
    else:
        cursor.marks = versions | cursor.marks
        message = f"{count(len(cursor.marks), 'case')} marked."
        if left_out := cursor.size - len(versions):
            message += f" Left out: {left_out:,} sealed or redacted."
        page.ui.say(message + page.ui.keys.with_keys(" The next decision covers them all; {back} unmarks."))
    page.redraw()


async def mark_group(page: ReviewPage) -> None:
    page.cursor.marks |= await page.read(page.ws.group_of, (await page.cursor.case()).case_id)
    page.redraw()


async def toggle_proposing(page: ReviewPage) -> None:
    page.proposing = not page.proposing
    page.ui.say(
        "Corrections and quarantines now wait in Issues for someone to accept."
        if page.proposing
        else "Decisions take effect at once."
    )
    page.redraw()
