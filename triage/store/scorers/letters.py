"""SQL for multiple choice: the letters that an answer names, and whether they are the right ones."""

from triage.store.engine import literal
from triage.store.references import as_index
from triage.store.scorers.final_answer import (
    LOOSE_STATEMENT,
    MAY_BE_WRAPPED,
    final_answer,
    normalised,
    without_commands,
)
from triage.store.scorers.sql import last_match, let, replaced

_OPEN = r"""[\s*_$`"'(\[\\]*"""
_CLOSE = r"""[*_$`"')\]\\]*"""
_AND = r"(?:\s*(?:[,;&/+|和与と]|,? (?:and|or|und|et)\b)\s*)"
_OPTION = r"(?i:(?:option|choice|letter|选项)s?\s*)?"
_SEVERAL = rf"[A-Z]\b(?:{_CLOSE}{_AND}{_OPEN}[A-Z]\b)*"
_RUN = r"[A-H]{2,6}\b"  # `AC`
_SMALL = rf"[a-z](?:{_CLOSE}{_AND}{_OPEN}[a-z])*"
# Capitals that name no choice are hidden, and what stands between those that do is taken out.
_TIDYING = (
    (r"\bI(?:'| [a-z])|\bA (?:good|better|possible|likely|common|reasonable)\b", "_"),
    (r", [A-Z] is\b", ". _"),
    (r"\b([A-Z]) \([^()\n]*\)", r"\1"),
    (r"\b([A-Z])[.)] [^,.\n]{1,40}(?:,| and) \(?([A-Z][.)] )", r"\1, \2"),
    (r"\b([A-J]) ([A-J][.\s]*)$", r"\1, \2"),
)

# Where an answer may name its letters. The first that matches counts.
_ALONE = rf"^{_OPEN}{_OPTION}{_OPEN}({_RUN}|[A-Za-z](?:{_CLOSE}(?:{_AND}| ){_OPEN}[A-Za-z])*){_CLOSE}[\s.:*]*$"
_STATED = rf"{LOOSE_STATEMENT}{_OPEN}{_OPTION}{_OPEN}({_RUN}|{_SEVERAL}|{_SMALL}(?:[*$)\].]|\s*$|\n))"
_CHOSEN = rf"(?i:\b(?:choose|pick|select|go with)|选择?){_OPEN}{_OPTION}{_OPEN}({_SEVERAL})"
_PRAISED = rf"\b({_SEVERAL}){_CLOSE} (?:is|are) (?:the )?(?:correct|right|best|answer)"
_LAST_LINE = rf"\n{_OPEN}({_SEVERAL}){_CLOSE}[\s.]*$"
_AFTER_LABEL = r"(?:[.:]\s|[.:,][^\x00-\x7f]|[)\]\n]|\*\*| - )"
_STARTS_WITH_LABEL = rf"^{_OPEN}{_OPTION}(?:[A-Z]{_AFTER_LABEL}|[a-h](?:\)|\. ))"
_LABEL = rf"(?:^|\n|, | and ){_OPEN}{_OPTION}([A-Za-z]){_AFTER_LABEL}"
_AT_THE_END = r"(?:\(|\*\*|(?i:option|choice|\bis|\bit's|\bso,?|\btherefore,?|:) )([A-Z])[)*.\s]*$"


def letters(answer: str) -> str:
    """The capitals that a `final_answer` names, in order: `B` for `(b)` or `B. Paris`, `AC` for `Answer: C and A`."""
    labels = f"array_to_string(regexp_extract_all(worded, {literal(_LABEL)}, 1), ' ')"
    searches = [
        *(last_match("worded", pattern) for pattern in (_ALONE, _STATED, _LAST_LINE, _CHOSEN, _PRAISED)),
        f"CASE WHEN regexp_matches(worded, {literal(_STARTS_WITH_LABEL)}) THEN {labels} END",
        last_match("worded", _AT_THE_END),
    ]
    worded = replaced(without_commands(answer), *_TIDYING)
    found = let(f"coalesce({', '.join(searches)})", worded=worded)
    capitals = f"upper({replaced(found, ('[a-z]{2,}|[^A-Za-z]', ''))})"
    in_order = "array_to_string(list_sort(list_distinct(string_split(capitals, ''))), '')"
    return let(f"CASE WHEN strlen(capitals) = 1 THEN capitals ELSE {in_order} END", capitals=capitals)


def are_letters(text: str) -> str:
    """Whether a reference is nothing but letters of choices. `AC` is a word unless the case has choices."""
    is_run = f"regexp_full_match({text}, {literal(_RUN)})"
    return f"(regexp_matches({text}, {literal(_ALONE)}) AND (choices IS NOT NULL OR NOT {is_run}))"


def may_be_letters(text: str) -> str:
    """A short test that holds for every reference whose `final_answer` is letters, and for few plain ones."""
    return f"regexp_matches({text}, {literal(f'{MAY_BE_WRAPPED}|{_ALONE}')})"


def _offered(capital: str) -> str:
    return f"ascii({capital}) BETWEEN 65 AND 64 + least(len(choices), 26)"


# The commonest kind of result, for which no scorer needs a pattern or the choices' text.
BARE_LETTERS = f"""(strlen(output) = 1 AND len(reference) = 1 AND strlen(reference[1]) = 1
                   AND {_offered("output")} AND {_offered("reference[1]")})"""


def names_a_letter(text: str) -> str:
    """Whether an output names a choice by its letter."""
    return f"{_offered(letters(final_answer(text)))} AND NOT list_contains(choices, {text})"


def chosen(answer: str, wording: str) -> str:
    """The letters of the choices that an answer names, by letter or else by its `wording`.

    A lone letter that is not on offer may be a wording: `y` among `x` and `y` is the second.
    """
    place = f"list_position(list_transform(choices, lambda choice: {normalised('choice')}), {wording})"
    by_wording = f"CASE WHEN choices IS NOT NULL THEN chr(64 + {place}) END"
    by_letter = let(f"CASE WHEN {_offered('right(named, 1)')} THEN named END", named=letters(answer))
    # The choice `A. Lincoln` is itself, and not the first one.
    is_wording = f"strlen({answer}) > 1 AND list_contains(choices, {answer})"
    verbatim = f"CASE WHEN {is_wording} THEN chr(64 + list_position(choices, {answer})) END"
    return f"coalesce({verbatim}, {by_letter}, {by_wording})"


def is_bare(text: str) -> str:
    """Whether a text is just the capital of a choice."""
    return f"strlen({text}) = 1 AND {_offered(text)}"


def at_index(text: str, base: int) -> str:
    """The letter of the choice that a number stands for, if the case has such a choice."""
    capital = f"chr({65 - base} + {as_index(text)})"
    return let(f"CASE WHEN {_offered('indexed')} THEN indexed END", indexed=capital)
