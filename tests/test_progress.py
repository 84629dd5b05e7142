import io
import time

import pytest

from triage.cli import progress as module
from triage.cli.base import warn

CURSOR_BACK = "\x1b[?25h"


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def progress(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(module, "PATIENCE_SECONDS", 0)
    yield module.progress
    module.progress.stop()


def test_slow_work_shows_its_step_and_the_bar_goes_before_a_message(progress, monkeypatch):
    monkeypatch.setattr("sys.stderr", terminal := Terminal())
    progress.start()
    progress.report("Reading [b]old\x1b.csv", 0.5)
    deadline = time.monotonic() + 30
    while "Reading [b]old" not in terminal.getvalue():
        assert time.monotonic() < deadline
        time.sleep(0.01)
    warn("A message")
    drawn, _, after = terminal.getvalue().rpartition(CURSOR_BACK)
    assert "Ctrl-C stops" in drawn and "\x1b.csv" not in drawn
    assert after.endswith("A message\n") and "Reading" not in after


@pytest.mark.parametrize(("stream", "patience"), [(io.StringIO, 0), (Terminal, 60)])
def test_a_pipe_or_quick_work_gets_no_bar(progress, monkeypatch, stream, patience):
    monkeypatch.setattr("sys.stderr", errors := stream())
    monkeypatch.setattr(module, "PATIENCE_SECONDS", patience)
    progress.start()
    time.sleep(0.1)
    progress.stop()
    assert errors.getvalue() == ""
