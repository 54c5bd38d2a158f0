"""Every form of draws goes to every entry for draws, and a table's fit to every other entry."""

import inspect

import arviz as az
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import bayesridge as br

X, Y = br.Truth([1.0, -2.0], 0.5).simulate(40, rng=0)
MODEL = br.KnownNoiseModel(br.Prior(1.0), 0.5)
EXACT = MODEL.fit(X, Y)
# CmdStan writes few digits, and older pandas misreads the last of seventeen.
W = EXACT.sample(2000, rng=1).reshape(4, 500, 2).round(9)
OTHER = EXACT.sample(2000, rng=2).reshape(4, 500, 2)


def arviz_data(_):
    return br.from_draws(W).to_arviz()


def netcdf_file(folder):
    arviz_data(folder).to_netcdf(folder / "draws.nc")
    return folder / "draws.nc"


def cmdstan_files(folder):
    for chain, values in enumerate(W):
        rows = pd.DataFrame(values, columns=["w.1", "w.2"]).to_csv(index=False)
        settings = f"# method = sample\n#   num_samples = {len(values)}\n#   thin = 1\n"
        (folder / f"{chain}.csv").write_text(f"{settings}{rows}#  Elapsed Time: 1\n")
    return sorted(folder.glob("*.csv"))


def frame(_):
    chain, draw = np.indices(W.shape[:2]).reshape(2, -1)
    table = pd.DataFrame(W.reshape(-1, 2), columns=["w[0]", "w[1]"])
    return table.assign(chain=chain, draw=draw)


FORMS = {
    "Draws": lambda _: br.from_draws(W),
    "nested lists": lambda _: W.tolist(),
    "dict": lambda _: {"w": W},
    "ArviZ data": arviz_data,
    "its posterior group": lambda folder: arviz_data(folder).posterior,
    "its variable": lambda folder: arviz_data(folder).posterior["w"],
    "az.extract": lambda folder: az.extract(arviz_data(folder)),
    "az.extract as a Dataset": lambda folder: az.extract(arviz_data(folder), keep_dataset=True),
    "netCDF path": netcdf_file,
    "netCDF name": lambda folder: str(netcdf_file(folder)),
    "DataFrame": frame,
    "CmdStan files": cmdstan_files,
}


def verdict(found):
    return [found.p_value, found.worst_score, found.least_ess]


def compared(draws):
    found = br.compare(X, Y, model=MODEL, mcmc=draws, same_model=True, rng=0)
    return [*verdict(found.agreement), found.methods["mcmc"].gibbs_error.value]


def calibrated(draws):
    return br.calibrate(MODEL, 2, lambda model, seed: draws, X=X, y=Y).ranks


TAKE_DRAWS = {
    "from_draws": lambda draws: br.from_draws(draws).coef,
    "diagnose": lambda draws: [*br.diagnose(draws).rhat, *br.diagnose(draws).ess_bulk],
    "agreement": lambda draws: verdict(br.agreement(draws, EXACT)),
    "agreement with a Target": lambda draws: verdict(br.agreement(draws, MODEL.target(X, Y))),
    "agreement with draws": lambda draws: verdict(br.agreement(draws, OTHER)),
    "agreement's reference": lambda draws: verdict(br.agreement(OTHER, draws)),
    "compare": compared,
    "prior_sensitivity": lambda draws: br.prior_sensitivity(draws, MODEL.prior).shift,
    "Target.to_draws": lambda draws: MODEL.target(X, Y).to_draws(draws).coef,
}
TAKE_DRAWS_OF_A_PYMC_MODEL = {
    "agreement with a model": lambda draws: verdict(br.agreement(draws, br.to_pymc(MODEL, X, Y))),
    "Sampler": lambda draws: br.Sampler(MODEL, lambda model, seed: draws).fit(X, Y).coef,
    "calibrate": calibrated,
}


@pytest.mark.slow
@pytest.mark.parametrize("entry", TAKE_DRAWS | TAKE_DRAWS_OF_A_PYMC_MODEL)
def test_every_form_of_draws_gives_what_the_array_does(entry, tmp_path):
    run = (TAKE_DRAWS | TAKE_DRAWS_OF_A_PYMC_MODEL)[entry]
    expected = run(W)
    for name, form in FORMS.items():
        assert_allclose(run(form(tmp_path)), expected, rtol=1e-8, err_msg=name)


TABLE = pd.DataFrame(X, columns=["a", "b"]).assign(y=Y, label=1 * (Y + X[::-1, 0] > 0))
NEW = pd.DataFrame(np.random.default_rng(3).normal(size=(30, 2)), columns=["a", "b"])
LABELS = 1.0 * (NEW.a > NEW.b)
CLIPPED = br.losses.ClippedSquared(4.0)
PRIOR = br.Prior([3.0, 3.0, 3.0])


def drawn(plot, *arguments):
    ax = plot(*arguments, ax=Figure().subplots())
    return np.concatenate([np.ravel(line.get_xydata()) for line in ax.lines])


def saved(fit):
    br.save(fit, "fit.nc")
    return br.predict_table(br.load("fit.nc"), NEW)["mean"]


def refusal(entry, *arguments, **options):
    """These average over training sets, so they must refuse any one fit in the same words."""
    with pytest.raises(br.InputError, match="a single data set cannot give it") as caught:
        entry(*arguments, **options)
    return len(str(caught.value))


def truth_for(fit):
    if fit.likelihood.discrete:
        return br.Truth([1.0, -2.0], likelihood=fit.likelihood)
    return br.Truth([1.0, -2.0], 0.5)


def training_targets(fit):
    return TABLE[fit.encoding.target]


def draws_of(fit):
    return fit if fit.likelihood.discrete else fit.to_draws(rng=0)


TAKE_A_POSTERIOR = {
    "agreement": lambda fit: verdict(br.agreement(draws_of(fit), fit)),
    "bayes_error": lambda fit: br.bayes_error(fit, NEW, LABELS).value,
    "best_prior": lambda fit: refusal(br.best_prior, fit),
    "certify": lambda fit: br.certify(fit, NEW, LABELS, prior=PRIOR, loss=CLIPPED).bound,
    "certify_held_out": lambda fit: br.certify_held_out(fit, NEW, LABELS, loss=CLIPPED).bound,
    "compare_models": lambda fit: br.compare_models({"a": fit, "b": fit})["elpd"],
    "diagnose": lambda fit: br.diagnose(draws_of(fit)).rhat,
    "gibbs_error": lambda fit: br.gibbs_error(fit, NEW, LABELS).value,
    "kl_risk": lambda fit: br.kl_risk(fit, truth_for(fit), NEW).value,
    "predict_table": lambda fit: br.predict_table(fit, NEW)["mean"],
    "prior_sensitivity": lambda fit: br.prior_sensitivity(fit).shift,
    "save": saved,
    "training_variance_bound": lambda fit: refusal(
        br.training_variance_bound, fit, NEW, LABELS, prior=PRIOR, loss=CLIPPED
    ),
    "waic": lambda fit: br.waic(fit, TABLE[["a", "b"]], training_targets(fit)).value,
    "coefficients": lambda fit: drawn(br.plots.coefficients, {"fit": fit}),
    "loo_pit": lambda fit: drawn(br.plots.loo_pit, fit),
    "residuals": lambda fit: drawn(br.plots.residuals, fit),
}


@pytest.fixture(scope="module", params=["y", "label"])
def table_fit(request):
    return br.fit_table(TABLE, f"{request.param} ~ a + b")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:WAIC is unreliable")
@pytest.mark.parametrize("entry", TAKE_A_POSTERIOR)
def test_a_tables_fit_gives_what_its_posterior_does(entry, table_fit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = TAKE_A_POSTERIOR[entry]
    found = run(table_fit)
    assert np.isfinite(found).all()
    assert_allclose(found, run(table_fit.posterior), rtol=1e-12)


def test_no_entry_is_forgotten():
    functions = [getattr(module, name) for module in (br, br.plots) for name in module.__all__]
    firsts = {
        function.__name__: next(iter(inspect.signature(function).parameters))
        for function in filter(inspect.isfunction, functions)
    }
    takers = {"draws", "posterior", "posteriors", "fit", "fits"}
    assert {name for name, first in firsts.items() if first in takers} <= {
        *TAKE_DRAWS,
        *TAKE_A_POSTERIOR,
    }
