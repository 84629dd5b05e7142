"""The two sides of a dispute, in words."""

from typing import Any

from msgspec.structs import asdict

from triage.log import events
from triage.log.state import Dispute, Edit, Imported, Setting, State
from triage.text import count, one_line
from triage.views.log_text import describe_changes, describe_event, describe_lens, format_setting, run_name
from triage.views.metrics import describe_setting


def sides(dispute: Dispute, state: State, imported: list[str]) -> tuple[str, str]:
    """The older and the newer side of a dispute about a case. `imported` is its reference in the latest import."""
    decided = [f"{act.entry.author} {describe_changes([act.change], state)}" for act in dispute.acts]
    if not decided:
        label = f"the label {one_line(' or '.join(imported))}" if imported else "another label"
        return _correction(dispute.case, state), f"{dispute.entry.author} imported {label} for {dispute.case}"
    older, newer = decided if len(decided) == 2 else ["someone else left it as it was", *decided]
    return older, newer


def _correction(case: str, state: State) -> str:
    correction = state.corrections.get(case)
    acts = [act for act in state.acts.get(case, ()) if correction and act.entry.id == correction.entry_id]
    return f"{acts[-1].entry.author} {describe_changes([acts[-1].change], state)}" if acts else "the local correction"


def describe_edit(edited: Setting, edit: Edit, state: State) -> str:
    """One side of a dispute about a setting."""
    return f"{edit.entry.author} {_what_was_set(edited, edit.value, state)}"


def describe_import(item: Imported, state: State) -> str:
    """One side of a dispute between imports. Both often read a file of the same name, so it has the entry's id."""
    return f"{item.entry.author} {_as_logged(item.event, state)} ({item.entry.id[:8]})"


def _what_was_set(setting: Setting, value: Any, state: State) -> str:
    name = setting.name
    match setting.kind:
        case "lens" | "view" if value is None:
            return f"removed the {setting.kind} {name}"
        case "lens":
            return f"set the lens {name} to {describe_lens(value)}"
        case "default lens":
            return f"made {value} the default lens"
        case "policy":
            return f"set {name.replace('_', '-')}={format_setting(value)}"
        case "scorer":
            runs = run_name(state, name) if name else "every run"
            return f"took {setting.about[0]} of {runs} from {value or 'the imported scores'}"
        case "run name":
            return f"renamed a run to {value}"
        case "run status":
            return f"{'restored' if value == 'active' else value} {run_name(state, name)}"
        case "baseline":
            return _as_logged(events.BaselinePinned(value), state)
        case "preference":
            return _as_logged(value.entry.event, state)
        case "audit":
            return _as_logged(value, state) + (value.lens and f", under the lens {value.lens}")
        case "datasheet section":
            return f'wrote "{value}" under {name} in the datasheet'
        case "view":
            parts = (f"{part}={format_setting(given)}" for part, given in asdict(value).items() if given)
            return f"saved the view {name} with {' '.join(parts)}"
        case "tag rule":
            tag, where = setting.about
            return f"{'made' if value else 'removed'} the rule that failures with {where} count as {tag}"
    return describe_setting(setting, value)


def _as_logged(event: events.Event, state: State) -> str:
    return describe_event(event, lambda _: None, state)


def resolution(older: str, newer: str) -> str:
    return f"{newer}, against {older}"


def evidence(older: str, newer: str) -> str:
    return f"Two decisions disagree. Accept takes: {newer}. Reject keeps: {older}."


def evidence_of_imports(overruled: str, in_force: str, differing: int, sealed: int) -> str:
    known = [f"differ on {count(differing, 'case')}"] if differing else []
    unknown = [f"may differ on {count(sealed, 'sealed case')}"] if sealed else []
    clash = " and ".join(known + unknown) or "were settled both ways"
    return f"Two imports {clash}. Accept takes: {in_force}. Reject undoes all of that, and keeps: {overruled}."
