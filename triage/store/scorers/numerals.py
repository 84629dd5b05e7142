"""SQL that reads the number in an answer as a value: thousands, fractions, percentages, roots and powers."""

from triage.store.engine import literal
from triage.store.scorers.final_answer import MAY_BE_WRAPPED, STATEMENT, final_answer, without_commands
from triage.store.scorers.sql import last_match, let, replaced

_SPELLED = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
_SCALES = {"thousand": 1e3, "million": 1e6, "billion": 1e9, "万": 1e4, "亿": 1e8}
_VULGAR = {"½": "1/2", "⅓": "1/3", "⅔": "2/3", "¼": "1/4", "¾": "3/4"}

# LaTeX and typography, rewritten in the notation that `_VALUE` reads.
_REWRITES = (
    (r"\\(?:left|right|displaystyle|[!()\[\]])|\^\{?\\circ\}?|\\?\$|\*\*|[€£¥₹°]| \[\d\]", ""),
    (r"\{,\}", ","),
    (r"(\d)\\[, ](\d{3})", r"\1\2"),
    (r"\\[,;: ]|\\quad|~", " "),
    (r"\s*\\?%| percent\b", "%"),
    (r"\\(?:times|cdot)", "×"),
    (r"\^\{(-?\d+)\}", r"^\1"),
    (r"(\d)\s*[×x*]\s*10\^(-?\d+)", r"\1e\2"),
    (r"\s*\\pi\b", "π"),
    (r"\s*(?:\\?sqrt\s*[{(](\d+\.?\d*)[})]|\\sqrt\s*(\d))", r"√\1\2"),
    (r"(\d)\s*\\[dt]?frac", r"\1 \\frac"),
    (r"\\[dt]?frac\s*\{\s*(-?[\d.√π^]+)\s*\}\s*\{\s*([\d.√π^]+)\s*\}", r"\1/\2"),
    (r"\\[dt]?frac\s*(\d)\s*(\d)", r"\1/\2"),
    (r"(\d) / (\d)", r"\1/\2"),
    (r"^(-?\d{1,3}) (\d{3})(?: (\d{3}))?(?: (\d{3}))?([.,]\d+)?$", r"\1\2\3\4\5"),
)
_NEEDS_REWRITING = rf"[\\$*€£¥₹°~^{{{''.join(_VULGAR)}]| [%/\[]|percent|sqrt|^-?\d+ \d"

_THOUSANDS = r"\d{1,3}(?:,\d{2})*(?:,\d{3})+\b(?:\.\d+)?"
_DECIMAL_COMMA = r"(?:\d{1,3}(?:\.\d{3})+,\d+|\d+,\d{1,2})\b"
_DECIMAL = rf"(?:{_THOUSANDS}|{_DECIMAL_COMMA}|\d*\.?\d+)(?:[eE][-+]?\d+)?"
_ROOT = r"√\d+(?:\.\d+)?"
_TERM = rf"(?:{_DECIMAL}(?:\^-?\d+)?(?:{_ROOT})?π?|{_ROOT}π?|π)"
_SCALE = rf" ?(?:{'|'.join(_SCALES)})"
# A hyphen is a minus sign only where no word or digit stands before it.
_VALUE = rf"(?:\B-)?(?:\d+ \d+/\d+|{_TERM}(?:/{_TERM})?)(?:%|{_SCALE})?"
_FACTORS = rf"({_DECIMAL})?(?:\^(-?\d+))?(?:√([\d.]+))?(π?)"
_VALUE_PARTS = rf"^(-?)(?:(\d+) )??{_FACTORS}(?:/{_FACTORS})?(?:%|({_SCALE}))?$"
_PART_NAMES = [
    "sign",
    "whole",
    *(f"{side}_{factor}" for side in ("top", "bottom") for factor in ("base", "power", "root", "pi")),
    "scale",
]
# With these beside it, a number is only a part of something else: `x + 2`, `\log 2`, `10:30`, `2x`, `1 or 2`.
_BEFORE = r"(?:[)}]\s?[+*×÷/]|\b[a-z]\s?[+*×/]|[\^_√]|\\[a-z]+|\}\{|\bnot|(?:^|\s)[<>≤≥])\s?[({]?"
_AFTER = r"[xyink]\b|\s?\\[a-z]+|[\^√]|(?: ?[+*×÷/] ?| or | - |:)[({]?-?\d+(?:[.,]\d+)*"
_OPERAND = rf"(?:{_BEFORE})?{_VALUE}(?:{_AFTER})*"
_UNIT_POWER = r"\b([a-z]?m|ft|in|s|units?)\s?\^\d"
# The clause that states an answer ends with its sentence, or where its reasons begin.
_END_OF_CLAUSE = r"(?s)(?:[.!;]\s|\n|,\s+[a-z]| \(| (?:because|since|as|which|for|after|in|out of|per|when|if|not)\b).*"
_NUMBER_FIRST = r"^\s*(-?[\d,./]*\d%?)\n\n[A-Z]"  # alone on its line, before the reasons
_FUNCTIONS = r"\\[A-Za-z]+|\b(?:sqrt|sin|cos|tan|log|ln|exp|pi)\b"
_WORD = r"[A-Za-z]{3}|\b(?:is|of|or|so)\b|[^\x00-\x{36f}π√≈]"
_OPERATION = rf"{_FUNCTIONS}|\\\{{|[\^√π]|[\w)]\s?[+*×]\s?[\w(]|\d[a-z]\s?-\s?\d"


def plain_maths(answer: str) -> str:
    r"""A `final_answer` with `1/2` for `\frac{1}{2}`, `√2` for `\sqrt{2}`, and no currency."""
    vulgar = [(sign, f" {fraction}") for sign, fraction in _VULGAR.items()]
    rewritten = replaced(without_commands("typeset"), *vulgar, *_REWRITES, (_UNIT_POWER, r"\1"))
    needed = f"regexp_matches(typeset, {literal(_NEEDS_REWRITING)})"
    return let(f"CASE WHEN {needed} THEN trim({rewritten}) ELSE typeset END", typeset=answer)


def has_no_words(maths: str) -> str:
    """Whether a text is all formula."""
    return f"NOT regexp_matches({replaced(maths, (_FUNCTIONS, ''))}, {literal(_WORD)})"


def is_expression(maths: str) -> str:
    """Whether a text is a formula with operations in it, which takes algebra to compare."""
    return f"(regexp_matches({maths}, {literal(_OPERATION)}) AND {has_no_words(maths)})"


def conclusion(maths: str) -> str:
    """The last clause that states a number as the answer, if there is one, or else all the text."""
    statements = f"regexp_split_to_array(argued, {literal(STATEMENT)})[2:]"
    clauses = f"list_transform({statements}, lambda rest: regexp_replace(rest, {literal(_END_OF_CLAUSE)}, ''))"
    with_number = f"list_filter({clauses}, lambda clause: regexp_matches(clause, '[0-9π]'))[-1]"
    return let(f"coalesce({with_number}, {last_match('argued', _NUMBER_FIRST)}, argued)", argued=maths)


def numeral(clause: str) -> str:
    """The number that a `conclusion` gives, as it is written. NULL where it gives none.

    In prose that is the last one. A formula must come to a single number: `(1, 2)` and `x + 2` are not 2.
    """
    after_equals = "regexp_replace(clause_text, '(?s)^.*[=≈]', '')"
    is_formula = f"NOT contains(clause_text, chr(10)) AND {has_no_words('clause_text')}"
    spelled = f"(list_position({_SPELLED}, lower(rtrim(clause_text, '.'))) - 1)::VARCHAR"
    searched = f"CASE WHEN {is_formula} THEN {after_equals} ELSE clause_text END"
    found = f"""{{
        operands: regexp_extract_all({searched}, {literal(_OPERAND)}),
        is_formula: {is_formula},
        spelled: CASE WHEN strlen(clause_text) < 8 THEN {spelled} END
    }}"""
    is_whole = f"regexp_full_match(found.operands[-1], {literal(_VALUE)})"
    stands_alone = f"{is_whole} AND (len(found.operands) = 1 OR NOT found.is_formula)"
    last = f"CASE WHEN {stands_alone} THEN found.operands[-1] ELSE found.spelled END"
    return let(last, found=let(found, clause_text=clause))


def is_numeral(maths: str) -> str:
    """Whether a text is one number and nothing else."""
    alone = rf"\s*(?:[a-z] ?= ?)?\+?{_VALUE}\.?\s*"
    return f"regexp_full_match({maths}, {literal(alone)})"


def may_hold_a_number(text: str) -> str:
    """A short test that holds for every text with a `numeral` in its `final_answer`, and for few plain ones."""
    pattern = "|".join([MAY_BE_WRAPPED, "[0-9]", *_SPELLED])
    return f"regexp_matches({text}, {literal(pattern)}, 'i')"


def _digits(decimal: str) -> str:
    with_point = f"replace(replace({decimal}, '.', ''), ',', '.')"
    has_comma = f"regexp_full_match({decimal}, {literal(_DECIMAL_COMMA)})"
    return f"CASE WHEN {has_comma} THEN {with_point} ELSE replace({decimal}, ',', '') END"


def _number(text: str, blank: int) -> str:
    return f"coalesce(TRY_CAST({text} AS DOUBLE), {blank})"


def _term(side: str) -> str:
    base, power = _number(_digits(f"parts.{side}_base"), 1), _number(f"parts.{side}_power", 1)
    return f"(pow({base}, {power}) * sqrt({_number(f'parts.{side}_root', 1)}) * if(parts.{side}_pi = '', 1, pi()))"


def number(written: str) -> str:
    """A `numeral` as a record of its `text` and its `value`. A percentage is taken at face value: 50 for `50%`."""
    scales = " ".join(f"WHEN '{word}' THEN {scale}" for word, scale in _SCALES.items())
    worth = f"""if(parts.sign = '', 1, -1) * CASE trim(parts.scale) {scales} ELSE 1 END
        * ({_number("parts.whole", 0)} + {_term("top")} / nullif({_term("bottom")}, 0))"""
    worked_out = let(worth, parts=f"regexp_extract(written, {literal(_VALUE_PARTS)}, {_PART_NAMES})")
    value = f"coalesce(TRY_CAST(written AS DOUBLE), CASE WHEN written IS NOT NULL THEN {worked_out} END)"
    return let(f"{{text: written, value: {value}}}", written=written)


def same_number(given: str, wanted: str, tolerance: float) -> str:
    """Whether two `number`s agree. `50%` is both 0.5 and 50, but only beside a number that is no percentage."""

    def close(one: str, other: str) -> str:
        return f"abs({one} - {other}) <= {tolerance!r} + 1e-14 * abs({other})"

    percent = [f"suffix({side}.text, '%')" for side in (given, wanted)]
    by_value = f"""({close(f"{given}.value", f"{wanted}.value")}
        OR ({percent[0]} AND NOT {percent[1]} AND {close(f"{given}.value / 100", f"{wanted}.value")})
        OR ({percent[1]} AND NOT {percent[0]} AND {close(f"{given}.value", f"{wanted}.value / 100")}))"""
    if tolerance:
        return by_value
    # A float cannot tell long whole numbers apart.
    digits = [f"replace({side}.text, ',', '')" for side in (given, wanted)]
    are_long = " AND ".join(f"regexp_full_match({one}, '-?[1-9][0-9]{{13,}}')" for one in digits)
    return f"CASE WHEN {are_long} THEN {digits[0]} = {digits[1]} ELSE {by_value} END"


def number_in(text: str) -> str:
    """The value of the number that a whole output or reference gives, or NULL."""
    found = f"({number(numeral(conclusion(plain_maths(final_answer(text)))))}).value"
    return f"coalesce(CASE WHEN isfinite(TRY_CAST({text} AS DOUBLE)) THEN TRY_CAST({text} AS DOUBLE) END, {found})"
