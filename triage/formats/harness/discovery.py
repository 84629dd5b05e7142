"""Finding logs by the start of their content."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from triage.formats.harness.decoding import BYTE_ORDER_MARK
from triage.limits import MIB

Kind = Literal["inspect", "lm-eval results", "lm-eval samples", "promptfoo", "promptfoo rows", "promptfoo csv"]

ZIP = b"PK\x03\x04"
_TOKEN = re.compile(rb'"((?:[^"\\]++|\\.)*+)"?(\s*+:)?|[\[\]{}]', re.DOTALL)
_PROMPTFOO_CSV = re.compile(rb'(?:\A|,)"?\[[^\]\n]{1,200}\] .{0,8000}?,Status,Score,Named Scores,', re.DOTALL)

# A log has every key of one of these sets. `*` stands for any key, and `[]` for the items of a list.
_SIGNS: list[tuple[Kind, set[str]]] = [
    ("inspect", {"eval.task", "eval.created", "eval.run_id"}),
    ("lm-eval results", {"results.*.alias"}),
    ("lm-eval results", {"results", "configs.*.output_type"}),
    ("lm-eval samples", {"doc_id", "doc", "arguments", "resps"}),
    ("lm-eval samples", {"[].doc_id", "[].doc", "[].arguments", "[].resps"}),
    ("promptfoo", {"results.version", "results.timestamp"}),
    ("promptfoo", {"results.version", "results.results"}),
    ("promptfoo rows", {"promptIdx", "provider", "prompt"}),
    ("promptfoo rows", {"gradingResult.pass", "gradingResult.componentResults", "namedScores", "latencyMs"}),
]
_TELLING = set().union(*(signs for _, signs in _SIGNS))


@dataclass
class Found:
    logs: dict[Path, Kind] = field(default_factory=dict)
    beside: list[Path] = field(default_factory=list)  # other files in folders that hold logs
    others: list[Path] = field(default_factory=list)  # given paths that hold no log


def discover(paths: Sequence[Path]) -> Found:
    found = Found()
    for given in paths:
        kinds = {path: kind_of(path) for path in (_walk(given) if given.is_dir() else [given])}
        if any(kinds.values()):
            found.logs |= {path.absolute(): kind for path, kind in kinds.items() if kind}
            found.beside += [path for path, kind in kinds.items() if not kind]
        else:
            found.others.append(given)
    found.beside = [path for path in found.beside if path not in found.others]
    return found


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        # Inspect keeps its workers' logs beside the log that merges them.
        merged = {f"{Path(name).stem}.shards" for name in files}
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in merged)
        yield from (Path(parent, name) for name in sorted(files) if not name.startswith("."))


def kind_of(path: Path) -> Kind | None:
    """What a file is, from its first mebibyte. A pipe is never read, since that would use it up."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            head = file.read(16_384).removeprefix(BYTE_ORDER_MARK).lstrip()
            if head.startswith((b"{", b"[")) and (kind := _json_kind(head + file.read(MIB))):
                return kind
    except OSError:
        return None
    if path.suffix == ".eval" or (head.startswith(ZIP) and _is_inspect_archive(path)):
        return "inspect"
    return "promptfoo csv" if not head.startswith(b"{") and _PROMPTFOO_CSV.search(head) else None


def _is_inspect_archive(path: Path) -> bool:
    import zipfile

    try:
        with zipfile.ZipFile(path) as archive:
            return "_journal/start.json" in archive.namelist()
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError):
        return False


def _json_kind(head: bytes) -> Kind | None:
    seen: set[str] = set()
    for key in _keys(head):
        if key in _TELLING and key not in seen:
            seen.add(key)
            if kind := next((kind for kind, signs in _SIGNS if signs <= seen), None):
                return kind
    # A row whose document fills the whole head shows no more than this.
    return "lm-eval samples" if seen == {"doc_id", "doc"} and len(head) > MIB and b"\n" not in head else None


def _keys(head: bytes) -> Iterator[str]:
    """The dotted paths of the outer keys in the first JSON value, which may be cut short."""
    path: list[str] = []
    for token in _TOKEN.finditer(head):
        if token[1] is None and token[0] in b"[{":
            path.append("[]")
        elif token[1] is None:
            path.pop()
            if not path or path == ["[]"]:
                return
        elif token[2] and len(path) <= 3:
            path[-1] = token[1].decode(errors="replace")
            yield ".".join([path[0], "*", path[2]] if len(path) == 3 else path)
