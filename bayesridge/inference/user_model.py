"""A user's function ``build(X, y)``, and its draws as a posterior that the evaluators can score."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayesridge._base import checks
from bayesridge._base.arrays import Array
from bayesridge._base.data import Rows
from bayesridge._base.provenance import provenance_of
from bayesridge.draws.base import LOG_PRIOR, Draws
from bayesridge.draws.linear import AS_SAMPLED, LinearDraws, linear_parameters
from bayesridge.draws.top_level import LOG_PRIOR_OF, top_level_stats
from bayesridge.draws.variables import matched
from bayesridge.errors import InputError
from bayesridge.inference.built_model import Build, BuiltModel
from bayesridge.inference.graphs import labels_in
from bayesridge.inference.linear_form import LinearForm
from bayesridge.inference.log_priors import at_the_top, log_priors_of, stats_by_prior
from bayesridge.posterior.model import LinearModel


@dataclass(frozen=True, eq=False)
class UserModel:
    """A model that can be scored: it is linear, or it predicts by its own formulas, or both.

    ``refusal`` says why it cannot predict by its own formulas, if so.
    """

    built: BuiltModel
    rows: Rows
    linear: LinearForm | None
    refusal: InputError | None

    @classmethod
    def of(cls, build: Build, rows: Rows) -> Self:
        """Return the model of these rows, or refuse one whose draws could not be scored."""
        if rows.weights is not None:
            raise InputError(
                "build(X, y) takes no weights. Make them a column of X, or use a conjugate model."
            )
        built = BuiltModel(build, rows.X, rows.y)
        built.check_likelihood()
        refusal = None
        try:
            built.check_predicts()
        except InputError as error:
            refusal = error
        linear = LinearForm.of(built, rows.columns, predicts=refusal is None)
        if refusal is not None and linear is None:
            raise refusal
        y = built.y if linear is None else linear.likelihood.coded(built.y)
        return cls(built, replace(rows, y=y), linear, refusal)

    def read(self, draws: Draws) -> Draws:
        """Return a sampler's draws with this model behind them."""
        general = with_model(draws, self.built, self.rows)
        theta = None if self.linear is None else self.linear.coefficients(general._theta)
        if self.linear is not None and theta is not None:
            return self._linear_draws(general, self.linear, theta)
        if self.refusal is not None:
            raise self.refusal
        return general

    def _linear_draws(self, draws: Draws, form: LinearForm, theta: dict[str, Array]) -> LinearDraws:
        shape, free = draws._shape, {k: draws.variables[k] for k in self.built.graph.layout}
        coef, noise_sd = theta["w"].reshape(*shape, -1), theta.get("noise_sd")
        if noise_sd is not None:
            noise_sd = noise_sd.reshape(shape) if np.ptp(noise_sd) else np.asarray(noise_sd[0])
        stats = {k: v for k, v in draws.sample_stats.items() if not k.startswith(LOG_PRIOR)}
        log_priors = _log_priors(self.built, draws)
        if log_priors:
            stats |= top_level_stats(log_priors, free, coef, noise_sd)
        if len(log_priors) == 1:
            stats[LOG_PRIOR_OF + next(iter(log_priors))] = stats[LOG_PRIOR]
        others = _other_parameters(free, coef, noise_sd, form.columns.intercept)
        return LinearDraws(
            linear_parameters(coef, noise_sd, others),
            model=LinearModel(form.columns, form.likelihood),
            sample_stats=stats,
            rows=replace(self.rows, columns=form.columns),
            provenance=draws.provenance,
            as_built=draws if self.refusal is None else None,
        )


def with_model(draws: Draws, built: BuiltModel, rows: Rows) -> Draws:
    """Return the draws of a model's parameters and small Deterministics, under that model."""
    model, layout = built.pymc_model, built.graph.layout
    found = matched(draws, layout)
    variables = {
        name: checks.numbers(f"The variable {name!r}", values)
        for name, values in found.variables.items()
    }
    labels = dict(found._labels)
    for one in model.deterministics:
        values = draws.variables.get(one.name)
        # One with a value for each row would be large, and predict gives it anyway.
        if values is not None and len(rows.y) not in values.shape[2:]:
            variables[one.name] = values
            labels[one.name] = draws._labels.get(one.name) or labels_in(
                model, one.name, values.ndim - 2
            )
    general = Draws(
        variables,
        sample_stats=draws.sample_stats,
        labels=labels,
        dims=model.named_vars_to_dims,
        model=built,
        rows=rows,
        provenance=provenance_of(rows),
    )
    stats = stats_by_prior(at_the_top(built.graph, _log_priors(built, general)))
    return general._replace(sample_stats=general.sample_stats | stats)


def _log_priors(built: BuiltModel, draws: Draws) -> dict[str, Array]:
    """Return each variable's log prior at each draw, unless a potential could be a part of it."""
    return {} if built.pymc_model.potentials else log_priors_of(built.graph, built.data, draws)


def _other_parameters(
    free: dict[str, Array], coef: Array, noise_sd: Array | None, intercept: bool
) -> dict[str, Array]:
    """Return the parameters that the coefficients and the noise sd do not already hold."""
    slopes = coef[..., intercept:] if "intercept" in free else coef
    ours, others = {"w": slopes, "noise_sd": noise_sd, "intercept": coef[..., 0]}, {}
    for name, values in free.items():
        own = ours.get(name)
        if own is None:
            others[name] = values
        elif values.size != own.size or not np.allclose(values.ravel(), own.ravel(), 1e-6, 0):
            others[name + AS_SAMPLED] = values
    return others
