"""Huge grids, and what Ray costs."""

import os
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import bandit
import sweep
from benchmarks.timing import bandit_sweep, cpu_seconds, table

GREEDY = "algorithm=epsilon_greedy report=false"
CORES = len(os.sched_getaffinity(0))


def grids(folder, out):
    row = table("Grids of cells with 100 runs of 100 steps", "cells", "seconds", "MB", "files", "seconds to rerun")
    for cells in 1000, 10_000:
        grid = f"{GREEDY} out={out} runs=100 horizon=100 algorithm.epsilon=range(0,1,{1 / cells})"
        first = bandit_sweep(grid, folder)
        row(f"{cells:,}", *first, len(list(out.rglob("*.parquet"))), bandit_sweep(grid, folder)[0])
        shutil.rmtree(out)


def simulate_rate(horizon):
    """Pulls a second, over about ten seconds."""
    simulation = partial(bandit.simulate, bandit.EpsilonGreedy(), bandit.Bernoulli(arms=5), horizon, cores=1)
    simulation(8)
    return 4e9 / sum(cpu_seconds(simulation, int(4e8 / horizon)) for _ in range(10))


def long_sweeps(folder, out):
    """Each would take a minute at the speed of `simulate` on all cores."""
    columns = "runs", "horizon", "seconds", "MB", "of cores x one `simulate`", "of `simulate` on all cores at once"
    row = table(f"Long sweeps of epsilon_greedy, {CORES} cores", "executor", *columns)
    for horizon in 1000, 100_000:
        alone = simulate_rate(horizon)
        with ProcessPoolExecutor(CORES, get_context("spawn")) as pool:
            together = sum(pool.map(simulate_rate, [horizon] * CORES))
        runs = int(float(f"{60 * together / horizon:.2g}"))
        for executor in "ray", "auto":
            overrides = f"{GREEDY} out={out} runs={runs} horizon={horizon} executor={executor}"
            seconds, megabytes = bandit_sweep(overrides, folder)
            rate = runs * horizon / seconds
            shares = f"{rate / CORES / alone:.0%}", f"{rate / together:.0%}"
            row(executor, f"{runs:,}", f"{horizon:,}", seconds, megabytes, *shares)
            shutil.rmtree(out)


def task_cost(out):
    """The difference between two sweeps of tiny tasks leaves out Ray's start."""
    seconds = []
    with patch("sweep.execution.shards.SHARD_BYTES", 1):  # eight runs in each
        for tasks in 20, 20, 1020:
            started = time.process_time()
            sweep.run(f"{GREEDY} out={out} runs={8 * tasks} horizon=10 executor=ray")
            seconds.append(time.process_time() - started)
            shutil.rmtree(out)
    table("One driver", "CPU milliseconds for each task")(seconds[2] - seconds[1])


def main():
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out")
        bandit_sweep("runs=8 out=warm report=false", folder)
        grids(folder, out)
        long_sweeps(folder, out)
        task_cost(out)
