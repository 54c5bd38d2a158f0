"""Draws as other samplers hand them over: a dict, a table, or files."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._base.netcdf import SAVED_FIT, load_tree
from bayesridge.draws.containers import dataset
from bayesridge.draws.groups import Groups, is_arviz
from bayesridge.errors import InputError, warn

# ArviZ's, CmdStanPy's and R's names, the one that counts within a chain first.
_CHAIN = ("chain", "chain__", ".chain")
_DRAW = ("draw", "iter__", ".iteration", "draw__", ".draw")
_STATS = {"divergent__": "diverging", "diverging": "diverging", ".log_weight": "log_weight"}
_ENTRY = re.compile(r"(.+?)(?:\[(.+)\]|\.(\d+(?:\.\d+)*))")


def of_dict(given: Mapping[Any, Any]) -> Groups:
    """Read a dict of arrays (chain, draw, ...), or of ArviZ's variables or groups."""
    if given and all(map(is_arviz, given.values())):
        import xarray as xr

        return Groups(given if "posterior" in given else xr.Dataset(given))
    arrays = {str(name): np.asarray(values) for name, values in given.items()}
    shapes = {name: values.shape for name, values in arrays.items()}
    firsts, seconds = ({shape[axis : axis + 1] for shape in shapes.values()} for axis in (0, 1))
    if len(firsts) != 1 or () in firsts:
        raise InputError(
            f"Every variable must start with the axes (chain, draw), but the shapes are {shapes}."
        )
    one_chain = len(seconds) > 1 or () in seconds
    if not one_chain and any(len(s) == 2 and s[0] > s[1] for s in shapes.values()):
        one_chain = True
        warn(
            f"The shapes {shapes} were read as one chain, with the draws on the first axis. "
            "For (chain, draw, ...), give NumPyro's get_samples group_by_chain=True, or swap "
            "emcee's first two axes. Pass many short chains as ArviZ data."
        )
    return Groups(
        {"posterior": dataset({k: v[None] if one_chain else v for k, v in arrays.items()})}
    )


def of_numpyro(mcmc: Any) -> Groups:
    """Read NumPyro's ``MCMC`` object, with its divergences."""
    draws = {k: np.asarray(v) for k, v in mcmc.get_samples(group_by_chain=True).items()}
    stats = {k: np.asarray(v) for k, v in mcmc.get_extra_fields(group_by_chain=True).items()}
    flags = {name: stats[name] for name in stats if name == "diverging"}
    return Groups({"posterior": dataset(draws), "sample_stats": dataset(flags)})


def of_table(table: Any, name: str) -> Groups:
    """Read a table with a row for each draw, and a column for each entry of each variable."""
    table = table.rename(columns=lambda key: f"{name}[{key}]" if isinstance(key, int) else key)
    levels = [level for level in table.index.names if level in _CHAIN + _DRAW]
    table = table.reset_index(levels or None, drop=not levels).rename(columns=str)
    if not table.columns.is_unique:
        raise InputError("Two columns of the draws have the same name. Rename one.")
    chain, draw = ([key for key in keys if key in table][:1] for keys in (_CHAIN, _DRAW))
    lengths = table.groupby(chain, dropna=False).size().tolist() if chain else [len(table)]
    if len(set(lengths)) != 1:
        raise InputError(f"The chains have {lengths} draws. Cut them to one length.")
    if draw and table.duplicated(chain + draw).any():
        raise InputError(
            f"Several rows have the same {' and '.join(chain + draw)}. Give the table one row for "
            "each draw, and a column for each coefficient."
        )
    table = table.sort_values(chain + draw, kind="stable").select_dtypes(["number", "bool"])
    columns = {
        key: table[key].to_numpy(float, na_value=np.nan).reshape(len(lengths), -1)
        for key in table.columns.drop([*_CHAIN, *_DRAW], errors="ignore")
    }
    stats = {_STATS[key]: columns.pop(key) for key in _STATS if key in columns}
    if "diverging" in stats:
        stats["diverging"] = stats["diverging"] > 0
    columns = {key: values for key, values in columns.items() if not key.endswith("__")}
    groups = {"posterior": dataset(*_gathered(columns)), "sample_stats": dataset(stats)}
    return Groups(groups, columns=columns)


def _gathered(columns: Mapping[str, Array]) -> tuple[dict[str, Array], dict[str, Any]]:
    """Join columns such as beta[1] or beta.1 into variables, and return the labels of those."""
    entries: dict[str, dict[tuple[str, ...], str]] = defaultdict(dict)
    for key in columns:
        found = _ENTRY.fullmatch(key)
        if found is None or found[1] in columns:
            entries[key][()] = key
        else:
            index = found[2].split(",") if found[2] else found[3].split(".")
            entries[found[1]][tuple(map(str.strip, index))] = key
    variables: dict[str, Array] = {}
    coords = {}
    for name, own in entries.items():
        axes = [list(dict.fromkeys(axis)) for axis in zip(*own, strict=False)]
        axes = [sorted(axis, key=int) if all(map(str.isdecimal, axis)) else axis for axis in axes]
        if set(product(*axes)) != own.keys():
            variables |= {key: columns[key] for key in own.values()}
            continue
        stacked = np.stack([columns[own[index]] for index in product(*axes)], axis=-1)
        variables[name] = stacked.reshape(*stacked.shape[:2], *map(len, axes))
        for number, axis in enumerate(axes):
            # Stan counts from 1 and PyMC from 0, and both mean only positions.
            if axis not in ([str(j + first) for j in range(len(axis))] for first in (0, 1)):
                coords[f"{name}_dim_{number}"] = axis
    return variables, coords


def of_files(paths: Sequence[Any], name: str) -> Groups:
    """Read ArviZ's netCDF file, or CmdStan's file of each chain."""
    import h5py

    if not (Path(paths[0]).suffix == ".nc" or h5py.is_hdf5(paths[0])):
        return of_table(_read_cmdstan(paths), name)
    if len(paths) > 1:
        raise InputError("Pass one ArviZ file, or CmdStan's CSV file of each chain.")
    tree = load_tree(paths[0])
    if SAVED_FIT in tree.attrs:
        raise InputError(f"{paths[0]} is a fit that bayesridge saved. Open it with load first.")
    return Groups(tree)


def _read_cmdstan(paths: Sequence[Any]) -> Any:
    """Return the draws after warm-up, from one file for each chain."""
    import pandas as pd

    if len({Path(path).resolve() for path in paths}) < len(paths):
        raise InputError("A CmdStan file is named twice. Name the file of each chain once.")
    chains = []
    for number, path in enumerate(paths):
        try:
            text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
            settings = dict(re.findall(r"^#\s+(\w+) = (\S+)", text, re.MULTILINE))
            if settings.get("method") != "sample":
                raise ValueError("its comments do not say 'method = sample'")
            kept = -(-int(settings["num_samples"]) // int(settings["thin"]))
            # CmdStanPy 2 reads only the files of CmdStan releases that write JSON beside them.
            table = pd.read_csv(path, comment="#", dtype=float, encoding_errors="replace")
            if "Elapsed Time" not in text or len(table) < kept:
                raise ValueError("the run did not finish, or the file is cut short")
        except (OSError, ValueError, KeyError) as error:
            raise InputError(
                f"Cannot read {path} as the output of CmdStan's sampler: {error}. Pass the files "
                "as it wrote them. In Python, other draws can be a DataFrame."
            ) from None
        chains.append(table.tail(kept).assign(chain__=number))
        if not chains[-1].columns.equals(chains[0].columns):
            raise InputError(f"{path} has other columns than {paths[0]}. Pass one model's chains.")
    return pd.concat(chains)
