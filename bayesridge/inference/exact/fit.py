"""The result of `Exact`."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array
from bayesridge._base.text import as_html, listed, printable_lines
from bayesridge.draws.base import Draws
from bayesridge.inference.exact.marginals import Marginals
from bayesridge.inference.exact.solution import Solution
from bayesridge.posterior.predictive import Predictive
from bayesridge.posterior.protocols import PosteriorHolder
from bayesridge.posterior.summary import summary_table, summary_text

if TYPE_CHECKING:
    import pandas as pd


class ExactFit(PosteriorHolder):
    """The exact posterior of a PyMC model. It is a reference for `agreement`.

    Any other function that takes a posterior or draws gets its independent draws, ``posterior``.

    Attributes
    ----------
    log_evidence : float
        The log of the density of the data. A flat prior counts as 1.
    accuracy : float
        About how far the log evidence may be off, and a mean or an sd as a share of that sd. It is
        the distance from a coarser lattice, and so is usually far too cautious.
    integrated_out, on_lattice : list of str
        The parameters that are Gaussian given the others, and those others.
    """

    def __init__(
        self, solution: Solution, draw: Callable[[], Draws], observed: Mapping[str, Array]
    ) -> None:
        self._solution, self._draw, self._observed = solution, draw, observed
        self.log_evidence = solution.grid.log_integral
        # PyMC 5 has some constants of its densities in single precision.
        self.accuracy = max(solution.error, 1e-7)
        self.integrated_out, self.on_lattice = solution.gaussian, solution.others

    @cached_property
    def posterior(self) -> Draws:
        """Independent draws, with the Deterministics. They are made when they are first needed."""
        return self._draw()

    @cached_property
    def _marginals(self) -> Marginals:
        return Marginals(self._solution)

    def summary(self, level: float = 0.9) -> "pd.DataFrame":
        """Return the exact mean, sd and credible interval of each parameter's entries.

        A Deterministic is listed if it is linear in the parameters that were integrated out, smooth
        in the others, and no larger than all of them. The rest are in the draws. The interval of a
        function of several values on the lattice comes from draws, and can be 0.04 sd off.

        Parameters
        ----------
        level : float
            The probability inside each interval, between 0 and 1.

        Returns
        -------
        DataFrame
            The columns mean, sd, lower and upper. If a moment does not exist, or its tail is too
            heavy to sum, the sd is infinite and the mean may be NaN.
        """
        tail = (1 - checks.probability("level", level)) / 2
        mean, sd = self._marginals.moments()
        lower, upper = self._marginals.quantiles(np.array([tail, 1 - tail]))
        names = self._marginals.names
        return summary_table(names, kind="quantity", mean=mean, sd=sd, interval=(lower, upper))

    def predict(self, X: ArrayLike) -> Predictive:
        """Return the predictive distribution of the draws. The model must not be a ``pm.Model``.

        Parameters
        ----------
        X : (m, d)
            The rows, with the columns of the fit.

        Returns
        -------
        Predictive
            The distribution of the expected target, and of a new observation, at each row.
        """
        return self.posterior.predict(X)

    @property
    def message(self) -> str:
        """What was integrated out, how the rest was summed, and how accurate the result is."""
        solution, sentences = self._solution, []
        if self.integrated_out:
            sentences.append(f"Integrated out in closed form: {listed(self.integrated_out)}.")
        if self.on_lattice:
            nodes = len(solution.grid.weights)
            sentences.append(f"On a lattice of {nodes:,} nodes: {listed(self.on_lattice)}.")
        sentences.append(f"The log evidence is {self.log_evidence:.4f}.")
        if solution.unnormalised:
            sentences.append(f"Its constant is arbitrary, for {listed(solution.unnormalised)}.")
        sentences.append(f"The error is about {self.accuracy:.0e} or less.")
        return " ".join(sentences)

    def _repr_html_(self) -> str:
        return as_html(self.message, self.summary())

    def __repr__(self) -> str:
        lines = [self.message, summary_text("Exact posterior", self.summary())]
        unlisted = [name for name in self._solution.layout if name not in self._marginals.variables]
        if unlisted:
            lines.append(f"Only in the draws: {listed(unlisted)}.")
        return printable_lines("\n".join(lines))
