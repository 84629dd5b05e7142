"""What the outputs show about the other columns of a classifier's table."""

import re

from triage.errors import InputError
from triage.formats import names
from triage.formats.staging.columns import Column, share_values
from triage.formats.staging.layout import Layout, Wishes
from triage.formats.staging.numbers import looks_like_share
from triage.formats.staging.rows import Rows
from triage.formats.staging.sql import first_row
from triage.store.engine import stripped

_TELLING_MISMATCHES = 10


def find_reference(rows: Rows, wishes: Wishes, notes: list[str]) -> None:
    """Where no column is named as the reference, take the one that pairs with the outputs by name or by values."""
    tables = [layout for layout in rows.layouts if not layout.is_log]
    outputs = [roles["output"] for layout in tables for _, roles, _ in layout.parts() if "output" in roles]
    if not outputs or rows.roles(["reference"]):
        return
    spoken_for = {name for wanted in wishes.values() for name in wanted}
    free = [(name, column) for layout in tables for name, column in layout.extras.items() if name not in spoken_for]
    given = Column("", "", tuple(value for output in outputs for value in output.sample))
    named = {name for name, _ in free if names.is_reference_beside(name, outputs[0].name)}
    found = named or {name for name, column in free if _may_be_labels(name) and share_values(column, given)}
    if len(found) != 1 or _differs_between_runs(rows, name := found.pop()):
        return
    for layout in tables:
        if name in layout.extras:
            layout.roles["reference"] = layout.extras.pop(name)
    if not named:
        notes.append(f"Took {name} for the reference, as it has the outputs' values. If not, use --map field={name}.")


def _may_be_labels(name: str) -> bool:
    others = (names.OUTCOME, names.MEASURE, names.VERDICT_WORD, names.BOOKKEEPING)
    return not any(words.search(name) for words in others) and not names.may_be_output(name)


def _differs_between_runs(rows: Rows, name: str) -> bool:
    seen = rows.cases(lambda _, extras: {"value": stripped(extras[name].sql)} if name in extras else {})
    query = f"SELECT 1 FROM {seen} GROUP BY case_id HAVING min(value) <> max(value) LIMIT 1"
    return bool(first_row(rows.connection, query))


def check_confidence(rows: Rows, wishes: Wishes, notes: list[str]) -> None:
    """Classifiers often call their confidence `score`. Unlike a score, it stays high where the label is wrong."""
    for layout in rows.of_results if "score" not in wishes else ():
        score = layout.roles.get("score")
        if not (score and score.name in ("score", "scores") and "output" in layout.roles and _is_fractional(score)):
            continue
        if not (pairs := _pairs(layout, rows.layouts[0])):
            continue
        known, on_hits, on_misses, misses, lowest = first_row(
            rows.connection,
            f"""WITH pairs AS (FROM {pairs} WHERE given <> '' AND wanted <> '' AND score IS NOT NULL)
            SELECT avg(known::INTEGER), avg(score) FILTER (given = wanted),
                avg(score) FILTER (known AND given <> wanted), count(*) FILTER (known AND given <> wanted), min(score)
            FROM (SELECT *, given IN (SELECT wanted FROM pairs) AS known FROM pairs)""",
        )
        is_partial_credit = on_hits == 1
        follows_agreement = misses and on_misses < min(0.5, (on_hits or 1) * 2 / 3)
        if (known or 0) < 0.9 or is_partial_credit or follows_agreement:
            continue
        as_measure = f"--map measure={score.name}"
        if misses >= _TELLING_MISMATCHES and lowest >= 0.5:
            problem = f"{score.name} is high even where the output is the wrong label, so it may be a confidence."
            remedy = f"If it is, use {as_measure}, and triage scores the labels. If not, use --map score={score.name}."
            raise InputError(layout.table.name, problem, remedy)
        notes.append(f"{layout.table.name}: took {score.name} for the score. If it is a confidence, use {as_measure}.")


def _is_fractional(score: Column) -> bool:
    """Never 0, and not always 1, which a confidence may be rounded to."""
    values = set(score.sample)
    has_zero = any(re.fullmatch(r"0([.,]0*)?", value) for value in values)
    return looks_like_share(score) and not has_zero and any(re.match(r"0?[.,]\d", value) for value in values)


def _pairs(layout: Layout, first: Layout) -> str | None:
    """A relation of each result's score, `given` label and `wanted` label, which may be in the table of cases."""

    def label(column: Column) -> str:
        return f"regexp_replace(lower(trim({column.sql})), '^label_', '')"

    roles = layout.roles
    own = f"try_cast(replace({roles['score'].sql}, ',', '.') AS DOUBLE) AS score, {label(roles['output'])} AS given"
    if "reference" in roles:
        return f"(SELECT {own}, {label(roles['reference'])} AS wanted FROM {layout.table.stored})"
    if not (first.is_cases and "reference" in first.roles):
        return None
    wanted = f"trim({first.roles['case_id'].sql}) AS id, {label(first.roles['reference'])} AS wanted"
    return f"""(FROM (SELECT trim({roles["case_id"].sql}) AS id, {own} FROM {layout.table.stored})
        JOIN (SELECT {wanted} FROM {first.table.stored}) USING (id))"""
