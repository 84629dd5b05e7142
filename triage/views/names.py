"""Long run names, shortened so that no two look the same."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache

from rich.cells import cell_len, set_cell_size

from triage.records.scores import Chosen
from triage.text import one_line

LONG_NAME = 24  # columns
_MAKER = re.compile(r"^[A-Za-z-]+[_/]+(?=[A-Za-z]+[-.\d].{3})")
_DATE = re.compile(r"[-_]\d{4}-?\d\d-?\d\d$")
_WORDS = re.compile(r"(?:\de-(?=\d)|[^-_/ ,@])+[-_/ ,@]*|[-_/ ,@]+")  # 1e-3 is one word


def plain_names(names: Sequence[str], width: int) -> dict[str, str]:
    """Without a maker's prefix, then a date, then the words that all share, until they fit or no more can be spared."""
    return dict(_plain_names(tuple(names), width))


@lru_cache(64)
def _plain_names(names: tuple[str, ...], width: int) -> dict[str, str]:
    spellings = {name: one_line(name, 400) for name in names}
    words = [{word.rstrip("-_/ ,@") for word in _WORDS.findall(spelling)} for spelling in spellings.values()]
    shared = set.intersection(*words) if len(words) > 1 else set()

    def unshared(name: str) -> str:
        return "".join(word for word in _WORDS.findall(name) if word.rstrip("-_/ ,@") not in shared).strip("-_/ ,@")

    for trim in (lambda name: _MAKER.sub("", name), lambda name: _DATE.sub("", name), unshared):
        if max(map(cell_len, spellings.values()), default=0) > width:
            trimmed = {name: trim(spelling) for name, spelling in spellings.items()}
            uses = Counter([*trimmed.values(), *(old for name, old in spellings.items() if trimmed[name] != old)])
            spellings |= {name: short for name, short in trimmed.items() if short and uses[short] == 1}
    return spellings


def as_chosen(run: str, chosen: Chosen) -> str:
    return f"{run} (the {chosen} run)" if chosen else run


def short_names(names: Sequence[str], width: int) -> dict[str, str]:
    """Cut at the end, else in the middle, else where they agree; at worst numbered in alphabetical order."""
    spellings = plain_names(names, width)
    short = {name: _end_cut(spelling, width) for name, spelling in spellings.items()}
    for alike in _alike(short):
        short |= {name: middle_cut(spellings[name], width) for name in alike}
    for alike in _alike(short):
        columns = zip(*(spellings[name] for name in alike), strict=False)
        start = max(0, next((at for at, letters in enumerate(columns) if len(set(letters)) > 1), 0) - width // 3)
        short |= {name: _end_cut(("…" if start else "") + spellings[name][start:], width) for name in alike}
    clashing = {name for alike in _alike(short) for name in alike}
    for place, name in enumerate(sorted(short), 1):
        if name in clashing:
            short[name] = f"{middle_cut(short[name], width - len(str(place)) - 1)}#{place}"
    return short


def in_sentence(text: str, names: Sequence[str], width: int) -> str:
    """A sentence about runs, with their plain names."""
    spellings = plain_names(names, max(width, LONG_NAME))
    named = sorted((name for name in names if name in text), key=len, reverse=True)
    return re.sub("|".join(map(re.escape, named)), lambda name: spellings[name[0]], text) if named else text


def _alike(short: dict[str, str]) -> list[list[str]]:
    names = defaultdict(list)
    for name, spelling in short.items():
        names[spelling].append(name)
    return [alike for alike in names.values() if len(alike) > 1]


def _end_cut(name: str, width: int) -> str:
    return name if cell_len(name) <= width else set_cell_size(name, max(width - 1, 0)) + "…"


def middle_cut(name: str, width: int) -> str:
    kept, shown = width - 1, name
    while cell_len(shown) > width and kept > 0:
        tail = kept // 2
        shown, kept = f"{name[: kept - tail]}…{name[len(name) - tail :]}", kept - 1
    return shown
