"""Hydra's features mean what they mean in Hydra, or are refused."""

import os

import hydra
import pytest
from commands import ROOT
from hydra.core.hydra_config import HydraConfig
from omegaconf import OmegaConf

from sweep import SweepError
from sweep.space.grid import expand

GLOBAL = "# @package _global_\n"
GREEDY = GLOBAL + "algorithm: {_target_: bandit.EpsilonGreedy, epsilon: 0.05}\n"


def params(*lines):
    return "hydra:\n  sweeper:\n    params:\n" + "".join(f"      {line}\n" for line in lines)


@pytest.mark.parametrize("study", [params("algorithm: ucb,exp3"), "defaults:\n  - override /algorithm: ucb"])
def test_a_typed_design_wins_over_a_studys_algorithm(write, table, study):
    write("conf/experiment/mine.yaml", GLOBAL + study)
    assert table("algorithm stopping", "experiment=mine design=peeking_test") == [("ab_test", "peeking")]
    assert table("algorithm stopping", "experiment=mine design=peeking_test algorithm=exp3") == [("exp3", "peeking")]


def test_no_design_takes_a_studys_design_away(write, table):
    write("conf/experiment/mine.yaml", GLOBAL + "defaults:\n  - override /design: peeking_test")
    assert table("algorithm stopping", "experiment=mine algorithm=ucb ~design") == [("ucb", "none")]


def test_an_options_own_file_has_axes(write, table):
    write("conf/algorithm/ga.yaml", GREEDY + params("algorithm.epsilon: 0.1,0.2"))
    write("conf/algorithm/gb.yaml", GREEDY + params("algorithm.epsilon: 0.3,0.4"))
    assert table("algorithm algorithm.epsilon", "algorithm=ga,gb") == [
        ("ga", 0.1),
        ("ga", 0.2),
        ("gb", 0.3),
        ("gb", 0.4),
    ]
    assert table("algorithm.epsilon", "algorithm=ga,gb gb.epsilon=0.9") == [0.1, 0.2, 0.9]
    write("conf/design/pair.yaml", GLOBAL + params("algorithm: ga,ucb"))
    assert table("algorithm algorithm.epsilon", "design=pair") == [("ga", 0.1), ("ga", 0.2), ("ucb", None)]


@pytest.mark.parametrize("start", ["---\n", "\ufeff", "# My study.\n\n", "%YAML 1.1\n--- ", "---\r\n"])
def test_the_package_header_counts_wherever_it_stands_above_the_content(write, table, start):
    write("conf/experiment/mine.yaml", start + GLOBAL + "horizon: 500")
    assert table("horizon", "experiment=mine algorithm=ucb") == [500]


@pytest.mark.parametrize(
    ("group", "text", "message"),
    [
        ("experiment", GLOBAL + "hydra: {run: {dir: here}}", r"hydra\.run\.dir in .*mine\.yaml: .*out="),
        ("experiment", GLOBAL + "hydra: {sweeper: {max_batch_size: 2}}", r"hydra\.sweeper\.max_batch_size"),
        ("experiment", GLOBAL + "defaults:\n  - override /hydra/launcher: basic", "hydra/launcher in"),
        ("experiment", GLOBAL + "out: ${hydra:runtime.output_dir}", "runtime.output_dir} is not supported"),
        ("algorithm", GREEDY + params("algorithm.epsilom: 0.1,0.2"), r"Did you mean algorithm\.epsilon"),
        ("algorithm", "_target_: bandit.UCB\n" + params("algorithm.c: 1,2"), "@package _global_"),
        ("design", GLOBAL + "algorithm: {epsilom: 0.1}", "epsilom"),
    ],
)
def test_what_a_file_says_in_vain_is_refused(write, table, group, text, message):
    write(f"conf/{group}/mine.yaml", text)
    with pytest.raises(SweepError, match=message):
        table("horizon", f"{group}=mine")


def test_a_typed_environment_does_not_excuse_a_studys_misspelt_algorithm_key(write, table):
    write("conf/experiment/mine.yaml", GLOBAL + params("algorithm.epsilom: 0.1,0.2"))
    with pytest.raises(SweepError, match="epsilom"):
        table("horizon", "experiment=mine environment=testbed")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("out=results/h${horizon} horizon=10,20", "out: takes one value.*results/h10.*results/h20"),
        ("out=results/${hydra:runtime.choices.algorithm}", "results/ab_test.*results/epsilon_greedy"),
        ("+n=1,2 samples=${n} algorithm.epsilon=interval(0,1)", "samples: takes one value"),
        ("algorithm=epsilon_greedy ~algorithm.epsilon=0.7", "which is 0.1, not 0.7"),
        ("~stopping=fixed", "which is none, not fixed"),
        ("~horizon", "cannot be deleted"),
        ("environment=website ~environment.means.0", "give the whole list"),
        ("environment=website environment.means.5=0.1", r"environment\.means\.5"),
        ("algorithm@elsewhere=ucb", "algorithm@elsewhere: no cell"),
        ("hydra.run.dir=here", "Hydra's own settings"),
        ("experiment=ab_or_bandit days=7,14 horizon=5000", "days: it only sets horizon"),
    ],
)
def test_overrides_that_cannot_mean_what_they_say_are_refused(overrides, message):
    with pytest.raises(SweepError, match=message):
        expand(overrides.split())


def test_a_setting_may_interpolate_what_does_not_vary():
    assert expand(["out=results/h${horizon}", "horizon=20", "seed=1,2"]).options.out == "results/h20"
    assert expand(["out=at${now:%f}"]).options.out[2:].isdigit()


def test_the_right_value_is_deleted(table):
    assert table("algorithm.initial_value", "algorithm=optimistic_greedy ~algorithm.initial_value=5") == [0]


def test_relative_interpolations_follow_an_axis(write, table):
    write("conf/environment/mine.yaml", "_target_: bandit.Bernoulli\ntop: 0.6\nmeans: [0.5, '${..top}']")
    write("conf/algorithm/mine.yaml", "_target_: bandit.UCB\nc: ${..width}")
    overrides = "algorithm=mine environment=mine environment.top=0.7,0.8 +width=3"
    assert table("algorithm.c environment.means", overrides) == [(3, (0.5, 0.7)), (3, (0.5, 0.8))]


def test_hydras_runtime_is_there_only_while_resolving():
    assert expand(["out=${hydra:runtime.cwd}/here"]).options.out == f"{os.getcwd()}/here"
    assert not HydraConfig.initialized()


def test_options_in_subfolders(write, table):
    write("conf/algorithm/tuned/wide.yaml", "_target_: bandit.UCB\nc: 7")
    write("conf/experiment/paper/one.yaml", GLOBAL + params("algorithm: tuned/wide,exp3"))
    assert table("algorithm algorithm.c", "experiment=paper/one") == [("tuned/wide", 7), ("exp3", None)]


def test_groups_of_the_users_own(write, table):
    write(
        "conf/environment/mine.yaml",
        "defaults: [{rates: low}, _self_]\n_target_: bandit.Bernoulli\nmeans: ${.rates.all}",
    )
    write("conf/environment/rates/low.yaml", "all: [0.1, 0.2]")
    write("conf/environment/rates/high.yaml", "all: [0.8, 0.9]")
    rows = table("environment.rates environment.means", "algorithm=ucb environment=mine environment/rates=low,high")
    assert rows == [("low", (0.1, 0.2)), ("high", (0.8, 0.9))]
    write("conf/length/short.yaml", GLOBAL + "horizon: 5")
    write("conf/length/long.yaml", GLOBAL + "horizon: 50")
    write("conf/experiment/mine.yaml", GLOBAL + "defaults: [/length: short]")
    for study in "", "experiment=mine":
        assert table("length horizon", f"{study} algorithm=ucb length=short,long") == [("short", 5), ("long", 50)]


@pytest.mark.parametrize(
    "text",
    [
        "defaults: [config, _self_, override algorithm: ucb]\nhorizon: 7",
        "defaults: [algorithm: ucb, _self_]\nhorizon: 7",
        "horizon: 7\n" + params("algorithm: ucb"),
    ],
)
def test_a_primary_config_of_the_users_own(write, table, text):
    write("conf/study.yaml", text)
    sources = {"config_path": "conf", "config_name": "study"}
    assert table("algorithm environment horizon seed", **sources) == [("ucb", "banditville", 7, 0)]
    assert table("algorithm stopping", "design=peeking_test", **sources) == [("ab_test", "peeking")]
    assert table("horizon", "experiment=peeking horizon=8000", **sources) == [8000]


def test_a_config_path_may_replace_the_built_in_config(write, table):
    write("conf/config.yaml", (ROOT / "conf/config.yaml").read_text().replace("horizon: 1000", "horizon: 7"))
    assert table("algorithm horizon", config_path="conf") == [("ab_test", 7), ("epsilon_greedy", 7)]
    with pytest.raises(SweepError, match=r"there is no other\.yaml"):
        table("horizon", config_path="conf", config_name="other")


def test_each_cell_has_the_values_that_hydra_itself_composes(write):
    write("conf/config.yaml", (ROOT / "conf/config.yaml").read_text() + "shape: {low: 0.1, high: 0.9}\n")
    write("conf/algorithm/a.yaml", "_target_: bandit.EpsilonGreedy\nepsilon: ${shape.low}")
    write("conf/environment/banditville.yaml", "_target_: bandit.Bernoulli\nmeans: [0.5, '${shape.high}', 0.3]")
    write("conf/stopping/none.yaml", "_target_: bandit.Stopping")
    shapes, firsts = ["{low:0.2}", "{high:0.7}"], ["0.4", "${algorithm.epsilon}"]
    axes = ["algorithm=a", f"shape={','.join(shapes)}", f"environment.means.0={','.join(firsts)}"]
    cells = expand(axes, config_path="conf").cells
    with hydra.initialize_config_dir(os.path.abspath("conf"), version_base=None):
        jobs = [
            ["algorithm=a", f"shape={shape}", f"environment.means.0={first}"] for shape in shapes for first in firsts
        ]
        configs = [OmegaConf.to_container(hydra.compose("config", job), resolve=True) for job in jobs]
    for cell, config in zip(cells, configs, strict=True):
        assert cell.simulation.algorithm.epsilon == config["algorithm"]["epsilon"]
        assert list(cell.simulation.environment.means) == config["environment"]["means"]
