"""Each kind of setting: which entries set it, and where its value goes in `State`."""

from typing import Any

from msgspec.structs import asdict, replace

from triage.log import events
from triage.log.entries import Entry
from triage.log.state import MAIN_METRIC, Setting, State, StatedPreference
from triage.model import OVERALL, Metric

_STATUS_AFTER = {"archive": "archived", "remove": "removed", "restore": "active"}


def settings_of_metric(name: str) -> list[Setting]:
    return [Setting("direction", name), Setting("range", name), Setting("pass mark", name)]


def values_set(entry: Entry, state: State) -> dict[Setting, Any]:
    """The settings that an entry gives a value to."""
    match event := entry.event:
        case events.LensChanged():
            return _lens_values(event)
        case events.PolicyChanged():
            # Only what the entry changed, so that undo and merges leave the other settings alone.
            old = asdict(event.old)
            return {Setting("policy", name): value for name, value in asdict(event.new).items() if value != old[name]}
        case events.MetricChanged():
            return _metric_values(event)
        case events.FilesImported():  # one that redefines a metric sets it, just as `triage metric set` does
            changes = map(_metric_values, [*map(_as_change, event.redefined), *filter(None, [event.stated])])
            return {setting: value for values in changes for setting, value in values.items()}
        case events.ScorerChanged():
            exceptions = (run for metric, run in state.scorers if run and metric == event.metric)
            return {Setting("scorer", run, (event.metric,)): event.scorer for run in event.runs or ("", *exceptions)}
        case events.RunsChanged(action="rename"):
            return {Setting("run name", run.key): event.to for run in event.runs}
        case events.RunsChanged():
            return {Setting("run status", run.key): _STATUS_AFTER[event.action] for run in event.runs}
        case events.BaselinePinned():
            return {Setting("baseline"): event.run}
        case events.PreferenceStated():
            pair = tuple(sorted((event.winner, event.loser)))
            return {Setting("preference", about=pair): StatedPreference(entry, event.winner, event.loser)}
        case events.AuditStarted():
            return {Setting("audit", event.metric): event}
        case events.DatasheetEdited():
            return {Setting("datasheet section", key): text for key, text in event.sections.items()}
        case events.ViewSaved():
            return {Setting("view", event.name): event.view and replace(event.view, where=str(event.where or ""))}
        case events.TagRuleChanged(where=None):
            return {Setting("tag rule", about=rule): False for rule in state.tag_rules if rule[0] == str(event.tag)}
        case events.TagRuleChanged() if event.where and event.where.text:  # a redaction ends a rule
            return {Setting("tag rule", about=(str(event.tag), event.where.text)): True}
    return {}


def wider_setting(setting: Setting) -> Setting | None:
    """The setting whose edits set this one too: a run's scorer is also set by the scorer of every run."""
    return setting._replace(name="") if setting.kind == "scorer" and setting.name else None


def comparable(value: Any) -> object:
    """The part of a value on which two edits agree or differ."""
    if isinstance(value, events.RedactableText):
        return str(value)
    return value.winner if isinstance(value, StatedPreference) else value


def put_in_force(state: State, setting: Setting, value: Any) -> None:
    name = setting.name
    match setting.kind:
        case "lens" if value:
            state.lenses[name] = value
        case "lens" if name != OVERALL.name:
            state.lenses.pop(name, None)
            if state.default_lens == name:
                state.default_lens = OVERALL.name
        case "default lens" if value in state.lenses:
            state.default_lens = value
        case "policy":
            state.policy = replace(state.policy, **{name: value})
        case "direction" | "range" | "pass mark" | "main metric":
            state.definitions[setting] = value
        case "scorer":
            (metric,) = setting.about
            if name and value == state.scorers.get((metric, "")):
                state.scorers.pop((metric, name), None)
            else:
                state.scorers[metric, name] = value
        case "run name" if run := state.runs.get(name):
            state.runs[name] = replace(run, name=state.free_run_name(value, name))
        case "run status" if run := state.runs.get(name):
            free = state.free_run_name(run.name, name) if value == "active" else run.name
            state.runs[name] = replace(run, name=free, status=value)
        case "baseline":
            state.baseline = value
        case "preference":
            state.preferences[frozenset(setting.about)] = value
        case "audit":
            state.audits.pop(name, None)
            state.audits[name] = value
        case "datasheet section":
            state.sections[name] = value
        case "view" if value:
            state.views[name] = value
        case "view":
            state.views.pop(name, None)
        case "tag rule":
            tag, where = setting.about
            if not value:
                state.tag_rules = [rule for rule in state.tag_rules if rule != (tag, where)]
            elif (tag, where) not in state.tag_rules:
                state.tag_rules.append((tag, where))


def _lens_values(event: events.LensChanged) -> dict[Setting, Any]:
    if event.new and event.default:
        added = {Setting("lens", event.new.name): event.new} if event.adds else {}
        return {**added, Setting("default lens"): event.new.name}
    lens = event.new or event.old
    return {Setting("lens", lens.name): event.new} if lens else {}


def _metric_values(event: events.MetricChanged) -> dict[Setting, Any]:
    values = (event.direction or None, event.range, event.pass_mark, event.metric if event.main else None)
    given = zip([*settings_of_metric(event.metric), MAIN_METRIC], values, strict=True)
    cleared = dict.fromkeys(Setting(kind, event.metric) for kind in event.cleared)
    return {setting: value for setting, value in given if value is not None} | cleared


def _as_change(metric: Metric) -> events.MetricChanged:
    change = events.MetricChanged(metric.name, pass_mark=metric.pass_mark)
    if not metric.direction_unknown:
        change = replace(change, direction="lower" if metric.lower_is_better else "higher")
    if metric.low is not None and metric.high is not None:
        change = replace(change, range=(metric.low, metric.high))
    return change
