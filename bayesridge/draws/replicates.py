"""The draws of several data sets as one posterior."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._base.data import Rows
from bayesridge._base.provenance import provenance_of
from bayesridge.draws.base import AnyDraws, Draws, equally_weighted
from bayesridge.errors import InputError
from bayesridge.posterior.conditional import ModelOfEach


def stack_draws(
    fits: Sequence[AnyDraws], replicates: tuple[int, ...], rows: Rows | None = None
) -> AnyDraws:
    """Join the draws of single data sets into one posterior with replicate axes."""

    def stacked(each: Sequence[Mapping[str, Array]]) -> dict[str, Array]:
        return {
            name: np.stack([own[name] for own in each]).reshape(replicates + values.shape)
            for name, values in each[0].items()
        }

    fits = [equally_weighted(fit) for fit in fits]
    first = fits[0]
    if rows is not None and first._rows is not None:
        # A model may have coded the targets, or added an intercept.
        y = np.stack([fit._rows.y for fit in fits if fit._rows]).reshape(*replicates, -1)
        rows = replace(rows, y=y, columns=first._rows.columns)
    if any(fit._layout != first._layout or type(fit) is not type(first) for fit in fits):
        raise InputError(
            "The replicates' models have different parameters, as when build counts the groups in "
            "its rows. State such sizes in build, or fit one data set at a time."
        )
    model, as_built = first._model, None
    if type(first) is Draws and model is not None:
        model = ModelOfEach(np.array([fit._model for fit in fits], object).reshape(replicates))
    built = [fit._as_built for fit in fits if fit._as_built is not None]
    if len(built) == len(fits):
        as_built = stack_draws(built, replicates, rows)
    return first._replace(
        model=model,
        as_built=as_built,
        variables=stacked([fit.variables for fit in fits]) | first._constants,
        sample_stats=stacked([fit.sample_stats for fit in fits]),
        replicates=replicates,
        rows=rows,
        provenance=provenance_of(*fits),
        specification=None,
    )
