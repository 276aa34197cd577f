import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from commands import SWEEP, bandit_sweep, files

import sweep
from bandit import Bernoulli, EpsilonGreedy, simulate
from sweep.cli import main


def test_no_arguments_reproduce_banditville():
    done = bandit_sweep()
    assert done.returncode == 0, done.stderr
    assert "results/default" in done.stdout
    assert os.listdir() == ["results"]
    assert Path("results/default/report.html").exists()
    runs = pd.read_parquet("results/default/runs").groupby("algorithm")
    checks = {"optimality": [(0.6006, 0.0004), (0.9384, 0.0001)], "correct": [(0.931, 0.001), (0.904, 0.001)]}
    for column, expected in checks.items():
        for (value, error), mean, sem in zip(expected, runs[column].mean(), runs[column].sem(), strict=True):
            assert mean == pytest.approx(value, abs=3.5 * np.hypot(error, sem))
    assert duckdb.sql("select count(*) from 'results/default/runs/**/*.parquet'").fetchall() == [(20_000,)]


def test_a_sweep_gives_the_numbers_of_simulate():
    assert bandit_sweep("algorithm=epsilon_greedy", "-m", "runs=500", "seed=3", "out=o", "report=false").returncode == 0
    stored, direct = sweep.load("o").runs, simulate(EpsilonGreedy(), Bernoulli(arms=5), runs=500, seed=3)
    for name in "reward", "regret", "optimality", "correct", "recommended_arm", "pulls", "estimates", "means":
        np.testing.assert_array_equal(np.stack(stored[name]), getattr(direct, name))
    assert stored.stopped_at.isna().all()


def test_bad_input_is_one_line_and_a_failing_exit():
    done = bandit_sweep("algorithm.epsilon=1.5")
    assert done.returncode == 1
    assert len(done.stderr.splitlines()) == 1
    assert "algorithm.epsilon" in done.stderr
    assert os.listdir() == []


def test_a_dry_run_counts_what_is_stored_and_changes_nothing():
    assert "0 of them stored" in bandit_sweep("dry_run=true").stdout
    assert os.listdir() == []
    bandit_sweep("runs=100", "report=false")
    before = files("results/default")
    assert "100 of 300 runs stored" in bandit_sweep("runs=300", "dry_run=true").stdout
    assert files("results/default") == before


def imported_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()


def test_a_trace_is_not_counted_as_another_run(capsys):
    sweep.run("runs=3 trace=3 report=false")
    said = capsys.readouterr().err
    assert "6 runs: 6 to simulate" in said and "Simulated 6 runs" in said


def test_reading_results_loads_no_compiler():
    sweep.run("runs=8 report=false")
    program = "import sweep, sys; sweep.load('results/default').summary(); sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_help_loads_no_heavy_library():
    words = imported_by("sys.argv[1:] = ['--help']\nfrom sweep.cli import main\nmain()")
    assert "thompson," in words
    assert not {"numba", "numpy", "pandas", "ray"} & set(words)


def test_neither_a_small_sweep_nor_a_finished_one_starts_ray():
    for executor in "auto", "ray":
        assert "ray" not in imported_by(f"import sweep\nsweep.run('runs=100 report=false executor={executor}')")


def test_the_core_knows_nothing_of_the_sweep():
    assert not {"sweep", "hydra", "ray", "pyarrow", "pandas"} & set(imported_by("import bandit"))


def test_a_terminal_gets_a_bar_with_rate_and_time_left():
    reader, terminal = pty.openpty()
    with subprocess.Popen([*SWEEP, "runs=50000", "report=false"], stderr=terminal, env=os.environ | {"TERM": "xterm"}):
        os.close(terminal)
        shown = b""
        with pytest.raises(OSError):  # the end of a terminal's output
            while True:
                shown += os.read(reader, 65536) or os.read(-1, 1)
    assert b"pulls/s" in shown
    assert b"left" in shown


def test_a_primary_config_is_run_and_recorded(write, monkeypatch):
    write("conf/paper.yaml", "horizon: 7\nruns: 20\nreport: false")
    command = "bandit-sweep --config-name paper --config-path conf algorithm=epsilon_greedy"
    monkeypatch.setattr(sys, "argv", command.split())
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    main()
    assert list(sweep.load("results/default").cells.horizon) == [7]
    assert command in str(pq.read_metadata("results/default/cells.parquet").metadata)
