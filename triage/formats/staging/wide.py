"""Finding the runs of a wide table: `gpt4_score` and `gpt4_output`, an object for each run, or just `gpt4`."""

import re
from dataclasses import dataclass, field

from triage.errors import InputError
from triage.formats import names
from triage.formats.reading.table import Table
from triage.formats.staging.columns import Column
from triage.formats.staging.numbers import looks_like_share, looks_numeric
from triage.text import listed

_JOINT = r"[\s_.:/\-]+"
_ROLES = {
    "score": names.ROLES["score"],
    "output": [*names.ROLES["output"], "answer", "answers"],
    "error": names.ROLES["error"],
}
# `judge_score` and `human_score` are two scores of one run, and `raw_output` is no run called raw.
_NOT_RUNS = {"judge", "human", "llm", "model", "raw", "final", "parsed", "extracted", "total", "overall", "mean", "avg"}
_NOT_RUNS |= {"is", "max", "min", "num", "n", "gold", "true", "expected", "reference", "target", "clean", "normalized"}


@dataclass
class RunColumns:
    roles: dict[str, Column] = field(default_factory=dict)
    extras: dict[str, Column] = field(default_factory=dict)  # by name, without the run's
    score_name: str = "score"


def wide_runs(
    table: Table, roles: dict[str, Column], free: dict[str, Column], listed_runs: dict[str, list[Column]]
) -> dict[str, RunColumns]:
    """Each run's columns, which leave `free`. Empty for a table of one run."""
    if listed_runs:
        free.update({column.name: column for columns in listed_runs.values() for column in columns})
    elif "score" in roles or "output" in roles:
        return {}
    runs = _affixed(free)
    if listed_runs:
        found = {role: [own.roles.get(role) for own in runs.values()] for role in listed_runs}
        if any(set(found[role]) != set(columns) for role, columns in listed_runs.items()):
            runs = _listed(table, listed_runs)
    if not runs and sum(map(names.may_be_output, free)) != 1:  # one output is one run
        runs = _bare(table, roles.get("reference"), free)
    for own in runs.values():
        for column in (*own.roles.values(), *own.extras.values()):
            free.pop(column.name, None)
    return runs


def is_summary(column: Column) -> bool:
    """Whether a column that a wide table's runs share sums up their outcomes, as `mean` and `n_correct` do."""
    pattern = r"(.*_)?(mean|avg|average|total|sum|best|winner|correct|passed|scores?|accuracy)(_.*)?"
    return bool(re.fullmatch(pattern, column.name))


def _affixed(free: dict[str, Column]) -> dict[str, RunColumns]:
    """Runs whose columns join the run's name to a usual one, before or after it."""
    words = sorted({*_ROLES["score"], *_ROLES["output"]}, key=len, reverse=True)
    usual = "|".join(word.replace("_", _JOINT) for word in words)
    for pattern in (rf"(.+?){_JOINT}(?:{usual})", rf"(?:{usual}){_JOINT}(.+)"):
        found = (re.fullmatch(pattern, column.header, re.IGNORECASE) for column in free.values())
        stems = [stem for stem in dict.fromkeys(match[1] for match in found if match) if _could_be_run(stem)]
        runs = _gathered(stems, free)
        if len(runs) > 1 or any({"score", "output"} <= set(own.roles) for own in runs.values()):
            return runs
    # An object for each run, whatever its scores are called.
    stems = list(dict.fromkeys(column.header.rpartition(".")[0] for column in free.values() if "->>" in column.sql))
    runs = _gathered([stem for stem in stems if stem and _could_be_run(stem)], free)
    return runs if len(runs) > 1 else {}


def _gathered(stems: list[str], free: dict[str, Column]) -> dict[str, RunColumns]:
    runs = {stem: RunColumns() for stem in stems}
    longest_first = sorted(((Column(stem, "").name, stem) for stem in stems), key=lambda pair: -len(pair[0]))
    for name, column in free.items():
        joined = re.sub("[_:/]+", "_", name)
        for plain, stem in longest_first:
            affix = re.sub("[_:/]+", "_", plain)
            if (rest := joined.removeprefix(f"{affix}_")) != joined or (
                rest := joined.removesuffix(f"_{affix}")
            ) != joined:
                runs[stem].extras[rest] = column
                break
    for own in runs.values():
        for role, usual in _ROLES.items():
            if word := next((word for word in usual if word in own.extras), None):
                own.roles[role] = own.extras.pop(word)
                if role == "score" and word != "scores":
                    own.score_name = word
    return {stem: own for stem, own in runs.items() if own.roles or any(map(names.SCORE.search, own.extras))}


def _could_be_run(stem: str) -> bool:
    """False for what names a metric. `gpt4-safety-tuned` is a run, though one of its words is a metric's."""
    name = Column(stem, "").name
    if name in _NOT_RUNS or name in names.KNOWN or name.startswith("unnamed_"):
        return False
    words = re.split("[_:/]+", name)
    measured = [word for word in words if names.SCORE.search(word) or names.MEASURE.search(word)]
    others = [word for word in words if word not in {*measured, *_NOT_RUNS, *names.KNOWN} and not word.isdigit()]
    return not measured or len(others) > len(measured)


def _listed(table: Table, listed_runs: dict[str, list[Column]]) -> dict[str, RunColumns]:
    if len({len(columns) for columns in listed_runs.values()}) > 1:
        raise InputError(table.name, "--map lists more scores than outputs, or fewer.", "List both in the runs' order.")
    rows = zip(*listed_runs.values(), strict=True)
    return {columns[0].header: RunColumns(dict(zip(listed_runs, columns, strict=True))) for columns in rows}


def _bare(table: Table, reference: Column | None, free: dict[str, Column]) -> dict[str, RunColumns]:
    """Runs with one column each: scores, or outputs that often equal the reference."""
    columns = [c for c in free.values() if c.sample and _could_be_run(c.header) and not names.TRAIT.search(c.name)]
    numeric = [column for column in columns if looks_numeric(column)]
    if any(names.SCORE.fullmatch(name) and looks_numeric(column) for name, column in free.items()):
        numeric = []  # beside `f1`, they are one run's further metrics
    scores = [column for column in numeric if looks_like_share(column)] or numeric
    if scores and len(scores) < len(numeric):
        # Larger numbers beside shares describe the cases, unless all are ratings and one run got only 0 and 1.
        scores = scores if len(scores) > 1 else numeric
    answers = set(reference.sample if reference else ())
    outputs = [
        column for column in columns if 10 * sum(value in answers for value in column.sample) > len(column.sample)
    ]
    if (
        len(outputs) > 1
        and all(looks_like_share(column) for column in outputs)
        and reference
        and looks_like_share(reference)
    ):
        both = ",".join(column.name for column in outputs)
        problem = f"{listed([column.name for column in outputs])} could hold each run's scores or its outputs."
        raise InputError(table.name, problem, f"Say which: --map score={both} or --map output={both}")
    role, found = ("output", outputs) if len(outputs) > 1 else ("score", scores)
    return {column.header: RunColumns({role: column}) for column in found} if len(found) > 1 else {}
