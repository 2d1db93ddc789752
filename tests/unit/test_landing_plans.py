"""What the lander decides, against suites and changes that are made up."""

import random
from collections import Counter
from itertools import count
from statistics import mean

import pytest

from onelane.worker.landing.pushing import sizing
from tests.support.landing_rounds import Rounds


def backlog(seed, size=60, broken=3, slots=4, is_flake=lambda held, position: False):
    bad = set(random.Random(seed).sample(range(size), broken))

    def passes(held, position):
        return bad.isdisjoint(held) and not is_flake(held, position)

    return Rounds(list(range(size)), passes, slots), bad


@pytest.mark.parametrize("seed", range(150))
def test_whatever_happens_each_change_ends_once_and_only_the_guilty_go_back(seed):
    dice = random.Random(seed)
    changes = range(dice.randint(1, 30))
    bad = {it for it in changes if dice.random() < dice.choice((0.05, 0.6))}
    rivals, clashing = ([set(dice.choices(changes, k=2)) for _ in range(3)] for _ in range(2))

    def passes(held, position=0):
        return bad.isdisjoint(held) and not any(len(it) > 1 and it <= {*held} for it in rivals)

    def clashes(change, below):
        return any({change, it} in clashing for it in below)

    def ending(running):
        return dice.sample(running, dice.randint(1, len(running))) if running else []

    run = Rounds([], passes, dice.randint(1, 5), clashes, ending)
    arriving, cancelled, strangers = list(changes), [], count(100)
    while run.step() or arriving:
        assert run.rounds < 2_000
        for _ in range(min(dice.choice((0, 1, 30)), len(arriving))):
            run.waiting.insert(dice.randint(0, len(run.waiting)), arriving.pop())
        if run.waiting and dice.random() < 0.05:
            cancelled.append(run.waiting.pop(dice.randrange(len(run.waiting))))
        if dice.random() < 0.05:
            run.head += f" {next(strangers)}"
    run.finish()

    landed = [it for it in run.landed if it in changes]
    assert sorted([*landed, *run.blamed, *run.conflicted, *cancelled]) == list(changes)
    assert {*run.heads} <= run.passed
    assert not any(passes([*landed, it]) for it in run.blamed)
    assert all(clashes(it, landed) for it in run.conflicted)


def test_changes_land_in_the_allocators_order():
    run, bad = backlog(0)
    assert run.finish().landed == [it for it in range(60) if it not in bad]


@pytest.mark.parametrize("slots", [1, 4])
def test_nobody_is_blamed_when_each_commit_fails_at_first_or_runs_fail_each_other(slots):
    runs = Counter()

    def fails_at_first(held, position):
        runs.update([tuple(held)])
        return runs[tuple(held)] == 1

    for is_flake in (fails_at_first, lambda held, position: position > 0):
        for size in (1, 2, 20):
            runs.clear()
            run, bad = backlog(0, size, size // 10, slots, is_flake)
            assert ({*run.finish().blamed}, run.waiting) == (bad, [])


def test_a_suite_that_fails_one_run_in_five_seldom_gets_a_change_blamed():
    dice, wronged, sound = random.Random(0), 0, 0
    for seed in range(100):
        run, bad = backlog(seed, is_flake=lambda *_: dice.random() < 0.2)
        assert bad <= {*run.finish().blamed}
        wronged, sound = wronged + len(run.blamed) - len(bad), sound + 60 - len(bad)
    assert wronged / sound < 0.002


@pytest.mark.parametrize("slots", [1, 4])
@pytest.mark.parametrize("good_rounds", [0, 1, 2])
def test_nobody_is_blamed_when_everything_begins_to_fail(slots, good_rounds):
    run = Rounds(list(range(100)), lambda *_: run.rounds < good_rounds, slots)
    run.finish()
    assert (run.is_head_broken, run.blamed) == (True, [])


@pytest.mark.parametrize("slots", [1, 4])
def test_a_flake_followed_by_an_outage_blames_nobody(slots):
    for flake in range(4):
        for outage in range(flake + 1, flake + 8):
            run = Rounds(list(range(60)), None, slots)
            run.passes = lambda *_, it=run, a=flake, b=outage: it.rounds != a and it.rounds < b
            assert run.finish().blamed == []


def test_a_change_that_mends_a_failing_head_lands_and_then_the_rest():
    run = Rounds([0, 1, 2, 3], lambda held, _: held[:1] == [2]).finish()
    assert (run.landed[0], sorted(run.landed), run.blamed) == (2, [0, 1, 2, 3], [])


def test_one_change_takes_one_run_even_after_many_were_broken():
    run, _ = backlog(0, broken=30)
    runs = run.finish().runs
    run.waiting = [60]
    assert (run.finish().runs, run.landed[-1]) == (runs + 1, 60)


@pytest.mark.parametrize(
    ("broken", "slots", "rounds", "runs"), [(3, 4, 10.5, 36), (3, 1, 24, 24), (20, 4, 30, 105)]
)
def test_sixty_changes_take_few_rounds(broken, slots, rounds, runs):
    done = [backlog(seed, broken=broken, slots=slots)[0].finish() for seed in range(20)]
    assert mean(it.rounds for it in done) <= rounds
    assert mean(it.runs for it in done) <= runs


def test_narrowing_splits_the_widest_stretches():
    assert sizing.between({0, 10}, 4) == [2, 4, 6, 8]
    assert sizing.between({0, 2, 11}, 2) == [5, 8]
    assert sizing.between({3, 5}, 4) == [4]
