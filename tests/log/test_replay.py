import random

import pytest

from tests.log.support import after, chain, decide
from triage import limits
from triage.errors import DamagedError
from triage.log import replay as replaying
from triage.log.events import CasesDecided, Change, EntryUndone, IssueSettled
from triage.log.history import History
from triage.log.replay import Replayer, replay

ROOT = after(decide("note"))


def state_of(*entries):
    return replay(History([ROOT, *entries]))


def random_event(rng, made):
    if made and rng.random() < 0.3:
        return EntryUndone(rng.choice(made[-rng.choice([2, 100]) :]).id)
    return decide(rng.choice(["quarantine", "restore", "correct", "add"]), rng.choice("XY"), rng.choice("abc"))


def random_graph(rng, size):
    """Three clones that decide and now and then pull. Also gives each entry's ancestors, worked out plainly."""
    made, ancestors, known = [], {}, [set(), set(), set()]
    for _ in range(size):
        mine = rng.choice(known)
        if rng.random() < 0.4:
            mine |= rng.choice(known)
        seen = [entry for entry in made if entry.id in mine]
        heads = [entry for entry in seen if not any(entry.id in other.parents for other in seen)]
        made.append(after(random_event(rng, seen), *heads))
        mine.add(made[-1].id)
        ancestors[made[-1].id] = set(mine)
    return made, ancestors


@pytest.mark.parametrize("seed", range(20))
def test_any_order_of_lines_gives_one_history_that_knows_who_saw_what(seed):
    rng = random.Random(seed)
    made, ancestors = random_graph(rng, 40)
    history, shuffled = History(made), History(rng.sample(made * 2, 80))
    assert history.entries == shuffled.entries
    assert replay(history) == replay(shuffled)
    assert set(history.heads) == set(ancestors).difference(*(entry.parents for entry in made))
    for position, entry in enumerate(history.entries):
        assert {history.entries[one].id for one in history.ancestors(position)} == ancestors[entry.id]


@pytest.mark.parametrize("seed", range(10))
def test_following_a_log_gives_what_a_full_replay_gives(seed, monkeypatch):
    monkeypatch.setattr(replaying, "UNDO_REACH", 3)
    monkeypatch.setattr(replaying, "BASE_STEP", 3)
    rng, history, replayer, states = random.Random(seed), History(), Replayer(), []
    for _ in range(80):
        entry = after(random_event(rng, history.entries), *history.entries[-1:])
        longer = history.with_one_more(entry)
        assert replayer.preview(longer) == replay(longer)
        history.add(entry)
        if rng.random() < 0.7:
            states.append(replayer.follow(history))
    assert all(state == replay(history, range(state.length)) for state in states)


def test_a_recent_undo_replays_only_the_end_of_a_long_log(monkeypatch):
    history, replayer = History(chain(decide("quarantine", case=str(n)) for n in range(2000))), Replayer()
    replayer.follow(history)
    applied, apply = [], replaying._apply
    monkeypatch.setattr(replaying, "_apply", lambda *arguments: applied.append(apply(*arguments)))
    history.add(after(EntryUndone(history.entries[-5].id), history.entries[-1]))
    assert set(map(str, range(2000))) - set(replayer.follow(history).quarantined) == {"1995"}
    assert len(applied) <= 2 * replaying.UNDO_REACH


def test_merging_often_is_fine_and_too_many_branches_at_once_are_refused():
    made = [ROOT]
    for _ in range(limits.BRANCHES + 1):
        made += [after(decide("note"), *made[-2:]) for _ in range(2)]
    assert len(History(made).heads) == 2
    with pytest.raises(DamagedError, match="1,000 branches"):
        History([ROOT, *(after(decide("note"), ROOT) for _ in range(limits.BRANCHES + 1))])


@pytest.mark.parametrize(
    ("ours", "theirs", "disputed"),
    [
        ("X", "Y", True),
        ("X", "X", False),
        ("X", "XY", True),
        ("X", "YX", False),
        ("XY", "YX", True),
        ("XZ", "YZ", False),
    ],
)
def test_a_dispute_is_between_the_last_words_of_two_clones(ours, theirs, disputed):
    for sides in ((ours, theirs), (theirs, ours)):
        made = [entry for side in sides for entry in chain([decide("correct", value) for value in side], ROOT)]
        assert bool(state_of(*made).disputes) == disputed


def test_a_decision_that_knows_both_sides_ends_the_dispute():
    sides = after(decide("quarantine"), ROOT), after(decide("correct", "X"), ROOT)
    state = state_of(*sides, after(decide("correct", "Y"), *sides))
    assert (state.disputes, state.quarantined, state.corrections["a"].replacement) == ({}, {}, "Y")


def test_all_that_the_losing_clone_decided_goes():
    ours, theirs = chain([decide("correct", "X"), decide("correct", "Y")], ROOT), after(decide("confirm"), ROOT)
    dispute = state_of(*ours, theirs).disputes["a"]
    settled = after(IssueSettled(dispute.id, accepted=False), ours[-1], theirs)
    state = state_of(*ours, theirs, settled)
    assert (state.disputes, state.corrections) == ({}, {})
    assert state_of(*ours, theirs, settled, after(EntryUndone(settled.id), settled)).disputes == {"a": dispute}


def test_two_disputes_about_one_case_are_settled_in_turn():
    def both(label, risk):
        return CasesDecided((*decide("correct", label).changes, *decide("field", risk, name="risk").changes))

    made = [after(both("X", "low"), ROOT), after(both("Y", "high"), ROOT)]
    made.append(after(IssueSettled(state_of(*made).disputes["a"].id, accepted=False), *made))
    made.append(after(IssueSettled(state_of(*made).disputes["a"].id, accepted=True), made[-1]))
    state = state_of(*made)
    assert (state.disputes, state.fields["risk", "a"].text, state.corrections["a"].replacement) == ({}, "low", "Y")


@pytest.mark.parametrize("accepted", [True, False])
def test_a_dispute_that_two_clones_settle_differently_opens_again(accepted):
    sides = after(decide("correct", "X"), ROOT), after(decide("correct", "Y"), ROOT)
    verdicts = [after(IssueSettled(state_of(*sides).disputes["a"].id, verdict), *sides) for verdict in (True, False)]
    again = state_of(*sides, *verdicts).disputes["a"]
    state = state_of(*sides, *verdicts, after(IssueSettled(again.id, accepted), *verdicts))
    assert (state.disputes, state.corrections["a"].replacement) == ({}, "XY"[accepted])


@pytest.mark.parametrize("order", [(True, False), (False, True)])
@pytest.mark.parametrize("accepted", [True, False])
def test_a_proposal_that_one_clone_accepts_and_one_rejects_is_disputed(order, accepted):
    proposal = after(CasesDecided((Change("quarantine", "a"),), proposed=True), ROOT)
    verdicts = [after(IssueSettled(proposal.id, verdict), proposal) for verdict in order]
    dispute = state_of(proposal, *verdicts).disputes["a"]
    state = state_of(proposal, *verdicts, after(IssueSettled(dispute.id, accepted), *verdicts))
    assert (state.disputes, "a" in state.quarantined) == ({}, accepted)
