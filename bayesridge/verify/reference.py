"""What draws can be compared with: an exact posterior, other draws, or a log density."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.verify.chains import Chains
from bayesridge.verify.health import Health
from bayesridge.verify.judge import Family, Finding

#: The probabilities at which distribution functions are compared in a plot.
GRID = np.linspace(0.02, 0.98, 25)


class Sizes(Protocol):
    """How far each quantity is from right. ``rough`` says why that may be understated."""

    rough: str

    def errors(self) -> tuple[Array, Array]:
        """Return each quantity's error in its mean, in sds, and its sd over the right one."""

    def differences(self, quantity: int) -> tuple[Array, Array]:
        """Return the draws' distribution function less the right one on `GRID`, and its sd."""


class Reference(ABC):
    """Draws beside something that says what they should be.

    Attributes
    ----------
    title, caveat : str
        What the verdict calls the reference, and what "agree" says that the test cannot see.
    remark : str
        What else the reference has found that may explain an inconclusive verdict.
    excuse : str
        What else might explain a disagreement, which is then not believed.
    unjudged, measured : str
        Sizes that the reference knows: for an inconclusive verdict, and for every verdict.
    kl_divergence : float
        That of an approximation from the posterior, if it is known.
    names : list of str
        The quantities that are compared.
    varying : (quantities,)
        Which of them have an sd to measure a shift by.
    runs : list of Health
        The health of each set of draws that the verdict rests on.
    """

    title: str
    caveat = remark = excuse = unjudged = measured = ""
    kl_divergence = np.nan
    names: Sequence[str]
    varying: Array
    chains: Chains
    runs: Sequence[Health]

    @abstractmethod
    def families(self, whitened: bool) -> list[Family]:
        """Return the series to test, of the quantities themselves or of whitened ones."""

    @abstractmethod
    def named(self, decisive: Finding, level: float) -> Finding:
        """Return the fault in the user's own quantities, since whitening spreads it about."""

    @abstractmethod
    def sizes(self, agreed: bool) -> Sizes:
        """Return the errors' sizes, which may be cheaper to find if the draws ``agreed``."""

    def certain_fault(self, level: float, undecided: bool) -> tuple[Finding, Finding] | None:
        """Return the evidence and the name of a fault that needs no effective sample size."""
        return None

    def direction(self, decisive: Finding) -> Array:
        """Return the combination of the quantities along which a finding looks."""
        return np.isin(np.arange(len(self.names)), decisive.fault.axes).astype(float)
