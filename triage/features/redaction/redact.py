"""Removing a case's content from the workspace for good.

New data files are written first, then one entry, and only then is anything old removed. Whoever next reads the log
finishes a redaction that a crash cut short, or that a merge or a pull brought in.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from math import isnan
from pathlib import Path

import numpy as np

from triage.errors import NeedsConfirmationError, TriageError
from triage.features.holdout.fixtures import write_fixtures
from triage.features.receipts import need_reason
from triage.features.redaction import erasure, identifiers, typed_text
from triage.features.redaction.remains import with_remains
from triage.features.releases.freeze import list_releases, rewrite_releases
from triage.log import events
from triage.log.entries import Entry
from triage.log.history import History
from triage.log.redactions import (
    blanked_digests,
    cases_discussed,
    data_files,
    imported_files,
    needs_repeating,
    rival_copies,
)
from triage.log.state import State
from triage.model import Cases, case_ids
from triage.records.decisions import Mention, Receipt
from triage.repository import Repository
from triage.revisions.adjustments import basis_of, needing_text, rescored
from triage.revisions.data_checks import check_data
from triage.store.rescoring import Cells
from triage.text import count, listed
from triage.views import hints, receipt_text


def redact(repo: Repository, cases: Cases, reason: str, *, yes: bool = False, keep: Sequence[str] = ()) -> Receipt:
    """Erase the text of cases from the data files, the log and the releases.

    It blanks the `mentions` too, but for those in the entries `keep` that only share a name or number.
    """
    ids = case_ids(cases)
    need_reason(reason, "A redaction")
    repo.require_workspace()
    _refuse_unknown(repo, ids)
    list_releases(repo)  # a damaged manifest is better met now than halfway
    if not yes:
        raise NeedsConfirmationError(f"This erases the text of {count(len(ids), 'case')} for good. {hints.CONFIRM}")
    with repo.transaction(), _erasing(repo):
        entry, others = _erase(repo, ids, reason, {repo.read()[0].find(prefix).id for prefix in keep})
        _remove_old_text(repo)
        _remove_local_copies(repo)
    return Receipt(entry.id, receipt_text.redacted(len(ids), others))


def list_mentions(repo: Repository, cases: Cases) -> list[Mention]:
    """What else `redact` would blank. Nothing is shown for sealed cases, since a match would confirm their text."""
    ids = case_ids(cases)
    repo.require_workspace()
    _refuse_unknown(repo, ids)
    history, snapshot = repo.read()[0], None if repo.is_empty() else repo.snapshot()

    def any_sealed(some: Collection[str]) -> bool:
        return snapshot is not None and not snapshot.content.shows(snapshot.marked(some)).all()

    if any_sealed(ids):
        return []
    content, kept = _content_of(repo, set(ids))
    others = typed_text.typed_texts(history, set(ids), kept)[1]
    found = _mentioning(repo, {str(text) for _, text in others}, ids, content, kept)
    return [
        Mention(entry.id, entry.author, str(text), found[str(text)])
        for entry, text in others
        if str(text) in found and not any_sealed(cases_discussed(history, entry.event))
    ]


def _mentioning(
    repo: Repository, typed: set[str], ids: list[str], content: set[str], kept: set[str]
) -> dict[str, list[str]]:
    """The texts that quote `content`, or share rare names or numbers with it, each with those that it shares."""
    quotations = typed_text.quoting(typed, content)
    shared = identifiers.shared_identifiers(typed - quotations, content)
    # These stay in the workspace anyway.
    common = identifiers.terms_in([*ids, *kept, *(run.name for run in repo.state().runs.values())])
    if terms := set[str]().union(*shared.values()) - common:
        common |= identifiers.common_terms(repo.database, _imported_paths(repo), set(ids), terms)
    rare = {text: sorted(names - common) for text, names in shared.items() if names - common}
    return rare | {text: [] for text in quotations}


@contextmanager
def _erasing(repo: Repository) -> Iterator[None]:
    with repo.log.locked(), repo.redacting():
        try:
            yield
        except BaseException:
            repo.log.forget()  # text may be blank in memory and not yet on disk
            raise


def _imported_paths(repo: Repository) -> list[tuple[Path, Path | None]]:
    (history, state), checked = repo.read(), repo.folder.checked
    check_data(repo.folder, repo.database, state, history.entries)
    return [
        (checked(cases), checked(results) if results else None) for cases, results in imported_files(history, state)
    ]


def _refuse_unknown(repo: Repository, ids: list[str]) -> None:
    """Refuse ids that no import has.

    Cases of undone imports and removed runs count, since their text is still here.
    """
    database = repo.database
    known = {case for path, _ in _imported_paths(repo) for case in erasure.rows_of(database, path, ids).values()}
    if not ids:
        raise TriageError("Name at least one case to redact.")
    if unknown := [repr(case) for case in ids if case not in known]:
        raise TriageError(f"There is no case {listed(unknown)}. {hints.LIST_CASES}")


def _erase(repo: Repository, ids: list[str], reason: str, keep: Collection[str] = ()) -> tuple[Entry, list[str]]:
    """Record the redaction. Also returns the entries that lose text which was not about the cases."""
    history = repo.read()[0]
    content, kept = _content_of(repo, set(ids))
    about, others = typed_text.typed_texts(history, set(ids), kept)
    found = _mentioning(repo, {reason, *(str(text) for _, text in others)}, ids, content, kept)
    others = [
        (entry, text) for entry, text in others if str(text) in found and not (entry.id in keep and found[str(text)])
    ]
    blanked = tuple(dict.fromkeys(text.digest for _, text in (*about, *others)))
    event = events.CasesRedacted(
        tuple(ids), _rewrite_files(repo, ids, kept), blanked, tuple(_scores_to_keep(repo, ids))
    )
    draft = None if repo.is_empty() else repo.snapshot(archived=True)
    event = with_remains(event, repo.database, _imported_paths(repo), kept, draft)
    recorded = repo.record(event, "[the reason quoted the case]" if reason in found else reason)
    return recorded, list(dict.fromkeys(entry.id for entry, _ in others))


def _content_of(repo: Repository, ids: set[str]) -> tuple[set[str], set[str]]:
    """The cases' texts: those that must go, and the labels that stay."""
    history, database, pairs = repo.read()[0], repo.database, _imported_paths(repo)
    rules, content = typed_text.rules_in(history), typed_text.typed_values(history, ids)
    for cases, results in pairs:
        rows = erasure.rows_of(database, cases, ids)
        for path in filter(None, (cases, results)):
            content |= erasure.texts_in(database, path, rows)
    kept = typed_text.typed_labels_to_keep(history, ids, rules)
    for cases in {cases for cases, _ in pairs}:
        kept |= erasure.labels_to_keep(database, cases, ids, content, rules)
    return content - kept, kept


def _rewrite_files(repo: Repository, ids: list[str], kept: set[str]) -> dict[str, str]:
    """Keep a copy without the cases' text of each file that has some, and say which replaces which."""
    rewrites = {}
    with repo.folder.scratch() as scratch:
        for pair in _imported_paths(repo):
            copies = erasure.blank_import(repo.database, *pair, ids, kept, scratch)
            for old, new in zip(pair, copies, strict=True):
                if old and new and new != old:
                    rewrites[old.stem] = repo.folder.keep(new)
    rivals = {rival: rewrites.get(used, used) for rival, used in rival_copies(*repo.read()).items()}
    return {old: new for old, new in (rivals | rewrites).items() if old != new}


def _scores_to_keep(repo: Repository, ids: list[str]) -> Iterator[events.KeptScore]:
    if repo.is_empty():
        return
    snapshot = repo.snapshot(archived=True)
    cases = dict(zip(snapshot.cases.rows_of(ids).tolist(), ids, strict=True))
    rows = np.array([row for row, case in cases.items() if row >= 0 and case not in snapshot.state.redacted], int)
    for metric in (metric.name for metric in snapshot.corpus.metrics.values() if metric.kind == "score"):
        checked = needing_text(snapshot, metric, rows)
        imported = Cells(checked, snapshot.corpus.results.scores(metric).reshape(-1)[checked])
        changes = Cells.join([imported, *rescored(snapshot, metric)])
        for cell, score in dict(zip(changes.cells.tolist(), changes.scores.tolist(), strict=True)).items():
            run_index, row = divmod(cell, snapshot.size)
            if row in cases:
                result = (cases[row], snapshot.runs[run_index].key, metric)
                yield events.KeptScore(*result, None if isnan(score) else score, basis_of(snapshot, *result))


def _remove_old_text(repo: Repository) -> None:
    """Blank the log, rewrite the releases and empty the old data files.

    Safe to repeat. The log and the old files go last, since they are the sign that work remains.
    """
    history, state = repo.read()
    digests = blanked_digests(history, state)
    _cleared_mark(repo, history, state).unlink(missing_ok=True)  # the cache may have taken the text in since
    for text in events.redactable_texts(tuple(history.entries)):
        if text.digest in digests:
            text.blank()
    repo.forget_snapshots()
    rewrite_releases(repo)
    repo.log.rewrite(repo.folder.cache)
    repo.folder.remove_data_except(data_files(history, state), state.rewrites)


def _remove_local_copies(repo: Repository) -> None:
    """Remove the text from the files that git ignores, which a pull leaves as they are."""
    repo.folder.clear_cache()
    repo.log.torn_path.unlink(missing_ok=True)
    write_fixtures(repo)
    _cleared_mark(repo, *repo.read()).touch()


def _cleared_mark(repo: Repository, history: History, state: State) -> Path:
    return repo.folder.cache / f"cleared-{len(state.redactions)}-{history.entries[state.redactions[-1]].id}"


def finish_redactions(repo: Repository) -> None:
    """Carry out what a crash cut short, or what a merge or a pull brought in."""
    history, state = repo.read()
    if not state.redactions:
        # A commit from before a redaction fills the cache with the text again.
        with suppress(OSError):
            for mark in repo.folder.cache.glob("cleared-*"):
                mark.unlink()
    elif needs_repeating(history, state) or _has_old_text(repo, history, state):
        _catch_up(repo)
    elif not _cleared_mark(repo, history, state).exists():
        with suppress(OSError):  # a read-only workspace can still be read
            _catch_up(repo)


def _has_old_text(repo: Repository, history: History, state: State) -> bool:
    old_files = (old for old in state.rewrites if state.file(old) != old)
    return any(map(repo.folder.has_data, old_files)) or repo.log.has_legible(blanked_digests(history, state))


def _catch_up(repo: Repository) -> None:
    """Finish a redaction. Each step is checked again under the lock, since another process may have taken it."""
    with _erasing(repo):
        if needs_repeating(*repo.read()):
            _erase(repo, list(repo.state().redacted), "applied again after a merge")
        if _has_old_text(repo, *repo.read()):
            _remove_old_text(repo)
        if not _cleared_mark(repo, *repo.read()).exists():
            history, state = repo.read()
            if not all(history.ordered(*pair) for pair in pairwise(state.redactions)):
                rewrite_releases(repo)  # git has run two clones' versions together
            _remove_local_copies(repo)
