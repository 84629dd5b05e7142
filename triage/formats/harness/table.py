"""Evaluations as one long table, with a main score and the harnesses' figures beside ours."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from triage import limits
from triage.errors import TriageError
from triage.formats.harness.identity import identify, separate
from triage.formats.harness.records import MAIN, MEASURES, Evaluation, Result, agree, mean
from triage.formats.harness.runs import name_runs
from triage.formats.staged import Harvest
from triage.model import Headline, Metric
from triage.store.schema import DETAIL, FIELD, METRIC
from triage.text import listed


def tabulate(evaluations: Sequence[Evaluation], run: str | None, by_content: bool) -> Harvest:
    scored = [each for each in evaluations if each.scored]
    identify(scored, by_content)
    name_runs(scored, run)
    notes = [*_add_main_score(scored), *separate(scored)]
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
        headlines=list(_headlines(evaluations)) if scored else [],
        notes=notes,
        ids="content" if results and all(result.case.own_id is None for _, result in results) else "given",
        read=list(dict.fromkeys(path for each in scored for path in each.files)),
    )


def _place(evaluation: Evaluation) -> str:
    return evaluation.label if evaluation.task else f"{evaluation.label}, {evaluation.run}"


def _add_main_score(evaluations: Sequence[Evaluation]) -> Iterator[str]:
    """Copy each task's headline metric to `score`, so that tasks, harnesses and later imports share a main metric."""
    tasks: dict[str, list[Evaluation]] = {}
    for evaluation in evaluations:
        tasks.setdefault(evaluation.task, []).append(evaluation)
    # Every run of a task is judged by the same metric: the one that most of them have, then the one they lead with.
    chosen = {}
    for task, own in tasks.items():
        have = Counter(metric for each in own for metric in each.scores)
        lead = Counter(each.scores[0] for each in own)
        chosen[task] = max((have[metric], lead[metric], -order, metric) for order, metric in enumerate(have))[-1]
    # Different metrics only add up if each is a share, with more being better.
    if len(set(chosen.values())) > 1:
        shares = {task: metric for task, metric in chosen.items() if _is_share(metric, tasks[task])}
        first = next(iter(chosen.values()))
        chosen = shares or {task: metric for task, metric in chosen.items() if metric == first}
    uses: dict[str, list[str]] = {}
    for task, metric in chosen.items():
        uses.setdefault(metric.name, []).append(task or "promptfoo")
        for evaluation in tasks[task]:
            if metric not in evaluation.scores:
                evaluation.notes.append(f"It lacks {metric.name}, which the task's other runs have, so has no {MAIN}.")
            evaluation.metrics.insert(0, Metric(MAIN, lower_is_better=metric.lower_is_better))
            for result in evaluation.results:
                if metric.name in result.values:
                    result.values[MAIN] = result.values[metric.name]
    if uses:
        parts = [name if len(uses) == 1 else f"{name} for {listed(names, 3)}" for name, names in uses.items()]
        yield f"The main metric, {MAIN}, is {'; '.join(parts)}."
    if left := [task for task in tasks if task not in chosen]:
        yield f"Not part of {MAIN}, since their metrics are on another scale: {listed(left)}. Use --metric for them."


def _is_share(metric: Metric, evaluations: Iterable[Evaluation]) -> bool:
    values = (result.values.get(metric.name, 0) for each in evaluations for result in each.results)
    return not metric.lower_is_better and all(0 <= value <= 1 for value in values)


def _metrics(evaluations: Sequence[Evaluation]) -> list[Metric]:
    present = {name for each in evaluations for result in each.results for name in result.values}
    metrics: dict[str, Metric] = {}
    for metric in (*(metric for each in evaluations for metric in each.metrics), *MEASURES):
        if metric.name in present:
            metrics.setdefault(metric.name, metric)
    return sorted(metrics.values(), key=lambda metric: (metric.name != MAIN, metric.kind != "score"))


def _case_columns(evaluations: Sequence[Evaluation]) -> tuple[dict[str, dict[str, str]], set[str]]:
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


def _row(run: str, result: Result, shared: dict[str, str], varying: set[str]) -> dict[str, object]:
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


def _headlines(evaluations: Sequence[Evaluation]) -> Iterator[Headline]:
    batches: dict[str, list[Evaluation]] = {}
    for evaluation in evaluations:
        batches.setdefault(evaluation.batch, []).append(evaluation)
    for batch in batches.values():
        run = next((each.run for each in batch if each.run), None)
        for evaluation in batch if run else ():
            for figure in evaluation.figures:
                covered = [each for each in batch if each.task in figure.tasks] if figure.suite else [evaluation]
                ours = _score([result for each in covered for result in each.results], figure.metric)
                note = "" if agree(ours, figure.value) else figure.why
                yield Headline(run or "", figure.metric, figure.value, ours, figure.suite or evaluation.task, note)


def _score(results: Iterable[Result], metric: str) -> float | None:
    """The mean over cases of the mean over repeats, as the workspace scores a run."""
    cases: dict[object, list[float]] = {}
    for result in results:
        if metric in result.values:
            cases.setdefault(result.case, []).append(result.values[metric])
    return mean([mean(values) for values in cases.values()]) if cases else None
