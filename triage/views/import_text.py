"""The notes and questions of an import. `cases` and `runs`, where they are text, come counted and named."""

from collections.abc import Sequence
from pathlib import Path

from triage.text import count, listed, one_line
from triage.views import hints

ALL_CASES_NEW = "None of these cases was in the workspace before."
NOTHING_TO_MATCH_BY = (
    "No column was taken for the id or the input, so every row would be a new case beside the workspace's. "
    f"{hints.MAP_ID}"
)
APOSTROPHES_REMOVED = "Removed the apostrophes that triage's own CSV export had put before some values."
READ_AGAIN = "These files were imported before, and are now read the new way. Your decisions stay."
NO_SCORE = "it is no score"
ONE_SCALE = "all runs share one scale"
_KINDS_OF_ANSWER = {
    **dict.fromkeys(("wer", "cer"), "they are transcripts, and each wrong word counts"),
    "mae": "they are quantities, and a near miss is better than a far one",
    "ndcg": "they are ranked lists, the best item first",
    "set": "they are sets of labels, in any order",
}


def named_cases(cases: int, first_ids: Sequence[str]) -> str:
    shown = listed(first_ids) if cases <= 3 else f"{', '.join(first_ids[:2])} and {cases - 2:,} more"
    return f"{count(cases, 'case')} ({shown})"


def known_files(files: int) -> str:
    return f"Left out {count(files, 'file')} that the workspace already has."


def rerun(old: str, new: str) -> str:
    return f"{old} has results already, so these were added as a new run, {new}."


def paired_by_position(cases: int, workspace: Path) -> str:
    return (
        f"These results can be matched only by row number to {count(cases, 'case')} already in "
        f"{workspace}. If the order or the dataset differs, the wrong cases are paired."
    )


def known_under_other_ids(cases: int, given: str, known: str) -> str:
    return (
        f"The workspace has the input of {count(cases, 'new case')} under another id: {one_line(given, 80)} is "
        f"{one_line(known, 80)} there. They would count twice. {hints.MATCH_BY_CONTENT}"
    )


def paired_by_content(cases: int) -> str:
    return (
        f"The file has no ids, so {count(cases, 'case was', 'cases were')} matched to the workspace's by input and "
        f"choices."
    )


def paired_with_holdout(cases: int) -> str:
    return f"Matched {count(cases, 'case')} to the holdout, because each prompt contains a holdout case's input."


def sealed_with_originals(cases: int) -> str:
    return f"Linked {count(cases, 'new case')} to the holdout, for repeating the wording of a sealed one."


def ambiguous_inputs(cases: int) -> str:
    return f"Took {count(cases, 'case')} as new, since more than one case has the same input. Add ids to pair them."


def field_kept(name: str) -> str:
    return (
        f"These runs give different values of {name} for the same case. "
        f"The cases keep the values that they had, because a lens or the policy uses them."
    )


def field_moved_to_results(name: str) -> str:
    return (
        f"Runs give different values of {name} for the same case, so it is now kept with each result, and cases "
        f"cannot be sliced by it."
    )


def value_kept(name: str, cases: str) -> str:
    return f"This file has another {name} for {cases}. The workspace keeps the old value. {hints.UPDATE_FIELDS}"


def references_differ(cases: str, is_within_import: bool) -> tuple[str, str, str]:
    """The question, and what it means to update and to keep."""
    if is_within_import:
        return (
            f"The reference of {cases} differs between results.",
            "the dataset was fixed, so the last one given is right",
            "the first one given is right",
        )
    return (
        f"The reference of {cases} differs from the one in the workspace.",
        "the dataset was fixed, so the new one is right",
        "the workspace's is right",
    )


def scored_against_another_version(cases: str) -> str:
    return (
        f"Results on {cases} were scored against another version of the case. "
        f"They are scored again where that is possible, and otherwise left out as stale."
    )


def left_out_by_export(cases: int, all_held_out: bool) -> str:
    kind = "holdout case" if all_held_out else "case"
    return f"Kept {count(cases, kind)} that the update lacks, since an export leaves them out."


def sealed_values(update: bool) -> str:
    fate = "take the values given here" if update else "keep their values"
    return f"Sealed cases {fate}. triage does not say whether the two differ, as that would give sealed text away."


def role_notes(seen: int, linked: int, released: int, update: bool) -> list[str]:
    """What became of the cases whose role in the file is not simply taken."""
    if update:
        release = "left the holdout, which is logged as an exposure"
    else:
        release = f"with another role here stayed sealed; {hints.UPDATE_EXPOSES}"
    remarks = {
        "marked holdout stayed out of it, since someone has read them": seen,
        "went into the holdout, to stay with related cases there": linked,
        release: released,
    }
    return [f"{count(cases, 'case')} {what}." for what, cases in remarks.items() if cases]


def results_replaced(runs: str) -> str:
    return f"Replaces the results of {runs}."


def scores_joined(runs: str, replaces: bool) -> str:
    change = "Replaces the scores of" if replaces else "Adds scores to"
    return f"{change} {runs}. The outputs stay, with their grades, notes and tags."


def how_scored(scorer: str, metrics: list[str]) -> str:
    return (
        f"Outputs were scored against references with the {scorer} scorer, as {listed(metrics)}. {hints.OTHER_SCORER}"
    )


def _math_extra(install: str) -> str:
    return f" Formulas need the math extra: {install}" if install else ""


def judges_nothing(scorer: str, install: str) -> str:
    """`install` says how to get the math extra, if that could help."""
    remedy = hints.CHECK_COLUMNS_OR_SCORER + _math_extra(install)
    return f"The {scorer} scorer cannot judge any of these outputs. {remedy}"


def left_unscored(scorer: str, outputs: int, install: str) -> str:
    return f"The {scorer} scorer cannot judge {count(outputs, 'output')}, so those have no score.{_math_extra(install)}"


def nothing_passes(scorer: str, runs: list[str]) -> str:
    return f"Warning: not one output of {listed(runs, 3)} passes the {scorer} scorer. {hints.CHECK_COLUMNS_OR_SCORER}"


def counts_as_main(own: str, main: str) -> str:
    return f"These results have no {main}, the main metric. Their {own} is pass or fail too, so it counts as {main}."


def main_metric_changes(old: str, new: str) -> str:
    return (
        f"These results have no {old}, so {new} becomes the main metric. Runs without it will not be "
        f"ranked; see them with {hints.rank_by(old)}."
    )


def not_ranked(main: str, metrics: Sequence[str]) -> str:
    remedy = f" See them with {hints.rank_by(metrics[0])}." if metrics else ""
    return f"These results have no {main}, the main metric, so they will not be ranked.{remedy}"


def direction_unknown(metric: str) -> str:
    return f"Nothing says whether a higher or a lower {metric} is better."


def is_better(end: str) -> str:
    return f"{end} is better"


def orders_differ(metrics: Sequence[str]) -> str:
    return f"{listed(metrics)} put the runs in different orders."


def should_rank(metric: str) -> str:
    return f"{metric} should rank them"


def two_kinds_of_answer(metrics: Sequence[str]) -> str:
    return f"The outputs fit two kinds of answer, and {orders_differ(metrics)}"


def kind_of_answer(scorer: str) -> str:
    """What choosing a scorer says about the outputs."""
    return _KINDS_OF_ANSWER.get(scorer.partition(":")[0], "an answer is right or wrong")


def scale_in_doubt(metric: str, small_run: str, top: int, large_run: str) -> str:
    return f"{metric} stays within {top} for {small_run}, and goes far past it for {large_run}."


def scales_differ(run: str, top: int, other: str, other_top: int) -> str:
    return f"{run} is scored out of {top} and {other} out of {other_top}"
