"""How an observation arises from its linear predictor x'w, other than by Gaussian noise.

Pass one as ``likelihood=`` to `GLM`, `Truth`, `from_draws` or `GaussianPosterior`. Their methods
are for the package's own use.
"""

from bayesridge.posterior.likelihoods.bernoulli import Bernoulli
from bayesridge.posterior.likelihoods.poisson import Poisson
from bayesridge.posterior.likelihoods.student import StudentT

__all__ = ["Bernoulli", "Poisson", "StudentT"]
