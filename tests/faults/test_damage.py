"""Files that are not as triage left them."""

import os
import shutil

import pytest

from tests.faults.support import accuracy, case, scores
from triage import Workspace
from triage.errors import DamagedError

pytestmark = pytest.mark.own_database  # a shared one might remember a file as it was


def flip(path):
    """Change one byte, keeping the size and the time of modification."""
    status, content = path.stat(), bytearray(path.read_bytes() or b" ")
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def halve(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def zero(path):
    path.write_bytes(bytes(path.stat().st_size))


def to_folder(path):
    path.unlink()
    path.mkdir()


@pytest.mark.parametrize("damage", [flip, halve, os.unlink, to_folder])
def test_a_damaged_data_file_is_named(ws, cli, damage):
    scores(ws)
    for path in ws.path.glob("data/*"):
        original = path.read_bytes()
        damage(path)
        assert path.name in cli("rank", code=2).stderr
        assert path.name in ws.verify().fault
        shutil.rmtree(path, ignore_errors=True)
        path.write_bytes(original)
    assert ws.verify().ok


def test_an_open_workspace_notices_a_changed_data_file(ws):
    scores(ws)
    for path in ws.path.glob("data/*"):
        flip(path)
    with pytest.raises(DamagedError, match="changed or damaged"):
        ws.show(case(1))


@pytest.mark.parametrize("damage", [flip, halve, zero, os.unlink, to_folder])
def test_a_damaged_cache_changes_no_number(ws, damage):
    ws.correct(case(4), "fraud", "a stolen card")
    expected = pytest.approx({run: accuracy(run, corrected={4: "fraud"}) for run in ("atlas", "birch")})
    assert scores(ws) == expected
    for reader in (Workspace(ws.path), ws):
        cached = [path for path in ws.path.glob("cache/*") if path.is_file() and not path.name.startswith("sound-")]
        assert cached
        for path in cached:
            damage(path)
        assert scores(reader) == expected
        assert reader.show(case(4)).reference == "fraud"


@pytest.mark.parametrize("by_a_file", [False, True])
def test_the_cache_can_go_while_the_workspace_is_open(ws, by_a_file):
    scores(ws)
    shutil.rmtree(ws.path / "cache")
    if by_a_file:
        (ws.path / "cache").write_text("not a folder")
    ws.correct(case(4), "fraud", "a stolen card")
    assert scores(ws)["atlas"] == pytest.approx(accuracy("atlas", corrected={4: "fraud"}))
    assert ws.verify().ok


@pytest.mark.parametrize("name", ["manifest.json", "DATASHEET.md"])
@pytest.mark.parametrize("damage", [flip, halve, os.unlink])
def test_a_damaged_release_is_named(ws, cli, name, damage):
    damage(ws.path / "releases" / ws.release("first").hash / name)
    assert name in cli("verify", code=1).stdout


def test_an_edited_reason_in_a_manifest_is_named(ws):
    manifest = ws.path / "releases" / ws.release("first").hash / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"first"', '"final"'))
    assert "manifest.json does not match the log" in ws.verify().fault


def test_a_release_shows_that_the_log_was_cut_off(ws, cli):
    log = ws.path / "decisions.jsonl"
    ws.quarantine(case(1), "unclear")
    ws.release("first")
    lines = log.read_bytes().splitlines(keepends=True)
    log.write_bytes(b"".join(lines[:3]))
    assert "has no entry in the log" in cli("verify").stderr
    log.write_bytes(b"".join(lines[:2]))
    assert "was cut off" in cli("verify", code=1).stdout


def test_a_lost_log_is_not_an_empty_workspace(root, cli):
    (root / "decisions.jsonl").unlink()
    assert "decisions.jsonl is missing" in cli("rank", code=2).stderr
    assert "decisions.jsonl is missing" in cli("verify", code=1).stdout


def test_verify_names_an_edited_entry(ws, cli):
    ws.quarantine(case(1), "unclear")
    log = ws.path / "decisions.jsonl"
    log.write_bytes(log.read_bytes().replace(b'"c1"', b'"c2"'))
    assert "line 3" in cli("verify", code=1).stdout
    assert "line 3" in cli("rank", code=2).stderr
    assert "line 3" in ws.verify().fault


def test_the_cache_does_not_grow_with_each_import(ws, tmp_path, monkeypatch):
    monkeypatch.setattr("triage.store.folder.IN_USE_SECONDS", 0)
    counts = []
    for number in range(12):
        (path := tmp_path / f"run{number}.csv").write_text(
            f"case_id,run,input,score\nnew{number},extra{number},Why {number}?,1\n"
        )
        ws.import_(path)
        expected = scores(ws)
        counts.append(len([path for path in ws.path.glob("cache/*") if not path.name.endswith(".lock")]))
    assert counts[-1] - counts[-2] == 2  # the marks of its two data files
    shutil.rmtree(ws.path / "cache")
    assert scores(Workspace(ws.path)) == expected
