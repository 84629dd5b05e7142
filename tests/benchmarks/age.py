"""The rows that set an older or less even workspace beside a fresh and even one."""

import json
import shutil
import sys
from functools import partial
from itertools import count
from math import isclose
from statistics import median

from tests.benchmarks.bench import TRIAGE, module
from tests.benchmarks.lines import Line, rank, same, same_board
from tests.benchmarks.measure import answering, first_screen, process, self_timed, side_by_side
from tests.benchmarks.peers.clock import now


def triage(bench, workspace, *words):
    return process(TRIAGE, *words, "-w", workspace, **bench.isolated)


def imported(bench, name, source):
    workspace = bench.empty(name) / ".triage"
    bench.import_(source, workspace)
    return workspace


def in_turns(bench, work, *workspaces):
    """The first turn fills the cache, and is not counted."""
    sides = [partial(work, workspace) for workspace in workspaces]
    side_by_side(1, *sides)
    return side_by_side(bench.repeats, *sides)


def board(ranking):
    return {run["run"]: run for run in ranking["runs"]}


def long_log(kind, bench, source, size):
    """The answers are checked against a third workspace, which has all the decisions in one entry."""
    old, fresh, applied = bench.workspace(source), imported(bench, "fresh", source), imported(bench, "applied", source)
    triage(bench, applied, "apply", source / "history.csv", "--yes")
    numbers = {workspace: count() for workspace in (old, fresh, applied)}

    def command(*words):
        return lambda workspace: triage(bench, workspace, *words)

    def one_more(name, *options):
        return lambda workspace: triage(bench, workspace, name, f"c{next(numbers[workspace]):07}", *options)

    def launch(workspace):
        return first_screen(TRIAGE, "open", "-w", workspace, showing=[r"\d +\d+\.\d+ to +\d", "quit"], **bench.isolated)

    def failures(workspace):
        words = "cases", "--queue", "failures", "--run", "run1", "--limit", "500", "--json", "-w", workspace
        return [case["case_id"] for case in answering(TRIAGE, *words, **bench.isolated).answer["cases"]]

    works = {
        "`rank`": command("rank"),
        "`cases`": command("cases"),
        "`show`": command("show", f"c{size - 3:07}"),
        "Launch": launch,
        "One more `quarantine`": one_more("quarantine", "--reason", "unclear"),
        "One more `grade`": one_more("grade", "--run", "run1", "--as", "fail"),
    }
    for name, work in works.items():
        ours, theirs, at_once = in_turns(bench, work, old, fresh, applied)
        same_board(rank(bench, old).answer, board(rank(bench, applied).answer))
        checked = same("scores, ranks and queue as from one entry", failures(old) == failures(applied))
        yield Line(f"{name} after {size // 2:,} {kind}, one an entry", "none", ours, theirs, checked, within=1.5)
        yield Line("The same, all in one entry", "none", at_once, theirs, checked, within=1.5)


def coverage(bench, source, size):
    uneven, even = imported(bench, "uneven", source), imported(bench, "even", bench.input("even", size))
    ours, theirs = in_turns(
        bench, lambda workspace: self_timed(*module("age", workspace), **bench.isolated), uneven, even
    )
    whole = [run for run, (_, cases) in ours.answer.items() if cases == theirs.answer[run][1]]
    agree = whole and all(all(map(isclose, ours.answer[run][0], theirs.answer[run][0])) for run in whole)
    work = f"A quarantine to new rankings, 10 runs that cover 28% to 100% of {size:,} cases, in process"
    yield Line(work, "even coverage", ours, theirs, same("scores and intervals of the whole runs", agree), within=2)


def many_imports(bench, source, size):
    old, fresh = bench.workspace(source), bench.empty("fresh") / ".triage"
    files = [*source.glob("results*"), *sorted(source.glob("later*"))]
    triage(bench, fresh, "import", *files, "--cases", source / "cases.csv", "-y")
    ours, theirs = in_turns(bench, partial(rank, bench), old, fresh)
    work, checked = (
        f"`rank` after {len(files)} imports of {size:,} cases",
        same_board(ours.answer, board(theirs.answer)),
    )
    yield Line(work, "one import of them all", ours, theirs, checked, within=1.5)
    yield another_run(bench, source, old, f"`import` of one more run after {len(files)}")


def one_more_run(bench, source, size):
    old = imported(bench, "old", source)
    yield another_run(bench, source, old, f"`import` of one more run, {size:,} cases by 10 runs")
    with (source / "cases.csv").open() as cases, (update := bench.scratch / "update.csv").open("w") as changed:
        changed.writelines(line.replace(",low\n", ",medium\n") for line in cases)
    triage(bench, old, "import", "--cases", update, "--update", "-y")
    yield another_run(bench, source, old, "The same, after `import --update`")


def another_run(bench, source, old, work):
    """Each new run lacks other cases, so that no two have the same table of cases."""
    empty, file, name = bench.scratch / "empty", bench.scratch / "new-run.csv", ""

    def import_(workspace):
        nonlocal name
        if workspace == empty:
            shutil.rmtree(empty, ignore_errors=True)
        else:
            number = len(list(old.glob("data/*")))
            name = f"new{number}"
            with (source / "rerun.csv").open() as rows, file.open("w") as new:
                new.writelines(row.replace(",rerun,", f",{name},") for place, row in enumerate(rows) if place != number)
        return triage(bench, workspace, "import", file, "-y")

    ours, theirs = in_turns(bench, import_, old, empty)
    scores = (board(rank(bench, workspace).answer)[name]["score"] for workspace in (old, empty))
    return Line(work, "an empty workspace", ours, theirs, same("score", isclose(*scores)), within=2)


def quarantine_and_rank(path):
    from triage import Workspace

    workspace, seconds = Workspace(path), []
    workspace.rank()
    done = workspace.overview().quarantined
    for number in range(done, done + 5):
        start = now()
        workspace.quarantine(f"c{number:07}", "unclear")
        runs = workspace.rank().runs
        seconds.append(now() - start)
    answer = {run.run: [[run.score, run.low, run.high], run.cases] for run in runs}
    return {"seconds": {"": median(seconds)}, "answer": answer}


if __name__ == "__main__":
    print(json.dumps(quarantine_and_rank(sys.argv[1])))
