"""Cases in a list."""

import re
from collections.abc import Sequence

from rich.text import Text

from triage.decision_kinds import KINDS
from triage.model import View
from triage.records.cases import Case
from triage.records.review import ListedCase, Listing
from triage.text import count, one_line
from triage.transcript import opening, read_steps, steps_in
from triage.views.answers import mark_of
from triage.views.audit_text import how_to_grade
from triage.views.comparison import rounded
from triage.views.grading import grade_sign
from triage.views.layout import (
    ACCENT,
    BAD,
    QUIET,
    WARN,
    Cell,
    Lines,
    cell,
    fitted,
    grid,
    heading,
    paragraph,
)
from triage.views.names import middle_cut
from triage.views.records import fault_rate_sentence
from triage.views.transcripts import transcript_of

SHORT_LABEL = 16  # characters
# What a queue of two runs holds, where its name alone would not say which run is which.
_TITLES = {
    "regressions": "{a} does better than {b}",
    "both": "{a} and {b} both pass",
    "neither": "{a} and {b} both fail",
    "newly-failing": "newly failing in {b} since {a}",
    "fixed": "fixed in {b} since {a}",
    "still-failing": "still failing in {b} since {a}",
    "first-failing": "failing in {b}, not scored in {a}",
    "no-longer-scored": "scored in {a}, not in {b}",
}


def queue_title(queue: str, runs: Sequence[str]) -> str:
    """Such as `fixed in v4 since v3`. Empty for a queue whose name says enough."""
    return _TITLES[queue].format(a=runs[0], b=runs[1]) if queue in _TITLES and len(runs) == 2 else ""


def case_sign(case: Case, view: View, marked: bool) -> Text | None:
    """One character for a case's mark, grade or verdict, if it has any."""
    kind, grade = KINDS[case.verdict] if case.verdict else None, grade_sign(case, view)
    if marked:
        return Text("●", ACCENT)
    if grade and not (kind and kind.verdict == "faulty"):
        return grade
    return Text(kind.sign, WARN) if kind else None


def sign_strip(signs: Sequence[Text | None], here: int) -> Text:
    """Neighbouring cases on one line, as `✓✗✓[·]··`. Empty until one of them has a sign."""
    if not any(signs):
        return Text()
    shown = [sign or Text("·", QUIET) for sign in signs]
    return Text.assemble(*shown[:here], ("[", ACCENT), shown[here], ("]", ACCENT), *shown[here + 1 :])


def case_row(case: Case, view: View, width: int, marked: bool, blind: bool) -> Text:
    """A case in a list: its mark, grade or verdict, its label and wrong answer, how its input starts, and its id."""
    sign = case_sign(case, view, marked) or Text(" ")
    start = one_line(_start(case), width)
    name = middle_cut(one_line(case.case_id), max(12, width * 2 // 3))
    if case.sealed or not start:
        parts = [Text(name), Text(start, QUIET), _mistake(case, view, blind)]
    else:
        parts = [_mistake(case, view, blind), Text(start, QUIET if case.verdict else ""), Text(name, QUIET)]
    return fitted(Text.assemble(sign, " ", Text("  ").join(filter(None, parts))), width)


def _mistake(case: Case, view: View, blind: bool) -> Text:
    """Such as `cat→dog 93%`, for labels that are short enough. Blind, the answer would tell the runs apart."""
    longest = SHORT_LABEL * (2 if case.joins_references else 1)
    if not (reference := _reference(case)) or len(reference) > longest:
        return Text()
    label = Text(one_line(reference), "bold")
    results = [result for result in case.results if result.run in view.runs] or case.results
    wrong = next((result for result in results if result.passed is False and result.output), None)
    if blind or not wrong or len(said := _as_listed(case, wrong.output or "").strip()) > longest:
        return Text.assemble(label)
    confidence = wrong.metrics.get("confidence")
    sure = f" {confidence:.0%}" if confidence is not None and 0 <= confidence <= 1 else ""
    return Text.assemble(label, ("→", QUIET), (one_line(said), BAD), (sure, QUIET))


def _reference(case: Case) -> str:
    """The first accepted answer, or all the items of one that is a list."""
    return ", ".join(_as_listed(case, one) for one in case.references[: None if case.joins_references else 1])


def _as_listed(case: Case, text: str) -> str:
    """`a, b` for the answer `["a", "b"]`, which is how the reference beside it reads. Numbers are rounded."""
    if not case.joins_references or not re.fullmatch(r"\[[^\[\]{}]*\]", text):
        return rounded(case, text)
    return ", ".join(item.strip(" \"'") for item in text[1:-1].split(",")) or "(none)"


def _start(case: Case) -> str:
    return "(sealed)" if case.sealed else re.sub(r"\s+", " ", readable_start(case.input or _opening(case)))


def _preview_title(view: View) -> str:
    runs = " and ".join(view.runs)
    if view.queue in ("failures", "typical", "unexplained", "untagged"):
        return f"Failures of {runs or 'any run'}"
    if view.queue == "deciding":
        return f"The cases behind the order of {runs}"
    which = queue_title(view.queue, view.runs) or (" → ".join(view.cell) if view.queue == "confusion" else "")
    return f"Cases: {which}" if which else "Cases"


def _id_and_fields(case: Case) -> str:
    return " · ".join([case.case_id, *(f"{name} {value}" for name, value in case.fields.items())])


def preview_lines(view: View, cases: Sequence[Case], total: int, width: int) -> Lines:
    """The first cases of a queue as a table, with what its runs answered."""
    if not cases:
        return []

    def answer(case: Case, run: str) -> Text:
        result = next((result for result in case.results if result.run == run), None)
        if not result:
            return Text()
        output = _as_listed(case, result.output or "")
        said = cell("(blank)", WARN) if result.output == "" else one_line(output, width // 4)
        return Text.assemble(mark_of(result), " ", said)

    rows: list[list[Cell]] = [
        [
            one_line(_start(case) or _id_and_fields(case), width),
            one_line(_reference(case), width // 4),
            *(answer(case, run) for run in view.runs),
        ]
        for case in cases
    ]
    header = ["case", "reference" if any(case.reference for case in cases) else "", *view.runs]
    detail = " · ".join(filter(None, [view.where, f"{len(cases):,} of {total:,}"]))
    return [Text(), fitted(heading(_preview_title(view), detail), width), *grid(rows, "<" * len(header), width, header)]


def _listed_text(case: ListedCase, queue: str) -> str:
    if case.output is not None:
        return case.output
    return "(sealed)" if case.input is None and queue == "holdout" else case.input or ""


def queue_lines(listing: Listing, width: int) -> Lines:
    rows: list[list[Cell]] = [
        [
            case.case_id,
            listing.signed(case.contribution) if case.contribution else "",
            cell(case.why + (f" → {case.suggestion}" if case.suggestion else ""), ACCENT),
            cell(_listed_text(case, listing.queue), QUIET),
        ]
        for case in listing.cases
    ]
    total = f"{len(rows):,} of {count(listing.total, 'case')}"
    if listing.reviewed:
        total += f", and {listing.reviewed:,} reviewed"
    rate = [Text(fault_rate_sentence(listing.fault_rate))] if listing.fault_rate else []
    rate += paragraph(how_to_grade(listing.metric), width, QUIET) if listing.queue == "audit" and rows else []
    return [
        heading(queue_title(listing.queue, listing.runs) or " ".join([listing.queue, *listing.runs]), listing.caption),
        *grid(rows, "<><<", width),
        Text(total, QUIET),
        *rate,
    ]


def _opening(case: Case) -> str:
    """How a conversation starts, for a case that has no input of its own."""
    return opening(steps_in(next(filter(None, map(transcript_of, case.results)), "")))


def readable_start(text: str) -> str:
    """Of a chat, the last thing that the user said."""
    said = [step.text for step in read_steps(text) if step.role == "user"]
    return (said[-1] if said else text)[:400]
