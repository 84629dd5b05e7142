"""Finding the runs of a wide table: `gpt4_score` and `gpt4_output`, an object for each run, or just `gpt4`."""

import re
from dataclasses import dataclass, field
from itertools import takewhile

from triage.errors import Choice, InputError, ReadingInDoubtError
from triage.formats import names
from triage.formats.readers.table import Table
from triage.formats.staging.columns import SourceColumn
from triage.formats.staging.numbers import looks_like_share, looks_numeric
from triage.formats.staging.probability_columns import (
    ClassColumns,
    has_fractions,
    is_binary,
    names_probability,
    take_probabilities,
)
from triage.formats.staging.truth import (
    ask_for_truth,
    ask_if_detected,
    ask_if_predictions,
    follows,
    mapped,
    predictions_of,
    scores_or,
)
from triage.metric_names import convention, conventional_metric, name_words
from triage.text import listed, plain_name

_JOINT = r"[\s_.:/\-]+"
_ROLES = {
    "score": names.ROLES["score"],
    "output": [*names.ROLES["output"], "answer", "answers"],
    "error": names.ROLES["error"],
}
_HOLDS_RUNS = ("models", "runs", "systems")


@dataclass
class RunColumns:
    roles: dict[str, SourceColumn] = field(default_factory=dict)
    extras: dict[str, SourceColumn] = field(default_factory=dict)  # by name, without the run's
    probabilities: ClassColumns = field(default_factory=dict)
    score_name: str = "score"


def wide_runs(
    table: Table,
    roles: dict[str, SourceColumn],
    free: dict[str, SourceColumn],
    listed_runs: dict[str, list[SourceColumn]],
) -> dict[str, RunColumns]:
    """Each run's columns, which leave `free`. Empty for a table of one run."""
    if listed_runs:
        free.update({column.name: column for columns in listed_runs.values() for column in columns})
    elif "score" in roles or "output" in roles:
        return {}
    runs = _affixed(free)
    classes = take_probabilities(dict(roles), dict(free))
    if not listed_runs and runs and classes.keys() == {SourceColumn(run, "").name for run in runs}:
        return {}  # `score_cat` and `score_dog`
    if not listed_runs and _are_keys_of_one_object(runs):
        keys = [own.roles["score"] for own in runs.values()]
        if not any(column.within == keys[0].within and column not in keys for column in free.values()):
            raise _runs_or_metrics(table, keys, f"The keys of {keys[0].within}")
        return {}  # beside keys that name metrics
    if listed_runs:
        found = {role: [own.roles.get(role) for own in runs.values()] for role in listed_runs}
        if any(set(found[role]) != set(columns) for role, columns in listed_runs.items()):
            runs = _listed(table, listed_runs)
    # Where no name says so for certain, `y` or `actual` is the reference of the runs that predict it.
    likely = [column for name, column in free.items() if names.is_reference_beside(name, "")]
    reference = roles.get("reference") or (likely[0] if len(likely) == 1 else None)
    # One output is one run, and so is one set of probabilities.
    if not runs and sum(map(names.may_be_output, free)) != 1:
        if classes:
            runs = _with_classes(roles, free)
        else:
            runs = _with_probabilities(reference, free) or _bare(table, reference, free)
        if not runs and not classes:
            runs = _sharing_a_metric(table, free)
    if reference and not listed_runs and runs and all(own.roles.keys() == {"score"} for own in runs.values()):
        scores = [own.roles["score"] for own in runs.values() if own.roles["score"] is not reference]
        ask_if_predictions(table, reference, scores, "input" in roles)
    metric = _shared_metric([own.roles["score"] for own in runs.values() if "score" in own.roles], bool(listed_runs))
    metric = metric or _metric_of_file(table, runs)
    for own in runs.values():
        own.score_name = metric or own.score_name
        for column in (*own.roles.values(), *own.extras.values()):
            free.pop(column.name, None)
        if role := next((role for role in own.roles if role.startswith("probability")), None):
            own.probabilities = {role.partition(":")[2]: own.roles.pop(role)}
        elif not listed_runs or "output" not in listed_runs or own.extras:
            own.probabilities = take_probabilities(roles | own.roles, own.extras)
            own.roles = {role: one for role, one in own.roles.items() if one not in own.probabilities.values()}
    return runs


def ask_if_truth_is_unnamed(table: Table, roles: dict[str, SourceColumn], free: dict[str, SourceColumn]) -> None:
    """Ask where a table with neither references nor outputs by name may have both, as `churned, forest, tree` does."""
    score = roles.get("score")
    if any(map(names.may_be_output, free)) or (score and score.name != "score"):
        return
    numeric = [one for one in free.values() if one.sample and not one.within and looks_numeric(one)]
    if not score:
        ask_if_detected(table, roles, numeric)
    columns = [one for one in numeric if not names.has("summary", one.name) and not names_probability(one)]
    if score or "run" in roles:  # then only a probability is in doubt, and a verdict may just follow from it
        columns = [one for one in columns if not (names.is_score(one.header) or names.has("outcome", one.name))]
        guesses = list(filter(has_fractions, [score] if score else numeric))[:1]
    else:
        guesses = [one for one in numeric if _may_be_guess(one)]
        likely = [one for one in numeric if names.is_reference_beside(one.name, "")]
        if len(likely) == 1 and (len({*guesses} - {*likely}) > 1 or any(map(names_probability, guesses))):
            return  # such as `y`, which is taken for the reference later
    ask_for_truth(table, list(dict.fromkeys(columns + guesses)), guesses, "input" in roles)


def _may_be_guess(column: SourceColumn) -> bool:
    """Whether a name leaves open that its column is what a model predicted."""
    if found := convention(column.header):
        return has_fractions(column) and (names_probability(column) or (found.kind, found.better) == ("score", None))
    return _is_bare_run(column) and not names.has("summary", column.name)


def _is_bare_run(column: SourceColumn) -> bool:
    return _could_be_run(column.header) and not names.has("trait", column.name)


def _affixed(free: dict[str, SourceColumn]) -> dict[str, RunColumns]:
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
    stems = list(dict.fromkeys(column.header.rpartition(".")[0] for column in free.values() if column.within))
    runs = _gathered([stem for stem in stems if stem and _could_be_run(stem)], free)
    return runs if len(runs) > 1 else {}


def _are_keys_of_one_object(runs: dict[str, RunColumns]) -> bool:
    """Whether the runs have nothing but a number each, in an object such as `scores`."""
    holders = {own.roles["score"].within if own.roles.keys() == {"score"} else "" for own in runs.values()}
    return len(holders) == 1 and holders != {""}


def _runs_or_metrics(table: Table, columns: list[SourceColumn], subject: str) -> ReadingInDoubtError:
    choices = [
        Choice("each is a run", mapped("score", columns)),
        Choice("they are metrics of one run", mapped("metric", columns)),
    ]
    return ReadingInDoubtError(table.name, f"{subject} could be runs or metrics.", choices)


def _sharing_a_metric(table: Table, free: dict[str, SourceColumn]) -> dict[str, RunColumns]:
    """`gpt4_f1` and `llama_f1` are two runs, and `token_f1` and `span_f1` two metrics of one. Of others, it asks."""
    scores = [column for column in free.values() if names.is_score(column.header) and looks_numeric(column)]
    if any(map(names.may_be_output, free)) or not (metric := _shared_metric(scores)):
        return {}
    stems = ["_".join(word for word in name_words(one.header) if word not in metric.split("_")) for one in scores]
    if all(map(names.is_model, stems)):
        return {stem: RunColumns({"score": column}) for stem, column in zip(stems, scores, strict=True)}
    if all(re.search("^[a-z]$|[a-z]{2}", stem) and _could_be_run(stem) for stem in stems):
        raise _runs_or_metrics(table, scores, listed([column.name for column in scores]))
    return {}


def _shared_metric(columns: list[SourceColumn], is_listed: bool = False) -> str:
    """The metric's name that several columns' names all end in, or begin with. Else ""."""
    for step in (-1, 1) if len(columns) > 1 else ():
        places = zip(*(name_words(column.header)[::step] for column in columns), strict=False)
        words = [alike[0] for alike in takewhile(lambda alike: len(set(alike)) == 1, places)]
        for size in range(1, len(words) + 1):  # the fewest words that mean what all of them do
            found = convention(name := "_".join(words[:size][::step]))
            if found and found.better and found == convention("_".join(words[::step])):
                return name
    are_faults = len(columns) > 1 and all(conventional_metric(one.name, one.header).lower_is_better for one in columns)
    return columns[0].name if are_faults and is_listed else ""


def _bare_scores(runs: dict[str, RunColumns]) -> list[SourceColumn]:
    """The runs' scores, if their headers name nothing but the runs."""
    scores = [score for run, own in runs.items() if (score := own.roles.get("score")) and score.header == run]
    return scores if len(scores) == len(runs) else []


def note_bare_runs(table: Table, runs: dict[str, RunColumns]) -> None:
    """Say that columns of 0 and 1 were all taken for runs: nothing tells `approved` from the name of a model."""
    scores = _bare_scores(runs)
    if all(map(is_binary, scores)) and not all(names.is_model(one.name) or len(one.name) < 2 for one in scores):
        table.notes.append(
            f"{table.name}: took each of {listed([one.header for one in scores])} for a run, and its values for scores."
            " If one is the truth that the others predict, use --map reference=COLUMN --map output=A,B."
        )


def _metric_of_file(table: Table, runs: dict[str, RunColumns]) -> str:
    """`wer` for the bare scores of wer.csv. A name such as `toxicity` or `memory` may be a benchmark's, so gives ""."""
    name = plain_name(table.name.partition(".")[0])
    found, scores = convention(name), _bare_scores(runs)
    is_error = found and found.better == "lower" and found.low == 0 and (found.kind == "score" or name == "latency")
    return name if is_error and len(name_words(name)) == 1 and not all(map(is_binary, scores)) else ""


def _with_classes(roles: dict[str, SourceColumn], free: dict[str, SourceColumn]) -> dict[str, RunColumns]:
    """Runs with a column for each class, as in `forest_proba_cat`. Empty where there is one such set."""
    left, families = dict(free), []
    while len(family := take_probabilities(dict(roles), left)) > 1:
        families.append(family)
    runs = {}
    for family in families:
        pieces = zip(*(re.split(f"({_JOINT})", column.header) for column in family.values()), strict=False)
        start = "".join(alike[0] for alike in takewhile(lambda alike: len(set(alike)) == 1, pieces))
        stem = re.sub(rf"{_JOINT}$", "", start)
        runs[_without_probability(stem)] = RunColumns(extras={column.name: column for column in family.values()})
    return runs if len(runs) == len(families) > 1 and all(runs) else {}


def _without_probability(header: str) -> str:
    word = rf"(?:y{_JOINT})?(?:pred{_JOINT})?(?:{names.PATTERNS['probability']})"
    return re.sub(rf"^{word}{_JOINT}|{_JOINT}{word}$", "", header, flags=re.IGNORECASE)


def _with_probabilities(reference: SourceColumn | None, free: dict[str, SourceColumn]) -> dict[str, RunColumns]:
    """Runs with a column each such as `forest_proba`, beside labels of two classes."""
    if not reference or len(set(reference.sample)) > 2:
        return {}
    columns = [column for column in free.values() if names_probability(column) and has_fractions(column)]
    runs = {_without_probability(column.header): RunColumns({"probability": column}) for column in columns}
    return runs if len(runs) == len(columns) > 1 else {}


def _gathered(stems: list[str], free: dict[str, SourceColumn]) -> dict[str, RunColumns]:
    runs = {stem: RunColumns() for stem in stems}
    longest_first = sorted(((SourceColumn(stem, "").name, stem) for stem in stems), key=lambda pair: -len(pair[0]))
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
    return {stem: own for stem, own in runs.items() if own.roles or any(map(names.is_score, own.extras))}


def _could_be_run(stem: str) -> bool:
    """False for what names a metric. `gpt4-safety-tuned` is a run, though one of its words is a metric's."""
    name = SourceColumn(stem, "").name
    if names.is_word("no run", name) or name in names.KNOWN or name.startswith("unnamed_"):
        return False
    words = name_words(stem)
    measured = [word for word in words if convention(word)]
    others = [word for word in words if not (word in {*measured, *names.KNOWN} or names.is_word("no run", word))]
    others = [word for word in others if not word.isdigit()]
    return not measured or len(others) > len(measured)


def _listed(table: Table, listed_runs: dict[str, list[SourceColumn]]) -> dict[str, RunColumns]:
    if len({len(columns) for columns in listed_runs.values()}) > 1:
        raise InputError(table.name, "--map lists more scores than outputs, or fewer.", "List both in the runs' order.")
    rows = zip(*listed_runs.values(), strict=True)
    runs = {columns[0].header: RunColumns(dict(zip(listed_runs, columns, strict=True))) for columns in rows}
    shorter = {_without_probability(header): own for header, own in runs.items()}
    return shorter if len(shorter) == len(runs) and listed_runs.keys().isdisjoint({"score", "output"}) else runs


def _bare(table: Table, reference: SourceColumn | None, free: dict[str, SourceColumn]) -> dict[str, RunColumns]:
    """Runs with one column each: scores, or outputs that often equal the reference or are numbers like it."""
    columns = [c for c in free.values() if c.sample and _is_bare_run(c)]
    # The keys that are left of a nested object are no runs, unless the object says that they are.
    columns = [column for column in columns if column.within in ("", *_HOLDS_RUNS)]
    numeric = [column for column in columns if looks_numeric(column)]
    if any(names.is_score(c.header) and not _could_be_run(c.header) and looks_numeric(c) for c in free.values()):
        # Beside `f1`, they are one run's further metrics, unless they are named for models.
        numeric = [column for column in numeric if names.is_model(column.name)]
    scores = [column for column in numeric if looks_like_share(column)] or numeric
    if scores and len(scores) < len(numeric):
        # Larger numbers beside shares describe the cases, unless all are ratings and one run got only 0 and 1.
        scores = scores if len(scores) > 1 else numeric
    predictions = predictions_of(reference, [one for one in numeric if one is not reference]) if reference else []
    if len(predictions) > 1:
        return {column.header: RunColumns({"output": column}) for column in predictions}
    answers = set(reference.sample if reference else ())
    outputs = [
        column
        for column in columns
        if column is not reference and 10 * sum(value in answers for value in column.sample) > len(column.sample)
    ]
    are_bits = len(outputs) > 1 and reference and all(map(looks_like_share, (reference, *outputs)))
    estimators = [column for column in outputs if names.has("estimator", column.name)]
    if reference and are_bits and not any(follows(table, column, reference) for column in estimators):
        raise scores_or(table, outputs, "output")
    role, found = ("output", outputs) if len(outputs) > 1 else ("score", scores)
    return {column.header: RunColumns({role: column}) for column in found} if len(found) > 1 else {}
