"""A certificate for a table, by a recipe that is fixed in advance and strictly valid.

A part of the rows, chosen at random, decides everything that a certificate may not learn
from its own rows: the task, the columns and categories, the scaling, the predictor, the priors and
the clipping level. The other rows give the losses and n.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesridge._base import checks
from bayesridge._base.arrays import Array, Seed
from bayesridge._base.copies import replaced
from bayesridge._base.data import Columns, Rows
from bayesridge._base.provenance import provenance_of
from bayesridge._linalg.root import Root
from bayesridge.bounds.bound_minimizer import BoundMinimizer
from bayesridge.bounds.certificate import certify_trusting
from bayesridge.bounds.groups import FEWEST_UNITS, group_column, unit_codes, with_named_index
from bayesridge.bounds.guarantee import PacBayesCertificate
from bayesridge.bounds.held_out import HeldOutLosses, from_losses
from bayesridge.bounds.independence import warn_of_dependence
from bayesridge.errors import InputError
from bayesridge.learners.exact.empirical_bayes import standardizing_prior
from bayesridge.posterior.coefficients import GaussianPosterior, normal_of
from bayesridge.posterior.prior import as_priors
from bayesridge.reports.certificate import TableCertificate
from bayesridge.tables.encode.encoding import Encoding
from bayesridge.tables.encode.targets import TASKS, is_regression, read_target
from bayesridge.tables.frame import Table, open_table
from bayesridge.tables.names import find_column
from bayesridge.workflows.certify_recipe import Recipe, learn_recipe, losses_of, predictor_of
from bayesridge.workflows.certify_split import shuffled


def certify_table(
    table: Table,
    target: str,
    *,
    drop: Iterable[str] = (),
    delta: float = 0.05,
    rng: Seed = 0,
    task: str | None = None,
    missing_category: bool = False,
    groups: str | None = None,
    independent: bool = False,
) -> TableCertificate:
    """Certify a linear predictor of the column ``target``, for rows with no missing cell.

    Unless ``task`` says otherwise, a target of words or of two values is classified, and any other
    is a regression with squared loss clipped at three residual sds. A regression learns on a third
    of the rows, and a classifier on half. Trying several seeds and reporting the best voids the
    guarantee.

    Parameters
    ----------
    table : DataFrame or path
        The data, with at least 10 rows, or groups.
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
    groups : str, optional
        The column, such as a patient's number, whose groups of rows are independent. The table is
        split by group, and the bound is about the mean loss of a new group. By default it is an
        identifier that repeats, if there is one.
    independent : bool
        Whether the rows are independent, though the table has dates or an identifier that repeats.
        Without this or ``groups``, a table with dates is refused.

    Returns
    -------
    TableCertificate
        The predictor with its certificate, and a posterior with its PAC-Bayes bound.

    Notes
    -----
    The rows to learn from decide the task, the columns, the categories, the scaling and the
    predictor. Of two classes, a value that they lack counts as the negative one, and of more as an
    error. A very large table of many classes gets a ridge classifier. Classes get the binomial
    bound, unless there are groups, and anything else the betting bound.

    The PAC-Bayes posterior is the Gaussian with diagonal covariance that minimises Catoni's bound
    on the other rows. On standardised columns its priors are centred on the predictor, with an sd
    of 1 or 0.1 times residual sd / sqrt(rows). For classes they have sd 1, and a mean of length 50
    along the predictor.

    An identifier is taken as the group even if it is dropped or is the index, and of several you
    must choose one. The group is no feature, and a row without one is dropped.
    """
    delta = checks.probability("delta", delta)
    if task is not None:
        checks.choice("task", task, TASKS)
    table, convention = open_table(table)
    columns_and_index, target = with_named_index(table), find_column(table, target)
    group = group_column(columns_and_index, target, groups, checks.flag("independent", independent))
    units = unit_codes(columns_and_index, group)
    count = _count_units(units, group)
    dropped_columns = [drop] if isinstance(drop, str) else list(drop)
    if group in table:
        dropped_columns.append(str(group))

    generator = checks.generator(rng)
    unused = {find_column(table, name) for name in dropped_columns}
    order = shuffled(count, table.drop(columns=list(unused)), target, generator)
    place = np.where(units < 0, count, np.argsort(order)[units])
    # The third decides the task by itself, since the rest of the half may be certified on.
    third = place < max(count // 3, 5)
    first = third if is_regression(table[target][third], task) else place < count // 2

    encoding = Encoding.learn(table[first], target, dropped_columns, missing_category)
    reasons = dict(encoding.left_out)
    if group in reasons:
        reasons[group] = "the group"
    encoding = replace(encoding, left_out=reasons, convention=convention, unseen_as_baseline=True)
    encoded, outcome = encoding.apply(table), read_target(table[encoding.target], first, task)
    usable = encoded.complete & ~np.isnan(outcome.y) & (units >= 0)
    learn, check = first & usable, ~first & usable
    if min(learn.sum(), check.sum()) < 3:
        raise InputError("Too few rows are complete. Leave out the columns with gaps (`drop=`).")

    raw = encoded.X.to_numpy()
    y = outcome.y if outcome.positive is None else 2 * outcome.y - 1
    columns = Columns(encoding.features, labelled=True, intercept=True)
    learnt = Rows(raw[learn], y[learn], weights=None, columns=columns)
    rows = Rows(raw[usable], y[usable], weights=None, columns=columns)
    X, to_table = _standardised(raw, learnt)
    recipe = learn_recipe(outcome, X[learn], y[learn])
    predictor = predictor_of(recipe, recipe.predictor @ to_table.T, outcome, learnt)
    if group is None:
        warn_of_dependence(rows)

    losses = HeldOutLosses(
        own=losses_of(predictor, recipe, raw[check], y[check]),
        constant=recipe.constant_losses(y[check]),
        groups=None if group is None else np.unique(units[check], return_inverse=True)[1],
    )
    certificate = from_losses(
        losses, recipe.loss, delta=delta, rng=generator, about="the fixed predictor"
    )
    pac_bayes, posterior = None, None
    if recipe.priors and group is None:
        fit, pac_bayes = _least_pac_bayes(recipe, X[check], y[check], delta)
        root = Root.of_factor(to_table @ normal_of(fit).root.values)
        posterior = GaussianPosterior(
            to_table @ fit.mean, root, names=columns, provenance=provenance_of(rows)
        )

    dropped = int((~usable).sum())
    notices = [*encoding.notices, *encoded.notices, *outcome.notices]
    if group is not None:
        notices.insert(0, f"Rows with the same {group!r} count as one group, of {count:,}.")
    targets = pd.Series(outcome.y[usable], name=encoding.target)
    notices += encoding.doubts(table, encoded.X[usable], targets)
    if dropped:
        notices.append(
            f"Rows dropped for missing cells: {dropped}, counting those that lack the target. The "
            "bound is for complete rows."
        )
    result = TableCertificate(
        predictor=predictor,
        certificate=certificate,
        posterior=posterior,
        pac_bayes=pac_bayes,
        encoding=encoding,
        positive=outcome.positive,
        rows=int(usable.sum()),
        dropped_rows=dropped,
        notices=notices,
        group=group,
    )
    stated = certificate.to_dict() | {"sentence": result.sentence}
    predictor = replaced(predictor, encoding=encoding.with_ranges(learnt.X), certificate=stated)
    return replace(result, predictor=predictor)


def _count_units(units: Array, group: str | None) -> int:
    """Return the number of independent units, unless they are too few."""
    count = int(units.max(initial=-1)) + 1
    if count >= FEWEST_UNITS:
        return count
    if group is None:
        raise InputError(
            f"A certificate needs at least {FEWEST_UNITS} rows, but the table has {count}."
        )
    raise InputError(
        f"A certificate needs at least {FEWEST_UNITS} groups of {group!r}, but the table has "
        f"{count}. If its rows are independent, set `independent=True`."
    )


def _standardised(raw: Array, learnt: Rows) -> tuple[Array, Array]:
    """Return a column of ones beside standardised ones, and the map back of their coefficients."""
    centre, scale = learnt.centre(learnt.X), standardizing_prior(learnt).sd
    to_table = np.diag(np.r_[1.0, scale * np.ones_like(centre)])
    to_table[0, 1:] = -centre * scale
    return np.column_stack([np.ones(len(raw)), (raw - centre) * scale]), to_table


def _least_pac_bayes(
    recipe: Recipe, X: Array, y: Array, delta: float
) -> tuple[GaussianPosterior, PacBayesCertificate]:
    """Return the Gaussian that minimises Catoni's bound, and that bound."""
    learner = BoundMinimizer(
        recipe.priors, recipe.loss, covariance="diagonal", method="catoni", delta=delta
    )
    fit = learner.fit(X, y)
    priors = as_priors(fit.prior)
    return fit, certify_trusting(fit, Rows.of(X, y), priors, recipe.loss, delta, "catoni")
