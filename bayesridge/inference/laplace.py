"""The Laplace approximation as a learner."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array, Seed, squared_norm
from bayesridge._linalg.smoothing import LOG_2PI
from bayesridge.draws.base import Draws
from bayesridge.draws.weights import LOG_APPROXIMATION, LOG_RATIO
from bayesridge.errors import InputError
from bayesridge.inference.base import Inference
from bayesridge.inference.compilation import PyMCModel
from bayesridge.inference.graphs import at_each
from bayesridge.inference.translation import Inferable
from bayesridge.inference.unconstrained import Unconstrained, unconstrained
from bayesridge.learners.glm import GLM, AtTheMode
from bayesridge.learners.traits import Traits

_ROUNDS = 10
# The step of the differences of the gradient, in sds of the approximation so far.
_STEP = 1e-3


@dataclass(frozen=True)
class LaplaceApproximation(Inference):
    """Draw from the Gaussian at the posterior's mode, with the curvature found there.

    Both are taken in unconstrained coordinates, such as the log of a scale, Jacobian included. It
    is exact for known noise and a Gaussian prior. A density with no smooth peak is an error.

    Parameters
    ----------
    model : one of our models, ``build(X, y) -> pm.Model``, or pm.Model
        As for `NUTS`. Its parameters must be continuous.
    draws : int
        The number of independent draws.
    rng : int or Generator, optional
        The source of randomness.
    """

    model: Inferable
    _: KW_ONLY
    draws: int = 4000
    rng: Seed = None

    @property
    def traits(self) -> Traits:
        """What this learner declares to a study."""
        if isinstance(self.model, GLM):
            return replace(self.model.traits, seeded=False, batched=True)
        return super().traits

    def fit(
        self,
        X: ArrayLike | None = None,
        y: ArrayLike | None = None,
        weights: ArrayLike | None = None,
    ) -> Any:
        """Return draws of the approximation, or for a `GLM` the Gaussian itself, without PyMC.

        Parameters
        ----------
        X : (..., n, d), optional
            The inputs, unless the model is a ``pm.Model``. Leading axes are replicates.
        y : (..., n), optional
            The targets.
        weights : (..., n), optional
            The precision of each row, for a model with Gaussian noise.

        Returns
        -------
        Draws or GaussianPosterior
            The approximation for each replicate.
        """
        if isinstance(self.model, GLM) and X is not None and y is not None and weights is None:
            return AtTheMode.of(self.model).fit(X, y)
        return super().fit(X, y, weights)

    @property
    def _name(self) -> str:
        return "laplace"

    def _run(self, model: PyMCModel, seed: int) -> Draws:
        with unconstrained(model) as space:
            found = peak(space.log_density, space.start)
            if found is None:
                raise InputError(
                    "The density has no smooth peak that could be found, so it has no Laplace "
                    "approximation. The usual causes are a centred hierarchy, a prior with a kink "
                    "and an improper posterior. Reparametrise the model, or use NUTS."
                )
            centre, root = found
            return gaussian_draws(space, centre, root, self.draws, checks.generator(seed))


def peak(
    log_density: Callable[[Array], tuple[Any, Array]], start: Array
) -> tuple[Array, Array] | None:
    """Return the mode and a root of the inverse curvature there, or None if there is no peak.

    Each round searches in the coordinates that the last one found, so no scale is awkward.
    """
    from scipy.optimize import minimize

    centre = start
    root = axes = np.eye(len(centre))

    def cost(u: Array) -> tuple[float, Array]:
        value, slope = log_density(centre + root @ u)
        usable = np.isfinite(value) and np.isfinite(slope).all()
        return (-float(value), -slope @ root) if usable else (np.inf, np.full(len(u), np.nan))

    with np.errstate(all="ignore"):
        for _ in range(_ROUNDS):
            search = {"jac": True, "method": "L-BFGS-B", "tol": 1e-14, "options": {"maxiter": 500}}
            centre = centre + root @ minimize(cost, 0 * centre, **search).x
            rises = np.array([cost(_STEP * axis)[1] - cost(-_STEP * axis)[1] for axis in axes])
            if not np.isfinite(rises).all():
                return None
            curvatures, directions = np.linalg.eigh((rises + rises.T) / (4 * _STEP))
            sizes = np.abs(curvatures)
            root = root @ directions / np.sqrt(np.maximum(sizes, 1e-12 * sizes.max()))
            top, slope = cost(0 * centre)
            if np.abs(curvatures - 1).max() < 0.01 and np.abs(slope).max() < 1e-3:
                # A kink passes for a curvature so great that the density has not fallen 1 sd away.
                fall = min(cost(axis)[0] + cost(-axis)[0] for axis in axes) / 2 - top
                return (centre, root) if fall > 0.01 else None
    return None


def moved(centre: Array, root: Array, u: Array) -> Array:
    """Return centre + root u for each u (..., k). A diagonal root may be a vector."""
    return np.asarray(centre + (u @ root.T if root.ndim == 2 else u * root))


def gaussian_draws(
    space: Unconstrained,
    centre: Array,
    root: Array,
    size: int,
    rng: np.random.Generator,
) -> Draws:
    """Return draws of a Gaussian approximation, with the ratios by which `diagnose` judges it."""
    u = rng.standard_normal((1, size, len(centre)))
    points = moved(centre, root, u)
    ratios = at_each(space.log_density, points)[0] + squared_norm(u) / 2
    log_volume = np.linalg.slogdet(root).logabsdet if root.ndim == 2 else np.log(np.abs(root)).sum()
    stats = {
        LOG_RATIO: np.fmax(ratios, -np.inf),
        LOG_APPROXIMATION: -(squared_norm(u) + len(centre) * LOG_2PI) / 2 - log_volume,
    }
    return Draws(space.restored(points), sample_stats=stats)
