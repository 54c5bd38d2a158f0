"""The document of a fit to a table."""

from typing import TYPE_CHECKING

import numpy as np

from bayesridge._base.text import listed, show, show_beside
from bayesridge.draws.linear import LinearDraws
from bayesridge.evaluate.sensitivity import Sensitivity, conclusion_of, prior_sensitivity
from bayesridge.learners.exact.hierarchical import conditional
from bayesridge.learners.exact.prior_scale import is_flat
from bayesridge.posterior.likelihoods import Bernoulli
from bayesridge.reports.document import Document, Picture, Table
from bayesridge.workflows.fit import TableFit

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A mean of fewer rows than this tells much about each.
_CROWD = 5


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
    picture = Picture("Coefficients, and leave-one-out predictions", lambda: _draw(result, target))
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
    picture = Picture("The fit under a narrower or a wider prior", lambda: _draw_scales(found))
    return document._replace(
        conclusion=[*document.conclusion, conclusion_of(found)],
        tables=[*document.tables, table],
        pictures=[*document.pictures, picture],
    )


def _draw_scales(found: Sensitivity) -> "Figure":
    from matplotlib.figure import Figure

    from bayesridge import plots

    return plots.sensitivity(found, figure=Figure())


def _draw(result: TableFit, target: str) -> "Figure":
    from bayesridge import plots
    from bayesridge.plots.style import panels

    figure, (left, right) = panels(2)
    observed = result._observed
    plots.coefficients({"posterior": result.posterior}, ax=left)
    predicted = result._predicted
    known = ~np.isnan(predicted)
    plots.predicted_against_observed(predicted[known], observed[known], target=target, ax=right)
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
