"""promptfoo's JSON and JSONL output. Each column, a prompt with a provider, is one system."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from triage.formats.harness.content import describe, exchange, metric_name, settings
from triage.formats.harness.json_logs import BadLogError, as_text, decode_file, decode_record, decode_rows, numbers
from triage.formats.harness.promptfoo_cases import HIDDEN, key_of_test, read_cases
from triage.formats.harness.promptfoo_log import REDACTED, PromptfooOutput, PromptfooRow, Response, Totals
from triage.formats.harness.records import COST, LATENCY, TOKENS, Figure, LoggedCase, LoggedEvaluation, LoggedResult
from triage.formats.harness.reports import join_repeats, share
from triage.metric_names import conventional_metric
from triage.model import Metric
from triage.text import count

PASS, ASSERTIONS = "pass", "assertion_score"


def read_json(path: Path) -> list[LoggedEvaluation]:
    output = decode_file(path, PromptfooOutput)
    totals = dict(enumerate(column.metrics for column in output.results.prompts))
    templates = dict(enumerate(column.raw for column in output.results.prompts))
    every_row = [decode_record(row, PromptfooRow) for row in output.results.results]
    cases = read_cases(every_row, templates, output.config.base_path or "")
    evaluations = []
    for index, rows in _columns(every_row):
        evaluation = _evaluation(path, index, rows, cases)
        evaluation.created = output.results.timestamp
        evaluation.setup = _provider_settings(output, index, rows[0].provider.label)
        evaluation.setup |= settings({"provider": rows[0].provider.id})
        if column := totals.get(index):
            evaluation.figures = list(_figures(column, rows, evaluation))
        evaluations.append(evaluation)
    return evaluations


def read_rows(path: Path) -> list[LoggedEvaluation]:
    every_row = list(decode_rows(path, PromptfooRow))
    cases = read_cases(every_row, {}, "")
    return [_evaluation(path, index, rows, cases) for index, rows in _columns(every_row)]


def _columns(rows: list[PromptfooRow]) -> Iterator[tuple[int, list[PromptfooRow]]]:
    if not rows:
        raise BadLogError("It holds no results.", "Run `promptfoo eval` with at least one test.")
    columns: dict[tuple[int, str, str], list[PromptfooRow]] = {}
    for row in sorted(rows, key=lambda row: row.test_idx):
        old = (-1, row.provider.label or row.provider.id, row.prompt.label or "")  # version 2 has no column index
        columns.setdefault(old if row.prompt_idx is None else (row.prompt_idx, "", ""), []).append(row)
    for position, key in enumerate(sorted(columns)):
        yield position if key[0] < 0 else key[0], columns[key]


def _provider_settings(output: PromptfooOutput, index: int, label: str | None) -> dict[str, str]:
    """The column's provider is known by its label. Without labels, columns go provider by provider."""
    listed = output.config.providers if isinstance(output.config.providers, list) else []
    providers = [each for each in listed if isinstance(each, dict) and each.get("label", "") == (label or "")]
    columns = len(output.results.prompts)
    if not label and providers == listed and providers and 0 <= index < columns and columns % len(providers) == 0:
        providers = [providers[index * len(providers) // columns]]
    config = providers[0].get("config") if len(providers) == 1 and (label or "prompts" not in providers[0]) else None
    return settings(config) if isinstance(config, dict) else {}


def _evaluation(path: Path, index: int, rows: list[PromptfooRow], cases: Mapping[str, LoggedCase]) -> LoggedEvaluation:
    tests: dict[str, tuple[LoggedCase, dict[str, Any]]] = {}
    results = []
    for row in rows:
        key = key_of_test(row)
        if key not in tests:
            tests[key] = replace(cases[key], fields=dict(cases[key].fields)), row.test_metadata
        results.append(_result(row, tests[key][0]))
    describe(list(tests.values()))
    join_repeats(results, key=lambda case: case)

    first = rows[0]
    evaluation = LoggedEvaluation(
        files=[path],
        model=first.provider.label or first.provider.id,
        task="",
        batch=f"{path} {index}",
        execution=min(row.id for row in rows),
        system=settings({"prompt": first.prompt.label}),
        results=results,
        metrics=[share(PASS), Metric(ASSERTIONS), *_named_metrics(rows)],
        problem="None of its tests has an assertion, so nothing is scored. Add assertions and evaluate again.",
    )
    evaluation.note_count("Unscored, since their tests have no assertions", sum(row.unjudged for row in rows))
    evaluation.note_count("Failed by an error, as in promptfoo", sum(row.errored and not row.unjudged for row in rows))
    if hidden := sum(HIDDEN in case.input for case, _ in tests.values()):
        evaluation.notes.append(
            f"promptfoo took the input of {count(hidden, 'test')} for a credential and did not log it. "
            "Give each test a `metadata.id`, so that runs are paired with certainty."
        )
    return evaluation


def _named_metrics(rows: list[PromptfooRow]) -> list[Metric]:
    """An assertion's score is better when higher, even under the name `toxicity`.

    The further numbers that its code returns count towards no pass, so they mean what their names say.
    """
    parts = [part for row in rows if row.grading_result for part in row.grading_result.component_results or ()]
    coded = [part for part in parts if part.assertion and part.assertion.type != "assert-set"]
    free = {name for part in coded for name in part.named_scores or ()}
    free -= {str(part.assertion.metric) for part in parts if part.assertion}
    names = {_named(name): name for row in rows for name in numbers(row.named_scores)}
    return [
        Metric(plain, lower_is_better=name in free and conventional_metric(name).lower_is_better)
        for plain, name in names.items()
    ]


def _named(name: str) -> str:
    plain = metric_name(name)
    return f"logged_{plain}" if plain in (PASS, ASSERTIONS) else plain


def _result(row: PromptfooRow, case: LoggedCase) -> LoggedResult:
    response = row.response or Response()
    output = None if response.output is None else as_text(response.output)
    values: dict[str, object] = {_named(name): value for name, value in row.named_scores.items()}
    if not row.unjudged:
        values |= {PASS: row.success, ASSERTIONS: row.score}
    if not response.cached and not row.errored:  # neither says what the model takes
        values[LATENCY.name] = None if row.latency_ms is None else row.latency_ms / 1000
        values |= {COST.name: row.cost, TOKENS.name: response.token_usage and response.token_usage.total}
    details = exchange(row.sent, case, output) if row.sent not in ("", REDACTED) else {}
    if row.grading_result and row.grading_result.reason:
        details["explanation"] = row.grading_result.reason
    return LoggedResult(case, output, numbers(values), None, (row.error or "error") if row.errored else None, details)


def _figures(totals: Totals, rows: list[PromptfooRow], evaluation: LoggedEvaluation) -> Iterator[Figure]:
    total = totals.test_pass_count + totals.test_fail_count + totals.test_error_count
    why = "promptfoo averages over rows; triage averages each case's repeats first."
    if total != len(rows):
        why = f"promptfoo counted {count(total, 'result')}, and the file holds {len(rows):,}."
    overall = "promptfoo passes tests that have no assertions; triage leaves them unscored."
    overall = overall if any(row.unjudged for row in rows) else why
    if total:
        yield Figure(PASS, totals.test_pass_count / total, overall)
        yield Figure(ASSERTIONS, None if totals.score is None else totals.score / total, overall)
    divisors = numbers(totals.named_scores_count) | numbers(totals.named_score_weights)
    for name, summed in numbers(totals.named_scores).items():
        graded = [row.grading_result for row in rows if row.grading_result and name in row.named_scores]
        if all(metric.name != _named(name) for metric in evaluation.metrics):
            yield Figure(_named(name), summed, "promptfoo derives it from a column's totals; a case has no value.")
        elif not divisors.get(name):
            yield Figure(_named(name), None, "Its assertions have no weight, so promptfoo has no average.")
        else:
            uneven = len({grading.named_score_weights.get(name) for grading in graded}) > 1
            weighted = "promptfoo weighs each test by its assertions' weights; triage gives every case the same weight."
            yield Figure(_named(name), summed / divisors[name], weighted if uneven else why)
