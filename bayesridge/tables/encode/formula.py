"""A formula, with what its transforms learnt from the training rows, as plain values."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any, Self

import numpy as np
import pandas as pd

from bayesridge._base.arrays import Array
from bayesridge.errors import InputError, warn
from bayesridge.tables.encode.categories import label
from bayesridge.tables.encode.formula_factors import Factors
from bayesridge.tables.encode.formula_syntax import Parsed, Side, is_offset, parse
from bayesridge.tables.parse.cells import check_design_size

# While formulaic names the features, a factor is its position between two private characters.
_MARK = "\ue000{}\ue001"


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
        The names of the features, without the intercept. The last may be the offset.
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
        if set(parse(self.text).right.variables) != set(self.columns):
            raise InputError(f"The formula {self.text!r} does not read the columns of its fit.")

    @classmethod
    def learn(
        cls, text: str, columns: Mapping[str, str], numbered: list[str], clean: pd.DataFrame
    ) -> tuple[Self, Array]:
        """Return the formula as the training rows fix it, and their features."""
        parsed = parse(text)
        factors = _factors(parsed, columns, numbered, clean, state=None)
        matrix, intercept = _matrix(parsed, parsed.right, factors, clean.index)
        if not intercept and len(matrix.columns) <= any(map(_is_offset, parsed.right.terms)):
            raise InputError(f"The formula {text!r} has no term to predict from. Add a column.")
        _warn_of_empty_cells(parsed, factors)
        formula = cls(
            text=text,
            columns=columns,
            numbered=numbered,
            features=matrix.columns.tolist(),
            intercept=intercept,
            state=_plain(factors.state),
        )
        return formula, matrix.to_numpy(float)

    @property
    def transforms_target(self) -> bool:
        """Whether the left side is anything but a column."""
        return parse(self.text).plain_target is None

    @property
    def has_offset(self) -> bool:
        """Whether the last feature is an offset, which has no coefficient."""
        return any(map(_is_offset, parse(self.text).right.terms))

    @property
    def remembers_rows(self) -> bool:
        """Whether a transform may have taken anything from the training rows."""
        return any(_restored(self.state).values())

    def apply(self, clean: pd.DataFrame) -> Array:
        """Return the features of complete rows, whose categories are those of the fit."""
        parsed = parse(self.text)
        factors = _factors(parsed, self.columns, self.numbered, clean, _restored(self.state))
        matrix, _ = _matrix(parsed, parsed.right, factors, clean.index)
        if len(matrix.columns) != len(self.features):
            raise InputError(f"The formula {self.text!r} does not give the features of its fit.")
        return np.asarray(matrix.to_numpy(float))


def target_values(
    parsed: Parsed, columns: Mapping[str, pd.Series], index: pd.Index
) -> pd.DataFrame:
    """Return the left side of a formula, given its columns under the names that it uses."""
    typed = {name: _typed(column) for name, column in columns.items()}
    return _matrix(parsed, parsed.left, Factors(parsed, typed, typed, state=None), index)[0]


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


def _factors(
    parsed: Parsed, columns: Mapping[str, str], numbered: list[str], clean: pd.DataFrame, state: Any
) -> Factors:
    typed = {spelled: _typed(clean[name]) for spelled, name in columns.items()}
    # Outside C, a column of numbers is numbers. Inside, it has the categories of the fit.
    numbers = {k: typed[k].astype(float) for k, name in columns.items() if name in numbered}
    return Factors(parsed, columns=typed | numbers, categories=typed, state=state)


def _matrix(
    parsed: Parsed, side: Side, factors: Factors, index: pd.Index
) -> tuple[pd.DataFrame, bool]:
    """Return the columns that formulaic makes of a side, and whether it has an intercept too."""
    from formulaic import ModelSpec, SimpleFormula
    from formulaic.parser.types import Factor, Term

    offsets = [term.factors[0] for term in side.terms if _is_offset(term) and side is parsed.right]
    others = [term for term in side.terms if not (offsets and _is_offset(term))]
    every = dict.fromkeys(factor for term in others for factor in term.factors)
    read = [factor for factor in every if factor.eval_method.value != "literal"]
    marked = {own: Factor(_MARK.format(j), eval_method="lookup") for j, own in enumerate(read)}
    terms = [Term([marked.get(own, own) for own in term.factors]) for term in others]
    spec = ModelSpec(formula=SimpleFormula(terms, _ordering="none"), na_action="ignore")
    try:
        with np.errstate(all="ignore"):
            values = {marked[factor].expr: factors.of(factor) for factor in read}
            widths = {mark: _width(value) for mark, value in values.items()}
            count = sum(prod(widths.get(own.expr, 1) for own in term.factors) for term in terms)
            check_design_size(len(index), count)
            matrix = pd.DataFrame(spec.get_model_matrix(pd.DataFrame(index=index), context=values))
            offset = sum(map(factors.offset, offsets))
    except InputError:
        raise
    except Exception as error:  # a transform may raise anything
        cause = str(error)
        if "extrapolation" in cause:
            cause += " To predict beyond a spline's range, fit it with extrapolation='extend'."
        raise InputError(f"The formula cannot be applied to this table. {cause}") from None

    def written(feature: str) -> str:
        return re.sub(_MARK.format(r"(\d+)"), lambda it: parsed.written(read[int(it[1])]), feature)

    features = matrix.drop(columns="Intercept", errors="ignore")
    features = features.set_axis(list(map(written, features.columns)), axis=1)
    if offsets:
        features[" + ".join(map(parsed.written, offsets))] = offset
    if np.any(factors.undefined):
        features = features.astype(float)
        features.iloc[factors.undefined] = np.nan
    return features, "Intercept" in matrix


def _is_offset(term: Any) -> bool:
    return len(term.factors) == 1 and is_offset(term.factors[0])


def _width(values: Any) -> int:
    """Return about how many features a factor's values become."""
    if isinstance(values, dict):
        return len(values)
    if getattr(values, "dtype", None) == "category":
        return max(len(values.cat.categories) - 1, 1)
    return prod(np.shape(values)[1:])


def _warn_of_empty_cells(parsed: Parsed, factors: Factors) -> None:
    """Warn of a combination of categories that an interaction has a feature for, but no row."""
    for term in parsed.right.terms:
        read = [factor for factor in term.factors if factor.eval_method.value != "literal"]
        values = {parsed.written(own): factors.of(own) for own in read if len(read) > 1}
        crossed = {k: v for k, v in values.items() if getattr(v, "dtype", None) == "category"}
        if len(crossed) < 2:
            continue
        seen = set(zip(*(column.tolist() for column in crossed.values()), strict=True))
        cells = product(*(column.cat.categories.tolist() for column in crossed.values()))
        empty = next((cell for cell in cells if cell not in seen), None)
        if empty:
            place = " and ".join(f"{k} = {v!r}" for k, v in zip(crossed, empty, strict=True))
            warn(
                f"No row has {place}, so the data say nothing about that combination, and its "
                "predictions are the prior's. Merge categories, or leave out the interaction."
            )
            return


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
