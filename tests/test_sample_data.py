"""The committed demo data is what its generator writes, and holds the stories that its README lists."""

import csv
import json
import math
import re
import subprocess
import sys
from collections import Counter, defaultdict
from itertools import combinations
from pathlib import Path
from statistics import mean, quantiles

import pytest
from scipy.special import stdtr

FOLDER = Path(__file__).parent.parent / "sample_data"
FILES = sorted(path.name for path in FOLDER.iterdir() if path.suffix in (".csv", ".json"))


def read(name):
    with (FOLDER / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


CASES = {case["case_id"]: case for case in read("cases.csv")}
CANDIDATES = read("candidates.csv")
RESULTS = {(row["run"], row["case_id"]): row for row in read("results.csv")}
RUNS = ["atlas", "birch", "cedar", "dune", "elm"]
DIAGNOSTIC = [case for case in CASES.values() if case["role"] == "diagnostic"]
HOLDOUT = [case for case in CASES.values() if case["role"] == "holdout"]


def where(**fields):
    return [case for case in DIAGNOSTIC if fields.items() <= case.items()]


def score(run, case):
    return int(RESULTS[run, case["case_id"]]["score"])


def errors(cases):
    return {run: sum(1 - score(run, case) for case in cases) for run in RUNS}


def risk_weighted():
    return DIAGNOSTIC + 9 * where(risk="high")


def p_ahead(leader, other, cases):
    """Two-sided CR2 t test of the paired gap, clustered by group; 1 unless `leader` is ahead."""
    groups = defaultdict(list)
    for case in cases:
        groups[case["group"]].append(score(leader, case) - score(other, case))
    gap = sum(map(sum, groups.values())) / len(cases)
    if gap <= 0 or len(groups) < 2:
        return 1
    shares = [len(gaps) / len(cases) for gaps in groups.values()]
    residuals = [sum(gaps) / len(cases) - gap * h for gaps, h in zip(groups.values(), shares, strict=True)]
    variance = sum(e * e / (1 - h) for e, h in zip(residuals, shares, strict=True))
    scaled = [h * h / (1 - h) for h in shares]
    freedom = 1 / (sum(h * h for h in shares) + sum(scaled) ** 2 - sum(a * a for a in scaled))
    return 2 * stdtr(freedom, -gap / math.sqrt(variance))


def test_generator_reproduces_the_committed_files(tmp_path):
    subprocess.run([sys.executable, "-B", FOLDER / "generate.py", tmp_path], check=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == FILES
    for name in FILES:
        assert (tmp_path / name).read_bytes().splitlines() == (FOLDER / name).read_bytes().splitlines(), name


def test_cases_come_in_groups_of_five_distinct_inputs():
    for cases, groups in [(DIAGNOSTIC, 200), (HOLDOUT, 40), (CANDIDATES, 12)]:
        assert list(Counter(case["group"] for case in cases).values()) == [5] * groups
    everything = [*CASES.values(), *CANDIDATES]
    assert len({case["input"] for case in everything}) == len({case["case_id"] for case in everything}) == 1260
    assert len({case["label"] for case in everything}) == 10
    assert (len(where(risk="high")), len(where(source="mobile"))) == (80, 200)


def test_every_run_scores_every_case_by_exact_match():
    assert set(RESULTS) == {(run, case_id) for run in RUNS for case_id in CASES}
    for (_, case_id), row in RESULTS.items():
        assert int(row["score"]) == (row["output"] == CASES[case_id]["label"])
    assert min(errors(HOLDOUT).values()) >= 5


def test_three_percent_error_beats_five_until_risk_counts():
    assert errors(DIAGNOSTIC) == {"atlas": 30, "birch": 50, "cedar": 72, "dune": 95, "elm": 158}
    (lens,) = json.loads((FOLDER / "lenses.json").read_text(encoding="utf-8"))
    assert (lens["name"], lens["weights"]) == ("risk-weighted", [{"where": "risk=high", "factor": 10}])
    weighted = errors(risk_weighted())
    assert sorted(RUNS, key=weighted.get) == ["birch", "cedar", "dune", "atlas", "elm"]
    assert all(p_ahead("birch", run, risk_weighted()) < 0.005 for run in RUNS if run != "birch")
    assert p_ahead("birch", "atlas", where(risk="high")) < 1e-5


def test_the_winner_on_curated_inputs_loses_on_mobile():
    curated, mobile = errors(where(source="curated")), errors(where(source="mobile"))
    assert min(RUNS, key=curated.get) == max(RUNS, key=mobile.get) == "cedar"
    assert p_ahead("dune", "cedar", where(source="mobile")) < 1e-5


def test_no_other_slice_holds_a_strong_reversal():
    slices = {(field, case[field]) for case in DIAGNOSTIC for field in ("label", "risk", "source", "plan")}
    strong = {
        (leader, field, value)
        for field, value in slices
        for leader, trailer in combinations(RUNS, 2)
        if p_ahead(trailer, leader, where(**{field: value})) < 0.002
    }
    assert strong == {("atlas", "risk", "high"), ("cedar", "source", "mobile")}


def noted(note):
    lines = (FOLDER / "phrases" / "diagnostic.txt").read_text(encoding="utf-8").splitlines()
    return [case for case in DIAGNOSTIC if f"{case['input']} # {note}" in lines]


def outputs(case):
    return Counter(RESULTS[run, case["case_id"]]["output"] for run in RUNS)


def test_runs_agree_against_six_wrong_labels():
    wrong = [case for case in DIAGNOSTIC if case["label"] not in outputs(case)]
    assert wrong == noted("wrong-label")
    assert len(wrong) == 6
    for case in wrong:
        (agreed,) = outputs(case)
        assert len(where(group=case["group"], label=agreed)) == 4


def test_runs_split_on_five_ambiguous_cases():
    assert [sorted(outputs(case).values()) for case in noted("ambiguous")] == [[2, 3]] * 5


def test_only_the_planted_pairs_are_near_duplicates():
    shingles = {}
    for case in [*CASES.values(), *CANDIDATES]:
        text = " ".join(re.findall(r"\w+", case["input"].lower()))
        shingles[case["group"], case.get("role", "candidate"), case["parents"], case["case_id"]] = {
            text[start : start + 4] for start in range(len(text) - 3)
        }
    close = []
    for (first, left), (second, right) in combinations(shingles.items(), 2):
        shared = len(left & right)
        similarity = shared / (len(left) + len(right) - shared)
        if similarity >= 0.5 and first[0] != second[0]:
            close.append((first[1], second[1], first[2] + second[2], similarity > 0.85))
    assert sorted(close) == [("diagnostic", "candidate", "", True), ("diagnostic", "holdout", "", True)]


@pytest.mark.parametrize(("cases", "parent_role"), [(CASES.values(), "holdout"), (CANDIDATES, "diagnostic")])
def test_one_case_names_a_parent_in_another_role(cases, parent_role):
    (child,) = [case for case in cases if case["parents"]]
    parent = CASES[child["parents"]]
    assert parent["role"] == parent_role != child.get("role")
    assert parent["label"] == child["label"]


def test_the_cheapest_run_is_weakest_and_one_has_a_slow_tail():
    def measure(run, column):
        return [float(RESULTS[run, case["case_id"]][column]) for case in DIAGNOSTIC]

    assert min(RUNS, key=lambda run: mean(measure(run, "cost_usd"))) == max(RUNS, key=errors(DIAGNOSTIC).get)
    p95 = {run: quantiles(measure(run, "latency_ms"), n=20)[-1] for run in RUNS}
    assert p95.pop("birch") > 3000
    assert max(p95.values()) < 1000


def test_production_is_mostly_mobile_and_has_a_source_that_the_cases_lack():
    assert Counter(row["source"] for row in read("production.csv")) == {"mobile": 216, "curated": 72, "voice": 12}
    assert {case["source"] for case in CASES.values()} == {"curated", "mobile"}
