"""Options that several commands share, and what they do."""

from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import bayesridge as br
from bayesridge.errors import InputError

TableFile = Annotated[Path, Argument(metavar="FILE", help="CSV, text, Excel, Parquet or Stata.")]
Target = Annotated[str, Option(metavar="COLUMN", help="The column to predict.")]
MaybeTarget = Annotated[str | None, Option(metavar="COLUMN", help="The column to predict.")]
Formula = Annotated[str | None, Option(help='In the place of --target: "log(y) ~ a * b".')]
NamedPriors = Annotated[
    list[str] | None,
    Option(metavar="NAME=MEAN,SD", help="A coefficient's prior, or flat or shrink. Repeatable."),
]
Drop = Annotated[list[str] | None, Option(metavar="COLUMN", help="Leave it out. Repeatable.")]
MissingCategory = Annotated[
    bool, Option("--missing-category", help="Keep missing text cells as a category.")
]
Seed = Annotated[int, Option(min=0, metavar="N", help="Seeds everything that is random.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object instead of text.")]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Also write one offline page.")]
PriorSd = Annotated[float | None, Option(help="Of each coefficient; for a FILE, per column sd.")]
NoiseSd = Annotated[float | None, Option(help="The known noise sd.")]


@dataclass(frozen=True)
class Reading:
    """The options of `read_table`."""

    separator: Annotated[str | None, Option(help="One character, or tab, space or none.")] = None
    decimal: Annotated[str | None, Option(help="The decimal mark: . or ,")] = None
    encoding: Annotated[str | None, Option(help="The file's text encoding.")] = None
    header: Annotated[int | None, Option(min=0, help="The line of the names; 0 for none.")] = None
    missing: Annotated[list[str] | None, Option(help="What means missing. Repeatable.")] = None
    sheet: Annotated[str | None, Option(help="A workbook's sheet, by name or number from 1.")] = (
        None
    )

    def read(self, file: Path) -> Any:
        return br.read_table(file, **given(self))


def given(group: object) -> dict[str, Any]:
    """Return the options of a group that the user has set."""
    return {k: v for k, v in vars(group).items() if v is not None and v is not False}


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Show each of a command's dataclass arguments to Typer as one option for each field."""
    declared = signature(command).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in declared.items() if is_dataclass(p.annotation)
    }
    fields = {name: signature(group).parameters for name, group in groups.items()}
    flat = [q for name, p in declared.items() for q in fields.get(name, {name: p}).values()]

    @wraps(command)
    def run(**values: Any) -> None:
        built = {
            name: group(**{key: values.pop(key) for key in fields[name]})
            for name, group in groups.items()
        }
        command(**values, **built)

    options = Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])
    run.__signature__ = options  # type: ignore[attr-defined]
    return run


def target_or_formula(target: str | None, formula: str | None) -> str:
    if (target is None) == (formula is None):
        raise InputError("Name the column to predict with --target COLUMN, or give a --formula.")
    if formula is not None and "~" not in formula:
        raise InputError(f'A formula needs a target and a ~, as in "y ~ {formula}".')
    return str(formula if target is None else target)


def priors_of(given: list[str] | None) -> Any:
    """Return the ``priors`` of `fit_table` that the options --prior stand for."""
    if given in (None, ["flat"], ["shrink"]):
        return given and given[0]
    priors = {}
    for text in given or ():
        name, _, law = text.rpartition("=")
        try:
            mean, sd = map(float, law.split(","))
        except ValueError:
            name = ""
        if not name or name.strip() in priors:
            raise InputError(
                f"--prior takes NAME=MEAN,SD once for each name, or flat or shrink, not {text!r}."
            )
        priors[name.strip()] = mean, sd
    return priors


def data_dict(rows: int, dropped_rows: int, features: tuple[str, ...]) -> dict[str, Any]:
    return {"data": {"rows": rows, "dropped_rows": dropped_rows, "features": list(features)}}
