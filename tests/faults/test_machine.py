"""A full disk, little memory, no permission, Ctrl-C and a reader that leaves."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock

from tests.faults import workers
from tests.faults.support import TRIAGE, case, files_holding, outcome, results_file, scores, secret, write_csv
from triage import Workspace, limits

AS_IMPORTED = pytest.approx({"atlas": 0.75, "birch": 0.8})


def writing_commands(root, sources):
    commands = [
        ["quarantine", case(1), "--reason", "unclear"],
        ["import", results_file(sources, "cedar")],
        ["release", "--reason", "first"],
        ["split", "--holdout", "0.5", "--reason", "to tune"],
        ["redact", case(1), "--reason", "asked", "--yes"],
    ]
    return [[*words, "--workspace", root] for words in commands]


def check_refused(results):
    for code, printed, escaped in results:
        assert (code, escaped) == (2, "")
        assert printed.startswith("Error: ")
        assert printed.count("\n") == 1


@pytest.mark.parametrize("room", [None, 20])
def test_a_full_disk_records_nothing(root, tmp_path, room):
    log = (root / "decisions.jsonl").read_bytes()
    size = 0 if room is None else len(log) + room
    check_refused(outcome(workers.run_commands, writing_commands(root, tmp_path), size))
    assert (root / "decisions.jsonl").read_bytes() == log
    ws = Workspace(root, warn=lambda message: None)
    assert scores(ws) == AS_IMPORTED
    assert ws.verify().ok


def test_a_read_only_workspace_can_be_read(ws, tmp_path):
    ws.redact(case(0), "asked", yes=True)
    with tempfile.TemporaryDirectory() as name:  # pytest's own folders are closed to other users
        folder = Path(name)
        root = shutil.copytree(ws.path, folder / ".triage", ignore=shutil.ignore_patterns("cache", "lock"))
        writing = writing_commands(root, folder)
        reading = [[*words, "--json", "--workspace", root] for words in (["rank"], ["show", case(1)], ["verify"])]
        for path in (folder, *folder.rglob("*")):
            path.chmod(0o555)
        rehearsal = [[*words[:-1], ws.path] for words in reading + writing]
        results = outcome(workers.run_commands, reading + writing, None, None, rehearsal)
    assert [(code, escaped) for code, _, escaped in results[:3]] == [(0, "")] * 3
    assert {run["run"]: run["score"] for run in json.loads(results[0][1])["runs"]} == AS_IMPORTED
    check_refused(results[3:])


def test_ctrl_c_ends_cleanly(ws):
    log = ws.path / "decisions.jsonl"
    with log.open("ab") as file:
        file.write(b'{"torn')
    # Its warning about the torn line shows that the command has started; it then waits for input that never comes.
    script = (
        "import signal, sys; from triage.cli import main; from triage.log.file import LogFile;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "LogFile.append = lambda *_: sys.stdin.read(); main()"
    )
    words = [sys.executable, "-c", script, "quarantine", case(1), "--reason", "unclear"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert "torn" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.stderr.read() == "Interrupted. The workspace is intact.\n"
    assert process.returncode == 130
    with FileLock(ws.path / "lock", timeout=0):
        assert Workspace(ws.path, warn=lambda message: None).log_length() == 2


def test_ctrl_c_while_the_program_loads_gives_no_traceback():
    script = """
import runpy, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(lambda event, details: event == "import" and details[0] == "typer" and signal.raise_signal(2))
runpy.run_module("triage", run_name="__main__")
"""
    ended = subprocess.run([sys.executable, "-c", script, "rank"], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (130, "")


def test_ctrl_c_stops_a_cross_join(root):
    assert outcome(workers.press_ctrl_c_in_endless_sql, root) is KeyboardInterrupt


def test_ctrl_c_inside_a_query_is_still_ctrl_c(tmp_path):
    assert outcome(workers.press_ctrl_c_in_a_query, tmp_path) is KeyboardInterrupt


@pytest.mark.parametrize("call", ["fsync", "replace"])
def test_an_open_workspace_recovers_from_an_interrupted_redaction(ws, monkeypatch, call):
    ws.issue(case(0), f"it names {secret(0)}")
    real = getattr(os, call)

    def interrupted(*arguments):
        if b'"redact"' in (ws.path / "decisions.jsonl").read_bytes():
            raise KeyboardInterrupt
        return real(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, call, interrupted)
        ws.redact(case(0), "asked", yes=True)
    recorded = ws.log()[-1].kind == "redact"
    assert recorded == (call == "replace")
    assert bool(files_holding(ws.path, secret(0))) != recorded
    assert ws.verify().ok


@pytest.mark.parametrize(("words", "code"), [(["log", "--json"], 0), (["verify"], 1)])
def test_a_closed_pipe_keeps_the_exit_code(root, words, code):
    next(root.glob("data/*")).unlink()
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([*TRIAGE, *words], stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (result.returncode, result.stderr) == (code, b"")


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's size from /proc")
def test_inputs_past_the_limits_are_refused_in_little_memory(tmp_path):
    header = "case_id,run,score"
    with (tmp_path / "record.jsonl").open("wb") as file:
        file.write(b'{"case_id": "a", "run": "x", "score": 1, "output": "')
        file.writelines([b"x" * limits.MIB] * (limits.RECORD_BYTES // limits.MIB + 1) + [b'"}\n'])
    (tmp_path / "deep.jsonl").write_text(
        '{"case_id": "a", "run": "x", "score": 1, "x": ' + "[" * 10**5 + "]" * 10**5 + "}"
    )
    wide = range(limits.COLUMNS)
    files = {
        tmp_path / "record.jsonl": "64 MiB",
        tmp_path / "deep.jsonl": "64 deep",
        write_csv(tmp_path / "runs.csv", header, [["a", f"r{n}", 1] for n in range(limits.RUNS + 1)]): "2,000 runs",
        write_csv(tmp_path / "wide.csv", header + "".join(f",f{n}" for n in wide), [["a", "x", 1, *wide]]): "2,000 col",
        write_csv(tmp_path / "cells.csv", header, [[n, f"r{n % 2000}", 1] for n in range(250_001)]): "500,000,000",
    }
    commands = [["import", path, "--workspace", tmp_path / "new"] for path in files]
    # A process each, as in use: what one leaves behind would count against the next.
    results = [outcome(workers.run_commands, [words], None, 600 * limits.MIB)[0] for words in commands]
    check_refused(results)
    for (_, printed, _), limit in zip(results, files.values(), strict=True):
        assert limit in printed
    assert not (tmp_path / "new").exists()
