"""Saving and loading posteriors: netCDF arrays, and one JSON attribute that ties them together."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from bayesridge import __version__
from bayesridge._base.arrays import Array
from bayesridge._base.copies import replaced
from bayesridge._base.files import PathLike
from bayesridge._base.netcdf import SAVED_FIT, check_seal, load_tree, write_dataset
from bayesridge._base.provenance import provenance_of
from bayesridge.draws.base import Draws
from bayesridge.errors import InputError
from bayesridge.inference.built_model import Build
from bayesridge.inference.foreign import under_model
from bayesridge.io.exact_records import from_exact, to_exact
from bayesridge.io.migration import from_format_1
from bayesridge.io.records import (
    Record,
    from_classifier,
    from_named_draws,
    from_posterior,
    some_log_likelihood,
    to_classifier,
    to_named_draws,
    to_posterior,
)
from bayesridge.learners.exact.base import ExactPosterior
from bayesridge.posterior.classifier import LinearClassifier
from bayesridge.posterior.coefficients import CoefficientPosterior
from bayesridge.posterior.model import Model
from bayesridge.posterior.protocols import unwrapped

# Format 3 only adds draws whose model is code, so any other file is still of format 2.
FORMAT_VERSION = 3


def save(posterior: CoefficientPosterior | LinearClassifier | Draws, path: PathLike) -> None:
    """Write a posterior, with its names and preprocessing, whole or not at all.

    A posterior that keeps its training rows is saved with them, so that `loo`, `update` and the
    checks of `certify` work after `load`. Share the file only where you may share the data.

    Parameters
    ----------
    posterior : CoefficientPosterior, Draws, or a linear classifier
        The fit to save, with its ``certificate`` if it has one. A model that is code is left out.
    path : str or path
        The netCDF file to write. Its folder must exist, and a file of that name is replaced
        unless it is read-only.

    Notes
    -----
    The attributes ``format_version`` and ``bayesridge_version`` name the format and the release.
    The format is 2, or 3 for draws whose model is code. The attribute ``bayesridge_posterior`` is
    JSON: the kind of posterior, its model, names, provenance, encoding and any certificate. It
    refers to the variables ``array_0``, ``array_1`` and so on. The file ends with a SHA-256
    checksum of all its other bytes, which netCDF readers ignore. A conjugate posterior is stored as
    its model and its rows, and `load` fits it again.
    """
    import xarray as xr

    posterior = unwrapped(posterior)
    if not isinstance(posterior, CoefficientPosterior | LinearClassifier | Draws):
        raise InputError(
            f"save takes a posterior over coefficients, or draws, and then a path, but got "
            f"{type(posterior).__name__}. Fit a regression model, or use from_draws."
        )
    arrays: dict[str, Array] = {}

    def set_aside(array: Any) -> Any:
        if isinstance(array, np.generic):
            return array.item()
        name = next((k for k, stored in arrays.items() if stored is array), f"array_{len(arrays)}")
        arrays[name] = array
        return {"__array__": name}

    if isinstance(posterior, CoefficientPosterior | LinearClassifier):
        record, version = _to_record(posterior) | _extras(posterior), 2
    elif posterior._replicates:
        raise InputError("These draws have a model for each replicate. Save one data set's fit.")
    else:
        record, version = from_named_draws(posterior), FORMAT_VERSION
    content = json.dumps(record, default=set_aside, allow_nan=False)
    dataset = xr.Dataset(
        {k: ([f"{k}_{axis}" for axis in range(np.ndim(v))], v) for k, v in arrays.items()},
        attrs={
            SAVED_FIT: content,
            "format_version": version,
            "bayesridge_version": __version__,
        },
    )
    checksums = {name: {"fletcher32": True} for name, array in arrays.items() if np.ndim(array)}
    write_dataset(dataset, path, checksums)


def load(path: PathLike, *, model: Build | Model | None = None) -> Any:
    """Read a posterior that `save` wrote, unless it is damaged. Nothing in the file is executed.

    Parameters
    ----------
    path : str or path
        The netCDF file, from this release or an earlier one.
    model : ``build(X, y)`` or Model, optional
        The model of draws that are not those of a linear one. Without it they cannot predict. A
        model that scores their rows differently is refused.

    Returns
    -------
    CoefficientPosterior, Draws, or a linear classifier
        The fit, with its names, and its table's encoding and its certificate if it had them.
    """
    check_seal(path)
    tree = load_tree(path)
    if SAVED_FIT not in tree.attrs:
        raise InputError(
            f"{path} is not a posterior that bayesridge saved. For a sampler's ArviZ file, "
            "use from_draws or compare."
        )

    def fetch(entry: dict[str, Any]) -> Any:
        is_array = entry.keys() == {"__array__"}
        return tree[entry["__array__"]].to_numpy() if is_array else entry

    try:
        version = int(tree.attrs["format_version"])
        if version <= FORMAT_VERSION:
            record = json.loads(tree.attrs[SAVED_FIT], object_hook=fetch)
            if record["kind"] != "named_draws":
                return _from_record(from_format_1(record) if version == 1 else record)
            draws, log_likelihood = to_named_draws(record), record["log_likelihood"]
    except InputError as error:
        raise InputError(f"{path} is damaged or was edited. {error}") from None
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path} is damaged ({error!r}). Fit and save it again.") from None
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade bayesridge."
        )
    return draws if model is None else _with_its_model(draws, model, log_likelihood)


def _with_its_model(draws: Draws, model: Build | Model, log_likelihood: Array | None) -> Draws:
    """Return saved draws under a model, unless that scores their rows differently."""
    found = under_model(draws, model, draws._rows)
    again = some_log_likelihood(found._as_built or found)
    if log_likelihood is not None and (again is None or not np.allclose(again, log_likelihood)):
        raise InputError(
            "This is not the model that the draws were saved with: it gives their training rows "
            "another likelihood. Pass the same function."
        )
    return replaced(found, provenance=provenance_of(found, draws))


def _extras(posterior: CoefficientPosterior | LinearClassifier) -> Record:
    # As text of its own, since its keys are the user's column names.
    encoding = posterior.encoding and json.dumps(posterior.encoding.to_dict())
    extras = {"encoding": encoding, "certificate": posterior.certificate}
    # A fit without its rows could not find it again.
    if isinstance(posterior, CoefficientPosterior) and posterior.misfit:
        extras["misfit"] = posterior.misfit
    return extras


def _to_record(posterior: CoefficientPosterior | LinearClassifier) -> Record:
    if isinstance(posterior, LinearClassifier):
        return from_classifier(posterior)
    if isinstance(posterior, ExactPosterior):
        return from_exact(posterior)
    return from_posterior(posterior)


def _from_record(record: Record) -> CoefficientPosterior | LinearClassifier:
    posterior: CoefficientPosterior | LinearClassifier
    if "classes" in record:
        posterior = to_classifier(record)
    elif "model" in record:
        posterior = to_exact(record)
    else:
        posterior = to_posterior(record)

    certificate = record.get("certificate")
    posterior = replaced(posterior, certificate=certificate)
    if "misfit" in record:
        posterior = replaced(posterior, misfit=str(record["misfit"]))
    if record["encoding"] is None:
        return posterior
    from bayesridge.tables.encode.encoding import Encoding

    encoding = Encoding.from_dict(json.loads(record["encoding"]))
    encoding = replace(encoding, unseen_as_baseline=certificate is not None)
    return replaced(posterior, encoding=encoding)
