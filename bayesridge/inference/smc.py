"""PyMC's sequential Monte Carlo as a learner."""

import warnings
from dataclasses import KW_ONLY, dataclass

import numpy as np

from bayesridge._base import checks
from bayesridge._base.arrays import Array, Seed
from bayesridge.draws.base import Draws
from bayesridge.draws.reader import read_draws
from bayesridge.errors import InputError
from bayesridge.inference import backend
from bayesridge.inference.base import Inference
from bayesridge.inference.compilation import PyMCModel
from bayesridge.inference.laplace import moved, peak
from bayesridge.inference.simulation import why_no_prior_draws
from bayesridge.inference.translation import Inferable
from bayesridge.inference.unconstrained import unconstrained

LOG_EVIDENCE = "log_evidence"


@dataclass(frozen=True)
class SMC(Inference):
    """Move a population of draws from the prior to the posterior, by PyMC's sequential Monte Carlo.

    If the prior cannot be drawn from, as a flat one cannot, the draws start from the Laplace
    approximation made twice as wide. They may then miss a distant mode. Each run's estimate of the
    log evidence is in the draws' ``sample_stats["log_evidence"]``.

    Parameters
    ----------
    model : one of our models, ``build(X, y) -> pm.Model``, or pm.Model
        As for `NUTS`.
    draws : int
        The size of the population.
    chains : int
        The number of independent runs.
    rng : int or Generator, optional
        The source of randomness.
    """

    model: Inferable
    _: KW_ONLY
    draws: int = 1000
    chains: int = 4
    rng: Seed = None

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.count("chains", self.chains)

    def _run(self, model: PyMCModel, seed: int) -> Draws:
        # PyMC would start the whole population at an initial value, in place of the prior.
        starts = any(start is not None for start in model.rvs_to_initial_values.values())
        if not starts and why_no_prior_draws(model) is None:
            variables, evidence = self._temper(model, seed)
            return Draws(variables, sample_stats={LOG_EVIDENCE: evidence})
        with unconstrained(model) as space:
            found = peak(space.log_density, space.start)
            if found is None:
                raise InputError(
                    "SMC has nowhere to start, since the density has no smooth peak. Give every "
                    "parameter a proper prior and no initval, or use NUTS."
                )
            centre, root = found
            variables, evidence = self._temper(space.rescaled(centre, root), seed)
            variables = space.restored(moved(centre, root, variables["u"]))
        log_jacobian = np.linalg.slogdet(root).logabsdet
        return Draws(variables, sample_stats={LOG_EVIDENCE: evidence + log_jacobian})

    def _temper(self, model: PyMCModel, seed: int) -> tuple[dict[str, Array], Array]:
        """Return the variables, and beside each draw the log evidence of its run."""
        with backend.quiet():
            # ArviZ takes the runs' few stages for draws.
            warnings.filterwarnings("ignore", ".*(More chains|chain dimension to be longer)")
            trace = backend.import_pymc().sample_smc(
                self.draws,
                chains=self.chains,
                model=model,
                random_seed=seed,
                cores=1,
                progressbar=False,
                compute_convergence_checks=False,
                compile_kwargs=backend.compiler(),
            )
        # The runs have different numbers of stages, and each reports its evidence at the last.
        stages = trace["sample_stats"]["log_marginal_likelihood"].to_numpy()
        stages = np.hstack(list(np.ravel(stages))).astype(float)
        evidence = np.repeat(stages[~np.isnan(stages)], self.draws).reshape(self.chains, -1)
        return read_draws(trace["posterior"]).variables, evidence
