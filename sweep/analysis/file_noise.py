"""How far a result would move on another file from the same source. All runs share one file, so more do not help.

Two things move it. The rewards of the rows that were used are noisy: their variance is bounded from each arm's share
of the pulls. And that noise steers the choices: the variance of what one run's choices are worth stands in for this.
"""

from typing import NamedTuple

import numpy as np

from sweep.analysis import off_policy
from sweep.analysis.selection import CellRuns

COLUMNS = ("pulls", "estimates", "means", "steps", "reward")
METRICS = ("reward_per_step", "reward", "regret", "optimality")


class Play(NamedTuple):
    """How a cell's runs used a file."""

    shares: np.ndarray
    """Each arm's share of the pulls, over all runs."""
    variances: np.ndarray
    """Of one reward from each arm."""
    worth: np.ndarray
    """For each run, the mean over its pulls of the arm's mean in the file."""


def variance(metric: str, runs: CellRuns, reference: CellRuns | None = None) -> float:
    """What the file adds to the variance of a cell's mean, or of its difference from `reference` on the same runs."""
    if metric not in METRICS or np.isnan(runs.cell.data_rows) or not len(runs("steps")):
        return 0.0
    if off_policy.applies(runs.cell):
        return off_policy.variance(runs) if metric == off_policy.VALUE else 0.0
    own = _play(runs)
    steps = runs("steps").mean()
    if reference is not None:
        per_step = _of_difference(own, _play(reference), min(steps, reference("steps").mean()))
    elif metric in ("regret", "optimality") and _has_means(runs):
        best = np.arange(len(own.shares)) == (runs("means")[0] * runs.cell.direction).argmax()
        per_step = _of_difference(own, Play(best, own.variances, np.zeros(1)), steps)
    else:
        per_step = _weighted(own.shares, own.variances) / steps + own.worth.var()
    if metric == "optimality":
        best_mean = runs("means").max() if _has_means(runs) else 0
        return float(per_step / best_mean**2) if best_mean > 0 else 0.0
    return float(per_step if metric == "reward_per_step" else per_step * steps**2)


def _of_difference(one: Play, other: Play, steps: float) -> float:
    # The most steps on which only one of the two can have pulled an arm. Rewards that both get cancel.
    apart = np.minimum(one.shares + other.shares, 2 - one.shares - other.shares)
    return float(_weighted(apart, np.maximum(one.variances, other.variances)) / steps + (one.worth - other.worth).var())


def _weighted(shares: np.ndarray, variances: np.ndarray) -> float:
    """An arm that was never pulled adds nothing, even if its variance is unbounded."""
    return float(shares[shares > 0] @ variances[shares > 0])


def _has_means(runs: CellRuns) -> bool:
    return bool(runs("means").size and not np.isnan(runs("means")).any())


def _play(runs: CellRuns) -> Play:
    shares = runs("pulls") / np.maximum(runs("steps"), 1)[:, None]
    if _has_means(runs):
        means = runs("means")[0]
        worth = shares @ means
    else:
        worth = runs("reward") / np.maximum(runs("steps"), 1)
        means = np.full(shares.shape[1], worth.mean())
    return Play(shares.mean(0), _variances(runs, means), worth)


def _variances(runs: CellRuns, means: np.ndarray) -> np.ndarray:
    pulls = runs("pulls")
    # No fewer than the rows that a run could have drawn for one arm.
    rows = max(runs("steps").max(), runs.cell.data_rows / len(means))
    rates = (means * rows + 1) / (rows + 2)
    if runs.cell.rewards == "binary":
        return rates * (1 - rates)
    # An estimate is the mean of some of an arm's rows, so its distance from the mean of them all shows their variance.
    squares = np.nansum(pulls * (runs("estimates") - means) ** 2, axis=0)
    freedom = np.where(pulls > 0, 1 - pulls / rows, 0).sum(0)
    pooled = squares.sum() / freedom.sum() if freedom.sum() > 0 else np.inf
    # An arm that took nearly all pulls says little about itself, so each is at least as noisy as the arms together.
    variances = np.maximum(squares / np.maximum(freedom, 1), pooled)
    return np.minimum(variances, rates * (1 - rates)) if runs.cell.rewards == "unit" else variances
