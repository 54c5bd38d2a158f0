"""The rows of a workbook's sheet, as the text that a CSV file would hold."""

import io
import re
import zipfile
from collections.abc import Iterator
from functools import partial
from typing import Any
from xml.etree.ElementTree import ParseError

import python_calamine as calamine

from bayesridge.errors import InputError, unknown_name
from bayesridge.tables.numbers import DecimalVote, is_number
from bayesridge.tables.parse.dialect import Row
from bayesridge.tables.parse.percentages import column_number, percent_columns
from bayesridge.tables.parse.source import Source, check_size

MAX_SHEET_CELLS = 50_000_000

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_EXTENT = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')


def is_workbook(source: Source) -> bool:
    """Return whether the file starts as xlsx, xlsb, ods or xls files do."""
    return source.start.startswith((_ZIP, _OLD_EXCEL))


def split_sheet(
    source: Source, sheet: str | int | None, decimal: str | None, vote: DecimalVote
) -> tuple[Iterator[Row], str, set[int]]:
    """Return a sheet's rows, the decimal mark that they are written with, and its percentages."""
    with source.open() as stream:
        data = io.BytesIO(stream.read())
    packed = source.start.startswith(_ZIP)
    try:
        if packed:
            _check_archive(data)
        name, rows = _choose(calamine.CalamineWorkbook.from_filelike(data), sheet)
        percent = percent_columns(zipfile.ZipFile(data), name) if packed else set()
    except BaseException as error:
        # A panic in the reader arrives as a BaseException of a class that cannot be imported.
        damaged = calamine.CalamineError | zipfile.BadZipFile | RuntimeError | ParseError | KeyError
        if not isinstance(error, damaged) and type(error).__name__ != "PanicException":
            raise
        raise InputError(
            f"Cannot open this as a workbook ({error}). If it is damaged or has a password, "
            "save it again as xlsx or CSV; if it is a zip archive, unpack it."
        ) from None
    if decimal is None:
        # True numbers say nothing about how the ones stored as text were typed.
        for line, cells in enumerate(rows, 1):
            vote.add(line, (cell for cell in cells if isinstance(cell, str)))
        decimal = vote.result(separator="")
    texts = ([_text(cell, decimal) for cell in cells] for cells in rows)
    return enumerate(texts, 1), decimal, percent


def _check_archive(data: io.BytesIO) -> None:
    with zipfile.ZipFile(data) as archive:
        check_size(sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            with archive.open(name) as member:
                extent = _EXTENT.search(member.read(4096))
            if extent:
                _check_cells(int(extent[2]), column_number(extent[1].decode()))
    data.seek(0)


def _check_cells(height: int, width: int) -> None:
    if height * width > MAX_SHEET_CELLS:
        raise InputError(
            f"A sheet spans {height:,} rows by {width:,} columns, over the limit of "
            f"{MAX_SHEET_CELLS:,} cells. Delete stray cells, or save the table as CSV."
        )


def _choose(
    book: calamine.CalamineWorkbook, sheet: str | int | None
) -> tuple[str, list[list[Any]]]:
    sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
    names = [s.name for s in sheets]
    load = partial(book.get_sheet_by_name, load_merged_cells=False)
    if sheet is None:
        visible = (s.name for s in sheets if s.visible == calamine.SheetVisibleEnum.Visible)
        filled = [s for s in map(load, visible) if s.height]
        if len(filled) > 1:
            # A sheet with no numbers is notes.
            filled = [s for s in filled if _has_numbers(s)] or filled
        if len(filled) > 1:
            listed = ", ".join(repr(s.name) for s in filled)
            raise InputError(f"Several sheets hold data: {listed}. Set `sheet=` to one.")
        if not filled:
            raise InputError("The workbook is empty.")
        chosen = filled[0]
    else:
        known = {str(number): name for number, name in enumerate(names, 1)}
        if isinstance(sheet, str):
            known |= {name.strip().casefold(): name for name in names}
        name = known.get(str(sheet).strip().casefold())
        if name is None:
            raise unknown_name("sheet", sheet, names)
        chosen = load(name)
    if chosen.end is None:
        return chosen.name, []
    _check_cells(chosen.end[0] + 1, chosen.end[1] + 1)
    return chosen.name, chosen.to_python(skip_empty_area=False)


def _has_numbers(sheet: calamine.CalamineSheet) -> bool:
    return any(is_number(str(cell)) for cells in sheet.to_python(nrows=200) for cell in cells)


def _text(cell: object, decimal: str) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    return str(cell)
