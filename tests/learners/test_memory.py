"""A loop of fits must not pile up copies of the rows while it waits for the garbage collector."""

import gc

import numpy as np
import pytest
from scipy import stats

import bayesridge as br

LEARNERS = [
    br.KnownNoiseModel(br.Prior(), 1.0),
    br.UnknownNoiseModel(1.0),
    br.EmpiricalBayes(),
    br.Ridge(1.0),
    br.TunedRidge(),
    br.SafeBayes(br.UnknownNoiseModel(1.0, 2.0, 1.0)),
    br.HierarchicalModel(br.Prior(), scale=stats.halfnorm(), noise_sd=1.0),
    br.SparseModel(br.SparseCoefficients(1), 1.0),
    br.GaussianProcess(br.kernels.RBF(), noise_sd=1.0),
    br.GLM(br.Prior(), br.likelihoods.StudentT(4.0, 1.0)),
]


@pytest.mark.slow
@pytest.mark.parametrize("learner", LEARNERS, ids=lambda learner: type(learner).__name__)
def test_a_discarded_fit_is_freed_at_once(learner):
    X, y = br.Truth(np.ones(3), 1.0).simulate(40, rng=0)
    gc.freeze()  # so that only the objects made from here on are looked at
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        learner.fit(X, y).predict(X)
        gc.collect()
        in_cycles = {type(found).__module__ for found in gc.garbage}
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
        gc.unfreeze()
    assert not [module for module in in_cycles if str(module).startswith("bayesridge")]
