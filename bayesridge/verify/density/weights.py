"""Where the modes are and what they hold, in the user's own quantities."""

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._base.text import listed, show
from bayesridge.verify.density.modes import Modes
from bayesridge.verify.density.space import Space, Walkers
from bayesridge.verify.judge import Fault
from bayesridge.verify.quantities import Quantities, moments_of

# Peaks whose log densities are this close are equally high.
_SAME_HEIGHT = 0.01


def weight_fault(space: Space, modes: Modes, draws: Walkers, values: Quantities) -> Fault:
    """Return the mode that the draws lack most, with what it holds and how to reach it."""
    mass, drawn = modes.shares(draws)
    order = np.argsort(drawn - mass)
    lacking, surplus = order[0], order[-1]
    tops = space.restore(np.array([peak.point for peak in modes.peaks]))
    apart = np.abs(tops[:, lacking] - tops[:, surplus]) / (moments_of(values.values)[1] + 1e-300)
    telling = [j for j in np.argsort(-apart)[:2] if apart[j] >= apart.max() / 4]

    def place(mode: int) -> str:
        return " and ".join(f"{values.names[j]} = {show(tops[j, mode], 3)}" for j in telling)

    size = (
        f"it holds about {_percent(mass[lacking])} of the posterior and {_percent(drawn[lacking])} "
        f"of the draws, while the one near {place(surplus)} holds {_percent(mass[surplus])} and "
        f"{_percent(drawn[surplus])}"
    )
    if len(order) > 2:
        size += f" ({len(order)} modes were found)"
    advice = "Use a sampler that moves between modes, such as SMC."
    if abs(modes.peaks[lacking].height - modes.peaks[surplus].height) < _SAME_HEIGHT:
        advice = (
            "The two are equally high, so they are probably one solution relabelled. If so, order "
            "the labels in the model, or pass var_names= with what relabelling leaves alone. If "
            "not, use a sampler that moves between modes, such as SMC."
        )
    label = f"the weight of the mode near {place(lacking)}"
    return Fault(label, size, tuple(map(int, telling)), advice)


def search_in_words(space: Space, modes: Modes) -> str:
    """Return what the search for modes has found, and what it cannot rule out."""
    if not modes.starts:
        return "No search for modes reached a peak, so this cannot see one that no draw visits."
    held = list(dict.fromkeys(np.array(space.names)[~modes.free]))
    fixed = f", with {listed(held, most=3)} held fixed," if held else ""
    found = f"{len(modes.peaks)} modes" if len(modes.peaks) > 1 else "no other mode"
    return f"A search from {modes.starts} starts{fixed} found {found}, but cannot rule out more."


def _percent(share: Array) -> str:
    return f"{share:.0%}" if share == 0 or 0.02 < share < 0.98 or share == 1 else f"{share:.1%}"
