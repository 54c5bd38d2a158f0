"""Whether a method's own diagnostics look healthy, in plain words."""

from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from bayesridge._base.arrays import Array, PerReplicate, per_replicate
from bayesridge._base.text import Worded, listed, printable_lines
from bayesridge.draws import mixing
from bayesridge.draws.base import Draws, equally_weighted
from bayesridge.draws.linear import LinearDraws
from bayesridge.draws.reader import read_draws
from bayesridge.draws.weights import LOG_RATIO, LOG_WEIGHT, MOST_PARETO_K
from bayesridge.errors import InputError
from bayesridge.inference.smc import LOG_EVIDENCE

_MOST_RHAT, _LEAST_ESS = 1.01, 400
# The range, in nats, within which runs of SMC should find the same log evidence.
_MOST_EVIDENCE_RANGE = 2.0


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis(Worded):
    """The outcome of `diagnose`: ArviZ's statistics, as far as they fit the method.

    They show whether the method ran well, not whether it found the right posterior: `agreement`
    tests that.

    Attributes
    ----------
    names : tuple of str
        The parameters, in the order of the last axis below.
    rhat : (..., parameters)
        The rank-normalised split R-hat. It is NaN for an approximation or weighted draws.
    ess_bulk, ess_tail : (..., parameters)
        The effective sample sizes of the bulk, and of the 5% and 95% quantiles.
    mcse : (..., parameters)
        The Monte Carlo standard error of each mean.
    divergences : int, (...) or None
        The number of divergent transitions, or None if the sampler did not report any count.
    pareto_k : float, (...) or None
        For an approximation or weighted draws, the tail shape of the importance ratios. Above 0.7
        the posterior has mass that the draws hardly reach (Yao et al. 2018).
    """

    names: tuple[str, ...]
    rhat: Array
    ess_bulk: Array
    ess_tail: Array
    mcse: Array
    divergences: PerReplicate
    _doubt: str = ""
    pareto_k: PerReplicate = None
    _evidence: Array | None = None

    @property
    def _faults(self) -> dict[str, Array]:
        faults = {"ess": ~np.all(np.minimum(self.ess_bulk, self.ess_tail) >= _LEAST_ESS, axis=-1)}
        if self.pareto_k is not None:
            return {"pareto_k": np.asarray(self.pareto_k > MOST_PARETO_K)} | faults
        faults = {"rhat": ~np.all(self.rhat <= _MOST_RHAT, axis=-1)} | faults
        if self._evidence is not None:
            faults["evidence"] = np.ptp(self._evidence, axis=-1) > _MOST_EVIDENCE_RANGE
        if self.divergences is not None:
            faults["divergences"] = np.asarray(self.divergences > 0)
        return faults

    @property
    def ok(self) -> PerReplicate:
        """Whether R-hat is at most 1.01 or Pareto k 0.7, every ESS 400, and nothing diverged."""
        return per_replicate(~np.any(np.broadcast_arrays(*self._faults.values()), axis=0))

    @property
    def message(self) -> str:
        """What is wrong with the draws and what to do, or that they look healthy."""
        if self.rhat.ndim > 1:
            return f"The {self._noun} look healthy in {self.ok.sum()} of {self.ok.size} replicates."
        unknown = np.isnan(self.rhat if self.pareto_k is None else self._ess)
        if unknown.any():
            lack = "short" if is_chain(self) else "few"
            return (
                f"The {self._noun} are too {lack} to judge, or never move in "
                f"{self.names[int(unknown.argmax())]}. Sample again.{self._doubt}"
            )
        faults = [self._in_words(kind) for kind, found in self._faults.items() if found]
        return " ".join(faults or [self._healthy]) + self._doubt

    @property
    def _noun(self) -> str:
        if is_chain(self):
            return "chains"
        return "draws" if self._evidence is None else "runs"

    @property
    def _ess(self) -> Array:
        return np.minimum(self.ess_bulk, self.ess_tail)

    @property
    def _span(self) -> str:
        evidence = np.atleast_1d(0.0 if self._evidence is None else self._evidence)
        return f"the log evidence lies between {evidence.min():.2f} and {evidence.max():.2f}"

    def _in_words(self, fault: str) -> str:
        worst, scarcest = int(self.rhat.argmax()), int(self._ess.argmin())
        remedy = "tune and sample for longer" if is_chain(self) else "take more draws"
        sentences = {
            "pareto_k": "The posterior has mass that the draws hardly reach (Pareto k "
            f"{self.pareto_k or 0.0:.2f}, above {MOST_PARETO_K}): use a wider or richer "
            "approximation, or NUTS.",
            "rhat": f"The {self._noun} disagree about {self.names[worst]} (R-hat "
            f"{self.rhat[worst]:.3f}, above {_MOST_RHAT}): {remedy}.",
            "evidence": f"The runs differ, since {self._span}: take more draws.",
            "ess": f"The draws of {self.names[scarcest]} are worth only {self._ess[scarcest]:.0f} "
            f"independent ones, fewer than {_LEAST_ESS}: take more draws.",
            "divergences": f"{self.divergences} transitions diverged, so part of the posterior "
            "may be missing: raise target_accept, or reparametrise the model.",
        }
        return sentences[fault]

    @property
    def _healthy(self) -> str:
        if self.pareto_k is None:
            sign = f"R-hat is at most {self.rhat.max():.3f}"
            if not is_chain(self):
                sign += f", {self._span},"
        elif np.isfinite(self.pareto_k):
            sign = f"Pareto k is {self.pareto_k:.2f}"
        else:
            sign = "their importance ratios are level"
        ending = "." if self.divergences is None else ", with no divergences."
        return (
            f"The {self._noun} look healthy: {sign} and the draws are worth at least "
            f"{self._ess.min():.0f} independent ones{ending}"
        )

    def __bool__(self) -> bool:
        return bool(np.all(self.ok))

    def __repr__(self) -> str:
        return printable_lines(self.message)


def is_chain(diagnosis: Diagnosis) -> bool:
    """Return whether these are the diagnostics of Markov chains."""
    return diagnosis.pareto_k is None and diagnosis._evidence is None


def diagnose(posterior: Any) -> Diagnosis:
    """Check the diagnostics that fit the method which made these draws.

    Chains get R-hat, and runs of `SMC` a comparison of their evidence as well. `ADVI`,
    `LaplaceApproximation` and weighted draws get the Pareto k of their importance ratios instead.
    Another library's approximation is taken for chains, and passes: judge it by `agreement`.

    Parameters
    ----------
    posterior : Draws, or anything that `from_draws` takes
        The draws, from a method such as `NUTS`, from `from_draws`, or of any model.

    Returns
    -------
    Diagnosis
        R-hat, effective sample sizes, Monte Carlo errors of the means, divergences and Pareto k.
    """
    draws = read_draws(posterior)
    stats = draws.sample_stats
    names, series, doubt = _parameters(equally_weighted(draws))
    # A chain that hardly ever moves has no autocorrelation to show it.
    moves = 1 + np.diff(series).any(axis=-3).sum(axis=(-2, -1))[..., None]
    most = np.where(moves < min(_LEAST_ESS, np.prod(series.shape[-2:]) / 2), moves, np.inf)
    diverging, ratios = stats.get("diverging"), stats.get(LOG_WEIGHT, stats.get(LOG_RATIO))
    return Diagnosis(
        names=names,
        rhat=mixing.rhat(series) if ratios is None else np.full(series.shape[:-2], np.nan),
        ess_bulk=np.minimum(mixing.ess(series, "bulk"), most),
        ess_tail=np.minimum(mixing.ess(series, "tail"), most),
        mcse=mixing.mean_error(series),
        divergences=None if diverging is None else per_replicate(diverging.sum(axis=(-2, -1))),
        pareto_k=None if ratios is None else per_replicate(mixing.pareto_k(ratios)),
        _doubt=axes_hint(series) + doubt,
        _evidence=stats[LOG_EVIDENCE][..., 0] if LOG_EVIDENCE in stats else None,
    )


def _parameters(draws: Draws) -> tuple[tuple[str, ...], Array, str]:
    """Return the names and the draws of what must mix, and sentences on what is left out."""
    names, series = draws._entries()
    with np.errstate(invalid="ignore"):
        still = (np.ptp(series, axis=(-2, -1)) == 0).reshape(-1, len(names)).all(axis=0)
    # A model's variables may hold constants, but a coefficient that never moves is stuck.
    is_coefficient = np.char.startswith(names, "w[")
    still &= ~is_coefficient
    if isinstance(draws, LinearDraws):
        still &= np.array(names) != "noise_sd"
        first = int(is_coefficient.argmax())
        names[first : first + len(draws.names)] = draws.names
    finite = np.isfinite(series).all(axis=(-2, -1))
    broken = np.asarray(~finite.reshape(-1, len(names)).all(axis=0))
    if broken.all():
        raise InputError("Every variable holds a NaN or an infinity. Drop the draws that failed.")
    if (still | broken).all():
        still[:] = False
    doubt = ""
    if still.any():
        doubt += (
            f" Left out, since they never move: {listed(list(compress(names, still)))}. Unless "
            "they are constants, they are stuck."
        )
    if broken.any():
        left_out = listed(list(compress(names, broken)))
        doubt += f" Left out, since some draws are not finite: {left_out}."
    kept = np.asarray(~(still | broken))
    return tuple(compress(names, kept)), series[..., kept, :, :], doubt


def axes_hint(series: Array) -> str:
    """Return a sentence for draws (..., chain, draw) whose two axes look swapped, or nothing."""
    chains, draws = series.shape[-2:]
    hint = (
        f" They were read as {chains} chains of {draws} draws; if the axes are (draw, chain), "
        "as emcee's are, pass draws.swapaxes(0, 1)."
    )
    return hint if chains > draws else ""
