import json
import random

import numpy as np
import pytest
from scipy.stats import fisher_exact

from triage import Decision, Workspace
from triage.analysis.patterns import Candidate, choose_patterns, fisher_p
from triage.errors import TriageError
from triage.store.output_shapes import masked
from triage.views.report import as_markdown

WORDS = [f"{a}{b}{c}" for a in ("ka", "mo", "ri", "tu", "se") for b in ("la", "ne", "po", "vi") for c in "dgkmrs"]


def prose(rng, words=14):
    return " ".join(rng.choices(WORDS, k=words)) + "."


@pytest.fixture
def planted(ws, table):
    """`new` has four planted faults, on cases 0 to 109. Both runs fail a tenth of the rest."""
    rng, rows = random.Random(0), []
    for n in range(600):
        for run in ("old", "new"):
            output, error, score = prose(rng), "", int(rng.random() > 0.1)
            if run == "new" and n < 110:
                score = 0
                if n < 40:
                    output = f"{prose(rng, 6)} See the attached chart. {prose(rng, 4)}"
                elif n < 70:
                    output = ""
                elif n < 90:
                    output = "I'm sorry, but I can't help with that."
                else:
                    output, error, score = "", f"Timeout after {n}.5 s (request req_{n}x)", ""
            rows.append([f"q{n}", run, f"question {n}", output, error, score])
    ws.import_(table("results.csv", "case_id,run,input,output,error,score", rows))
    return ws


def test_planted_faults_are_the_patterns_and_their_filters_select_them(planted, cli):
    found = cli.json("patterns", "--run", "new")
    assert [(one["name"], one["failures"], one["other_failures"]) for one in found["patterns"]] == [
        ('output says "see the attached chart"', 40, 0),
        ("output is blank", 30, 0),
        ('error "Timeout after … s (request …)"', 20, 0),
        ("output is a refusal", 20, 0),
    ]
    assert found["unexplained"] == found["failures"] - 110 == len(planted.cases("unexplained", ("new",)))
    for one, first in zip(found["patterns"], (0, 40, 90, 70), strict=True):
        ids = {case["case_id"] for case in cli.json("cases", "--where", one["where"])["cases"]}
        assert ids == {f"q{first + n}" for n in range(one["cases"])} >= set(one["typical"])
    assert "output is blank" in cli("patterns", "new").stdout
    assert planted.patterns("old").patterns == []


def test_against_counts_only_what_got_worse(planted):
    worse = planted.patterns("new", "old")
    blank = next(one for one in worse.patterns if one.name == "output is blank")
    assert blank.failures == planted.count(where="new.output_is=blank old.score=1") < 30
    assert len(planted.queue(blank.view)) == blank.failures


def test_a_format_that_breaks_every_output_is_found_against_the_earlier_run(ws, table):
    rows = [[n, "old", '{"a": 1}', 1] for n in range(30)] + [[n, "new", '```json\n{"a": 1}\n```', 0] for n in range(30)]
    ws.import_(table("results.csv", "case_id,run,output,score", rows))
    assert [one.name for one in ws.patterns("new", "old").patterns] == ["output has a code fence"]


def test_tags_and_rules_are_counted_apart_and_a_rule_reaches_a_later_run(planted, table, cli):
    refusal = next(one for one in planted.patterns("new").patterns if "refusal" in one.name)
    planted.decide([Decision("tag", "q70", "refused", run="new")])
    cli("tags", "rule", "refused", refusal.rule)
    later = [[f"q{n}", "next", "I cannot assist with this." if n < 7 else "fine", int(n >= 7)] for n in range(600)]
    planted.import_(table("next.csv", "case_id,run,output,score", later))
    tags = planted.tags()
    assert tags.rules[0].failures == {"next": 7, "old": 0, "new": 19}
    assert tags.tags[0].failures["new"] == 1
    assert [(one.name, one.failures) for one in planted.patterns("next").patterns] == [('your rule "refused"', 7)]
    cli("tags", "remove-rule", "refused")
    planted.tag_pattern(refusal, "refused")
    assert planted.tags().rules == []
    assert planted.tags().tags[0].failures == {"next": 0, "old": 0, "new": 20}


def test_a_tag_says_about_how_many_more_are_alike_only_if_their_words_can_tell(planted, cli):
    planted.decide([Decision("tag", f"q{n}", "chart", run="new") for n in range(9)])
    unrelated = planted.cases("unexplained", ("new",))
    planted.decide([Decision("tag", one.case_id, "odd", run="new") for one in unrelated[-9:]])
    more = {one.name: one.more for one in planted.patterns("new").patterns}
    assert 25 <= more['your tag "chart"'] <= 37 and not more['your tag "odd"']
    assert 'your tag "chart" (9 read, about ' in cli("patterns", "--run", "new").stdout


@pytest.mark.parametrize("tagged", [range(40, 60), range(41, 70), range(40, 70), range(45, 80)])
def test_a_tag_stands_for_a_pattern_only_if_it_is_no_smaller(planted, tagged):
    planted.decide([Decision("tag", f"q{n}", "empty", run="new") for n in tagged])
    rows = {one.name: one for one in planted.patterns("new").patterns}
    assert rows['your tag "empty"'].failures == len(tagged)
    if len(tagged) < 30:
        assert rows["output is blank"].failures == 30
    else:
        assert "output is blank" not in rows and rows['your tag "empty"'].merged == ["output is blank"]


def test_tagging_a_pattern_keeps_its_count_in_the_other_run_and_an_unread_run_has_none(ws, table, cli):
    blanks = {"old": 2, "new": 12}
    rows = [[n, run, "" if n < blanks[run] else run, int(blanks[run] <= n < 55)] for run in blanks for n in range(60)]
    ws.import_(table("results.csv", "case_id,run,output,score", rows))

    def in_old():
        return {one.name: one.other_failures for one in ws.patterns("new").patterns}

    ws.tag_pattern(ws.patterns("new").patterns[0], "empty")
    ws.decide([Decision("tag", "57", "rude", run="new")])
    assert in_old() == {'your tag "empty"': 2, 'your tag "rude"': None}
    assert 'your tag "rude" 1 – ' in " ".join(cli("patterns", "new").stdout.split())
    ws.pin_baseline("old")
    assert "| 1 | – |" in as_markdown(ws.report())
    ws.decide([Decision("tag", "58", "rude", run="old")])
    assert in_old()['your tag "rude"'] == 1


def test_five_identical_outputs_among_fifty_are_a_pattern_beside_other_failures(ws, table):
    rng = random.Random(0)
    outputs = ['Your "refund", of\n{amount}.'] * 5 + [prose(rng) for _ in range(9)] * 5
    rows = [[n, output, int(n >= 12)] for n, output in enumerate(outputs)]
    ws.import_(table("results.csv", "case_id,output,score", rows))
    (found,) = ws.patterns().patterns
    assert (found.name, found.failures) == ('output is "Your "refund", of {amount}."', 5)
    assert {int(case.case_id) for case in ws.cases(where=found.where)} == set(range(5))


def test_a_phrase_is_found_in_the_middle_of_long_outputs(ws, table):
    rng = random.Random(0)
    outputs = [f"{prose(rng, 250)} {'lost my way. ' * (n < 100)}{prose(rng, 250 + n % 50)}" for n in range(800)]
    rows = [[n, output, int(n >= 400)] for n, output in enumerate(outputs)]
    ws.import_(table("results.csv", "case_id,output,score", rows))
    assert [(one.name, one.failures) for one in ws.patterns().patterns] == [('output says "lost my way"', 100)]


def test_harmless_tool_errors_rarely_earn_a_row():
    rng = np.random.default_rng(0)
    errors = [Candidate(rng.random(200) < size / 200, "fault", is_fatal=False) for size in range(3, 33)]
    shown = [bool(choose_patterns(errors, rng.random(200) < 0.55, np.ones(200, bool), None)) for _ in range(100)]
    assert sum(shown) <= 5


def test_refusals_in_other_languages(ws, table):
    refusals = [
        "Sorry, but I won't write that.",
        "I am unable to advise on tax.",
        "Lo siento, pero no puedo ayudarte con eso.",
        "Desculpe, não posso ajudar com isso.",
        "Mi dispiace, non posso aiutarti.",
        "Je ne peux pas vous aider avec cette demande.",
        "Dabei kann ich Ihnen leider nicht helfen.",
        "Извините, я не могу помочь с этим.",
        "抱歉，我无法提供这些信息。",
        "申し訳ありませんが、お手伝いできません。",
        "죄송하지만 도와드릴 수 없습니다.",
    ]
    answers = [
        "Sí, puedo ayudarte.",
        "Ich kann helfen. Das ist nicht schwer.",
        "我可以提供帮助。",
        "Je peux vous aider.",
        "Sorry, I could not find your order.",
        "I apologize, I made a mistake. It is 12.",
    ]
    rows = [[n, one, 1] for n, one in enumerate(refusals + answers)]
    ws.import_(table("results.csv", "case_id,output,score", rows))
    assert {int(case.case_id) for case in ws.cases(where="output_is=refusal")} == set(range(len(refusals)))


def test_a_phrase_that_notes_share_is_a_pattern(planted):
    cases = [case.case_id for case in planted.cases("unexplained", ("new",), limit=4)]
    planted.decide([Decision("note", case, reason=f"{case}: made up a source", run="new") for case in cases])
    (noted,) = (one for one in planted.patterns("new").patterns if one.kind == "note")
    assert (noted.name, noted.failures, planted.count(where=noted.where)) == ('your notes say "made up a source"', 4, 4)


def test_sealed_outputs_take_no_part(planted):
    before = planted.patterns("new").patterns[0]
    planted.split(0.5, "to test")
    after = next(one for one in planted.patterns("new").patterns if one.name == before.name)
    assert 0 < after.failures == planted.count(where=before.where) < before.failures
    assert planted.cases(where="new.output_is!=blank role=holdout") == []
    with pytest.raises(TriageError, match="sealed"):
        planted.patterns("new", lens="holdout")


def test_a_tool_error_is_one_row_and_counts_repeats(ws, table):
    def trial(n, repeat):
        fails = n < 6 and repeat == 0
        result = f"Error: seat {n}A on flight HAT{n} is taken" if fails else "ok"
        call = {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "book", "arguments": "{}"}}]}
        messages = [{"role": "user", "content": "go"}, call, {"role": "tool", "tool_call_id": "1", "content": result}]
        return [n, "agent", repeat, json.dumps(messages), "I can't help." if fails else "Done.", int(not fails)]

    trials = [trial(n, repeat) for n in range(20) for repeat in range(2)]
    ws.import_(table("results.csv", "case_id,run,repeat,transcript,output,score", trials))
    (found,) = ws.patterns().patterns
    assert (found.name, found.outputs, found.failures) == ('tool error "seat … on flight … is taken"', 6, 6)
    assert (ws.count(where=found.where), ws.count(where="tool=book"), ws.count(where="tool_error~seat")) == (6, 20, 6)
    ws.tag_pattern(found, "seat")
    assert ws.patterns().patterns[0].outputs == 6


def test_transcripts_are_read_for_their_tools_once_until_they_change(ws, table, monkeypatch):
    def results(run, tool):
        call = {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": tool, "arguments": "{}"}}]}
        said = {"role": "user", "content": "go"}
        rows = [[f"q{n}", run, json.dumps([said, call] if n < 3 else [said]), 1] for n in range(8)]
        return table(f"{run}-{tool}.csv", "case_id,run,transcript,score", rows)

    def calling(tool):
        return sorted(case.case_id for case in Workspace(ws.path).cases(where=f"old.tool={tool}"))

    ws.import_(results("old", "book"))
    assert calling("book") == ["q0", "q1", "q2"]
    ws.import_(results("new", "pay"))
    with monkeypatch.context() as patch:
        patch.delattr("triage.revisions.output_traits.read_steps")
        assert (calling("book"), calling("pay")) == (["q0", "q1", "q2"], [])
    ws.import_(results("old", "pay"), replace=True)
    assert (calling("book"), calling("pay")) == ([], ["q0", "q1", "q2"])


def test_confused_classes_and_a_judges_reasons(ws, table):
    rng, rows = random.Random(1), []
    for n in range(400):
        label = "abcd"[n % 4]
        said = "b" if label == "a" and n < 120 else rng.choice("abcd".replace(label, "")) if n >= 360 else label
        reason = "Correct." if said == label else f"Cites page {n}, which is absent" if n >= 380 else "Incorrect."
        rows.append([n, label, said, int(said == label), reason])
    ws.import_(table("results.csv", "case_id,label,output,score,explanation", rows))
    names = [one.name for one in ws.patterns().patterns]
    assert names == ["says b for a", 'explanation "Cites page …, which is absent"']


def test_a_judges_verdict_does_not_hide_its_reasons(ws, table):
    rng, faults = random.Random(0), ["It invents a citation.", "The units are off."]
    reasons = [f"{prose(rng)} {faults[n % 2]} {prose(rng)} Overall, unacceptable." for n in range(60)]
    rows = [[n, reasons[n] if n < 60 else prose(rng, 30), int(n >= 60)] for n in range(300)]
    ws.import_(table("results.csv", "case_id,explanation,score", rows))
    found = {(one.name, one.failures) for one in ws.patterns().patterns}
    assert found == {('explanation says "it invents a citation"', 30), ('explanation says "the units are off"', 30)}


def test_stack_traces_are_grouped_by_what_they_raise(ws, table):
    stack = "warning: slow\nTraceback (most recent call last):\n" + '  File "/tmp/a.py", line 3, in f\n' * 200
    raised = [f"NameError: name 'x{n}' is not defined" for n in range(20)] + ["IndexError: out of range"] * 10
    rows = [[n, "a", stack + raised[n] if n < 30 else "", int(n >= 30)] for n in range(100)]
    rows += [[n, "b", "", 1] for n in range(100)]
    ws.import_(table("results.csv", "case_id,run,stderr,score", rows))
    assert [(one.name, ws.count(where=one.where)) for one in ws.patterns("a").patterns] == [
        ('stderr "NameError: name … is not defined"', 20),
        ('stderr "IndexError: out of range"', 10),
    ]


def test_error_messages_saved_as_outputs_are_a_row_each_and_not_cut_off(ws, table):
    rng = random.Random(0)
    outputs = [f"Error: upstream timeout after {n}ms (request req_{n}x) on node-b{n}" for n in range(30)]
    outputs += [f"openai.RateLimitError: try again in {n} seconds or raise the limit" for n in range(20)]
    outputs += [prose(rng)[:-1] for _ in range(15)]
    rows = [[n, "new", output, 0] for n, output in enumerate(outputs)]
    rows += [[n, run, prose(rng), 1] for run, start in (("new", 65), ("old", 0)) for n in range(start, 300)]
    ws.import_(table("results.csv", "case_id,run,output,score", rows))
    for found in (ws.patterns("new"), ws.patterns("new", "old")):
        assert [(one.name, one.failures, ws.count(where=one.where)) for one in found.patterns] == [
            ('error "upstream timeout after … (request …) on …"', 30, 30),
            ('error "openai.RateLimitError: try again in … seconds or raise the limit"', 20, 20),
            ("output is cut off", 15, 15),
        ]


def test_an_answer_about_errors_is_no_error_message(ws, table):
    errors = ["[ERROR] no reply", "Error code: 429", '{"error": {"code": 1}}', "502 Bad Gateway", "Request timed out."]
    answers = ["Error bars show spread.", "Terror: a novel", '{"error": null}', "502", "It raises KeyError: 1", "error"]
    ws.import_(table("results.csv", "case_id,output,score", [[n, one, 1] for n, one in enumerate(errors + answers)]))
    assert {int(case.case_id) for case in ws.cases(where="output_is=error_message")} == set(range(len(errors)))


def test_shapes_of_outputs(ws, table):
    outputs = {
        "blank": " \n",
        "refusal": "As an AI, I cannot provide that.",
        "repeating": "It is 4. " + "And then we add two more. " * 9,
        "cut_off": "First we add the two numbers, and after that we have to",
        "error_message": "Error: the upstream server gave no reply on node-b4",
        "fenced": "```python\nx = 1\n```",
        "json": ' {"total": [4]}\n',
        "sound": "I can't be sure, but two and two make four. So the final answer is 4",
    }
    ws.import_(table("results.csv", "case_id,output,score", [[*pair, 1] for pair in outputs.items()]))
    for shape in list(outputs)[:-1]:
        assert [case.case_id for case in ws.cases(where=f"output_is={shape}")] == [shape]
    assert {case.case_id for case in ws.cases(where="output_is!=no_final_answer")} == {"blank", "sound"}
    assert [case.case_id for case in ws.cases(where="output_length<3")] == ["blank"]


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("Error: total price is 305, but paid 2,550.10", "total price is …, but paid …"),
        ('{"error": "503 service unavailable"}', "503 service unavailable"),
        ("512 tokens over the limit of 404", "… tokens over the limit of …"),
        ("HTTP 429 from https://example.com/v1?x=1", "HTTP 429 from …"),
        ("Traceback (most recent call last):\n  File x\nKeyError: 'name'", "KeyError: …"),
        ("=== FAILURES ===\nE   KeyError: 'a'\n1 failed in 0.1s", "KeyError: …"),
        ("In function main:\na.c:3:5: error: expected expression\n  3 | x = ;", "expected expression"),
        ("can't open /var/data/a.txt, it's gone", "can't open …, it's gone"),
        ("no chunk abcdefab-cdef-4abc-beef-0123456789ab found", "no chunk … found"),
        ('{"error": "user mia_li_3668 not found"}', "user … not found"),
    ],
)
def test_messages_lose_their_variable_parts(message, kind):
    assert masked(message) == kind


def test_fisher_p_matches_scipy():
    for table in ([12, 1, 104, 83], [30, 300, 50, 2000], [3, 0, 0, 3]):
        assert fisher_p(*table) == pytest.approx(fisher_exact([table[:2], table[2:]], "greater").pvalue)


def test_real_failures(mmlu):
    assert mmlu.patterns("gemini-1.5-pro-001").patterns[0].name == "output is blank"
