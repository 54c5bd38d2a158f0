"""The command ``bayesridge compare``."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from typer import Argument, Exit, Option

import bayesridge as br
from bayesridge._base import checks
from bayesridge._base.files import check_distinct, check_outputs
from bayesridge._base.progress import progress_bar
from bayesridge.cli import options
from bayesridge.cli.console import notice, publish
from bayesridge.cli.options import given
from bayesridge.cli.outputs import Force, check_kinds
from bayesridge.errors import InputError


@dataclass(frozen=True)
class _Simulated:
    n: Annotated[int | None, Option("--n", min=1, help="Simulated rows. [default: 100]")] = None
    degree: Annotated[int | None, Option(min=1, help="Of the polynomial. [default: 5]")] = None
    replicates: Annotated[
        int | None, Option(min=0, help="For the bound; 0 skips it. [default: 40 for NUTS]")
    ] = None


@dataclass(frozen=True)
class _Table:
    target: options.MaybeTarget = None
    formula: options.Formula = None
    prior: options.NamedPriors = None
    drop: options.Drop = None
    missing_category: options.MissingCategory = False
    likelihood: Annotated[
        str | None, Option(help="bernoulli or poisson, for classes or counts. [default: gaussian]")
    ] = None
    plain: Annotated[bool, Option("--plain", help="No standardising and no intercept.")] = False


@dataclass(frozen=True)
class _Sampling:
    method: Annotated[
        list[str] | None,
        Option(help="nuts, advi, full_rank_advi, laplace, smc, exact or your FILE.py. Repeatable."),
    ] = None
    sampler: Annotated[str, Option(help="nutpie or pymc.")] = "nutpie"
    textbook: Annotated[bool, Option("--textbook", help="Sample the row-by-row model.")] = False
    chains: Annotated[int, Option(min=1, help="The number of chains.")] = 4
    chain_length: Annotated[int, Option(min=1, help="Draws kept from each chain.")] = 1000
    target_accept: Annotated[float, Option(help="Raise it against divergences.")] = 0.8

    @property
    def files(self) -> list[Path]:
        return [Path(name) for name in self.method or () if name.endswith(".py")]

    @property
    def of_nuts(self) -> dict[str, Any]:
        """The options of NUTS alone that differ from their defaults."""
        own = {name: getattr(self, name) for name in ("sampler", "textbook", "target_accept")}
        return {name: value for name, value in own.items() if value != getattr(_Sampling, name)}

    def build(self, name: str, model: Any) -> Any:
        from bayesridge.inference.kinds import METHODS
        from bayesridge.inference.user_code import load_function

        if name.endswith(".py"):
            signature = "(model, seed), a function that returns draws of a pm.Model"
            return br.Sampler(model, load_function(name, "sample", signature))
        checks.choice("method", name, METHODS)
        kind = METHODS[name]
        if "chains" not in inspect.signature(kind).parameters:
            return kind(model, draws=self.chains * self.chain_length)
        own = self.of_nuts if name == "nuts" else {}
        return kind(model, draws=self.chain_length, chains=self.chains, **own)


@dataclass(frozen=True)
class _Variables:
    coef_variable: Annotated[
        list[str] | None, Option(help="In --draws. Repeat it to join several. [default: w]")
    ] = None
    noise_variable: Annotated[str | None, Option(help="In --draws. [default: noise_sd]")] = None
    intercept_variable: Annotated[str | None, Option(help="In --draws, if it is separate.")] = None

    def read(self, files: list[Path], likelihood: Any) -> Any:
        coef = self.coef_variable or ["w"]
        return br.from_draws(
            files,
            coef=coef if len(coef) > 1 else coef[0],
            noise_sd=self.noise_variable,
            intercept=self.intercept_variable or False,
            likelihood=likelihood,
        )


class _Problem(NamedTuple):
    """A comparison that awaits its methods, and what its document and its JSON say of the data."""

    model: Any
    job: Callable[..., Any]
    title: str
    target: str
    values: dict[str, Any]


def _polynomial(own: _Simulated, prior_sd: float, noise_sd: float, quick: bool) -> _Problem:
    truth = br.polynomial_problem(own.degree or 5, noise_sd)
    replicates = given(own).get("replicates", 40 if quick else 0)
    job = partial(br.compare_to_truth, truth, own.n or 100, replicates=replicates)
    title = f"y = x^3 - x + noise, fitted with degree {truth.n_features - 1}"
    return _Problem(br.KnownNoiseModel(br.Prior(prior_sd), noise_sd), job, title, "y", {})


def _eight_schools() -> _Problem:
    from bayesridge.workflows.eight_schools import DESIGN, EFFECTS, MODEL, WEIGHTS

    job = partial(br.compare, DESIGN, EFFECTS, weights=WEIGHTS)
    return _Problem(MODEL, job, "Eight schools, centred and non-centred", "effect", {})


def _from_table(
    file: Path,
    own: _Table,
    reading: options.Reading,
    prior_sd: float | None,
    noise_sd: float | None,
) -> _Problem:
    from bayesridge.tables.encode.design import make_design
    from bayesridge.workflows.copied_rows import without_copies
    from bayesridge.workflows.table_glm import likelihood_named, table_glm
    from bayesridge.workflows.table_model import conjugate_model, table_model
    from bayesridge.workflows.table_prior import slope_rows

    target = options.target_or_formula(own.target, own.formula)
    priors = options.priors_of(own.prior)
    likelihood, table = likelihood_named(own.likelihood), reading.read(file)
    classes = own.likelihood == "bernoulli"
    design = make_design(
        table, target, own.drop or (), missing_category=own.missing_category, classes=classes
    )
    if own.plain and design.encoding.formula:
        raise InputError("--plain does not apply to a formula. For no intercept, add 0 + to it.")
    if likelihood is None and noise_sd is None:
        design = without_copies(design)
    notice(*design.notices)
    if own.likelihood is None and design.y.nunique() == 2:
        notice("The target has two values. For logistic regression, add --likelihood bernoulli.")
    if likelihood:
        choice = table_glm(design, likelihood, prior_sd, noise_sd, priors, own.plain)
    elif priors or prior_sd or noise_sd or design.encoding.has_offset:
        choice = table_model(design, prior_sd, noise_sd, priors, own.plain)
    else:
        choice = conjugate_model(slope_rows(design, own.plain), own.plain)
    if choice.caveat:
        notice(choice.caveat)
    formula = design.encoding.as_formula
    notice(f"Model: {formula}, with no intercept" if own.plain else f"Model: {formula}")
    notice(f"Prior: {choice.prior}.")
    target, job = design.encoding.target, partial(br.compare, design.X, design.y)
    values = options.data_dict(len(design.y), design.dropped_rows, design.encoding.features)
    return _Problem(choice.model, job, f"{target} in {file.name}", target, values)


def _refuse(values: dict[str, Any], where: str) -> None:
    """Refuse the first of these options that was given, since it applies only elsewhere."""
    for name, value in values.items():
        if value is not None:
            raise InputError(f"--{name.replace('_', '-')} applies only {where}.")


def compare(
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="A table. Without one, x^3 - x is simulated.")
    ] = None,
    *,
    table: _Table,
    problem: Annotated[
        str | None,
        Option(help="Without a FILE: polynomial or eight_schools. [default: polynomial]"),
    ] = None,
    simulated: _Simulated,
    prior_sd: options.PriorSd = None,
    noise_sd: options.NoiseSd = None,
    sampling: _Sampling,
    model: Annotated[
        Path | None, Option(metavar="FILE.py", help="Run this file and sample its build(X, y).")
    ] = None,
    draws: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Judge ArviZ draws, or CmdStan's CSVs (one option for each)."),
    ] = None,
    variables: _Variables,
    same_model: Annotated[
        bool, Option("--same-model", help="--model or --draws should give the exact posterior.")
    ] = False,
    level: Annotated[float, Option(help="The false-alarm rate of the verdict.")] = 0.01,
    tolerance: Annotated[float, Option(help="The error to excuse, in posterior sds.")] = 0.0,
    check: Annotated[bool, Option("--check", help="Exit 1 unless every verdict is agree.")] = False,
    figure: Annotated[Path | None, Option(help="Where to draw. [default: compare.png]")] = None,
    seed: options.Seed = 0,
    report: options.Report = None,
    as_json: options.Json = False,
    force: Force = False,
    reading: options.Reading,
) -> None:
    """Set the exact posterior beside MCMC or other methods and the plug-in, and score them all."""
    from bayesridge.plots.style import check_format, save_figure
    from bayesridge.reports.comparison import comparison_document

    checks.choice("problem", problem or "polynomial", ["polynomial", "eight_schools"])
    schools = problem == "eight_schools"
    methods = sampling.method or ([] if draws else ["nuts"])
    inputs = [file, model, *(draws or ())]
    # Refuse what would otherwise be ignored, or fail only after the work.
    if file is None:
        _refuse(given(table) | given(reading), "to a FILE. Name one")
    else:
        _refuse({"problem": problem}, "without a FILE")
        _refuse(given(simulated), "to the simulated problem, so not with a FILE")
    if schools:
        own_model = {"prior_sd": prior_sd, "noise_sd": noise_sd, "model": model, "draws": draws}
        _refuse(given(simulated) | own_model, "to other problems")
    if not draws:
        _refuse(given(variables), "to --draws")
    if not methods:
        _refuse({"model": model, "textbook": sampling.textbook or None}, "without --draws")
    if sampling.method and "nuts" not in methods:
        _refuse(sampling.of_nuts, "to --method nuts")
    for flag, sd in (("--prior-sd", prior_sd), ("--noise-sd", noise_sd)):
        if sd is not None:
            checks.positive(flag, sd)
    image = figure or Path("compare.png")
    check_format(image)
    check_distinct([image, report], inputs + sampling.files)
    check_outputs([figure, report], inputs + sampling.files)
    check_kinds({"a figure": image, "a report": report}, force)

    if file is not None:
        posed = _from_table(file, table, reading, prior_sd, noise_sd)
    elif schools:
        posed = _eight_schools()
    else:
        quick = set(methods) <= {"nuts"} and not model
        posed = _polynomial(simulated, prior_sd or 1.0, noise_sd or 1.0, quick)
    forms = {"": br.load_model(model) if model else posed.model}
    if schools:
        forms = {"centred ": replace(posed.model, centred=True), "non-centred ": posed.model}
    sources = {
        form + name: sampling.build(name, own) for name in methods for form, own in forms.items()
    }
    if draws:
        sources["draws"] = variables.read(draws, getattr(posed.model, "likelihood", None))
    mcmc = sources if sampling.method or schools else sources.popitem()[1]
    job = partial(posed.job, model=posed.model, mcmc=mcmc, same_model=same_model or None)
    with progress_bar() as progress:
        result = job(level=level, tolerance=tolerance, rng=seed, progress=progress)

    document = comparison_document(result, posed.title, posed.target)
    publish(document, posed.values | result.to_dict() | {"seed": seed}, as_json, report)
    try:
        save_figure(document.pictures[0].draw(), image)
        notice(f"Wrote {image}")
    except InputError as error:
        if figure is not None:
            raise
        # Nobody asked for this file, so a read-only folder should not fail the run.
        notice(f"Warning: {error} (--figure)")
    judged = (own.agreement for own in result.methods.values() if own.diagnosis is not None)
    if check and not all(judged):
        raise Exit(1)
