"""Scorers, as SQL over `output`, `reference` (the accepted answers) and `choices`.

Each gives NULL where it does not apply, as `number` does for a reference that holds no number.
"""

import re
from collections.abc import Callable
from math import isfinite

from msgspec import Struct

from triage.errors import TriageError, UnknownNameError
from triage.store.engine import Connection, literal

ENTRY_POINTS = "triage.scorers"
_NUMBER = r"-?(?:\d{1,3}(?:,\d{3})+|\d*)\.?\d+(?:[eE][-+]?\d+)?"


def normalised(text: str) -> str:
    """Without case, extra space, or the quotes and full stop around an answer."""
    spaced = rf"regexp_replace(lower(nfc_normalize({text})), '\s+', ' ', 'g')"
    return f"""rtrim(ltrim({spaced}, ' "''`*'), ' "''`*.!')"""


def last_number(text: str) -> str:
    return f"TRY_CAST(replace(regexp_extract_all(replace({text}, '$', ''), '{_NUMBER}')[-1], ',', '') AS DOUBLE)"


def _spelled(number: str) -> str:
    return rf"regexp_replace({number}::VARCHAR, '\.0$', '')"


def loosely(text: str) -> str:
    """The same for texts that differ only in format, as `15` and `15.0` do."""
    number = f"TRY_CAST(regexp_replace({normalised(text)}, '[,$%]', '', 'g') AS DOUBLE)"
    return f"coalesce({_spelled(number)}, {normalised(text)})"


def letter(text: str) -> str:
    """The letter in `B`, `(b)`, `B. Paris` or `The answer is B`."""
    patterns = (
        r"^[\s*(\[]*([A-Za-z])[\s*)\].:]*$",
        r"(?s).*(?i:answer)(?i:\s+is)?[\s:*(\[]*([A-Z])\b",
        r"^[\s*(\[]*([A-Z])[).:\]]\s",
    )
    found = ", ".join(f"nullif(regexp_extract({text}, '{pattern}', 1), '')" for pattern in patterns)
    return f"upper(coalesce({found}))"


def _choice(text: str) -> str:
    by_text = (
        f"chr(64 + list_position(list_transform(choices, lambda choice: {normalised('choice')}), {normalised(text)}))"
    )
    return f"coalesce({letter(text)}, {by_text})"


def _any(test: str) -> str:
    return f"list_bool_or(list_transform(reference, lambda accepted: {test}))::DOUBLE"


def _same(answer: Callable[[str], str]) -> str:
    return _any(f"coalesce({answer('output')}, '') = {answer('accepted')}")


def _number(tolerance: float) -> str:
    return _any(f"abs(coalesce({last_number('output')}, 'inf') - {last_number('accepted')}) <= {tolerance!r}")


class Scorer(Struct, frozen=True):
    name: str
    sql: str
    answer: Callable[[str], str] = normalised  # what it takes the answer in a text to be
    function: Callable[..., float] | None = None

    def prepare(self, cursor: Connection) -> None:
        if self.function:
            name, kinds = self.sql.partition("(")[0], ["VARCHAR", "VARCHAR[]", "VARCHAR[]"]
            if not cursor.execute("FROM duckdb_functions() WHERE function_name = ?", [name]).fetchone():
                cursor.create_function(name, self.function, kinds, "DOUBLE")  # type: ignore[arg-type]


BUILT_IN = {
    scorer.name: scorer
    for scorer in (
        Scorer("exact", "list_contains(reference, output)::DOUBLE"),
        Scorer("normalised", _same(normalised)),
        Scorer("choice", _same(_choice), lambda text: f"coalesce({letter(text)}, {normalised(text)})"),
        Scorer("number", _number(1e-9), lambda text: _spelled(last_number(text))),
        Scorer("contains", _any("contains(lower(output), nullif(lower(trim(accepted)), ''))")),
        Scorer("regex", "TRY(" + _any("regexp_matches(output, accepted)") + ")"),
    )
}


def scorer_named(name: str) -> Scorer:
    """A built-in scorer, `number:TOLERANCE`, `regex:PATTERN`, or one that an installed package offers."""
    kind, _, setting = name.partition(":")
    kind = "normalised" if kind == "normalized" else kind
    if kind in BUILT_IN and not setting:
        return BUILT_IN[kind]
    if kind == "number":
        try:
            tolerance = float(setting)
        except ValueError:
            tolerance = -1
        if not (isfinite(tolerance) and tolerance >= 0):
            raise TriageError(f"{setting!r} is not a tolerance. Write it like number:0.01.")
        return Scorer(name, _number(tolerance * (1 + 1e-9)), BUILT_IN[kind].answer)
    if kind == "regex" and "\0" not in setting:
        group = 1 if re.search(r"(?<!\\)\((?!\?[:a-zA-OQ-Z])", setting) else 0
        found = f"regexp_extract(output, {literal(setting)}, {group})"
        return Scorer(name, _any(f"{normalised(found)} = {normalised('accepted')}"))
    return _installed(name)


def _installed(name: str) -> Scorer:
    from importlib.metadata import entry_points

    offered = entry_points(group=ENTRY_POINTS)
    if name not in offered.names:
        raise UnknownNameError("scorer", name, [*BUILT_IN, *sorted(offered.names)])
    score = offered[name].load()

    def call(output: str, reference: list[str], choices: list[str]) -> float:
        return float(score(output, reference, choices))

    return Scorer(name, f"scorer_{name.encode().hex()}(output, reference, coalesce(choices, []))", function=call)
