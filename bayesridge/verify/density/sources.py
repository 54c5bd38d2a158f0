"""A PyMC model or a `Target`, and draws of it, as one problem."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from bayesridge._base import checks
from bayesridge._base.arrays import Array
from bayesridge._base.text import listed
from bayesridge.draws.base import Draws
from bayesridge.draws.layout import Axes, Layout, names_of
from bayesridge.draws.linear import AS_SAMPLED, LinearDraws
from bayesridge.draws.numpyro_program import Program
from bayesridge.draws.target import ModelTarget, Target, check_gradient
from bayesridge.draws.variables import matched
from bayesridge.errors import InputError
from bayesridge.inference.compilation import PyMCModel
from bayesridge.inference.graphs import labels_in, layout_of
from bayesridge.inference.unconstrained import Unconstrained, unconstrained
from bayesridge.verify.chains import Chains
from bayesridge.verify.density.space import Space
from bayesridge.verify.density.stored import mismatch, some_of
from bayesridge.verify.judge import Finding
from bayesridge.verify.quantities import Quantities, chosen, is_constant

_FEWEST_DRAWS = 12
# A Target has no variables, so its coordinates are checked for smoothness in this many groups.
_GROUPS = 32
_BAMBI = (
    "The draws do not fit this density, but by default Bambi centres the predictors in its PyMC "
    "model, and moves the trace's Intercept back. Pass Bambi's own model. If you gave it "
    "center_predictors=False, that gets a verdict too."
)


class Problem(NamedTuple):
    """A density, the draws as its ``points`` (all draws, p), and the quantities asked about.

    ``mismatch`` is the fault of a derived variable that is stored wrongly.
    """

    space: Space
    points: Array
    values: Quantities
    narrowed: bool
    mismatch: Finding | None = None
    excuse: str = ""


def of_target(samples: Draws, target: Target, var_names: Sequence[str] | None) -> Problem:
    """Return unconstrained draws beside a density that the user wrote."""
    names, draws = _in_order_of(target, samples)
    points = np.ascontiguousarray(draws.reshape(len(draws), -1).T)
    checks.numbers("The draws", points)
    size = len(names)
    chains = _chains(draws, names, whole=np.zeros(size, bool))
    check_gradient(target, points)
    asked = np.ones(size, bool) if var_names is None else chosen(names, var_names)

    def restore(points: Array) -> Array:
        return (points if asked.all() else points[:, asked]).T

    def value(point: Array) -> Any:
        return target.log_prob(point.copy())

    def value_and_slope(point: Array) -> tuple[Any, Any]:
        return value(point), 0.0 if target.grad is None else target.grad(point.copy())

    space = Space(
        value=value,
        value_and_slope=value_and_slope,
        restore=restore,
        prior_draws=lambda count, rng: np.full((count, size), np.nan),
        names=names,
        blocks=np.array_split(np.arange(size), min(size, _GROUPS)),
        whole=np.zeros(size, bool),
        has_slope=np.full(size, target.grad is not None),
        lower=np.full(size, -np.inf),
        upper=np.full(size, np.inf),
        own=np.flatnonzero(asked),
        at_many=target._at_many if isinstance(target, ModelTarget) else None,
    )
    values = Quantities(
        np.array(names)[asked].tolist(), restore(points), chains, samples.sample_stats
    )
    return Problem(space, points, values, narrowed=not asked.all())


def _in_order_of(target: Target, samples: Draws) -> tuple[list[str], Array]:
    """Return the names of a target's parameters, and their draws (p, chain, draw)."""
    given = samples.variables
    if isinstance(samples, LinearDraws) and len(given) > 1:
        raise InputError(
            "A Target takes the sampler's own array. Compare these draws with the exact fit."
        )
    if list(given) == ["w"] and target.names is not None:
        samples = matched(samples, {"samples": Axes((len(target.names),), (target.names,))})
    elif list(given) == ["w"] and given["w"].ndim != 3:
        raise InputError(
            "The draws must have shape (chain, draw, p). For one chain pass samples[None]."
        )
    names, draws = samples._entries()
    if len(given) > 1:
        if target.names is None or sorted(names) != sorted(target.names):
            raise InputError(
                f"The draws have {names}. Give the Target those names, in the order of its "
                "vector, or pass one array (chain, draw, p)."
            )
        places = {name: place for place, name in enumerate(names)}
        draws = draws[[places[name] for name in target.names]]
    return list(target.names or (f"theta[{j}]" for j in range(len(draws)))), draws


def _chains(draws: Array, names: Sequence[str], whole: Array) -> Chains:
    """Return the layout of draws (p, chain, draw), if they move enough to be tested."""
    chains = Chains(draws)
    if chains.distinct < _FEWEST_DRAWS:
        raise InputError(
            f"Only {chains.distinct} draws are distinct, which is too few to test. Take more "
            "draws, and check that the chains move."
        )
    frozen = ~whole & (np.ptp(draws, axis=(1, 2)) == 0)
    if frozen.any():
        raise InputError(
            f"The draws of {listed(np.array(names)[frozen])} never move, so they cannot be right. "
            "Check that the sampler updates every parameter."
        )
    return chains


@contextmanager
def of_model(draws: Draws, model: PyMCModel, var_names: Sequence[str] | None) -> Iterator[Problem]:
    """Yield draws beside the density of a PyMC model."""
    with unconstrained(model, discrete=True) as density:
        layout = layout_of(model)
        given = as_in_model(draws, layout) if isinstance(draws, LinearDraws) else draws
        _refuse_derived_alone(model, given, layout)
        parameters = matched(given, layout)
        drawn = density.transformed(parameters.variables)
        points = stated = drawn.reshape(-1, drawn.shape[-1])
        limits = density.limits(stated)
        if density.whole.any():
            # Nothing can be computed at an index that is out of its range.
            points = stated.clip(*limits)
        density.check_repeatable(points[0])

        shapes = {name: np.shape(value) for name, value in density.restore(points[0]).items()}
        known = {
            name: Axes(shape, labels_in(model, name, len(shape))) for name, shape in shapes.items()
        }
        # The trace's labels stand in where the model has none.
        known |= parameters._layout
        wanted = list(layout)
        if var_names is not None:
            wanted = [name for name in known if any(_names_it(name, own) for own in var_names)]
            chosen(names_of(known), var_names)
        space, names = _space(density, known, wanted, var_names, points, limits)
        chains = _chains(np.moveaxis(drawn, -1, 0), space.names, space.whole)

        derived = {name: known[name] for name in known if name not in layout}
        if var_names is not None:
            derived = {name: derived[name] for name in derived if name in wanted}
        is_from_bambi = draws._groups is not None and draws._groups.is_from_bambi
        yield Problem(
            space=space,
            points=stated,
            values=Quantities(names, space.restore(points), chains, draws.sample_stats),
            narrowed=not set(names_of({k: known[k] for k in layout})) <= set(names),
            mismatch=mismatch(density, given, derived, points),
            excuse=_BAMBI if "Intercept" in layout and is_from_bambi else "",
        )


def of_program(draws: Draws, program: Program, var_names: Sequence[str] | None) -> Problem:
    """Return draws beside the density of a NumPyro model."""
    parameters = matched(draws, program.layout)
    drawn = program.transformed(parameters.variables)
    points, known = drawn.reshape(-1, drawn.shape[-1]), parameters._layout
    wanted = list(known)
    if var_names is not None:
        wanted = [name for name in known if any(_names_it(name, own) for own in var_names)]
        chosen(names_of(known), var_names)
    everywhere = np.full(points.shape[1], np.inf)
    space, names = _space(program, known, wanted, var_names, points, (-everywhere, everywhere))
    chains = _chains(np.moveaxis(drawn, -1, 0), space.names, space.whole)
    values = Quantities(names, space.restore(points), chains, draws.sample_stats)
    return Problem(space, points, values, narrowed=not set(names_of(known)) <= set(names))


def _names_it(variable: str, asked: str) -> bool:
    return asked == variable or asked.startswith(f"{variable}[")


def _space(
    density: Unconstrained | Program,
    known: Layout,
    wanted: Sequence[str],
    var_names: Sequence[str] | None,
    points: Array,
    limits: tuple[Array, Array],
) -> tuple[Space, list[str]]:
    """Return a model's space, and the names of the entries of the ``wanted`` variables in it."""
    coordinates: list[str] = []
    own: dict[str, int] = {}
    for name, block in density.blocks.items():
        entries = names_of({name: known[name]})
        # A transform may drop an entry, as a simplex's does.
        if len(entries) == len(block) or len(known[name].shape) == 1:
            coordinates += entries[: len(block)]
        else:
            coordinates += [name] * len(block)
        own |= dict(zip(entries, block.tolist(), strict=False))

    def entries_at(point: Array) -> Array:
        found = density.restore(point)
        return np.concatenate([found[name].ravel() for name in wanted])

    names = names_of({name: known[name] for name in wanted})
    kept = np.ones(len(names), bool) if var_names is None else chosen(names, var_names)
    sample = np.stack([entries_at(point) for point in some_of(points, 50)], axis=-1)
    whole = np.array([name in own and density.whole[own[name]] for name in names])
    with np.errstate(invalid="ignore"):
        kept &= np.isfinite(sample).all(axis=-1) & (whole | ~is_constant(sample))
    if not kept.any():
        raise InputError(
            f"The draws of {listed(wanted)} never move or are not finite. Name other variables."
        )
    names = np.array(names)[kept].tolist()

    def restore(points: Array) -> Array:
        found = np.empty((len(points), len(names)))
        with np.errstate(all="ignore"):
            for i, point in enumerate(points):
                found[i] = entries_at(point)[kept]
        return np.nan_to_num(found, copy=False).T

    lower, upper = limits
    space = Space(
        value=density.log_value,
        value_and_slope=density.value_and_slope,
        restore=restore,
        prior_draws=density.prior_draws,
        names=coordinates,
        blocks=[block for block in density.blocks.values() if len(block)],
        whole=density.whole,
        has_slope=density.has_slope,
        lower=lower,
        upper=upper,
        own=np.array([own.get(name, -1) for name in names]),
    )
    return space, names


def as_in_model(draws: LinearDraws, layout: Layout) -> Draws:
    """Return a linear model's draws under the names that its PyMC model gives them."""
    variables, labels = dict(draws.variables), dict(draws._labels)
    if "intercept" in layout and draws.names[0] == "intercept":
        given = draws._columns.given_names
        variables |= {"intercept": draws.coef[..., 0], "w": draws.coef[..., 1:]}
        labels["w"] = (given and given[1:],)
    for name in layout:
        if name + AS_SAMPLED in variables:
            variables[name] = variables.pop(name + AS_SAMPLED)
            labels.pop(name, None)
    return Draws(variables, labels=labels)


def _refuse_derived_alone(model: PyMCModel, draws: Draws, layout: Layout) -> None:
    given = draws.variables
    absent = [name for name in layout if name not in given]
    derived = [variable.name for variable in model.deterministics if variable.name in given]
    if absent and derived:
        raise InputError(
            f"The draws lack the model's parameters {absent}. They have {derived}, but this model "
            f"only derives those. Store {listed(absent)} in the trace, or pass the form of the "
            "model that was sampled."
        )
