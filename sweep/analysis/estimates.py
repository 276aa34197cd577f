"""Estimates with 95% intervals. Runs with the same number in `units` depend on one another; NaN is left out."""

import math
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

ALPHA = 0.05
Numbers = np.ndarray | float
Units = np.ndarray | None
"""A number for each run, or None where all runs are independent."""


class Estimate(NamedTuple):
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan

    def columns(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


class Sample:
    def __init__(self, values: np.ndarray, units: Units = None) -> None:
        missing = np.isnan(values)
        if missing.any():
            values = values[~missing]
            units = None if units is None else units[~missing]
        self.values = values
        self.units = units
        self.size = len(values)
        self.unit_count = self.size if units is None else int(np.count_nonzero(np.bincount(units)))
        self.average = float(values.sum()) / self.size if self.size else math.nan

    @cached_property
    def _residuals(self) -> np.ndarray:
        if self.units is None:
            return self.values - self.average
        return np.bincount(self.units, self.values) - np.bincount(self.units) * self.average

    def error(self, differs_by_one: bool = False) -> float:
        """The cluster-robust standard error of the mean.

        Differences of two yes-or-no outcomes get a made-up disagreement each way, after Bonett and Price (2012).
        Without any spread those are whole units, since nothing then shows how alike a unit's runs are.
        """
        if self.unit_count < 2:
            return math.nan
        residuals = self._residuals
        squares = float(np.einsum("i,i", residuals, residuals))
        if differs_by_one:
            squares += 2 if squares else 2 * (self.size / self.unit_count) ** 2
        return math.sqrt(squares * self.unit_count / (self.unit_count - 1)) / self.size

    def _skewness(self, error: float) -> float:
        """Of the mean, if that has this standard error."""
        if not error > 0:
            return 0.0
        scaled = self._residuals / (error * self.size)
        return float(np.einsum("i,i,i", scaled, scaled, scaled))

    def mean(self, shared_variance: float = 0.0) -> Estimate:
        """`shared_variance` is that of noise which all runs share, and which more runs do not average away."""
        error = math.sqrt(self.error() ** 2 + shared_variance)
        below, above = margins(error, self._skewness(error), critical_t(self.unit_count))
        return Estimate(self.average, self.average - float(below), self.average + float(above))

    def difference(self, comparisons: int, of_rates: bool, shared_variance: float = 0.0) -> tuple[Estimate, float]:
        """The mean of paired differences and its p-value, both with Bonferroni's correction."""
        error = math.sqrt(self.error(of_rates) ** 2 + shared_variance)
        if math.isnan(error):
            return Estimate(self.average), math.nan
        if error == 0:
            return Estimate(self.average, self.average, self.average), float(self.average == 0)
        skewness = 0.0 if of_rates else self._skewness(error)
        limit = 1.0 if of_rates else math.inf
        below, above = margins(error, skewness, critical_t(self.unit_count, ALPHA / comparisons))
        low = max(self.average - float(below), -limit)
        high = min(self.average + float(above), limit)
        t = abs(self.average) / error
        tail = special.stdtr(self.unit_count - 1, -min(t, _unskewed(t, skewness * np.sign(self.average))))
        return Estimate(self.average, low, high), min(2 * tail * comparisons, 1.0)

    def rate(self, alpha: float = ALPHA) -> Estimate:
        if self.unit_count < 2:
            return Estimate(self.average)
        critical = critical_t(math.inf if self.units is None else self.unit_count, alpha)
        return Estimate(self.average, *map(float, wilson(self.average, self.effective_size(), critical)))

    def effective_size(self) -> float:
        """How many independent yes-or-no outcomes would be as precise as these."""
        if self.units is None:
            return self.size
        return float(effective_size(self.average, self.error(), self.unit_count, self.size))

    def quantile(self, level: float, alpha: float = ALPHA) -> Estimate:
        """The interval lies between two order statistics, and is infinite where the runs are too few to bound it."""
        if self.size == 0:
            return Estimate()
        ordered, place = np.sort(self.values), level * (self.size - 1)
        below, above = ordered[math.floor(place)], ordered[math.ceil(place)]
        value = float(below + (above - below) * (place % 1))
        if self.unit_count < 2:
            return Estimate(value)
        size = self.size if self.units is None else round(Sample(self.values <= value, self.units).effective_size())
        low, high = (math.ceil(rank * self.size / size) for rank in _ranks(size, level, alpha))
        return Estimate(
            value, ordered[low - 1] if low else -math.inf, ordered[high - 1] if high <= self.size else math.inf
        )


def _unskewed(t: float, skewness: float) -> float:
    """Hall's (1992) transformation of a t statistic, given the skewness of the mean."""
    return t + skewness * t**2 / 3 + skewness**2 * t**3 / 27 + skewness / 6


def margins(error: Numbers, skewness: Numbers, critical: Numbers) -> tuple[np.ndarray, np.ndarray]:
    """How far a mean's interval reaches below and above it: on each side the wider of Student's and Hall's.

    Hall's alone shortens the side away from the tail, which misleads where the sample's skew is only chance.
    """

    def reach(skewness: Numbers) -> np.ndarray:
        # The inverse of `_unskewed`, in a form that does not divide by the skewness.
        shifted = critical - skewness / 6
        root = np.cbrt(1 + skewness * shifted)
        return np.maximum(3 * shifted / (root**2 + root + 1), critical) * error

    return reach(skewness), reach(-skewness)


@lru_cache(1024)
def critical_t(units: float, alpha: float = ALPHA) -> float:
    return -float(special.stdtrit(units - 1, alpha / 2)) if units > 1 else math.nan


@lru_cache(1024)
def _ranks(size: int, level: float, alpha: float) -> tuple[int, int]:
    low, high = np.ceil(special.bdtrik([alpha / 2, 1 - alpha / 2], size, level))
    return int(low), int(high) + 1


def effective_size(rate: Numbers, error: Numbers, units: Numbers, runs: Numbers) -> np.ndarray:
    """Between the number of units and of runs; the cautious end where all outcomes are the same."""
    with np.errstate(all="ignore"):
        size = np.divide(rate * (1 - rate), np.square(error))
    return np.clip(np.where((rate > 0) & (rate < 1), size, units), units, runs)


def wilson(rate: Numbers, size: Numbers, critical: Numbers) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's score interval."""
    weight = critical**2 / size
    centre = (rate + weight / 2) / (1 + weight)
    margin = np.sqrt(weight * (rate * (1 - rate) + weight / 4)) / (1 + weight)
    return np.minimum(np.maximum(centre - margin, 0), rate), np.maximum(np.minimum(centre + margin, 1), rate)
