"""SQL for references: with corrections applied, compared, and carried to another order of the choices."""

import json
from collections.abc import Mapping

import numpy as np

from triage.store.database import Array, texts

References = Mapping[int, tuple[str | None, tuple[str, ...]]]  # by row: a replacement, and answers to accept as well

CORRECTED = """CASE WHEN fix.row IS NULL THEN cases.reference ELSE list_concat(
    CASE WHEN fix.replaces THEN [fix.replacement::VARCHAR] ELSE cases.reference END,
    from_json(fix.added::VARCHAR, '["VARCHAR"]')) END"""


def fixes(references: References) -> dict[str, Array]:
    """Corrections as the table `fix`, which `CORRECTED` reads."""
    return {
        "row": np.fromiter(references, np.int32, len(references)),
        "replaces": np.array([replacement is not None for replacement, _ in references.values()], bool),
        "replacement": texts([replacement or "" for replacement, _ in references.values()]),
        "added": texts([json.dumps(added) if added else "[]" for _, added in references.values()]),
    }


def is_letter(text: str) -> str:
    return f"regexp_full_match({text}, '[A-Z]')"


def as_index(text: str) -> str:
    """SQL for a text as the index of a choice: NULL for anything but a small whole number."""
    return rf"CASE WHEN regexp_full_match({text}, '\s*\d{{1,3}}(\.0)?\s*') THEN TRY_CAST({text} AS INTEGER) END"


def _picked(choices: str) -> str:
    return f"CASE WHEN {is_letter('answer')} THEN {choices}[ascii(answer) - 64] END"


def gold(reference: str, choices: str) -> str:
    """SQL for the accepted answers as text, so that shuffled choices with another letter are the same reference."""
    texts = f"list_transform(list_distinct({reference}), lambda answer: coalesce({_picked(choices)}, answer))"
    return f"list_sort({texts})"


def same_reference(one: str, its_choices: str, other: str, other_choices: str) -> str:
    """SQL for whether two references accept the same answers.

    NULL where either is unknown. Two letters among the same choices differ even if their texts do not.
    """
    same_choices = f"{its_choices} IS NOT DISTINCT FROM {other_choices}"
    # The first test settles nearly all rows, and is far the cheapest.
    return f"""CASE WHEN ({one}) = ({other}) AND {same_choices} THEN true
               WHEN {same_choices} AND {is_letter(f"({one})[1]")} = {is_letter(f"({other})[1]")}
               THEN list_sort(list_distinct({one})) = list_sort(list_distinct({other}))
               ELSE {gold(one, its_choices)} = {gold(other, other_choices)} END"""


def relettered(reference: str, choices: str, reordered: str) -> str:
    """A reference to `choices` as one to `reordered`; NULL where a repeated choice leaves that open."""
    moved = f"chr(64 + list_position({reordered}, {_picked(choices)}))"
    return f"""CASE WHEN NOT coalesce({choices} <> {reordered} AND list_sort({choices}) = list_sort({reordered}), false)
               THEN {reference}
               WHEN list_unique({choices}) = len({choices})
               THEN list_transform({reference}, lambda answer: coalesce({moved}, answer)) END"""


def to_score_by(reference: str, choices: str, reordered: str) -> str:
    """`relettered`, and NULL for an index, which would point at another choice."""
    indexed = f"{as_index(f'({reference})[1]')} <= len({choices}) AND NOT list_has_all({choices}, {reference})"
    return f"""CASE WHEN {choices} <> {reordered} AND {indexed} THEN NULL
               ELSE {relettered(reference, choices, reordered)} END"""
