"""The fields that can cut the cases into slices. Sealed cases are in none."""

import numpy as np

from triage.analysis.slices import Facet, binned
from triage.workspace.filters import equality, quoted
from triage.workspace.snapshot import Snapshot

FEW = 12  # values: numbers with more are binned


def facets_of(snapshot: Snapshot, with_reference: bool = False) -> list[Facet]:
    names = [*snapshot.content.fields, *(["length"] if "input" in snapshot.cases.columns else [])]
    if with_reference and "reference" in snapshot.cases.columns:
        names.append("reference")
    found = (snapshot.facets.get(name, lambda name=name: _facet(snapshot, name)) for name in dict.fromkeys(names))  # type: ignore[misc]
    return [facet for facet in found if facet]


def _facet(snapshot: Snapshot, name: str) -> Facet | None:
    content, outside = snapshot.content, ~snapshot.diagnostic | snapshot.content.sealed
    distinct, numeric = content.shape_of(name)
    if name == "length" or (numeric and distinct > FEW and name != "reference"):
        facet = binned(name, np.where(outside, np.nan, content.numbers(name)))
    elif distinct <= max(FEW, snapshot.size // 3):  # more, and it is an id or free text
        column = content.column(name)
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
