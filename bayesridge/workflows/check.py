"""The four questions about a trace, in the order in which they must be answered."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bayesridge._base import checks
from bayesridge._base.arrays import Array, Seed
from bayesridge._base.progress import Progress, silent
from bayesridge.draws.base import Draws, equally_weighted
from bayesridge.draws.layout import Axes
from bayesridge.draws.linear import LinearDraws
from bayesridge.draws.numpyro_program import Program
from bayesridge.draws.reader import read_draws
from bayesridge.draws.target import ProgramTarget, Target
from bayesridge.draws.variables import matched
from bayesridge.errors import ImproperPosteriorError, InputError
from bayesridge.evaluate.model_fit import model_fit
from bayesridge.evaluate.sensitivity import Sensitivity, prior_sensitivity
from bayesridge.inference.compilation import PyMCModel
from bayesridge.inference.exact.fit import ExactFit
from bayesridge.inference.exact.method import Exact
from bayesridge.inference.from_bambi import is_bambi, pymc_model_of, with_hidden_parameters
from bayesridge.inference.graphs import is_model, labels_in, layout_of
from bayesridge.inference.log_priors import (
    held_by_bounds,
    potentials_in,
    stats_by_prior,
    top_level_terms,
)
from bayesridge.inference.replication import replications
from bayesridge.reports.check import Check
from bayesridge.reports.prior_findings import PriorFindings
from bayesridge.verify.agreement import Agreement, agreement, check_settings
from bayesridge.verify.density.sources import as_in_model
from bayesridge.verify.diagnosis import diagnose

_STEPS = ("Mixing", "Integrating", "Judging the draws", "Fit to the data", "Sensitivity")


def check(
    trace: Any,
    model: Any,
    *,
    level: float = 0.01,
    tolerance: float = 0.0,
    rng: Seed = 0,
    progress: Progress = silent,
) -> Check:
    """Ask whether the chains mixed, the draws are right, the model fits, and the priors matter.

    The draws are judged by the exact posterior if `Exact` can reach it, and otherwise by the
    model's density. If they do not agree with an exact posterior, the last two questions are
    answered from that.

    Parameters
    ----------
    trace : Draws, or anything that `from_draws` takes
        The sampler's output, with all of the model's parameters.
    model : pm.Model, Bambi model or Target
        The model that was sampled, with its data. A `Target` answers only the first two questions,
        unless it comes from `Target.from_numpyro`.
    level, tolerance : float
        The false-alarm rate, and the error in the draws that is excused, as in `agreement`.
    rng : int or Generator
        The source of randomness.
    progress : function, optional
        It is called with the step, the steps finished and the steps in all.

    Returns
    -------
    Check
        The four answers. Its ``verdict`` is about the draws alone, and not about the model.

    Notes
    -----
    The fit is judged on at most 1,000 rows and 1,000 draws. A misfit must be significant at
    ``level``, and be at least 3 points of coverage or 0.05 of Kolmogorov's distance. A result rests
    on a prior if its shift, or the prior's share of its precision, is above 0.3. A parameter rests
    on a bound of its prior if over 5% of its draws lie within 0.25 sd of that.

    A potential is raised as a prior is, unless the model observes nothing. In a NumPyro model, a
    non-centred vector counts as a top-level prior if its scale has another use too.
    """
    level, tolerance = check_settings(level, tolerance)
    draws, generator = read_draws(trace), checks.generator(rng)
    settings: dict[str, Any] = {"level": level, "tolerance": tolerance, "rng": generator}

    def start(step: str) -> None:
        progress(step, _STEPS.index(step), len(_STEPS))

    start("Mixing")
    exact, doubt, reference = None, None, model
    if isinstance(model, ProgramTarget):
        model = model._program
        draws = matched(draws, model.layout)
        draws = draws._replace(variables=model.on_support(draws.variables))
    elif isinstance(model, Target):
        return Check(draws, diagnose(draws), agreement(draws, model, **settings))
    else:
        draws, model = _beside_a_pymc_model(draws, model)
        start("Integrating")
        exact, doubt = _exact_or_why_not(model, generator)
        reference = model if exact is None else exact
    diagnosis = diagnose(draws)

    start("Judging the draws")
    verdict = agreement(draws, reference, **settings)
    if isinstance(doubt, ImproperPosteriorError) and verdict:
        verdict = _without_a_posterior(verdict, doubt)

    start("Fit to the data")
    if exact is None or verdict:
        best = equally_weighted(draws)
    else:
        best = _of_the_model(exact.posterior, model)
    fits, notices = [], [] if doubt is None else [str(doubt)]
    try:
        fits = [model_fit(rows, level, generator) for rows in replications(model, best, generator)]
    except NotImplementedError as error:
        notices.append(f"The likelihood cannot be simulated, or has no density: {error}")

    start("Sensitivity")
    raised = top_level_terms(model, best)
    parameters = model.layout if isinstance(model, Program) else [rv.name for rv in model.free_RVs]
    priors = PriorFindings(
        sensitivity=_sensitivity(best, raised),
        potentials=potentials_in(model),
        lower=[name for name in parameters if name not in raised],
        bounded=held_by_bounds(model, best, raised),
    )
    return Check(
        draws,
        diagnosis,
        verdict,
        exact=exact,
        fits=fits,
        notices=notices,
        _priors=priors,
    )


def _beside_a_pymc_model(draws: Draws, model: Any) -> tuple[Draws, PyMCModel]:
    """Return the PyMC model that was sampled, and the draws of its variables."""
    if is_bambi(model):
        model = pymc_model_of(model)
        draws = with_hidden_parameters(draws, model)
    if not is_model(model):
        raise InputError(
            "model must be the pm.Model that was sampled, a Bambi model or a Target, but got "
            f"{type(model).__name__}. Of a function build, pass build(X, y)."
        )
    return _of_the_model(draws, model), model


def _of_the_model(draws: Draws, model: PyMCModel) -> Draws:
    """Return the draws of a model's parameters, and of its Deterministics that are no larger."""
    layout, draws = layout_of(model), draws._as_built or draws
    if draws._replicates:
        raise InputError("check takes one data set at a time. Fit a single replicate.")
    stats = draws.sample_stats
    if isinstance(draws, LinearDraws):
        draws = as_in_model(draws, layout)
    most = sum(np.prod(axes.shape, dtype=int) for axes in layout.values())
    for one in model.deterministics:
        values = draws.variables.get(one.name)
        if values is not None and values[0, 0].size <= most and np.ptp(values, axis=(0, 1)).all():
            layout[one.name] = Axes(values.shape[2:], labels_in(model, one.name, values.ndim - 2))
    return matched(draws, layout)._replace(sample_stats=stats)


def _exact_or_why_not(
    model: PyMCModel, rng: np.random.Generator
) -> tuple[ExactFit | None, InputError | None]:
    try:
        return Exact(model, rng=rng).fit(), None
    except InputError as error:
        return None, error


def _without_a_posterior(verdict: Agreement, doubt: InputError) -> Agreement:
    return replace(verdict, verdict="inconclusive", message=f"No fault shows in the draws. {doubt}")


def _sensitivity(draws: Draws, log_priors: Mapping[str, Array]) -> Sensitivity | None:
    stats = stats_by_prior(log_priors)
    return prior_sensitivity(draws._replace(sample_stats=stats)) if stats else None
