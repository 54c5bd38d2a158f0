"""What one fit owes to its prior, without a simulation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array, PerReplicate
from bayesridge._base.text import as_html, listed, printable_lines, show
from bayesridge.draws.base import LOG_PRIOR, Draws
from bayesridge.draws.foreign import with_a_model
from bayesridge.draws.linear import LinearDraws
from bayesridge.draws.reader import is_draws
from bayesridge.draws.top_level import LOG_PRIOR_OF
from bayesridge.errors import InputError
from bayesridge.evaluate import conflict, power_scaling
from bayesridge.evaluate.quantities import with_predictions
from bayesridge.learners.exact.base import ExactPosterior
from bayesridge.learners.exact.conjugate import ConjugatePosterior
from bayesridge.learners.exact.hierarchical import HierarchicalPosterior, conditional
from bayesridge.learners.exact.prior_scale import ScalePath
from bayesridge.posterior.coefficients import CoefficientPosterior, GaussianPosterior
from bayesridge.posterior.likelihoods.gaussian import GAUSSIAN
from bayesridge.posterior.prior import Prior
from bayesridge.posterior.protocols import unwrapped

if TYPE_CHECKING:
    import pandas as pd

# A coefficient rests on the prior if that supplies more than this share of its precision.
_MOSTLY = 0.5
_COLUMNS = ("shift", "se", "prior_share", "mean_if_weaker", "sd_if_weaker")


@dataclass(frozen=True, eq=False, repr=False)
class Sensitivity:
    """What `prior_sensitivity` found.

    Attributes
    ----------
    posterior : CoefficientPosterior
        The fit that was examined. With predictions, or for a model that is not linear, it is draws
        whose coefficients are the parameters and then the predictions.
    shift : (..., p)
        The derivative of each posterior mean by the log of the prior's power, in posterior sds. A
        prior raised to the power 1.1 moves the mean by about a tenth of it.
    se : (..., p)
        The Monte Carlo error of ``shift``, which is 0 for a closed form.
    prior_share : (..., p)
        The derivative of the log of each posterior precision by the log of the prior's power. It is
        near 0 if the data decide a coefficient, and 1 if the prior alone does.
    mean_if_weaker, sd_if_weaker : (..., p)
        The posterior under the prior to the power 1/2, which halves a Gaussian's precision. They
        are NaN if reweighting leaves fewer than 400 effective draws.
    conflict : float or (...)
        The p-value of the data under the prior. A small one says that the data put the coefficients
        farther from the prior's mean than it expects. It is NaN if there is no such test.
    note : str
        Which priors were raised, what limits the p-value, and any coefficient that defies its own.
    """

    posterior: CoefficientPosterior
    shift: Array
    se: Array
    prior_share: Array
    mean_if_weaker: Array
    sd_if_weaker: Array
    conflict: PerReplicate
    note: str
    _path: Callable[[], ScalePath]
    _by_prior: Mapping[str, power_scaling.Response] = field(default_factory=dict)

    @property
    def by_prior(self) -> "pd.DataFrame":
        """The part of ``shift`` that each top-level prior gives, in a column under its name."""
        import pandas as pd

        shifts = {name: own.shift for name, own in self._by_prior.items()} or {"prior": self.shift}
        return pd.DataFrame({k: v.ravel() for k, v in shifts.items()}, self.summary().index)

    def summary(self) -> "pd.DataFrame":
        """Return a table of each coefficient's posterior mean and sd, and how they respond."""
        table = self.posterior.summary()[["mean", "sd"]]
        return table.assign(**{name: getattr(self, name).ravel() for name in _COLUMNS})

    def _repr_html_(self) -> str | None:
        return None if self.shift.ndim > 1 else as_html(conclusion_of(self), self.summary())

    def __repr__(self) -> str:
        if self.shift.ndim > 1:
            return f"Sensitivity over replicates {self.shift.shape[:-1]}; see .summary()"
        table = self.summary().to_string(float_format="{:.4g}".format, max_rows=20)
        return printable_lines(f"{conclusion_of(self)}\n{table}")


def prior_sensitivity(
    posterior: Any, prior: Prior | ArrayLike | None = None, *, X: ArrayLike | None = None
) -> Sensitivity:
    """Return what each coefficient's mean and sd owe to the prior, and whether the data defy it.

    The prior is raised to a power, which for a Gaussian multiplies its precision. The derivative
    of a posterior mean by the log of that power is the posterior covariance of the coefficient with
    the log prior (Kallioinen et al. 2023). It is exact for a conjugate fit, and needs no refit for
    draws. Of a hierarchy only the top level is raised. A `HierarchicalModel` gives 40,000 draws.

    Parameters
    ----------
    posterior : CoefficientPosterior, or anything that `from_draws` takes
        The fit of a conjugate model, a `HierarchicalModel` or a `GLM`, or draws of one data set.
    prior : Prior, (chain, draw) array, or names, optional
        The prior, or its log density at each draw. Only a posterior that does not know its own
        needs it, such as `from_draws` of a trace with no ``log_prior`` group. The name of one of a
        PyMC model's top-level priors, or a list of them, raises those alone.
    X : (m, d) array, optional
        Rows whose predictions are examined too. A model that is not linear has ten of its training
        rows by default.

    Returns
    -------
    Sensitivity
        Each coefficient's ``shift`` and ``prior_share``, its posterior under a weaker prior, and
        the p-value ``conflict``.

    Examples
    --------
    >>> import bayesridge as br
    >>> found = prior_sensitivity(br.KnownNoiseModel(br.Prior(), 1.0).fit([[1], [2]], [1, 3]))
    >>> found.shift.round(3), round(found.conflict, 3)
    (array([-0.476]), 0.201)
    """
    posterior = unwrapped(posterior)
    knows_its_prior = isinstance(posterior, Draws) and LOG_PRIOR in posterior.sample_stats
    if is_draws(posterior) and not knows_its_prior:
        posterior = with_a_model(posterior)
    if isinstance(posterior, ConjugatePosterior | HierarchicalPosterior) and prior is not None:
        raise InputError("This fit knows its own prior. Leave out prior.")
    if X is not None and isinstance(posterior, ExactPosterior):
        posterior = posterior.to_draws(10_000, rng=0)
    if isinstance(posterior, Draws) and (X is not None or not isinstance(posterior, LinearDraws)):
        return _of_draws(posterior, prior, with_predictions(posterior, X))
    if X is not None:
        raise InputError("Predictions are examined only for an exact fit or draws. Leave out X.")
    if not isinstance(posterior, ConjugatePosterior | HierarchicalPosterior | LinearDraws):
        if not isinstance(posterior, GaussianPosterior):
            raise InputError(
                "prior_sensitivity takes the fit of a conjugate model, a HierarchicalModel or a "
                f"GLM, or draws, but got {type(posterior).__name__}."
            )
        # With Gaussian noise, the attribute is only a prior to certify against.
        own = None if posterior.likelihood == GAUSSIAN else posterior.prior
        return _of_gaussian(posterior, own if prior is None else prior)
    if not np.all(np.isfinite(posterior.sd) & (posterior.sd > 0)):
        raise InputError(
            "A posterior sd is 0 or infinite, so no shift can be measured in it. Use more rows, "
            "or check that the chains move."
        )
    if isinstance(posterior, ConjugatePosterior):
        chance, note = conflict.exact_test(posterior)
        return _sensitivity(posterior, power_scaling.of_conjugate(posterior), chance, note)
    if posterior.mean.ndim > 1:
        raise InputError("Without a closed form, pass the posterior of one data set at a time.")
    if isinstance(posterior, LinearDraws):
        return _of_draws(posterior, prior, posterior)
    return _of_hierarchy(posterior)


def _sensitivity(
    posterior: CoefficientPosterior,
    response: power_scaling.Response,
    chance: PerReplicate,
    note: str,
) -> Sensitivity:
    columns = {name: getattr(response, name) for name in _COLUMNS}
    return Sensitivity(posterior, **columns, conflict=chance, note=note, _path=response.path)


def _of_gaussian(posterior: GaussianPosterior, prior: object) -> Sensitivity:
    response = power_scaling.of_gaussian(posterior, prior)
    chance = conflict.gaussian_test(posterior, prior, slack=0.0)
    return _sensitivity(posterior, response, chance, conflict.APPROXIMATE)


def _of_draws(draws: Draws, prior: Any, quantities: LinearDraws) -> Sensitivity:
    stats = draws.sample_stats
    parts = {
        k.removeprefix(LOG_PRIOR_OF): v for k, v in stats.items() if k.startswith(LOG_PRIOR_OF)
    }
    names = [prior] if isinstance(prior, str) else prior
    if isinstance(names, Sequence) and names and all(isinstance(name, str) for name in names):
        for name in names:
            checks.choice("top-level prior", name, parts)
        parts, prior = {name: parts[name] for name in names}, None
        log_prior, note = np.sum(list(parts.values()), axis=0), "Only these priors are raised:"
    else:
        log_prior, note = _log_prior(draws, prior), "Only top-level priors are raised: those of"
        parts = parts if prior is None else {}

    chance, about_conflict = np.nan, ""
    if isinstance(draws, LinearDraws):
        chance, about_conflict = conflict.draws_test(draws, prior)
    note = f"{note} {listed(parts)}. {about_conflict}".strip() if parts else about_conflict
    found = _sensitivity(quantities, power_scaling.of_draws(quantities, log_prior), chance, note)
    responses = {name: power_scaling.of_draws(quantities, own) for name, own in parts.items()}
    return replace(found, _by_prior=responses)


def _of_hierarchy(posterior: HierarchicalPosterior) -> Sensitivity:
    chance, note = np.nan, "Conflict is not tested for a prior whose scale is uncertain."
    if posterior.model.scale == 1:
        chance, note = conflict.exact_test(conditional(posterior))
        note = f"{note} The p-value holds the noise sd at its estimate.".strip()
    draws = posterior.to_draws(10_000, rng=0)
    response = power_scaling.of_draws(draws, _log_prior(draws, None))
    # The draws' own Monte Carlo error is no change.
    response = response._replace(
        mean_if_weaker=response.mean_if_weaker + posterior.mean - draws.mean,
        sd_if_weaker=response.sd_if_weaker * posterior.sd / draws.sd,
    )
    return _sensitivity(posterior, response, chance, note)


def _log_prior(draws: Draws, prior: Prior | ArrayLike | None) -> Array:
    if prior is None and LOG_PRIOR in draws.sample_stats:
        return checks.numbers("The log prior", draws.sample_stats[LOG_PRIOR])
    if not isinstance(draws, LinearDraws) and (prior is None or isinstance(prior, Prior)):
        raise InputError(
            "These draws do not know their prior, or it has a potential. Pass the log prior of "
            "each draw, or give from_draws a function build with its `X=` and `y=`."
        )
    if prior is None:
        raise InputError(
            "These draws do not know their prior. Pass prior=br.Prior(...), or the log prior of "
            "each draw, or the whole trace with a log_prior group from PyMC's compute_log_prior."
        )
    if isinstance(prior, Prior) and isinstance(draws, LinearDraws):
        normal, part = conflict.covered_by(draws, prior)
        return normal.log_density(draws.coef[..., part])
    values = checks.numbers("prior", prior)
    shape = draws._shape
    if values.shape != shape:
        raise InputError(
            f"prior must be a Prior, or its log density at each draw, of shape {shape}, but has "
            f"shape {values.shape}."
        )
    return values


def conclusion_of(found: Sensitivity) -> str:
    """Return what was found about one data set, in words."""
    sentences, names = [], found.posterior.names
    by_share = np.argsort(-found.prior_share)
    resting = [names[j] for j in by_share if found.prior_share[j] > _MOSTLY]
    if resting:
        sentences.append(
            f"These rest on the prior, which supplies most of their precision: {listed(resting)}."
        )
    if found.shift.any():
        sentences.append(on_a_weaker_prior(found.posterior, found))
    if len(found._by_prior) > 1:
        moved, name = found.by_prior.abs().stack().idxmax()
        sentences.append(f"The prior of {name} has the largest effect, on {moved}; see by_prior.")
    if not np.isnan(found.conflict):
        in_conflict = found.conflict < conflict.CONFLICT
        verdict = "conflict" if in_conflict else "show no clear conflict overall"
        sentences.append(f"The prior and the data {verdict} (p = {found.conflict:.2g}).")
    return " ".join([*sentences, found.note]).strip()


def on_a_weaker_prior(
    posterior: CoefficientPosterior, found: Sensitivity | power_scaling.Response
) -> str:
    """Return what halving the prior's power would change most, in words."""
    if np.isnan(found.sd_if_weaker).any():
        worst = int(np.abs(found.shift).argmax())
        return (
            f"A prior that is 10% stronger would move {posterior.names[worst]} most, by "
            f"{show(np.log(1.1) * found.shift[worst], 2)} posterior sd. The draws do not reach "
            "as far as a prior half as strong: fit that one to see it."
        )
    moves = (found.mean_if_weaker - posterior.mean) / posterior.sd
    growths = found.sd_if_weaker / posterior.sd - 1
    moved, grown = int(np.abs(moves).argmax()), int(np.abs(growths).argmax())
    return (
        f"A prior half as strong would move {posterior.names[moved]} most, by "
        f"{show(moves[moved], 2)} posterior sd, and change the sd of {posterior.names[grown]} "
        f"most, by {growths[grown]:+z.0%}."
    )


def path_of(found: Sensitivity) -> ScalePath:
    """Return the fit over a range of scales of its prior."""
    if not isinstance(found, Sensitivity) or found.shift.ndim > 1:
        raise InputError("Pass the result of prior_sensitivity for one data set.")
    return found._path()
