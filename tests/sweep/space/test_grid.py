import inspect

import pytest
import yaml
from commands import ROOT

import bandit
import sweep
from sweep import SweepError
from sweep.space.grid import expand


def values(key, *overrides, config_dir=None):
    return [cell.parameters.get(key) for cell in expand(overrides, config_dir).cells]


def ids(*overrides):
    return [cell.id for cell in expand(overrides).cells]


def test_the_default_is_two_algorithms_in_banditville():
    space = expand([])
    assert [(c.parameters["algorithm"], c.parameters["environment"], c.runs) for c in space.cells] == [
        ("ab_test", "banditville", 10_000),
        ("epsilon_greedy", "banditville", 10_000),
    ]
    assert space.options.out == "results/default"
    assert expand(["experiment=escooter"]).options.out == "results/escooter"


@pytest.mark.parametrize(
    ("key", "overrides", "expected"),
    [
        ("algorithm.epsilon", "algorithm=ab_test,epsilon_greedy algorithm.epsilon=0.01,0.1", [None, 0.01, 0.1]),
        ("algorithm.epsilon", "algorithm=ucb,epsilon_greedy algorithm.epsilon=0.3", [None, 0.3]),
        ("algorithm.c", "algorithm=ucb,kl_ucb ucb.c=1,2", [1, 2, 0]),
        ("algorithm.epsilon", "algorithm=epsilon_greedy algorithm.epsilon=range(0.1,0.4,0.1)", [0.1, 0.2, 0.3]),
        ("algorithm.c", "algorithm=ucb algorithm.c=sort(range(0.1,0.4,0.1),reverse=true)", [0.3, 0.2, 0.1]),
        ("algorithm.c", "algorithm=ucb algorithm.c=sort(choice(3,1,2))", [1, 2, 3]),
        ("algorithm.c", "algorithm=ucb algorithm.c=2,2.0", [2]),
        ("algorithm.c", "algorithm=ucb ++algorithm.c=float(1,2)", [1, 2]),
        ("algorithm.initial_value", "algorithm=optimistic_greedy ~algorithm.initial_value", [0]),
        ("algorithm", "algorithm=glob(ucb*,exclude=*tuned)", ["ucb"]),
        ("horizon", "algorithm=ucb horizon=1e4", [10_000]),
        ("horizon", "algorithm=ucb horizon=range(1e3,3e3,1e3)", [1000, 2000]),
        ("horizon", "algorithm=ucb +n=10,20 horizon=${n}", [10, 20]),
        ("environment.means", "algorithm=ucb environment.means=[0.1,0.2],[0.3,0.4]", [(0.1, 0.2), (0.3, 0.4)]),
        ("environment.means", "algorithm=ucb environment=website environment.means.1=0.06", [(0.04, 0.06)]),
        ("environment.arms", "algorithm=ucb environment=close_call,testbed environment.arms=2,3", [None, 2, 3]),
        ("environment.sd", "algorithm=ucb environment=testbed environment.relative_sd=0.5", [None]),
        ("environment.names", "algorithm=ucb environment.arms=2 environment.names=['<b>',7]", [("<b>", "7")]),
        ("algorithm", "experiment=banditville algorithm=ucb", ["ucb"]),
        ("algorithm", "+experiment=besson", ["thompson", "kl_ucb"]),
        ("environment.relative_sd", "experiment=escooter algorithm=gaussian_thompson", [0.5, 1]),
        ("horizon", "experiment=close_call algorithm=ucb horizon=5", [5]),
        (
            "horizon",
            "experiment=ab_or_bandit design=endless_bandit batch_size=50 days=7 environment.shuffle=false",
            [350],
        ),
        ("equal_arms", "algorithm=ab_test stopping=none,fixed", [False, False, True]),
    ],
)
def test_overrides(key, overrides, expected):
    assert values(key, *overrides.split()) == expected


def test_intervals_are_filled_evenly_and_more_samples_extend_fewer():
    axes = ["algorithm=ab_test,epsilon_greedy", "algorithm.epsilon=tag(log,interval(0.001,1))"]
    few, many = (values("algorithm.epsilon", *axes, f"samples={n}") for n in (9, 63))
    assert many[:10] == few
    assert few[0] is None
    decades = [sum(low <= value < 10 * low for value in many[1:]) for low in (0.001, 0.01, 0.1)]
    assert decades == [21, 21, 21]
    assert values("horizon", "algorithm=ucb", "horizon=int(interval(10,50))", "samples=3") == [30, 20, 40]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("algorithm.epsilon=0.1,1.5", r"algorithm\.epsilon: .*less than or equal to 1, got 1\.5"),
        ("environment.means=[0.5,1.2]", r"environment\.means: .*1\.2"),
        ("environment.means=[0.5,nan]", r"environment\.means: .*nan"),
        ("environment.means=[]", r"environment\.means: "),
        ("environment.arms=0", r"environment\.arms: "),
        ("environment.arms=1e6", r"environment\.arms: "),
        ("horizon=0", "horizon: "),
        ("horizon=1.5", "horizon: "),
        ("horizon=1e15", "horizon: "),
        ("runs=-1", "runs: "),
        ("runs=1e14", "runs: "),
        ("algorithm=thomson", "algorithm: .*Did you mean thompson"),
        ("experiment=escoter", "experiment: .*Did you mean escooter"),
        ("algorithm.epsilom=0.1", r"Did you mean algorithm\.epsilon"),
        ("algorithm=ucb algorithm.epsilon=0.1", r"algorithm\.epsilon: no cell has this key"),
        ("epsilon=0.1", r"Did you mean algorithm\.epsilon\?"),
        ("environment.path=test.csv", r"goes with environment=classification or observed or .*\. Valid: environment"),
        ("days=30", "goes with experiment=ab_or_bandit or personalise"),
        ("environment.means=[0.04, 0.05]", "write a list without spaces"),
        ("experiment=ab_or_bandit days=30 horizon=5000", "days: it only sets horizon"),
        ("horizn=5", "Did you mean horizon"),
        ("+unused=1,2", "unused: no cell"),
        ("executor=dask", "executor: "),
        ("out=a,b", "out: takes one value"),
        ("algorithm=thompson algorithm.alpha=2 environment=testbed", "Thompson needs rewards that are 0 or 1"),
        ("environment=observed", r"environment\.path: must be given"),
        ("environment=observed environment.path=missing.csv", r"environment\.path: .*missing\.csv"),
        ("algorithm.epsilon=interval(0,1)", "needs samples=N"),
        ("algorithm.epsilon=tag(log,interval(0,1)) samples=3", "above 0"),
        ("seed=range(0,1000000000000)", "the limit is 1,000,000"),
        ("seed=range(2000) horizon=range(1,2000)", "the limit is 1,000,000"),
        ("seed=range(5,1)", "has no values"),
        ("seed=[1", "cannot read the override"),
        ("horizon=${nothing}", "nothing"),
    ],
)
def test_bad_input_is_refused_by_name_and_nothing_is_written(overrides, message, tmp_path):
    with pytest.raises(SweepError, match=message):
        sweep.run(overrides.split())
    assert not list(tmp_path.iterdir())


def test_a_cell_is_identified_by_its_content_alone():
    [cell] = ids("algorithm=ucb", "algorithm.c=2")
    assert ids("algorithm=ab_test,ucb", "algorithm.c=1,2.0", "runs=7", "executor=ray", "curve_points=9")[2] == cell
    changes = "algorithm.c=3", "seed=1", "horizon=9", "environment.arms=4", "batch_size=2", "runs_per_instance=2"
    assert len({cell, *(ids("algorithm=ucb", "algorithm.c=2", change)[0] for change in changes)}) == 7


def test_paths_are_taken_as_typed():
    assert expand(["out=résultats (2)/007"]).options.out == "résultats (2)/007"
    assert expand(["out=s3://bucket/study?region=x"]).options.out == "s3://bucket/study?region=x"


def test_a_users_config_wins_over_the_built_in_one_and_says_so(write):
    write("conf/algorithm/ucb.yaml", "_target_: bandit.UCB\nc: 9")
    space = expand(["algorithm=ucb"], "conf")
    assert space.cells[0].parameters["algorithm.c"] == 9
    assert "algorithm=ucb is your file" in space.notes[0]
    write("other/algorithm/ucb.yml", "_target_: bandit.UCB\nc: 9")
    with pytest.raises(SweepError, match="would be ignored"):
        expand(["algorithm=ucb"], "other")
    write("conf/config.yaml", "horizon: 5")
    with pytest.raises(SweepError, match="would hide"):
        expand([], "conf")


def test_an_experiments_values_go_to_the_options_that_have_them(write):
    write("conf/experiment/a.yaml", "# @package _global_\nhorizon: 7\nalgorithm:\n  epsilon: 0.4")
    write("conf/experiment/b.yaml", "# @package _global_\ndefaults:\n  - override /algorithm: ucb")
    assert values("algorithm.epsilon", "experiment=a", config_dir="conf") == [None, 0.4]
    assert values("horizon", "experiment=a,b", config_dir="conf") == [7, 7, 1000]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("experiment", "# @package _global_\nhorizn: 7", "Did you mean horizon"),
        ("experiment", "horizon: 7", "@package _global_"),
        ("experiment", "# @package _global_\nalgorithm:\n  epsilom: 0.4", "epsilom"),
        ("experiment", "# @package _global_\nhydra:\n  sweeper:\n    params:\n      algorithm.c: 1,2", r"algorithm\.c"),
        ("algorithm", "_target_: bandit.UCB\nepsilon: 0.1", r"algorithm\.epsilon in algorithm=mine"),
        ("algorithm", "_target_: bandit.Nothing", "cannot load"),
        ("algorithm", "_target_: bandit.Bernoulli\narms: 2", "should give a bandit.Algorithm"),
        ("algorithm", "c: 1", "needs a _target_"),
        ("algorithm", "c: [1", "mine"),
    ],
)
def test_mistakes_in_a_users_config_are_named(write, name, text, message):
    write(f"conf/{name}/mine.yaml", text)
    with pytest.raises(SweepError, match=message):
        expand(["algorithm=mine,epsilon_greedy" if name == "algorithm" else "experiment=mine"], "conf")


@pytest.mark.parametrize("path", sorted((ROOT / "conf/experiment").glob("*.yaml")), ids=lambda path: path.stem)
def test_every_study_expands(path):
    assert expand([f"experiment={path.stem}"]).cells


def test_every_algorithm_has_a_config_with_its_own_defaults():
    configs = [yaml.safe_load(path.read_text()) for path in (ROOT / "conf/algorithm").glob("*.yaml")]
    configs = [{key: config[key] for key in config.keys() - {"defaults", "inner"}} for config in configs]
    for name, cls in inspect.getmembers(bandit, inspect.isclass):
        is_built_in = cls.__module__.startswith("bandit.algorithms") and cls is not bandit.RidgeRegression  # a base
        if issubclass(cls, bandit.Algorithm) and is_built_in:
            plain = {key: value for key, value in cls().parameters().items() if key != "inner"}  # a defaults list's
            assert {"_target_": f"bandit.{name}"} | plain in configs


def test_a_glob_leaves_out_what_does_not_fit_but_a_name_is_refused():
    space = expand(["algorithm=glob([ucb,kl_ucb])", "environment=testbed,banditville"])
    pairs = {(cell.parameters["algorithm"], cell.parameters["environment"]) for cell in space.cells}
    assert pairs == {("ucb", "testbed"), ("ucb", "banditville"), ("kl_ucb", "banditville")}
    assert space.notes == ["The glob leaves out what does not fit: kl_ucb with environment=testbed."]
    for algorithms in "ucb,kl_ucb", "glob(kl_ucb)":
        with pytest.raises(SweepError, match="KLUCB needs rewards"):
            expand([f"algorithm={algorithms}", "environment=testbed"])
    with pytest.raises(SweepError, match=r"algorithm\.c"):
        expand(["algorithm=glob([ucb,kl_ucb])", "algorithm.c=-1"])


@pytest.mark.parametrize("others", ["environment=banditville", "environment=testbed", "stopping=peeking"])
def test_a_glob_of_all_algorithms_works(others):
    assert "ucb" in {cell.parameters["algorithm"] for cell in expand(["algorithm=glob(*)", others]).cells}
