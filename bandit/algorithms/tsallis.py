"""Tsallis-INF."""

from typing import ClassVar

import numpy as np

from bandit.numerics.values import Value, per_run
from bandit.rules.algorithm import Weighted
from bandit.rules.choice import floored
from bandit.rules.rule import Problem
from bandit.rules.step import Arm, Outcome, Step


class TsallisINF(Weighted):
    """p = 4 / (rate (loss - x))^2, where x makes them sum to 1: Zimmert and Seldin (2021).

    Losses are importance-weighted, and the rate is 2 / sqrt(t + 1). Under a delay, an outcome is weighted by the arm's
    mean chance over the steps that it may come from.
    """

    effort: ClassVar = 4
    takes: ClassVar = "unit"
    arm_state: ClassVar = ("loss", "open_pulls")
    run_state: ClassVar = ("margin", "open_steps")
    """`margin` is the lowest loss minus x. The open steps and pulls are those expected to be still unheard of."""
    shortcuts: ClassVar = ("record",)

    def plan(self, problem: Problem) -> dict[str, float]:
        return {"floor": problem.floor, "still_open": problem.mean_delay / (1 + problem.mean_delay)}

    def update(self, arm: Arm, outcome: Outcome, step: Step) -> None:
        arm.loss += (outcome.pulls - outcome.reward) * step.run.open_steps / arm.open_pulls

    def prepare(self, step: Step) -> None:
        solve_weights(step)
        steps = step.batch_end - step.t
        step.run.open_steps = step.run.open_steps * self.still_open + steps
        for arm in step.arms:
            chance = floored(arm.weight, self.floor, step)
            arm.open_pulls = arm.open_pulls * self.still_open + steps * chance


def solve_weights(step: Step) -> None:
    lowest = per_run(np.inf)
    for arm in step.arms:
        lowest = min(lowest, arm.loss)
    scale = np.sqrt(step.t + 1)
    margin = max(step.run.margin, scale)
    while True:  # Newton's method on total^(-1/2), which is concave and nearly straight in the margin
        total, slope = weigh(step, margin - lowest, scale)
        if not abs(total - 1) > 1e-5:
            break
        margin = max(margin + scale * (np.sqrt(total) - 1) * total / slope, scale)
    step.run.margin = margin


def weigh(step: Step, shift: Value, scale: Value) -> tuple[Value, Value]:
    """Set the weights. Returns their sum, and that of their powers of 3/2."""
    total = slope = per_run(0.0)
    for arm in step.arms:
        root = scale / (arm.loss + shift)
        arm.weight = root * root
        total += arm.weight
        slope += arm.weight * root
    return total, slope
