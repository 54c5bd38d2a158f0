"""The exact posterior of a PyMC model, as an inference method."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Seed
from bayesridge.draws.base import Draws
from bayesridge.inference.base import Inference
from bayesridge.inference.compilation import PyMCModel
from bayesridge.inference.exact.fit import ExactFit
from bayesridge.inference.exact.solution import Solution
from bayesridge.inference.graphs import observed_in
from bayesridge.inference.translation import Inferable, rows_for


@dataclass(frozen=True)
class Exact(Inference):
    """Integrate a PyMC model's posterior, with no sampling error.

    Most regressions, multilevel models, autoregressions and Gaussian processes are Gaussian once a
    few scales are fixed. That part is found in the model and integrated out, and up to five other
    values are summed over a lattice. Anything else is refused, with the variables in the way.

    Parameters
    ----------
    model : pm.Model, a Bambi model, ``build(X, y) -> pm.Model``, or one of our models
        As for `NUTS`. Centred and non-centred forms give the same answer.
    draws : int
        The number of independent draws, which the evaluators score. No summary depends on them.
    rng : int or Generator, optional
        The source of randomness for the draws.

    Notes
    -----
    The method has five steps:

    - A parameter is taken for Gaussian if the density's formula passes it through arithmetic alone,
      and the gradient is jointly linear in it at near and far points. Call those w, and the others
      h.
    - Given h, the gradient in w is b - A w, so a few gradients give the sparse precision A. SuperLU
      factorises it, and log p(h) = log p(w, h) + (d log 2 pi - log det A) / 2 at w = A^-1 b.
    - The modes of h are sought from the initial point, from draws of the prior, and from points
      across and beyond the prior's range. If there are many, as for a wave's frequency, that range
      is combed at their own width. If that would take too long, it is an error.
    - A lattice spreads from the modes until the density has fallen away. It is refined until it
      agrees with a coarser one that shares no node. A kink or a jump takes longer, and an accuracy
      worse than 0.002 is an error.
    - The model's own density is checked against the Gaussians at 130 draws, some of them 30 times
      too far out. If they differ, it is an error.

    The end of an interval is good to about a thousandth of an sd. For a function of several values
    on the lattice, as a simplex's entry is, it comes from draws and can be 0.04 sd off.

    A dense precision is refused from about 280 rows with three values on the lattice, or 500 with
    one. Beside one of our own closed forms, `compare` calls this method "integrated".
    """

    model: Inferable
    _: KW_ONLY
    draws: int = 4000
    rng: Seed = None

    def fit(
        self,
        X: ArrayLike | None = None,
        y: ArrayLike | None = None,
        weights: ArrayLike | None = None,
    ) -> Any:
        """Return the exact posterior. It is an error if that is improper or out of reach.

        Parameters
        ----------
        X : (..., n, d), optional
            The inputs, unless the model holds its own. Leading axes are replicates.
        y : (..., n), optional
            The targets.
        weights : (..., n), optional
            The precision of each row, for one of our models with Gaussian noise.

        Returns
        -------
        ExactFit, or Draws
            The posterior of one data set, or the draws of each replicate.
        """
        rows = rows_for(self.model, X, y, weights)
        if rows is not None and rows.batch:
            return super().fit(X, y, weights)
        translation = self._translate(self.model, rows)
        solution = Solution(translation.model)
        seed = int(checks.generator(self.rng).integers(2**31))
        return ExactFit(
            solution,
            draw=lambda: translation.read(solution.draws(self.draws, np.random.default_rng(seed))),
            observed=observed_in(translation.model),
        )

    def _run(self, model: PyMCModel, seed: int) -> Draws:
        return Solution(model).draws(self.draws, np.random.default_rng(seed))
