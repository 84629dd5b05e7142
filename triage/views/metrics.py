"""What metrics mean, in words. Features use these sentences, so nothing here imports rich."""

import shlex
from collections.abc import Sequence
from typing import Any

from triage.answers import as_typed
from triage.log.events import MetricChanged
from triage.log.state import MAIN_METRIC, Setting
from triage.records.metrics import MetricDefinition

COLUMNS = ["metric", "better", "range", "passes at", ""]


def command_to_set(metric: str, option: str) -> str:
    return f"`triage metric set {shlex.quote(metric)} {option}`"


def no_direction(metric: str) -> str:
    return (
        f"Nothing says whether a higher or a lower {metric} is better, so no run can lead and no case can fail. "
        f"Say which with {command_to_set(metric, '--direction higher')}, or lower."
    )


def no_pass_mark(metric: str) -> str:
    remedy = command_to_set(metric, "--pass N")
    return f"{metric} has no pass mark, so its failures cannot be counted. Set one with {remedy}."


def guessed_rating(metric: str) -> str:
    remedy = command_to_set(metric, "--range 1..5")
    return f"Only its values suggest that {metric} runs from 1 to 5 and passes at 3. Say so with {remedy}."


def range_outgrown(metric: str, low: float, high: float) -> str:
    remedy = command_to_set(metric, "--range LOW..HIGH")
    return f"{metric} now goes outside {_ends(low, high)}, so that is no longer its range. Give one with {remedy}."


def failing_rule(pass_mark: float | None, high_fails: bool, metric: str = "", is_assumed: bool = False) -> str:
    """What a list of failures holds, for its caption. `metric` is for a caption that names another."""
    if pass_mark is None:
        return "no pass mark: worst first"
    subject = f" when {metric} is" if metric else ""
    return f"fails{subject} {'above' if high_fails else 'below'} {as_typed(pass_mark)}{' (assumed)' * is_assumed}"


def describe_change(change: MetricChanged) -> str:
    parts = [
        f"{change.direction} is better" if change.direction else "",
        f"range {_ends(*change.range)}" if change.range else "",
        "" if change.pass_mark is None else f"pass mark {as_typed(change.pass_mark)}",
        *(f"no {part}" for part in change.cleared),
        "the main metric" if change.main else "",
    ]
    return f"defined {change.metric}: {', '.join(filter(None, parts))}"


def describe_setting(setting: Setting, value: Any) -> str:
    """One side of a dispute about a metric."""
    if setting == MAIN_METRIC:
        return f"made {value} the main metric"
    if value is None:
        return f"cleared the {setting.kind} of {setting.name}"
    if setting.kind != "direction":
        value = _ends(*value) if setting.kind == "range" else as_typed(value)
    return f"set the {setting.kind} of {setting.name} to {value}"


def metric_row(metric: MetricDefinition) -> list[str]:
    """The cells under `COLUMNS`."""
    remarks = ["main"] if metric.main else []
    if metric.kind == "measure":
        remarks.append("measure")
    return [metric.name, metric.direction or "unknown", _range(metric), _passing(metric), ", ".join(remarks)]


def describe_metric(metric: MetricDefinition) -> str:
    parts = [
        f"{metric.direction} is better" if metric.direction else "direction unknown",
        "no range" if metric.low is None and metric.high is None else f"range {_range(metric)}",
        "no pass mark" if metric.pass_mark is None else f"passes at {_passing(metric)}",
    ]
    return ", ".join(parts)


def definition_changes(before: Sequence[MetricDefinition], after: Sequence[MetricDefinition]) -> list[str]:
    """A sentence for each metric that two revisions define differently."""
    earlier, sentences = {metric.name: metric for metric in before}, []
    old_main = next((metric.name for metric in before if metric.main), "")
    for new in after:
        if new.main and old_main not in ("", new.name):
            sentences.append(f"The main metric changed from {old_main} to {new.name}.")
        old = earlier.get(new.name, new)
        if (old.direction, old.low, old.high, old.pass_mark) != (new.direction, new.low, new.high, new.pass_mark):
            was, now = describe_metric(old), describe_metric(new)
            sentences.append(f"The definition of {new.name} changed. Was: {was}. Now: {now}.")
    return sentences


def _ends(low: float, high: float) -> str:
    return f"{as_typed(low)} to {as_typed(high)}"


def _range(metric: MetricDefinition) -> str:
    if metric.low is None:
        return "none" if metric.high is None else f"up to {as_typed(metric.high)}"
    if metric.high is None:
        return f"from {as_typed(metric.low)}"
    ends = _ends(metric.low, metric.high)
    return f"{ends} (assumed)" if metric.assumed else ends


def _passing(metric: MetricDefinition) -> str:
    if metric.pass_mark is None:
        return "none"
    is_at_end = metric.pass_mark == (metric.low if metric.direction == "lower" else metric.high)
    if is_at_end or not metric.direction:
        return as_typed(metric.pass_mark)
    return f"{as_typed(metric.pass_mark)} or {'less' if metric.direction == 'lower' else 'more'}"
