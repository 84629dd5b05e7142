"""promptfoo's JSON and JSONL output. Each column, a prompt with a provider, is one system."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Raw, Struct, field

from triage.formats.harness import exported
from triage.formats.harness.content import describe, exchange, labelled, metric_name, names_answer, settings
from triage.formats.harness.decoding import BadLogError, as_text, decode_file, decode_record, decode_rows, numbers
from triage.formats.harness.records import COST, LATENCY, TOKENS, Case, Evaluation, Figure, Result
from triage.model import Metric
from triage.text import count

PASS, ASSERTIONS = "pass", "assertion_score"
_ERROR = 2  # `failureReason`; `error` is also set when an assertion merely fails
_REDACTED = "[REDACTED]"
_Count = Annotated[int, Meta(ge=0, le=2**53)]
_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
# Assertions whose value is an accepted answer.
_ANSWERING = re.compile(r"equals|i?contains(-any)?|starts-with|similar|factuality|levenshtein|rouge-n|bleu|gleu|meteor")


class _Record(Struct, rename="camel", frozen=True):
    pass


class _Assertion(_Record, frozen=True):
    type: str = ""
    value: Any = None
    weight: float | None = None
    children: list["_Assertion"] = field(name="assert", default=[])


class _Test(_Record, frozen=True):
    description: str | None = None
    vars: dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None
    assertions: list[_Assertion] = field(name="assert", default=[])


class _Grading(_Record, frozen=True):
    reason: str | None = None
    named_score_weights: dict[str, float | None] = {}


class _Named(_Record, frozen=True):
    id: str = ""
    label: str | None = None
    raw: str = ""


class _Usage(_Record, frozen=True):
    total: float | None = None


class _Response(_Record, frozen=True):
    output: Any = None
    cached: bool = False
    token_usage: _Usage | None = None


class _Row(_Record, frozen=True):
    provider: _Named
    prompt: _Named
    success: bool
    id: str = ""
    prompt_idx: int | None = None
    test_idx: int = 0
    test_case: _Test = _Test()
    vars: dict[str, Any] | None = None
    response: _Response | None = None
    grading_result: _Grading | None = None
    score: float | None = None
    named_scores: dict[str, Any] = {}
    error: str | None = None
    failure_reason: int | None = None
    latency_ms: float | None = None
    cost: float | None = None

    @property
    def errored(self) -> bool:
        if self.failure_reason is None:
            return bool(self.error) and self.grading_result is None
        return self.failure_reason == _ERROR

    @property
    def unjudged(self) -> bool:
        """With nothing to check, promptfoo passes a test whatever the output."""
        if self.errored:
            return not self.test_case.assertions
        return self.grading_result is not None and self.grading_result.reason == "No assertions"


class _Totals(_Record, frozen=True):
    score: float | None = None
    test_pass_count: _Count = 0
    test_fail_count: _Count = 0
    test_error_count: _Count = 0
    named_scores: dict[str, Any] = {}
    named_scores_count: dict[str, Any] = {}
    named_score_weights: dict[str, Any] = {}


class _Column(_Record, frozen=True):
    metrics: _Totals | None = None


class _Summary(_Record, frozen=True):
    results: list[Raw]
    timestamp: str = ""
    prompts: list[_Column] = []


class _Config(_Record, frozen=True):
    providers: Any = None


class _Output(_Record, frozen=True):
    results: _Summary
    config: _Config = _Config()


def read_json(path: Path) -> list[Evaluation]:
    output = decode_file(path, _Output)
    totals = dict(enumerate(column.metrics for column in output.results.prompts))
    evaluations = []
    for index, rows in _columns([decode_record(row, _Row) for row in output.results.results]):
        evaluation = _evaluation(path, index, rows)
        evaluation.created = output.results.timestamp
        evaluation.setup = _provider_settings(output, index, rows[0].provider.label)
        if column := totals.get(index):
            evaluation.figures = list(_figures(column, rows, evaluation))
        evaluations.append(evaluation)
    return evaluations


def read_rows(path: Path) -> list[Evaluation]:
    return [_evaluation(path, index, rows) for index, rows in _columns(list(decode_rows(path, _Row)))]


def _columns(rows: list[_Row]) -> Iterator[tuple[int, list[_Row]]]:
    if not rows:
        raise BadLogError("It holds no results.", "Run `promptfoo eval` with at least one test.")
    columns: dict[tuple[int, str, str], list[_Row]] = {}
    for row in sorted(rows, key=lambda row: row.test_idx):
        old = (-1, row.provider.label or row.provider.id, row.prompt.label or "")  # version 2 has no column index
        columns.setdefault(old if row.prompt_idx is None else (row.prompt_idx, "", ""), []).append(row)
    for position, key in enumerate(sorted(columns)):
        yield position if key[0] < 0 else key[0], columns[key]


def _provider_settings(output: _Output, index: int, label: str | None) -> dict[str, str]:
    """The column's provider is known by its label. Without labels, columns go provider by provider."""
    listed = output.config.providers if isinstance(output.config.providers, list) else []
    providers = [each for each in listed if isinstance(each, dict) and each.get("label", "") == (label or "")]
    columns = len(output.results.prompts)
    if not label and providers == listed and providers and 0 <= index < columns and columns % len(providers) == 0:
        providers = [providers[index * len(providers) // columns]]
    config = providers[0].get("config") if len(providers) == 1 and (label or "prompts" not in providers[0]) else None
    return settings(config) if isinstance(config, dict) else {}


def _evaluation(path: Path, index: int, rows: list[_Row]) -> Evaluation:
    # Repeats of a test have new positions, and before 0.126 nothing else marks them.
    tests: dict[str, tuple[Case, dict[str, Any]]] = {}
    seen: Counter[Case] = Counter()
    results = []
    for row in rows:
        key = repr((row.test_case, row.vars))
        key += row.prompt.raw if _REDACTED in key else ""
        if key not in tests:
            tests[key] = _case(row), row.test_case.metadata or {}
        case = tests[key][0]
        seen[case] += 1
        results.append(_result(row, case, seen[case]))
    describe(list(tests.values()))
    if len(tests) == len(rows):
        for result in results:
            result.repeat = None

    first = rows[0]
    named = dict.fromkeys(_named(name) for row in rows for name in numbers(row.named_scores))
    evaluation = Evaluation(
        files=[path],
        model=first.provider.label or first.provider.id,
        task="",
        batch=f"{path} {index}",
        execution=min(row.id for row in rows),
        system=settings({"prompt": first.prompt.label}),
        results=results,
        metrics=[Metric(name) for name in (PASS, ASSERTIONS, *named)],
        problem="None of its tests has an assertion, so nothing is scored. Add assertions and evaluate again.",
    )
    if unjudged := sum(row.unjudged for row in rows):
        evaluation.notes.append(f"Unscored, since their tests have no assertions: {count(unjudged, 'result')}.")
    if errors := sum(row.errored and not row.unjudged for row in rows):
        evaluation.notes.append(f"Failed by an error, as in promptfoo: {count(errors, 'result')}.")
    return evaluation


def _named(name: str) -> str:
    plain = metric_name(name)
    return f"logged_{plain}" if plain in (PASS, ASSERTIONS) else plain


def _answers(assertions: list[_Assertion]) -> Iterator[object]:
    for assertion in assertions:
        if assertion.weight == 0 or assertion.value is None:
            yield from _answers(assertion.children) if assertion.weight != 0 else ()
        elif _ANSWERING.fullmatch(assertion.type):
            several = assertion.type.endswith("-any") and isinstance(assertion.value, list)
            yield from assertion.value if several else [assertion.value]


def _case(row: _Row) -> Case:
    variables = row.test_case.vars or row.vars or {}
    metadata = row.test_case.metadata or {}
    templates = [as_text(answer) for answer in _answers(row.test_case.assertions)]
    answering = {match[1] for text in templates if (match := _VARIABLE.fullmatch(text))}
    rendered = (_VARIABLE.sub(lambda match: as_text(variables.get(match[1], match[0])), text) for text in templates)
    reference = [text for text in dict.fromkeys(rendered) if text and not text.startswith("file://")]

    shown = {key: variables[key] for key in sorted(variables) if key[:1] != "_" and variables[key] != _REDACTED}
    asked = {key: value for key, value in shown.items() if key not in answering and not names_answer(key)}
    own_id = next((str(metadata[key]) for key in ("id", "case_id") if type(metadata.get(key)) in (int, str)), None)
    text = labelled(asked or shown) or row.test_case.description or row.prompt.raw
    case = Case(text, None, reference or None, own_id or None)
    exported.restore(case, metadata)
    return case


def _result(row: _Row, case: Case, repeat: int) -> Result:
    response = row.response or _Response()
    output = None if response.output is None else as_text(response.output)
    values: dict[str, object] = {_named(name): value for name, value in row.named_scores.items()}
    if not row.unjudged:
        values |= {PASS: row.success, ASSERTIONS: row.score}
    if not response.cached and not row.errored:  # neither says what the model takes
        values[LATENCY.name] = None if row.latency_ms is None else row.latency_ms / 1000
        values |= {COST.name: row.cost, TOKENS.name: response.token_usage and response.token_usage.total}
    details = exchange(row.prompt.raw, case, output) if row.prompt.raw else {}
    if row.grading_result and row.grading_result.reason:
        details["explanation"] = row.grading_result.reason
    return Result(case, output, numbers(values), repeat, (row.error or "error") if row.errored else None, details)


def _figures(totals: _Totals, rows: list[_Row], evaluation: Evaluation) -> Iterator[Figure]:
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
        if Metric(_named(name)) not in evaluation.metrics:
            yield Figure(_named(name), summed, "promptfoo derives it from a column's totals; a case has no value.")
        elif not divisors.get(name):
            yield Figure(_named(name), None, "Its assertions have no weight, so promptfoo has no average.")
        else:
            uneven = len({grading.named_score_weights.get(name) for grading in graded}) > 1
            weighted = "promptfoo weighs each test by its assertions' weights; triage gives every case the same weight."
            yield Figure(_named(name), summed / divisors[name], weighted if uneven else why)
