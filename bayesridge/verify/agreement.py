"""Are these draws right? One verdict, against an exact posterior, other draws or a density.

A `Reference` supplies series whose mean is 0 if the draws are right. `judge` scores them,
`decision` turns the scores into a verdict, and `wording` into sentences.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtri

from bayesridge._base import checks
from bayesridge._base.arrays import Array, Seed
from bayesridge._base.text import Worded, printable_lines
from bayesridge.draws.base import AnyDraws, equally_weighted
from bayesridge.draws.foreign import as_linear
from bayesridge.draws.reader import is_draws, read_draws
from bayesridge.draws.target import ProgramTarget, Target
from bayesridge.errors import InputError, warn
from bayesridge.inference.exact.fit import ExactFit
from bayesridge.inference.from_bambi import is_bambi, pymc_model_of, with_hidden_parameters
from bayesridge.inference.graphs import is_model
from bayesridge.learners.exact.base import ExactPosterior
from bayesridge.posterior.protocols import unwrapped
from bayesridge.verify import wording
from bayesridge.verify.decision import Verdict, decide
from bayesridge.verify.density.reference import Density
from bayesridge.verify.density.sources import of_model, of_program, of_target
from bayesridge.verify.exact import of_exact
from bayesridge.verify.gaps import Gap
from bayesridge.verify.integrated import Integrated
from bayesridge.verify.reference import GRID, Reference, Sizes
from bayesridge.verify.shared import shared_by
from bayesridge.verify.two_traces import TwoTraces

if TYPE_CHECKING:
    import pandas as pd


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
        That of the most extreme statistic, corrected for the number of tests (Bonferroni).
    worst : str
        The fault, in the model's own quantities. If it shows only once they are whitened, a
        quantity is named as "given those before it": look at the correlations. A fault "given
        noise_sd" shows only with that held fixed. ``message`` adds its size.
    worst_score : float
        How many standard errors it lies above its right value; negative if it lies below.
    worst_direction : (p,)
        The unit combination of the quantities along which the evidence is strongest; zeros if
        there is none.
    detectable_shift : float
        The shift of one mean, in posterior sds, that would be caught four times in five even if the
        others moved along with it, for the quantity that the test sees worst. ``table`` has it for
        each, and NaN for a whole number that hardly ever varies.
    least_ess : float
        The least effective sample size of a mean or a spread.
    kl_divergence : float
        That of `ADVI` or `LaplaceApproximation` from a fit of `Exact`, in nats. Otherwise NaN.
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
    kl_divergence: float
    message: str
    _names: Sequence[str]
    _shifts: Array
    _sizes: Sizes

    @property
    def table(self) -> "pd.DataFrame":
        """Each quantity's ``mean_error`` in posterior sds, ``sd_ratio`` and ``detectable_shift``.

        Where the tails are too heavy for a steady sd, medians and interquartile ranges stand in.
        A density states no moments, so against one they are measured, by moving the draws until
        they have settled. It warns if they did not. A whole number that hardly ever varies has no
        sd to speak of, and so no ``detectable_shift``.
        """
        import pandas as pd

        if self._sizes.rough:
            warn(self._sizes.rough)
        errors, ratios = self._sizes.errors()
        columns = {"mean_error": errors, "sd_ratio": ratios, "detectable_shift": self._shifts}
        return pd.DataFrame(columns, pd.Index(self._names, name="quantity"))

    @property
    def _gaps(self) -> dict[str, Gap]:
        names = self._names
        # Neighbouring points move together, so Bonferroni's band is on the safe side.
        reach = -ndtri(self.level / (2 * len(names) * GRID.size))
        found = map(self._sizes.differences, range(len(names)))
        return {
            name: Gap(GRID, difference, -reach * sd, reach * sd)
            for name, (difference, sd) in zip(names, found, strict=True)
        }

    def __bool__(self) -> bool:
        return self.verdict == "agree"

    def __repr__(self) -> str:
        return printable_lines(self.message)


def agreement(
    draws: Any,
    exact: Any,
    *,
    var_names: str | Sequence[str] | None = None,
    level: float = 0.01,
    tolerance: float = 0.0,
    rng: Seed = 0,
) -> Agreement:
    """Test whether ``draws`` are right, against a posterior, a model or other draws.

    R-hat and ESS cannot tell: well-mixed draws from the wrong distribution pass both. Here the
    reference supplies series whose mean is 0 for right draws. They test the means, spreads,
    shapes and correlations, each with its own effective sample size. Against a density it also
    searches for modes that the draws miss. There may be more parameters than draws.

    Parameters
    ----------
    draws : Draws, or anything that `from_draws` takes
        The draws to judge. Variables and their labelled entries are matched by name.
    exact : exact posterior, pm.Model, Bambi model, Target, or other draws
        The reference. A model or a `Target` judges by its own log density, which may have jumps,
        edges and discrete parameters. Other draws judge the variables that the two share.
    var_names : list of str, optional
        The variables to ask about, or single entries such as ``"theta[0]"``. A model's
        Deterministics may be named too. A model still needs the draws of all its parameters.
    level : float
        Right draws are called wrong with at most about this probability.
    tolerance : float
        Errors below this many posterior sds in a mean, or this share of an sd, do not count.
        "agree" then needs enough draws to have seen an error of twice the tolerance.
    rng : int or Generator, optional
        The source of randomness for the moves and the search that a density needs.

    Returns
    -------
    Agreement
        The verdict and the largest fault. ``assert agreement(...)`` passes only on "agree".

    Notes
    -----
    These rules hold for a verdict:

    - Draws outside the support are a fault. So are a fixed noise sd more than 1% from an exact
      model's, and a chain about 5 sd from an exact posterior, however badly it mixed.
    - Against a density or other draws, "agree" allows 1% of the transitions to diverge, or 0.2% if
      they gather in a tail.
    - With a tolerance, "agree" is withheld if ``table`` shows an error of twice that.
    - Other draws are compared by their ranks, and a variable that holds a NaN is left out.
    - Repeated draws count once. With more chains than draws in each, or fewer than 20 draws, the
      chains' means are the units. So emcee's layouts are judged validly, the flat one as
      ``flat[None]``.
    - Where tails are too heavy for a steady sd, medians and quartiles stand in.
    - Beyond 1,000 quantities, correlations are tested within each run of 1,000.

    A density judges in four steps:

    - Stein's identity gives series from the gradient. It fails at a jump or an edge, so it is used
      only where the density's rise between draws matches the gradient.
    - With up to 50 parameters, or where the gradient sees too little, each draw takes Metropolis
      and Hamiltonian steps, under which only wrong draws drift. This walk grows until it would see
      about 0.2 sd, or has used a million evaluations.
    - A search climbs from 64 starts, and the walk jumps between the modes that it finds. It holds
      fixed what has no peak, and the discrete or rough parameters if there are more than eight.
    - If the draws are not "agree", at least 256 of them are walked until they settle. They give the
      right means and sds to about 0.05 sd, and understate a fault in a heavy tail.

    Examples
    --------
    >>> import bayesridge as br
    >>> exact = br.KnownNoiseModel(br.Prior(sd=1.0), noise_sd=1.0).fit([[1], [2]], [1, 3])
    >>> too_wide = br.from_draws(1.1 * (exact.to_draws(rng=0).coef - exact.mean) + exact.mean)
    >>> agreement(too_wide, exact).verdict
    'disagree'
    """
    level, tolerance = check_settings(level, tolerance)
    generator = checks.generator(rng)
    if var_names is not None:
        var_names = [var_names] if isinstance(var_names, str) else list(map(str, var_names))
    with _reference(draws, exact, var_names, level, tolerance, generator) as reference:
        decision = decide(reference, level, tolerance)
    direction = reference.direction(decision.decisive)
    return Agreement(
        verdict=decision.verdict,
        level=level,
        p_value=decision.p_value,
        worst=decision.named.fault.label,
        worst_score=decision.named.score,
        worst_direction=direction / (np.linalg.norm(direction) or 1.0),
        detectable_shift=decision.detectable_shift,
        least_ess=decision.least_ess,
        kl_divergence=reference.kl_divergence,
        message=wording.message(decision, reference),
        _names=reference.names,
        _shifts=tolerance + decision.shifts,
        _sizes=decision.sizes,
    )


def check_settings(level: float, tolerance: float) -> tuple[float, float]:
    level = checks.probability("level", level)
    return level, checks.probability("tolerance", tolerance) if tolerance != 0 else 0.0


@contextmanager
def _reference(
    draws: Any,
    exact: Any,
    var_names: Sequence[str] | None,
    level: float,
    tolerance: float,
    rng: np.random.Generator,
) -> Iterator[Reference]:
    """Yield the reference for a ``with`` block. A model's density is valid only inside it."""
    if isinstance(exact, ExactFit):
        yield Integrated(_one_run(read_draws(draws)), exact, var_names)
        return
    exact = unwrapped(exact)
    if is_bambi(exact):
        exact = pymc_model_of(exact)
        draws = with_hidden_parameters(read_draws(draws), exact)
    if isinstance(exact, ExactPosterior):
        _check_single(exact._batch)
        yield of_exact(_one_run(as_linear(draws)), exact, tolerance, var_names)
    elif is_model(exact):
        with of_model(_one_run(read_draws(draws)), exact, var_names) as problem:
            yield Density(problem, level, tolerance, rng).measured_if_needed(level)
    elif isinstance(exact, ProgramTarget):
        problem = of_program(_one_run(read_draws(draws)), exact._program, var_names)
        yield Density(problem, level, tolerance, rng).measured_if_needed(level)
    elif isinstance(exact, Target):
        problem = of_target(_one_run(read_draws(draws)), exact, var_names)
        yield Density(problem, level, tolerance, rng).measured_if_needed(level)
    elif is_draws(exact):
        ours, theirs = _one_run(read_draws(draws)), _one_run(read_draws(exact))
        yield TwoTraces(shared_by(ours, theirs, var_names))
    else:
        raise InputError(
            "The second argument must be an exact posterior, a PyMC model, a Target or other "
            f"draws, but is {type(exact).__name__}. An exact posterior is the fit of Exact, "
            "KnownNoiseModel, UnknownNoiseModel, EmpiricalBayes, HierarchicalModel or SparseModel."
        )


def _one_run(draws: AnyDraws) -> AnyDraws:
    """Return the draws of one data set, resampled if they have weights."""
    _check_single(draws._replicates)
    return equally_weighted(draws)


def _check_single(replicates: tuple[int, ...]) -> None:
    if replicates:
        raise InputError("agreement tests one data set at a time. Fit a single replicate.")
