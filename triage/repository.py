"""One workspace on disk: reading its log, adding to it under the lock, and making snapshots of it."""

import getpass
import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from threading import RLock, get_ident

from triage.errors import TriageError, UnknownNameError
from triage.log.cached_replay import CachedReplay
from triage.log.entries import Entry, new_entry
from triage.log.events import Event, ReleaseFrozen
from triage.log.file import LogFile
from triage.log.history import History
from triage.log.state import State
from triage.memo import Recent, lazy
from triage.revisions.corpus import Corpora
from triage.revisions.data_checks import check_data, entries_in_use, trust_data
from triage.revisions.snapshot import Snapshot
from triage.store.folder import Folder
from triage.store.location import FOLDER, locate
from triage.text import listed
from triage.views import hints

KEPT_REVISIONS = 5  # besides the newest: enough for all that a search for conflicts compares
KEPT_ANSWERS = 12  # evaluations and searches, for each of those revisions


class Repository:
    """What every feature works on. Threads may share one.

    Three steps need features, which lie above this module, so they are passed in: `finish_redactions` runs when a read
    meets a log or a redaction for the first time, `needs_second_author` before each recorded event, and
    `update_fixtures` after.
    """

    def __init__(
        self,
        path: str | Path | None,
        author: str | None,
        warn: Callable[[str], None],
        finish_redactions: Callable[["Repository"], None],
        needs_second_author: Callable[["Repository", Event], bool],
        update_fixtures: Callable[["Repository", Event], None],
    ) -> None:
        self.path = locate(path)
        self.warn = warn
        self.folder = Folder(self.path)
        self.folder.refuse_links()
        self.log = LogFile(self.path, warn, self.folder)
        self.corpora = Corpora(self.folder)
        self.database = self.corpora.database
        self.own_entries: set[str] = set()  # the ids that were recorded through this object
        self._given_author = author
        self._finish_redactions = finish_redactions
        self._needs_second_author = needs_second_author
        self._update_fixtures = update_fixtures
        self._guard = RLock()
        self._replay = CachedReplay(self.log)
        self._states_at = Recent(4)
        self._snapshots: dict[tuple[str, bool], Snapshot] = {}
        self._redacting_threads: list[int] = []
        self._finished_redactions: tuple[History, int] | None = None

    @property
    def name(self) -> str:
        return (self.path.parent if self.path.name == FOLDER else self.path).name

    @lazy
    def author(self) -> str:
        if author := self._given_author or os.environ.get("TRIAGE_AUTHOR"):
            return author
        with suppress(OSError, subprocess.SubprocessError):
            git = subprocess.run(["git", "config", "user.name"], capture_output=True, check=True, timeout=5)
            if author := git.stdout.decode(errors="replace").strip():
                return author
        return getpass.getuser()

    # Reading

    def read(self) -> tuple[History, State]:
        """The log as it is now, and what it adds up to, with any unfinished redaction carried out first."""
        history, state = self._follow_log()
        finished = not history.entries or self._finished_redactions == (history, len(state.redactions))
        if finished or get_ident() in self._redacting_threads:
            return history, state
        with self.redacting():
            self._finish_redactions(self)
        history, state = self._follow_log()
        self._finished_redactions = (history, len(state.redactions))
        return history, state

    def _follow_log(self) -> tuple[History, State]:
        with self._guard:
            history = self.log.read()
            is_new = history is not self._replay.history
            has_grown = len(history.entries) > (0 if is_new else self._replay.replayer.state.length)
            if has_grown and history.entries[-1].id not in self.own_entries:
                self.folder.refuse_links()  # the pull that brought entries may have brought a link
            if is_new:
                self._replay = CachedReplay(self.log)
                self.forget_snapshots()
            return history, self._replay.replayer.follow(history)

    @contextmanager
    def redacting(self) -> Iterator[None]:
        """Let this thread read a redaction that it is still carrying out."""
        self._redacting_threads.append(get_ident())
        try:
            yield
        finally:
            self._redacting_threads.remove(get_ident())

    def state(self) -> State:
        return self.read()[1]

    def state_at(self, entry: Entry) -> State:
        """The state that an entry's author saw, over the data files as redaction has left them."""
        now, replay = self.state(), self._replay
        position = replay.history.position[entry.id]
        then = self._states_at.get((replay, position), lambda: replay.seen_by(position, len(now.redactions)))
        if entry.format == 1:  # a merge exposed nothing then, and a release keeps its numbers
            then = replace(then, moves=[move for move in then.moves if move.how != "merge"])
        return replace(then, rewrites=now.rewrites, redacted=now.redacted)

    def version(self) -> tuple[str, ...]:
        """A value that changes whenever anyone adds to the log."""
        return self.read()[0].heads

    def is_empty(self) -> bool:
        """Whether there are neither runs nor a table of cases."""
        state = self.state()
        has_cases = any(item.event.listed for item in state.imports)
        return not has_cases and all(run.status == "removed" for run in state.runs.values())

    def require_workspace(self) -> None:
        if not self.path.exists():
            raise TriageError(f"There is no workspace at {self.path}. {hints.START}")

    def distrust_caches(self) -> None:
        """Make the next read check every entry and data file again."""
        with self._guard:
            self.log.forget()
        self.folder.distrust()

    # Writing

    @contextmanager
    def transaction(self, dry_run: bool = False) -> Iterator[State]:
        """Hold the write lock, so that what is checked against this state is still true when it is recorded.

        A dry run records nothing, so it takes no lock and never waits for a writer.
        """
        self.require_workspace()
        with nullcontext() if dry_run else self.log.locked():
            yield self.state()

    def record(self, event: Event, reason: str = "", propose: bool = False) -> Entry:
        """Append an entry, as a proposal where the policy asks for one. It is on disk when this returns."""
        with self.transaction():
            propose = propose or self._needs_second_author(self, event)
            with self._guard:
                history, state = self._follow_log()
                entry = new_entry(event, reason, self.author, history.heads, propose)
                if not entry.parents:
                    self.folder.create()
                self.own_entries.add(entry.id)
                self.log.append(entry)
                trust_data(self.folder, state, event)
            self._update_fixtures(self, event)
        return entry

    # Snapshots

    def snapshot(self, revision: str = "draft", *, archived: bool = False) -> Snapshot:
        """One revision's cases and scores. The same object is returned until a number can have moved."""
        now = self.state()
        self.require_workspace()
        release = None if revision in ("draft", "original") else self.release_named(revision)
        key = (release[0].id if release else revision, archived)
        kept = self._snapshots.get(key)
        if kept and (kept.now is now or kept.now.scores_like(now)):
            return kept
        if release:
            state = self.state_at(release[0])
            check_data(self.folder, self.database, state, [*entries_in_use(state), release[0]])
            frozen = self.folder.checked(release[1].scores)
        else:
            state, frozen = now if revision == "draft" else now.as_imported(), None
            check_data(self.folder, self.database, state, entries_in_use(state))
        snapshot = Snapshot(revision, state, now, self.corpora, archived, frozen)
        snapshot.memory.reset(KEPT_ANSWERS)
        with self._guard:
            if (meanwhile := self._snapshots.get(key)) and meanwhile.now is now:
                return meanwhile
            others = [item for item in self._snapshots.items() if item[0] != key]
            self._keep_snapshots(dict([*others[-KEPT_REVISIONS:], (key, snapshot)]))
        return snapshot

    def state_after(self, event: Event) -> State:
        """The state as it would be if an event took effect."""
        with self._guard:
            history = self._follow_log()[0]
            return self._replay.replayer.preview(history.with_one_more(new_entry(event, "", "", history.heads)))

    def preview(self, event: Event, archived: bool = False) -> Snapshot:
        """The draft as it would be if an event took effect."""
        state = self.state_after(event)
        check_data(self.folder, self.database, state, entries_in_use(state))
        return Snapshot("draft", state, state, self.corpora, archived)

    def forget_snapshots(self) -> None:
        self._keep_snapshots({})

    def _keep_snapshots(self, kept: dict[tuple[str, bool], Snapshot]) -> None:
        for key, snapshot in self._snapshots.items():
            if kept.get(key) is not snapshot:
                snapshot.memory.reset(0)  # or it would keep the snapshot alive
        self._snapshots = kept

    # Names of revisions

    def revisions(self) -> list[str]:
        """Oldest first. A release goes by its hash where two clones gave out the same name."""
        releases = [release for _, release in self.state().releases]
        aliases = [release.alias for release in releases]
        names = [release.alias if aliases.count(release.alias) == 1 else release.hash[:8] for release in releases]
        return ["original", *names, "draft"]

    def releases_named(self, name: str) -> list[tuple[Entry, ReleaseFrozen]]:
        """The releases that have this name, or whose hash starts with it."""
        found = {
            release.hash: (entry, release)
            for entry, release in self.state().releases
            if release.alias == name or (len(name) >= 4 and release.hash.startswith(name))
        }
        return list(found.values())

    def release_named(self, name: str) -> tuple[Entry, ReleaseFrozen]:
        found = self.releases_named(name)
        if len(found) > 1:
            hashes = listed([f"{release.hash[:8]} (by {entry.author})" for entry, release in found])
            raise TriageError(f"More than one release is called {name}: {hashes}. Give the hash instead.")
        if not found:
            raise UnknownNameError("revision", name, self.revisions())
        return found[0]
