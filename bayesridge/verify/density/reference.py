"""Draws beside a log density: which series it supplies, and what a fault in them is called."""

import zlib
from functools import cached_property

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.errors import InputError
from bayesridge.verify.density.search import about_the_peak, search
from bayesridge.verify.density.sizes import Controlled, Controls, Settled, settle
from bayesridge.verify.density.smoothness import Evaluated, smooth_coordinates
from bayesridge.verify.density.sources import Problem
from bayesridge.verify.density.space import Space, Walkers
from bayesridge.verify.density.stein import Stein
from bayesridge.verify.density.walk import walks
from bayesridge.verify.density.weights import search_in_words, weight_fault
from bayesridge.verify.health import health_of
from bayesridge.verify.judge import ESS_TO_JUDGE, Family, Fault, Finding, examine, strongest
from bayesridge.verify.normal_series import overall_ratio_in_words, ratio_in_words, shift_in_words
from bayesridge.verify.power import detectable_shifts
from bayesridge.verify.reference import Reference, Sizes

# The walk goes on until it would see a shift of this many sds, or the draws themselves limit it.
_SHARP, _SHARP_ERRORS = 0.23, 11.5
# Evidence this far beyond the level needs no more.
_BEYOND_DOUBT = 1e-4
# A walk whose own p-value is below this is made longer, up to this many times.
_SUSPICIOUS, _SECOND_LOOKS = 0.1, 2
# Rounding can put this share of right draws beyond an edge, but only by this share of the way back.
_MOST_ROUNDED, _ROUNDING = 0.002, 1e-3
# Up to this many coordinates a walk is cheap, and it sees missing tails better than the gradient.
_ALWAYS_WALKED = 50


class Density(Reference):
    """Draws beside a density, with as long a walk as it takes to see each quantity."""

    title = Settled.title

    def __init__(
        self, problem: Problem, level: float, tolerance: float, rng: np.random.Generator
    ) -> None:
        self._space, self._values = space, values = problem.space, problem.values
        self.names, self.chains, self.varying = values.names, values.chains, values.varying
        self.runs, self.excuse = [health_of(values)], problem.excuse
        self._mismatch = problem.mismatch
        # The user may have made the draws from the very same seed.
        stamp = zlib.crc32(np.sort(problem.points[:, 0]).tobytes())
        self._rng = rng = np.random.default_rng([int(rng.integers(2**63)), stamp])

        evaluated, self._impossible = _possible(space, problem.points, rng)
        self._draws = Walkers(evaluated.points, evaluated.values)
        self._smooth = smooth = smooth_coordinates(space, evaluated, rng)
        self._controls: list[Controls] = []
        self._families: list[Family] = []
        if smooth.any():
            stein = Stein(space, evaluated, smooth, values)
            self._controls, self._families = [stein], stein.families()
        # The gradients are as large as the draws.
        del evaluated

        self._modes = search(space, smooth, self._draws, rng)
        self.caveat, self._weights = search_in_words(space, self._modes), None
        if len(self._modes.peaks) > 1:
            self._weights = fault = weight_fault(space, self._modes, self._draws, values)
            self.remark = f"Check {fault.label}: {fault.size}. {fault.advice}"
        small = len(smooth) <= _ALWAYS_WALKED
        if small or self._weights or not smooth.all() or not self._seen_enough(level, tolerance):
            self._walk(level, tolerance)

        # A fault may be smaller than the tolerance, or lie only in what was not asked about.
        self._wanted_ess = 4.0 * self.chains.size if problem.narrowed else 0.0
        if tolerance:
            self._wanted_ess = min((12 / tolerance) ** 2, 16.0 * self.chains.size)

    def _walk(self, level: float, tolerance: float) -> None:
        controls, families = self._controls, self._families
        lengths = walks(
            self._space, self._smooth, self._modes, self._draws, self._values, self._rng
        )
        second_looks = _SECOND_LOOKS
        for walk in lengths:
            self._controls, self._families = [*controls, walk], families + walk.families()
            if self._weights:
                self._families.append(walk.flows(self._weights))
            if not self._seen_enough(level, tolerance):
                continue
            # A real fault grows with the walk, and a fluke does not.
            own = strongest(examine(self._families[len(families) :], self.chains))
            doubtful = self._p_value() > level * _BEYOND_DOUBT and own.p_value < _SUSPICIOUS
            if not (doubtful and second_looks):
                return
            second_looks -= 1

    def _seen_enough(self, level: float, tolerance: float) -> bool:
        """Return whether a longer walk would add little."""
        if self._p_value() < level * _BEYOND_DOUBT or self.runs[0].mean_ess < ESS_TO_JUDGE:
            return True
        shifts = detectable_shifts(self._families, level, len(self.names))
        floor = _SHARP_ERRORS / np.sqrt(np.minimum(self._values.mean_ess, self.chains.size))
        sharp = np.maximum(min(_SHARP, tolerance or _SHARP), floor)
        return bool(np.all(shifts <= sharp, where=self.varying))

    def _p_value(self) -> float:
        return strongest(examine(self._families, self.chains)).p_value

    def measured_if_needed(self, level: float) -> Reference:
        """Return the reference that says whether a fault matters, if that was asked.

        The series test the whole density at once, and exactly. Only real sizes can show that a
        fault is within a tolerance, or that it leaves some quantities alone.
        """
        faulty = self._impossible or self._p_value() < level
        if self._wanted_ess and faulty and not (self._mismatch or self.excuse):
            return self._settled
        return self

    @cached_property
    def _settled(self) -> Settled:
        space, rng = self._space, self._rng

        def walk_from(start: Walkers) -> tuple[Controlled, bool]:
            return settle(
                space, self._smooth, self._modes, start, self.names, self._wanted_ess, rng
            )

        walked, settled = walk_from(self._draws)
        # Draws that are far off, as an unconverged fit's are, make a worse start than the peak.
        nearer = None if settled else about_the_peak(space, self._draws, rng)
        if nearer:
            again, settled = walk_from(nearer)
            if settled:
                walked = again
        return Settled(self._values, walked, settled, caveat=self.caveat, remark=self.remark)

    def families(self, whitened: bool) -> list[Family]:
        return self._families

    def named(self, decisive: Finding, level: float) -> Finding:
        # Draws that lie far from every peak have a worse fault than their weights.
        if self._weights and self._modes.hold(self._draws):
            findings = examine(self._families, self.chains)
            flow = strongest([found for found in findings if found.fault is self._weights])
            if flow.p_value < level:
                return flow._replace(score=-abs(flow.score))
        return self._settled.named(self._sized(decisive), level)

    def _sized(self, finding: Finding) -> Finding:
        """Return a finding with its size, which a series alone does not give."""
        (errors, ratios), (label, _, axes, _) = self._settled.errors(), finding.fault
        size = "it is not what the density asks for"
        if label == "the overall spread":
            size = overall_ratio_in_words(ratios)
        elif axes and label == f"the mean of {self.names[axes[0]]}":
            size = shift_in_words(errors[axes[0]])
        elif axes and label == f"the spread of {self.names[axes[0]]}":
            size = ratio_in_words(ratios[axes[0]])
        elif label.startswith("the tails"):
            size = "they hold too many draws" if finding.score > 0 else "they hold too few draws"
        elif not label.startswith("the shape"):
            size = "it is too high" if finding.score > 0 else "it is too low"
        return finding._replace(fault=finding.fault._replace(size=size))

    def sizes(self, agreed: bool) -> Sizes:
        if agreed and not self._impossible:
            return Controlled(self._values, self._controls)
        return self._settled

    def certain_fault(self, level: float, undecided: bool) -> tuple[Finding, Finding] | None:
        found = self._mismatch or self._impossible
        if found is None:
            return None
        return found, found


def _possible(
    space: Space, points: Array, rng: np.random.Generator
) -> tuple[Evaluated, Finding | None]:
    """Return the draws with others in place of those that have no density, and any fault."""
    draws = Evaluated.at(space, points)
    impossible: Array = np.isinf(draws.values)
    if not impossible.any():
        return draws, None
    if impossible.all():
        raise InputError(
            "The log density is not finite at any of the draws. Check that they come from this "
            "model, and respect its constraints."
        )
    index = np.arange(len(impossible))
    index[impossible] = rng.choice(index[~impossible], impossible.sum())
    if impossible.mean() <= _MOST_ROUNDED:
        back = np.where(space.whole, 0.0, points[index[impossible]] - points[impossible])
        if np.isfinite(space.log_density(points[impossible] + _ROUNDING * back)).all():
            return draws.take(index), None
    fault = Fault(
        "the support",
        f"the density is 0, or cannot be computed, at {impossible.sum()} of the {len(index)} draws",
        advice="Check that the sampler respects the model's constraints.",
    )
    return draws.take(index), Finding.certain(fault)
