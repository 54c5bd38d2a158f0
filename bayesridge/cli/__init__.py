"""The command line: a thin layer over the workflows."""

import typer

from bayesridge import __version__
from bayesridge.cli.certify import certify
from bayesridge.cli.check import check
from bayesridge.cli.compare import compare
from bayesridge.cli.console import checked_output, guarded
from bayesridge.cli.fit import fit, predict
from bayesridge.cli.options import grouped
from bayesridge.cli.study import study

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (check, compare, fit, predict, study, certify):
    app.command()(guarded(grouped(command)))


@app.callback(invoke_without_command=True)
def _top(version: bool = typer.Option(False, "--version", help="Print the version.")) -> None:
    """Is my posterior right, and how good is it?"""
    if version:
        print(__version__)
        raise typer.Exit


def main() -> None:
    with checked_output():
        app(prog_name="bayesridge")
