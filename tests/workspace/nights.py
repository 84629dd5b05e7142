"""A nightly job: one file of support tickets a night, with faults on known nights."""

import csv
import random
from pathlib import Path

FIRST_TICKETS, TICKETS = 400, 460
ADDED_ON, TIMEOUTS_ON, BROKEN_FROM, SLOW_FROM = 6, 9, 12, 13
LANGUAGES = ("en", "en", "en", "en", "fr", "es", "de")
LABELS = ("billing", "refund", "shipping", "account")


def night(day):
    return f"2026-11-{day:02}"


def tickets(day):
    """A night's rows. German tickets are the longer ones, so that their length tells a part of the same story."""
    luck = random.Random(day)
    for number in range(TICKETS if day >= ADDED_ON else FIRST_TICKETS):
        own = random.Random(1000 + number)
        language, label, is_hard = own.choice(LANGUAGES), own.choice(LABELS), own.random() < 0.12
        words = own.randint(3, 20) + 14 * (language == "de")
        chance = 0.15 if language == "de" and day >= BROKEN_FROM else 0.3 if is_hard else 0.95
        passed, timed_out = luck.random() < chance, day == TIMEOUTS_ON and luck.random() < 0.48
        yield {
            "ticket_id": f"t{number}",
            "input": f"ticket {number}:" + " help" * words,
            "expected": label,
            "output": "" if timed_out else label if passed else f"no idea {luck.randrange(10**6)}",
            "passed": "" if timed_out else int(passed),
            "language": language,
            "channel": own.choice(("mail", "chat", "phone")),
            "latency_ms": 30_000 if timed_out else round(luck.uniform(600, 1000) * (1.5 if day >= SLOW_FROM else 1)),
            "error": "timeout" if timed_out else "",
        }


def write_night(day):
    rows, path = list(tickets(day)), Path(f"{night(day)}.csv")
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path
