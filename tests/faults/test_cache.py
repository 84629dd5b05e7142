import os
import time

import pytest

from triage.store.folder import KEPT_OF_A_KIND, Folder

KEYS = range(3 * KEPT_OF_A_KIND)


def ask(folder, key):
    return folder.cached("table", key, lambda path: path.write_text(str(key)))


def filled(root, seconds_ago):
    """A cache that another process last used at that time."""
    folder = Folder(root)
    paths = [ask(folder, key) for key in KEYS]
    for mark in folder.cache.glob("sound-*"):
        os.utime(mark, (time.time() - seconds_ago,) * 2)
    return folder, paths


@pytest.mark.parametrize("seconds_ago", [0, -3600])
def test_no_file_goes_that_may_be_in_use(tmp_path, seconds_ago):
    _, paths = filled(tmp_path, seconds_ago)
    assert ask(Folder(tmp_path), "new").read_text() == "new"
    assert all(path.exists() for path in paths)


def test_only_the_files_used_last_are_kept(tmp_path, monkeypatch):
    folder, paths = filled(tmp_path, 0)
    time.sleep(0.02)
    ask(folder, 0)
    monkeypatch.setattr("triage.store.folder.IN_USE_SECONDS", -1)
    new = ask(Folder(tmp_path), "new")
    kept = set(folder.cache.glob("table-*"))
    assert len(kept) == KEPT_OF_A_KIND == len(list(folder.cache.glob("sound-*"))) and {new, paths[0]} <= kept
