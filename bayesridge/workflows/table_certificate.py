"""The guarantees for a table, in numbers and in words."""

from dataclasses import dataclass
from typing import Any

from bayesridge._base.text import printable_lines, show, show_upper
from bayesridge.bounds.certificate import Certificate
from bayesridge.losses import ZeroOne
from bayesridge.posterior.classifier import LinearClassifier
from bayesridge.posterior.coefficients import GaussianPosterior, PointEstimate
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
    test_set : Certificate
        The bound on the error of ``predictor``.
    certificate : Certificate
        The PAC-Bayes bound on the error of a random draw from ``posterior``. The two bounds each
        hold with probability 1 - delta; to quote the smaller one, halve delta. For more than two
        classes, or with groups, there is no posterior, and this is ``test_set``.
    posterior : GaussianPosterior or None
        The posterior over the intercept and ``encoding.features``, in the table's units.
    encoding : Encoding
        The rule by which columns became features.
    positive : str or None
        For two classes, the label that a positive score predicts.
    baseline_error : float
        The error on the held-out rows of predicting the others' commonest label, or their mean.
    rows, dropped_rows : int
        The numbers of rows that were used, in both parts, and that had a missing cell.
    notices : list of str
        Sentences on what became of the table's rows and columns.
    group : str or None
        The column whose groups are the independent units, if the rows are not.
    """

    certificate: Certificate
    test_set: Certificate
    posterior: GaussianPosterior | None
    encoding: Encoding
    positive: str | None
    baseline_error: float
    rows: int
    dropped_rows: int
    notices: list[str]
    predictor: PointEstimate | LinearClassifier
    group: str | None

    @property
    def guarantee(self) -> str:
        """The guarantee for ``predictor`` in plain words."""
        return self._claim(self.test_set, "this fixed linear predictor")

    @property
    def sentence(self) -> str:
        """What ``certificate`` guarantees, in plain words."""
        if self.posterior is None:
            return self.guarantee
        # The bound is on the average over draws: one draw that is kept may do worse.
        subject = "a linear model drawn afresh from the fitted posterior for each row"
        return self._claim(self.certificate, subject)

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
        found, error = self.test_set, self.baseline_error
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
        return self.certificate.to_dict() | {
            "task": "regression" if classes is None else "classification",
            "classes": None if classes is None else classes.tolist(),
            "positive": self.positive,
            "group": self.group,
            "sentence": self.sentence,
            "baseline_error": self.baseline_error,
            "test_set": self.test_set.to_dict() | {"sentence": self.guarantee},
        }

    def _repr_html_(self) -> str:
        from bayesridge.workflows.certify_document import certificate_document

        return fragment(certificate_document(self, self.encoding.target), self.notices)

    def __repr__(self) -> str:
        return printable_lines(
            "\n".join(dict.fromkeys([self.guarantee, self.context, self.sentence]))
        )
