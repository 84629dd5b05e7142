"""The records that every layer shares."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

Role = Literal["diagnostic", "holdout", "train"]

# Called with what is being done and the share of it that is finished. It may raise to cancel the work.
Progress = Callable[[str, float], None]


def no_progress(step: str, share: float) -> None:
    """The progress callback of a caller that shows none."""


class Stored(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A record that goes into the log. Defaults are left out, so a new optional field keeps old hashes."""


class Metric(Stored, frozen=True):
    """A number that results carry. A score judges the answer; a measure (latency, cost, confidence) does not."""

    name: str
    kind: Literal["score", "measure"] = "score"
    lower_is_better: bool = False


class Source(Stored, frozen=True):
    """A file that was imported: its name without folders, and the SHA-256 of its bytes."""

    name: str
    sha256: str


class Headline(Struct, frozen=True):
    """A harness's own figure beside the one that its per-case results give."""

    run: str
    metric: str
    theirs: float | None
    ours: float | None
    task: str = ""
    note: str = ""  # why the two differ, or why one is missing


class ReadOptions(Struct, frozen=True):
    """What settles a file that is ambiguous."""

    encoding: str = "utf-8"
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    table: str | None = None  # a sheet of a workbook, or a table in a DuckDB file
