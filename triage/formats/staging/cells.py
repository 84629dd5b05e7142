"""SQL that reads one cell's text as a name, a list or a role."""

from triage.store.engine import literal

_ROLE_WORDS = {
    "diagnostic": "diagnostic diagnostics dev development eval evaluation validation valid val public visible",
    "holdout": "holdout heldout test hidden private sealed",
    "train": "train training",
}
_PYTHON_ITEM = "|".join([r"'(?:[^'\\]|\\.)*'", r'"(?:[^"\\]|\\.)*"', r"""[^\s,\[\]()'"][^,\[\]()'"]*"""])


def error(cell: str) -> str:
    nothing = "'', 'false', '0', '0.0', 'no', 'none', 'null', 'nan', 'na', 'n/a', '-', 'ok', '{}', '[]'"
    return f"CASE WHEN lower(trim({cell})) NOT IN ({nothing}) THEN {cell} END"


def role(cell: str) -> str:
    """NULL for a word that is no role."""
    words = (f"WHEN '{word}' THEN '{name}'" for name, words in _ROLE_WORDS.items() for word in words.split())
    return f"CASE regexp_replace(lower({cell}), '[\\s_-]', '', 'g') {' '.join(words)} END"


def reference(cell: str) -> str:
    """A JSON list of strings is several answers. Anything else, `[1, 2]` too, is one."""
    several = f"list_distinct(json_type({cell}, '$[*]')) = ['VARCHAR']"
    return f"""CASE WHEN prefix({cell}, '[') AND coalesce(try({several}), false) THEN {cell} ->> '$[*]'
        WHEN {cell} <> '' THEN [{cell}] END"""


def choices(cell: str) -> str:
    """A list, items between bars, or an object's `text` list or its values. NULL for anything else."""
    between_bars = f"CASE WHEN contains({cell}, '|') THEN string_split_regex({cell}, ' *[|] *') END"
    in_object = f"CASE json_type({cell}, '$.text') WHEN 'ARRAY' THEN {cell} ->> '$.text[*]' ELSE {cell} ->> '$.*' END"
    return f"CASE WHEN prefix({cell}, '{{') THEN try({in_object}) ELSE coalesce({items(cell)}, {between_bars}) END"


def parents(cell: str) -> str:
    ids = f"coalesce({items(cell)}, string_split_regex({cell}, '[;|]'))"
    return f"nullif(list_filter(list_transform({ids}, lambda id: trim(id)), lambda id: id <> ''), [])"


def items(cell: str) -> str:
    """A list as JSON or Python writes it."""
    # Python's escapes become JSON's. The first step hides `\\`, so that the others cannot misread it.
    escaped = "item[2:-2]"
    for python, json in (("\\\\", "\\u005c"), ("\\'", "'"), ('\\"', '"'), ('"', '\\"'), ("\\x", "\\u00")):
        escaped = f"replace({escaped}, {literal(python)}, {literal(json)})"
    item = f"""CASE WHEN item[1] IN ('''', '"') THEN coalesce(try(('"' || {escaped} || '"') ->> '$'), item[2:-2])
        ELSE trim(item) END"""
    return f"""CASE
        WHEN prefix({cell}, '[') AND json_valid({cell})
            THEN list_transform({cell} ->> '$[*]', lambda item: coalesce(item, ''))
        WHEN regexp_full_match({cell}, '(?s)\\[.*\\]|\\([''"].*\\)')
            THEN list_transform(regexp_extract_all({cell}, {literal(_PYTHON_ITEM)}), lambda item: {item})
        END"""
