"""An exact posterior as the reference."""

from functools import cached_property

import numpy as np
from scipy.special import gammaincinv, ndtri, poch, stdtr

from bayesridge._base.arrays import Array
from bayesridge._linalg.root import Root
from bayesridge.errors import InputError
from bayesridge.learners.conjugate import ConjugatePosterior
from bayesridge.learners.exact import ExactPosterior, known_noise_sd
from bayesridge.learners.unknown_noise import UnknownNoisePosterior
from bayesridge.learners.whitening import Whitening, normal_scores
from bayesridge.posterior.draws import Draws, variables_of
from bayesridge.posterior.foreign import on_coefficients_of
from bayesridge.verify.judge import Chains, Family, Fault, Finding, clearest, examine
from bayesridge.verify.normal_series import OVERALL_MEAN, NormalScores
from bayesridge.verify.reference import GRID, Reference
from bayesridge.verify.two_traces import TwoTraces

# A known noise sd may have been rounded when it was typed.
_NOISE_TOLERANCE = 0.01
_QUARTILES = [0.25, 0.5, 0.75]
_FEWEST_EXACT_DRAWS, _MOST_EXACT_DRAWS = 16_000, 400_000


class Exact(Reference):
    """Draws whitened with the exact posterior, which makes right ones independent N(0, 1)."""

    title = "the exact posterior"

    def __init__(self, draws: Draws, exact: ConjugatePosterior, tolerance: float) -> None:
        draws = _beside(draws, exact)
        self._draws, self._exact = draws, exact
        self._z = z = np.moveaxis(normal_scores(draws, exact), -1, 0)
        self._root, self.names = Whitening.of(exact).root, [*exact.names, "noise_sd"][: len(z)]
        self._noise_fault = _wrong_noise(draws, exact, tolerance)
        self.chains = Chains(z)
        given = [name + " given those before it" * (j > 0) for j, name in enumerate(exact.names)]
        self._white = NormalScores(z, [*given, "noise_sd"], np.eye(len(z)), self.chains)
        self._note_mixing(z, self.chains)
        self._note_sizes(z, self._white.mean_ess, self._white.spread_ess)

    @cached_property
    def _mix(self) -> Array:
        """The matrix that turns whitened scores into each coefficient's own standard score."""
        mix, p = np.eye(len(self._z)), len(self._root)
        mix[:p, :p] = self._root / np.linalg.norm(self._root, axis=1, keepdims=True)
        return mix

    @cached_property
    def _scores(self) -> Array:
        """Each quantity by itself, as a value that is N(0, 1) if the draws are right."""
        if not isinstance(exact := self._exact, UnknownNoisePosterior):
            return np.tensordot(self._mix, self._z, 1)
        t = np.moveaxis((self._draws.coef - exact.mean) / exact.scale, -1, 0)
        tail = np.maximum(stdtr(exact.dof, -np.abs(t)), 1e-300)
        return np.concatenate([-np.sign(t) * ndtri(tail), self._z[-1:]])

    @cached_property
    def _own(self) -> NormalScores:
        correlation = self._mix @ self._mix.T
        return NormalScores(self._scores, self.names, correlation, self.chains, self.errors())

    def families(self, whitened: bool) -> list[Family]:
        if whitened:
            return self._white.families(joint=True)
        if not isinstance(self._exact, UnknownNoisePosterior):
            return self._own.families()
        # Only given the noise sd are the coefficients jointly normal, as a test needs.
        names = [*(f"{name} given noise_sd" for name in self._exact.names), "noise_sd"]
        given = np.tensordot(self._mix, self._z, 1)
        return NormalScores(given, names, self._mix @ self._mix.T, self.chains).families()

    def named(self, decisive: Finding, level: float) -> Finding:
        squares = np.square(self._scores.mean(axis=(1, 2)))
        if decisive.fault.label == OVERALL_MEAN and squares.max() < squares.sum() / 4:
            return decisive
        # Mixing coordinates blurs a shape, whose heavy tails could then pass for a spread.
        families = [*self._own.families(), self._white.shapes(0.2)]
        return clearest(examine(families, self.chains), level) or decisive

    def errors(self) -> tuple[Array, Array]:
        if isinstance(self._exact, UnknownNoisePosterior):
            return _plain_errors(self._draws, self._exact)
        return self._scores.mean(axis=(1, 2)), self._scores.std(axis=(1, 2))

    def differences(self, quantity: int) -> tuple[Array, Array]:
        below = 1.0 * (self._scores[quantity] <= ndtri(GRID)[:, None, None])
        ess = np.where(np.ptp(below, axis=(1, 2)), self.chains.ess(below), self.spread_ess.min())
        return below.mean(axis=(1, 2)) - GRID, np.sqrt(GRID * (1 - GRID) / ess)

    def blatant(self, level: float, undecided: bool) -> tuple[Finding, Finding] | None:
        if self._noise_fault:
            return self._noise_fault, self._noise_fault
        if undecided and (far := clearest([self._white.farthest_chain()], level)):
            return far, clearest([self._own.farthest_chain()], level) or far
        return None

    def direction(self, decisive: Finding) -> Array:
        p = len(self._root)
        axes = super().direction(decisive)[:p]
        return np.asarray(Root(self._root, diagonal=False).whiten(np.eye(p)) @ axes)


class ExactDraws(TwoTraces):
    """An exact posterior that no whitening makes Gaussian, by many independent draws of it."""

    title, caveat = Exact.title, ""

    def __init__(self, draws: Draws, exact: ExactPosterior, tolerance: float) -> None:
        draws = _beside(draws, exact)
        size = max(4 * draws.coef[..., 0].size, _FEWEST_EXACT_DRAWS)
        # Not a seed that a user would also give to `to_draws`.
        theirs = exact.to_draws(min(size, _MOST_EXACT_DRAWS) // 4, rng=0x5EED_E8AC7)
        super().__init__(draws, theirs)
        if lacking := [name for name in variables_of(theirs) if name not in variables_of(draws)]:
            self.caveat = f" The draws have no variable {' or '.join(map(repr, lacking))} to test."
        else:
            self.caveat = ""
        self._constant = _wrong_noise(draws, exact, tolerance) or self._constant


def _plain_errors(draws: Draws, exact: UnknownNoisePosterior) -> tuple[Array, Array]:
    """Return the errors in the means and the sds of the coefficients, and of the noise sd."""
    values = np.c_[draws.coef.reshape(-1, len(exact.names)), np.ravel(draws.noise_sd)]  # type: ignore[arg-type]
    shape, scale = exact.noise_shape, exact.noise_scale
    if shape <= 2:
        # Without a fourth moment a sample's sd never settles, so quartiles stand in.
        lower, upper = exact.interval(0.5)
        noise = np.sqrt(scale / gammaincinv(shape, _QUARTILES[::-1]))
        right = np.c_[np.stack([lower, exact.mean, upper]), noise]
        found, width = np.quantile(values, _QUARTILES, axis=0), right[2] - right[0]
        return (found[1] - right[1]) / width * 2 * ndtri(0.75), (found[2] - found[0]) / width
    mean = np.sqrt(scale) * poch(shape, -0.5)
    sd = np.r_[exact.sd, np.sqrt(scale / (shape - 1) - mean**2)]
    return (values.mean(axis=0) - np.r_[exact.mean, mean]) / sd, values.std(axis=0) / sd


def _beside(draws: Draws, exact: ExactPosterior) -> Draws:
    if draws.mean.ndim > 1 or exact.mean.ndim > 1:
        raise InputError("agreement tests one data set at a time. Fit a single replicate.")
    return on_coefficients_of(exact, draws)


def _wrong_noise(draws: Draws, exact: ExactPosterior, tolerance: float) -> Finding | None:
    """Return the fault of draws whose noise sd is not the one that the model holds fixed."""
    if known_noise_sd(exact) is None or (found := draws.noise_sd) is None:
        return None
    if np.sqrt(np.mean(np.square(found / exact.noise_sd - 1))) <= max(tolerance, _NOISE_TOLERANCE):
        return None
    state = f"varies about {found.mean():.4g}" if np.ptp(found) else f"is {found.mean():.4g}"
    fault = Fault("the noise sd", f"it {state}, but the model fixes it at {exact.noise_sd:.4g}", ())
    return Finding(fault, float(np.copysign(np.inf, found.mean() - exact.noise_sd)), 1.0, 0.0, 1.0)
