"""A marker in every text field of a holdout case comes out of no command and no method until it is revealed."""

import inspect
import json
import shutil
from contextlib import chdir, suppress
from pathlib import Path

import pytest
import typer

from triage import Workspace
from triage.cli import app
from triage.errors import TriageError
from triage.model import Decision, Lens, View
from triage.records.lenses import Proposal
from triage.records.review import ReviewPlace

pytestmark = pytest.mark.usefixtures("shared_cache")

MARKER = "kumquat7731"
NEARLY = MARKER[:-1]  # close enough to draw a suggestion, and may be echoed
PARTS = ("input", "choice", "reference", "parent", "topic", "suite", "output", "error", "explanation", "repeat")
PARTS += ("tool", "argument", "result")  # of a transcript
SECRET = "task-12"  # the split below holds it out; task-0 and task-2 stay diagnostic
SCOPES = [{}, {"revision": "r1"}, {"revision": "original"}, {"lens": "holdout"}, {"lens": "holdout", "revision": "r1"}]


def marked(part):
    return f"{MARKER}-{part}"


def write_lines(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))


def case_row(n):
    row = {"case_id": f"task-{n}", "input": f"What is {n} squared?", "choices": ["odd", "even"], "group": f"task-{n}"}
    row |= {"reference": "even", "topic": "ab"[n % 2], "suite": "old", "role": "holdout" if n > 26 else ""}
    if row["case_id"] == SECRET:
        row |= {part: marked(part) for part in ("input", "reference", "topic", "suite")}
        row |= {"choices": [marked("choice"), marked("reference")], "parents": [marked("parent")]}
    return row


def transcript(tool, argument, result):
    call = {"function": {"name": tool, "arguments": json.dumps({"number": argument})}}
    steps = [{"role": "user", "content": "Go"}, {"role": "assistant", "tool_calls": [call]}]
    return [*steps, {"role": "tool", "content": f"Error: {result}"}]


def result_row(n, run, repeat):
    right = n % (2 + (run == "birch")) > 0 or (n, repeat) == (4, 2)
    row = {"case_id": f"task-{n}", "run": run, "repeat": str(repeat), "output": "even" if right else "odd"}
    row |= {"score": int(right), "explanation": f"{run} on {n}", "transcript": transcript("square", n, "too big")}
    row |= {"prob_even": 0.75 if right else 0.25, "prob_odd": 0.25 if right else 0.75, "people": int(right or n == 6)}
    if row["case_id"] == SECRET:
        row |= {part: marked(part) + run for part in ("output", "error", "explanation")} | {"score": 0}
        row["transcript"] = transcript(marked("tool"), marked("argument"), marked("result"))
        row["repeat"] = marked("repeat") + str(repeat)
    return row


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """The case is diagnostic in r1, which has a holdout of its own, and is sealed afterwards."""
    folder = tmp_path_factory.mktemp("planted")
    with chdir(folder):
        write_lines("cases.jsonl", map(case_row, range(30)))
        rows = [result_row(n, run, repeat) for n in range(30) for run in ("atlas", "birch") for repeat in (1, 2)]
        write_lines("results.jsonl", rows)
        write_lines("clash.jsonl", [{"case_id": SECRET, "input": "other", "reference": "x", "topic": "c"}])
        write_lines("near.jsonl", [{"case_id": "new", "input": f"{NEARLY}-input"}])
        write_lines("decisions.jsonl", [{"case_id": SECRET, "action": "correct", "value": "x", "reason": "why"}])
        ws = Workspace(".triage", author="ada")
        ws.import_("results.jsonl", cases="cases.jsonl")
        ws.save_lens(Lens("heavy", weights=("topic=a:3",)), "why")
        ws.start_audit(seed=0)  # its sample is drawn while the case can be read
        ws.add_tag_rule("heavy", "tool_error~big")
        ws.release("before")
        ws.split("1/5", "why")
        ws.correct("task-0", "odd", "why")
        ws.promote("task-2", "why")
        ws.issue(SECRET, "both runs fail it")
        ws.grade(["task-0", "task-2"], "fail", run="atlas")
        ws.decide([Decision("note", "task-0", "it squares twice", run="birch")])
        ws.prefer("atlas", "birch", "why")
        ws.save_view("saved", View(lens="holdout"))
        ws.release("after")
        assert ws.show(SECRET).sealed
    return folder


class Planted:
    """A copy of the template that the tests share, put back whenever a call has changed it."""

    def __init__(self, template, folder):
        self.template, self.folder = template, folder
        self.reset()

    def reset(self):
        shutil.rmtree(self.folder / ".triage", ignore_errors=True)
        shutil.copytree(self.template, self.folder, dirs_exist_ok=True)
        self.ws = Workspace(self.folder / ".triage", warn=print)
        self.version = self.ws.version()

    def assert_kept(self, output, call):
        """Neither what a call gave back nor any file that it wrote has the marker."""
        written = [path for path in self.folder.glob("out/**/*") if path.is_file()]
        texts = [output, *(path.read_text() for path in written), (self.ws.path / "decisions.jsonl").read_text()]
        assert not [text for text in texts if MARKER in text.lower()], call
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        self.restore()

    def restore(self):
        if self.ws.version() != self.version:
            self.reset()


@pytest.fixture(scope="module")
def shared(template, tmp_path_factory):
    return Planted(template, tmp_path_factory.mktemp("copy"))


@pytest.fixture
def planted(shared, monkeypatch):
    """Commands get the same open workspace, which saves loading it some hundred times."""
    monkeypatch.chdir(shared.folder)
    monkeypatch.setattr("triage.workspace.Workspace", lambda *_, **__: shared.ws)
    shared.restore()
    return shared


def commands(command, path=()):
    for name, inner in getattr(command, "commands", {}).items():
        yield (*path, name), inner
        yield from commands(inner, (*path, name))


ROOT = typer.main.get_command(app)
COMMANDS = {" ".join(path): command for path, command in commands(ROOT)}
# By the name of a parameter, in a command or a method. A new one that must be given needs a value here.
WORDS = {
    **dict.fromkeys(("case", "cases", "case_id"), SECRET),
    **dict.fromkeys(("a", "run", "names", "baseline", "winner"), "atlas"),
    **dict.fromkeys(("b", "over", "candidate"), "birch"),
    **dict.fromkeys(("name", "old", "new", "reason", "text", "tag", "label"), "heavy"),
    **dict.fromkeys(("file", "candidates", "sample", "training", "train"), "near.jsonl"),
    **{
        "others": "task-0",
        "to": "out/file.jsonl",
        "holdout": "0.5",
        "before": "r1",
        "scorer": "exact",
        "column": "people",
        "filter": f"input~{NEARLY}",
    },
    "query": "SELECT * FROM cases LEFT JOIN results USING (case_id) LEFT JOIN repeats USING (case_id, run)",
    "words": "reveal-budget=3",
}
SPECIAL = {
    "open": [
        ["results.jsonl", "--dry-run", *more] for more in ([], ["--replace"])
    ],  # without it, this and `demo` start the screens
    "demo": [["--help"]],
    "import": [["--cases", "clash.jsonl"], ["--cases", "clash.jsonl", "--update", "--yes"], ["results.jsonl"]],
    "apply": [["decisions.jsonl"]],
    "correct": [[SECRET, "--to", "x", "-r", "why"], ["task-0", "--to", NEARLY, "-r", "why", "--dry-run"]],
    "export": [["--to", "out/a.csv", "--where", "role=holdout,diagnostic"], ["--to", "out/a.csv", "--results"]],
    "replenish": [["near.jsonl", "--groups", "1"], ["clash.jsonl", "--groups", "1"]],
    "leaks": [["--train", "near.jsonl", "--threshold", "0.3"]],
    "scorer set": [["exact", "-r", "why"]],
    "lens add": [
        ["a", "--where", "topic=a", "-r", "why"],
        ["mix", "--like", "near.jsonl"],
        ["cost", "--cost", f"{NEARLY}->odd:5", "-r", "why"],
    ],
    "lens show": [["heavy"]],
    "report": [["--to", "out/a.html", "--since", "r1"], ["--to", "out/a.md", "--revision", "r1"]],
    "show": [[SECRET, "--whole"]],
    "compare": [
        ["atlas", "birch", "--against", "r1"],
        ["atlas", "birch", "--against", "holdout"],
        ["birch", "--lens", "holdout"],
    ],
    "issue": [["--queue", "holdout", "-r", "why"], ["--where", f"topic={NEARLY}", "-r", "why"]],
    "diff": [["original", "r1"], ["r1", "r2"]],
    "rank": [["--metric", f"recall:{NEARLY}"], ["--metric", f"recall:{NEARLY}", "--lens", "holdout"]],
    "redact": [[SECRET, "-r", "why", "--yes"]],
    "log": [["--case", SECRET]],
    "issues": [["--all"]],
    "conflicts": [["--noise", "--revision", "r1"]],
    "audit import": [["--column", "people", "--random"]],
    "patterns": [["--run", "birch", "--against", "atlas", "--revision", "r1"]],
    "grade": [
        [SECRET, "--as", "pass", "--run", "atlas"],
        ["--queue", "failures", "--as", "pass", "--run", "atlas", "--yes"],
    ],
    "cases": [
        ["--like", "task-0", "--revision", "r1", "--reviewed", *more] for more in ([], ["--outputs", "--run", "atlas"])
    ],
    "metric set": [["score", "--pass", "0.7", "-r", "why"]],
}


# A refusal shows little, so all but these must also answer at least once.
JUDGING = {"apply", "confirm", "correct", "decide", "defer", "grade", "label", "note", "quarantine", "restore", "tag"}
NOTHING_TO_ACT_ON = {"redo", "runs restore", "lens adopt", "views remove", "remove_view", "tags rename", "rename_tag"}
ANSWERED_AS_COMMANDS = {"import_", "mix_of", "redact", "replenish", "set_metric", "set_policy"}
DOWNLOADING = {"embed"}  # it fetches a model
ONLY_REFUSED = JUDGING | NOTHING_TO_ACT_ON | ANSWERED_AS_COMMANDS


def words_for(ws):
    return WORDS | {"issue_id": next(issue.id for issue in ws.issues() if issue.status == "open")}


def command_lines(name, known):
    command, words = COMMANDS[name], []
    for parameter in command.params:
        is_subject = parameter.opts[0] in ("cases", "others", "a", "b")  # optional arguments
        if parameter.required or is_subject or parameter.name == "reason":
            words += [parameter.opts[0]] * parameter.opts[0].startswith("-") + [known[parameter.name]]
    options = {parameter.name for parameter in command.params}
    for scope in SCOPES if name not in ("open", "demo") else ():
        if options.issuperset(scope):
            yield [*words, *(word for key, value in scope.items() for word in (f"--{key}", value))]
    yield from SPECIAL.get(name, ())


@pytest.mark.parametrize("name", [name for name in COMMANDS if name not in DOWNLOADING])
def test_no_command_shows_it(name, planted, capsys):
    codes = set()
    for words in command_lines(name, words_for(planted.ws)):
        for form in ([], ["--json"])[: 1 + any(parameter.name == "json" for parameter in COMMANDS[name].params)]:
            # A mistake in these lines is a usage error, which is raised and fails the test.
            codes.add(ROOT.main([*name.split(), *words, *form], standalone_mode=False))
            output = "".join(capsys.readouterr())
            assert output
            planted.assert_kept(output, words)
    assert codes != {2} or name in ONLY_REFUSED, output


def values_for(ws, scope):
    view = View(runs=("atlas", "birch"), reviewed=True, **scope)
    return words_for(ws) | {
        "value": "pass",
        "view": view,
        "queue": ws.queue(view),
        "lens": Lens("new", metric="macro_f1"),
        "decisions": [Decision("correct", SECRET, "x")],
        "table": "decisions.jsonl",
        "action": "archive",
        "runs": ["atlas"],
        "sections": {"uses": "tests"},
        "settings": {"inclusion": f"topic={NEARLY}"},
        "place": ReviewPlace(view, SECRET),
        "proposal": Proposal(Lens("new", metric="macro_f1"), "", "", 1, []),
        "entry_id": ws.log()[0].id,
        "keep": 1,
        "where": f"input~{NEARLY}",
        "folders": [Path()],
    }


METHODS = [name for name in dir(Workspace) if not name.startswith("_")]


@pytest.mark.parametrize("name", [name for name in METHODS if name not in DOWNLOADING])
def test_no_method_returns_it(name, planted):
    if not callable(member := getattr(planted.ws, name)):
        return planted.assert_kept(repr(member), name)
    parameters = inspect.signature(member).parameters
    needed = [
        key for key, one in parameters.items() if one.default is one.empty and one.kind is one.POSITIONAL_OR_KEYWORD
    ]
    refusals = []
    for scope in SCOPES:
        named = "scope" in parameters or (parameters.keys() >= scope.keys() and not set(needed) & scope.keys())
        if not (named or {"view", "queue"} & set(needed)):
            continue
        values = values_for(planted.ws, scope)
        if name == "export_holdout":
            values["to"] = "for-the-harness.jsonl"  # the one file that is meant to hold it
        elif name == "tag_pattern":
            values["pattern"] = planted.ws.patterns("birch").patterns[0]
        elif name == "more_like":
            values["view"] = View(like=("task-0",), reviewed=True, **scope)
        try:
            output = repr(getattr(planted.ws, name)(*(values[key] for key in needed), **(scope if named else {})))
            refusals.append("")
        except TriageError as error:
            refusals.append(output := str(error))
        planted.assert_kept(output, (name, scope))
    assert not all(refusals) or name in ONLY_REFUSED, refusals
    return None


@pytest.mark.parametrize("scope", SCOPES, ids=str)
def test_no_queue_shows_it(planted, scope):
    ws, opened = planted.ws, 0
    for name in ws.queues():
        with suppress(TriageError):
            view = View(name, ("atlas", "birch"), against="heavy", reviewed=True, **scope)
            planted.assert_kept(repr([ws.page(ws.queue(view)), ws.listing(view)]), name)
            opened += 1
    assert opened > len(ws.queues()) / 2


@pytest.mark.parametrize("scope", [SCOPES[1], *SCOPES[3:]], ids=str)
def test_a_filter_cannot_tell_a_right_guess_from_a_wrong_one(planted, scope):
    def outcome(where, marker):
        try:
            view = View("failures", where=where.replace("#", marker), reviewed=True, **scope)
            return planted.ws.queue(view).ids()
        except TriageError as error:
            assert marker == MARKER or MARKER not in str(error)
            return "refused"

    names = ("input", "reference", "topic", "error", "explanation", "tool")
    probes = [f"{name}{operator}#-{name}" for name in names for operator in ("=", "!=", "~")]
    for where in [*probes, "#", "#-choice", "output=#-outputatlas", "transcript~#-argument", "tool_error~#-result"]:
        assert outcome(where, MARKER) == outcome(where, NEARLY + "9"), where
    assert SECRET not in outcome("length>0", "")
    assert (SECRET in outcome("", "")) == (len(scope) == 1)  # it was not yet in the holdout of r1


def test_sorting_puts_it_among_the_cases_without_a_value(planted):
    def order(sort):
        return planted.ws.queue(View("failures", sort=sort, revision="r1", reviewed=True)).ids()

    for name in ("input", "reference", "topic", "length"):
        up, down = order(name), order(f"-{name}")
        assert up.index(SECRET) == down.index(SECRET) > 5


def test_completions_do_not_offer_it(planted):
    assert planted.ws.completions("topic=") == ["topic=a", "topic=b"]
    for start in planted.ws.completions("", 100):
        planted.assert_kept(repr(planted.ws.completions(start, 100)), start)


def test_sql_errors_and_statistics_do_not_quote_it(planted):
    for query in ("SELECT topic::INTEGER FROM cases", "SUMMARIZE cases", "SELECT stats(output) FROM repeats"):
        try:
            output = repr(planted.ws.sql(query, "r1"))
        except TriageError as error:
            output = str(error)
        planted.assert_kept(output, query)


def test_a_reveal_shows_every_part(planted, cli):
    cli("reveal", SECRET, "--reason", "why")
    shown = cli("sql", WORDS["query"], "--json").stdout
    assert all(marked(part) in shown for part in PARTS)
    assert marked("input") in cli("show", SECRET, "--revision", "r1").stdout


def test_the_policy_opens_only_the_fields_that_it_lists_and_closes_them_again(planted):
    ws = planted.ws
    ws.set_policy({"visible-fields": "topic"})
    assert ws.show(SECRET).fields == {"topic": marked("topic")}
    assert repr(ws.show(SECRET)).count(MARKER) == 1
    assert [case.case_id for case in ws.cases("holdout", where=f"topic={marked('topic')}")] == [SECRET]
    release = ws.release("open").release
    ws.set_policy({"visible-fields": ""})
    assert MARKER not in repr([ws.show(SECRET, revision=release), ws.sql("FROM cases", release)])


def test_a_field_that_is_called_group_is_sealed_like_any_other(ws, table):
    rows = [("a", "x", "c1", MARKER, "holdout"), ("b", "y", "c2", "plain", "")]
    ws.import_(cases=table("cases.csv", "id,input,cluster,group,role", rows), mapping={"group": "cluster"})
    assert "plain" in repr(ws.show("b"))
    assert MARKER not in repr([ws.show("a"), ws.sql("FROM cases"), ws.completions("group=")])


@pytest.mark.parametrize("action", ["correct", "add", "quarantine", "override", "confirm"])
def test_it_cannot_be_judged_unread(planted, action):
    with pytest.raises(TriageError, match="sealed"):
        planted.ws.decide([Decision(action, SECRET, "1", run="atlas")], "why")
