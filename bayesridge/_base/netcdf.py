"""Writing netCDF files under a checksum, and reading them with every failure as one message."""

import hashlib
from pathlib import Path
from typing import Any

from bayesridge._base.files import PathLike, atomic_path
from bayesridge.errors import InputError

#: The attribute that marks a saved fit, and holds its record.
SAVED_FIT = "bayesridge_posterior"
# The seal follows the end of the HDF5 data, where no netCDF reader looks.
_MARK = b"\nbayesridge sha256 "
_SEAL_BYTES = len(_MARK) + 64
_VERSION_0 = b"\x89HDF\r\n\x1a\n\x00"


def write_dataset(dataset: Any, path: PathLike, encoding: dict[str, Any] | None = None) -> None:
    """Write an xarray Dataset as netCDF-4, followed by a checksum of all of its bytes."""
    # HDF5 works in memory, since it crashes the process if a disk fills up under it.
    image = bytes(dataset.to_netcdf(engine="h5netcdf", encoding=encoding))
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        file.writelines([image, _seal(image)])


def check_seal(path: PathLike) -> None:
    """Refuse a damaged file before HDF5, which can loop forever on one, gets to see it.

    A file that an earlier release or another program wrote has no seal, and passes.
    """
    try:
        content = memoryview(_existing(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    image, seal = content[:-_SEAL_BYTES], bytes(content[-_SEAL_BYTES:])
    # The header says where the HDF5 data end, which shows a seal even if its mark is destroyed.
    end = int.from_bytes(content[40:48], "little")
    has_tail = content[: len(_VERSION_0)] == _VERSION_0 and end < len(content)
    if (has_tail or seal.startswith(_MARK)) and seal != _seal(image):
        raise InputError(
            f"Cannot read {path}: it is damaged, since its bytes do not match its checksum. "
            "Copy or write it again."
        )


def _seal(image: bytes | memoryview) -> bytes:
    return _MARK + hashlib.sha256(image).hexdigest().encode()


def _existing(path: PathLike) -> Path:
    if not Path(path).is_file():
        raise InputError(f"Cannot read {path}: there is no such file.")
    return Path(path)


def load_tree(path: PathLike) -> Any:
    """Return the whole file as an xarray DataTree, and close it so that it can be written over."""
    import xarray as xr

    file = _existing(path)
    try:
        options = {"decode_times": False, "decode_timedelta": False, "phony_dims": "sort"}
        with xr.open_datatree(file, engine="h5netcdf", **options) as tree:
            return tree.load()
    except (OSError, ValueError, KeyError, RuntimeError, TypeError, AttributeError) as error:
        raise InputError(
            f"Cannot read {path}: it is cut short, damaged or not a netCDF-4 file ({error}). "
            "Copy or write it again."
        ) from None
