"""Whether a trace's Deterministics are what its model derives from its parameters."""

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._base.text import show
from bayesridge.draws.base import Draws
from bayesridge.draws.layout import Layout, names_of
from bayesridge.draws.variables import matched
from bayesridge.inference.unconstrained import Unconstrained
from bayesridge.verify.judge import Fault, Finding

_CHECKED_DRAWS = 1000


def some_of(values: Array, count: int) -> Array:
    return values[:: -(-len(values) // count)]


def mismatch(
    density: Unconstrained, given: Draws, derived: Layout, points: Array
) -> Finding | None:
    """Return the fault of a stored variable that is not what the model derives from the draws."""
    shapes = {name: axes.shape for name, axes in given._layout.items()}
    held = {name: axes for name, axes in derived.items() if shapes.get(name) == axes.shape}
    if not held:
        return None
    stored = {k: v.reshape(len(points), -1) for k, v in matched(given, held).variables.items()}
    checked = some_of(np.arange(len(points)), _CHECKED_DRAWS)
    wrong: dict[str, list[tuple[int, float, float]]] = {name: [] for name in stored}
    with np.errstate(all="ignore"):
        slack = {k: 0.01 * np.nan_to_num(some_of(v, 100).std(axis=0)) for k, v in stored.items()}
        for i in checked:
            found = density.restore(points[i])
            for name, values in stored.items():
                right = found[name].ravel()
                # A file may hold the draws to only a few digits.
                same = np.isclose(values[i], right, 1e-4, slack[name] + 1e-12, equal_nan=True)
                if not same.all():
                    j = int(same.argmin())
                    wrong[name].append((j, values[i, j], right[j]))
    for name, cases in wrong.items():
        if len(cases) > 0.01 * len(checked) and not density.is_random(name, points[0]):
            j, value, expected = cases[0]
            entry = names_of({name: derived[name]})[j]
            size = (
                f"in {len(cases) / len(checked):.0%} of the draws it is not what the model derives "
                f"from the parameters, such as {entry} = {show(value)} for {show(expected)}"
            )
            advice = "Compute it again with pm.compute_deterministics, or drop it from the trace."
            return Finding.certain(Fault(f"the stored {name}", size, advice=advice))
    return None
