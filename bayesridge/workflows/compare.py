"""Does each method give the exact posterior, and how good is that posterior?"""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array, Seed
from bayesridge._base.data import Rows
from bayesridge._base.labels import Labels, check_order
from bayesridge._base.progress import Progress, silent
from bayesridge.bounds.training_variance import best_prior, training_variance_bound
from bayesridge.draws.alignment import beside, on_coefficients_of
from bayesridge.draws.base import Draws, stack_draws
from bayesridge.draws.foreign import from_draws
from bayesridge.draws.linear import LinearDraws
from bayesridge.draws.reader import is_draws
from bayesridge.errors import InputError, warn
from bayesridge.evaluate.estimate import Estimate
from bayesridge.evaluate.kl_risk import kl_risk
from bayesridge.evaluate.prediction_error import bayes_error, gibbs_error
from bayesridge.inference.base import Inference
from bayesridge.inference.nuts import NUTS
from bayesridge.learners.exact.base import known_noise_sd
from bayesridge.learners.exact.conjugate import prior_names
from bayesridge.learners.glm import GLM, approximated
from bayesridge.learners.specification import likelihood_in
from bayesridge.losses import ClippedSquared, Log
from bayesridge.posterior.coefficients import CoefficientPosterior, at_mean
from bayesridge.reports.comparison import Comparison
from bayesridge.reports.scores import Scores
from bayesridge.truth.regression import Truth, check_columns
from bayesridge.verify.agreement import Agreement, agreement, check_settings
from bayesridge.verify.diagnosis import Diagnosis, diagnose
from bayesridge.workflows.compare_split import held_out_rows
from bayesridge.workflows.table_model import conjugate_model

_FRESH_ROWS = 2000
_PRIOR_REPLICATES = 1000
_BOUND_LOSS = ClippedSquared(9.0)
_SAMPLING = "Compiling and sampling"

Source: TypeAlias = Inference | LinearDraws
#: A method, draws in any form, or a list or a dict of those.
Sources: TypeAlias = Any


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
    "laplace", and the verdict comes from the model's density.

    Parameters
    ----------
    X : (n, d) array
        The inputs, with at least 8 rows.
    y : (n,) array
        The targets.
    model : an exact model or a GLM, optional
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
    lineup = _Lineup(model, _sources(model, mcmc, generator))
    progress(_SAMPLING, 0, 2)
    fits = lineup.fit(X, y, weights)
    progress(_SAMPLING, 1, 2)
    if any(isinstance(source, LinearDraws) for source in lineup.sources.values()):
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
    judged = lineup.judge(methods, X, y, same_model, level, tolerance)
    return Comparison(*judged, n, scored_on, X_test, y_test)


def compare_to_truth(
    truth: Truth,
    n: int,
    *,
    model: Any,
    mcmc: Sources = None,
    same_model: bool | None = None,
    replicates: int = 40,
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
    model : an exact model or a GLM
        The model, as in `compare`.
    mcmc : a method such as NUTS or ADVI, Draws, or a list or dict of them, optional
        What is set beside the exact posterior. By default it is ``NUTS(model)``.
    same_model : bool, optional
        Whether ``mcmc`` should give the posterior of ``model``; only then is there a verdict.
        By default it should if it is a method of ``model``.
    replicates : int
        The number of training sets, the same for all posteriors, over which the bound and the
        true Gibbs error are averaged. It is at least 2, or 0 to skip them.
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
    if checks.count("replicates", replicates, least=0) == 1:
        raise InputError("replicates must be at least 2, or 0 to skip the bound, but got 1.")
    generator = checks.generator(rng)
    X, y = truth.simulate(n, generator)
    X_test, y_test = truth.simulate(_FRESH_ROWS, generator, test=True)
    check_settings(level, tolerance)
    lineup = _Lineup(model, _sources(model, mcmc, generator))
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
    judged = lineup.judge(methods, _named(X, names), y, same_model, level, tolerance)
    return Comparison(*judged, n, "fresh", X_test, y_test, truth)


def _named(X: Array, names: Labels) -> ArrayLike:
    return X if names is None else pd.DataFrame(X, columns=list(names))


def _sources(model: Any, mcmc: Sources, rng: np.random.Generator) -> dict[str, Source]:
    """Return what is compared by its name, with a seed for each method that has none."""
    if mcmc is None:
        mcmc = NUTS(model)
    if not _is_several(mcmc):
        mcmc = {"mcmc": mcmc}
    if isinstance(mcmc, Mapping):
        sources, given = [_source(one) for one in mcmc.values()], list(mcmc)
    else:
        sources = [_source(one) for one in mcmc]
        given = [one._name if isinstance(one, Inference) else "draws" for one in sources]
    if not sources:
        raise InputError("mcmc must be a method or draws, or hold at least one of them.")
    if len({*map(str, given), "exact", "plug_in"}) < len(sources) + 2:
        raise InputError(
            f"The methods would be called {list(given)}. Pass a dict that gives each a name of "
            "its own, other than 'exact' and 'plug_in'."
        )
    seed = int(rng.integers(2**63))
    seeded = [one if getattr(one, "rng", 0) is not None else _seeded(one, seed) for one in sources]
    return dict(zip(map(str, given), seeded, strict=True))


def _is_several(mcmc: Sources) -> bool:
    """Return whether a list or a dict holds methods and runs, and not the parts of one run."""
    if isinstance(mcmc, Mapping):
        parts = [*mcmc.values()]
        return "posterior" not in mcmc and not (parts and all(map(_is_variable, parts)))
    if not isinstance(mcmc, list | tuple):
        return False
    return not (mcmc and all(_is_variable(one) or _is_csv(one) for one in mcmc))


def _is_variable(value: object) -> bool:
    is_array = hasattr(value, "__array__") or isinstance(value, list)
    return is_array and not hasattr(value, "columns") and not hasattr(value, "data_vars")


def _is_csv(value: object) -> bool:
    return isinstance(value, str | PathLike) and Path(value).suffix.lower() == ".csv"


def _source(given: Any) -> Source:
    if isinstance(given, Inference):
        return given
    if not is_draws(given):
        raise InputError(
            "mcmc must be NUTS(...) or another method, draws, or a list or dict of them, not "
            f"{type(given).__name__}."
        )
    return from_draws(given)


def _seeded(method: Any, seed: int) -> Any:
    return replace(method, rng=seed)


class _Lineup(NamedTuple):
    """A model, and the methods or the draws that are set beside its own fit."""

    model: Any
    sources: dict[str, Source]

    @property
    def first(self) -> str:
        """The name of the model's own fit. A method of the same name takes its place."""
        return "laplace" if isinstance(self.model, GLM) else "exact"

    @property
    def closed_form(self) -> Any:
        """The learner that gives the model's own fit."""
        return approximated(self.model)

    def fit(self, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> dict[str, Any]:
        if not isinstance(self.model, GLM):
            own = self.model.fit(X, y, weights)
            known, plug_in = known_noise_sd(own), own.plug_in()
        elif weights is None:
            own = self.closed_form.fit(X, y)
            known, plug_in = None, at_mean(own)
        else:
            raise InputError("Weights are precisions of Gaussian noise, so a GLM takes none.")
        draws: dict[str, Any] = {}
        for name, source in self.sources.items():
            if isinstance(source, Inference):
                draws[name] = source._draws(X, y, weights)
            else:
                draws[name] = beside(source, own, known)
        for name, one in draws.items():
            one.likelihood.check_known()
            if one.likelihood.support != own.likelihood.support:
                raise InputError(
                    f"The model predicts {own.likelihood.support}, but {name} predicts "
                    f"{one.likelihood.support}. Give both the same likelihood: GLM(prior, "
                    "likelihood) and from_draws(likelihood=), or --likelihood."
                )
            if np.unique(y).size == 2 and one.noise_sd is None and one.likelihood.takes_noise:
                warn(
                    "y has two values and the draws have no noise sd. If they are of a logistic "
                    "model, these scores mean nothing. Give its likelihood (--likelihood)."
                )
        return {self.first: own, **draws, "plug_in": plug_in}

    def judge(
        self,
        scores: dict[str, Scores],
        X: ArrayLike,
        y: ArrayLike,
        same_model: bool | None,
        level: float,
        tolerance: float,
    ) -> tuple[dict[str, Scores], Diagnosis, Agreement | None]:
        """Return the scores with each method's diagnosis and verdict, and the worst of each."""
        reference: Any = scores[self.first].posterior
        diagnoses, verdicts = {}, {}
        for name, source in self.sources.items():
            draws: Any = scores[name].posterior
            diagnoses[name] = diagnose(draws)
            if getattr(source, "model", None) == self.model if same_model is None else same_model:
                pair = draws, reference
                if isinstance(self.model, GLM):
                    coef = on_coefficients_of(reference, draws).coef
                    alone = Draws({"w": coef}, sample_stats=draws.sample_stats)
                    pair = alone, self.model.target(X, y)
                verdicts[name] = agreement(*pair, level=level, tolerance=tolerance)
        judged = {
            name: replace(own, diagnosis=diagnoses.get(name), agreement=verdicts.get(name))
            for name, own in scores.items()
        }
        order = ("disagree", "inconclusive", "agree")
        worst = min(verdicts.values(), key=lambda found: order.index(found.verdict), default=None)
        return judged, min(diagnoses.values(), key=bool), worst


def _score(
    posterior: CoefficientPosterior, X: Array, y: Array, truth: Truth | None = None
) -> Scores:
    has_density = posterior.predict(X[:1]).noise_variance is not None
    return Scores(
        posterior,
        gibbs_error(posterior, X, y),
        bayes_error(posterior, X, y),
        bayes_error(posterior, X, y, loss=Log()) if has_density else None,
        kl_risk(posterior, truth, X) if has_density and truth is not None else None,
    )


def _bounds(
    truth: Truth,
    n: int,
    lineup: _Lineup,
    replicates: int,
    rng: np.random.Generator,
    progress: Progress,
) -> dict[str, dict[str, Any]]:
    """Return the bound and the true Gibbs error of each method that can be refitted."""
    model, sources = lineup.closed_form, lineup.sources
    prior = best_prior(model.fit(*truth.simulate(n, rng, _PRIOR_REPLICATES)))
    X, y = truth.simulate(n, rng, replicates)
    # The bound is about new rows from the training distribution.
    X_new, y_new = truth.simulate(_FRESH_ROWS, rng, replicates)
    fits: dict[str, CoefficientPosterior] = {lineup.first: (own := model.fit(X, y))}
    methods = {name: one for name, one in sources.items() if isinstance(one, Inference)}
    seeds = rng.integers(2**63, size=replicates)
    for number, (name, method) in enumerate(methods.items()):
        draws = []
        for index, seed in enumerate(seeds):
            draws.append(_seeded(method, int(seed))._draws(X[index], y[index], weights=None))
            done = number * replicates + index + 1
            progress("Sampling replicates for the bound", done, len(methods) * replicates)
        # The best prior is over the exact model's coefficients.
        if draws[0].names == own.names:
            fits[name] = stack_draws(draws, (replicates,))
    results = {}
    for name, fit in fits.items():
        errors = gibbs_error(fit.gaussian(), X_new, y_new, loss=_BOUND_LOSS).value
        bound = training_variance_bound(fit, X, y, prior=prior, loss=_BOUND_LOSS)
        true_error = Estimate(float(errors.mean()), 0.0, errors)
        results[name] = {"training_variance_bound": bound, "true_gibbs_error": true_error}
    return results
