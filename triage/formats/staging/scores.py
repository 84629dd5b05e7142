"""The meaning of an import's main score: its categories, direction, range, pass mark and stand-ins for no score."""

from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from triage.answers import Answers, as_typed
from triage.errors import Choice, ReadingInDoubtError, TriageError, UnknownNameError
from triage.formats.staging.columns import SourceColumn
from triage.formats.staging.extras import Extra, Extras
from triage.formats.staging.layout import Layout
from triage.formats.staging.mapping import ColumnMapping
from triage.formats.staging.runs import RunNumbers
from triage.formats.staging.verdicts import says_pass_or_fail
from triage.metric_names import conventional_metric
from triage.text import count

# What programs write for "no score". A large one stands out only among numbers a tenth of its size.
_LOW_STAND_INS = (-1, -2, -9, -99, -100, -999, -1000, -9999)
_HIGH_STAND_INS = (99, 999, 9999, 99999)


def settle_main_score(
    extras: Extras, runs: RunNumbers, mapping: ColumnMapping, answers: Answers, notes: list[str]
) -> None:
    """Apply the user's answers to the first metric, and ask about a number that may stand for no score."""
    metrics = extras.metrics()
    if not metrics or (metrics[0].kind != "score" and any(_has_outputs(extra) for extra in extras.by_name.values())):
        if answers.unscored or answers.scale or (answers.are_about_score and not answers.scorer):
            raise TriageError(
                "These files have no column of scores for that option to apply to. Name one with --map score=COLUMN."
            )
        return
    extra = extras.by_name[metrics[0].name]
    extras.main = extra.name if answers.are_about_score else extras.main
    _blank(extra, answers.unscored, notes)
    _scale(extra, runs, answers.scale)
    if answers.range:
        _check_range(extra, *answers.range)
    elif not extra.columns[0][0].is_log:
        _ask_about_stand_in(extra)
    if answers.passing and (answers.pass_mark is None) != extra.has_categories and not extra.columns[0][0].is_log:
        wanted = "the categories that pass" if extra.has_categories else "one number, the pass mark"
        raise TriageError(f"For {extra.name}, --pass takes {wanted}.")
    is_in_doubt = extra.name == "score" and any(_file_names_a_fault(*pair) for pair in extra.columns)
    metric = answers.applied_to(replace(metrics[0], direction_unknown=True) if is_in_doubt else metrics[0])
    is_named = extra.name in (*mapping.get("score", ()), *mapping.get("metric", ()))
    if metric.direction_unknown and is_named and _is_right_or_wrong(extra):
        metric = replace(metric, direction_unknown=False)
        notes.append(f"--map calls {extra.name} a score, so 1 is right. If it is wrong, add --direction lower.")
    extra.metric = metric


def _file_names_a_fault(layout: Layout, column: SourceColumn) -> bool:
    """Whether only a file's name, such as toxicity.csv, says what its numbers are. It may as well name a benchmark."""
    is_fault = conventional_metric(layout.table.name.partition(".")[0]).lower_is_better
    return is_fault and column.header in layout.runs and not says_pass_or_fail(column)


def _is_right_or_wrong(extra: Extra) -> bool:
    return all(((values == 0) | (values == 1) | np.isnan(values)).all() for _, values in _each_column(extra))


def _has_outputs(extra: Extra) -> bool:
    return any("output" in roles for layout, _ in extra.columns for _, roles, _ in layout.parts())


def _blank(extra: Extra, stand_ins: tuple[float, ...], notes: list[str]) -> None:
    blanked = 0
    for numbers in extra.numbers.values() if stand_ins else ():
        found = np.isin(numbers.values, stand_ins)
        numbers.values[found] = np.nan
        blanked += int(found.sum())
    if blanked:
        notes.append(f"Left {count(blanked, 'result')} unscored, for a {extra.name} that stands for none.")


def _scale(extra: Extra, runs: RunNumbers, factors: dict[str, float]) -> None:
    for run, factor in factors.items():
        if run not in runs.names:
            raise UnknownNameError("run", run, runs.names)
        for layout in {id(layout): layout for layout, _ in extra.columns}.values():
            for part, _, columns in layout.parts():
                if extra.name in columns:
                    values = extra.numbers[layout.table.stored, columns[extra.name].sql].values
                    own = runs.of_rows(layout, part) == runs.names.index(run)
                    # 35 / 100 is exactly 0.35, which 35 * 0.01 is not.
                    values[own] = values[own] * factor if factor >= 1 else values[own] / (1 / factor)


def _each_column(extra: Extra) -> list[tuple[Layout, NDArray[Any]]]:
    return [(layout, extra.numbers[layout.table.stored, column.sql].values) for layout, column in extra.columns]


def _check_range(extra: Extra, low: float, high: float) -> None:
    for layout, values in _each_column(extra):
        if len(outside := np.flatnonzero((values < low) | (values > high))):
            problem = f"The value of {extra.name} is outside {as_typed(low)}..{as_typed(high)}."
            remedy = "Give the right --range, or name a number that stands for no score with --unscored."
            raise layout.table.fault(int(outside[0]), problem, remedy)


def _ask_about_stand_in(extra: Extra) -> None:
    """Ask about a lone extreme, such as -1 among ratings from 1 to 10."""
    low, high = extra.span()
    for suspect in (end for end, usual in ((low, _LOW_STAND_INS), (high, _HIGH_STAND_INS)) if end in usual):
        rest = np.concatenate([values[(values != suspect) & ~np.isnan(values)] for _, values in _each_column(extra)])
        if not len(rest) or not (rest.min() >= 0 if suspect < 0 else 10 * rest.max() <= suspect + 1):
            continue
        if suspect == -1 and ((rest == 1).all() or ("reward" in extra.name and high <= 1)):
            continue  # a scale of -1 and 1
        source = next(layout.table.name for layout, values in _each_column(extra) if (values == suspect).any())
        number, whole = as_typed(suspect), f"{as_typed(min(low, 0))}..{as_typed(max(high, 1))}"
        raise ReadingInDoubtError(
            source,
            f"{extra.name} has {number} among values from {as_typed(rest.min())} to {as_typed(rest.max())}.",
            [
                Choice(f"{number} stands for no score", ("--unscored", number)),
                Choice("it is a score like the others", ("--range", whole)),
            ],
        )


def rival_scores(extras: Extras, mapping: ColumnMapping) -> list[str]:
    """The metrics with an equal claim to be the main one, where no name or option picks one."""
    scores = [metric for metric in extras.metrics() if metric.kind == "score" and not metric.direction_unknown]
    if extras.main or "metric" in mapping:
        return []
    rivals = [metric.name for metric in scores if metric.lower_is_better == scores[0].lower_is_better]
    return rivals if len(rivals) > 1 else []
