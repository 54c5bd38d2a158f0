"""The mean, sd and interval of each variable's entries, from the lattice and without sampling.

An entry that is linear in w is a mixture of Gaussians over the nodes. So are most Deterministics of
a model that can be solved at all.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.special import ndtr, ndtri

from bayesridge._base.arrays import Array, row_blocks
from bayesridge._linalg.grid import Grid
from bayesridge._linalg.grid_draws import draw
from bayesridge._linalg.sparsity import Pattern, pattern_of
from bayesridge.draws.layout import names_of
from bayesridge.inference.exact.gaussian_part import STRIDE
from bayesridge.inference.exact.solution import Solution

# A Deterministic whose entries take more pairs of w than this is left to the draws.
_MOST_PAIRS = 100_000
# A moment is infinite, or too nearly so, if the lattice's edge has more than this share of it.
_EDGE_SHARE = 1e-5
_DRAWS_OF_H = 40_000


class Marginals:
    """Each entry's mean and variance (nodes, entries) given h.

    Attributes
    ----------
    variables, names : list of str
        The parameters and the Deterministics that are linear in w, and their entries.
    """

    def __init__(self, solution: Solution) -> None:
        self._solution, grid = solution, solution.grid
        self._top = grid.points[grid.weights.argmax()]
        # From four dimensions on, the black squares of a lattice alias no more than all of it.
        kept = (grid.indices.sum(axis=1) % 2 == 0) | (len(self._top) < 4)
        self._points, self._outer = grid.points[kept], grid.outer[kept]
        self._weights = grid.weights[kept] / grid.weights[kept].sum()
        with solution.computing():
            self._vector = solution.part.given(self._top[None]).vectors[0]
            self.variables, pattern = self._linear_variables()
            self._means, self._variances = self._given_each_node(pattern)
        self.names = names_of({name: solution.layout[name] for name in self.variables})

    def _entries(self, vectors: Array, names: Sequence[str]) -> Array:
        """Return the entries (n, entries) of some variables at the model's vectors."""
        found = self._solution.space.restored(vectors[None], names)
        return np.hstack([found[name].reshape(len(vectors), -1) for name in names]).astype(float)

    def _moved(self, moves: Array) -> Array:
        vectors = np.tile(self._vector, (len(moves), 1))
        vectors[:, self._solution.part.positions] += moves
        return vectors

    def _linear_variables(self) -> tuple[list[str], Pattern]:
        """Return the variables that can be summarised, and which of w each entry depends on."""
        solution, d = self._solution, self._solution.part.size
        direction = np.random.default_rng(0).standard_normal(d)
        lines = np.outer([[-size, 0.3 * size, 1.6 * size] for size in (1.0, STRIDE)], direction)
        names, patterns = [], []
        for name, values in solution.space.restored(self._moved(lines)[None]).items():
            values = values.reshape(2, 3, -1).astype(float)
            bends = np.abs(np.diff(values, n=2, axis=1)).max(axis=(1, 2), initial=0)
            is_linear = np.all(bends <= 1e-9 * np.abs(values).max(axis=(1, 2), initial=0))
            is_parameter = name in solution.space.blocks
            # A value for each row of the data would crowd out the parameters.
            if not is_parameter and not (
                is_linear and 0 < values.shape[2] <= len(self._vector) + 4
            ):
                continue
            pattern = self._pattern_of(name)
            if is_parameter or np.square(pattern.sum(axis=1)).sum() <= _MOST_PAIRS:
                names.append(name)
                patterns.append(pattern)
        rough = self._rough([name for name in names if name not in solution.space.blocks])
        smooth = {k: v for k, v in zip(names, patterns, strict=True) if k not in rough}
        return list(smooth), sparse.vstack(list(smooth.values()), format="csr")

    def _rough(self, names: Sequence[str]) -> list[str]:
        """Return the Deterministics on which two lattices differ, as on a step or a pole in h."""
        if not names:
            return []
        solution, at_the_top = self._solution, self._entries(self._vector[None], names)[0]

        def moments(grid: Grid) -> Array:
            total = np.zeros((2, len(at_the_top)))
            for block in row_blocks(len(grid.weights), len(self._vector), 2**20):
                change = self._entries(self._vectors_at(grid.points[block]), names) - at_the_top
                total += grid.weights[block] @ np.stack([change, np.square(change)])
            return total

        own, other = moments(solution.grid), moments(solution.coarser)
        allowed = max(1e-4, 30 * solution.error) * np.stack([np.sqrt(own[1]), own[1]])
        agree = np.all(np.abs(own - other) <= allowed + 1e-12 * np.abs(at_the_top), axis=0)
        owners = np.repeat(names, [np.prod(solution.layout[k].shape, dtype=int) for k in names])
        return list(dict.fromkeys(owners[~agree].tolist()))

    def _pattern_of(self, name: str) -> Pattern:
        part, block = self._solution.part, self._solution.space.blocks.get(name)
        at_the_top = self._entries(self._vector[None], [name])[0]
        if name in self._solution.others:
            return sparse.csr_array((len(at_the_top), part.size), dtype=bool)
        if block is not None and len(block) == len(at_the_top):
            own = np.searchsorted(part.positions, block)
            return sparse.eye_array(part.size, dtype=bool, format="csr")[own]
        # At the top itself, a correlation could be exactly 0.
        vector = self._vector + 0.01 * np.isin(range(len(self._vector)), part.coordinates.positions)
        base = self._entries(vector[None], [name])[0]

        def product(direction: Array) -> Array:
            moved = vector.copy()
            moved[part.positions] += STRIDE * direction
            return np.asarray(self._entries(moved[None], [name])[0] - base)

        return pattern_of(product, part.size)

    def _given_each_node(self, pattern: Pattern) -> tuple[Array, Array]:
        # Two of w that one entry depends on get different colours, and their covariance is found.
        part, points = self._solution.part.widened(pattern.T @ pattern), self._points
        supports = np.split(pattern.indices, pattern.indptr[1:-1])
        entry = np.repeat(np.arange(len(supports)), [len(own) ** 2 for own in supports])
        first = np.concatenate([own.repeat(len(own)) for own in supports])
        second = np.concatenate([np.tile(own, len(own)) for own in supports])
        sums = sparse.csr_array(
            (np.ones(len(entry)), (np.arange(len(entry)), entry)), (len(entry), len(supports))
        )
        colours, moves = part.colouring.colours, part.moves

        means, variances = np.zeros((2, len(points), len(supports)))
        for block in row_blocks(len(points), moves.size + len(entry), 2**22):
            given = part.given(points[block])
            vectors = (given.vectors[:, None] + moves).reshape(-1, moves.shape[1])
            values = self._entries(vectors, self.variables).reshape(-1, len(moves), len(supports))
            means[block] = values[:, 0]
            if given.factors is not None:
                slopes = (values[:, 1:] - values[:, :1]) / STRIDE
                terms = slopes[:, colours[first], entry] * slopes[:, colours[second], entry]
                variances[block] = (terms * given.factors.inverse(first, second)) @ sums
        # At a node of no weight, rounding may have spoilt the variances.
        return np.nan_to_num(means), np.nan_to_num(variances).clip(min=0)

    def moments(self) -> tuple[Array, Array]:
        """Return each entry's mean and sd. They are NaN and infinite if the tail is too heavy."""
        mean = self._weights @ self._means
        squares = self._variances + np.square(self._means - mean)
        squares[:, self._is_constant] = 0.0

        allowed = max(_EDGE_SHARE, 100 * self._weights @ self._outer)

        def is_finite(values: Array) -> Array:
            edge = (self._weights * self._outer) @ values
            return np.asarray(edge <= allowed * (self._weights @ values))

        sd = np.where(is_finite(squares), np.sqrt(self._weights @ squares), np.inf)
        return np.where(is_finite(np.sqrt(squares)), mean, np.nan), sd

    @property
    def _is_constant(self) -> Array:
        """Which entries move only by rounding, as the diagonal of a correlation matrix does."""
        is_level = np.ptp(self._means, axis=0) <= 1e-12 * np.abs(self._means[0])
        return np.asarray(is_level & ~self._variances.any(axis=0))

    def quantiles(self, probabilities: Array) -> Array:
        """Return each entry's quantiles (probabilities, entries)."""
        is_mixture = self._variances.any(axis=0)
        found = np.empty((len(probabilities), len(self.names)))
        found[:, is_mixture] = self._of_mixtures(np.flatnonzero(is_mixture), probabilities)
        with self._solution.computing():
            found[:, ~is_mixture] = self._of_h(np.flatnonzero(~is_mixture), probabilities)
        return found

    def _of_mixtures(self, entries: Array, probabilities: Array) -> Array:
        lightest = np.argsort(self._weights)
        nodes = lightest[np.cumsum(self._weights[lightest]) > self._solution.error / 10]
        found, weights = np.empty((len(probabilities), len(entries))), self._weights[nodes]
        for block in row_blocks(len(entries), len(nodes) * len(probabilities), 2**21):
            own = np.ix_(nodes, entries[block])
            means, sds = self._means[own].T, np.sqrt(self._variances[own].T) + 1e-300
            found[:, block] = _mixture_quantiles(means, sds, weights / weights.sum(), probabilities)
        return found

    def _of_h(self, entries: Array, probabilities: Array) -> Array:
        """Return the quantiles of functions of h. One of several coordinates needs draws."""
        grid = self._solution.grid
        found = np.tile(self._means[self._weights.argmax(), entries], (len(probabilities), 1))
        waiting = ~self._is_constant[entries]
        is_central = self._weights > 1e-12
        for axis, z in enumerate(self._points[is_central].T):
            ordered = self._means[np.ix_(is_central, entries)][z.argsort()]
            slack = 1e-9 * np.abs(ordered[1:])
            rises, falls = (
                np.all(side * np.diff(ordered, axis=0) >= -slack, 0) for side in (1, -1)
            )
            for is_monotone, levels in ((rises, probabilities), (falls, 1 - probabilities)):
                if np.any(waiting & is_monotone):
                    points = np.tile(self._top, (len(levels), 1))
                    points[:, axis] = grid.quantile(axis, levels)
                    found = np.where(waiting & is_monotone, self._at(points, entries), found)
                    waiting &= ~is_monotone
        if waiting.any():
            part, rng = self._solution.part, np.random.default_rng(0)
            points = draw(grid, lambda z: (part.log_density(z), z), _DRAWS_OF_H, rng)
            values = self._at(points, entries[waiting])
            found[:, waiting] = np.quantile(values, probabilities, axis=0)
        return found

    def _vectors_at(self, points: Array) -> Array:
        """Return the model's vectors at some points of h, with w where it is at the top."""
        coordinates = self._solution.part.coordinates
        vectors = np.tile(self._vector, (len(points), 1))
        vectors[:, coordinates.positions], _ = coordinates.values(points)
        return vectors

    def _at(self, points: Array, entries: Array) -> Array:
        blocks = row_blocks(len(points), len(self._vector), 2**20)
        each = (self._entries(self._vectors_at(points[block]), self.variables) for block in blocks)
        return np.concatenate([values[:, entries] for values in each])


def _mixture_quantiles(means: Array, sds: Array, weights: Array, probabilities: Array) -> Array:
    """Return the quantiles (probabilities, entries) of Gaussian mixtures (entries, nodes)."""
    centre = means @ weights
    spread = (sds + np.abs(means - centre[:, None])) @ weights
    # Markov's inequality brackets them, and needs no variance.
    reach = np.outer(1 / np.minimum(probabilities, 1 - probabilities), spread)
    low, high = centre - reach, centre + reach
    found, wanted = centre + np.outer(ndtri(probabilities), spread), probabilities[:, None]
    for _ in range(100):
        z = (found[..., None] - means) / sds
        excess = ndtr(z) @ weights - wanted
        slope = np.exp(-np.square(z.clip(-40, 40)) / 2) / sds @ weights / np.sqrt(2 * np.pi)
        low, high = np.where(excess < 0, found, low), np.where(excess > 0, found, high)
        newton = found - excess / (slope + 1e-300)
        found = np.where((low <= newton) & (newton <= high), newton, (low + high) / 2)
        if np.all(np.abs(excess) < 1e-5 * np.minimum(wanted, 1 - wanted)):
            break
    return np.asarray(found)
