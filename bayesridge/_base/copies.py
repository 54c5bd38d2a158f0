"""Changed copies, since no fit, prior or predictive is altered once it is made."""

import copy
from typing import TypeVar

Original = TypeVar("Original")


def replaced(original: Original, **attributes: object) -> Original:
    """Return a shallow copy with other values of some attributes, like ``dataclasses.replace``.

    It does not run the constructor again, so whatever was computed from them must still hold.
    """
    changed = copy.copy(original)
    for name, value in attributes.items():
        # This reaches frozen dataclasses too.
        object.__setattr__(changed, name, value)
    return changed
