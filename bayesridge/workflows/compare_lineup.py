"""The methods and the draws that a comparison sets beside a model's own fit."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bayesridge.draws.alignment import beside, on_coefficients_of
from bayesridge.draws.base import Draws
from bayesridge.draws.foreign import with_a_model
from bayesridge.draws.linear import LinearDraws
from bayesridge.draws.reader import is_draws
from bayesridge.errors import InputError, warn
from bayesridge.inference.base import Inference
from bayesridge.inference.exact.method import Exact
from bayesridge.inference.nuts import NUTS
from bayesridge.inference.translation import as_pymc_model
from bayesridge.learners.exact.base import known_noise_sd
from bayesridge.learners.glm import GLM, approximated
from bayesridge.posterior.likelihoods.base import Likelihood
from bayesridge.posterior.point import at_mean
from bayesridge.reports.scores import Scores
from bayesridge.verify.agreement import agreement
from bayesridge.verify.diagnosis import diagnose

Source: TypeAlias = Inference | Draws
#: A method, draws in any form, or a list or a dict of those.
Sources: TypeAlias = Any


def named_sources(model: Any, mcmc: Sources, rng: np.random.Generator) -> dict[str, Source]:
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
    taken = ["plug_in"]
    if not (callable(model) or isinstance(model, GLM)):
        # The closed form has that name.
        taken += ["exact"]
        pairs = zip(given, sources, strict=True)
        given = ["integrated" if k == "exact" and isinstance(v, Exact) else k for k, v in pairs]
    if len({*map(str, given), *taken}) < len(sources) + len(taken):
        raise InputError(
            f"The methods would be called {list(given)}. Pass a dict that gives each a name of "
            f"its own, other than {' and '.join(map(repr, taken))}."
        )
    seed = int(rng.integers(2**63))
    named = {}
    for name, source in zip(given, sources, strict=True):
        lacks_seed = isinstance(source, Inference) and source.rng is None
        named[str(name)] = seeded(source, seed) if lacks_seed else source
    return named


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
    return with_a_model(given)


def seeded(method: Any, seed: int) -> Any:
    return replace(method, rng=seed)


def _fitted(source: Source, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None) -> Draws:
    return source._draws(X, y, weights) if isinstance(source, Inference) else source


def _check_comparable(name: str, draws: Draws, wanted: Likelihood, X: Any, y: ArrayLike) -> None:
    likelihood = draws.predict(np.asarray(X)[:1]).likelihood
    likelihood.check_known()
    if likelihood.support != wanted.support:
        raise InputError(
            f"The model predicts {wanted.support}, but {name} predicts {likelihood.support}. Give "
            "the model and the draws the same `likelihood=`."
        )
    lacks_noise = isinstance(draws, LinearDraws) and draws.noise_sd is None
    if np.unique(y).size == 2 and lacks_noise and likelihood.takes_noise:
        warn(
            "y has two values and the draws have no noise sd. If they are of a logistic model, "
            "these scores mean nothing. Give its `likelihood=`."
        )


class Lineup(NamedTuple):
    """A model, and the methods or the draws that are set beside its own fit."""

    model: Any
    sources: dict[str, Source]

    @property
    def first(self) -> str:
        """The name of the model's own fit. A method of the same name takes its place."""
        if callable(self.model):
            return next(iter(self.sources))
        return "laplace" if isinstance(self.model, GLM) else "exact"

    @property
    def closed_form(self) -> Any:
        """The learner that gives the model's own fit."""
        return approximated(self.model)

    def fit(self, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> dict[str, Any]:
        if callable(self.model):
            # A PyMC model has no fit but those of the methods.
            return {name: _fitted(source, X, y, weights) for name, source in self.sources.items()}
        if not isinstance(self.model, GLM):
            own = self.model.fit(X, y, weights)
            known, plug_in = known_noise_sd(own), own.plug_in()
        elif weights is None:
            own = self.closed_form.fit(X, y)
            known, plug_in = None, at_mean(own)
        else:
            raise InputError("Weights are precisions of Gaussian noise, so a GLM takes none.")
        draws = {name: _fitted(source, X, y, weights) for name, source in self.sources.items()}
        for name, source in self.sources.items():
            if isinstance(source, LinearDraws):
                draws[name] = beside(source, own, known)
            _check_comparable(name, draws[name], own.likelihood, X, y)
        return {self.first: own, **draws, "plug_in": plug_in}

    def judged(
        self,
        scores: dict[str, Scores],
        X: ArrayLike,
        y: ArrayLike,
        *,
        same_model: bool | None,
        level: float,
        tolerance: float,
    ) -> dict[str, Scores]:
        """Return the scores with each method's diagnosis, and its verdict if it is due one."""
        reference: Any = scores[self.first].posterior
        judged, solved = dict(scores), None
        for method in self.sources.values():
            if callable(self.model) and isinstance(method, Exact) and method.model == self.model:
                solved = method.fit(X, y)
        for name, source in self.sources.items():
            draws: Any = scores[name].posterior
            is_same = same_model
            if is_same is None:
                is_same = isinstance(source, Inference) and source.model == self.model
            verdict = None
            if is_same and callable(self.model):
                right = solved
                if solved is None or isinstance(source, Exact):
                    right = as_pymc_model(self.model, X, y)
                sampled = draws._as_built or draws
                verdict = agreement(sampled, right, level=level, tolerance=tolerance)
            elif is_same and not isinstance(draws, LinearDraws):
                raise InputError(
                    f"{name} is not a linear model, so it cannot be the same as the exact one. "
                    "Leave out `same_model=True`."
                )
            elif is_same and isinstance(self.model, GLM):
                coef = on_coefficients_of(reference, draws).coef
                alone = Draws({"w": coef}, sample_stats=draws.sample_stats)
                verdict = agreement(
                    alone, self.model.target(X, y), level=level, tolerance=tolerance
                )
            elif is_same:
                verdict = agreement(draws, reference, level=level, tolerance=tolerance)
            judged[name] = replace(scores[name], diagnosis=diagnose(draws), agreement=verdict)
        return judged
