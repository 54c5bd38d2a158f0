"""Sparse patterns, colourings and factors, beside NumPy's dense results."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bayesridge._linalg.sparse_factors import Elimination, Factors
from bayesridge._linalg.sparsity import Colouring, pattern_of, symmetric_pattern_of


def design(kind, rng):
    def dummies(levels):
        return np.eye(levels)[rng.integers(levels, size=600)]

    if kind == "chain":
        return np.eye(150) - 0.7 * np.eye(150, k=1)
    groups = {"groups": [200], "crossed": [120, 9], "sparsely crossed": [150, 150], "dense": []}
    return np.hstack([rng.normal(size=(600, 3)), *map(dummies, groups[kind])])


@pytest.mark.parametrize(
    ("kind", "most_colours"),
    [("groups", 4), ("crossed", 13), ("sparsely crossed", 40), ("chain", 3), ("dense", 3)],
)
def test_a_matrix_is_found_from_its_products_and_factorised(kind, most_colours, rng):
    X = design(kind, rng)
    d = X.shape[1]
    matrices = np.array([X.T @ X + penalty * np.eye(d) for penalty in (0.1, 3.0)])
    colouring = Colouring(symmetric_pattern_of(lambda v: matrices[0] @ v, d))
    assert_array_equal(colouring.pattern.toarray(), matrices[0] != 0)
    assert colouring.count <= most_colours

    elimination = Elimination(colouring)
    rows, columns = elimination.order[elimination.rows], elimination.order[elimination.columns]
    values = colouring.entries(colouring.probes @ matrices, rows, columns)
    assert_allclose(values, matrices[:, rows, columns], atol=1e-10)
    factors, inverses, b = Factors(elimination, values), np.linalg.inv(matrices), rng.random((2, d))
    assert_allclose(factors.log_determinant, np.linalg.slogdet(matrices).logabsdet)
    assert_allclose(factors.solve(b), np.einsum("nij,nj->ni", inverses, b), atol=1e-9)
    assert_allclose(factors.inverse(rows, columns), inverses[:, rows, columns], atol=1e-9)
    root = np.stack([factors.colour(np.tile(unit, (2, 1))) for unit in np.eye(d)], axis=-1)
    assert_allclose(root @ root.mT, inverses, atol=1e-9)


def test_a_matrix_that_is_not_positive_definite_spoils_no_other():
    elimination = Elimination(Colouring(pattern_of(lambda v: np.ones((2, 2)) @ v, 2)))
    values = np.array([[2.0, 1, 1, 2], [1, 1, 1, 1], [1, 2, 2, 1], [np.nan, 0, 0, 1], [0, 0, 0, 1]])
    factors = Factors(elimination, values)
    assert_array_equal(np.isfinite(factors.rounding), [True, False, False, False, False])
    assert_allclose(factors.solve(np.full((5, 2), 3.0))[0], 1)
