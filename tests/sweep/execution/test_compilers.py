import os
import time

import pytest
from commands import wait_for

from bandit import Simulation
from sweep.execution import compilers, progress
from sweep.execution.shards import Shards
from sweep.execution.work import missing_work
from sweep.space.grid import expand


@pytest.fixture
def shards(tmp_path, monkeypatch):
    """Of three kernels, each of which counts as compiled once its file exists."""

    def file(simulation):
        return tmp_path / type(simulation.algorithm).__name__

    def compile_(simulation):
        while (tmp_path / f"hold {file(simulation).name}").exists():
            time.sleep(0.01)
        file(simulation).write_text(str(os.getpid()))

    monkeypatch.setattr(Simulation, "is_compiled", property(lambda simulation: file(simulation).exists()))
    monkeypatch.setattr(Simulation, "compile", compile_)
    cells = expand(["algorithm=ucb,moss,ab_test", "runs=8"], None).cells
    return Shards(missing_work(cells, {"runs": [], "curves": []}))


def test_other_work_goes_on_while_a_kernel_compiles_elsewhere(shards, tmp_path, monkeypatch, capsys):
    (tmp_path / "hold UCB").touch()
    monkeypatch.setattr(progress, "LINE_SECONDS", -1)
    with compilers.Compilers(shards, 2) as pool:
        progress.Progress(animate=False).update(shards, 2, pool)
        assert capsys.readouterr().err == "compiling 3 of 3 kernels, 0 of 24 runs\n"
        wait_for(lambda: pool.poll() or len(pool.waiting) == 1)
        assert [shards.cut(1)[0].cell.parameters["algorithm"] for _ in range(2)] == ["moss", "ab_test"]
        assert not shards.cut(1)
        (tmp_path / "hold UCB").unlink()
        wait_for(lambda: pool.poll() or shards.cut(1))
    assert len({(tmp_path / name).read_text() for name in ("UCB", "MOSS")} - {str(os.getpid())}) == 2


def test_what_they_cannot_compile_is_handed_out_all_the_same(shards, monkeypatch):
    monkeypatch.setattr(Simulation, "compile", lambda simulation: os._exit(1))
    with compilers.Compilers(shards, 2) as pool:
        assert wait_for(lambda: pool.poll() or shards.cut(1))


def test_none_outlives_the_sweep(shards, tmp_path):
    (tmp_path / "hold UCB").touch()
    with compilers.Compilers(shards, 2) as pool:
        children = list(pool.children)
    for child in children:
        with pytest.raises(ProcessLookupError):
            os.kill(child, 0)
    assert len(children) == 2
