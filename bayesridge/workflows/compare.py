"""Does each method give the exact posterior, and how good is that posterior?"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array, Seed
from bayesridge._base.data import Rows
from bayesridge._base.labels import Labels, check_order
from bayesridge._base.progress import Progress, silent
from bayesridge.bounds.ingredients import ingredients
from bayesridge.bounds.training_variance import best_prior, training_variance_bound
from bayesridge.draws.base import Draws
from bayesridge.draws.replicates import stack_draws
from bayesridge.errors import InputError, warn
from bayesridge.evaluate.estimate import Estimate
from bayesridge.evaluate.kl_risk import kl_risk
from bayesridge.evaluate.prediction_error import bayes_error, gibbs_error
from bayesridge.inference.base import Inference
from bayesridge.learners.exact.conjugate import prior_names
from bayesridge.learners.specification import likelihood_in
from bayesridge.losses import ClippedSquared, Log
from bayesridge.posterior.moments import NoMeanError
from bayesridge.reports.comparison import Comparison
from bayesridge.reports.scores import Scores
from bayesridge.truth.base import KnownTruth, check_columns
from bayesridge.verify.agreement import check_settings
from bayesridge.workflows.compare_lineup import Lineup, Sources, named_sources, seeded
from bayesridge.workflows.compare_split import held_out_rows
from bayesridge.workflows.table_model import conjugate_model

_FRESH_ROWS = 2000
_PRIOR_REPLICATES = 1000
_BOUND_LOSS = ClippedSquared(9.0)
_SAMPLING = "Compiling and sampling"


def compare(
    X: ArrayLike,
    y: ArrayLike,
    *,
    model: Any | None = None,
    mcmc: Sources = None,
    same_model: bool | None = None,
    level: float = 0.01,
    tolerance: float = 0.0,
    weights: ArrayLike | None = None,
    rng: Seed = None,
    progress: Progress = silent,
) -> Comparison:
    """Compare the exact, MCMC and plug-in posteriors on one data set whose truth is unknown.

    Coefficients and the verdict use all rows. Errors come from a second fit that holds out up
    to a quarter of them. Draws that are given cannot be refitted, so they are scored on training
    rows.

    A `GLM` has no exact posterior. Its Laplace approximation stands in that place, under the name
    "laplace", and the verdict comes from the model's density. Nor has a function
    ``build(X, y)``, so then only the methods are scored, and each is judged by its density.

    Parameters
    ----------
    X : (n, d) array
        The inputs, with at least 8 rows.
    y : (n,) array
        The targets.
    model : an exact model, a GLM or ``build(X, y)``, optional
        The model. By default it has an intercept and a flat prior, as in least squares. If the rows
        cannot determine every slope it has a proper prior, and a warning says which one.
    mcmc : a method such as NUTS or ADVI, Draws, or a list or dict of them, optional
        What is set beside the exact posterior. By default it is ``NUTS(model)``.
    same_model : bool, optional
        Whether ``mcmc`` should give the posterior of ``model``; only then is there a verdict.
        By default it should if it is a method of ``model``.
    level, tolerance : float
        The false-alarm rate of each verdict, and the error that it excuses, as in `agreement`.
    weights : (n,) array, optional
        The precision of each row, for every fit. Squared errors are not weighted, and there is no
        log loss.
    rng : int or Generator, optional
        The seed of the held-out split, and of the sampler unless that has a seed of its own.
    progress : callable
        It is called with what is being done, the steps finished and the steps in all.

    Returns
    -------
    Comparison
        The posteriors with their scores, and each method's diagnosis and verdict.

    Notes
    -----
    If some columns repeat others exactly, the default is the weak prior of `fit_table`, with the
    noise sd fixed at its estimate. With fewer than six rows beyond the coefficients, the slopes are
    shrunk. No row that a coefficient needs is held out.
    """
    rows, generator = Rows.of(X, y, weights), checks.generator(rng)
    n = len(rows.y)
    if rows.batch or n < 8:
        raise InputError(f"compare needs one data set of 8 rows or more, but y is {rows.y.shape}.")
    if model is None:
        model, prior, caveat = conjugate_model(Rows.of(X, y, weights, intercept=True))
        if caveat:
            warn(f"{caveat} Prior: {prior}.")
    order = generator.permutation(n)
    # A row of weight 0 was excluded, so it is not scored either.
    order = order[rows.precisions[order] > 0]
    check_settings(level, tolerance)
    lineup = Lineup(model, named_sources(model, mcmc, generator))
    progress(_SAMPLING, 0, 2)
    fits = lineup.fit(X, y, weights)
    progress(_SAMPLING, 1, 2)
    if any(isinstance(source, Draws) for source in lineup.sources.values()):
        scored, test, scored_on = fits, order, "training"
    else:
        test = held_out_rows(rows, order)
        train = order[~np.isin(order, test)]
        part = _named(rows.X[train], rows.columns.given)
        kept = None if rows.weights is None else rows.weights[train]
        scored, scored_on = lineup.fit(part, rows.y[train], kept), "held-out"
    progress(_SAMPLING, 2, 2)
    X_test, y_test = rows.X[test], likelihood_in(model).coded(rows.y)[test]
    methods = {
        name: replace(_score(scored[name], X_test, y_test), posterior=fits[name]) for name in fits
    }
    if weights is not None:
        # A predictive is for a row of weight 1.
        methods = {name: replace(own, log_loss=None) for name, own in methods.items()}
    methods = lineup.judged(methods, X, y, same_model=same_model, level=level, tolerance=tolerance)
    return Comparison(methods, n=n, scored_on=scored_on, X_test=X_test, y_test=y_test)


def compare_to_truth(
    truth: KnownTruth,
    n: int,
    *,
    model: Any,
    mcmc: Sources = None,
    same_model: bool | None = None,
    replicates: int | None = None,
    level: float = 0.01,
    tolerance: float = 0.0,
    rng: Seed = None,
    progress: Progress = silent,
) -> Comparison:
    """Compare the exact, MCMC and plug-in posteriors on data simulated from a known truth.

    The data are ``truth.simulate(n, rng)``, and the scores come from 2,000 fresh rows. To the
    scores of `compare` it adds the KL risk, and the training-variance bound for
    ``ClippedSquared(9)`` with the best prior and the optimal trade-off, beside the true Gibbs
    error.

    Parameters
    ----------
    truth : Truth
        The process that makes the data, with fixed coefficients.
    n : int
        The number of training rows.
    model : an exact model, a GLM or ``build(X, y)``
        The model, as in `compare`.
    mcmc : a method such as NUTS or ADVI, Draws, or a list or dict of them, optional
        What is set beside the exact posterior. By default it is ``NUTS(model)``.
    same_model : bool, optional
        Whether ``mcmc`` should give the posterior of ``model``; only then is there a verdict.
        By default it should if it is a method of ``model``.
    replicates : int, optional
        The number of training sets, the same for all posteriors, over which the bound and the
        true Gibbs error are averaged. It is at least 2, or 0 to skip them. By default it is 40,
        and 0 for a function ``build``, whose bound is against its own prior.
    level, tolerance : float
        The false-alarm rate of each verdict, and the error that it excuses, as in `agreement`.
    rng : int or Generator, optional
        The seed of the data, and of the sampler unless that has a seed of its own.
    progress : callable
        It is called with what is being done, the steps finished and the steps in all.

    Returns
    -------
    Comparison
        The posteriors with their scores, and each method's diagnosis and verdict.
    """
    if replicates is None:
        replicates = 0 if callable(model) else 40
    if checks.count("replicates", replicates, least=0) == 1:
        raise InputError("replicates must be at least 2, or 0 to skip the bound, but got 1.")
    generator = checks.generator(rng)
    X, y = truth.simulate(n, generator)
    X_test, y_test = truth.simulate(_FRESH_ROWS, generator, test=True)
    check_settings(level, tolerance)
    lineup = Lineup(model, named_sources(model, mcmc, generator))
    progress(_SAMPLING, 0, 1)
    check_columns(truth, prior=prior_names(model))
    # Replicates are plain arrays, which a named prior meets by position.
    names = tuple(truth.design.names or ()) or None
    check_order(design=names, prior=prior_names(model))
    fits = lineup.fit(_named(X, names), y)
    progress(_SAMPLING, 1, 1)
    methods = {name: _score(fit, X_test, y_test, truth) for name, fit in fits.items()}
    if replicates:
        for name, bound in _bounds(truth, n, lineup, replicates, generator, progress).items():
            methods[name] = replace(methods[name], **bound)
    methods = lineup.judged(
        methods, _named(X, names), y, same_model=same_model, level=level, tolerance=tolerance
    )
    return Comparison(methods, n=n, scored_on="fresh", X_test=X_test, y_test=y_test, truth=truth)


def _named(X: Array, names: Labels) -> ArrayLike:
    return X if names is None else pd.DataFrame(X, columns=list(names))


def _score(posterior: Any, X: Array, y: Array, truth: KnownTruth | None = None) -> Scores:
    has_density = posterior.predict(X[:1])._has_density
    try:
        gibbs, bayes = gibbs_error(posterior, X, y), bayes_error(posterior, X, y)
    except NoMeanError:
        gibbs = bayes = Estimate(np.nan, np.nan, np.full(len(y), np.nan))
    return Scores(
        posterior=posterior,
        gibbs_error=gibbs,
        bayes_error=bayes,
        log_loss=bayes_error(posterior, X, y, loss=Log()) if has_density else None,
        kl_risk=kl_risk(posterior, truth, X) if has_density and truth is not None else None,
    )


def _bounds(
    truth: KnownTruth,
    n: int,
    lineup: Lineup,
    replicates: int,
    rng: np.random.Generator,
    progress: Progress,
) -> dict[str, dict[str, Any]]:
    """Return the bound and the true Gibbs error of each method that can be refitted."""
    model, sources = lineup.closed_form, lineup.sources
    is_build = callable(model)
    prior = None if is_build else best_prior(model.fit(*truth.simulate(n, rng, _PRIOR_REPLICATES)))
    X, y = truth.simulate(n, rng, replicates)
    # The bound is about new rows from the training distribution.
    X_new, y_new = truth.simulate(_FRESH_ROWS, rng, replicates)
    fits: dict[str, Any] = {} if is_build else {lineup.first: model.fit(X, y)}
    names = None if is_build else fits[lineup.first].names
    methods = {name: one for name, one in sources.items() if isinstance(one, Inference)}
    seeds = rng.integers(2**63, size=replicates)
    for number, (name, method) in enumerate(methods.items()):
        draws = []
        for index, seed in enumerate(seeds):
            draws.append(seeded(method, int(seed))._draws(X[index], y[index], weights=None))
            done = number * replicates + index + 1
            progress("Sampling replicates for the bound", done, len(methods) * replicates)
        # The best prior is over the exact model's coefficients.
        if is_build or getattr(draws[0], "names", None) == names:
            fits[name] = stack_draws(draws, (replicates,))
    results = {}
    for name, fit in fits.items():
        errors = ingredients(fit, Rows.of(X_new, y_new), prior, _BOUND_LOSS, rng=0).train_loss
        bound = training_variance_bound(fit, X, y, prior=prior, loss=_BOUND_LOSS)
        true_error = Estimate(float(errors.mean()), 0.0, errors)
        results[name] = {"training_variance_bound": bound, "true_gibbs_error": true_error}
    return results
