"""What a user waits for: whole commands and calls, each in a fresh interpreter."""

import tempfile

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.timing import bandit_sweep, python, table


def main():
    row = table("Interfaces, in a fresh process", "what", "seconds", "largest process, MB")
    with tempfile.TemporaryDirectory() as folder:

        def sweep(title, overrides):
            row(title, *bandit_sweep(overrides, folder, NUMBA_CACHE_DIR=f"{folder}/kernels"))

        def analyse(out, size):
            for call in "cells", "summary()", "compare()", "report()":
                row(
                    f"`load(...).{call}`, {size}",
                    *python("-c", f"import sweep; sweep.load('{out}').{call}", cwd=folder),
                )

        sweep("`bandit-sweep --help`", "--help")
        sweep("`bandit-sweep`, first time", "out=first")
        sweep("`bandit-sweep`", "out=later")
        sweep("`bandit-sweep report=false`", "out=quick report=false")
        sweep("`bandit-sweep report=false executor=ray`", "out=ray report=false executor=ray")
        sweep("`experiment=ab_or_bandit`, first time", "out=first_study experiment=ab_or_bandit")
        sweep("`experiment=ab_or_bandit`", "out=study experiment=ab_or_bandit")
        sweep("`experiment=ranking`, first time", "out=first_ranking experiment=ranking")
        sweep("`experiment=ranking`", "out=ranking experiment=ranking")
        sweep("10 million runs of 10 steps", "out=large runs=5e6 horizon=10 report=false")
        analyse("large", "10 million runs")
        sweep(
            "2,000 cells", "out=wide algorithm=epsilon_greedy algorithm.epsilon=range(0,1,0.0005) runs=100 report=false"
        )
        analyse("wide", "2,000 cells")

        rng = np.random.default_rng(0)
        visitors = {"id": np.arange(10**7), "arm": pa.array(["old", "new"]).take(rng.integers(2, size=10**7))}
        pyarrow.csv.write_csv(pa.table(visitors | {"reward": rng.random(10**7) < 0.05}), f"{folder}/visitors.csv")
        sweep(
            "a sweep on a CSV file of 10 million rows",
            "out=data environment=observed environment.path=visitors.csv report=false",
        )
