"""Sweeps that decide their own size."""

import shutil
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import assert_same, files, inline

import sweep
from bandit import Simulation
from sweep import SweepError
from sweep.execution import progress, runner, shards
from sweep.store.writer import Writer

GRID = ["algorithm=epsilon_greedy", "algorithm.epsilon=0.08,0.1,0.4,0.9", "horizon=200", "runs=1000", "curve_points=5"]
RACE = [*GRID, "race=true", "trace=1"]
GIVEN = "environment=bernoulli"


def counts(results):
    return results.cells.runs.tolist()


@pytest.fixture(scope="module")
def raced(tmp_path_factory):
    out = tmp_path_factory.mktemp("raced")
    inline(*RACE, f"out={out}")
    return out


def test_a_race_drops_the_clearly_worse_and_picks_as_the_full_grid_does(raced):
    with warnings.catch_warnings(action="error"):  # it is not unfinished, and lacks no curves
        results = sweep.load(raced)
        assert counts(sweep.load(raced, everything=True)) == counts(results)
        best = results.best()
    assert max(counts(results)[2:]) <= 256
    assert results.cells.dropped.tolist() == [runs < 1000 for runs in counts(results)]
    pd.testing.assert_frame_equal(best, inline(*GRID, "out=full").best())
    final = results.curves.query("metric == 'cumulative_regret' and step == 200")
    np.testing.assert_allclose(final.value, results.summary().regret)
    assert len(results.traces.groupby("cell_id")) == 4


def test_progress_says_that_its_time_is_only_that_of_a_round(monkeypatch, capsys):
    monkeypatch.setattr(progress, "LINE_SECONDS", -1)
    monkeypatch.setattr(shards, "SHARD_BYTES", 4000)
    inline(*GRID, "race=true", "runs=64", "cores=1")
    timed = [line for line in capsys.readouterr().err.splitlines() if "left" in line]
    assert timed
    assert all(line.startswith("a round for ") and line.endswith("left in this round") for line in timed)


@pytest.mark.parametrize("before", [40, 3000])
def test_what_was_stored_before_and_the_shards_change_nothing(raced, before, monkeypatch):
    inline(*GRID, f"runs={before}", "out=o")
    monkeypatch.setattr(shards, "SHARD_BYTES", 40_000)
    inline(*RACE, "out=o")
    assert_same("o", raced)


@pytest.mark.parametrize("publications", [1, 4])
def test_an_interrupted_race_is_unfinished_and_goes_on(raced, publications, monkeypatch):
    publish = Writer.publish

    def dying(writer, *arguments):
        publish(writer, *arguments)
        if len(files("o")) == publications:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Writer, "publish", dying)
        inline(*RACE, "out=o")
    with pytest.warns(UserWarning, match="unfinished"):
        sweep.load("o")
    inline(*RACE, "out=o")
    assert_same("o", raced)
    with warnings.catch_warnings(action="error"):
        sweep.load("o", everything=True)


def test_ray_starts_once_and_gives_the_same_rows(raced, capsys):
    sweep.run([*RACE, "executor=ray", "ray.cpus=1", "report=false", "out=o"])
    assert capsys.readouterr().err.count("Ray has") == 1
    assert_same("o", raced)


def test_a_finished_race_is_not_run_again_and_a_dry_run_knows(raced, capsys, monkeypatch):
    inline(*RACE, "out=o", "dry_run=true")
    assert "4 cells, at most 4,000 runs, 0 of them stored" in capsys.readouterr().out
    shutil.copytree(raced, "o")
    Path("o/report.html").write_bytes(Path(sweep.load("o").report()).read_bytes())
    monkeypatch.setattr(runner.Executor, "run", None)
    used = sum(counts(inline(*RACE, "out=o")))
    assert Path("o/report.html").exists()
    inline(*RACE, "out=o", "dry_run=true")
    assert f"4 cells, {used:,} runs, {used:,} of them stored" in capsys.readouterr().out


def tampered(monkeypatch, change):
    """`change(simulation, result)` edits each result before it is stored."""
    run = Simulation.run

    def edited(simulation, *arguments):
        result = run(simulation, *arguments)
        change(simulation, result)
        return result

    monkeypatch.setattr(Simulation, "run", edited)


@pytest.mark.parametrize("size", [1, 5])
def test_the_runs_that_score_have_no_part_in_the_race(size, monkeypatch):
    def flatter_the_worst(simulation, result):
        if simulation.algorithm.epsilon == 0.9:
            result.regret[result.run // size % 2 == 1] = -1000

    expected = inline(*RACE, f"runs_per_instance={size}", "out=clean")
    assert all(runs % size == 0 and runs >= 32 * size for runs in counts(expected))
    tampered(monkeypatch, flatter_the_worst)
    results = inline(*RACE, f"runs_per_instance={size}", "out=o")
    assert counts(results) == counts(expected)
    assert results.best().label.item() == expected.best().label.item()


def test_a_dropped_setting_that_met_easy_arms_does_not_lead(monkeypatch):
    def harder_later(simulation, result):
        result.regret[result.run >= 256] += 500

    tampered(monkeypatch, harder_later)
    results = inline(*RACE, "out=o")
    summary = results.summary()
    assert summary.dropped[summary.regret.idxmin()]
    kept = list(summary.label[~summary.dropped])
    assert results.best().label.item() in kept
    assert results.rank().label.item() in kept
    assert results.rank(every_setting=True).label[0] in kept
    assert results.compare().baseline[0] in kept
    assert results.answer().splitlines()[1].startswith(tuple(kept))
    with pytest.warns(UserWarning, match="another metric"):
        results.best("correct")


def test_with_unequal_runs_the_baseline_is_the_better_on_shared_runs(monkeypatch):
    def invented(simulation, result):
        if simulation.algorithm.epsilon == 0.1:
            result.regret[:] = 100
        else:  # better on the runs that the other has, and worse after them
            result.regret[:] = np.where(result.run < 64, 50, 200) + 40 * np.sin(result.run)

    tampered(monkeypatch, invented)
    results = inline(*GRID, "algorithm.epsilon=0.1,0.2", "precision=0.05", "out=o")
    assert results.summary().regret.idxmin() == 0
    assert results.compare().baseline.item() == "epsilon_greedy epsilon=0.2"


def test_the_best_over_all_problems_stays_though_it_wins_none(monkeypatch):
    regrets = {0.1: (2, 18), 0.2: (6, 6), 0.3: (18, 2), 0.4: (17, 17)}

    def invented(simulation, result):
        result.regret[:] = regrets[simulation.algorithm.epsilon][simulation.seed] + np.sin(result.run)

    tampered(monkeypatch, invented)
    grid = [*GRID, "algorithm.epsilon=0.1,0.2,0.3,0.4", "seed=0,1", GIVEN, "environment.means=[0.3,0.5]", "runs=200"]
    results = inline(*grid, "race=true", "out=o")
    full = results.cells[results.cells.runs == 200]
    assert set(zip(full["algorithm.epsilon"], full.seed, strict=True)) == {(0.1, 0), (0.2, 0), (0.2, 1), (0.3, 1)}
    assert results.best()["algorithm.epsilon"].tolist() == [0.1, 0.3]
    pd.testing.assert_frame_equal(results.rank(), inline(*grid, "out=full").rank())


def test_a_leader_that_has_not_yet_locked_in_drops_nobody():
    """Greedy loses under 1 in nearly all runs and 690 in one of 200, which is more than a little exploring costs."""
    arms = [GIVEN, "environment.means=[0.3,0.99]", "algorithm=epsilon_greedy", "algorithm.initial_value=1"]
    results = inline(*arms, "algorithm.epsilon=0,0.004", "race=true", "runs=400", "curve_points=1", "out=o")
    early = results.runs.query("run < 64 and run % 2 == 0").groupby("algorithm.epsilon").regret
    assert early.max()[0] < 10 and early.mean()[0] < early.mean()[0.004] - 1
    assert counts(results) == [400, 400]


@pytest.mark.parametrize("better", ["higher", "lower"])
def test_a_file_is_raced_in_its_own_direction(write, better):
    rows = np.random.default_rng(0).normal([1, 2], 0.3, (200, 2))
    write("table.csv", pd.DataFrame(rows, columns=["a", "b"]).to_csv(index=False))
    table = ["environment=reward_table", "environment.path=table.csv", f"environment.better={better}"]
    results = inline(*RACE, *table, "algorithm.epsilon=0.1,0.9", "runs=200", "out=o")
    assert results.cells.dropped.tolist() == [False, True]


def test_precision_adds_runs_only_until_the_interval_is_narrow_enough(capsys):
    results = inline(*GRID, "algorithm.epsilon=0.01,0.9", "precision=0.04", "runs=1e4", "out=o")
    summary = results.summary()
    assert (
        np.maximum(summary.regret_high - summary.regret, summary.regret - summary.regret_low) <= 0.04 * summary.regret
    ).all()
    needed = (1.96 * results.runs.groupby("algorithm.epsilon").regret.std().to_numpy() / (0.04 * summary.regret)) ** 2
    assert (summary.runs < 1.8 * needed).all() and summary.runs[0] > 4 * summary.runs[1]
    assert "before the precision" not in capsys.readouterr().err

    inline(*GRID, "algorithm.epsilon=0.01,0.9", "precision=0.04", "runs=1000", "out=o")
    said = capsys.readouterr().err
    assert "1 of 2 cells reached `runs` before the precision" in said
    assert 0.7 < int(said.rpartition("runs=")[2].strip(".\n")) / needed[0] < 1.6


def test_precision_waits_for_rare_bad_runs(monkeypatch):
    def rare(simulation, result):
        result.regret[:] = np.where(result.run % 400 == 399, 138, 1)

    tampered(monkeypatch, rare)
    arms = [GIVEN, "environment.means=[0.3,0.99]", "algorithm.epsilon=0"]
    summary = inline(*GRID, *arms, "precision=0.3", "runs=1e4", "out=o").summary()
    assert summary.regret_low.item() < 1 + 137 / 400 < summary.regret_high.item()


@pytest.mark.parametrize("regret", [lambda run: 0 * run, np.sin])
def test_precision_ends_where_the_mean_is_near_zero(regret, monkeypatch):
    tampered(monkeypatch, lambda simulation, result: np.copyto(result.regret, regret(result.run)))
    arms = [GIVEN, "environment.means=[0.5,0.5]", "algorithm.epsilon=0.1"]
    assert counts(inline(*GRID, *arms, "precision=0.1", "runs=1e4", "out=o"))[0] < 1000


def test_both_together_take_no_more_than_either(raced):
    precise = inline(*GRID, "precision=0.1", "out=o")
    both = inline(*RACE, "precision=0.1", "out=o")
    assert (np.array(counts(both)) <= counts(precise)).all()
    assert sum(counts(both)) < min(sum(counts(precise)), sum(counts(sweep.load(raced))))


def test_a_design_keeps_runs_enough_for_its_error_rates_and_is_not_raced():
    design = ["algorithm=ab_test", "stopping=peeking", GIVEN, "environment.means=[0.1,0.11]", "batch_size=400"]
    assert counts(inline(*design, "horizon=2000", "precision=0.5", "out=o")) == [3072, 3072]
    with pytest.raises(SweepError, match="race: settings that stop by a rule cannot be raced"):
        inline(*design, "race=true", "out=p")
    assert not Path("p").exists()


def test_a_cell_that_fails_leaves_the_race_to_the_others(monkeypatch):
    def failing(simulation, result):
        if simulation.algorithm.epsilon == 0.08 and result.run[0] > 0:
            raise ValueError("late")

    tampered(monkeypatch, failing)
    with pytest.raises(SweepError, match="1 of 4 cells failed"):
        inline(*RACE, "out=o")
    with pytest.warns(UserWarning, match="unfinished"):
        assert counts(sweep.load("o"))[:2] == [32, 1000]


@pytest.mark.parametrize("setting", ["precision=0", "precision=5", "race=maybe", "race=true,false"])
def test_bad_values_are_refused(setting):
    with pytest.raises(SweepError, match=f"^{setting.partition('=')[0]}: "):
        inline(setting)


def test_looking_for_the_best_arm_is_made_precise_in_its_error_rate():
    halving = ["algorithm=sequential_halving", GIVEN, "environment.means=[0.5,0.4,0.4]", "horizon=100"]
    row = inline(*halving, "precision=0.15", "race=true", "out=o").summary().iloc[0]
    assert 0.1 < (row.error_rate_high - row.error_rate) / row.error_rate <= 0.15
