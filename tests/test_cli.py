"""What scripts depend on: the JSON keys, the exit codes, and what gets loaded."""

import re
import subprocess
import sys

import pytest

KEYS = [
    (["rank"], "runs", {"run", "score", "low", "high", "cases", "missing", "partial"}),
    (["conflicts"], "conflicts", {"runs", "lens", "supported", "cause"}),
    (["compare", "atlas", "birch"], None, {"gap", "low", "high", "p", "wins", "losses"}),
    (["cases", "--queue", "deciding", "--limit", "3"], "cases", {"case_id"}),
    (["show", "t-0108-c"], None, {"case_id", "input", "reference", "role", "results"}),
    (["show", "t-0108-c"], "results", {"run", "output", "score"}),
    (["log"], "entries", {"id", "author", "time", "reason"}),
    (["leaks"], "leaks", {"kind", "cases"}),
]


def test_json_has_the_promised_keys(demo, cli):
    for words, key, expected in KEYS:
        answer = cli.json(*words)
        assert expected <= set(answer[key][0] if key else answer), words


def test_the_demo_tells_its_stories_and_touches_no_workspace(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("TRIAGE_WORKSPACE", str(tmp_path / "mine"))
    answer = cli.json("demo")
    assert [(run["run"], round(run["score"], 9)) for run in answer["runs"][:2]] == [("atlas", 0.97), ("birch", 0.95)]
    stories = {(one["lens"], one["cause"]) for one in answer["conflicts"] if one["supported"]}
    assert stories == {("risk-weighted", "metric"), ("risk=high", "data"), ("source=mobile", "data")}
    assert list(tmp_path.iterdir()) == []


def test_the_workspace_is_found_above_or_named(demo, cli, tmp_path, monkeypatch, tmp_path_factory):
    (tmp_path / "deep/er").mkdir(parents=True)
    monkeypatch.chdir("deep/er")
    expected = cli.json("rank")
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    assert "no workspace" in cli("rank", code=2).stderr
    assert cli.json("--workspace", demo.path, "rank") == cli.json("rank", "--workspace", tmp_path) == expected
    monkeypatch.setenv("TRIAGE_WORKSPACE", str(demo.path))
    assert cli.json("rank") == expected


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        (["rank", "--lens", "risk"], "Did you mean risk-weighted?"),
        (["rank", "--where", "sorce=mobile"], "Did you mean source?"),
        (["cases", "--queue", "suspect"], "Did you mean suspects?"),
        (["cases", "--queue", "regressions"], "--run A --run B"),
        (["show", "nothing"], "triage cases"),
        (["quarantine", "t-0108-c"], "--reason"),
        (["import", "absent.csv"], "no such file"),
    ],
)
def test_a_refusal_is_one_message_and_exit_2(demo, cli, words, remedy):
    result = cli(*words, "--json", code=2)
    assert result.stdout == "" and remedy in result.stderr and result.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import triage.cli", {"duckdb", "numpy", "textual", "scipy"}),
        ("import triage.workspace", {"triage.formats.staging", "triage.features.conflicts", "scipy.special"}),
        ("from triage import Workspace; Workspace().conflicts()", {"textual", "rich", "typer", "pandas", "pyarrow"}),
    ],
)
def test_only_what_is_needed_is_loaded(demo, code, unwanted):
    loaded = subprocess.check_output([sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True)
    assert unwanted.isdisjoint(loaded.split())


@pytest.mark.parametrize("words", [(), ("import",), ("lens",), ("lens", "add"), ("quarantine",)])
def test_help_shows_flags_without_a_value_and_whole(cli, words):
    shown = cli(*words, "--help").stdout
    assert "--workspace" in shown
    assert not re.search(r"<bool>|…|\[\[", shown)


def test_help_lists_a_commands_own_options_first(cli):
    shown = cli("import", "--help").stdout
    assert shown.index("--cases") < shown.index("--dry-run") < shown.index("--json")
