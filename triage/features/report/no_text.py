"""A report without anything that cases say: their text, what is named after it, and typed text that may quote it."""

from msgspec.structs import replace

from triage.filter_syntax import parse
from triage.model import View
from triage.records.compare import WorseSlice
from triage.records.conflicts import Conflict
from triage.records.patterns import Pattern
from triage.records.report import Report
from triage.revisions.filters import Selector
from triage.revisions.snapshot import Snapshot
from triage.views import report_text

_NAMED_BY_US = ("tag", "rule", "shape", "length")  # kinds of pattern


def without_case_text(report: Report, snapshot: Snapshot) -> Report:
    """Ids, the values of fields, tags and figures stay. The examples were gathered without their text."""
    open_names = {*snapshot.content.fields, "input_length"}

    def reads_text(where: str) -> bool:
        return any(Selector(snapshot).case_column(term.name) not in open_names for term in parse(where))

    def conflict(one: Conflict) -> Conflict:
        if one.kind == "slice" and reads_text(one.lens):
            one = replace(one, lens="", sentence=report_text.reversal_on_text(report.ranking, one))
            one = replace(one, brief="", evidence="")
        return replace(one, evidence=one.evidence if one.kind in ("slice", "coverage", "audit") else "", view=View())

    def if_open(found: WorseSlice | None) -> WorseSlice | None:
        return None if found and reads_text(found.where) else found

    audit, since, trend = report.audit, report.since, report.trend
    if since:
        since = replace(since, worse_slice=if_open(since.worse_slice))
    if trend:
        trend = replace(trend, drops=[replace(one, worse_slice=if_open(one.worse_slice)) for one in trend.drops])
    if audit:
        audit = replace(audit, biases=[one for one in audit.biases if one.kind != "slice" or not reads_text(one.name)])
    return replace(
        report,
        case_text=False,
        since=since,
        trend=trend,
        worse_slice=report.worse_slice if since and since.worse_slice else "",
        conflicts=list(map(conflict, report.conflicts)),
        failures=[replace(one, patterns=list(map(_pattern, one.patterns))) for one in report.failures],
        audit=audit,
        notes=[replace(note, text="") for note in report.notes],
        definitions={},
        decisions=[],
        decided=[replace(one, reasons=[]) for one in report.decided],
        open_issues=[replace(issue, resolution="", evidence="") for issue in report.open_issues],
    )


def _pattern(one: Pattern) -> Pattern:
    name = one.name if one.kind in _NAMED_BY_US else report_text.unnamed_pattern(one.kind)
    return replace(one, name=name, where="", rule="", merged=[], view=View())
