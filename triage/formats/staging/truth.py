"""Telling a true value and its predictions from the runs' scores, where no name does it."""

import re
from collections import Counter
from itertools import permutations, product
from math import nan, sqrt

import numpy as np
from numpy.typing import NDArray

from triage.errors import Choice, ReadingInDoubtError
from triage.formats import names
from triage.formats.readers.table import Table
from triage.formats.staging.columns import SourceColumn
from triage.formats.staging.numbers import WORDS, looks_like_share
from triage.formats.staging.probability_columns import has_fractions, has_margins, has_two_classes, is_binary
from triage.metric_names import convention
from triage.text import listed

Values = NDArray[np.float64]

STRONG = 0.4  # a correlation
TELLING_ROWS = 20
_SAMPLED_ROWS = 2_000
_MOST_COLUMNS = 40
_MANY = 10  # distinct numbers, beyond which a column holds no ratings
_TRUTH_IS_ELSEWHERE = "all are predictions, and a table of cases has the truth"


def mapped(role: str, columns: list[SourceColumn]) -> tuple[str, str]:
    """The option that gives columns a role."""
    return "--map", f"{role}={','.join(column.name for column in columns)}"


def as_scores(columns: list[SourceColumn]) -> Choice:
    if len(columns) > 1:
        return Choice("they say how good each answer was", mapped("score", columns))
    return Choice(f"{columns[0].name} says how good the answer was", mapped("score", columns))


def scores_or(table: Table, columns: list[SourceColumn], role: str) -> ReadingInDoubtError:
    """Whether columns beside a reference are scores, or have the `role` of output or probability."""
    meaning = "what was answered" if role == "output" else "the probability of the positive class"
    choices = [as_scores(columns), Choice(f"that is {meaning}", mapped(role, columns))]
    question = f"{listed([column.name for column in columns])} could be a run's score or its {role}."
    return ReadingInDoubtError(table.name, question, choices)


def ask_if_predictions(table: Table, reference: SourceColumn, scores: list[SourceColumn], has_input: bool) -> None:
    """Ask where the runs' scores, with no output beside them, could be predictions of the reference."""
    if has_two_classes(reference) and all(has_fractions(column) or has_margins(column) for column in scores):
        raise scores_or(table, scores, "probability")
    are_on_its_scale = has_fractions(reference) or not all(map(looks_like_share, scores))
    if not has_input and are_on_its_scale and _is_quantity(reference) and sum(map(_is_quantity, scores)) > 1:
        raise scores_or(table, list(filter(_is_quantity, scores)), "output")


def ask_for_truth(table: Table, columns: list[SourceColumn], guesses: list[SourceColumn], has_input: bool) -> None:
    """Ask where one of some numeric `columns` may be the truth, which those among `guesses` predict."""
    stems = Counter(_stem(one) for one in guesses)  # `prompt_a` and `prompt_b` are two of a kind
    models = [one for one in guesses if names.is_model(one.name) or (_stem(one) and stems[_stem(one)] > 1)]
    truths = [one for one in columns if one not in models and not has_fractions(one)]
    if not (truths := truths[:_MOST_COLUMNS]) or len(columns) < 2:
        return
    values, choices = sampled(table, [*truths, *guesses[:_MOST_COLUMNS]]), []
    for truth in truths:
        links = {one: link(values[one], values[truth]) for one in guesses[:_MOST_COLUMNS] if one is not truth}
        if not (followers := [one for one, strength in links.items() if strength]):
            continue
        role = "probability" if is_binary(truth) and not any(map(is_binary, followers)) else "output"
        is_at_end = len({columns.index(one) < columns.index(truth) for one in followers}) == 1
        given, are_models = [values[one] for one in followers], set(followers) <= set(models)
        # Runs' scores rise and fall together too, so the column must also differ from them in kind.
        stands_out = (
            truth not in guesses
            or role == "probability"
            or any(names.has("estimator", one.name) for one in followers)
            or (_is_quantity(truth) and not has_input and not models)
            or (is_at_end and _is_class(values[truth], given, are_models))
        )
        if stands_out and (set(models) & set(followers) or np.mean([links[one] for one in followers]) > STRONG):
            runs = [one for one in guesses if one in (*models, *followers)]
            runs = [one for one in runs if not is_binary(truth) or is_binary(one) == (role == "output")]
            meaning = f"{truth.name} is the truth, predicted by {listed([one.name for one in runs])}"
            choices.append(Choice(meaning, mapped("reference", [truth]), mapped(role, runs)))
    if choices:
        question = "No name says that a column is the truth, but the values suggest it."
        choices = [*choices[:1], *choices[1:][-1:], as_scores(guesses)]
        if all(map(_is_quantity, guesses)) and set(truths) <= set(guesses):
            choices.append(Choice(_TRUTH_IS_ELSEWHERE, mapped("output", guesses)))
        raise ReadingInDoubtError(table.name, question, choices)


def beside_cases(doubt: ReadingInDoubtError) -> ReadingInDoubtError:
    """The same question where a table of cases came too, which is the likeliest place for the truth."""
    choices = sorted(doubt.choices, key=lambda choice: choice.meaning != _TRUTH_IS_ELSEWHERE)
    return ReadingInDoubtError(doubt.source, doubt.question, choices) if choices != list(doubt.choices) else doubt


def ask_if_detected(table: Table, roles: dict[str, SourceColumn], columns: list[SourceColumn]) -> None:
    """Ask whether `toxic` is the truth that a detector's `toxicity_score` predicts, or both judge an answer."""
    faults = [one for one in columns if (found := convention(one.header)) and found[:3] == ("score", "lower", None)]
    for flag, degree in product(filter(is_binary, faults), filter(has_fractions, faults)):
        if flag.name[:4] not in degree.name and degree.name[:4] not in flag.name:
            continue
        flags, degrees = sampled(table, [flag, degree]).values()
        if not link(degrees, flags) or np.nanmax(degrees[flags == 0]) <= np.nanmin(degrees[flags == 1]):
            continue  # unrelated, or the flag is the score past a threshold
        if "run" in roles and not _is_of_case(table, flag, roles.get("case_id") or roles.get("input")):
            continue
        meaning = f"{flag.name} is the truth, predicted by {degree.name}"
        choices = [
            Choice(meaning, mapped("reference", [flag]), mapped("probability", [degree])),
            Choice("both judge what a run answered", mapped("score", [flag])),
        ]
        raise ReadingInDoubtError(table.name, f"{flag.name} could be a true label or a score.", choices)


def _is_of_case(table: Table, column: SourceColumn, case: SourceColumn | None) -> bool:
    """Whether the rows of each case agree on a column."""
    if not case:
        return False
    query = f"SELECT 1 FROM {table.stored} GROUP BY {case.sql} HAVING min({column.sql}) <> max({column.sql}) LIMIT 1"
    return not table.connection.execute(query).fetchall()


def _stem(column: SourceColumn) -> str:
    return re.sub(r"^[^_\d]*$|[_\d].*", "", column.name)


def sampled(table: Table, columns: list[SourceColumn], join: str = "") -> dict[SourceColumn, Values]:
    """Columns' numbers on rows from all through a table, which may be sorted. NaN for any other cell."""
    columns = list(dict.fromkeys(columns))
    rows = f"(FROM {table.stored} WHERE hash(rowid) % {len(table) // _SAMPLED_ROWS + 1} = 0) own {join}"
    found = table.connection.execute(f"SELECT {', '.join(f'left({one.sql}, 40)' for one in columns)} FROM {rows}")
    values = np.array([[_number(cell or "") for cell in row] for row in found.fetchall()]).reshape(-1, len(columns))
    return dict(zip(columns, values.T, strict=True))


def follows(table: Table, column: SourceColumn, truth: SourceColumn) -> bool:
    values = sampled(table, [column, truth])
    return link(values[column], values[truth]) > STRONG


def link(given: Values, wanted: Values) -> float:
    """How closely some numbers follow the true ones, up to 1. It is 0 on another scale, or if chance explains it."""
    known = np.isfinite(given) & np.isfinite(wanted)
    given, wanted = given[known], wanted[known]
    if len(given) < 4 or not given.std() or not wanted.std():
        return 0
    is_probability = np.isin(wanted, (0, 1)).all() and ((given >= 0) & (given <= 1)).all()
    strength = float(np.corrcoef(given, wanted)[0, 1])
    return strength if strength > min(3 / sqrt(len(given)), STRONG) and (is_probability or _fits(given, wanted)) else 0


def predictions_of(reference: SourceColumn, columns: list[SourceColumn]) -> list[SourceColumn]:
    """The columns on the scale of the references: with many different numbers, or with one, as a baseline has."""
    wanted = _numbers(reference)
    if len(set(wanted)) < 3:
        return []
    numbers = {column: own for column in columns if len(own := _numbers(column))}
    varied = [one for one, own in numbers.items() if len(set(own)) > min(_MANY, len(own) / 2) and _fits(own, wanted)]
    level = [one for one, own in numbers.items() if len(set(own)) == 1 and _is_near(own, wanted)]
    return [one for one in columns if varied and one in (*varied, *level)]


def _is_near(given: Values, wanted: Values) -> bool:
    return bool(abs(given.mean() - wanted.mean()) < wanted.std() / 2)


def _fits(given: Values, wanted: Values) -> bool:
    return _is_near(given, wanted) and bool(wanted.std() / 5 < given.std() < 2 * wanted.std())


def _is_class(wanted: Values, given: list[Values], are_models: bool) -> bool:
    """Whether a column of 0 and 1 is more like a class to be found than like one more run's passes."""
    errs_both_ways = all((one > wanted).any() and (one < wanted).any() for one in given)
    if len(wanted) < TELLING_ROWS or not errs_both_ways or not np.isin(wanted[~np.isnan(wanted)], (0, 1)).all():
        return False
    is_minority = np.nanmean(wanted) < 0.55  # as a pass seldom is
    is_centre = all(link(one, wanted) > link(one, other) + 0.05 for one, other in permutations(given[:5], 2))
    return bool(is_minority or is_centre if are_models and len(given) > 1 else is_minority and is_centre)


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return WORDS.get(cell.strip().lower(), nan)


def _numbers(column: SourceColumn) -> Values:
    """The finite numbers among its first cells, such as `n/a`. Empty unless most cells are."""
    numbers = np.array([_number(cell) for cell in column.sample])
    finite = np.isfinite(numbers)
    return numbers[finite] if 2 * finite.sum() > len(numbers) else numbers[:0]


def _is_quantity(column: SourceColumn) -> bool:
    return len(set(_numbers(column))) > _MANY
