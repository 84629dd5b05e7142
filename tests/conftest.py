import csv
import json
import os
from pathlib import Path

import pytest
from typer.testing import CliRunner

from triage import Workspace
from triage.cli import app
from triage.demo import build_demo


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test runs in an empty folder, as one author, and can find no other workspace or settings."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TRIAGE_AUTHOR", "ada")
    monkeypatch.setenv("TRIAGE_CONFIG", str(tmp_path / "config.toml"))
    monkeypatch.delenv("TRIAGE_WORKSPACE", raising=False)


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("TRIAGE_REAL_DATA"):
        pytest.skip("TRIAGE_REAL_DATA is not set")
    return Path(os.environ["TRIAGE_REAL_DATA"])


@pytest.fixture
def ws(tmp_path):
    """An empty workspace, which `cli` uses too."""
    return Workspace(tmp_path / ".triage")


@pytest.fixture
def demo(tmp_path):
    return build_demo(tmp_path)


@pytest.fixture
def mmlu(ws, real_data):
    ws.import_(real_data / "mmlu_redux/results.csv", cases=real_data / "mmlu_redux/cases.csv")
    return ws


@pytest.fixture
def table(tmp_path):
    """Write a CSV file from a header and rows."""

    def write(name, header, rows):
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header.split(","), *rows])
        return tmp_path / name

    return write


class Cli:
    def __call__(self, *words, code=0):
        result = CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)
        assert code is None or result.exit_code == code, result.output
        return result

    def json(self, *words, code=0):
        return json.loads(self(*words, "--json", code=code).stdout)


@pytest.fixture
def cli():
    """Run a command in this process, and check its exit code."""
    return Cli()
