"""The groups of ArviZ data as arrays, lined up with the posterior's chains and draws."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._base.labels import Labels, labels_of
from bayesridge.draws.containers import assemble
from bayesridge.errors import InputError, warn

_NUMERIC = "biuf"


def is_arviz(value: object) -> bool:
    """Return whether this is ArviZ data, one of its groups, or one of its variables."""
    kind = type(value).__name__
    if kind == "DataArray":
        dims = set(getattr(value, "dims", ()))
        return {"chain", "draw"} <= dims or "sample" in dims
    return kind in ("InferenceData", "DataTree", "Dataset")


class Groups:
    """ArviZ data of either generation, or a dict of its groups, or the posterior group alone.

    If the draws came as a table, ``columns`` holds its columns under their own names.
    """

    def __init__(self, data: Any, columns: Mapping[str, Array] | None = None) -> None:
        kind = type(data).__name__
        if kind == "DataTree" and data.is_leaf and data.data_vars:
            data = {"posterior": _by_chain(data.to_dataset())}
        elif kind == "Dataset":
            data = {"posterior": _by_chain(data)}
        if "posterior" not in list(data):
            raise InputError(f"The ArviZ data has no posterior group, only {list(data)}.")
        self._data = data
        self.columns = dict(columns or {})

    def to_arviz(self) -> Any:
        """Return the data in ArviZ's own container."""
        if is_arviz(self._data):
            return self._data
        return assemble({name: group for name, group in self._data.items() if group.data_vars})

    @property
    def is_from_bambi(self) -> bool:
        return bool(self._data["posterior"].attrs.get("modeling_interface") == "bambi")

    def _group(self, name: str) -> Mapping[Any, Any]:
        return dict(self._data[name].data_vars) if name in list(self._data) else {}

    def on_draws(self, variable: Any) -> Array | None:
        """Return a variable as (chain, draw, ...), or None if it lacks some of the draws."""
        posterior, variable = self._data["posterior"], _by_chain(variable)
        for dim in ("chain", "draw"):
            wanted, own = posterior.indexes.get(dim), variable.indexes.get(dim)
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
            if {"chain", "draw"} <= set(variable.dims) and variable.dtype.kind in _NUMERIC
        }
        return {name: values for name, values in found.items() if values is not None}

    def fixed(self, group: str) -> dict[str, Array]:
        """Return the numeric variables of a group of data, such as "observed_data"."""
        variables = self._group(group).items()
        return {str(name): own.to_numpy() for name, own in variables if own.dtype.kind in _NUMERIC}

    def sample_stats(self) -> dict[str, Array]:
        """Return what the sampler reported about each draw."""
        stats = self.sampled("sample_stats")
        if "diverging" in self._group("sample_stats") and "diverging" not in stats:
            warn(
                "sample_stats lacks some of the posterior's draws, so divergences are not counted."
            )
        if "diverging" in stats:
            # Each of several NUTS steps reports its own divergences.
            flags = stats["diverging"]
            stats["diverging"] = flags.reshape(*flags.shape[:2], -1).max(axis=-1)
        return {name: values for name, values in stats.items() if values.ndim == 2}

    def axis_labels(self, name: str) -> tuple[Labels, ...]:
        """Return the labels of each axis of a variable, after its chain and draw."""
        variable = self._data["posterior"][name].transpose("chain", "draw", ...)
        return tuple(labels_of(variable, axis) for axis in range(2 - variable.ndim, 0))

    def has_text_labels(self, name: str) -> bool:
        """Return whether a variable is a vector whose entries are labelled with words."""
        variable = self._data["posterior"][name].transpose("chain", "draw", ...)
        labels = variable[variable.dims[-1]].to_numpy().tolist()
        return variable.ndim == 3 and all(isinstance(label, str) for label in labels)


def _by_chain(data: Any) -> Any:
    """Undo ``az.extract``, which joins the chains along ``sample``, and may shuffle or thin them.

    Draws return to their order, so that autocorrelation shows. Chains of unequal length become one.
    """
    import xarray as xr

    if "sample" not in data.dims or "chain" in data.dims:
        return data
    size = data.sizes["sample"]
    chain = data["chain"].to_numpy() if "chain" in data.coords else np.zeros(size)
    draw = data["draw"].to_numpy() if "draw" in data.coords else np.arange(size)
    lengths = np.unique(chain, return_counts=True)[1]
    chains = len(lengths) if np.ptp(lengths) == 0 else 1
    positions = xr.DataArray(np.lexsort((draw, chain)).reshape(chains, -1), dims=("chain", "draw"))
    return data.drop_vars(["sample", "chain", "draw"], errors="ignore").isel(sample=positions)
