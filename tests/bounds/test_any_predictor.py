"""Held-out certificates for what users deploy, and the betting bound."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import bayesridge as br
from bayesridge.bounds import betting

ZERO_ONE, CLIPPED = br.losses.ZeroOne(), br.losses.ClippedSquared(9.0)
RNG = np.random.default_rng(0)
CODES = RNG.integers(4, size=300)
X = RNG.normal(size=(300, 2)) + CODES[:, None]
WORDS, Y = np.array(list("abcd"))[CODES], X[:, 0] + RNG.normal(size=300)


def exact(errors, n=150):
    return stats.beta.ppf(0.95, errors + 1, n - errors)


def gambled(losses, delta):
    """The bound, one candidate and one loss at a time."""
    m, normal = len(losses), stats.norm
    u = np.arange(1, 2000) / 2000
    wealth, squares, alive = delta + 0 * u, 10 * (0.025 + (u - 1 / 9) ** 2), u > 0
    for t, loss in enumerate(losses):
        w = np.clip(wealth, 1e-12, 1 - 1e-16)
        bet = normal.pdf(normal.ppf(w)) / w / np.sqrt((m - t) * squares / (10 + t))
        wealth = wealth * (1 + np.minimum(bet, 0.95 / (1 - u)) * (u - loss))
        squares, alive = squares + (u - loss) ** 2, alive & (wealth < 1)
    return u[alive].max(initial=0) + 1 / 2000


def test_the_betting_bound_by_a_plain_loop(rng):
    t = np.arange(200)
    known = br.pac_bayes.betting_bound([t % 10 / 40, t % 7 == 3, np.ones(200)])
    assert known == pytest.approx([0.129, 0.1975, 1.0])
    for losses in (rng.beta(0.3, 3, 60), np.sort(rng.random(60)), rng.random(1)):
        assert br.pac_bayes.betting_bound(losses, 0.2) == pytest.approx(gambled(losses, 0.2))


@pytest.mark.slow
@pytest.mark.parametrize("rounds", [10_000, 12])
def test_betting_fails_at_about_its_rate_also_with_bets_kept_for_a_while(rounds, rng, monkeypatch):
    monkeypatch.setattr(betting, "_MOST_ROUNDS", rounds)
    monkeypatch.setattr(betting, "_CANDIDATES", 100)
    failures = np.sum(br.pac_bayes.betting_bound(rng.random((1000, 60)) < 0.3, 0.2) < 0.3)
    assert 100 < failures <= stats.binom.isf(1e-3, 1000, 0.2)


def test_many_rows_bring_betting_near_the_normal_limit(rng):
    losses = rng.beta(1, 30, 40_000)
    gap = br.pac_bayes.betting_bound(losses) - losses.mean()
    assert 1 < gap / stats.sem(losses) < 3


@pytest.mark.slow
def test_sorted_rows_are_shuffled_first(rng):
    y, zero = np.sort(np.abs(Y - X[:, 0])), lambda X: 0 * X[:, 0]
    found = br.certify_held_out(zero, X, y, loss=CLIPPED, rng=4)
    losses = np.minimum(y**2 / 9, 1)
    shuffled = 9 * br.pac_bayes.betting_bound([rng.permutation(losses) for _ in range(30)])
    assert found.bound == pytest.approx(shuffled.mean(), abs=4 * shuffled.std())
    assert found.bound != pytest.approx(9 * gambled(losses, 0.05), rel=0.05)
    hoeffding = 9 * br.pac_bayes.kl_inverse(losses.mean(), np.log(20) / len(y))
    assert found.bound < hoeffding
    assert {"train_loss", "kl"}.isdisjoint(found.to_dict())


@pytest.mark.parametrize("labels", [WORDS, CODES, CODES > 1, pd.Series(WORDS, dtype="category")])
def test_a_forest_of_any_classes(labels):
    forest = RandomForestClassifier(5, random_state=0).fit(X[:150], labels[:150])
    found = br.certify_held_out(forest, X[150:], labels[150:], loss=ZERO_ONE)
    assert found.bound == pytest.approx(exact(150 * (1 - forest.score(X[150:], labels[150:]))))
    assert found.assumes_unseen
    assert "rests on your word" in repr(found)


def test_a_pipeline_gets_its_frame_with_text_and_gaps():
    frame = pd.DataFrame({"x": np.where(CODES == 0, np.nan, X[:, 0]), "kind": WORDS})
    steps = make_column_transformer((SimpleImputer(), ["x"]), (OneHotEncoder(), ["kind"]))
    model = make_pipeline(steps, LinearRegression()).fit(frame[:150], Y[:150])
    found = br.certify_held_out(model, frame[150:], pd.Series(Y)[150:], loss=CLIPPED)
    errors = (model.predict(frame[150:]) - Y[150:]) ** 2
    assert found.test_loss == pytest.approx(np.minimum(errors, 9).mean())
    with pytest.raises(br.InputError, match="another order"):
        br.certify_held_out(model, frame[150:], pd.Series(Y)[:149:-1], loss=CLIPPED)


@pytest.mark.parametrize("labels", [WORDS, CODES > 1, np.where(CODES > 1, 2, 1)])
def test_our_classifiers_are_checked_for_their_rows(labels):
    fit = br.LDA().fit(X[:150], labels[:150])
    found = br.certify_held_out(fit, X[150:], labels[150:], loss=ZERO_ONE)
    assert found.bound == pytest.approx(exact(np.sum(fit.classify(X[150:]) != labels[150:])))
    assert not found.assumes_unseen
    with pytest.raises(br.InputError, match="voids the bound"):
        br.certify_held_out(fit, X[100:], labels[100:], loss=ZERO_ONE)


def test_our_regressor_is_checked_inside_a_pipeline():
    model = make_pipeline(StandardScaler(), br.BayesRidgeRegressor()).fit(X[:150], Y[:150])
    assert br.certify_held_out(model, X[150:], Y[150:], loss=CLIPPED).assumes_unseen
    with pytest.raises(br.InputError, match="voids the bound"):
        br.certify_held_out(model, X, Y, loss=CLIPPED)


def test_a_function_may_give_a_score_for_signed_labels():
    signs = np.where(CODES > 1, 1, -1)[:150]
    found = br.certify_held_out(lambda X: X[:, 0] - 1.5, X[:150], signs, loss=ZERO_ONE)
    assert found.bound == pytest.approx(exact(np.sum((X[:150, 0] > 1.5) != (signs > 0))))


@pytest.mark.parametrize(
    ("predictor", "y", "words"),
    [
        (lambda X: 1 * (X[:, 0] > 1), np.where(CODES > 1, 1, -1), "write both alike"),
        (lambda X: 1 / (1 + np.exp(-X[:, 0])), CODES > 1, "probabilities into labels"),
        (lambda X: CODES, WORDS, "write both alike"),
        (lambda X: np.eye(4)[CODES], CODES, "label of the largest"),
        (lambda X: np.where(CODES, CODES, np.nan), CODES, "missing values"),
        (RandomForestClassifier(), CODES, "not fitted"),
        (br.LDA(), CODES, "result of learner.fit"),
        (CODES, CODES, "function of X"),
    ],
)
def test_what_would_give_a_wrong_count_is_refused(predictor, y, words):
    with pytest.raises(br.InputError, match=words):
        br.certify_held_out(predictor, X, y, loss=ZERO_ONE)


def test_a_class_that_the_rows_lack_is_no_score():
    y = np.where(X[:150, 0] > 1, 1, -1)
    found = br.certify_held_out(lambda X: np.where(X[:, 0] > 3, 2, y), X[:150], y, loss=ZERO_ONE)
    assert found.bound == pytest.approx(exact(np.sum(X[:150, 0] > 3)))


def test_a_fits_method_is_checked_as_the_fit_is():
    with pytest.raises(br.InputError, match="voids the bound"):
        br.certify_held_out(br.Ridge(1.0).fit(X, Y).predict, X, Y, loss=CLIPPED)


def test_a_tables_predictor_takes_new_frames_and_doubts_far_values():
    table = pd.DataFrame({"x": X[:, 0], "kind": WORDS, "y": Y})
    predictor, new = br.certify_table(table[:150], "y").predictor, table[150:]
    errors = np.minimum((br.predict_table(predictor, new)["mean"] - new.y) ** 2, 9)
    found = br.certify_held_out(predictor, new, new.y, loss=CLIPPED)
    assert found.test_loss == pytest.approx(errors.mean())
    with pytest.warns(br.BayesRidgeWarning, match="far outside"):
        br.predict_table(predictor, new.assign(x=1e3))
