"""Scorers, as SQL over `output`, `reference` (the accepted answers) and `choices`.

Each gives NULL where it does not apply, as `number` does for a reference that holds no number.
"""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from math import isfinite, nan
from threading import Lock

import duckdb
from duckdb.sqltypes import DOUBLE, VARCHAR
from msgspec import Struct

from triage.errors import TriageError, UnknownNameError
from triage.store.engine import Connection, literal, once
from triage.store.references import as_index

ENTRY_POINTS = "triage.scorers"
INDEX_BASES = {"choice:0": 0, "choice:1": 1}  # scorers for references that count the choices, and where they start
# Patterns are slow on long texts, and an answer is short or stands at one end.
PROSE = 4_000  # bytes from which a text's spacing is left as it is
END = 600  # characters at an end of a text in which to look for a letter or number
_ONE_AT_A_TIME = Lock()  # all cursors of a database share its functions
# A hyphen is a minus sign only where no word or digit stands before it.
_NUMBER = r"(?:\B-)?(?:\d{1,3}(?:,\d{3})+\b(?:\.\d+)?|\d*\.?\d+)(?:[eE][-+]?\d+)?"


def normalised(text: str) -> str:
    """Without case, extra space, or the quotes and full stop around an answer."""
    spaced = rf"regexp_replace(lower(nfc_normalize({text})), '\s+', ' ', 'g')"
    spaced = f"CASE WHEN strlen({text}) <= {PROSE} THEN {spaced} ELSE lower({text}) END"
    # DuckDB's rtrim decodes the whole text, while this pattern starts at its end.
    return f"""regexp_replace(ltrim({spaced}, ' "''`*'), '[ "''`*.!]+$', '')"""


def last_number(text: str) -> str:
    plain = f"translate(right({text}, {END}), '−$', '-')"
    return f"TRY_CAST(replace(regexp_extract_all({plain}, '{_NUMBER}')[-1], ',', '') AS DOUBLE)"


def _spelled(number: str) -> str:
    return rf"regexp_replace({number}::VARCHAR, '\.0$', '')"


def loosely(text: str) -> str:
    """The same for short texts that differ only in format, as `15` and `15.0` do."""
    number = f"TRY_CAST(regexp_replace({normalised(text)}, '[,$%]', '', 'g') AS DOUBLE)"
    return f"CASE WHEN strlen({text}) <= {END} THEN coalesce({_spelled(number)}, {normalised(text)}) END"


def letter(text: str) -> str:
    """The letter in `B`, `(b)`, `B. Paris` or `The answer is B`."""
    stated = r"(?s).*(?i:answer)(?i:\s+is)?[\s:*(\[]*([A-Z])\b"
    searches = (
        (f"left({text}, {END})", r"^[\s*(\[]*([A-Za-z])[\s*)\].:]*$"),
        (f"right({text}, {END})", stated),
        (f"CASE WHEN strlen({text}) > {END} THEN left({text}, {END}) END", stated + "."),
        (f"left({text}, {END})", r"^[\s*(\[]*([A-Z])[).:\]]\s"),
    )
    found = ", ".join(f"regexp_extract_all({part}, '{pattern}', 1)[1]" for part, pattern in searches)
    return f"upper(coalesce({found}))"


def _offered(capital: str) -> str:
    return f"ascii({capital}) BETWEEN 65 AND 64 + least(len(choices), 26)"


# The commonest kind of result, for which no built-in scorer needs a pattern or the choices' text.
BARE_LETTERS = f"""(strlen(output) = 1 AND len(reference) = 1 AND strlen(reference[1]) = 1
                   AND {_offered("output")} AND {_offered("reference[1]")})"""


def names_a_letter(text: str) -> str:
    return f"{_offered(letter(text))} AND NOT list_contains(choices, {text})"


def _choice(text: str) -> str:
    """The choice that a text names, by its letter or else its wording. `y` among `x` and `y` is the second."""
    place = f"list_position(list_transform(choices, lambda choice: {normalised('choice')}), {normalised(text)})"
    offered = once(letter(text), "capital", f"CASE WHEN {_offered('capital')} THEN capital END")
    return f"coalesce({offered}, CASE WHEN choices IS NOT NULL THEN chr(64 + {place}) END)"


def _any(test: str) -> str:
    return f"list_bool_or(list_transform(reference, lambda accepted: {test}))::DOUBLE"


def _same(answer: Callable[[str], str]) -> str:
    compared = _any(f"coalesce({answer('output')}, '') = {answer('accepted')}")
    return f"CASE WHEN {BARE_LETTERS} THEN (output = reference[1])::DOUBLE ELSE {compared} END"


def _indexed(text: str, base: int) -> str:
    return f"chr({65 - base} + {as_index(text)})"


def _by_index(base: int) -> str:
    """References are indexes. An output may be one too, and is left unscored where it is also another choice's text."""

    def offered(text: str) -> str:
        return f"CASE WHEN {_offered(_indexed(text, base))} THEN {_indexed(text, base)} END"

    def passes(first: str, second: str) -> str:
        return _any(f"coalesce({first}, {second}, '') = {offered('accepted')}")

    as_text, as_place = passes(_choice("output"), offered("output")), passes(offered("output"), _choice("output"))
    return f"nullif(({as_text} + {as_place}) / 2, 0.5)"


def _index_answer(base: int) -> Callable[[str], str]:
    return lambda text: f"coalesce({_indexed(text, base)}, {letter(text)}, {normalised(text)})"


def _number(tolerance: float) -> str:
    return _any(f"abs(coalesce({last_number('output')}, 'inf') - {last_number('accepted')}) <= {tolerance!r}")


class Scorer(Struct, frozen=True):
    name: str
    sql: str
    answer: Callable[[str], str] = normalised  # what it takes the answer in a text to be
    function: Callable[[str, list[str], list[str]], float | None] | None = None
    package: str = ""  # that offers `function`, with its version

    @property
    def version(self) -> str:
        return self.package or hashlib.sha256(self.sql.encode()).hexdigest()[:12]


@contextmanager
def running(cursor: Connection, scorers: Sequence[Scorer]) -> Iterator[None]:
    """Let a cursor's queries call installed scorers, and report a failure of one without the text it was given."""
    faults: list[str] = []

    def register(scorer: Scorer) -> str:
        def call(output: str, reference: list[str], choices: list[str]) -> float:
            assert scorer.function
            try:
                score = scorer.function(output, reference, choices)
                if score is None or isfinite(score):
                    return nan if score is None else float(score)
                faults.append(f"The scorer {scorer.name} gave a score that is not finite.")
            except Exception as error:
                faults.append(f"The scorer {scorer.name} failed with {type(error).__name__}.")
            return nan

        name, texts = _function_name(scorer.name), duckdb.list_type(VARCHAR)
        cursor.create_function(name, call, [VARCHAR, texts, texts], DOUBLE)
        return name

    with ExitStack() as stack:
        if installed := [scorer for scorer in scorers if scorer.function]:
            stack.enter_context(_ONE_AT_A_TIME)
        for scorer in installed:
            stack.callback(cursor.remove_function, register(scorer))
        yield
    if faults:
        raise TriageError(f"{faults[0]} It must return a number, or None where it does not apply.")


def _function_name(scorer: str) -> str:
    return f"scorer_{scorer.encode().hex()}"


BUILT_IN = {
    scorer.name: scorer
    for scorer in (
        Scorer("exact", "list_contains(reference, output)::DOUBLE"),
        Scorer("normalised", _same(normalised)),
        Scorer("choice", _same(_choice), lambda text: f"coalesce({letter(text)}, {normalised(text)})"),
        *(Scorer(name, _by_index(base), _index_answer(base)) for name, base in INDEX_BASES.items()),
        Scorer("number", _number(1e-9), lambda text: _spelled(last_number(text))),
        Scorer("contains", _any("contains(lower(output), nullif(lower(trim(accepted)), ''))")),
        Scorer("regex", "TRY(" + _any("regexp_matches(output, accepted)") + ")"),
    )
}


def scorer_named(name: str) -> Scorer:
    """A built-in scorer, `number:TOLERANCE`, `regex:PATTERN`, or one that an installed package offers."""
    kind, _, setting = name.partition(":")
    kind = "normalised" if kind == "normalized" else kind
    if found := BUILT_IN.get(name if setting else kind):
        return found
    if kind == "number":
        try:
            tolerance = float(setting)
        except ValueError:
            tolerance = -1
        if not (isfinite(tolerance) and tolerance >= 0):
            raise TriageError(f"{setting!r} is not a tolerance. Write it like number:0.01.")
        return Scorer(name, _number(tolerance * (1 + 1e-9)), BUILT_IN[kind].answer)
    return _extracting(name, setting) if kind == "regex" else _installed(name)


def _extracting(name: str, pattern: str) -> Scorer:
    """Compares the pattern's first group, or else its whole match, with the reference."""
    try:
        with duckdb.connect() as connection:
            connection.execute(f"SELECT regexp_matches('', {literal(pattern)})").fetchall()
    except duckdb.Error:
        raise TriageError(f"{pattern!r} is not a pattern in RE2 syntax. Write it like 'regex:#### (.+)'.") from None
    without_literals = re.sub(r"\\.|\[\^?\]?(?:\\.|[^\]])*\]", "", pattern)
    group = 1 if re.search(r"\((?!\?(?!P?<))", without_literals) else 0
    found = f"regexp_extract(output, {literal(pattern)}, {group})"
    return Scorer(name, _any(f"{normalised(found)} = {normalised('accepted')}"))


def _installed(name: str) -> Scorer:
    from importlib.metadata import entry_points

    offered = entry_points(group=ENTRY_POINTS)
    if name not in offered.names:
        unknown = UnknownNameError("scorer", name, [*BUILT_IN, *sorted(offered.names)])
        raise TriageError(f"{unknown} Any other needs the package that offers it to be installed.")
    point = offered[name]
    try:
        function = point.load()
    except Exception as error:
        raise TriageError(f"The scorer {name} cannot be loaded: {error}. Reinstall its package.") from None
    sql = f"nullif({_function_name(name)}(output, reference, coalesce(choices, [])), 'NaN'::DOUBLE)"
    return Scorer(name, sql, function=function, package=f"{point.dist.name} {point.dist.version}" if point.dist else "")
