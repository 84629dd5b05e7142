"""No two screens say opposite things about one gap."""

import random
import re

import pytest

from triage.model import Lens

RUNS = ("ash", "beech", "cedar", "fir")
KINDS = {"leads|trails": "sure", "may (?:lead|trail)": "unsure", "is within noise|is level": "noise"}


def claims(sentence):
    """What a sentence says of each of its gaps, in order."""
    found = sorted((match.start(), kind) for words, kind in KINDS.items() for match in re.finditer(words, sentence))
    return [kind for _, kind in found]


def seeded(ws, table, seed):
    """Close runs that differ by source. One lacks results, and a correction moves some scores."""
    draw, rows = random.Random(seed), []
    for run in RUNS:
        rates = {"app": draw.uniform(0.4, 0.9), "web": draw.uniform(0.6, 0.8)}
        for number in range(300):
            source = "app" if number < 80 else "web"
            score = "" if run == "fir" and draw.random() < 0.08 else int(draw.random() < rates[source])
            rows.append([number, run, score, source])
    ws.import_(table("r.csv", "id,run,score,source", rows))
    ws.save_lens(Lens("app", weights=("source=app:8",)), "most users")
    ws.quarantine([str(number) for number in range(60)], reason="old")
    best, second, third, last = (run.run for run in ws.rank().runs)
    for preferred, other in ((second, best), (third, best), (last, second)):
        ws.prefer(preferred, other, "by hand")


@pytest.mark.parametrize("seed", range(5))
def test_every_sentence_agrees_with_the_comparison(ws, table, seed):
    seeded(ws, table, seed)

    def compared(runs, **scope):
        found = ws.compare(*runs, **scope)
        (claim,) = claims(found.sentence)
        assert (claim == "sure") == bool(found.winner) == (found.p <= 0.05)
        return claim

    def check_turn(sentence, runs, first, second):
        here, there = claims(sentence)[:2]
        assert here == compared(runs, **first), sentence
        # A search may doubt a lead that one comparison is sure of, and never the other way round.
        assert there == compared(runs, **second) or (there == "unsure" and "so many" in sentence), sentence

    found = ws.conflicts()
    assert found.conflicts
    for one in (*found.conflicts, *found.within_noise):
        assert not re.search(r"\b(ahead|beats|better)\b", one.sentence)
        if scope := {"slice": "where", "lens": "lens", "revision": "revision"}.get(one.kind):
            check_turn(one.sentence, one.runs, {}, {scope: one.lens})
        else:
            assert claims(one.sentence) == [compared(one.runs)], one.sentence
    for turn in ws.diff("original", "draft").reversals:
        check_turn(turn.sentence, turn.runs, {"revision": "original"}, {})
    stated = ws.preferences()
    wanted = [(one.winner, one.loser) for one in stated.preferences if one.violated]
    for proposal in stated.proposals:
        assert claims(proposal.evidence)[0] == compared(wanted[-1], lens=proposal.lens)
