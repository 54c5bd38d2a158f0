"""Data sets simulated from a PyMC model's prior, and put into the model with no new compilation."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.errors import InputError
from bayesridge.inference import backend
from bayesridge.inference.compilation import PyMCModel
from bayesridge.inference.graphs import UNCOMPILED, at_each, compiled, layout_of, plain

# PyMC leaves the constant out of these densities, or a user has written them.
_WITHOUT_CONSTANTS = ("Flat", "HalfFlat", "CAR", "ICAR", "LKJCorr", "Custom", "Simulator")


def unnormalised_priors(model: PyMCModel) -> list[str]:
    """Return the parameters and potentials whose density may lack its normalising constant."""
    from pymc.distributions.distribution import SymbolicRandomVariable
    from pytensor.graph.traversal import ancestors
    from pytensor.tensor.random.op import RandomVariable

    def is_doubtful(op: Any) -> bool:
        if not isinstance(op, RandomVariable | SymbolicRandomVariable):
            return False
        names = [kind.__name__ for kind in type(op).__mro__]
        is_from_elsewhere = not type(op).__module__.startswith(("pymc.", "pytensor."))
        if "LKJCholeskyCov" in names[0]:
            return not _has_lkj_constant()
        return is_from_elsewhere or any(name.startswith(_WITHOUT_CONSTANTS) for name in names)

    def is_unnormalised(rv: Any) -> bool:
        # A mixture or a truncation has other distributions among its inputs.
        others = [one for one in model.basic_RVs if one is not rv]
        parts = [one for one in ancestors([rv], others) if one.owner and one not in others]
        return _may_be_confined(model, rv) or any(is_doubtful(one.owner.op) for one in parts)

    rescaled = [rv for rv in model.observed_RVs if "Minibatch" in type(rv.owner.op).__name__]
    doubtful = [*filter(is_unnormalised, model.free_RVs), *rescaled, *model.potentials]
    return [one.name for one in doubtful]


def _may_be_confined(model: PyMCModel, rv: Any) -> bool:
    """Return whether a parameter has a transform of the user's, which may cut off its prior."""
    way = model.rvs_to_transforms.get(rv)
    if way is None or hasattr(rv.type, "dims"):
        return False
    blank = backend.import_pymc().Model(model=None)
    with backend.quiet():
        copy = blank.register_rv(rv.owner.clone().outputs[rv.index], "copy")
    return bool(way.name != getattr(blank.rvs_to_transforms[copy], "name", None))


@cache
def _has_lkj_constant() -> bool:
    """Return whether this PyMC normalises a covariance's prior. PyMC 5 inverts the constant."""
    pm = backend.import_pymc()
    prior = pm.LKJCholeskyCov.dist(n=2, eta=3, sd_dist=pm.Exponential.dist(1), compute_corr=False)
    at_the_identity = pm.logp(prior, np.array([1.0, 0, 1])).eval(**UNCOMPILED)
    return bool(np.isclose(at_the_identity, np.log(15 / 16) - 2))


def why_no_prior_draws(model: PyMCModel, names: Collection[str] | None = None) -> str | None:
    """Return why drawing each parameter from its distribution would not give the model's prior."""
    pm = backend.import_pymc()
    free = [rv for rv in model.free_RVs if names is None or rv.name in names]
    flat = [rv.name for rv in free if isinstance(rv.owner.op, pm.Flat | pm.HalfFlat)]
    if flat:
        return f"The prior of {', '.join(flat)} is improper. Give it a proper one."
    if model.potentials:
        names = ", ".join(potential.name for potential in model.potentials)
        return f"Draws would ignore the potential {names}. Write it as a distribution."
    bounded = [(rv, model.rvs_to_transforms[rv]) for rv in free if model.rvs_to_transforms.get(rv)]
    returned = [
        way.backward(way.forward(rv, *rv.owner.inputs), *rv.owner.inputs) for rv, way in bounded
    ]
    try:
        with backend.quiet(), np.errstate(all="ignore"):
            found = pm.draw([*returned, *free], draws=50, random_seed=0, **UNCOMPILED)
    except NotImplementedError as error:
        return f"A prior has no way to draw from it ({error}). Give it one."
    for (rv, way), back in zip(bounded, found, strict=False):
        drawn = found[len(bounded) + free.index(rv)]
        # A draw on the very edge of its support, such as a tiny Gamma's 0, need not return.
        lost = ~np.isclose(back, drawn, 1e-4, 1e-6) & (drawn != 0) & (drawn != 1)
        if lost.reshape(50, -1).any(axis=1).sum() > 1:
            return (
                f"The transform {way.name!r} confines {rv.name} more than its distribution does. "
                "Write the constraint into the prior, as with pm.Truncated or a cumulative sum."
            )
    return None


def prior_draw(
    model: PyMCModel, fixed: Mapping[str, Array], rng: np.random.Generator
) -> dict[str, Array]:
    """Return one value of every parameter: a fixed one, or one from its prior given those."""
    from pytensor.graph.replace import clone_replace

    free = [rv for rv in model.free_RVs if rv.name not in fixed]
    known = {
        model[name]: model[name].type.make_constant(value.astype(model[name].dtype))
        for name, value in fixed.items()
    }
    with backend.quiet():
        variables = clone_replace(free, known) if known else free
        found = backend.import_pymc().draw(variables, random_seed=rng, **UNCOMPILED)
    return {
        **fixed,
        **{rv.name: np.asarray(own, float) for rv, own in zip(free, found, strict=True)},
    }


def simulate(model: PyMCModel, size: int, rng: np.random.Generator) -> list[dict[str, Array]]:
    """Return ``size`` draws of the parameters from the prior, each with data drawn given them."""
    if not model.free_RVs or not model.observed_RVs:
        raise InputError("The model needs both parameters and an observed variable.")
    reason = why_no_prior_draws(model)
    if reason:
        raise InputError(f"Calibration draws from the prior. {reason}")
    variables = [*model.free_RVs, *model.observed_RVs]
    try:
        with backend.quiet():
            found = backend.import_pymc().draw(variables, size, random_seed=rng, **UNCOMPILED)
    except (ValueError, NotImplementedError) as error:
        raise InputError(
            f"The model cannot simulate data ({str(error).splitlines()[0]}). Its likelihood needs "
            "a way to draw from it, and its priors must not be so vague that the data overflow."
        ) from None
    names = [rv.name for rv in variables]
    return [dict(zip(names, values, strict=True)) for values in zip(*found, strict=True)]


def _own_containers(model: PyMCModel) -> dict[str, str]:
    """Return the ``pm.Data`` that each variable observes, if it can hold that one's simulations."""
    names: dict[str, str] = {}
    for rv in model.observed_RVs:
        value = model.rvs_to_values[rv]
        if value.owner and type(getattr(value.owner.op, "scalar_op", None)).__name__ == "Cast":
            value = value.owner.inputs[0]
        is_free = value in model.data_vars and value.name not in names.values()
        if is_free and np.can_cast(rv.dtype, value.dtype, "same_kind"):
            names[rv.name] = value.name
    return names


def _with_containers(
    model: PyMCModel, variables: Sequence[Any]
) -> tuple[PyMCModel, dict[str, str]]:
    """Return a model in which these variables observe new containers, and the names of those.

    The model that is given loses its initial values, which ``pm.observe`` refuses.
    """
    import pytensor

    containers = {}
    for rv in variables:
        name = f"{rv.name}_observed"
        while name in model.named_vars:
            name += "_"
        values = np.asarray(model.rvs_to_values[rv].eval(**UNCOMPILED), dtype=rv.dtype)
        # With the variable's own type it is observed as it is, so a method can read its value.
        containers[rv] = pytensor.shared(values, name=name, shape=rv.type.shape)
    starts = {rv.name: start for rv, start in model.rvs_to_initial_values.items()}
    for rv in model.free_RVs:
        model.set_initval(rv, None)

    observing = backend.import_pymc().observe(model, containers)
    for container in containers.values():
        observing.register_data_var(container)
    for rv in observing.free_RVs:
        # A symbolic start belongs to the other model's graph.
        if not hasattr(starts[rv.name], "owner"):
            observing.set_initval(rv, starts[rv.name])
    return observing, {rv.name: container.name for rv, container in containers.items()}


class Refillable:
    """A private copy of a model, changed so that each of its observations is in a container."""

    def __init__(self, model: PyMCModel) -> None:
        pm = backend.import_pymc()
        self._given = {container.name for container in model.data_vars}
        # The user's own containers are kept, since their method may read them.
        names = _own_containers(model)
        lacking = [rv for rv in model.observed_RVs if rv.name not in names]
        if lacking:
            model, added = _with_containers(model, lacking)
            names |= added
        self.model, self.layout = model, layout_of(model)
        self._containers = {rv.name: model[names[rv.name]] for rv in model.observed_RVs}
        self._data = {container: container.get_value() for container in model.data_vars}
        values = {rv: rv.type() for rv in [*model.free_RVs, *model.observed_RVs]}
        # The terms are found together, since imputed entries share one with the observed ones.
        terms = pm.logprob.basic.conditional_logp(values)
        total = sum(plain(terms[values[rv]]).sum() for rv in model.observed_RVs)
        self._likelihood = compiled(list(values.values()), [total], allow_input_downcast=True)

    def check_containers(self, first: Mapping[str, Array], second: Mapping[str, Array]) -> None:
        """Refuse a container that is observed and is an input too, given two simulations."""
        pm, variables = backend.import_pymc(), self.model.basic_RVs

        def drawn(simulated: Mapping[str, Array]) -> Array:
            self.fill(simulated)
            with backend.quiet():
                found = pm.draw(variables, draws=20, random_seed=0, **UNCOMPILED)
            return np.concatenate([values.ravel() for values in found])

        for name, container in self._containers.items():
            if container.name not in self._given:
                continue
            other = {**first, name: second[name]}
            if not np.array_equal(drawn(first), drawn(other), equal_nan=True):
                raise InputError(
                    f"{name} observes the container {container.name!r}, which is also an input of "
                    "the model, so simulated data would not follow the model that is fitted. Use "
                    f"the variable {name} as that input, or a second pm.Data to keep it fixed."
                )

    def fill(self, simulated: Mapping[str, Array]) -> dict[str, Array]:
        """Observe simulated data and return their containers' values, and reset the others."""
        fresh = {container: simulated[name] for name, container in self._containers.items()}
        for container, values in (self._data | fresh).items():
            container.set_value(np.array(values, dtype=container.dtype))
        return {container.name: container.get_value() for container in self._containers.values()}

    def log_likelihood(self, simulated: Mapping[str, Array], draws: Mapping[str, Array]) -> Array:
        """Return the log likelihood of simulated data at parameters (chain, draw, ...)."""
        self.fill(simulated)
        data = [simulated[name] for name in self._containers]
        parameters = [draws[rv.name].astype(rv.dtype) for rv in self.model.free_RVs]
        return at_each(lambda *point: self._likelihood(*point, *data), *parameters)[0]
