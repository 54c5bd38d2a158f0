"""Arrays to and from ArviZ data: InferenceData in ArviZ 0.x, a DataTree from 1.0."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._base.labels import Labels, labels_of
from bayesridge.errors import DEPRECATIONS, InputError, ignoring, warn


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


def build(groups: Mapping[str, Mapping[str, Array]], names: Sequence[str], replicates: int) -> Any:
    """Return ArviZ data from arrays (..., chain, draw, ...) with ``replicates`` leading axes."""
    import xarray as xr

    leading = [f"replicate_{axis}" if replicates > 1 else "replicate" for axis in range(replicates)]
    datasets = {}
    for group, variables in groups.items():
        sampled = [] if group.endswith("_data") else [*leading, "chain", "draw"]
        found = xr.Dataset()
        for name, values in variables.items():
            extra = [f"{name}_dim_{axis}" for axis in range(values.ndim - len(sampled))]
            dims = {"w": ["coef"], "y": ["row"]}.get(name, extra) if len(extra) == 1 else extra
            found[name] = (sampled + dims, values)
        coords = {dim: np.arange(size) for dim, size in found.sizes.items()}
        found = found.assign_coords(coords | ({"coef": list(names)} if "w" in found else {}))
        if variables:
            datasets[group] = found.transpose("chain", "draw", ..., missing_dims="ignore")
    return assemble(datasets)


def dataset(
    variables: Mapping[str, Array],
    coords: Mapping[str, Any] | None = None,
    dims: Mapping[str, Sequence[str | None]] | None = None,
) -> Any:
    """Return one group from arrays (chain, draw, ...). Axes without ``dims`` get ArviZ's names."""
    import xarray as xr

    found = xr.Dataset()
    for name, values in variables.items():
        own = (dims or {}).get(name) or [None] * (values.ndim - 2)
        extra = [dim or f"{name}_dim_{axis}" for axis, dim in enumerate(own)]
        found[name] = (["chain", "draw", *extra], values)
    return found.assign_coords(
        {dim: list((coords or {}).get(dim) or range(size)) for dim, size in found.sizes.items()}
    )


def assemble(datasets: Mapping[str, Any]) -> Any:
    """Return the container of the installed ArviZ, with these groups."""
    import xarray as xr

    arviz = import_arviz()
    if arviz.__version__.startswith("0."):
        return arviz.InferenceData(**datasets)
    return xr.DataTree.from_dict(datasets)


def is_container(value: object) -> bool:
    """Return whether this is ArviZ data, one of its groups, or one of its variables."""
    kind, dims = type(value).__name__, getattr(value, "dims", ())
    is_variable = kind == "DataArray" and {"chain", "draw"} <= set(dims)
    return is_variable or kind in ("InferenceData", "DataTree", "Dataset")


class Trace:
    """ArviZ data as arrays, with every group put on the posterior's chain and draw labels.

    If the draws came as a table, ``columns`` holds its columns under their own names.
    """

    def __init__(
        self, data: Any, name: str = "w", columns: Mapping[str, Array] | None = None
    ) -> None:
        kind, self.columns = type(data).__name__, dict(columns or {})
        if kind == "DataArray":
            data = {"posterior": data.to_dataset(name=name)}
        elif kind == "Dataset" or (kind == "DataTree" and data.is_leaf and data.data_vars):
            data = {"posterior": data}
        if "posterior" not in list(data):
            raise InputError(f"The ArviZ data has no posterior group, only {list(data)}.")
        self._groups = data
        self._indexes = {dim: data["posterior"].indexes.get(dim) for dim in ("chain", "draw")}
        self.variables = self.sampled("posterior")
        if not self.variables:
            raise InputError("The posterior group has no variable with chain and draw dimensions.")

    def _group(self, name: str) -> Mapping[Any, Any]:
        return dict(self._groups[name].data_vars) if name in list(self._groups) else {}

    def on_draws(self, variable: Any) -> Array | None:
        """Return a variable as (chain, draw, ...), or None if it lacks some of the draws."""
        posterior, indexes = self._groups["posterior"], variable.indexes
        for dim, wanted in self._indexes.items():
            own = indexes.get(dim)
            if wanted is not None and own is not None and not own.equals(wanted):
                if own.is_unique and wanted.isin(own).all():
                    variable = variable.sel({dim: wanted.to_numpy()})
                elif wanted.isin(own).any():
                    return None
            if variable.sizes[dim] != posterior.sizes[dim]:
                return None
        return np.asarray(variable.transpose("chain", "draw", ...))

    def sampled(self, group: str) -> dict[str, Array]:
        """Return the numeric variables of a group that have a value for every draw."""
        found = {
            str(name): self.on_draws(variable)
            for name, variable in self._group(group).items()
            if {"chain", "draw"} <= set(variable.dims) and variable.dtype.kind in "biuf"
        }
        return {name: values for name, values in found.items() if values is not None}

    def fixed(self, group: str) -> dict[str, Array]:
        """Return the numeric variables of a group of data, such as "observed_data"."""
        variables = self._group(group).items()
        return {str(k): value.to_numpy() for k, value in variables if value.dtype.kind in "biuf"}

    @property
    def stats(self) -> dict[str, Array]:
        """What the sampler reported about each draw."""
        stats = self.sampled("sample_stats")
        if "diverging" in self._group("sample_stats").keys() - stats.keys():
            warn(
                "sample_stats lacks some of the posterior's draws, so divergences are not counted."
            )
        if "diverging" in stats:
            # Each of several NUTS steps reports its own divergences.
            flags = stats["diverging"]
            stats["diverging"] = flags.reshape(*flags.shape[:2], -1).max(axis=-1)
        return {name: values for name, values in stats.items() if values.ndim == 2}

    def labels(self, name: str) -> Labels:
        """Return the labels of a vector variable's entries, if they are text."""
        variable = self._group("posterior")[name].transpose("chain", "draw", ...)
        values = variable[variable.dims[-1]].to_numpy().tolist()
        is_text = variable.ndim == 3 and all(isinstance(value, str) for value in values)
        return tuple(values) if is_text else None

    def axis_labels(self, name: str) -> tuple[Labels, ...]:
        """Return the labels of each axis of a variable, after its chain and draw."""
        variable = self._group("posterior")[name].transpose("chain", "draw", ...)
        return tuple(labels_of(variable, axis) for axis in range(2 - variable.ndim, 0))


def is_from_bambi(trace: Any) -> bool:
    """Return whether ArviZ data, or their posterior group, say that Bambi made them."""
    attrs = getattr(getattr(trace, "posterior", trace), "attrs", {})
    return bool(attrs.get("modeling_interface") == "bambi")
