"""The document of a certificate."""

from typing import TYPE_CHECKING

from bayesridge._base.text import show, show_upper
from bayesridge.bounds.certificate import Certificate
from bayesridge.losses import ZeroOne
from bayesridge.reports.document import Document, Picture, Table
from bayesridge.workflows.certify import TableCertificate

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def certificate_document(result: TableCertificate, title: str) -> Document:
    found = result.test_set
    classes = isinstance(found.loss, ZeroOne)
    error = f"{100 * result.baseline_error:.3g}%" if classes else show(result.baseline_error)
    guess = "commonest label" if classes else "mean"
    baseline = f"Always predicting the {guess} had an error of {error}"
    baseline += ", capped in the same way" * (not classes)
    if found.vacuous:
        meaning = "This is vacuous: the loss cannot be larger. More rows would be needed."
    elif found.bound >= result.baseline_error or (result.positive and found.bound >= 0.5):
        meaning = f"{baseline}, so this does not show that anything was learnt."
    else:
        meaning = f"{baseline}."
    conclusion = [
        result.guarantee,
        meaning,
        f"The predictor was fitted on {result.rows - found.n} rows and tested on the other "
        f"{found.n}. Save it (--out), since a refit on all the rows has no guarantee.",
    ]
    note = (
        "The rows must be independent. Picking the best of several seeds or column sets voids it."
    )
    if result.posterior is not None:
        conclusion.append(f"The PAC-Bayes bound is about another predictor. {result.sentence}")
        note = (
            "Each holds separately at this confidence, if the rows are independent. "
            "Picking the best of several seeds or column sets voids both."
        )
    rows = [
        [label, show_upper(one.bound), show(one.train_loss), show(one.kl, 3), str(one.n)]
        for label, one in _bounds(result).items()
    ]
    table = Table("Bounds", ["", "bound", "observed", "KL", "n"], rows, note)
    picture = Picture("The bounds beside the observed errors", lambda: _draw(result))
    return Document(title, conclusion, [table], [picture])


def _bounds(result: TableCertificate) -> dict[str, Certificate]:
    drawn = {} if result.posterior is None else {"PAC-Bayes, for a random draw": result.certificate}
    return {"Test set, for the fixed predictor": result.test_set} | drawn


def _draw(result: TableCertificate) -> "Figure":
    from bayesridge.plots.certificates import bounds
    from bayesridge.plots.style import panels

    figure, (ax,) = panels(1, height=2.4)
    bounds(_bounds(result), ax=ax)
    return figure
