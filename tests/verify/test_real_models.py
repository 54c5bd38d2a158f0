"""Verdicts on posteriordb's models, whose reference draws were made by Stan."""

import numpy as np
import pytest

import bayesridge as br
from bayesridge.inference.backend import import_pymc, quiet

pm = import_pymc()
import real_models  # noqa: E402


@pytest.mark.parametrize("name", ["kidiq", "mesquite"])
def test_stans_draws_agree(reference, name):
    model = real_models.model_of(reference, name)
    found = br.agreement(real_models.stan_draws(reference, name), model)
    assert found, found


def test_a_healthy_run_of_390_parameters_agrees(reference):
    model = real_models.model_of(reference, "radon_all")
    found = br.agreement(br.NUTS(model, sampler="nutpie", rng=0).sample(), model)
    assert found, found


def test_an_approximation_that_is_far_off_is_named_and_measured(reference):
    model = real_models.model_of(reference, "kidiq")
    right = real_models.stan_draws(reference, "kidiq")
    with quiet():
        fitted = pm.fit(model=model, random_seed=0, progressbar=False)
        trace = fitted.sample(4000, random_seed=0)
    found = br.agreement(trace, model)
    ours = np.dstack([trace["posterior"][name] for name in ("beta", "sigma")]).reshape(-1, 5)
    theirs = np.dstack([right["beta"], right["sigma"]]).reshape(-1, 5)
    errors = (ours.mean(axis=0) - theirs.mean(axis=0)) / theirs.std(axis=0)
    # The sizes are measured by 256 walkers.
    np.testing.assert_allclose(found.table["mean_error"], errors, rtol=0.2, atol=4 / 256**0.5)
    assert found.verdict == "disagree"
    assert found.worst == f"the mean of {found.table.index[np.abs(errors).argmax()]}"
