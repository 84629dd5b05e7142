"""Marks on the conflicts that need no attention of their own: those already decided, and those told twice."""

from collections import defaultdict
from itertools import permutations

from msgspec.structs import replace

from triage.filter_syntax import parse
from triage.log.state import Setting, State
from triage.model import GRADE, Lens
from triage.records.conflicts import Conflict
from triage.views import cause_text


def with_settled_marked(conflicts: list[Conflict], lens: Lens, state: State) -> list[Conflict]:
    """Under a default lens that someone chose, a conflict with a lens that they passed over is settled."""

    def last_set(setting: Setting) -> int:
        return max((edit.position for edit in state.edits.get(setting, ())), default=-1)

    if lens.name != state.default_lens:
        return conflicts
    chosen = last_set(Setting("default lens"))
    return [
        replace(one, settled=True, next_step=cause_text.already_chosen(lens.name))
        if one.kind == "lens" and last_set(Setting("lens", one.lens)) < chosen
        else one
        for one in conflicts
    ]


def with_twins_marked(conflicts: list[Conflict], lens: Lens, state: State) -> list[Conflict]:
    """Of two conflicts that are one finding, mark the one that says less, and name it in the other's evidence."""
    marked = list(conflicts)
    turning: dict[frozenset[str], list[int]] = defaultdict(list)
    turned: dict[str, set[frozenset[str]]] = defaultdict(set)
    for place, one in enumerate(conflicts):
        turned[one.lens].update(_pairs(one))
        for pair in _pairs(one):
            turning[pair].append(place)
    for places in turning.values():
        for kept, folded in permutations(places, 2):
            one, other = marked[kept], marked[folded]
            if one.same_as or other.same_as or not turned[one.lens] >= _pairs(other):
                continue
            if one.supported >= other.supported and _says_the_same(one, other, lens, state):
                marked[kept] = replace(one, evidence=cause_text.same_finding(one.evidence, other.kind, other.lens))
                marked[folded] = replace(other, same_as=one.lens)
    return marked


def _pairs(conflict: Conflict) -> set[frozenset[str]]:
    return set(map(frozenset, conflict.reversals))


def _says_the_same(one: Conflict, other: Conflict, lens: Lens, state: State) -> bool:
    """Whether `one` has the reason for which `other` turns the same pair of runs."""
    match one.kind, other.kind:
        case "audit", "metric":
            return other.lens == GRADE
        case "audit", "revision":  # the audit's own grades have turned the draft
            return other.causes == ["labels"]
        case "lens", "lens":  # two lenses that differ only in their limits, say
            return one.gap == other.gap and one.causes == other.causes
        case "lens", "slice":  # unless the slice has found blanks or wrong labels that the lens has not
            return _picks_out(one, other, lens, state) and set(other.causes) <= {"data", *one.causes}
        case "slice", "lens":
            return other.supported and _picks_out(other, one, lens, state)
    return False


def _picks_out(on_lens: Conflict, on_slice: Conflict, own: Lens, state: State) -> bool:
    """Whether the difference between the two lenses is in a field that makes the slice."""
    fields = _fields(state.lenses.get(on_lens.lens, own)) or _fields(own)
    return any(term.name in fields for term in parse(on_slice.lens))


def _fields(lens: Lens) -> set[str]:
    filters = [lens.where, *(rule.rpartition(":")[0] for rule in (*lens.weights, *lens.mix))]
    return {lens.weight_field, *(term.name for where in filters for term in parse(where))} - {""}
