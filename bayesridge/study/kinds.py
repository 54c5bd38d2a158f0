"""What a study file can name, beside learners. The fields of a kind are its Python arguments."""

from pathlib import Path
from typing import Any

from bayesridge import kernels, losses
from bayesridge._base import checks
from bayesridge.errors import InputError, field, warn
from bayesridge.learners.exact.hyperprior import HYPERPRIORS
from bayesridge.learners.kinds import MODELS, Kinds
from bayesridge.posterior.coefficient_laws import HeavyTailedCoefficients, SparseCoefficients
from bayesridge.posterior.likelihoods import Bernoulli, StudentT
from bayesridge.posterior.likelihoods.base import Likelihood
from bayesridge.posterior.likelihoods.kinds import FITTABLE
from bayesridge.posterior.prior import Prior
from bayesridge.truth import curves, designs, problems
from bayesridge.truth.classes import GaussianClasses
from bayesridge.truth.regression import Truth
from bayesridge.truth.resampled import Resampled


def _linear_truth(
    coef: Any,
    noise_sd: Any = None,
    n_features: int | None = None,
    design: Any = None,
    test_design: Any = None,
    noise_dof: float | None = None,
    nonlinear: Any = None,
    likelihood: Likelihood | None = None,
) -> Truth:
    if noise_dof is not None:
        if likelihood is not None:
            raise InputError("noise_dof stands for a Student-t likelihood. Give only one of them.")
        if checks.number("noise_dof", noise_dof) <= 2:
            raise InputError(f"noise_dof must be above 2, for a finite sd, but got {noise_dof}.")
        likelihood = StudentT(noise_dof)
    return Truth(
        coef,
        noise_sd,
        n_features=n_features,
        design=design,
        test_design=test_design,
        nonlinear=nonlinear,
        likelihood=likelihood,
    )


def _design_in_file(
    file: Path,
    columns: list[str] | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: int | None = None,
    sheet: str | int | None = None,
    missing: list[str | float] | None = None,
) -> designs.Fixed:
    from bayesridge.tables.encode.matrix import as_matrix

    table = _read(file, separator, decimal, encoding, header, sheet, missing)
    with field(str(file)):
        return designs.Fixed(as_matrix(table, _names("columns", columns)))


def _table_in_file(
    file: Path,
    target: str,
    drop: list[str] | None = None,
    standardize: bool = True,
    likelihood: Likelihood | None = None,
    missing_category: bool = False,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: int | None = None,
    sheet: str | int | None = None,
    missing: list[str | float] | None = None,
) -> Resampled:
    from bayesridge.tables.encode.design import make_design
    from bayesridge.tables.encode.roles import holds_numbers
    from bayesridge.tables.encode.targets import with_two_classes
    from bayesridge.tables.names import find_column

    table = _read(file, separator, decimal, encoding, header, sheet, missing)
    with field(str(file)):
        if likelihood == Bernoulli() or not holds_numbers(table[find_column(table, str(target))]):
            table, event = with_two_classes(table, str(target))
            warn(f"{file.name}: {event}")
        left_out = _names("drop", drop) or ()
        design = make_design(table, str(target), left_out, missing_category=missing_category)
        for sentence in design.notices:
            warn(f"{file.name}: {sentence}")
        return Resampled(design.X, design.y, standardize=standardize, likelihood=likelihood)


def _read(file: Path, *settings: Any) -> Any:
    from bayesridge.tables.parse.read import read_table

    names = "separator", "decimal", "encoding", "header", "sheet", "missing"
    options = dict(zip(names, settings, strict=True))
    for name in names[:3]:
        if not isinstance(options[name], str | None):
            raise InputError(f"{name} must be text in quotes, but is {options[name]!r}.")
    codes = options["missing"] if isinstance(options["missing"], list) else [options["missing"]]
    options["missing"] = [str(code) for code in codes if code is not None]
    return read_table(file, **options)


def _names(name: str, columns: list[str] | None) -> list[str] | None:
    if not isinstance(columns, list | None):
        raise InputError(f"{name} must be a list of names, but is {columns!r}.")
    return columns


TRUTHS: Kinds = {
    "linear": _linear_truth,
    "two_classes": GaussianClasses,
    "table": _table_in_file,
    "polynomial_problem": problems.polynomial_problem,
    "wrong_likelihood_problem": problems.wrong_likelihood_problem,
}
_PRIORS: Kinds = {"gaussian": Prior, "correlated": Prior.from_cov}
_DESIGNS: Kinds = {
    "gaussian": designs.Gaussian,
    "polynomial": designs.Polynomial,
    "fixed": designs.Fixed,
    "file": _design_in_file,
}
#: The fields that hold a table of their own, and the kinds that it can be.
KINDS: dict[str, Kinds] = {
    "coef": _PRIORS | {"sparse": SparseCoefficients, "heavy_tailed": HeavyTailedCoefficients},
    "prior": _PRIORS | {"sparse": SparseCoefficients},
    "unit_prior": _PRIORS,
    "design": _DESIGNS,
    "test_design": _DESIGNS,
    "nonlinear": {"sine": curves.Sine, "power": curves.Power},
    "noise_sd": {"funnel": curves.Funnel, **HYPERPRIORS},
    "scale": dict(HYPERPRIORS),
    "model": MODELS,
    "likelihood": dict(FITTABLE),
    "kernel": {"matern": kernels.Matern, "rbf": kernels.RBF},
    "loss": {
        "squared": losses.Squared,
        "absolute": losses.Absolute,
        "clipped_squared": losses.ClippedSquared,
        "log": losses.Log,
        "logistic": losses.Logistic,
        "zero_one": losses.ZeroOne,
    },
}
