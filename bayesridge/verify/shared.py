"""The quantities that two traces share, and can be compared by."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._base.text import listed
from bayesridge.draws.base import Draws
from bayesridge.draws.variables import matched
from bayesridge.errors import InputError
from bayesridge.verify.chains import Chains
from bayesridge.verify.judge import Fault, Finding
from bayesridge.verify.quantities import Quantities, chosen, is_constant


class Shared(NamedTuple):
    """The same quantities in two runs, sentences on what was left out, and any certain fault."""

    draws: Quantities
    other: Quantities
    notes: Sequence[str] = ()
    certain: Finding | None = None


def shared_by(draws: Draws, other: Draws, var_names: Sequence[str] | None) -> Shared:
    """Return the quantities that both traces hold, are asked about, are finite and move."""
    ours, theirs = list(draws.variables), list(other.variables)
    shared = {name: axes for name, axes in other._layout.items() if name in ours}
    if not shared:
        raise InputError(
            f"The two traces share no variable: one has {ours} and the other {theirs}. Rename the "
            "variables of one."
        )
    names, first = matched(draws, shared)._entries()
    _, second = matched(other, shared)._entries()
    asked = np.ones(len(names), bool) if var_names is None else chosen(names, var_names)
    finite = np.isfinite(first).all(axis=(1, 2)) & np.isfinite(second).all(axis=(1, 2))
    if not (asked & finite).any():
        raise InputError(
            "Every shared variable holds a NaN or an infinity. Drop the draws that failed."
        )

    notes = []
    if var_names is None and len(shared) < max(len(ours), len(theirs)):
        notes.append(f"It covers {listed(shared)}.")
    if (asked & ~finite).any():
        left_out = listed(np.array(names)[asked & ~finite])
        notes.append(f"Left out, since some draws are not finite: {left_out}.")
    if np.array_equal(first, second):
        notes.append("They are the very same draws, so this shows nothing.")

    kept, certain = asked & finite, None
    with np.errstate(invalid="ignore"):
        constant = kept & is_constant(_flat(first)) & is_constant(_flat(second))
    for j in np.flatnonzero(constant & ~np.isclose(first[:, 0, 0], second[:, 0, 0], 1e-5)):
        size = f"it is fixed at {first[j, 0, 0]:.6g} instead of {second[j, 0, 0]:.6g}"
        certain = certain or Finding.certain(Fault(names[j], size))
    kept &= ~constant
    if not kept.any():
        raise InputError("No shared variable moves in either trace. Check the samplers.")
    if not kept.all():
        names, first, second = np.array(names)[kept].tolist(), first[kept], second[kept]
    return Shared(
        Quantities(names, _flat(first), Chains(first), draws.sample_stats),
        Quantities(names, _flat(second), Chains(second), other.sample_stats),
        notes=notes,
        certain=certain,
    )


def _flat(draws: Array) -> Array:
    return draws.reshape(len(draws), -1)
