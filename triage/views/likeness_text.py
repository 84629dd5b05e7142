"""Sentences about cases that are alike, and about topics."""

from triage.records.lenses import Preference
from triage.records.likeness import Alike, Embedded
from triage.text import count

WHOSE_OUTPUTS = "Name the run whose outputs are to be compared."
SEALED_EXAMPLE = "A sealed case cannot be an example, since the cases like it would give its text away."
NEEDS_EXAMPLE = "Name at least one case that the others are to be like."
LABEL_NEEDS = "Give a tag, or a field with its value, such as risk=high."
FIELD_REASON = "confirmed as like the others"
TOPIC_IN_RULE = (
    "A topic changes with the cases and the model, so no lens, policy, rule or release can rest on one. "
    "Make it a field first, and use that."
)
REDACTED_MEANWHILE = "A case was redacted meanwhile, so no vector was kept. Try again."
NO_INPUTS = "No open case has an input, so there is nothing to embed."


def nothing_to_compare(outputs: bool) -> str:
    return f"No example has an {'output' if outputs else 'input'} that shares a word with another case's."


def roughly(number: int) -> str:
    return f"{int(float(f'{number:.2g}')):,}"


def progress(found: Alike) -> str:
    answers = f"{found.yes:,} yes · {found.no:,} no"
    if found.remaining is None:
        return answers
    if found.from_first:
        return f"{answers} · {found.remaining:,} to read, then cases like them"
    return f"{answers} · about {roughly(found.remaining)} more" if found.remaining else f"{answers} · few more, if any"


def only_wins(stated: Preference) -> str:
    return f"Only {stated.winner} gets these right"


def label_wins(stated: Preference) -> str:
    cases = f"{count(stated.wins, 'case')} that {stated.winner} gets right and {stated.loser} does not"
    return f"Read the {cases}, label what they share, then come back to weigh it"


def embedded(found: Embedded) -> str:
    if not found.model:
        return "Topics and likeness go by words."
    done = f"{count(found.texts, 'input')} ({found.computed:,} new)"
    return f"{found.model} has read {done}. Topics and likeness now use it; run this again after adding cases."
