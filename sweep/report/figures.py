"""Chooses the plots that suit a problem, and draws them as images for the report."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import matplotlib
import pandas as pd

from sweep.analysis import plots
from sweep.analysis.arms import arms
from sweep.analysis.curves import curves
from sweep.analysis.directions import ranked
from sweep.analysis.labels import as_typed, differing
from sweep.analysis.selection import Selection
from sweep.analysis.spread import instances, regret_quantiles
from sweep.analysis.style import PrintFigure
from sweep.analysis.tables import heading
from sweep.report.views import is_lower_better

MOST_LINES = 8
MOST_ARMS = 12
MOST_HEAT_MAPS = 3
FEW = 3


class Image(NamedTuple):
    caption: str
    source: str


def image(caption: str, plot: Callable[..., Any], *arguments: Any) -> Image:
    """An SVG whose text is left to the browser, which has letters that matplotlib's font lacks."""
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "report"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = PrintFigure((6.2, 3.7))
        file = io.BytesIO()
        plot(*arguments, ax=figure.subplots())
        figure.savefig(file, format="svg", bbox_inches="tight", metadata={"Date": None})
    return Image(caption, f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}")


def of_summary(problem: Selection, table: pd.DataFrame) -> Iterator[Image]:
    """The trade-off between the problem's two aims, and the rules' own metrics."""
    if problem.identifies:
        caption = "Errors against the pulls used"
        x, y = "pulls_needed", "error_rate"
    else:
        aim = "Keeping it low" if is_lower_better(problem) else "Earning"
        caption = f"{aim} against finding the best arm"
        x = "correct"
        y = "reward_per_step" if problem.is_recorded else "reward"
    if len(table.dropna(subset=[x, y])) > 1:
        yield image(caption, plots.trade_off, table, x, y)
    for name in problem.own_metrics[:FEW]:
        if len(rows := ranked(table, problem.merit).dropna(subset=name)) > 1:
            yield image(f"Mean {heading(name)} in a run", plots.ranking, rows[:MOST_LINES], name)


def of_parameters(table: pd.DataFrame, metric: str) -> Iterator[Image]:
    """A study of the algorithms with one varying number, and a heat map of each with two varying parameters."""
    studied, maps = [], 0
    for name, rows in table.groupby("algorithm", sort=False, observed=True):
        keys = differing(rows)
        if len(keys) == 1 and keys[0].startswith("algorithm.") and plots.is_numeric(rows[keys[0]]):
            if rows[keys[0]].nunique() > 2:
                studied.append(rows)
        elif maps < MOST_HEAT_MAPS and _fills_a_plane(rows, keys):
            maps += 1
            yield image(f"{name}: {heading(metric)} by two parameters", plots.heat_map, rows, *keys, metric)
    if studied:
        yield image("Each algorithm along its parameter", plots.parameter_study, pd.concat(studied), None, metric)


def _fills_a_plane(table: pd.DataFrame, keys: list[str]) -> bool:
    return len(keys) == 2 and table[keys].notna().all(axis=None) and not table.duplicated(keys).any()


def across_problems(table: pd.DataFrame, metric: str) -> Iterator[Image]:
    """Where the problems differ in one number."""
    table = table.dropna(subset=metric)
    keys = as_typed(table, [key for key in differing(table) if not key.startswith(("algorithm", "stopping"))])
    if (
        len(keys) == 1
        and keys[0] not in ("seed", "generation")
        and plots.is_numeric(table[keys[0]])
        and table[keys[0]].nunique() > 2
    ):
        if table.label.nunique() <= MOST_LINES:
            yield image(f"Each algorithm as {keys[0]} changes", plots.parameter_study, table, keys[0], metric)
        elif _fills_a_plane(table, both := as_typed(table, differing(table))):
            yield image(f"{heading(metric).capitalize()} by two parameters", plots.heat_map, table, *both, metric)


def leading(problem: Selection, table: pd.DataFrame, most: int = MOST_LINES) -> Selection:
    """The cells that plots of runs show. Of too many, each algorithm's best, and second bests only to make a few."""
    table = ranked(table, problem.merit)
    count = len(table) if len(table) <= most else min(max(table.algorithm.nunique(), FEW), most)
    turn = table.groupby("algorithm", observed=True).cumcount()
    return problem.only(table.cell_id[turn.sort_values(kind="stable").index[:count]])


def of_runs(shown: Selection, table: pd.DataFrame) -> Iterator[Image]:
    cell, over_time = shown.cells.iloc[0], curves(shown)
    table = table[table.cell_id.isin(list(shown.rows))]
    known = set() if shown.identifies else set(over_time.metric[over_time.value.notna()])
    where = ", on this file" if shown.is_recorded else ""
    if "cumulative_regret" in known:
        yield image(f"Regret so far{where}", plots.curves, over_time, "cumulative_regret")
    if "reward" in known and cell.drawn and cell.rewards == "real":  # as in the textbooks' testbeds
        yield image("Mean reward at each step", plots.curves, over_time, "reward")
    if "best_arm_rate" in known:
        yield image(f"How often the best arm is pulled{where}", plots.curves, over_time, "best_arm_rate")
    has_regret = table.regret.notna().any()
    if has_regret and table.runs.max() > 1:
        caption = f"The spread of regret{where}, down to the rare bad runs"
        yield image(caption, plots.regret_distribution, regret_quantiles(shown))
    if has_regret and cell.cluster_size > 1:
        metric = "optimality" if table.optimality.notna().any() else "regret"
        yield image("Each instance, and the mean of all", plots.instances, instances(shown, metric), table)
    same_arms = not cell.drawn or cell.arm_names or table.units.max() == 1
    if same_arms and cell.arms <= MOST_ARMS and not shown.has_stopping and table.correct.notna().any():
        by_arm = arms(leading(shown, table, FEW), None)
        yield image("Which arm looks best at the end", plots.recommended_arms, by_arm)
        yield image("Final estimates, averaged over the runs that tried the arm", plots.estimates, by_arm)
        first = ranked(table, shown.merit).iloc[0]
        if known and (own := over_time[over_time.cell_id == first.cell_id]).value.notna().any():
            yield image(f"Where {first.label} sends its pulls", plots.arm_shares, own)
