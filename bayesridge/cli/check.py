"""The command ``bayesridge check``."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import bayesridge as br
from bayesridge._base.files import check_outputs
from bayesridge._base.progress import progress_bar
from bayesridge.cli import options
from bayesridge.cli.console import notice, publish
from bayesridge.cli.outputs import Force, check_kinds


def check(
    model: Annotated[Path, Argument(metavar="MODEL.py", help="It is run, and defines `model`.")],
    trace: Annotated[
        list[Path],
        Argument(metavar="TRACE", help="A netCDF file, or CmdStan's file of each chain."),
    ],
    level: Annotated[float, Option(help="The chance of calling right draws wrong.")] = 0.01,
    tolerance: Annotated[float, Option(help="The error to excuse, in posterior sds.")] = 0.0,
    seed: options.Seed = 0,
    report: options.Report = None,
    as_json: options.Json = False,
    force: Force = False,
) -> None:
    """Ask whether a trace is right and its model fits. The status is 0 only for right draws."""
    check_outputs([report], [model, *trace])
    check_kinds({"a report": report}, force)
    from bayesridge.draws.reader import read_draws
    from bayesridge.inference.user_code import load_variable
    from bayesridge.reports.check import check_document

    draws = read_draws(trace)
    # Only the result may go to standard output.
    with redirect_stdout(sys.stderr):
        own = load_variable(model, "model", ": a pm.Model, a Bambi model or a Target")
    with progress_bar() as progress:
        result = br.check(draws, own, level=level, tolerance=tolerance, rng=seed, progress=progress)
    notice(*result.notices)
    document = check_document(result, f"{trace[0].name} beside {model.name}")
    publish(document, result.to_dict() | {"seed": seed}, as_json, report)
    if not result:
        raise Exit(1)
