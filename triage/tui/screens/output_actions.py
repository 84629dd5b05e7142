"""The decisions about the answer in focus: grades, notes and tags."""

from msgspec.structs import replace

from triage.errors import TriageError
from triage.model import Decision
from triage.records.cases import Case
from triage.tui.screens.just_failed import annotate_failure, remember_failure
from triage.tui.screens.review import ALL_GRADED, ReviewPage
from triage.tui.screens.verdicts import decide, subject, unsealed_case
from triage.tui.widgets.prompt import Option
from triage.views.answers import Answer, answers_of
from triage.views.grading import GRADING_QUEUES, repeat_of, subject_runs


def _answer_in_focus(page: ReviewPage, case: Case) -> Answer | None:
    answers = answers_of(case, page.look)
    answer = answers[page.focus_in(case)] if answers else None
    return answer if answer and answer.first.state != "absent" else None


def _on_answer(answer: Answer, template: Decision) -> list[Decision]:
    return [replace(template, run=result.run, repeat=repeat_of(result)) for result in answer.results]


def _only_run(page: ReviewPage, case: Case) -> str:
    """The one run that the queue is about, if there is one."""
    runs = set(subject_runs(page.cursor.view) or (result.run for result in case.results))
    return runs.pop() if len(runs) == 1 else ""


async def grade(page: ReviewPage, value: str) -> None:
    """Grade the answer in focus and move on; or grade one run's outputs on the marked cases."""
    case = await unsealed_case(page)
    assert page.cursor.queue is not None
    template = Decision("grade", "", value, name=page.cursor.queue.metric)
    if page.cursor.marks:
        if not (run := _only_run(page, case)):
            raise page.refusal("These cases have several runs' outputs. {queue} opens a queue of one run.")
        await decide(page, case, [replace(template, run=run)])
    elif answer := _answer_in_focus(page, case):
        following = page.next_to_grade(case)
        await decide(page, case, _on_answer(answer, template), moves_on=following is None)
        if following is None and page.cursor.view.queue == "ungraded" and len(page.cursor.decided) >= page.cursor.size:
            page.ui.say(page.ui.keys.with_keys(ALL_GRADED))
        if value == "fail" and not (answer.first.review.notes or answer.first.review.tags):
            remember_failure(page, _on_answer(answer, replace(template, case_id=case.case_id))[0])
        if following is not None:  # the grade may have joined or parted answers
            answers = answers_of(await page.cursor.case(), page.look)
            places = {(one.run, repeat_of(one)): place for place, each in enumerate(answers) for one in each.results}
            page.focus_on(places.get((following.first.run, repeat_of(following.first)), 0))
    else:
        raise TriageError("There is no output here to grade.")
    page.last_decision = None
    page.redraw()


async def grade_with_number(page: ReviewPage) -> None:
    await unsealed_case(page)
    await grade(page, await page.ask("Grade", placeholder="a number on the metric's range"))


def _aimed(page: ReviewPage, case: Case, template: Decision) -> Decision:
    """A note or tag is on an output where the queue or the user has singled one out, and else on the case."""
    view = page.cursor.view
    if page.cursor.marks:
        return replace(template, run=_only_run(page, case) if view.runs else "")
    is_singled_out = len(subject_runs(view)) == 1 or view.queue in GRADING_QUEUES or page.look.focus is not None
    answer = _answer_in_focus(page, case)
    return _on_answer(answer, template)[0] if answer and is_singled_out else template


def _subject_of(page: ReviewPage, case: Case, decision: Decision) -> str:
    names_run = decision.run and not page.look.blind and len(case.results) > 1
    return subject(page, case) + (f", {decision.run}'s output" if names_run else "")


async def write_note(page: ReviewPage) -> None:
    if await annotate_failure(page, as_tag=False):
        return
    case = await unsealed_case(page)
    note = _aimed(page, case, Decision("note", ""))
    await decide(page, case, [note], await page.ask(f"Note on {_subject_of(page, case, note)}"))


async def toggle_tag(page: ReviewPage) -> None:
    if await annotate_failure(page, as_tag=True):
        return
    case = await unsealed_case(page)
    decision, answer = _aimed(page, case, Decision("tag", "")), _answer_in_focus(page, case)
    has = answer.first.review.tags if decision.run and answer else case.tags
    known = [Option(tag, "remove" if tag in has else "") for tag in await page.read(page.ws.tag_names)]
    tag = await page.ask(f"Tag {_subject_of(page, case, decision)}", known, placeholder="a failure mode")
    decision = replace(decision, action="untag" if tag in has else "tag", value=tag)
    if tag in has:
        try:
            await page.read(page.ws.decide, [replace(decision, case_id=case.case_id)], with_effect=False, dry_run=True)
        except TriageError:  # it was put on the case as a whole
            decision = Decision("untag", "", tag)
    await decide(page, case, [decision])
