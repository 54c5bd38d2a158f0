"""The PyMC models' densities, checked without sampling."""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import bayesridge as br
from bayesridge.inference.backend import import_pymc
from bayesridge.inference.compact import compact_model
from bayesridge.inference.precompiled import precompiled
from bayesridge.inference.whitening import Whitening, compact_data

FULL = br.Prior.from_cov([[2.0, -0.9], [-0.9, 0.7]], mean=[1.0, -0.5])
WEIGHTS = np.array([0, 1, 4, 0.2, 1, 9, 2, 0.5, 1])
CASES = {
    "known": (br.KnownNoiseModel(br.Prior(sd=2.0, mean=0.3), 0.5), None),
    "known, full": (br.KnownNoiseModel(FULL, 0.5), None),
    "known, everything": (br.KnownNoiseModel(FULL, 0.5, intercept=True, tempering=0.3), WEIGHTS),
    "unknown": (br.UnknownNoiseModel(0.7, 2.5, 1.5, unit_prior=br.Prior(sd=[1, 3])), None),
    "unknown, everything": (
        br.UnknownNoiseModel(0.7, 2.5, 1.5, unit_prior=FULL, intercept=True, tempering=2.5),
        WEIGHTS,
    ),
    "flat": (br.UnknownNoiseModel(0.0, -0.5, intercept=True, tempering=0.8), WEIGHTS),
    "flat, with a unit prior": (br.UnknownNoiseModel(0.0, 0.0, 2.0, unit_prior=FULL), None),
    "empirical": (br.EmpiricalBayes(standardize=True, intercept=True), None),
}
each_case = pytest.mark.parametrize(("model", "weights"), CASES.values(), ids=CASES)


@pytest.fixture
def data(rng):
    X = rng.normal(1, [1, 3], (9, 2))
    return X, X @ [1.0, -2.0] + rng.normal(size=9)


def log_density(built):
    """Of the variables themselves, given the sampler's values, which hold log noise_sd."""
    function = built.compile_logp(jacobian=False, mode="FAST_COMPILE")
    names = [value.name for value in built.value_vars]
    return lambda **point: float(function({name: np.asarray(point[name]) for name in names}))


def exact_log_density(exact, w, sd):
    if isinstance(exact.model, br.KnownNoiseModel):
        return stats.multivariate_normal.logpdf(w, exact.mean, exact.cov)
    variance = stats.invgamma(exact.noise_shape, scale=exact.noise_scale)
    given = stats.multivariate_normal.logpdf(w, exact.mean, exact.cov * sd**2 / variance.mean())
    return given + variance.logpdf(sd**2) + np.log(2 * sd)


@each_case
def test_the_pymc_model_is_the_exact_posterior_times_the_evidence(model, weights, data, rng):
    exact, built = model.fit(*data, weights), log_density(br.to_pymc(model, *data, weights))
    for sd in (0.3, 1.0, 2.0, 7.0):
        w = rng.normal(size=exact.mean.shape)
        gap = built(w=w, noise_sd_log__=np.log(sd)) - exact_log_density(exact, w, sd)
        assert gap == pytest.approx(exact.log_evidence, abs=1e-7)


@each_case
@pytest.mark.parametrize("n", [2, 9])
def test_the_compact_model_has_that_density_under_any_whitening(model, weights, n, data, rng):
    if n == 2 and not isinstance(model, br.KnownNoiseModel):
        model = br.UnknownNoiseModel(1.0, 3.0, 1.0, unit_prior=FULL, intercept=model.intercept)
    exact = model.fit(data[0][:n], data[1][:n], None if weights is None else weights[:n])
    p, known = len(exact.mean), isinstance(model, br.KnownNoiseModel)
    right, built = Whitening.of(exact), compact_model(p, known)
    wrong = replace(right, shift=rng.normal(size=p), root=rng.normal(size=(p, p)))
    if not known:
        wrong = replace(wrong, noise_centre=3.0, noise_spread=0.6)
    density = log_density(built)
    for whitening in (right, wrong):
        import_pymc().set_data(compact_data(exact.model, exact._rows, whitening), model=built)
        gaps = []
        for _ in range(5):
            point = {"u": rng.normal(size=p), "t": rng.normal()}
            w, sd = whitening.restore(point).values()
            jacobian = (p + 1) * np.log(sd)
            gaps.append(density(**point) - exact_log_density(exact, w, sd) - jacobian)
        assert np.ptp(gaps) < 1e-7


@pytest.mark.parametrize("name", ["known_noise", "unknown_noise"])
def test_the_hand_written_models_have_the_pymc_models_density(name, data, rng):
    import_pymc()  # first, and quietly: ArviZ 0.x warns when it is imported
    build = runpy.run_path(Path(__file__).parents[2] / "models" / f"{name}.py")["build"]
    # The shipped constants are mostly 1, which would hide a variance used as an sd.
    build.__globals__.update(PRIOR_SD=2, NOISE_SD=0.5, PENALTY=0.7, NOISE_SHAPE=3, NOISE_SCALE=1.5)
    known = name == "known_noise"
    model = br.KnownNoiseModel(br.Prior(2.0), 0.5) if known else br.UnknownNoiseModel(0.7, 3, 1.5)
    by_hand, built = log_density(build(*data)), log_density(br.to_pymc(model, *data))
    for sd in (0.3, 1.0, 7.0):
        w, jacobian = rng.normal(size=2), 0 if known else np.log(2 * sd)
        found = by_hand(w=w, noise_variance_log__=2 * np.log(sd)) + jacobian
        assert found == pytest.approx(built(w=w, noise_sd_log__=np.log(sd)))


def test_a_pymc_model_does_not_join_the_model_that_the_caller_has_open(data):
    with import_pymc().Model() as outer:
        br.to_pymc(CASES["known"][0], *data)
        compact_model.__wrapped__(2, True)
    assert not outer.named_vars


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize("p", [1, 2, 19])
def test_the_machine_code_has_the_compact_models_density_and_gradient(p, known, rng):
    built, size = compact_model(p, known), p + (not known)
    data = {"factor": np.triu(rng.normal(size=(p + 1, p))), "offset": rng.normal(size=p + 1)}
    data |= {} if known else {"noise": np.array([0.4, 7.0, 2.5])}
    import_pymc().set_data(data, model=built)
    ready = precompiled(data)

    def evaluate(point):
        gradient, value = np.full(size, np.nan), np.empty(1)
        arrays = point, gradient, value, ready.user_data
        pointers = [np.ctypeslib.as_ctypes(array) for array in arrays]
        return ready.compiled_logp_func.ctypes(size, *pointers), value[0], gradient

    point = rng.normal(size=size)
    named = {"u": point[:p]} | ({} if known else {"t": np.asarray(point[p])})
    status, value, gradient = evaluate(point)
    assert status == 0
    assert value == pytest.approx(log_density(built)(**named), rel=1e-12)
    assert gradient == pytest.approx(built.compile_dlogp(mode="FAST_COMPILE")(named), rel=1e-10)
    assert evaluate(np.full(size, -1e200))[0] > 0
