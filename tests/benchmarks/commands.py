"""Every command, in an order that one person could type them."""

import json
import re
import shlex

from tests.benchmarks.bench import TRIAGE
from tests.benchmarks.measure import process

QUEUES = ["all", "suspects", "failures", "disagreements", "errors", "random", "leaks", "stale", "quarantined"]
QUEUES_OF_ONE_RUN = ["typical", "unexplained", "untagged"]
QUEUES_OF_TWO_RUNS = ["deciding", "regressions", "both", "neither"]
QUEUES_OF_CHANGES = ["newly-failing", "fixed", "still-failing", "first-failing", "no-longer-scored"]
QUEUES_OF_GRADES = ["ungraded", "graded", "audited", "second-opinion", "grade-disagreements"]
LAST_RUN = "select arg_max(run, run[4:]::int) from results"  # which trails the first run on the topic t0 alone
SEALED_CASE = "select min(case_id) from cases where sealed"
# `printed` is the JSON of the latest command that gave some.
COMMANDS = [
    "rank",
    "rank --where topic=t1",
    "rank --metric macro_f1",
    "rank --metric recall:A",
    "conflicts",
    "conflicts --noise",
    "compare run1 run2",
    "compare",
    "compare run2 --since run0",
    "runs pin run1",
    *(f"cases --queue {queue}" for queue in QUEUES_OF_CHANGES),
    "runs unpin",
    "slices run2",
    "slices --grid",
    "patterns --run run2",
    "patterns --run run2 --against run1",
    "tags rule blank output_is=blank",
    "tags remove-rule blank",
    "confusion run2",
    *(f"cases --queue {queue}" for queue in QUEUES),
    *(f"cases --queue {queue} --run run1" for queue in QUEUES_OF_ONE_RUN),
    *(f"cases --queue {queue} --run run1 --run run2" for queue in QUEUES_OF_TWO_RUNS),
    "cases --where abc",
    "embed words",
    "cases --like c0000002",
    "cases --like c0000002 --unlike c0000003 --outputs --run run1",
    "cases --sort customer --save mine",
    "views",
    "views remove mine",
    "show c0000002",
    "open",
    "sql 'select run, avg(score) from results join cases using (case_id) group by run'",
    "export --to cases.parquet",
    "export --results --to results.csv",
    "export --format inspect --to dataset.jsonl",
    *(f"{verdict} c0000002 -r why" for verdict in ("issue", "confirm", "defer", "note", "quarantine", "restore")),
    "cases --queue deferred",
    "correct c0000002 --to A -r why",
    "export --own-columns --to corrected.csv",
    "grade c0000002 --run run1 --as fail",
    "grade",
    "audit start --run run1 --run run2",
    "cases --queue audit",
    "audit import {source}/grades.csv --column grade --random",
    "audit",
    *(f"cases --queue {queue}" for queue in QUEUES_OF_GRADES),
    "check --baseline run1 --candidate run2 --allow-partial --audited",
    "audit export --to graded.csv",
    "undo",
    "redo",
    "tag odd c0000002",
    "tag odd --queue failures --run run1 --where topic=t1 --yes",
    "tags",
    "notes",
    "tags rename odd strange",
    "link c0000002 c0000009 -r why",
    "apply {source}/decisions.csv -r why",
    "quarantine c0000003 -r why --propose --json",
    "issues",
    "accept {printed[id]} -r why",
    "quarantine c0000004 -r why --propose --json",
    "reject {printed[id]} -r why",
    "issues --all",
    "log",
    "log --limit 20",
    "log --case c0000002",
    "diff original",
    "report --to report.html",
    "report --to report.md --no-case-text",
    "check --baseline run1 --candidate run2 --allow-partial",
    "lens add careful --weight topic=t0:10 -r why",
    "lens edit careful --weight topic=t0:500 -r why",
    "lens",
    "lens show careful",
    "rank --lens careful",
    "compare run1 run2 --against careful",
    "lens default careful -r why",
    f"sql '{LAST_RUN}' --json",
    "prefer {printed[rows][0][0]} --over run0 -r why",
    "prefer --json",
    "lens adopt 1 -r why",
    "lens remove careful -r why",
    "lens add strict --like {source}/new_cases.csv --by topic --per-group --missing-fails -r why",
    "lens add costly --cost A->B:10 --limit 'failures<=9 risk=high' -r why",
    "datasheet --motivation why",
    "release -r why",
    "releases",
    "rank --revision r1",
    "datasheet",
    "split --holdout 0.2 --salt fixed -r why",
    "holdout",
    "rank --lens holdout",
    "cases --queue holdout",
    f"sql '{SEALED_CASE}' --json",
    "reveal {printed[rows][0][0]} -r why",
    "promote {printed[rows][0][0]} -r why",
    "export --holdout --to sealed.jsonl -r why",
    "export --fixtures --to fixtures",
    "leaks",
    "leaks --train {source}/new_cases.csv",
    "replenish {source}/new_cases.csv --groups 10 -r why",
    "import {source}/rerun.csv -y",
    "import {source}/rerun.csv --replace --update -y",
    "runs",
    "runs rename rerun second -r why",
    "runs archive second -r why",
    "runs restore second -r why",
    "runs remove second -r why",
    "metric",
    "metric set score --pass 0.6",
    "policy",
    "policy set inclusion=risk=low -r why",
    "scorer",
    "scorer set exact -r why",
    "redact c0000005 -r why --yes",
    "verify",
]
# These need what only one shape has, and come first there.
OWN_COMMANDS = {
    "long-transcripts": [
        "show c0000000 --whole",
        "cases --where transcript~Error",
        "note c0000000 --run run1 --step 900 -r why",
    ],
    "class-probabilities": [
        "rank --metric roc_auc",
        "rank --metric brier",
        "lens add wary --threshold A:0.15 -r why",
        "rank --lens wary",
    ],
}


def shape_of(source):
    return source.name.rpartition("-")[0]


def run_each(bench, source, limit):
    """Each as a whole process."""
    options, printed = bench.isolated | {"cwd": bench.workspace(source).parent, "limit": limit}, None
    for command in [*OWN_COMMANDS.get(shape_of(source), []), *COMMANDS]:
        if command.startswith("lens adopt") and not printed["proposals"]:  # a small input may give none
            continue
        words = [word.format(source=source, printed=printed) for word in shlex.split(command)]
        # `check` exits with 1 to say that the candidate is worse.
        done = process(TRIAGE, *words, codes=(0, 1) if words[0] == "check" else (0,), **options)
        printed = json.loads(done.answer) if "--json" in words else printed
        yield re.sub(r" -r why| --json|\{source\}/| \{printed.*?\}", "", command), done
