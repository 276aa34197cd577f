"""Quicker ways to the plain choices and best means. They change no number, and `debug` takes none of them.

Four rest on a promise, which a class makes by naming it in `shortcuts`. An algorithm may promise:

- `record`: it never assigns `arm.pulls`, so that count can serve as the run's record too.
- `leader`: an arm's score draws nothing, and changes only when that arm is learnt from.
- `screen`: its scores draw nothing, and `falls_short` is never wrongly true.

An environment may promise `own_mean`: its `move` sets no other arm's mean.
"""

from typing import Any

import numpy as np

from bandit.jit import compile_in_place_of
from bandit.numerics.random import mix, to_uniform
from bandit.numerics.values import Bits, Value, all_runs, any_run, per_run
from bandit.rules.algorithm import Algorithm
from bandit.rules.choice import NAN_SCORE, among_top
from bandit.rules.environment import Environment
from bandit.rules.parameters import SettingError, suggest
from bandit.rules.rule import Rule, declared, overrides
from bandit.rules.state import known_row
from bandit.rules.step import Arm, Run, Step

PROMISES = ("record", "leader", "screen")
ENVIRONMENT_PROMISES = ("own_mean",)
SHORTCUTS = (*PROMISES, *ENVIRONMENT_PROMISES, "blocks", "by_score", "early_coin")
# Each top arm adds MARK and its index to a sum. That counts the ties, and names the arm if there is only one.
MARK = 2.0**32
ARMS_FOR_BLOCKS = 50
ARMS_FOR_A_STEADY_LEADERS_BLOCKS = 200  # a greedy rule seldom scans, unless binary rewards make its arms tie
ARMS_FOR_A_RESTLESS_LEADER = 16  # a rule that explores through its scores changes its leader often
MANY_ARMS = 40  # after so many, an arm so seldom matters to any run that it pays to ask first


def _promised(rule: Rule, scope: str, known: tuple[str, ...]) -> set[str]:
    promised = set(declared(rule, "shortcuts") or ())
    for name in promised.difference(known):
        raise SettingError(scope, f"there is no shortcut {name!r}. {suggest(name, known)}")
    return promised


def environment_shortcuts(environment: Environment, batched: bool) -> frozenset[str]:
    promised = _promised(environment, "environment", ENVIRONMENT_PROMISES)
    moves_at_steps = overrides(environment, Environment, "move") and not batched
    return frozenset(promised if moves_at_steps else ())


def algorithm_shortcuts(algorithm: Algorithm, environment: Environment, batched: bool) -> frozenset[str]:
    promised = _promised(algorithm, "algorithm", PROMISES)
    if batched:  # the record is then ahead of what the algorithm has learnt
        promised.discard("record")
    if overrides(algorithm, Algorithm, "choose"):
        return frozenset(promised & {"record"})
    if batched:
        return frozenset({"by_score", *promised})
    arms = environment.arm_count
    is_greedy = overrides(algorithm, Algorithm, "explore")
    is_steady = is_greedy and environment.gives != "binary"
    if "leader" in promised and arms >= (ARMS_FOR_A_STEADY_LEADERS_BLOCKS if is_steady else ARMS_FOR_BLOCKS):
        promised.remove("leader")
        promised.add("blocks")
    if is_greedy:
        promised.add("early_coin")
    elif arms < ARMS_FOR_A_RESTLESS_LEADER:
        promised.discard("leader")
    return frozenset({"by_score", *promised})


def better_mean(game: Any, best: Value, arm: Arm) -> Value:
    return min(best, arm.true_mean) if game.lower_is_better else max(best, arm.true_mean)


def move_and_find_best(game: Any, step: Step) -> Value:
    """In one pass. The first arm stands apart, so that a `move` which treats it specially tests no other."""
    first = known_row(step.arms, 0)
    game.environment.move(first, step)
    best = first.true_mean
    for index in range(1, len(step.arms)):
        arm = known_row(step.arms, index)
        game.environment.move(arm, step)
        best = better_mean(game, best, arm)
    return best


def _among_top(step: Step, best: Value) -> Value:
    key = step.random.reserve()
    marks = per_run(0.0)
    mark = per_run(MARK)
    for arm in step.arms:
        marks += np.where(arm._score < best, 0.0, mark)  # a NaN counts, and so is looked at below
        mark += 1
    if all_runs((marks < 2 * MARK) & (best > -np.inf)):
        return marks - MARK
    return _break_tie(step, best, marks, key)


compile_in_place_of(among_top, _among_top)


def _break_tie(step: Step, best: Value, marks: Value, key: Bits) -> Value:
    turn = np.floor(to_uniform(mix(key)) * np.floor(marks / MARK))
    choice = per_run(0.0)
    broken = per_run(0.0)
    rare = all_runs(marks * MANY_ARMS < MARK * len(step.arms))
    for arm in step.arms:
        if rare and all_runs(arm._score < best):
            continue
        choice = np.where(turn >= 0, arm.index, choice)
        turn -= np.where(arm._score < best, 0.0, 1.0)
        broken += np.isnan(arm._score)
    if any_run(broken > 0):
        raise FloatingPointError(NAN_SCORE)
    return choice


def kept_leader(algorithm: Any, step: Step) -> Value:
    """Scans the arms only when the leader's score has fallen to the bound on all others."""
    run = step.run
    key = step.random.reserve()
    if not all_runs(run.lead > run.runner_up):
        best = second = per_run(-np.inf)
        marks = total = per_run(0.0)
        mark = per_run(MARK)
        for arm in step.arms:
            arm._score = score = per_run(algorithm.score(arm, step))
            marks = np.where(score > best, 0.0, marks) + np.where(score < best, 0.0, mark)
            second = max(second, min(best, score))
            best = max(best, score)
            total += score
            mark += 1
        unique = all_runs((marks < 2 * MARK) & (total == total))  # a NaN is looked at in `_break_tie`
        run.leader = marks - MARK if unique else _break_tie(step, best, marks, key)
        run.lead = best
        run.runner_up = second
    return run.leader


def rescore(algorithm: Any, arm: Arm, step: Step) -> None:
    follow_leader(step.run, arm, algorithm.score(arm, step))


def follow_leader(run: Run, arm: Arm, score: Value) -> None:
    """After a pull, bring the leader's score or the bound on the others up to date."""
    leading = arm.index == run.leader
    run.lead = np.where(leading, score, run.lead)
    run.runner_up = np.where(leading | (score < run.runner_up), run.runner_up, score)  # a NaN forces a scan


def forget_leader(step: Step) -> None:
    step.run.runner_up = np.inf


def screened_best(algorithm: Any, step: Step) -> Value:
    """Scores the arm that was pulled last, and then only the arms that may reach it."""
    favourite = known_row(step.arms, step.run.chosen)
    best = bar = per_run(algorithm.score(favourite, step))
    for arm in step.arms:
        arm._score = np.where(favourite.index == arm.index, bar, -np.inf)
        if not all_runs(algorithm.falls_short(arm, bar, step) | (favourite.index == arm.index)):
            arm._score = algorithm.score(arm, step)
            best = max(best, arm._score)
    return among_top(step, best)
