"""Changed copies, since no fit, prior or predictive is altered once it is made."""

import copy
from typing import TypeVar

Original = TypeVar("Original")


def replaced(original: Original, **attributes: object) -> Original:
    """Return a shallow copy with other values of some attributes, like ``dataclasses.replace``.

    It does not run the constructor again, so whatever was computed from them must still hold.
    """
    changed = copy.copy(original)
    vars(changed).update(attributes)
    return changed
