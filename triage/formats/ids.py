"""Case ids made from content, the same in Python and in SQL."""

import hashlib
import re
from collections.abc import Sequence

HALF_PAIR = re.compile("[\ud800-\udfff]")


def content_id(input: str, choices: Sequence[str] | None = None) -> str:
    """An id that survives shuffling of the cases, and of each case's choices."""
    parts = [HALF_PAIR.sub("\ufffd", part) for part in (input, *(choices or ()))]
    content = "\x1f".join([parts[0], *sorted(parts[1:])])
    return hashlib.md5(content.encode(), usedforsecurity=False).hexdigest()[:12]


def content_id_sql(input: str, choices: str = "NULL::VARCHAR[]") -> str:
    """`content_id` of two SQL expressions, a VARCHAR and a VARCHAR[]."""
    return f"left(md5(array_to_string(list_prepend({input}, list_sort(coalesce({choices}, []))), chr(31))), 12)"
