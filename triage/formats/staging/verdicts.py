"""Which column is the score, where none is called that or the name may mislead."""

import re

from triage.errors import Choice, ReadingInDoubtError
from triage.formats import names
from triage.formats.readers.table import Table
from triage.formats.staging.columns import SourceColumn, share_values
from triage.formats.staging.numbers import MISSING, WORDS, looks_like_share, looks_numeric
from triage.formats.staging.probability_columns import has_fractions, has_margins, has_two_classes
from triage.formats.staging.truth import follows, predictions_of, scores_or
from triage.metric_names import convention

# Not `yes` or `true`, which may describe the case, nor `ok` or `success`, which may only say that the call returned.
_PASS_OR_FAIL = {"pass", "passed", "fail", "failed", "correct", "incorrect", "right", "wrong", *"✓✔✅✗✘❌"}


def _values(column: SourceColumn) -> set[str]:
    return {value.lower() for value in column.sample}.difference(MISSING)


def says_pass_or_fail(column: SourceColumn) -> bool:
    values = _values(column)
    return values <= _PASS_OR_FAIL and bool(values - {"right", "failed"})  # alone, these are a side and a status


def is_verdict(name: str, column: SourceColumn) -> bool:
    if names.side(name):
        return False
    if not names.is_verdict(name):
        return says_pass_or_fail(column)
    values = _values(column)
    return bool(values) and looks_numeric(column) and (looks_like_share(column) or bool(values & _PASS_OR_FAIL))


def settle_score(
    table: Table,
    roles: dict[str, SourceColumn],
    free: dict[str, SourceColumn],
    *,
    has_answers: bool,
    keeps_reference: bool,
) -> None:
    """Find the score of a table that names none, and check one that has a weak claim."""
    score = roles.get("score")
    if score and score.name != "success":
        if score.name == "score" and not has_answers and _may_be_probability(score, roles.get("reference")):
            raise scores_or(table, [score], "probability")
        return
    judged = None if keeps_reference else _verdict_called_label(roles)
    rival = judged or _unnamed_score(table, roles, free, has_answers or bool(score))
    has_other_reading = (has_answers and "reference" in roles) or any(map(_is_good_score, free.values()))
    is_constant = score and (rival or has_other_reading) and _is_always_true(table, score)
    if score and rival and not is_constant:
        choices = [Choice(f"{one.name} says what is right", ("--map", f"score={one.name}")) for one in (rival, score)]
        raise ReadingInDoubtError(table.name, f"Both {rival.name} and success could be the score.", choices)
    if is_constant and not rival:
        choices = [
            Choice("it only says that the call returned", ("--map", "ignore=success")),
            Choice("every answer was right", ("--map", "score=success")),
        ]
        raise ReadingInDoubtError(table.name, "success is true in every row.", choices)
    if score and rival:
        free[score.name] = score
        table.notes.append(f"{table.name}: success is true in every row, so it was not taken for the score.")
    if rival:
        roles["score"] = roles.pop("reference") if judged else free.pop(rival.name)


def _is_good_score(column: SourceColumn) -> bool:
    found = convention(column.header)
    is_good = found is not None and (found.kind, found.better) == ("score", "higher")
    return is_good and bool(column.sample) and looks_numeric(column)


def _is_always_true(table: Table, column: SourceColumn) -> bool:
    values = table.connection.execute(f"SELECT DISTINCT lower({column.sql}) FROM {table.stored} LIMIT 2").fetchall()
    return len(values) == 1 and (values[0][0] in ("1", "1.0") or WORDS.get(values[0][0]) == 1)


def _verdict_called_label(roles: dict[str, SourceColumn]) -> SourceColumn | None:
    """A `label` of PASS and FAIL is no reference for outputs that say neither."""
    label, output = roles.get("reference"), roles.get("output")
    if not label or label.name != "label" or not says_pass_or_fail(label) or not (output or "score" in roles):
        return None
    if output and (looks_numeric(output) or _values(label) & set(re.findall(r"\w+", " ".join(_values(output))))):
        return None
    return label


def _may_be_probability(column: SourceColumn, reference: SourceColumn | None) -> bool:
    return has_two_classes(reference) and (has_fractions(column) or has_margins(column))


def _unnamed_score(
    table: Table, roles: dict[str, SourceColumn], free: dict[str, SourceColumn], has_answers: bool
) -> SourceColumn | None:
    """A verdict where nothing else is a score, or failing any output, the one column of numbers."""
    numeric = [column for column in free.values() if column.sample and looks_numeric(column)]
    verdicts = [column for column in numeric if is_verdict(column.name, column)]
    output, reference = roles.get("output"), roles.get("reference")
    # Where the outputs are themselves pass or fail, a column like them holds labels.
    unlike_output = [column for column in verdicts if not (output and share_values(column, output))]
    found = [column for column in verdicts if names.is_verdict(column.name)] or unlike_output
    if any(_is_good_score(column) for column in numeric if column not in verdicts):
        found = []
    if not found and not has_answers:
        found = [one for one in numeric if not names.is_measure(one.header) and not names.has("trait", one.name)]
        found = found if len(found) == 1 else []
    if not found:
        return None
    column = found[0]
    if not has_answers and reference:
        is_unknown = column in verdicts or not convention(column.header)
        if is_unknown and (share_values(column, reference) or predictions_of(reference, [column])):
            raise scores_or(table, [column], "output")
        # A detector's `toxicity` follows the label, as a score of the answer would not.
        if _may_be_probability(column, reference) and (is_unknown or follows(table, column, reference)):
            raise scores_or(table, [column], "probability")
    return column
