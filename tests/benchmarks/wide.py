"""Every command and screen on awkward shapes of input, at full size and at a tenth."""

import json
import shlex
from functools import partial

from tests.benchmarks.bench import TRIAGE
from tests.benchmarks.measure import FailedError, print_heading, print_row, process, shown, side_by_side
from tests.benchmarks.rows import on_screen

MOST_GROWTH = 12
# Each shape's cases at full size.
SHAPES = {
    "many-runs": (10_000, "200 runs"),
    "uneven": (1_000_000, "ten files of one run each, covering 28% to 100%"),
    "long-outputs": (10_000, "3 runs with outputs of 20 kB"),
    "many-values": (200_000, "5 runs, and a field with a value for every four cases"),
    "huge-group": (200_000, "5 runs, and half the cases in one group"),
    "long-log": (200_000, "5 runs, and a log entry for each of half the cases"),
}
QUEUES = ["all", "suspects", "failures", "disagreements", "errors", "random", "leaks"]
SCREENS = ["rankings", "review", "issues", "holdout", "history"]

_QUARANTINE = "quarantine c0000002 -r why"
_PROPOSE = f"{_QUARANTINE} --propose --json"
_SPLIT = "split --holdout 0.2 --salt fixed -r why"
_SEALED = "sql 'select min(case_id) from cases where sealed' --json"
_LENS = "lens add careful --weight risk=high:10 -r why"
_PREFER = "prefer run1 --over run2 -r why"
# The last command of each is timed, and those before it prepare for it. `printed` is the JSON of the one before.
COMMANDS = {
    "import-run": ["import {source}/rerun.csv -y"],
    "rank": ["rank"],
    "rank-where": ["rank --where topic=t1"],
    "rank-lens": [_LENS, "rank --lens careful"],
    "conflicts": ["conflicts"],
    "compare": ["compare run1 run2"],
    "slices": ["slices run2"],
    "confusion": ["confusion run2"],
    **{f"cases-{queue}": [f"cases --queue {queue}"] for queue in QUEUES},
    "cases-deciding": ["cases --queue deciding --run run1 --run run2"],
    "cases-search": ["cases --queue all --where abc"],
    "cases-sort": ["cases --queue all --sort customer"],
    "show": ["show c0000002"],
    "sql": ["sql 'select run, avg(score) from results join cases using (case_id) group by run'"],
    "export": ["export --to cases.parquet"],
    "export-results": ["export --results --to results.csv"],
    "report": ["report --to report.html"],
    **{name: [f"{name} c0000002 -r why"] for name in ("issue", "quarantine", "confirm", "defer", "note")},
    "correct": ["correct c0000002 --to A -r why"],
    "restore": [_QUARANTINE, "restore c0000002 -r why"],
    "tag": ["tag odd c0000002"],
    "tags-rename": ["tag odd c0000002", "tags rename odd strange"],
    "link": ["link c0000002 c0000009 -r why"],
    "apply": ["apply {source}/decisions.csv -r why"],
    "issues": [_PROPOSE, "issues"],
    "accept": [_PROPOSE, "accept {printed[id]} -r why"],
    "reject": [_PROPOSE, "reject {printed[id]} -r why"],
    "undo": [_QUARANTINE, "undo"],
    "redo": [_QUARANTINE, "undo", "redo"],
    "log": ["log"],
    "redact": ["redact c0000002 -r why --yes"],
    "split": [_SPLIT],
    "holdout": [_SPLIT, "holdout"],
    "reveal": [_SPLIT, _SEALED, "reveal {printed[rows][0][0]} -r why"],
    "promote": [_SPLIT, _SEALED, "promote {printed[rows][0][0]} -r why"],
    "replenish": [_SPLIT, "replenish {source}/new_cases.csv --groups 10 -r why"],
    "leaks": [_SPLIT, "leaks"],
    "lens-add": [_LENS],
    "lens-edit": [_LENS, "lens edit careful --weight risk=high:5 -r why"],
    "lens-show": [_LENS, "lens show careful"],
    "lens-default": [_LENS, "lens default careful -r why"],
    "lens-remove": [_LENS, "lens remove careful -r why"],
    "prefer": [_PREFER],
    "lens-adopt": [_PREFER, "lens adopt 1 -r why"],
    "release": ["release -r why"],
    "releases": ["release -r why", "releases"],
    "diff": [_QUARANTINE, "diff original"],
    "check": ["check --baseline run1 --candidate run2 --allow-partial"],
    "verify": ["verify"],
    "datasheet": ["datasheet"],
    "runs-rename": ["runs rename run0 first -r why"],
    "runs-archive": ["runs archive run0 -r why"],
    "runs-remove": ["runs remove run0 -r why"],
    "runs-restore": ["runs archive run0 -r why", "runs restore run0 -r why"],
    "policy-set": ["policy set inclusion=risk=low -r why"],
    "scorer-set": ["scorer set exact -r why"],
    "views-remove": ["cases --queue all --save mine", "views remove mine"],
}
NAMES = ["import", *COMMANDS, *(f"screen-{screen}" for screen in SCREENS)]


def measure(bench, name, source, limit):
    if name == "import":
        return bench.import_(source, bench.empty("new") / ".triage", limit=limit)
    if name.startswith("screen-"):
        return on_screen(bench, name.removeprefix("screen-"), source, limit=limit)
    options = bench.isolated | {"cwd": bench.workspace(source).parent, "limit": limit}
    done = None
    for command in COMMANDS[name]:
        printed = json.loads(done.answer) if "{printed" in command else None
        words = [word.format(source=source, printed=printed) for word in shlex.split(command)]
        # `check` exits with 1 to say that the candidate is worse.
        done = process(TRIAGE, *words, codes=(0, 1) if name == "check" else (0,), **options)
    return done


def chosen(known, names):
    return [name for name in known if name in names] or list(known)


def sizes(bench, shape):
    full = bench.size(SHAPES[shape][0])
    return full // 10, full


def inputs(bench, names):
    return [bench.input(shape, size) for shape in chosen(SHAPES, names) for size in sizes(bench, shape)]


def report(bench, names, limit):
    """Whether every command ended well and in time."""
    sound = True
    for shape in chosen(SHAPES, names):
        sources = inputs(bench, [shape])
        print(f"\n### {shape}: {SHAPES[shape][1]}")
        cases = (f"{size:,} cases" for size in sizes(bench, shape))
        print_heading("Command", *cases, "Time grows", "Memory grows", f"Within {MOST_GROWTH}x")
        for name in chosen(NAMES, names):
            sound &= report_command(bench, name, sources, limit)
    return sound


def report_command(bench, name, sources, limit):
    measures = []
    try:
        for source in sources:
            measures += side_by_side(bench.repeats, partial(measure, bench, name, source, limit))
    except FailedError as error:
        print_row(name, *[*map(shown, measures), str(error), ""][:2], "", "", "**failed**")
        return False
    small, large = measures
    growth = large.seconds[""] / small.seconds[""], large.megabytes / small.megabytes
    met = "yes" if max(growth) <= MOST_GROWTH else "**no**"
    print_row(name, shown(small), shown(large), *(f"{factor:.1f}x" for factor in growth), met)
    return True
