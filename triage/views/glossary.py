"""The words that triage uses in a sense of its own, each explained in a sentence."""

import re
from typing import NamedTuple


class Word(NamedTuple):
    word: str
    meaning: str
    pattern: str = ""  # how it appears on screen, if not just as the word or its plural


TERMS = (
    Word("lens", 'One definition of "better": a metric, and which cases count how much.', r"\blens"),
    Word("overall", "The built-in lens, in which every case counts the same."),
    Word("1–2", "A range of places: the data cannot tell which of them the run has.", r"(?<![\d.])\d+–\d+\b(?!\.)"),
    Word("run", "One model's, prompt's or version's answers to the cases."),
    Word("case", "One input, with its reference and fields."),
    Word("field", "A fact about a case, such as its subject or language."),
    Word("interval", "Where the score would probably lie if there were many more cases like these."),
    Word("partial", "Of a run: it has no score on too many of the cases to be ranked."),
    Word("at worst", "The score if every error and missing result is a failure."),
    Word("unscored", "Of an output: neither a judge nor a person has given it a score."),
    Word("pass mark", "The score from which a result counts as a pass."),
    Word("measure", "A number that does not judge the answer, such as latency or cost."),
    Word("conflict", "Two runs change places when you look at other cases, or measure another way."),
    Word("reversal", "One pair of runs in the opposite order to the ranking's."),
    Word("noise", "A gap that is small enough to come from the luck of which cases were picked."),
    Word("metric", "What is measured. As a conflict's cause: the order depends on how you measure."),
    Word("data", "As a conflict's cause: the order depends on which cases you look at."),
    Word("labels", "The answers taken to be right. As a conflict's cause: some may be wrong, or were corrected."),
    Word(
        "coverage", "How many of the cases a run has a score for. As a conflict's cause: results are missing or blank."
    ),
    Word("points", "Hundredths of a score that runs from 0 to 1: from 80% to 82% is 2 points."),
    Word("p", "How often luck alone would give a gap this large. Under 0.05 counts as real.", r"\bp ?[=<]"),
    Word("weight", "How many times a case counts in a score. It is 1 unless a lens says otherwise.", r"\bweigh"),
    Word("slice", "The cases that share one value of a field, such as lang=de."),
    Word("deciding", "The fewest cases without which the order of two runs would turn.", r"\bdecid(ing|es? (it|the))"),
    Word("gap", "One run's score minus another's."),
    Word("draft", "The cases as they are now, with every decision so far."),
    Word("release", "A frozen copy of the draft, named r1, r2 and so on, whose scores never change."),
    Word("revision", "A version of the cases: the original import, a release, or the draft."),
    Word("original", "The cases as they were first imported, before any decision."),
    Word("role", "What a case is for: diagnostic (open to read), holdout, or train."),
    Word("picked out", "Of a holdout group: it was exposed before the run came, and does not count for that run."),
    Word("reveal", "To show a sealed case, which exposes it and its group for good.", r"\breveal"),
    Word("redact", "To erase a case's text from the workspace for good.", r"\bredact"),
    Word("sealed", "Held out, with its text hidden, so that nobody can tune a model to it."),
    Word("holdout", "Cases that are set aside unread, to check that a gain is real."),
    Word("exposed", "Of a holdout case: someone has read it, so it is no longer a fair test."),
    Word("diagnostic", "Of a case: open to read, and not in the holdout."),
    Word("fixture", "A case that is kept as a regression test."),
    Word("promote", "To take a case out of the holdout for good, and keep it as a regression test."),
    Word("quarantine", "To leave a case out of every score until it is restored.", r"\bquarantin"),
    Word("stale", "Of a result: its case has changed since it was scored, so it needs a grade or a rerun."),
    Word("reference", "The answer that is taken to be right; also called the label."),
    Word("likely", "The answer that the runs suggest is right, in place of the reference."),
    Word("suspects", "Cases whose label is probably wrong, the likeliest first."),
    Word("queue", "A list of cases to read, in a useful order."),
    Word("verdict", "What you decided about a case, such as that its label is right."),
    Word("defer", "To put a case off. It waits in the queue named deferred."),
    Word("group", "Related cases, such as rewordings of one question, which count as one piece of evidence."),
    Word("grade", "A person's own score for one output. It takes the place of the judge's.", r"\bgrad(e|ing)"),
    Word("judge", "The model or program that scored the outputs."),
    Word("audit", "You grade a random sample, to see how far the judge's scores can be trusted."),
    Word("κ", "Agreement beyond luck: 1 is perfect, and 0 is no better than guessing."),
    Word(
        "r", "Correlation: 1 if the judge's scores rise and fall with the grades, 0 if not at all.", r"· r -?\d|κ +r\b"
    ),
    Word("settled", "Of an audit: it has enough grades to be sure which run is better."),
    Word("overturned", "The audit's grades put two runs in the opposite order to the judge's."),
    Word("blind", "With the runs' names hidden, so that they cannot sway you."),
    Word("baseline", "The earlier run that a run is compared with."),
    Word("flaky", "Of a case: it keeps turning between pass and fail."),
    Word("repeat", "One of a run's several attempts at the same case."),
    Word("pattern", "Something that many of a run's failures share, and few of its passes."),
    Word("topic", "Cases whose inputs are alike, named by their typical words.", r"topic|\binputs about\b"),
    Word("tag", "Your own name for a way of failing."),
    Word("dispute", "Two decisions that contradict each other, until someone picks one.", r"\bdispute"),
    Word("proposal", "A change that takes effect only once it is accepted.", r"\bpropos"),
    Word("disqualified", "The run breaks a limit of the lens, so it ranks last whatever its score."),
    Word("limit", "A bound that a lens sets, such as on latency or on failures among some cases."),
    Word("effective sample size", "How many equally weighted cases would give a score as precise as this one."),
    Word("swing", "How far a gap moves between two lenses or revisions."),
    Word("macro average", "The mean of a figure over the classes, each counting the same."),
    Word("policy", "The team's rules, such as whether a correction needs a second author."),
    Word("twin", "Another case with the same input, or nearly."),
    Word("mix", "The share that each kind of case should have, such as in production."),
    Word("threshold", "The probability from which a case is given a class."),
    Word("precision", "Of the cases that a run gave a class, the share that really have it."),
    Word("recall", "Of the cases that really have a class, the share that a run gave it."),
    Word("F1", "Precision and recall in one number, which is high only if both are."),
    Word("scorer", "The rule that scores an output against its reference."),
    Word("leak", "A holdout case with a copy or a close relative among the open cases."),
    Word("replenish", "To replace exposed holdout cases with new ones."),
    Word("datasheet", "A description of the cases: where they come from, and what they are for."),
)


def terms_in(text: str) -> list[Word]:
    """The terms that a text uses, in the order in which they first appear."""
    found = {term: re.search(term.pattern or rf"\b{term.word}s?\b", text, re.IGNORECASE) for term in TERMS}
    places = {term: match.start() for term, match in found.items() if match}
    return sorted(places, key=places.__getitem__)
