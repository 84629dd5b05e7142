"""Out-of-fold predictions of a number, as pandas stacks them."""

import numpy as np
import pytest

from triage.views.patterns import patterns_lines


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
