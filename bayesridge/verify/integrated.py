"""The exact posterior of a PyMC model as the reference."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._base.text import show, show_beside, show_with_error
from bayesridge.draws.base import Draws
from bayesridge.draws.linear import LinearDraws
from bayesridge.draws.weights import LOG_APPROXIMATION
from bayesridge.errors import InputError
from bayesridge.inference.exact.fit import ExactFit
from bayesridge.verify.decision import distances
from bayesridge.verify.density.sources import as_in_model
from bayesridge.verify.exact import EXACT_SEED, ExactDraws, exact_draws_for
from bayesridge.verify.judge import Fault, Finding
from bayesridge.verify.normal_series import shift_in_words
from bayesridge.verify.quantities import chosen, moments_of
from bayesridge.verify.shared import shared_by

# A large model's draws are dear, so it gets only as many as are judged, and at least this number.
_LARGE, _FEWEST_OF_A_LARGE = 200, 4000


class Integrated(ExactDraws):
    """Draws beside independent ones of the exact posterior, whose moments are known too."""

    def __init__(self, draws: Draws, fit: ExactFit, var_names: Sequence[str] | None) -> None:
        solution, marginals = fit._solution, fit._marginals
        draws = draws._as_built or draws
        stats = draws.sample_stats
        if isinstance(draws, LinearDraws):
            draws = as_in_model(draws, solution.layout)._replace(sample_stats=stats)
        names = marginals.variables
        if var_names is not None:
            chosen(list(solution.layout), [name.partition("[")[0] for name in var_names])
            names = list(dict.fromkeys(name.partition("[")[0] for name in var_names))

        judged = int(np.prod(draws._shape))
        size = exact_draws_for(judged)
        if solution.part.size > _LARGE:
            size = min(size, max(judged - judged % 4, _FEWEST_OF_A_LARGE))
        theirs = solution.draws(size, np.random.default_rng(EXACT_SEED), names)
        shared = shared_by(draws, theirs, var_names)
        is_all = all(name in draws.variables for name in solution.space.blocks)
        if is_all:
            notes = [note for note in shared.notes if not note.startswith("It covers")]
            shared = shared._replace(notes=notes)

        self._mean, self._sd = moments_of(shared.other.values)
        known = dict(zip(marginals.names, zip(*marginals.moments(), strict=True), strict=True))
        self._is_known = np.array(
            [np.isfinite(known.get(k, np.nan)).all() for k in shared.other.names]
        )
        for j in np.flatnonzero(self._is_known).tolist():
            self._mean[j], self._sd[j] = known[shared.other.names[j]]
        super().__init__(shared, (self._mean, self._sd))
        self.unjudged = self._furthest()
        if is_all and LOG_APPROXIMATION in stats:
            # Draws outside the model's support have no divergence from it, and fail anyway.
            with suppress(InputError):
                self._measure(stats[LOG_APPROXIMATION] - solution.log_joint(draws), fit)

    def _furthest(self) -> str:
        j = int(distances(self, self.varying).argmax())
        values = self._draws.values[j]
        mean, right = (show_beside(own, sd=self._sd[j]) for own in (values.mean(), self._mean[j]))
        return (
            f"Furthest off is {self.names[j]}, whose mean is {mean} for the exact {right}, and "
            f"whose sd is {show(values.std(), 3)} for {show(self._sd[j], 3)}."
        )

    def _measure(self, log_ratios: Array, fit: ExactFit) -> None:
        self.kl_divergence = float(log_ratios.mean() + fit.log_evidence)
        se = log_ratios.std() / np.sqrt(log_ratios.size) if np.isfinite(log_ratios).all() else 0.0
        size = show_with_error(self.kl_divergence, se)
        self.measured = f"The approximation's KL divergence from the posterior is {size} nats."

    def certain_fault(self, level: float, undecided: bool) -> tuple[Finding, Finding] | None:
        """Return a mean that is too far out for even one draw, by Chebyshev's inequality."""
        errors = (
            self._is_known * (self._draws.values.mean(axis=1) - self._mean) / (self._sd + 1e-300)
        )
        j = int(np.abs(errors).argmax())
        if undecided and len(errors) < level * errors[j] ** 2:
            fault = Fault(f"the mean of {self.names[j]}", shift_in_words(errors[j]), (j,))
            found = Finding.certain(fault, sign=errors[j])
            return found, found
        return super().certain_fault(level, undecided)
