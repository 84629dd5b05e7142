"""Repeats are counted from the results that stand, whichever files they came in."""

import random
from math import comb
from statistics import mean

import pytest

from triage import Workspace


def test_replaced_and_archived_attempts_do_not_count(tmp_path, monkeypatch):
    monkeypatch.setattr("triage.store.results._TALLY_STEP", 7)
    rng, ws, standing = random.Random(0), Workspace(tmp_path / ".triage", author="ada"), {}

    def import_(name, runs, cases, repeats):
        given = {(run, case): [rng.randrange(2) for _ in range(repeats)] for run in runs for case in cases}
        rows = [f"c{case},{run},{n},{score}" for (run, case), scores in given.items() for n, score in enumerate(scores)]
        rng.shuffle(rows)
        (path := tmp_path / f"{name}.csv").write_text("\n".join(["case_id,run,repeat,score", *rows]))
        ws.import_(path, replace=bool(standing), yes=True)
        standing.update(given)

    import_("first", "abc", range(12), 5)
    import_("again", "b", range(4, 12), 3)
    ws.change_runs("archive", "a")
    by_case = {"score": mean, "pass@2": lambda scores: 1 - comb(scores.count(0), 2) / comb(len(scores), 2)}
    for metric, of_case in by_case.items():
        expected = {run: mean(of_case(standing[run, case]) for case in range(12)) for run in "bc"}
        assert {run.run: run.score for run in ws.rank(metric=metric).runs} == pytest.approx(expected)
