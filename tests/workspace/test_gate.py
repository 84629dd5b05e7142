import pytest

from tests.workspace.lifecycle import jsonl

GATE = ("check", "--baseline", "main", "--candidate", "branch")


def runs(ws, main, branch, size=100, latency=100):
    """Each run is given by the cases on which it scores 0; `branch` has only the first `size`."""
    rows = [
        {"id": f"q{number}", "run": run, "input": f"question {number}", "score": int(number not in zeros)}
        | {"latency_ms": latency if run == "branch" else 100}
        for run, zeros, cases in [("main", main, 100), ("branch", branch, size)]
        for number in range(cases)
    ]
    ws.import_(jsonl(rows))


@pytest.mark.parametrize(
    ("main", "branch", "status", "p"),
    [
        ((), range(6), "fail", 2 / 2**6),
        ((), range(5), "undecided", 2 / 2**5),
        (range(6), (), "pass", 2 / 2**6),
        ([0], [1], "pass", 1),
    ],
)
def test_only_a_supported_regression_fails(ws, cli, main, branch, status, p):
    runs(ws, main, branch)
    found = cli.json(*GATE, code=int(status == "fail"))
    assert (found["status"], found["p"]) == (status, pytest.approx(p))
    assert found["gap"] == pytest.approx((len(main) - len(branch)) / 100)
    assert (found["revision"], found["lens"]) == ("draft", "overall")


def test_an_undecided_drop_gives_the_gap_that_could_be_detected(ws, cli):
    runs(ws, (), range(3))
    check = ws.check("main", "branch")
    assert 0.03 < check.detectable < 0.2
    assert check.figure(check.detectable) in cli(*GATE).stdout


@pytest.mark.parametrize(("limit", "code"), [("0.03", 0), ("0.029", 1), ("0", 1), ("2", 2), ("-1", 2), ("nan", 2)])
def test_max_drop_fails_even_within_noise(ws, cli, limit, code):
    runs(ws, (), range(3))
    cli(*GATE, "--max-drop", limit, code=code)


def test_a_rise_is_the_drop_where_lower_is_better(ws):
    runs(ws, (), (), latency=130)
    assert not ws.check("main", "branch", metric="latency_ms", max_drop=20).passed
    assert ws.check("branch", "main", metric="latency_ms", max_drop=20).status == "pass"


def test_a_broken_limit_fails_a_better_candidate(ws, cli):
    runs(ws, range(20), (), latency=900)
    cli("lens", "add", "fast", "--limit", "p95:latency_ms<=800", "-r", "the service level")
    cli(*GATE)
    assert "latency_ms<=800" in cli(*GATE, "--lens", "fast", code=1).stdout


def test_a_partial_candidate_does_not_pass_by_default(ws, cli):
    runs(ws, (), (), size=94)
    assert "partial" in cli(*GATE, code=1).stdout
    cli(*GATE, "--allow-partial")
    assert "baseline lacks many" in ws.check("branch", "main").sentence


def test_a_fixture_that_the_baseline_passed_must_pass(ws):
    runs(ws, range(20), [0, 50], size=99)
    ws.promote(["q0", "q1"], "known failures")
    assert ws.check("main", "branch").passed
    ws.promote(["q50", "q99"], "one fails, one is missing")
    assert ws.check("main", "branch", where="case_id!=q50").fixtures == ["q50", "q99"]
    assert ws.check("main", "branch", allow_partial=True).fixtures == ["q50"]
    assert not ws.check("main", "branch", allow_partial=True).passed


def test_a_run_that_is_unknown_or_named_twice_is_bad_input(ws, cli):
    runs(ws, (), ())
    for candidate in ("nope", "main"):
        cli("check", "--baseline", "main", "--candidate", candidate, code=2)
