"""What a receipt says, where that is more than the words of its entry in `log_text`."""

from collections.abc import Sequence

from triage.text import count, listed
from triage.views.log_text import outcome

NOTHING_CHANGED = "Nothing changed."
ALREADY_SO = "Nothing changed: it is already so."
NONE_HELD_OUT = "Nothing changed: no group is left that this split would hold out"
NONE_SEALED = "Nothing changed: none of these cases is sealed."
NONE_TO_PROMOTE = "Nothing changed: these cases are fixtures already, or for training."
STAYS_QUARANTINED = "it stays quarantined until it is restored"
_OUT_OF_REACH = (
    "Redaction cannot reach the files that you imported, exports and reports, git history, other clones, "
    "other cases that hold the same text, or the filters in lenses."
)


def settled(resolution: str, accepted: bool, proposed: bool, dry_run: bool) -> str:
    return outcome(f"{'accepted' if accepted else 'rejected'}: {resolution}", proposed, dry_run)


def made_default(lens: str, proposed: bool) -> str:
    return outcome(f"made {lens} the default lens", proposed)


def default_already(lens: str) -> str:
    return f"{lens} is the default lens already"


def scorer_tried(scorer: str) -> str:
    return f"would have used {scorer or 'the imported scores'}"


def held_out(groups: int, cases: int, proposed: bool) -> str:
    return outcome(f"held out {count(groups, 'group')} ({count(cases, 'case')})", proposed)


def split_remarks(seen_groups: int, trained_groups: int, train_cases_held: int) -> list[str]:
    left_out = {"someone has read them": seen_groups, "they have a training case": trained_groups}
    remarks = [f"{count(groups, 'group')} stayed out because {why}" for why, groups in left_out.items() if groups]
    if train_cases_held:
        remarks.append(f"{count(train_cases_held, 'train case')} joined their held-out groups: do not train on them")
    return remarks


def still_crossing(groups: int) -> str:
    return (
        f"`triage leaks` lists {count(groups, 'group')} still split between the holdout, the open cases or the "
        f"training cases"
    )


def revealed(cases: int, groups: int) -> str:
    return f"revealed {count(cases, 'case')} in {count(groups, 'group')}"


def promoted(ids: Sequence[str], proposed: bool) -> str:
    return outcome(f"promoted {listed(ids, 6)} to fixtures", proposed)


def redacted(cases: int, other_entries: Sequence[str]) -> str:
    summary = f"redacted {count(cases, 'case')}"
    if other_entries:
        summary += f", and blanked text that shared its words in {listed([entry[:8] for entry in other_entries])}"
    return f"{summary}. {_OUT_OF_REACH}"
