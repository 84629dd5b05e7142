import pytest

from tests.faults.support import accuracy, case, cases_file, files_holding, results_file, scores, secret, write_csv
from triage import Workspace
from triage.errors import NeedsConfirmationError, TriageError
from triage.features.redaction.typed_text import quoting
from triage.model import Decision, Lens


def test_the_text_is_found_nowhere_and_every_number_stays(ws, cli, table):
    ws.import_(cases=table("more.csv", "case_id,input", [["late", "puts a merged table in the cache"]]))
    ws.save_lens(Lens("risky", weights=("risk=high:10",)), "harm counts")
    ws.correct(case(0), "fraud", "Jo Bloggs rang")
    ws.accept(ws.issue(case(0), "Jo Bloggs wrote").id, "Jo Bloggs agrees")
    ws.decide([Decision("field", case(0), "Jo Bloggs", name="customer"), Decision("tag", case(0), "Jo Bloggs")], "who")
    ws.issue([case(0), case(7)], f"both from {secret(0).upper()}")
    ws.issue(case(8), "nothing private")
    ws.promote(case(0), "Jo Bloggs must not recur")
    ws.describe({"collection": f"From {secret(0)}@example.org.", "uses": "Routing."})
    ws.release(f"after {secret(0)}")
    ws.quarantine(case(9), "unclear")
    scopes = [{"revision": name, "lens": lens} for name in ("original", "r1", "draft") for lens in ("overall", "risky")]
    before, release = [scores(ws, **scope) for scope in scopes], ws.releases()[0].hash
    kinds = {name.split("/")[0] for name in files_holding(ws.path, secret(0))}
    assert kinds == {"data", "cache", "releases", "fixtures.jsonl", "decisions.jsonl"}

    assert "git history" in cli("redact", case(0), "--reason", "erasure request", "--yes").stdout
    assert files_holding(ws.path, secret(0)) == files_holding(ws.path, "Jo Bloggs") == []
    for reader in (ws, Workspace(ws.path)):
        assert [scores(reader, **scope) for scope in scopes] == before
        assert reader.releases()[0].hash == release
        assert reader.show(case(0)).input is None
        assert secret(1) in reader.show(case(1)).input
        assert {"nothing private", "erasure request"} <= {line.reason for line in reader.log()}
        assert "Routing." in reader.datasheet("r1")
        assert reader.verify().ok
    assert before[4]["atlas"] == pytest.approx(accuracy("atlas", [9], {0: "fraud"}))


def test_a_number_that_a_lens_weighs_by_stays(tmp_path):
    rows = [[n, "a", n % 2, 10 + n, f"words of case {n}"] for n in range(4)]
    cases = write_csv(tmp_path / "c.csv", "case_id,input,volume", [[row[0], row[4], row[3]] for row in rows])
    ws = Workspace(tmp_path / "other")
    ws.import_(write_csv(tmp_path / "r.csv", "case_id,run,score", [row[:3] for row in rows]), cases=cases)
    ws.save_lens(Lens("traffic", weight_field="volume"), "as used")
    ws.release("first")
    ws.redact("1", "asked", yes=True)
    assert scores(ws, revision="r1", lens="traffic") == pytest.approx({"a": (11 + 13) / 46})


def test_another_case_keeps_a_correction_to_the_same_text(ws):
    ws.correct([case(1), case(2)], "a rare label", "both are", yes=True)
    ws.redact(case(1), "asked", yes=True)
    assert ws.show(case(2)).reference == "a rare label"
    assert ws.show(case(1)).reference != "a rare label"


def test_importing_again_does_not_bring_it_back(ws, tmp_path):
    ws.redact(case(0), "asked", yes=True)
    assert ws.import_(results_file(tmp_path, "birch")).repeat
    ws.import_(results_file(tmp_path, "cedar"))
    ws.import_(results_file(tmp_path, "atlas", "birch"), replace=True)
    ws.import_(cases=cases_file(tmp_path), update=True, yes=True)
    assert files_holding(ws.path, secret(0)) == []
    assert scores(ws) == pytest.approx({"atlas": 0.75, "birch": 0.8, "cedar": 0.8})
    assert ws.verify().ok


def test_a_case_of_an_undone_import_can_be_redacted(ws):
    undos = [ws.undo(line.id).id for line in reversed(ws.log())]
    ws.redact(case(0), "asked", yes=True)
    for undo in undos:
        ws.undo(undo)
    assert scores(ws) == pytest.approx({"atlas": 0.75, "birch": 0.8})
    assert files_holding(ws.path, secret(0)) == []


def test_it_asks_first_and_is_permanent(ws):
    with pytest.raises(NeedsConfirmationError):
        ws.redact(case(0), "asked")
    with pytest.raises(TriageError, match="no case 'nobody'"):
        ws.redact([case(0), "nobody"], "asked", yes=True)
    assert ws.log_length() == 2
    with pytest.raises(TriageError, match="permanent"):
        ws.undo(ws.redact(case(0), "asked", yes=True).id)


def test_the_reason_and_a_torn_line_cannot_keep_the_text(root):
    with (root / "decisions.jsonl").open("a") as log:
        log.write(f'{{"reason": "{secret(0)}')
    ws = Workspace(root, warn=lambda message: None)
    ws.redact(case(0), f"{secret(0)} asked", yes=True)
    assert files_holding(root, secret(0)) == []


def test_redacting_twice_rewrites_nothing_more(ws):
    ws.redact(case(0), "asked", yes=True)
    ws.redact(case(0), "asked again", yes=True)
    assert ws.log()[-1].event["rewrites"] == {}
    assert ws.verify().ok


@pytest.mark.parametrize(
    ("typed", "quotes"),
    [
        ("says 'MY CARD WAS CHARGED TWICE on' a trip", True),
        ("mail jo.bloggs@example.org, please", True),
        ("card 4111-1111-1111", True),
        ("lives in Upper Slaughter now", True),
        ("the card was charged", False),
        ("unauthorised and unclear", False),
        ("Rome", False),
    ],
)
def test_what_counts_as_a_quotation(typed, quotes):
    content = [
        "My card was charged twice on Monday: 4111-1111-1111, unauthorised. jo.bloggs@example.org",
        "Upper Slaughter",
        "Rome",
    ]
    assert bool(quoting([typed], content)) == quotes
    assert (typed in quoting([typed, "padding " * 50], content)) == quotes


def test_a_query_planned_before_a_redaction_fails_instead_of_finding_nothing(ws):
    query = f"SELECT count(*) FROM {ws._repo.snapshot().corpus.results.sql}"
    assert ws._repo.database.rows(query)[0][0] > 0
    Workspace(ws.path).redact(case(0), "asked", yes=True)
    with pytest.raises(OSError, match="parquet"):
        ws._repo.database.rows(query)
