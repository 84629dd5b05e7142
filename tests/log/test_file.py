import hashlib
import itertools
import json
import os
import random

import pytest

from tests.log.support import after, chain, decide
from triage.errors import DamagedError, TriageError
from triage.log.entries import encode
from triage.log.file import LogFile
from triage.store.folder import Folder

ENTRIES = chain([decide("quarantine"), decide("correct", "B\u2028é"), decide("note", case="b")])
LINES = [encode(entry) for entry in ENTRIES]
IDS = [entry.id for entry in ENTRIES]


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def log(tmp_path, warnings):
    """Writes bytes as the log, and opens it."""

    def write(*lines):
        (tmp_path / "decisions.jsonl").write_bytes(b"".join(lines))
        return LogFile(tmp_path, warnings.append, Folder(tmp_path))

    return write


def ids(file):
    return [entry.id for entry in file.read().entries]


def test_an_id_is_what_the_manual_says():
    record = json.loads(LINES[0])
    digest, salt, text = record["reason"]
    assert digest == hashlib.sha256(f"{salt}:{text}".encode()).hexdigest()[:32]
    hashed = {name: value for name, value in record.items() if name != "id"} | {"reason": digest}
    assert record["id"] == hashlib.sha256(json.dumps(hashed, separators=(",", ":")).encode()).hexdigest()[:32]


def test_order_repeats_blank_lines_and_line_ends_do_not_matter(log):
    lines = [line.replace(b"\n", b"\r\n") for line in (LINES[2], b"\n", LINES[0], LINES[1], LINES[2])]
    assert ids(log(*lines)) == IDS


def test_a_line_torn_at_any_byte_is_set_aside_and_writing_goes_on(log, warnings):
    for cut in range(1, len(LINES[1]) - 1, 7):
        file = log(LINES[0], LINES[1][:cut])
        assert ids(file) == IDS[:1]
        file.append(ENTRIES[1])
        assert ids(file) == IDS[:2]
        assert file.path.read_bytes() == LINES[0] + LINES[1]
        assert file.torn_path.read_bytes().endswith(LINES[1][:cut] + b"\n")
        assert ["torn" in warnings.pop() for _ in range(len(warnings))] == [True, True]


def test_a_whole_last_line_counts_without_its_end(log):
    file = log(LINES[0], LINES[1][:-1])
    assert ids(file) == IDS[:2]
    file.append(ENTRIES[2])
    assert ids(file) == IDS
    assert file.path.read_bytes() == b"".join(LINES)


def test_a_line_still_being_written_is_not_called_torn(log, warnings):
    writer, reader = log(), log(LINES[0], LINES[1][:50])
    with writer.locked(), writer.path.open("ab") as file:
        assert ids(reader) == IDS[:1]
        file.write(LINES[1][50:])
    assert ids(reader) == IDS[:2]
    assert warnings == []


def test_an_entry_that_cannot_be_synced_is_taken_back(log, monkeypatch):
    file = log(LINES[0])
    file.read()
    monkeypatch.setattr(os, "fsync", lambda _: os.close(-1))
    with pytest.raises(OSError):
        file.append(ENTRIES[1])
    assert ids(file) == IDS[:1]


def reason_as(change):
    record = json.loads(LINES[1])
    return json.dumps(record | {"reason": change(*record["reason"])}).encode() + b"\n"


@pytest.mark.parametrize(
    "line",
    [
        LINES[1].replace(b"ada", b"bob"),
        LINES[1].replace(b"it is so", b"it is no"),
        LINES[1].replace(b'"format":2', b'"format":2,"extra":1'),
        LINES[1].replace(b'"format":2', b'"format":"2"'),
        LINES[1].replace(b"ada", b"\xff"),
        LINES[1][:40] + b"\n",
        reason_as(lambda digest, salt, text: [digest, salt + ":because", " it is so"]),
        reason_as(lambda digest, salt, text: [digest, salt, "\ud83d"]),
        reason_as(lambda digest, salt, text: [[digest]]),
        b'{"reason":' + b"[" * 100_000 + b"\n",
        b'{"extra":' + b"[" * 100_000 + b"\n",
        b"<<<<<<< HEAD\n",
        b"\0\0\0\n",
    ],
    ids=itertools.count(),
)
def test_a_damaged_line_is_named_each_time_and_wherever_it_is(log, line):
    for file in (log(LINES[0], line, LINES[2]), log(LINES[0], line)):
        for _ in range(2):
            with pytest.raises(DamagedError, match="line 2"):
                file.read()


def test_an_open_log_reports_a_missing_entry_until_it_is_back(log):
    file = log(LINES[0])
    file.read()
    log(LINES[0], LINES[2])
    for _ in range(2):
        with pytest.raises(DamagedError, match=f"entry {IDS[1][:8]} is missing"):
            file.read()
    log(LINES[0], LINES[2], LINES[1])
    assert ids(file) == IDS


def test_text_cannot_be_blanked_without_a_redaction(log):
    with pytest.raises(DamagedError, match=f"entry {IDS[1][:8]} was blanked"):
        log(LINES[0], reason_as(lambda digest, salt, text: [digest])).read()


def test_what_could_not_be_read_back_is_not_written():
    with pytest.raises(TriageError, match="cannot be recorded"):
        after(decide("destroy"))
    with pytest.raises(TriageError, match="1,000,000 characters"):
        after(decide("note"), reason="x" * 1_000_001)


def test_random_damage_is_refused_or_harmless(log):
    rng, whole = random.Random(0), b"".join(LINES)
    pieces = [b"", b"\n", b'"', b"[", b"{", b"\\", b"\xff", b"\0", b"null", b"9" * 30, b"\\ud83d", b" ", b","]
    for _ in range(int(os.environ.get("TRIAGE_FUZZ", "300"))):
        start = rng.randrange(len(whole))
        piece = rng.choice([*pieces, rng.randbytes(1), whole[rng.randrange(len(whole)) :][:30]])
        file = log(whole[:start], piece, whole[start + rng.choice([0, 1, 1, 5, 300]) :])
        try:
            read = [encode(entry) for entry in file.read().entries]
        except TriageError:
            continue
        assert read == LINES[: len(read)]
        assert len(read) == 3 or start + 300 >= len(whole) - 1


@pytest.mark.parametrize("kept", [1, 3])
def test_a_start_that_was_checked_before_hides_no_damage(log, kept):
    first = log(*LINES[:kept])
    first.read()
    first.make_checkpoint(b"\x80")
    again = log(*LINES)
    assert ids(again) == IDS and again.checkpoint
    assert all(again.has_legible([entry.reason.digest]) for entry in ENTRIES)
    assert list(map(encode, again.history.entries)) == LINES
    for number, line in enumerate(LINES):
        edited = [*LINES[:number], line.replace(b'"time":"2', b'"time":"3'), *LINES[number + 1 :]]
        for _ in range(2):
            with pytest.raises(DamagedError, match=f"line {number + 1} is damaged"):
                log(*edited).read()
    with pytest.raises(DamagedError, match=f"line {len(LINES) + 1} is damaged"):
        log(*LINES, b"{}\n").read()
