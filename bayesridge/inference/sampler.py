"""A user's own inference method as a learner."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeAlias

from bayesridge._base.arrays import Seed
from bayesridge.errors import InputError
from bayesridge.inference.base import Inference
from bayesridge.inference.compilation import PyMCModel
from bayesridge.inference.translation import Inferable

Method: TypeAlias = Callable[[PyMCModel, int], Any]


@dataclass(frozen=True)
class Sampler(Inference):
    """Run a method of your own on a model, wherever `NUTS` could run.

    Parameters
    ----------
    model : one of our models, ``build(X, y) -> pm.Model``, or pm.Model
        As for `NUTS`. One of ours reaches the method as `to_pymc` writes it, with the
        parameters ``w`` and, if it is unknown, ``noise_sd``.
    method : ``method(pymc_model, seed) -> trace``
        It returns the draws of every parameter under the model's names, in any form that
        `from_draws` takes.
    rng : int or Generator, optional
        The source of the seeds.
    """

    model: Inferable
    method: Method
    _: KW_ONLY
    rng: Seed = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.method) or isinstance(self.method, type):
            raise InputError(
                "method must be a function method(pymc_model, seed) that returns draws, but got "
                f"{self.method!r}."
            )

    def _run(self, model: PyMCModel, seed: int) -> Any:
        return self.method(model, seed)
