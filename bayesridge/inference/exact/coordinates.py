"""The coordinates of the parameters that are not Gaussian, in which the lattice is laid."""

from collections.abc import Sequence

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.inference.compilation import PyMCModel

# Under these transforms a parameter can grow as the exponential of its coordinate.
_EXPONENTIAL = ("log", "interval", "ordered", "cholesky-cov", "chain")


class Coordinates:
    """PyMC's unconstrained values, except that a 2 x 2 covariance has log sds and Fisher's z.

    In the entries of its Cholesky factor the density has a funnel, which no lattice resolves.

    Attributes
    ----------
    positions : (k,)
        Where the values lie in the model's vector.
    names : list of str
        The parameter of each coordinate.
    is_transformed, is_exponential : (k,)
        Whether each parameter has bounds, and whether it can grow as the exponential.
    """

    def __init__(self, model: PyMCModel, blocks: dict[str, Array], names: Sequence[str]) -> None:
        self.positions = np.concatenate([np.empty(0, int), *(blocks[name] for name in names)])
        self.names = [name for name in names for _ in blocks[name]]
        ways = [getattr(model.rvs_to_transforms[model[name]], "name", "") for name in self.names]
        ways = [way.removesuffix("-packed") for way in ways]
        self.is_transformed = np.array([way not in ("", "zerosum") for way in ways], bool)
        self.is_exponential = np.isin(ways, _EXPONENTIAL)
        self.is_angle = np.isin(ways, ["circular"])
        firsts = map(self.names.index, (name for name in names if len(blocks[name]) == 3))
        # The place of each covariance's entry below the diagonal, which its second sd follows.
        self._crossed = [first + 1 for first in firsts if ways[first] == "cholesky-cov"]
        self.is_exponential[self._crossed] = False

    def values(self, z: Array) -> tuple[Array, Array]:
        """Return PyMC's values (n, k) at some points, and the log of the Jacobian."""
        values, log_jacobian = z.copy(), np.zeros(len(z))
        for j in self._crossed:
            fisher, log_sd = z[:, j], z[:, j + 1]
            values[:, j] = np.exp(log_sd) * np.tanh(fisher)
            values[:, j + 1] = log_sd - np.logaddexp(fisher, -fisher) + np.log(2)
            log_jacobian += log_sd
        return values, log_jacobian

    def of(self, vectors: Array) -> Array:
        """Return the points (n, k) of some of the model's vectors."""
        z = vectors[:, self.positions]
        for j in self._crossed:
            crossed, diagonal = z[:, j].copy(), np.exp(z[:, j + 1])
            z[:, j], z[:, j + 1] = (
                np.arcsinh(crossed / diagonal),
                np.log(np.hypot(crossed, diagonal)),
            )
        return np.asarray(z)
