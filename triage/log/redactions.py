"""What the log says about data files and redactions."""

from collections import defaultdict

from triage.log import events
from triage.log.history import History
from triage.log.state import State

Pair = tuple[str, str | None]  # an import's file of cases, and its file of results


def data_files(history: History, state: State) -> list[str]:
    """Every file that the log needs, as redaction has left it. Undone entries count: they can be redone."""
    names: list[str | None] = []
    for position in history.other_kinds:
        match event := history.entries[position].event:
            case events.FilesImported():
                names += [event.cases, event.results, event.held, event.changed, event.spared]
            case events.HoldoutSplit():
                names.append(event.held)
            case events.ScorerChanged():
                names.append(event.scores)
            case events.ReleaseFrozen():
                names += [event.scores, event.records]
    return list(dict.fromkeys(state.file(name) for name in names if name))


def imported_files(history: History, state: State) -> list[Pair]:
    others = (history.entries[position].event for position in history.other_kinds)
    imports = (event for event in others if isinstance(event, events.FilesImported))
    return list(dict.fromkeys((state.file(one.cases), one.results and state.file(one.results)) for one in imports))


def redactions(history: History, state: State) -> dict[int, events.CasesRedacted]:
    found = {position: history.entries[position].event for position in state.redactions}
    return {position: event for position, event in found.items() if isinstance(event, events.CasesRedacted)}


def blanked_digests(history: History, state: State) -> set[str]:
    return {digest for event in redactions(history, state).values() for digest in event.blanked}


def rival_copies(history: History, state: State) -> dict[str, str]:
    """Where two clones each rewrote a file: the copy that is not in use, and the one that is."""
    rewrites = (pair for event in redactions(history, state).values() for pair in event.rewrites.items())
    return {state.file(new): state.file(old) for old, new in rewrites if state.file(new) != state.file(old)}


def needs_repeating(history: History, state: State) -> bool:
    """Whether a merge brought files or typed text that the redaction of some case never met."""
    if not history.concurrent:
        return False
    by_case: dict[str, tuple[int, ...]] = defaultdict(tuple)
    for position, redaction in redactions(history, state).items():
        for case in redaction.cases:
            by_case[case] += (position,)
    for_every_case = set(by_case.values())
    for position in sorted(set[int]().union(*map(history.unordered_with, state.redactions))):
        entry = history.entries[position]
        if isinstance(entry.event, events.FilesImported):
            needed = for_every_case
        else:
            needed = {by_case[case] for case in cases_discussed(history, entry.event) if case in by_case}
        if not all(any(history.ordered(position, one) for one in positions) for positions in needed):
            return True
    return bool(rival_copies(history, state))


def cases_discussed(history: History, event: events.Event) -> set[str]:
    """The cases that an entry's reason is about."""
    if isinstance(event, events.IssueSettled) and (target := history.get(event.target)):
        event = target.event
    if isinstance(event, events.CasesDecided):
        return {change.case for change in event.changes}
    return set(event.cases) if isinstance(event, events.CasesRevealed | events.CasesPromoted) else set()
