"""Some runs' outputs, one for each repeat, and what filters can ask of them: length, shape, errors and tools."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from triage.arrays import unique
from triage.errors import TriageError, UnknownNameError
from triage.filter_syntax import Term
from triage.memo import lazy, remembered
from triage.revisions.content import Content, as_number
from triage.revisions.corpus import Corpus
from triage.store.database import Array
from triage.store.engine import ident
from triage.store.output_shapes import IS_ERROR_MESSAGE, SHAPES, masked
from triage.store.schema import DETAIL, METRIC
from triage.transcript import Step, read_steps

TRANSCRIPT = DETAIL + "transcript"
KIND = "_kind"  # after the name of a message, it stands for the message with its variable parts masked
_BATCH = 2_000  # transcripts held at once
_RETRIES = 4  # a tool call is a loop when it is made this often in a row, with the same result


def text_columns(corpus: Corpus) -> dict[str, str]:
    """The stored column for each name of a result's text."""
    stored = (name for names in corpus.results.columns for name in names)
    details = {name.removeprefix(DETAIL): name for name in stored if name.startswith(DETAIL)}
    return {"output": "output", "error": "error"} | details


def trait_columns(corpus: Corpus) -> dict[str, str]:
    """The stored column that each trait is worked out from. A column or metric of the same name comes first."""
    texts = text_columns(corpus)
    traits = dict.fromkeys(("output_length", "output_is", "output_error"), "output")
    traits |= {name + KIND: column for name, column in texts.items() if column not in ("output", TRANSCRIPT)}
    traits |= dict.fromkeys(("tool", "tool_error") if TRANSCRIPT in texts.values() else (), TRANSCRIPT)
    return {name: column for name, column in traits.items() if name not in texts and name not in corpus.metrics}


def traits_of(corpus: Corpus, content: Content, run_indexes: Iterable[int]) -> "OutputTraits":
    """Some runs' `OutputTraits`, shared by the revisions that have the same imports and the same seal."""
    runs = tuple(run_indexes)
    return corpus.traits.get((runs, content.seal_key), lambda: OutputTraits(corpus, content, runs))


class OutputTraits:
    """What filters can ask of outputs. Arrays have a place for each unsealed one, by run, case and repeat."""

    def __init__(self, corpus: Corpus, content: Content, run_indexes: Sequence[int]) -> None:
        self._database, self._results = corpus.cases.database, corpus.results
        self._texts, self._traits = text_columns(corpus), trait_columns(corpus)
        query = content.results(np.flatnonzero(~content.sealed))
        self._source = f"(FROM ({query.sql}) WHERE run IN ({', '.join(map(str, [-1, *run_indexes]))}))"
        self._tables = query.tables
        self.runs, self.rows = self._read("run", "row")

    def __len__(self) -> int:
        return len(self.rows)

    def _read(self, *columns: str, values: Sequence[object] = (), among: Array | None = None) -> list[Array]:
        """Expressions over the outputs; with `among`, over those of the cases at these rows."""
        if not self._results.files:
            return [np.empty(0, np.int32) for _ in columns]
        named = ", ".join(f"{column} AS value_{place}" for place, column in enumerate(columns))
        join, tables = ("", {}) if among is None else ("SEMI JOIN among USING (row)", {"among": {"row": among}})
        query = f"SELECT {named} FROM {self._source} outputs {join} ORDER BY run, row, repeat"
        return self._database.arrays(query, values, self._tables | tables)

    def texts(self, name: str, places: Array, longest: int = 1_000_000) -> list[str]:
        """A text of the outputs at some rising places. One that is too long loses its middle."""
        rows = unique(self.rows[places])
        (found,) = self._read(f"coalesce({_ends(ident(self._texts[name]), longest)}, '')", among=rows)
        return list(found[np.searchsorted(np.flatnonzero(np.isin(self.rows, rows)), places)])

    @lazy
    def repeats(self) -> Array:
        return self._read("coalesce(repeat, '')")[0]

    @remembered(4)
    def stored_scores(self, metric: str) -> Array:
        has_it = self._results.having(METRIC + metric)
        return self._read(f"coalesce({ident(METRIC + metric) if has_it else 'NULL::DOUBLE'}, 'NaN')")[0]

    @lazy
    def errored(self) -> Array:
        return self._read("errored")[0].astype(bool)

    @lazy
    def lengths(self) -> Array:
        return self._read("coalesce(length(output)::DOUBLE, 'NaN')")[0]

    @lazy
    def hashes(self) -> Array:
        """A number for each output, which is the same where the text is."""
        return self._read("hash(output)")[0]

    @remembered(8)
    def shapes(self, names: tuple[str, ...] = tuple(SHAPES)) -> dict[str, Array]:
        """The outputs' shapes. An attempt that ended in an error has none."""
        tests = (f"coalesce(NOT errored AND ({SHAPES[name][0]}), false)" for name in names)
        shapes = {name: found.astype(bool) for name, found in zip(names, self._read(*tests), strict=True)}
        if "repeating" in shapes:
            shapes["repeating"] |= self.loops
        return shapes

    @lazy
    def loops(self) -> Array:
        """The outputs whose transcript makes one tool call again and again."""
        looping = self._tools["loop"].values() if TRANSCRIPT in self._texts.values() else ()
        return np.asarray(self.marking(looping) & ~self.errored)

    def containing(self, name: str, phrases: Sequence[str]) -> list[Array]:
        """For each phrase, the outputs that have it in a text."""
        lowered = f"lower({ident(self._texts[name])})"
        tests = [f"coalesce(contains({lowered}, lower(?)), false)"] * len(phrases)
        return [found.astype(bool) for found in self._read(*tests, values=phrases)] if phrases else []

    @remembered(16)
    def values(self, name: str) -> dict[str, Array]:
        """For each tool, tool error or kind of message, the places of the outputs that have it."""
        if self._traits[name] == TRANSCRIPT:
            return self._tools[name]
        text = _ends(ident(self._traits[name]), 4_000)
        if name == "output_error":
            text = f"CASE WHEN NOT errored AND {IS_ERROR_MESSAGE} THEN {text} END"
        (messages,) = self._read(f"coalesce({text}, '')")
        places = np.flatnonzero(messages != "").tolist()
        kinds = {message: masked(message) for message in set(messages[places])}
        return _places_by_value((kinds[messages[place]], place) for place in places)

    @lazy
    def _tools(self) -> dict[str, dict[str, Array]]:
        """Cached under the transcripts' own hashes, so that importing another run leaves it standing."""

        def write(path: Path) -> None:
            path.write_text(json.dumps(self._find_tools(), default=np.ndarray.tolist))

        (hashes,) = self._read(f"hash({ident(TRANSCRIPT)})")
        found = json.loads(self._results.folder.cached("tools", hashes.tobytes(), write).read_text())
        return {name: {value: np.array(places) for value, places in found[name].items()} for name in found}

    def _find_tools(self) -> dict[str, dict[str, Array]]:
        calls, errors, loops = [], [], []
        for start in range(0, len(self), _BATCH):
            places = np.arange(start, min(start + _BATCH, len(self)))
            for place, text in enumerate(self.texts("transcript", places, 1 << 30), start):
                steps = [step for step in read_steps(text) if step.role == "tool"]
                calls += [(tool, place) for tool in {step.tool for step in steps}]
                errors += [(kind, place) for kind in {masked(step.text) for step in steps if step.is_error}]
                loops += [(tool, place) for tool in _tools_in_loops(steps)]
        return {
            "tool": _places_by_value(calls),
            "tool_error": _places_by_value(errors),
            "loop": _places_by_value(loops),
        }

    def marking(self, places: Iterable[Array]) -> Array:
        marks = np.zeros(len(self), bool)
        for some in places:
            marks[some] = True
        return marks

    def matching(self, name: str, term: Term) -> Array:
        """The outputs that match a term about a text or a trait."""
        operator = term.operator.removeprefix("!")
        if name == "output_length":
            found = compared(self.lengths, operator, term)
        elif operator not in ("=", "~"):
            raise TriageError(f"{name} is text, and takes =, !=, ~ and !~. Write {name}~WORD.")
        elif name in self._texts and operator == "~":
            found = np.logical_or.reduce(self.containing(name, term.values))
        elif name in self._texts:
            (found,) = self._read(f"coalesce({ident(self._texts[name])}, '') IN ?", values=[list(term.values)])
        elif name == "output_is":
            if unknown := set(term.values).difference(SHAPES):
                raise UnknownNameError("shape of output", min(unknown), SHAPES)
            found = np.logical_or.reduce(list(self.shapes(term.values).values()))
        else:
            found = self._having(self.values(name), operator, term.values)
        return np.asarray(found.astype(bool) != term.operator.startswith("!"))

    def _having(self, known: dict[str, Array], operator: str, wanted: Sequence[str]) -> Array:
        if operator == "~":
            return self.marking(known[one] for one in known if any(text.lower() in one.lower() for text in wanted))
        found = self.marking(known[one] for one in wanted if one in known)
        return found | ~self.marking(known.values()) if "" in wanted else found


def _tools_in_loops(calls: list[Step]) -> set[str]:
    streaks = groupby((call.tool, call.arguments, call.text) for call in calls)
    return {tool for (tool, _, _), streak in streaks if len(list(streak)) >= _RETRIES}


def _ends(text: str, longest: int) -> str:
    """SQL for a text, without its middle if it is too long."""
    cut = f"left({text}, {longest // 2}) || chr(10) || right({text}, {longest // 2})"
    return f"CASE WHEN length({text}) > {longest} THEN {cut} ELSE {text} END"


def _places_by_value(pairs: Iterable[tuple[str, int]]) -> dict[str, Array]:
    places: dict[str, list[int]] = defaultdict(list)
    for value, place in pairs:
        places[value].append(place)
    return {value: np.array(places[value]) for value in sorted(places) if value}


_COMPARE = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal, "=": np.equal}


def compared(numbers: Array, operator: str, term: Term) -> Array:
    """The numbers that pass a term's test."""
    bounds = [as_number(value) for value in term.values]
    if operator not in _COMPARE:
        raise TriageError(f"{term.name} is a number, and {term.operator} is for text. Write {term.name}>0.5.")
    if np.isnan(bounds).any() or (operator != "=" and len(bounds) > 1):
        raise TriageError(f"{term.name}{term.operator} needs one number, as in {term.name}>0.5.")
    found: Array = np.logical_or.reduce([_COMPARE[operator](numbers, bound) for bound in bounds])
    return found
