"""The document of a certificate."""

from typing import TYPE_CHECKING

from bayesridge._base.text import show, show_upper
from bayesridge.bounds.certificate import Certificate
from bayesridge.reports.document import Document, Picture, Table
from bayesridge.workflows.table_certificate import TableCertificate

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def certificate_document(result: TableCertificate, title: str) -> Document:
    found = result.test_set
    units = "rows" if result.group is None else "groups"
    split = f"fitted on {result.rows - found.n} rows and tested on the other {found.n}"
    if result.group is not None:
        split = f"tested on {found.n} groups of {result.group} and fitted on the others"
    conclusion = [
        result.guarantee,
        result.context,
        f"The predictor was {split}. Save it (--out), since a refit on all the rows has no "
        "guarantee.",
    ]
    note = f"The {units} must be independent. Picking the best seed or set of columns voids it."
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
