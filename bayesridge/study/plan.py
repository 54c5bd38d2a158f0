"""What a study crosses, checked before any work starts."""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product
from math import prod
from typing import Any, cast

import numpy as np

from bayesridge._base import checks
from bayesridge.bounds.bound import check_bounded
from bayesridge.errors import InputError, field
from bayesridge.learners.adapter import traits_of
from bayesridge.learners.exact.conjugate import check_one_model, prior_names
from bayesridge.losses import Logistic, Squared, ZeroOne
from bayesridge.losses.base import Loss, check_loss
from bayesridge.posterior.prior import Prior, as_normal
from bayesridge.study.metrics import (
    BOUND,
    BOUND_TERMS,
    CERTIFICATES,
    METRICS,
    RISKS,
    OwnMetric,
    check_on_real_data,
)
from bayesridge.study.simulation import AnyTruth, Sample, has_classes, simulate
from bayesridge.study.sweeps import Sweep, check_apart
from bayesridge.truth.base import KnownTruth, check_columns
from bayesridge.truth.classes import GaussianClasses
from bayesridge.truth.regression import Truth, true_variance
from bayesridge.truth.resampled import Resampled

_MOST_RESULT_BYTES = 2**30
_MOST_REPLICATE_BYTES = 2**33


class BySize(dict[int, AnyTruth]):
    """A truth for each number of training rows."""


@dataclass(frozen=True, eq=False)
class Plan:
    """Everything that decides a study's numbers; see `run_study`."""

    truths: Mapping[str, Any]
    learners: Mapping[str, Any]
    sizes: tuple[int, ...]
    metrics: tuple[str, ...]
    replicates: int
    test_rows: int
    loss: Loss | None
    level: float
    seed: int
    own_metrics: tuple[tuple[str, OwnMetric], ...] = ()

    def __post_init__(self) -> None:
        for name in ("truths", "learners"):
            named = getattr(self, name)
            if not (
                isinstance(named, Mapping) and named and all(isinstance(k, str) for k in named)
            ):
                raise InputError(f"{name} must be a dict from names to {name}, with at least one.")
            if any(type(one) in (dict, Sweep) for one in named.values()):
                raise InputError(f"{name} holds a dict. Join sweeps with |, as in first | second.")
        for name, values in (("sizes", self.sizes), ("metrics", self.metrics)):
            if not values or len(set(map(repr, values))) < len(values):
                raise InputError(f"{name} must list at least one value, and none twice.")
        for n in self.sizes:
            checks.count("Each of sizes", n)
        with field("metrics"):
            for metric in self.metrics:
                checks.choice("metric", metric, [*METRICS, BOUND, *dict(self.own_metrics)])
        checks.count("replicates", self.replicates, least=2)
        checks.count("test_rows", self.test_rows)
        checks.probability("level", self.level)
        cells = prod(map(len, (self.truths, self.learners, self.sizes, self.measured)))
        needed = 8 * cells * (self.replicates + 2 * len(self.learners))
        fix = "Use fewer replicates, or split the study."
        _check_memory("The results would need", needed, _MOST_RESULT_BYTES, fix)
        check_apart(self.truths, self.learners)
        object.__setattr__(self, "truths", {k: self._by_size(k) for k in self.truths})
        for name, given in self.truths.items():
            by_size = given if isinstance(given, BySize) else {max(self.sizes): given}
            for n, truth in by_size.items():
                with field(f"truths.{name}"):
                    self._check_truth(truth, n)
                for learner_name, learner in self.learners.items():
                    with field(f"learners.{learner_name} with truths.{name}"):
                        _check_learner(learner, truth, self.loss_for(truth))

    def _by_size(self, name: str) -> Any:
        """Return a truth, or one for each size if it is a function of n."""
        given = self.truths[name]
        if not callable(given) or isinstance(given, type):
            return given
        with field(f"truths.{name}"):
            parameters = inspect.signature(given).parameters
            if "n" not in parameters:
                raise InputError("A function that makes a truth must take n, the number of rows.")
            return BySize({n: given(n=n) for n in self.sizes})

    def truth_at(self, truth: int, size: int) -> AnyTruth:
        """Return the truth at these positions among the truths and the sizes."""
        given = list(self.truths.values())[truth]
        return cast("AnyTruth", given[self.sizes[size]] if isinstance(given, BySize) else given)

    def cells(self) -> Iterator[tuple[int, int]]:
        """Yield the positions of every truth and size."""
        return product(range(len(self.truths)), range(len(self.sizes)))

    def loss_for(self, truth: AnyTruth) -> Loss:
        return self.loss or (ZeroOne() if has_classes(truth) else Squared())

    def sample(
        self, truth: AnyTruth, n: int, test_rows: int, replicates: range, second_set: bool
    ) -> Sample:
        """Draw the data of some replicates, with labels as the loss takes them."""
        sample = simulate(truth, n, test_rows, self.seed, replicates, second_set)
        return sample.signed() if isinstance(self.loss_for(truth), ZeroOne | Logistic) else sample

    @property
    def measured(self) -> list[str]:
        """The quantities computed for each replicate: the metrics, with the bound as its terms."""
        plain = [metric for metric in self.metrics if metric != BOUND]
        return [*plain, *BOUND_TERMS] if BOUND in self.metrics else plain

    @property
    def second_set(self) -> bool:
        return bool({"squared_bias", "variance"} & set(self.metrics))

    def replicate_bytes(self, truth: AnyTruth, n: int) -> int:
        """Return a generous estimate of the working memory for one replicate."""
        rows, d = n * (1 + self.second_set) + self.test_rows, truth.n_features
        kernel = any(traits_of(learner).kernel for learner in self.learners.values())
        return 8 * (rows * (4 * d + 6 * len(self.learners) + 5 * n * kernel) + 6 * d * min(n, d))

    def _check_truth(self, truth: AnyTruth, n: int) -> None:
        classes = isinstance(truth, GaussianClasses) and len(truth.classes) == 2
        if not (classes or isinstance(truth, KnownTruth | Resampled)):
            raise InputError(
                "A truth must be a Truth, GaussianClasses with two classes, or Resampled(X, y)."
            )
        if isinstance(truth, Resampled):
            check_on_real_data(self.metrics, truth)
        coef = getattr(truth, "coef", 0)
        if np.ndim(coef) > 1 or (isinstance(coef, Prior) and as_normal(coef).batch):
            raise InputError(
                "coef has a replicate axis, but the study draws the replicates. Pass one list of "
                "coefficients, or one distribution, undrawn. A matrix belongs in a prior's cov."
            )
        loss = check_loss(self.loss_for(truth))
        if isinstance(loss, ZeroOne | Logistic) and not has_classes(truth):
            raise InputError(f"The loss {loss} needs a two-class truth. Choose another loss.")
        if {BOUND, *CERTIFICATES} & set(self.metrics):
            check_bounded(loss)
        needed = self.replicate_bytes(truth, n)
        fix = "Use fewer rows or features."
        _check_memory("One replicate would need about", needed, _MOST_REPLICATE_BYTES, fix)
        sample = simulate(truth, n, self.test_rows, self.seed, range(1), second_set=False)
        if isinstance(truth, Truth) and set(RISKS) & set(self.metrics):
            true_variance(sample.truth, sample.X_test)


def _check_memory(subject: str, needed: int, limit: int, fix: str) -> None:
    if needed > limit:
        raise InputError(
            f"{subject} {needed / 2**30:,.1f} GiB, over the limit of {limit // 2**30} GiB. {fix}"
        )


def _check_learner(learner: Any, truth: AnyTruth, loss: Loss) -> None:
    if isinstance(learner, partial):
        raise InputError("Only a truth can follow n. Leave n out of this learner's function.")
    if isinstance(learner, type) or not hasattr(learner, "fit"):
        raise InputError(f"{learner!r} is not a learner. Pass an object with fit(X, y).")
    if isinstance(getattr(learner, "traits", None), Mapping | type):
        raise InputError("traits must be a Traits object. Write traits = br.Traits(...).")
    traits = traits_of(learner)
    if traits.task != "regression" and not has_classes(truth):
        fix = "Put the two in separate studies."
        if isinstance(truth, Resampled):
            fix = "Code the classes in y as 0 and 1."
        raise InputError(f"A classifier needs a two-class truth. {fix}")
    of_margin = isinstance(loss, ZeroOne | Logistic)
    if traits.task == "labels" and not isinstance(truth, GaussianClasses) and not of_margin:
        raise InputError(f"This classifier gives no probability for {loss} to score. Use 0-1 loss.")
    if traits.task == "classification" and isinstance(truth, GaussianClasses) and not of_margin:
        raise InputError(
            f"The loss {loss} would compare this classifier's log-odds with the labels. Use 0-1 "
            "or logistic loss; noise + squared_bias + variance is the probability's squared loss."
        )
    if getattr(traits.closed_form or learner, "offset", None) is True:
        raise InputError("A study's truths have no offset. Leave offset out of the GLM.")
    check_one_model(traits.closed_form or learner, truth.n_features)
    if not isinstance(truth, GaussianClasses):
        check_columns(truth, prior=prior_names(traits.closed_form or learner))
