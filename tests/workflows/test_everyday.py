"""Other kinds of table, the checks of a fit, and results as pages and in notebooks."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure

import bayesridge as br

X, Y = br.Truth([1.0, -2.0], 1.0).simulate(40, rng=0)
TABLE = pd.DataFrame({"u": X[:, 0], "v": X[:, 1], "kind": list("pq") * 20, "y": Y})
TABLE.loc[3, "u"] = TABLE.loc[5, "kind"] = None
FIT = br.fit_table(TABLE, "y")
WRITERS = {
    "parquet": lambda table, path: table.to_parquet(path),
    "polars": lambda table, path: pl.from_pandas(table).write_parquet(path),
    "stata 114": lambda table, path: table.to_stata(path, write_index=False),
    "stata 118": lambda table, path: table.to_stata(path, write_index=False, version=118),
    "labelled": lambda table, path: table.astype({"kind": "category"}).to_stata(
        path, write_index=False
    ),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_a_typed_file_gives_the_frames_fit(kind, tmp_path):
    path = tmp_path / ("table.parquet" if kind in ("parquet", "polars") else "table.DTA")
    WRITERS[kind](TABLE.fillna({"u": -99}), path)
    found = br.fit_table(br.read_table(path, missing=[-99]), "y")
    pd.testing.assert_frame_equal(found.posterior.summary(), FIT.posterior.summary())
    with pytest.warns(br.BayesRidgeWarning, match="missing"):
        assert br.predict_table(found.posterior, path)["mean"].isna().sum() == 2
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(br.InputError, match="damaged or cut short"):
        br.read_table(path)


def test_a_polars_frame():
    frame = pl.from_pandas(TABLE)
    np.testing.assert_allclose(br.fit_table(frame, "y").posterior.mean, FIT.posterior.mean)
    with pytest.raises(br.InputError, match=r"table.collect\(\)"):
        br.fit_table(frame.lazy(), "y")


@pytest.mark.parametrize("model", [br.KnownNoiseModel(br.Prior(), 0.7), br.UnknownNoiseModel(1.0)])
def test_the_checks_draw_refits_without_each_row(model):
    refits = [model.fit(np.delete(X, i, 0), np.delete(Y, i)).predict(X[[i]]) for i in range(40)]
    chances = np.ravel([refit.cdf(y) for refit, y in zip(refits, Y, strict=True)])
    grid, gaps = br.plots.loo_pit(model.fit(X, Y), ax=Figure().subplots()).lines[-1].get_data()
    np.testing.assert_allclose(gaps, (chances <= grid[:, None]).mean(axis=1) - grid, atol=1e-12)
    predicted, standard = (
        br.plots.residuals(model.fit(X, Y), ax=Figure().subplots()).lines[0].get_data()
    )
    np.testing.assert_allclose(predicted, np.ravel([refit.mean for refit in refits]))
    np.testing.assert_array_equal(standard.argsort(), chances.argsort())


def test_coefficients_in_real_units():
    # The plot marks medians, which are the means of a Student-t.
    posterior = br.fit_table(TABLE, "y", priors="flat").posterior
    ax = br.plots.coefficients({"fit": posterior}, real_units=True, ax=Figure().subplots())
    np.testing.assert_allclose(ax.lines[0].get_xdata(), posterior.mean[1:])


@pytest.mark.slow
def test_the_page_is_the_commands(cli, tmp_path):
    TABLE.to_csv("t.csv", index=False)
    cli("fit", "t.csv", "--target", "y", "--report", "command.html")
    br.report(br.fit_table("t.csv", "y"), "python.html", title="y in t.csv")
    python, command = ((tmp_path / f"{name}.html").read_text() for name in ("python", "command"))
    assert command == python.replace("`missing_category=True`", "--missing-category") != python


@pytest.mark.slow
def test_users_text_stays_text_in_pages_and_notebooks(tmp_path):
    name, model = "<b>y</b>", br.KnownNoiseModel(br.Prior(), 1.0)
    table = TABLE.rename(columns={"y": name, "u": "<b>u"})
    exact = model.fit(pd.DataFrame(X, columns=["<b>u", "v"]), Y)
    whole = [
        br.fit_table(table, name),
        br.certify_table(table, name),
        br.compare(
            pd.DataFrame(X, columns=["<b>u", "v"]), Y, model=model, mcmc=exact.to_draws(rng=0)
        ),
    ]
    for result in [*whole, exact, br.prior_sensitivity(exact), exact.contrast({"<b>u": 1})]:
        assert "&lt;b&gt;" in result._repr_html_()
        assert "<b>" not in result._repr_html_()
    study = br.run_study({name: br.Truth([1.0], 1.0)}, {"m": model}, [5], ["bayes_test"])
    for result in [*whole[1:], study]:
        br.report(result, tmp_path / "page.html")
        page = (tmp_path / "page.html").read_text(encoding="utf-8")
        assert "&lt;b&gt;" in page
        assert "<b>" not in page
        assert "Nothing here is random" not in page
    with pytest.raises(br.InputError, match="but got Prior"):
        br.report(br.Prior(), tmp_path / "page.html")
