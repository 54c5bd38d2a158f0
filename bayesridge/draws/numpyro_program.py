"""A NumPyro model as a log density of one unconstrained vector, and the ways there and back."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import partial
from pickle import PicklingError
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


def _with_arrays_of_its_own(model: Callable[..., Any], *arguments: Any) -> tuple[Any, ...]:
    """Return copies of a model and its arguments, and of the global arrays that the model reads.

    JAX remembers each array in the precision in which it first saw it, and then fails in the other.
    """
    import cloudpickle

    module = inspect.getmodule(model) if inspect.isfunction(model) else None
    with ExitStack() as stack:
        if module and module.__name__ not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            return tuple(cloudpickle.loads(cloudpickle.dumps((model, *arguments))))
        except (TypeError, PicklingError) as error:
            raise InputError(
                f"The model uses something that cannot be copied ({error}). Read files and the "
                "like beforehand, and pass it only the data."
            ) from None


def _is_plain_observation(site: Mapping[str, Any]) -> bool:
    """Return whether a site observes data, and is neither a factor, nor masked or weighted."""
    from numpyro import distributions

    is_special = isinstance(site["fn"], distributions.Unit | distributions.MaskedDistribution)
    return bool(site["is_observed"] and site["scale"] is None and not is_special)


def _is_unbounded(support: Any) -> bool:
    from numpyro.distributions import constraints

    while isinstance(support, constraints.independent):
        support = support.base_constraint
    return support is constraints.real or isinstance(support, constraints.zero_sum)


def _bounds_of(prior: Any) -> list[Array]:
    while not hasattr(prior, "low") and not hasattr(prior, "high") and hasattr(prior, "base_dist"):
        prior = prior.base_dist
    return [np.asarray(getattr(prior, end)) for end in ("low", "high") if hasattr(prior, end)]


class Program:
    """A model with its arguments. It has the members of a PyMC model's `Unconstrained`.

    Attributes
    ----------
    observed : dict
        The data of each site that can be simulated.
    potentials : list of str
        The sites that are made by ``numpyro.factor``.
    is_real : dict
        Whether each parameter is unbounded.
    bounds : dict
        The ends of each prior, if it is uniform or truncated.
    """

    def __init__(self, model: Callable[..., Any], args: Any, kwargs: Mapping[str, Any]) -> None:
        import jax
        from jax.flatten_util import ravel_pytree
        from numpyro import distributions, handlers
        from numpyro.infer import init_to_feasible, util

        model, args, kwargs = _with_arrays_of_its_own(model, args, kwargs)

        def sites_of(seeded: Any) -> dict[str, Any]:
            sites = handlers.trace(seeded).get_trace(*args, **kwargs)
            return {name: site for name, site in sites.items() if site["type"] == "sample"}

        def latent_sites(seeded: Any) -> dict[str, Any]:
            return {k: site for k, site in sites_of(seeded).items() if not site["is_observed"]}

        with _in_double_precision():
            feasible = handlers.substitute(handlers.seed(model, 0), substitute_fn=init_to_feasible)
            every_site, sites = sites_of(feasible), latent_sites(feasible)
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

        def restore(point: Any) -> Any:
            return util.constrain_fn(model, args, kwargs, named(point))

        def from_prior(key: Any) -> Any:
            drawn = latent_sites(handlers.seed(model, key))
            return unconstrained({name: site["value"] for name, site in drawn.items()})

        def log_densities(values: Mapping[str, Any]) -> dict[str, Any]:
            return dict(util.compute_log_probs(model, args, kwargs, values)[0])

        def replicate(name: str, values: Mapping[str, Any], seed: Any) -> tuple[Any, Any]:
            site = sites_of(handlers.substitute(model, values))[name]
            terms = site["fn"].log_prob(site["value"])
            return terms, site["fn"].expand(terms.shape).sample(jax.random.key(seed))

        self.observed = {
            name: np.asarray(site["value"])
            for name, site in every_site.items()
            if _is_plain_observation(site)
        }
        self.potentials = [
            name for name, site in every_site.items() if isinstance(site["fn"], distributions.Unit)
        ]
        self.is_real = {name: _is_unbounded(site["fn"].support) for name, site in sites.items()}
        self.bounds = {name: _bounds_of(site["fn"]) for name, site in sites.items()}
        #: Each site's summed log density (draws,), given the draws (draws, ...) of the parameters.
        self.log_densities = _of_arrays(lambda draws: jax.lax.map(log_densities, draws))
        #: The terms of a site's log likelihood and a new value of it, given one draw and a seed.
        self.replicate = {name: _of_arrays(partial(replicate, name)) for name in self.observed}
        self.layout = {k: Axes(np.shape(v), (None,) * np.ndim(v)) for k, v in start.items()}
        sizes = np.cumsum([np.size(free[name]) for name in sites])
        self.blocks = dict(zip(sites, np.split(np.arange(len(vector)), sizes[:-1]), strict=True))
        self.whole, self.has_slope = np.zeros(len(vector), bool), np.ones(len(vector), bool)
        self.log_value = _of_arrays(value)
        self.value_and_slope = _of_arrays(jax.value_and_grad(value))
        self.restore = _of_arrays(restore)
        self._restored = _of_arrays(jax.vmap(jax.vmap(restore)))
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

    def on_support(self, variables: Mapping[str, Array]) -> dict[str, Array]:
        """Return the draws without the rounding that has moved them off a simplex or the like."""
        restored = self._restored(self.transformed(variables))
        return {name: restored[name] for name in variables}

    def prior_draws(self, count: int, rng: np.random.Generator) -> Array:
        """Return vectors (count, p) from the prior, or NaN if it cannot be drawn from."""
        with suppress(NotImplementedError):
            return np.array([self._from_prior(seed) for seed in rng.integers(2**31, size=count)])
        return np.full((count, len(self.whole)), np.nan)
