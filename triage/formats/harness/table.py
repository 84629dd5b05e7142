"""Evaluations as one long table, with a main score and the harnesses' figures beside ours."""

from collections.abc import Iterable, Iterator, Sequence

from triage import limits
from triage.errors import TriageError
from triage.formats.harness.identity import identify, positions_by_id, separate
from triage.formats.harness.main_score import add_main_score, agreed, is_named
from triage.formats.harness.records import MAIN, MEASURES, LoggedEvaluation, LoggedResult, agree, mean
from triage.formats.harness.runs import name_runs
from triage.formats.ids import content_id
from triage.formats.staged import Harvest
from triage.formats.times import parse_time
from triage.model import Headline, Metric
from triage.store.schema import DETAIL, FIELD, METRIC
from triage.text import listed


def tabulate(evaluations: Sequence[LoggedEvaluation], run: str | None, by_content: bool, wanted: str) -> Harvest:
    scored = [each for each in evaluations if each.scored]
    identify(scored, by_content)
    name_runs(scored, run)
    notes = [*add_main_score(scored, wanted), *separate(scored)]
    shared, varying = _case_columns(scored)
    if varying:
        notes.append(f"Kept with the results, since they differ between runs: {listed(sorted(varying))}.")
    notes += dict.fromkeys(f"{_place(each)}: {note}" for each in scored for note in each.notes)
    metrics = _metrics(scored)
    if len(metrics) + len({key for columns in shared.values() for key in columns}) > limits.COLUMNS:
        raise TriageError(f"These logs hold more than {limits.COLUMNS:,} metrics and fields. Log fewer of them.")
    results = [(each, result) for each in scored for result in each.results]
    return Harvest(
        rows=[_row(each.run, result, shared[result.case.case_id], varying) for each, result in results],
        metrics=metrics,
        headlines=list(_headlines(evaluations, wanted)) if scored else [],
        systems={} if run else _systems(scored),
        made={each.run: time for each in scored if (time := parse_time(each.created))},
        scored_by=_main_metrics(scored),
        rivals=[] if wanted else _rivals(scored),
        positions=positions_by_id(scored),
        notes=notes,
        ids="content" if results and all(result.case.own_id is None for _, result in results) else "given",
        read=list(dict.fromkeys(path for each in scored for path in each.files)),
    )


def _main_metrics(evaluations: Sequence[LoggedEvaluation]) -> dict[str, str]:
    names: dict[str, set[str]] = {}
    for each in evaluations:
        names.setdefault(each.run, set()).add(each.main)
    return {run: ",".join(sorted(mains)) for run, mains in names.items()}


def _rivals(evaluations: Sequence[LoggedEvaluation]) -> list[str]:
    """The metrics that could lead in every evaluation, with the one that does first."""
    names = [name for each in evaluations[:1] for name in dict.fromkeys([each.main, *each.rivals])]
    shared = [name for name in names if all(name in each.rivals for each in evaluations)]
    return shared if len(shared) > 1 else []


def _systems(evaluations: Sequence[LoggedEvaluation]) -> dict[str, dict[str, str]]:
    """What a later import must agree on, to add to a run of the same name."""
    systems: dict[str, dict[str, str]] = {}
    for each in evaluations:
        parts = {"settings": repr(sorted(each.system.items())), **each.roles}
        systems.setdefault(each.run, {}).update({part: content_id(value) for part, value in parts.items()})
    return systems


def _place(evaluation: LoggedEvaluation) -> str:
    return evaluation.label if evaluation.task else f"{evaluation.label}, {evaluation.run}"


def _metrics(evaluations: Sequence[LoggedEvaluation]) -> list[Metric]:
    present = {name for each in evaluations for result in each.results for name in result.values}
    definitions: dict[str, list[Metric]] = {}
    for metric in (metric for each in evaluations for metric in each.metrics):
        definitions.setdefault(metric.name, []).append(metric)
    metrics = [*map(agreed, definitions.values()), *(each for each in MEASURES if each.name not in definitions)]
    kept = (metric for metric in metrics if metric.name in present)
    return sorted(kept, key=lambda metric: (metric.name != MAIN, metric.kind != "score"))


def _case_columns(evaluations: Sequence[LoggedEvaluation]) -> tuple[dict[str, dict[str, str]], set[str]]:
    """Each case's group and fields, the same for all its runs, and the names of fields that runs disagree on."""
    shared: dict[str, dict[str, str]] = {}
    varying = set()
    for evaluation in evaluations:
        for case in evaluation.cases():
            columns = shared.setdefault(case.case_id, {})
            if case.group is not None:
                columns.setdefault("group", case.group)
            for name, value in case.fields.items():
                if columns.setdefault(FIELD + name, value) != value and name not in ("task", "task_group"):
                    varying.add(name)
            # An exported case stays in the task that it came from, whatever the new one is called.
            if evaluation.task and not case.exported:
                columns.setdefault(FIELD + "task", evaluation.task)
    for columns in shared.values():
        for name in varying:
            columns.pop(FIELD + name, None)
    return shared, varying


def _row(run: str, result: LoggedResult, shared: dict[str, str], varying: set[str]) -> dict[str, object]:
    case = result.case
    details = {name: case.fields[name] for name in varying if name in case.fields} | result.details
    row = {
        "case_id": case.case_id,
        "run": run,
        "input": case.input,
        "choices": case.choices,
        "reference": case.reference,
        "repeat": None if result.repeat is None else str(result.repeat),
        "output": result.output,
        "error": result.error,
        **shared,
        **{METRIC + name: value for name, value in result.values.items()},
        **{DETAIL + name: text for name, text in details.items()},
    }
    return {column: value for column, value in row.items() if value is not None}


def _headlines(evaluations: Sequence[LoggedEvaluation], wanted: str) -> Iterator[Headline]:
    batches: dict[str, list[LoggedEvaluation]] = {}
    for evaluation in evaluations:
        batches.setdefault(evaluation.batch, []).append(evaluation)
    for batch in batches.values():
        run = next((each.run for each in batch if each.run), None)
        for evaluation in batch if run else ():
            for figure in evaluation.figures:
                covered = [each for each in batch if each.task in figure.tasks] if figure.suite else [evaluation]
                results = (result for each in covered for result in each.results)
                ours = _score(results, figure.metric) if figure.ours is None else figure.ours
                is_main = any(each.main == figure.metric for each in covered)
                yield Headline(
                    run or "",
                    figure.metric,
                    figure.value,
                    ours,
                    figure.suite or evaluation.task,
                    note="" if agree(ours, figure.value) else figure.why or "It is not the mean over the cases.",
                    main=is_main,
                    settled="user" if is_named(figure.metric, wanted) else figure.settled,
                    unfinished=evaluation.unfinished if is_main else "",
                )


def _score(results: Iterable[LoggedResult], metric: str) -> float | None:
    """The mean over cases of the mean over repeats, as the workspace scores a run."""
    cases: dict[object, list[float]] = {}
    for result in results:
        if metric in result.values:
            cases.setdefault(result.case, []).append(result.values[metric])
    return mean([mean(values) for values in cases.values()]) if cases else None
