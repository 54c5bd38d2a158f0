"""At every public entry, permuting one argument's labels gives the same result or a refusal."""

import inspect
import warnings

import matplotlib
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from test_docstrings import NAMED, RECEIVED

import bayesridge as br
from bayesridge.posterior.likelihoods.base import Likelihood

matplotlib.use("Agg")
NAMES = ["size", "age", "rooms"]
LOSS = br.losses.ClippedSquared(9.0)
RNG = np.random.default_rng(0)
ROWS = pd.Index(np.arange(40) * 3 + 7)
X = FRAME = pd.DataFrame(RNG.normal(size=(40, 3)) * [1, 2, 0.5], ROWS, NAMES)
Y = X @ [2, -1, 0.5] + RNG.normal(size=40)
SD = pd.Series([10, 0.01, 1.0], NAMES)
MEAN = pd.Series([1.0, -0.5, 0.2], NAMES)
COV = X.cov()
ARGUMENTS = {
    "X": X,
    "new": X.iloc[:9] + 1,
    "y": Y,
    "signs": np.sign(Y),
    "weights": pd.Series(RNG.uniform(0.2, 3, 40), ROWS),
    "folds": pd.Series(RNG.integers(4, size=40), ROWS),
    "sd": SD,
    "mean": MEAN,
    "cov": COV,
}
MODEL = br.KnownNoiseModel(br.Prior(SD, MEAN), 1.0)
TRUTH = br.Truth(MEAN, 1.0)
FIT, CLASSIFIER = MODEL.fit(X, Y), br.LDA().fit(X, np.sign(Y))
DRAWS = FIT.to_draws(500, rng=0)
MANY = Y.to_numpy() + RNG.normal(size=(5, 40))


def known(sd, mean=0.0):
    return br.KnownNoiseModel(br.Prior(sd, mean), 1.0)


def logistic(sd, mean=0.0):
    return br.GLM(br.Prior(sd, mean), br.likelihoods.Bernoulli())


def trace(labels):
    coef = DRAWS.coef[..., [NAMES.index(name) for name in labels]]
    return xr.Dataset({"w": (("chain", "draw", "k"), coef)}, {"k": list(labels)})


def predictions(fit):
    return fit.predict(X[list(getattr(fit, "features", NAMES))]).mean


def by_name(fit, X):
    return fit.predict(FRAME[list(X)]).mean


def classes(X):
    return br.GaussianClasses(X.iloc[:2])


def plotted(ax):
    from matplotlib import pyplot

    pyplot.close("all")
    return np.sort(np.concatenate([line.get_xydata().prod(axis=1) for line in ax.lines]))


def pymc_density(model):
    density = model.compile_logp(mode="FAST_COMPILE")
    return density({"w": MEAN[list(model.coords["coef"])].to_numpy()})


def at_the_centre(sd):
    """What NUTS hands its sampler is whitened, so the centre of the whitening stands for it."""
    from bayesridge.inference.base import Inference

    class AtTheCentre(br.NUTS):
        def _run_all(self, model, runs):
            # The offset follows four numbers about the noise.
            assert np.abs(model.user_data[4:7]).max() < 1e-8
            return [xr.Dataset({"u": (("chain", "draw", "k"), np.zeros((1, 2, 3)))})]

    assert br.NUTS.fit is Inference.fit
    return AtTheCentre(known(sd))


def exact_nuts(X, y, weights, sd):
    return predictions(at_the_centre(sd).fit(X, y, weights))


def fixed_draws(model, seed):
    return {"w": np.random.default_rng(seed).normal(size=(1, 50, 3))}


def slope_of_target(X, y, weights, sd, mean):
    target = known(sd, mean).target(X, y, weights)
    return pd.Series(target.grad(MEAN[list(target.names)].to_numpy()), target.names)[NAMES]


def compared(X, y, sd, mean):
    found = br.compare(X, y, model=known(sd), mcmc=br.from_draws(trace(mean.index)), rng=0)
    return [scores.bayes_error.value for scores in found.methods.values()]


def regressor(X, y, weights):
    return br.BayesRidgeRegressor(1.0).fit(X, y, weights).predict(FRAME[list(X)])


def fitted_regressor():
    return br.BayesRidgeRegressor(1.0).fit(X, Y)


def studied(mean, sd, X):
    truths = {"truth": br.Truth(mean, 1.0, design=X)}
    return br.run_study(truths, {"model": known(sd)}, [40], ["bayes_risk"], replicates=2)["mean"]


def law(X=X):
    return br.ridge_law(br.Ridge(3.0), br.Truth(MEAN, 1.0), X)


GP = br.GaussianProcess(br.kernels.RBF(), 1.0)
SAFE = br.SafeBayes(MODEL)


# Each entry is named for the public callable that it tries. Its arguments are from ARGUMENTS.
class Bent:
    def mean(self, theta, X):
        return np.tanh(X @ theta["w"].T)

    def log_prob(self, theta, X, y):
        return -np.abs(self.mean(theta, X) - y[:, None]) - np.log(2)

    def simulate(self, theta, X, rng):
        return rng.laplace(self.mean(theta, X))


def bent_truth():
    return br.Truth.from_model(Bent(), design=X, parameters={"w": MEAN.to_numpy()})


def of_own_model(X, y):
    w = np.broadcast_to(MEAN[list(X)].to_numpy(), (2, 5, 3))
    return br.from_draws({"w": w}, model=Bent(), X=X, y=y)


ENTRIES = {
    "BayesRidgeRegressor.fit": regressor,
    "BayesRidgeRegressor.partial_fit": lambda X, y, weights: (
        fitted_regressor().partial_fit(X, y, weights).coef_
    ),
    "BayesRidgeRegressor.predict": lambda new: np.sort(fitted_regressor().predict(new)),
    "BayesRidgeRegressor.score": lambda X, y, weights: fitted_regressor().score(X, y, weights),
    "BoundMinimizer.fit": lambda X, y, sd: predictions(
        br.BoundMinimizer(br.Prior(sd), LOSS, covariance="prior").fit(X, y)
    ).round(1),
    "CoefficientPosterior.predict": lambda new: np.sort(FIT.predict(new).mean),
    "EmpiricalBayes.fit": lambda X, y, weights: predictions(br.EmpiricalBayes().fit(X, y, weights)),
    # Another order of X's columns gives other draws, so the approximation stands in for that.
    "GLM.fit": lambda signs, sd, mean: predictions(logistic(sd, mean).fit(ARGUMENTS["X"], signs)),
    "LaplaceApproximation.fit": lambda X, signs, sd, mean: predictions(
        br.LaplaceApproximation(logistic(sd, mean)).fit(X, signs)
    ),
    "GLM.target": lambda X, signs, sd, mean: (
        logistic(sd, mean).target(X, signs).log_prob(MEAN[list(X)].to_numpy())
    ),
    "Draws.predict": lambda X, y, new: np.sort(of_own_model(X, y).predict(new).mean),
    "ModelTruth.mean": lambda new: np.sort(bent_truth().mean(new)),
    "ModelTruth.sd": lambda new: np.sort(bent_truth().sd(new)),
    "plots.calibration_curve": lambda y, signs: (
        br.plots.calibration_curve(1 / (1 + np.exp(-y)), signs).lines[0].get_xydata()
    ),
    "prior_sensitivity": lambda new: np.sort(br.prior_sensitivity(FIT, X=new).shift),
    "GaussianClasses": lambda new, cov: br.GaussianClasses(
        new.sort_index()[:2], cov
    ).bayes_error_rate(),
    "GaussianClasses.classify": lambda new: np.sort(CLASSIFIER.classify(new)),
    "GaussianClasses.predict": lambda X, y: np.sort(classes(FRAME).predict(X).mean),
    "GaussianClasses.probabilities": lambda new: np.sort(CLASSIFIER.probabilities(new)[:, 0]),
    "GaussianPosterior": lambda mean, cov: (
        br.GaussianPosterior(mean, cov, names=NAMES).predict(X).score_variance
        + predictions(br.GaussianPosterior(mean, cov))
    ),
    "GaussianPosterior.kl": lambda sd, mean: FIT.gaussian().kl(br.Prior(sd, mean)),
    "GaussianPredictive": lambda y, weights: (
        br.GaussianPredictive(y, weights, 1.0).log_prob(np.zeros(40)).sum()
    ),
    "GaussianPredictive.log_prob": lambda X, y: FIT.predict(X).log_prob(y).sum(),
    "GaussianProcess.fit": lambda X, y: GP.fit(X, y).log_evidence,
    "GaussianProcessPosterior.predict": lambda X, y: GP.fit(FRAME, Y).predict(X).log_prob(y).sum(),
    "HierarchicalModel.fit": lambda X, y, weights, sd, mean: predictions(
        br.HierarchicalModel(br.Prior(sd, mean), 3.0, 1.0, NAMES[:1]).fit(X, y, weights)
    ),
    "KnownNoiseModel.fit": lambda X, y, weights, sd, mean: predictions(
        known(sd, mean).fit(X, y, weights)
    ),
    "KnownNoiseModel.target": slope_of_target,
    "KnownNoisePosterior.update": lambda X, y, weights: FIT.update(X, y, weights).mean,
    "LDA.fit": lambda X, signs: by_name(br.LDA().fit(X, signs), X),
    "LogisticRegression.fit": lambda X, signs: by_name(br.LogisticRegression(1.0).fit(X, signs), X),
    "NUTS.fit": exact_nuts,
    "NUTS.sample": lambda X, y, sd: np.mean(
        at_the_centre(sd).sample(X, y)["posterior"]["w"].sel(coef=NAMES).to_numpy(), axis=(0, 1)
    ),
    "calibrate": lambda y, sd: br.calibrate(known(sd), 2, fixed_draws, X=X, y=y).ranks,
    "Prior": lambda sd, mean: predictions(
        br.UnknownNoiseModel(1.0, unit_prior=br.Prior(sd, mean)).fit(X, Y)
    ),
    "Prior.from_cov": lambda cov, mean: (
        br.KnownNoiseModel(br.Prior.from_cov(cov, mean), 9.0).fit(X, Y).mean
    ),
    "Provenance": lambda X, y: len(repr(br.Provenance(X, y))),
    "QDA.fit": lambda X, signs: by_name(br.QDA().fit(X, signs), X),
    "Ridge.fit": lambda X, y, weights: predictions(br.Ridge(1.0).fit(X, y, weights)),
    "RidgeClassifier.fit": lambda X, signs: by_name(br.RidgeClassifier(1.0).fit(X, signs), X),
    "RidgeLaw.error_split": lambda new: law().error_split(new).error,
    "RidgeLaw.generalization_error": lambda new: law().generalization_error(new).sum(),
    "RidgeLaw.worst_case_error": lambda new: law().worst_case_error(new, 1.0).sum(),
    "SafeBayes.cumulative_loss": lambda X, y: SAFE.cumulative_loss(X, y),
    "SafeBayes.fit": lambda X, y: predictions(SAFE.fit(X, y)),
    "Truth": lambda mean, X: np.sort(br.Truth(mean, 1.0, design=X).mean(X.to_numpy())),
    "Truth.mean": lambda new: np.sort(TRUTH.mean(new)),
    "Truth.sd": lambda new: np.sort(br.Truth(MEAN, lambda X: np.abs(X[..., 0])).sd(new)),
    "TunedRidge.fit": lambda X, y, weights: predictions(br.TunedRidge().fit(X, y, weights)),
    "agreement": lambda mean: br.agreement(br.from_draws(trace(mean.index)), FIT).worst_score,
    "bayes_error": lambda X, y: br.bayes_error(FIT, X, y).value,
    "bayes_risk": lambda sd, mean, X, new: (
        br.bayes_risk(known(sd), br.Truth(mean, 1.0), X, new).value
    ),
    "bias_variance": lambda y, weights: br.bias_variance([y, 2 * y], weights),
    "certify": lambda X, y, sd: br.certify(FIT, X, y, prior=br.Prior(sd), loss=LOSS).kl,
    "certify_held_out": lambda X, y: (
        br.certify_held_out(br.GaussianPosterior(MEAN, COV), X, y, loss=LOSS).bound
    ),
    "compare": compared,
    "cumulative_bayes_risk": lambda sd, X: br.cumulative_bayes_risk(known(sd), X),
    "designs.Fixed": lambda mean, X: np.sort(
        br.Truth(mean, 1.0, design=br.designs.Fixed(X)).mean(X.to_numpy())
    ),
    "fixed_design_prior": lambda sd, mean, X: FIT.gaussian().kl(
        br.fixed_design_prior(known(sd), br.Truth(mean, 1.0), X)
    ),
    "from_draws": lambda mean: br.from_draws(trace(mean.index), names=NAMES).mean,
    "gibbs_error": lambda X, y: br.gibbs_error(FIT, X, y).value,
    "kernels.Kernel.__call__": lambda X, new: GP.kernel(X, new).sum(),
    "kl_risk": lambda mean, new: [
        br.kl_risk(FIT, br.Truth(mean, 1.0), rows).value for rows in (new, X.to_numpy())
    ],
    "learning_theory.separating_plane": lambda X, y: (
        br.learning_theory.separating_plane(X, np.sign(FRAME["age"]).loc[y.index]) is None
    ),
    "mutual_information": lambda sd, X: br.mutual_information(known(sd), TRUTH, X),
    "plots.decision_boundaries": lambda X, signs: plotted(
        br.plots.decision_boundaries({}, X[NAMES[:2]], signs)
    ),
    "plots.ellipse": lambda mean, cov: plotted(
        br.plots.ellipse(mean.drop("rooms"), COV.iloc[:2, :2].loc[cov.index.drop("rooms")])
    ),
    "plots.predicted_against_observed": lambda y, weights: plotted(
        br.plots.predicted_against_observed(y, weights)
    ),
    "plots.predictive_band": lambda y, weights: plotted(
        br.plots.predictive_band(y, {}, truth=weights)
    ),
    "CoefficientPosterior.contrast": lambda mean: FIT.contrast(mean).sd,
    "TableFit.contrast": lambda mean: br.fit_table(X.assign(y=Y), "y").contrast(mean).sd,
    "Predictive.cdf": lambda X, y: np.sort(FIT.predict(X).cdf(y)),
    "Resampled": lambda X, y: br.Resampled(X, y).y @ br.Resampled(X, y).X.sum(axis=1),
    "prior_predictive": lambda X, sd, mean: br.prior_predictive(
        known(sd * 1e-20, mean), X, 3, 0
    ).mean(),
    "rbf_features": lambda X, new: br.rbf_features(X, new, 1.0).sum(),
    "ridge_law": lambda X: law(X).estimation_error,
    "ridge_path": lambda X, y, weights, folds: (
        br.ridge_path(X, y, [1.0, 9.0], weights=weights, folds=folds).kfold
    ),
    "run_study": studied,
    "to_pymc": lambda X, y, weights, sd: pymc_density(br.to_pymc(known(sd), X, y, weights)),
    "training_variance_bound": lambda X, sd: (
        br.training_variance_bound(
            MODEL.fit(FRAME, MANY),
            X,
            pd.DataFrame(MANY, columns=ROWS),
            prior=br.Prior(sd),
            loss=LOSS,
        ).bound
    ),
    "waic": lambda X, y: br.waic(FIT, X, y).value,
}
# These take one labelled argument that meets no other, or only arrays that the package made.
ALONE = {
    *("polynomial_features", "learning_theory.shatters", "designs.Gaussian", "designs.Polynomial"),
    *("Mixture", "Mixture.log_densities", "Learner.fit", "Posterior.predict"),
    *("check", "Model.log_prob", "Model.mean", "Model.simulate", "plots.curves", "plots.heat_map"),
    *("Exact.fit", "ExactFit.predict"),  # which hand their rows on, as `NUTS.fit` does
    *("SparseCoefficients", "HeavyTailedCoefficients", "kernels.RBF", "kernels.Matern"),
}
LABELLED = {"X", "x", "y", "labels", "points", "mean", "cov", "sd", "means", "coef", "draws"}
LABELLED |= {"weights", "predictions", "predicted", "X_test", "trace", "samples"}


def permutations(value, rng):
    """The same labelled values, with one axis, or each in turn, in another order."""
    for axis, labels in enumerate(value.axes):
        order = np.roll(np.arange(len(labels)), 1)
        if len(labels) > 3:
            order = rng.permutation(len(labels))
        yield value.take(order, axis=axis)
    if value.ndim == 2 and value.index.equals(value.columns):
        yield value.iloc[::-1, ::-1]


@pytest.mark.parametrize("name", ENTRIES)
def test_permuted_labels_give_the_same_result_or_a_refusal(name, rng):
    entry = ENTRIES[name]
    given = {key: ARGUMENTS[key] for key in inspect.signature(entry).parameters}
    with warnings.catch_warnings(action="ignore"):
        expected = entry(**given)
        for key, value in given.items():
            for permuted in permutations(value, rng):
                try:
                    found = entry(**given | {key: permuted})
                except ValueError as error:
                    assert "order" in str(error), key  # noqa: PT017 (either outcome is right)
                else:
                    assert_allclose(found, expected, rtol=1e-6, atol=1e-9, err_msg=key)


def test_every_entry_that_takes_labelled_input_is_walked():
    functions, methods = {}, ("NUTS", "ADVI", "LaplaceApproximation", "SMC", "Exact")
    for name, value in (NAMED | RECEIVED).items():
        if name in NAMED and name not in ("CoefficientPosterior", "Draws", *methods):
            functions[name] = value
        if inspect.isclass(value) and not issubclass(value, br.losses.Loss | Likelihood):
            routines = inspect.getmembers(value, inspect.isroutine)
            ours = [
                (k, f)
                for k, f in routines
                if callable(f) and "bayesridge" in str(getattr(f, "__module__", ""))
            ]
            functions |= {f"{name}.{k}": f for k, f in ours if not k.startswith("_")}
    walked = [functions.get(name) for name in ENTRIES.keys() | ALONE]
    forgotten = [
        name
        for name, function in functions.items()
        if function not in walked
        and not (inspect.isclass(function) and issubclass(function, Exception))
        and LABELLED & set(inspect.signature(function).parameters)
        and not name.endswith(".to_draws")
    ]
    assert forgotten == []


def test_a_named_prior_shrinks_the_coefficient_that_it_names():
    prior = br.Prior(sd=pd.Series({"age": 0.01, "rooms": 1, "size": 10}))
    precision = np.diag([0.01, 1e4, 1]) + X.T @ X
    fit = br.KnownNoiseModel(prior, 1.0).fit(X, Y)
    assert_allclose(fit.mean, np.linalg.solve(precision, X.T @ Y))
    with pytest.raises(br.InputError, match="same names"):
        br.KnownNoiseModel(prior, 1.0).fit(X.rename(columns={"size": "income"}), Y)


def test_a_prior_keeps_the_names_of_its_source_even_in_a_file(tmp_path):
    first = br.KnownNoiseModel(br.Prior(), 1.0).fit(X[:20], Y[:20])
    second = br.KnownNoiseModel(first.as_prior(), 1.0).fit(X[20:30][NAMES[::-1]], Y[20:30])
    br.save(second, tmp_path / "fit.nc")
    third = br.load(tmp_path / "fit.nc").update(X[30:][NAMES[::-1]], Y[30:])
    assert_allclose(third.mean[::-1], np.linalg.solve(np.eye(3) + X.T @ X, X.T @ Y))
    assert br.best_prior(MODEL.fit(X, MANY)).names == tuple(NAMES)


def test_the_held_out_fit_of_a_comparison_keeps_the_names(monkeypatch):
    monkeypatch.setattr(br.NUTS, "fit", lambda self, X, y: self.model.fit(X, y).to_draws(rng=0))
    found = [br.compare(X, Y, model=known(sd), rng=0) for sd in (SD, SD[::-1])]
    assert_allclose(*(each.methods["exact"].bayes_error.value for each in found))


def test_rows_that_overlap_in_part_are_refused_and_unrelated_labels_are_not():
    frame, y = X.reset_index(drop=True), Y.reset_index(drop=True)
    with pytest.raises(br.InputError, match="share only 38 of their 39"):
        MODEL.fit(frame.drop(3), y.drop(35))
    subset = frame.sample(30, random_state=0)
    values = y[subset.index].to_numpy()
    expected = MODEL.fit(subset, values).mean
    for paired in (pd.Series(values), pd.Series(values, np.arange(30) + 100)):
        assert_allclose(MODEL.fit(subset, paired).mean, expected)


def test_xarray_labels_count_too():
    rows, y = xr.DataArray(X), xr.DataArray(Y)
    assert MODEL.fit(rows, y).names == tuple(NAMES)
    with pytest.raises(br.InputError, match="another order"):
        MODEL.fit(rows, y[::-1])


@pytest.mark.parametrize("masked", ["X", "y", "sample_weight"])
def test_the_regressor_refuses_masked_values(masked):
    given = {"X": X.to_numpy(), "y": Y.to_numpy(), "sample_weight": np.ones(40)}
    given[masked] = np.ma.array(given[masked], mask=given[masked] == given[masked].max())
    with pytest.raises(br.InputError, match="NaN"):
        br.BayesRidgeRegressor().fit(**given)


def test_names_in_another_case_and_order_are_refused():
    upper = SD.rename(str.upper)
    assert_allclose(known(upper).fit(X, Y).mean, known(SD).fit(X, Y).mean)
    with pytest.raises(br.InputError, match="same names"):
        known(upper[::-1]).fit(X, Y)
