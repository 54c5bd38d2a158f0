"""A NumPyro model as a log density of one unconstrained vector, and the ways there and back."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from typing import Any

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._base.text import listed
from bayesridge.draws.layout import Axes
from bayesridge.errors import InputError


def _in_double_precision() -> AbstractContextManager[Any]:
    """JAX is single precision by default, whose rounding would pass for a rough density."""
    import jax

    return jax.enable_x64(True)  # type: ignore[no-any-return]


def _of_arrays(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a JAX function compiled, as one of NumPy arrays."""
    import jax

    compiled = jax.jit(function)

    def call(*arguments: Any) -> Any:
        with _in_double_precision():
            return jax.tree.map(np.array, compiled(*arguments))

    return call


def _copied(value: Any) -> Any:
    return value.copy() if isinstance(value, np.ndarray) else value


class Program:
    """A model with its arguments. It has the members of a PyMC model's `Unconstrained`."""

    def __init__(self, model: Callable[..., Any], args: Any, kwargs: Mapping[str, Any]) -> None:
        import jax
        from jax.flatten_util import ravel_pytree
        from numpyro import handlers
        from numpyro.infer import init_to_feasible, util

        # JAX remembers each array as it first saw it, which was in single precision.
        args, kwargs = jax.tree.map(_copied, (args, kwargs))

        def latent_sites(seeded: Any) -> dict[str, Any]:
            sites = handlers.trace(seeded).get_trace(*args, **kwargs)
            return {
                k: v for k, v in sites.items() if v["type"] == "sample" and not v["is_observed"]
            }

        with _in_double_precision():
            feasible = handlers.substitute(handlers.seed(model, 0), substitute_fn=init_to_feasible)
            sites = latent_sites(feasible)
            whole = [name for name, site in sites.items() if site["fn"].support.is_discrete]
            if whole or not sites:
                found = f"discrete ones: {listed(whole)}" if whole else "none"
                raise InputError(
                    f"The model must have continuous parameters, but it has {found}. Pass the data "
                    "that it observes too, as you did to mcmc.run."
                )
            start = {name: site["value"] for name, site in sites.items()}
            free = util.unconstrain_fn(model, args, kwargs, start)
            vector, unravel = ravel_pytree([free[name] for name in sites])

        def named(point: Any) -> dict[str, Any]:
            return dict(zip(sites, unravel(point), strict=True))

        def value(point: Any) -> Any:
            return -util.potential_energy(model, args, kwargs, named(point))

        def unconstrained(values: Mapping[str, Any]) -> Any:
            found = util.unconstrain_fn(model, args, kwargs, values)
            return ravel_pytree([found[name] for name in sites])[0]

        def from_prior(key: Any) -> Any:
            drawn = latent_sites(handlers.seed(model, key))
            return unconstrained({name: site["value"] for name, site in drawn.items()})

        self.layout = {k: Axes(np.shape(v), (None,) * np.ndim(v)) for k, v in start.items()}
        sizes = np.cumsum([np.size(free[name]) for name in sites])
        self.blocks = dict(zip(sites, np.split(np.arange(len(vector)), sizes[:-1]), strict=True))
        self.whole, self.has_slope = np.zeros(len(vector), bool), np.ones(len(vector), bool)
        self.log_value = _of_arrays(value)
        self.value_and_slope = _of_arrays(jax.value_and_grad(value))
        self.restore = _of_arrays(
            lambda point: util.constrain_fn(model, args, kwargs, named(point))
        )
        self._unconstrained = _of_arrays(jax.vmap(jax.vmap(unconstrained)))
        self._from_prior = _of_arrays(lambda seed: from_prior(jax.random.key(seed)))

    def transformed(self, variables: Mapping[str, Array]) -> Array:
        """Return the draws (chain, draw, ...) of each parameter as vectors (chain, draw, p)."""
        points = self._unconstrained(dict(variables))
        for name, block in self.blocks.items():
            if not np.isfinite(points[..., block]).all():
                raise InputError(
                    f"Some draws of {name!r} are NaN, or lie outside its support or on its edge. "
                    "Pass the parameter as the model defines it, in double precision if need be."
                )
        return np.asarray(points)

    def prior_draws(self, count: int, rng: np.random.Generator) -> Array:
        """Return vectors (count, p) from the prior, or NaN if it cannot be drawn from."""
        with suppress(NotImplementedError):
            return np.array([self._from_prior(seed) for seed in rng.integers(2**31, size=count)])
        return np.full((count, len(self.whole)), np.nan)
