"""The design that a formula makes of a table."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesridge._base.arrays import Array
from bayesridge.errors import InputError, warn
from bayesridge.tables.encode import categories, describe, roles
from bayesridge.tables.encode.design import Encoding, TableDesign, complete_rows, make_design
from bayesridge.tables.encode.formula import Formula, evaluated
from bayesridge.tables.encode.formula_syntax import parse
from bayesridge.tables.frame import Table, open_table
from bayesridge.tables.names import find_column, fold


def design_of(
    table: Table, target: str, drop: Iterable[str], missing_category: bool
) -> TableDesign:
    """Return the design for a column to predict from all the others, or for a formula."""
    frame, convention = open_table(table)
    if "~" not in str(target) or fold(target) in map(fold, frame.columns):
        return make_design(
            convention.attach(frame), target, drop, missing_category=missing_category
        )
    if drop:
        raise InputError("A formula names its own columns. Leave out drop (--drop).")
    left, right = parse(target)
    outputs, inputs = ({k: find_column(frame, k) for k in side.variables} for side in (left, right))
    if not outputs or not inputs or set(outputs.values()) <= set(inputs.values()):
        raise InputError(
            f"The formula {target!r} needs a target on its left, and other columns on its right."
        )
    coded = {inputs[name] for name, is_coded in right.variables.items() if is_coded}
    used = {name: frame[name] for name in inputs.values()}
    numeric = {name for name, column in used.items() if roles.is_quantity(column)}
    used |= {name: pd.Series(roles.as_numbers(used[name])) for name in numeric}
    if missing_category:
        gappy = [name for name in used if name not in numeric and used[name].isna().any()]
        used |= {name: categories.with_missing_level(used[name]) for name in gappy}
    targets = {name: _target_column(frame[name]) for name in outputs.values()}
    keep = complete_rows(targets | used)
    levels = {
        name: None if name in numeric - coded else _levels(column[keep], name, name in numeric)
        for name, column in used.items()
    }
    label = " : ".join(map(str, left.terms[0].factors))
    plain = Encoding(label, levels, {}, convention)
    encoded = plain.apply(frame)
    clean = plain.clean(encoded.X[keep])
    formula = Formula.learn(target, inputs, sorted(numeric & coded), clean)
    encoding = replace(plain, formula=formula)
    X = pd.DataFrame(formula.apply(clean), clean.index, list(encoding.features))
    data = pd.DataFrame({spelled: targets[name][keep] for spelled, name in outputs.items()})
    if (values := evaluated(left.terms, data)).shape[1] != 1:
        raise InputError(f"The target {label!r} must be one column of numbers.")
    y = pd.Series(np.asarray(values, dtype=float)[:, 0], clean.index, name=label)
    for name, column in [(label, y), *X.items()]:
        _check_defined(name, column)
    notices = [f"The target is {label}, so every prediction and error is on that scale."]
    notices *= formula.transforms_target
    if constant := [name for name, column in X.items() if roles.is_constant(column)]:
        warn(
            f"These terms are the same in every row, so the data say nothing about them: "
            f"{', '.join(constant[:8])}. Look for a misspelled category or an empty combination."
        )
    if not keep.all():
        gaps = {name: column.isna().to_numpy() for name, column in (targets | used).items()}
        notices.append(f"Dropped for missing cells: {describe.gaps(gaps, frame.index, ~keep)}")
    first = next(iter(targets))
    raw = pd.Series(targets[first].to_numpy()[keep], name=first)
    notices += replace(plain, target=first).doubts(frame, encoded.X[keep], raw)
    return TableDesign(X, y, encoding, int((~keep).sum()), notices)


def _target_column(column: pd.Series) -> pd.Series:
    if column.notna().any() and not roles.holds_numbers(column):
        raise InputError(f"The target {column.name!r} must be numeric. Write it as numbers.")
    return pd.Series(roles.as_numbers(column))


def _levels(column: pd.Series, name: str, numeric: bool) -> tuple[str, ...]:
    found = categories.find_levels(column)
    if column.dtype.kind in "mM":
        raise InputError(f"Column {name!r} holds dates or times. Make a column of numbers from it.")
    if not 1 < len(found) < len(column):
        raise InputError(
            f"Column {name!r} has {len(found)} categories in {len(column)} complete rows. "
            "Leave it out of the formula."
        )
    return tuple(sorted(found, key=float)) if numeric else found


def _check_defined(name: object, column: pd.Series) -> None:
    undefined: Array = ~np.isfinite(column.to_numpy())
    if undefined.any():
        raise InputError(
            f"{name} is not a finite number in {describe.name_rows(column.index, undefined)}, as "
            "when a logarithm meets 0. Change the transform, or remove those rows."
        )
