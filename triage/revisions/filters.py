"""Which cases a filter matches."""

import re
from collections.abc import Iterable

import numpy as np

from triage.errors import TriageError, UnknownNameError
from triage.filter_syntax import TOPIC, Term, parse, quoted
from triage.model import GRADE
from triage.revisions.boundary import ROLES
from triage.revisions.content import BUILT_IN, Content
from triage.revisions.corpus import BLANKED
from triage.revisions.list_answers import are_label_sets
from triage.revisions.output_traits import compared, text_columns, trait_columns, traits_of
from triage.revisions.reviews import tagged_results
from triage.revisions.snapshot import Snapshot
from triage.revisions.topics import in_topics, is_topic_free, topic_names
from triage.revisions.true_labels import TrueLabels
from triage.store.cases import Column
from triage.store.database import Array, texts
from triage.store.output_shapes import SHAPES
from triage.text import plain_name, suggestion
from triage.views import hints
from triage.views.likeness_text import TOPIC_IN_RULE

ALIASES = {"id": "case_id", "label": "reference", "length": "input_length"}
MARKS = ("role", "status", "tag")
NOTE = "note"
STATUSES = ("quarantined", "corrected", "stale", "fixture", "exposed")
MOST_OFFERED = 100_000  # values of one field
MOST_COMPARED = 5_000  # values, in looking for the one that was meant


class UnknownValueError(TriageError):
    """A typed filter names a value that no case has."""


class Selector:
    """Matches filters against a snapshot's cases.

    It is `strict` for what a user has just typed. In a stored rule, a value that has since gone matches nothing.
    """

    def __init__(self, snapshot: Snapshot, content: Content | None = None, strict: bool = True) -> None:
        self._snapshot, self._content, self._strict = snapshot, content or snapshot.content, strict
        self._tags = snapshot.typed_tags if strict else snapshot.state.tags

    def matches(self, text: str, among: Array | np.bool_ = np.True_) -> Array:
        """The cases that a filter matches.

        Refused where it turns on erased text whether one of the cases `among` matches.
        """
        found, terms = np.ones(self._snapshot.size, bool), {term: self._lost(term) for term in parse(text)}
        for term, lost in terms.items():
            found &= self.matching_term(term) | lost
        for term, lost in terms.items() if self._content.erasures else ():
            self._content.erasures.refuse(found & lost & among, term.name or "text", self._snapshot.revision)
        return found

    def hides(self, term: Term) -> Array:
        """The cases on which what a term reads is sealed."""
        content, subject = self._content, self._subject(term)
        if subject in self._snapshot.corpus.metrics and self.case_column(term.name) not in content.fields:
            return content.hides_metric(subject)
        if column := self.case_column(term.name):
            return content.hides(column)
        return np.zeros_like(content.sealed) if subject in ("role", "status") else content.sealed

    def _subject(self, term: Term) -> str:
        """The column, mark or metric that a term reads, without any run's name. Empty for free text."""
        if not term.name:
            return ""
        if (name := plain_name(term.name)) in self._snapshot.corpus.metrics:
            return name
        if found := self.case_column(term.name) or self.mark(term):
            return found
        if self._is_about_notes(term):
            return NOTE
        try:
            name = self._runs_and_column(term.name)[1]
        except TriageError:
            return ""
        return self._snapshot.corpus.metric(name).name if name == "score" else name

    def _lost(self, term: Term) -> Array:
        """The cases on which a term needs text that was erased after the revision was made."""
        content, snapshot = self._content, self._snapshot
        nothing = np.zeros(snapshot.size, bool)
        if not content.erasures:
            return nothing
        if not term.name:
            return content.readable(content.erasures.cases)
        subject, column = self._subject(term), self.case_column(term.name)
        if column and (column in content.fields or subject == column):
            return nothing if self._names_kept_values(term) else content.lost(column)
        if subject == "tag":
            return content.readable(snapshot.marked(case for tag, case, _ in self._tags if tag == BLANKED))
        if subject in self._result_columns() and subject not in snapshot.corpus.metrics:
            return content.readable(content.erasures.of(self._result_columns()[subject]))
        return nothing

    def _names_kept_values(self, term: Term) -> bool:
        """A redaction keeps every value that a stored rule spells out, so what it erased was none of those."""
        if term.operator not in ("=", "!=") or not all(term.values):
            return False
        states = [self._snapshot.state] if self._strict else [self._snapshot.state, self._snapshot.now]
        rules = " ".join(f"{state.policy.inclusion} {list(state.lenses.values())}" for state in states)
        return all(re.search(rf"[=,]\"?{re.escape(value)}(?!\w)", rules) for value in term.values)

    def refuse_sealed(self, text: str) -> None:
        """Refuse a filter on the holdout that reads a sealed column, since it would match nothing."""
        for term in (term for term in parse(text) if term.name):
            column, name = self.case_column(term.name), plain_name(term.name)
            if column in self._content.fields:
                if self._content.hides(column).any():
                    visible = ",".join([*self._snapshot.state.policy.visible_fields, column])
                    raise TriageError(f"The field {column} is sealed in the holdout. {hints.show_fields(visible)}")
            elif not self.mark(term) and self._subject(term) and self.hides(term).any():
                raise TriageError(
                    f"The {name} is sealed in the holdout. Filter by id, group, a metric, "
                    "or a field that the policy's visible-fields lists."
                )

    def names(self) -> list[str]:
        others = ["id", "group", "input", "reference", "input_length", TOPIC, *MARKS, NOTE]
        metrics = self._snapshot.corpus.metrics
        return list(dict.fromkeys([*self._content.fields, *others, *self._result_columns(), *metrics]))

    def values(self, name: str) -> list[str]:
        """What a name can equal, where that is a short enough list to offer."""
        shown, name = self._snapshot.content, self.case_column(name) or name
        if name == "reference" and name not in shown.fields and are_label_sets(self._snapshot):
            return TrueLabels(self._snapshot, shown).labels[:MOST_OFFERED]
        if name in (*shown.fields, "reference", "group"):
            return list(shown.column(name).labels) if shown.shape_of(name)[0] <= MOST_OFFERED else []
        if name == TOPIC:
            return topic_names(self._snapshot)
        if name == "tag":
            tagged = list(self._tags)
            sealed = np.append(shown.sealed, True)[self._snapshot.cases.rows_of(case for _, case, _ in tagged)]
            return sorted({tag for (tag, _, _), hidden in zip(tagged, sealed, strict=True) if not hidden})
        return list({"role": ROLES, "status": STATUSES, "output_is": tuple(SHAPES)}.get(name, ()))

    def case_column(self, name: str) -> str | None:
        for candidate in (name, plain_name(name), ALIASES.get(plain_name(name))):
            if candidate in self._content.fields or candidate in BUILT_IN:
                return candidate
        return None

    def mark(self, term: Term) -> str:
        """Which of role, status and tag a term asks about, if any. A field of the same name comes first."""
        name = plain_name(term.name)
        return name if name in MARKS and not self.case_column(term.name) else ""

    def _result_columns(self) -> dict[str, str]:
        """The stored column behind each text of a result, and each trait of one."""
        return text_columns(self._snapshot.corpus) | trait_columns(self._snapshot.corpus)

    def matching_term(self, term: Term) -> Array:
        if not term.name:
            return self._content.search(term.values[0])
        negated, operator = term.operator.startswith("!"), term.operator.removeprefix("!")
        column, corpus = self.case_column(term.name), self._snapshot.corpus
        if column and (column in self._content.fields or plain_name(term.name) not in corpus.metrics):
            found, known = self._on_cases(column, operator, term), ~self._content.hides(column)
        elif self._is_about_notes(term):
            found, known = self._noted(term, operator), ~self._content.sealed
        elif plain_name(term.name) == TOPIC and is_topic_free(self._snapshot):
            if not self._strict or self._snapshot.is_release:
                raise TriageError(TOPIC_IN_RULE)
            found, known = in_topics(self._snapshot, term), ~self._content.sealed
        elif (mark := self.mark(term)) and operator == "=":
            found = np.logical_or.reduce([self._marked(mark, value) for value in term.values])
            known = ~self._content.sealed if mark == "tag" else np.ones_like(found)
        elif mark and mark not in (*self._result_columns(), *corpus.metrics):
            raise TriageError(f"{mark} takes only = and !=. Write {mark}=NAME.")
        else:
            return self._on_results(term, operator, negated)
        matches: Array = ~found & known if negated else found & known
        return matches

    def _is_about_notes(self, term: Term) -> bool:
        """A field or a column of the results that is called `note` comes first."""
        is_taken = self.case_column(NOTE) or NOTE in (*self._snapshot.corpus.metrics, *self._result_columns())
        return plain_name(term.name) == NOTE and not is_taken

    def _noted(self, term: Term, operator: str) -> Array:
        """Notes need no second author and can be erased, so no stored rule or release may rest on them."""
        if not self._strict or self._snapshot.is_release:
            raise TriageError(
                "A filter on notes works only on the draft, and cannot be part of a lens or the policy. "
                "Tag the cases, and filter by tag."
            )
        if operator != "~":
            raise TriageError("note takes ~ and !~. Write note~WORD, or note~ for any note.")
        words = [value.casefold() for value in term.values]
        notes = (act for act in self._snapshot.now.notes if any(word in act.why.casefold() for word in words))
        return self._snapshot.marked(act.change.case for act in notes)

    def _on_cases(self, name: str, operator: str, term: Term) -> Array:
        built_in = name not in self._content.fields
        if operator == "~":
            found: Array = np.logical_or.reduce([self._content.contains(name, value) for value in term.values])
            return found
        if operator != "=" or (built_in and name == "input_length"):
            return compared(self._content.numbers(name), operator, term)
        if built_in and name in ("case_id", "input"):
            return self._content.equals(name, term.values)
        if built_in and name == "reference" and are_label_sets(self._snapshot):
            return self._with_labels(term.values)
        column = self._content.column(name)
        wanted = np.zeros(len(column.labels) + 1, bool)
        for value in term.values:
            if self._strict and value and not _codes(column, value).size and not self._lost(term).any():
                raise self._no_such_value(name, value, self._snapshot.content.column(name).labels)
            wanted[_codes(column, value) if value else -1] = True
        return wanted[column.codes]

    def _with_labels(self, labels: Iterable[str]) -> Array:
        """Where references are sets, `reference=art` asks for a label anywhere in the set."""
        true, found = TrueLabels(self._snapshot, self._content), np.zeros(self._snapshot.size, bool)
        for label in labels:
            try:
                found |= true.having(true.spelled(label)) if label else ~np.isin(true.truth, true.sets)
            except UnknownNameError:
                if self._strict and not self._content.erasures:
                    raise self._no_such_value("reference", label, self.values("reference")) from None
        return found

    def _no_such_value(self, name: str, value: str, shown: Array | list[str]) -> TriageError:
        others = " outside the sealed holdout" if self._snapshot.content.hides(name).any() else ""
        hint = suggestion(value, shown[:MOST_COMPARED])
        return UnknownValueError(f"No case{others} has {name}={quoted(value)}. {hint}")

    def _marked(self, name: str, value: str) -> Array:
        snapshot, state = self._snapshot, self._snapshot.state
        value = value if name == "tag" else value.lower()
        known = self.values(name)
        may_be_erased = self._content.erasures and BLANKED in known
        if (self._strict or name != "tag") and value not in known and not may_be_erased:
            raise UnknownNameError(name, value, known)
        if name == "tag":
            return snapshot.marked(case for tag, case, _ in self._tags if tag == value)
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
        snapshot, columns = self._snapshot, self._result_columns()
        try:
            run_indexes, name = self._runs_and_column(term.name)
        except TriageError:
            if self._strict:
                raise
            return np.full(snapshot.size, negated)
        if name in trait_columns(snapshot.corpus):
            traits = traits_of(snapshot.corpus, self._content, range(len(snapshot.runs))[run_indexes])
            return np.bincount(traits.rows[traits.matching(name, term)], minlength=snapshot.size) > 0
        if name == "tag" and name not in (*snapshot.corpus.metrics, *columns):
            found = self._tagged_results(term, operator)
            there = (snapshot.corpus.results.source >= 0) & ~self._content.sealed
        elif name not in snapshot.corpus.metrics and name in columns:
            if operator not in ("=", "~"):
                raise TriageError(f"{name} is text, and takes =, !=, ~ and !~. Write {name}~WORD.")
            each = [self._content.in_results(columns[name], value, whole=operator == "=") for value in term.values]
            found = np.asarray(np.any(each, axis=0))
            there = (snapshot.corpus.results.source >= 0) & ~self._content.sealed
        else:
            metric = snapshot.corpus.metric(name).name
            scores = self._content.without_sealed(metric, snapshot.scores(metric))
            is_verdict = operator == "=" and set(term.values) <= {"pass", "fail"}
            found = self._passing(metric, scores, term) if is_verdict else compared(scores, operator, term)
            there = ~np.isnan(scores)
        return np.asarray((~found & there if negated else found)[run_indexes].any(axis=0))

    def _tagged_results(self, term: Term, operator: str) -> Array:
        if operator != "=":
            raise TriageError(f"{term.name} takes only = and !=. Write {term.name}=NAME.")
        if self._strict and (unknown := set(term.values).difference(self.values("tag"))):
            raise UnknownNameError("tag", min(unknown), self.values("tag"))
        found = np.zeros(self._snapshot.corpus.results.shape, bool)
        tags = {key: acts for key, acts in self._tags.items() if key[0] in term.values}
        for cells, _ in tagged_results(self._snapshot, tags).values():
            found.reshape(-1)[cells] = True
        return found & ~self._content.sealed

    def _passing(self, name: str, scores: Array, term: Term) -> Array:
        """`score=fail` and `grade=pass` go by the metric's pass mark."""
        metric = self._snapshot.definition(name)
        if metric.pass_mark is None or metric.direction_unknown:
            raise TriageError(f"{name} has no pass mark. Compare it with a number, as in {name}>0.5.")
        failed = scores > metric.pass_mark if metric.lower_is_better else scores < metric.pass_mark
        found: Array = np.where(failed, "fail" in term.values, "pass" in term.values) & ~np.isnan(scores)
        return found

    def _runs_and_column(self, typed: str) -> tuple[slice, str]:
        """Both a run's name and a column's may hold dots, so each dot is tried."""
        known = {*self._snapshot.corpus.metrics, *self._result_columns(), "score", "tag", GRADE}
        if plain_name(typed) in known:
            return slice(None), plain_name(typed)
        for name in sorted(known, key=len, reverse=True):
            run, *parts = typed.rsplit(".", name.count(".") + 1)
            if plain_name(".".join(parts)) == name:
                run_index = self._snapshot.run_index(run)
                return slice(run_index, run_index + 1), name
        raise UnknownNameError("field", typed, self.names())


def _codes(column: Column, value: str) -> Array:
    """The label that is spelled just so, or else those that differ only in letter case."""
    codes = np.flatnonzero(column.labels == texts([value]))
    return codes if codes.size else np.flatnonzero([label.lower() == value.lower() for label in column.labels])
