"""The NUTS sampler as a learner."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from bayesridge._base import checks
from bayesridge._base.arrays import Seed
from bayesridge._base.data import Rows
from bayesridge.draws.base import Draws
from bayesridge.inference.base import Inference
from bayesridge.inference.compilation import PyMCModel
from bayesridge.inference.nuts_libraries import Settings, run_nutpie, run_pymc
from bayesridge.inference.textbook import ConjugateModel
from bayesridge.inference.translation import (
    Inferable,
    Run,
    Translation,
    translate,
    translate_whitened,
)


@dataclass(frozen=True)
class NUTS(Inference):
    """Sample one of our models in PyMC, or your own PyMC model. Replicates are looped over.

    A run that lasts more than two seconds shows its progress in a terminal, and in a notebook
    that has ipywidgets.

    Parameters
    ----------
    model : a conjugate model, HierarchicalModel, GLM, ``build(X, y)``, or pm.Model
        ``build`` returns any ``pm.Model`` that observes y, with X and y in ``pm.Data``. It is
        compiled once for data sets of the same shape, and its draws predict new rows. A
        ``pm.Model`` itself holds its own data.
    draws : int
        The number of iterations that each chain keeps.
    chains : int
        The number of chains.
    tune : int
        The number of iterations that each chain spends on tuning first, and discards.
    target_accept : float
        The acceptance rate that tuning aims for. Raise it if transitions diverge.
    sampler : "nutpie" or "pymc"
        The library whose NUTS runs. A model with discrete parameters always uses PyMC's steps.
    textbook : bool
        Whether to sample `to_pymc`'s row-by-row model, which shares no algebra with the closed
        form. By default the same density is written on the R factor of the data and sampled in
        whitened coordinates, which is far faster, and whose machine code is kept on disk.
    rng : int or Generator, optional
        The source of randomness. A generator gives one seed when the learner is made. One seed
        repeats its Monte Carlo error on other data, so give each fit in a loop its own.

    Notes
    -----
    A ``build`` that is linear in X, with one of our four likelihoods, is recognised whatever its
    variables are called. Its fit has coefficients and is saved whole, and it may scale X in any
    way.

    A ``pm.Potential`` counts as part of the prior, and is refused if it reads the rows.

    For a model that is not linear, intervals for a new observation come from 16,000 simulated
    targets for each row, so the share below an end at probability p has the error sqrt(p (1 - p) /
    ESS). A censored, truncated, mixed or hurdle likelihood simulates slowly, and from only 400 of
    the draws.
    """

    model: Inferable
    _: KW_ONLY
    draws: int = 1000
    chains: int = 4
    tune: int = 500
    target_accept: float = 0.8
    sampler: Literal["nutpie", "pymc"] = "nutpie"
    textbook: bool = False
    rng: Seed = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("chains", "tune"):
            checks.count(name, getattr(self, name))
        checks.probability("target_accept", self.target_accept)
        checks.choice("sampler", self.sampler, ("nutpie", "pymc"))

    def _translate(self, model: Inferable, rows: Rows | None) -> Translation:
        if isinstance(model, ConjugateModel) and rows is not None and not self.textbook:
            return translate_whitened(model, rows, for_nutpie=self.sampler == "nutpie")
        return translate(model, rows)

    @property
    def _settings(self) -> Settings:
        return Settings(
            draws=self.draws, tune=self.tune, chains=self.chains, target_accept=self.target_accept
        )

    def _run(self, model: PyMCModel, seed: int) -> Draws:
        return run_pymc(model, seed, self._settings)

    def _run_all(self, model: PyMCModel, runs: Sequence[Run]) -> list[Any]:
        # Only PyMC has steps for discrete parameters.
        if self.sampler == "pymc" or getattr(model, "discrete_value_vars", None):
            return super()._run_all(model, runs)
        return run_nutpie(model, runs, self._settings)
