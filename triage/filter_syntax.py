"""The filter language: `subject=virology risk!=low lang=de,fr cost>0.5 "free text"`. Every term must match."""

import re
from typing import Literal, cast

from msgspec import Struct

from triage.errors import TriageError

Operator = Literal["=", "!=", "~", "!~", "<", "<=", ">", ">="]

TOPIC = "input_topic"

_QUOTED = r'"(?:[^"]|"")*+"'
_WORD = rf'(?:{_QUOTED}|[^\s"])'
_TERM = re.compile(
    rf'\s*(?:(?P<name>(?:{_QUOTED}|[^\s"=!<>~])++)(?P<gap>\s+)?(?P<operator>[!<>=]=|!~|[=<>~])(?(gap)\s*)'
    rf"(?P<values>{_WORD}*+)|(?P<text>{_WORD}++))"
)
_VALUE = re.compile(rf'(?:^|,)((?:{_QUOTED}|[^,"])*+)')

# Taken as text to search for, these would narrow a filter without anyone noticing.
_JOINERS = frozenset({"and", "or", "not", "&", "&&", "|", "||"})


class Term(Struct, frozen=True):
    name: str  # empty for free text
    operator: Operator
    values: tuple[str, ...]


def parse(text: str) -> tuple[Term, ...]:
    terms, position, text = [], 0, text.encode(errors="replace").decode().rstrip()
    joiners = False
    while position < len(text):
        match = _TERM.match(text, position)
        if not match:
            raise TriageError('A quote in the filter is never closed. Write text with spaces like "two words".')
        if match["text"]:
            joiners |= match["text"].lower() in _JOINERS
            terms.append(Term("", "~", (_unquoted(match["text"]),)))
        elif not _unquoted(match["name"]):
            raise TriageError(f"The {match['operator']} in the filter needs a name before it, as in risk=high.")
        else:
            values = tuple(_unquoted(value) for value in _VALUE.findall(match["values"]))
            terms.append(Term(_unquoted(match["name"]), cast(Operator, match["operator"].replace("==", "=")), values))
        position = match.end()
    if joiners and any(term.name for term in terms):
        raise TriageError(
            "A filter does not use the words AND, OR and NOT: every term must match. "
            "Write a=x,y for either value and a!=x for the "
            "opposite, or put the word in quotes to search for it."
        )
    return tuple(terms)


def _unquoted(word: str) -> str:
    return re.sub(_QUOTED, lambda quoted: quoted[0][1:-1].replace('""', '"'), word)


def quoted(word: str) -> str:
    """A name or value as a filter must spell it."""
    return '"' + word.replace('"', '""') + '"' if re.search(r'[\s",=!<>~]', word) else word


def equality(name: str, *values: str) -> str:
    return f"{quoted(name)}={','.join(map(quoted, values))}"


def written(term: Term) -> str:
    """A term as a filter spells it."""
    values = ",".join(map(quoted, term.values))
    return f"{quoted(term.name)}{term.operator}{values}" if term.name else values


def both(*filters: str) -> str:
    return " ".join(filter(None, filters))
