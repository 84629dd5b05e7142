"""Reading and changing what metrics mean: direction, range, pass mark, and which is the main one."""

from math import inf, isfinite
from typing import Literal

from msgspec.structs import replace

from triage.answers import Answers, as_typed
from triage.errors import TriageError
from triage.features.receipts import record_with_receipt
from triage.log import events
from triage.log.settings import disputed_settings
from triage.records.decisions import Receipt
from triage.records.metrics import MetricDefinition
from triage.repository import Repository
from triage.revisions.snapshot import Snapshot
from triage.scoring.statistics import of_values, parse_target
from triage.store.results import span
from triage.views import hints, receipt_text


def list_metrics(repo: Repository, revision: str = "draft") -> list[MetricDefinition]:
    return definitions_in(repo.snapshot(revision))


def definitions_in(snapshot: Snapshot) -> list[MetricDefinition]:
    """The main metric, then the other imported ones, then those that a lens or a setting has triage work out."""
    main = snapshot.corpus.main_metric.name
    names = sorted(snapshot.kept_metrics, key=lambda name: name != main)
    return [definition_in(snapshot, name) for name in names]


def set_metric(
    repo: Repository,
    name: str,
    direction: Literal["", "higher", "lower"] = "",
    ends: tuple[float, float] | Literal["none"] | None = None,
    pass_mark: float | Literal["none"] | None = None,
    main: bool = False,
    reason: str = "",
) -> Receipt:
    """Record a change to a metric's definition, unless its scores or its pass mark would not fit."""
    if not (direction or ends or pass_mark is not None or main):
        raise TriageError(hints.SAY_WHAT_TO_SET)
    cleared: list[Literal["range", "pass mark"]] = []
    if isinstance(ends, str):
        ends, cleared = None, ["range"]
    if isinstance(pass_mark, str):
        pass_mark, cleared = None, [*cleared, "pass mark"]
    Answers(range=ends).checked()
    if pass_mark is not None and not isfinite(pass_mark):
        raise TriageError(hints.PASS_TAKES_NUMBER)
    with repo.transaction() as state:
        before = repo.snapshot(archived=True)
        _refuse_statistic(before, name)
        name = before.corpus.metric(name).name
        if main and name not in before.corpus.metrics:
            raise TriageError(
                f"{name} is not a column of any import, so it cannot be the main metric. {hints.add_default_lens(name)}"
            )
        event = events.MetricChanged(name, direction, ends, pass_mark, main, tuple(cleared))
        after = repo.preview(event, archived=True)
        _refuse_misfits(after, event)
        was, now = ((one.corpus.metric(name), one.definition(name)) for one in (before, after))
        if was == now and after.corpus.main_metric == before.corpus.main_metric and not disputed_settings(state):
            return Receipt("", receipt_text.NOTHING_CHANGED)
        return record_with_receipt(repo, event, reason)


def definition_in(snapshot: Snapshot, name: str) -> MetricDefinition:
    """A metric's definition in one revision, as it is shown to users."""
    metric, declared = snapshot.definition(name), snapshot.corpus.metric(name)
    found = MetricDefinition(
        name,
        metric.kind,
        "lower" if metric.lower_is_better else "higher",
        metric.low,
        metric.high,
        metric.pass_mark,
        main=name == snapshot.corpus.main_metric.name,
        assumed=metric.high not in (None, declared.high),
    )
    return replace(found, direction=None, pass_mark=declared.pass_mark) if metric.direction_unknown else found


def _refuse_statistic(snapshot: Snapshot, name: str) -> None:
    """A figure such as `roc_auc` belongs to a whole run, so it has no definition to change."""
    if parse_target(name, snapshot.corpus.metrics).statistic is not of_values.MEAN:
        problem = f"{name} is worked out over a whole run, so it has no settings and cannot be the main metric."
        raise TriageError(f"{problem} {hints.add_default_lens(name)}")


def _refuse_misfits(after: Snapshot, event: events.MetricChanged) -> None:
    """The scores and the pass mark must lie in the range."""
    metric = after.corpus.metric(event.metric)
    low, high = -inf if metric.low is None else metric.low, inf if metric.high is None else metric.high
    ends = f"{as_typed(low)}..{as_typed(high)}"
    if event.range:
        # A refusal must not tell where a sealed case's number lies.
        lowest, highest = span(after.content.without_sealed(metric.name, after.scores(metric.name)))
        if lowest < low or highest > high:
            raise TriageError(
                f"{metric.name} has values from {lowest:g} to {highest:g}, which do not fit {ends}. Give a wider range."
            )
    if metric.pass_mark is not None and not low <= metric.pass_mark <= high:
        raise TriageError(
            f"The pass mark {as_typed(metric.pass_mark)} is outside {metric.name}'s range, {ends}. "
            f"{hints.FIT_PASS_AND_RANGE}"
        )
