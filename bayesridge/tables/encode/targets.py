"""A target column as numbers or as classes, decided from some of the rows only."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesridge._base.arrays import Array
from bayesridge.errors import InputError
from bayesridge.tables.encode import categories, roles
from bayesridge.tables.names import find_column

TASKS = ("classes", "regression")

# Up to this many whole numbers could be the labels of classes, such as digits or letters.
_MOST_LABELS = 30
_MOST_CLASSES = 100


class Target(NamedTuple):
    """A target as numbers, or as positions among its ``classes``. It is NaN where it is missing.

    Of two classes, any other value counts as the first. Of more, it has the position -1.
    """

    y: Array
    classes: Array | None
    notices: list[str]

    @property
    def positive(self) -> str | None:
        """The second of two classes, as text."""
        if self.classes is None or len(self.classes) > 2:
            return None
        last = self.classes[1]
        return str(last) if isinstance(last, str) else f"{last:.15g}"


def is_regression(column: pd.Series, task: str | None) -> bool:
    """Return whether these rows hold a quantity: by the task, or by more than two numbers."""
    if task == "classes" or not roles.holds_numbers(column):
        return False
    return task == "regression" or pd.Series(roles.as_numbers(column)).nunique() > 2


def read_target(column: pd.Series, deciding: Array, task: str | None) -> Target:
    """Read a column as a quantity or as classes, as the task or else the ``deciding`` rows say."""
    name = column.name
    if is_regression(column[deciding], task):
        column = pd.Series(roles.as_numbers(column))
        return Target(column.to_numpy(), None, [] if task else _if_labels(name, column))
    if roles.holds_numbers(column[deciding]):
        column = pd.Series(roles.as_numbers(column))
        classes = np.unique(column[deciding].dropna())
        codes = pd.Index(classes).get_indexer(column)
        whole = not (classes % 1).any() and np.abs(classes).max() < 2**53
        classes = classes.astype(int) if whole else classes
    elif task == "regression":
        raise InputError(
            f"The target {name!r} holds words, so it cannot be regressed on. "
            "Write it as numbers, or leave out `task=`."
        )
    else:
        # As plain values, so that the positive class does not depend on a declared order.
        column = column.astype(object)
        levels = categories.find_levels(column[deciding])
        classes, codes = np.array(levels), categories.find_codes(column, levels)
    if len(classes) > max(min(_MOST_CLASSES, column[deciding].count() // 2), 2):
        raise InputError(
            f"The target {name!r} has {len(classes)} classes in {column[deciding].count()} rows, "
            f"such as {classes[:3].tolist()}. Merge them into fewer, at most {_MOST_CLASSES}, or "
            "treat it as a quantity."
        )
    missing, notices = column.isna().to_numpy(), list[str]()
    others = int(((codes < 0) & ~missing).sum())
    if len(classes) <= 2:
        codes = codes == len(classes) - 1
        classes = classes if len(classes) == 2 else np.array([f"not {classes[0]}", f"{classes[0]}"])
    found = Target(np.where(missing, np.nan, codes), classes, notices)
    if others:
        counted = "errors." if found.positive is None else f"not {found.positive}."
        words = (
            f"Rows whose {name!r} has a value that the first half lacks: {others}. They count as "
            f"{counted}"
        )
        if task is None and roles.is_numeric(column):
            words += " If it is a quantity, set `task=` to regression."
        notices.append(words)
    return found


def is_two_classes(column: pd.Series) -> bool:
    """Return whether a target holds two words, or 0 and 1, or -1 and +1."""
    if not roles.holds_numbers(column):
        return len(categories.find_levels(column.astype(object))) == 2
    return set(pd.Series(roles.as_numbers(column)).dropna().unique()) in ({0, 1}, {-1, 1})


def with_two_classes(
    table: pd.DataFrame, target: str, as_declared: bool = False
) -> tuple[pd.DataFrame, str]:
    """Return the table with its target as 0 and 1, and a sentence on which class is 1.

    That is the later in the alphabet, or ``as_declared`` the later of a Categorical's categories.
    """
    name = find_column(table, target)
    if table[name].nunique() < 2:
        raise InputError(
            f"The target {name!r} does not hold two classes. Choose another (`target=`)."
        )
    found = read_target(table[name], np.ones(len(table), bool), "classes")
    if found.classes is not None and len(found.classes) > 2:
        raise InputError(
            f"The target {name!r} has {len(found.classes)} classes, such as "
            f"{found.classes[:3].tolist()}. Merge the classes into two, or treat it as a quantity."
        )
    coded = table.copy()
    coded[name], positive = found.y, found.positive
    if as_declared and table[name].dtype == "category":
        last = table[name].cat.codes.to_numpy().argmax()
        if found.y[last] == 0:
            coded[name], positive = 1 - found.y, categories.label(table[name].iloc[last])
    return coded, f"Probabilities are those of {name!r} being {positive}."


def _if_labels(name: object, column: pd.Series) -> list[str]:
    values = column.dropna().unique()
    if len(values) > min(_MOST_LABELS, column.count() - 1) or (values % 1).any():
        return []
    return [
        f"The target {name!r} holds {len(values)} whole numbers, and is regressed on as a "
        "quantity. If it is one, set `task=` to regression. If they are labels, this bound "
        "says nothing about misclassification: set `task=` to classes."
    ]
