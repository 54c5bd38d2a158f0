"""The result of a fit to a table, and its document."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesridge._base.arrays import Array
from bayesridge._base.copies import replaced
from bayesridge._base.text import listed, printable_lines, show, show_beside
from bayesridge.draws.linear import LinearDraws
from bayesridge.evaluate.sensitivity import conclusion_of, prior_sensitivity
from bayesridge.learners.exact.hierarchical import conditional
from bayesridge.learners.exact.prior_scale import is_flat
from bayesridge.posterior.coefficients import coefficient_table, training_rows
from bayesridge.posterior.likelihoods import Bernoulli
from bayesridge.posterior.protocols import PosteriorHolder
from bayesridge.reports.document import Document, Picture, Table
from bayesridge.reports.html import fragment
from bayesridge.reports.verdicts import draw_scales

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A mean of fewer rows than this tells much about each.
_CROWD = 5
_FAMILIES = {
    "two classes": ("bernoulli", "logistic regression, with coefficients in log-odds"),
    "counts": ("poisson", "Poisson regression, with coefficients in log rates"),
}


@dataclass(frozen=True, eq=False, repr=False)
class TableFit(PosteriorHolder):
    """The posterior that `fit_table` fits to a table, with its leave-one-out checks.

    It has the methods of its ``posterior``, and is taken wherever that is.

    Attributes
    ----------
    posterior : an exact posterior, or Draws
        The posterior in the table's units. It carries its ``encoding``, for `predict_table` and
        `save`.
    rows, dropped_rows : int
        The numbers of rows that were fitted, and that were dropped.
    index : Index
        The table's labels of the rows that were fitted.
    formula, prior : str
        The model, and its prior over the slopes in words.
    caveat : str
        What to know first: that the model does not fit, or which intervals are the prior's.
    notices : list of str
        Sentences on what became of the table's rows and columns.
    loo_rmse, loo_log_loss : float
        The leave-one-out errors, with the prior held fixed. They are exact for Gaussian noise,
        whose sd the RMSE holds fixed too under weak or named priors.
    influential : DataFrame
        The five rows whose removal would move the fit most, by Cook's distance.
    """

    posterior: Any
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
    _predicted: Array
    _category_sizes: Mapping[str, int]

    def without_rows(self) -> Any:
        """Return the posterior without its rows, to `save` and share."""
        light, rows = self.posterior.without_rows(), training_rows(self.posterior)
        return (
            light if rows is None else replaced(light, encoding=light.encoding.with_ranges(rows.X))
        )

    @property
    def _scored(self) -> int:
        """The number of rows that have a leave-one-out value."""
        return int(np.sum(~np.isnan(self._predicted)))

    @property
    def _family(self) -> tuple[str, str]:
        """The likelihood's name, and the kind of regression in words."""
        likelihood = self.posterior.likelihood
        if likelihood.discrete:
            return _FAMILIES[likelihood.support]
        if isinstance(self.posterior, LinearDraws):
            return "student_t", f"{likelihood} noise"
        return "gaussian", "Gaussian noise"

    def _repr_html_(self) -> str:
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
            The keys are formula, likelihood, prior, caveat, coef, level, noise_sd, penalty, loo and
            influential_rows.
        """
        return {
            "formula": self.formula,
            "likelihood": self._family[0],
            "prior": self.prior,
            "caveat": self.caveat or None,
            "coef": self.posterior.summary(level).to_dict("index"),
            "level": level,
            "noise_sd": self.posterior.noise_sd,
            "penalty": getattr(getattr(self.posterior, "model", None), "penalty", None),
            "loo": {"rmse": self.loo_rmse, "log_loss": self.loo_log_loss, "rows": self._scored},
            "influential_rows": self.influential.reset_index().to_dict("records"),
        }

    def __repr__(self) -> str:
        error = f"Leave-one-out RMSE {show(self.loo_rmse)} on {self._scored} rows"
        model = [f"Model: {self.formula}; {self._family[1]}.", f"Prior: {self.prior}."]
        lines = [self.caveat, *model, coefficient_table(self.posterior), error, *self.notices]
        return printable_lines("\n".join(filter(None, lines)))


def fit_document(result: TableFit, title: str, level: float) -> Document:
    posterior, target = result.posterior, result.posterior.encoding.target
    summary = posterior.summary(level)
    clear = ((summary["lower"] > 0) | (summary["upper"] < 0))[list(posterior.features)]
    intervals = (
        f"The {100 * level:g}% interval excludes 0 for {clear.sum()} of {len(clear)} coefficients, "
        "apart from the intercept."
    )
    if isinstance(posterior, LinearDraws):
        conclusion = [_of_draws(result), intervals]
    else:
        conclusion = [_of_error(result), f"{intervals} The noise sd is {show(posterior.noise_sd)}."]
    if result.caveat:
        conclusion.insert(0, result.caveat)
    coefficients = Table(
        "Coefficients, in the file's units",
        ["", "mean", "sd", f"{50 * (1 - level):.4g}%", f"{50 * (1 + level):.4g}%"],
        [[name, *(show_beside(v, row["sd"]) for v in row)] for name, row in summary.iterrows()],
        f"Model: {result.formula}; {result._family[1]}. Prior: {result.prior}.",
    )
    influential = Table(
        "Most influential rows",
        ["row", "observed", "predicted without it", "leverage", "Cook's distance"],
        [[str(row), *map(show, values)] for row, *values in result.influential.itertuples()],
    )
    picture = Picture(
        "Coefficients, and leave-one-out predictions", lambda: _draw(result, target, level)
    )
    checks = Picture("Residuals, and whether the intervals are right", lambda: _draw_checks(result))
    return Document(title, conclusion, [coefficients, influential], [picture, checks])


def _of_error(result: TableFit) -> str:
    target = result.posterior.encoding.target
    return (
        f"From {result._scored} rows, the model predicts a left-out {target} with a typical "
        f"error of {show(result.loo_rmse)} (leave-one-out RMSE). The sd of {target} itself is "
        f"{show(result._observed.std(ddof=1))}."
    )


def _of_draws(result: TableFit) -> str:
    loss = f"Its log loss is {show(result.loo_log_loss, 3)} nats a row."
    if result.posterior.likelihood != Bernoulli():
        return f"{_of_error(result)} {loss}"
    known, share = ~np.isnan(result._predicted), result._observed.mean()
    wrong = np.mean((result._predicted > 0.5)[known] != result._observed[known])
    return (
        f"From {result._scored} rows, the model misclassifies {wrong:.1%} of the rows that are "
        f"left out, and always guessing the larger class {min(share, 1 - share):.1%}. {loss}"
    )


def with_sensitivity(document: Document, result: TableFit) -> Document:
    """Return the document with what the fit owes to its prior, if that can be measured."""
    posterior = result.posterior
    if not isinstance(posterior, LinearDraws):
        posterior = conditional(posterior)
        if is_flat(posterior):
            return document
    if not posterior.features or not np.isfinite(posterior.sd).all():
        return document
    found = prior_sensitivity(posterior)
    columns = found.summary()[["mean", "mean_if_weaker", "sd", "sd_if_weaker", "prior_share"]]
    table = Table(
        "Sensitivity to the prior",
        ["", "mean", "if weaker", "sd", "if weaker", "prior's share"],
        [[name, *map(show, row[:4]), f"{row[4]:z.0%}"] for name, *row in columns.itertuples()],
        "The weaker prior has half the precision. The share is that of the posterior's precision.",
    )
    picture = Picture("The fit under a narrower or a wider prior", lambda: draw_scales(found))
    return document._replace(
        conclusion=[*document.conclusion, conclusion_of(found)],
        tables=[*document.tables, table],
        pictures=[*document.pictures, picture],
    )


def _draw(result: TableFit, target: str, level: float) -> "Figure":
    from bayesridge import plots
    from bayesridge.plots.style import panels

    figure, (left, right) = panels(2)
    observed = result._observed
    plots.coefficients(result.posterior, level=level, ax=left)
    predicted = result._predicted
    known = ~np.isnan(predicted)
    is_classifier = result.posterior.likelihood == Bernoulli()
    draw = plots.calibration_curve if is_classifier else plots.predicted_against_observed
    draw(predicted[known], observed[known], target=target, ax=right)
    return figure


def _draw_checks(result: TableFit) -> "Figure":
    from bayesridge import plots
    from bayesridge.plots.style import panels

    figure, (left, right) = panels(2)
    plots.residuals(result, ax=left)
    plots.loo_pit(result, ax=right)
    return figure


def disclosure(result: TableFit) -> str:
    """Return what a fit without its rows holds, and what that still tells about single rows."""
    is_drawn = isinstance(result.posterior, LinearDraws)
    held = "draws of the coefficients" if is_drawn else "the rows' means and covariances"
    words = f"{held}. They are no guarantee of privacy"
    if result.rows < _CROWD * len(result.posterior.names):
        return f"{words}: with so few rows for each column, they tell much about single rows."
    rare = [name for name, count in result._category_sizes.items() if count < _CROWD]
    if rare:
        return f"{words}: these categories have too few rows to hide one: {listed(rare)}."
    return f"{words}."
