"""Finding incoming inputs that are an excerpt or a light rewording of a sealed one.

Near-duplicate search will not do: it misses excerpts, and pairs any two cases that fill in one template. Here a text
is a set of *marks*: its pairs of neighbouring words, and its long words, which count twice. The evidence is a sealed
input's *private* marks, which no readable case has, and few other sealed ones.
"""

from pathlib import Path

import numpy as np

from triage.features.holdout.quotations import WORDS_SQL
from triage.features.imports.case_updates import staged_sql
from triage.revisions.content import WHOLE_TEXT
from triage.revisions.snapshot import Snapshot
from triage.store.database import Array, Arrays

FEW = 2  # sealed groups that may have a private mark
LONG_WORD = 5  # characters
LEAST_MARKS = 3  # a short number in a template makes two
CANDIDATES = 3  # sealed inputs that an incoming one is compared with in full
USUAL = 0.1  # a word in this share of the inputs is a template's, a prompt's or the language's
# Two inputs match if they have these shares in common, each of the side that has fewer...
SHARE_OF_MARKS = 0.35  # of the private marks
SHARE_OF_WORDS = 0.55  # of the words that are not usual
# ...or, whatever stands around it, an unbroken stretch with this many private marks.
STRETCH = 7


def sealed_originals(snapshot: Snapshot, path: Path, source_rows: Array) -> dict[int, int]:
    """For those of some rows of an incoming file that repeat a sealed input's wording, the row of that case."""
    cases, sealed = snapshot.cases, snapshot.boundary.sealed
    if not len(source_rows) or not sealed.any():
        return {}
    tables: Arrays = {
        "sealed": {"row": np.flatnonzero(sealed), "family": snapshot.families[sealed]},
        "readable": {"row": np.flatnonzero(snapshot.corpus.mentioned & ~sealed)},
        "incoming": {"row": source_rows},
    }
    with cases.database.cursor(tables) as cursor:
        cursor.execute(f"CREATE TEMP TABLE ours AS {_marked(cases.sql, 'sealed')}")
        # Those that ask for the holdout are sealed anyway.
        unsealed = f"(FROM {staged_sql(cases.database, path)} WHERE role IS DISTINCT FROM 'holdout')"
        cursor.execute(f"CREATE TEMP TABLE theirs AS {_marked(unsealed, 'incoming')}")
        cursor.execute(_CANDIDATES)
        if not cursor.execute("FROM candidates LIMIT 1").fetchall():
            return {}  # and the readable cases need not be read
        cursor.execute(f"INSERT INTO stock SELECT DISTINCT unnest(marks) FROM ({_marked(cases.sql, 'readable')})")
        return dict(cursor.execute(_MATCHES).fetchall())


def _marked(relation: str, among: str) -> str:
    texts = f"SELECT row, {WHOLE_TEXT} AS input FROM {relation} SEMI JOIN {among} USING (row)"
    words = rf"[word FOR word IN {WORDS_SQL} IF NOT regexp_full_match(word, '\pP')]"
    return f"""SELECT row, list_distinct(words) AS vocabulary,
                   [hash(words[i], words[i + 1]) FOR i IN range(1, len(words))]
                       || flatten([[hash(word), ~hash(word)] FOR word IN words IF length(word) >= {LONG_WORD}]) AS marks
               FROM (SELECT row, {words} AS words FROM ({texts}))"""


def _usual_words(table: str) -> str:
    return f"""(SELECT coalesce(list(word), []) FROM (
        SELECT word FROM (SELECT unnest(vocabulary) AS word FROM {table}) GROUP BY word
        HAVING count(*) > greatest({FEW}, {USUAL} * (SELECT count(*) FROM {table}))))"""


# `stock` holds the marks that are not private.
_CANDIDATES = f"""
    CREATE TEMP TABLE our_marks AS SELECT row, unnest(list_distinct(marks)) AS mark FROM ours;
    CREATE TEMP TABLE stock AS
        SELECT mark FROM our_marks JOIN sealed USING (row) GROUP BY mark HAVING count(DISTINCT family) > {FEW};
    CREATE TEMP TABLE candidates AS
        SELECT source_row, row
        FROM (SELECT row AS source_row, unnest(list_distinct(marks)) AS mark FROM theirs)
        JOIN (FROM our_marks ANTI JOIN stock USING (mark)) USING (mark)
        GROUP BY source_row, row HAVING count(*) >= {LEAST_MARKS}
        QUALIFY row_number() OVER (PARTITION BY source_row ORDER BY count(*) DESC, row) <= {CANDIDATES}"""

_MATCHES = f"""
    WITH their_marks AS (
        SELECT source_row, candidates.row, unnest(marks) AS mark, generate_subscripts(marks, 1) AS place
        FROM candidates JOIN theirs ON theirs.row = source_row
    ), our_private AS (
        SELECT row, count(*) AS our_count
        FROM our_marks SEMI JOIN candidates USING (row) ANTI JOIN stock USING (mark) GROUP BY row
    ), their_private AS (
        SELECT source_row, count(DISTINCT mark) AS their_count
        FROM their_marks ANTI JOIN stock USING (mark) GROUP BY source_row
    ), in_both AS (
        SELECT source_row, row, mark, place - row_number() OVER (PARTITION BY source_row, row ORDER BY place) AS stretch
        FROM their_marks SEMI JOIN our_marks USING (row, mark)
    ), stretches AS (
        SELECT source_row, row, list(DISTINCT mark) AS marks
        FROM in_both ANTI JOIN stock USING (mark) GROUP BY source_row, row, stretch
    ), evidence AS (
        SELECT source_row, row, list_unique(flatten(list(marks))) AS shared, max(len(marks)) AS longest
        FROM stretches GROUP BY source_row, row HAVING shared >= {LEAST_MARKS}
    ), usual AS (
        SELECT {_usual_words("ours")} AS template, {_usual_words("theirs")} AS prompt
    ), compared AS (
        SELECT evidence.*, least(our_count, their_count) AS private,
            [word FOR word IN ours.vocabulary IF NOT list_contains(template, word)] AS our_words,
            len(list_intersect(our_words, theirs.vocabulary)) AS same_words,
            len([word FOR word IN theirs.vocabulary
                IF NOT list_contains(template || prompt || our_words, word)]) AS new_words
        FROM evidence JOIN our_private USING (row) JOIN their_private USING (source_row) JOIN ours USING (row)
        JOIN theirs ON theirs.row = source_row, usual
    )
    SELECT source_row, first(row ORDER BY shared DESC, row) FROM compared
    WHERE longest >= {STRETCH} OR shared >= {SHARE_OF_MARKS} * private
        AND same_words >= {SHARE_OF_WORDS} * greatest(1, least(len(our_words), same_words + new_words))
    GROUP BY source_row"""
