"""Safe display of outside text, and small helpers for writing sentences."""

import re
from collections.abc import Iterable, Sequence

# Control characters become their Unicode pictures; direction overrides and C1 codes are spelled out.
_SYMBOLS = {code: chr(0x2400 + code) for code in range(0x20) if chr(code) not in "\n\t"}
_SYMBOLS[0x7F] = "␡"
_SPELLED = (*range(0x80, 0xA0), 0x061C, 0x200E, 0x200F, *range(0x2028, 0x202F), *range(0x2066, 0x206A))
_SYMBOLS.update({code: f"<U+{code:04X}>" for code in _SPELLED})
_SYMBOLS.update(dict.fromkeys(range(0xD800, 0xE000), "\ufffd"))


def visible(text: str) -> str:
    """Text that cannot steer a terminal. Line breaks stay."""
    if text.isprintable():  # as most is, and this test is much quicker
        return text
    return text.replace("\r\n", "\n").translate(_SYMBOLS).expandtabs(4)


def one_line(text: str, limit: int = 200) -> str:
    """The start of a text, safe for one line of a terminal."""
    line = visible(text[: limit + 1]).replace("\n", " ↵ ")
    return line if len(line) <= limit else line[: limit - 1] + "…"


def plain_name(header: str) -> str:
    """The one spelling of a column name: `Case ID ` and `case-id` are both `case_id`."""
    return re.sub(r"[\s\-]+", "_", header.strip().lower())


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Sequence[str], limit: int = 6) -> str:
    """`a, b and c`, or `a, b and 9 more`."""
    shown = list(names) if len(names) <= limit else [*names[: limit - 1], f"{len(names) - limit + 1:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or else lists them."""
    from difflib import get_close_matches

    spellings = {name.lower(): name for name in known}
    nearest = get_close_matches(word.lower(), spellings, n=1) or [name for name in spellings if word.lower() in name]
    if nearest:
        return f"Did you mean {spellings[nearest[0]]}?"
    return f"Choose from {listed(list(spellings.values()), 12)}." if spellings else "There are none yet."


def markdown(text: str) -> str:
    """Text that Markdown shows as it is, on one line, even in a table."""
    escaped = re.sub(r"([\\`*\[\]|#~$!]|:(?=//)|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", one_line(text, len(text) * 9 + 1))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def format_p(p: float | None) -> str:
    return "no test" if p is None else "p < 0.001" if p < 0.001 else f"p = {p:.2g}"
