"""Which columns of an xlsx sheet are formatted as percentages, which calamine does not tell."""

import re
import zipfile
from collections import Counter
from xml.etree import ElementTree

_BUILT_IN = {"9", "10"}
# A sign in quotes or behind a backslash is only shown, and does not scale the number.
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')


def percent_columns(archive: zipfile.ZipFile, sheet: str) -> set[int]:
    """Return the positions of the columns in which most numbers show as percentages."""
    if not {"xl/styles.xml", "xl/workbook.xml"} <= {*archive.namelist()}:
        return set()

    def find(member: str, path: str) -> list[dict[str, str]]:
        return [e.attrib for e in ElementTree.fromstring(archive.read(member)).iterfind(path)]

    custom = find("xl/styles.xml", "{*}numFmts/*")
    formats = _BUILT_IN | {
        f["numFmtId"] for f in custom if "%" in _LITERAL.sub("", f["formatCode"])
    }
    styles = enumerate(find("xl/styles.xml", "{*}cellXfs/*"))
    percent = {str(i) for i, style in styles if style.get("numFmtId") in formats}
    if not percent:
        return set()
    entry = next(s for s in find("xl/workbook.xml", "{*}sheets/*") if s["name"] == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    target = next(r["Target"] for r in find("xl/_rels/workbook.xml.rels", "*") if r["Id"] == link)
    balance: Counter[str] = Counter()
    with archive.open(target[1:] if target.startswith("/") else f"xl/{target}") as member:
        for _, element in ElementTree.iterparse(member):
            if element.tag.endswith("}row"):
                for cell in element.iterfind("{*}c[@r]"):
                    if len(cell) and cell.get("t", "n") == "n":
                        letters = cell.attrib["r"].rstrip("0123456789")
                        balance[letters] += 1 if cell.get("s") in percent else -1
                element.clear()
    return {column_number(letters) - 1 for letters in +balance}


def column_number(letters: str) -> int:
    """Return the number of a sheet's column.

    >>> column_number("A"), column_number("AB")
    (1, 28)
    """
    return sum((ord(c) - 64) * 26**i for i, c in enumerate(reversed(letters)))
