"""Seeded inputs: `python -m tests.benchmarks.inputs NAME SIZE FOLDER`."""

import json
import random
import sys
from functools import partial
from itertools import accumulate
from pathlib import Path

import duckdb
import numpy as np

from tests.benchmarks.peers.windows import similar

PLANTED_SLICE = [[2, 1], [5, 3]]  # field and value
GRADED = "(i % 1000 = 7 or i between 12 and 39)"  # enough cases for `check --audited` at any size
NAMED = f"(i < 10 or {GRADED})"  # by the steps of `wide`, so every run has them


def vocabulary():
    """Made-up words, and cumulative weights under Zipf's law."""
    rng = random.Random(0)
    letters = "eeeeettttaaaooooiiinnnssshhrrddllcumwfgypbvk"
    words = ["".join(rng.choices(letters, k=rng.randint(2, 9))) for _ in range(20_000)]
    return words, list(accumulate(1 / place for place in range(1, len(words) + 1)))


def simulate(cases, runs, group="i // 4", customers=40, quirks=0, seed=0):
    """The views `cases` and `answers`. Runs come in close pairs, and the last one is weak on the first topic.

    `quirks` is how far each run's pass rate varies with the topic, and with the language.
    """
    db = duckdb.connect()
    paragraphs = ", ".join(f"getvariable('paragraphs')[1 + draw(n * 20 + {k}, 8) % 2000]" for k in range(20))
    db.execute(f"""
        set enable_progress_bar = false;
        create macro draw(n, salt) as (hash(hash(n::bigint) // 2 + salt + {seed} * 100) % 1000000)::int;
        create macro word(n) as lower(to_base(1679616 + (hash(n) % 58000000)::bigint, 36));
        create macro prose(n, length) as
            array_to_string(list_transform(range(length), lambda k: word(draw(n * 4096 + k, 9) % 20000)), ' ');
        set variable paragraphs = (select list(prose(n, 166) order by n) from range(2000) numbers(n));
        create macro essay(n) as concat_ws(' ', {paragraphs});
        create view cases as select
            i, printf('c%07d', i) as case_id, 'g' || ({group}) as "group", draw({group}, 1) / 1e6 as ease,
            i % 4 as truth, chr(65 + (i % 4)::int) as reference, 't' || draw(i, 2) % 20 as topic,
            ['en', 'de', 'fr', 'ja'][1 + draw(i, 3) % 4] as language, 'u' || i * 7919 % {customers} as customer,
            if(draw(i, 4) % 10 = 0, 'high', 'low') as risk
        from range({cases}) numbers(i);
        create view answers as select
            *, 'run' || r as run,
            (draw(i * 1000 + r, 5) / 1e6 < 0.35 + 0.4 * ease + 0.4 * (r // 2) / {runs} + 0.001 * (r % 2)
                + {quirks} * (draw(hash(r, topic) >> 32, 10) + draw(hash(r, language) >> 32, 11) - 1e6) / 1e6
                - if(r = {runs - 1} and topic = 't0', 0.3 + {quirks}, 0))::int as score,
            chr(65 + ((truth + if(score = 1, 0, 1 + draw(i * 1000 + r, 6) % 3)) % 4)::int) as output
        from cases, range({runs}) runs(r);
    """)
    return db


def write(db, query, path):
    db.sql(query).write_csv(str(path))


def two_tables(size, folder, order="r, i"):
    """Cases with an input of 80 characters, a reference, two fields and groups of five; and ten runs' results."""
    db = simulate(size, 10, group="i // 5")
    text = "concat_ws(' ', md5(case_id), md5(i::varchar), word(i), word(i + 1), '?') as input"
    write(db, f'select case_id, "group", {text}, reference, topic, language from cases', folder / "cases.csv")
    write(db, f"select case_id, run, output, score from answers order by {order}", folder / "results.csv")


def ungrouped(size, folder):
    write(simulate(size, 10), "select case_id, run, score from answers order by r, i", folder / "results.csv")


def partitioned(size, folder):
    """Scores as a cluster writes them: a folder of Parquet for each run."""
    rows = simulate(size, 10).sql('select case_id, "group", topic, run, score from answers')
    rows.write_parquet(str(folder / "results"), partition_by=["run"])


def evaluation(size, folder, runs=5, answer="output, score", uneven=False, **shape):
    """Cases with text and fields, their results, and the files that some commands read. Each size has its own seed."""
    db = simulate(size, runs, seed=size, **shape)
    columns = "reference, topic, language, customer, risk"
    cases = f"select case_id, \"group\", prose(i, 20) || '?' as input, {columns} from cases"
    write(db, cases, folder / "cases.csv")
    results = f"select case_id, run, {answer} from answers"
    if uneven:
        for run in range(runs):
            covered = f"r = {run} and ({NAMED} or draw(i * 1000 + r, 7) % 100 < {min(100, 28 + 12 * run)})"
            write(db, f"{results} where {covered} order by i", folder / f"results{run}.csv")
    else:
        write(db, f"{results} order by r, i", folder / "results.csv")
    new = f"select 'n' || i as case_id, prose(i + {size}, 20) as input, {columns} from cases where i < {size // 50}"
    write(db, new, folder / "new_cases.csv")
    rerun = f"select case_id, 'rerun' as run, {answer} from answers where r = 0 order by i"
    write(db, rerun, folder / "rerun.csv")
    write(db, "select case_id, 'quarantine' as action from cases where i % 100 = 99", folder / "decisions.csv")
    graded = f"select case_id, run, score as grade from answers where r in (1, 2) and {GRADED}"
    write(db, graded, folder / "grades.csv")
    return db


def decided(size, folder):
    """One decision on each case of the second half. The first half stays unread, and so can be held out."""
    query = f"""
        select case_id, ['confirm', 'quarantine', 'correct', 'defer', 'issue'][1 + i % 5] as action,
            if(action = 'correct', chr(65 + ((truth + 1) % 4)::int), '') as value
        from cases where i >= {size // 2}
    """
    write(evaluation(size, folder), query, folder / "history.csv")


def graded(size, folder):
    """One grade on each case of the second half."""
    query = f"""select case_id, 'grade' as action, 'run' || i % 5 as run, if(i % 3 = 0, 'fail', 'pass') as value
                from cases where i >= {size // 2}"""
    write(evaluation(size, folder), query, folder / "history.csv")


def harness_style(size, folder, runs=100):
    """A file for each run, which repeats the cases that the run has. Each is to be imported on its own."""
    db = evaluation(size, folder, runs=runs)
    db.execute(f"create table seen as from '{folder}/results.csv' join '{folder}/cases.csv' using (case_id)")
    (folder / "results.csv").unlink()
    for run in range(runs):
        kept = f"case_id in (select case_id from cases where {NAMED}) or hash(case_id, run) % 100 > 0"
        query = f"from seen where run = 'run{run}' and ({kept}) order by case_id"
        write(db, query, folder / f"{'later' if run else 'results'}{run}.csv")


def fields(size, folder):
    """Eight fields and two runs, of which the better collapses on one slice of two fields."""
    rng = np.random.default_rng(0)
    codes = np.stack([rng.integers(values, size=size) for values in (2, 3, 4, 5, 6, 8, 12, 20)], axis=1)
    inside = np.all([codes[:, field] == value for field, value in PLANTED_SLICE], axis=0)
    passes = rng.random((2, size)) < [np.where(inside, 0.1, 0.9), np.full(size, 0.8)]
    np.savez(folder / "fields.npz", codes=codes, scores=passes.astype(float))
    (folder / "planted.json").write_text(json.dumps(PLANTED_SLICE))


def texts(size, folder):
    """Every tenth text is an earlier one with some words changed. Those that stay similar are to be found."""
    rng, (words, weights) = random.Random(0), vocabulary()
    made, planted = [], []
    for index in range(size):
        if index % 10 < 9:
            made.append(" ".join(rng.choices(words, cum_weights=weights, k=rng.randint(10, 60))))
            continue
        copy = made[index - 5].split()
        for _ in range(rng.randint(1, len(copy) // 10)):
            copy[rng.randrange(len(copy))] = rng.choice(words)
        made.append(" ".join(copy))
        if similar(made[index - 5], made[index]):
            planted.append((index - 5, index))
    (folder / "texts.txt").write_text("\n".join(made))
    (folder / "planted.json").write_text(json.dumps(planted))


NOISE = "((hash(i, {0}) % 1e6 + hash({0}, i, 1) % 1e6 + hash(2, i, {0}) % 1e6) / 5e5 - 3)"
# For each kind of answer, the columns of case `i` in run `r`. Later runs are better.
ANSWERS = {
    "probabilities": f"""(hash(i) % 5 = 0)::int as y_true,
        1 / (1 + exp(2.5 - (3 + r / 10) * y_true - 1.5 * {NOISE.format("r")})) as y_proba,
        (y_proba >= 0.5)::int as y_pred""",
    "numbers": f"10 * {NOISE.format(-1)} as y_true, y_true + (2 - r / 10) * {NOISE.format('r')} as y_pred",
    "sets": """to_json([word(k) for k in range(30) if k = i % 30 or draw(i * 30 + k, 1) % 15 = 0]) as y_true,
        to_json([word(k) for k in range(30)
            if (k = i % 30 or draw(i * 30 + k, 1) % 15 = 0) <> (draw(i * 30 + k, 20 + r) % (20 + r) = 0)]) as y_pred""",
    "transcripts": """prose(i, 6 + i % 13) as reference,
        array_to_string([if(draw(i * 30 + k, 20 + r) % (8 + r) = 0, word(k), said)
            for said, k in string_split(reference, ' ')], ' ') as hypothesis""",
    "rankings": """to_json(['d' || (i * 20 + k) for k in range(1 + i % 3)]) as relevant,
        to_json(['d' || (i * 20 + (k + draw(i, 20 + r) % (30 - r) + 12) % 20) for k in range(10)]) as retrieved""",
    "attempts": """unnest(range(5)) as attempt,
        (draw(i * 100 + r * 5 + attempt, 2) < draw(i, 1) * (0.5 + r / 50))::int as passed""",
}


def answers(kind, size, folder):
    """Ten runs' answers of one kind, in a file with no scores but for attempts."""
    columns = f"'c' || i as case_id, 'run' || r as run, {ANSWERS[kind]}"
    rows = f"select {columns} from range(10) runs(r), range({size}) cases(i) order by r, i"
    write(simulate(size, 10), rows, folder / "results.csv")


# Runs make the same calls on a case until near the end, where a tool fails for those that fail. The first case is long.
TRANSCRIPT = """output, score, to_json(
    [json_object('role', 'user', 'content', prose(i, 20))]
    || flatten([[
        json_object('role', 'assistant', 'tool_calls', [json_object('id', 'call' || k, 'type', 'function', 'function',
            json_object('name', 'tool' || draw(i * 1000 + k, 12) % 12,
                'arguments', json_object('query', word(i + k * if(k < 25, 1, 1 + r)))::varchar))]),
        json_object('role', 'tool', 'tool_call_id', 'call' || k, 'content', if(k = 28 and score = 0,
            'Error: no record ' || i, getvariable('paragraphs')[1 + draw(i * 1000 + k, 8) % 2000]))
    ] for k in range(if(i = 0, 1000, 30 + i % 20))])
    || [json_object('role', 'assistant', 'content', output)]
) as messages"""
PROBABILITIES = "output, score, " + ", ".join(
    f"if(output = '{name}', 0.4 + draw(i * 1000 + r, 13) / 2e6, 0.2 - draw(i * 1000 + r, 13) / 6e6) as prob_{name}"
    for name in "ABCD"
)
ERRORS = """if(draw(i * 1000 + r, 14) % 100 = 0, 'Timed out', null) as error,
    if(error is null, output, null) as output, if(error is null, score, null) as score"""

MAKERS = {
    "two-tables": two_tables,
    "two-tables-unordered": partial(two_tables, order="r, hash(i, r)"),  # as concurrent requests finish
    "partitioned": partitioned,
    "ungrouped": ungrouped,
    "fields": fields,
    **{kind: partial(answers, kind) for kind in ANSWERS},
    "texts": texts,
    "many-runs": partial(evaluation, runs=200),
    "even": partial(evaluation, runs=10),
    "uneven": partial(evaluation, runs=10, uneven=True),
    "long-outputs": partial(evaluation, runs=3, answer="essay(i * 1000 + r) || ' Answer: ' || output as output, score"),
    "long-transcripts": partial(evaluation, runs=3, answer=TRANSCRIPT),
    "class-probabilities": partial(evaluation, answer=PROBABILITIES),
    "some-errors": partial(evaluation, runs=10, answer=ERRORS),
    "many-values": lambda size, folder: evaluation(size, folder, customers=size // 4),
    "huge-group": partial(evaluation, group="if(i % 2 = 0, 0, i)"),
    "long-log": decided,
    "long-graded": graded,
    "many-conflicts": partial(evaluation, runs=10, quirks=0.2),
    "many-imports": harness_style,
    "nightly": partial(harness_style, runs=300),
}

if __name__ == "__main__":
    MAKERS[sys.argv[1]](int(sys.argv[2]), Path(sys.argv[3]))
