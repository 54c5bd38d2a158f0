"""A PyMC model as a log density of one unconstrained vector, and the ways there and back."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from itertools import accumulate
from math import prod
from typing import Any

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.errors import InputError
from bayesridge.inference import backend
from bayesridge.inference.compilation import PyMCModel, reusing
from bayesridge.inference.graphs import UNCOMPILED, at_each, compiled, function_of, plain
from bayesridge.inference.support import whole_range


def unconstrained(
    model: PyMCModel, discrete: bool = False
) -> AbstractContextManager["Unconstrained"]:
    """Return a model's density for a ``with`` block. It may have ``discrete`` parameters or not."""
    whole = [rv.name for rv in model.free_RVs if _is_whole(rv)]
    if whole and not discrete:
        raise InputError(
            f"The model has the discrete parameters {whole}, so its density has no gradient. "
            "Use NUTS or SMC."
        )
    if not model.free_RVs:
        raise InputError("The model has no free parameters. Pass the one that was sampled.")
    return reusing(model, Unconstrained)


def _is_whole(rv: Any) -> bool:
    return not rv.dtype.startswith("float")


def _transformed(pm: Any, rv: Any, way: Any) -> Any:
    """Return a parameter's transform, which is NaN outside its support."""
    forward = way.forward(rv, *rv.owner.inputs)
    if way.name not in ("simplex", "zerosum"):
        return forward
    # These drop a dimension, and so would project any draw onto the constraint.
    missed = abs(plain(way.backward(forward, *rv.owner.inputs) - rv)).max()
    return pm.math.switch(missed <= 1e-4 * abs(plain(rv)).max(), plain(forward), np.nan)


class Unconstrained:
    """The graphs of a model's density and transforms, each compiled when it is first needed.

    Attributes
    ----------
    blocks : dict of arrays
        The positions of each parameter in the vector.
    whole : (p,)
        Which positions hold whole numbers.
    """

    def __init__(self, model: PyMCModel) -> None:
        import pytensor.tensor as pt
        from pytensor.graph.replace import clone_replace

        pm, self._free = backend.import_pymc(), list(model.free_RVs)
        self.model, self._ways = model, [model.rvs_to_transforms.get(rv) for rv in self._free]
        self._forward = [
            _transformed(pm, rv, way) if way else rv.copy()
            for rv, way in zip(self._free, self._ways, strict=True)
        ]
        self._kept = [rv.name for rv in model.unobserved_RVs]
        with backend.quiet():
            self._start = pm.initial_point.make_initial_point_fn(
                model=model, return_transformed=True
            )
            shapes = [part.shape for part in self._start(0).values()]
            discrete = list(filter(_is_whole, self._free))
            priors = model.logp(vars=discrete, sum=False) if discrete else []
            outputs = [model.logp(), *model.replace_rvs_by_values(model.unobserved_RVs), *priors]

        sizes = [prod(shape) for shape in shapes]
        self._vector = pt.dvector("vector")
        self.whole = np.repeat([_is_whole(rv) for rv in self._free], sizes)
        self._angles = np.repeat(
            [getattr(way, "name", "") == "circular" for way in self._ways], sizes
        )
        self.blocks, self._pieces = {}, {}
        for rv, shape, size, end in zip(self._free, shapes, sizes, accumulate(sizes), strict=True):
            value, self.blocks[rv.name] = model.rvs_to_values[rv], np.arange(end - size, end)
            piece = self._vector[end - size : end].reshape(shape).astype(value.dtype)
            self._pieces[value] = value.type.filter_variable(piece)
        # This rewrite keeps a gradient finite where a plain one would overflow.
        self._stable = pm.pytensorf.rewrite_pregrad(outputs[0])
        self._logp, *rest = clone_replace(outputs, self._pieces, rebuild_strict=False)
        self._backward, self._discrete_priors = rest[: len(self._kept)], rest[len(self._kept) :]

    @property
    def start(self) -> Array:
        """The model's initial point."""
        return _joined(self._start(0))

    def _of_vector(self, outputs: list[Any], **options: Any) -> Any:
        function = compiled([self._vector], outputs, **options)
        # Checking the input would take a third of the time of a small model.
        function.trust_input = True
        return function

    @cached_property
    def _slopes(self) -> list[Any]:
        """The gradient by each parameter, or None where there is none."""
        import pytensor

        def by(values: list[Any]) -> dict[Any, Any]:
            try:
                found = pytensor.grad(self._stable, values, disconnected_inputs="ignore")
            except (NotImplementedError, AttributeError, pytensor.gradient.NullTypeGradError):
                # A black box has no gradient, but the parameters that do not enter it may.
                if len(values) == 1:
                    return {}
                return by(values[:1]) | by(values[1:])
            return dict(zip(values, found, strict=True))

        continuous = [value for value in self._pieces if not _is_whole(value)]
        found = by(continuous) if continuous else {}
        return [found.get(value) for value in self._pieces]

    @property
    def has_slope(self) -> Array:
        """Which positions the density has a gradient for."""
        sizes = [len(block) for block in self.blocks.values()]
        return np.repeat([slope is not None for slope in self._slopes], sizes)

    @cached_property
    def value_and_slope(self) -> Any:
        """The log density of a vector, Jacobian included, and its gradient, or 0 for none."""
        import pytensor.tensor as pt
        from pytensor.graph.replace import clone_replace

        parts = [
            pt.zeros(len(block)) if slope is None else plain(slope).ravel()
            for slope, block in zip(self._slopes, self.blocks.values(), strict=True)
        ]
        outputs = [self._stable, pt.concatenate(parts)]
        return self._of_vector(clone_replace(outputs, self._pieces, rebuild_strict=False))

    @cached_property
    def log_density(self) -> Callable[[Array], tuple[Array, Array]]:
        """`value_and_slope`, for a method that needs the whole gradient."""
        if not self.has_slope.all():
            raise InputError("The model's density has no gradient. Use SMC with proper priors.")
        return self.value_and_slope  # type: ignore[no-any-return]

    @cached_property
    def log_value(self) -> Callable[[Array], float]:
        """The log density alone. It is compiled apart only where many moves will need it."""
        function = self.value_and_slope if self.has_slope.all() else self._of_vector([self._logp])
        return lambda point: function(point)[0]

    def check_repeatable(self, point: Array) -> None:
        """Refuse a density that is random."""
        with np.errstate(all="ignore"):
            first, second = float(self.log_value(point)), float(self.log_value(point))
        if not np.isclose(first, second, rtol=1e-9, equal_nan=True):
            raise InputError(
                "The model's log density is random, as with pm.Minibatch or pm.Simulator. Pass "
                "the model with all of its data, or judge the draws against other draws."
            )

    @cached_property
    def _transform(self) -> Any:
        return function_of(self._free, self._forward, allow_input_downcast=True)

    def transformed(self, variables: Mapping[str, Array]) -> Array:
        """Return the draws (chain, draw, ...) of each parameter as vectors (chain, draw, p)."""
        for rv in filter(_is_whole, self._free):
            if np.any(variables[rv.name] != np.round(variables[rv.name])):
                raise InputError(f"{rv.name!r} is discrete, but some of its draws are not whole.")
        shape = variables[self._free[0].name].shape[:2]
        points = np.empty((*shape, len(self.whole)))
        with backend.quiet(), np.errstate(all="ignore"):
            for index in np.ndindex(shape):
                draw = [variables[rv.name][(*index, ...)] for rv in self._free]
                points[index] = self._inside(draw)
        angles = points[..., self._angles]
        cut = _cut(angles.reshape(prod(shape), -1))
        points[..., self._angles] = cut + (angles - cut) % (2 * np.pi)
        return points

    def _inside(self, draw: list[Array]) -> Array:
        """Return a draw as a vector. One that was rounded onto an edge is moved just inside."""
        parts = [part.ravel() for part in self._transform(*draw)]
        for j, rv in enumerate(self._free):
            if np.isfinite(parts[j]).all():
                continue
            for side in (np.inf, -np.inf, 0.5):
                nudged = np.nextafter(draw[j], side)
                found = self._transform(*draw[:j], nudged, *draw[j + 1 :])[j].ravel()
                parts[j] = np.where(np.isfinite(parts[j]), parts[j], found)
            if not np.isfinite(parts[j]).all():
                raise InputError(
                    f"Some draws of {rv.name!r} are NaN, or lie outside its support. "
                    "Pass the parameter as the model defines it, not a transform of it. If you "
                    "did, the sampler does not respect the model's constraints."
                )
        return np.concatenate(parts)

    @cached_property
    def _restore(self) -> Any:
        return self._of_vector(self._backward)

    def restore(self, point: Array) -> dict[str, Array]:
        """Return the parameters and deterministic variables at one vector."""
        return dict(zip(self._kept, self._restore(point), strict=True))

    def restored(self, points: Array, names: Sequence[str] | None = None) -> dict[str, Array]:
        """Return all the variables, or those that are named, at points (chain, draw, all)."""
        names = self._kept if names is None else names
        places = [self._kept.index(name) for name in names]

        def wanted(point: Array) -> list[Array]:
            found = self._restore(point)
            return [found[place] for place in places]

        return dict(zip(names, at_each(wanted, points), strict=True))

    def is_random(self, name: str, point: Array) -> bool:
        """Return whether a variable is drawn anew each time that it is computed."""
        first, second = self.restore(point)[name].copy(), self.restore(point)[name]
        return not np.array_equal(first, second, equal_nan=True)

    @cached_property
    def _from_prior(self) -> Any:
        pm = backend.import_pymc()
        proper = [rv for rv in self._free if not isinstance(rv.owner.op, pm.Flat | pm.HalfFlat)]
        with backend.quiet():
            return pm.initial_point.make_initial_point_fn(
                model=self.model,
                overrides=dict.fromkeys(proper, "prior"),
                jitter_rvs=set(self._free) - set(proper),
                return_transformed=True,
            )

    def prior_draws(self, count: int, rng: np.random.Generator) -> Array:
        """Return vectors (count, p) from the prior, with NaN where it cannot be drawn from."""
        found = np.full((count, len(self.whole)), np.nan)
        with backend.quiet(), np.errstate(all="ignore"):
            for i, seed in enumerate(rng.integers(2**31, size=count).tolist()):
                with suppress(NotImplementedError, ValueError, ArithmeticError, IndexError):
                    found[i] = _joined(self._from_prior(seed))
        return found

    @cached_property
    def _discrete_prior(self) -> list[Any]:
        return [self._of_vector([prior], **UNCOMPILED) for prior in self._discrete_priors]

    def limits(self, points: Array) -> tuple[Array, Array]:
        """Return the least and the greatest value of each position, given draws (n, p).

        A whole number may be an index, so the density must not be computed beyond its support.
        """
        lower, upper = np.full(len(self.whole), -np.inf), np.full(len(self.whole), np.inf)
        lower[self._angles] = _cut(points[:, self._angles])
        upper[self._angles] = lower[self._angles] + 2 * np.pi
        for rv, prior in zip(filter(_is_whole, self._free), self._discrete_prior, strict=True):
            block = self.blocks[rv.name]
            if len(block):
                lower[block], upper[block] = whole_range(prior, points, block)
        return lower, upper

    def rescaled(self, centre: Any, root: Any) -> Any:
        """Return a model of the same posterior over u, where the vector is centre + root u.

        The prior of u is a wide Gaussian, which a potential takes away again.
        """
        from pytensor.graph.replace import graph_replace

        pm = backend.import_pymc()
        with pm.Model(model=None) as model:
            u = pm.Normal("u", 0.0, 2.0, shape=len(self.start))
            vector = centre + (root @ u if root.ndim == 2 else root * u)
            vector = self._vector.type.filter_variable(vector.astype(self._vector.dtype))
            # clone_replace would copy u, and the copy would be drawn at random.
            logp = graph_replace(self._logp, {self._vector: vector})
            pm.Potential("density", logp - pm.logp(pm.Normal.dist(0.0, 2.0), u).sum())
        return model


def _cut(angles: Array) -> Array:
    """Return where to cut each circle open: opposite the mean of its draws (n, angles).

    An angle's density repeats for ever in its transformed value, so one turn stands for all.
    """
    return np.asarray(np.angle(np.exp(1j * angles).mean(axis=0)) - np.pi)


def _joined(parts: Mapping[str, Array]) -> Array:
    return np.concatenate([np.ravel(part) for part in parts.values()]).astype(float)
