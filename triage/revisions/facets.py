"""The fields that can cut the cases into slices. A release keeps the slices that it had."""

from functools import partial

import numpy as np

from triage.analysis.slices import Facet, binned
from triage.filter_syntax import equality, quoted
from triage.revisions.list_answers import are_label_sets
from triage.revisions.snapshot import Snapshot
from triage.store.cases import Column
from triage.store.database import texts

FEW = 12  # values: numbers with more are binned


def facets_of(snapshot: Snapshot, with_reference: bool = False) -> list[Facet]:
    """Every facet. Refused for a release that has lost one to a redaction."""
    for name in erased_facets(snapshot, with_reference):
        content = snapshot.content_then
        content.erasures.refuse(content.lost(name) & snapshot.diagnostic, name, snapshot.revision)
    return intact_facets(snapshot, with_reference)


def erased_facets(snapshot: Snapshot, with_reference: bool = False) -> list[str]:
    content = snapshot.content_then
    names = _names(snapshot, with_reference) if content.erasures else []
    lost = (name for name in names if (content.lost(name) & snapshot.diagnostic).any())
    return [name for name in lost if _is_number(snapshot, name) or is_categorical(snapshot, name)]


def intact_facets(snapshot: Snapshot, with_reference: bool = False) -> list[Facet]:
    erased = erased_facets(snapshot, with_reference)
    names = (name for name in _names(snapshot, with_reference) if name not in erased)
    found = (snapshot.facets.get(name, partial(_facet, snapshot, name)) for name in names)
    return [facet for facet in found if facet]


def _names(snapshot: Snapshot, with_reference: bool) -> list[str]:
    names, columns = list(snapshot.content.fields), snapshot.cases.columns
    if "input" in columns and {"length", "input_length"}.isdisjoint((*names, *snapshot.corpus.metrics)):
        names.append("input_length")
    if with_reference and "reference" in columns and not are_label_sets(snapshot):
        names.append("reference")
    return list(dict.fromkeys(names))


def _is_number(snapshot: Snapshot, name: str) -> bool:
    if name not in snapshot.content.fields:
        return name == "input_length"
    distinct, numeric = snapshot.content.shape_of(name)
    return numeric and distinct > FEW


def is_categorical(snapshot: Snapshot, name: str) -> bool:
    """Whether a column's values are kinds of case, rather than numbers, ids or free text."""
    return not _is_number(snapshot, name) and snapshot.content.shape_of(name)[0] <= max(FEW, snapshot.size // 3)


def column_for_totals(snapshot: Snapshot, name: str) -> Column:
    """A column as the revision had it, under labels that may be shown today."""
    column = snapshot.content_then.column(name)
    if snapshot.content_then is snapshot.content:
        return column
    return Column(column.codes, texts(snapshot.content.shown(name, column.labels)))


def _facet(snapshot: Snapshot, name: str) -> Facet | None:
    content, outside = snapshot.content_then, ~snapshot.diagnostic
    if _is_number(snapshot, name):
        facet = binned(name, np.where(outside, np.nan, content.numbers(name)))
    elif is_categorical(snapshot, name):
        column = column_for_totals(snapshot, name)
        facet = Facet(name, np.where(outside, -1, column.codes), list(column.labels))
    else:
        return None
    inside = facet.codes[~outside]
    return facet if len(inside) and inside.min() < inside.max() else None


def filter_for(facet: Facet, code: int) -> str:
    if facet.edges is None:
        return equality(facet.name, facet.labels[code])
    ends = zip((">=", "<"), facet.bounds(code), strict=True)
    return " ".join(
        f"{quoted(facet.name)}{sign}{np.format_float_positional(end, trim='-')}"
        for sign, end in ends
        if end is not None
    )
