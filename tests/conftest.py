import csv
import gc
import json
import os
import shutil
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

# Each worker has one core. This must come before NumPy loads.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from triage import Workspace
from triage.cli import app, tune_process
from triage.demo import build_demo
from triage.store.engine import connect
from triage.store.folder import Folder

PROGRAM = get_command(app)  # building it costs more than most commands do


def pytest_configure(config):
    config.addinivalue_line("markers", "own_database: each workspace starts a DuckDB of its own, as it does in use")
    tune_process()


def pytest_collection_finish():
    gc.freeze()  # the libraries that are loaded by now need no searching for cycles


@pytest.fixture(scope="session")
def database(tmp_path_factory):
    with connect(tmp_path_factory.mktemp("spill")) as connection:
        connection.execute("SET threads = 1")  # quicker on a few rows
        yield connection


@pytest.fixture(autouse=True)
def shared_database(request, database, monkeypatch):
    """Workspaces keep nothing in DuckDB between queries, so they can share one and save its start."""
    if not request.node.get_closest_marker("own_database"):
        monkeypatch.setattr("triage.store.database.connect", lambda spill: database.cursor())


@pytest.fixture(scope="session")
def cache_files():
    return {}


@pytest.fixture
def shared_cache(cache_files, monkeypatch):
    """A cache file is worked out once for all tests with the same data, though a copied workspace trusts none.

    Not for a test of the cache, or one that changes how a cached value is worked out.
    """
    cache_anew = Folder.cache_anew

    def from_any_workspace(folder, kind, key, write):
        def write_once(path):
            if (name := (kind, repr(key))) in cache_files:
                path.write_bytes(cache_files[name])
            else:
                write(path)
                cache_files[name] = path.read_bytes()

        is_keyed_by_content = kind not in ("log", "state")
        return cache_anew(folder, kind, key, write_once if is_keyed_by_content else write)

    monkeypatch.setattr(Folder, "cache_anew", from_any_workspace)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test runs in an empty folder, as one author, and can find no other workspace or settings."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TRIAGE_AUTHOR", "ada")
    monkeypatch.setenv("TRIAGE_CONFIG", str(tmp_path / "config.toml"))
    monkeypatch.delenv("TRIAGE_WORKSPACE", raising=False)


@pytest.fixture(autouse=True)
def distinct_times(monkeypatch):
    """Two clones' entries of one millisecond would replay in the order of their ids, which no test can foresee."""

    class Clock:
        last = datetime.now(UTC)

        @classmethod
        def now(cls, zone):
            cls.last = max(datetime.now(zone), cls.last + timedelta(milliseconds=1))
            return cls.last

    monkeypatch.setattr("triage.log.entries.datetime", Clock)


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("TRIAGE_REAL_DATA"):
        pytest.skip("TRIAGE_REAL_DATA is not set")
    return Path(os.environ["TRIAGE_REAL_DATA"])


@pytest.fixture
def ws(tmp_path):
    """An empty workspace, which `cli` uses too."""
    return Workspace(tmp_path / ".triage")


@pytest.fixture(scope="session")
def demo_template(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRIAGE_AUTHOR", "ada")
        return build_demo(tmp_path_factory.mktemp("demo")).path


@pytest.fixture
def demo(demo_template, tmp_path):
    return Workspace(shutil.copytree(demo_template, tmp_path / ".triage"))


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


class Printed(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str
    output: str  # both, as a terminal shows them


class Cli:
    def __call__(self, *words, code=0):
        with CliRunner().isolation() as streams:
            with pytest.raises(SystemExit) as ending:
                PROGRAM.main([str(word) for word in words], prog_name="triage")
            sys.stdout.flush()
            sys.stderr.flush()
            texts = [stream.getvalue().decode(errors="replace").replace("\r\n", "\n") for stream in streams]
        result = Printed(ending.value.code or 0, *texts)
        assert code is None or result.exit_code == code, result.output
        return result

    def json(self, *words, code=0):
        return json.loads(self(*words, "--json", code=code).stdout)


@pytest.fixture
def cli():
    """Run a command in this process, and check its exit code."""
    return Cli()
