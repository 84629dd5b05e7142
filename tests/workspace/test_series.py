"""What a series of runs changes: the run that is shown by default, and what the report leads with."""

import random
from statistics import fmean

import pytest
from pytest import approx

from tests.workspace.lifecycle import jsonl
from tests.workspace.nights import BROKEN_FROM, SLOW_FROM, night, tickets, write_night
from triage.views.report import as_html, as_markdown


def results(run, failing, size=200, latency=100):
    return [
        {"id": f"q{n}", "run": run, "reference": "ab"[n % 2], "output": "c" if n in failing else "ab"[n % 2]}
        | {"score": int(n not in failing), "latency_ms": latency + n % 7}
        for n in range(size)
    ]


def mean(day, column):
    return fmean(row[column] for row in tickets(day))


def test_the_report_leads_with_the_newest_night_and_what_is_still_worse(ws):
    for day in range(1, 15):
        ws.import_(write_night(day))
    report = ws.report()
    found = [(one.metric, one.run, one.baseline, one.gap, one.lasting) for one in report.trend.drops]
    assert found == [
        (metric, night(day), night(day - 1), approx(mean(day, metric) - mean(day - 1, metric)), True)
        for metric, day in (("passed", BROKEN_FROM), ("latency_ms", SLOW_FROM))
    ]
    text = as_markdown(report)
    first, drop, slower = text.splitlines()[2:5]
    assert first.startswith(f"- **Since {night(13)}:**") and ws.since().sentence.split(" (")[0] in first
    assert "on language=de" in drop
    assert f"from {mean(12, 'latency_ms'):,.0f} to {mean(13, 'latency_ms'):,.0f}" in slower
    assert len(text.splitlines()) < 150
    assert night(7) in text and night(6) not in text and night(6) not in as_html(report)
    assert len(report.ranking.runs) == 14


def drops(ws):
    return [(one.metric, one.run, one.baseline, one.lasting) for one in ws.report().trend.drops]


def test_a_drop_that_was_made_up_is_told_as_one_and_a_passing_slowdown_not_at_all(ws):
    ws.import_(jsonl(results("v1", ()) + results("v2", range(30), latency=300) + results("v3", (), latency=105)))
    assert drops(ws) == [("score", "v2", "v1", False)]
    assert "Earlier drop" in as_markdown(ws.report())


def test_a_slow_decline_is_found(ws):
    ws.import_(jsonl([row for n in range(1, 7) for row in results(f"v{n}", range(4 * n))]))
    assert drops(ws) == [("score", "v6", "v1", True)]


def test_level_runs_have_no_drop(ws):
    luck = random.Random(5)
    ws.import_(jsonl([row for n in range(25) for row in results(f"v{n}", luck.sample(range(200), 40))]))
    assert drops(ws) == []


def test_a_class_that_got_worse_is_not_named_without_case_text(ws, cli):
    rows = results("v1", ()) + results("v2", range(0, 200, 2)) + results("v3", range(0, 200, 2))
    ws.import_(jsonl([row | {"reference": "zq" + row["reference"]} for row in rows]))
    assert "reference=zqa" in cli("report").stdout.split("##")[0]
    assert "zq" not in cli("report", "--json", "--no-case-text").stdout


@pytest.mark.parametrize(
    ("names", "together", "chosen"),
    [
        (["night-1", "night-2", "night-2-again", "night-3"], False, "newest"),
        (["v1", "v1.1", "v2"], True, "newest"),
        (["2026-11-01", "2026-11-02"], True, "newest"),
        (["main-4600abd", "main-18f6fc7", "main-103759d"], False, "newest"),
        (["atlas", "atlas@2026-11-02"], False, "newest"),
        (["atlas", "birch", "cedar"], False, "best"),
        (["llama-7b", "llama-1.5b", "llama-70b"], False, "best"),
        (["model1", "model2", "model3"], True, "best"),
    ],
)
def test_the_default_run_is_the_newest_of_a_series_and_the_best_of_rivals(ws, cli, names, together, chosen):
    runs = [results(name, range(2 + place), size=20) for place, name in enumerate(names)]
    for rows in [[row for run in runs for row in run]] if together else runs:
        ws.import_(jsonl(rows))
    shown = names[-1 if chosen == "newest" else 0]
    for command in ("slices", "patterns", "confusion"):
        assert f"{shown} (the {chosen} run)" in cli(command).stdout
    assert ws.slices(names[0]).chosen == ""
    assert as_markdown(ws.report()).splitlines()[2].startswith("- **Since" if chosen == "newest" else "- **Ranking")


def test_a_named_runs_patterns_stand_beside_the_run_before_it(ws):
    for place in range(4):
        ws.import_(jsonl(results(f"v{place + 1}", range(2 + place), size=20)))
    assert [ws.patterns(run).other for run in ("", "v4", "v3", "v1")] == ["v3", "v3", "v2", "v2"]


def test_a_pinned_baseline_makes_the_newest_run_the_default(ws, cli):
    for place, name in enumerate(["plain", "few-shot", "reasoning"]):
        ws.import_(jsonl(results(name, range(10 * place))))
    ws.pin_baseline("few-shot")
    assert (ws.patterns().run, ws.patterns().other) == ("reasoning", "few-shot")
    cli("runs", "archive", "few-shot")
    assert (ws.report().trend.baseline, ws.slices().run) == ("few-shot", "reasoning")
