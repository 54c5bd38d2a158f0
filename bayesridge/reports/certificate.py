"""The guarantees for a table, and their document."""

from dataclasses import dataclass
from typing import Any

from bayesridge._base.text import printable_lines, show, show_upper
from bayesridge.bounds.guarantee import Certificate, HeldOutCertificate, PacBayesCertificate
from bayesridge.losses import ZeroOne
from bayesridge.posterior.classifier import LinearClassifier
from bayesridge.posterior.coefficients import GaussianPosterior
from bayesridge.posterior.point import PointEstimate
from bayesridge.reports.document import Document, Table
from bayesridge.reports.html import fragment
from bayesridge.tables.encode.encoding import Encoding


@dataclass(frozen=True, eq=False, repr=False)
class TableCertificate:
    """The guarantees that `certify_table` gives for a linear predictor of a column.

    Attributes
    ----------
    predictor : PointEstimate, or a linear classifier
        The fixed predictor that was learnt on the first part, in the table's units. It carries its
        ``encoding`` and its ``certificate``, for `predict_table` and `save`.
    certificate : HeldOutCertificate
        The bound on the error of ``predictor``.
    posterior : GaussianPosterior or None
        Another predictor: a posterior over the intercept and ``encoding.features``, in the table's
        units. There is none for more than two classes, or with groups.
    pac_bayes : PacBayesCertificate or None
        The bound on the error of a random draw from ``posterior``. The two bounds each hold with
        probability 1 - delta; to quote the smaller one, halve delta.
    encoding : Encoding
        The rule by which columns became features.
    positive : str or None
        For two classes, the label that a positive score predicts.
    rows, dropped_rows : int
        The numbers of rows that were used, in both parts, and that had a missing cell.
    notices : list of str
        Sentences on what became of the table's rows and columns.
    group : str or None
        The column whose groups are the independent units, if the rows are not.
    """

    predictor: PointEstimate | LinearClassifier
    certificate: HeldOutCertificate
    posterior: GaussianPosterior | None
    pac_bayes: PacBayesCertificate | None
    encoding: Encoding
    positive: str | None
    rows: int
    dropped_rows: int
    notices: list[str]
    group: str | None

    @property
    def baseline_error(self) -> float:
        """The held-out error of predicting the other rows' commonest label, or their mean."""
        return float(self.certificate.baseline_error)

    @property
    def sentence(self) -> str:
        """The guarantee for ``predictor`` in plain words."""
        return self._claim(self.certificate, "this fixed linear predictor")

    @property
    def guarantee(self) -> str:
        """The same words as ``sentence``."""
        return self.sentence

    def _pac_bayes_sentence(self, found: PacBayesCertificate) -> str:
        # The bound is on the average over draws: one draw that is kept may do worse.
        subject = "a linear model drawn afresh from the fitted posterior for each row"
        return self._claim(found, subject)

    def _claim(self, found: Certificate, subject: str) -> str:
        target = self.encoding.target
        if isinstance(found.loss, ZeroOne):
            question = target if self.positive is None else f"whether {target} is {self.positive}"
            share = show_upper(100 * found.bound, 3)
            claim = f"is wrong about {question} at most {share}% of the time"
        else:
            claim = (
                f"predicts {target} with a mean squared error, each capped at "
                f"{show(found.loss.upper_bound)}, of at most {show_upper(found.bound)}"
            )
        rows = "complete rows" if self.dropped_rows else "rows"
        where = f"on new {rows} from the same source"
        if self.group is not None:
            where = f"on the {rows} of a new {self.group} from the same source"
            claim += ", on average over such groups"
        return f"With {found.confidence} confidence, {where}, {subject} {claim}."

    @property
    def context(self) -> str:
        """A constant guess's error, and the share of the rows whose error was capped, in words."""
        found, error = self.certificate, self.baseline_error
        if found.clipped_share is None:
            words = f"Always predicting the commonest label had an error of {100 * error:.3g}%"
        else:
            words = (
                f"Always predicting the mean had an error of {show(error)}, capped in the same way"
            )
        if found.vacuous:
            words += ". This is vacuous: the loss cannot be larger. More rows would be needed"
        elif found.bound >= error or (self.positive and found.bound >= 0.5):
            words += ", so this does not show that anything was learnt"
        if found.clipped_share is None:
            return f"{words}."
        return f"{words}. The cap was reached in {found.clipped_share:.1%} of the held-out rows."

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain values, for the command's ``--json``."""
        classes = self.predictor.classes if isinstance(self.predictor, LinearClassifier) else None
        pac_bayes = None
        if self.pac_bayes is not None:
            sentence = self._pac_bayes_sentence(self.pac_bayes)
            pac_bayes = self.pac_bayes.to_dict() | {"sentence": sentence}
        return self.certificate.to_dict() | {
            "task": "regression" if classes is None else "classification",
            "classes": None if classes is None else classes.tolist(),
            "positive": self.positive,
            "group": self.group,
            "sentence": self.sentence,
            "pac_bayes": pac_bayes,
        }

    def _repr_html_(self) -> str:
        return fragment(certificate_document(self, self.encoding.target), self.notices)

    def __repr__(self) -> str:
        return printable_lines(f"{self.sentence}\n{self.context}")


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
    return Document(title, conclusion, [table], pictures=[])
