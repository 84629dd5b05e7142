"""A log that is read through its checkpoint gives what reading and replaying all of it gives."""

import random
import shutil
from copy import copy
from pathlib import Path
from typing import get_args

import pytest

from tests.log.support import after, chain, decide
from triage import Lens
from triage.log import events
from triage.log import replay as replaying
from triage.log.cached_replay import CachedReplay
from triage.log.entries import Reader, encode
from triage.log.events import CasesDecided, Change, redactable
from triage.log.file import LogFile
from triage.log.history import History
from triage.log.packed import PackedDict, in_buckets
from triage.log.replay import replay
from triage.log.settings import disputed_settings
from triage.model import Action
from triage.store.folder import Folder


@pytest.fixture(autouse=True)
def short_steps(monkeypatch):
    monkeypatch.setattr(replaying, "UNDO_REACH", 3)
    monkeypatch.setattr(replaying, "BASE_STEP", 4)
    monkeypatch.setattr("triage.log.packed.BUCKET", 2)


def opened(root):
    """As a new process opens it."""
    log = LogFile(root, pytest.fail, Folder(root))
    log.read()
    return CachedReplay(log)


def state_of(cached):
    return cached.replayer.follow(cached.history)


def write(root, entries):
    (root / "decisions.jsonl").write_bytes(b"".join(map(encode, entries)))


def assert_as_without_cache(root):
    cached = opened(root)
    state, history = state_of(cached), cached.history
    plain = History(map(Reader(set()).checked, (root / "decisions.jsonl").read_bytes().splitlines()))
    assert list(map(encode, history.entries)) == list(map(encode, plain.entries))
    assert history.packed() == plain.packed()
    # Typed texts are equal only to themselves, so this replay is of the same entries.
    expected = replay(History(history.entries))
    assert state == expected
    assert all(list(part) == list(vars(state)[name]) for name, part in vars(expected).items() if type(part) is dict)
    for position in (len(plain.entries) // 2, len(plain.entries) // 2):
        assert cached.seen_by(position, 0) == replay(history, history.ancestors(position))


def random_event(rng, seen):
    state, word = replay(History(seen)), lambda: redactable(rng.choice("XY"))
    waiting = [*state.proposals, *(one.id for one in (*state.disputes.values(), *disputed_settings(state)))]
    if waiting and rng.random() < 0.2:
        return events.IssueSettled(rng.choice(waiting), rng.random() < 0.5)
    if seen and rng.random() < 0.15:
        return events.EntryUndone(rng.choice(seen[-rng.choice([2, 100]) :]).id)
    if rng.random() < 0.2:
        return rng.choice(
            [
                events.TagRenamed(word(), word()),
                events.TagRuleChanged(word(), word()),
                events.DatasheetEdited({"uses": word()}),
                events.LensChanged(None, Lens("mine", where=rng.choice(["a=1", "a=2"]))),
                events.MetricChanged("score", range=(0, rng.choice([1, 5]))),
                events.PreferenceStated(*rng.sample("pq", 2)),
                events.ReleaseFrozen("0" * 32, "r1", "1" * 32, "2" * 32, {"uses": word()}),
                events.HoldoutSplit("3" * 32, "10%", "salt", 1, 1),
            ]
        )
    changes = (
        Change(rng.choice(get_args(Action)), rng.choice("abcd"), word(), run=rng.choice("pq"), score=rng.random())
        for _ in range(rng.choice([1, 1, 1, 6]))
    )
    return CasesDecided(tuple(changes), proposed=rng.random() < 0.15)


@pytest.mark.parametrize("seed", range(12))
def test_two_clones_that_decide_undo_settle_and_merge(seed, tmp_path):
    rng, clones = random.Random(seed), [[], []]
    for _ in range(70):
        mine, theirs = rng.sample(clones, 2)
        if rng.random() < 0.15:
            new = [entry for entry in theirs if entry not in mine]
            mine[:] = rng.choice([mine + new, mine + new + mine[-1:], new + mine])
        history = History(mine)
        mine.append(after(random_event(rng, history.entries), *map(history.get, history.heads), reason="why"))
        if mine is clones[0]:
            write(tmp_path, mine)
            assert_as_without_cache(tmp_path)
    assert list(tmp_path.glob("cache/log-*"))


@pytest.mark.parametrize("name", ["workspace-v1", "workspace-v2"])
def test_every_kind_of_entry_comes_back(name, tmp_path):
    (log,) = (Path(__file__).parents[1] / "fixtures" / name).rglob("decisions.jsonl")
    shutil.copy(log, tmp_path)
    for _ in range(2):
        assert_as_without_cache(tmp_path)


@pytest.mark.parametrize("seed", range(5))
def test_a_packed_dict_behaves_as_a_dict(seed):
    rng, plain = random.Random(seed), {str(number): number for number in range(6)}
    packed = PackedDict(in_buckets(plain), str)
    for _ in range(100):
        key, before, plain_before = str(rng.randrange(9)), copy(packed), dict(plain)
        if rng.random() < 0.4:
            assert packed.pop(key, None) == plain.pop(key, None)
        else:
            packed[key] = plain[key] = rng.randrange(3)
        assert list(packed.items()) == list(packed.raw().items()) == list(plain.items())
        assert (len(packed), key in packed) == (len(plain), key in plain)
        assert before == plain_before and (before == packed) == (plain_before == plain)


@pytest.fixture
def long_log(tmp_path):
    entries = chain(decide("correct", "right", case=str(number)) for number in range(50))
    write(tmp_path, entries)
    opened(tmp_path)
    return entries


@pytest.fixture
def replayed(monkeypatch):
    positions, apply = [], replaying._apply
    monkeypatch.setattr(replaying, "_apply", lambda *given: positions.append(given[2]) or apply(*given))
    return positions


def test_one_more_entry_or_a_recent_undo_replays_only_the_end(long_log, replayed, tmp_path):
    write(tmp_path, [*long_log, *chain([decide("quarantine"), events.EntryUndone(long_log[-1].id)], long_log[-1])])
    state = state_of(opened(tmp_path))
    assert (len(state.corrections), list(state.quarantined)) == (49, ["a"])
    assert replayed == [47, 48, 49, 50, 51]


def test_a_copied_checkpoint_is_not_believed(long_log, replayed, tmp_path):
    state_of(opened(shutil.copytree(tmp_path, tmp_path.with_name("copy-of-" + tmp_path.name))))
    assert replayed == list(range(50))


def test_a_checkpoint_that_changed_without_a_sign_is_not_believed(long_log, tmp_path, monkeypatch):
    (path,) = tmp_path.glob("cache/log-*")
    path.write_bytes(path.read_bytes().replace(b"right", b"wrong"))
    monkeypatch.setattr(Folder, "_is_sound", lambda self, path: path.exists())
    assert_as_without_cache(tmp_path)


def test_text_that_was_read_before_a_redaction_is_not_cached_after_it(long_log, tmp_path):
    shutil.rmtree(tmp_path / "cache")
    log = LogFile(tmp_path, pytest.fail, Folder(tmp_path))
    log.read()
    shutil.copy(log.path, tmp_path / "rewritten").replace(log.path)
    CachedReplay(log)
    assert not list(tmp_path.glob("cache/log-*"))
