"""A certificate for a table, by a recipe that is fixed in advance and strictly valid.

A part of the rows, chosen by the seed alone, decides everything that a certificate may not learn
from its own rows: the task, the columns and categories, the scaling, the predictor, the priors and
the clipping level. The other rows give the losses and n.
"""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from bayesridge._base import checks
from bayesridge._base.arrays import Array, Seed
from bayesridge._base.data import Columns, Rows
from bayesridge._base.provenance import provenance_of
from bayesridge._base.text import show, show_upper
from bayesridge._linalg.root import Root
from bayesridge.bounds.bound_minimizer import BoundMinimizer
from bayesridge.bounds.certificate import Certificate, certify_trusting
from bayesridge.bounds.held_out import from_losses
from bayesridge.bounds.independence import warn_of_dependence
from bayesridge.errors import BayesRidgeWarning, InputError
from bayesridge.evaluate.prediction_error import bayes_error
from bayesridge.learners.classifiers import LogisticRegression, RidgeClassifier
from bayesridge.learners.classifiers.labels import Labelled
from bayesridge.learners.empirical_bayes import standardizing_prior
from bayesridge.learners.tuned_ridge import TunedRidge
from bayesridge.losses import ClippedSquared, Loss, ZeroOne
from bayesridge.posterior.classifier import LinearClassifier, class_scores
from bayesridge.posterior.coefficients import GaussianPosterior, PointEstimate, normal_of
from bayesridge.posterior.prior import Prior, as_priors
from bayesridge.reports.html import fragment
from bayesridge.tables.encode.design import Encoding
from bayesridge.tables.encode.targets import TASKS, Target, is_regression, read_target
from bayesridge.tables.frame import Table, open_table
from bayesridge.tables.names import find_column

# The length of the prior's mean in units of its sd. A choice among several lengths cost more in
# the union bound than it gained on the breast cancer data.
_PRIOR_NORM = 50.0
# For regression, the prior's sd in units of the standard error of a coefficient.
_PRIOR_SPREADS = (1.0, 0.1)
_CLIP_IN_SDS = 3.0
# Outside this range, squared errors overflow or vanish.
_UNITS = (1e-60, 1e60)


@dataclass(frozen=True, eq=False, repr=False)
class TableCertificate:
    """The guarantees that `certify_table` gives for a linear predictor of a column.

    Attributes
    ----------
    predictor : PointEstimate, or a linear classifier
        The fixed predictor that was learnt on the first part, in the table's units. It carries its
        ``encoding`` and its ``certificate``, for `predict_table` and `save`.
    test_set : Certificate
        The bound on the error of ``predictor``.
    certificate : Certificate
        The PAC-Bayes bound on the error of a random draw from ``posterior``. The two bounds each
        hold with probability 1 - delta; to quote the smaller one, halve delta. For more than two
        classes there is no posterior, and this is ``test_set``.
    posterior : GaussianPosterior or None
        The posterior over the intercept and ``encoding.features``, in the table's units.
    encoding : Encoding
        The rule by which columns became features.
    positive : str or None
        For two classes, the label that a positive score predicts.
    baseline_error : float
        The error on the held-out rows of predicting the others' commonest label, or their mean.
    rows, dropped_rows : int
        The numbers of rows that were used, in both parts, and that had a missing cell.
    notices : list of str
        Sentences on what became of the table's rows and columns.
    """

    certificate: Certificate
    test_set: Certificate
    posterior: GaussianPosterior | None
    encoding: Encoding
    positive: str | None
    baseline_error: float
    rows: int
    dropped_rows: int
    notices: list[str]
    predictor: PointEstimate | LinearClassifier

    @property
    def guarantee(self) -> str:
        """The guarantee for ``predictor`` in plain words."""
        return self._claim(self.test_set, "this fixed linear predictor")

    @property
    def sentence(self) -> str:
        """What ``certificate`` guarantees, in plain words."""
        if self.posterior is None:
            return self.guarantee
        # The bound is on the average over draws: one draw that is kept may do worse.
        subject = "a linear model drawn afresh from the fitted posterior for each row"
        return self._claim(self.certificate, subject)

    def _claim(self, found: Certificate, subject: str) -> str:
        target = self.encoding.target
        if isinstance(found.loss, ZeroOne):
            question = target if self.positive is None else f"whether {target} is {self.positive}"
            share = show_upper(100 * found.bound, 3)
            claim = f"is wrong about {question} at most {share}% of the time"
        else:
            claim = (
                f"predicts {target} with a mean squared error, each capped at "
                f"{show(found.loss.upper_bound)}, of at most {show_upper(found.bound)}"
            )
        rows = "complete rows" if self.dropped_rows else "rows"
        return (
            f"With {found.confidence} confidence, on new {rows} from the same source, {subject} "
            f"{claim}."
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain values, for the command's ``--json``."""
        classes = self.predictor.classes if isinstance(self.predictor, LinearClassifier) else None
        return self.certificate.to_dict() | {
            "task": "regression" if classes is None else "classification",
            "classes": None if classes is None else classes.tolist(),
            "positive": self.positive,
            "sentence": self.sentence,
            "baseline_error": self.baseline_error,
            "test_set": self.test_set.to_dict() | {"sentence": self.guarantee},
        }

    def _repr_html_(self) -> str:
        from bayesridge.workflows.certify_document import certificate_document

        return fragment(certificate_document(self, self.encoding.target), self.notices)

    def __repr__(self) -> str:
        return "\n".join(dict.fromkeys([self.guarantee, self.sentence]))


class _Recipe(NamedTuple):
    loss: Loss
    predictor: Array
    constant: float
    priors: list[Prior]
    #: For more than two classes, the positions of those that ``predictor`` scores.
    scored: Array | None = None


def certify_table(
    table: Table,
    target: str,
    *,
    drop: Iterable[str] = (),
    delta: float = 0.05,
    rng: Seed = 0,
    task: str | None = None,
    missing_category: bool = False,
    method: Literal["betting"] | None = None,
) -> TableCertificate:
    """Certify a linear predictor of the column ``target``, for rows with no missing cell.

    Unless ``task`` says otherwise, a target of words or of two values is classified, and any other
    is a regression with squared loss clipped at three residual sds. The posterior minimises
    Catoni's bound, which pays for its grids of priors and trade-offs. Trying several seeds and
    reporting the best voids the guarantee.

    Parameters
    ----------
    table : DataFrame or path
        The data, with at least 10 rows.
    target : str
        The column to predict, which holds numbers or up to 100 classes.
    drop : list of str
        The columns to leave out.
    delta : float
        The probability that the guarantee fails.
    rng : int or Generator
        The seed that splits the rows into a part to learn from and a part to certify on.
    task : str, optional
        Either ``"classes"`` or ``"regression"``.
    missing_category : bool
        Whether the missing cells of a text column are a category, so that their rows are kept.
    method : "betting", optional
        What the command does: a regression learns on a third of the rows, and its predictor gets
        the betting bound from the rest. By default, and for classes, the parts are halves.

    Returns
    -------
    TableCertificate
        The predictor with its test-set bound, and a posterior with its PAC-Bayes bound.
    """
    delta = checks.probability("delta", delta)
    if task is not None:
        checks.choice("task", task, TASKS)
    if method is not None:
        checks.choice("method", method, ["betting"])
    table, convention = open_table(table)
    if len(table) < 10:
        raise InputError(f"A certificate needs at least 10 rows, but the table has {len(table)}.")
    generator = checks.generator(rng)
    place = np.argsort(generator.permutation(len(table)))
    # The third decides by itself, since the rest of the half may be bet on.
    third = place < max(len(table) // 3, 5)
    bets = method is not None and is_regression(table[find_column(table, target)][third], task)
    first = third if bets else place < len(table) // 2
    encoding = Encoding.learn(table[first], target, drop, missing_category)
    encoding = replace(encoding, convention=convention)
    encoded, outcome = encoding.apply(table), read_target(table[encoding.target], first, task)
    usable = encoded.complete & ~np.isnan(outcome.y)
    learn, check = first & usable, ~first & usable
    if min(learn.sum(), check.sum()) < 3:
        raise InputError("Too few rows are complete. Leave out the columns with gaps (--drop).")

    raw = encoded.X.to_numpy()
    y = outcome.y if outcome.positive is None else 2 * outcome.y - 1
    columns = Columns(encoding.features, labelled=True, intercept=True)
    learnt, rows = (Rows(raw[part], y[part], None, columns) for part in (learn, usable))
    centre, scale = learnt.centre(learnt.X), standardizing_prior(learnt).sd
    X = np.column_stack([np.ones(len(raw)), (raw - centre) * scale])
    to_table = np.diag(np.r_[1.0, scale * np.ones_like(centre)])
    to_table[0, 1:] = -centre * scale
    recipe = _learn_recipe(outcome, X[learn], y[learn])
    warn_of_dependence(rows)

    loss, predictor = (
        recipe.loss,
        _predictor(recipe, recipe.predictor @ to_table.T, outcome, learnt),
    )
    losses = _losses(predictor, recipe, raw[check], y[check])
    way = method if outcome.classes is None else None
    test_set = from_losses(losses, loss, delta, way, generator, "the fixed predictor")
    certificate, posterior = test_set, None
    if recipe.priors:
        settings: Any = {"covariance": "diagonal", "method": "catoni", "delta": delta}
        fit = BoundMinimizer(recipe.priors, loss, **settings).fit(X[check], y[check])
        held_out, priors = Rows.of(X[check], y[check]), as_priors(fit.prior)
        certificate = certify_trusting(fit, held_out, priors, loss, delta, "catoni")
        root, seen = Root.of_factor(to_table @ normal_of(fit).root.values), provenance_of(rows)
        posterior = GaussianPosterior(to_table @ fit.mean, root, names=columns, provenance=seen)
    misses = np.square(y[check] - recipe.constant)
    baseline = np.minimum(misses, loss.upper_bound) if outcome.classes is None else misses > 0
    dropped = int((~usable).sum())
    notices = [*encoding.notices, *encoded.notices, *outcome.notices]
    targets = pd.Series(outcome.y[usable], name=encoding.target)
    notices += encoding.doubts(table, encoded.X[usable], targets)
    if dropped:
        notices.append(
            f"Rows dropped for missing cells: {dropped}, counting those that lack the target. The "
            "bound is for complete rows."
        )
    counts = float(baseline.mean()), int(usable.sum()), dropped
    result = TableCertificate(
        certificate, test_set, posterior, encoding, outcome.positive, *counts, notices, predictor
    )
    ranges = np.column_stack([learnt.X.min(axis=0), learnt.X.max(axis=0)])
    predictor.encoding = replace(encoding, ranges=ranges.tolist() if len(learnt.y) >= 10 else None)
    predictor.certificate = result.to_dict()["test_set"] | {"baseline_error": counts[0]}
    return result


def _predictor(
    recipe: _Recipe, coef: Array, outcome: Target, learnt: Rows
) -> PointEstimate | LinearClassifier:
    if outcome.classes is None:
        return PointEstimate(coef, learnt.columns, provenance=provenance_of(learnt))
    if recipe.scored is None:
        return LinearClassifier(outcome.classes, learnt.columns, provenance_of(learnt), coef)
    seen = Labelled.of(learnt.X, learnt.y).known[2]
    return LinearClassifier(outcome.classes[recipe.scored], learnt.columns, seen, coef)


def _losses(predictor: Any, recipe: _Recipe, X: Array, y: Array) -> Array:
    """Return the losses of the very predictor that is handed over, on the table's own columns."""
    if recipe.scored is None:
        return bayes_error(predictor, X, y, loss=recipe.loss).per_row
    return np.asarray(recipe.scored[class_scores(predictor, X).argmax(axis=-1)] != y, dtype=float)


def _learn_recipe(outcome: Target, X: Array, y: Array) -> _Recipe:
    """Learn the loss, the predictor and the priors from the first part of the rows.

    The first column of X is constant, and the others are standardised.
    """
    if outcome.classes is None:
        with warnings.catch_warnings(action="ignore", category=BayesRidgeWarning):
            fit = TunedRidge(intercept=True).fit(X[:, 1:], y)
        noise_sd = max(fit.noise_sd or 0.0, 1e-9 * np.abs(y).max()) or 1.0
        if not _UNITS[0] < noise_sd < _UNITS[1]:
            raise InputError(f"The target's errors are about {noise_sd:.1g}. Rescale the target.")
        priors = [Prior(k * noise_sd / np.sqrt(len(y)), fit.mean) for k in _PRIOR_SPREADS]
        # Rounded here, so that the level that is printed is the level that is certified.
        level = float(show((_CLIP_IN_SDS * noise_sd) ** 2))
        return _Recipe(ClippedSquared(level), fit.mean, y.mean(), priors)
    if outcome.positive is None:
        # Newton's method needs memory for every pair of classes.
        count = len(outcome.classes)
        small = count * X.shape[1] < 5000 and count**2 * len(X) < 5e7
        learner = (LogisticRegression if small else RidgeClassifier)(1.0, intercept=True)
        many = learner.fit(X[:, 1:], y.astype(int))
        return _Recipe(
            ZeroOne(), many.mean, int(np.bincount(y.astype(int)).argmax()), [], many.classes
        )
    commonest = 1.0 if y.mean() > 0 else -1.0
    coef = commonest * np.eye(1, X.shape[1])[0]
    if np.ptp(y) > 0:
        coef = LogisticRegression(1.0, intercept=True).fit(X[:, 1:], y).mean
    direction = coef / (np.linalg.norm(coef) or 1.0)
    return _Recipe(ZeroOne(), coef, commonest, [Prior(1.0, _PRIOR_NORM * direction)])
