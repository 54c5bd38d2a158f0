"""Independent draws of any model's parameters, from a density that is fitted to its posterior.

A sampler's draws have no density, so no bound can be about them. The density here is a Gaussian
over the unconstrained parameters. It may depend on the rows in any way, so it is tuned on them.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from bayesridge._base.arrays import Array, squared_norm
from bayesridge._base.data import Rows
from bayesridge._base.provenance import provenance_of
from bayesridge._linalg.root import Root
from bayesridge._linalg.smoothing import LOG_2PI
from bayesridge.bounds import pac_bayes
from bayesridge.draws.base import Draws, equally_weighted
from bayesridge.errors import InputError
from bayesridge.inference.built_model import BuiltModel
from bayesridge.inference.vector import Vector, check_chosen_beforehand, check_normalised
from bayesridge.losses.base import Loss, targets_for
from bayesridge.posterior.conditional import ModelOfEach

#: The number of draws that a certificate is about.
SIZE = 1000
_PILOT_DRAWS, _PILOT_ROWS = 24, 2000
_SHRINKAGES = (1.0, 0.7, 0.45, 0.3, 0.2, 0.1, 0.05, 0.02)
_MOST_CHAINS, _MOST_CORRELATED = 4, 500


def built_draws(posterior: object) -> Draws | None:
    """Return the draws under their PyMC model, if the posterior is the fit of a ``build``."""
    if not isinstance(posterior, Draws):
        return None
    draws = posterior._as_built or posterior
    model = draws._model
    first = model.models.flat[0] if isinstance(model, ModelOfEach) else model
    return draws if isinstance(first, BuiltModel) else None


def model_of(draws: Draws) -> BuiltModel:
    """Return the model of one data set's `built_draws`."""
    assert isinstance(draws._model, BuiltModel)
    return draws._model


@dataclass(frozen=True, eq=False)
class Density:
    """A Gaussian over a vector's real entries. Each whole one has its own table of chances."""

    mean: Array
    root: Root
    whole: Array
    #: The draws (draws, whole entries), whose frequencies are those chances.
    seen: Array

    @classmethod
    def of(cls, vectors: Array, whole: Array) -> Self:
        """Return the density with the mean and the covariance of some vectors."""
        real = vectors[:, ~whole]
        mean, sd, (size, p) = real.mean(axis=0), real.std(axis=0), real.shape
        if np.any(sd <= 1e-14 * np.abs(mean)):
            raise InputError("Some parameter never moves, so no density fits the draws.")
        root = Root(sd, diagonal=True)
        if 1 < p <= _MOST_CORRELATED:
            # Few draws show only some of the correlations.
            trust = 1.0 if size > 10 * p else size / (size + p)
            correlation = trust * np.corrcoef(real.T) + (1 - trust + 1e-12) * np.eye(p)
            root = Root(sd[:, None] * np.linalg.cholesky(correlation), diagonal=False)
        return cls(mean, root, whole, seen=vectors[:, whole])

    def shrunk(self, factor: float) -> Self:
        return replace(self, root=Root(factor * self.root.values, self.root.diagonal))

    def draw(self, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return independent vectors, and the log density at each."""
        vectors = np.empty((size, len(self.whole)))
        white = rng.standard_normal((size, len(self.mean)))
        vectors[:, ~self.whole] = self.mean + self.root.colour(white)
        scales = self.root.values if self.root.diagonal else np.diagonal(self.root.values)
        log_density = -(squared_norm(white) + len(scales) * LOG_2PI) / 2 - np.log(scales).sum()
        for place, column in zip(np.flatnonzero(self.whole), self.seen.T, strict=True):
            values, counts = np.unique(column, return_counts=True)
            picks = rng.choice(len(values), size, p=counts / len(column))
            vectors[:, place] = values[picks]
            log_density += np.log(counts[picks] / len(column))
        return vectors, log_density


class Ensemble(NamedTuple):
    """Independent draws from a density Q, and the mean over them of log Q - log prior."""

    draws: Draws
    kl: float


def ensemble_of(
    fit: Draws, vector: Vector, density: Density, size: int, rng: np.random.Generator
) -> Ensemble:
    """Return new draws from a density, with the model of ``fit`` behind them."""
    vectors, log_density = density.draw(size, rng)
    kl = float(np.mean(log_density - vector.log_prior(vectors)))
    # A mean over draws can fall below 0, where a larger value is still valid.
    return Ensemble(_as_draws(fit, vector, vectors), max(kl, 0.0))


def _as_draws(fit: Draws, vector: Vector, vectors: Array) -> Draws:
    variables = {name: values[None] for name, values in vector.parameters(vectors).items()}
    return fit._replace(variables=variables, sample_stats={})


def certifiable(fit: Draws, rows: Rows, loss: Loss, rng: np.random.Generator) -> Ensemble:
    """Return the ensemble for a certificate, from the density that promises the least bound."""
    if fit._replicates or rows.batch:
        raise InputError("This model is certified on one data set at a time. Fit a single one.")
    model, fit = model_of(fit), equally_weighted(fit)
    check_normalised(model)
    check_chosen_beforehand(model)
    vector, n = Vector(model), len(rows.y)
    kept = rng.permutation(n)[:_PILOT_ROWS]
    pilot_rows = replace(rows, X=rows.X[kept], y=rows.y[kept])

    def losses_at(vectors: Array) -> Array:
        return _losses(_as_draws(fit, vector, vectors), pilot_rows, loss) / loss.upper_bound

    # The pilot's draws only choose the density. The certificate's own are drawn afterwards.
    chains = vector.of(fit._theta).reshape(*fit._shape, -1)
    densities = list(_candidates(chains, vector.whole, losses_at))
    seed = int(rng.integers(2**63))
    pilots = [one.draw(_PILOT_DRAWS, np.random.default_rng(seed)) for one in densities]
    vectors, log_densities = (np.concatenate(part) for part in zip(*pilots, strict=True))
    kls = (log_densities - vector.log_prior(vectors)).reshape(len(densities), -1).mean(axis=1)
    losses = losses_at(vectors).reshape(len(densities), -1).mean(axis=1)
    promised = pac_bayes.kl_bound(np.clip(losses, 0, 1), np.clip(kls, 0, 1e12), n, delta=0.05)

    found = ensemble_of(fit, vector, densities[int(np.argmin(promised))], SIZE, rng)
    if not np.isfinite(found.kl):
        raise InputError(
            "A Gaussian over the parameters reaches where their prior is 0. Keep PyMC's default "
            "transforms, which map a bounded parameter to all the real numbers."
        )
    draws = found.draws._replace(provenance=provenance_of(fit, rows))
    return Ensemble(draws, found.kl)


def _candidates(
    chains: Array, whole: Array, losses_at: Callable[[Array], Array]
) -> Iterator[Density]:
    """Yield Gaussians of all the draws and of each chain, which may sit in a mode of its own.

    A posterior that bends is not near its mean, so each is also put about its best draw.
    """
    groups = [chains.reshape(-1, chains.shape[-1])]
    if len(chains) > 1:
        groups += list(chains[:_MOST_CHAINS])
    for vectors in groups:
        try:
            density = Density.of(vectors, whole)
        except InputError:
            if vectors is groups[0]:
                raise
            continue
        some = vectors[:: max(len(vectors) // 50, 1)]
        best = some[losses_at(some).argmin()][~whole]
        for centred in (density, replace(density, mean=best)):
            yield from map(centred.shrunk, _SHRINKAGES)


def _losses(draws: Draws, rows: Rows, loss: Loss) -> Array:
    """Return each draw's mean loss on the rows."""
    predictive = draws.predict(rows)
    y = targets_for(loss, predictive.likelihood, rows.y)
    sums = [
        loss.expected(y[block], part.mixture).sum(axis=0) for block, part in predictive.blocks()
    ]
    return np.asarray(np.sum(sums, axis=0) / len(y))
