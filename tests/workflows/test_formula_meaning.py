"""A formula means what it says, or is refused."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import bayesridge as br
from bayesridge.tables.encode.encoding import Encoding

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.uniform(1, 5, (60, 4)), columns=["a", "b", "c", "y"])
TABLE["body mass"], TABLE["g"] = RNG.normal(50, 9, 60), list("pqr") * 20
AWKWARD = [
    *("cost ($)", "cost (%)", "body mass", "body-mass", "2020", "1", "class", "log", "C", "np"),
    *("Intercept", "a:b", "log(x)", "it's", 'say "x"', "µg", "x²", "y ~ z", "Größe", "a|b", "x"),
]
# Each gives its values from the rows' own, and from those of the training rows.
FACTORS = {
    "{u}": lambda u, v, U, V: u,
    "center({u})": lambda u, v, U, V: u - U.mean(),
    "scale({u})": lambda u, v, U, V: (u - U.mean()) / U.std(ddof=1),
    "log({u})": lambda u, v, U, V: np.log(u),
    "I({u} / {v})": lambda u, v, U, V: u / v,
    "I({u} > 3)": lambda u, v, U, V: u > 3,
    "np.maximum({u}, center({v}))": lambda u, v, U, V: np.maximum(u, v - V.mean()),
    "I(center({u}) * center({u}) - center({v}))": lambda u, v, U, V: (
        (u - U.mean()) ** 2 - v + V.mean()
    ),
    "scale(log({u}))": lambda u, v, U, V: (np.log(u) - np.log(U).mean()) / np.log(U).std(ddof=1),
}


@pytest.mark.filterwarnings("ignore:The leverage")
@pytest.mark.parametrize("seed", range(25))
def test_a_rows_features_are_a_direct_calculation_whichever_rows_come_with_it(seed):
    rng = np.random.default_rng(seed)
    group, *names = rng.permutation(AWKWARD)[:7].tolist()
    train, new = (
        pd.DataFrame(rng.uniform(1, 5, (n, 6)), columns=names).assign(
            **{group: np.resize(["p", "q"], n), "target": rng.normal(size=n)}
        )
        for n in (40, 9)
    )
    terms, expected = [f"`{group}`"], [new[group] == "q"]
    for u, kind in zip(names, rng.choice(list(FACTORS), 6), strict=True):
        v = rng.choice([name for name in names if name != u])
        terms.append(kind.format(u=f"`{u}`", v=f"`{v}`"))
        expected.append(FACTORS[kind](new[u], new[v], train[u], train[v]))
    terms.append(f"{terms[0]}:{terms[1]}")
    expected.append(expected[0] * expected[1])
    fit = br.fit_table(train, "target ~ " + " + ".join(terms))
    stored = Encoding.from_dict(json.loads(json.dumps(fit.posterior.encoding.to_dict())))
    expected = np.column_stack(expected).astype(float)
    for rows in (np.arange(9), [4], rng.permutation(9)[:3]):
        assert_allclose(stored.apply(new.iloc[rows]).X, expected[rows], rtol=1e-10, atol=1e-12)


def test_one_column_spelled_two_ways_keeps_its_centre():
    fit = br.fit_table(TABLE, "y ~ center(`body mass`) + I(body_mass > 60)")
    assert fit.posterior.features == ("center(`body mass`)", "I(body_mass > 60)")
    found = fit.posterior.encoding.apply(pd.DataFrame({"body mass": [30.0, 70.0]})).X
    assert_allclose(found, np.c_[np.array([30, 70]) - TABLE["body mass"].mean(), [0, 1]])


def test_a_stored_state_that_two_names_shared_still_applies():
    stored = br.fit_table(TABLE, "y ~ center(`body mass`)").posterior.encoding.to_dict()
    stored["columns"].append(["body-mass", None])
    stored["formula"]["text"] += " + center(`body-mass`)"
    stored["formula"]["columns"]["body-mass"] = "body-mass"
    stored["formula"]["features"].append("center(`body-mass`)")
    found = Encoding.from_dict(stored).apply(pd.DataFrame({"body mass": [1], "body-mass": [2]})).X
    assert_allclose(found, [np.array([1, 2]) - TABLE["body mass"].mean()])


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y - c ~ a", r"I\(after - before\)"),
        ("y ~ a - b", "b would play no part"),
        ("y ~ center(a)**2", r"Write I\(center\(a\)\*\*2\)"),
        ("y ~ log(a)^2", r"Write I\(log\(a\)\*\*2\)"),
        ("y ~ (`body mass`)**2", r"Write I\(`body mass`\*\*2\)"),
        ("y ~ a + a:a", "a times itself"),
        ("y ~ a * (a + b)", "a times itself"),
        ("y ~ maximum(a, b, c)", "two arguments"),
        ("y ~ log(a, 2)", "one argument"),
        ("y ~ I(-(a > 2))", "'not'"),
        ("y ~ I((a > 2) * (c > 2) + (b > 2))", "sum of comparisons"),
        ("y ~ scale(a, b)", "first argument"),
        ("y ~ C(g, levels=['p', 'q'])", r"also have \['r'\]"),
        ("y ~ a + (1 | g)", "Bambi"),
        ("y ~ poly(a, 100000)", "limit of its degree"),
        ("y ~ bs(a, df=100000)", "limit of its df"),
        ("y ~ " + "*".join(f"I(a + {k})" for k in range(25)), "more terms than the limit"),
        ("y ~ (" + "+".join(f"I(a + {k})" for k in range(8)) + ")**8", "multiplies out"),
        ("y ~ " + "*".join(f"poly({k}, 40)" for k in "abc"), "over the limit of 20,000"),
    ],
)
def test_what_would_mean_something_else_or_never_end_is_refused(formula, words):
    with pytest.raises(br.InputError, match=words):
        br.fit_table(TABLE, formula)


def test_too_many_categories_are_refused():
    table = pd.DataFrame({"g": [f"u{i % 5000}" for i in range(20_000)], "y": np.arange(20_000.0)})
    with pytest.raises(br.InputError, match="5,000 categories, over the limit"):
        br.fit_table(table, "y ~ g")


def test_an_intercept_alone_is_the_mean_with_its_t_interval(cli):
    found = br.fit_table(TABLE, "y ~ 1").posterior.interval(0.95)
    assert_allclose(np.ravel(found), sm.stats.DescrStatsW(TABLE.y).tconfint_mean())
    TABLE.to_csv("t.csv", index=False)
    cli("fit", "t.csv", "--formula", "y ~ 1", "--out", "f.nc", "--report", "f.html")
    rows = json.loads(cli("predict", "f.nc", "t.csv", "--json").stdout)["predictions"]
    assert rows[0]["mean"] == pytest.approx(TABLE.y.mean())


@pytest.mark.parametrize("left", ["I(smokes == 1)", "I(word == 'no')", "I(score > 0)"])
def test_a_comparison_on_the_left_sees_the_columns_own_values(left, cli, rng):
    x = rng.normal(size=400)
    score = 1.5 * x + rng.logistic(size=400)
    codes = {"smokes": np.where(score > 0, 1, 2), "word": np.where(score > 0, "no", "yes")}
    pd.DataFrame({"x": x, "score": score, **codes}).to_csv("t.csv", index=False)
    options = ["--likelihood", "bernoulli", "--method", "laplace", "--prior-sd", "100", "--json"]
    found = json.loads(cli("compare", "t.csv", "--formula", f"{left} ~ x", *options).stdout)
    right = sm.Logit(1 * (score > 0), sm.add_constant(x)).fit(disp=0).params[1]
    slope = found["methods"]["laplace"]["coef"]["x"]
    # The command reports the mean of 4,000 draws.
    assert slope["mean"] == pytest.approx(right, abs=4 * slope["sd"] / 4000**0.5)


@pytest.mark.parametrize("cell", ["au", "av", "bu", "bv"])
def test_an_empty_cell_is_named_and_its_prediction_is_vague(cell, rng):
    table = pd.DataFrame([(g, h) for g in "ab" for h in "uv" if g + h != cell] * 50)
    table = table.set_axis(["g", "h"], axis=1).assign(y=rng.normal(size=150))
    with pytest.warns(br.BayesRidgeWarning) as said:
        fit = br.fit_table(table, "y ~ g * h")
    assert f"No row has g = '{cell[0]}' and h = '{cell[1]}'" in str(said[0].message)
    found = br.predict_table(fit.posterior, pd.DataFrame({"g": [cell[0]], "h": [cell[1]]}))
    assert (found["mean_upper"] - found["mean_lower"]).item() > 10 * table.y.std()


@pytest.mark.parametrize(
    "formula", ["y ~ (a - 50) * b", "y ~ (a - 1):g", "y ~ a - 5", "y - 100 ~ a", "y ~ (a - 1)**2"]
)
def test_a_subtracted_number_is_not_dropped(formula):
    with pytest.raises(br.InputError, match=r"I\("):
        br.make_design(TABLE, formula)


def test_the_intercept_may_still_be_removed():
    for formula in ("y ~ a * b - 1", "y ~ 0 + (a + b)**2", "y ~ -1 + a + b + a:b"):
        design = br.make_design(TABLE, formula)
        assert not design.encoding.formula.intercept
        assert_allclose(design.X, np.c_[TABLE.a, TABLE.b, TABLE.a * TABLE.b])


def test_a_comparison_does_not_hide_an_undefined_value():
    encoding = br.make_design(TABLE, "y ~ b + I(log(a) > 1)").encoding
    new = pd.DataFrame({"a": [2.0, -1.0, 3.0], "b": 1.0})
    assert_allclose(encoding.apply(new).X.iloc[:, 1], [0, np.nan, 1])
    with pytest.raises(br.InputError, match="not a finite number"):
        br.make_design(TABLE, "y ~ I(log(a - 3) > 0)")
