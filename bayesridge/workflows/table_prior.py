"""What the priors of a table's models share, whatever the likelihood."""

from collections.abc import Collection, Mapping
from itertools import compress
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from bayesridge._base import checks
from bayesridge._base.arrays import Array
from bayesridge._base.data import Rows
from bayesridge._base.text import listed, show
from bayesridge._linalg.overlap import Overlap
from bayesridge._linalg.root import Root
from bayesridge.errors import InputError, field
from bayesridge.learners.exact.empirical_bayes import standardizing_prior
from bayesridge.posterior.prior import Prior, derived_prior
from bayesridge.tables.encode.column_design import TableDesign

# A weak prior lets the part of a column that is its own move the target by this many of its sds.
WEAK = 10.0
#: The mean and the sd of some coefficients by name, in the data's units, or a kind of prior.
Priors: TypeAlias = Mapping[str, tuple[float, float]] | Literal["flat", "shrink"] | None


class Choice(NamedTuple):
    """A model, its prior in words, and a sentence on any intervals that are only the prior's."""

    model: Any
    prior: str
    caveat: str = ""


def _has_intercept(design: TableDesign, plain: bool) -> bool:
    formula = design.encoding.formula
    return formula.intercept if formula else not plain


def slope_columns(design: TableDesign) -> pd.DataFrame:
    """Return the columns that have a coefficient."""
    return design.X.iloc[:, :-1] if design.encoding.has_offset else design.X


def slope_rows(design: TableDesign, plain: bool) -> Rows:
    """Return the table's rows, with the columns that have a coefficient."""
    return Rows.of(slope_columns(design), design.y, intercept=_has_intercept(design, plain))


def target_spread(rows: Rows) -> float:
    return float(rows.y.std()) or 1.0


def slope_prior(
    rows: Rows, sd: float, priors: Priors, plain: bool, inflation: Array | float = 1.0
) -> Prior:
    """Return the named priors, and for the others ``sd`` for each of a column's own sds.

    ``inflation`` widens that for a column which the others nearly repeat.
    """
    sd, names = checks.positive("prior_sd", sd), rows.columns.features
    usual = Prior(sd) if plain else standardizing_prior(rows, sd * inflation)
    if not priors:
        return usual
    if not isinstance(priors, Mapping):
        raise InputError(f"priors must be 'flat', 'shrink', or like {{{names[0]!r}: (mean, sd)}}.")
    means, sds = np.zeros(len(names)), usual.sd * np.ones(len(names))
    for name, law in priors.items():
        if name in ("intercept", "Intercept"):
            raise InputError("The intercept's prior is flat. Leave it out of priors.")
        checks.choice("coefficient", name, names)
        with field(f"The prior of {name}"):
            pair = checks.numbers("It", law)
            if pair.shape != (2,):
                raise InputError(f"Give a mean and an sd, as in (0, 1), not {law!r}.")
            place = names.index(name)
            means[place], sds[place] = pair[0], checks.positive("sd", pair[1])
    # The columns' sds, which come from the rows, shape only the priors that were not named.
    seen = usual if len(priors) < len(names) else None
    return derived_prior(Root(sds, diagonal=True), means, names, seen)


def beside_named(words: str, priors: Priors) -> str:
    if not isinstance(priors, Mapping) or not priors:
        return words
    named = (f"{name} is N({show(m)}, sd {show(sd)})" for name, (m, sd) in priors.items())
    return f"{listed(named)}; for any other, {words}"


def undetermined_caveat(rows: Rows, overlap: Overlap, named: Collection[str]) -> str:
    """Return a sentence on the coefficients that the rows cannot determine, if there are any."""
    features = rows.columns.features
    names = [name for name in compress(features, overlap.undetermined) if name not in named]
    if overlap.interpolates:
        which = listed(names) if 0 < len(names) < len(features) else "all of them"
        return (
            f"The {rows.count} rows cannot determine {len(features)} slopes, so "
            f"the slopes are shrunk. The intervals of {which} are mostly the prior's."
        )
    if not names:
        return ""
    return (
        f"The rows cannot determine {listed(names)}, since some of these columns repeat the "
        "others. Their intervals are the prior's."
    )
