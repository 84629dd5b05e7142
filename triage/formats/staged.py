"""What the readers hand on."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

from triage.answers import Answers, FileReading
from triage.model import Headline, Metric, Source

# Where case ids come from: the data's own, a hash of the content, or bare positions (0, 1, 2... or 1, 2, 3...).
Ids = Literal["given", "content", "position"]


@dataclass
class Harvest:
    """What harness logs hold, as one long table.

    A row has `case_id` and `run`, and any of the other columns in `store.schema`, under those names and types.
    """

    rows: list[dict[str, object]] = field(default_factory=list)
    metrics: list[Metric] = field(default_factory=list)  # the main one first
    headlines: list[Headline] = field(default_factory=list)
    systems: dict[str, dict[str, str]] = field(default_factory=dict)  # by run, a digest of each part of its set-up
    made: dict[str, datetime] = field(default_factory=dict)  # by run, where its logs say when
    scored_by: dict[str, str] = field(default_factory=dict)  # by run, the metrics that its main score is made of
    rivals: list[str] = field(default_factory=list)  # metrics with an equal claim to be the main one
    positions: dict[str, tuple[str, int]] = field(default_factory=dict)  # by id made from content: task and position
    notes: list[str] = field(default_factory=list)
    ids: Ids = "given"
    read: list[Path] = field(default_factory=list)  # the files that the rows came from
    others: list[Path] = field(default_factory=list)  # the given files and folders that hold no harness log


@dataclass(frozen=True)
class Staged:
    """Checked input, written as Parquet in the layout of `store.schema`, and not yet part of a workspace."""

    cases: Path
    results: Path | None
    runs: list[str]
    metrics: list[Metric]  # the main one first; holds no score where the results carry only outputs
    case_count: int
    result_count: int
    ids: Ids
    sources: list[Source]
    columns: dict[str, dict[str, str]]  # for each source, what each column was taken to be
    per_result: list[str] = field(default_factory=list)  # columns that differ between runs, so are not fields
    notes: list[str] = field(default_factory=list)
    headlines: list[Headline] = field(default_factory=list)
    systems: dict[str, dict[str, str]] = field(default_factory=dict)  # these four as in `Harvest`
    made: dict[str, datetime] = field(default_factory=dict)
    scored_by: dict[str, str] = field(default_factory=dict)
    positions: dict[str, tuple[str, int]] = field(default_factory=dict)
    answers: Answers = field(default_factory=Answers)  # those given, and those remembered
    readings: list[FileReading] = field(default_factory=list)
    rivals: list[str] = field(default_factory=list)  # metrics with an equal claim to be the main one
    subset: str | None = None  # the export of some cases that the table of cases was made from
    preview: list[list[str]] = field(default_factory=list)  # of the first table of results, for a question about it
