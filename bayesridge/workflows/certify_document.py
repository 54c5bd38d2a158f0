"""The document of a certificate."""

from typing import TYPE_CHECKING

from bayesridge._base.text import show, show_upper
from bayesridge.bounds.guarantee import Certificate
from bayesridge.reports.document import Document, Picture, Table
from bayesridge.workflows.table_certificate import TableCertificate

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def certificate_document(result: TableCertificate, title: str, pac_bayes: bool = False) -> Document:
    """Return the guarantee of the saved predictor, and the PAC-Bayes bound if it is asked for."""
    found = result.certificate
    units = "rows" if result.group is None else "groups"
    split = f"fitted on {result.rows - found.n} rows and tested on the other {found.n}"
    if result.group is not None:
        split = f"tested on {found.n} groups of {result.group} and fitted on the others"
    conclusion = [
        result.sentence,
        result.context,
        f"The predictor was {split}. Save that predictor, since a refit on all the rows has no "
        "guarantee.",
    ]
    note = f"The {units} must be independent. Picking the best seed or set of columns voids it."
    bounds: dict[str, Certificate] = {"Test set, for the fixed predictor": found}
    if pac_bayes and result.pac_bayes is None:
        conclusion.append("There is no PAC-Bayes bound for groups, or for more than two classes.")
    elif pac_bayes and result.pac_bayes is not None:
        sentence = result._pac_bayes_sentence(result.pac_bayes)
        conclusion.append(f"The PAC-Bayes bound is about another predictor. {sentence}")
        bounds["PAC-Bayes, for a random draw"] = result.pac_bayes
        note = (
            "Each holds separately at this confidence, if the rows are independent. "
            "Picking the best of several seeds or column sets voids both."
        )
    rows = [
        [label, show_upper(one.bound), show(one._observed_loss), str(one.n)]
        for label, one in bounds.items()
    ]
    table = Table("Bounds", ["", "bound", "observed", "n"], rows, note)
    picture = Picture("The bounds beside the observed errors", lambda: _draw(bounds))
    return Document(title, conclusion, [table], [picture])


def _draw(bounds: dict[str, Certificate]) -> "Figure":
    from bayesridge import plots
    from bayesridge.plots.style import panels

    figure, (ax,) = panels(1, height=2.4)
    plots.bounds(bounds, ax=ax)
    return figure
