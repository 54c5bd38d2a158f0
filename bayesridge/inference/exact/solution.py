"""From a PyMC model to its solution: a Gaussian part and a lattice, each of them checked."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._base.progress import watched
from bayesridge._base.text import listed
from bayesridge._linalg.grid import Confirmed
from bayesridge._linalg.grid_draws import draw
from bayesridge._linalg.modes import Mode, climb, further_modes, heights_at, is_peak
from bayesridge.draws.base import Draws
from bayesridge.draws.layout import Axes
from bayesridge.draws.variables import matched
from bayesridge.errors import ImproperPosteriorError, InputError
from bayesridge.inference import backend
from bayesridge.inference.compilation import PyMCModel, holding, reusing
from bayesridge.inference.exact import lattice
from bayesridge.inference.exact.coordinates import Coordinates
from bayesridge.inference.exact.gaussian_part import GaussianPart
from bayesridge.inference.exact.split import bent_parameters, gaussian_parameters
from bayesridge.inference.graphs import at_each, labels_in, layout_of
from bayesridge.inference.model_graph import data_of
from bayesridge.inference.simulation import unnormalised_priors
from bayesridge.inference.unconstrained import unconstrained

MOST_COORDINATES = len(lattice.TOLERANCES) - 1
# More gradients than this, or than the second over the entries of a precision, would take hours.
_MOST_GRADIENTS, _MOST_WORK = 3e6, 4e10
_VANISHED = -20.0
# Signs and labels that are not identified make up to this many modes.
_FEW_MODES = 8
_CHECKED_SPREADS = np.repeat([1.0, 3.0, 30.0], [100, 20, 10])


class Solution:
    """The posterior of a model with the data that it holds now.

    Attributes
    ----------
    gaussian, others : list of str
        The parameters that are integrated out, and those on the lattice.
    layout : dict
        The axes of every parameter and Deterministic.
    error : float
        About how far the lattice's sums may be off.
    """

    def __init__(self, model: PyMCModel) -> None:
        whole = [rv.name for rv in model.free_RVs if not rv.dtype.startswith("float")]
        if whole:
            raise InputError(
                f"Exact cannot integrate the discrete parameters {listed(whole)}. Sum them out, as "
                "pm.Mixture does, or use NUTS."
            )
        with backend.quiet(), reusing(model, bent_parameters) as bent:
            sizes = {name: int(np.prod(axes.shape)) for name, axes in layout_of(model).items()}
            # Before anything is compiled. A transform may drop one entry.
            _check_within_reach({name: max(sizes[name] - 1, 1) for name in bent}, sizes)
        self.unnormalised, self._data = unnormalised_priors(model), data_of(model)
        with unconstrained(model) as self.space, backend.quiet(), np.errstate(all="ignore"):
            self.space.check_repeatable(self.space.start)
            self.part = self._split(model, bent, sizes)
            self._integrate()
            self.layout = {
                name: Axes(np.shape(value), labels_in(model, name, np.ndim(value)))
                for name, value in self.space.restore(self.space.start).items()
            }

    def _split(self, model: PyMCModel, bent: set[str], sizes: dict[str, int]) -> GaussianPart:
        space, start = self.space, self.space.start
        has_slope = [name for name, block in space.blocks.items() if space.has_slope[block].all()]
        candidates = {name: space.blocks[name] for name in has_slope if name not in bent}
        found = gaussian_parameters(lambda x: space.value_and_slope(x)[1].copy(), start, candidates)
        self.gaussian = [name for name in space.blocks if name in found]
        self.others = [name for name in space.blocks if name not in found]
        _check_within_reach({name: len(space.blocks[name]) for name in self.others}, sizes)

        coordinates = Coordinates(model, space.blocks, self.others)
        if coordinates.is_angle.any():
            angle = coordinates.names[coordinates.is_angle.argmax()]
            raise InputError(f"Exact cannot integrate the angle {angle}. Use NUTS.")
        positions = np.setdiff1d(np.arange(len(start)), coordinates.positions)
        part = GaussianPart(space.value_and_slope, start, positions, coordinates)
        # At the initial point itself, a correlation or a coefficient is often exactly 0.
        z = coordinates.of(start[None])[0]
        return part.widened_at(z + 0.01 * (1 + np.arange(len(z))))

    def _integrate(self) -> None:
        k = len(self.part.coordinates.names)
        colouring, nodes = self.part.colouring, max(12**k, 300 * (k > 0))
        gradients = colouring.count * nodes
        if gradients > _MOST_GRADIENTS or gradients * colouring.pattern.nnz > _MOST_WORK:
            raise InputError(
                f"Exact would take too long: {listed(self.gaussian)} have a nearly dense precision "
                f"of {self.part.size:,} rows. Integrate them out in the model, as pm.gp.Marginal "
                "does, use HierarchicalModel for a regression, or use NUTS."
            )
        # An entry that underflowed at the start may matter where the mass is.
        for _ in range(3):
            modes = self._modes()
            if self._widen_if_wrong(np.array([mode.centre for mode in modes])):
                continue
            self.grid, self.coarser, self.error = self._lattice(modes)
            nodes = np.random.default_rng(0).choice(
                len(self.grid.weights), len(_CHECKED_SPREADS), p=self.grid.weights
            )
            if not self._widen_if_wrong(self.grid.points[nodes]):
                self.error += float(self.part.given(self.grid.points[nodes[:10]]).rounding.mean())
                return
        raise InputError(
            f"The density is not Gaussian in {listed(self.gaussian)} where its mass is, or far "
            "out, though it looked so at first. No number would be exact, so use NUTS."
        )

    def _lattice(self, modes: list[Mode]) -> Confirmed:
        part, nodes = self.part, 0
        tolerance = lattice.tolerance_for(len(modes[0].centre), part.colouring.count)
        with watched("Integrating", total=None) as watch:

            def log_density(z: Array) -> Array:
                nonlocal nodes
                nodes += len(z)
                watch(lambda: nodes)
                return part.log_density(z)

            return lattice.integrated(log_density, part.coordinates, modes, tolerance)

    def _widen_if_wrong(self, points: Array) -> bool:
        """Return whether the Gaussians misfit at some points. If so, seek more entries there."""
        rng, part = np.random.default_rng(0), self.part
        white = _CHECKED_SPREADS[: len(points), None] * rng.standard_normal(
            (len(points), part.size)
        )
        wrong = points[: len(white)][part.misfits(points[: len(white)], white)]
        for z in wrong[:2]:
            self.part = self.part.widened_at(z)
        return bool(len(wrong))

    def _modes(self) -> list[Mode]:
        coordinates, rng = self.part.coordinates, np.random.default_rng(0)
        k = len(coordinates.names)
        # A small model is cheap, and so is searched more closely.
        effort = int(np.clip(20_000 / (self.part.size * self.part.colouring.count + 5), 20, 4000))
        from_prior = coordinates.of(self.space.prior_draws(min(effort, 100) if k else 0, rng))
        starts = np.concatenate([coordinates.of(self.space.start[None]), from_prior[:20]])
        heights = heights_at(self.part.log_density, starts)
        if not np.isfinite(heights).any():
            raise self._without_a_density()
        self.part = self.part.centred_at(starts[heights.argmax()])
        first = climb(self.part.log_density, starts[heights.argmax()])
        if not self.part.given(first.centre[None]).rounding[0] < lattice.ROUGHEST:
            # A scale may have run down to rounding error, as where the model fits y exactly.
            vanished = coordinates.is_exponential & (first.centre < _VANISHED)
            if vanished.any():
                raise lattice.improper(coordinates, int(vanished.argmax()), side=-1)
            raise self._without_a_density()
        if not k:
            return [first]

        from_prior, climbs = from_prior[np.isfinite(from_prior).all(axis=1)], 4 + effort // 100
        points = lattice.scattered(coordinates, first, from_prior, effort * k)
        modes = further_modes(self.part.log_density, [first], points, climbs)
        peaks = [mode for mode in modes if is_peak(self.part.log_density, mode)]
        if len(peaks) > min(climbs, _FEW_MODES):
            # A search that keeps finding new modes has missed others.
            points = lattice.combed(coordinates, peaks, from_prior, most=50 * effort)
            modes = further_modes(self.part.log_density, modes, points, climbs)
        self.part = self.part.centred_at(modes[0].centre)
        if self.unnormalised:
            lattice.check_falls(self.part.log_density, coordinates, modes[0])
        return modes

    def _without_a_density(self) -> InputError:
        if not np.isfinite(self.space.value_and_slope(self.space.start)[0]):
            return InputError(
                "The model's density is 0 or not defined at its initial point. See model.debug()."
            )
        return ImproperPosteriorError(
            "The posterior is improper, or too nearly so to integrate: neither the data nor the "
            f"priors determine some combination of {listed(self.gaussian)}. Give them narrower "
            "priors, drop a column that others repeat, or centre the columns."
        )

    @contextmanager
    def computing(self) -> Iterator[None]:
        """Put the data back into the compiled model, which others share, for a ``with`` block."""
        with holding(self.space.model, self._data), backend.quiet(), np.errstate(all="ignore"):
            yield

    def draws(
        self, size: int, rng: np.random.Generator, names: Sequence[str] | None = None
    ) -> Draws:
        """Return independent draws of the parameters and the Deterministics, or of some."""
        part = self.part

        def trial(z: Array) -> tuple[Array, Array]:
            logs, vectors = np.empty(len(z)), np.empty((len(z), part.moves.shape[1]))
            for block in part.blocks(len(z)):
                white = rng.standard_normal((block.stop - block.start, part.size))
                given, vectors[block] = part.drawn(z[block], white)
                logs[block] = given.log_density
            return logs, vectors

        with self.computing():
            vectors = draw(self.grid, trial, size, rng)
            # ArviZ's diagnostics want several chains, and independent draws may be cut into any.
            vectors = vectors.reshape(4 if size % 4 == 0 else 1, -1, vectors.shape[1])
            variables = self.space.restored(vectors, names)
        return Draws(variables, labels={name: self.layout[name].labels for name in variables})

    def log_joint(self, draws: Draws) -> Array:
        """Return the model's log density at each draw, in its unconstrained coordinates."""
        parameters = matched(draws, {name: self.layout[name] for name in self.space.blocks})
        with self.computing():
            return at_each(
                self.space.value_and_slope, self.space.transformed(parameters.variables)
            )[0]


def _check_within_reach(coordinates: dict[str, int], sizes: dict[str, int]) -> None:
    """Refuse a model with too many coordinates that are not Gaussian."""
    if sum(coordinates.values()) <= MOST_COORDINATES:
        return
    largest = sorted(coordinates, key=lambda name: (-sizes[name], name))
    named = [f"{name} ({sizes[name]} values)" if sizes[name] > 1 else name for name in largest]
    raise InputError(
        f"Exact cannot reach this model. It is not Gaussian in {listed(named)}, and a lattice "
        f"holds at most {MOST_COORDINATES} such values. Use NUTS."
    )
