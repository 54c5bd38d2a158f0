"""Guarantees for scikit-learn's own models: two classifiers of digits, and two regressions."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_diabetes, load_digits
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import bayesridge as br


def main():
    figure, (left, right) = plt.subplots(1, 2, figsize=(11, 3), layout="constrained")
    X, X_test, y, y_test = train_test_split(
        *load_digits(return_X_y=True), test_size=0.5, random_state=0
    )
    models = {
        "random forest": RandomForestClassifier(random_state=0),
        "scaled SVM": make_pipeline(StandardScaler(), SVC()),
    }
    # Each gets half of delta, so that the better one may be picked.
    settings = {"loss": br.losses.ZeroOne(), "delta": 0.025}
    digits = {
        name: br.certify_held_out(model.fit(X, y), X_test, y_test, **settings)
        for name, model in models.items()
    }
    X, X_test, y, y_test = train_test_split(
        *load_diabetes(return_X_y=True), train_size=1 / 3, random_state=0
    )
    models = {
        "boosted trees": GradientBoostingRegressor(max_depth=1, random_state=0),
        "ridge": RidgeCV(),
    }
    # The clipping level comes from the training rows alone.
    loss = br.losses.ClippedSquared(1000 * round(4 * np.var(y) / 1000))
    diabetes = {
        name: br.certify_held_out(model.fit(X, y), X_test, y_test, loss=loss, delta=0.025)
        for name, model in models.items()
    }
    print(*digits.values(), *diabetes.values(), sep="\n")
    br.plots.bounds(digits, ax=left).set_xlabel("share of digits misread")
    br.plots.bounds(diabetes, ax=right).set_xlabel("clipped squared error on diabetes")
    figure.savefig("bound_scikit_learn.png")
    return digits, diabetes


if __name__ == "__main__":
    main()
