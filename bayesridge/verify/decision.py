"""From the findings to a verdict. `wording` puts it into words."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal, TypeAlias

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.verify.judge import ESS_TO_JUDGE, SPREAD_SLACK, Finding, examine, strongest
from bayesridge.verify.power import detectable_shifts
from bayesridge.verify.reference import Reference, Sizes

Verdict: TypeAlias = Literal["agree", "disagree", "inconclusive"]

# With fewer independent draws than this, "agree" would say little.
_ESS_TO_AGREE = 400
# A test that could miss a shift of this many sds is nearly blind.
_BLIND = 0.5


class Obstacle(Enum):
    """Why a verdict is "inconclusive"."""

    #: Transitions diverged, so part of the posterior may be missing.
    DIVERGENCES = auto()
    #: The chains did not mix, or are worth too few independent draws.
    POOR_MIXING = auto()
    #: The test could have missed a large shift of some quantity.
    BLINDNESS = auto()
    #: The test could have missed an error of twice the tolerance.
    TOO_FEW_FOR_TOLERANCE = auto()
    #: The sizes of the errors could not be measured.
    UNKNOWN_SIZES = auto()
    #: The bulk is within the tolerance, but a mean or an sd is not.
    TAILS = auto()
    #: The draws fail, but the reference may not be the density that they came from.
    EXCUSE = auto()


@dataclass(frozen=True, eq=False)
class Decision:
    """A verdict and its grounds.

    ``decisive`` has the evidence, and ``named`` the same fault in the user's own quantities.
    ``shifts`` holds each quantity's detectable shift beyond the tolerance, or NaN if it has no sd.
    ``worst_shift`` is the worst of those, or the like for a spread.
    """

    verdict: Verdict
    obstacle: Obstacle | None
    level: float
    tolerance: float
    p_value: float
    decisive: Finding
    named: Finding
    shifts: Array
    worst_shift: float
    least_ess: float
    sizes: Sizes

    @property
    def detectable_shift(self) -> float:
        return self.tolerance + _worst(self.shifts)


def decide(reference: Reference, level: float, tolerance: float) -> Decision:
    """Return the verdict on draws that have been set beside a reference."""
    # A tolerance is in each quantity's own sds, so with one the draws are not whitened.
    families = reference.families(whitened=not tolerance)
    findings = examine(families, reference.chains, tolerance)
    named = decisive = strongest(findings)
    p_value = decisive.p_value

    # What the test could have missed. A spread may have fewer effective draws than a mean.
    shifts = detectable_shifts(families, level, len(reference.names))
    shifts[~reference.varying] = np.nan
    mean_ess = min(run.mean_ess for run in reference.runs)
    least_ess = min(mean_ess, *(run.spread_ess for run in reference.runs))
    worst_mean_shift = _worst(shifts)
    worst_shift = worst_mean_shift * max(1.0, np.sqrt(mean_ess / least_ess) / SPREAD_SLACK)

    # A small p-value counts only from chains that mixed. "Agree" must pass every obstacle.
    mixed = all(run.mixed for run in reference.runs)
    enough = mean_ess >= _ESS_TO_AGREE and least_ess >= ESS_TO_JUDGE
    all_judged = all(finding.has_enough_draws or not finding.score for finding in findings)
    wrong = mixed and p_value < level
    obstacle = None
    if wrong:
        named = decisive if tolerance else reference.named(decisive, level)
    elif any(run.diverged for run in reference.runs):
        obstacle = Obstacle.DIVERGENCES
    elif not (mixed and enough and all_judged):
        obstacle = Obstacle.POOR_MIXING
    elif worst_mean_shift > max(_BLIND, tolerance):
        obstacle = Obstacle.BLINDNESS
    elif 0 < tolerance < worst_shift:
        obstacle = Obstacle.TOO_FEW_FOR_TOLERANCE

    sizes = reference.sizes(agreed=not wrong and obstacle is None)
    if not wrong and obstacle is None:
        obstacle = _hidden_error(sizes, reference.varying, tolerance)

    # Some faults, such as draws outside the support, need no mixing to be seen.
    certain = reference.certain_fault(level, undecided=obstacle is not None)
    if certain:
        decisive, named = certain
        wrong, obstacle, p_value = True, None, float(np.exp(-decisive.surprise))
    if wrong and reference.excuse:
        obstacle = Obstacle.EXCUSE

    verdict: Verdict = "disagree" if wrong else "agree"
    return Decision(
        verdict="inconclusive" if obstacle else verdict,
        obstacle=obstacle,
        level=level,
        tolerance=tolerance,
        p_value=p_value,
        decisive=decisive,
        named=named,
        shifts=shifts,
        worst_shift=float(worst_shift),
        least_ess=least_ess,
        sizes=sizes,
    )


def distances(sizes: Sizes, varying: Array) -> Array:
    """Return how far each quantity's mean or sd is off, as a share of an sd."""
    errors, ratios = sizes.errors()
    return np.where(varying, np.fmax(np.abs(errors), np.abs(ratios - 1)), 0.0)


def _worst(shifts: Array) -> float:
    return float(np.inf if np.isnan(shifts).all() else np.nanmax(shifts))


def _hidden_error(sizes: Sizes, varying: Array, tolerance: float) -> Obstacle | None:
    """Return why draws that passed may still be too far off. A test of the bulk can miss tails."""
    if sizes.rough:
        return Obstacle.UNKNOWN_SIZES
    if tolerance and distances(sizes, varying).max() > 2 * tolerance:
        return Obstacle.TAILS
    return None
