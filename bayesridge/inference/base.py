"""What every inference method shares as a learner: translate, run, read, for each replicate."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Seed
from bayesridge._base.data import Rows
from bayesridge._base.progress import watched
from bayesridge.draws.base import Draws
from bayesridge.draws.reader import read_draws
from bayesridge.draws.replicates import stack_draws
from bayesridge.errors import InputError, warn
from bayesridge.inference.backend import import_pymc
from bayesridge.inference.compilation import PyMCModel
from bayesridge.inference.from_bambi import is_bambi, pymc_model_of
from bayesridge.inference.graphs import is_model
from bayesridge.inference.textbook import BuiltInModel
from bayesridge.inference.translation import Inferable, Run, Translation, rows_for, translate
from bayesridge.inference.user_code import blaming
from bayesridge.learners.adapter import traits_of
from bayesridge.learners.exact.conjugate import model_of_replicate
from bayesridge.learners.traits import Traits


class Inference(ABC):
    """A learner that runs some method on a PyMC model.

    A subclass is a frozen dataclass with the fields ``model``, ``draws`` and ``rng``, and `_run`.
    """

    model: Inferable
    rng: Seed

    def __post_init__(self) -> None:
        if is_bambi(self.model):
            object.__setattr__(self, "model", pymc_model_of(self.model))
        model = self.model
        usable = isinstance(model, BuiltInModel) or callable(model) or is_model(model)
        if not usable or isinstance(model, type):
            raise InputError(
                f"{type(self).__name__} takes a KnownNoiseModel, an UnknownNoiseModel, "
                "EmpiricalBayes, a HierarchicalModel, a GLM, a function build(X, y) -> pm.Model "
                f"or a pm.Model, but got {type(model).__name__}."
            )
        checks.count("draws", getattr(self, "draws", 1))
        object.__setattr__(self, "rng", checks.fixed_seed(self.rng))

    @property
    def traits(self) -> Traits:
        """What this learner declares to a study."""
        if not isinstance(self.model, BuiltInModel):
            return Traits(seeded=True)
        own = traits_of(self.model)
        return Traits(task=own.task, seeded=True, closed_form=own.closed_form or self.model)  # type: ignore[arg-type]

    @property
    def _name(self) -> str:
        return type(self).__name__.lower()

    @abstractmethod
    def _run(self, model: PyMCModel, seed: int) -> Any:
        """Return draws of a PyMC model's parameters, in any form that `read_draws` takes."""

    def _run_all(self, model: PyMCModel, runs: Sequence[Run]) -> list[Any]:
        """Return the draws of several runs. A method that can make them at once overrides this."""
        found = []
        for run in runs:
            import_pymc().set_data(dict(run.data), model=model)
            found.append(self._run(model, run.seed))
        return found

    def _translate(self, model: Inferable, rows: Rows | None) -> Translation:
        return translate(model, rows)

    def fit(
        self,
        X: ArrayLike | None = None,
        y: ArrayLike | None = None,
        weights: ArrayLike | None = None,
    ) -> Any:
        """Run the method on each data set in turn, and return its draws.

        It warns if transitions diverged. Check the draws with `diagnose`.

        Parameters
        ----------
        X : (..., n, d), optional
            The inputs. Leading axes are replicates. A ``pm.Model`` holds its own, and takes none.
        y : (..., n), optional
            The targets.
        weights : (..., n), optional
            The precision of each row, as in the conjugate model's ``fit``. A `GLM` and your own
            PyMC model take none.

        Returns
        -------
        Draws
            The draws. Given X and y the evaluators score them, and a linear model's are
            `LinearDraws`.
        """
        return self._draws(X, y, weights)

    def sample(
        self,
        X: ArrayLike | None = None,
        y: ArrayLike | None = None,
        weights: ArrayLike | None = None,
    ) -> Any:
        """Return the draws of `fit` as ArviZ data.

        Parameters
        ----------
        X, y, weights : arrays, optional
            The rows, as in `fit`. A ``pm.Model`` holds its own, and takes none.

        Returns
        -------
        InferenceData, or a DataTree from ArviZ 1.0
            The draws of the model's variables.
        """
        return self._draws(X, y, weights).to_arviz()

    def _draws(self, X: ArrayLike | None, y: ArrayLike | None, weights: ArrayLike | None) -> Draws:
        rows = rows_for(self.model, X, y, weights)
        replicates = () if rows is None else rows.batch
        seeds = checks.generator(self.rng).integers(2**31, size=replicates)
        fits: list[Draws] = []
        with watched("Replicates", seeds.size) as watch:
            for index in np.ndindex(replicates):
                watch(lambda: len(fits))
                model = model_of_replicate(self.model, replicates, index)
                fits.append(self._fit_one(model, rows and rows.replicate(index), int(seeds[index])))
        draws = stack_draws(fits, replicates, rows) if replicates else fits[0]

        divergences = int(np.sum(draws.sample_stats.get("diverging", 0)))
        if divergences:
            message = "{count}transitions diverged, so the draws may be biased. See diagnose."
            warn(message, count=f"{divergences} ")
        return draws

    def _fit_one(self, model: Inferable, rows: Rows | None, seed: int) -> Draws:
        translation = self._translate(model, rows)
        with blaming("sampling") if callable(model) else nullcontext():
            [found] = self._run_all(translation.model, [Run(translation.data, seed)])
        return translation.read(read_draws(found))
