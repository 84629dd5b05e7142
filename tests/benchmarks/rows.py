"""triage beside each peer: what is timed, the target, and the check that both did the same work."""

import json
import sys
from dataclasses import replace
from functools import partial
from math import isclose

from tests.benchmarks import age
from tests.benchmarks.bench import HERE, TRIAGE, module
from tests.benchmarks.lines import Line, rank, same, same_board
from tests.benchmarks.measure import (
    FailedError,
    answering,
    first_screen,
    print_heading,
    print_row,
    process,
    self_timed,
    side_by_side,
)

FEW_CASES = 1000
VISIBLE_LAG = 0.1
OF_PROBABILITIES = "roc_auc", "average_precision", "recall@p90", "log_loss", "brier"


def import_and_rank(bench, source):
    workspace = bench.empty("new") / ".triage"
    return bench.import_(source, workspace) + rank(bench, workspace)


def beside_script(bench, ours, name, source):
    return side_by_side(bench.repeats, ours, lambda: answering(*bench.peer(name, source), **bench.isolated))


def leaderboard(bench, source, size):
    ours, theirs, copied, means = side_by_side(
        bench.repeats,
        lambda: import_and_rank(bench, source),
        lambda: answering(*bench.peer("leaderboard", source), **bench.isolated),
        lambda: process(sys.executable, HERE / "peers/copy_to_parquet.py", source, **bench.isolated),
        lambda: answering(*bench.peer("polars_means", source), **bench.isolated),
    )
    work, checked = f"CSV of {size:,} cases by 10 runs to a leaderboard", same_board(ours.answer, theirs.answer)
    yield Line(work, "pandas, statsmodels", ours, theirs, checked, faster=3.5, memory=0.5)
    yield Line("The same", "DuckDB, only copying to Parquet", ours, copied, "")
    agree = all(isclose(run["score"], means.answer[run["run"]]) for run in ours.answer["runs"])
    yield Line("The same", "Polars, only the means", ours, means, same("scores", agree))


def rank_again(bench, source, size):
    workspace = bench.workspace(source)
    rank(bench, workspace)
    ours, theirs = beside_script(bench, lambda: rank(bench, workspace), "leaderboard", source)
    yield Line("`rank` again", "the same script", ours, theirs, same_board(ours.answer, theirs.answer), faster=10)


def on_screen(bench, task, source):
    return self_timed(*module("screens", task, bench.workspace(source)), **bench.isolated)


def decision(bench, source, size):
    ours, theirs = side_by_side(
        bench.repeats,
        lambda: on_screen(bench, "decide", source),
        lambda: self_timed(*bench.peer("recompute", source), **bench.isolated),
    )
    for step in ours.seconds:
        work = f"One {step} to updated rankings on screen, {size:,} cases"
        checked = same_board(ours.answer[step], theirs.answer[step])
        yield Line(work, "statsmodels, in process", ours, theirs, checked, faster=20, step=step)


def inspect(bench, source, size):
    def import_():
        return bench.import_(source, bench.empty("new") / ".triage")

    ours, theirs = beside_script(bench, import_, "inspect_read", source)
    query = "select count(*), sum(score)::int, sum(length(output))::bigint from results"
    stored = answering(TRIAGE, "sql", query, "--json", "-w", bench.scratch / "new/.triage", **bench.isolated)
    checked = same("samples, passes and output length", stored.answer["rows"] == [theirs.answer])
    yield Line(f"Import an Inspect log of {size:,} samples", "`read_eval_log`", ours, theirs, checked, faster=3)


def holm(bench, source, size):
    ours, theirs = beside_script(bench, lambda: import_and_rank(bench, source), "mcnemar", source)
    work = f"All pairs with Holm's correction, {size:,} cases by 10 runs (`import`, `rank`)"
    yield Line(work, "evalci", ours, theirs, same_board(ours.answer, theirs.answer, intervals=False), faster=20)


def slices(bench, source, size):
    ours, theirs = side_by_side(
        bench.repeats,
        lambda: self_timed(*module("analyses", "slices", source), **bench.isolated),
        lambda: self_timed(*bench.peer("slice_search", source), **bench.isolated),
    )
    checked = same("planted slice", ours.answer == theirs.answer == json.loads((source / "planted.json").read_text()))
    work = f"Two-field slice search, {size:,} cases by 8 fields, in process"
    yield Line(work, "sliceline", ours, theirs, checked, faster=10)


def duplicates(bench, source, size):
    command = module("analyses", "duplicates", source)
    ours, theirs = beside_script(bench, lambda: answering(*command, **bench.isolated), "minhash", source)
    planted = set(map(tuple, json.loads((source / "planted.json").read_text())))
    found, other = (len(planted.intersection(map(tuple, side.answer))) / len(planted) for side in (ours, theirs))
    checked = f"recall {found:.1%} and {other:.1%}"
    same(checked, abs(found - other) <= 0.01 + 2 / len(planted))
    yield Line(f"Near duplicates among {size:,} texts", "datasketch", ours, theirs, checked, faster=2)


def metrics(library, names, bench, source, size):
    ours, theirs = side_by_side(
        bench.repeats,
        lambda: self_timed(*module("analyses", "metrics", source, bench.empty("new"), *names), **bench.isolated),
        lambda: self_timed(*bench.peer("library_metrics", source, *names), **bench.isolated),
    )
    for name in names:
        pairs = [(own, theirs.answer[name][run]) for run, own in ours.answer[name].items()]
        widths = [sum(width for _, width in side) for side in zip(*pairs, strict=True)]
        agree = all(isclose(own[0], other[0]) for own, other in pairs) and isclose(*widths, rel_tol=0.2)
        work = f"CSV of {size:,} cases by 10 runs to `{name}` with intervals, CPU time in process"
        yield Line(work, library, ours, theirs, same("scores and intervals", agree), faster=2, step=name)
        again = replace(ours, seconds={name: ours.seconds[f"{name} again"]})
        yield Line("The same, once imported", "the same script", again, theirs, "", faster=2, step=name)


def warmed(bench, *sides):
    """A first launch may fill caches, and is not counted. Launches are short and vary, so there are more."""
    side_by_side(1, *sides)
    return side_by_side(5 * bench.repeats, *sides)


def launch(bench):
    harlequin = bench.peers.with_name("harlequin"), "--no-download-tzdata"
    ours, theirs = warmed(
        bench,
        lambda: first_screen(TRIAGE, "demo", showing=[r"\d+\.\d +\d+\.\d to +\d+\.\d", "quit"], **bench.isolated),
        lambda: first_screen(*harlequin, showing=["Query Editor", r"│ *1 ", r"\^q Quit"], **bench.isolated),
    )
    yield Line("Launch to the demo's first screen", "Harlequin", ours, theirs, "text drawn in a terminal", faster=1.5)


def keys(bench, source, size):
    few = bench.input("two-tables", FEW_CASES)
    ours, theirs = side_by_side(
        bench.repeats, lambda: on_screen(bench, "keys", source), lambda: on_screen(bench, "keys", few)
    )
    checked = same("cases on screen", ours.answer == [*theirs.answer[:-1], size - 1])
    for step in ours.seconds:
        line = Line(f"{step}, {size:,} cases", f"{FEW_CASES:,} cases", ours, theirs, checked, step=step)
        yield replace(line, lag=VISIBLE_LAG) if "held" in step else replace(line, within=1.5)


def help_(bench):
    ours, theirs = warmed(
        bench,
        lambda: process(TRIAGE, "--help", **bench.isolated),
        lambda: process(sys.executable, HERE / "peers/one_command.py", "--help", **bench.isolated),
    )
    checked = same("kind of page", "Usage:" in ours.answer and "Usage:" in theirs.answer)
    yield Line("`triage --help`", "a one-command Typer app", ours, theirs, checked, within=1.5)


# Each row's function, and its input with the full size.
ROWS = {
    "leaderboard": (leaderboard, "two-tables", 1_000_000),
    "unordered": (leaderboard, "two-tables-unordered", 1_000_000),
    "rank": (rank_again, "two-tables", 1_000_000),
    "decision": (decision, "two-tables", 1_000_000),
    "inspect": (inspect, "inspect", 5000),
    "holm": (holm, "ungrouped", 10_000),
    "slices": (slices, "fields", 100_000),
    "duplicates": (duplicates, "texts", 100_000),
    "probabilities": (partial(metrics, "scikit-learn", OF_PROBABILITIES), "probabilities", 100_000),
    "numbers": (partial(metrics, "scikit-learn", ["mae", "rmse"]), "numbers", 100_000),
    "sets": (partial(metrics, "scikit-learn", ["set_f1"]), "sets", 100_000),
    "transcripts": (partial(metrics, "jiwer", ["wer", "cer", "corpus_wer"]), "transcripts", 100_000),
    "rankings": (partial(metrics, "pytrec_eval", ["ndcg", "mrr"]), "rankings", 100_000),
    "attempts": (partial(metrics, "pandas, SciPy", ["pass@3"]), "attempts", 100_000),
    "old-decisions": (partial(age.long_log, "decisions"), "long-log", 200_000),
    "old-grades": (partial(age.long_log, "grades"), "long-graded", 200_000),
    "coverage": (age.coverage, "uneven", 1_000_000),
    "nightly": (age.many_imports, "nightly", 3000),
    "one-more-run": (age.one_more_run, "even", 1_000_000),
    "launch": (launch, None, 0),
    "keys": (keys, "two-tables", 1_000_000),
    "help": (help_, None, 0),
}


def inputs(bench, names):
    return [bench.input(kind, bench.size(full)) for _, kind, full in map(ROWS.get, names or ROWS) if kind]


def report(bench, names):
    """Whether every row ran and agreed with its peer. A missed target is a result, not a failure."""
    print_heading("Work", "Beside", "triage", "Peer", "Ratio", "Target", "Met", "Check")
    sound = True
    for name in names or ROWS:
        row, kind, full = ROWS[name]
        try:
            for line in row(bench, bench.input(kind, bench.size(full)), bench.size(full)) if kind else row(bench):
                print_row(*line.cells())
        except FailedError as error:
            print_row(name, *[""] * 5, "**failed**", str(error))
            sound = False
    return sound
