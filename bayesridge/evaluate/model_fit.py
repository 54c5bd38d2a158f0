"""Whether a model fits its data, judged by how the other rows predict each one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import logsumexp

from bayesridge._base.arrays import Array
from bayesridge._base.text import Worded, printable_lines, show, show_with_error
from bayesridge.draws.mixing import left_out_weights
from bayesridge.draws.weights import MOST_PARETO_K
from bayesridge.inference.replication import Replication

_INTERVAL = 0.9
# With many rows every model is measurably wrong, so a smaller miss than these is not called one.
_SLIGHT_IN_COVERAGE, _SLIGHT_IN_SHAPE = 0.03, 0.05
_FEWEST_ROWS, _MOST_UNRELIABLE = 5, 0.2
# How far the mean of the transforms lies from a half, if the predictions are 0.4 sd off.
_OFF_CENTRE = 0.11


@dataclass(frozen=True, eq=False, repr=False)
class ModelFit(Worded):
    """How well one observed variable is predicted, with each row left out by ArviZ's PSIS.

    Of more than 1,000 rows, that many are picked at random. `elpd` is then the mean log likelihood
    of all the rows, corrected by what leaving out does to those.

    Attributes
    ----------
    name : str
        The observed variable.
    misfit : bool or None
        Whether the rows clearly contradict the model. It is None if they cannot tell.
    coverage : float
        The share of the rows inside their own 90% intervals, randomised for whole numbers.
    p_value : float
        That of the coverage or of the whole distribution of ``pit``, corrected for both.
    pit : (rows,)
        Each row's probability integral transform, which is about uniform if the model is right.
    elpd, elpd_se : float
        The summed log density of all the rows, each given the others, and its standard error.
    pareto_k : (rows,)
        Above 0.7, a row is too influential to be left out by reweighting.
    """

    name: str
    misfit: bool | None
    coverage: float
    p_value: float
    pit: Array
    elpd: float
    elpd_se: float
    pareto_k: Array
    _rows: Replication
    _predicted: Array

    @property
    def _is_of_two_classes(self) -> bool:
        return bool(np.isin(self._rows.simulated, (0, 1)).all())

    @property
    def message(self) -> str:
        """The finding in plain words."""
        n, influential = len(self.pit), int(np.sum(self.pareto_k > MOST_PARETO_K))
        if self.misfit is None and n < _FEWEST_ROWS:
            return f"Not known for {self.name}: its likelihood has too few terms to leave one out."
        if self.misfit is None and influential / n <= _MOST_UNRELIABLE:
            return (
                f"Not known for {self.name}: its rows contradict its distribution (p = "
                f"{self.p_value:.2g}). That is a misfit, unless a pm.Potential or numpyro.factor "
                "is part of the likelihood, as for censored rows, which the test leaves out."
            )
        if self.misfit is None:
            return (
                f"Not known for {self.name}: {influential} of {n} rows are too influential to be "
                "left out by reweighting. Refit without some rows, and score those."
            )
        rows = f"{n:,}" if n == self._rows.total else f"a sample of {n:,}"
        finding = "No, the model does not fit" if self.misfit else "No clear misfit was found in"
        if not self.misfit and self.p_value < 0.01:
            finding = "Only a slight misfit was found in"
        chance = f"p = {self.p_value:.2g}" if self.p_value > 1e-99 else "p < 1e-99"
        sentences = [
            f"{finding} {self.name}: the 90% leave-one-out intervals hold {self.coverage:.0%} of "
            f"{rows} rows ({chance} for that and for the shape of the errors).",
            self._symptom
            if self.misfit
            else "Other faults, such as a missing term, can pass this.",
            f"The elpd is {show_with_error(self.elpd, self.elpd_se)}.",
        ]
        if self._is_of_two_classes:
            sentences.insert(2, "For two classes it is a weak test: see the calibration curve.")
        if influential:
            sentences.append(f"Pareto k is above {MOST_PARETO_K} for {influential} of the rows.")
        return " ".join(sentences)

    @property
    def _symptom(self) -> str:
        observed, simulated = self._rows.observed, self._rows.simulated
        sd, expected = observed.std(), np.median(simulated.std(axis=0))
        if abs(self.pit.mean() - 0.5) > _OFF_CENTRE:
            side = "low" if self.pit.mean() > 0.5 else "high"
            return (
                f"Most predictions are too {side}. A prior may hold them there, or the likelihood "
                "may lack the data's skew or their many zeros."
            )
        if self.coverage < _INTERVAL - _SLIGHT_IN_COVERAGE:
            if sd < 1.1 * expected:
                return "The rows lie farther from their predictions than it allows."
            return (
                f"The data vary more than it allows: their sd is {show(sd, 3)}, and that of its "
                f"simulations {show(expected, 3)}."
            )
        if self.coverage > _INTERVAL + _SLIGHT_IN_COVERAGE:
            return "Most rows vary less than it expects, as when a few outliers inflate the noise."
        return "The errors have another shape than the likelihood's, such as a skew."

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain values."""
        keys = ("misfit", "coverage", "p_value", "elpd", "elpd_se", "message")
        return {key: getattr(self, key) for key in keys} | {"pareto_k": float(self.pareto_k.max())}

    def __repr__(self) -> str:
        return printable_lines(self.message)


def model_fit(rows: Replication, level: float, rng: np.random.Generator) -> ModelFit:
    """Return the fit of one observed variable."""
    logs, y = rows.log_likelihoods, rows.observed[:, None]
    weights, pareto_k = left_out_weights(logs)
    below, tied = (np.sum(weights * own, 1) for own in (rows.simulated < y, rows.simulated == y))
    pit, n = below + tied * rng.random(len(y)), len(y)
    inside = int(np.sum(np.abs(pit - 0.5) <= _INTERVAL / 2))
    coverage, shape = stats.binomtest(inside, n, _INTERVAL), stats.kstest(pit, "uniform")
    misses = (
        2 * coverage.pvalue < level and abs(inside / n - _INTERVAL) > _SLIGHT_IN_COVERAGE,
        2 * shape.pvalue < level and shape.statistic > _SLIGHT_IN_SHAPE,
    )
    can_tell = n >= _FEWEST_ROWS and np.mean(pareto_k > MOST_PARETO_K) <= _MOST_UNRELIABLE
    if any(misses) and rows.beside_potential:
        can_tell = False
    each = logsumexp(logs, b=weights, axis=1)
    # The sample estimates only what leaving out changes, which varies far less than the density.
    changes = each - logs.mean(axis=1)
    elpd = rows.mean_log_likelihood + rows.total * changes.mean()
    variance = rows.total * (each.var() + (rows.total / n - 1) * changes.var())
    return ModelFit(
        name=rows.name,
        misfit=any(misses) if can_tell else None,
        coverage=inside / n,
        p_value=min(2 * float(min(coverage.pvalue, shape.pvalue)), 1.0),
        pit=pit,
        elpd=float(elpd),
        elpd_se=float(np.sqrt(variance)),
        pareto_k=pareto_k,
        _rows=rows._replace(log_likelihoods=np.empty(0), simulated=rows.simulated[:, :200].copy()),
        _predicted=np.sum(weights * rows.simulated, axis=1),
    )
