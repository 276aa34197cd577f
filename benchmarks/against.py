"""This checkout beside an earlier commit: `python -m benchmarks.against COMMIT`. It needs git."""

import compileall
import contextlib
import math
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import bandit_sweep, table

ROOT = Path(__file__).parents[1]
DESIGNS = "design=fixed_test,sequential_test,sequential_bandit,bayesian_bandit,endless_bandit"
CASES = {
    "epsilon_greedy, 30 batches": "EpsilonGreedy(), Bernoulli(arms=3), 30000, 20000, batch_size=1000",
    "thompson, 30 batches": "Thompson(), Bernoulli(arms=3, beta=20), 30000, 2048, batch_size=1000",
    "thompson, 20 arms, 100,000 steps": "Thompson(), Bernoulli(arms=20), 100000, 16",
    "thompson, 70 arms, 100,000 steps": "Thompson(), Bernoulli(arms=70), 100000, 8",
    "bayes_ucb, 4 arms": "BayesUCB(), Bernoulli(arms=4), 2000, 128",
    "bayes_ucb, 15 arms": "BayesUCB(), Bernoulli(arms=15), 2000, 64",
    "top_two_thompson, 4 arms": "TopTwoThompson(), Bernoulli(arms=4), 2000, 32",
    "top_two_thompson, 15 arms": "TopTwoThompson(), Bernoulli(arms=15), 2000, 32",
    "epsilon_greedy, 250 arms": "EpsilonGreedy(), Bernoulli(arms=250), 5000, 512",
    "epsilon_greedy, 700 arms": "EpsilonGreedy(), Bernoulli(arms=700), 5000, 256",
    "moss, 250 arms": "MOSS(), Bernoulli(arms=250), 5000, 512",
    "moss, 700 arms": "MOSS(), Bernoulli(arms=700), 5000, 256",
}
ALGORITHMS = (
    *("ABTest", "DiscountedThompson", "DiscountedUCB", "EpsilonGreedy", "Exp3", "ExploreThenCommit", "Gradient"),
    *("GaussianThompson", "KLUCB", "MOSS", "SlidingWindowUCB", "Softmax", "SuccessiveElimination", "Thompson"),
    *("UCB", "UCBTuned"),
)
ENVIRONMENTS = {
    "gaussian": "Gaussian(arms=arms)",
    "random_walk": "RandomWalk(arms=arms)",
    "piecewise": "Piecewise([means, means[::-1]])",
    "website with a week": "Website(means, weekly_rates=[1, 1, 1, 1, 1, 1.1, 1.1])",
    "website with a trend": "Website(means, trend=0.1)",
    "reward_table": "RewardTable(1.0 * (rng.random((1000, arms)) < means))",
    "replay": "Replay(1.0 * (rng.random(1200 * arms) < 0.3), rng.integers(arms, size=1200 * arms))",
}
SERVER = """
import os, sys, time
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
import numpy as np
from bandit import *
for line in sys.stdin:
    started = time.process_time()
    exec(line)
    print(time.process_time() - started, flush=True)
"""
RULE = "type('Mine', (Algorithm,), dict(score=lambda self, arm, step: arm.mean + {c} * step.random.normal()))()"
COLD = "algorithm=ab_test,epsilon_greedy,ucb,ucb_tuned,moss,kl_ucb,bayes_ucb,thompson,exp3,softmax,gradient runs=1000"


def cpu_seconds(server, statement):
    print(statement, file=server.stdin, flush=True)
    return float(server.stdout.readline())


@contextlib.contextmanager
def serving(homes):
    """A process for each checkout, both on one core."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with contextlib.ExitStack() as stack:
        yield [
            stack.enter_context(subprocess.Popen([sys.executable, "-c", SERVER], cwd=home, **pipes)) for home in homes
        ]


def best_seconds(servers, statements):
    """Then and now, taking turns."""
    turns = [[cpu_seconds(server, statement) for server in servers] for statement in statements]
    return map(min, zip(*turns, strict=True))


def kernels(servers):
    row = table("CPU seconds on one core", "case", "then", "now", "speed-up")

    def compare(name, statements):
        then, now = best_seconds(servers, statements)
        row(name, then, now, then / now)

    edits = [f"simulate({RULE.format(c=c)}, Bernoulli(arms=5), 10, 8)" for c in range(4)]
    compare("compiling a rule, in a fresh process", edits[:1])
    compare("compiling it after an edit", edits[1:])
    for name, arguments in CASES.items():
        compare(name, [f"simulate({arguments})"] * 4)


def every_rule(servers):
    row = table("Speed-up of runs of 1,000 steps", "rule", "2 arms", "10 arms", "100 arms")

    def speed_up(algorithm, environment, arms):
        setting = f"arms = {arms}; rng = np.random.default_rng(0); means = list(0.9 * rng.random(arms))"
        play = f"simulate({algorithm}({'sd=1' * (algorithm == 'GaussianThompson')}), world, 1000, {{}})"
        best_seconds(servers, [setting, f"world = {environment}", play.format(8)])
        runs = 64 * math.ceil(4 * 0.1 / cpu_seconds(servers[0], play.format(256)))  # for about a tenth of a second
        then, now = best_seconds(servers, [play.format(runs)] * 7)
        return f"{then / now:.2f}"

    for algorithm in ALGORITHMS:
        row(algorithm, *(speed_up(algorithm, "Bernoulli(arms=arms)", arms) for arms in (2, 10, 100)))
    for name, environment in ENVIRONMENTS.items():
        row(name, *(speed_up("EpsilonGreedy", environment, arms) for arms in (2, 10, 100)))


def commands(homes, folder):
    row = table("Whole commands, in seconds", "command", "then", "now", "speed-up")

    def compare(name, overrides, cold):
        seconds = []
        for index, home in enumerate(homes):
            for _ in range(1 if cold else 2):
                out = tempfile.mkdtemp(dir=folder)
                taken = bandit_sweep(f"{overrides} out={out}", home, NUMBA_CACHE_DIR=f"{folder}/kernels{index}")[0]
            seconds.append(taken)
        row(name, *seconds, seconds[0] / seconds[1])

    compare("11 algorithms, nothing compiled", COLD, cold=True)
    compare("the default sweep", "", cold=False)
    study = f"experiment=ab_or_bandit {DESIGNS}"
    compare("`ab_or_bandit` with five designs, each at its own `runs`", study, cold=False)
    compare("the same, both with 10,000 runs", f"{study} runs=10000", cold=False)


def main(commit):
    with tempfile.TemporaryDirectory() as folder:
        old, new = Path(folder, "old"), Path(folder, "new")
        subprocess.run(["git", "archive", f"--output={old}.tar", commit], cwd=ROOT, check=True)
        shutil.unpack_archive(f"{old}.tar", old)
        for name in "bandit", "sweep", "conf":
            shutil.copytree(ROOT / name, new / name, ignore=shutil.ignore_patterns("*.nb?"))
        for home in old, new:
            (home / "conf").rename(home / "sweep/conf")  # as when installed
            compileall.compile_dir(home, quiet=2)
        with serving((old, new)) as servers:
            kernels(servers)
            every_rule(servers)
        commands((old, new), folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
