"""The scorers that pass or fail a single answer: a text, a letter, a number, or yes or no."""

import re
from collections.abc import Callable
from math import isfinite

import duckdb
from msgspec.structs import replace

from triage.errors import TriageError
from triage.store.engine import literal
from triage.store.references import as_index
from triage.store.scorers import letters, numerals
from triage.store.scorers.final_answer import (
    CUT,
    END,
    STATEMENT,
    final_answer,
    folded,
    normalised,
    reply,
    stated,
    trimmed,
    unwrapped,
)
from triage.store.scorers.letters import BARE_LETTERS
from triage.store.scorers.scorer import Scorer
from triage.store.scorers.sql import last_match, let, replaced

INDEX_BASES = {"choice:0": 0, "choice:1": 1}  # scorers for references that count the choices, and where they start

# In these tests `accepted` is one of the references, `wanted` its final answer, and `said` the output's.
_WORDING = trimmed(f"coalesce({stated('said')}, said)")
_CHOSEN = letters.chosen("said", _WORDING)
_WANTED_CHOICE = f"""CASE WHEN {letters.is_bare("wanted")} THEN wanted
    ELSE {letters.chosen("wanted", trimmed("wanted"))} END"""
_IS_SAME_TEXT = "list_contains(reference, output)"
_YES_OR_NO = r"^(?:(?:yes|no|true|false)(?:$|[,.!:;*]| - | (?:because|since|it|i|the|they|this|that)\b)|[01](?:\.0)?$)"
_WHOLE_NUMBER = "'-?(0|[1-9][0-9]{0,13})'"
_BARE_NUMBERS = f"""(len(reference) = 1 AND choices IS NULL AND regexp_full_match(output, {_WHOLE_NUMBER})
                    AND regexp_full_match(reference[1], {_WHOLE_NUMBER}))"""
# Two labels such as `cat` and `lost card`, of which the reference is not yes or no.
_BARE_WORDS = rf"""(len(reference) = 1 AND choices IS NULL
    AND regexp_full_match(output, '[A-Za-z][\w-]*( [\w-]+){{0,5}}')
    AND regexp_full_match(reference[1], '[A-Za-z]{{2}}[\w-]*( [\w-]{{2,}}){{0,5}}')
    AND lower(reference[1]) NOT IN ('yes', 'no', 'true', 'false')
    AND NOT regexp_matches(output, {literal(STATEMENT)}))"""
_LAST_LINE = r"\n(?:A|Answer): *([^\n]+?)\s*$"  # of a reference that is a worked solution
IS_BARE = f"({BARE_LETTERS} OR {_BARE_NUMBERS} OR {_BARE_WORDS})"  # there is no answer to search for
_IS_SAME_WORD = "lower(output) = lower(reference[1])"


def _any(test: str) -> str:
    """1 if an accepted answer passes the test; else NULL if one could not be judged; else 0."""
    outcome = "CASE WHEN list_bool_or(tests) THEN 1 WHEN list_count(tests) = len(tests) THEN 0 END::DOUBLE"
    return let(outcome, tests=f"list_transform(reference, lambda accepted: {test})")


def _searched(test: str) -> str:
    wanted = let(f"coalesce({last_match('solution', _LAST_LINE)}, solution)", solution=final_answer("accepted"))
    return _any(let(test, said=final_answer("output"), wanted=wanted))


def _bare(letters: str = "NULL", numbers: str = "NULL", words: str = "NULL") -> str:
    """The branches of a CASE that settle each kind of bare result with a test of its own."""
    tests = {BARE_LETTERS: letters, _BARE_NUMBERS: numbers, _BARE_WORDS: words}
    return " ".join(f"WHEN {kind} THEN ({test})::DOUBLE" for kind, test in tests.items())


def _scorer(
    name: str, version: int, summary: str, test: str, bare: str, answer: Callable[[str], str], needs: str = ""
) -> Scorer:
    """`needs` is a short test that holds for every accepted answer that `test` can judge by."""
    sql = f"CASE {bare} ELSE {_searched(test)} END"
    needs = needs and f"list_bool_or(list_transform(reference, lambda accepted: {needs}))"
    return Scorer(name, version, summary, sql, answer=answer, on_bare=f"CASE {bare} END", needs=needs)


def _same_text() -> str:
    """A text that is too long to be a `final_answer` is compared whole."""
    is_same = f"list_contains([{trimmed('said')}, {_WORDING}], {trimmed('wanted')})"
    whole = f"{normalised(reply('output'))} = {normalised('accepted')}"
    is_long = f"contains(wanted, {literal(CUT)})"
    return f"CASE WHEN {is_long} THEN {whole} WHEN {is_same} THEN true ELSE contains(accepted, chr(10)) AND {whole} END"


def _same_choice() -> str:
    """NULL where either side names no choice."""
    return f"CASE WHEN choices IS NOT NULL THEN {_CHOSEN} = {_WANTED_CHOICE} END"


def _same_letters() -> str:
    return f"coalesce({letters.letters('said')}, '') = {letters.letters('wanted')}"


def _same_number(tolerance: float = 0) -> str:
    r"""An output without a number is wrong. One that is a formula, such as `\log_2 8`, cannot be judged."""
    given, wanted = (numerals.conclusion(numerals.plain_maths(side)) for side in ("said", "wanted"))
    agree = numerals.same_number("given_number", "wanted_number", tolerance)
    verdict = f"""CASE WHEN wanted_number.text IS NULL THEN NULL
        WHEN given_number.text IS NOT NULL THEN coalesce({agree}, false)
        WHEN NOT {let(numerals.is_expression("concluded"), concluded=given)} THEN false END"""
    return let(
        verdict,
        given_number=numerals.number(numerals.numeral(given)),
        wanted_number=numerals.number(numerals.numeral(wanted)),
    )


def _within(setting: str) -> str:
    try:
        tolerance = float(setting)
    except ValueError:
        tolerance = -1
    if not (isfinite(tolerance) and tolerance >= 0):
        raise TriageError(f"{setting!r} is not a tolerance. Write it like number:0.01.")
    return _searched(_same_number(tolerance * (1 + 1e-9)))


def _truth(wording: str) -> str:
    """True for `yes`, `True, because` or `1`; false for their opposites; else NULL."""
    word = f"regexp_extract({wording}, {literal(_YES_OR_NO)})"
    return f"(nullif(left({word}, 1), '') IN ('y', 't', '1'))"


def _is_formula(maths: str) -> str:
    return rf"(regexp_matches({maths}, '[\d\\^+π]') AND {numerals.has_no_words(maths)})"


def _same_formula() -> str:
    """True where two formulas are written alike, and NULL where only algebra could tell."""

    def spelled(maths: str) -> str:
        return replaced(maths, (r"\\[dt]frac", r"\\frac"), (r"\{(\w)\}", r"\1"), (r"\s|\.$", ""), (r"^[a-z]=", ""))

    verdict = f"""CASE WHEN NOT {_is_formula("wanted_maths")} THEN false
        WHEN {spelled("given_maths")} = {spelled("wanted_maths")} THEN true
        WHEN NOT ({numerals.is_expression("wanted_maths")} AND {_is_formula("given_maths")}) THEN false END"""
    given = numerals.plain_maths(f"coalesce({stated('said')}, said)")
    return let(verdict, given_maths=given, wanted_maths=numerals.plain_maths("wanted"))


def _same_json() -> str:
    given = rf"regexp_extract({reply('output')}, '(?s)[\[{{].*[\]}}]')"
    return f"coalesce(try(json_normalize({given}) = json_normalize(accepted)), false)"


def _by_reference() -> str:
    """Each accepted answer is compared in the way that its own form calls for."""
    is_bit = "wanted IN ('0', '1', '0.0', '1.0') AND strlen(said) < 8"
    is_yes_or_no = f"lower(wanted) IN ('yes', 'no', 'true', 'false') OR ({is_bit})"
    as_truth = f"CASE WHEN {is_yes_or_no} THEN {_truth(_WORDING)} = {_truth('lower(wanted)')} END"
    by_form = f"""CASE
        WHEN {numerals.is_numeral(numerals.plain_maths("wanted"))} THEN {_same_number()}
        WHEN {letters.are_letters("wanted")} THEN {_same_letters()}
        WHEN {_same_text()} THEN true
        WHEN left(accepted, 1) IN ('[', '{{') AND json_valid(accepted) AND {_same_json()} THEN true
        ELSE {_same_formula()} END"""
    return f"coalesce({_same_choice()}, {as_truth}, {by_form})"


def _by_index(base: int) -> str:
    """References are indexes. An output may be one too, and is left unscored where it is also another choice's text."""
    readings = f"[{_CHOSEN}, {letters.at_index(_WORDING, base)}]"
    as_text, as_place = (
        f"(coalesce(readings[{first}], readings[{3 - first}], '') = {letters.at_index('accepted', base)})"
        for first in (1, 2)
    )
    return let(f"CASE WHEN {as_text} = {as_place} THEN {as_text} END", readings=readings)


def _extracting(pattern: str) -> str:
    """Compares the pattern's first group, or else its whole match, with the reference."""
    try:
        with duckdb.connect() as connection:
            connection.execute(f"SELECT regexp_matches('', {literal(pattern)})").fetchall()
    except duckdb.Error:
        raise TriageError(f"{pattern!r} is not a pattern in RE2 syntax. Write it like 'regex:#### (.+)'.") from None
    without_literals = re.sub(r"\\.|\[\^?\]?(?:\\.|[^\]])*\]", "", pattern)
    group = 1 if re.search(r"\((?!\?(?!P?<))", without_literals) else 0
    found = f"regexp_extract({reply('output')}, {literal(pattern)}, {group})"
    return _any(f"{normalised(found)} = {normalised('accepted')}")


def _contains() -> str:
    wanted = f"nullif(lower(trim({folded('accepted')})), '')"
    return let(_any(f"contains(body, {wanted})"), body=f"lower({folded(reply('output'))})")


def _as_written(number: str) -> str:
    return rf"regexp_replace({number}::VARCHAR, '\.0$', '')"


def loosely(text: str) -> str:
    """The same for short texts that differ only in format, as `15` and `15.0` do."""
    number = "TRY_CAST(regexp_replace(plain, '[,$%]', '', 'g') AS DOUBLE)"
    alike = let(f"coalesce({_as_written(number)}, plain)", plain=normalised(text))
    return f"CASE WHEN strlen({text}) <= {END} THEN {alike} END"


def text_answer(text: str) -> str:
    return let(_WORDING, said=final_answer(text))


def number_answer(text: str) -> str:
    return _as_written(numerals.number_in(text))


def _letter_answer(text: str) -> str:
    return let(f"coalesce({letters.letters('said')}, {_WORDING})", said=final_answer(text))


def _label_answer(text: str) -> str:
    """One spelling for each class: `B` for `(b)`, and `1` for `1.0` and `True`."""
    letter = "CASE WHEN regexp_full_match(plain, '[(]?[a-z][)]?') THEN upper(trim(plain, '()')) END"
    truth = "CASE plain WHEN 'true' THEN '1' WHEN 'false' THEN '0' END"
    number = f"CASE WHEN plain < 'A' THEN {_as_written('TRY_CAST(plain AS DOUBLE)')} END"
    return let(f"coalesce({letter}, {truth}, {number}, plain)", plain=text_answer(text))


def _index_scorer(name: str, base: int) -> Scorer:
    def answer(text: str) -> str:
        return f"coalesce(chr({65 - base} + {as_index(text)}), {_letter_answer(text)})"

    summary = f"as choice, for references that count the choices from {base}"
    is_index = f"{as_index('accepted')} IS NOT NULL"
    return _scorer(name, 2, summary, _by_index(base), _bare(numbers=_IS_SAME_TEXT), answer, is_index)


_ALL_BARE = _bare(_IS_SAME_TEXT, _IS_SAME_TEXT, _IS_SAME_WORD)
_EXACT = Scorer(
    "exact",
    2,
    "the answer equals the reference, character for character",
    f"({_IS_SAME_TEXT} OR list_contains(reference, {unwrapped('output')}))::DOUBLE",
    on_bare=f"{_IS_SAME_TEXT}::DOUBLE",
)
_NORMALISED = _scorer(
    "normalised",
    2,
    "the answer equals the reference, whatever the case, width, spacing and quotes",
    _same_text(),
    _ALL_BARE,
    text_answer,
)
_CHOICE = _scorer(
    "choice",
    2,
    "it names the right choices, by letter or wording",
    f"""CASE WHEN choices IS NOT NULL THEN coalesce({_CHOSEN}, '') = {_WANTED_CHOICE}
        WHEN {letters.are_letters("wanted")} THEN {_same_letters()} END""",
    _bare(letters=_IS_SAME_TEXT),
    _letter_answer,
    f"choices IS NOT NULL OR {letters.may_be_letters('accepted')}",
)
_NUMBER = _scorer(
    "number",
    2,
    "its number has the reference's value",
    _same_number(),
    _bare(numbers=_IS_SAME_TEXT),
    number_answer,
    numerals.may_hold_a_number("accepted"),
)
AUTO = _scorer(
    "auto",
    1,
    "as each case's reference calls for: choice, number, yes or no, or text",
    _by_reference(),
    f"WHEN {_IS_SAME_TEXT} THEN 1 {_ALL_BARE}",
    _label_answer,
)
_REGEX = Scorer(
    "regex",
    2,
    "the reference, as a pattern, matches the reply",
    f"TRY({let(_any('regexp_matches(body, accepted)'), body=reply('output'))})",
    on_bare="contains(output, reference[1])::DOUBLE",
    setting="PATTERN",
    with_setting=_extracting,
)
_CONTAINS = Scorer(
    "contains",
    2,
    "the reply contains the reference",
    _contains(),
    on_bare="contains(lower(output), lower(reference[1]))::DOUBLE",
)

SCORERS = (
    _EXACT,
    _NORMALISED,
    _CHOICE,
    *(_index_scorer(name, base) for name, base in INDEX_BASES.items()),
    replace(_NUMBER, setting="TOLERANCE", with_setting=_within),
    AUTO,
    _CONTAINS,
    _REGEX,
)
