"""Which of a model's results rest on which of its priors, in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._base.text import listed
from bayesridge.evaluate.power_scaling import Response
from bayesridge.evaluate.sensitivity import Sensitivity, on_a_weaker_prior

# A result rests on a prior that moves it by this many sds for each unit of the log of its power,
# or that supplies this share of its precision.
_RESTING = 0.3


@dataclass(frozen=True, eq=False)
class PriorFindings:
    """The response to each top-level prior, and what that leaves out.

    Attributes
    ----------
    potentials : list of str
        The model's potentials, whether or not they were raised.
    lower : list of str
        The parameters whose priors are below the top level.
    bounded : list of str
        The parameters that press against an end of their prior.
    """

    sensitivity: Sensitivity | None = None
    potentials: Sequence[str] = ()
    lower: Sequence[str] = ()
    bounded: Sequence[str] = ()

    @property
    def message(self) -> str:
        """The findings in plain words."""
        if self.sensitivity is None:
            return "Not checked: that needs a PyMC or NumPyro model with top-level priors."
        resting = [
            f"{listed(names)} {'rests' if len(names) == 1 else 'rest'} on {self._called(prior)}."
            for prior, names in _resting(self.sensitivity).items()
        ]
        if self.bounded:
            resting.append(
                f"The draws of {listed(self.bounded)} press against a bound of the prior. Unless "
                "that is a true limit, widen it and fit again."
            )
        sizes, limits = self._sizes(self.sensitivity), self._limits(self.sensitivity)
        return " ".join([*(resting or ["None much."]), *sizes, *limits])

    def _sizes(self, found: Sensitivity) -> list[str]:
        responses = found._by_prior
        prior = max(responses, key=lambda name: _strength(responses[name]).max())
        effect = on_a_weaker_prior(found.posterior, responses[prior])
        if len(responses) == 1:
            return [effect]
        return [f"The largest effect is that of {self._called(prior)}.", effect]

    def _limits(self, found: Sensitivity) -> list[str]:
        sentences = []
        if self.lower:
            sentences.append(
                f"The priors of {listed(self.lower)} are below the top level, so any numbers that "
                "are fixed in them are not tested."
            )
        if found._by_prior.keys() & set(self.potentials):
            sentences.append("Disregard a potential if it is a part of the likelihood.")
        elif self.potentials:
            sentences.append(f"A prior in the potential {listed(self.potentials)} is not counted.")
        return sentences

    def _called(self, prior: str) -> str:
        return f"the potential {prior}" if prior in self.potentials else f"the prior of {prior}"

    def to_dict(self) -> dict[str, Any] | None:
        """Return the findings as plain values, if there are any."""
        if self.sensitivity is None:
            return None
        return {
            "resting": _resting(self.sensitivity),
            "bounded": list(self.bounded),
            "shift": self.sensitivity.by_prior.to_dict(),
        }


def _strength(response: Response) -> Array:
    return np.asarray(np.maximum(np.abs(response.shift), response.prior_share))


def _resting(found: Sensitivity) -> dict[str, list[str]]:
    """Return the quantities that rest on each prior, those that it moves most first."""
    names, resting = np.array(found.posterior.names), {}
    for prior, response in found._by_prior.items():
        strength = _strength(response)
        order = np.argsort(-strength)
        resting[prior] = names[order[strength[order] > _RESTING]].tolist()
    return {prior: own for prior, own in resting.items() if own}
