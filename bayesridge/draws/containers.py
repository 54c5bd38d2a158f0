"""Arrays to and from ArviZ data: InferenceData in ArviZ 0.x, a DataTree from 1.0."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.errors import DEPRECATIONS, ignoring


def import_arviz() -> Any:
    """Import ArviZ without the announcement that 0.x makes."""
    try:
        with ignoring(*DEPRECATIONS):
            import arviz
    except AttributeError as error:
        raise ImportError(
            f"ArviZ failed to import ({error}). The known cause is arviz-plots 0.8 beside "
            "matplotlib 3.11: run 'pip uninstall arviz-plots', or use Python 3.12 or later."
        ) from error
    return arviz


class Axis(NamedTuple):
    """The name of an axis of a variable, and its labels. Either may be unknown."""

    name: str | None
    labels: Sequence[str] | None


def build(
    groups: Mapping[str, Mapping[str, Array]], axes: Mapping[str, Sequence[Axis]], replicates: int
) -> Any:
    """Return ArviZ data from arrays (..., chain, draw, ...) with ``replicates`` leading axes."""
    import xarray as xr

    leading = [f"replicate_{axis}" if replicates > 1 else "replicate" for axis in range(replicates)]
    datasets = {}
    for group, variables in groups.items():
        sampled = [] if group.endswith("_data") else [*leading, "chain", "draw"]
        found, labelled = xr.Dataset(), {}
        for name, values in variables.items():
            dims = [f"{name}_dim_{axis}" for axis in range(values.ndim - len(sampled))]
            if len(axes.get(name, ())) == len(dims):
                for place, axis in enumerate(axes.get(name, ())):
                    dims[place] = axis.name or dims[place]
                    if axis.labels is not None:
                        labelled[dims[place]] = np.array(axis.labels)
            found[name] = (sampled + dims, values)
        coords = {dim: np.arange(size) for dim, size in found.sizes.items()} | labelled
        found = found.assign_coords(coords)
        if variables:
            datasets[group] = found.transpose("chain", "draw", ..., missing_dims="ignore")
    return assemble(datasets)


def dataset(
    variables: Mapping[str, Array],
    coords: Mapping[str, Any] | None = None,
    dims: Mapping[str, Sequence[str | None]] | None = None,
) -> Any:
    """Return one group from arrays (chain, draw, ...). Axes without ``dims`` get ArviZ's names."""
    import pandas as pd
    import xarray as xr

    found = xr.Dataset()
    for name, values in variables.items():
        own = (dims or {}).get(name) or [None] * (values.ndim - 2)
        extra = [dim or f"{name}_dim_{axis}" for axis, dim in enumerate(own)]
        found[name] = (["chain", "draw", *extra], values)
    indexes = {}
    for dim, size in found.sizes.items():
        labels = list((coords or {}).get(dim) or range(size))
        # Labels may be tuples, which are single entries here.
        indexes[dim] = pd.Index(labels, tupleize_cols=False)
    return found.assign_coords(indexes)


def assemble(datasets: Mapping[str, Any]) -> Any:
    """Return the container of the installed ArviZ, with these groups."""
    import xarray as xr

    arviz = import_arviz()
    if arviz.__version__.startswith("0."):
        return arviz.InferenceData(**datasets)
    return xr.DataTree.from_dict(datasets)
