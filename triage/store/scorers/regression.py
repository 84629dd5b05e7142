"""Scorers for predicted numbers: how far each is from its reference."""

from msgspec.structs import replace

from triage.model import Metric
from triage.records.cases import Piece
from triage.store.scorers.numerals import number_in
from triage.store.scorers.scorer import Scorer
from triage.store.scorers.single_answers import number_answer
from triage.store.scorers.sql import let

_PLAIN = "TRY_CAST(output AS DOUBLE)", "TRY_CAST(reference[1] AS DOUBLE)"


def _numbers(text: str) -> str:
    """One number, or one for each target where the text is a list."""
    several = f"CASE WHEN prefix({text}, '[') THEN TRY_CAST({text} AS DOUBLE[]) END"
    return f"coalesce({several}, [{number_in(text)}])"


def _with_decimal_commas(sql: str) -> str:
    """The same SQL for a file in which `19,125` is about 19."""
    reference = "list_transform(reference, lambda accepted: replace(accepted, ',', '.'))"
    return let(sql, output="replace(output, ',', '.')", reference=reference)


def _error(size: str) -> str:
    """The error beside the nearest accepted answer. `size` turns the difference and that answer into it."""

    def of(given: str, wanted: str) -> str:
        return size.format(f"{given} - {wanted}", wanted)

    errors = f"list_transform(given, lambda one, place: {of('one', 'wanted[place]')})"
    complete = "len(given) = len(wanted) AND list_count(given) = len(given) AND list_count(wanted) = len(wanted)"
    mean = let(f"CASE WHEN {complete} THEN list_avg({errors}) END", wanted=_numbers("accepted"))
    nearest = let(f"list_min(list_transform(reference, lambda accepted: {mean}))", given=_numbers("output"))
    plain = of(*_PLAIN)
    error = f"coalesce(CASE WHEN len(reference) = 1 THEN {plain} END, {nearest})"
    return let("CASE WHEN isfinite(error_size) THEN error_size END", error_size=error)


def _signed_error(given: list[str], wanted: list[str]) -> list[Piece]:
    if len(given) != len(wanted) or None in (*given, *wanted):
        return []
    return [Piece(f"{float(one) - float(other):+.4g}", "error") for one, other in zip(given, wanted, strict=True)]


def _scorer(name: str, summary: str, size: str, *companions: str) -> Scorer:
    return Scorer(
        name,
        1,
        summary,
        _error(size),
        Metric(name, lower_is_better=True, low=0.0, pass_mark=0.0),
        number_answer,
        companions=companions,
        parsed=_PLAIN,
        sides=f"[{_numbers('output')}, {_numbers('reference[1]')}]::VARCHAR[][]",
        pieces=_signed_error,
    )


def _for_decimal_commas(scorer: Scorer) -> Scorer:
    return replace(
        scorer,
        name=f"{scorer.name}:comma",
        summary=f"as {scorer.name}, for numbers with a decimal comma",
        sql=_with_decimal_commas(scorer.sql),
        parsed=None,
        companions=tuple(f"{name}:comma" for name in scorer.companions),
        sides=_with_decimal_commas(scorer.sides),
    )


_MAE = _scorer("mae", "the absolute error of a predicted number", "abs({})", "mse")
_MSE = _scorer("mse", "its squared error", "pow({}, 2)", "mae")
_MAPE = _scorer("mape", "its error as a share of the reference", "abs(({}) / {})")
SCORERS = (_MAE, _MSE, _MAPE, _for_decimal_commas(_MAE), _for_decimal_commas(_MSE))
