"""What the evaluators and the studies ask of a process that is known to make the data."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array, Seed
from bayesridge._base.data import column_labels, design_matrix
from bayesridge._base.labels import Labels, check_order
from bayesridge.errors import InputError
from bayesridge.posterior.likelihoods.base import Likelihood
from bayesridge.posterior.predictive import Predictive
from bayesridge.truth.designs import Design


class Outcome(NamedTuple):
    """A value of y at each row, with its weight in a mean over y and its true log density."""

    y: Array
    weight: Array
    log_density: Array | float = 0.0


class Law(Protocol):
    """The true distribution of y at some rows, in the form that the KL risk needs."""

    @property
    def shape(self) -> tuple[int, ...]:
        """Any replicate axes, and the rows."""

    @property
    def highest_order(self) -> int:
        """The order of `outcomes` beyond which nothing is gained."""

    def rows(self, block: slice | Array) -> Self: ...

    def outcomes(self, order: int) -> Iterator[Outcome]:
        """Yield values of y for a mean over it. A higher order is more exact."""

    def entropy(self) -> Array | float:
        """Return the entropy, or 0 if the outcomes have their log densities instead."""

    def moments(self) -> tuple[Array, Array]:
        """Return the mean and the variance of y, or NaN if it has none."""


class KnownTruth(ABC):
    """A known process that draws inputs from a design, and then their targets."""

    n_features: int
    design: Design
    test_design: Design
    likelihood: Likelihood
    _labels: Labels

    @property
    @abstractmethod
    def random(self) -> bool:
        """Whether the parameters are still a distribution."""

    @property
    @abstractmethod
    def _replicates(self) -> tuple[int, ...]:
        """The replicate axes of parameters that have been drawn."""

    @abstractmethod
    def draw(self, rng: Seed = None, replicates: int | None = None) -> Self:
        """Draw the parameters from their distribution.

        Parameters
        ----------
        rng : int or numpy.random.Generator, optional
            The seed or source of the random numbers.
        replicates : int, optional
            The number of independent draws, which become a leading axis.

        Returns
        -------
        Truth
            A copy with fixed parameters. Those that were already fixed stay as they are.
        """

    @abstractmethod
    def mean(self, X: ArrayLike) -> Array:
        """Return the true mean E[y | x] at each row. The parameters must be fixed.

        Parameters
        ----------
        X : (..., n, d) array
            The inputs.

        Returns
        -------
        (..., n) array
            The targets without their noise. For two classes it is the probability of 1.
        """

    @abstractmethod
    def sd(self, X: ArrayLike) -> Array:
        """Return the sd of the noise at each row.

        Parameters
        ----------
        X : (..., n, d) array
            The inputs.

        Returns
        -------
        array
            The sds, which broadcast to (..., n).
        """

    def inputs(
        self, n: int, rng: Seed = None, replicates: int | None = None, *, test: bool = False
    ) -> Array:
        """Draw inputs without targets.

        Parameters
        ----------
        n : int
            The number of rows.
        rng : int or numpy.random.Generator, optional
            The seed or source of the random numbers.
        replicates : int, optional
            The number of independent data sets, which become a leading axis.
        test : bool
            Whether the inputs come from ``test_design`` instead of ``design``.

        Returns
        -------
        (n, d) or (replicates, n, d) array
            The inputs.
        """
        shape = (*leading(replicates), checks.count("n", n), self.n_features)
        return (self.test_design if test else self.design).draw(checks.generator(rng), shape)

    def simulate(
        self, n: int, rng: Seed = None, replicates: int | None = None, *, test: bool = False
    ) -> tuple[Array, Array]:
        """Draw inputs and their targets. The parameters must be fixed.

        Parameters
        ----------
        n : int
            The number of rows.
        rng : int or numpy.random.Generator, optional
            The seed or source of the random numbers.
        replicates : int, optional
            The number of independent data sets, which become a leading axis. A truth that was drawn
            with replicates supplies their number.
        test : bool
            Whether the inputs come from ``test_design`` instead of ``design``.

        Returns
        -------
        X, y : (..., n, d) and (..., n) arrays
            The inputs and the targets.
        """
        self._check_fixed()
        generator = checks.generator(rng)
        if replicates is None and self._replicates:
            replicates = self._replicates[-1]
        X = self.inputs(n, generator, replicates, test=test)
        return X, self._observe(X, generator)

    def _check_fixed(self) -> None:
        if self.random:
            raise InputError(
                "This truth's parameters are a distribution. Fix them first with "
                "truth.draw(rng), and use that same drawn truth to simulate and to score."
            )

    @abstractmethod
    def _law(self, X: Array) -> Law: ...

    @abstractmethod
    def _predict(self, X: Array) -> Predictive:
        """Return the truth's own predictive, as if it were a posterior."""

    @abstractmethod
    def _observe(self, X: Array, rng: np.random.Generator) -> Array:
        """Return targets for these inputs."""

    @abstractmethod
    def _drawn_by(self, generators: Sequence[np.random.Generator]) -> Self:
        """Return the truth with a replicate of its parameters from each generator."""

    @abstractmethod
    def _replicate(self, index: int) -> Self:
        """Return the truth of one replicate."""

    @abstractmethod
    def _true_learner(self, like: object) -> Any:
        """Return the learner that knows the truth's prior and likelihood, or None.

        A sampler takes the settings of ``like``, so that their Monte Carlo biases nearly cancel.
        """

    def _observe_each(self, X: Array, generators: Sequence[np.random.Generator]) -> Array:
        """Return the targets of each replicate, from its own generator."""
        inputs = np.broadcast_to(X, (len(generators), *X.shape[-2:]))
        return np.stack(
            [self._replicate(k)._observe(inputs[k], g) for k, g in enumerate(generators)]
        )


def leading(replicates: int | None) -> tuple[int, ...]:
    return () if replicates is None else (checks.count("replicates", replicates),)


def checked_inputs(truth: KnownTruth, X: ArrayLike, **named: Labels) -> Array:
    """Return X as floats, once it is seen to have the truth's columns."""
    if not isinstance(truth, KnownTruth):
        raise InputError(f"truth must be a Truth, but got {type(truth).__name__}.")
    rows = design_matrix(X)
    if rows.shape[-1] != truth.n_features:
        raise InputError(
            f"X has {rows.shape[-1]} columns, but the truth has {truth.n_features} features. "
            "Pass the columns that the truth is defined on."
        )
    check_columns(truth, X=column_labels(X), **named)
    return rows


def check_columns(truth: Any, **named: Labels) -> None:
    """Refuse names of columns whose order contradicts each other's or the truth's."""
    check_order(truth=truth._labels, **named)


def agreed_size(**claims: int | None) -> int:
    """Return the number of features, if all that claim to know it agree."""
    if claims["n_features"] is not None:
        checks.count("n_features", claims["n_features"])
    sizes = {name: size for name, size in claims.items() if size is not None}
    if not sizes:
        raise InputError("Nothing tells how many features there are. Pass n_features=.")
    if len(set(sizes.values())) > 1:
        found = ", ".join(f"{name} has {size}" for name, size in sizes.items())
        raise InputError(f"The numbers of features differ: {found}. Make them equal.")
    return int(next(iter(sizes.values())))
