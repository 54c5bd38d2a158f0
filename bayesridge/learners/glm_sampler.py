"""Draws from the posterior of a generalised linear model, in NumPy.

With many rows the posterior is nearly its Laplace approximation, whose draws need only be
reweighted. Otherwise many Hamiltonian chains run side by side.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from bayesridge._base.arrays import Array, squared_norm
from bayesridge.draws import mixing
from bayesridge.draws.weights import resampled
from bayesridge.errors import InputError
from bayesridge.learners.glm_density import GLMDensity

SHAPE = (4, 1000)
_SIZE = SHAPE[0] * SHAPE[1]

# The sd of the log ratio of the posterior to its approximation bounds the error of any mean, in
# posterior sds. Below the first it is about the Monte Carlo error; below the second, weights work.
_SAME, _CLOSE = 0.03, 0.25
_PILOT = 250

_CHAINS, _ROUND, _MOST_ROUNDS = 32, 25, 12
_ACCEPTANCE, _MOST_STEPS = 0.8, 64
# A quarter turn takes a standard Gaussian to an independent draw.
_TURN = np.pi / 2
_WANTED_EFFECTIVE, _LEAST_EFFECTIVE, _MOST_THINNING = 1200, 400, 16


def sample(density: GLMDensity, rng: np.random.Generator) -> Array:
    """Return draws (chain, draw, p) of one data set's u."""
    modes, root = density.peaks()
    # A far proposal overflows, and is then refused.
    with np.errstate(all="ignore"):
        draws = _reweighted(density, modes[0], root, rng) if len(modes) == 1 else None
        if draws is None:
            chains = _Chains(density, modes, root, rng)
            chains.tune()
            draws = chains.sample()
    return draws.reshape(*SHAPE, -1)


def _reweighted(
    density: GLMDensity, mode: Array, root: Array, rng: np.random.Generator
) -> Array | None:
    """Return draws by way of the Laplace approximation, or None if that is not close."""
    white = rng.standard_normal((_SIZE, len(mode)))
    if 10 * len(mode) < _SIZE:
        # Exact first and second moments leave little Monte Carlo error in a mean or an sd.
        white -= white.mean(axis=0)
        white = np.linalg.qr(white)[0] * np.sqrt(_SIZE)
    draws = mode + white @ root.T

    def log_ratios(count: int) -> Array:
        values = density.at_points(draws[-count:], gradient=False)[0]
        return np.asarray(values + squared_norm(white[-count:]) / 2)

    spread = log_ratios(_PILOT).std()
    if spread < _SAME:
        return np.asarray(draws)
    if spread < _CLOSE:
        ratios = log_ratios(_SIZE)
        if ratios.std() < _CLOSE:
            return resampled(softmax(ratios), {"u": draws[None]})["u"]
    return None


class _State(NamedTuple):
    """Each chain's position u, with the log density and its gradient there."""

    u: Array
    value: Array
    gradient: Array


class _Chains:
    """Hamiltonian chains that follow a Gaussian's orbits exactly, and are kicked by the rest.

    That is split HMC (Shahbaba et al. 2014). The Gaussian is N(centre, root root'), which `tune`
    fits to the posterior. The chains start at all the modes, and jump between them.
    """

    def __init__(
        self, density: GLMDensity, modes: Array, root: Array, rng: np.random.Generator
    ) -> None:
        self._density, self._modes, self._rng = density, modes, rng
        self._step = _TURN / 2
        self._follow(modes[0], root)
        self._state = self._at(modes[np.arange(_CHAINS) % len(modes)])

    def tune(self) -> None:
        """Adapt the step and the Gaussian, until a round of draws has that Gaussian's moments."""
        for done in range(_MOST_ROUNDS):
            white = self._whitened(self._run(_ROUND, adapt=True).reshape(_CHAINS * _ROUND, -1))
            mean, cov = white.mean(axis=0), np.atleast_2d(np.cov(white.T))
            variances = np.diag(cov)
            if done and np.abs(np.log(variances)).max() < 0.5 and np.abs(mean).max() < 0.5:
                return
            # A round shows the correlations of only a few coefficients.
            trust = len(white) / (len(white) + 10 * len(mean))
            cov = trust * cov + (1 - trust) * np.diag(np.maximum(variances, 0.01))
            self._follow(self._centre + self._root @ mean, self._root @ np.linalg.cholesky(cov))
        self._run(_ROUND, adapt=True)

    def sample(self) -> Array:
        """Return draws (chain, draw, p), thinned from a run that is long enough."""
        draws, thinning = self._run(_SIZE // _CHAINS), 1
        effective = _least_effective(draws)
        while effective < _WANTED_EFFECTIVE and thinning != _MOST_THINNING:
            more = self._run(_SIZE // _CHAINS, thinning=thinning)
            draws, thinning = np.concatenate([draws, more], axis=1)[:, 1::2], 2 * thinning
            effective = _least_effective(draws)
        if effective < _LEAST_EFFECTIVE:
            raise InputError(
                f"The chains did not mix: they are worth {effective:.0f} independent draws. The "
                "usual causes are a prior that is far too wide for the units of X, and distant "
                "modes. Standardise the columns or narrow the prior, or use NUTS or SMC."
            )
        return draws

    def _follow(self, centre: Array, root: Array) -> None:
        self._centre, self._root, self._inverse_root = centre, root, np.linalg.inv(root)

    def _run(self, count: int, thinning: int = 1, adapt: bool = False) -> Array:
        kept = []
        for _ in range(count):
            for _ in range(thinning):
                acceptance = self._orbit()
                if adapt:
                    self._step = min(self._step * np.exp(2 * (acceptance - _ACCEPTANCE)), _TURN)
                if len(self._modes) > 1:
                    self._jump()
            kept.append(self._state.u)
        return np.stack(kept, axis=1)

    def _orbit(self) -> float:
        """Move each chain by about a quarter turn, and return the mean chance of acceptance."""
        steps = min(int(np.ceil(_TURN / self._step)), _MOST_STEPS)
        size = min(self._step, _TURN / steps) * self._rng.uniform(0.5, 1.5, (_CHAINS, 1))
        # A rare short step frees a chain from a steep edge.
        size[self._rng.random(_CHAINS) < 0.05] /= 10
        cos, sin, state = np.cos(size), np.sin(size), self._state
        white = self._whitened(state.u)
        first = momentum = self._rng.standard_normal(white.shape)
        force = state.gradient @ self._root + white
        for _ in range(steps):
            momentum = momentum + size / 2 * force
            white, momentum = cos * white + sin * momentum, cos * momentum - sin * white
            state = self._at(self._centre + white @ self._root.T)
            force = state.gradient @ self._root + white
            momentum = momentum + size / 2 * force
        return self._accept(state, (squared_norm(first) - squared_norm(momentum)) / 2)

    def _jump(self) -> None:
        """Propose to move each chain by the gap between two of the modes, which is symmetric."""
        start, end = self._rng.choice(self._modes, (2, _CHAINS))
        self._accept(self._at(self._state.u + end - start))

    def _accept(self, proposed: _State, log_factor: Array | float = 0.0) -> float:
        rise = np.nan_to_num(proposed.value - self._state.value + log_factor, nan=-np.inf)
        chances = np.exp(np.minimum(rise, 0))
        stay = self._rng.random(_CHAINS) >= chances
        for new, old in zip(proposed, self._state, strict=True):
            new[stay] = old[stay]
        self._state = proposed
        return float(chances.mean())

    def _at(self, u: Array) -> _State:
        value, gradient = self._density.at_points(u, gradient=True)
        return _State(u, value, gradient)

    def _whitened(self, u: Array) -> Array:
        return np.asarray((u - self._centre) @ self._inverse_root.T)


def _least_effective(draws: Array) -> float:
    """Return the least effective sample size of a mean or a variance."""
    series = np.moveaxis(draws - draws.mean(axis=(0, 1)), -1, 0)
    return float(min(mixing.ess(series).min(), mixing.ess(series**2).min()))
