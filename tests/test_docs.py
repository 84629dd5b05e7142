import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

from tests.benchmarks.commands import COMMANDS
from triage import Workspace
from triage.features.review.queue_builders import QUEUES

ROOT = Path(__file__).parents[1]
GUIDES = sorted(ROOT.glob("docs/guides/*.md"))
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *GUIDES]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.S)


@pytest.fixture
def beside_the_samples(tmp_path):
    shutil.copytree(ROOT / "sample_data", tmp_path / "sample_data")


@pytest.fixture
def generate(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "docs")
    return runpy.run_path(str(ROOT / "docs/generate.py"))


def test_the_readmes_commands_run(cli, beside_the_samples):
    lines = [line for block in blocks("README.md", "sh") for line in block.splitlines() if line.startswith("triage")]
    for _, *words in (shlex.split(line, comments=True) for line in lines):
        assert "Nothing changed" not in cli(*words).output
    assert Workspace().show("t-0144-e").status == ["corrected"]


@pytest.mark.parametrize("guide", GUIDES, ids=lambda page: page.name)
def test_a_guide_shows_what_its_commands_print(guide, generate, monkeypatch, beside_the_samples):
    monkeypatch.setenv("TRIAGE_AUTHOR", "you")
    written = guide.read_text(encoding="utf-8")
    assert generate["with_real_output"](written) == written, "Run python docs/generate.py"
    assert Workspace().runs()


def test_ci_runs_the_readmes_test_command():
    assert blocks("README.md", "sh")[1].strip() in (ROOT / ".ci/run").read_text()


def documented_methods():
    table = (ROOT / "docs/api.md").read_text().partition("| Topic")[2].partition("\n\n")[0]
    return set(re.findall(r"`(\w+)`", table))


def test_the_api_example_runs_and_its_methods_exist(beside_the_samples):
    exec(blocks("docs/api.md", "python")[0], {})
    assert Workspace().revisions() == ["original", "r1", "draft"]
    assert {name for name in documented_methods() if not hasattr(Workspace, name)} == set()


def test_the_wide_benchmark_leaves_out_no_command_and_no_method():
    called = re.findall(r"ws\.(\w+)\(", (ROOT / "tests/benchmarks/calls.py").read_text())
    assert documented_methods().difference(called) == set()
    documented = re.findall(r"^## `triage ([a-z ]+?)(?: [A-Z\[].*)?`", (ROOT / "docs/cli.md").read_text("utf-8"), re.M)
    untimed = [name for name in documented if not any(f"{line} ".startswith(f"{name} ") for line in COMMANDS)]
    assert untimed == ["demo"]  # which has a row of its own
    timed = re.findall(r"--queue (\S+)", " ".join(COMMANDS))
    assert set(QUEUES).difference(timed) == {"swing", "confusion"}  # which only a row on a screen opens


def test_the_references_are_up_to_date(generate):
    for page in ("cli", "keys"):
        written = (ROOT / f"docs/{page}.md").read_text(encoding="utf-8")
        assert written == generate[f"{page}_reference"](), "Run python docs/generate.py"


def test_every_queue_that_users_can_name_is_described():
    described = re.findall(r"`([\w-]+)`", (ROOT / "docs/review.md").read_text(encoding="utf-8"))
    assert set(QUEUES).difference(described) == {"swing", "confusion"}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", page.read_text(encoding="utf-8"))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"
    listed = (ROOT / "README.md").read_text(encoding="utf-8")
    assert page.name == "README.md" or page.relative_to(ROOT).as_posix() in listed
