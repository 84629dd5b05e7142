"""Finding a column of expected objects, such as `expected_json`, and the columns of objects that answer it."""

import re

from triage.formats import names
from triage.formats.readers.table import Table
from triage.formats.staging.columns import SourceColumn

_ROWS = 20
_KEY = re.compile(r"""["']([^"']+)["']\s*:""")


def answer_objects(table: Table) -> list[str]:
    """The name of the expected objects' column, then those of the columns that have their keys. Else none.

    An object with an answer or a score among its keys only wraps those, and is to be opened.
    """
    columns = [SourceColumn(header, "").name for header in table.headers]
    expected = [name for name in columns if "_" in name and names.side(name.partition("_")[0]) == "reference"]
    if not expected:
        return []
    starts = ", ".join(f"left(c{place}, 2000)" for place in range(len(columns)))
    rows = table.connection.execute(f"SELECT {starts} FROM {table.stored} LIMIT {_ROWS}").fetchall()
    keys = {
        name: {key for cell in cells if cell and cell.startswith(("{", "```")) for key in _KEY.findall(cell)}
        for name, cells in zip(columns, zip(*rows, strict=True), strict=False)
    }
    for name in expected:
        wanted = keys.get(name, set())
        given = [other for other, own in keys.items() if other != name and 2 * len(own & wanted) > len(own | wanted)]
        if given and wanted.isdisjoint((*names.ROLES["score"], *names.ROLES["output"], "answer")):
            return [name, *given]
    return []
