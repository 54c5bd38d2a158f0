"""PyMC's variational inference as a learner, run until it has converged."""

from dataclasses import KW_ONLY, dataclass
from functools import lru_cache

import numpy as np

from bayesridge._base import checks
from bayesridge._base.arrays import Array, Seed
from bayesridge.draws.base import Draws
from bayesridge.errors import InputError, warn
from bayesridge.inference import backend
from bayesridge.inference.base import Inference
from bayesridge.inference.compilation import PyMCModel
from bayesridge.inference.laplace import gaussian_draws, moved, peak
from bayesridge.inference.translation import Inferable
from bayesridge.inference.unconstrained import Unconstrained, unconstrained

_ROUNDS = 8
_LEARNING_RATE = 0.01
# A round that moves no mean or sd by this many sds is the last.
_SETTLED = 0.25
# The curvature of a larger model would cost more than the fit.
_LARGEST_PEAK = 2000


@dataclass(frozen=True)
class ADVI(Inference):
    """Draw from the Gaussian, in unconstrained coordinates, that PyMC's ADVI fits.

    So that its error is the approximation's and not the optimiser's, it starts at the mode, works
    in units of the approximation's own sds, and averages the iterates. It repeats this until a
    round changes little, and warns if eight rounds are not enough.

    Parameters
    ----------
    model : one of our models, ``build(X, y) -> pm.Model``, or pm.Model
        As for `NUTS`. Its parameters must be continuous.
    full_rank : bool
        Whether the Gaussian has correlations. By default it has none: the mean field.
    steps : int
        The number of gradient steps in each round.
    draws : int
        The number of independent draws.
    rng : int or Generator, optional
        The source of randomness.
    """

    model: Inferable
    full_rank: bool = False
    _: KW_ONLY
    steps: int = 30_000
    draws: int = 4000
    rng: Seed = None

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.flag("full_rank", self.full_rank)
        # In fewer steps an optimiser that has not settled could not move far enough to show it.
        checks.count("steps", self.steps, least=1000)

    @property
    def _name(self) -> str:
        return "full_rank_advi" if self.full_rank else "advi"

    def _run(self, model: PyMCModel, seed: int) -> Draws:
        rng = checks.generator(seed)
        with unconstrained(model) as space:
            centre, root = self._start(space)
            optimiser = _optimiser(space, self.full_rank)
            for _ in range(_ROUNDS):
                mean, factor = optimiser.run(centre, root, self.steps, rng)
                centre = moved(centre, root, mean)
                root = root @ factor if self.full_rank else root * factor
                change = factor - (np.eye(len(mean)) if self.full_rank else 1)
                if max(np.abs(mean).max(), np.abs(change).max()) < _SETTLED:
                    break
            else:
                warn("ADVI has not converged. Give it more steps, or reparametrise the model.")
            return gaussian_draws(space, centre, root, self.draws, rng)

    def _start(self, space: Unconstrained) -> tuple[Array, Array]:
        """Return the best approximation of the Laplace one, or else a narrow one at the start."""
        centre = space.start
        found = None if len(centre) > _LARGEST_PEAK else peak(space.log_density, space.start)
        if found is None:
            return centre, 0.1 * (np.eye(len(centre)) if self.full_rank else np.ones(len(centre)))
        centre, root = found
        return centre, root if self.full_rank else 1 / np.linalg.norm(np.linalg.inv(root), axis=0)


class _Optimiser:
    """PyMC's compiled step, for a model over u whose coordinates can be changed."""

    def __init__(self, space: Unconstrained, full_rank: bool) -> None:
        import pytensor

        pm, size = backend.import_pymc(), len(space.start)
        self._centre = pytensor.shared(np.zeros(size))
        self._root = pytensor.shared(np.eye(size) if full_rank else np.ones(size))
        with backend.quiet():
            method = (pm.FullRankADVI if full_rank else pm.ADVI)(
                model=space.rescaled(self._centre, self._root)
            )
            self._step = method.objective.step_function(
                obj_optimizer=pm.adam(learning_rate=_LEARNING_RATE),
                score=True,  # without an output, every step would reuse the same random numbers
                compile_kwargs=backend.compiler(),
            )
            group = method.approx.groups[0]
            outputs = [group.mean, group.L if full_rank else group.std]
            self._read = pytensor.function([], outputs, **backend.compiler())
        changing = [given.variable for given in self._step.maker.inputs if given.update is not None]
        self._state = {variable: variable.get_value() for variable in changing}

    def run(
        self, centre: Array, root: Array, steps: int, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Return the mean of u and a root of its covariance, averaged over the later steps."""
        self._centre.set_value(centre)
        self._root.set_value(root)
        for variable, value in self._state.items():
            variable.set_value(rng.spawn(1)[0] if isinstance(value, np.random.Generator) else value)
        mean, factor, averaged = 0 * centre, 0 * root, range(steps // 4, steps, 20)
        with backend.quiet(), np.errstate(all="ignore"):
            for step in range(steps):
                self._step()
                if step in averaged:
                    found = self._read()
                    mean, factor = mean + found[0], factor + found[1]
        if not (np.isfinite(mean).all() and np.isfinite(factor).all()):
            raise InputError(
                "ADVI met a gradient that is not finite. Rescale the data, or tighten the priors."
            )
        return mean / len(averaged), factor / len(averaged)


_optimiser = lru_cache(maxsize=4)(_Optimiser)
