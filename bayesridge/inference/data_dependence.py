"""Whether ``build`` takes more than rows from the data, such as a prior's scale or a centre.

It is built on several other data sets. That is no proof, and numbers that were taken from the rows
outside ``build`` are not noticed.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.errors import InputError, ignoring
from bayesridge.inference.built_model import Build, BuiltModel, GivenRows, is_whole_column
from bayesridge.inference.user_code import UserCodeError
from bayesridge.posterior.conditional import CLASSES, Conditional
from bayesridge.posterior.model import Parameters

_COMPARED_ROWS = 50
SIZES = "the number of its parameters, as when it counts the groups"


def taken_from_data(model: BuiltModel, *, priors: bool = True, codes: bool = True) -> str | None:
    """Return what changes if the model is built on other data, in words, or None if nothing does.

    With ``codes``, the other data have other whole numbers too, and so other groups.
    """
    probes = model.graph.probes
    X, y = model.X[:_COMPARED_ROWS], model.y[:_COMPARED_ROWS]
    log_priors = model.graph.log_priors(probes | model.data) if priors else {}
    log_likelihood = model._given(probes, X).raw_log_prob(y)
    for other in _on_other_data(model, codes):
        if _shapes(other) != _shapes(model):
            if codes:
                return SIZES
            continue
        theirs = other.graph.log_priors(probes | other.data) if priors else {}
        changed = [name for name in log_priors if not _same(log_priors[name], theirs[name])]
        if changed:
            return f"the prior of {', '.join(changed)}"
        try:
            is_same = _same(log_likelihood, other._given(probes, X).raw_log_prob(y))
        except (InputError, IndexError, ValueError):
            is_same = False
        if not is_same:
            return "a constant in its likelihood, such as a centre or a scale"
    return None


def _on_other_data(model: BuiltModel, codes: bool) -> Iterator[BuiltModel]:
    """Yield the model on as many other rows, whose moments and ranges differ."""
    X, y, whole = model.X, model.y, is_whole_column(model.X)
    # These rows are all possible ones, so every build accepts them.
    picks = (len(y) * np.random.default_rng(0).random(len(y)) ** 3).astype(int)
    tables = [(X[picks], y[picks])]
    moved = np.where(whole, X, 1.7 * X + 0.3 * X.std(axis=0))
    tables += [(moved, y)]
    # These change which column goes with y, and with what sign.
    turned = X.copy()
    turned[:, ~whole] = np.roll(X[:, ~whole], 1, axis=1)
    tables += [
        (turned, y),
        (X, y.max() + y.min() - y),
        (X, np.random.default_rng(0).permutation(y)),
    ]
    if model.support != CLASSES:
        tables += [(X, 2 * y + np.arange(len(y)) % 3)]
    if codes and whole.any():
        tables += [(np.where(whole, 2 * X + 1, X), y)]
    for inputs, targets in tables:
        try:
            with ignoring(Warning):
                other = BuiltModel(model.build, inputs, targets)
        except UserCodeError:
            continue
        yield other


def _shapes(model: BuiltModel) -> dict[str, tuple[int, ...]]:
    return {name: axes.shape for name, axes in model.graph.layout.items()}


def _same(first: Array, second: Array) -> bool:
    return first.shape == second.shape and np.allclose(first, second, 1e-9, 1e-12, equal_nan=True)


def built_without_targets(build: Build, X: Array) -> BuiltModel:
    """Return the model on inputs alone. It observes targets that it has simulated itself."""
    first = BuiltModel(build, X, np.arange(len(X)) % 2.0)
    first.check_predicts()
    probe = {name: values[:1] for name, values in first.graph.probes.items()}
    try:
        y = first._given(probe, X).simulate(np.random.default_rng(0))[:, 0]
    except InputError:
        return first
    return BuiltModel(build, X, y) if np.isfinite(y).all() else first


@dataclass(frozen=True)
class Unbuilt(GivenRows):
    """A function ``build`` whose training rows are unknown, so it is built on the new ones."""

    build: Build

    def _given(self, theta: Parameters, X: Array) -> Conditional:
        # With a single row, PyMC could not tell the rows from a constant.
        model = built_without_targets(self.build, np.tile(X, (8, 1)) if len(X) < 8 else X)
        drawn = {name: theta[name].shape[1:] for name in _shapes(model) if name in theta}
        taken = taken_from_data(model, priors=False) if drawn == _shapes(model) else None
        fix = "Give from_draws the training rows too, as `X=` and `y=`."
        if drawn != _shapes(model):
            raise InputError(
                f"On these rows the model has the parameters {_shapes(model)}, but the draws have "
                f"{drawn}. {fix}"
            )
        if taken:
            raise InputError(f"The model takes from its rows {taken}. {fix}")
        return model._given(theta, X)
