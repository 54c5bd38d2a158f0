"""The NUTS sampler as a learner."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from bayesridge._base import checks
from bayesridge._base.arrays import Array, Seed
from bayesridge.mcmc import backend
from bayesridge.mcmc.compact import compact_model
from bayesridge.mcmc.inference import Inference, Subject
from bayesridge.posterior.variables import Drawn, Variable


@dataclass(frozen=True)
class NUTS(Inference):
    """Sample a conjugate model's PyMC twin, or your own PyMC model. Replicates are looped over.

    A run that lasts more than two seconds shows its progress in a terminal, and in a notebook
    that has ipywidgets.

    Parameters
    ----------
    model : a conjugate model, HierarchicalModel, GLM, ``build(X, y)``, or pm.Model
        ``build`` returns a ``pm.Model`` for `fit`. It may have any prior, but must observe y as a
        Normal, StudentT, Bernoulli or Poisson variable of the score X @ w + intercept. With X and y
        in ``pm.Data`` it is compiled once for data sets of the same shape. A ``pm.Model`` itself
        can be any model, and is for `sample`.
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
    """

    model: Subject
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

    @property
    def _textbook(self) -> bool:  # type: ignore[override]
        return self.textbook

    def _run(self, model: Any, data: Mapping[str, Array], seed: int) -> Any:
        model = compact_model(data, self.sampler) if model is None else model
        return backend.sample(model, data, self, seed)


def runs_together(method: Inference, model: Any) -> bool:
    """Return whether `run_together` can stand in for a method."""
    return type(method) is NUTS and backend.uses_nutpie(model, method)


def run_together(method: Inference, model: Any, runs: Sequence[backend.Run]) -> list[Drawn]:
    """Return the parameters' draws and the divergences that each run would give by itself."""
    return [
        Drawn(
            {k: Variable(v.astype(float), (None,) * (v.ndim - 2)) for k, v in arrays.items()},
            {"diverging": diverging},
        )
        for arrays, diverging in backend.sample_together(model, runs, method)
    ]
