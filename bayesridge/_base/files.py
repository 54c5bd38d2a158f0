"""Writing files whole or not at all, and never over a file that must stay."""

import os
import stat
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from bayesridge.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]

#: The names of the scratch files, which only a killed process leaves behind.
SCRATCH_GLOB = f".{'[0-9a-f]' * 32}.partial*"


def check_writable(path: PathLike) -> None:
    """Find out before long work, not after it, that its result cannot be written."""
    with _scratch_beside(path):
        pass


def check_distinct(outputs: Sequence[Path | None], inputs: Sequence[Path | None]) -> None:
    """Check that no output is an input or another output, under any name or link."""
    taken = {_identity(path): path for path in filter(None, inputs)}
    for path in filter(None, outputs):
        identity = _identity(path)
        if identity in taken:
            raise InputError(
                f"Writing {path} would replace a file of this run, {taken[identity]}. "
                "Use another name."
            )
        taken[identity] = path


def check_outputs(outputs: Sequence[Path | None], inputs: Sequence[Path | None]) -> None:
    """Check that every output can be written, and that none is an input or another output."""
    check_distinct(outputs, inputs)
    for path in filter(None, outputs):
        check_writable(path)


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path to write, which replaces ``path`` only if the block succeeds.

    A symbolic link is written through, and a file that is replaced keeps its permissions.
    """
    with _scratch_beside(path) as scratch:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        target = followed(path)
        if target.exists():
            old = target.stat()
            # Windows has no owners, and elsewhere only root may give a file away.
            with suppress(OSError, AttributeError):
                os.chown(scratch, -1, old.st_gid)
                os.chown(scratch, old.st_uid, -1)
            scratch.chmod(stat.S_IMODE(old.st_mode))
        scratch.replace(target)


def followed(path: PathLike) -> Path:
    """Return where a path leads. Unlike ``Path.resolve``, this does not fail on a loop of links."""
    return Path(os.path.realpath(path))


def _identity(path: Path) -> object:
    """Return what all names of one file share: its inode, or the place where it will be."""
    place = followed(path)
    try:
        status = place.stat()
    except OSError:
        return place
    return status.st_dev, status.st_ino


@contextmanager
def _scratch_beside(path: PathLike) -> Iterator[Path]:
    target = followed(path)
    scratch = target.parent / f".{uuid.uuid4().hex}.partial{Path(path).suffix}"
    try:
        # What replaces a file stays private until it is given that file's permissions.
        scratch.touch(0o600 if _is_replaced(Path(path)) else 0o666)
        yield scratch
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Choose another place."
        ) from None
    finally:
        with suppress(OSError):
            scratch.unlink()


def _is_replaced(path: Path) -> bool:
    """Return whether a file is there already, and refuse one that must not be replaced."""
    if not followed(path).parent.is_dir():
        raise InputError(f"Cannot write {path}: its folder does not exist. Create it first.")
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        return False
    if stat.S_ISDIR(mode):
        raise InputError(f"Cannot write {path}: it is a folder. Name a file inside it.")
    if not stat.S_ISREG(mode):
        raise InputError(f"Cannot write {path}: it is not a regular file. Name another.")
    # Renaming over a file asks only for the folder's permission, so the file's is checked here.
    if not (mode & 0o222 and os.access(path, os.W_OK)):
        raise InputError(f"Cannot write {path}: it is read-only. Name another, or unprotect it.")
    return True
