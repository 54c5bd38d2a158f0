"""Bringing the numbers of a new file into the units of a fit's file."""

from bayesridge._base.arrays import Array
from bayesridge.errors import InputError
from bayesridge.tables.convention import FRACTION, Convention

_PERCENT = {"%": "percent signs (12% is 12)", FRACTION: "a workbook's percentages (12% is 0.12)"}


def check_decimal(fitted: Convention, new: Convention) -> list[str]:
    """Refuse a frame that was read against the fit's decimal mark, unless its file proved that."""
    if new.doubtful and fitted.decimal_for(new.separator) == ",":
        raise InputError(
            f"{new.doubtful!r} was read with a decimal point, but the fit's file has decimal "
            "commas. Pass the file's path instead of a frame, or give read_table a decimal."
        )
    if new.doubtful and fitted.decimal == ",":
        return [
            f"Read {new.doubtful!r} with a decimal point, although the fit's file has decimal "
            "commas. To read it otherwise, set `decimal=`."
        ]
    return []


def convert(values: Array, name: str, fitted: str, new: str) -> tuple[Array, list[str]]:
    """Return a column in the fit's unit, with a sentence if the two files write it differently."""
    if fitted == new or not ((fitted and new) or {fitted, new} & {*_PERCENT}):
        return values, []
    here, there = (_PERCENT.get(unit, unit and f"amounts in {unit}") for unit in (new, fitted))
    start = f"Column {name!r} has {here or 'plain numbers'}, and the fit had "
    if {fitted, new} == {*_PERCENT}:
        values, verb = (values / 100, "divided") if new == "%" else (values * 100, "multiplied")
        return values, [f"{start}{there}, so it is {verb} by 100."]
    return values, [
        f"{start}{there or 'no such unit on record'}. The numbers are taken as they stand: "
        "if the fit's were on another scale, write these as those were written."
    ]


def percentages(name: str, unit: str | None) -> list[str]:
    """Say on which scale a column of percentages is fitted."""
    return [f"Column {name!r} has {_PERCENT[unit]}."] if unit in _PERCENT else []
