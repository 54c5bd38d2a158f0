"""A user's own PyMC model, as a posterior that the evaluators can score.

The evaluators take y to arise from the linear predictor x'w. So w and any noise sd are read from
the model's own likelihood, whatever its variables are called, and a likelihood of any other form is
refused.
"""

import runpy
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._base.data import Columns, Rows
from bayesridge._base.files import PathLike
from bayesridge._base.provenance import provenance_of
from bayesridge.draws.base import Draws, equally_weighted
from bayesridge.draws.linear import AS_SAMPLED, LinearDraws, linear_parameters
from bayesridge.draws.top_level import top_level_stats
from bayesridge.errors import InputError
from bayesridge.inference import backend
from bayesridge.inference.compilation import PyMCModel
from bayesridge.inference.families import WANTED, Observation, observation_in
from bayesridge.inference.graphs import function_of, parameters_of
from bayesridge.posterior.likelihoods import Bernoulli
from bayesridge.posterior.model import LinearModel

Build: TypeAlias = Callable[[Array, Array], PyMCModel]


def load_model(path: PathLike) -> Build:
    """Run a Python file, and return the PyMC model builder that it defines.

    Parameters
    ----------
    path : str or Path
        A file that defines ``build(X, y) -> pm.Model``. All of its code runs.

    Returns
    -------
    callable
        The function ``build``, for `NUTS`.
    """
    return load_function(path, "build", "(X, y), a function that returns a pm.Model")  # type: ignore[no-any-return]


def load_function(path: PathLike, name: str, signature: str) -> Any:
    """Run a Python file, and return its function of this name."""
    if not Path(path).is_file():
        raise InputError(f"Cannot read {path}: there is no such file.")
    backend.import_pymc()
    with blaming(str(path)):
        function = runpy.run_path(str(path), run_name="user_model").get(name)
    if not callable(function):
        raise InputError(f"{path} must define {name}{signature}.")
    return function


@contextmanager
def blaming(file: str) -> Iterator[None]:
    """Report an error in the user's code as bad input, with its line in ``file``."""
    try:
        yield
    except Exception as error:
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
        where = f"{file}, line {lines[-1]}" if lines else file
        raise InputError(f"The model failed in {where}: {type(error).__name__}: {error}") from error


def build_user_model(build: Build, rows: Rows) -> tuple[PyMCModel, Callable[[Draws], Draws]]:
    """Return the user's PyMC model of these rows, and the reader of its traces."""
    if rows.weights is not None:
        raise InputError("build(X, y) takes no weights. Leave them out, or use a conjugate model.")
    model = _built(build, rows)
    found = observation_in(model)
    if found.likelihood == Bernoulli() and found.y.min() < 0:
        # PyMC takes only the labels 0 and 1.
        model = _built(build, replace(rows, y=found.likelihood.coded(rows.y)))
        found = observation_in(model)
    rows = replace(rows, y=found.likelihood.coded(rows.y))
    if found.y.shape != rows.y.shape or not np.allclose(found.y, rows.y, rtol=1e-6, atol=0):
        raise InputError(
            f"{WANTED}, but the model observes something else. Transform y beforehand."
        )
    return model, partial(_read, model, found, rows)


def _built(build: Build, rows: Rows) -> Any:
    pm = backend.import_pymc()
    with blaming(getattr(getattr(build, "__code__", None), "co_filename", "build")):
        model = build(rows.X.copy(), rows.y.copy())
    if not isinstance(model, pm.Model):
        raise InputError(
            f"build(X, y) must return a pm.Model, but returned {type(model).__name__}."
        )
    return model


def _read(model: PyMCModel, observation: Observation, rows: Rows, draws: Draws) -> LinearDraws:
    draws = equally_weighted(draws)
    free, stats = parameters_of(model, draws), draws.sample_stats
    values = [free[rv.name].astype(rv.dtype) for rv in model.free_RVs]
    for columns, read in _readings(draws.variables | free, rows):
        found = _linear_draws(observation.at, values, columns.design(rows.X), read)
        if found is None:
            continue
        coef, noise_sd = found
        log_priors = _log_priors(model, values)
        if log_priors:
            stats = stats | top_level_stats(log_priors, free, coef, noise_sd)
        others = _other_parameters(free, coef, noise_sd, columns.intercept)
        return LinearDraws(
            linear_parameters(coef, noise_sd, others),
            model=LinearModel(columns, observation.likelihood),
            sample_stats=stats,
            rows=replace(rows, columns=columns),
            provenance=provenance_of(rows),
        )
    raise InputError(
        f"{WANTED}, and this model's predictor is not linear in the columns of X. (If they are "
        "collinear or outnumber the rows, name the coefficients 'w' and any intercept 'intercept'.)"
    )


def _log_priors(model: PyMCModel, values: list[Array]) -> dict[str, Array]:
    """Return each variable's log prior at each draw, unless a potential could be a part of it."""
    from pytensor.graph.replace import clone_replace, vectorize_graph
    from pytensor.tensor import tensor

    if model.potentials:
        return {}
    pm, free = backend.import_pymc(), model.free_RVs
    draws = {rv: tensor(dtype=rv.dtype, shape=(None, None, *rv.type.shape)) for rv in free}
    # The fit stands without it, and an exotic prior may have no form for many draws at once.
    with suppress(Exception), backend.quiet(), np.errstate(all="ignore"):
        points = [rv.type() for rv in free]
        terms = [pm.logp(rv, rv, warn_rvs=False) for rv in free]
        plain = clone_replace(terms, dict(zip(free, points, strict=True)))
        batched = vectorize_graph(plain, dict(zip(points, draws.values(), strict=True)))
        function = function_of(list(draws.values()), batched, mode="FAST_COMPILE")
        found, shape = function(*values), values[0].shape[:2]
        # A flat prior's term has no axes for the draws.
        return {
            rv.name: np.broadcast_to(term, shape + term.shape[2:])
            for rv, term in zip(free, found, strict=True)
        }
    return {}


def _other_parameters(
    free: dict[str, Array], coef: Array, noise_sd: Array | None, intercept: bool
) -> dict[str, Array]:
    """Return the parameters that the coefficients and the noise sd do not already hold."""
    slopes = coef[..., intercept:] if "intercept" in free else coef
    ours, others = {"w": slopes, "noise_sd": noise_sd, "intercept": coef[..., 0]}, {}
    for name, values in free.items():
        own = ours.get(name)
        if own is None:
            others[name] = values
        elif values.size != own.size or not np.allclose(values.ravel(), own.ravel(), 1e-6, 0):
            others[name + AS_SAMPLED] = values
    return others


Reading: TypeAlias = Callable[[tuple[int, ...], Array], Array]


def _readings(variables: dict[str, Array], rows: Rows) -> Iterator[tuple[Columns, Reading]]:
    """Yield the ways to get a draw's coefficients: by their names, or from its fitted values."""
    n, d = rows.X.shape
    parts = [variables[name] for name in ("intercept", "w") if name in variables]
    if parts:
        named = np.concatenate([part.reshape(*part.shape[:2], -1) for part in parts], axis=-1)
        if named.shape[-1] in (d, d + 1):
            yield replace(rows.columns, intercept=named.shape[-1] > d), lambda i, _: named[i]
    for intercept in (False, True):
        columns = replace(rows.columns, intercept=intercept)
        design = columns.design(rows.X)
        norms = np.maximum(np.linalg.norm(design, axis=0), 1e-300)
        if n > design.shape[1] == np.linalg.matrix_rank(design / norms):
            inverse = np.linalg.pinv(design / norms) / norms[:, None]
            yield columns, lambda _, mean, inverse=inverse: inverse @ mean  # type: ignore[misc]


def _linear_draws(
    parameters: Callable[..., list[Array]], free: list[Array], design: Array, read: Reading
) -> tuple[Array, Array | None] | None:
    """Return the coefficients and noise sds, or None unless they reproduce every draw's x'w."""
    shape = free[0].shape[:2]
    coef, noise_sd = np.empty((*shape, design.shape[1])), np.empty(shape)
    for index in np.ndindex(shape):
        mean, *noise = parameters(*(values[index] for values in free))
        sd = noise[0] if noise else np.ones(1)
        if np.ptp(sd) > 0:
            raise InputError(f"{WANTED}, but this model's sd differs between the rows.")
        if mean.size not in (1, len(design)):
            return None
        mean = np.broadcast_to(mean.ravel(), len(design))
        coef[index], noise_sd[index] = read(index, mean), sd.flat[0]
        tolerance = 1e-6 * sd.flat[0] + 1e-10 * np.abs(mean).max()
        if not np.abs(design @ coef[index] - mean).max() <= tolerance < np.inf:
            return None
    if not noise:
        return coef, None
    return coef, noise_sd if np.ptp(noise_sd) > 0 else np.asarray(noise_sd.flat[0])
