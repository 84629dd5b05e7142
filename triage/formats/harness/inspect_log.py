"""The parts of an Inspect log that triage uses, and its two containers. What is not declared is skipped unparsed."""

import sys
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Raw, Struct

from triage.formats.harness.decoding import BadLogError, check_record, check_total, decode, decode_file, decode_record
from triage.formats.harness.discovery import ZIP

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile


class Part(Struct):
    type: str = "text"
    text: str = ""
    image: str = ""
    reasoning: str = ""
    redacted: bool = False
    audio: str = ""
    video: str = ""
    document: str = ""


class ToolCall(Struct):
    function: str = ""
    arguments: Any = None


class Failure(Struct):
    message: str = ""


class Message(Struct):
    role: str = "user"
    content: str | list[Part] = ""
    tool_calls: list[ToolCall] | None = None
    error: Failure | None = None


class Choice(Struct):
    message: Message


class Output(Struct):
    completion: str | None = None
    choices: list[Choice] = []


class Score(Struct):
    value: Any = None
    answer: str | None = None
    explanation: str | None = None
    history: list[Raw] = []
    sample_id: int | str | None = None  # in reductions


class Usage(Struct):
    total_tokens: float | None = None
    total_cost: float | None = None


class Planned(Struct):
    metadata: dict[str, Any] | None = None


class Event(Struct):
    sample: Planned | None = None  # in `sample_init`: the sample before any solver changed it


class Limit(Struct):
    type: str = ""


class Sample(Struct):
    id: int | str
    input: str | list[Message]
    epoch: int = 1
    choices: list[str] | None = None
    target: str | list[str] = ""
    messages: list[Message] = []
    output: Output | None = None
    scores: dict[str, Score] | None = None
    score: Score | None = None  # in very old logs
    metadata: dict[str, Any] | None = None
    model_usage: dict[str, Usage] = {}
    total_time: float | None = None
    working_time: float | None = None
    error: Failure | None = None
    limit: Limit | None = None
    invalidation: Raw = Raw(b"null")
    attachments: dict[str, str] = {}
    events: list[Event] = []


class Dataset(Struct, frozen=True):
    samples: int | None = None
    sample_ids: list[int | str] | None = None


class Config(Struct, frozen=True):
    epochs: int | None = None
    epochs_reducer: list[str] | None = None


class Spec(Struct):
    task: str
    model: str
    created: str = ""
    eval_id: str = ""
    task_id: str = ""
    task_args: dict[str, Any] = {}
    model_args: dict[str, Any] = {}
    model_generate_config: dict[str, Any] = {}
    dataset: Dataset = Dataset()
    config: Config = Config()


class Step(Struct):
    solver: str = ""
    params: dict[str, Any] = {}
    params_passed: dict[str, Any] | None = None  # without the defaults, which older logs leave out too


class Plan(Struct, frozen=True):
    steps: list[Step] = []
    config: dict[str, Any] = {}


class Reported(Struct):
    value: float | None = None
    params: dict[str, Any] = {}


class Summary(Struct):
    name: str
    scorer: str = ""
    reducer: str | None = None
    metrics: dict[str, Reported] = {}


class Lead(Struct):
    scorer: str | None = None
    score: str | None = None
    reducer: str | None = None


class Results(Struct):
    scores: list[Summary] = []
    headline: Lead | None = None
    scorer: Summary | None = None  # in very old logs, with the metrics beside it
    metrics: dict[str, Reported] = {}


class Reduction(Struct):
    scorer: str
    reducer: str | None = None
    samples: list[Score] = []


class Log(Struct):
    eval: Spec
    status: str = "started"
    plan: Plan = Plan()
    results: Results | None = None
    reductions: list[Reduction] | None = None
    samples: list[Raw] | None = None


def load(path: Path) -> tuple[Log, list[Sample]]:
    with path.open("rb") as file:
        zipped = file.read(len(ZIP)) == ZIP
    if not zipped:
        log = decode_file(path, Log)
        return log, [decode_record(sample, Sample) for sample in log.samples or []]
    try:
        with zipfile.ZipFile(path) as archive:
            return _Archive(archive).load()
    except (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, ValueError, RuntimeError, OverflowError):
        raise BadLogError("Its archive is cut short or damaged.") from None


class _Archive:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.archive = archive
        self.members = {member.filename: member for member in archive.infolist()}  # the last of a name wins
        check_total(sum(member.file_size for member in self.members.values()))

    def load(self) -> tuple[Log, list[Sample]]:
        header = next((name for name in ("header.json", "_journal/start.json") if name in self.members), None)
        if header is None:
            raise BadLogError("It has no header, so it is not a whole Inspect log.")
        log = decode(self.read(header), Log)
        reducers = {summary.reducer for summary in log.results.scores} if log.results else set()
        if reducers - {None, "mean"} and "reductions.json" in self.members:
            log.reductions = decode(self.read("reductions.json"), list[Reduction])
        return log, list(self.samples())

    def read(self, name: str) -> bytes:
        member = self.members[name]
        check_record(member.file_size)
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD):
            raise BadLogError("It is compressed in a way that Inspect does not use.")
        # Small reads bound what a member that understates its size can expand to.
        with self.archive.open(member) as file:
            return b"".join(iter(partial(file.read, 4096), b""))

    def samples(self) -> Iterator[Sample]:
        names = [name for name in self.members if name.startswith("samples/") and name.endswith(".json")]
        # A chunked sample is a folder. Ids may hold slashes, so a name's depth says nothing.
        chunks: dict[str, list[str]] = {}
        for name in names:
            folder, _, chunk = name.rpartition("/messages/")
            if chunk.removesuffix(".json").isdecimal():
                chunks.setdefault(folder, []).append(name)
        for name in names:
            folder, _, file = name.rpartition("/")
            if file == "sample.json":
                yield self.chunked(folder, sorted(chunks.get(folder, []), key=lambda name: (len(name), name)))
            elif "_epoch_" in file:
                yield decode(self.read(name), Sample)

    def chunked(self, folder: str, chunks: list[str]) -> Sample:
        data = self.read(f"{folder}/sample.json")
        sample = decode(data, Sample)
        if f"{folder}/metadata.json" in self.members:
            sample.metadata = decode(self.read(f"{folder}/metadata.json"), dict[str, Any])
        pool = [message for name in chunks for message in decode(self.read(name), list[Message])]
        sample.messages = [message for start, end in decode(data, _Chunked).message_refs for message in pool[start:end]]
        return sample


class _Chunked(Struct):
    message_refs: list[tuple[int, int]] = []
