"""The cases most like some others, and labelling them with a tag or a field."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from triage.analysis.likeness import likeness
from triage.errors import TriageError
from triage.features.decisions.cases import decide
from triage.filter_syntax import equality
from triage.model import Decision, View
from triage.records.decisions import Receipt
from triage.records.likeness import Alike, Suggested
from triage.records.scores import scope_of
from triage.repository import Repository
from triage.revisions.case_texts import texts_of
from triage.revisions.filters import Selector
from triage.revisions.snapshot import Snapshot
from triage.scoring.evaluation import evaluate
from triage.store.database import Array
from triage.text import plain_name
from triage.views import likeness_text

SHOWN = 600  # characters of each text


def _compared_run(snapshot: Snapshot, view: View) -> int | None:
    if view.like_outputs and not view.runs and len(snapshot.runs) != 1:
        raise TriageError(likeness_text.WHOSE_OUTPUTS)
    return (snapshot.run_index(view.runs[-1]) if view.runs else 0) if view.like_outputs else None


def most_alike_first(snapshot: Snapshot, view: View, rows: Array) -> tuple[Array, Array | None]:
    """Some rows in order of likeness to a view's examples, less those and the sealed. Also their chances of a yes."""
    if not view.like:
        raise TriageError(likeness_text.NEEDS_EXAMPLE)
    yes, no = snapshot.rows(view.like), snapshot.rows(view.unlike)
    if not snapshot.content.shows(np.concatenate([yes, no])).all():
        raise TriageError(likeness_text.SEALED_EXAMPLE)
    texts = texts_of(snapshot, _compared_run(snapshot, view))
    places = np.full(snapshot.size, -1)
    places[texts.rows] = np.arange(len(texts.rows))
    examples, counter_examples = (places[some][places[some] >= 0] for some in (yes, no))
    known = texts.vectors.take(examples)
    if not (known.words.nnz or known.meanings.any()):
        raise TriageError(likeness_text.nothing_to_compare(view.like_outputs))
    rows = rows[(places[rows] >= 0) & ~np.isin(rows, np.concatenate([yes, no]))]
    found = likeness(texts.vectors, examples, counter_examples)
    rows = rows[np.argsort(-found.scores[places[rows]], kind="stable")]
    return rows, None if found.chances is None else found.chances[places[rows]]


def _template(label: str) -> Decision:
    """`risk=high` sets a field, and any other label is a tag."""
    name, is_field, value = (part.strip() for part in label.partition("="))
    if not name or (is_field and not value):
        raise TriageError(likeness_text.LABEL_NEEDS)
    return Decision("field", "", value, name=plain_name(name)) if is_field else Decision("tag", "", name)


def label_cases(repo: Repository, cases: Sequence[str], label: str, run: str = "") -> Receipt:
    template = _template(label)
    is_tag = template.action == "tag"
    decisions = [replace(template, case_id=case, run=run if is_tag else "") for case in cases]
    return decide(repo, decisions, "" if is_tag else likeness_text.FIELD_REASON)


def more_like(repo: Repository, view: View, label: str = "", limit: int = 20, first: Sequence[str] = ()) -> Alike:
    evaluation = evaluate(repo, *view.runs, **scope_of(view))
    snapshot, content = evaluation.snapshot, evaluation.snapshot.content
    is_open = content.readable(evaluation.population & ~snapshot.marked(snapshot.now.redacted))
    if label:
        template = _template(label)
        where = equality(template.name or "tag", template.value)
        labelled = np.flatnonzero(Selector(snapshot, strict=False).matches(where) & is_open)
        view = replace(view, like=tuple(dict.fromkeys([*snapshot.cases.ids_of(labelled), *view.like])))
    is_open &= ~snapshot.marked([*view.like, *view.unlike])
    rows, chances = snapshot.rows(first), None
    rows = rows[is_open[rows]]
    is_first = bool(len(rows))
    if view.like and not is_first:
        rows, chances = most_alike_first(snapshot, view, np.flatnonzero(is_open))
    run_index = _compared_run(snapshot, view)
    return Alike(
        cases=_described(snapshot, view, rows[:limit], chances),
        yes=len(view.like),
        no=len(view.unlike),
        remaining=len(rows) if is_first else None if chances is None else round(float(chances.sum())),
        from_first=is_first,
        compared_by="" if is_first or not view.like else texts_of(snapshot, run_index).source,
    )


def compared_texts(snapshot: Snapshot, view: View, rows: Array) -> list[str]:
    """What likeness reads of some cases: the input, or a run's output."""
    texts, rising = texts_of(snapshot, _compared_run(snapshot, view)), np.sort(rows)
    rising = rising[np.isin(rising, texts.rows)]
    said = dict(zip(rising.tolist(), texts.read(np.searchsorted(texts.rows, rising)), strict=True))
    return [said.get(row, "") for row in rows.tolist()]


def _described(snapshot: Snapshot, view: View, rows: Array, chances: Array | None) -> list[Suggested]:
    content = snapshot.content
    cases = content.read(content.cases(rows), "place", "case_id, reference[1] AS reference")
    each = [None] * len(rows) if chances is None else chances[: len(rows)].tolist()
    parts = zip(cases, compared_texts(snapshot, view, rows), each, strict=True)
    return [Suggested(case["case_id"], text[:SHOWN], case["reference"] or "", chance) for case, text, chance in parts]
