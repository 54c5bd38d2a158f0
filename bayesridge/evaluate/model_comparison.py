"""Several fits of the same targets, compared by leave-one-out and by evidence."""

from collections.abc import Mapping
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._base.data import Rows
from bayesridge._base.text import listed
from bayesridge.errors import InputError, field, warn
from bayesridge.evaluate.left_out import is_of_a_glm, left_out
from bayesridge.inference.exact.fit import ExactFit
from bayesridge.learners.exact.base import ExactPosterior
from bayesridge.learners.exact.conjugate import improper_parts
from bayesridge.learners.gaussian_process import GaussianProcessPosterior
from bayesridge.posterior.coefficients import tempering_of, training_rows
from bayesridge.posterior.likelihoods.gaussian import GAUSSIAN
from bayesridge.posterior.protocols import unwrapped

if TYPE_CHECKING:
    import pandas as pd


def compare_models(fits: Mapping[str, Any]) -> "pd.DataFrame":
    """Rank fits of the same rows by how well each predicts a row that is left out.

    A penalty that `EmpiricalBayes` chose is held fixed, so its leave-one-out score and its
    evidence are both a little optimistic.

    Parameters
    ----------
    fits : dict
        Fits by name: conjugate, hierarchical, sparse, Gaussian process, of a `GLM`, or from
        `fit_table`. Their features may differ, but their targets and weights must be the same, in
        one order. With a fit of `Exact` among them, they are ranked by their evidence alone.

    Returns
    -------
    DataFrame
        A row for each fit, the best first. ``elpd`` is the summed log density of each row given the
        others. ``elpd_diff`` is that less the best fit's, and ``diff_se`` its paired standard
        error, which is too small for under about 100 rows. ``log_evidence`` is NaN, with a warning,
        unless the fits are untempered and have the same flat or improper priors. A `GLM` has none.

    Examples
    --------
    >>> import bayesridge as br
    >>> X, y = [[1], [2], [3]], [1, 3, 2]
    >>> fits = {f"sd {sd}": br.KnownNoiseModel(br.Prior(sd), 1.0).fit(X, y) for sd in (0.1, 1)}
    >>> compare_models(fits).index.tolist()
    ['sd 1', 'sd 0.1']
    """
    import pandas as pd

    if not isinstance(fits, Mapping) or len(fits) < 2:
        raise InputError("Pass a dict of at least two fits, as in {'small': fit, 'large': other}.")
    if any(isinstance(fit, ExactFit) for fit in fits.values()):
        return _by_evidence(fits)
    exact: dict[str, Any] = {name: unwrapped(fit) for name, fit in fits.items()}
    first, scores = next(iter(exact)), {}
    for name, fit in exact.items():
        with field(str(name)):
            rows = _rows(fit)
            _check_same(rows, _rows(exact[first]), first)
            _check_support(fit, exact[first], first)
            each_row = left_out(fit).log_density if is_of_a_glm(fit) else fit.loo()
            scores[name] = each_row[rows.precisions > 0]
    _check_same_rows(fits)
    each = pd.DataFrame(scores).dropna()
    lone = len(scores[first]) - len(each)
    if lone:
        warn(f"Rows that some fit cannot predict from the others are left out of all: {lone}.")
    gaps = each.sub(each[each.sum().idxmax()], axis="index")
    table = pd.DataFrame(
        {
            "elpd": each.sum(),
            "elpd_diff": gaps.sum(),
            "diff_se": gaps.std() * np.sqrt(len(gaps)),
            "log_evidence": pd.Series(_evidences(exact)),
        }
    )
    return table.sort_values("elpd", ascending=False, kind="stable").rename_axis("model")


def _by_evidence(fits: Mapping[str, Any]) -> "pd.DataFrame":
    """Rank fits by their evidence alone, since a PyMC model has no exact leave-one-out."""
    import pandas as pd

    first = next(iter(fits))
    for name, fit in fits.items():
        with field(str(name)):
            own, theirs = _observed(fit), _observed(fits[first])
            if own.shape != theirs.shape or not np.allclose(own, theirs, rtol=1e-12, atol=0):
                raise InputError(
                    f"It observes other data than {first!r}. A density of log(y) cannot be "
                    "compared with one of y."
                )
            if _is_of_counts(fit) != _is_of_counts(fits[first]):
                raise InputError(
                    f"A probability cannot be compared with a density, as {first!r} is."
                )
    columns = ["elpd", "elpd_diff", "diff_se", "log_evidence"]
    table = pd.DataFrame(np.nan, list(fits), columns)
    lacking = [str(name) for name, fit in fits.items() if _lacks_a_constant(fit)]
    if lacking:
        warn(
            f"The evidences cannot be compared, since that of {listed(lacking)} has an arbitrary "
            "constant. Give every parameter a proper prior, with no potential or tempering."
        )
    else:
        table["log_evidence"] = [fit.log_evidence for fit in fits.values()]
    return table.sort_values("log_evidence", ascending=False, kind="stable").rename_axis("model")


def _observed(fit: Any) -> Array:
    """Return the targets in rising order, since the evidence is the same for any order."""
    if isinstance(fit, ExactFit):
        return np.sort(np.concatenate([np.empty(0), *map(np.ravel, fit._observed.values())]))
    rows = _rows(unwrapped(fit))
    return np.sort(rows.y[rows.precisions > 0])


def _is_of_counts(fit: object) -> bool:
    observed = fit._observed.values() if isinstance(fit, ExactFit) else ()
    return any(values.dtype.kind != "f" for values in observed)


def _lacks_a_constant(fit: Any) -> bool:
    if isinstance(fit, ExactFit):
        return bool(fit._solution.unnormalised)
    fit = unwrapped(fit)
    return is_of_a_glm(fit) or tempering_of(fit) != 1 or any(improper_parts(fit))


def _rows(fit: object) -> Rows:
    if not isinstance(fit, ExactPosterior | GaussianProcessPosterior) and not is_of_a_glm(fit):
        raise InputError(
            f"Leave-one-out needs an exact fit or a GLM's, but got {type(fit).__name__}. For other "
            "draws, give az.compare their to_arviz(log_likelihood=True)."
        )
    rows = fit._rows if isinstance(fit, GaussianProcessPosterior) else training_rows(fit)
    if rows is None or rows.batch:
        raise InputError("This needs the fit of one data set, with its rows. Fit it again.")
    return rows


def _check_same(rows: Rows, other: Rows, name: str) -> None:
    if len(rows.y) != len(other.y):
        raise InputError(
            f"It was fitted on {len(rows.y)} rows, and {name!r} on {len(other.y)}. Fit both on the "
            "rows that are complete in all of their columns."
        )
    if not np.allclose([rows.y, rows.precisions], [other.y, other.precisions], 1e-12, 0):
        raise InputError(
            f"Its targets or weights are not those of {name!r}. Fit both on the same rows in the "
            "same order. A density of log(y) cannot be compared with one of y."
        )


def _check_support(fit: object, other: object, name: str) -> None:
    own, theirs = (getattr(one, "likelihood", GAUSSIAN).support for one in (fit, other))
    if own != theirs:
        raise InputError(
            f"It predicts {own}, and {name!r} predicts {theirs}, so their scores cannot be "
            "compared. Give both the same kind of likelihood."
        )


def _check_same_rows(fits: Mapping[str, Any]) -> None:
    """Refuse fits of a table that dropped different rows, whose targets may still be equal."""
    tables = {name: fit.index for name, fit in fits.items() if hasattr(fit, "dropped_rows")}
    dropped = any(fits[name].dropped_rows for name in tables)
    for (name, rows), (other, theirs) in pairwise(tables.items()):
        if dropped and not rows.equals(theirs):
            raise InputError(
                f"{name!r} and {other!r} were fitted on different rows of the table. Fit both on "
                "the rows that are complete in all of their columns."
            )


def _evidences(fits: Mapping[str, Any]) -> dict[str, float]:
    if any(map(is_of_a_glm, fits.values())):
        return dict.fromkeys(fits, np.nan)
    tempered = any(tempering_of(fit) != 1 for fit in fits.values())
    if tempered or len({improper_parts(fit) for fit in fits.values()}) > 1:
        why = (
            "a tempered fit has none"
            if tempered
            else "flat or improper priors must be the same ones"
        )
        warn(f"The evidences cannot be compared, since {why}. Go by elpd.")
        return dict.fromkeys(fits, np.nan)
    return {name: fit.log_evidence for name, fit in fits.items()}
