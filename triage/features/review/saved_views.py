"""Saved views, and where the last review stopped."""

from contextlib import suppress

import msgspec
from msgspec.structs import replace

from triage.errors import TriageError, UnknownNameError
from triage.features.receipts import record_with_receipt
from triage.features.review.queue_builders import QUEUES
from triage.features.review.queues import open_queue
from triage.files import replacing
from triage.log import events
from triage.model import View
from triage.records.decisions import Receipt
from triage.records.review import ReviewPlace
from triage.repository import Repository
from triage.store.schema import METRIC


def list_queues(repo: Repository) -> dict[str, str]:
    saved = {
        name: " ".join(filter(None, [view.queue, *view.runs, view.where])) for name, view in list_views(repo).items()
    }
    return {name: holds for name, (_, holds) in QUEUES.items()} | saved


def list_views(repo: Repository) -> dict[str, View]:
    return dict(repo.state().views)


def save_view(repo: Repository, name: str, view: View) -> Receipt:
    """Record a view under a name, once it has been seen to open."""
    if not name.strip() or name.strip() in QUEUES:
        raise TriageError("That name is empty, or a built-in queue has it. Choose another.")
    open_queue(repo, view)
    return record_with_receipt(
        repo, events.ViewSaved(name.strip(), replace(view, where=""), events.redactable(view.where))
    )


def remove_view(repo: Repository, name: str) -> Receipt:
    if name not in list_views(repo):
        raise UnknownNameError("view", name, list_views(repo))
    return record_with_receipt(repo, events.ViewSaved(name, None))


def remember_place(repo: Repository, place: ReviewPlace) -> None:
    with suppress(OSError), replacing(repo.folder.cache / "place.json") as draft:
        draft.write_bytes(msgspec.json.encode(place))


def resume(repo: Repository) -> ReviewPlace:
    """The remembered place if its queue still opens, or else the queue to start with."""
    with suppress(OSError, msgspec.DecodeError, TriageError):
        place = msgspec.json.decode((repo.folder.cache / "place.json").read_bytes(), type=ReviewPlace)
        open_queue(repo, place.view)
        # The suspects are sorted anew by what has been decided, so the best unread one is at the top.
        return ReviewPlace(place.view, "") if place.view.queue == "suspects" else place
    snapshot = repo.snapshot()
    if snapshot.runs and not snapshot.corpus.results.having(METRIC + snapshot.corpus.main_metric.name):
        return ReviewPlace(View("ungraded"), "")
    can_vote = len(snapshot.runs) > 2 and snapshot.corpus.results.having("output")
    has_labels = "reference" in snapshot.cases.columns
    return ReviewPlace(View("suspects" if can_vote and has_labels else "failures"), "")
