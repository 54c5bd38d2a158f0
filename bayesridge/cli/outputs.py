"""Replacing a file only if it is an earlier output of the same kind."""

import mmap
import re
from pathlib import Path
from typing import Annotated

from typer import Option

from bayesridge.errors import InputError

Force = Annotated[bool, Option("--force", help="Replace an output file, whatever it holds.")]

# What each kind of output holds, and no table or other document would.
_MARKS = {
    "a saved fit": rb"\A\x89HDF.*?bayesridge_posterior",
    "a table of predictions": rb"\Arow,(mean,mean_lower,mean_upper,lower,upper|class),note\r?\n",
    "a report": rb"(?i)\A<!doctype html>.*?bayesridge",
    "a figure": rb"(?i)\A(\x89PNG|%PDF|<\?xml).*?bayesridge",
}


def check_kinds(outputs: dict[str, Path | None], force: bool) -> None:
    """Refuse to replace a file that is not the kind of output which would be written there."""
    for kind, path in outputs.items():
        if force or path is None or not path.is_file() or not path.stat().st_size:
            continue
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as held:
            is_ours = re.search(_MARKS[kind], held, re.DOTALL) is not None
        if not is_ours:
            raise InputError(
                f"{path} exists, and is not {kind} from bayesridge. Name another file, or add "
                "--force to replace it."
            )
