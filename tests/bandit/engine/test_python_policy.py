"""A plain Python class runs through the same engine."""

import random

import numpy as np
import pytest
from checks import assert_mean, assert_same_runs

import bandit as b

NORMAL = b.Gaussian(arms=3)


class PlainUCB:
    def __init__(self, arms, c=2.0):
        self.c = c
        self.pulls = [0] * arms
        self.totals = [0.0] * arms

    def choose(self):
        if 0 in self.pulls:
            return self.pulls.index(0)
        return np.argmax([total / n + self.c / n**0.5 for total, n in zip(self.totals, self.pulls, strict=True)])

    def update(self, arm, reward):
        self.pulls[arm] += 1
        self.totals[arm] += reward


class CompiledUCB(b.Algorithm):
    def score(self, arm, step):
        return arm.mean + 0.7 / np.sqrt(arm.pulls) if arm.pulls else 100 - arm.index


@pytest.mark.parametrize("settings", [{}, {"batch_size": 4}, {"debug": True}])
def test_it_meets_the_same_arms_and_luck(settings):
    rules = b.PythonPolicy(PlainUCB, c=0.7), CompiledUCB()
    assert_same_runs(*(b.simulate(rule, NORMAL, 40, 6, **settings) for rule in rules), rtol=1e-12)


class Dice:
    def __init__(self, arms, horizon, rng):
        assert (arms, horizon) == (3, 30)
        self.rng = rng

    def choose(self):
        return (int(self.rng.integers(3)) * random.randrange(2) + np.random.randint(2)) % 3

    def update(self, arm, reward):
        return "whatever"


def test_every_generator_follows_the_seed_and_run_and_the_programs_are_left_alone():
    simulation = b.Simulation(b.PythonPolicy(Dice), NORMAL, 30)
    random.seed(1)
    np.random.seed(1)
    whole = simulation.run(0, 400)
    assert (random.random(), np.random.rand()) == (random.Random(1).random(), np.random.RandomState(1).rand())
    assert_same_runs(simulation.run(7, 9), whole, slice(7, 9))
    assert_mean(whole.pulls, 30 * np.array([5, 5, 2]) / 12)
    assert whole.pulls[:, 2].var() > 3


def test_another_class_compiles_nothing():
    b.simulate(b.PythonPolicy(PlainUCB), NORMAL, 5, 1)
    before = b.compile_seconds()
    b.simulate(b.PythonPolicy(Dice), NORMAL, 30, 1)
    assert b.compile_seconds() == before


class Returns:
    def __init__(self, arm):
        self.arm = arm

    def choose(self):
        return self.arm if self.arm != "fail" else {}["key"]

    def update(self, arm, reward):
        pass


@pytest.mark.parametrize(
    ("arm", "error"), [(3, IndexError), (0.5, IndexError), (None, IndexError), ("one", TypeError), ("fail", KeyError)]
)
def test_its_faults_surface(arm, error):
    with pytest.raises(error):
        b.simulate(b.PythonPolicy(Returns, arm=arm), NORMAL, 5, 2)


class Listens:
    heard = ()

    def __init__(self):
        Listens.heard = []

    def choose(self):
        return 0

    def update(self, arm, reward):
        Listens.heard.append(reward)


def test_a_delayed_pull_is_told_when_it_is_due():
    b.simulate(b.PythonPolicy(Listens), b.Website([0.5, 0.5], delay=3), 20_000, 1, batch_size=10_000)
    due = 10_000 * (1 - 0.75**2) + 10_000 * 0.25
    assert len(Listens.heard) == pytest.approx(due, abs=4 * np.sqrt(10_000 * (0.4375 * 0.5625 + 0.25 * 0.75)))
    assert_mean(Listens.heard, 0.5)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: b.PythonPolicy(PlainUCB, d=1), "d: is not a parameter of PlainUCB"),
        (lambda: b.PythonPolicy(Returns), "arm: must be given"),
        (lambda: b.PythonPolicy(PlainUCB(3)), "should be a class"),
        (lambda: b.PythonPolicy(dict), "needs choose"),
        (lambda: b.PythonPolicy(type("Odd", (PlainUCB,), {"update": lambda self, arm: 0})), "should have choose"),
    ],
)
def test_a_class_that_does_not_fit_is_refused(make, message):
    with pytest.raises(b.SettingError, match=message):
        make()


def test_a_bare_class_is_told_how_to_be_run():
    with pytest.raises(b.SettingError, match=r"Write PythonPolicy\(PlainUCB\)"):
        b.simulate(PlainUCB, NORMAL)
