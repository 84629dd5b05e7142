"""Case ids that are the same in every import, and that never stand for two inputs."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from triage.formats.harness.records import LoggedCase, LoggedEvaluation, by_task
from triage.formats.ids import content_id
from triage.text import count, listed

UNLOGGED_IMAGE = "![image](<base64-data-removed>)"  # as Inspect writes it
_IMAGE_DATA = re.compile(r"!\[image\]\(data:[^)]*\)")


def _content(case: LoggedCase) -> str:
    return content_id(case.input, case.choices)


def identify(evaluations: Sequence[LoggedEvaluation], by_content: bool) -> None:
    """Give each case an id that is unique within its evaluation."""
    for own in by_task(evaluations).values():
        _restore_images(own)
        for evaluation in own:
            _drop_unusable_ids(evaluation.cases(), by_content)
        suffixes = _twin_suffixes(own, by_content)
        for evaluation in own:
            _identify(evaluation, suffixes)
    # A case that is here both in its first log and in the log of an export takes the exported id.
    exported = {(case.case_id, _content(case)) for each in evaluations for case in each.cases() if case.exported}
    for evaluation in evaluations if exported else ():
        for case in evaluation.cases():
            for name in (case.case_id, _prefixed(evaluation, case)):
                if not case.exported and (name, _content(case)) in exported:
                    case.case_id, case.exported = name, True
                    case.fields |= {"task": evaluation.task} if evaluation.task else {}


def _prefixed(evaluation: LoggedEvaluation, case: LoggedCase) -> str:
    return f"{evaluation.task or 'tests'}/{case.case_id}"


def _restore_images(evaluations: Sequence[LoggedEvaluation]) -> None:
    """Where one run logged a case's images and another did not, give both the input that has them."""
    cases = [case for each in evaluations for case in each.cases() if "![image](" in case.input]
    keys = [(case.own_id or case.position, _IMAGE_DATA.sub(UNLOGGED_IMAGE, case.input)) for case in cases]
    whole = {key: case.input for key, case in zip(keys, cases, strict=True) if key[0] and case.input != key[1]}
    for key, case in zip(keys, cases, strict=True):
        if case.input == key[1]:
            case.input = whole.get(key, case.input)


def _drop_unusable_ids(cases: Sequence[LoggedCase], by_content: bool) -> None:
    uses = Counter(case.own_id for case in cases)
    for case in cases:
        if (by_content and case.input) or uses[case.own_id] > 1:
            case.own_id, case.exported = None, case.exported and not by_content


def _twin_suffixes(evaluations: Sequence[LoggedEvaluation], by_content: bool) -> dict[LoggedCase, str]:
    """What tells apart a task's cases that share an input and have no id, even if a run has only some of them."""
    alike: dict[str, list[tuple[LoggedEvaluation, LoggedCase]]] = {}
    for evaluation in evaluations:
        for case in evaluation.cases():
            if case.own_id is None:
                alike.setdefault(_content(case), []).append((evaluation, case))
    first_gap = _first_gap(evaluations)
    covered = {evaluation: {case.position for case in evaluation.cases()} for evaluation in evaluations}
    suffixes: dict[LoggedCase, str] = {}
    for claims in alike.values():
        cases = [case for _, case in claims]
        runs_have_one_each = len({evaluation for evaluation, _ in claims}) == len(claims)
        if runs_have_one_each and (by_content or not _are_other_samples(claims, covered)):
            continue
        if not by_content and all(case.position is not None for case in cases):
            # The first of them goes without a suffix, as it does in a run that stops short of the second.
            first = min((case.position for case in cases if case.position), default=first_gap)
            suffixes |= {case: f"#{case.position}" for case in cases if case.position != first or first > first_gap}
        elif len(set((rests := {case: _rest(case) for case in cases}).values())) > 1:
            suffixes |= {case: f"#{rest}" for case, rest in rests.items()}
    return suffixes


def _are_other_samples(
    claims: Sequence[tuple[LoggedEvaluation, LoggedCase]], covered: Mapping[LoggedEvaluation, set[int | None]]
) -> bool:
    """Whether runs' cases with one input differ in the rest, and lie in parts of the dataset that the others skipped.

    A case that was corrected stays where it was, and one that moved leaves another in its place.
    """
    positions = {case.position for _, case in claims}
    if len(positions) == 1 or None in positions or len({_rest(case) for _, case in claims}) == 1:
        return False
    return all(len(positions & covered[evaluation]) == 1 for evaluation, _ in claims)


def _first_gap(evaluations: Sequence[LoggedEvaluation]) -> int:
    """The first position of a task's dataset that none of its runs has."""
    positions = {case.position for each in evaluations for case in each.cases()}
    return next(position for position in range(1, len(positions) + 2) if position not in positions)


def positions_by_id(evaluations: Sequence[LoggedEvaluation]) -> dict[str, tuple[str, int]]:
    """The task and position of each case whose id is made from its content, where its log gives one."""
    return {
        case.case_id: (each.task, case.position)
        for each in evaluations
        for case in each.cases()
        if case.own_id is None and case.position is not None
    }


def _rest(case: LoggedCase) -> str:
    return content_id(repr((case.reference, sorted(case.fields.items()))))[:6]


def _identify(evaluation: LoggedEvaluation, suffixes: dict[LoggedCase, str]) -> None:
    seen: Counter[str] = Counter()
    for case in evaluation.cases():
        if case.own_id is None:
            name = _content(case) + suffixes.get(case, "")
        elif evaluation.task and not case.exported and re.fullmatch(r"-?\d+", case.own_id):
            name = f"{evaluation.task}/{case.own_id}"
        else:
            name = case.own_id
        seen[name] += 1
        # Datasets do hold the same question twice, and the harness counts both.
        case.case_id = name if seen[name] == 1 else f"{name}#{seen[name]}"


def separate(evaluations: Sequence[LoggedEvaluation]) -> list[str]:
    """Change the ids that clash between tasks or between runs. Returns notes on what changed."""
    notes = []
    if tasks := _prefix_clashes(evaluations):
        notes.append(f"Tasks share case ids, so these now start with the task's name: {listed(tasks)}.")
    if split := _split_by_input(evaluations):
        notes.append(
            f"The input differs between runs for {count(len(split), 'id')} ({listed(split)}), so each version is a "
            "case of its own. If the ids are only positions, match cases by content."
        )
    return notes


def _prefix_clashes(evaluations: Sequence[LoggedEvaluation]) -> list[str]:
    claims: dict[str, list[tuple[LoggedEvaluation, LoggedCase]]] = {}
    for evaluation in evaluations:
        for case in evaluation.cases():
            claims.setdefault(case.case_id, []).append((evaluation, case))
    # Tasks may share an id where it means the same case and no run has it twice: a task that was renamed.
    clashing = [
        (evaluation.task, case)
        for claim in claims.values()
        if len({evaluation.task for evaluation, _ in claim}) > 1
        and (len({each.run for each, _ in claim}) < len(claim) or len({_content(case) for _, case in claim}) > 1)
        for evaluation, case in claim
        if not case.exported
    ]
    # A task's own ids change together, so that they stay alike. An id made from content changes alone.
    whole = {task for task, case in clashing if case.own_id is not None}
    single = {case for _, case in clashing}
    for evaluation in evaluations:
        for case in evaluation.cases():
            own = evaluation.task in whole and case.case_id == case.own_id and not case.exported
            if own or case in single:
                case.case_id = _prefixed(evaluation, case)
    return sorted({task or "tests" for task, _ in clashing})


def _split_by_input(evaluations: Sequence[LoggedEvaluation]) -> list[str]:
    contents: dict[str, str] = {}
    taken: set[tuple[str, str]] = set()
    split: dict[str, None] = {}
    for evaluation in evaluations:
        for case in evaluation.cases():
            content = _content(case)
            # Some tools log no input, and then it cannot differ.
            while (evaluation.run, case.case_id) in taken or (
                case.input and contents.setdefault(case.case_id, content) != content
            ):
                split[case.case_id] = None
                case.case_id += f"~{content[:6]}"
            taken.add((evaluation.run, case.case_id))
    return list(split)
