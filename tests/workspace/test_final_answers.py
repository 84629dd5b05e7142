"""What each scorer that passes or fails makes of outputs as models write them."""

from pathlib import Path

import duckdb
import pytest

from triage.store.scorers import BUILT_IN, running, scorer_named
from triage.store.scorers.single_answers import IS_BARE

CITIES = ["Lyon", "Paris", "Nice", "Metz"]


def scores(name, reference, outputs, choices=None):
    scorer = scorer_named(name, Path())
    query = f"""SELECT output, {scorer.sql}
                FROM (SELECT unnest(?) AS output, ?::VARCHAR[] AS reference, ?::VARCHAR[] AS choices)"""
    with duckdb.connect() as connection, running(connection, [scorer]):
        return dict(connection.execute(query, [outputs, reference, choices]).fetchall())


def verdicts(right, wrong, unjudged=()):
    return dict.fromkeys(right, 1) | dict.fromkeys(wrong, 0) | dict.fromkeys(unjudged)


RIGHT_LETTERS = [
    *("b", "(B)", "B. Paris", "B) Paris", "**B**", "Option B", "A? No, the answer is B", "the answer is b."),
    *("ANSWER: $B$", r"So \boxed{B}", r"$\boxed{\text{B}}$", r"\boxed{\textbf{(B)}}", "<answer>\nB\n</answer>"),
    *('{"why": "not A", "answer": "B"}', '```json\n{"Answer": "b"}\n```', "{'answer': 'B'}", "**Final answer:** B"),
    *("<think>The answer is A. No.</think>\nB", "the answer is A</think>B", "B<reasoning>Answer: A</reasoning>"),
    *(
        "答案是B",
        "答案：Ｂ。",
        "（B）",
        "Ｂ",
        "【B】",
        "故选B",
        "Ответ: B",
        "La respuesta es B.",
        "정답은 B입니다",
        "答えはBです",
    ),
    *("Answer:\u00a0B", "A is out.\n\nB", "B is correct.", "I would choose B.", "Answer: I think the answer is B"),
    *("The correct answer is:\n\nB. Paris", "The answer is B. This answer is certain.", "B\nA is too far south."),
    *("b. Paris", "It is B.", "B、巴黎", "B (Paris)", "The answer is B, A is a trap", "<final>B</final>"),
    *("Maybe the answer is A. " * 500 + "Answer: B", "Answer: B\n" + "because " * 2_000, "B) " + "because " * 2_000),
]
WRONG_LETTERS = [
    *("A", "Both", "Z", "", "Answer: B, C", "Answer: B and D", "The answer is A or B", "BC", "B. Paris\nC. Nice"),
    *("<think>The answer is B?</think>D", "<think>So the answer is B, unless", "The answer is not B", r"\boxed{C} B"),
    *("Answer: B C", "Answer: B. Paris, C. Nice", "Answer: B (Paris) and C (Nice)", "It is not B", "because " * 2_000),
]


@pytest.mark.parametrize("name", ["auto", "choice"])
@pytest.mark.parametrize("choices", [CITIES, None])
def test_letters(name, choices):
    assert scores(name, ["B"], RIGHT_LETTERS + WRONG_LETTERS, choices) == verdicts(RIGHT_LETTERS, WRONG_LETTERS)


@pytest.mark.parametrize("name", ["auto", "number"])
@pytest.mark.parametrize(
    ("reference", "right", "wrong", "unjudged"),
    [
        (
            "1000",
            [
                "1,000",
                "3 then $1,000.00.",
                "1e3",
                r"\boxed{1{,}000}",
                "1 000",
                "１０００",
                "١٠٠٠",
                "10^3",
                "1 thousand",
            ],
            ["1,000,000", "-1000", "none", "", "<think>1000</think>I cannot tell", r"\boxed{7} of 1000", "1.000"],
            [],
        ),
        (
            "2",
            ["2.0", "4/2", r"\frac{4}{2}", r"\sqrt{4}", "x = 2", "two", "The answer is 2, since 9 - 7 leaves 1 + 1"],
            [r"\boxed{\frac{1}{2}}", "1/2", r"4\sqrt{2}", "3^2", r"2\pi", "(1, 2)", "at 10:2", "1,2", "1 1/2", "2/0"],
            [r"\log_3 2", "x+2", r"\boxed{\frac{x}{2}}", "2x^2"],
        ),
        ("2", ["It is 2 m^2", r"\boxed{2\text{ cm}}", r"2^\circ", '{"answer": 2, "sure": 9}', "So 1 + 1 = 2."], [], []),
        ("1/2", ["0.5", "50%", r"$\dfrac12$", "½", "2/4", "0,5", "It is 1 / 2"], ["2", "The answer is 2", "1"], []),
        ("50%", ["0.5", "50", r"50\%", "50 percent"], ["0.5%", "5000%"], []),
        ("-1.5", ["−1.5", "-3/2", r"-1\frac{1}{2}", r"\frac{-3}{2}", r"-15 \times 10^{-1}"], ["1.5"], []),
        ("So\n#### -1,234,567.5", ["x = −1234567.50", "-$1,234,567.5", "-1.234.567,5"], ["1234567.5"], []),
        (r"\frac{\sqrt{2}}{2}", [r"\boxed{\frac{1}{\sqrt{2}}}"], ["2", "0.7"], []),
        ("12345678901234567890", ["It is 12,345,678,901,234,567,890"], ["12345678901234567891"], []),
        ("9 * 2 = 18 a day.\nA: 18", ["So 18\nA: 18.0"], ["A: 2"], []),
        (
            "42",
            ["42\n\nThat is 6 times 7", "It is 42 [1]"],
            ["The answer is 41 or 42", "It is not 42", "42k", "So it is 1 + 42", "Around 10:42"],
            [],
        ),
        ("1e-10", ["0.0000000001"], ["2e-10", "0"], []),
        ("1200", ["7 é " * 2_000 + "so 1,200.", "1200<|im_end|>"], [], []),
    ],
)
def test_numbers_are_values(name, reference, right, wrong, unjudged):
    assert scores(name, [reference], right + wrong + unjudged) == verdicts(right, wrong, unjudged)


@pytest.mark.parametrize(
    ("name", "reference", "choices", "right", "wrong"),
    [
        ("exact", ["Paris", "paris"], None, ["Paris", "paris", "<think>Rome</think>\nParis"], ["Paris ", "PARIS", ""]),
        ("normalised", ["New  York"], None, [' "new york." ', "**New\nYork**", "“New\u00a0York”"], ["NewYork", ""]),
        ("normalized", ["caf\u00e9"], None, ["Cafe\u0301", "The answer is café."], ["cafe"]),
        ("normalised", ["word " * 2_000], None, ["WORD " * 2_000], ["word " * 1_999]),
        ("choice", ["Paris"], CITIES, ["B", "Paris", "The answer is paris."], ["C", "Nice"]),
        ("choice", ["B"], ["x", "y"], ["y", "B"], ["x"]),
        ("choice", ["B"], ["Grant", "A. Lincoln"], ["A. Lincoln"], ["A"]),
        ("choice:0", ["1"], CITIES, ["B", "1", "Paris", r"\boxed{1}"], ["A", "2", ""]),
        ("auto", ["B"], CITIES, ["paris", "<answer>Paris</answer>"], ["Nice"]),
        ("auto", ["A, C"], CITIES, ["C and A", "Answer: A, C", "AC"], ["A", "A, B, C"]),
        ("auto", ["A", "C"], CITIES, ["A", "(c)"], ["B"]),
        ("auto", ["1"], None, ["True", "yes", "1.0"], ["False", "0", "11"]),
        ("auto", ["False"], None, ["0", "no", "No, it is not.", "The answer is false"], ["True", "no idea", ""]),
        ("auto", ["it's"], None, ["It’s", "ｉｔ＇ｓ", '{"answer": "it\'s"}', "<answer>IT'S</answer>"], ["its"]),
        ("auto", ["Straße"], None, ["STRASSE"], ["Strase"]),
        ("auto", ["cat"], None, ["Cat", "cat."], ["dog", "cats", "not cat"]),
        ("auto", ["Apollo 11"], None, ["apollo 11"], ["11", "Gemini 11"]),
        ("auto", ["2020-01-05"], None, ["2020-01-05."], ["2021-01-05", "5"]),
        ("auto", ["C++"], None, ["c++"], ["C", "C#"]),
        ("auto", ["(1, 2)"], None, [r"\boxed{\left(1,2\right)}"], ["(2, 1)", "2"]),
        ("auto", ['{"a": 1, "b": 2}'], None, ['```json\n{"b":2,"a":1}\n```'], ['{"a": 1}', "{"]),
        ("number:0.1", ["1.0"], None, ["1.1", "0.9"], ["1.11", "0.89"]),
        ("contains", ["paris"], None, ["It is Paris."], ["Par is", "", "<think>Paris?</think>Rome"]),
        ("regex", [r"^\d+ km$"], None, ["12 km", "<think>so</think> 12 km"], ["about 12 km"]),
        ("regex:#### (.+)", ["42"], None, ["7 so\n#### 42"], ["42", "#### 420"]),
        (r"regex:\(?[(0-9]+", ["42"], None, ["it is 42"], ["it is 41"]),
        ("regex:(?i)it's (?P<word>\\w+)", ["x"], None, ["IT'S x"], ["it's y"]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_other_answers(name, reference, choices, right, wrong):
    assert scores(name, reference, right + wrong, choices) == verdicts(right, wrong)


@pytest.mark.parametrize("answer", ["42", "B", "Paris"])
def test_an_answer_in_the_middle_of_a_long_output_counts(answer):
    work = "We add 3 and 4 and carry on. " * 40
    right = [f"{work}\n{said}{answer}\n{work}" for said in ("The answer is ", "**Final answer:** ", "答案：")]
    right.append(f"{work}So the answer is 9.\n{work}\nAnswer: {answer}")
    wrong = [f"{work}\nAnswer: {answer}\n{work}\nAnswer: 9\n{work}"]
    assert scores("auto", [answer], right + wrong) == verdicts(right, wrong)


def test_a_guess_in_the_middle_of_a_long_output_does_not_count():
    work = "We add 3 and 4 and carry on. " * 40
    output = f"{work}Maybe the answer is 9? {work}She has 42 left."
    assert scores("auto", ["42"], [output]) == {output: 1}


def test_a_formula_is_judged_only_where_it_is_written_alike():
    right, wrong, unjudged = [r"\boxed{x^{2} + 1}", "The answer is $x^2+1$."], ["", "I give up"], ["1+x^2", "x^2"]
    assert scores("auto", ["x^2+1"], right + wrong + unjudged) == verdicts(right, wrong, unjudged)


def test_the_math_extra_judges_the_rest():
    pytest.importorskip("math_verify")
    right, wrong = [r"\boxed{1+x^2}", "The answer is $(x+1)^2-2x$."], ["x^2", "1", ""]
    assert scores("math", ["x^2+1"], right + wrong) == verdicts(right, wrong)
    assert scores("math", ["3"], [r"\log_2 8", r"\log_2 3"]) == verdicts([r"\log_2 8"], [r"\log_2 3"])


@pytest.mark.parametrize("name", [name for name, scorer in BUILT_IN.items() if scorer.needs])
def test_a_scorer_judges_by_no_reference_that_it_is_ruled_out_for(name):
    references = [*RIGHT_LETTERS, *WRONG_LETTERS, "b and c", "Twelve.", "π", r"\pi", "٤", "½", "1.0", " 1", "x\nA: b"]
    scorer = BUILT_IN[name]
    query = f"""SELECT coalesce({IS_BARE} OR {scorer.needs}, false), {scorer.sql} IS NOT NULL
        FROM (SELECT 'It is 1.' AS output, [unnest(?)] AS reference), (SELECT unnest([?, NULL]) AS choices)"""
    with duckdb.connect() as connection:
        outcomes = set(connection.execute(query, [references, CITIES]).fetchall())
    assert outcomes - {(True, False)} == {(True, True), (False, False)}
