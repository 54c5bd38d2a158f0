"""A checksum for the machine code that Numba keeps on disk, and would run however damaged."""

import hashlib
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache


@contextmanager
def checked_cache(function: Callable[..., Any]) -> Iterator[None]:
    """Delete a function's cached code unless it is as it was written, and seal it afterwards."""
    folder = Path(FunctionCache(function).cache_path)
    name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
    python = f"py{sys.version_info.major}{sys.version_info.minor}"
    seal = folder / f"{name}.{python}.sha256"

    def files() -> list[Path]:
        return sorted(folder.glob(f"{name}-*.{python}*.nb[ic]"))

    def checksum() -> bytes:
        return hashlib.sha256(b"".join(file.read_bytes() for file in files())).digest()

    sealed = None
    # Another process may be doing the same, which at worst costs one more compilation.
    with suppress(OSError):
        sealed = seal.read_bytes()
    with suppress(OSError):
        if sealed != checksum():
            for file in files():
                file.unlink(missing_ok=True)
    yield
    with suppress(OSError):
        found = checksum()
        if sealed != found:
            seal.write_bytes(found)
