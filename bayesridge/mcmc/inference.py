"""What every inference method shares as a learner: translate, run, read, for each replicate."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._arviz import containers
from bayesridge._base import checks
from bayesridge._base.arrays import Array, Seed
from bayesridge._base.data import Rows
from bayesridge._base.progress import watched
from bayesridge.errors import InputError, warn
from bayesridge.learners.adapter import traits_of
from bayesridge.learners.conjugate import model_of_replicate
from bayesridge.learners.traits import Traits
from bayesridge.mcmc.graphs import is_model
from bayesridge.mcmc.textbook import Twinned
from bayesridge.mcmc.translation import translate
from bayesridge.mcmc.user_model import blaming
from bayesridge.posterior.draws import Draws, stack_draws

#: What a method can infer: a model of ours, ``build(X, y)``, or a PyMC model with its data.
Subject: TypeAlias = Any


class Inference(ABC):
    """A learner that runs some method on a PyMC model. A subclass supplies only `_run`."""

    model: Subject
    rng: Seed
    # Whitening would hand a method the answer, and change what a mean field can express.
    _textbook = True

    def __post_init__(self) -> None:
        model = self.model
        usable = isinstance(model, Twinned) or callable(model) or is_model(model)
        if not usable or isinstance(model, type):
            raise InputError(
                f"{type(self).__name__} takes a KnownNoiseModel, an UnknownNoiseModel, "
                "EmpiricalBayes, a HierarchicalModel, a GLM, a function build(X, y) -> pm.Model "
                f"or a pm.Model, but got {type(model).__name__}."
            )
        checks.count("draws", getattr(self, "draws", 1))
        object.__setattr__(self, "rng", checks.fixed_seed(self.rng))

    @property
    def traits(self) -> Traits:
        """What this learner declares to a study."""
        if not isinstance(self.model, Twinned):
            return Traits(seeded=True)
        own = traits_of(self.model)
        return Traits(task=own.task, seeded=True, closed_form=own.closed_form or self.model)  # type: ignore[arg-type]

    @property
    def _name(self) -> str:
        return type(self).__name__.lower()

    @abstractmethod
    def _run(self, model: Any, data: Mapping[str, Array], seed: int) -> Any:
        """Return draws of a PyMC model. None stands for the compact twin, with these ``data``."""

    def sample(self) -> Any:
        """Run the method on a ``pm.Model``, which holds its own data and may have any likelihood.

        Returns
        -------
        ArviZ data
            The draws of the model's variables, for `agreement`.
        """
        if not is_model(self.model):
            raise InputError("This model holds no data. Call fit(X, y), or give a pm.Model.")
        return self._run(self.model, {}, int(checks.generator(self.rng).integers(2**31)))

    def fit(self, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> Draws:
        """Run the method on each data set in turn, and return its draws.

        It warns if transitions diverged. Check the draws with `diagnose`.

        Parameters
        ----------
        X : (..., n, d)
            The inputs. Leading axes are replicates.
        y : (..., n)
            The targets.
        weights : (..., n), optional
            The precision of each row, as in the conjugate model's ``fit``. A `GLM` and your own
            PyMC model take none.

        Returns
        -------
        Draws
            The draws of the coefficients and of the noise sd.
        """
        if is_model(self.model):
            raise InputError(
                "A pm.Model holds its own data. Call sample(), or to fit and score new rows give "
                "a function build(X, y) -> pm.Model."
            )
        rows = Rows.of(X, y, weights, getattr(self.model, "intercept", False)).copy()
        seeds, fits = checks.generator(self.rng).integers(2**31, size=rows.batch), list[Draws]()
        with watched("Replicates", seeds.size) as watch:
            for index in np.ndindex(rows.batch):
                watch(lambda: len(fits))
                model = model_of_replicate(self.model, rows.batch, index)
                problem = translate(model, rows.replicate(index), self._textbook)
                with blaming("sampling") if callable(model) else nullcontext():
                    trace = self._run(problem.model, problem.data, int(seeds[index]))
                fits.append(problem.read(trace))
        draws = stack_draws(fits, rows.batch, rows) if rows.batch else fits[0]
        if divergences := int(np.sum(draws.sample_stats.get("diverging", 0))):
            message = "{count}transitions diverged, so the draws may be biased. See diagnose."
            warn(message, count=f"{divergences} ")
        return draws


def name_of(method: Inference) -> str:
    """Return what a comparison calls a method."""
    return method._name


def draws_of(
    method: Inference, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None
) -> Draws:
    """Return a method's draws, even if its own ``fit`` would give a closed form."""
    found = method.fit(X, y) if weights is None else method.fit(X, y, weights)
    return found if isinstance(found, Draws) else Inference.fit(method, X, y, weights)


def as_function(method: Inference) -> Callable[[Any, Mapping[str, Array], int], Any]:
    """Return a learner's method as a function of any PyMC model, its new data and a seed."""
    return method._run


def trace_of(model: Any, variables: Mapping[str, Array], stats: Mapping[str, Array]) -> Any:
    """Return draws (chain, draw, ...) as ArviZ data, with the model's dimensions and labels."""
    posterior = containers.dataset(variables, model.coords, model.named_vars_to_dims)
    return containers.assemble({"posterior": posterior, "sample_stats": containers.dataset(stats)})
