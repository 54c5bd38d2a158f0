"""How an observation arises from its linear predictor x'w, other than by Gaussian noise.

Pass one as ``likelihood=`` to `GLM`, `Truth`, `from_draws` or `GaussianPosterior`. Their methods
are for the package's own use.

Labels may be 0 and 1, or -1 and +1. Predictions are about 0 and 1, so squared loss is the Brier
score. Squared, absolute and clipped loss compare y with the probability or the rate, 0-1 and
logistic loss use the linear predictor, and log loss is the likelihood's own. Intervals of classes
and counts have whole ends, so they cover more than their level.

Means over a Gaussian linear predictor are good to 1e-6. A KL risk sums over the counts within 8 sds
of the true rate, which must be below 1e12.
"""

from bayesridge.posterior.likelihoods.bernoulli import Bernoulli
from bayesridge.posterior.likelihoods.poisson import Poisson
from bayesridge.posterior.likelihoods.student import StudentT

__all__ = ["Bernoulli", "Poisson", "StudentT"]
