"""Columns that say whether a result was right, without being called a score."""

from triage.formats import names
from triage.formats.staging.columns import Column
from triage.formats.staging.numbers import MISSING, looks_like_share, looks_numeric

# Not `yes` or `true`, which may describe the case, nor `ok` or `success`, which may only say that the call returned.
_PASS_OR_FAIL = {"pass", "passed", "fail", "failed", "correct", "incorrect", "right", "wrong", *"✓✔✅✗✘❌"}


def _values(column: Column) -> set[str]:
    return {value.lower() for value in column.sample}.difference(MISSING)


def says_pass_or_fail(column: Column) -> bool:
    values = _values(column)
    return values <= _PASS_OR_FAIL and bool(values - {"right", "failed"})  # alone, these are a side and a status


def is_verdict(name: str, column: Column) -> bool:
    if names.side(name):
        return False
    if not names.VERDICT.fullmatch(name):
        return says_pass_or_fail(column)
    values = _values(column)
    return bool(values) and looks_numeric(column) and (looks_like_share(column) or bool(values & _PASS_OR_FAIL))
