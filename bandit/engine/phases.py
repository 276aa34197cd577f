"""What happens in a step, in order: observe, prepare, choose, pull, learn, stop.

The schedules in `steps` and `batches` decide only when each phase runs. `game` is a bound `Game`.
"""

from typing import Any

import numpy as np

from bandit.engine.blocks import fill_blocks, leader_in_blocks, rescore_in_blocks
from bandit.engine.seeds import CHOICE, DECIDE, FLOOR, MOVE, OBSERVE, PREPARE, REWARD, START, seek
from bandit.engine.shortcuts import better_mean, forget_leader, kept_leader, move_and_find_best, rescore, screened_best
from bandit.jit import check_interrupt, common_whole
from bandit.numerics.values import Value, per_run
from bandit.rules.choice import best_by_score, choose_by_score, floored
from bandit.rules.state import known_row
from bandit.rules.step import Arm, Outcome, Step
from bandit.rules.wrapping import teach

MOST_ATTEMPTS = 2**40


def start(game: Any, step: Step) -> None:
    seek(step, MOVE, -1)
    for arm in step.arms:
        game.environment.start(arm, step)
    seek(step, START, 0)
    for arm in step.arms:
        game.algorithm.start(arm, step)
    forget_leader(step)
    if game.blocks:
        fill_blocks(game.algorithm, step)
    toss(game, step, 0)


def goes_on(game: Any, step: Step) -> Value:
    if game.ends_early:
        return step.run.ended == 0
    return True


def next_move(game: Any, step: Step) -> int:
    """The step, after this one, at which the arms move again."""
    if game.moves:
        seek(step, START, step.t + 1)
        return min(max(common_whole(game.environment.steady_until(step)), step.t + 1), step.horizon)
    return step.horizon


def observe(game: Any, step: Step, moving: bool, until: int) -> None:
    """Move the arms if they are due to, show the context, and find the best reward from now to step `until`."""
    if game.moves and moving:
        seek(step, MOVE, step.t)
        if game.own_mean:
            step.run.best_mean = move_and_find_best(game, step)
        else:
            for arm in step.arms:
                game.environment.move(arm, step)
    if game.shows:
        seek(step, OBSERVE, step.t)
        game.environment.observe(step)
    run = step.run
    if game.shows or (moving and not game.own_mean):
        run.best_mean = _best_mean(game, step)
    best = run.best_mean
    if game.knows_best_reward and not game.equal_arms:
        seek(step, OBSERVE, -1 - step.t)
        best = game.environment.best_reward(step)
    if game.knows_best_reward or game.ends_early:  # else nothing reads it
        run.best_reward = best
    run.ideal += best * (until - step.t)
    if game.ends_early:
        run.ideal_until = until


def _best_mean(game: Any, step: Step) -> Value:
    best = step.arms[0].true_mean
    for arm in step.arms:
        if game.batched and game.equal_arms:
            arm.true_mean = best
        best = better_mean(game, best, arm)
    return best


def prepare(game: Any, step: Step) -> None:
    seek(step, PREPARE, step.t)
    game.algorithm.prepare(step)


def toss(game: Any, step: Step, t: int) -> None:
    """Draw the coin of step `t`. Done beside the pull before it, the hash fills the time spent on memory."""
    if game.early_coin:
        seek(step, CHOICE, t)
        step.run.coin = step.random.uniform()


def choose(game: Any, step: Step, t: int) -> Value:
    """The choice for step `t`, which in a batch is later than the `step.t` that the algorithm sees."""
    if game.sifts:
        return _accepted_choice(game, step, t)
    return _floored_choice(game, step, t)


def _accepted_choice(game: Any, step: Step, t: int) -> Value:
    """Asks until the environment accepts. The algorithm learns nothing meanwhile, and its clock stands still."""
    choice = per_run(-1.0)
    is_split = per_run(game.knows_split) > 0
    for attempt in range(MOST_ATTEMPTS):
        place = t + attempt * step.horizon  # each attempt has draws of its own
        if game.sees_context and not game.batched and attempt > 0:
            prepare(game, step)
        if game.knows_split and (game.sees_context or attempt == 0) and is_split:
            seek(step, CHOICE, place)
            is_split = per_run(game.algorithm.split(step)) > 0
            floor_shares(game, step)
        if not is_split:
            chosen = step.arms[_floored_choice(game, step, place)]
            for arm in step.arms:
                arm.share = arm.index == chosen.index
        seek(step, OBSERVE, -1 - place)
        choice = game.environment.accept(step)
        if choice >= 0:
            break
        if attempt % 1024 == 1023:
            check_interrupt()
    return choice


def floor_shares(game: Any, step: Step) -> None:
    if game.has_floor:
        for arm in step.arms:
            arm.share = floored(arm.share, game.floor, step)


def _floored_choice(game: Any, step: Step, t: int) -> Value:
    choice = _own_choice(game, step, t)
    if game.has_floor:
        seek(step, FLOOR, t)
        drawn = np.floor(step.random.uniform() / game.floor)
        choice = np.where(drawn < len(step.arms), drawn, choice)
    return choice


def _own_choice(game: Any, step: Step, t: int) -> Value:
    seek(step, CHOICE, t)
    if not game.by_score:
        return per_run(game.algorithm.choose(step))
    coin = step.random.uniform()
    if game.early_coin:
        coin = step.run.coin
    if game.leader:
        return choose_by_score(game.algorithm, step, coin, kept_leader)
    if game.blocks:
        return choose_by_score(game.algorithm, step, coin, leader_in_blocks)
    if game.screen:
        return choose_by_score(game.algorithm, step, coin, screened_best)
    return choose_by_score(game.algorithm, step, coin, best_by_score)


def chosen_arm(game: Any, step: Step) -> Arm:
    return known_row(step.arms, step.run.chosen) if game.by_score else step.arms[step.run.chosen]


def pull(game: Any, arm: Arm, step: Step) -> tuple[Value, Outcome]:
    """The arm's mean before the pull, and the outcome. Both go to `record`, unless the environment ends the run."""
    mean = arm.true_mean
    seek(step, REWARD, step.t)
    source = step.arms[0] if game.batched and game.equal_arms else arm
    reward = per_run(game.environment.reward(source, step))
    if game.environment_ends and step.run.ended > 0:
        step.run.steps = step.t
    return mean, Outcome(per_run(1.0), reward, reward * reward)


def pull_many(game: Any, arm: Arm, pulls: Value, step: Step) -> None:
    mean = arm.true_mean
    source = step.arms[0] if game.equal_arms else arm
    reward, squares = game.environment.batch_reward(source, pulls, step)
    record(game, arm, mean, Outcome(pulls, reward, squares), step)


def record(game: Any, arm: Arm, mean: Value, outcome: Outcome, step: Step) -> None:
    run = step.run
    best = run.best_reward if game.knows_best_reward else run.best_mean
    lost = outcome.pulls * best - outcome.reward if game.realised_regret else outcome.pulls * (best - mean)
    run.regret += -lost if game.lower_is_better else lost
    run.reward += outcome.reward
    if not game.record:
        arm.pulls += outcome.pulls
    if game.batched:
        arm.new_pulls += outcome.pulls
        arm.new_reward += outcome.reward
        arm.new_squares += outcome.squares
        run.latest += outcome.reward
        run.on_best += np.where(mean == run.best_mean, outcome.pulls, 0.0)
    else:
        run.latest = outcome.reward


def learn(game: Any, arm: Arm, outcome: Outcome, step: Step) -> None:
    """Rules always seek high rewards. Where lower is better, they are told of mirrored ones."""
    if game.lower_is_better:
        reward = game.top * outcome.pulls - outcome.reward
        outcome = Outcome(outcome.pulls, reward, outcome.squares + game.top * (reward - outcome.reward))
    teach(game.algorithm, arm, outcome, step)
    if game.batched:
        arm.known_pulls += outcome.pulls
        arm.known_total += outcome.reward
        arm.known_squares += outcome.squares
        forget_leader(step)
    elif game.leader:
        rescore(game.algorithm, arm, step)
    elif game.blocks:
        rescore_in_blocks(game.algorithm, arm, step)


def stop(game: Any, step: Step) -> None:
    """After a step or batch, the algorithm may end the run, or the stopping rule the test."""
    run = step.run
    if game.stops_itself:
        after = Step(step.batch_end, step.horizon, step.batch + 1, step.batch_end, step.arms, run, step.random)
        seek(step, DECIDE, step.t)
        if game.algorithm.done(after):
            _mark_stop(step)
            _conclude(game, after)
            run.steps = step.batch_end
            run.ended = 1
    if game.decides and run.stopped_at == 0 and _may_decide(game, step):
        seek(step, DECIDE, step.t)
        stops, winner = game.stopping.decide(step)
        if stops:
            if not (winner >= -1) & (winner < len(step.arms)) & (winner % 1 == 0):
                raise IndexError("a stopping rule's winner is neither an arm nor -1")
            _mark_stop(step)
            run.winner = winner


def _may_decide(game: Any, step: Step) -> bool:
    if game.by_period:
        return (step.batch + 1) % game.period_batches == 0 or step.t < step.horizon <= step.batch_end
    return True


def is_decided(game: Any, step: Step) -> Value:
    if game.keeps_control:
        return True
    if game.decides:
        return step.run.stopped_at > 0
    return False


def _mark_stop(step: Step) -> None:
    step.run.stopped_at = step.batch_end
    step.run.stopped_batch = step.batch + 1


def _conclude(game: Any, step: Step) -> None:
    if game.recommends:
        step.run.recommended = game.algorithm.recommend(step)
    game.algorithm.finish(step)


def finish(game: Any, step: Step) -> None:
    seek(step, DECIDE, step.horizon)
    if not game.stops_itself or step.run.stopped_at == 0:
        _conclude(game, step)
    game.environment.finish(step)
    if game.settles:
        step.run.best_mean = _best_mean(game, step)
