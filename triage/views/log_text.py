"""Log entries in words, from the table of kinds of decision."""

from collections import Counter
from collections.abc import Callable, Sequence

from msgspec.structs import asdict

from triage.decision_kinds import KINDS
from triage.log import events
from triage.log.entries import Entry
from triage.log.state import State
from triage.model import Lens
from triage.text import count, listed
from triage.views.metrics import describe_change

Lookup = Callable[[str], Entry | None]  # an entry by its id


def describe(entry: Entry, lookup: Lookup, state: State) -> str:
    return outcome(describe_event(entry.event, lookup, state), entry.is_proposal)


def outcome(done: str, proposed: bool, dry_run: bool = False) -> str:
    """Words for what was done, changed to say that it was only proposed or only tried."""
    text = f"proposed: {done}" if proposed else done
    return f"would have {text}" if dry_run else text


def describe_event(event: events.Event, lookup: Lookup, state: State) -> str:
    if isinstance(event, events.CasesDecided):
        return describe_changes(event.changes, state)
    return KINDS[event.kind].words.format(event=event, **_details(event, lookup, state))


def describe_changes(changes: Sequence[events.Change], state: State) -> str:
    if len(changes) == 1:
        (change,) = changes
        kind, value = KINDS[change.action], change_value(change, state)
        return f"{kind.words} {change.case}{kind.joint + value if value else ''}"
    done = Counter(words for words, _ in dict.fromkeys((KINDS[one.action].words, one.case) for one in changes))
    return ", ".join(f"{words} {count(number, 'case')}" for words, number in done.items())


def change_value(change: events.Change, state: State) -> str:
    """What a change sets, in a few words."""
    score = "" if change.score is None else f"{change.score:g}"
    run = run_name(state, change.run) + (change.repeat and f" (repeat {change.repeat})")
    return KINDS[change.action].value.format(value=change.value or "", name=change.name, run=run, score=score)


def run_name(state: State, key: str) -> str:
    return state.runs[key].name if key in state.runs else key[:8]


def describe_lens(lens: Lens) -> str:
    parts = [
        lens.metric,
        f"{lens.direction} is better" if lens.direction else "",
        "on the holdout" if lens.holdout else "",
        f"where {lens.where}" if lens.where else "",
        *(f"weight {rule}" for rule in lens.weights),
        f"weight from {lens.weight_field}" if lens.weight_field else "",
        "equal weight per group" if lens.per_group else "",
        f"threshold {lens.threshold}" if lens.threshold else "",
        *(f"cost {rule}" for rule in lens.costs),
        f"mix {listed(lens.mix, 4)}" if lens.mix else "",
        *(f"limit {rule}" for rule in lens.limits),
        "missing results fail" if lens.missing_fails else "",
    ]
    return " · ".join(filter(None, parts)) or "the main metric on every case outside the holdout"


def format_setting(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ",".join(value) if isinstance(value, tuple) else "none" if value is None else str(value)


def _details(event: events.Event, lookup: Lookup, state: State) -> dict[str, str]:
    """What a kind's words need besides the event's own fields."""
    match event:
        case events.IssueSettled():
            target = lookup(event.target)
            what = describe_event(target.event, lookup, state) if target else f"dispute {event.target[:8]}"
            return {"verb": "accepted" if event.accepted else "rejected", "target": what}
        case events.EntryUndone():
            return _undo_details(event, lookup, state)
        case events.FilesImported():
            return _import_details(event)
        case events.RunsChanged():
            return {"runs": listed([run.name for run in event.runs]), "to": event.to and f" to {event.to}"}
        case events.LensChanged():
            return {"change": _lens_change(event)}
        case events.BaselinePinned():
            pinned = f"pinned {run_name(state, event.run)} as the baseline"
            return {"change": pinned if event.run else "unpinned the baseline"}
        case events.PreferenceStated():
            return {"winner": run_name(state, event.winner), "loser": run_name(state, event.loser)}
        case events.PolicyChanged():
            changed = {name: value for name, value in asdict(event.new).items() if value != getattr(event.old, name)}
            return {"settings": ", ".join(f"{name}={format_setting(value)}" for name, value in changed.items())}
        case events.MetricChanged():
            return {"change": describe_change(event)}
        case events.ScorerChanged():
            runs = listed([run_name(state, key) for key in event.runs]) or "every run"
            back = f"went back to the imported scores of {runs}"
            return {"change": f"scores {runs} with {event.scorer}" if event.scorer else back}
        case events.AuditStarted():
            given = sum(len(cases) for _, cases in event.given)
            return {
                "runs": listed([run_name(state, key) for key in event.runs]) or "every run",
                "sample": f"with {count(given, 'result')} said to be a random sample"
                if given
                else f"seed {event.seed}",
            }
        case events.DatasheetEdited():
            return {"sections": listed(list(event.sections))}
        case events.TagRuleChanged():
            added = f"made a rule: failures with {event.where} count as {event.tag}"
            return {"change": added if event.where else f"removed the rules for {event.tag}"}
        case events.ViewSaved():
            return {"verb": "saved" if event.view else "removed"}
        case events.HoldoutSplit():
            return {"held": f"{count(event.groups, 'group')} ({count(event.cases, 'case')})"}
        case events.CasesRevealed() | events.CasesPromoted() | events.CasesRedacted():
            return {"cases": listed(event.cases, 3)}
        case events.HoldoutExported():
            return {"cases": count(event.cases, "holdout case")}
    return {}


def _undo_details(event: events.EntryUndone, lookup: Lookup, state: State) -> dict[str, str]:
    target, undone = lookup(event.target), True
    while target and isinstance(target.event, events.EntryUndone) and (state.accepted(target) or not target.proposed):
        target, undone = lookup(target.event.target), not undone
    what = describe(target, lookup, state) if target else "an unknown entry"
    if target and isinstance(target.event, events.CasesRevealed | events.CasesPromoted | events.HoldoutSplit):
        what += "; the cases count as exposed" if state.accepted(target) or not target.proposed else ""
    return {"verb": "undid" if undone else "redid", "target": what}


def _import_details(event: events.FilesImported) -> dict[str, str]:
    names = listed([run.name for run in event.runs], 3)
    return {
        "verb": "replenished the holdout with" if event.replenish else "updated" if event.update else "imported",
        "what": f"{count(event.result_count, 'result')} of {names}" if event.runs else count(event.case_count, "case"),
        "files": listed([source.name for source in event.sources], 3),
        "exposed": f"; exposed {count(len(event.unsealed), 'holdout case')}" if event.unsealed else "",
    }


def _lens_change(event: events.LensChanged) -> str:
    if event.new and event.adds:
        return f"added the lens {event.new.name} as the default: {describe_lens(event.new)}"
    if event.new and event.default:
        return f"made {event.new.name} the default lens"
    if event.new:
        return f"{'changed' if event.old else 'added'} the lens {event.new.name}: {describe_lens(event.new)}"
    return f"removed the lens {event.old.name if event.old else ''}"
