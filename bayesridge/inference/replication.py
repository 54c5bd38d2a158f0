"""What a PyMC or NumPyro model says of its own observations, under each of some draws."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.draws.base import Draws
from bayesridge.draws.numpyro_program import Program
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
from bayesridge.posterior.conditional import count_draws

Draw: TypeAlias = dict[str, Array]
#: It gives the terms of an observed variable's log likelihood at a draw, and a new value of it.
Replicator: TypeAlias = Callable[[Draw], Sequence[Array]]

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


def replications(
    model: "PyMCModel | Program", draws: Draws, rng: np.random.Generator
) -> list[Replication]:
    """Return the log likelihood and a new value of each row, for each observed variable.

    A row of a multivariate distribution is one term of its likelihood, and one of its entries.
    """
    if isinstance(model, Program):
        some, replicators = _some_of(draws.variables), _of_program(model, rng)
    else:
        some, replicators = _some_of(parameters_of(model, draws)), _of_pymc(model, rng)
    with backend.quiet(), np.errstate(all="ignore"):
        found = [_replicated(name, y, function, some, rng) for name, y, function in replicators]
    return [rows._replace(beside_potential=bool(model.potentials)) for rows in found]


def _some_of(parameters: Mapping[str, Array]) -> list[Draw]:
    """Return evenly spaced draws of all the chains."""
    pooled = {name: np.concatenate(chains) for name, chains in parameters.items()}
    picks = np.unique(np.linspace(0, count_draws(pooled) - 1, MOST_DRAWS).astype(int))
    return [{name: own[pick, ...] for name, own in pooled.items()} for pick in picks]


def _of_program(
    program: Program, rng: np.random.Generator
) -> Iterator[tuple[str, Array, Replicator]]:
    def replicate(name: str, draw: Draw) -> Sequence[Array]:
        return program.replicate[name](draw, rng.integers(2**31))  # type: ignore[no-any-return]

    for name, y in program.observed.items():
        yield name, y, partial(replicate, name)


def _of_pymc(model: PyMCModel, rng: np.random.Generator) -> Iterator[tuple[str, Array, Replicator]]:
    observed = observed_in(model)

    def replicator(rv: Any) -> Replicator:
        # Any other observed variable is an input of this one, at its observed value.
        given = [*model.free_RVs, *(one for one in model.observed_RVs if one is not rv)]
        options: dict[str, Any] = {
            "allow_input_downcast": True,
            "random_seed": int(rng.integers(2**31)),
        }
        if observed[rv.name].size * MOST_DRAWS < _WORTH_COMPILING:
            options |= UNCOMPILED
        function = _terms_and_values(rv, model.rvs_to_values[rv], given, options)
        return lambda draw: function(*((observed | draw)[one.name] for one in given))

    for rv in model.observed_RVs:
        yield rv.name, observed[rv.name], replicator(rv)


def _terms_and_values(rv: Any, observed: Any, given: list[Any], options: dict[str, Any]) -> Any:
    """Compile the log likelihood's terms and a new draw of ``rv``, as a function of ``given``."""
    # First, since PyMC copies the graph to derive a density such as a censored one.
    inputs, [detached] = with_inputs_for(given, [rv])
    terms = backend.import_pymc().logp(detached, observed, warn_rvs=False)
    return compiled(inputs, [plain(terms), plain(detached)], **options)


def _replicated(
    name: str, y: Array, replicate: Replicator, draws: list[Draw], rng: np.random.Generator
) -> Replication:
    total = replicate(draws[0])[0].size
    rows = np.sort(rng.permutation(total)[:MOST_ROWS])
    entries = rows * (y.size // total) + rng.integers(y.size // total, size=len(rows))
    logs, simulated = np.empty((2, len(rows), len(draws)))
    sums = np.empty(len(draws))
    for j, draw in enumerate(draws):
        terms, values = replicate(draw)
        terms = np.fmax(terms, _IMPOSSIBLE)
        sums[j], logs[:, j] = terms.sum(), terms.ravel()[rows]
        simulated[:, j] = np.broadcast_to(values, y.shape).ravel()[entries]
    return Replication(name, total, sums.mean(), y.ravel()[entries].astype(float), logs, simulated)
