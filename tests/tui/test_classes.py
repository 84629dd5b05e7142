"""The classes screen, and the questions about classes on the other screens."""

from pathlib import Path

import pytest

TABLES = Path(__file__).parents[1] / "fixtures/tables"


@pytest.fixture
def birds(ws):
    ws.import_(TABLES / "typo-class.csv")
    return ws


async def test_many_classes_open_as_a_table_whose_rows_open_their_cases(using, ws, table):
    names = [f"intent_number_{number}" for number in range(77)]
    rows = [[f"q{n}", names[n % 77], names[41 if n in (40, 117) else n % 77]] for n in range(308)]
    ws.import_(table("bank.csv", "id,label,prediction", rows))
    async with using(ws) as user:
        await user.press("C")
        assert "Macro average of 77 classes" in user.words
        assert "intent_number_40 100.0 50.0 66.7" in user.words
        await user.press("enter")
        assert "q40" in user.words
        await user.press("escape", "tab")
        assert "intent_number_40 intent_number_41 2 50.0%" in user.words
        await user.press("tab")
        assert "[2]" in user.words and "2 cases: intent_number_40 → intent_number_41" in user.words
        await user.press("enter")
        assert "q40" in user.words


async def test_a_few_classes_show_the_matrix_with_their_scores(using, birds):
    async with using(birds) as user:
        await user.press("C")
        assert "output → bird cat precision recall F1" in user.words
        assert "cat [1] 9 100.0 90.0 94.7" in user.words
        assert "1 case: cat → bird" in user.words


@pytest.mark.parametrize(("keys", "reference"), [(["enter"], "bird"), (["down", "enter"], "brid"), (["escape"], "cat")])
async def test_a_correction_to_no_class_asks(using, birds, keys, reference):
    async with using(birds) as user:
        await user.press("enter", "c", "brid", "enter", "enter")
        assert "Did you mean bird?" in user.words
        await user.press(*keys)
    assert birds.show("18").reference == reference


async def test_one_run_offers_its_suspects(using, ws):
    ws.import_(TABLES / "class-probabilities.csv")
    async with using(ws) as user:
        assert "Look for wrong labels" in user.words
        await user.press("j", "enter", "a")
    assert ws.show("28").reference == "fox"


@pytest.mark.parametrize(("keys", "reference"), [(["enter"], "cat"), (["down", "enter"], "brid")])
async def test_a_table_that_corrects_to_no_class_asks(using, birds, table, keys, reference):
    table("fixes.csv", "case_id,action,value", [[18, "correct", "brid"]])
    async with using(birds) as user:
        await user.press("3", "A", "fixes.csv", "enter", "enter")
        assert "Did you mean bird?" in user.words
        await user.press(*keys)
    assert birds.show("18").reference == reference
