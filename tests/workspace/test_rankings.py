import pytest
from pytest import approx

from tests.workspace.planted import answers, failing, numbered, plant, scores, write
from triage.model import Lens

FIELD = {"topic": lambda n: "xy"[n % 2]}
SHAPES = {
    "one run": (numbered(30, **FIELD), {"a": failing(30, range(4))}),
    "one case": (numbered(1, **FIELD), {"a": [1], "b": [0]}),
    "all equal": (numbered(30, **FIELD), {"a": [1] * 30, "b": [1] * 30}),
    "nothing shared": (numbered(30, **FIELD), {"a": [1] * 15 + [None] * 15, "b": [None] * 15 + [0] * 15}),
    "unscored run": (numbered(30, **FIELD), {"a": failing(30, range(4)), "b": [""] * 30}),
    "one group": (numbered(30, group=lambda n: "g", **FIELD), {"a": failing(30, range(4)), "b": [1] * 30}),
    "one to five": (numbered(30, **FIELD), {"a": [1 + n % 5 for n in range(30)], "b": [2 + n % 4 for n in range(30)]}),
}


def everything(cli, runs):
    """Each command that scores, as text and as JSON."""
    commands = [["rank"], ["conflicts", "--noise"], ["lens", "show"], ["report"], ["report", "--format", "html"]]
    if len(runs) > 1:
        commands += [
            ["compare", *runs, "--against", "original"],
            ["prefer", runs[0], "--over", runs[1], "--reason", "taste"],
        ]
    for command in commands:
        words = set(cli(*command).stdout.replace('"', " ").split())
        assert not words & {"nan", "None", "inf", "−nan", "+nan"}, command
        assert cli.json(*command)


@pytest.mark.parametrize("shape", SHAPES)
def test_odd_shapes_give_plain_answers(ws, cli, shape):
    cases, runs = SHAPES[shape]
    plant(ws, cases, runs)
    given = {run: [score for score in results if score not in (None, "")] for run, results in runs.items()}
    assert scores(ws.rank()) == {run: approx(sum(own) / len(own)) if own else None for run, own in given.items()}
    assert ws.conflicts().conflicts == []
    everything(cli, list(runs))
    assert "reference and each run's output" in " ".join(cli("rank", "--metric", "macro_f1", code=2).stderr.split())


def test_cases_without_runs(ws, cli):
    ws.import_(cases=write("cases.csv", numbered(5, input=lambda n: f"q{n}", **FIELD)))
    cli("lens", "add", "x", "--weight", "topic=x:2", "--limit", "failures<=0", "--reason", "early")
    assert (ws.rank().runs, ws.rank().cases) == ([], 5)
    everything(cli, [])


def test_an_empty_population(ws, cli):
    plant(ws, numbered(4, **FIELD), {"a": [1, 0, 1, 1], "b": [0, 0, 1, 0]})
    ws.save_lens(Lens("x", where="topic=x", mix=("topic=x:50%",)), "only x", default=True)
    ws.quarantine(["c0000", "c0002"], "unclear")
    assert [(run.score, run.rank) for run in ws.rank().runs] == [(None, None)] * 2
    assert ws.rank().quarantined == 2
    everything(cli, ["a", "b"])


def test_a_smoke_test_never_tops_the_board(ws):
    plant(ws, numbered(100), {"smoke": [1] * 94 + [None] * 6, "most": [1, 0] * 48 + [None] * 4, "all": [0] * 100})
    assert [(run.run, run.cases, run.missing, run.partial, run.place) for run in ws.rank().runs] == [
        ("most", 96, 4, False, "1"),
        ("all", 100, 0, False, "2"),
        ("smoke", 94, 6, True, "–"),
    ]


def test_a_lower_is_better_main_metric(ws):
    cases = numbered(40, reference=lambda n: "xy"[n % 2], **FIELD)
    outputs = {"good": "xy" * 19 + "yy", "bad": "x" * 40}
    runs = {
        run: [{"output": one["output"], "error_rate": 1 - one["score"]} for one in answers(cases, said)]
        for run, said in outputs.items()
    }
    plant(ws, cases, runs, mapping={"score": "error_rate"})
    assert ws.rank().lower_is_better
    assert list(scores(ws.rank()).items()) == [("good", approx(1 / 40)), ("bad", 0.5)]
    assert scores(ws.rank(metric="balanced_accuracy")) == approx({"good": 39 / 40, "bad": 0.5})
    for metric in ("", "balanced_accuracy"):
        found = ws.compare("good", "bad", metric=metric)
        assert (found.winner, found.wins, found.losses) == ("good", 20, 1)


def test_a_grade_of_one_in_five_is_not_a_right_answer(ws):
    results = [{"output": output, "score": grade} for output, grade in zip("xyxy", (5, 1, 1, 4), strict=True)]
    plant(ws, numbered(4, reference=lambda n: "xxyy"[n]), {"a": results})
    assert ws.confusion("a").counts == [[1, 1], [1, 1]]
    assert ws.slices("a").failures == 2


def test_suites_are_scored_apart(ws):
    plant(ws, numbered(30, suite=lambda n: "regression" if n < 10 else "fresh"), {"a": failing(30, range(8, 13))})
    assert {one.suite: (one.cases, one.scores["a"]) for one in ws.rank().suites} == {
        "regression": (10, approx(0.8)),
        "fresh": (20, approx(0.85)),
    }


def test_worst_slices_leave_out_tiny_ones(ws):
    cases = numbered(40, topic=lambda n: "rare" if n < 2 else "hard" if n < 20 else "easy")
    plant(ws, cases, {"a": failing(40, range(11))})
    assert [(one.where, one.score) for one in ws.slices("a").slices] == [("topic=hard", 0.5), ("topic=easy", 1)]
