"""Which labellings of a set of points half-spaces can produce, by linear programming."""

from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array
from bayesridge._base.data import design_matrix, targets
from bayesridge.errors import InputError
from bayesridge.losses import ZeroOne

_MOST_POINTS = 12


def separating_plane(
    points: ArrayLike, labels: ArrayLike, *, intercept: bool = True
) -> Array | None:
    """Find a plane that has the points of each label on their own side.

    A gap below about 1e-9 of a column's range counts as none.

    Parameters
    ----------
    points : (n, d) array
        The points to separate.
    labels : (n,) array
        The label of each point, -1 or +1.
    intercept : bool
        Whether the plane may miss the origin.

    Returns
    -------
    array or None
        Coefficients w, any intercept first, with label x'w > 0 at every point. It is None if there
        are none.

    Examples
    --------
    >>> separating_plane([[0], [1], [2]], [1, -1, 1]) is None
    True
    """
    from scipy.optimize import linprog

    design, to_coef = _scaled(points, intercept)
    signs = targets(labels, points, "labels")
    ZeroOne().check_targets(signs)
    if signs.ndim > 1:
        raise InputError(f"labels has shape {signs.shape}. Pass one label for each point.")
    signed = signs[:, None] * design
    # The widest margin within a box always exists, so the solver never has to prove infeasibility.
    found = linprog(
        np.r_[np.zeros(design.shape[1]), -1.0],
        A_ub=np.column_stack([-signed, np.ones(len(signed))]),
        b_ub=np.zeros(len(signed)),
        bounds=(-1, 1),
        options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    )
    coef = found.x[:-1]
    return np.asarray(to_coef @ coef) if np.min(signed @ coef) > 1e-10 else None


def shatters(points: ArrayLike, *, intercept: bool = True) -> bool:
    """Return whether half-spaces can give the points each of their 2^n labellings.

    Parameters
    ----------
    points : (n, d) array
        At most 12 points, since the labellings are tried one by one.
    intercept : bool
        Whether the plane may miss the origin.

    Returns
    -------
    bool
        True if every labelling has a `separating_plane`.

    Examples
    --------
    >>> shatters([[0, 0], [1, 0], [0, 1]]), shatters([[0, 0], [1, 0], [0, 1], [1, 1]])
    (True, False)
    """
    n = len(_scaled(points, intercept)[0])
    if n > _MOST_POINTS:
        raise InputError(
            f"{n} points have 2^{n} labellings, too many to try. Pass at most {_MOST_POINTS}."
        )
    # Negating w negates every label, so the first may be fixed.
    return all(
        separating_plane(points, (1, *rest), intercept=intercept) is not None
        for rest in product((1, -1), repeat=n - 1)
    )


def half_space_dimension(n_features: int, *, intercept: bool = True) -> int:
    """Return the VC dimension of half-spaces.

    Parameters
    ----------
    n_features : int
        The dimension of the space.
    intercept : bool
        Whether the plane may miss the origin.

    Returns
    -------
    int
        The dimension ``n_features``, plus 1 with an intercept.
    """
    return checks.count("n_features", n_features) + bool(intercept)


def _scaled(points: ArrayLike, intercept: bool) -> tuple[Array, Array]:
    """Return a design with columns of unit size, and the map back to the points' coefficients."""
    X = design_matrix(points, "points")
    if X.ndim > 2:
        raise InputError(f"points has shape {X.shape}. Pass one set of points, (n, d).")
    centre = X[0] if intercept else np.zeros_like(X[0])
    size = np.abs(X - centre).max(axis=0)
    size = np.where(size > 0, size, 1.0)
    if not intercept:
        return X / size, np.diag(1 / size)
    to_coef = np.diag(np.r_[1.0, 1 / size])
    to_coef[0, 1:] = -centre / size
    return np.column_stack([np.ones(len(X)), (X - centre) / size]), to_coef
