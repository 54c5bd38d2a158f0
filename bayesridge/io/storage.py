"""Saving and loading posteriors: netCDF arrays, and one JSON attribute that ties them together."""

import json
from dataclasses import replace
from importlib import metadata
from typing import Any

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._base.files import PathLike
from bayesridge._base.netcdf import SAVED_FIT, check_seal, load_tree, write_dataset
from bayesridge.errors import InputError
from bayesridge.io.migration import from_format_1
from bayesridge.learners.exact import ExactPosterior
from bayesridge.learners.records import from_exact, to_exact
from bayesridge.posterior.classifier import LinearClassifier
from bayesridge.posterior.coefficients import CoefficientPosterior
from bayesridge.posterior.records import (
    Record,
    from_classifier,
    from_posterior,
    to_classifier,
    to_posterior,
)

FORMAT_VERSION = 2


def save(posterior: CoefficientPosterior | LinearClassifier, path: PathLike) -> None:
    """Write a posterior over coefficients, with its names and preprocessing, whole or not at all.

    A posterior that keeps its training rows is saved with them, so that `loo`, `update` and the
    checks of `certify` work after `load`. Share the file only where you may share the data.

    Parameters
    ----------
    posterior : CoefficientPosterior, or a linear classifier
        The fit to save, with its ``certificate`` if it has one.
    path : str or path
        The netCDF file to write. Its folder must exist, and a file of that name is replaced
        unless it is read-only.
    """
    import xarray as xr

    if not isinstance(posterior, CoefficientPosterior | LinearClassifier):
        raise InputError(
            f"save takes a posterior over coefficients and then a path, but got "
            f"{type(posterior).__name__}. Fit a linear regression model, or use from_draws."
        )
    arrays: dict[str, Array] = {}

    def set_aside(array: Any) -> Any:
        if isinstance(array, np.generic):
            return array.item()
        name = next((k for k, stored in arrays.items() if stored is array), f"array_{len(arrays)}")
        arrays[name] = array
        return {"__array__": name}

    to_record: Any = from_exact if isinstance(posterior, ExactPosterior) else from_posterior
    to_record = from_classifier if isinstance(posterior, LinearClassifier) else to_record
    # As text of its own, since its keys are the user's column names.
    encoding = posterior.encoding and json.dumps(posterior.encoding.to_dict())
    record = to_record(posterior) | {"encoding": encoding, "certificate": posterior.certificate}
    # A fit without its rows could not find it again.
    if misfit := getattr(posterior, "misfit", ""):
        record["misfit"] = misfit
    content = json.dumps(record, default=set_aside, allow_nan=False)
    dataset = xr.Dataset(
        {k: ([f"{k}_{axis}" for axis in range(np.ndim(v))], v) for k, v in arrays.items()},
        attrs={
            SAVED_FIT: content,
            "format_version": FORMAT_VERSION,
            "bayesridge_version": metadata.version("bayesridge"),
        },
    )
    checksums = {name: {"fletcher32": True} for name, array in arrays.items() if np.ndim(array)}
    write_dataset(dataset, path, checksums)


def load(path: PathLike) -> Any:
    """Read a posterior that `save` wrote, unless it is damaged. Nothing in the file is executed.

    Parameters
    ----------
    path : str or path
        The netCDF file, from this release or an earlier one.

    Returns
    -------
    CoefficientPosterior, or a linear classifier
        The fit, with its names, and its table's encoding and its certificate if it had them.
    """
    check_seal(path)
    tree = load_tree(path)
    if SAVED_FIT not in tree.attrs:
        raise InputError(
            f"{path} is not a posterior that bayesridge saved. For a sampler's ArviZ file, "
            "use from_draws, or compare --draws."
        )

    def fetch(entry: dict[str, Any]) -> Any:
        is_array = entry.keys() == {"__array__"}
        return tree[entry["__array__"]].to_numpy() if is_array else entry

    try:
        version = int(tree.attrs["format_version"])
        if version <= FORMAT_VERSION:
            record = json.loads(tree.attrs[SAVED_FIT], object_hook=fetch)
            return _from_record(from_format_1(record) if version == 1 else record)
    except InputError as error:
        raise InputError(f"{path} is damaged or was edited. {error}") from None
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path} is damaged ({error!r}). Fit and save it again.") from None
    raise InputError(
        f"{path} has format {version}, and this release reads up to {FORMAT_VERSION}. "
        "Upgrade bayesridge."
    )


def _from_record(record: Record) -> CoefficientPosterior | LinearClassifier:
    read = to_exact if "model" in record else to_classifier if "classes" in record else to_posterior
    posterior = read(record)
    posterior.certificate = record.get("certificate")
    if isinstance(posterior, CoefficientPosterior) and "misfit" in record:
        posterior.misfit = str(record["misfit"])
    if record["encoding"] is not None:
        from bayesridge.tables.encode.encoding import Encoding

        encoding = Encoding.from_dict(json.loads(record["encoding"]))
        posterior.encoding = replace(encoding, unseen_as_baseline=posterior.certificate is not None)
    return posterior
