"""Successive elimination."""

from typing import ClassVar

import numpy as np

from bandit.numerics.values import Value, per_run
from bandit.rules.algorithm import Algorithm
from bandit.rules.parameters import Level, NonNegative
from bandit.rules.step import Arm, Outcome, Step


class SuccessiveElimination(Algorithm):
    """Pulls the arms in rounds, and drops those that trail by two radii: Even-Dar, Mannor and Mansour (2006).

    The radius is scale sqrt(ln(4 K n^2 / delta) / n). A batch is a round, split equally.
    """

    delta: Level = 0.05
    scale: NonNegative = 1.0

    arm_state: ClassVar = ("radius", "slot")
    run_state: ClassVar = ("active", "waiting")
    """The first `active` slots hold the arms not yet dropped; the first `waiting`, those still due this round."""
    shortcuts: ClassVar = ("record",)

    def start(self, arm: Arm, step: Step) -> None:
        arm.radius = np.inf
        arm.slot = arm.index
        step.run.active = len(step.arms)

    def update(self, arm: Arm, outcome: Outcome, step: Step) -> None:
        level = np.log(4 * len(step.arms) * arm.pulls * arm.pulls) - np.log(self.delta)
        arm.radius = self.scale * np.sqrt(level / arm.pulls)

    def prepare(self, step: Step) -> None:
        """Shuffle one of the waiting arms to the end of the waiting slots: it is the next to be pulled."""
        run = step.run
        round_over = (run.waiting == 0) | (step.batch < step.t)
        if round_over & (run.active > 1):
            self.eliminate(step)
        waiting = np.where(round_over, run.active, run.waiting)
        drawn = step.arms[np.floor(step.random.uniform() * waiting)]
        last = step.arms[waiting - 1]
        drawn.slot, last.slot = last.slot, drawn.slot
        run.waiting = waiting - 1

    def eliminate(self, step: Step) -> None:
        floor = per_run(-np.inf)
        ceiling = per_run(np.inf)
        for place in range(int(step.run.active)):
            arm = step.arms[step.arms[place].slot]
            floor = max(floor, arm.mean - arm.radius)
            ceiling = min(ceiling, arm.mean + arm.radius)
        if ceiling >= floor:
            return
        kept = per_run(0.0)
        for place in range(int(step.run.active)):
            arm = step.arms[step.arms[place].slot]
            if place > kept:
                step.arms[kept].slot = arm.index
            kept += arm.mean + arm.radius >= floor
        step.run.active = kept

    def choose(self, step: Step) -> Value:
        alone = step.batch_end == step.t + 1
        return step.arms[step.run.waiting if alone else np.floor(step.random.uniform() * step.run.active)].slot

    def split(self, step: Step) -> Value:
        for arm in step.arms:
            arm.share = 0.0
        for place in step.arms:
            step.arms[place.slot].share += (place.index < step.run.active) / step.run.active
        return True
