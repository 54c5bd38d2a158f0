"""Reading a study's results, which tables and figures both do."""

from typing import Any

import numpy as np

from bayesridge._base import checks
from bayesridge.errors import InputError

CELL = ("truth", "n", "learner", "metric")


def cells_of(results: Any, metric: str, *variables: str) -> Any:
    """Return a frame with a row for each truth, n and learner, and a column for each setting."""
    if not set(variables) <= set(getattr(results, "data_vars", ())):
        raise InputError(f"Pass the Dataset that run_study returned, not {type(results).__name__}.")
    lost = [axis for axis in CELL if axis not in results.coords]
    if lost:
        raise InputError(f"The results have lost {lost[0]}. Select from them without drop=True.")
    if results.sizes.get("replicate", np.inf) < results.attrs.get("replicates", 0):
        raise InputError(
            "The means are over all the replicates, whichever you select. Run the study with fewer."
        )
    checks.choice("metric", metric, np.atleast_1d(results["metric"]).tolist())
    whole = results[list(variables)].expand_dims(
        [axis for axis in CELL if axis not in results.dims]
    )
    cells = whole.sel(metric=[metric]).to_dataframe(dim_order=CELL).reset_index()
    for axis in ("truth", "learner"):
        cells[f"{axis}_family"] = cells.get(f"{axis}_family", cells[axis])
    return cells


def swept_along(results: Any, axis: str) -> list[str]:
    """Return the settings that were swept over the truths, or over the learners."""
    return [name for name, own in results.coords.items() if own.attrs.get("swept_over") == axis]


def ignores_overlap(results: Any) -> bool:
    """Return whether the errors are about one table's rows, as for real data in format 1."""
    return bool(results.attrs.get("real_data")) and results.attrs.get("format_version") == 1
