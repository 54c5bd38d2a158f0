"""The library's messages name Python arguments, as in `header=`. Here they become options."""

import re
from collections.abc import Collection

_ARGUMENT = re.compile(r"`(\w+)=([^`]*)`")
# A check of one argument starts with its name.
_CHECKED = re.compile(r"(?<=^Error: )(\w+)()(?= must )")
_RENAMED = {"groups": "group", "priors": "prior", "mcmc": "method"}
_VALUES = {"True": "", "LaplaceApproximation(model)": "laplace"}


def with_flags(message: str, options: Collection[str]) -> str:
    """Return a message with each argument that is one of a command's ``options`` as its flag."""

    def flag(found: re.Match[str]) -> str:
        name = _RENAMED.get(found[1], found[1])
        if name not in options:
            return found[0]
        value = _VALUES.get(found[2], found[2].strip('"[]'))
        # A negative number would be taken for another option.
        joint = "=" if value.startswith("-") else " "
        return f"--{name.replace('_', '-')}{joint}{value}".strip()

    return _CHECKED.sub(flag, _ARGUMENT.sub(flag, message))
