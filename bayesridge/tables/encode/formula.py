"""A formula, with what its transforms learnt from the training rows, as plain values."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from bayesridge._base.arrays import Array
from bayesridge.errors import InputError
from bayesridge.tables.encode.categories import label
from bayesridge.tables.encode.formula_syntax import MATHS, parse


@dataclass(frozen=True)
class Formula:
    """The rule from a table's clean columns to the features.

    Attributes
    ----------
    text : str
    columns : dict
        The table's own spelling of each name on the right side.
    numbered : list of str
        The columns of numbers that ``C`` makes categories of.
    features : list of str
        The names of the features, without the intercept.
    state : dict
        The centres, knots and the like that transforms took from the training rows.
    """

    text: str
    columns: Mapping[str, str]
    numbered: list[str]
    features: list[str]
    intercept: bool
    state: Any

    def __post_init__(self) -> None:
        # A name that is no column would reach whatever formulaic has under that name.
        if set(parse(self.text)[1].variables) != set(self.columns):
            raise InputError(f"The formula {self.text!r} does not read the columns of its fit.")

    @classmethod
    def learn(
        cls, text: str, columns: Mapping[str, str], numbered: list[str], clean: pd.DataFrame
    ) -> Self:
        if "Intercept" in columns:
            raise InputError("A formula cannot use a column named 'Intercept'. Rename it.")
        matrix = _matrix(text, columns, numbered, clean, None)
        features = [name for name in matrix.columns if name != "Intercept"]
        if not features:
            raise InputError(f"The formula {text!r} has no term to predict from. Add a column.")
        state = _plain(matrix.model_spec.transform_state)
        return cls(text, columns, numbered, features, "Intercept" in matrix.columns, state)

    @property
    def transforms_target(self) -> bool:
        """Whether the left side is anything but a column."""
        left = parse(self.text)[0]
        return [str(factor) for factor in left.terms[0].factors] != list(left.variables)

    @property
    def remembers_rows(self) -> bool:
        """Whether a transform may have taken anything from the training rows."""
        return any(_restored(self.state).values())

    def apply(self, clean: pd.DataFrame) -> Array:
        """Return the features of complete rows, whose categories are those of the fit."""
        matrix = _matrix(self.text, self.columns, self.numbered, clean, _restored(self.state))
        if [name for name in matrix.columns if name != "Intercept"] != self.features:
            raise InputError(f"The formula {self.text!r} does not give the features of its fit.")
        return np.asarray(pd.DataFrame(matrix)[self.features].to_numpy(float))


def _typed(column: pd.Series) -> pd.Series:
    """Return a column whose categories are booleans or numbers if that is how they are spelled."""
    if column.dtype != "category":
        return column
    levels = column.cat.categories.tolist()
    if set(levels) == {"false", "true"}:
        return column.cat.rename_categories([level == "true" for level in levels])
    numbers = pd.to_numeric(pd.Series(levels), errors="coerce")
    spelled = numbers.notna().all() and list(map(label, numbers.tolist())) == levels
    return column.cat.rename_categories(numbers.tolist()) if spelled else column


def _matrix(
    text: str, columns: Mapping[str, str], numbered: list[str], clean: pd.DataFrame, state: Any
) -> Any:
    from formulaic.transforms import C

    typed = {spelled: _typed(clean[name]) for spelled, name in columns.items()}
    # Outside C, a column of numbers is numbers. Inside, it has the categories of the fit.
    numbers = {k: typed[k].astype(float) for k, name in columns.items() if name in numbered}

    def coded(column: pd.Series, *arguments: Any, **settings: Any) -> Any:
        return C(typed.get(column.name, column), *arguments, **settings)

    return evaluated(parse(text)[1].terms, pd.DataFrame(typed | numbers), state, C=coded)


def evaluated(terms: Any, data: pd.DataFrame, state: Any = None, **functions: Any) -> Any:
    """Return formulaic's matrix for terms that `parse` has allowed. It keeps every row."""
    from formulaic import ModelSpec

    spec = ModelSpec(formula=terms, transform_state=state or {}, na_action="ignore")
    functions |= {name: getattr(np, name) for name in MATHS}
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            return spec.get_model_matrix(data, context=functions)
    except Exception as error:  # a transform may raise anything
        beyond = "extrapolation" in str(error)
        fix = " To predict beyond a spline's range, fit it with extrapolation='extend'." * beyond
        raise InputError(f"The formula cannot be applied to this table. {error}{fix}") from None


def _plain(value: Any) -> Any:
    """Return transforms' state for JSON, which has no arrays and no whole numbers as keys."""
    if isinstance(value, dict):
        return {"items": [[key, _plain(item)] for key, item in value.items()]}
    if isinstance(value, np.ndarray):
        return {"array": value.tolist()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _restored(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return np.array(value["array"])
    return {key: _restored(item) for key, item in value["items"]}
