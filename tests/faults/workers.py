"""What the child processes do. Each takes the pipe to its parent first."""

import itertools
import os
import resource
import signal
import threading
import time
from pathlib import Path

from typer.testing import CliRunner

from tests.faults.support import case, results_file
from triage import Workspace
from triage.cli import app
from triage.store.database import Database


def step(ws, kind, number):
    match kind:
        case "decide":
            return ws.quarantine([case(2 * (number % 20)), case(2 * (number % 20) + 1)], "unclear " * 20_000).id
        case "import":
            return ws.import_(results_file(ws.path.parent, f"run{number}")).id
        case "release":
            return ws.release(f"number {number}") and ws.version()[0]
        case "redact":
            return ws.redact(case(number), "asked for", yes=True).id


def keep_working(pipe, root, kind):
    ws = Workspace(root, author="ada")
    for number in range(18):
        started = time.perf_counter()
        entry = step(ws, kind, number)
        pipe.send((entry, time.perf_counter() - started))
    time.sleep(60)


def die_at_call(pipe, root, kind, fatal):
    """End without any cleaning up, just before the nth call that changes a file for good."""
    calls = itertools.count()

    def guarded(function):
        return lambda *arguments, **named: os._exit(9) if next(calls) == fatal else function(*arguments, **named)

    ws = Workspace(root, author="ada")
    os.fsync, os.replace = guarded(os.fsync), guarded(os.replace)
    step(ws, kind, 0)


def append(pipe, root, author, count):
    warnings = []
    ws = Workspace(root, author=author, warn=warnings.append)
    ws.is_empty()
    pipe.send("ready")
    pipe.recv()
    pipe.send(([ws.issue(case(number), f"{author} {number}").id for number in range(count)], warnings))


def press_ctrl_c_in_endless_sql(pipe, root):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    ws = Workspace(root)
    ws.sql("FROM results")
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        ws.sql("SELECT sum(hash(a.range, b.range)) FROM range(10000000) a, range(10000000) b, results")
    except BaseException as error:
        pipe.send(type(error))


def press_ctrl_c_in_a_query(pipe, spill):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    database = Database(spill)
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        # This is one task, which DuckDB may finish before it notices Ctrl-C, so it lasts only seconds.
        database.rows("SELECT sum(hash(range)) FROM range(1000000000)")
    except BaseException as error:
        pipe.send(type(error))


def run_commands(pipe, commands, file_size=None, more_memory=None, rehearsal=()):
    """Sends each command's exit code, output and escaped exception. After a rehearsal, it gives up being root."""
    if file_size is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_size, file_size))
    if more_memory:
        used = int(Path("/proc/self/status").read_text().partition("VmData:")[2].split()[0]) * 1024
        resource.setrlimit(resource.RLIMIT_DATA, (used + more_memory,) * 2)
    if rehearsal and os.getuid() == 0:
        # Modules load lazily, and Python itself may be where only root can read.
        for words in rehearsal:
            CliRunner().invoke(app, [str(word) for word in words])
        os.setgid(65534)
        os.setuid(65534)
    results = [CliRunner().invoke(app, [str(word) for word in words]) for words in commands]
    pipe.send([(one.exit_code, one.output, "" if one.exit_code != 1 else repr(one.exception)) for one in results])
