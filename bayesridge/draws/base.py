"""Named draws: the one form that the output of every sampler takes here."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from math import prod
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array, Seed, trailing
from bayesridge._base.data import Rows, design_matrix
from bayesridge._base.labels import Labels
from bayesridge._base.provenance import Provenance, parts_of
from bayesridge._base.text import printable_lines
from bayesridge.draws import containers
from bayesridge.draws.groups import Groups
from bayesridge.draws.layout import Axes, Layout, names_of
from bayesridge.draws.predictive import Chains, ModelPredictive
from bayesridge.draws.weights import resampled, weights_in
from bayesridge.errors import InputError
from bayesridge.posterior.conditional import ModelOfEach, conditional_of
from bayesridge.posterior.model import Model, Parameters
from bayesridge.posterior.predictive import Predictive, at_rows_of
from bayesridge.posterior.summary import summary_table, summary_text

if TYPE_CHECKING:
    import pandas as pd

FINGERPRINTS, LOG_PRIOR = "row_fingerprints", "log_prior"
AnyDraws = TypeVar("AnyDraws", bound="Draws")


class Draws:
    """A posterior given by draws of named variables. `NUTS` and `from_draws` make one.

    Any draws can be judged by `agreement` and `diagnose`. With a model they can predict, and so be
    scored too. Those of a linear model are `LinearDraws`.

    Attributes
    ----------
    variables : dict of (..., chain, draw, more)
        The draws of each variable. Leading axes are replicates.
    sample_stats : dict of (..., chain, draw)
        What the sampler reported, such as ``diverging``. With a ``log_weight``, the draws do not
        count equally. ``log_prior`` is there if the prior is known.
    """

    def __init__(
        self,
        variables: Parameters,
        *,
        sample_stats: Mapping[str, Array] | None = None,
        labels: Mapping[str, tuple[Labels, ...]] | None = None,
        replicates: tuple[int, ...] = (),
        model: Model | ModelOfEach | None = None,
        dims: Mapping[str, Sequence[str | None]] | None = None,
        rows: Rows | None = None,
        provenance: Provenance | None = None,
        tempering: float = 1.0,
        specification: object = None,
        groups: Groups | None = None,
        as_built: "Draws | None" = None,
    ) -> None:
        self.variables = {name: values for name, values in variables.items() if values.ndim}
        self.sample_stats = dict(sample_stats or {})
        self.provenance = Provenance() if provenance is None else provenance
        self._constants = {name: value for name, value in variables.items() if not value.ndim}
        self._labels = dict(labels or {})
        self._dims = dict(dims or {})
        self._replicates = replicates
        self._model = model
        self._rows = rows
        self._tempering = tempering
        # The built-in model, with its prior, whose posterior this is.
        self._specification = specification
        # The ArviZ data that the draws were read from.
        self._groups = groups
        # A linear model's draws under the PyMC model that they were sampled from.
        self._as_built = as_built
        self._weights = weights_in(self.sample_stats)

    def _replace(self, **changes: Any) -> Self:
        """Return draws that are made from the same arguments as these, apart from some."""
        arguments: dict[str, Any] = {
            "variables": self.variables | self._constants,
            "sample_stats": self.sample_stats,
            "labels": self._labels,
            "dims": self._dims,
            "replicates": self._replicates,
            "model": self._model,
            "rows": self._rows,
            "provenance": self.provenance,
            "tempering": self._tempering,
            "specification": self._specification,
        }
        return type(self)(**arguments | changes)

    @property
    def _shape(self) -> tuple[int, ...]:
        """The axes that all the variables share: any replicates, the chain and the draw."""
        return next(iter(self.variables.values())).shape[: len(self._replicates) + 2]

    def _replicate(self, index: tuple[int, ...]) -> "Draws":
        """Return the draws of one data set, of a model that is not linear."""
        model = self._model
        return self._replace(
            variables={name: values[index] for name, values in self.variables.items()},
            sample_stats={name: values[index] for name, values in self.sample_stats.items()},
            replicates=(),
            model=model.models[index] if isinstance(model, ModelOfEach) else model,
            rows=self._rows and self._rows.replicate(index),
        )

    @property
    def _chains(self) -> Chains:
        return Chains(self._shape[-2:], self._weights)

    @property
    def _layout(self) -> Layout:
        layout = {}
        for name, values in self.variables.items():
            shape = values.shape[len(self._shape) :]
            layout[name] = Axes(shape, self._labels.get(name, (None,) * len(shape)))
        return layout

    @cached_property
    def _theta(self) -> Parameters:
        """The parameters as a `Model` takes them, with the chains joined."""
        size = prod(self._shape[-2:])
        pooled = {
            name: self.variables[name].reshape(*self._replicates, size, *axes.shape)
            for name, axes in self._layout.items()
        }
        return pooled | self._constants

    def _entries(self) -> tuple[list[str], Array]:
        """Return the name and the draws (..., entries, chain, draw) of every variable's entries."""
        parts = [
            np.asarray(self.variables[name], float).reshape(*self._shape, prod(axes.shape))
            for name, axes in self._layout.items()
        ]
        joined = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)
        return names_of(self._layout), np.moveaxis(joined, -1, -3)

    def _average(self, values: Array) -> Array:
        """Return the mean over the last axis, which has one value or one for each draw."""
        weights = self._weights if values.shape[-1] > 1 else None
        return np.asarray(np.average(values, axis=-1, weights=weights))

    def summary(self, level: float = 0.9) -> "pd.DataFrame":
        """Return a table of the mean, sd and credible interval of each variable's entries.

        Parameters
        ----------
        level : float
            The probability inside each interval, between 0 and 1.

        Returns
        -------
        DataFrame
            The columns mean, sd, lower and upper, with a row for each entry.
        """
        tail = (1 - checks.probability("level", level)) / 2
        names, entries = self._entries()
        pooled = entries.reshape(*entries.shape[:-2], -1)
        mean = self._average(pooled)
        return summary_table(
            names,
            kind="quantity",
            mean=mean,
            sd=np.sqrt(self._average(np.square(pooled - trailing(mean)))),
            interval=(self._chains.quantile(pooled, tail), self._chains.quantile(pooled, 1 - tail)),
        )

    def predict(self, X: ArrayLike | Rows) -> Predictive:
        """Return the predictive distribution at new rows. The draws must have a model.

        Parameters
        ----------
        X : (..., m, d)
            The rows, with the columns of the fit.

        Returns
        -------
        Predictive
            The distribution of the expected target, and of a new observation, at each row.
        """
        if self._model is None:
            raise InputError(
                "These draws have no model that says how y arises from X, so they cannot predict. "
                "Give from_draws or load a function build(X, y) as `model=`, or fit one."
            )
        if self._rows is not None:
            rows = self._rows.columns.check(X)
        else:
            rows = X.X if isinstance(X, Rows) else design_matrix(X)
        checks.replicate_shape(posterior=self._replicates, X=rows.shape[:-2])
        conditional = conditional_of(self._model, self._theta, rows.copy(), self._replicates)
        return at_rows_of(X, ModelPredictive(conditional, self._chains))

    @cached_property
    def idata(self) -> Any:
        """The draws as ordinary ArviZ data; `to_arviz` adds the larger groups."""
        return self.to_arviz()

    def to_arviz(
        self,
        *,
        log_likelihood: bool = False,
        posterior_predictive: bool = False,
        log_prior: bool = False,
        rng: Seed = None,
    ) -> Any:
        """Return the draws as ArviZ data, with larger groups if they are asked for.

        The first two optional groups hold chains x draws x rows numbers each, and need the training
        rows of a single data set. Rows of weight 0 are left out. Draws with importance weights are
        resampled, since ArviZ counts every draw equally.

        Parameters
        ----------
        log_likelihood : bool
            Whether to add each row's log likelihood, which ``az.loo`` needs. It is never tempered,
            so ``az.loo``, which divides by it, is right only for tempering 1.
        posterior_predictive : bool
            Whether to add a simulated target for each draw and training row.
        log_prior : bool
            Whether to add the log prior of each draw, as one variable ``joint``. ArviZ's
            ``psense`` needs it, and the log likelihood.
        rng : int or Generator, optional
            The source of randomness for the simulated targets.

        Returns
        -------
        InferenceData, or a DataTree from ArviZ 1.0
            A linear model has ``w``, and ``noise_sd``, which is a constant if it is known.
        """
        draws = equally_weighted(self)
        if draws._groups is not None and not (log_likelihood or posterior_predictive or log_prior):
            return draws._groups.to_arviz()

        groups = {
            "posterior": draws.variables,
            "sample_stats": draws.sample_stats,
            "constant_data": dict(draws._constants),
        }
        if log_prior:
            if LOG_PRIOR not in draws.sample_stats:
                raise InputError(
                    "These draws do not know their prior. Use your sampler's own ArviZ data."
                )
            groups[LOG_PRIOR] = {"joint": draws.sample_stats[LOG_PRIOR]}
        seen = [part for part in parts_of(draws) if len(part) == 2]
        if seen:
            # So that `from_draws` of this data still knows which rows a certificate must refuse.
            groups["constant_data"][FINGERPRINTS] = np.hstack(seen)
        if draws._rows is not None and not draws._replicates:
            groups["observed_data"] = {"y": draws._rows.y[draws._rows.precisions > 0]}
        if log_likelihood:
            model, X, y = draws._on_training_rows()
            densities = model.log_prob(draws._theta, X, y)
            groups["log_likelihood"] = {"y": densities.T.reshape(*draws._shape, -1)}
        if posterior_predictive:
            model, X, _ = draws._on_training_rows()
            targets = model.simulate(draws._theta, X, checks.generator(rng))
            groups["posterior_predictive"] = {"y": targets.T.reshape(*draws._shape, -1)}
        return containers.build(groups, draws._named_axes(), len(draws._replicates))

    def _named_axes(self) -> dict[str, list[containers.Axis]]:
        """Return the name and the labels of each axis of each variable, where they are known."""
        axes = {}
        for name, (shape, labels) in self._layout.items():
            dims = self._dims.get(name) or [None] * len(shape)
            axes[name] = [containers.Axis(dim, own) for dim, own in zip(dims, labels, strict=True)]
        return {"y": [containers.Axis("row", None)]} | axes

    def _on_training_rows(self) -> tuple[Model, Array, Array]:
        """Return the model, and the X and y of the training rows that count."""
        if not isinstance(self._model, Model) or self._rows is None or self._replicates:
            raise InputError(
                "These groups need the training rows of a single data set. Fit one data set with "
                "fit(X, y), or use your sampler's own ArviZ data."
            )
        used = self._rows.precisions > 0
        return self._model, self._rows.X[used], self._rows.y[used]

    def __repr__(self) -> str:
        chains, draws = self._shape[-2:]
        title = f"{chains} x {draws} draws"
        return printable_lines(summary_text(title, self.summary()))


def equally_weighted(draws: AnyDraws) -> AnyDraws:
    """Return draws without importance weights: these, or a resample of them."""
    if draws._weights is None:
        return draws
    return draws._replace(
        variables=resampled(draws._weights, draws.variables) | draws._constants,
        sample_stats=resampled(draws._weights, draws.sample_stats),
    )
