"""Fit a table."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesridge._base.arrays import Array
from bayesridge._base.text import printable_lines, show
from bayesridge.errors import warn
from bayesridge.learners.exact import ExactPosterior
from bayesridge.learners.hierarchical import conditional
from bayesridge.posterior.coefficients import training_rows
from bayesridge.posterior.contrast import Contrast
from bayesridge.reports.html import fragment
from bayesridge.tables.encode.describe import name_rows, row_labels
from bayesridge.tables.encode.encoding import FEW_ROWS
from bayesridge.tables.encode.formula_design import design_of
from bayesridge.tables.frame import Table
from bayesridge.workflows.table_model import Priors, table_model

_INFLUENTIAL_ROWS = 5
_HIGH_LEVERAGE = 0.9


@dataclass(frozen=True, eq=False, repr=False)
class TableFit:
    """The posterior that `fit_table` fits to a table, with its leave-one-out checks.

    Attributes
    ----------
    posterior : an exact posterior
        The posterior in the table's units. It carries its ``encoding``, for `predict_table` and
        `save`.
    rows, dropped_rows : int
        The numbers of rows that were fitted, and that were dropped for a missing cell.
    index : Index
        The table's labels of the rows that were fitted.
    formula, prior : str
        The model, and its prior over the slopes in words.
    caveat : str
        Which intervals are the prior's, if the rows cannot determine some coefficients.
    notices : list of str
        Sentences on what became of the table's rows and columns.
    loo_rmse, loo_log_loss : float
        The exact leave-one-out errors, with the penalty and the scaling held fixed. Under weak or
        named priors, the RMSE holds an unknown noise sd fixed too.
    influential : DataFrame
        The five rows whose removal would move the fit most, by Cook's distance.
    """

    posterior: ExactPosterior
    rows: int
    dropped_rows: int
    index: pd.Index
    formula: str
    prior: str
    caveat: str
    notices: list[str]
    loo_rmse: float
    loo_log_loss: float
    influential: pd.DataFrame
    _observed: Array
    _category_sizes: Mapping[str, int]

    def contrast(self, weights: Mapping[str, float]) -> Contrast:
        """Return the posterior of a weighted sum of the coefficients, such as a difference.

        Parameters
        ----------
        weights : dict
            The weight of each coefficient by name. One that is not named has weight 0.

        Returns
        -------
        Contrast
            It has ``mean``, ``sd``, ``interval(level)`` and ``probability_positive``.
        """
        return self.posterior.contrast(weights)

    def without_rows(self) -> ExactPosterior:
        """Return the posterior without its rows, to `save` and share."""
        light, rows = self.posterior.without_rows(), training_rows(self.posterior)
        if rows is not None:
            light.encoding = light.encoding.with_ranges(rows.X)
        return light

    def _repr_html_(self) -> str:
        from bayesridge.workflows.fit_document import fit_document

        return fragment(fit_document(self, self.posterior.encoding.target, 0.9), self.notices)

    def to_dict(self, level: float = 0.9) -> dict[str, Any]:
        """Return the result as plain values, for the command's ``--json``.

        Parameters
        ----------
        level : float
            The probability of each coefficient's interval.

        Returns
        -------
        dict
            The keys are formula, prior, caveat, coef, level, noise_sd, penalty, loo and
            influential_rows.
        """
        return {
            "formula": self.formula,
            "prior": self.prior,
            "caveat": self.caveat or None,
            "coef": self.posterior.summary(level).to_dict("index"),
            "level": level,
            "noise_sd": self.posterior.noise_sd,
            "penalty": getattr(self.posterior.model, "penalty", None),
            "loo": {"rmse": self.loo_rmse, "log_loss": self.loo_log_loss},
            "influential_rows": self.influential.reset_index().to_dict("records"),
        }

    def __repr__(self) -> str:
        error = f"Leave-one-out RMSE {show(self.loo_rmse)} on {self.rows} rows"
        model = [f"Model: {self.formula}", f"Prior: {self.prior}."]
        lines = [self.caveat, *model, str(self.posterior), error, *self.notices]
        return printable_lines("\n".join(filter(None, lines)))


def fit_table(
    table: Table,
    target: str,
    *,
    drop: Iterable[str] = (),
    prior_sd: float | None = None,
    noise_sd: float | None = None,
    missing_category: bool = False,
    priors: Priors = None,
) -> TableFit:
    """Encode a table and fit it with an intercept and standardised features.

    By default the prior is weakly informative, so each interval is close to that of least squares.
    With no more rows than coefficients the slopes are shrunk instead, and the result says so first.
    Rows with a missing target or feature are dropped.

    Parameters
    ----------
    table : DataFrame or path
        The data, such as `read_table` returns, or a file for it to read.
    target : str
        The numeric column to predict from all the others, or a formula such as
        ``"log(mass) ~ species * length"``.
    drop : list of str
        The columns to leave out.
    prior_sd : float, optional
        The prior sd of the effect of moving a column by one of its own sds.
    noise_sd : float, optional
        The known sd of the noise, in the target's units. Give both sds or neither.
    missing_category : bool
        Whether the missing cells of a text column are a category, so that their rows are kept.
    priors : dict, "flat" or "shrink", optional
        The mean and sd of some coefficients by name, in the data's units. The others get
        ``prior_sd`` or else the weak prior, and ``noise_sd`` may be given or not. "flat" gives
        least squares with its classical intervals. "shrink" fits one scale to all the slopes, by
        `EmpiricalBayes`, which is better for prediction and worse for a single effect.

    Returns
    -------
    TableFit
        The posterior, its leave-one-out errors and the most influential rows.

    Examples
    --------
    >>> table = pd.DataFrame({"kind": list("ababab"), "y": [1.0, 3.1, 1.2, 2.9, 0.8, 3.0]})
    >>> fit_table(table, "y").posterior.names
    ('intercept', 'kind=b')
    """
    design = design_of(table, target, drop, missing_category)
    choice = table_model(design, prior_sd, noise_sd, priors)
    posterior = choice.model.fit(design.X, design.y)
    posterior.encoding = design.encoding
    conjugate = conditional(posterior)
    residuals, leverages = conjugate.loo_residuals(), conjugate.leverages()
    _warn_of_leverage(leverages, design.X.index)
    distance = np.square(residuals / posterior.noise_sd) * leverages / leverages.sum()
    lone, notices = np.isnan(residuals), list(design.notices)
    if lone.any():
        notices.append(
            f"Nothing else predicts {name_rows(design.X.index, lone)}, so the leave-one-out errors "
            "are those of the other rows."
        )
    worst = np.argsort(-distance, kind="stable")[: min(_INFLUENTIAL_ROWS, int(np.sum(~lone)))]
    observed = design.y.to_numpy()[worst]
    influential = {
        "observed": observed,
        "predicted_without_it": observed - residuals[worst],
        "leverage": leverages[worst],
        "cooks_distance": distance[worst],
    }
    return TableFit(
        posterior=posterior,
        rows=len(design.y),
        dropped_rows=design.dropped_rows,
        index=design.X.index,
        formula=design.encoding.as_formula,
        prior=choice.prior,
        caveat=choice.caveat,
        notices=notices,
        loo_rmse=float(np.sqrt(np.mean(residuals[~lone] ** 2))),
        loo_log_loss=float(-posterior.loo()[~lone].mean()),
        influential=pd.DataFrame(influential, index=row_labels(design.X.index[worst])),
        _observed=design.y.to_numpy(),
        _category_sizes=design.category_sizes,
    )


def _warn_of_leverage(leverages: Array, index: pd.Index) -> None:
    # In a handful of rows, or about as many as features, a leverage near 1 is nothing unusual.
    high = (leverages > _HIGH_LEVERAGE) & (3 * (1 - leverages) < 1 - np.median(leverages))
    if high.any() and len(index) >= FEW_ROWS:
        warn(
            f"The leverage is near 1 in {name_rows(index, high)}, so one row alone decides a part "
            "of the fit. Check for a total, a slip of the pen, or a category with a single row."
        )
