"""Finding cases' inputs, word for word, inside other texts."""

from pathlib import Path

import numpy as np
from msgspec import Struct

from triage.revisions.snapshot import Snapshot
from triage.store.database import Array, Arrays
from triage.store.engine import parquet

_PLAIN = r"""CASE WHEN starts_with(input, '[') AND json_valid(input) THEN coalesce(
    nullif(array_to_string(json_extract_string(input, '$[*].content'), ' '), ''), input) ELSE input END"""
# Spacing, letter case and JSON's escapes do not count. In scripts without spaces each character is a word.
WORDS_SQL = rf"""regexp_extract_all(lower(regexp_replace({_PLAIN}, '\\[nrt]', ' ', 'g')),
    '[\p{{Latin}}\p{{Cyrillic}}\p{{Greek}}\pN]+|[^\s\pZ\\]')"""


class Quotation(Struct, frozen=True):
    """A case's input, found in an incoming one."""

    source_row: int  # the row in the incoming file
    row: int  # the case's row in the workspace
    start: int
    stop: int
    words: int
    wrapper: int  # a hash of the text around it
    certain: bool  # it is the whole of the incoming input, or comes under the same id

    def inside(self, other: "Quotation") -> bool:
        return other.start <= self.start and self.stop <= other.stop and other.words > self.words


def quotations_in(snapshot: Snapshot, path: Path, source_rows: Array, among: Array) -> list[Quotation]:
    """The inputs of the cases `among` in some rows of a file that has `row`, `case_id` and `input`.

    Each is looked up by its rarest three words, so the work grows with the text and not its square. Most are ruled out
    before that, by their first or last three.
    """
    if not len(source_rows):
        return []
    query = f"""
        WITH ours AS MATERIALIZED (
            SELECT row, case_id, {WORDS_SQL} AS words FROM {snapshot.cases.sql} SEMI JOIN among USING (row)
            WHERE len(words) > 0
        ), theirs AS MATERIALIZED (
            SELECT row AS source_row, case_id, {WORDS_SQL} AS words FROM {parquet(path)} SEMI JOIN incoming USING (row)
        ), their_runs AS MATERIALIZED (
            SELECT source_row, unnest([hash(words[i:i + size - 1]) FOR i IN range(1, len(words) - size + 2)]) AS run
            FROM theirs, (SELECT DISTINCT least(len(words), 3) AS size FROM ours)
        ), runs AS (
            SELECT row, unnest([hash(words[i:i + 2]) FOR i IN range(1, greatest(len(words) - 1, 2))]) AS run FROM ours
            WHERE hash(words[1:3]) IN (SELECT run FROM their_runs)
                AND hash(words[greatest(len(words) - 2, 1):]) IN (SELECT run FROM their_runs)
        ), anchors AS (
            SELECT row, arg_min(run, uses) AS run
            FROM runs JOIN (SELECT run, count(*) AS uses FROM runs GROUP BY run) USING (run) GROUP BY row
        ), candidates AS (
            SELECT DISTINCT source_row, row FROM anchors JOIN their_runs USING (run)
        ), compared AS (
            SELECT source_row, row, len(ours.words) AS words, ' ' || array_to_string(ours.words, ' ') || ' ' AS part,
                ' ' || array_to_string(theirs.words, ' ') || ' ' AS whole, instr(whole, part) AS start,
                whole = part OR ours.case_id = theirs.case_id AS certain
            FROM candidates JOIN ours USING (row) JOIN theirs USING (source_row)
        )
        SELECT source_row, row, start, start + length(part), words, hash(replace(whole, part, chr(31))), certain
        FROM compared WHERE start > 0"""
    tables: Arrays = {"among": {"row": np.flatnonzero(among)}, "incoming": {"row": source_rows.astype(np.int32)}}
    return [Quotation(*found) for found in snapshot.cases.database.rows(query, tables=tables)]
