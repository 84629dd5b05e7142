"""A few cases from a queue, cut down to what a report shows."""

from contextlib import suppress

from msgspec.structs import replace

from triage.errors import TriageError
from triage.features.review.queues import open_queue
from triage.filter_syntax import parse
from triage.formats.names import is_reason
from triage.model import View
from triage.records.cases import Case, Repeat, Result
from triage.records.report import Example, ExampleAnswer, Examples
from triage.repository import Repository
from triage.transcript import last_reply, opening, read_steps, transcript_in

SHOWN = 3  # cases
LONGEST = 1_200  # characters of one text


def examples_of(repo: Repository, view: View, case_text: bool) -> Examples:
    """The first readable cases of a queue, reviewed or not, with the answers of its runs."""
    with suppress(TriageError):  # a release may have lost the text that the queue is made from
        queue = open_queue(repo, replace(view, reviewed=True))
        cases = [case for case in queue.page(0, SHOWN) if not case.sealed and "redacted" not in case.status]
        return Examples(len(queue), [_example(case, queue.view, case_text) for case in cases])
    return Examples(0, [])


def _example(case: Case, view: View, case_text: bool) -> Example:
    results = [result for result in case.results if result.run in view.runs]
    why = case.why if view.queue == "audited" else ""
    if not case_text:
        answers = [ExampleAnswer(one.run, one.score, one.passed) for one in results]
        return Example(case.case_id, case.metric, answers, why)
    asked = case.input or next(filter(None, (transcript_in(one.output, one.details) for one in results)), "")
    question = opening(read_steps(asked)) or case.input or ""
    choices, references = ([_cut(text) for text in some[:26]] for some in (case.choices, case.references))
    answers = [_answer(result, _telling_repeat(result, view.where)) for result in results]
    return Example(case.case_id, case.metric, answers, why, _cut(question), choices, references)


def _telling_repeat(result: Result, where: str) -> Repeat | Result:
    """The failing repeat that has the text which a pattern is about, or else the one that stands for the result."""
    wanted = [value.partition("…")[0].lower() for term in parse(where)[-1:] for value in term.values]
    for repeat in result.repeats:
        said = "\n".join([repeat.output or "", repeat.error or "", *repeat.details.values(), *repeat.review.tags])
        if repeat.passed is False and any(text in said.lower() for text in wanted):
            return repeat
    return result


def _answer(result: Result, shown: Repeat | Result) -> ExampleAnswer:
    output = last_reply(read_steps(shown.output or "")) or shown.output
    steps = read_steps(transcript_in(shown.output, shown.details) or "")
    errors = dict.fromkeys([shown.error, *(f"{step.tool}: {step.text}" for step in steps if step.is_error)])
    reason = next((text for name, text in shown.details.items() if is_reason(name)), "")
    texts = None if output is None else _cut(output), _cut("\n".join(filter(None, errors))), _cut(reason)
    score = shown.score if shown.review.grade is None or shown is result else shown.review.grade
    return ExampleAnswer(result.run, score, shown.passed, *texts, result.review.notes)


def _cut(text: str) -> str:
    """The middle goes, since a question or an answer often stands at the end."""
    return text if len(text) <= LONGEST else f"{text[: LONGEST // 2]} […] {text[-LONGEST // 2 :]}"
