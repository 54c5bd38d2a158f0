"""A log score of draws is right within its error, or it is missing."""

import numpy as np
import pytest

import bayesridge as br

TRUTH = br.Truth(br.Prior(3.0), 1.0, n_features=10)
LOG = br.losses.Log()


class Drawn:
    traits = br.Traits(seeded=True)

    def __init__(self, prior_sd):
        self.model, self.rng = br.KnownNoiseModel(br.Prior(prior_sd), 1.0), None

    def fit(self, X, y):
        return self.model.fit(X, y).to_draws(rng=self.rng)


@pytest.mark.filterwarnings("ignore:There is no log loss")
@pytest.mark.parametrize(("prior_sd", "all_given"), [(3.0, True), (0.3, False)])
def test_a_log_loss_is_right_or_missing(prior_sd, all_given):
    truth = TRUTH.draw(0, 10)
    fit = Drawn(prior_sd).model.fit(*truth.simulate(15, rng=1))
    X, y = truth.simulate(100, rng=2)
    found, exact = (br.bayes_error(one, X, y, loss=LOG) for one in (fit.to_draws(rng=0), fit))
    given = ~np.isnan(found.value)
    assert given.all() == all_given
    assert np.all(np.abs(found.value - exact.value)[given] < 4 * found.se[given])
    assert np.array_equal(np.isnan(found.per_row.mean(axis=-1)), ~given)


@pytest.mark.slow
def test_a_study_gives_no_mean_of_the_easy_replicates():
    learners = {"right": Drawn(3.0), "wrong": Drawn(0.7)}
    with pytest.warns(br.BayesRidgeWarning) as caught:
        results = br.run_study(
            {"t": TRUTH}, learners, [15], ["bayes_test"], loss=LOG, replicates=12, test_rows=50
        ).squeeze()
    assert "wrong: There is no log loss" in str([one.message for one in caught])
    assert 0 < results["missing"].sel(learner="wrong") < 12
    assert np.isnan(results["mean"]).to_numpy().tolist() == [False, True]
    assert np.isnan(results["difference"]).to_numpy().tolist() == [[False, True], [True, True]]
