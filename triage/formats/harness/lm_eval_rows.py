"""The bare case and the model's answer in a row of lm-eval's samples, which holds neither as such."""

import ast
import math
import os.path
import re
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec import Struct

from triage.formats.harness import exported
from triage.formats.harness.content import describe, exchange, labelled, letter, names_answer
from triage.formats.harness.decoding import BadLogError, as_number, as_text, check_nesting
from triage.formats.harness.records import CONFIDENCE, Case, Result

_ID_KEYS = ("id", "uid", "uuid", "qid", "question_id", "task_id", "case_id", "sample_id", "example_id", "unique_id")
_INPUT_KEYS = ("question", "input", "prompt", "query", "problem", "sentence", "goal", "text")
_CHOICE_KEYS = ("choices", "options", "endings")
_NOT_METRICS = re.compile(r"doc|doc_id|target|arguments|resps|filtered_resps|filter|metrics|\w+_hash")
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|\d{1,9})"""
_LIST = re.compile(rf"\[{_QUOTED}(?:, {_QUOTED})*+\]")


class _Filter(Struct):
    name: str = "none"


class _Metric(Struct):
    metric: Any = None
    aggregation: Any = None


class Task(Struct):
    doc_to_text: Any = None
    doc_to_target: Any = None
    description: Any = None
    target_delimiter: str = " "
    fewshot_delimiter: str = "\n\n"
    num_fewshot: int | None = None
    metric_list: list[_Metric] | None = None
    filter_list: list[_Filter] | None = None
    generation_kwargs: dict[str, Any] | None = None


class Row(Struct):
    doc_id: int
    doc: dict[str, Any]
    arguments: dict[str, dict[str, Any]] | list[list[Any]]
    resps: list[Any]
    filtered_resps: list[Any] = []
    target: Any = None
    filter: str | None = None
    values: dict[str, Any] = {}

    @property
    def requests(self) -> list[tuple[str, object]]:
        """Each request's context, with its continuation or its generation settings."""
        found = self.arguments
        lists = [list(each.values()) for each in found.values()] if isinstance(found, dict) else found
        if "acc_mutual_info" in self.values:  # every option is asked again without its context
            lists = lists[: len(lists) // 2]
        return [(as_text(each[0]), each[1] if len(each) > 1 else None) for each in lists if each]


def parse_row(record: dict[str, Any]) -> Row:
    check_nesting(record)
    values = {key: value for key, value in record.items() if not _NOT_METRICS.fullmatch(key)}
    try:
        return msgspec.convert(record | {"values": values}, Row)
    except msgspec.ValidationError:
        raise BadLogError("One of its rows is not what lm-eval writes.", "Give the log as it was written.") from None


@dataclass
class _Question:
    """A row, taken apart."""

    row: Row
    prompt: str
    options: list[str]  # empty unless options were compared by likelihood
    likelihoods: list[float]
    contexts_vary: bool = False

    @property
    def pick(self) -> int:
        return self.likelihoods.index(max(self.likelihoods))


def to_results(rows: list[Row], task: Task) -> list[Result]:
    questions = [_question(row, task) for row in rows]
    keys = _input_keys(questions, task)
    golds = _golds(questions, task)
    results, described = [], []
    for question, gold in zip(questions, golds, strict=True):
        doc = question.row.doc
        id_key = next((key for key in doc if key.lower() in _ID_KEYS and type(doc[key]) in (int, str)), None)
        choices, choices_key = _choices(question)
        parts = {key: doc[key] for key in keys if doc.get(key) not in (None, "") and key != choices_key}
        reference = [letter(index) for index in gold] if choices else _answers(question.row.target)
        if not choices and isinstance(task.doc_to_target, int):  # a placeholder, in tasks that check the output itself
            reference = []
        own_id = str(doc[id_key]) if id_key else None
        case = Case(labelled(parts) or question.prompt, choices, reference or None, own_id or None)
        exported.restore(case, doc)
        used = {*keys, id_key, choices_key, *_mentioned(task.doc_to_target, doc)}
        described.append((case, {key: value for key, value in doc.items() if key not in used}))
        results.append(_result(question, case))
    describe(described)
    return results


def _first(value: object) -> object:
    while isinstance(value, list) and value:
        value = value[0]
    return None if value == [] else value


def _question(row: Row, task: Task) -> _Question:
    requests = row.requests
    contexts = [context for context, _ in requests]
    endings = [ending for _, ending in requests if isinstance(ending, str)]
    if len(endings) < 2 or len(row.resps) < len(endings):
        return _Question(row, contexts[0] if contexts else "", [], [])
    found = (as_number(_first(response)) for response in row.resps[: len(endings)])
    likelihoods = [-math.inf if value is None else value for value in found]
    if len(set(contexts)) == 1:
        return _Question(row, contexts[0], [each.removeprefix(task.target_delimiter) for each in endings], likelihoods)
    # The options are the contexts, after any examples that they share.
    common = os.path.commonprefix(contexts)  # noqa: RUF071 - these are texts, not paths
    examples, delimiter, _ = common.rpartition(task.fewshot_delimiter or "\n\n")
    options = [context.removeprefix(examples + delimiter) for context in contexts]
    return _Question(row, endings[0].strip(), options, likelihoods, contexts_vary=True)


def _mentioned(source: object, doc: dict[str, Any]) -> list[str]:
    """The document's keys that a column name, a template or a function's source refers to."""
    if not isinstance(source, str):
        return []
    if source in doc:
        return [source]
    if source.startswith("def "):
        words = re.findall(r"""(?:\[|\.get\()\s*\\?["']([^"'\\\n]+)""", source)
    else:
        words = re.findall(r"\w+", " ".join(re.findall(r"\{[{%]([^{}]*)[%}]\}", source)))
    return [word for word in dict.fromkeys(words) if word in doc]


def _input_keys(questions: list[_Question], task: Task) -> list[str]:
    """The keys that hold the case without its examples, instructions and answer. Empty if only the prompt does."""
    if not questions:
        return []
    first = questions[0]
    keys = _mentioned(task.doc_to_text, first.row.doc)
    if str(task.doc_to_text).startswith("def "):
        keys = [key for key in keys if not names_answer(key)]
    keys = keys or [key for key in _INPUT_KEYS if isinstance(first.row.doc.get(key), str)][:1]
    # Some tasks cut the prompt and the target from one text, which would give the answer away.
    shared = set(keys) & set(_mentioned(task.doc_to_target, first.row.doc))
    texts = [text for key in shared if isinstance(text := first.row.doc[key], str)]
    return [] if not first.options and any(text.strip() not in first.prompt for text in texts) else keys


def _choices(question: _Question) -> tuple[list[str] | None, str | None]:
    """The options' texts, and the document's key for them. Many tasks only ask for the likelihood of each letter."""
    options = question.options
    lettered = [option.strip("() ") for option in options] == [letter(index) for index in range(len(options))]
    for key, value in question.row.doc.items() if options else ():
        texts = value.get("text") if isinstance(value, dict) else value
        if texts == options:
            return options, key
        if lettered and key in _CHOICE_KEYS and isinstance(texts, list) and len(texts) == len(options):
            return [as_text(text) for text in texts], key
    return options or None, None


def _answers(target: object) -> list[str]:
    """The accepted answers in a target, which lm-eval logs with `str()`."""
    if isinstance(target, str) and _LIST.fullmatch(target):
        try:
            target = [str(item).encode(errors="replace").decode() for item in ast.literal_eval(target)]
        except (SyntaxError, ValueError):
            return [str(target)]
    answers = (as_text(item).strip() for item in (target if isinstance(target, list) else [target]) if item is not None)
    return [answer for answer in answers if answer]


def _golds(questions: list[_Question], task: Task) -> list[list[int]]:
    """The right options. The log's "1" may be an index or an option's text, so each reading is held against `acc`."""
    by_index, by_text = [], []
    for question in questions:
        answers, options = _answers(question.row.target), [option.strip() for option in question.options]
        if question.contexts_vary:  # the target is the shared ending, so only the verdict on two options tells
            right = question.row.values.get("acc")
            answers = [str(question.pick if right else 1 - question.pick)] if len(options) == 2 else []
            answers = answers if right in (0, 1) else []
        by_index.append([index for index in range(len(options)) if str(index) in answers])
        by_text.append([options.index(answer) for answer in answers if answer in options])
    holds_text = any(isinstance(each.row.doc.get(str(task.doc_to_target)), str) for each in questions[:1])
    for preferred, other in [(by_text, by_index), (by_index, by_text)][:: 1 if holds_text else -1]:
        golds = [first or second for first, second in zip(preferred, other, strict=True)]
        if all(_fits(question, gold) for question, gold in zip(questions, golds, strict=True)):
            return golds
    return [[] for _ in questions]


def _fits(question: _Question, gold: list[int]) -> bool:
    logged = question.row.values.get("acc")
    return not gold or logged is None or logged == (question.pick in gold)


def _result(question: _Question, case: Case) -> Result:
    row = question.row
    if question.options:
        result = Result(case, letter(question.pick), {})
        if math.isfinite(best := max(question.likelihoods)):
            result.values[CONFIDENCE.name] = 1 / sum(math.exp(value - best) for value in question.likelihoods)
    elif any(isinstance(settings, dict) for _, settings in row.requests) and _first(row.resps) is not None:
        result = Result(case, as_text(_first(row.resps)), {})
        if (answer := _first(row.filtered_resps)) not in (None, result.output):
            result.details["answer"] = as_text(answer)
        if isinstance(row.resps[0], list) and len(row.resps[0]) > 1:
            result.details["responses"] = as_text(row.resps[0])
    else:  # only the likelihood of a given text was asked for
        result = Result(case, None, {})
    if not question.contexts_vary:
        result.details |= exchange(question.prompt, case, result.output)
    return result
