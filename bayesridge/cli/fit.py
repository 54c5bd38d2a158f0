"""The commands ``bayesridge fit`` and ``bayesridge predict``."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import bayesridge as br
from bayesridge._base import checks
from bayesridge._base.files import check_outputs
from bayesridge.cli import options
from bayesridge.cli.console import notice, print_json, publish
from bayesridge.cli.outputs import Force, check_kinds
from bayesridge.errors import InputError

Level = Annotated[float, Option(help="The probability of each interval.")]


def fit(
    file: options.TableFile,
    target: options.MaybeTarget = None,
    formula: options.Formula = None,
    likelihood: Annotated[
        str | None,
        Option(help="gaussian, bernoulli or poisson. [default: bernoulli for two classes]"),
    ] = None,
    drop: options.Drop = None,
    missing_category: options.MissingCategory = False,
    out: Annotated[Path | None, Option(metavar="FIT.nc", help="Save the posterior.")] = None,
    with_rows: Annotated[
        bool | None,
        Option("--with-rows/--no-rows", help="Save its training rows too. [default: no rows]"),
    ] = None,
    prior: options.NamedPriors = None,
    prior_sd: options.PriorSd = None,
    noise_sd: options.NoiseSd = None,
    level: Level = 0.9,
    seed: options.Seed = 0,
    report: options.Report = None,
    as_json: options.Json = False,
    force: Force = False,
    *,
    reading: options.Reading,
) -> None:
    """Fit a table: coefficients with intervals, leave-one-out error and influential rows."""
    checks.probability("--level", level)
    target, priors = options.target_or_formula(target, formula), options.priors_of(prior)
    if with_rows is not None and out is None:
        raise InputError("--with-rows and --no-rows apply only to the file of --out. Name one.")
    check_outputs([out, report], [file])
    check_kinds({"a saved fit": out, "a report": report}, force)
    table = reading.read(file)
    from bayesridge.reports.fit import disclosure, fit_document, with_sensitivity

    result = br.fit_table(
        table,
        target,
        drop=drop or (),
        prior_sd=prior_sd,
        noise_sd=noise_sd,
        priors=priors,
        missing_category=missing_category,
        likelihood=likelihood,
        rng=seed,
    )
    notice(*result.notices)
    used = result.posterior.encoding
    if out is not None:
        br.save(result.posterior if with_rows else _without_rows(result), out)
    data = options.data_dict(result.rows, result.dropped_rows, result.posterior.features)
    values = result.to_dict(level) | data
    if isinstance(result.posterior, br.Draws):
        values["seed"] = seed
    document = fit_document(result, f"{used.target} in {file.name}", level)
    publish(with_sensitivity(document, result) if report else document, values, as_json, report)
    if out is not None and with_rows:
        notice(f"Wrote {out}, which holds the training rows too")
    elif out is not None:
        notice(f"Wrote {out}, which holds {disclosure(result)}")


def _without_rows(result: Any) -> Any:
    try:
        return result.without_rows()
    except InputError as error:
        raise InputError(f"{error} For that, add --with-rows.") from None


def predict(
    posterior: Annotated[Path, Argument(metavar="FIT.nc", help="From fit, certify or save.")],
    file: options.TableFile,
    out: Annotated[Path | None, Option(metavar="FILE.csv", help="Instead of printing.")] = None,
    level: Level = 0.9,
    as_json: options.Json = False,
    force: Force = False,
    *,
    reading: options.Reading,
) -> None:
    """Predict every row of a table, as CSV: the mean with intervals, or the class."""
    from bayesridge.io.csv_file import csv_text, write_csv
    from bayesridge.tables.encode.describe import row_labels
    from bayesridge.tables.parse.read import read_file
    from bayesridge.workflows.predict import encoding_of

    check_outputs([out], [posterior, file])
    check_kinds({"a table of predictions": out}, force)
    fitted = br.load(posterior)
    table = read_file(file, encoding_of(fitted).wanted, **options.given(reading))
    result = br.predict_table(fitted, table, level=level)
    if fitted.certificate is not None:
        notice(fitted.certificate["sentence"])
    event = encoding_of(fitted).event
    if event:
        notice(event)
    result = result.set_axis(row_labels(result.index)).reset_index()
    if out is not None:
        write_csv(result, out)
        notice(f"Wrote {out}")
    if as_json:
        values = options.data_dict(len(result), 0, fitted.features)
        values |= {"certificate": fitted.certificate} if fitted.certificate else {}
        print_json(values | {"level": level, "predictions": result.to_dict("records")})
    elif out is None:
        sys.stdout.write(csv_text(result))
