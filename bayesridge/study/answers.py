"""What a paper takes from a study's results: the minimax learner, and a table of mean ± error."""

import re
from math import floor, isfinite, log10
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesridge._base import checks
from bayesridge._base.cells import cells_of, swept_along
from bayesridge.errors import InputError, warn
from bayesridge.study.metrics import ERRORS, METRICS

if TYPE_CHECKING:
    import xarray as xr


def minimax(results: "xr.Dataset", metric: str, *, regret: bool = False) -> pd.DataFrame:
    """Return the learner whose worst mean of a metric, over the truths, is least.

    It warns if the pick lies on the edge of its sweep. A learner with missing replicates is left
    out, with a warning, since its mean may flatter it.

    Parameters
    ----------
    results : xarray.Dataset
        The result of `run_study`, or a part of it such as ``results.sel(learner=[...])``.
    metric : str
        A metric that the study measured, of which less is better.
    regret : bool
        Whether to subtract, under each truth, the metric of the study's best learner there.

    Returns
    -------
    DataFrame
        A row for each ``n``, which is the index. The columns are ``learner``, its swept settings,
        ``worst_truth``, that truth's swept settings, ``value`` and ``se``. The error is that of the
        worst truth's mean, paired for a regret. It leaves out the choice among near ties.
    """
    cells = cells_of(results, metric, "missing", "mean").dropna(subset="missing")  # masked by where
    if metric in METRICS and metric.endswith(("coverage", "width", "gap")):
        raise InputError(f"Less {metric} is not better. Choose an error, such as {ERRORS[0]}.")
    partial = cells.loc[cells["missing"] > 0, "learner"].unique().tolist()
    if partial:
        warn(f"minimax leaves out learners with missing replicates: {', '.join(partial[:10])}.")
    found = {n: _pick(results, part, regret) for n, part in cells.groupby("n", sort=False)}
    table = pd.DataFrame.from_dict(found, "index").rename_axis("n")
    return table.dropna(axis="columns", how="all")


def _pick(results: "xr.Dataset", swept: pd.DataFrame, regret: bool) -> dict[str, Any]:
    n, metric = swept.iloc[0][["n", "metric"]]
    cells = swept[swept.groupby("learner")["missing"].transform("max") == 0]
    if cells.empty:
        raise InputError(f"No learner has {metric} in every replicate at n = {n}. See the notes.")
    # A learner that is left out can still be the best under a truth for which it lacks nothing.
    complete = swept[swept["missing"] == 0]
    best = complete.loc[complete.groupby("truth")["mean"].idxmin()].set_index("truth")
    losses = (
        cells["mean"] - cells["truth"].map(best["mean"]).astype(float) if regret else cells["mean"]
    )
    losses = losses.fillna(np.inf)
    place = losses[losses.groupby(cells["learner"], sort=False).idxmax()].idxmin()
    row, own = cells.loc[place], swept_along(results, "learner")
    whole = results.expand_dims(
        [d for d in ("truth", "n", "learner", "metric") if d not in results.dims]
    )
    cell = whole.sel(truth=row["truth"], n=n, metric=metric, learner=row["learner"])
    paired = (
        cell["difference_se"].sel(baseline=best.loc[row["truth"], "learner"]) if regret else None
    )
    for name in own:
        values = swept.loc[swept["learner_family"] == row["learner_family"], name].dropna()
        # Nothing lies beyond a penalty of 0.
        if values.nunique() > 1 and row[name] in (values.min() or np.nan, values.max()):
            warn(
                f"At n = {n} the minimax learner has {name} = {row[name]:g}, on the edge of the "
                "sweep, so a better one may lie beyond it. Widen the sweep to find out."
            )
    return {
        "learner": row["learner"],
        **row[own],
        "worst_truth": row["truth"],
        **row[swept_along(results, "truth")],
        "value": losses[place],
        "se": float(cell["se"] if paired is None else paired),
    }


class _PaperTable(pd.DataFrame):  # type: ignore[misc]
    """A frame whose LaTeX keeps names as text, and needs no package but booktabs."""

    @property
    def _constructor(self) -> type:
        return _PaperTable

    def to_latex(self, buf: Any = None, **options: Any) -> Any:
        if options.pop("escape", True) is False:
            return pd.DataFrame(self).to_latex(buf, escape=False, **options)
        cells = pd.DataFrame(self).rename(index=_as_latex, columns=_as_latex)
        labels = self.index.nlevels if options.get("index", True) else 0
        columns = "l" * labels + "r" * self.shape[1]
        options = {"multirow": False, "column_format": columns} | options
        return cells.map(_as_formula).to_latex(buf, escape=False, **options)


_LATEX = {mark: "\\" + mark for mark in "&%$#_{}"} | {
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"},
}


def _as_latex(text: object) -> str:
    return str(text).translate(str.maketrans(_LATEX))


def _as_formula(cell: object) -> str:
    found = re.fullmatch(r"(\(?-?[\d.]+(?: ± [\d.]+)?\)?)(?:e([-+]\d+))?( \(.*)?", str(cell))
    if found is None:
        return _as_latex(cell)
    number, power = found[1].replace("±", r"\pm"), found[2]
    scaled = number + (rf" \times 10^{{{int(power)}}}" if power else "")
    return f"${scaled}${_as_latex(found[3] or '')}"


def study_table(results: "xr.Dataset", metric: str, *, baseline: str | None = None) -> pd.DataFrame:
    """Return a metric as "mean ± standard error", both rounded to two digits of the error.

    Parameters
    ----------
    results : xarray.Dataset
        The result of `run_study`, or a part of it such as ``results.sel(n=[50])``.
    metric : str
        One of the metrics that the study measured.
    baseline : str, optional
        A learner to subtract from the others, replicate by replicate.

    Returns
    -------
    DataFrame
        Text, with a row for each truth and n, and a column for each learner. A cell says how many
        replicates it lacks. Its ``to_latex()`` escapes the names and sets the numbers as formulas.
    """
    if baseline is None:
        cells = cells_of(results, metric, "mean", "se", "missing")
    else:
        checks.choice("baseline", baseline, results["baseline"].to_numpy().tolist())
        paired = results.sel(baseline=baseline, drop=True)
        cells = cells_of(paired, metric, "difference", "difference_se", "missing")
        cells = cells.rename(columns={"difference": "mean", "difference_se": "se"})
        cells = cells[cells["learner"] != baseline]
    table: dict[str, dict[tuple[str, int], str]] = {}
    for row in cells.itertuples():
        cell = rounded(row.mean, row.se)
        if row.missing and not np.isnan(row.mean):
            cell += f" ({row.missing} missing)"
        table.setdefault(row.learner, {})[row.truth, row.n] = cell
    if not table:
        raise InputError("A difference needs a second learner. Leave out baseline.")
    return _PaperTable(table).rename_axis(["truth", "n"])


def rounded(mean: float, se: float) -> str:
    """Return a mean and its error down to the error's second digit."""
    if not isfinite(mean):
        return "n/a" if np.isnan(mean) else str(mean)
    # An exact result has an error of 0, or of rounding.
    if not isfinite(se) or se <= 1e-12 * abs(mean):
        return f"{mean:.4g}"
    last, first = floor(log10(float(f"{se:.1e}"))) - 1, floor(log10(max(abs(mean), se)))
    power = 0 if -4 <= first < 6 else first
    value, error = (
        f"{round(number, -last) / 10.0**power + 0.0:.{max(power - last, 0)}f}"
        for number in (mean, se)
    )
    return f"({value} ± {error})e{power:+d}" if power else f"{value} ± {error}"
