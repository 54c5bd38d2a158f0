"""What the classifiers share: checked training data, and the settings of a penalty."""

from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array
from bayesridge._base.data import Columns, Rows, design_matrix
from bayesridge._base.labels import check_rows, index_of, rows_of
from bayesridge._base.provenance import Provenance, provenance_of
from bayesridge.errors import InputError, warn


@dataclass(frozen=True)
class Penalised:
    """The settings of a linear classifier that has an L2 penalty."""

    penalty: float
    _: KW_ONLY
    intercept: bool = False

    def __post_init__(self) -> None:
        checks.positive("penalty", self.penalty, zero=True)


@dataclass(frozen=True, eq=False)
class Labelled:
    """Checked inputs X (n, d), and each row's ``index`` (n,) into the sorted ``classes``."""

    X: Array
    index: Array
    classes: Array
    columns: Columns

    @classmethod
    def of(cls, X: ArrayLike, labels: ArrayLike, intercept: bool = False) -> Self:
        design = design_matrix(X)
        if design.ndim > 2:
            raise InputError(
                f"X has shape {design.shape}, but a classifier fits one data set, (rows, columns). "
                "Loop over the replicates."
            )
        check_labels(labels, len(design))
        check_rows(X=index_of(X, -2), y=rows_of(labels))
        classes, index = np.unique(np.ravel(labels), return_inverse=True)
        if len(classes) < 2:
            raise InputError(f"Every label is {classes[0]}. Pass rows of at least two classes.")
        if classes.dtype.kind == "f" and len(classes) > max(2, len(index) / 2):
            warn(
                f"The {len(index)} labels take {len(classes)} values, and each is taken as a "
                "class. For a measured quantity, use a regression learner."
            )
        columns = Columns.of(X, design.shape[1], checks.flag("intercept", intercept))
        return cls(design, index, classes, columns)

    @property
    def provenance(self) -> Provenance:
        """The record of these rows, which a fitted classifier keeps."""
        return provenance_of(Rows(self.X, 2.0 * self.index - 1, None, self.columns))


def check_labels(labels: ArrayLike, n: int) -> None:
    # As objects, because NumPy would turn a NaN or a number among text into text.
    values = np.asarray(labels, dtype=object)
    if values.shape not in ((n,), (n, 1)):
        raise InputError(
            f"labels has shape {values.shape}, but X has {n} rows. Pass one label for each row."
        )
    try:
        distinct = sorted(set(values.flat))
        usable = all(label is not None and label == label for label in distinct)
    except TypeError:
        usable = False
    if not usable or np.ma.is_masked(labels):
        raise InputError(
            "labels has missing values, or types that cannot be sorted together. "
            "Drop the rows without a label, and give all labels one type."
        )


def centred(X: Array) -> tuple[Array, Array]:
    """Return the column means, and X with them subtracted."""
    # Measured from the first row, a constant column is exactly 0 and cannot pass for a feature.
    shifted = X - X[0]
    mean = shifted.mean(axis=0)
    return X[0] + mean, shifted - mean
