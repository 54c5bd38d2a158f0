"""The result of `check`, and its document."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesridge._base.text import printable_lines, show_beside
from bayesridge.draws.base import Draws
from bayesridge.evaluate.model_fit import ModelFit
from bayesridge.evaluate.sensitivity import Sensitivity
from bayesridge.inference.exact.fit import ExactFit
from bayesridge.reports import verdicts
from bayesridge.reports.document import Document, Picture, Table
from bayesridge.reports.html import fragment
from bayesridge.reports.prior_findings import PriorFindings
from bayesridge.reports.scores import judgement
from bayesridge.verify.agreement import Agreement
from bayesridge.verify.decision import Verdict
from bayesridge.verify.diagnosis import Diagnosis, is_chain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

QUESTIONS = (
    "Did the chains mix?",
    "Are the draws right?",
    "Does the model fit the data?",
    "Which results rest on which prior?",
)
_IN_A_WORD = {"agree": "Yes.", "disagree": "No.", "inconclusive": "Not known."}
_UNCHECKED = "Not checked: that needs a PyMC or NumPyro model whose likelihood can be simulated."


@dataclass(frozen=True, eq=False, repr=False)
class Check:
    """What `check` found. It is true only if the verdict on the draws is "agree".

    Attributes
    ----------
    diagnosis : Diagnosis
        Whether the chains mixed.
    agreement : Agreement
        Whether the draws are the model's posterior.
    exact : ExactFit or None
        That posterior, if it was within reach.
    fits : list of ModelFit
        Whether the model fits each of its observed variables.
    notices : list of str
        Why there is no exact posterior, or why a question has no answer.
    """

    _draws: Draws
    diagnosis: Diagnosis
    agreement: Agreement
    exact: ExactFit | None = None
    fits: Sequence[ModelFit] = ()
    notices: Sequence[str] = ()
    _priors: PriorFindings = field(default_factory=PriorFindings)

    @property
    def sensitivity(self) -> Sensitivity | None:
        """What each parameter owes to each top-level prior, if that is known."""
        return self._priors.sensitivity

    @property
    def verdict(self) -> Verdict:
        """Whether the draws are the model's posterior. It says nothing of the model's fit."""
        return self.agreement.verdict

    @property
    def answers(self) -> dict[str, str]:
        """The answer to each of the four questions, in plain words."""
        mixing = f"{'Yes' if self.diagnosis else 'No'}. {self.diagnosis.message}"
        faults = [kind for kind, found in self.diagnosis._faults.items() if found]
        if faults == ["divergences"]:
            mixing = f"By R-hat and sample size, yes. But {self.diagnosis.message}"
        if not is_chain(self.diagnosis):
            mixing = f"These are no chains. {self.diagnosis.message}"
        draws = f"{_IN_A_WORD[self.verdict]} {self.agreement.message}"
        if self.agreement:
            draws += " That is about the sampler, and does not say that the model is good."
        fit = " ".join(one.message for one in self.fits) or _UNCHECKED
        answers = mixing, draws, *map(self._with_its_source, (fit, self._priors.message))
        return dict(zip(QUESTIONS, answers, strict=True))

    def _with_its_source(self, answer: str) -> str:
        if self.agreement or answer.startswith("Not checked"):
            return answer
        if self.exact is None:
            return f"{answer} This rests on the draws, which may be wrong."
        return f"{answer} This is from the exact posterior."

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain values, for the command's ``--json``."""
        return {
            "verdict": self.verdict,
            "answers": self.answers,
            "reference": "density" if self.exact is None else "exact",
            **judgement(self.diagnosis, self.agreement),
            "fit": {one.name: one.to_dict() for one in self.fits},
            "sensitivity": self._priors.to_dict(),
            "notices": list(self.notices),
        }

    def __bool__(self) -> bool:
        return bool(self.agreement)

    def _repr_html_(self) -> str:
        return fragment(check_document(self, "Check"), self.notices, with_figures=True)

    def __repr__(self) -> str:
        return printable_lines("\n".join(_paragraphs(self)))


def _paragraphs(result: Check) -> list[str]:
    numbered = enumerate(result.answers.items(), 1)
    return [f"{number}. {question} {answer}" for number, (question, answer) in numbered]


def check_document(result: Check, title: str) -> Document:
    """Return the four answers, each with its figure."""
    pictures = []
    if is_chain(result.diagnosis):
        draw = partial(verdicts.draw_chains, result._draws, "rank")
        pictures.append(
            Picture("1. Ranks of the slowest quantities: no chain should stand apart", draw)
        )
    draw = partial(verdicts.draw_gaps, result.agreement)
    pictures.append(Picture("2. The draws' distribution functions, less the right ones", draw))
    for fit in result.fits:
        if fit.misfit is not None:
            pictures.append(
                Picture(f"3. How the other rows predict {fit.name}", partial(_draw_fit, fit))
            )
    tables = [verdicts.errors_table(result.agreement)]
    if result.sensitivity is not None:
        draw = partial(verdicts.draw_scales, result.sensitivity)
        pictures.append(Picture("4. The posterior means under weaker and stronger priors", draw))
        tables.append(sensitivity_table(result.sensitivity))
    return Document(title, [_headline(result), *_paragraphs(result)], tables, pictures)


def _headline(result: Check) -> str:
    draws = {"agree": "are right", "disagree": "are wrong", "inconclusive": "cannot be judged"}
    words, misfits = f"The draws {draws[result.verdict]}", [one.misfit for one in result.fits]
    if any(misfits):
        return f"{words}, {'but' if result else 'and'} the model does not fit the data."
    if misfits and None not in misfits:
        return f"{words}. No clear misfit of the model was found."
    return f"{words}. Whether the model fits is not known."


def sensitivity_table(found: Sensitivity) -> Table:
    """Return the quantities that the priors move most, with the part that each prior gives."""
    shifts, summary = found.by_prior, found.summary()
    worst = np.argsort(-shifts.abs().max(axis=1).to_numpy(), kind="stable")[: verdicts.MOST_ROWS]
    shifts = shifts[shifts.abs().max().nlargest(5).index]
    rows = [
        [
            summary.index[j],
            *(show_beside(summary[key].iloc[j], summary["sd"].iloc[j]) for key in ("mean", "sd")),
            *(f"{shift:+z.2f}" for shift in shifts.iloc[j]),
        ]
        for j in worst
    ]
    return Table(
        verdicts.worst_first("Shifts by each prior", len(summary)),
        [
            "",
            "mean",
            "sd",
            *(f"{name} prior" if found._by_prior else name for name in shifts.columns),
        ],
        rows,
        "A prior that is 10% stronger moves a mean by a tenth of its shift, in posterior sds. "
        "All of these figures are estimates from draws.",
    )


def _draw_fit(fit: ModelFit) -> "Figure":
    from bayesridge import plots
    from bayesridge.plots.checks import draw_pit, draw_simulations
    from bayesridge.plots.style import panels

    figure, (left, right) = panels(2)
    draw_pit(fit.pit, left)
    if fit._is_of_two_classes:
        plots.calibration_curve(fit._predicted, fit._rows.observed, target=fit.name, ax=right)
    else:
        draw_simulations(fit._rows.observed, fit._rows.simulated, fit.name, right)
    return figure
