"""Any result as the page that its command would write."""

from typing import Any

from bayesridge._base import checks
from bayesridge._base.files import PathLike, check_writable
from bayesridge.draws.linear import LinearDraws
from bayesridge.errors import InputError
from bayesridge.reports.certificate import TableCertificate, certificate_document
from bayesridge.reports.check import Check, check_document
from bayesridge.reports.comparison import Comparison, comparison_document
from bayesridge.reports.fit import TableFit, fit_document, with_sensitivity
from bayesridge.reports.html import write_page
from bayesridge.reports.results import document_of
from bayesridge.reports.study import study_document


def report(result: Any, path: PathLike, *, title: str | None = None, level: float = 0.9) -> None:
    """Write a result as one HTML page that needs no network, as ``--report`` does.

    Parameters
    ----------
    result : object
        A check, a verdict, a certificate, a comparison, a study, a score or a posterior.
    path : str or path
        The file to write, whole or not at all.
    title : str, optional
        The page's heading.
    level : float
        The probability of a fit's intervals.
    """
    check_writable(path)
    seed: int | str | None = ""
    level = checks.probability("level", level)
    if isinstance(result, TableFit):
        target = result.posterior.encoding.target
        document = with_sensitivity(fit_document(result, title or target, level), result)
        notices, seed = result.notices, "" if isinstance(result.posterior, LinearDraws) else None
    elif isinstance(result, TableCertificate):
        document = certificate_document(result, title or result.encoding.target)
        notices = result.notices
    elif isinstance(result, Comparison):
        document, notices = comparison_document(result, title or "Posteriors side by side"), []
    elif "per_replicate" in getattr(result, "data_vars", ()):
        document = study_document(result, title or "Study")
        notices, seed = result.attrs["notes"].splitlines(), result.attrs["seed"]
    elif isinstance(result, Check):
        document, notices = check_document(result, title or "Check"), list(result.notices)
    else:
        found = document_of(result, level)
        if found is None:
            raise InputError(
                "report takes a check, a verdict, a certificate, a comparison, a study, a score or "
                f"a posterior, and then a path, but got {type(result).__name__}."
            )
        document, notices = found._replace(title=title or found.title), []
    write_page(document, path, seed, notices)
