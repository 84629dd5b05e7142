"""What is carried over from one import to the next must equal what is worked out from all the files."""

import random
import shutil

import duckdb
import pytest

from triage import Workspace
from triage.store.cases import CaseFile, CaseTable
from triage.store.database import Database
from triage.store.folder import Folder


def random_file(folder, rng, only_known):
    """Some cases with gaps, a column that comes and goes, and now and then a second version of one."""
    ids = rng.sample(range(6 if only_known else 12), 6)
    versions = ids + ids[: 0 if only_known else rng.randrange(2)]
    columns = ["input", "reference", *rng.sample(["group", "field:topic"], 0 if only_known else rng.randrange(3))]

    def cell(name):
        text = f"'{rng.choice('abc')}'"
        if name == "reference":
            return rng.choice([f"[{text}]"] if only_known else [f"[{text}]", "[]", "NULL"]) + "::VARCHAR[]"
        return rng.choice([text] if only_known else [text, "NULL"]) + "::VARCHAR"

    rows = ", ".join(f"({row}, 'c{case}', {', '.join(map(cell, columns))})" for row, case in enumerate(versions))
    names = ", ".join(f'"{name}"' for name in ("row", "case_id", *columns))
    duckdb.sql(f"FROM (VALUES {rows}) cases({names})").write_parquet(str(draft := folder.root.parent / "draft"))
    return CaseFile(folder.keep(draft), len(ids), update=not only_known and rng.random() < 0.4)


def contents(folder, database, files):
    table = CaseTable(database, folder, files)
    rows = [table.rows_of_file(file.name).tolist() for file in files]
    return table.size, rows, database.records(f"FROM {table.sql} ORDER BY row")


@pytest.mark.parametrize("seed", range(8))
def test_one_import_at_a_time_gives_the_same_cases_as_all_at_once(tmp_path, monkeypatch, seed):
    rng, folder, database, files = random.Random(seed), Folder(tmp_path / "old"), Database(tmp_path / "spill"), []
    for number in range(7):
        files.append(random_file(folder, rng, only_known=number < seed % 4 or rng.random() < seed / 10))
        if number > 3 and rng.random() < 0.3:
            files.append(rng.choice(files))
        copy = shutil.copytree(folder.data, tmp_path / f"copy{number}" / "data").parent
        grown = contents(folder, database, files)
        assert grown == contents(Folder(copy), database, files)
        with monkeypatch.context() as patch:
            patch.setattr(CaseTable, "_adds_to", lambda *_: True)  # so that every file is merged
            patch.setattr(CaseTable, "_with_last_file", lambda table, _: table._all_files_merged())
            Folder(copy).clear_cache()
            assert grown == contents(Folder(copy), database, files)


def test_a_new_run_after_an_update_merges_no_cases_and_can_widen_the_range(tmp_path):
    def table(name, *lines):
        (path := tmp_path / f"{name}.csv").write_text("\n".join(lines))
        return path

    def run(name, *rows):
        Workspace(path).import_(table(name, "case_id,run,score", *(f"{case},{name},{score}" for case, score in rows)))
        return Workspace(path).rank().rate, len(list(path.glob("cache/cases-*")))

    path = tmp_path / ".triage"
    run("first", ("a", 1), ("b", 0))
    Workspace(path).import_(cases=table("cases", "case_id,input", "a,one", "b,two"), update=True, yes=True)
    _, merged = run("second", ("b", 1), ("a", 0))
    assert run("third", ("a", 1)) == (True, merged)
    assert Workspace(path).metrics()[0].high == 1
    assert run("fourth", ("b", 1.25)) == (False, merged)
    assert Workspace(path).metrics()[0].high is None


def test_corrections_give_the_same_scores_from_the_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("triage.store.rescoring.CACHED_BATCH", 2)
    outputs, references = "ABCABC", dict(enumerate("AAABBB"))
    rows = [f"c{case},only,{outputs[case]},{reference}" for case, reference in references.items()]
    (results := tmp_path / "results.csv").write_text("\n".join(["case_id,run,output,reference", *rows]))
    Workspace(path := tmp_path / ".triage").import_(results)
    for case, reference in [(1, "B"), (2, "C"), (0, "B"), (1, "C"), (3, "A")]:
        Workspace(path, author="ada").correct(f"c{case}", reference, "why", yes=True)
        references[case] = reference
        right = sum(outputs[case] == reference for case, reference in references.items())
        assert Workspace(path).rank().runs[0].score == pytest.approx(right / 6)
    assert list(path.glob("cache/rescored-*"))
