"""Predict the rows of a table from a fit."""

import numpy as np
import pandas as pd

from bayesridge._base import checks
from bayesridge._base.arrays import Array
from bayesridge._base.text import show
from bayesridge.errors import InputError, warn
from bayesridge.posterior.classifier import LinearClassifier
from bayesridge.posterior.coefficients import CoefficientPosterior, training_rows
from bayesridge.posterior.misfit import warn_of_misfit
from bayesridge.posterior.protocols import unwrapped
from bayesridge.tables.encode.describe import name_rows
from bayesridge.tables.encode.encoding import FEW_ROWS, Encoding
from bayesridge.tables.frame import Table

# A new value is doubted if it lies this many training ranges beyond the training values.
_FAR = 10


def predict_table(
    posterior: CoefficientPosterior | LinearClassifier, table: Table, *, level: float = 0.9
) -> pd.DataFrame:
    """Predict every row of a table, with intervals for the mean and for a new observation.

    A row with a missing cell or an unseen category gets NaN. Both draw a warning, as does a value
    far outside the training range. A certified predictor takes an unseen category for the baseline,
    which its bound covers.

    Parameters
    ----------
    posterior : CoefficientPosterior, or a linear classifier
        The fit of one data set: ``fit_table(...)``, or ``certify_table(...).predictor``.
    table : DataFrame or path
        The rows to predict. Columns are matched by name, and other columns are ignored. A file is
        read as the fit's own file was, which `read_table` alone cannot do.
    level : float
        The probability of each interval.

    Returns
    -------
    DataFrame
        A row for every row of ``table``. The columns are ``mean``, its interval ``mean_lower`` to
        ``mean_upper``, the interval ``lower`` to ``upper`` for a new observation (NaN if the
        posterior has no noise level), and a ``note``. A certified predictor has no intervals, and a
        classifier has the columns ``class`` and ``note``.

    Notes
    -----
    A value is far outside the training range if it is ten such ranges beyond it. The fit decides
    how a file is read, unless an option of the command overrides it:

    - The header is the line that names the fit's columns. Categories are read as text, so ``1.1``
      and ``1.10`` stay apart.
    - The fit's missing codes apply, and its code page if neither file is Unicode. So does its
      decimal mark, unless the new file's numbers or separator show the other.
    - Percentages are converted between text and xlsx. Against plain numbers, xls or another
      currency they are taken as they stand. Both draw a warning.
    - Rows of empty cells and totals are kept. Blank lines, notes and units are skipped.

    A fit of format 1 decides only the header, the categories and the rows.
    """
    checks.probability("level", level)
    posterior = unwrapped(posterior)
    encoding = encoding_of(posterior)
    encoded = encoding.apply(table)
    if encoding.formula and encoding.formula.transforms_target:
        warn(
            f"These are predictions of {encoding.target}. Undoing a rising transform gives the "
            "intervals and the median on the column's own scale, but not its mean."
        )
    warn_of_misfit(getattr(posterior, "misfit", ""))
    for sentence in encoded.notices:
        warn(sentence)
    rows = encoded.X.to_numpy()[encoded.complete]
    if isinstance(posterior, LinearClassifier):
        labels = np.full(len(encoded.X), None)
        labels[encoded.complete] = posterior.classify(rows).tolist() if len(rows) else []
        result = pd.DataFrame({"class": pd.array(labels.tolist())}, index=encoded.X.index)
    else:
        names = ["mean", "mean_lower", "mean_upper", "lower", "upper"]
        values = np.full((len(encoded.X), len(names)), np.nan)
        if len(rows):
            parts = _with_intervals(posterior, rows, level)
            values[encoded.complete, : len(parts)] = np.column_stack(parts)
        result = pd.DataFrame(values, index=encoded.X.index, columns=names)
    stand_in = ", predicted as the baseline" if encoding.unseen_as_baseline else ""
    notes = {
        "the formula has no value": encoded.undefined & ~encoded.complete,
        f"unseen category{stand_in}": encoded.unseen,
        "missing cell": ~encoded.complete,
        "far outside the training range": _far_outside(posterior, encoded.X),
    }
    return result.assign(note=np.select(list(notes.values()), list(notes), ""))


def _with_intervals(posterior: CoefficientPosterior, rows: Array, level: float) -> list[Array]:
    predictive = posterior.predict(rows)
    if posterior.certificate is not None:
        return [predictive.mean]
    observed = () if predictive.noise_variance is None else predictive.interval(level)
    return [predictive.mean, *predictive.interval(level, noise=False), *observed]


def _far_outside(posterior: CoefficientPosterior | LinearClassifier, X: pd.DataFrame) -> Array:
    """Return which rows lie so far from the training rows that their unit is in doubt, and warn."""
    rows = training_rows(posterior)
    ranges = encoding_of(posterior).ranges
    if ranges:
        low, high = np.transpose(ranges)
    elif rows is not None and len(rows.X) >= FEW_ROWS:
        low, high = rows.X.min(axis=0), rows.X.max(axis=0)
    else:
        return np.zeros(len(X), bool)
    reach = np.where(high > low, _FAR * (high - low), np.inf)
    far = (X.to_numpy() < low - reach) | (X.to_numpy() > high + reach)
    for j in np.flatnonzero(far.any(axis=0)):
        warn(
            f"Column {X.columns[j]!r} lies far outside its training range, {show(low[j])} to "
            f"{show(high[j])}, in {name_rows(X.index, far[:, j])}. Check its unit."
        )
    return np.asarray(far.any(axis=1))


def encoding_of(posterior: CoefficientPosterior | LinearClassifier) -> Encoding:
    """Return a posterior's encoding, or else one with a column of numbers for each feature."""
    single = isinstance(posterior, CoefficientPosterior) and posterior.mean.ndim == 1
    if not (single or isinstance(posterior, LinearClassifier)):
        raise InputError(
            "Pass one data set's posterior over coefficients, such as the result of fit_table, or "
            "the predictor of certify_table."
        )
    return posterior.encoding or Encoding("", dict.fromkeys(posterior._columns.inputs), {})
