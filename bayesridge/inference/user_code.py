"""Running a user's Python file, and reporting an error in it as bad input."""

import runpy
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bayesridge._base.arrays import Array
from bayesridge._base.files import PathLike
from bayesridge.errors import InputError
from bayesridge.inference import backend
from bayesridge.inference.compilation import PyMCModel


class UserCodeError(InputError):
    """The user's own code raised an error."""


def load_model(path: PathLike) -> Callable[[Array, Array], PyMCModel]:
    """Run a Python file, and return the PyMC model builder that it defines.

    Parameters
    ----------
    path : str or Path
        A file that defines ``build(X, y) -> pm.Model``. All of its code runs.

    Returns
    -------
    callable
        The function ``build``, for `NUTS`.
    """
    return load_function(path, "build", "(X, y), a function that returns a pm.Model")  # type: ignore[no-any-return]


def load_function(path: PathLike, name: str, signature: str) -> Any:
    """Run a Python file, and return its function of this name."""
    function = load_variable(path, name, signature)
    if not callable(function):
        raise InputError(f"{path} must define {name}{signature}.")
    return function


def load_variable(path: PathLike, name: str, description: str) -> Any:
    """Run a Python file, and return its variable of this name."""
    if not Path(path).is_file():
        raise InputError(f"Cannot read {path}: there is no such file.")
    backend.import_pymc()
    with blaming(str(path)):
        variables = runpy.run_path(str(path), run_name="user_model")
    if name not in variables:
        raise InputError(f"{path} must define {name}{description}.")
    return variables[name]


@contextmanager
def blaming(file: str) -> Iterator[None]:
    """Report an error in the user's code as bad input, with its line in ``file``."""
    try:
        yield
    except Exception as error:
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
        where = f"{file}, line {lines[-1]}" if lines else file
        raise UserCodeError(
            f"The model failed in {where}: {type(error).__name__}: {error}"
        ) from error
