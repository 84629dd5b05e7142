"""Finding the holdout's inputs inside incoming ones, as when a harness wraps each in a prompt."""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from triage.arrays import unique
from triage.features.holdout.quotations import Quotation, quotations_in
from triage.features.imports.case_updates import staged_sql
from triage.formats.staged import Staged
from triage.revisions.snapshot import Snapshot
from triage.store.database import Array
from triage.store.engine import ident, parquet, write_parquet
from triage.store.schema import DETAIL, FIELD

TELLING = 5  # words. A shorter input turns up in others by chance, unless a prompt wraps several alike.


def unknown_inputs(snapshot: Snapshot, path: Path) -> Array:
    """The rows of an incoming file with an input that the workspace does not have under the same id."""
    cases = snapshot.cases
    if "input" not in cases.database.columns(path):
        return np.empty(0, np.int32)
    return cases.database.arrays(
        f"""SELECT own.row FROM {parquet(path)} own LEFT JOIN {cases.sql} cases USING (case_id)
            WHERE own.input IS DISTINCT FROM cases.input AND own.input IS NOT NULL"""
    )[0]


def held_inputs_in(snapshot: Snapshot, path: Path, unknown: Array) -> dict[int, list[Quotation]]:
    """By `unknown` row of an incoming file whose input holds a holdout case's: each case's input in it, the last first.

    An input that is found only as part of a longer one is passed over.
    """
    held = snapshot.boundary.held
    suspects = unique([one.source_row for one in quotations_in(snapshot, path, unknown, held)])
    found = quotations_in(snapshot, path, suspects, snapshot.corpus.mentioned | held)
    wrapped = Counter(wrapper for wrapper, _ in {(one.wrapper, one.row) for one in found})
    by_row: dict[int, list[Quotation]] = defaultdict(list)
    for one in found:
        if one.words >= TELLING or wrapped[one.wrapper] > 1 or one.certain:
            by_row[one.source_row].append(one)
    whole = {
        source_row: sorted((one for one in some if not any(map(one.inside, some))), key=lambda one: -one.stop)
        for source_row, some in by_row.items()
    }
    return {source_row: some for source_row, some in whole.items() if any(held[one.row] for one in some)}


def texts_for_inputs(snapshot: Snapshot, staged: Staged, target: Path) -> Path | None:
    """A file of the new cases that have no input, each with its fields and one result's texts in that column.

    A conversation's prompt is in its transcript, and a column with an unusual name is not known to be the input.
    """
    database = snapshot.cases.database
    fields = [ident(name) for name in database.columns(staged.cases) if name.startswith(FIELD)]
    given = database.columns(staged.results) if staged.results else []
    said = [ident(name) for name in given if name == "output" or name.startswith(DETAIL)]
    if not fields and not said:
        return None
    source = f"(FROM {staged_sql(database, staged.cases)} ANTI JOIN {snapshot.cases.sql} USING (case_id))"
    if not database.rows(f"SELECT 1 FROM {source} WHERE input IS NULL LIMIT 1"):
        return None
    if staged.results and said:
        source += f""" LEFT JOIN (SELECT row, arg_min(nullif(concat_ws(' ', {", ".join(said)}), ''), run) AS said
                       FROM {parquet(staged.results)} GROUP BY row) USING (row)"""
    text = f"concat_ws(' ', {', '.join([*fields, 'said'] if said else fields)})"
    with database.cursor() as cursor:
        write_parquet(cursor, f"SELECT row, case_id, {text} AS input FROM {source} WHERE input IS NULL", target)
    return target
