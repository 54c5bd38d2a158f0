"""Parquet and Stata files, whose columns come with their types."""

import re

import pandas as pd

from bayesridge.errors import InputError
from bayesridge.tables.convention import Convention
from bayesridge.tables.parse.source import Source

_STARTS = {
    b"PAR1\x15": pd.read_parquet,
    b"<stata_dta>": pd.read_stata,
    # Stata 7 to 12: the version, the byte order, and two fixed bytes.
    b"[\x6e-\x73][\x01\x02]\x01\x00": pd.read_stata,
}


def read_typed(source: Source, missing: tuple[str, ...], has_options: bool) -> pd.DataFrame | None:
    """Return the table of a Parquet or Stata file, or None for any other kind."""
    read = next((read for start, read in _STARTS.items() if re.match(start, source.start)), None)
    if read is None:
        return None
    if has_options:
        raise InputError("A Parquet or Stata file knows its own layout. Set no option but missing.")
    try:
        with source.open() as stream:
            table = read(stream)
    except Exception as error:  # the readers raise almost any kind on damaged bytes
        raise InputError(f"The file is damaged or cut short ({error}).") from None
    # Stata writes a missing word as an empty one.
    table = table.apply(Convention(missing=(*missing, "")).without_missing)
    return Convention(missing=missing).attach(table)
