"""The design that a formula makes of a table."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesridge._base.arrays import Array
from bayesridge.errors import InputError, warn
from bayesridge.tables.convention import Convention
from bayesridge.tables.encode import categories, describe, roles
from bayesridge.tables.encode.column_design import TableDesign
from bayesridge.tables.encode.encoding import Encoding, complete_rows
from bayesridge.tables.encode.formula import Formula, target_values
from bayesridge.tables.encode.formula_syntax import Parsed, parse
from bayesridge.tables.encode.formula_terms import (
    MAX_TERMS,
    check_nothing_vanishes,
    too_many_terms,
)
from bayesridge.tables.names import find_column

# More than in a plain table, since a formula asks for the column by name.
_MOST_LEVELS = 2000


def of_formula(
    frame: pd.DataFrame, convention: Convention, text: str, missing_category: bool
) -> TableDesign:
    """Return the design whose target and features are the two sides of a formula."""
    parsed = _checked(text)
    outputs = {name: find_column(frame, name) for name in parsed.left.variables}
    inputs = {name: find_column(frame, name) for name in parsed.right.variables}
    if set(outputs.values()) <= set(inputs.values()):
        raise InputError(
            f"The formula {text!r} needs a target on its left, and other columns on its right."
        )
    coded = {inputs[name] for name, is_coded in parsed.right.variables.items() if is_coded}
    used = {name: frame[name] for name in inputs.values()}
    numeric = {name for name, column in used.items() if roles.is_quantity(column)}
    used |= {name: pd.Series(roles.as_numbers(used[name])) for name in numeric}
    if missing_category:
        gappy = [name for name in used if name not in numeric and used[name].isna().any()]
        used |= {name: categories.with_missing_level(used[name]) for name in gappy}
    is_plain = parsed.plain_target is not None
    targets = {name: _target_column(frame[name], is_plain) for name in outputs.values()}
    keep = complete_rows(targets | used)
    levels = {
        name: None if name in numeric - coded else _levels(column[keep], name, name in numeric)
        for name, column in used.items()
    }

    label = parsed.written(parsed.left.terms[0].factors[-1])
    encoding = Encoding(label, levels, left_out={}, convention=convention)
    clean = encoding.clean(frame).frame[keep]
    formula, features = Formula.learn(text, inputs, sorted(numeric & coded), clean)
    encoding = replace(encoding, formula=formula)
    X = pd.DataFrame(features, clean.index, list(encoding.features))
    left = {spelled: targets[name][keep] for spelled, name in outputs.items()}
    values = target_values(parsed, left, clean.index)
    if values.shape[1] != 1:
        raise InputError(f"The target {label!r} must be one column of numbers.")
    y = pd.Series(values.to_numpy(float)[:, 0], clean.index, name=label)
    for name, column in [(label, y), *X.items()]:
        _check_defined(name, column)

    slopes = X.iloc[:, :-1] if formula.has_offset else X
    constant = [name for name, column in slopes.items() if roles.is_constant(column)]
    if constant:
        warn(
            f"These terms are the same in every row, so the data say nothing about them: "
            f"{', '.join(constant[:8])}. Look for a misspelled category or an empty combination."
        )
    notices = []
    if not is_plain:
        notices.append(f"The target is {label}, so every prediction and error is on that scale.")
    if not keep.all():
        gaps = {name: column.isna().to_numpy() for name, column in (targets | used).items()}
        notices.append(f"Dropped for missing cells: {describe.gaps(gaps, frame.index, ~keep)}")
    first = next(iter(targets))
    raw = y if targets[first].dtype == "category" else targets[first][keep]
    notices += replace(encoding, target=first).doubts(frame, clean.select_dtypes(float), raw)
    sizes = categories.sizes(clean, {name: own for name, own in levels.items() if own})
    return TableDesign(X, y, encoding, int((~keep).sum()), notices, sizes)


def _checked(text: str) -> Parsed:
    """Return a formula that means what it says, and is not too large."""
    parsed = parse(text)
    if len(parsed.right.terms) > MAX_TERMS:
        raise too_many_terms()
    terms = [*parsed.left.terms, *parsed.right.terms]
    if text.rstrip().endswith("~"):
        raise InputError("The formula has nothing after its ~. For the mean alone, write ~ 1.")
    for term in terms:
        if len(term.factors) > 1 and "literal" in (own.eval_method.value for own in term.factors):
            raise InputError("A term cannot be crossed with a number. Write it as I(2 * x).")
    kept = {factor.expr for term in terms for factor in term.factors}
    check_nothing_vanishes(parsed.text, kept, written=parsed.with_names)
    if len(parsed.left.terms[0].factors) > 1:
        raise InputError("The left side must be one target. Put arithmetic in I, as in I(2 * y).")
    return parsed


def _target_column(column: pd.Series, is_plain: bool) -> pd.Series:
    """Return a column as numbers, or as categories that a comparison can make numbers of."""
    if roles.holds_numbers(column) or column.isna().all():
        return pd.Series(roles.as_numbers(column), column.index, name=column.name)
    if is_plain:
        raise InputError(
            f"The target {column.name!r} must be numeric. Write it as numbers. Two classes need "
            "the likelihood bernoulli."
        )
    levels = categories.find_levels(column)
    values = pd.Categorical.from_codes(categories.find_codes(column, levels), levels)
    return pd.Series(values, column.index, name=column.name)


def _levels(column: pd.Series, name: str, numeric: bool) -> tuple[str, ...]:
    found = categories.find_levels(column)
    if column.dtype.kind in "mM":
        raise InputError(f"Column {name!r} holds dates or times. Make a column of numbers from it.")
    if not 1 < len(found) < len(column):
        raise InputError(
            f"Column {name!r} has {len(found)} categories in {len(column)} complete rows. "
            "Leave it out of the formula."
        )
    if len(found) > _MOST_LEVELS:
        raise InputError(
            f"Column {name!r} has {len(found):,} categories, over the limit of {_MOST_LEVELS:,}. "
            "Merge them, or fit them as random effects with Bambi."
        )
    return tuple(sorted(found, key=float)) if numeric else found


def _check_defined(name: object, column: pd.Series) -> None:
    undefined: Array = ~np.isfinite(column.to_numpy())
    if undefined.any():
        raise InputError(
            f"{name} is not a finite number in {describe.name_rows(column.index, undefined)}, as "
            "when a logarithm meets 0. Change the transform, or remove those rows."
        )
