"""Removing a case's content from the workspace for good."""

import re
from collections import Counter
from collections.abc import Iterator
from math import isnan

from triage.errors import NeedsConfirmationError
from triage.log import events
from triage.log.entries import Entry
from triage.log.history import History
from triage.log.state import State
from triage.store.database import texts
from triage.store.engine import ident, parquet
from triage.store.rescoring import Cells
from triage.store.schema import FIELD
from triage.text import count
from triage.workspace.basis import Receipt
from triage.workspace.core import need_reason
from triage.workspace.deciding import Cases, case_ids
from triage.workspace.erasure import blank_import, text_columns
from triage.workspace.releases import Releasing
from triage.workspace.trail import cases_in

OUT_OF_REACH = (
    "Redaction cannot reach the files that you imported, exports and reports, git history, other clones, "
    "other cases that hold the same text, or the filters in lenses."
)
CATEGORY = 5  # a label that this many other cases have is a category, not this case's content
QUOTE = 24  # characters in a row that make typed text a quotation
WORD = 8  # and the shortest whole value, or word with a digit or @ in it, that does


class Redacting(Releasing):
    _checked_for: tuple[History, int] | None = None

    def redact(self, cases: Cases, reason: str, *, yes: bool = False) -> Receipt:
        """Keeps each case's id and scores, and the reason. It cannot be undone, so it needs `yes`."""
        ids = case_ids(cases)
        need_reason(reason, "A redaction")
        with self._writing():
            self._snapshot().rows(ids)
            if not yes:
                raise NeedsConfirmationError(
                    f"This erases the text of {count(len(ids), 'case')} for good. Go on with --yes."
                )
            entry = self._erase(ids, reason)
        return Receipt(entry.id, f"redacted {count(len(ids), 'case')}. {OUT_OF_REACH}")

    def _erase(self, ids: list[str], reason: str) -> Entry:
        """New files first, then the entry, then the removal of the old: a crash at any point is finished on opening."""
        history, state = self._read()
        database, folder = self._corpora.database, self._folder
        pairs = list(dict.fromkeys(_file_pairs(history, state)))
        values = self._texts_of(pairs, ids)
        kept = self._categories(pairs, ids, values)
        blanked = _typed_about(history, set(ids), values - kept, kept)
        rewrites: dict[str, str] = {}
        with folder.scratch() as scratch:
            for pair in pairs:
                paths = folder.checked(pair[0]), folder.checked(pair[1]) if pair[1] else None
                for old, path, new in zip(pair, paths, blank_import(database, *paths, ids, kept, scratch), strict=True):
                    if old and new and new != path and (name := folder.keep(new)) != old:
                        rewrites[old] = name
        # Where two clones rewrote one file, both copies give way to the one made here.
        for original, rewrite in _all_rewrites(history, state):
            survivor = state.file(original)
            if state.file(rewrite) != survivor:
                rewrites[state.file(rewrite)] = rewrites.get(survivor, survivor)
        rewrites = {old: new for old, new in rewrites.items() if old != new and old not in rewrites.values()}
        self._checked_for = (history, len(state.redactions) + 1)
        quoted = _quotes(reason, values - kept)
        event = events.Redact(tuple(ids), rewrites, tuple(blanked), tuple(self._scores_to_keep(ids)))
        entry = self._record(event, "[the reason quoted the case]" if quoted else reason)
        self._finish()
        return entry

    def _texts_of(self, pairs: list[tuple[str, str | None]], ids: list[str]) -> set[str]:
        database, found = self._corpora.database, set[str]()
        for cases, results in pairs:
            rows = f"SELECT row FROM {parquet(self._folder.checked(cases))} WHERE case_id IN (SELECT id::VARCHAR FROM erased)"
            for path in (self._folder.checked(name) for name in (cases, results) if name):
                if columns := ", ".join(map(ident, text_columns(database, path))):
                    for row in database.rows(
                        f"SELECT {columns} FROM {parquet(path)} WHERE row IN ({rows})",
                        tables={"erased": {"id": texts(ids)}},
                    ):
                        found.update(
                            text for value in row for text in (value if isinstance(value, list) else [value]) if text
                        )
        acts = (act for case in ids for act in self._state().acts.get(case, ()))
        return found | {act.text for act in acts if act.change.action in ("correct", "add", "field") and act.text}

    def _categories(self, pairs: list[tuple[str, str | None]], ids: list[str], values: set[str]) -> set[str]:
        """The values that stay, so that weights and classes in releases keep their numbers."""
        database, state, kept = self._corpora.database, self._state(), set[str]()
        weighing = {lens.weight_field for entry, _ in state.releases for lens in self._state_at(entry).lenses.values()}
        tables = {
            "erased": {"id": texts(ids)},
            "wanted": {"text": texts([value for value in values if len(value) <= 200])},
        }
        for path in {self._folder.checked(cases) for cases, _ in pairs}:
            for name in text_columns(database, path):
                if name == "reference" or name.startswith(FIELD):
                    value, fewest = (
                        "reference[1]" if name == "reference" else ident(name),
                        CATEGORY * (name.removeprefix(FIELD) not in weighing),
                    )
                    query = f"""SELECT {value} AS value FROM {parquet(path)} WHERE value IN (SELECT text::VARCHAR FROM wanted)
                                GROUP BY value HAVING count_if(case_id NOT IN (SELECT id::VARCHAR FROM erased)) >= {fewest}"""
                    kept.update(value for (value,) in database.rows(query, tables=tables))
        set_elsewhere = Counter(act.text for (_, case), act in state.fields.items() if case not in ids)
        return kept | {value for value in values if set_elsewhere[value] >= CATEGORY}

    def _scores_to_keep(self, ids: list[str]) -> Iterator[events.Kept]:
        snapshot = self._snapshot(archived=True)
        cases = dict(zip(snapshot.cases.rows_of(ids).tolist(), ids, strict=True))
        for metric in snapshot.corpus.metrics:
            changes = Cells.join(snapshot.adjustments(metric))
            for cell, score in dict(zip(changes.cells.tolist(), changes.scores.tolist(), strict=True)).items():
                line, row = divmod(cell, snapshot.size)
                if row in cases:
                    yield events.Kept(cases[row], snapshot.runs[line].key, metric, None if isnan(score) else score)

    def _finish(self) -> None:
        """Remove what the redactions in the log say is gone. Safe to repeat."""
        history, state = self._read()
        self._folder.clear_cache()
        self._log.torn_path.unlink(missing_ok=True)
        self._folder.fixtures.unlink(missing_ok=True)
        with self._guard:
            for text in _still_typed(history, state, []):
                text.blank()
            self._log.rewrite(self._folder.cache)
            self._snapshots = {}
        history, state = self._read()
        self._checked_for = (history, len(state.redactions))
        self._sync_fixtures()
        self._write_datasheets()
        needed = {state.file(name) for entry in history.entries for name in files_of(entry)}
        for path in self._folder.data.iterdir():
            if path.stem not in needed:
                path.unlink()

    def _state(self) -> State:
        history, state = self._read()
        if not state.redactions or self._checked_for == (history, len(state.redactions)):
            return state
        self._checked_for = (history, len(state.redactions))
        try:
            if _unreached(history, state) or self._unfinished(history, state):
                with self._log.locked():
                    history, state = self._read()
                    self._checked_for = (history, len(state.redactions))
                    if _unreached(history, state):
                        self._erase(list(state.redacted), "applied again after a merge")
                    else:
                        self._finish()
        except BaseException:
            self._checked_for = None
            raise
        return self._read()[1]

    def _unfinished(self, history: History, state: State) -> bool:
        old_files = (self._folder.location(old) for old in state.rewrites if state.file(old) != old)
        return any(path.exists() for path in old_files) or bool(_still_typed(history, state, self._log.repeats))


def files_of(entry: Entry) -> list[str]:
    match event := entry.event:
        case events.Import():
            return [name for name in (event.cases, event.results, event.held, event.changed) if name]
        case events.Split():
            return [event.held]
        case events.Release():
            return [event.scores, event.records]
    return []


def _file_pairs(history: History, state: State) -> Iterator[tuple[str, str | None]]:
    """Undone imports too: their files are still here."""
    for entry in history.entries:
        if isinstance(event := entry.event, events.Import):
            yield state.file(event.cases), event.results and state.file(event.results)


def _redactions(history: History, state: State) -> list[events.Redact]:
    return [
        event for position in state.redactions if isinstance(event := history.entries[position].event, events.Redact)
    ]


def _all_rewrites(history: History, state: State) -> list[tuple[str, str]]:
    return [pair for event in _redactions(history, state) for pair in event.rewrites.items()]


def _still_typed(history: History, state: State, repeats: list[Entry]) -> list[events.Typed]:
    digests = {digest for event in _redactions(history, state) for digest in event.blanked}
    typed = events.typed_in((*history.entries, *repeats)) if digests else ()
    return [text for text in typed if text.text is not None and text.digest in digests]


def _unreached(history: History, state: State) -> bool:
    """Whether a merge brought an import, redaction or decision that the latest redaction of a case did not see."""
    latest = {
        case: position
        for position, event in zip(state.redactions, _redactions(history, state), strict=True)
        for case in event.cases
    }
    return any(
        not history.saw(position, redaction) and not history.saw(redaction, position)
        for position, entry in enumerate(history.entries)
        if isinstance(entry.event, events.Import | events.Redact) or not latest.keys().isdisjoint(cases_in(entry))
        for redaction in set(latest.values())
    )


def _typed_about(history: History, ids: set[str], content: set[str], kept: set[str]) -> Iterator[str]:
    """The digests of what was typed about the cases, or quotes them."""
    for entry in history.entries:
        about = {
            text.digest
            for change in getattr(entry.event, "changes", ())
            if change.case in ids
            for text in events.typed_in(change)
        }
        if (
            entry.reason
            and not isinstance(entry.event, events.Redact)
            and (cases := cases_in(entry))
            and ids.issuperset(cases)
        ):
            about.add(entry.reason.digest)
        for text in events.typed_in(entry):
            if (
                text.text is not None
                and text.text not in kept
                and (text.digest in about or _quotes(text.text, content))
            ):
                yield text.digest


def _quotes(typed: str, content: set[str]) -> bool:
    telling = [
        word
        for word in re.findall(r"[\w@.+-]*\w", typed)
        if len(word) >= WORD and (word.isupper() or not word.replace("-", "").isalpha())
    ]
    pieces = [*telling, *(typed[start : start + QUOTE] for start in range(len(typed) - QUOTE + 1))]
    return any((len(text) >= WORD and text in typed) or any(piece in text for piece in pieces) for text in content)
