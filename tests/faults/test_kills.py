"""Processes that end without warning. TRIAGE_KILLS sets how many are killed at random moments."""

import os
import random
import shutil
import time
from contextlib import suppress

import pytest

from tests.faults import workers
from tests.faults.support import CASES, accuracy, case, files_holding, scores, secret, start
from triage import Workspace

KINDS = ("decide", "import", "release", "redact")


def prepare(ws):
    ws.issue(case(0), f"it names {secret(0)}")
    ws.issue(case(1), f"it names {secret(1)}")
    ws.describe({"limits": f"People such as {secret(0)} and {secret(1)} wrote in."})
    ws.release(f"with {secret(0)}")
    return ws.log_length()


def check_whole(root, kind, before):
    """The workspace is what some number of whole steps give. Returns the ids of those steps."""
    ws = Workspace(root, warn=lambda message: None)
    done = [line.id for line in ws.log(start=before)]
    steps = {kind: len(done)}
    runs = ["atlas", "birch", *(f"run{number}" for number in range(steps.get("import", 0)))]
    without = range(2 * steps.get("decide", 0))
    assert scores(ws) == pytest.approx({run: accuracy(run, without) for run in runs})
    assert {standing.cases for standing in ws.rank().runs} == {CASES - len(without)}
    assert len(ws.releases()) == 1 + steps.get("release", 0)
    assert scores(ws, revision="r1") == pytest.approx({"atlas": 0.75, "birch": 0.8})
    redacted = steps.get("redact", 0)
    assert secret(redacted) in ws.show(case(redacted)).input
    for number in range(redacted):
        assert files_holding(root, secret(number)) == []
    ws.issue(case(39), "writing goes on")
    assert ws.verify().fault == ""
    return done


@pytest.mark.parametrize("seed", range(int(os.environ.get("TRIAGE_KILLS", "4"))))
def test_a_kill_loses_nothing_acknowledged_and_applies_nothing_by_half(ws, seed):
    kind, before = KINDS[seed % 4], prepare(ws)
    process, pipe = start(workers.keep_working, ws.path, kind)
    acknowledged = [pipe.recv() for _ in range(2 if kind == "decide" else 1)]
    time.sleep(random.Random(seed).uniform(0, 1.2) * acknowledged[-1][1])
    process.kill()
    process.join()
    with suppress(EOFError):
        while True:
            acknowledged.append(pipe.recv())
    done = check_whole(ws.path, kind, before)
    assert done[: len(acknowledged)] == [entry for entry, _ in acknowledged]
    assert len(done) - len(acknowledged) in (0, 1)


@pytest.mark.parametrize("kind", KINDS if "TRIAGE_KILLS" in os.environ else ["redact"])
def test_a_crash_at_each_write(ws, tmp_path, kind):
    before, outcomes = prepare(ws), set()
    for fatal in range(0, 100, 1 if "TRIAGE_KILLS" in os.environ else 4):
        copy = shutil.copytree(ws.path, tmp_path / str(fatal) / ".triage")
        process, _ = start(workers.die_at_call, copy, kind, fatal)
        process.join()
        outcomes.add((process.exitcode, len(check_whole(copy, kind, before))))
        if process.exitcode == 0:
            break
    assert outcomes - {(9, 0)} == {(9, 1), (0, 1)}


def test_what_a_killed_import_left_is_swept_by_the_next(ws):
    process, _ = start(workers.die_at_call, ws.path, "import", 0)
    process.join()
    assert list(ws.path.glob("cache/scratch-*"))
    workers.step(ws, "import", 0)
    assert not list(ws.path.glob("cache/scratch-*"))
