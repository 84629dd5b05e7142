"""Which cases a filter matches."""

from collections.abc import Iterable

import numpy as np

from triage.errors import TriageError, UnknownNameError
from triage.store.cases import Column
from triage.store.database import Array, texts
from triage.store.schema import DETAIL
from triage.text import plain_name, suggestion
from triage.workspace.boundary import ROLES
from triage.workspace.content import BUILT_IN, Content, as_number
from triage.workspace.filters import Term, parse, quoted
from triage.workspace.snapshot import Snapshot

ALIASES = {"id": "case_id", "label": "reference"}
STATUSES = ("quarantined", "corrected", "stale", "fixture", "exposed")
_COMPARE = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal, "=": np.equal}


class Selector:
    """Strict for what a user has just typed. A stored rule is not: a value that has since gone matches nothing."""

    def __init__(self, snapshot: Snapshot, content: Content | None = None, strict: bool = True) -> None:
        self._snapshot, self._content, self._strict = snapshot, content or snapshot.content, strict

    def matches(self, text: str) -> Array:
        found = np.ones(self._snapshot.size, bool)
        for term in parse(text):
            found &= self._term(term)
        return found

    def names(self) -> list[str]:
        others = ["id", "group", "input", "reference", "length", "role", "tag", "status"]
        return list(
            dict.fromkeys([*self._content.fields, *others, *self._result_columns(), *self._snapshot.corpus.metrics])
        )

    def values(self, name: str) -> list[str]:
        """What a name can equal, where that is a short enough list to offer."""
        name = self.case_column(name) or name
        if name in ("status", "tag") and name not in self._content.fields:
            tagged = list(self._snapshot.state.tags)
            sealed = self._content.sealed[self._snapshot.cases.rows_of(case for _, case, _ in tagged)]
            return (
                list(STATUSES)
                if name == "status"
                else sorted({tag for (tag, _, _), hidden in zip(tagged, sealed, strict=True) if not hidden})
            )
        if name in (*self._content.fields, "reference", "group") and self._content.shape_of(name)[0] <= 100_000:
            return list(self._content.column(name).labels)
        return list(ROLES) if name == "role" else []

    def case_column(self, name: str) -> str | None:
        for candidate in (name, plain_name(name), ALIASES.get(plain_name(name))):
            if candidate in self._content.fields or candidate in BUILT_IN:
                return candidate
        return None

    def _result_columns(self) -> dict[str, str]:
        columns = (name for names in self._snapshot.corpus.results.columns for name in names)
        return {
            name.removeprefix(DETAIL): name
            for name in columns
            if name in ("output", "error") or name.startswith(DETAIL)
        }

    def _term(self, term: Term) -> Array:
        if not term.name:
            return self._content.search(term.values[0])
        negated = term.operator.startswith("!")
        operator, name = term.operator.removeprefix("!"), plain_name(term.name)
        metrics = self._snapshot.corpus.metrics
        if (column := self.case_column(term.name)) and not (name in metrics and column in BUILT_IN):
            found, known = self._on_cases(column, operator, term), ~self._content.hides(column)
        elif name in ("role", "status", "tag") and operator == "=":
            found = np.logical_or.reduce([self._marked(name, value) for value in term.values])
            known = ~self._content.sealed if name == "tag" else np.ones_like(found)
        else:
            return self._on_results(term, operator, negated)
        matches: Array = ~found & known if negated else found & known
        return matches

    def _on_cases(self, name: str, operator: str, term: Term) -> Array:
        if operator == "~":
            return np.logical_or.reduce([self._content.contains(name, value) for value in term.values])
        if operator != "=" or name == "length":
            return self._compared(self._content.numbers(name), operator, term)
        if name in ("case_id", "input"):
            return self._content.equals(name, term.values)
        column = self._content.column(name)
        wanted = np.zeros(len(column.labels) + 1, bool)
        for value in term.values:
            wanted[self._codes(column, name, value) if value else -1] = True
        return wanted[column.codes]

    def _codes(self, column: Column, name: str, value: str) -> Array:
        codes = np.flatnonzero(column.labels == texts([value]))
        if not codes.size:
            codes = np.flatnonzero([label.lower() == value.lower() for label in column.labels])
        if not codes.size and self._strict:
            raise TriageError(f"No case has {name}={quoted(value)}. {suggestion(value, column.labels[:5_000])}")
        return codes

    def _marked(self, name: str, value: str) -> Array:
        snapshot, state = self._snapshot, self._snapshot.state
        if value not in (known := self.values(name)) and (self._strict or name != "tag"):
            raise UnknownNameError(name, value, known)
        if name == "tag":
            return snapshot.marked(case for tag, case, _ in state.tags if tag == value)
        if name == "role":
            return np.equal(snapshot.boundary.role, ROLES.index(value))
        if value == "stale":
            stale = snapshot.stale(snapshot.corpus.main_metric.name) % snapshot.size
            return np.bincount(stale, minlength=snapshot.size) > 0
        if value == "exposed":
            return snapshot.boundary.exposed
        ids: dict[str, Iterable[str]] = {
            "quarantined": state.quarantined,
            "corrected": state.corrections,
            "fixture": state.fixtures,
        }
        return snapshot.marked(ids[value])

    def _on_results(self, term: Term, operator: str, negated: bool) -> Array:
        """`cost>0.5` matches a case where any run's result does; `atlas.cost>0.5` looks at one run."""
        snapshot, text_columns = self._snapshot, self._result_columns()
        known = {*snapshot.corpus.metrics, *text_columns, "score"}
        splits = [("", term.name)] + [
            (term.name[:at], term.name[at + 1 :]) for at, c in enumerate(term.name) if c == "."
        ]
        run, name = next(((run, plain_name(name)) for run, name in splits if plain_name(name) in known), ("", ""))
        if not name:
            if self._strict:
                raise UnknownNameError("field", term.name, self.names())
            return np.full(snapshot.size, negated)
        if name in text_columns and operator in ("=", "~"):
            found = np.logical_or.reduce(
                [self._content.in_results(text_columns[name], value, whole=operator == "=") for value in term.values]
            )
            there = (snapshot.corpus.results.source >= 0) & ~self._content.sealed
        else:
            scores = snapshot.scores(snapshot.corpus.metric(name).name)
            found, there = self._compared(scores, operator, term), ~np.isnan(scores)
        found = ~found & there if negated else found
        matches: Array = found[snapshot.line(run)] if run else found.any(axis=0)
        return matches

    def _compared(self, numbers: Array, operator: str, term: Term) -> Array:
        bounds = [as_number(value) for value in term.values]
        if operator not in _COMPARE or np.isnan(bounds).any() or (operator != "=" and len(bounds) > 1):
            raise TriageError(f"{term.name}{term.operator} needs one number, as in {term.name}>0.5.")
        found: Array = np.logical_or.reduce([_COMPARE[operator](numbers, bound) for bound in bounds])
        return found
