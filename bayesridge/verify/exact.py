"""An exact posterior as the reference."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import gammaincinv, ndtri, poch, stdtr

from bayesridge._base.arrays import Array
from bayesridge.draws.alignment import on_coefficients_of
from bayesridge.draws.base import Draws
from bayesridge.draws.linear import LinearDraws
from bayesridge.inference.whitening import Whitening
from bayesridge.learners.exact.base import ExactPosterior, known_noise_sd
from bayesridge.learners.exact.conjugate import ConjugatePosterior
from bayesridge.learners.exact.unknown_noise import UnknownNoisePosterior
from bayesridge.verify.chains import Chains
from bayesridge.verify.health import health_of
from bayesridge.verify.judge import Family, Fault, Finding, clearest, examine, strongest
from bayesridge.verify.normal_series import OVERALL_MEAN, NormalScores
from bayesridge.verify.quantities import QUARTILES, Quantities, moments_of, quartile_errors
from bayesridge.verify.reference import GRID, Reference
from bayesridge.verify.shared import Shared, shared_by
from bayesridge.verify.two_traces import TwoTraces

# A known noise sd may have been rounded when it was typed.
_NOISE_TOLERANCE = 0.01
_FEWEST_EXACT_DRAWS, _MOST_EXACT_DRAWS = 16_000, 400_000
#: Not a seed that a user would also give to the exact posterior.
EXACT_SEED = 0x5EED_E8AC7


class ClosedForm(Reference):
    """Draws whitened with the exact posterior, which makes right ones independent N(0, 1)."""

    title = "the exact posterior"
    rough = ""

    def __init__(self, draws: LinearDraws, exact: ConjugatePosterior, tolerance: float) -> None:
        self._draws, self._exact = draws, exact
        z = np.moveaxis(exact._normal_scores(draws), -1, 0)
        self._root, self.names = Whitening.of(exact).root, [*exact.names, "noise_sd"][: len(z)]
        self._noise_fault = _wrong_noise(draws, exact, tolerance)
        self.chains, self._z = Chains(z), z.reshape(len(z), -1)
        self.varying = np.ones(len(z), bool)
        self.runs = [health_of(Quantities(self.names, self._z, self.chains))]
        first, *later = exact.names
        given = [first, *(f"{name} given those before it" for name in later), "noise_sd"]
        self._white = NormalScores(self._z, given, self.chains)

    @cached_property
    def _mix(self) -> Array:
        """The matrix that turns whitened scores into each coefficient's own standard score."""
        mix, p = np.eye(len(self._z)), len(self._root)
        mix[:p, :p] = self._root / np.linalg.norm(self._root, axis=1, keepdims=True)
        return mix

    @cached_property
    def _scores(self) -> Array:
        """Each quantity by itself, as a value that is N(0, 1) if the draws are right."""
        exact = self._exact
        deviations = (self._draws.coef - exact.mean).reshape(self.chains.size, -1)
        if not isinstance(exact, UnknownNoisePosterior):
            return np.asarray((deviations / exact.sd).T)
        t = (deviations / exact.scale).T
        tail = np.maximum(stdtr(exact.dof, -np.abs(t)), 1e-300)
        return np.concatenate([-np.sign(t) * ndtri(tail), self._z[-1:]])

    @cached_property
    def _own(self) -> NormalScores:
        return NormalScores(self._scores, self.names, self.chains, self._mix, self.errors())

    def families(self, whitened: bool) -> list[Family]:
        if whitened and len(self.names) == 1:
            return [self._white.means(0.5), *self._white.beyond_means(0.5)]
        if whitened:
            # Whitening spreads the shift of one coefficient over many scores, too thinly to see.
            means = [self._own.means(0.4), self._white.means(0.1, sighted=False)]
            return [*means, *self._white.beyond_means(0.5)]
        scores = self._own
        if isinstance(self._exact, UnknownNoisePosterior):
            # Only given the noise sd are the coefficients jointly normal, as a test needs.
            names = [*(f"{name} given noise_sd" for name in self._exact.names), "noise_sd"]
            scores = NormalScores(self._mix @ self._z, names, self.chains, self._mix)
        return [scores.means(0.5), *scores.beyond_means(0.5)]

    def named(self, decisive: Finding, level: float) -> Finding:
        squares = np.square(self._scores.mean(axis=-1))
        if decisive.fault.label == OVERALL_MEAN and squares.max() < squares.sum() / 4:
            return decisive
        # Mixing coordinates blurs a shape, whose heavy tails could then pass for a spread.
        families = [self._own.means(0.5), *self._own.beyond_means(0.5), self._white.shapes(0.2)]
        return clearest(examine(families, self.chains), level) or decisive

    def sizes(self, agreed: bool) -> Self:
        return self

    def errors(self) -> tuple[Array, Array]:
        if isinstance(self._exact, UnknownNoisePosterior):
            return _plain_errors(self._draws, self._exact)
        return moments_of(self._scores)

    def differences(self, quantity: int) -> tuple[Array, Array]:
        below = 1.0 * (self._scores[quantity] <= ndtri(GRID)[:, None])
        ess = np.where(np.ptp(below, axis=-1), self.chains.ess(below), self.runs[0].spread_ess)
        return below.mean(axis=-1) - GRID, np.sqrt(GRID * (1 - GRID) / ess)

    def certain_fault(self, level: float, undecided: bool) -> tuple[Finding, Finding] | None:
        if self._noise_fault:
            return self._noise_fault, self._noise_fault
        far = clearest([self._white.farthest_chain()], level) if undecided else None
        if far:
            return far, clearest([self._own.farthest_chain()], level) or far
        return None

    def direction(self, decisive: Finding) -> Array:
        p = len(self._root)
        if decisive.fault.label in (f"the mean of {name}" for name in self.names):
            white = strongest(examine([self._white.means(1.0)], self.chains))
            if abs(white.score) <= abs(decisive.score):
                return super().direction(decisive)[:p]
            decisive = white
        axes = super().direction(decisive)[:p]
        return np.asarray(solve_triangular(self._root, axes, trans="T", lower=True))


class ExactDraws(TwoTraces):
    """An exact posterior that no whitening makes Gaussian, by many independent draws of it."""

    title, caveat = ClosedForm.title, ""
    _right_sd, _right_sds = "the right one", "the right ones"


def exact_draws_for(judged: int) -> int:
    """Return how many exact draws to set beside this number."""
    return int(np.clip(4 * judged, _FEWEST_EXACT_DRAWS, _MOST_EXACT_DRAWS))


def of_exact(
    draws: LinearDraws, exact: ExactPosterior, tolerance: float, var_names: Sequence[str] | None
) -> Reference:
    """Return draws beside an exact posterior."""
    draws = on_coefficients_of(exact, draws)
    if isinstance(exact, ConjugatePosterior) and var_names is None:
        return ClosedForm(draws, exact, tolerance)
    theirs = exact.to_draws(exact_draws_for(draws.coef[..., 0].size) // 4, rng=EXACT_SEED)
    if var_names is not None:
        return ExactDraws(_narrowed(draws, theirs, var_names))
    shared = shared_by(draws, theirs, var_names=None)
    notes = list(shared.notes)
    lacking = [repr(name) for name in theirs.variables if name not in draws.variables]
    if lacking:
        notes.insert(0, f"The draws have no variable {' or '.join(lacking)} to test.")
    certain = _wrong_noise(draws, exact, tolerance) or shared.certain
    return ExactDraws(shared._replace(notes=notes, certain=certain))


def _narrowed(draws: LinearDraws, theirs: LinearDraws, var_names: Sequence[str]) -> Shared:
    """Return some of the variables, among which each coefficient has its own name."""

    def by_name(own: LinearDraws) -> Draws:
        coefficients = dict(zip(theirs.names, np.moveaxis(own.coef, -1, 0), strict=True))
        others = {name: values for name, values in own.variables.items() if name != "w"}
        return Draws(coefficients | others, sample_stats=own.sample_stats)

    wanted = [name for name in var_names if name != "w"]
    if "w" in var_names:
        wanted += theirs.names
    return shared_by(by_name(draws), by_name(theirs), wanted)


def _plain_errors(draws: LinearDraws, exact: UnknownNoisePosterior) -> tuple[Array, Array]:
    """Return the errors in the means and the sds of the coefficients, and of the noise sd."""
    values = np.c_[draws.coef.reshape(-1, len(exact.names)), np.ravel(draws.noise_sd)]  # type: ignore[arg-type]
    shape, scale = exact.noise_shape, exact.noise_scale
    if shape <= 2:
        # Without a fourth moment a sample's sd never settles, so quartiles stand in.
        lower, upper = exact.interval(0.5)
        noise = np.sqrt(scale / gammaincinv(shape, QUARTILES[::-1]))
        right = np.c_[np.stack([lower, exact.mean, upper]), noise]
        return quartile_errors(np.quantile(values, QUARTILES, axis=0), right)
    mean = np.sqrt(scale) * poch(shape, -0.5)
    sd = np.r_[exact.sd, np.sqrt(scale / (shape - 1) - mean**2)]
    return (values.mean(axis=0) - np.r_[exact.mean, mean]) / sd, values.std(axis=0) / sd


def _wrong_noise(draws: LinearDraws, exact: ExactPosterior, tolerance: float) -> Finding | None:
    """Return the fault of draws whose noise sd is not the one that the model holds fixed."""
    found = draws.noise_sd
    if known_noise_sd(exact) is None or found is None:
        return None
    if np.sqrt(np.mean(np.square(found / exact.noise_sd - 1))) <= max(tolerance, _NOISE_TOLERANCE):
        return None
    state = f"varies about {found.mean():.4g}" if np.ptp(found) else f"is {found.mean():.4g}"
    size = f"it {state}, but the model fixes it at {exact.noise_sd:.4g}"
    fault = Fault("the noise sd", size, advice="Give the sampler and the model the same noise.")
    return Finding.certain(fault, sign=found.mean() - exact.noise_sd)
