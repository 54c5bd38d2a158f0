"""Exact Bayesian linear regression beside MCMC, scored by the same evaluators.

A learner turns data into a posterior, and every evaluator takes any posterior.
The public names are listed in ``__init__.pyi`` and load on first use.
"""

import lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
