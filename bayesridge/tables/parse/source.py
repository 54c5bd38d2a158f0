"""A table's file as a stream of bytes or text, within the size limit."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import chardet

from bayesridge.errors import InputError

MAX_BYTES = 4 * 2**30
MAX_LINE_BYTES = 16 * 2**20
READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError)

_CHUNK = 2**20
_UNPACKERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
}
_UNICODE = [
    f"utf-{form}" for form in ("8", "8-sig", "16", "16-le", "16-be", "32", "32-le", "32-be")
]
_ENCODINGS = [*_UNICODE, "cp1252", "cp1251", "cp1250", "cp932", "gb18030"]
_CONTROL = re.compile("[\x00-\x08\x0e-\x19]")


def check_size(size: int) -> None:
    """Refuse a file that holds more than `MAX_BYTES`, packed or unpacked."""
    if size > MAX_BYTES:
        raise InputError(
            f"The contents exceed the limit of {MAX_BYTES / 2**30:g} GiB. "
            "Keep only the rows and columns that you need."
        )


class Source:
    """A file that can be read several times, unpacked on the fly.

    Attributes
    ----------
    start : bytes
        The first bytes, which tell the format whatever the file is called.
    """

    def __init__(self, path: Path) -> None:
        if path.is_dir():
            raise InputError("This is a directory. Name a file in it.")
        check_size(path.stat().st_size)
        self._path = path
        self._piped: bytes | None = None
        if not path.is_file():
            with path.open("rb") as pipe:
                self._piped = b"".join(islice(_chunks(pipe), MAX_BYTES // _CHUNK + 1))
        self._unpack: Callable[..., Any] | None = None
        with self.open() as stream:
            magic = stream.read(8)
        self._unpack = next((f for m, f in _UNPACKERS.items() if magic.startswith(m)), None)

        self._scan()

    def _scan(self) -> None:
        """Read to the end once, so that damage and excess show before anything is parsed."""
        size, unbroken, self.start = 0, 0, b""
        with self.open() as stream:
            for chunk in _chunks(stream):
                size = size + len(chunk)
                check_size(size)
                unbroken = 0 if b"\n" in chunk or b"\r" in chunk else unbroken + len(chunk)
                if unbroken > MAX_LINE_BYTES:
                    raise InputError(
                        f"A line is over the limit of {MAX_LINE_BYTES // 2**20} MiB. "
                        "A table needs a line break after each row."
                    )
                self.start = self.start or chunk[:4096]
        if not size:
            raise InputError("The file is empty.")

    def open(self) -> BinaryIO:
        """Return the unpacked bytes, from the start."""
        piped = None if self._piped is None else io.BytesIO(self._piped)
        if self._unpack is None:
            return piped or self._path.open("rb")
        stream: BinaryIO = self._unpack(piped or self._path)
        return stream

    def text(self, encoding: str | None, expected: str | None = None) -> TextIO:
        """Return the text, in the given encoding or the detected one."""
        if not encoding:
            encoding = self._detect_encoding()
            # A few new rows say less about their code page than a fit's whole file did.
            if expected and not any(e.lower().startswith("utf") for e in (encoding, expected)):
                encoding = expected
        try:
            "".encode(encoding)
        except (LookupError, UnicodeError):
            raise InputError(
                f"Unknown encoding {encoding!r}. Set `encoding=` to a name such as "
                "utf-8, cp1252 or shift_jis."
            ) from None
        if codecs.lookup(encoding).name == "utf-8":
            encoding = "utf-8-sig"
        if len(_CONTROL.findall(self.start.decode(encoding, "ignore"))) > len(self.start) / 50:
            raise InputError(
                "This is neither text nor a workbook. Save the table as CSV or xlsx, give a "
                "Parquet or Stata file the suffix .parquet or .dta, or set `encoding=` "
                "if it is text."
            )
        return io.TextIOWrapper(self.open(), encoding=encoding)

    def _detect_encoding(self) -> str:
        # Rows of plain digits would drown the few letters that tell encodings apart.
        with self.open() as stream:
            lines = (line.rstrip() for line in stream if not line.isascii())
            # Zero bytes mean UTF-16 or UTF-32, whose first few characters show the byte order.
            sample = self.start[:16] if b"\0" in self.start else b"\n".join(islice(lines, 200))
        return chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"] or "utf-8"


def _chunks(stream: BinaryIO) -> Iterator[bytes]:
    return iter(partial(stream.read, _CHUNK), b"")
