"""What the outputs show about the other columns of a classifier's table."""

import re
from collections.abc import Collection

from triage.errors import Choice, ReadingInDoubtError
from triage.formats import names
from triage.formats.staging.columns import SourceColumn, share_values
from triage.formats.staging.layout import Layout
from triage.formats.staging.mapping import ColumnMapping
from triage.formats.staging.numbers import looks_numeric
from triage.formats.staging.probability_columns import has_fractions, is_binary
from triage.formats.staging.rows import Rows
from triage.formats.staging.sql import first_row
from triage.formats.staging.truth import STRONG, TELLING_ROWS, as_scores, link, mapped, sampled, scores_or
from triage.formats.staging.verdicts import says_pass_or_fail
from triage.metric_names import convention
from triage.store.engine import stripped

_TELLING_ROWS = 10
_MOST_COLUMNS = 200

_AUDIO = re.compile(r"\.(wav|mp3|flac|ogg|m4a|opus)$", re.IGNORECASE)


def find_reference(rows: Rows, mapping: ColumnMapping, notes: list[str]) -> None:
    """Where no column is named as the reference, take the one that pairs with the outputs by name or by values."""
    tables = [layout for layout in rows.layouts if not layout.is_log]
    outputs = [roles["output"] for layout in tables for _, roles, _ in layout.parts() if "output" in roles]
    if not outputs and tables and tables[0].is_cases and not mapping.keys() & {"score", "metric"}:
        for layout in tables[1:] if "reference" in tables[0].roles else ():
            _ask_if_cases_are_predicted(layout, tables[0])
    if not outputs or rows.roles(["reference"]):
        return
    spoken_for = {name for wanted in mapping.values() for name in wanted}
    free = [(name, column) for layout in tables for name, column in layout.extras.items() if name not in spoken_for]
    given = SourceColumn("", "", tuple(value for output in outputs for value in output.sample))
    named = {name for name, _ in free if names.is_reference_beside(name, outputs[0].name)}
    alike = {name: one for name, one in free if not names.may_be_output(name) and share_values(one, given)}
    found = named or {name for name, column in alike.items() if _may_be_labels(column)}
    if not named and "score" not in mapping and len(rows.of_results[-1].table) >= TELLING_ROWS:
        found = _followed(rows.of_results[-1], found, alike.keys(), spoken_for)
    if not found:
        _take_what_was_said(tables, outputs[0], notes)
    if len(found) != 1 or _differs_between_runs(rows, name := min(found)):
        return
    for layout in tables:
        if name in layout.extras:
            layout.roles["reference"] = layout.extras.pop(name)
    if not named:
        notes.append(f"Took {name} for the reference, as it has the outputs' values. If not, use --map field={name}.")


def _ask_if_cases_are_predicted(layout: Layout, cases: Layout) -> None:
    """Ask about scores that follow the references in the table of cases."""
    scores = [own.roles["score"] for own in layout.runs.values() if "score" in own.roles][:_MOST_COLUMNS]
    if (lone := layout.roles.get("score")) and not convention(lone.header) and not names.is_verdict(lone.name):
        scores = [lone]
    if not scores or any(names.is_score(one.header) and not has_fractions(one) for one in scores):
        return
    if not looks_numeric(reference := cases.roles["reference"]):
        return
    wanted = f"SELECT trim({cases.roles['case_id'].sql}) AS known, {reference.sql} AS truth FROM {cases.table.stored}"
    join = f"JOIN ({wanted}) ON known = trim({layout.roles['case_id'].sql})"
    *given, truth = sampled(layout.table, [*scores, SourceColumn("", "truth")], join).values()
    if any(link(values, truth) > STRONG for values in given):
        raise scores_or(
            layout.table, scores, "probability" if is_binary(reference) and has_fractions(scores[0]) else "output"
        )


def _followed(layout: Layout, likely: set[str], alike: Collection[str], spoken_for: set[str]) -> set[str]:
    """Check the `likely` references, among the columns `alike` in values to the outputs. Asks if that is unclear."""
    outputs = [roles["output"] for _, roles, _ in layout.parts() if "output" in roles]
    score = layout.roles.get("score")
    free = [one for name, one in layout.extras.items() if name not in spoken_for and not names.may_be_output(name)]
    is_scored = any("score" in roles for _, roles, _ in layout.parts())
    if is_scored and not (score and outputs and _may_be_predicted(score, outputs[0])):
        return likely
    if not outputs or not all(map(looks_numeric, outputs)):
        is_clear = len(likely) == 1 or is_scored
        truths = [] if is_clear else [one for one in free if one.name in alike and not says_pass_or_fail(one)]
    else:
        columns = [score] if score else [one for one in free if one.sample and looks_numeric(one)][:_MOST_COLUMNS]
        values, least = sampled(layout.table, columns + outputs), STRONG if score else 0
        truths = [one for one in columns if any(link(values[output], values[one]) > least for output in outputs)]
        if len(truths) == 1 and truths[0].name in likely:
            return {truths[0].name}
        truths = truths or [one for one in columns if one.name in likely]
    if not truths:
        return likely
    choices = [Choice(f"{one.name} is the truth", mapped("reference", [one])) for one in truths[:7]]
    choices += [as_scores([one]) for one in truths[:7] if one is score or names.is_score(one.header)]
    choices += [] if score else [Choice("the file has no true values", mapped("field", truths))]
    question = f"No name says what {outputs[0].name} predicts."
    raise ReadingInDoubtError(layout.table.name, question, choices)


def _may_be_predicted(score: SourceColumn, output: SourceColumn) -> bool:
    """False for most scores of 0 and 1, which follow the outputs wherever one answer is usually the right one."""
    is_event = score.name in ("pass", "passed", "success", "resolved")
    return not is_binary(score) or (is_event and names.has("predicted", output.name))


def _take_what_was_said(tables: list[Layout], output: SourceColumn, notes: list[str]) -> None:
    """Speech datasets call the reference `sentence` or `text`, which is elsewhere the input."""
    for layout in tables:
        said = layout.roles.get("input")
        has_audio = any(_AUDIO.search(value) for column in layout.extras.values() for value in column.head)
        is_speech = has_audio or output.name in ("hypothesis", "hyp", "transcription", "asr_output")
        if said and said.name in ("sentence", "text", "utterance") and is_speech and "output" in layout.roles:
            layout.roles["reference"] = said
            if (
                note := f"Took {said.name} to be the reference, since it looks like a transcript of what was said."
            ) not in notes:
                notes.append(note)


def _may_be_labels(column: SourceColumn) -> bool:
    name = column.name
    is_bookkeeping = names.has("trait", name) and looks_numeric(column) and not name.startswith(("is_", "has_"))
    is_result = names.has("outcome", name) or names.has("verdict", name) or names.is_measure(name)
    return not (is_bookkeeping or is_result or names.is_model(name))


def _differs_between_runs(rows: Rows, name: str) -> bool:
    seen = rows.cases(lambda _, extras: {"value": stripped(extras[name].sql)} if name in extras else {})
    query = f"SELECT 1 FROM {seen} GROUP BY case_id HAVING min(value) <> max(value) LIMIT 1"
    return bool(first_row(rows.connection, query))


def check_confidence(rows: Rows, mapping: ColumnMapping, notes: list[str]) -> None:
    """Classifiers often call a probability `score`. Unlike a score, it does not fall where the label is wrong."""
    for layout in rows.of_results if "score" not in mapping else ():
        score = layout.roles.get("score")
        if not (score and score.name in ("score", "scores") and "output" in layout.roles and has_fractions(score)):
            continue
        if not (pairs := _pairs(layout, rows.layouts[0])):
            continue
        size, classes, known, on_hits, on_misses, spans = first_row(
            rows.connection,
            f"""WITH pairs AS (FROM {pairs} WHERE given <> '' AND wanted <> '' AND score IS NOT NULL)
            SELECT count(*), count(DISTINCT wanted), avg(known::INTEGER), avg(score) FILTER (given = wanted),
                avg(score) FILTER (known AND given <> wanted),
                (SELECT list_sort(list(span))
                 FROM (SELECT [min(score), max(score)] AS span FROM pairs GROUP BY given LIMIT 3))
            FROM (SELECT *, given IN (SELECT wanted FROM pairs) AS known FROM pairs)""",
        )
        if (known or 0) < 0.9 or on_hits == 1:  # free text, or partial credit
            continue
        has_threshold = size >= _TELLING_ROWS and len(spans) == 2 and spans[0][1] <= spans[1][0]
        if on_misses is not None and on_misses < min(0.5, (on_hits or 1) * 2 / 3) and not has_threshold:
            continue
        as_measure = f"measure={score.name}"
        if size < _TELLING_ROWS or 2 * classes > size:
            notes.append(
                f"{layout.table.name}: took {score.name} for the score. If it is a confidence, use --map {as_measure}."
            )
            continue
        choices = [
            Choice("it is the confidence, so that triage scores the labels", ("--map", as_measure)),
            as_scores([score]),
        ]
        if has_threshold:
            choices[0] = Choice("it is one class's probability", ("--map", f"probability={score.name}"))
        question = f"{score.name} does not follow whether the label is right, so it may be a confidence."
        raise ReadingInDoubtError(layout.table.name, question, choices)


def _pairs(layout: Layout, first: Layout) -> str | None:
    """A relation of each result's score, `given` label and `wanted` label, which may be in the table of cases."""

    def label(column: SourceColumn) -> str:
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
