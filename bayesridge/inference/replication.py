"""What a PyMC model says of its own observations, under each of some draws."""

from typing import Any, NamedTuple

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.draws.base import Draws
from bayesridge.inference import backend
from bayesridge.inference.compilation import PyMCModel
from bayesridge.inference.graphs import (
    UNCOMPILED,
    compiled,
    observed_in,
    parameters_of,
    plain,
    with_inputs_for,
)

#: No more rows or draws than these are examined.
MOST_ROWS, MOST_DRAWS = 1000, 1000
# Below this many values in all, compiling would take longer than it saves.
_WORTH_COMPILING = 300_000
# It stands for a log likelihood of -inf, which cannot be reweighted.
_IMPOSSIBLE = -1e10


class Replication(NamedTuple):
    """Some of an observed variable's ``total`` rows, with arrays (rows, draws).

    ``mean_log_likelihood`` is summed over all the rows, and averaged over the draws.
    """

    name: str
    total: int
    mean_log_likelihood: float
    observed: Array
    log_likelihoods: Array
    simulated: Array
    beside_potential: bool = False


def replications(model: PyMCModel, draws: Draws, rng: np.random.Generator) -> list[Replication]:
    """Return the log likelihood and a new value of each row, for each observed variable.

    A row of a multivariate distribution is one term of its likelihood, and one of its entries.
    """
    parameters, observed = parameters_of(model, draws), observed_in(model)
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
            function = _terms_and_values(rv, model.rvs_to_values[rv], given, options)
            rows = _replicated(rv.name, y, function, pooled, fixed, rng)
        found.append(rows._replace(beside_potential=bool(model.potentials)))
    return found


def _terms_and_values(rv: Any, observed: Any, given: list[Any], options: dict[str, Any]) -> Any:
    """Compile the log likelihood's terms and a new draw of ``rv``, as a function of ``given``."""
    # First, since PyMC copies the graph to derive a density such as a censored one.
    inputs, [detached] = with_inputs_for(given, [rv])
    terms = backend.import_pymc().logp(detached, observed, warn_rvs=False)
    return compiled(inputs, [plain(terms), plain(detached)], **options)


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
    sums = np.empty(len(pooled[0]))
    for draw in range(len(pooled[0])):
        terms, values = at(draw)
        terms = np.fmax(terms, _IMPOSSIBLE)
        sums[draw], logs[:, draw] = terms.sum(), terms.ravel()[rows]
        simulated[:, draw] = np.broadcast_to(values, y.shape).ravel()[entries]
    return Replication(name, total, sums.mean(), y.ravel()[entries].astype(float), logs, simulated)
