"""The screens of the daily loop: what has changed since the last run, and deciding on many cases at once."""

from pathlib import Path

from tests.workspace.test_since import write
from triage.tui.folder_watch import FolderWatch


def import_versions(ws, *versions):
    for number, marks in enumerate(versions, 1):
        ws.import_(write(f"runs/v{number}.jsonl", marks))


async def test_each_count_opens_its_cases_under_a_true_title(using, ws):
    import_versions(ws, "1111", "0111", "1100", "0010")
    async with using(ws) as user:
        assert "v4 since v3 2 newly failing · 1 fixed · 1 still failing" in user.words
        await user.press("S")
        assert "2 newly failing 0 read, 2 unread 1 flaky" in user.words
        assert "Score over time" in user.words
        await user.press("enter", "m", "j")
        assert "newly failing in v4 since v3" in user.words
        assert "History v1 ✓✗✓✗ v4 flaky" in user.words
        await user.press("escape")
        assert "2 newly failing 1 read, 1 unread" in user.words
        await user.press("j", "enter")
        assert "fixed in v4 since v3" in user.words
        await user.press("escape", "h")
        assert "v3 since v2" in user.words
        await user.press("p", "v1", "enter")
        assert "v3 since v1 (pinned)" in user.words


async def test_a_new_log_is_offered_once_it_has_stopped_changing(using, ws):
    import_versions(ws, "11")
    async with using(ws) as user:
        user.app.folders = FolderWatch([Path("runs")])
        write("runs/v2.jsonl", "10")
        for is_offered in (False, True):
            await user.app.look_for_logs()
            await user.settle()
            assert ("1 new file: v2.jsonl ctrl+n imports" in user.words) == is_offered
        await user.press("ctrl+n")
        assert "v2 since v1" in user.words
        await user.app.look_for_logs()
        await user.settle()
        assert "new file" not in user.words


async def test_one_key_marks_a_filtered_queue_and_one_undo_takes_the_decision_back(using, small):
    async with using(small) as user:
        await user.press("o", "all", "enter", "/", "level=hard", "enter", "*")
        assert "3 marked" in user.words
        await user.press("x", "enter")
        assert small.overview().quarantined == 3
        await user.press("u")
        assert small.overview().quarantined == 0


async def test_a_second_judge_is_left_out_or_takes_the_place_of_the_first(using, ws, table):
    def judge(name, run, score):
        table(f"runs/{name}.csv", "id,run,score", [[f"q{n}", run, score] for n in "ab"])

    Path("runs").mkdir()
    table("runs/all.csv", "id,run,input,output,score", [[f"q{n}", "v1", n, f"said {n}", 1] for n in "ab"])
    ws.import_("runs")
    async with using(ws) as user:
        user.app.folders = FolderWatch([Path("runs")])
        judge("unwanted", "v1", 0.5)
        await user.press("ctrl+n")
        assert "There are scores already for v1" in user.words and "leave out unwanted.csv" in user.words
        await user.press("enter")
        judge("stricter", "v1", 0)
        await user.press("ctrl+n", "use", "enter")
        table("runs/v2.csv", "id,run,input,output,score", [[f"q{n}", "v2", n, f"wrote {n}", 1] for n in "ab"])
        await user.press("ctrl+n")
    assert {run.run: run.score for run in ws.rank().runs} == {"v1": 0, "v2": 1}


async def test_long_notes_on_an_import_take_one_line_and_open_whole(using, small):
    async with using(small) as user:
        user.app.mention_notes(["First " + "word " * 60, "And the last."])
        await user.settle()
        assert user.screen.count("First") == 1 and user.lines[-2].rstrip().endswith("! reads 2 notes")
        await user.press("!")
        assert "And the last." in user.words


def test_a_folder_with_a_second_judges_file_still_opens(ws, table, cli, monkeypatch):
    Path("runs").mkdir()
    table("runs/all.csv", "id,run,input,output,score", [[f"q{n}", "v1", n, f"said {n}", 1] for n in "ab"])
    ws.import_("runs")
    table("runs/stricter.csv", "id,run,score", [[f"q{n}", "v1", 0] for n in "ab"])
    assert "--replace" in cli("open", "runs", code=2).stderr
    watched = []
    monkeypatch.setattr("triage.cli.starting.at_a_terminal", lambda: True)
    monkeypatch.setattr("triage.tui.run", lambda workspace, notes, watch: watched.extend(watch.folders))
    cli("open", "runs")
    assert watched == [Path("runs").absolute()]
