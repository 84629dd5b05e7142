"""The `math` scorer: what `auto` cannot judge goes to math-verify, which the `math` extra installs."""

import atexit
import json
import subprocess
import sys
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from threading import Lock

from triage.store.scorers.final_answer import final_answer, stated
from triage.store.scorers.scorer import Scorer, call
from triage.store.scorers.single_answers import AUTO, number_answer, text_answer
from triage.store.scorers.sql import let

HOW_TO_INSTALL = "pip install '.[math]' in the checkout"


def is_installed() -> bool:
    return find_spec("math_verify") is not None


@cache
def _worker() -> "subprocess.Popen[str]":
    """math-verify limits its time with signals, which need a main thread. Scorers run on DuckDB's threads."""
    command = [sys.executable, "-P", str(Path(__file__).with_name("algebra_worker.py"))]
    worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    atexit.register(worker.communicate)
    return worker


_ONE_QUESTION = Lock()


@lru_cache(maxsize=65_536)
def _are_equivalent(given: str, wanted: str) -> bool | None:
    with _ONE_QUESTION:
        worker = _worker()
        assert worker.stdin and worker.stdout
        print(json.dumps([given, wanted]), file=worker.stdin, flush=True)
        verdict: bool | None = json.loads(worker.stdout.readline())
    return verdict


def _score(answer: str, references: list[str], choices: list[str]) -> float | None:
    verdicts = [_are_equivalent(answer, reference) for reference in references]
    if any(verdicts):
        return 1
    return None if None in verdicts else 0


_GIVEN = let(f"coalesce({stated('said')}, said)", said=final_answer("output"))
_WANTED = f"list_transform(reference, lambda accepted: {final_answer('accepted')})"

SCORERS = (
    Scorer(
        "math",
        1,
        "as auto, and formulas by algebra",
        f"coalesce({AUTO.sql}, {call('math', _GIVEN, _WANTED)})",
        answer=lambda text: f"coalesce({number_answer(text)}, {text_answer(text)})",
        function=_score,
    ),
)
