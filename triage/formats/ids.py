"""Case ids: those made from content, the same in Python and in SQL, and numbers that are spelled in two ways."""

import hashlib
import re
from collections.abc import Sequence

from triage.text import count

HALF_PAIR = re.compile("[\ud800-\udfff]")
WHOLE_NUMBER = r"0*([0-9]+)(\.0+)?"
_MOST_DIFFERING = 0.25  # of the cases; with more, the same numbers belong to another dataset


def content_id(input: str, choices: Sequence[str] | None = None) -> str:
    """An id that survives shuffling of the cases, and of each case's choices."""
    parts = [HALF_PAIR.sub("\ufffd", part) for part in (input, *(choices or ()))]
    content = "\x1f".join([parts[0], *sorted(parts[1:])])
    return hashlib.md5(content.encode(), usedforsecurity=False).hexdigest()[:12]


def content_id_sql(input: str, choices: str = "NULL::VARCHAR[]") -> str:
    """`content_id` of two SQL expressions, a VARCHAR and a VARCHAR[]."""
    return f"left(md5(array_to_string(list_prepend({input}, list_sort(coalesce({choices}, []))), chr(31))), 12)"


def bare_input_sql(input: str) -> str:
    """An input without the line endings and outer spaces that change as a file is passed around."""
    return f"trim(replace({input}, chr(13), ''), ' \t\n')"


def respelled_ids_sql(own: str, known: str) -> str:
    """A relation of each `given` id that is a `known` one but for leading zeros or `.0`, as spreadsheets leave them.

    Both relations have `case_id`, and an `input` and `reference` to check the pairs by, which may be NULL.
    """

    def by_number(cases: str) -> str:
        return f"""(SELECT regexp_extract(case_id, '{WHOLE_NUMBER}', 1) AS number, min(case_id) AS id,
                        min(hash({bare_input_sql("input")})) FILTER (input IS NOT NULL) AS input,
                        min(reference) AS reference
                    FROM {cases} WHERE regexp_full_match(case_id, '{WHOLE_NUMBER}')
                    GROUP BY number HAVING min(case_id) = max(case_id))"""

    differs = "coalesce(own.input <> ours.input, own.reference <> ours.reference)::INTEGER"
    return f"""(SELECT own.id AS given, ours.id AS known
                FROM {by_number(own)} own JOIN {by_number(known)} ours USING (number)
                QUALIFY own.id <> ours.id AND coalesce(avg({differs}) OVER (), 0) <= {_MOST_DIFFERING})"""


def respelled_note(ids: int, given: str, known: str) -> str:
    return f"Matched {count(ids, 'id')} to the same number in another spelling, such as {given} to {known}."
