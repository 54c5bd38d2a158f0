"""What a PyMC model says of its own observations, under each of some draws."""

from typing import Any, NamedTuple

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.draws.base import Draws
from bayesridge.inference import backend
from bayesridge.inference.compilation import PyMCModel
from bayesridge.inference.graphs import UNCOMPILED, function_of, observed_in, parameters_of, plain

#: No more rows or draws than these are examined.
MOST_ROWS, MOST_DRAWS = 1000, 1000
# Below this many values in all, compiling would take longer than it saves.
_WORTH_COMPILING = 300_000


class Replication(NamedTuple):
    """Some of an observed variable's ``total`` rows, with arrays (rows, draws)."""

    name: str
    total: int
    observed: Array
    log_likelihoods: Array
    simulated: Array


def replications(model: PyMCModel, draws: Draws, rng: np.random.Generator) -> list[Replication]:
    """Return the log likelihood and a new value of each row, for each observed variable.

    A row of a multivariate distribution is one term of its likelihood, and one of its entries.
    """
    pm, parameters, observed = (
        backend.import_pymc(),
        parameters_of(model, draws),
        observed_in(model),
    )
    size = int(np.prod(draws._shape))
    picks = np.unique(np.linspace(0, size - 1, MOST_DRAWS).astype(int))
    pooled = [own.reshape(size, *own.shape[2:])[picks] for own in parameters.values()]
    found = []
    for rv in model.observed_RVs:
        # Any other observed variable is an input of this one, at its observed value.
        given = [*model.free_RVs, *(one for one in model.observed_RVs if one is not rv)]
        fixed = [observed[one.name] for one in given[len(pooled) :]]
        y = observed[rv.name]
        options: dict[str, Any] = {
            "allow_input_downcast": True,
            "random_seed": int(rng.integers(2**31)),
        }
        options |= UNCOMPILED if y.size * len(picks) < _WORTH_COMPILING else {}
        with backend.quiet(), np.errstate(all="ignore"):
            terms = pm.logp(rv, model.rvs_to_values[rv], warn_rvs=False)
            function = function_of(given, [plain(terms), plain(rv)], **options)
            found.append(_replicated(rv.name, y, function, pooled, fixed, rng))
    return found


def _replicated(
    name: str,
    y: Array,
    function: Any,
    pooled: list[Array],
    fixed: list[Array],
    rng: np.random.Generator,
) -> Replication:
    def at(draw: int) -> list[Array]:
        return list(function(*(own[draw, ...] for own in pooled), *fixed))

    total = at(0)[0].size
    rows = np.sort(rng.permutation(total)[:MOST_ROWS])
    entries = rows * (y.size // total) + rng.integers(y.size // total, size=len(rows))
    logs, simulated = np.empty((2, len(rows), len(pooled[0])))
    for draw in range(len(pooled[0])):
        terms, values = at(draw)
        logs[:, draw] = terms.ravel()[rows]
        simulated[:, draw] = np.broadcast_to(values, y.shape).ravel()[entries]
    return Replication(name, total, y.ravel()[entries].astype(float), logs, simulated)
