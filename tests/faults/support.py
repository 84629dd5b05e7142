"""A small dataset whose every text can be traced, and ways to look at a workspace from outside."""

import csv
import multiprocessing
import sys
from pathlib import Path

import duckdb

from triage import Workspace

CASES = 40
LABELS = ("billing", "fraud")
TRIAGE = [sys.executable, "-m", "triage"]


def case(number):
    return f"c{number}"


def secret(number):
    """In the input, one field and one output of that case, and nowhere else."""
    return f"zq{number:04}xk"


def reference(number):
    return LABELS[number % 2]


def output(run, number):
    """atlas is wrong on every fourth case, and any other run on every fifth."""
    return LABELS[(number + (number % (4 if run == "atlas" else 5) == 0)) % 2]


def accuracy(run, without=(), corrected=None):
    counted = [number for number in range(CASES) if number not in without]
    return sum(output(run, n) == (corrected or {}).get(n, reference(n)) for n in counted) / len(counted)


def write_csv(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(","), *rows])
    return path


def cases_file(folder):
    rows = [
        [
            case(n),
            f"My account {secret(n)} is locked",
            reference(n),
            "high" if n < 3 else "low",
            f"{secret(n)}@example.org",
        ]
        for n in range(CASES)
    ]
    return write_csv(folder / "cases.csv", "case_id,input,reference,risk,contact", rows)


def results_file(folder, *runs):
    def row(run, n):
        question, score = f"My account {secret(n)} is locked", int(output(run, n) == reference(n))
        return [case(n), run, question, output(run, n), f"{run} looked up {secret(n)}", score]

    rows = [row(run, n) for run in runs for n in range(CASES)]
    return write_csv(folder / f"{'-'.join(runs)}.csv", "case_id,run,input,output,explanation,score", rows)


def build(root, sources):
    """Two imports, so that reading it needs the cache."""
    ws = Workspace(root, author="ada")
    ws.import_(results_file(sources, "atlas"), cases=cases_file(sources))
    ws.import_(results_file(sources, "birch"))
    return ws


def scores(ws, **scope):
    return {standing.run: standing.score for standing in ws.rank(**scope).runs}


def files_holding(root, text):
    """Every file under `root` with the text in its bytes or, for Parquet, in any decoded value."""
    found = []
    with duckdb.connect() as database:
        for path in filter(Path.is_file, root.rglob("*")):
            content = path.read_bytes()
            if content[:4] == content[-4:] == b"PAR1":
                content += repr(database.execute("FROM read_parquet(?)", [str(path)]).fetchall()).encode()
            if text.lower().encode() in content.lower():
                found.append(str(path.relative_to(root)))
    return found


def start(target, *arguments):
    """A real process, forked from one that has already loaded triage, and a pipe that it writes to."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["triage.workspace", "triage.cli", "triage.formats.stage", "filelock", "pytest"])
    ours, theirs = context.Pipe()
    process = context.Process(target=target, args=(theirs, *arguments), daemon=True)
    process.start()
    theirs.close()
    return process, ours


def outcome(target, *arguments):
    process, pipe = start(target, *arguments)
    try:
        assert pipe.poll(120), "the child hangs"
        return pipe.recv()
    finally:
        process.kill()
        process.join()
