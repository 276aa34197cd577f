"""Python's control flow means the same in lanes, one run at a time and uncompiled."""

import math
import random

import numpy as np
import pytest
from checks import WAYS, assert_same_runs
from probe import evaluate, on_lanes

from bandit import Algorithm, Bernoulli, simulate

ARMS = 3


class Programs:
    """Writes functions of nested branches, loops, jumps, calls, draws and stores."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.loops = 0

    def number(self, names):
        x, y = self.random.choices([*names, "1", "2.5", "step.run.x", "step.run.y"], k=2)
        forms = [
            x,
            f"({x} + {y})",
            f"({x} * 0.5 - {y})",
            "(4 * step.random.uniform())",
            f"step.arms[abs({x}) // 1 % 3].z",
        ]
        return self.random.choice([*forms, f"({x} if {x} > {y} else {y} - 1)", f"min({x}, {y})"])

    def condition(self, names, depth=2):
        if depth and self.random.random() < 0.4:
            left, right = self.condition(names, depth - 1), self.condition(names, depth - 1)
            return self.random.choice([f"({left} and {right})", f"({left} or {right})", f"(not {left})"])
        return f"{self.number(names)} > {self.number(names)}"

    def block(self, names, depth, in_loop, callee):
        return [
            line for _ in range(self.random.randint(1, 3)) for line in self.statement(names, depth, in_loop, callee)
        ]

    def statement(self, names, depth, in_loop, callee):
        def nested(heading, more=(), loop=in_loop):
            return [heading, *(f"    {line}" for line in self.block([*names, *more], depth - 1, loop, callee))]

        variable, value = self.random.choice("abc"), self.number(names)
        kind = self.random.choice(
            ["assign", "assign", "store", "jump", "row", *["if", "else", "for", "range", "while"] * (depth > 0)]
        )
        self.loops += 1
        counter = f"i{self.loops}"
        match kind:
            case "assign" if self.loops % 3 == 0:
                return [self.random.choice([f"{variable} += {value}", f"{variable} = min({variable}, {value})"])]
            case "assign":
                return [
                    f"{variable} = {callee}(step, {value})" if callee and self.loops % 2 else f"{variable} = {value}"
                ]
            case "store":
                return [f"row.z = row.z * 0.5 + {value}"]
            case "row":
                return [f"row = step.arms[{self.random.choice(['1', '2', f'abs({value}) // 1 % 3'])}]"]
            case "jump":
                jump = self.random.choice([f"return {value}", *["break", "continue"] * 2 * in_loop])
                return [f"if {self.condition(names)}:", f"    {jump}"]
            case "if":
                return nested(f"if {self.condition(names)}:")
            case "else":
                return nested(f"if {self.condition(names)}:") + nested("else:")
            case "for":
                return nested(f"for {counter} in step.arms:", [f"{counter}.index", f"{counter}.z"], True)
            case "range":
                return nested(f"for {counter} in range(int(min({value}, 4))):", [counter], True)
        heading, *body = nested(f"while {counter} < 4 and {self.condition(names)}:", [counter], True)
        return [f"{counter} = 0", heading, f"    {counter} += 1", *body]

    def function(self, name, depth, callee):
        body = ["b = 0", "c = 1.0", "row = step.arms[0]", *self.block(list("abc"), depth, False, callee)]
        body += [*self.block(list("abc"), depth, False, callee), "return a + 3 * b + 7 * c + row.index"]
        return "\n    ".join([f"def {name}(step, a):", *body]) + "\n"


MAIN = """
def main(step):
    result = outer(step, step.run.x) + step.random.uniform()
    for arm in step.arms:
        arm.out = result + arm.z
"""


def check_program(seed, ways=WAYS):
    programs, scope = Programs(seed), {}
    source = programs.function("inner", 1, None) + programs.function("outer", 3, "inner") + MAIN
    exec(source, scope)
    inputs = np.random.default_rng(seed).uniform(0, 4, (3, 29, ARMS))
    first, *others = (on_lanes(scope["main"], *inputs, way=way) for way in ways)
    for other in others:
        np.testing.assert_array_equal(first, other, source)


@pytest.mark.parametrize("seed", range(6))
def test_random_programs(seed):
    check_program(seed, ("lanes", "uncompiled"))


def guarded(x, y, z, random):
    """Each part would fail, or never end, for the runs that skip it."""
    if x < 0:
        raise ValueError("negative")
    if x >= 1:
        while x != 1:
            x = x / 2 if x % 2 == 0 else 3 * x + 1
            y += 1
    return y + (TABLE[z] if z < len(TABLE) else -1)


TABLE = np.array([10.0, 20.0])


@pytest.mark.parametrize("way", WAYS)
def test_a_branch_guards_its_runs(way):
    assert evaluate(guarded, [27, 0, 6, 0.5], 0, [0, 1, 9, -1], way=way).tolist() == [121, 20, 7, 20]
    with pytest.raises(ValueError, match="negative"):
        evaluate(guarded, [1, -1, 1], 0, 0, way=way)


def arithmetic(x, y, z, random):
    truths = (x > 0) + (y > 0) - (random.uniform() < 2) + 4 * ~(len(TABLE) > 1) + 8 * ~(x > y) + 16 * np.any(x > 1)
    return truths + x // y + x % y + np.log(y) + math.exp(x) + np.log(3) + max(x, y, 1) + 1 / (1 + 1 / z) + int(x)


def test_arithmetic_agrees_to_the_last_digit():
    x, y = np.random.default_rng(0).uniform([[-3], [0]], 3, (2, 100))
    x[0], y[0] = 1, 0.1
    lanes, *others = (evaluate(arithmetic, x, y, 0, way=way) for way in WAYS)
    truths = 1.0 * (x > 0) + 8 * (x <= y) + 16 * (x > 1)
    expected = truths + x // y + x % y + np.log(3 * y) + np.exp(x) + np.maximum(np.maximum(x, y), 1) + np.trunc(x)
    np.testing.assert_allclose(lanes, expected, rtol=1e-13, atol=1e-13)
    assert all(np.array_equal(lanes, other) for other in others)


def element(x, y, z, random):
    return TABLE[x]


@pytest.mark.parametrize("way", WAYS)
def test_an_index_is_cut_and_counts_from_the_end(way):
    assert evaluate(element, [0, 1.9, -1, -2.5, -0.5], 0, 0, way=way).tolist() == [10, 20, 20, 10, 10]
    for outside in 2, -3, 2.0**32, -(2.0**32), np.inf, np.nan:
        with pytest.raises((IndexError, OverflowError, ValueError)):
            evaluate(element, [0, outside], 0, 0, way=way)


def refuse_high(mean):
    if mean > 0.5:
        raise ValueError("high")
    return mean


class Catching(Algorithm):
    def score(self, arm, step):
        try:
            return refuse_high(arm.mean)
        except Exception:
            return 0.0


def test_an_error_that_one_run_catches_is_not_its_neighbours():
    assert_same_runs(*(simulate(Catching(), Bernoulli(arms=3), 50, 16, debug=debug) for debug in (False, True)))
