import json
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.workspace.planted import failing, numbered, plant
from triage.model import Decision, Lens
from triage.views.report import as_html, as_markdown

pytestmark = pytest.mark.usefixtures("shared_cache")

HOSTILE = '<script>x</script> | **b** [a](//x) `c` "&amp;'
CASES = numbered(100, suite=lambda n: "regression" if n < 40 else "fresh", topic=lambda n: "xy"[n < 20])


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.rows = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag == "tr":
            self.rows.append([])

    def handle_data(self, text):
        if text.strip():
            self.texts.append(text)
            if self.tags[-1][0] in ("td", "th"):
                self.rows[-1].append(text)

    def all(self, tag):
        return [attributes for name, attributes in self.tags if name == tag]

    def place(self, text):
        return next(place for place, own in enumerate(self.texts) if text in own)


@pytest.fixture(params=["markdown", "html"])
def page(request):
    """A report as its reader gets it."""
    if request.param == "html":
        return lambda report: Page(as_html(report))
    return lambda report: Page(MarkdownIt("commonmark").enable("table").render(as_markdown(report)))


@pytest.fixture
def changed(ws):
    plant(ws, CASES, {"a": failing(100, range(10)), "b": failing(100, range(50, 70))}).release("first")
    ws.quarantine([case["case_id"] for case in CASES[50:70]], "unclear")
    return ws


def test_suites_come_before_totals_and_a_caption_before_any_score(changed, page):
    found = page(changed.report())
    caption = "draft · overall · score · 20 quarantined cases left out"
    order = [caption, "By suite", "All suites", "From r1 · overall · score", "Suite regression", "All cases"]
    assert sorted(order, key=found.place) == order
    by_suite = [dict(zip(found.rows[0], row, strict=True)) for row in found.rows[1:3]]
    assert by_suite[1] == {"run": "a", "regression (40 cases)": "75.0", "fresh (40 cases)": "100.0"}
    assert ["a", "87.5"] in [row[1:3] for row in found.rows]
    assert ["a", "90.00", "87.50", "·", "·", "−2.50"] in [row[:6] for row in found.rows]
    assert found.place("the population changed") < found.place("mostly b's failures") < found.place("unclear")


def test_users_text_stays_text(ws, page):
    cases = [case | {"suite": case["suite"] + HOSTILE} for case in CASES]
    plant(ws, cases, {HOSTILE: failing(100, range(15)), "- 1. \x1b[2K": failing(100, range(50, 70))})
    ws.save_lens(Lens("<i>_lens_", weights=("topic=y:9",)), HOSTILE)
    ws.quarantine("c0001", f"one\n# two {HOSTILE}")
    found = page(ws.report())
    assert not {tag for tag, _ in found.tags} & {"script", "a", "code", "i", "ol", "img"}
    assert len(found.all("h1")) == 1 and "\x1b" not in "".join(found.texts)
    assert [HOSTILE, "85.9"] in [row[1:3] for row in found.rows]
    assert found.place("Lens <i>_lens_") < found.place(f"# two {HOSTILE}")


def test_html_stands_alone_and_draws_to_scale(changed):
    report = changed.report()
    html = as_html(report)
    found = Page(html)
    assert not re.search(r"https?:|url\(|@import|<script|<link|src=|href=", html)
    assert "prefers-color-scheme: dark" in html
    assert {chart["class"] for chart in found.all("svg")} == {"whisker", "split", "slopes"}
    widths = [float(box["width"]) for box in found.all("rect")]
    assert max(widths) / min(widths) == pytest.approx(20 / 2.5, rel=0.01)
    best, worst = report.ranking.runs
    right, middle = (float(dot["cx"]) for dot in found.all("circle")[:2])
    left = float(re.findall(r'class="range" d="M([\d.]+)', html)[1])
    share = (worst.score - worst.low) / (best.score - worst.low)
    assert (middle - left) / (right - left) == pytest.approx(share, abs=0.002)


def test_a_release_is_reported_as_it_was(changed, cli):
    released = changed.release("second")
    before = as_markdown(changed.report(revision="r2"))
    changed.undo(changed.log()[-2].id)
    changed.quarantine("c0000", "later")
    after = cli("report", "--revision", "r2").stdout
    assert after.partition("## Conflicts")[0] == before.partition("## Conflicts")[0]
    changes = [text.partition("## Changes since r1")[2].partition("## Words")[0] for text in (before, after)]
    assert changes[0] == changes[1] != ""
    assert "| quarantine |" in after.partition("## Words")[2]
    assert changed.report(revision=released.hash[:10]).diff.before.revision == "r1"


@pytest.fixture
def analysed(ws, table):
    """v2 has begun to answer nothing on refunds. All that cases say, and all that quotes them, has `zq` in it."""
    rows = []
    for n in range(200):
        label, role = f"zq{'ab'[n < 40]}", "holdout" if n >= 190 else ""
        question = f"zq {'sealed ' * bool(role)}question {n} {HOSTILE}"
        for run, fails in (("v1", 40 <= n < 100), ("v2", n < 30 or n >= 195)):
            output = "" if fails and n < 20 else f"zq {'sealed' if role else 'wrong'}" if fails else label
            rows.append((f"c{n}", run, question, label, output, int(not fails), role))
    ws.import_(table("r.csv", "case_id,run,input,reference,output,score,role", rows))
    ws.decide([Decision("note", "c25", run="v2")], "zq note")
    ws.correct("c150", "zqb", "zq reason")
    ws.save_lens(Lens("refunds", weights=("reference=zqb:20",)), "zq why")
    ws.start_audit()
    for n in range(100, 110):
        ws.grade(f"c{n}", "pass", run="v1")
    return ws


def test_it_says_what_was_found_with_the_answer_first(analysed, page):
    found = page(analysed.report())
    order = ["v2 has 30 cases newly failing, 60 fixed", "v2 since v1", "Newly failing (3 of 30 cases)", "How v2 fails"]
    order += ["The cases behind it", "Audit of score", "Notes", "references corrected", "Each decision"]
    assert sorted(order, key=found.place) == order
    assert ["20", "0", f"{20 / 31:.0%}"] in [row[1:4] for row in found.rows if "blank" in row[0]]
    text = "".join(found.texts)
    assert f"zq question 0 {HOSTILE}" in text and "zq note" in text and "zq sealed" not in text
    assert not {tag for tag, _ in found.tags} & {"script", "a", "code"}


def test_an_option_leaves_out_all_case_text(analysed, cli):
    for options in (["--json"], ["--format", "html"], []):
        assert "zq" in cli("report", *options).stdout
        text = cli("report", "--no-case-text", *options).stdout
        assert "zq" not in text and "c0" in text


def test_an_agents_example_is_the_attempt_that_has_the_pattern(ws):
    def trial(reply, result):
        call = {"id": "1", "function": {"name": "pay", "arguments": "{}"}}
        steps = [{"role": "user", "content": "book"}, {"role": "assistant", "tool_calls": [call]}]
        return [
            *steps,
            {"role": "tool", "tool_call_id": "1", "content": result},
            {"role": "assistant", "content": reply},
        ]

    trials = [trial("first", "ok"), trial("second", "Error: the card is declined")]
    rows = [
        {"case_id": case, "run": "a", "trial": number, "messages": messages, "score": 0}
        for case in range(12)
        for number, messages in enumerate(trials)
    ]
    Path("r.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    ws.import_("r.jsonl")
    (answer,) = ws.report().examples["pattern a 0"].cases[0].answers
    assert (answer.output, answer.error) == ("second", "pay: Error: the card is declined")


def test_the_files_name_chooses_the_format_and_nothing_sealed_is_in_it(ws, cli):
    cases = [
        case | {"role": "holdout", "suite": "secret"} if n % 4 == 0 else case | {"role": ""}
        for n, case in enumerate(CASES)
    ]
    plant(ws, cases, {"a": failing(100, range(10)), "b": failing(100, range(50, 70))})
    for name, start in [("report.html", "<!doctype html>"), ("report.md", "# ")]:
        cli("report", "--to", name)
        text = Path(name).read_text(encoding="utf-8")
        assert text.startswith(start) and "draft · holdout" in text and "secret" not in text


def test_a_regression_that_the_total_hides_is_named(ws, table):
    cases = table("cases.csv", "id,label", [[n, "refund" if n < 30 else "other"] for n in range(100)])
    for name, fails in (("v1", range(70, 100)), ("v2", range(30))):
        ws.import_(table(f"{name}.csv", "id,score", [[n, int(n not in fails)] for n in range(100)]), cases=cases)
    assert "v2 trails v1 on reference=refund by 100" in as_markdown(ws.report()).replace("\\", "")
    assert "refund" not in repr(ws.report(case_text=False))


def test_a_report_counts_no_confirmation_even_in_an_entry_with_a_quarantine(ws, table):
    ws.import_(table("old.csv", "id,correct", [[f"q{n}", n % 2] for n in range(10)]))
    ws.decide([Decision("confirm", "q0")])
    ws.decide([Decision("confirm", "q1"), Decision("quarantine", "q2"), Decision("quarantine", "q3")], "unclear")
    assert [(one.kind, one.entries, one.cases) for one in ws.report().decided] == [("quarantine", 1, 2)]
