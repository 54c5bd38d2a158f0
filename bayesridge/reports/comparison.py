"""Posteriors side by side, and their document."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._base.text import printable_lines, show, show_with_error
from bayesridge.evaluate.estimate import Estimate
from bayesridge.features import polynomial_features
from bayesridge.posterior.likelihoods import Bernoulli
from bayesridge.reports.document import Document, Picture, Table
from bayesridge.reports.html import fragment
from bayesridge.reports.scores import Scores, judgement
from bayesridge.reports.verdicts import draw_chains, draw_gaps
from bayesridge.truth.base import KnownTruth
from bayesridge.truth.designs import Polynomial
from bayesridge.truth.regression import Truth
from bayesridge.verify.agreement import Agreement
from bayesridge.verify.diagnosis import Diagnosis, is_chain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LABELS = {
    "mcmc": "MCMC",
    "plug_in": "plug-in",
    "nuts": "NUTS",
    "advi": "ADVI",
    "full_rank_advi": "full-rank ADVI",
    "laplace": "Laplace",
    "smc": "SMC",
}
_FEWEST_POINTS = 3


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The exact, MCMC and plug-in posteriors that `compare` or `compare_to_truth` has scored.

    Attributes
    ----------
    methods : dict
        The `Scores` of "exact", "mcmc" and "plug_in". A list or dict of methods puts their names,
        such as "nuts" and "advi", in the place of "mcmc". A `GLM` has "laplace" for "exact".
    n : int
        The number of rows behind the posteriors.
    scored_on : "fresh", "held-out" or "training"
        The kind of rows that ``X_test`` and ``y_test`` are.
    X_test : (m, d) array
        The inputs of the rows that were scored.
    y_test : (m,) array
        Their targets.
    truth : Truth or None
        The process that made the data, if it is known.
    """

    methods: dict[str, Scores]
    n: int
    scored_on: str
    X_test: Array
    y_test: Array
    truth: KnownTruth | None = None

    @property
    def diagnosis(self) -> Diagnosis:
        """The diagnostics of the draws. Of several methods, it is the first that is not healthy."""
        return min((diagnosis for _, diagnosis in _sampled(self).values()), key=bool)

    @property
    def agreement(self) -> Agreement | None:
        """The verdict, or the worst of several. It is None if no method was meant to be exact."""
        verdicts = [own.agreement for own in self.methods.values() if own.agreement is not None]
        worst_first = ("disagree", "inconclusive", "agree")
        return min(verdicts, key=lambda found: worst_first.index(found.verdict), default=None)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain values, for the command's ``--json``."""
        return judgement(self.diagnosis, self.agreement) | {
            "test": {"kind": self.scored_on, "rows": len(self.y_test)},
            "methods": {name: scores.to_dict() for name, scores in self.methods.items()},
        }

    def _repr_html_(self) -> str:
        return fragment(comparison_document(self, "Posteriors side by side"), [])

    def __repr__(self) -> str:
        sampled = {name: own for name, own in self.methods.items() if own.diagnosis is not None}
        lines = []
        for name, own in sampled.items():
            label = f"{name}: " if len(sampled) > 1 else ""
            if own.agreement is not None:
                lines.append(f"{label}{own.agreement}")
            lines.append(f"{label}{own.diagnosis}")
        lines.append(f"Squared error on {len(self.y_test)} {self.scored_on} rows:")
        lines += [
            f"  {name:8} Gibbs {scores.gibbs_error.value:.4g}, Bayes {scores.bayes_error.value:.4g}"
            for name, scores in self.methods.items()
        ]
        return printable_lines("\n".join([*lines, *_ranking(self)]))


def comparison_document(result: Comparison, title: str, target: str = "y") -> Document:
    """Return the document of a comparison on a table, or on the polynomial problem."""
    sampled = _sampled(result)
    conclusion, verdicts = [], {}
    pictures = [Picture("The posteriors, and predictions", partial(_draw, result, target))]
    if result.agreement is None:
        conclusion.append(
            "No verdict: the two posteriors were not said to be the same (`same_model=True`)."
        )
    for label, (scores, diagnosis) in sampled.items():
        of, on = (f" of {label}", f" on {label}") if len(sampled) > 1 else ("", "")
        found = scores.agreement
        if found is not None:
            verdicts[label] = found
            conclusion.append(f"Verdict{on}: {found.verdict}. {found.message}")
            caption = f"Distribution functions{of}, less the exact ones"
            pictures.append(Picture(caption, partial(draw_gaps, found)))
        conclusion.append(diagnosis.message)
        # The order of independent draws, or of a population, shows nothing.
        if is_chain(diagnosis):
            trace, rank = (
                partial(draw_chains, scores.posterior, kind) for kind in ("trace", "rank")
            )
            pictures.append(Picture(f"Traces{of}: the chains should overlap", trace))
            pictures.append(Picture(f"Ranks{of}: no chain should stand apart", rank))
    conclusion += _ranking(result)
    if "laplace" in result.methods and result.methods["laplace"].diagnosis is None:
        conclusion.append(
            "The Laplace approximation is not exact. To judge it too, add "
            "`mcmc=LaplaceApproximation(model)`."
        )
    tables = [_coefficients(result)]
    if verdicts:
        tables.append(_differences(verdicts, exact="exact" in result.methods))
    tables.append(_errors(result))
    if _first(result).training_variance_bound is not None:
        tables.append(_bounds(result))
    return Document(title, conclusion, tables, pictures)


def _ranking(result: Comparison) -> list[str]:
    """Return a sentence on what each of several methods costs beyond the best, on the same rows."""
    name, words = ("log_loss", "log loss") if result.truth is None else ("kl_risk", "KL risk")
    risks = {label: getattr(own, name) for label, (own, _) in _sampled(result).items()}
    risks = {label: own for label, own in risks.items() if own and np.isfinite(own.value)}
    if len(risks) < 2:
        return []
    best, *others = sorted(risks, key=lambda label: risks[label].value)
    costs = []
    for label in others:
        gaps = Estimate(0.0, 0.0, risks[label].per_row - risks[best].per_row)
        se = np.linalg.norm([risks[label].se, risks[best].se, gaps.row_se])
        costs.append(f"{label} {show_with_error(gaps.per_row.mean(), se)}")
    return [f"{best} has the least {words}. The others cost, in nats a row: {'; '.join(costs)}."]


def _first(result: Comparison) -> Scores:
    """Return the scores of the exact posterior, or of what stands in its place."""
    return next(iter(result.methods.values()))


def _labels(result: Comparison) -> list[str]:
    return [_LABELS.get(name, name) for name in result.methods]


def _sampled(result: Comparison) -> dict[str, tuple[Scores, Diagnosis]]:
    methods = zip(_labels(result), result.methods.values(), strict=True)
    return {label: (own, own.diagnosis) for label, own in methods if own.diagnosis is not None}


def _differences(verdicts: dict[str, Agreement], exact: bool) -> Table:
    tables = [found.table[["mean_error", "sd_ratio"]] for found in verdicts.values()]
    names = list(dict.fromkeys(name for table in tables for name in table.index))
    tables = [table.reindex(names) for table in tables]
    header = [name for label in verdicts for name in (f"{label} mean", "sd")]
    rows = [
        [name, *(cell for table in tables for cell in _difference(*table.loc[name]))]
        for name in names
    ]
    note = "Each mean's error, in exact sds, and each sd over the exact one."
    if not exact:
        note += " These are estimates, from the model's density."
    return Table("Differences from the exact posterior", ["", *header], rows, note)


def _difference(mean_error: float, sd_ratio: float) -> list[str]:
    return [f"{mean_error:+.3f}", f"{sd_ratio:.3f}"]


def _coefficients(result: Comparison) -> Table:
    header, columns, names = [], [], dict[str, None]()
    truth, first = result.truth, _first(result).posterior
    if isinstance(truth, Truth) and truth.nonlinear is None and hasattr(first, "names"):
        header.append("truth")
        columns.append(dict(zip(first.names[-truth.n_features :], truth.coef, strict=True)))
    summaries = [scores.posterior.summary() for scores in result.methods.values()]
    for name, label, summary in zip(result.methods, _labels(result), summaries, strict=True):
        keys = ["mean"] if name == "plug_in" else ["mean", "sd"]
        header += [label, "sd"][: len(keys)]
        columns += [summary[key] for key in keys]
    # Only some of the models may have an intercept, or any other parameter.
    for summary in sorted(summaries, key=len, reverse=True):
        names |= dict.fromkeys(summary.index)
    rows = [[name, *(show(c[name]) if name in c else "-" for c in columns)] for name in names]
    what = "Coefficients" if hasattr(first, "names") else "Parameters"
    return Table(f"{what} from {result.n} rows", ["", *header], rows)


def _row(label: str, result: Comparison, name: str, text: Callable[[Any], str]) -> list[str]:
    """Return the score ``name`` of each method as text, with a dash where there is none."""
    scores = (getattr(own, name) for own in result.methods.values())
    return [label, *("-" if score is None else text(score) for score in scores)]


def _errors(result: Comparison) -> Table:
    def estimate(label: str, name: str) -> list[str]:
        row = _row(label, result, name, lambda score: show_with_error(score.value, score.se))
        return [*row, show(getattr(_first(result), name).row_se, 2)]

    def term(label: str, name: str) -> list[str]:
        return [*_row(label, result, "kl_risk", lambda risk: show(getattr(risk, name))), ""]

    rows = [
        estimate("Gibbs squared error", "gibbs_error"),
        estimate("Bayes squared error", "bayes_error"),
    ]
    if _first(result).log_loss is not None:
        rows.append(estimate("Log loss", "log_loss"))
    note = "± is Monte Carlo error. The row error comes from scoring only these rows. "
    if result.truth is not None:
        rows[:0] = [
            estimate("KL risk", "kl_risk"),
            term("  discounted error", "discounted_error"),
            term("  uncertainty penalty", "uncertainty_penalty"),
        ]
    elif result.scored_on == "held-out":
        note += "The truth is unknown, so there is no KL risk; these come from a refit on the rest."
    else:
        note += "The draws cannot be refitted without these rows, so the errors are optimistic."
    title = f"Errors on {len(result.y_test)} {result.scored_on} rows"
    return Table(title, ["", *_labels(result), "row error"], rows, note.strip())


def _bounds(result: Comparison) -> Table:
    def bound(found: Any) -> str:
        text = show_with_error(found.bound, found.se)
        return f"{text} (vacuous)" if found.vacuous else text

    def true(found: Any) -> str:
        return show_with_error(found.value, found.row_se)

    rows = [
        _row("Training-variance bound", result, "training_variance_bound", bound),
        _row("True Gibbs error", result, "true_gibbs_error", true),
    ]
    note = (
        "With the best prior and trade-off. For draws both are about the Gaussian fitted to them. "
        "The plug-in has infinite KL, so no bound."
    )
    if "plug_in" not in result.methods:
        note = "With the model's own prior. Both are about the Gaussian fitted to the draws."
    replicates = np.size(getattr(_first(result).true_gibbs_error, "per_row", ()))
    return Table(
        f"Squared loss clipped at 9, averaged over {replicates} training sets",
        ["", *_labels(result)],
        rows,
        note,
    )


def _draw(result: Comparison, target: str) -> "Figure":
    from bayesridge import plots
    from bayesridge.plots.style import literal, panels

    fits = (scores.posterior for scores in result.methods.values())
    posteriors = dict(zip(_labels(result), fits, strict=True))
    figure, (left, right) = panels(2)
    spread = {label: fit for label, fit in posteriors.items() if label != "plug-in"}
    plots.coefficients(spread, ax=left)
    left.set_title("The two posteriors" if len(spread) == 2 else "The posteriors")
    if len(result.y_test) < _FEWEST_POINTS and result.agreement is not None:
        worst = next(
            k for k, (own, _) in _sampled(result).items() if own.agreement is result.agreement
        )
        plots.distribution_gaps(result.agreement, ax=right)
        right.set_title(f"{literal(worst)}: {result.agreement.verdict}")
        return figure
    if np.isnan(_first(result).bayes_error.value):
        right.set_axis_off()
        return figure
    if result.truth is None or not isinstance(result.truth.design, Polynomial):
        predictive = _first(result).posterior.predict(result.X_test)
        is_classifier = predictive.likelihood == Bernoulli()
        draw = plots.calibration_curve if is_classifier else plots.predicted_against_observed
        draw(predictive.mean, result.y_test, target=target, ax=right)
        right.set_title("The scored rows, predicted by the fit to all rows")
        return figure
    x = np.linspace(-3, 3, 121)
    X = polynomial_features(x, result.truth.n_features - 1)
    predictives = {label: posterior.predict(X) for label, posterior in posteriors.items()}
    predictives = {k: p for k, p in predictives.items() if p._has_density}
    plots.predictive_band(x, predictives, truth=result.truth.mean(X), ax=right)
    right.set_title("Predictions against the truth")
    return figure
