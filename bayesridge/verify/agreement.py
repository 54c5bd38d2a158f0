"""Are these draws right? One verdict, against an exact posterior, other draws or a density."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from scipy.special import ndtri, stdtrit

from bayesridge._base import checks
from bayesridge._base.arrays import Array
from bayesridge._base.text import Worded
from bayesridge.errors import InputError, warn
from bayesridge.learners.conjugate import ConjugatePosterior
from bayesridge.learners.exact import ExactPosterior
from bayesridge.mcmc.unconstrained import is_model
from bayesridge.posterior.draws import Draws, equally_weighted
from bayesridge.posterior.foreign import from_draws
from bayesridge.posterior.target import Target
from bayesridge.posterior.variables import is_draws
from bayesridge.verify import density
from bayesridge.verify.diagnosis import check_draws
from bayesridge.verify.exact import Exact, ExactDraws
from bayesridge.verify.gaps import Gap
from bayesridge.verify.judge import ESS_TO_JUDGE, SPREAD_SLACK, examine
from bayesridge.verify.reference import GRID, Reference
from bayesridge.verify.two_traces import TwoTraces

if TYPE_CHECKING:
    import pandas as pd

Verdict: TypeAlias = Literal["agree", "disagree", "inconclusive"]

# With fewer independent draws than this, "agree" would say little.
_ESS_TO_AGREE = 400
#: The chance with which an error that is called detectable would be caught.
POWER = 0.8


@dataclass(frozen=True, eq=False, repr=False)
class Agreement(Worded):
    """The outcome of `agreement`. It is true only if the verdict is "agree".

    Attributes
    ----------
    verdict : "agree", "disagree" or "inconclusive"
        Whether the draws are right, or are too few or too slow to tell.
    level : float
        The chance of calling right draws wrong.
    p_value : float
        That of the most extreme statistic, multiplied to pay for all the others (Bonferroni).
    worst : str
        The fault, in the model's own quantities. If it shows only once they are whitened, a
        quantity is named as "given those before it". ``message`` adds its size.
    worst_score : float
        How many standard errors it lies above its right value; negative if it lies below.
    worst_direction : (p,)
        The unit combination of the quantities along which the evidence is strongest; zeros if
        there is none.
    detectable_shift : float
        The shift of one mean, in posterior sds, that would be caught four times in five.
    least_ess : float
        The least effective sample size of a mean or a spread.
    message : str
        The verdict in plain words.
    """

    verdict: Verdict
    level: float
    p_value: float
    worst: str
    worst_score: float
    worst_direction: Array
    detectable_shift: float
    least_ess: float
    message: str
    _reference: Reference

    @property
    def table(self) -> "pd.DataFrame":
        """Each quantity's ``mean_error``, in posterior sds, and ``sd_ratio`` to the right sd.

        For a Student-t of at most 4 degrees of freedom, medians and interquartile ranges stand in.
        A density gives no moments, so against one they are estimates from its gradient, in
        unconstrained coordinates. Those are exact for a Gaussian. It warns if the draws have
        another shape than the density, since they can then be far off.
        """
        import pandas as pd

        if self._reference.rough:
            warn(self._reference.rough)
        columns = dict(zip(("mean_error", "sd_ratio"), self._reference.errors(), strict=True))
        return pd.DataFrame(columns, pd.Index(self._reference.names, name="quantity"))

    @property
    def _gaps(self) -> dict[str, Gap]:
        names = self._reference.names
        # Neighbouring points move together, so Bonferroni's band is on the safe side.
        reach = -ndtri(self.level / (2 * len(names) * GRID.size))
        found = map(self._reference.differences, range(len(names)))
        return {
            name: Gap(GRID, difference, -reach * sd, reach * sd)
            for name, (difference, sd) in zip(names, found, strict=True)
        }

    def __bool__(self) -> bool:
        return self.verdict == "agree"

    def __repr__(self) -> str:
        return self.message


def agreement(draws: Any, exact: Any, *, level: float = 0.01, tolerance: float = 0.0) -> Agreement:
    """Test whether ``draws`` are right, against a posterior, a model or other draws.

    R-hat and ESS cannot tell: well-mixed draws from the wrong distribution pass both. Here the
    reference supplies series whose mean is 0 for right draws. They test the means, spreads,
    shapes and all correlations, each with its own effective sample size. Draws that repeat count
    once.

    Parameters
    ----------
    draws : Draws, or anything that `from_draws` takes
        The draws to judge. Variables and their labelled entries are matched by name.
    exact : exact posterior, pm.Model, Target, or other draws
        The reference. A model or a `Target` judges by its own log density, and needs continuous
        parameters. Other draws judge the variables that the two share.
    level : float
        Right draws are called wrong with at most about this probability.
    tolerance : float
        Errors below this many posterior sds in a mean, or this share of an sd, do not count.
        "agree" then needs enough draws to have seen an error of twice the tolerance.

    Returns
    -------
    Agreement
        The verdict and the largest fault. ``assert agreement(...)`` passes only on "agree".

    Examples
    --------
    >>> import bayesridge as br
    >>> exact = br.KnownNoiseModel(br.Prior(sd=1.0), noise_sd=1.0).fit([[1], [2]], [1, 3])
    >>> too_wide = br.from_draws(1.1 * (exact.to_draws(rng=0).coef - exact.mean) + exact.mean)
    >>> agreement(too_wide, exact).verdict
    'disagree'
    """
    level, tolerance = check_settings(level, tolerance)
    return judge(_reference(draws, exact, tolerance), level, tolerance)


def check_settings(level: float, tolerance: float) -> tuple[float, float]:
    level = checks.probability("level", level)
    return level, checks.probability("tolerance", tolerance) if tolerance != 0 else 0.0


def _reference(draws: Any, exact: Any, tolerance: float) -> Reference:
    if isinstance(exact, ExactPosterior):
        if is_draws(draws) and not isinstance(draws, Draws):
            draws = from_draws(draws)
        check_draws(draws)
        kind: Callable[..., Reference] = (
            Exact if isinstance(exact, ConjugatePosterior) else ExactDraws
        )
        return kind(equally_weighted(draws), exact, tolerance)
    if is_model(exact):
        return density.of_model(draws, exact)
    if isinstance(exact, Target):
        return density.of_target(draws, exact)
    if is_draws(exact):
        return TwoTraces(draws, exact)
    raise InputError(
        "The second argument must be an exact posterior, a PyMC model, a Target or other draws, "
        f"but is {type(exact).__name__}. An exact posterior is the fit of KnownNoiseModel, "
        "UnknownNoiseModel, EmpiricalBayes, HierarchicalModel or SparseModel."
    )


def judge(reference: Reference, level: float, tolerance: float = 0.0) -> Agreement:
    """Return the verdict on draws that have been set beside a reference."""
    families = reference.families(whitened=not tolerance)
    findings = examine(families, reference.chains, tolerance)
    named = decisive = min(findings, key=lambda finding: (finding.p_value, -finding.surprise))
    p_value, least_ess = decisive.p_value, min(reference.mean_ess.min(), reference.spread_ess.min())
    # The first family is the means, whose test has two tails.
    threshold = -stdtrit(max(reference.mean_dof, 1.0), level / (2 * findings[0].tests))
    reach = (threshold + ndtri(POWER)) / np.sqrt(reference.mean_ess.min())
    blur = max(reach, reach * np.sqrt(reference.mean_ess.min() / least_ess) / SPREAD_SLACK)

    verdict: Verdict = "inconclusive"
    enough = reference.mean_ess.min() >= _ESS_TO_AGREE and least_ess >= ESS_TO_JUDGE
    sound = reference.mixed and reference.complete and all(found.counts for found in findings)
    if reference.mixed and p_value < level:
        verdict, named = "disagree", decisive if tolerance else reference.named(decisive, level)
    elif enough and sound and not 0 < tolerance < blur:
        verdict = "agree"
    withheld = reference.excuse * (verdict == "disagree")
    if verdict == "agree" and tolerance:
        withheld = reference.rough or _beyond(reference, 2 * tolerance)
    if withheld:
        verdict = "inconclusive"
    if blatant := reference.blatant(level, undecided=verdict == "inconclusive"):
        verdict, (decisive, named) = "disagree", blatant
        p_value = float(np.exp(-decisive.surprise))

    title, within = reference.title, f" to within {tolerance:g}" * bool(tolerance)
    errors = f" ({abs(named.score):.1f} standard errors{' beyond that' * bool(tolerance)})"
    worst = (
        f"The largest difference is in {named.fault.label}{errors * bool(np.isfinite(named.score))}"
    )
    undecided = (
        f"No error above {tolerance:g} was found, but one of twice that could have been missed. "
        f"Take about {(blur / (tolerance or 1)) ** 2 * 1.2:.2g} times as many draws."
        if enough and sound
        else "The chains are too short or too poorly mixed to judge (least effective sample "
        f"size {least_ess:.0f}).{reference.doubt} Sample for longer, and see diagnose."
    )
    message = {
        "agree": f"The draws agree with {title}{within} at level {level:g}. A shift of "
        f"{tolerance + reach:.2g} posterior sd would probably have been detected."
        + f" {worst}." * (not tolerance)
        + reference.caveat,
        "disagree": f"The draws disagree with {title}"
        + f" by more than {tolerance:g}" * bool(tolerance)
        + f" (p = {p_value:.2g}). {worst}: {named.fault.size}.",
        "inconclusive": withheld or undecided,
    }[verdict]
    direction = reference.direction(decisive)
    return Agreement(
        verdict,
        level,
        p_value,
        named.fault.label,
        named.score,
        direction / (np.linalg.norm(direction) or 1.0),
        float(tolerance + reach),
        float(least_ess),
        message,
        reference,
    )


def _beyond(reference: Reference, most: float) -> str:
    """Describe an error above ``most`` in the plain moments, which a test of the bulk can miss."""
    errors, ratios = reference.errors()
    sizes = np.maximum(np.abs(errors), np.abs(ratios - 1))
    j = int(sizes.argmax())
    return bool(sizes[j] > most) * (
        f"The bulk of the draws is within the tolerance, but {reference.names[j]} has a mean error "
        f"of {errors[j]:.2g} sd and an sd ratio of {ratios[j]:.3g}. Its tails may differ."
    )
