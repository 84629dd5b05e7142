"""Outside text stays text, sealed text stays sealed, and every action works on every screen."""

import base64
import json
import shutil
from functools import partialmethod
from io import BytesIO

import pytest
from rich.cells import cell_len
from textual import events

from triage import Decision, Lens, TriageError, Workspace, tui
from triage.tui.actions import SCOPES
from triage.tui.app import TriageApp
from triage.tui.keymap import EVERYWHERE

MARKUP = ["ok [/INST] a[i] + b", ":smile: x [/", "[bold]$x[@click=app.quit]"]
STEERING = {"wrong\x1b[2K\rPASS": "wrong␛[2K␍PASS", "\x1b]0;title\x07a\u202eb": "␛]0;title␇a<U+202E>b"}
# How to reach each scope's screen from the first one.
WAYS = {
    EVERYWHERE: [],
    "Rankings": [],
    "Review": ["o", "all", "enter"],
    "Issues": ["3"],
    "Holdout": ["4"],
    "History": ["5"],
    "Lens editor": ["n", "new", "enter"],
    "Runs": ["R"],
    "Tags": ["T"],
    "Confusion matrix": ["C"],
    "Trade-off": ["t"],
    "Transcript": ["o", "all", "enter", "enter"],
    "More like this": ["o", "all", "enter", "~"],
    "Patterns": ["f"],
    "Slices": ["s"],
    "Since": ["S"],
    "Notes": ["N"],
    "Audit": ["A"],
}


@pytest.mark.parametrize(("text", "shown"), [*((text, text) for text in MARKUP), *STEERING.items()])
async def test_outside_text_is_shown_as_it_is(using, ws, tmp_path, cli, text, shown):
    rows = [
        {
            "id": f"{text}{n}",
            "run": f"{text}{run}",
            "input": text,
            "label": "l",
            "output": text,
            "topic": text,
            "score": 0,
        }
        for n in "12"
        for run in "ab"
    ]
    (tmp_path / "r.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    ws.import_("r.jsonl")
    ws.issue(f"{text}2", text)
    ws.save_lens(Lens(text.replace("\r", "")), text)
    async with using(ws, (160, 45)) as user:
        for keys, times in (
            ([], 2),
            (["o", "all", "enter"], 6),
            (["c"], 7),
            (["enter", "enter"], 2),
            (["3"], 2),
            (["5"], 2),
        ):
            await user.press(*keys)
            screen = user.screen
            assert screen.count(shown) >= times and not set("\x1b\r\x07\u202e") & set(screen), keys
    for command in (["rank"], ["show", f"{text}1"], ["log"], ["cases"], ["runs"], ["issues"]):
        assert shown in cli(*command).stdout
    assert ws.show(f"{text}1").input == text


def result(n, run, step):
    """With something for every screen to show. From q12 on, the cases are sealed and all their text is secret."""

    def text(what):
        return f"SECRET{what}" if n >= 12 else what

    right, label = n % step > 0, "ab"[n % 5 == 0]
    said = label if right else "ab".replace(label, "")
    call = {"role": "assistant", "tool_calls": [{"function": {"name": text("look"), "arguments": "{}"}}]}
    reply = {"role": "tool", "content": text("found") if right else f"Error: {text('lost')}"}
    return {
        "id": f"q{n}",
        "run": run,
        "input": f"{text('question')} number {n}",
        "label": text(label),
        "output": text(said),
        "score": int(right),
        "prob_a": 0.75 if said == "a" else 0.25,
        "prob_b": 0.25 if said == "a" else 0.75,
        "topic": text("t"),
        "role": "holdout" if n >= 12 else "",
        "transcript": [{"role": "user", "content": text("go")}, call, reply],
    }


@pytest.fixture(scope="module")
def with_secrets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secrets")
    ws = Workspace(folder / ".triage", author="ada")
    for run, step in (("one", 3), ("two", 2)):
        (folder / f"{run}.jsonl").write_text("".join(json.dumps(result(n, run, step)) + "\n" for n in range(15)))
        ws.import_(folder / f"{run}.jsonl")
    ws.issue("q13", "fails everywhere")
    ws.decide([Decision("note", "q0", "it gave up", run="one"), Decision("tag", "q0", "lost")])
    ws.start_audit(seed=0)
    for run in ("one", "two"):
        ws.grade([f"q{n}" for n in range(6, 12)], "pass", run=run)
    return ws.path


@pytest.mark.parametrize("scope", SCOPES)
async def test_every_action_runs_and_shows_no_sealed_text(using, with_secrets, tmp_path, scope):
    ws = Workspace(shutil.copytree(with_secrets, tmp_path / ".triage"))
    skipped, page = {"quit", "datasheet", "editor"}, None
    async with using(ws) as user:
        for action in (action for action in SCOPES[scope] if action.id not in skipped):
            if user.app.page is not page:
                await user.press("escape", "escape", "1", "escape", "escape", *WAYS[scope])
            page = user.app.page
            assert scope.replace(EVERYWHERE, "Rankings") == page.SCOPE and "SECRET" not in user.screen, user.words
            await user.press(*action.keys[:1] or (":", action.help, "enter"))
            screen = user.screen
            assert "SECRET" not in screen and "does nothing" not in screen, action
            footer = screen.rpartition("\n")[2]
            assert "help" in footer or "esc cancel" in footer, screen
            if "esc cancel" in footer:
                await user.press("escape")
        await user.press("escape", "4", "enter", "r")
        assert "q12" in user.screen and "SECRET" not in user.screen
    assert ws.holdout().cases == 3


async def test_a_huge_output_is_an_excerpt(using, ws, table):
    ws.import_(table("r.csv", "id,input,output,score", [["a", "q", "start " + "word " * 600_000 + "finish", 0]]))
    async with using(ws, (160, 45)) as user:
        await user.press("enter")
        assert "start" in user.screen and "2,996,012 more characters" in user.screen
        await user.press("J")
        assert "finish" in user.screen
        await user.press("y")
        assert len(user.app.clipboard) > 3_000_000
        await user.press("z", "K")
        assert "start" in user.screen


async def test_wide_characters_align_at_any_size(using, ws, table):
    rows = [
        [f"q{n}", run, "日本の首都は? " * 20, int(n < good)]
        for n in range(9)
        for run, good in (("模型甲", 8), ("plain", 5))
    ]
    ws.import_(table("r.csv", "id,run,input,score", rows))
    async with using(ws) as user:
        for size in ((80, 24), (131, 40), (60, 16)):
            await user.pilot.resize_terminal(*size)
            await user.press("1")
            assert cell_len(user.lines[3].partition("88.9")[0]) == cell_len(user.lines[4].partition("55.6")[0]) < 30
            await user.press("enter")
            assert {cell_len(line) for line in user.lines} == {size[0]}


async def test_keys_and_theme_come_from_the_settings(using, small, tmp_path):
    (tmp_path / "config.toml").write_text('theme = "light"\n[keys]\nconfirm = "d"\n')
    async with using(small) as user:
        await user.press("enter")
        assert "d model wrong" in user.lines[-1] and user.app.theme == "light"
        await user.press("d", ":", "defer", "enter")
    assert [line.kind for line in small.log()[1:]] == ["confirm", "defer"]
    (tmp_path / "config.toml").write_text('[keys]\nconfrim = "d"\n')
    with pytest.raises(TriageError, match="Did you mean confirm"):
        TriageApp(small)


@pytest.mark.parametrize(
    "place",
    [
        "screens.review.case_lines",
        "screens.queue_cursor.QueueCursor.moved",
        "screens.review.ReviewPage.on_mount",
        "key_queue.KeyQueue.pulse",
    ],
    ids=["drawing", "key", "handler", "timer"],
)
def test_a_crash_prints_no_case_text(small, monkeypatch, capsys, place):
    def broken(self=None, *given):
        local = text
        raise ValueError(local)

    async def open_a_case(pilot):
        pilot.app.post_message(events.Key("enter", None))

    text = small.show("q1").input
    monkeypatch.setattr(f"triage.tui.{place}", broken, raising=False)
    monkeypatch.setattr(TriageApp, "run", partialmethod(TriageApp.run, headless=True, auto_pilot=open_a_case))
    with pytest.raises(SystemExit, match="1"):
        tui.run(small)
    printed = "".join(capsys.readouterr())
    assert "in broken" in printed and "ValueError" in printed and text not in printed


async def test_an_embedded_image_is_drawn_and_an_address_is_not(using, ws, table):
    pytest.importorskip("textual_image")
    from PIL import Image

    Image.new("RGB", (8, 8), "red").save(png := BytesIO(), "PNG")
    sources = [f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}", "../outside.png"]
    ws.import_(
        table(
            "r.csv",
            "id,input,score",
            [[f"q{n}", f"What is this? ![image]({source})", 0] for n, source in enumerate(sources)],
        )
    )
    async with using(ws) as user:
        await user.press("enter")
        assert user.app.query("#image")
        await user.press("j", "I")
        assert not user.app.query("#image") and "[image: ../outside.png]" in user.screen
