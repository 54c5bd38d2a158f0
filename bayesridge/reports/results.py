"""The documents of results that are a sentence and a table."""

from functools import partial
from typing import TYPE_CHECKING, Any

from bayesridge._base.text import show_beside
from bayesridge.bounds.bound import Bound
from bayesridge.draws.base import Draws
from bayesridge.evaluate.estimate import Estimate
from bayesridge.evaluate.model_fit import ModelFit
from bayesridge.evaluate.sensitivity import Sensitivity, conclusion_of
from bayesridge.inference.exact.fit import ExactFit
from bayesridge.posterior.coefficients import CoefficientPosterior
from bayesridge.reports import verdicts
from bayesridge.reports.check import sensitivity_table
from bayesridge.reports.document import Document, Picture, Table
from bayesridge.verify.agreement import Agreement
from bayesridge.verify.calibration import Calibration
from bayesridge.verify.diagnosis import Diagnosis

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ASSUMPTIONS = (
    "The rows, or their groups, must be independent and come from the same source as the new ones. "
    "The loss and the features must be chosen without them, and so must the prior or the held-out "
    "predictor. Reporting the best of several seeds or methods voids the bound."
)


def document_of(result: Any, level: float) -> Document | None:
    """Return the document of a verdict, a bound, a score or a posterior, or None for all else."""
    if isinstance(result, Agreement | Calibration):
        gaps = Picture(
            "Distribution functions, less the right ones", partial(verdicts.draw_gaps, result)
        )
        tables = [verdicts.errors_table(result)] if isinstance(result, Agreement) else []
        return Document(f"Verdict: {result.verdict}", [result.message], tables, [gaps])
    if isinstance(result, Sensitivity) and result.shift.ndim == 1:
        scales = Picture("The fit under other priors", partial(verdicts.draw_scales, result))
        pictures = [scales] if result.shift.any() else []
        return Document(
            "Sensitivity", [conclusion_of(result)], [sensitivity_table(result)], pictures
        )
    if isinstance(result, Bound):
        return Document("Guarantee", [*repr(result).splitlines(), _ASSUMPTIONS], [], [])
    if isinstance(result, Diagnosis | Estimate | ModelFit):
        return Document(type(result).__name__, repr(result).splitlines(), [], [])
    if isinstance(result, Draws | CoefficientPosterior | ExactFit):
        return _of_posterior(result, level)
    return None


def _of_posterior(posterior: Any, level: float) -> Document:
    summary = posterior.summary(level)
    table = Table(
        "Parameters",
        ["", "mean", "sd", f"{50 * (1 - level):.4g}%", f"{50 * (1 + level):.4g}%"],
        [[str(k), *(show_beside(v, row["sd"]) for v in row)] for k, row in summary.iterrows()],
    )
    words = posterior.message if isinstance(posterior, ExactFit) else repr(posterior).split("\n")[0]
    pictures = [Picture("Intervals", partial(_draw, posterior, level))]
    return Document("Posterior", [words], [table], pictures if summary.index.nlevels == 1 else [])


def _draw(posterior: Any, level: float) -> "Figure":
    from bayesridge import plots
    from bayesridge.plots.style import panels

    figure, (ax,) = panels(1)
    plots.coefficients(posterior, level=level, ax=ax)
    return figure
