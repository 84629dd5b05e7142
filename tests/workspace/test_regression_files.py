"""Out-of-fold predictions of a number, as pandas stacks them."""

import numpy as np
import pytest

from triage.errors import ReadingInDoubtError
from triage.model import View
from triage.views.answers import Look, answer_lines
from triage.views.patterns import patterns_lines
from triage.views.queues import preview_lines


@pytest.mark.parametrize("key", [True, False])
def test_stacked_predictions_need_no_column_called_id(ws, table, key):
    actual = np.random.default_rng(1).normal(150, 50, 30).round(1)
    rows = [[n + 500, run, actual[n], actual[n] + off] for run, off in (("a", 2), ("b", 5)) for n in range(30)]
    header = "patient,model,actual,predicted"
    ws.import_(table("oof.csv", header, rows) if key else table("oof.csv", header[8:], [row[1:] for row in rows]))
    assert [run.score for run in ws.rank().runs] == pytest.approx([2, 5])
    assert float(ws.show("500" if key else "1").reference) == actual[0]


def test_patterns_say_how_to_allow_an_error(ws, table):
    def said():
        return " ".join(line.plain for line in patterns_lines(ws.patterns("oof"), 200))

    ws.import_(table("oof.csv", "id,y_true,y_pred", [[n, 3.7 * n, 3.8 * n + 0.25] for n in range(40)]))
    assert "triage metric set mae --pass N" in said()
    ws.set_metric("mae", "close enough", pass_mark=2)
    assert "--pass" not in said() and "22 failures" in said()


def test_predictions_are_rounded_only_at_a_glance(ws, table):
    ws.import_(table("m.csv", "id,y_true,y_pred", [[n, n + 150.123456789, n + 160.987654321] for n in range(30)]))
    case = ws.show("0")
    assert preview_lines(View("all", runs=("m",)), [case], 1, 120)[-1].plain.split()[-3::2] == ["150.12", "160.99"]
    assert "160.99 " in answer_lines(case, 80, Look())[0].plain
    assert "160.987654321" in answer_lines(case, 80, Look(whole=True))[0].plain
    assert case.reference == "150.123456789"


def test_beside_cases_the_first_choice_is_that_all_are_predictions(ws, table):
    cases = table("cases.csv", "id,target", [[n, 50 + 7 * n] for n in range(40)])
    given = table("given.csv", "id,first,second", [[n, 51.5 + 7 * n - n % 5, 48.25 + 7 * n + n % 3] for n in range(40)])
    with pytest.raises(ReadingInDoubtError) as asked:
        ws.import_(given, cases=cases)
    assert asked.value.choices[0].typed == "--map output=first,second"
    assert len(asked.value.choices) == 4
