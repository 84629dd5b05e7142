"""Where a benchmark's programs, inputs and workspaces are."""

import os
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tests.benchmarks.measure import process

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
TRIAGE = Path(sysconfig.get_path("scripts")) / "triage"
FEWEST = 3000  # cases, below which the planted slice cannot be found


def module(name, *arguments):
    return sys.executable, "-m", f"tests.benchmarks.{name}", *map(str, arguments)


def files_to_import(folder):
    cases = folder / "cases.csv"
    return *sorted(folder.glob("results*")), *(("--cases", cases) if cases.exists() else ())


@dataclass
class Bench:
    folder: Path
    scratch: Path
    scale: float
    repeats: int
    given_peers: Path | None

    @cached_property
    def peers(self):
        """The Python that has the peers. pip compiles their bytecode."""
        if self.given_peers:
            return self.given_peers
        python, done = self.folder / "peers/bin/python", self.folder / "peers/installed"
        if not done.exists():
            print(f"Installing the peers in {done.parent}", file=sys.stderr)
            subprocess.run([sys.executable, "-m", "venv", done.parent], check=True)
            install = python, "-m", "pip", "install", "-q", "-r", HERE / "requirements.txt"
            subprocess.run(install, check=True, stdout=sys.stderr)
            done.touch()
        return python

    @cached_property
    def isolated(self):
        """Options for a process that sees none of the user's settings, and leaves nothing behind."""
        kept = {name: value for name, value in os.environ.items() if not name.startswith(("TRIAGE_", "XDG_"))}
        own = {"HOME": self.scratch, "TMPDIR": self.scratch, "PYTHONPATH": ROOT, "TERM": "xterm-256color"}
        return {"cwd": self.scratch, "env": kept | own | {"TRIAGE_AUTHOR": "benchmark"}}

    def peer(self, name, *arguments):
        return self.peers, HERE / "peers" / f"{name}.py", *map(str, arguments)

    def size(self, full):
        return max(FEWEST, round(full * self.scale))

    def input(self, name, size):
        """The folder of an input, which is made on first use."""
        folder = self.folder / "inputs" / f"{name}-{size}"
        if not folder.exists():
            draft = self.empty("input")
            maker = self.peer("inspect_write") if name == "inspect" else module("inputs", name)
            process(*maker, str(size), draft, **self.isolated)
            folder.parent.mkdir(exist_ok=True)
            draft.rename(folder)
        return folder

    def empty(self, name):
        folder = self.scratch / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        return folder

    def import_(self, source, workspace, **options):
        return process(TRIAGE, "import", *files_to_import(source), "-y", "-w", workspace, **self.isolated, **options)

    def workspace(self, source):
        """A new copy of the imported input. No workspace outlives the benchmark, so none is from older code."""
        original = self.scratch / source.name
        if not original.exists():
            draft = self.empty("importing") / ".triage"
            self.import_(source, draft)
            process(*module("history", source, draft), **self.isolated)
            draft.rename(original)
        return shutil.copytree(original, self.empty("copy") / ".triage")
