"""Formulas and named priors, against statsmodels and NumPy, and what a saved formula may say."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import xarray as xr
from scipy import stats

import bayesridge as br

pytestmark = pytest.mark.filterwarnings("ignore:These are predictions of")
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "x": RNG.uniform(1, 5, 80),
        "body size": RNG.normal(50, 9, 80),
        "kind": RNG.choice(list("abc"), 80),
        "doors": RNG.choice([2, 4, 10], 80),
    }
)
TABLE["big"] = TABLE["body size"] > 50
TABLE["y"] = np.exp(0.3 * TABLE.x + 0.1 * TABLE.doors + 0.2 * RNG.normal(size=80))


def assert_classical(table, formula):
    ours, theirs = br.fit_table(table, formula, priors="flat"), smf.ols(formula, table).fit()
    found = ours.posterior.summary(0.95).rename({"intercept": "Intercept"})
    expected = theirs.conf_int().assign(mean=theirs.params)
    if "Treatment" in formula or "**" in formula:  # the two libraries spell these differently
        found.index = expected.index = range(len(found))
        found, expected = found.sort_values("mean"), expected.sort_values("mean")
    else:
        found = found.loc[expected.index]
    np.testing.assert_allclose(found[["lower", "upper", "mean"]], expected, rtol=1e-7)
    assert ours.rows == theirs.nobs
    return ours, theirs


@pytest.mark.parametrize(
    "formula",
    [
        "np.log(y) ~ kind * x",
        "y ~ 0 + kind + x:kind",
        "y ~ C(doors) + doors:x + I(x / doors)",
        "y ~ big * x",
        "y ~ C(doors) + center(x) + Q('body size')",
        "y ~ C(kind, Treatment(reference='b')) + C(doors, Treatment(4)) + x + I(x**2)",
    ],
)
def test_a_flat_prior_is_least_squares_also_after_saving(formula, tmp_path):
    ours, theirs = assert_classical(TABLE, formula)
    br.save(ours.posterior, tmp_path / "fit.nc")
    new = TABLE[TABLE.kind == "c"].iloc[2::-1, ::-1].drop(columns="y")
    found = br.predict_table(br.load(tmp_path / "fit.nc"), new)
    expected = theirs.get_prediction(new).summary_frame(0.1).drop(columns="mean_se")
    np.testing.assert_allclose(found.drop(columns="note"), expected, rtol=1e-7)


def test_penguins_and_auto(reference):
    penguins, auto = (
        br.read_table(reference / "tables" / f"{k}.csv") for k in ("penguins", "Auto")
    )
    assert_classical(penguins, "np.log(body_mass_g) ~ species * flipper_length_mm + sex")
    assert_classical(auto, "mpg ~ horsepower + I(horsepower**2) + C(origin) * np.log(weight)")


@pytest.mark.parametrize(
    "term", ["poly(x, 3)", "bs(x, df=5)", "cr(x, df=4, constraints='center')", "scale(`body size`)"]
)
def test_a_transform_keeps_what_it_learnt(term, tmp_path):
    fit = br.fit_table(TABLE, f"y ~ {term} + sqrt(doors)")
    br.save(fit.without_rows(), tmp_path / "fit.nc")
    whole = br.predict_table(fit.posterior, TABLE)["mean"]
    one = br.predict_table(br.load(tmp_path / "fit.nc"), TABLE[7:8])["mean"]
    assert one[7] == pytest.approx(whole[7])
    assert whole.mean() == pytest.approx(TABLE.y.mean())


@pytest.mark.parametrize(
    "term",
    [
        "open('touched', 'w')",
        "np.save('touched', x)",
        "I(x.to_csv('touched'))",
        "I(__import__('os').mkdir('touched'))",
        "I([open('touched', 'w') for _ in x])",
        "log(x, out=open('touched', 'w'))",
        "{(lambda: open('touched', 'w'))()}",
        "I(x + 9**9**9)",
        "x + np",
    ],
)
def test_a_saved_formula_that_was_edited_runs_nothing(term, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    br.save(br.fit_table(TABLE, "y ~ x").posterior, "fit.nc")
    dataset = xr.load_dataset("fit.nc", engine="h5netcdf")
    record = json.loads(dataset.attrs["bayesridge_posterior"])
    record["encoding"] = record["encoding"].replace("y ~ x", f"y ~ {term}")
    dataset.assign_attrs(bayesridge_posterior=json.dumps(record)).to_netcdf(
        "e.nc", engine="h5netcdf"
    )
    with pytest.raises(br.InputError, match=r"formula cannot hold|does not read the columns"):
        br.load("e.nc")
    assert not list(tmp_path.glob("touched*"))


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ xx", "Did you mean 'x'"),
        ("y ~ .", "List the columns"),
        ("y ~ x | kind", "no random effects"),
        ("y + x ~ kind", "one target"),
        ("kind ~ x", "must be numeric"),
        ("y ~ log(doors - 2)", "not a finite number in data rows"),
        ("y ~ log(kind)", "cannot be applied"),
        ("y ~ log(y)", "other columns"),
        ("y ~ log(x) + x^2", r"Write I\(x\*\*2\)"),
        ("y ~ I((x > 2) + (x > 3))", "sum of comparisons"),
        ("y ~ C(x)", "80 categories"),
    ],
)
def test_mistakes_are_named(formula, words):
    with pytest.raises(br.InputError, match=words):
        br.fit_table(TABLE, formula)


def test_a_transformed_target_and_rows_with_no_value_are_announced():
    fit = br.fit_table(TABLE, "log(y) ~ log(x)")
    assert "target is log(y)" in fit.notices[0]
    with pytest.warns(br.BayesRidgeWarning) as said:
        found = br.predict_table(fit.posterior, pd.DataFrame({"x": [2, -1, None]}))
    assert "predictions of log(y)" in str(said[0].message)
    assert found["note"].tolist() == ["", "the formula has no value", "missing cell"]
    assert not br.fit_table(TABLE, "y ~ log(x)").notices


def test_named_priors_are_in_the_datas_units_with_the_noise_known_or_not():
    design, y = np.c_[np.ones(80), TABLE[["x", "doors"]]], TABLE.y.to_numpy()
    precision, centre = np.diag([0, 0.05**-2, 2.0**-2]), np.array([0, 0.2, -1])
    priors = {"doors": (-1, 2.0), "x": (0.2, 0.05)}

    def given(sd):
        gram = design.T @ design / sd**2 + precision
        mean = np.linalg.solve(gram, design.T @ y / sd**2 + precision @ centre)
        misfit = np.sum((y - design @ mean) ** 2) / sd**2 + (mean - centre) @ precision @ (
            mean - centre
        )
        return mean, -80 * np.log(sd) - (np.linalg.slogdet(gram)[1] + misfit) / 2

    known = br.fit_table(TABLE, "y ~ x + doors", priors=priors, noise_sd=1.5)
    np.testing.assert_allclose(known.posterior.mean, given(1.5)[0])
    sds = np.linspace(0.5, 5, 400)
    means, logs = map(np.array, zip(*map(given, sds), strict=True))
    weights = np.exp(logs - logs.max()) * stats.lognorm.pdf(sds, 3, scale=y.std())
    unknown = br.fit_table(TABLE[["x", "doors", "y"]], "y", priors=priors)
    for posterior in (unknown.posterior, unknown.without_rows()):
        np.testing.assert_allclose(posterior.mean, weights @ means / weights.sum(), rtol=1e-6)
    assert unknown.without_rows().log_evidence == pytest.approx(unknown.posterior.log_evidence)


@pytest.mark.slow
def test_the_commands(cli, tmp_path):
    TABLE.to_csv("t.csv", index=False)
    formula, named = ["--formula", "log(y) ~ kind + x"], ["--prior", "kind[T.b]=1,0.001"]
    options = ["--out", "f.nc", "--no-rows", "--json", "--report", "f.html"]
    found = json.loads(cli("fit", "t.csv", *formula, *named, *options).stdout)
    assert found["coef"]["kind[T.b]"]["mean"] == pytest.approx(1, abs=1e-3)
    assert "Residuals, and whether" in (tmp_path / "f.html").read_text(encoding="utf-8")
    assert "predictions of log(y)" in cli("predict", "f.nc", "t.csv").stderr
    with pytest.raises(br.InputError, match="needs the rows"):
        br.load("f.nc").loo()
    assert (
        "classical" in cli("fit", "t.csv", *formula, "--prior", "flat", "--report", "g.html").stdout
    )
    compared = json.loads(cli("compare", "t.csv", *formula, "--method", "laplace", "--json").stdout)
    assert compared["data"]["features"] == ["kind[T.b]", "kind[T.c]", "x"]
    for wrong in (["--target", "y"], ["--prior", "x=1"], ["--prior", "z=0,1"], ["--no-rows"]):
        cli("fit", "t.csv", *formula, *wrong, status=2)


def test_comparisons_see_booleans_and_numbers_and_a_constant_term_is_named():
    table = TABLE.assign(cars=TABLE.doors.astype("category"))
    found = br.fit_table(table, "y ~ I(big == True) + I(cars == 4)", priors="flat").posterior.mean
    design = np.c_[np.ones(80), table.big, table.doors == 4]
    np.testing.assert_allclose(found, np.linalg.lstsq(design, table.y)[0])
    with pytest.warns(br.BayesRidgeWarning, match="same in every row.*99"):
        br.fit_table(table, "y ~ (x + doors)**2 + I(doors == 99)")
    with pytest.raises(br.InputError, match="categories are 'a', 'b', 'c'"):
        br.fit_table(table, "y ~ x + I(kind == 'B')")


def test_the_default_prior_reaches_a_far_level_without_an_intercept():
    table, priors = TABLE.assign(y=TABLE.y + 1e5), {"x": (0, 100)}
    cells, usual = (br.fit_table(table, f"y ~ {one} + kind + x", priors=priors) for one in "01")
    assert cells.posterior.mean[-1] == pytest.approx(usual.posterior.mean[-1], rel=1e-3)


def test_a_named_prior_that_the_data_defy_is_a_conflict():
    right, wrong = (br.fit_table(TABLE, "log(y) ~ x", priors={"x": (m, 0.05)}) for m in (0.3, -0.1))
    assert br.prior_sensitivity(wrong).conflict < 1e-4 < 0.05 < br.prior_sensitivity(right).conflict
