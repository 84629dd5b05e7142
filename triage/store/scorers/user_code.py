"""Scorers in other people's Python: a function in the user's own file, or one that an installed package offers.

A workspace only ever names a function. Where its file is, and that it may run, is written down beside the user's own
settings, for one workspace and one content of the file.
"""

import hashlib
import inspect
import json
import re
import runpy
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from triage.errors import TriageError, UnknownNameError
from triage.files import replacing, settings_file, sha256_of
from triage.metric_names import conventional_metric
from triage.model import Metric
from triage.store.scorers.scorer import Function, Scorer, call
from triage.text import plain_name

ENTRY_POINTS = "triage.scorers"
_AS_TYPED = re.compile(r"(?P<path>.+\.py):(?P<function>\w+)")
_AS_LOGGED = re.compile(r".+\.py:(?P<function>\w+)@(?P<digest>[0-9a-f]{12})")
_PLURALS = {"references", "refs", "answers", "targets", "labels"}
_REFERENCES = {"reference", "ref", "expected", "target", "gold", "label", "truth", "ground_truth", "y_true"}


def installed_names() -> list[str]:
    from importlib.metadata import entry_points

    return sorted(entry_points(group=ENTRY_POINTS).names)


def installed_scorer(name: str) -> Scorer:
    from importlib.metadata import entry_points

    point = entry_points(group=ENTRY_POINTS)[name]
    try:
        function = point.load()
    except Exception as error:
        raise TriageError(f"The scorer {name} cannot be loaded: {error}. Reinstall its package.") from None
    return _scorer(name, name, f"{point.dist.name} {point.dist.version}" if point.dist else "", function)


def is_typed_file(name: str) -> bool:
    return bool(_AS_TYPED.fullmatch(name))


def is_logged_file(name: str) -> bool:
    return bool(_AS_LOGGED.fullmatch(name))


def allow(typed: str, workspace: Path) -> str:
    """Note that this user has named `file.py:function` for a workspace, and give its name for the log."""
    parts = _AS_TYPED.fullmatch(typed)
    assert parts
    path = Path(parts["path"]).expanduser().resolve()
    if not path.is_file():
        raise TriageError(f"There is no file {parts['path']}. Write the scorer like scorers.py:my_function.")
    digest = sha256_of(path)[:12]
    load_function(path, parts["function"], digest)
    name = f"{path.name}:{parts['function']}@{digest}"
    permit = _permit(name, workspace)
    permit.parent.mkdir(parents=True, exist_ok=True)
    with replacing(permit) as draft:
        draft.write_text(json.dumps({"workspace": str(workspace.resolve()), "file": str(path)}), encoding="utf-8")
    return name


def file_scorer(name: str, workspace: Path) -> Scorer:
    """A function that the log names. It judges nothing unless this user allowed it and its file is unchanged."""
    parts, permit = _AS_LOGGED.fullmatch(name), _permit(name, workspace)
    assert parts
    function = None
    if permit.is_file():
        path = Path(json.loads(permit.read_text(encoding="utf-8"))["file"])
        if path.is_file() and sha256_of(path).startswith(parts["digest"]):
            function = load_function(path, parts["function"], parts["digest"])
    return _scorer(name, parts["function"], parts["digest"], function)


def _permit(name: str, workspace: Path) -> Path:
    key = hashlib.sha256(json.dumps([str(workspace.resolve()), name]).encode()).hexdigest()[:32]
    return settings_file().parent / "allowed-scorers" / f"{key}.json"


def _scorer(name: str, metric: str, version: str, function: Function | None) -> Scorer:
    # With no reference a function still runs, unless it asks for one.
    sql = call(name, reference="coalesce(reference, [])") if is_logged_file(name) else call(name)
    named = conventional_metric(metric, kind="score")
    defined = Metric(plain_name(metric), "score", named.lower_is_better, named.direction_unknown)
    return Scorer(name, version, "", sql if function else "NULL::DOUBLE", defined, function=function)


@cache
def load_function(path: Path, name: str, digest: str) -> Function:
    """Run a file once for each content. It can import the modules beside it, as a script can."""
    sys.path.insert(0, str(path.parent))
    try:
        defined = runpy.run_path(str(path))
    except (Exception, SystemExit) as error:
        raise TriageError(f"{path.name} cannot be loaded: {type(error).__name__}: {error}.") from None
    finally:
        sys.path.remove(str(path.parent))
    if not callable(defined.get(name)):
        raise UnknownNameError(
            f"function in {path.name}", name, filter(lambda one: inspect.isfunction(defined[one]), defined)
        )
    return _adapted(defined[name], name)


def _adapted(function: Callable[..., Any], name: str) -> Function:
    """It may take the output alone, a reference too (all of them, under a plural name), and then the choices."""
    parameters = inspect.signature(function).parameters.values()
    positional = [one for one in parameters if one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD)]
    taken = [
        one.name for one in positional if one.default is one.empty or one.name in {*_PLURALS, "reference", "choices"}
    ]
    if not 1 <= len(taken) <= 3:
        raise TriageError(f"{name} must take (output), (output, reference) or (output, references, choices).")
    reference_first = len(taken) > 1 and taken[0] in {*_PLURALS, *_REFERENCES}
    wants_all = len(taken) > 1 and taken[0 if reference_first else 1] in _PLURALS

    def score(output: str, references: list[str], choices: list[str]) -> float | None:
        if len(taken) > 1 and not references:
            return None
        reference = references if wants_all else next(iter(references), "")
        pair = (reference, output) if reference_first else (output, reference)
        found: float | None = function(*(*pair, choices)[: len(taken)])
        return found

    return score
