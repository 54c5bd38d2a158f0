"""Any model as the process that makes the data."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array, Seed
from bayesridge._base.copies import replaced
from bayesridge._base.labels import check_order
from bayesridge.draws.predictive import Chains, ModelPredictive
from bayesridge.errors import InputError, field
from bayesridge.inference.built_model import Build, BuiltModel
from bayesridge.inference.data_dependence import built_without_targets, taken_from_data
from bayesridge.inference.exact.method import Exact
from bayesridge.inference.foreign import check_model
from bayesridge.inference.nuts import NUTS
from bayesridge.inference.simulation import prior_draw, why_no_prior_draws
from bayesridge.posterior.conditional import Conditional, conditional_of
from bayesridge.posterior.likelihoods.of_model import likelihood_of
from bayesridge.posterior.model import Model
from bayesridge.posterior.moments import NoMeanError
from bayesridge.posterior.predictive import Predictive
from bayesridge.truth.base import KnownTruth, agreed_size, checked_inputs, leading
from bayesridge.truth.designs import DesignLike, Fixed, Gaussian, as_design
from bayesridge.truth.model_law import ModelLaw

# The model is built on this many rows of the design, so that it sees every group.
_BUILT_ROWS = 1000


class ModelTruth(KnownTruth):
    """The truth that `Truth.from_model` returns.

    Attributes
    ----------
    model : ``build(X, y)`` or Model
        How y arises.
    parameters : dict
        The values that are fixed. After `draw` it has them all, with any replicate axis first.
    """

    def __init__(
        self,
        model: Build | Model,
        n_features: int | None,
        design: DesignLike | None,
        test_design: DesignLike | None,
        parameters: Mapping[str, ArrayLike] | None,
    ) -> None:
        check_model(model)
        self.model = model
        self.design = Gaussian() if design is None else as_design(design)
        self.test_design = self.design if test_design is None else as_design(test_design)
        self.n_features = agreed_size(
            n_features=n_features,
            design=self.design.n_features,
            test_design=self.test_design.n_features,
        )
        check_order(design=self.design._labels, test_design=self.test_design._labels)
        self._labels = self.design._labels or self.test_design._labels
        if not isinstance(parameters, Mapping | None):
            raise InputError("parameters must be a dict of values by name, as in {'tau': 1.0}.")
        self.parameters = {
            str(name): checks.numbers(f"The parameter {name!r}", value).copy()
            for name, value in (parameters or {}).items()
        }
        self._batch: tuple[int, ...] = ()

        rows = len(self.design.X) if isinstance(self.design, Fixed) else _BUILT_ROWS
        X = np.array(self.inputs(rows, rng=0))
        self._model: Any = model if isinstance(model, Model) else self._built(model, X)
        if not self.parameters and not self.random:
            raise InputError("A Model of your own has no prior to draw from. Give parameters=.")
        some = self.draw(rng=0)._conditional(X[:200])
        some.simulate(np.random.default_rng(0))
        self._support = some.support

    def _built(self, build: Build, X: Array) -> BuiltModel:
        built = built_without_targets(build, X)
        for name, value in self.parameters.items():
            checks.choice("parameter", name, built.graph.layout)
            shape = built.graph.layout[name].shape
            if value.shape not in ((), shape):
                raise InputError(f"The parameter {name!r} has shape {shape}, not {value.shape}.")
            self.parameters[name] = np.broadcast_to(value, shape).copy()
        free = [name for name in built.graph.layout if name not in self.parameters]
        with field("A truth draws its parameters from their priors, or takes parameters="):
            reason = why_no_prior_draws(built.pymc_model, free) if free else None
            if reason:
                raise InputError(reason)
        taken = taken_from_data(built, priors=bool(free), codes=False)
        if taken:
            raise InputError(
                f"A truth comes before its data, but this model takes from them {taken}. State "
                "those numbers in build."
            )
        return built

    @property
    def likelihood(self) -> Any:  # type: ignore[override]
        """What kind of targets the model makes."""
        return likelihood_of(self._support)

    @property
    def random(self) -> bool:
        if not isinstance(self._model, BuiltModel):
            return False
        return len(self.parameters) < len(self._model.pymc_model.free_RVs)

    @property
    def _replicates(self) -> tuple[int, ...]:
        return self._batch

    def draw(self, rng: Seed = None, replicates: int | None = None) -> Self:
        if not self.random:
            return replaced(self)
        generator = checks.generator(rng)
        if leading(replicates):
            return self._drawn_by(generator.spawn(leading(replicates)[0]))
        return replaced(self, parameters=self._from_prior(generator))

    def _from_prior(self, rng: np.random.Generator) -> dict[str, Array]:
        return prior_draw(self._model.pymc_model, self.parameters, rng)

    def _drawn_by(self, generators: Sequence[np.random.Generator]) -> Self:
        if not self.random:
            return replaced(self)
        each = [self._from_prior(generator) for generator in generators]
        parameters = {name: np.stack([own[name] for own in each]) for name in each[0]}
        return replaced(self, parameters=parameters, _batch=(len(each),))

    def _replicate(self, index: int) -> Self:
        if not self._batch:
            return replaced(self)
        parameters = {name: np.asarray(own[index]) for name, own in self.parameters.items()}
        return replaced(self, parameters=parameters, _batch=())

    def _conditional(self, X: ArrayLike) -> Conditional:
        self._check_fixed()
        rows = checked_inputs(self, X)
        checks.replicate_shape(truth=self._batch, X=rows.shape[:-2])
        theta = {k: np.expand_dims(v, len(self._batch)) for k, v in self.parameters.items()}
        return conditional_of(self._model, theta, rows, self._batch)

    def _law(self, X: ArrayLike) -> ModelLaw:
        return ModelLaw(self._conditional(X))

    def mean(self, X: ArrayLike) -> Array:
        mean = self._law(X).moments()[0]
        if np.isnan(mean).any():
            raise NoMeanError
        return mean

    def sd(self, X: ArrayLike) -> Array:
        return np.sqrt(self._law(X).moments(order=64)[1])

    def _observe(self, X: Array, rng: np.random.Generator) -> Array:
        return self._conditional(X).simulate(rng)[..., 0]

    def _predict(self, X: Array) -> Predictive:
        return ModelPredictive(self._conditional(X), Chains((1, 1)), sampled=False)

    def _true_learner(self, like: object) -> NUTS | Exact | None:
        if isinstance(self.model, Model):
            return None
        if isinstance(like, NUTS | Exact):
            return replace(like, model=self.model, rng=None)
        return NUTS(self.model)

    def __repr__(self) -> str:
        name = getattr(self.model, "__name__", type(self.model).__name__)
        return f"Truth.from_model({name}, fixed={list(self.parameters)}, design={self.design})"
