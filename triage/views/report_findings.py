"""The sections of a report that come from reading cases: changes, failures, the audit and notes."""

from collections.abc import Iterator
from string import ascii_uppercase

from triage.records.audit import Audit
from triage.records.grades import Note
from triage.records.patterns import Patterns
from triage.records.report import MOST_LISTED, Example, ExampleAnswer, Examples, Report
from triage.records.since import Since
from triage.text import count, listed, one_line
from triage.views import audit_text
from triage.views.audit import MOST_BIASES, gap_state, telling_gaps
from triage.views.boards import span_of
from triage.views.patterns import (
    NO_PATTERN,
    count_in_other,
    pattern_evidence,
    patterns_summary,
    patterns_title,
    percent,
)
from triage.views.report_blocks import Block, Caption, Fold, Heading, Item, Items, Quote, Share, TableBlock, Whisker
from triage.views.since import change_label, errors_in, since_title

_VERDICTS = {True: "passes", False: "fails", None: ""}


def fold(title: str, examples: Examples | None, detail: str = "") -> Iterator[Fold]:
    """A queue's first cases under a title that opens them."""
    if examples and examples.cases:
        shown = f"{len(examples.cases)} of {count(examples.total, 'case')}"
        yield Fold(f"{title} ({shown})", [*([Caption(detail)] if detail else []), *map(_quote, examples.cases)])


def _quote(case: Example) -> Quote:
    choices = "\n".join(f"{letter}. {text}" for letter, text in zip(ascii_uppercase, case.choices, strict=False))
    given = {"input": case.input, "choices": choices, "reference": "\n".join(case.references)}
    lines = [(label, text, "") for label, text in given.items() if text]
    for answer in case.answers:
        output = "(blank)" if answer.output == "" else answer.output or ""
        lines.append((f"{answer.run} {_outcome(case, answer)}", output, _VERDICTS[answer.passed]))
        said = [("error", answer.error), ("scorer", answer.reason), *(("note", note) for note in answer.notes)]
        lines += [(label, text, "") for label, text in said if text]
    return Quote(case.case_id, [*lines, ("audit", case.why, "")] if case.why else lines)


def _outcome(case: Example, answer: ExampleAnswer) -> str:
    if answer.score is None:
        return "(no score)"
    if answer.score in (0, 1) and answer.passed is not None:
        return _VERDICTS[answer.passed]
    return f"{_VERDICTS[answer.passed]} ({case.metric} {answer.score:.4g})".strip()


def since_section(since: Since, report: Report) -> Iterator[Block]:
    yield Heading(since_title(since))
    yield Caption(since.caption)
    yield Caption(since.sentence)
    rows = [
        [change_label(one), f"{one.cases:,}", f"{one.read:,}", f"{one.flaky or ''}", errors_in(one)]
        for one in since.changes
    ]
    yield TableBlock(["change", "cases", "read", "flaky", ""], "<>>><", rows).without_empty_columns()
    for change in since.changes:
        yield from fold(change_label(change).capitalize(), report.examples.get(change.queue))


def failure_section(found: Patterns, report: Report) -> Iterator[Block]:
    yield Heading(patterns_title(found))
    yield Caption(f"{found.caption} · {patterns_summary(found)}")
    rows = [[one.name, f"{one.failures:,}", count_in_other(found, one), percent(one.share)] for one in found.patterns]
    shares = [Share(one.share) for one in found.patterns]
    if rows and found.unexplained:
        shares.append(Share(found.unexplained / found.failures, is_rest=True))
        rows.append([NO_PATTERN, f"{found.unexplained:,}", "", percent(shares[-1].share)])
    if rows:
        header = ["pattern", "failures", f"in {found.other}", "share"]
        yield TableBlock(header, "<>>>", rows, shares).without_empty_columns()
    else:
        yield Caption("No pattern sets these failures apart from the passes, beyond noise.")
    if sum(one.failures for one in found.patterns) + found.unexplained > found.failures:
        yield Caption("A failure can have several patterns, so the shares add up to more than 100%.")
    for place, one in enumerate(found.patterns):
        yield from fold(one.name, report.examples.get(f"pattern {found.run} {place}"), pattern_evidence(one))
    yield from fold(NO_PATTERN if rows else "Failures", report.examples.get(f"unexplained {found.run}"))


def audit_section(found: Audit, report: Report) -> Iterator[Block]:
    yield Heading(f"Audit of {found.metric}")
    yield Caption(f"{found.caption} · {audit_text.progress(found)}")
    span = span_of(*(value for run in found.runs for value in (run.low, run.high, run.judged)))
    rows = [
        [run.run, found.figure(run.judged), found.figure(run.score), found.interval(run.low, run.high)]
        for run in found.runs
    ]
    whiskers = [Whisker(run.low, run.score, run.high, span, True) for run in found.runs]
    yield TableBlock(["run", "judge", "by grades", "95% interval"], "<>>>", rows, whiskers)
    gaps = [
        [
            " − ".join(gap.runs),
            found.signed(gap.judged),
            found.signed(gap.gap),
            found.interval(gap.low, gap.high, signed=True),
            gap_state(gap),
        ]
        for gap in telling_gaps(found)
    ]
    if gaps:
        yield TableBlock(["gap", "judge", "by grades", "95% interval", ""], "<>>><", gaps)
    if seen := found.verdicts:
        counts = {"graded pass": (seen.both_pass, seen.too_harsh), "graded fail": (seen.too_generous, seen.both_fail)}
        rows = [[grade, f"{passes:,}", f"{fails:,}"] for grade, (passes, fails) in counts.items()]
        yield TableBlock(["outputs", "judge passes", "judge fails"], "<>>", rows)
    findings = [Item("bias", audit_text.bias(found, one)) for one in found.biases[:MOST_BIASES]]
    if findings := findings + ([Item("metric", audit_text.proposal(found))] if found.proposed else []):
        yield Items(findings)
    yield from map(Caption, filter(None, [audit_text.state_of_order(found), *audit_text.caveats(found)]))
    yield from fold("Where the judge and the grades differ", report.examples.get("audit"))


def notes_section(notes: list[Note], case_text: bool) -> Iterator[Block]:
    yield Heading("Notes")
    if not case_text:
        yield Caption(f"{count(len(notes), 'note')} left out, since notes may quote cases.")
        return
    alike: dict[str, list[Note]] = {}
    for note in reversed(notes):
        alike.setdefault(note.text, []).append(note)
    rows = [
        [
            one_line(text, 500),
            listed(list(dict.fromkeys(note.case_id for note in same)), 3),
            listed(list(dict.fromkeys(note.run for note in same if note.run)), 3),
            listed(list(dict.fromkeys(tag for note in same for tag in note.tags)), 3),
            listed(list(dict.fromkeys(note.author for note in same)), 3),
        ]
        for text, same in list(alike.items())[:MOST_LISTED]
    ]
    yield TableBlock(["note", "case", "run", "tags", "by"], "<<<<<", rows).without_empty_columns()
    yield from rest(len(alike), "triage notes")


def rest(total: int, command: str) -> Iterator[Block]:
    if total > MOST_LISTED:
        yield Caption(f"And {total - MOST_LISTED:,} more; {command} lists them all.")
