"""The name of each likelihood in a saved posterior and in a study file."""

from collections.abc import Callable

from bayesridge.posterior.likelihoods import Bernoulli, Poisson, StudentT
from bayesridge.posterior.likelihoods.base import Likelihood
from bayesridge.posterior.likelihoods.gaussian import Gaussian, Unknown

FITTABLE: dict[str, Callable[..., Likelihood]] = {
    "bernoulli": Bernoulli,
    "poisson": Poisson,
    "student_t": StudentT,
}
LIKELIHOODS: dict[str, Callable[..., Likelihood]] = {
    **FITTABLE,
    "gaussian": Gaussian,
    "unknown": Unknown,
}
