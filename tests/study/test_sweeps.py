"""Sweeps become coordinates, and the answers read from them match loops written by hand."""

import pickle
import re

import matplotlib
import numpy as np
import pytest
import xarray as xr

import bayesridge as br
from bayesridge.study.answers import rounded

matplotlib.use("Agg")
TRUE, ASSUMED = [0.3, 1, 3], [0.1, 0.3, 1, 3, 10]
X = np.random.default_rng(0).normal(size=(8, 3))


def truths(**design):
    return br.sweep(
        lambda true_sd: br.Truth(br.Prior(true_sd), 1.0, n_features=3, **design), true_sd=TRUE
    )


def models(family=""):
    make = lambda assumed_sd: br.KnownNoiseModel(br.Prior(assumed_sd), 1.0)  # noqa: E731
    return br.sweep(make, family, assumed_sd=ASSUMED)


@pytest.fixture(scope="module")
def results():
    plug_in = br.sweep(lambda assumed_sd: br.Ridge(assumed_sd**-2, 1), "plug-in", assumed_sd=[1, 2])
    learners = {**models("Bayes"), **plug_in, "50% & co_": br.Ridge(3.0, 1.0)}
    return br.run_study(truths(), learners, [4, 12], ["bayes_risk"], replicates=30, test_rows=9)


@pytest.fixture(autouse=True)
def closed():
    yield
    from matplotlib import pyplot

    pyplot.close("all")


def risk(true_sd, assumed_sd):
    cov = np.linalg.inv(X.T @ X + np.eye(3) / assumed_sd**2)
    error = cov @ (np.eye(3) * true_sd**2 / assumed_sd**4 + X.T @ X) @ cov
    spread, miss = (1 + np.diag(X @ matrix @ X.T) for matrix in (cov, error))
    return np.mean(np.log(spread) + miss / spread - 1) / 2


def test_the_map_holds_each_cells_risk_at_its_own_place():
    found = br.run_study(truths(design=X), models(), [8], ["bayes_risk"], replicates=2)
    expected = [[risk(true, assumed) for assumed in ASSUMED] for true in TRUE]
    assert found["true_sd"].dims == ("truth",)
    assert found["assumed_sd"].to_numpy().tolist() == ASSUMED
    shuffled = found.isel(truth=[2, 0, 1], learner=[4, 1, 0, 3, 2])
    ax = br.plots.heat_map(shuffled, "bayes_risk", x="assumed_sd", y="true_sd")
    np.testing.assert_allclose(ax.collections[0].get_array(), expected, rtol=1e-10)
    assert sorted(ax.collections[1].get_offsets().tolist()) == [[sd, sd] for sd in TRUE]
    assert (ax.get_xscale(), ax.get_xlabel()) == ("log", "assumed sd")
    assert ax.figure.axes[1].get_ylabel() == "Bayes risk, in nats"


def test_no_cost_has_the_colour_of_none_and_slices_share_their_colours():
    def model(assumed_sd, centre):
        return br.KnownNoiseModel(br.Prior(assumed_sd, centre), 1.0)

    learners = br.sweep(model, assumed_sd=ASSUMED, centre=[0, 3])
    found = br.run_study(truths(design=X), learners, [8], ["excess_risk"], replicates=2)
    right, wrong = (
        br.plots.heat_map(found, "excess_risk", "assumed_sd", "true_sd", where={"centre": at})
        for at in (0, 3)
    )
    mesh, matched = right.collections[0], np.equal.outer(TRUE, ASSUMED)
    colours = mesh.to_rgba(mesh.get_array())
    assert np.array_equal((colours == colours[matched][0]).all(axis=-1), matched)
    assert mesh.get_clim() == wrong.collections[0].get_clim()
    assert right.get_xticks().tolist() == ASSUMED


@pytest.mark.parametrize("regret", [False, True])
def test_minimax_is_the_least_of_the_worst(results, regret):
    found = br.minimax(results, "bayes_risk", regret=regret)
    for n in (4, 12):
        values = results["per_replicate"].sel(n=n, metric="bayes_risk").to_numpy()
        if regret:
            values = np.array([each - each[each.mean(axis=1).argmin()] for each in values])
        learner = values.mean(axis=2).max(axis=0).argmin()
        truth = values.mean(axis=2)[:, learner].argmax()
        row, worst = found.loc[n], values[truth, learner]
        assert (row["assumed_sd"], row["true_sd"]) == (ASSUMED[learner], TRUE[truth])
        assert row["learner"] == f"Bayes, assumed_sd={ASSUMED[learner]}"
        assert (row["value"], row["se"]) == pytest.approx(
            (worst.mean(), worst.std(ddof=1) / 30**0.5)
        )
    assert br.minimax(results.sel(n=12), "bayes_risk", regret=regret).equals(found.loc[[12]])


def test_minimax_warns_of_an_edge_and_of_learners_with_gaps(results):
    with pytest.warns(br.BayesRidgeWarning, match="assumed_sd = 1, on the edge"):
        br.minimax(results.isel(learner=[0, 1, 2], n=[0]), "bayes_risk")
    gappy = results.copy(deep=True)
    gappy["missing"][0, :, 3] = 1
    with pytest.warns(br.BayesRidgeWarning) as said:
        assert 3 not in br.minimax(gappy, "bayes_risk")["assumed_sd"].tolist()
    assert "leaves out" in str(said[0].message)


def test_a_gap_under_one_truth_changes_neither_the_regrets_nor_the_edge_of_the_sweep(results):
    part = results.sel(n=[4]).isel(truth=[0, 1], learner=slice(5)).copy(deep=True)
    means = part["mean"].sel(n=4, metric="bayes_risk").to_numpy().copy()
    gappy = means[0].argmin()
    part["missing"][1, :, gappy] = 1
    part["mean"][1, :, gappy] = np.nan
    with pytest.warns(br.BayesRidgeWarning) as said:
        found = br.minimax(part, "bayes_risk", regret=True)
    assert len(said) == 1
    others = np.delete(means, gappy, axis=1)
    best = np.array([[means[0].min()], [others[1].min()]])
    assert found["value"].item() == pytest.approx((others - best).max(axis=0).min())
    assert found["value"].item() > 0

    [mark] = br.plots.heat_map(part, "bayes_risk", "assumed_sd", "true_sd").texts
    assert (mark.get_text(), mark.get_position()) == ("n/a", (ASSUMED[gappy], TRUE[1]))


def test_curves_have_a_panel_for_each_truth(results):
    figure = br.plots.curves(results, "bayes_risk", "assumed_sd", n=4)
    assert [ax.get_title() for ax in figure.axes] == [f"true sd = {sd}, n = 4" for sd in TRUE]
    labels = [text.get_text() for text in figure.legends[0].get_texts()]
    assert labels == ["Bayes", "plug-in", "50% & co_"]
    means = results["mean"].sel(n=4, metric="bayes_risk")[1].to_numpy()
    lines = {len(line.get_xdata()): line for line in figure.axes[1].lines}
    np.testing.assert_allclose(lines[5].get_xydata(), np.c_[ASSUMED, means[:5]])
    assert any(list(line.get_ydata()) == [means[-1]] * 2 for line in figure.axes[1].lines)


def test_a_map_is_never_an_average_of_what_else_varies(results):
    with pytest.raises(br.InputError, match=r"where=\{'learner': 'Bayes'\}"):
        br.plots.heat_map(results, "bayes_risk", "assumed_sd", "true_sd")
    where = {"learner": "plug-in", "true_sd": 0.3}
    ax = br.plots.heat_map(results, "bayes_risk", "assumed_sd", "n", where=where)
    np.testing.assert_allclose(ax.collections[0].get_array(), results["mean"][0, :, 5:7, 0])


def test_the_features_may_follow_n():
    def make(ratio, n):
        return br.Truth(np.zeros(round(ratio * n)), 1.0)

    swept, least_squares = br.sweep(make, ratio=[0.25, 0.5]), {"ols": br.Ridge(0.0)}
    found = br.run_study(swept, least_squares, [20, 40], ["estimation_error"], replicates=400)
    n = np.array([20, 40])
    d = np.outer([0.25, 0.5], n)
    assert np.all(abs(found["mean"][..., 0, 0] - d / (n - d - 1)) < 4 * found["se"][..., 0, 0])
    assert len(br.plots.curves(found, "estimation_error", "ratio").axes[0].lines) == 2


FILE = """
sizes = [4, 12]
metrics = ["bayes_risk"]
replicates = 30
test_rows = 9
[sweeps]
true_sd = [0.3, 1, 3]
assumed_sd = [0.1, 0.3, 1, 3, 10]
[truths.linear]
coef = { sd = { sweep = "true_sd" } }
n_features = 3
noise_sd = 1.0
[learners]
Bayes = { kind = "known_noise", prior = { sd = { sweep = "assumed_sd" } }, noise_sd = 1.0 }
"""


def read(tmp_path, old="", new=""):
    (tmp_path / "map.toml").write_text(FILE.replace(old, new))
    return br.read_study(tmp_path / "map.toml")


@pytest.mark.slow
def test_a_file_gives_what_python_does_and_the_command_draws_it(results, tmp_path, cli):
    read(tmp_path)
    printed = cli("study", "map.toml", "--out", "map", "--figures", "svg").stdout
    found = xr.load_dataset(tmp_path / "map" / "results.nc", engine="h5netcdf")
    np.testing.assert_allclose(found["mean"], results["mean"][:, :, :5])
    assert "least worst regret" in printed
    assert br.minimax(found, "bayes_risk")["assumed_sd"].tolist() == [3, 3]
    drawn = sorted(path.name for path in (tmp_path / "map").glob("*.svg"))
    assert drawn == ["bayes_risk.svg", "bayes_risk_map.svg"]
    assert "true_sd,assumed_sd" in (tmp_path / "map" / "summary.csv").read_text()


def test_a_file_spaces_values_and_follows_n(tmp_path):
    study = read(tmp_path, "[0.3, 1, 3]", "{ from = 1, to = 16, steps = 5, log = true }")
    assert [truth.coef.sd for truth in study["truths"].values()] == [1, 2, 4, 8, 16]
    old = '{ sweep = "true_sd" } }\nn_features = 3'
    new = '{ times_n = 2, power = -0.5 } }\nn_features = { times_n = { sweep = "true_sd" } }'
    truth = read(tmp_path, old, new)["truths"]["linear, true_sd=0.3"](n=100)
    assert (truth.n_features, truth.coef.sd) == (30, pytest.approx(0.2))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"true_sd" }', '"true" }', "truths.linear: Unknown sweep 'true'"),
        ('{ sweep = "true_sd" }', "1.0", "Nothing uses sweeps.true_sd"),
        ('"true_sd" }', "[1, 2] }", "list its values under"),
        ("[0.3, 1, 3]", "[1, 1.0]", "twice"),
        ("[0.3, 1, 3]", '["a"]', "real numbers"),
        ("[0.3, 1, 3]", "[true, 2]", "list of numbers"),
        ("[0.3, 1, 3]", "[-1, 1]", "true_sd=-1"),
        ("[0.3, 1, 3]", "{ from = 0, to = 1, steps = 3, log = true }", "sweeps.true_sd: from"),
        ("[0.3, 1, 3]", "{ from = 1, to = 2 }", "missing: steps"),
        ("noise_sd = 1.0 }", "noise_sd = { times_n = 1 } }", "Only a truth can follow n"),
        ("n_features = 3", 'n_features = { sweep = "assumed_sd" }', "n_features"),
    ],
)
def test_mistakes_in_a_file_are_named(tmp_path, old, new, words):
    with pytest.raises(br.InputError, match=words):
        read(tmp_path, old, new)


def test_names_tell_close_values_apart_and_survive_a_worker():
    swept = br.sweep(br.Ridge, penalty=[1.00001, 1.00002])
    assert list(swept) == ["penalty=1.00001", "penalty=1.00002"]
    found = br.run_study(truths(), pickle.loads(pickle.dumps(swept)), [5], ["bayes_test"])
    assert found["penalty"].to_numpy().tolist() == [1.00001, 1.00002]


def test_mistakes_in_python_are_named():
    with pytest.raises(br.InputError, match="does not fit the sweep"):
        br.sweep(br.Ridge, sd=[1])
    with pytest.raises(br.InputError, match="cannot be named 'mean'"):
        br.sweep(br.Prior, mean=[1])
    with pytest.raises(br.InputError, match="swept in both"):
        br.run_study(truths(), br.sweep(lambda true_sd: br.Ridge(1), true_sd=[1]), [5], ["noise"])
    with pytest.raises(br.InputError, match=r"Join sweeps with \|"):
        br.run_study(truths(), {"Bayes": models()}, [5], ["noise"])


@pytest.mark.parametrize(
    ("mean", "se", "text"),
    [
        (0.41837, 0.00412, "0.4184 ± 0.0041"),
        (0.5, 0.0996, "0.50 ± 0.10"),
        (12345.6, 271.0, "12350 ± 270"),
        (-0.0004, 0.13, "0.00 ± 0.13"),
        (1.2341e-9, 4.1e-11, "(1.234 ± 0.041)e-9"),
        (2.5e8, 1.2e7, "(2.50 ± 0.12)e+8"),
        (0.172349, 1e-17, "0.1723"),
        (0.0, 0.0, "0"),
        (np.inf, np.inf, "inf"),
        (np.nan, np.nan, "n/a"),
    ],
)
def test_rounding_by_the_error(mean, se, text):
    assert rounded(mean, se) == text


def test_the_table_and_its_latex(results):
    table = br.study_table(results, "bayes_risk", baseline="Bayes, assumed_sd=1")
    values = results["per_replicate"].sel(n=4, truth="true_sd=3", metric="bayes_risk").to_numpy()
    gaps = values[-1] - values[2]
    mean, se = map(float, table.loc[("true_sd=3", 4), "50% & co_"].split(" ± "))
    assert se == float(f"{gaps.std(ddof=1) / 30**0.5:.2g}")
    assert abs(mean - gaps.mean()) <= se / 20
    latex = table.iloc[:, -2:].to_latex()
    assert r"50\% \& co\_" in latex
    assert re.search(r"\$-?[\d.]+ \\pm [\d.]+\$", latex)
    assert latex.isascii()
    assert not re.search(r"(?<!\\)[_%]|multirow", latex)


@pytest.mark.filterwarnings("ignore:.*(best Gaussian model|There is no|evidence is greatest)")
@pytest.mark.parametrize("intercept", [False, True])
def test_truths_that_share_their_inputs_get_the_risks_that_each_has_alone(intercept):
    def make(sd, noise, dof, rho):
        design = br.designs.Gaussian(mean=0.5, correlation=rho)
        likelihood = br.likelihoods.StudentT(dof) if dof else None
        return br.Truth(br.Prior(sd), noise, n_features=6, design=design, likelihood=likelihood)

    swept = br.sweep(make, sd=[0.2, 3], noise=[0.5, 2], dof=[0, 5], rho=[0, 0.6])
    learners = {
        "tempered": br.KnownNoiseModel(br.Prior(0.7), 1.5, intercept=intercept, tempering=0.5),
        "none": br.EmpiricalBayes(),
        "least norm": br.Ridge(0.0, 1.0, intercept=intercept),
    }
    metrics, sizes = ["bayes_risk", "excess_risk"], {"replicates": 3, "test_rows": 7}
    # An excess that must be simulated would read the data too.
    exact = {name: one for name, one in learners.items() if name != "none"}
    shared = br.run_study(swept, exact, [4, 11], metrics, **sizes)["per_replicate"]
    # A metric that reads the data makes each truth draw its own.
    alone = br.run_study(swept, learners, [4, 11], [*metrics, "noise"], **sizes)["per_replicate"]
    np.testing.assert_allclose(shared, alone.sel(metric=metrics, learner=list(exact)), rtol=1e-9)


@pytest.mark.slow
def test_the_command_draws_every_family(tmp_path, cli):
    ridge = 'ridge = { kind = "ridge", penalty = { sweep = "pen" }, noise_sd = 1.0 }'
    (tmp_path / "two.toml").write_text(FILE.replace("[sweeps]", "[sweeps]\npen = [1, 2]") + ridge)
    cli("study", "two.toml", "--out", "o")
    drawn = sorted(path.stem.removeprefix("bayes_risk") for path in tmp_path.glob("o/*.png"))
    assert drawn == ["", "_map", "_pen", "_pen_map"]


def test_a_masked_part_is_left_out_and_a_part_of_the_replicates_is_refused(results):
    masked, part = results.where(results["true_sd"] > 0.5), results.isel(truth=[1, 2])
    assert br.minimax(masked, "bayes_risk").equals(br.minimax(part, "bayes_risk"))
    with pytest.raises(br.InputError, match="all the replicates"):
        br.study_table(results.isel(replicate=slice(5)), "bayes_risk")


def test_joined_sweeps_with_equal_names_are_all_kept():
    plain = br.sweep(br.Ridge, penalty=[1, 2])
    level = br.sweep(lambda penalty: br.Ridge(penalty, intercept=True), penalty=[2, 3])
    joined = {"first": br.Ridge(9)} | plain | level | level
    assert list(joined.values()) == [br.Ridge(9), *plain.values(), *2 * list(level.values())]
    results = br.run_study({"t": br.Truth([1.0], 1.0)}, joined, [5], ["bayes_test"], replicates=2)
    assert results["penalty"][1:].to_numpy().tolist() == [1, 2, 2, 3, 2, 3]
    assert results["learner_family"][1::2].to_numpy().tolist() == ["", "sweep 2", "sweep 3"]
