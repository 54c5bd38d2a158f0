"""Certificates for one fixed predictor of any kind, from rows that it never saw."""

import zlib
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array, PerReplicate, Seed, per_replicate
from bayesridge._base.data import Rows, column_labels
from bayesridge._base.labels import check_rows, index_of, rows_of
from bayesridge.bounds import pac_bayes
from bayesridge.bounds.baseline import clipped_share
from bayesridge.bounds.bound import check_bounded
from bayesridge.bounds.guarantee import HeldOutCertificate
from bayesridge.bounds.independence import check_unseen, has_record, warn_of_dependence
from bayesridge.bounds.predictor import predictor_losses, takes_signs
from bayesridge.errors import InputError
from bayesridge.learners.sklearn_adapter import posterior_in
from bayesridge.losses import Loss, ZeroOne
from bayesridge.posterior.classifier import Classifier
from bayesridge.posterior.protocols import unwrapped


def certify_held_out(
    posterior: Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    loss: Loss,
    delta: float = 0.05,
    groups: ArrayLike | None = None,
    independent: bool = False,
    method: Literal["betting"] | None = None,
    rng: Seed = 0,
) -> HeldOutCertificate:
    """Return a bound on the true error of one fixed predictor, from rows that it never saw.

    The package's own fits are checked for having seen the rows. For any other predictor that rests
    on you, and the result says so.

    Parameters
    ----------
    posterior : Posterior, classifier, scikit-learn estimator or function
        What predicts. A posterior is judged by its averaged prediction, and a fitted estimator or
        pipeline by its ``predict``. A function takes X, and returns a number or a label for each
        row, from that row alone. For labels -1 and +1, a fraction counts by its sign.
    X : (..., n, d)
        The held-out inputs, whose rows must be independent. An estimator or a function gets them as
        they are, so they may be a frame with text and gaps. A table's fit encodes a frame itself.
    y : (..., n)
        Their targets. For 0-1 loss they may be the labels of any number of classes.
    loss : Loss
        A loss with an upper bound, such as `ZeroOne` or `ClippedSquared`.
    delta : float
        The chance, over the draw of the rows, that the bound is allowed to fail.
    groups : (n,), optional
        The group of each row, such as its patient, if rows depend on each other within groups. The
        groups must be independent, and new to the predictor. The bound is then about the mean loss
        of a new group, in which each group counts once however many rows it has.
    independent : bool
        Whether the rows are independent, though X is a frame with dates or an identifier that
        repeats. Without this or ``groups``, such a frame is refused.
    method : "betting", optional
        The bound is the tightest for the loss: the exact binomial one for 0-1 loss without groups,
        and otherwise `pac_bayes.betting_bound`. This asks for betting in the first case too.
    rng : int or Generator
        With the rows, it seeds their shuffle for betting. Fix it beforehand.

    Returns
    -------
    HeldOutCertificate
        The bound, with the ``test_loss`` on these rows.

    Notes
    -----
    A fit's training rows are recognised after `save` too, and an imported trace's by its
    ``observed_data`` if the targets take many values. Rows that were rounded since, as by a cast to
    float32, are not. The betting bound has steps of 1 / 2000 of the clipping level, so do not set
    that far too high.

    Examples
    --------
    >>> guess = lambda X: ["odd" if x % 2 else "even" for (x,) in X]
    >>> found = certify_held_out(guess, [[1], [2], [3]], ["odd", "even", "odd"], loss=ZeroOne())
    >>> round(found.bound, 3), found.assumes_unseen
    (0.632, True)
    """
    check_bounded(loss)
    delta = checks.probability("delta", delta)
    if method is not None:
        checks.choice("method", method, ["betting"])
    if not checks.flag("independent", independent) and groups is None and hasattr(X, "columns"):
        from bayesridge.bounds.groups import refuse_dependent_rows
        from bayesridge.tables.frame import open_table

        refuse_dependent_rows(open_table(X)[0])
    posterior = unwrapped(posterior)
    encoding = getattr(posterior, "encoding", None)
    if hasattr(encoding, "features"):
        X = _features(encoding, X, y)
    losses, constant, about = predictor_losses(posterior, X, y, loss)
    owner = getattr(posterior, "__self__", posterior)  # of a method such as fit.predict
    ours = posterior_in(owner) or owner
    rows = _as_rows(ours, X, y)
    if rows is not None:
        remedy = "Fit on one part of the rows, and test on the others."
        check_unseen("The fit", ours, rows, remedy)
        if groups is None:
            warn_of_dependence(rows)
    # A pipeline's other steps, and a search, keep no record of their rows.
    checked = rows is not None and has_record(ours) and not hasattr(owner, "get_params")
    held_out = HeldOutLosses(losses, constant, None if groups is None else _codes(groups, X, y))
    found = from_losses(held_out, loss, delta=delta, rng=rng, about=about, bets=bool(method))
    # No fit has a record of the groups that it has seen.
    return replace(found, assumes_unseen=not checked or groups is not None)


def _features(encoding: Any, X: Any, y: Any) -> Any:
    """Return X as a table's fit takes it, unless some row has no features or y is still words."""
    if encoding.event and isinstance(np.ravel(y)[0], str):
        raise InputError(f"{encoding.event} Pass y as 1 for that class, and 0 for the other.")
    if column_labels(X) in (None, encoding.features):
        return X
    encoded = encoding.apply(X)
    if not encoded.complete.all():
        raise InputError(
            f"{' '.join(encoded.notices)} Leave out the rows that the fit cannot predict. The "
            "bound is then about rows like the others."
        )
    return encoded.X


class HeldOutLosses(NamedTuple):
    """The losses (..., n) of a predictor and of a constant guess, and each row's group from 0."""

    own: Array
    constant: Array
    groups: Array | None = None

    def independent(self, losses: Array) -> Array:
        """Return the mean loss of each group, or the losses themselves if there are no groups."""
        if self.groups is None:
            return losses
        totals = np.apply_along_axis(partial(np.bincount, self.groups), -1, losses)
        return np.asarray(totals / np.bincount(self.groups))


def from_losses(
    held_out: HeldOutLosses, loss: Loss, *, delta: float, rng: Seed, about: str, bets: bool = False
) -> HeldOutCertificate:
    """Return the certificate that a predictor's losses on held-out rows give."""
    losses, grouped = held_out.independent(held_out.own), held_out.groups is not None
    n, shares = losses.shape[-1], np.clip(losses / loss.upper_bound, 0.0, 1.0)
    if isinstance(loss, ZeroOne) and not grouped and not bets:
        method, bound = "binomial", pac_bayes.binomial_bound(shares.sum(axis=-1), n, delta)
    else:
        method, bound = "betting", _betting_bound(shares, delta, checks.generator(rng))
    return HeldOutCertificate(
        bound=loss.upper_bound * bound,
        kind="certificate",
        about=about,
        method=f"{method} test-set",
        loss=loss,
        test_loss=per_replicate(losses.mean(axis=-1)),
        n=n,
        delta=delta,
        grouped=grouped,
        baseline_error=per_replicate(held_out.independent(held_out.constant).mean(axis=-1)),
        clipped_share=clipped_share(loss, held_out.own),
    )


def _betting_bound(shares: Array, delta: float, rng: np.random.Generator) -> PerReplicate:
    """Return the betting bound of losses (..., n) between 0 and 1, in an order that they seed.

    One seed alone would give one fixed order, which is no shuffle of rows that come sorted.
    """
    seed, n = int(rng.integers(2**63)), shares.shape[-1]

    def shuffled(own: Array) -> Array:
        # Rounded, so that another machine's last digits give the same order.
        digest = zlib.crc32(own.round(9).tobytes())
        return np.random.default_rng([seed, digest]).permutation(own)

    bound = pac_bayes.betting_bound(np.apply_along_axis(shuffled, -1, shares), delta)
    # Sorted losses of two values seed too few orders, but their exact bound needs none.
    exact = pac_bayes.binomial_bound(np.round(shares).sum(axis=-1), n, delta)
    is_binary = np.all((shares == 0) | (shares == 1), axis=-1)
    return per_replicate(np.where(is_binary, np.maximum(bound, exact), bound))


def _codes(groups: Any, X: Any, y: Any) -> Array:
    """Return the position of each row's group among the groups."""
    import pandas as pd

    n = np.shape(y)[0 if np.shape(y)[1:] == (1,) else -1]
    if np.shape(groups) != (n,):
        raise InputError(
            f"groups has shape {np.shape(groups)}, for {n} rows. Give the group of each row."
        )
    check_rows(X=index_of(X, 0), y=rows_of(y), groups=rows_of(groups))
    codes: Array = pd.factorize(np.asarray(groups, dtype=object))[0]
    if codes.min() < 0:
        raise InputError("groups has a missing value. Give every row a group, or leave it out.")
    return codes


def _as_rows(predictor: Any, X: Any, y: Any) -> Rows | None:
    """Return the rows as their fingerprints were taken, or None unless X holds only numbers."""
    labels = np.asarray(y)
    if isinstance(predictor, Classifier) and not takes_signs(predictor, labels):
        matches = labels.reshape(-1, 1) == predictor.classes
        y = np.where(matches.any(axis=1), 2.0 * matches.argmax(axis=1) - 1, -3.0)
    elif labels.dtype.kind not in "biuf" and not has_record(predictor):
        y = np.unique(labels, return_inverse=True)[1]
    with suppress(InputError):
        return Rows.of(X, y)
    return None
