"""The command ``bayesridge certify``."""

from pathlib import Path
from typing import Annotated

from typer import Option

import bayesridge as br
from bayesridge._base.files import check_outputs
from bayesridge._base.provenance import unrecorded
from bayesridge.cli import options
from bayesridge.cli.console import notice, publish
from bayesridge.cli.outputs import Force, check_kinds


def certify(
    file: options.TableFile,
    target: options.Target,
    drop: options.Drop = None,
    missing_category: options.MissingCategory = False,
    task: Annotated[
        str | None,
        Option(metavar="classes|regression", help="Default: classes for words or two values."),
    ] = None,
    group: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Independent groups of rows. Default: an id that repeats."),
    ] = None,
    independent: Annotated[
        bool, Option("--independent", help="The rows are, despite dates or an id that repeats.")
    ] = False,
    delta: Annotated[float, Option(help="The chance that the guarantee fails.")] = 0.05,
    pac_bayes: Annotated[
        bool, Option("--pac-bayes", help="Also print the bound for a draw from a posterior.")
    ] = False,
    out: Annotated[
        Path | None, Option(metavar="FIT.nc", help="Save the predictor and its certificate.")
    ] = None,
    seed: options.Seed = 0,
    report: options.Report = None,
    as_json: options.Json = False,
    force: Force = False,
    *,
    reading: options.Reading,
) -> None:
    """Fit a linear predictor, and guarantee its error on new rows."""
    check_outputs([out, report], [file])
    check_kinds({"a saved fit": out, "a report": report}, force)
    table = reading.read(file)
    from bayesridge.reports.certificate import certificate_document

    result = br.certify_table(
        table,
        target,
        drop=drop or (),
        delta=delta,
        rng=seed,
        task=task,
        groups=group,
        independent=independent,
        missing_category=missing_category,
    )
    notice(*result.notices)
    if out is not None:
        br.save(unrecorded(result.predictor), out)
    values = options.data_dict(result.rows, result.dropped_rows, result.encoding.features)
    title = f"{result.encoding.target} in {file.name}"
    document = certificate_document(result, title, pac_bayes=pac_bayes)
    publish(document, result.to_dict() | values | {"seed": seed}, as_json, report)
    if out is not None:
        notice(f"Wrote {out}, for bayesridge predict")
