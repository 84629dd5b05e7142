"""Read the phrase banks, and retype clean messages the way they arrive from a phone."""

import re
from dataclasses import dataclass
from pathlib import Path
from random import Random

PHRASES = Path(__file__).parent / "phrases"

SHORTHAND = {
    "about": "abt", "account": "acct", "and": "n", "are": "r", "because": "bc", "before": "b4", "money": "$$",
    "number": "num", "password": "pw", "payment": "pymt", "people": "ppl", "please": "pls", "really": "rly",
    "someone": "some1", "something": "smth", "thanks": "thx", "through": "thru", "transfer": "xfer", "with": "w",
    "without": "w/o", "yesterday": "yday", "you": "u", "your": "ur",
}  # fmt: skip

SLOTS = {
    "amount": ["$18", "$27", "$45", "$64", "$90", "$130", "$215", "$340", "$480", "$750"],
    "city": ["Atlanta", "Boston", "Dublin", "Houston", "Manila", "Phoenix", "Rome", "Seattle", "Toronto"],
    "person": ["aunt", "cousin", "dad", "partner", "roommate", "sister"],
    "shop": ["the bakery", "the bookstore", "the car wash", "the deli", "the mall", "the pet store", "the vet"],
    "when": ["an hour ago", "last night", "last week", "on Friday", "on Monday", "this morning", "yesterday"],
}


@dataclass(frozen=True)
class Wording:
    text: str
    note: str


@dataclass(frozen=True)
class Task:
    """One situation. `lookalike` is the intent that a router would most easily mistake it for."""

    intent: str
    risk: str
    lookalike: str
    wordings: list[Wording]


def read_tasks(bank: str) -> list[Task]:
    tasks = []
    for block in (PHRASES / f"{bank}.txt").read_text(encoding="utf-8").strip().split("\n\n"):
        header, *lines = block.splitlines()
        intent, risk, lookalike = header.split()
        wordings = [Wording(text, note) for text, _, note in (line.partition(" # ") for line in lines)]
        tasks.append(Task(intent, risk, lookalike, wordings))
    return tasks


def thumb_typed(text: str, rng: Random) -> str:
    """Lower case, little punctuation, shorthand, and usually one slip."""
    plain = re.sub(r"'|[,.](?!\d)", "", text.lower())
    plain = re.sub(r"[a-z]+", lambda word: SHORTHAND.get(word[0], word[0]), plain)
    words = plain.split()
    long_words = [index for index, word in enumerate(words) if len(word) > 4 and word.isalpha()]
    if long_words and rng.random() < 0.8:
        index = rng.choice(long_words)
        words[index] = _with_slip(words[index], rng)
    return " ".join(words) + rng.choice(["?", ""] if plain.endswith("?") else ["", "", "", "", " thx", "!!"])


def _with_slip(word: str, rng: Random) -> str:
    at = rng.randrange(2, len(word) - 1)
    dropped = word[:at] + word[at + 1 :]
    swapped = word[:at] + word[at + 1] + word[at] + word[at + 2 :]
    return rng.choice([dropped, swapped])


def _transcribed(text: str, rng: Random) -> str:
    spoken = re.sub(r"\$(\d+)", r"\1 dollars", re.sub(r"[,.?]", "", text.lower()))
    return f"{rng.choice(['um', 'hi yes', 'yeah so', 'hello uh'])} {spoken}"


def production_rows(rng: Random) -> list[dict[str, str]]:
    """Unlabelled traffic: mostly mobile, with a source that no case has."""
    lines = (PHRASES / "production.txt").read_text(encoding="utf-8").splitlines()
    templates = [line.split(" ", 1) for line in lines]
    weights = [1 if risk == "high" else 2 for risk, _ in templates]
    sources = ["mobile"] * 216 + ["curated"] * 72 + ["voice"] * 12
    rng.shuffle(sources)
    rows: dict[str, dict[str, str]] = {}
    while len(rows) < len(sources):
        source = sources[len(rows)]
        risk, template = rng.choices(templates, weights)[0]
        clean = template.format_map({slot: rng.choice(values) for slot, values in SLOTS.items()})
        text = {"curated": clean, "mobile": thumb_typed(clean, rng), "voice": _transcribed(clean, rng)}[source]
        rows.setdefault(clean, {"input": text, "risk": risk, "source": source})
    return list(rows.values())
