"""Fit a table."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesridge._base.arrays import Array, Seed
from bayesridge._base.copies import replaced
from bayesridge._base.text import listed
from bayesridge.draws.linear import LinearDraws
from bayesridge.errors import ImproperPosteriorError, warn
from bayesridge.evaluate.left_out import LeftOut, left_out
from bayesridge.evaluate.sensitivity import prior_sensitivity
from bayesridge.learners.exact.hierarchical import HierarchicalModel
from bayesridge.posterior.likelihoods import Bernoulli
from bayesridge.posterior.likelihoods.base import Fittable
from bayesridge.posterior.misfit import warn_of_misfit
from bayesridge.reports.fit import TableFit
from bayesridge.tables.encode.column_design import TableDesign
from bayesridge.tables.encode.describe import name_rows, row_labels
from bayesridge.tables.encode.design import make_design
from bayesridge.tables.encode.encoding import FEW_ROWS
from bayesridge.tables.frame import Table
from bayesridge.workflows.copied_rows import without_copies
from bayesridge.workflows.table_glm import likelihood_named, table_glm
from bayesridge.workflows.table_model import table_model
from bayesridge.workflows.table_prior import Priors

_INFLUENTIAL_ROWS = 5
_HIGH_LEVERAGE = 0.9
# A fit is overfitted if its leave-one-out error is this many sds of the target.
_OVERFITTED = 1.25
# A coefficient that only the prior holds back, on one side, has a shift of 0.66.
_HELD_BY_THE_PRIOR = 0.4


def fit_table(
    table: Table,
    target: str,
    *,
    drop: Iterable[str] = (),
    prior_sd: float | None = None,
    noise_sd: float | None = None,
    missing_category: bool = False,
    priors: Priors = None,
    likelihood: Fittable | str | None = None,
    rng: Seed = 0,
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
        The column to predict from all the others, or a formula such as
        ``"log(mass) ~ species * length"`` or ``"count ~ x + offset(log(days))"``.
    drop : list of str
        The columns to leave out.
    prior_sd : float, optional
        The prior sd of the effect of moving a column by one of its own sds.
    noise_sd : float, optional
        The known sd of the noise, in the target's units. By default it is learnt.
    missing_category : bool
        Whether the missing cells of a text column are a category, so that their rows are kept.
    priors : dict, "flat" or "shrink", optional
        The mean and sd of some coefficients by name, in the data's units. The others get
        ``prior_sd`` or else the weak prior, and ``noise_sd`` may be given or not. "flat" gives
        least squares with its classical intervals. "shrink" fits one scale to all the slopes, by
        `EmpiricalBayes`, which is better for prediction and worse for a single effect.
    likelihood : "gaussian", "bernoulli", "poisson" or one of `bayesridge.likelihoods`, optional
        By default two words, 0 and 1, or -1 and +1 are classes, and any other target has Gaussian
        noise. ``noise_sd``, "flat" and "shrink" ask for Gaussian noise too.
    rng : int or Generator
        The seed of the draws, if the noise is not Gaussian.

    Returns
    -------
    TableFit
        The posterior, its leave-one-out errors and the most influential rows.

    Notes
    -----
    The weak prior's sd is 10 sds of the target, over the sd of the part of the feature that the
    other features do not predict. Without an intercept, root mean squares take the place of sds.
    The noise sd is log-normal about the target's sd, with a log sd of 3.

    With no more rows than coefficients, the slopes that have no named prior share one scale. Its
    prior is uniform in the share of variance that they explain. Beside named priors the noise sd is
    then fixed at its estimate. Rows of such a table that copy others are dropped, unless you state
    ``noise_sd``.

    For classes and counts, the 10 sds of the target become 2.5, and a 0/1 column's prior sd is from
    5 if it is rare to 10 if it is balanced. Any other slope that lies beyond its prior sd, as that
    of a skewed column can, has the sd widened to its own size. With as many columns as rows, the sd
    is instead divided by the root of their number.

    Examples
    --------
    >>> table = pd.DataFrame({"kind": list("ababab"), "y": [1.0, 3.1, 1.2, 2.9, 0.8, 3.0]})
    >>> fit_table(table, "y").posterior.names
    ('intercept', 'kind=b')
    """
    family = likelihood_named(likelihood)
    is_open = likelihood is None and noise_sd is None and not isinstance(priors, str)
    classes = None if is_open else family == Bernoulli()
    design = make_design(table, target, drop, missing_category=missing_category, classes=classes)
    if is_open and set(design.y.unique()) == {0, 1}:
        family = Bernoulli()
    if family is None and noise_sd is None:
        design = without_copies(design)
    notices = list(design.notices)
    if family is None and likelihood is None and design.y.nunique() == 2:
        notices.append(
            "The target has two values, and is fitted with Gaussian noise. For logistic "
            'regression, set `likelihood="bernoulli"`.'
        )

    if family is None:
        choice = table_model(design, prior_sd, noise_sd, priors)
        posterior, caveat = _exact_fit(choice.model, design), choice.caveat
        warn_of_misfit(posterior.misfit)
    else:
        choice = table_glm(design, family, prior_sd, noise_sd, priors)
        posterior = replace(choice.model, rng=rng).fit(design.X, design.y)
        caveat = choice.caveat
        if not caveat and prior_sd is None:
            caveat = _held_by_the_prior(posterior, named=priors or ())
    posterior = replaced(posterior, encoding=design.encoding)

    found, observed = left_out(posterior), posterior.likelihood.coded(design.y.to_numpy())
    _warn_of_leverage(found.leverage, design.X.index)
    lone = np.isnan(found.predicted)
    if lone.any():
        notices.append(
            f"Nothing else predicts {name_rows(design.X.index, lone)}, so the leave-one-out errors "
            "are those of the other rows."
        )
    loo_rmse = float(np.sqrt(_mean(np.square(observed - found.predicted)[~lone])))
    if family is None and priors is None and loo_rmse > _OVERFITTED * observed.std():
        notices.append(
            "With so few rows for each column, the fit predicts worse than the target's mean "
            'would. For prediction, set `priors="shrink"`.'
        )
    return TableFit(
        posterior=posterior,
        rows=len(design.y),
        dropped_rows=design.dropped_rows,
        index=design.X.index,
        formula=design.encoding.as_formula,
        prior=choice.prior,
        caveat=f"{posterior.misfit} {caveat}".strip(),
        notices=notices,
        loo_rmse=loo_rmse,
        loo_log_loss=-_mean(found.log_density[~lone]),
        influential=_influential(found, observed, design),
        _observed=observed,
        _predicted=found.predicted,
        _category_sizes=design.category_sizes,
    )


def _exact_fit(model: Any, design: TableDesign) -> Any:
    try:
        return model.fit(design.X, design.y)
    except ImproperPosteriorError:
        if not isinstance(model, HierarchicalModel):
            raise
        raise ImproperPosteriorError(
            f"The columns give {design.encoding.target} exactly, so there is no noise to learn. "
            "Leave out any column that is computed from it, or state `noise_sd=`."
        ) from None


def _mean(values: Array) -> float:
    return float(values.mean()) if len(values) else np.nan


def _held_by_the_prior(draws: LinearDraws, named: Iterable[str]) -> str:
    """Return a sentence on the slopes that the rows would let grow without end, if any."""
    if not draws.features:
        return ""
    shifts = dict(zip(draws.names, prior_sensitivity(draws).shift, strict=True))
    held = [k for k in draws.features if abs(shifts[k]) > _HELD_BY_THE_PRIOR and k not in named]
    if not held:
        return ""
    return (
        f"The prior holds back the size of {listed(held)}, as it does when the classes are nearly "
        "separated or a group has only zeros. Those means and intervals rest partly on it."
    )


def _influential(found: LeftOut, observed: Array, design: TableDesign) -> pd.DataFrame:
    count = min(_INFLUENTIAL_ROWS, int(np.sum(~np.isnan(found.predicted))))
    worst = np.argsort(-found.cooks_distance, kind="stable")[:count]
    columns = {
        "observed": observed[worst],
        "predicted_without_it": found.predicted[worst],
        "leverage": found.leverage[worst],
        "cooks_distance": found.cooks_distance[worst],
    }
    return pd.DataFrame(columns, index=row_labels(design.X.index[worst]))


def _warn_of_leverage(leverages: Array, index: pd.Index) -> None:
    # In a handful of rows, or about as many as features, a leverage near 1 is nothing unusual.
    high = (leverages > _HIGH_LEVERAGE) & (3 * (1 - leverages) < 1 - np.nanmedian(leverages))
    if high.any() and len(index) >= FEW_ROWS:
        warn(
            f"The leverage is near 1 in {name_rows(index, high)}, so one row alone decides a part "
            "of the fit. Check for a total, a slip of the pen, or a category with a single row."
        )
