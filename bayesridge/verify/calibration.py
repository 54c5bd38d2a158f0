"""Simulation-based calibration: does a method rank the truth as the right posterior would?"""

import threading
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import cloudpickle
import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from bayesridge._base import checks
from bayesridge._base.arrays import Array, Seed
from bayesridge._base.engines import check_engine, run_chunks
from bayesridge._base.progress import Progress, silent
from bayesridge._base.text import Worded, printable_lines
from bayesridge.draws.base import Draws, equally_weighted
from bayesridge.draws.reader import read_draws
from bayesridge.draws.variables import matched
from bayesridge.errors import InputError
from bayesridge.inference.base import Inference
from bayesridge.inference.nuts import NUTS
from bayesridge.inference.sampler import Method, Sampler
from bayesridge.inference.simulation import Refillable, simulate
from bayesridge.inference.translation import Inferable, Run, as_pymc_model
from bayesridge.verify import ranks
from bayesridge.verify.decision import Verdict
from bayesridge.verify.gaps import Gap
from bayesridge.verify.power import POWER
from bayesridge.verify.thinning import rank_shares, thinned

if TYPE_CHECKING:
    import pandas as pd

# Simulations whose chains run at once, so that a single chain leaves no core idle.
_TOGETHER = 4
_LIKELIHOOD = "log likelihood"
_SIMULATIONS_TO_AGREE = 30
# A Dask worker's threads share one copy of the model.
_TURN = threading.Lock()


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Worded):
    """The outcome of `calibrate`. It is true only if the verdict is "agree".

    Attributes
    ----------
    verdict : "agree", "disagree" or "inconclusive"
        Whether the ranks are uniform. It is never "agree" if a simulation failed.
    level : float
        The chance of calling a right method wrong.
    p_value : float
        That of the least uniform quantity, multiplied to pay for all the others (Bonferroni).
    worst : str
        That quantity.
    ranks : DataFrame
        The share of the draws below each true value, with a row for every simulation and a column
        for every quantity. The row of a failed simulation is NaN.
    failed : int
        In how many simulations the method raised an error or gave draws that are not finite.
    divergent : int
        In how many it reported a divergence. Their ranks count like the others.
    message : str
        The verdict in plain words.
    """

    verdict: Verdict
    level: float
    p_value: float
    worst: str
    ranks: "pd.DataFrame"
    failed: int
    divergent: int
    message: str

    @property
    def _gaps(self) -> dict[str, Gap]:
        found = self.ranks.dropna()
        n, quantities = found.shape
        lower, upper = [edge / n - ranks.POINTS for edge in ranks.band(self.level / quantities, n)]
        differences = ranks.counts_below(found.to_numpy()) / n - ranks.POINTS
        return {
            name: Gap(ranks.POINTS, difference, lower, upper)
            for name, difference in zip(found.columns, differences, strict=True)
        }

    def __bool__(self) -> bool:
        return self.verdict == "agree"

    def __repr__(self) -> str:
        return printable_lines(self.message)


def calibrate(
    model: Inferable,
    simulations: int = 200,
    method: Method | Inference | None = None,
    rng: Seed = 0,
    *,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    level: float = 0.01,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Calibration:
    """Test an inference method on data simulated from a PyMC model's own prior.

    Each simulation draws parameters and data, runs the method, and ranks the true value of each
    parameter among the draws, thinned to about independence. The ranks are uniform if the method
    is right (Talts et al. 2018). The log likelihood is ranked too, without which a method that
    ignores the data would pass (Modrák et al. 2023).

    Parameters
    ----------
    model : pm.Model, one of our models, or ``build(X, y)``
        A model with proper priors and observed variables. Its own observations give only their
        shape, and it is not changed.
    simulations : int
        The number of data sets.
    method : ``method(model, seed) -> trace``, or a learner such as ``ADVI(model)``, optional
        By default it is ``NUTS(model)``. A function gets a copy of the model that observes the
        simulated data, in ``pm.Data``, and returns the draws of every parameter.
    rng : int or Generator, optional
        The source of randomness. The result does not depend on ``jobs`` or ``scheduler``.
    X, y : (n, d) and (n,) arrays, optional
        The rows, unless the model is a ``pm.Model``, which holds its own.
    level : float
        A right method is called wrong with at most about this probability.
    jobs : int
        The number of worker processes, or -1 for one on every core. Each compiles once.
    scheduler : str, optional
        The address of a Dask scheduler to run on instead.
    progress : callable
        It is called with what is being done, the simulations finished and their number in all.

    Returns
    -------
    Calibration
        The verdict and the ranks, which `plots.distribution_gaps` draws.
    """
    import pandas as pd

    model = as_pymc_model(model, X, y)
    simulations = checks.count("simulations", simulations, least=2)
    level, generator = checks.probability("level", level), checks.generator(rng)
    check_engine(jobs, scheduler)
    if not isinstance(method, Inference):
        method = NUTS(model) if method is None else Sampler(model, method)
    progress("Calibrating", 0, simulations)
    simulated, packed = simulate(model, simulations, generator), cloudpickle.dumps(model)
    with _TURN:
        _copy(packed).check_containers(*simulated[:2])
    seeds = generator.integers(2**31, size=simulations).tolist()
    numbered = list(enumerate(zip(simulated, seeds, strict=True)))
    step = _TOGETHER if isinstance(method, NUTS) else 1
    calls = [(packed, method, dict(numbered[j : j + step])) for j in range(0, simulations, step)]
    outcomes: dict[int, _Outcome] = {}
    with closing(run_chunks(_run, calls, jobs, scheduler)) as finished:
        for some in finished:
            outcomes |= some
            progress("Calibrating", len(outcomes), simulations)
    found = [outcomes[number] for number in range(simulations)]
    if all(outcome.error for outcome in found):
        raise InputError(f"The method failed in every simulation, first with {found[0].error}")
    table = pd.DataFrame([outcome.ranks for outcome in found]).rename_axis("simulation")
    return _judge(table, found, level)


class _Outcome(NamedTuple):
    ranks: dict[str, float]
    kept: int = 0
    diverged: bool = False
    error: str = ""


@lru_cache(maxsize=1)
def _copy(packed: bytes) -> Refillable:
    return Refillable(cloudpickle.loads(packed))


def _run(
    packed: bytes, method: Inference, simulations: Mapping[int, tuple[Mapping[str, Array], int]]
) -> dict[int, _Outcome]:
    with _TURN:
        copy = _copy(packed)
        runs = [Run(copy.fill(simulated), seed) for simulated, seed in simulations.values()]
        try:
            found = method._run_all(copy.model, runs)
        except Exception as error:
            if len(runs) == 1:
                text = str(error).strip().partition("\n")[0]
                return dict.fromkeys(
                    simulations, _Outcome({}, error=f"{type(error).__name__}: {text}")
                )
        else:
            return {
                number: _outcome(copy, read_draws(draws), simulated, seed)
                for (number, (simulated, seed)), draws in zip(
                    simulations.items(), found, strict=True
                )
            }
    # Each is run by itself, so that only the one that fails is counted.
    outcomes: dict[int, _Outcome] = {}
    for number, simulation in simulations.items():
        outcomes |= _run(packed, method, {number: simulation})
    return outcomes


def _outcome(copy: Refillable, draws: Draws, simulated: Mapping[str, Array], seed: int) -> _Outcome:
    parameters = matched(equally_weighted(draws), copy.layout)
    if not all(np.isfinite(values).all() for values in parameters.variables.values()):
        return _Outcome({}, error="draws that are not finite")
    # The truth goes first, as if it were one more draw.
    joined = {
        name: np.concatenate([simulated[name][None], values])[None]
        for name, values in thinned(parameters).items()
    }
    likelihood = copy.log_likelihood(simulated, joined)
    labels = {name: axes.labels for name, axes in copy.layout.items()}
    names, values = Draws(joined, labels=labels)._entries()
    values = np.vstack([values[:, 0], np.fmax(likelihood, -np.inf)])
    # The method has used the seed itself, and must know nothing of how ties are broken.
    shares = rank_shares(values, np.random.default_rng([seed, 1]))
    found = dict(zip([*names, _LIKELIHOOD], shares, strict=True))
    diverged = bool(np.any(draws.sample_stats.get("diverging", False)))
    return _Outcome(found, kept=values.shape[1] - 1, diverged=diverged)


def _judge(table: "pd.DataFrame", outcomes: Sequence[_Outcome], level: float) -> Calibration:
    # A failure depends on the data alone, so a right method's other ranks are still uniform.
    usable = table.dropna().to_numpy()
    n, quantities = usable.shape
    tails = ranks.tails(ranks.counts_below(usable), n).min(axis=-1)
    worst = str(table.columns[tails.argmin()])
    p_value = min(1.0, quantities * ranks.chance_of(tails.min(), n))
    errors = [outcome.error for outcome in outcomes if outcome.error]
    divergent = sum(outcome.diverged for outcome in outcomes)
    verdict: Verdict = "inconclusive"
    if p_value < level:
        verdict = "disagree"
    elif not errors and n >= _SIMULATIONS_TO_AGREE:
        verdict = "agree"
    if verdict == "agree":
        kept = np.array([outcome.kept for outcome in outcomes])
        sentences = [
            f"The method is calibrated at level {level:g}, over {n} simulations. A shift of "
            f"{_reach(level / quantities, kept):.2g} posterior sd in all of them would probably "
            "have been detected."
        ]
    elif verdict == "disagree":
        name = f"the {worst}" if worst == _LIKELIHOOD else worst
        sentences = [
            f"The method is not calibrated (p = {p_value:.2g}, {n} simulations). The ranks of "
            f"{name} are the least uniform: {_fault(usable[:, tails.argmin()], worst)}."
        ]
    else:
        reason = "others failed" if errors else f"a verdict needs {_SIMULATIONS_TO_AGREE}"
        sentences = [f"The ranks of {n} simulations show no fault, but {reason}."]
    if errors:
        first = errors[0].removesuffix(".")
        sentences.append(f"{len(errors)} of the {len(outcomes)} failed, the first with {first}.")
    if divergent:
        sentences.append(f"{divergent} had divergent transitions.")
    message = " ".join(sentences)
    return Calibration(verdict, level, p_value, worst, table, len(errors), divergent, message)


def _reach(level: float, kept: Array) -> float:
    """Return the shift that would be caught, given how many draws each simulation ranked."""
    n = len(kept)
    # At the median, a shift of the draws moves the ranks' distribution function by Phi - 1/2.
    edge = ranks.band(level, n)[1][ranks.POINTS.size // 2] / n
    shift = ndtri(min(edge + ndtri(POWER) / (2 * n**0.5), 0.999))
    # The median of a few draws is itself uncertain, which blurs the shift.
    return float(shift / np.mean(1 / np.sqrt(1 + np.pi / (2 * kept))))


def _fault(shares: Array, name: str) -> str:
    """Return in words whether uneven ranks lean to one side, or to the ends or the middle."""
    lean, ends = shares.mean() - 0.5, np.mean(np.abs(shares - 0.5)) - 0.25
    if name == _LIKELIHOOD:
        return f"the truth fits the data better than {shares.mean():.0%} of the draws, not 50%"
    # The distance from the middle has half the sd of a uniform rank.
    if abs(lean) > 2 * abs(ends):
        side = "low" if lean > 0 else "high"
        return f"the draws are too {side}, with {shares.mean():.0%} of them below the truth"
    covered = np.mean(np.abs(shares - 0.5) < 0.4)
    width = "narrow" if ends > 0 else "wide"
    return f"the draws are too {width}, and 80% intervals held the truth {covered:.0%} of the time"
