"""A posterior known by its log density: what a sampler is given, and can be judged against."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bayesridge._base.arrays import Array, row_blocks
from bayesridge._base.labels import order_of
from bayesridge.draws.foreign import as_linear
from bayesridge.draws.linear import LinearDraws
from bayesridge.draws.numpyro_program import Program
from bayesridge.errors import InputError


class Target:
    """A log density over unconstrained parameters, against which `agreement` can judge draws.

    Parameters
    ----------
    log_prob : function
        It takes one vector (p,), and returns the log density up to a constant. If a parameter is
        transformed, such as the log of a scale, it must include the log Jacobian. It may have
        jumps, and may be -inf outside the support.
    grad : function, optional
        It takes the same vector, and returns the gradient (p,). With JAX, pass
        ``jax.jit(jax.grad(log_prob))``. It is checked against finite differences, so give JAX
        double precision. Without it a verdict takes longer and sees less.
    names : list of str, optional
        What the verdict calls the parameters.

    Examples
    --------
    >>> import bayesridge as br
    >>> normal = Target(lambda theta: -theta @ theta / 2, lambda theta: -theta)
    >>> br.agreement(np.random.default_rng(0).normal(0, 1.1, (4, 1000, 2)), normal).worst
    'the overall spread'
    """

    def __init__(
        self,
        log_prob: Callable[[Array], Any],
        grad: Callable[[Array], Any] | None = None,
        names: Sequence[str] | None = None,
    ) -> None:
        if not callable(log_prob) or not (grad is None or callable(grad)):
            raise InputError("log_prob and grad must be functions of one vector of parameters.")
        self.log_prob, self.grad = log_prob, grad
        self.names = None if names is None else tuple(map(str, names))

    @staticmethod
    def from_numpyro(program: Callable[..., Any], /, *args: Any, **kwargs: Any) -> "Target":
        """Return the density of a NumPyro model, by which `agreement` judges NumPyro's own draws.

        Parameters
        ----------
        program : function
            The model. Its parameters must be continuous.
        args, kwargs
            Its arguments, as they were given to ``mcmc.run`` after the key.

        Returns
        -------
        Target
            It takes an ``MCMC`` object, or its draws under the model's own names.
        """
        if not callable(program):
            raise InputError(f"program must be a function, but got {type(program).__name__}.")
        return ProgramTarget(Program(program, args, kwargs))


class ProgramTarget(Target):
    """The density of a NumPyro model, which knows the way from its parameters to a vector."""

    def __init__(self, program: Program) -> None:
        self._program = program
        super().__init__(program.log_value, lambda point: program.value_and_slope(point)[1])


class ModelTarget(Target):
    """The density of a linear model's coefficients, then of its log noise sd if that is unknown."""

    def __init__(self, density: Any, template: LinearDraws) -> None:
        self._template = template
        names = list(template.names)
        if "noise_sd" in template.variables:
            names.append("log_noise_sd")
        super().__init__(density.log_prob, density.grad, names)

    def _at_many(self, points: Array) -> tuple[Array, Array]:
        """Return the log density and its gradient at points (n, p), which our models take whole."""
        assert self.grad is not None
        rows = self._template._rows
        blocks = [points[block] for block in row_blocks(len(points), len(rows.y) if rows else 1)]
        values = np.concatenate([self.log_prob(block) for block in blocks])
        return values, np.concatenate([self.grad(block) for block in blocks])

    def to_draws(self, samples: Any) -> LinearDraws:
        """Return a sampler's output as a posterior that `agreement` and the evaluators take.

        Parameters
        ----------
        samples : (chain, draw, p), or anything that `from_draws` takes
            Unconstrained draws, in the order of ``names``. emcee's ``get_chain()`` needs
            ``.swapaxes(0, 1)``.

        Returns
        -------
        LinearDraws
            The coefficients and the noise sd.
        """
        names, like = self.names or (), self._template
        given = as_linear(samples)
        if len(given.names) != len(names):
            raise InputError(
                f"samples has shape {given.coef.shape}, but must be (chain, draw, {len(names)})."
            )
        order = order_of(given._columns.given, names, "The samples have")
        values = given.coef.take(order, axis=-1) if order else given.coef
        variables = {"w": values[..., : len(like.names)].copy()} | like._constants
        if "noise_sd" in like.variables:
            variables["noise_sd"] = np.exp(values[..., -1])
        return like._replace(variables=variables, sample_stats={}, specification=None)


def check_gradient(target: Target, draws: Array) -> None:
    """Refuse functions that do not fit draws (n, p), or a ``grad`` that is not of ``log_prob``."""
    places = np.linspace(0, len(draws) - 1, 20).astype(int)
    points = draws[places]
    with np.errstate(all="ignore"):
        values = np.array([target.log_prob(theta.copy()) for theta in points], dtype=float)
    if values.shape != places.shape:
        raise InputError(f"log_prob must return one number, but gave the shape {values.shape[1:]}.")
    if target.grad is None or not np.isfinite(values).any():
        return
    # Steps between draws suit the posterior's own scale in every direction.
    points, steps = (part[np.isfinite(values)] for part in (points, np.roll(points, 7, 0) - points))
    slopes = np.array([np.asarray(target.grad(theta.copy()), dtype=float) for theta in points])
    if slopes.shape != points.shape:
        raise InputError(
            f"grad must return {points.shape[1]} values, but gave the shape {slopes.shape[1:]}."
        )
    expected = (slopes * steps).sum(axis=1)

    def fits(length: float) -> bool:
        with np.errstate(all="ignore"):
            ends = [[target.log_prob(end) for end in points + d * steps] for d in (length, -length)]
            rise = np.subtract(*np.asarray(ends, dtype=float)) / (2 * length)
        misfit = np.nan_to_num(np.abs(rise - expected), nan=np.inf)
        return bool(np.median(misfit) <= 0.02 * np.abs(expected).mean())

    # The long steps suit single precision, and the short ones fit between a density's jumps.
    if not (fits(1e-2) or fits(1e-6)):
        raise InputError(
            "grad is not the gradient of log_prob, by finite differences. Check its sign and its "
            "terms, the Jacobian among them, and use double precision."
        )
