import io
import json
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import dense_posterior, with_ones
from scipy import stats

HOSTILE = "<script>x</script> [/b] $\\frac$ \x1b[2J"


@pytest.fixture
def table(tmp_path, rng):
    frame = pd.DataFrame({HOSTILE: rng.normal(50, 10, 30), "kind": ["a", "b"] * 15})
    frame["y"] = 0.3 * frame[HOSTILE] + 2 * (frame["kind"] == "b") + rng.normal(size=30)
    frame.loc[7, "y"] += 15
    frame.to_csv(tmp_path / "data.csv", index=False)
    return frame


def test_fit_and_predict_against_dense_formulas(cli, table, tmp_path):
    known = ("--prior-sd", 3, "--noise-sd", 1)
    result = json.loads(
        cli("fit", "data.csv", "--target=y", *known, "--out=fit.nc", "--json").stdout
    )
    X, y = np.column_stack([table[HOSTILE], table["kind"] == "b"]), table["y"].to_numpy()

    def refit(weights):
        return dense_posterior(X, y, np.zeros(2), np.diag(9 / X.var(0)), 1.0, weights, True)

    mean, cov = refit(None)
    assert_allclose(
        [[c["mean"], c["sd"]] for c in result["coef"].values()], np.c_[mean, np.diag(cov) ** 0.5]
    )
    without = np.array([refit(np.arange(30) != i)[0] for i in range(30)])
    errors = y - (with_ones(X) * without).sum(axis=1)
    assert result["loo"]["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    moved = np.einsum("ij,jk,ik->i", without - mean, np.linalg.inv(cov), without - mean)
    dof = np.trace(with_ones(X) @ cov @ with_ones(X).T)
    assert result["influential_rows"][0]["row"] == 8
    assert result["influential_rows"][0]["cooks_distance"] == pytest.approx(moved[7] / dof)

    new = pd.DataFrame({"extra": [1, 2, 3], "kind": ["b", "z", "a"], HOSTILE: [40, 45, None]})
    new.set_axis(["=cmd()", "two", "three"]).to_csv(tmp_path / "new.csv")
    run = cli("predict", "fit.nc", "new.csv", "--level", 0.8)
    predicted, x = pd.read_csv(io.StringIO(run.stdout)), np.array([1, 40, 1])
    for columns, noise in ((["mean_lower", "mean_upper"], 0), (["lower", "upper"], 1)):
        expected = stats.norm(x @ mean, np.sqrt(x @ cov @ x + noise)).interval(0.8)
        assert_allclose(predicted[columns].iloc[0], expected)
    assert predicted["row"].tolist() == ["'=cmd()", "two", "three"]
    assert predicted["mean"].isna().tolist() == [False, True, True]
    assert "unseen" in predicted["note"][1]
    assert "'z'" in run.stderr


def test_units_do_not_change_the_default_fit(cli, table, tmp_path):
    table.assign(y=table["y"] * 1e6).to_csv(tmp_path / "scaled.csv", index=False)
    plain, scaled = (
        pd.DataFrame(json.loads(cli("fit", name, "--target=y", "--json").stdout)["coef"])
        for name in ("data.csv", "scaled.csv")
    )
    assert_allclose(scaled, plain * 1e6, rtol=1e-8)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.mark.slow
@pytest.mark.parametrize("command", ["fit", "certify"])
def test_column_names_stay_text_in_the_terminal_and_the_page(command, cli, table, tmp_path):
    run = cli(command, "data.csv", "--target", HOSTILE, "--report", "out.html")
    assert "\x1b" not in run.output
    assert "[/b]" in run.stdout
    page = Page((tmp_path / "out.html").read_text(encoding="utf-8"))
    assert "<script>x</script>" in page.text
    assert "numpy" in page.text
    assert "script" not in dict(page.tags)
    sources = [attributes["src"][:14] for tag, attributes in page.tags if tag == "img"]
    assert set(sources) == ({"data:image/png"} if command == "fit" else set())


def test_the_reference_tables_fit(cli, reference):
    expected = json.loads((reference / "tables" / "expected.json").read_text())
    for name, facts in expected.items():
        run = cli("fit", reference / "tables" / name, "--target", facts["target"], "--json")
        assert json.loads(run.stdout)["data"]["rows"] == facts["complete_rows"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "data.csv", "--target", "yy"], "Did you mean 'y'"),
        (["fit", "data.csv", "--target", "y", "--out", "data.csv"], "would replace"),
        (["fit", "data.csv", "--target", "y", "--out", "."], "is a folder"),
        (["predict", "data.csv", "data.csv"], "not a netCDF"),
    ],
)
def test_bad_input(arguments, message, cli, table):
    assert message in cli(*arguments, status=2).stderr
