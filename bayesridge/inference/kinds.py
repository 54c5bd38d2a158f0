"""The name of each inference method in a study file and on the command line."""

from functools import partial

from bayesridge.inference.advi import ADVI
from bayesridge.inference.exact.method import Exact
from bayesridge.inference.laplace import LaplaceApproximation
from bayesridge.inference.nuts import NUTS
from bayesridge.inference.smc import SMC
from bayesridge.learners.kinds import Kinds

METHODS: Kinds = {
    "nuts": NUTS,
    "advi": ADVI,
    "full_rank_advi": partial(ADVI, full_rank=True),
    "laplace": LaplaceApproximation,
    "smc": SMC,
    "exact": Exact,
}
