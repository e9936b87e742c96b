"""A comparison as files: tidy tables, images, and one page that needs nothing else."""

from __future__ import annotations

import base64
import io
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np
import pandas as pd

from fewask.experiments import statistics
from fewask.experiments.plots import curves_figure, ranks_figure, save_figure
from fewask.experiments.savings import SAVING_STEPS
from fewask.experiments.statistics import BASELINE, PAIR, REFERENCES
from fewask.formats.tables import write_table
from fewask.quality.metrics import METRICS

if TYPE_CHECKING:
    from fewask.experiments.comparison import Comparison

_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": "$<$", ">": "$>$"}
    | {"±": r"$\pm$", "×": r"$\times$", "≥": r"$\geq$", "–": "--"}
)


@dataclass(frozen=True)
class Table:
    """cells: text, with a row a strategy. best: where a cell is its column's best."""

    cells: pd.DataFrame
    best: pd.DataFrame

    def rows(self) -> list[tuple[str, list[tuple[str, bool]]]]:
        best = self.best.reindex_like(self.cells).eq(True)
        return [(str(name), list(zip(row, best.loc[name], strict=True))) for name, row in self.cells.iterrows()]

    def latex(self) -> str:
        """A `tabular` for the booktabs package."""
        head = " & ".join(str(name).translate(_LATEX) for name in [self.cells.index.name, *self.cells])
        lines = [rf"\begin{{tabular}}{{l{'r' * self.cells.shape[1]}}}", r"\toprule", rf"{head} \\", r"\midrule"]
        for name, row in self.rows():
            cells = (rf"\textbf{{{text.translate(_LATEX)}}}" if best else text.translate(_LATEX) for text, best in row)
            lines.append(" & ".join([name.translate(_LATEX), *cells]) + r" \\")
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


def write_report(comparison: Comparison, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    curves, metric, protocol = comparison.curves, comparison.metric, comparison.protocol
    every_curve = pd.concat([comparison.runs, curves[curves["strategy"] == BASELINE]])
    for name, table in {"curves": every_curve, "summary": comparison.summary, "tests": comparison.tests}.items():
        write_table(table, folder / f"{name}.csv")
    found = tables(comparison)
    order = found["overview"].cells.index
    own = {"answers": "answers", "items": "items_read"}.get(protocol.unit, "cost")
    axes = [own, *(axis for axis in ("answers", "items_read") if (curves[axis] != curves[own]).any())]
    figures = {axis: curves_figure(curves, order, metric, axis) for axis in axes}
    for suffix in ("png", "pdf"):
        save_figure(figures[own], folder / f"curves.{suffix}")
    ranks, friedman = statistics.mean_ranks(comparison.summary, metric), statistics.friedman(comparison.summary)
    chart = ranks_figure(ranks, friedman[1] if friedman else None) if len(ranks) else None
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("fewask.experiments", "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = pages.get_template("report.html.jinja").render(
        comparison=comparison,
        protocol=protocol,
        metric=METRICS[metric],
        seeds=curves["seed"].nunique(),
        figures={axis: _embedded(figure) for axis, figure in figures.items()},
        ranks=chart and _embedded(chart),
        friedman=friedman,
        tables=found,
        pairs=[name.removeprefix(PAIR) for name in comparison.runs["strategy"].unique() if name.startswith(PAIR)],
        saving_steps=", ".join(f"{step:.0%}" for step in SAVING_STEPS),
        version=version("fewask"),
    )
    (folder / "report.html").write_text(page, encoding="utf-8")


def tables(comparison: Comparison) -> dict[str, Table]:
    """The report's tables by name. Strategies stand in the order of their mean rank."""
    summary, sign = comparison.summary, statistics.sign(comparison.metric)
    ranks = statistics.mean_ranks(summary, comparison.metric)
    order = pd.Index(dict.fromkeys([*ranks.index, *summary["strategy"]]), name="Strategy")

    def grid(column: str) -> pd.DataFrame:
        return summary.pivot(index="strategy", columns="set", values=column).reindex(
            order, columns=comparison.sets.index
        )

    learners = (
        summary.groupby("strategy")["learner"].first().mask(lambda names: names.index == BASELINE, "best of several")
    )
    overview = {"Learner": learners, "Mean rank": _text(ranks.reindex(order), "{:.2f}")}
    merits, found = {"Mean rank": -ranks}, {}
    for name in ("area", "final"):
        cells = _text(grid(name), "{:.3f}") + grid(f"{name}_interval").map(" ± {:.3f}".format).replace(" ± nan", "")
        found[name] = Table(cells, _best(sign * grid(name)))
        title, means = f"Mean {name}", grid(name).dropna(axis=1, how="all").mean(axis=1, skipna=False)
        overview[title], merits[title] = _text(means, "{:.3f}"), sign * means
    for key, reference in REFERENCES.items():
        if reference in order:
            savings, bounded = grid(f"saving_over_{key}"), grid(f"saving_over_{key}_is_lower_bound").eq(True)
            savings["All"], bounded["All"] = np.exp(np.log(savings).mean(axis=1, skipna=False)), bounded.any(axis=1)
            cells = bounded.map({True: "≥ ", False: ""}.get).where(savings.notna(), "") + _text(savings, "{:.2f}×")
            found[key] = Table(cells.drop(reference), _best(savings))
            overview[f"Saving over {key}"], merits[f"Saving over {key}"] = cells["All"], savings["All"]
    found["overview"] = Table(pd.DataFrame(overview).reindex(order), _best(pd.DataFrame(merits)))
    found["seconds"] = Table(_text(grid("seconds"), "{:.1f}"), pd.DataFrame())
    return found | {"tests": _tests(comparison.tests, order), "sets": _sets(comparison.sets)}


def _tests(tests: pd.DataFrame, order: pd.Index) -> Table:
    """Each strategy against the leader and against the references."""
    rivals = [name for name in dict.fromkeys([order[0], *REFERENCES.values()]) if name in order]
    cells, clear = pd.DataFrame("–", order, rivals), pd.DataFrame(False, order, rivals)
    for test in tests.itertuples():
        p = "p < 0.001" if test.p_holm < 0.001 else f"p = {test.p_holm:.3f}"
        for row, column, wins, losses in (
            (test.better, test.worse, test.wins, test.losses),
            (test.worse, test.better, test.losses, test.wins),
        ):
            if column in rivals:
                cells.loc[row, column] = f"{wins} / {test.ties} / {losses}, {p}"
                clear.loc[row, column] = bool(test.p_holm < 0.05)
    return Table(cells.add_prefix("Against "), clear.add_prefix("Against "))


def _sets(sets: pd.DataFrame) -> Table:
    cells = sets.drop(columns="split").map("{:,.10g}".format).assign(split=sets["split"])
    titles = {"pool": "Pool items", "test": "Test items", "full_cost": "Full cost", "start": "Start items"}
    cells = cells.rename(columns=lambda name: titles.get(name, name.capitalize()))
    return Table(cells.rename_axis("Set"), pd.DataFrame())


def _text(values: Any, pattern: str) -> Any:
    return values.map(lambda value: "–" if pd.isna(value) else pattern.format(value))


def _best(values: pd.DataFrame) -> pd.DataFrame:
    return values.eq(values.max())


def _embedded(figure: Any) -> str:
    save_figure(figure, image := io.BytesIO(), "svg")
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
