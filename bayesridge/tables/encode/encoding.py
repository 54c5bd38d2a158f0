"""Which columns of a table become which features, in a way that can be repeated on new rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayesridge.errors import InputError
from bayesridge.tables.convention import Convention
from bayesridge.tables.encode import categories, describe, roles, units
from bayesridge.tables.encode.clean import Clean, clean_columns
from bayesridge.tables.encode.formula import Formula
from bayesridge.tables.frame import Table, open_table
from bayesridge.tables.names import distinct_names, find_column
from bayesridge.tables.numbers import rounded_range
from bayesridge.tables.parse.cells import check_design_size
from bayesridge.tables.parse.wanted import Wanted

#: Fewer rows than this show nothing of a column's range.
FEW_ROWS = 10
_MOST_LISTED = 30
KEEP_MISSING = (
    " To keep an empty or NA cell of a text column as a category, set `missing_category=True`."
)


@dataclass(frozen=True, eq=False)
class Encoded:
    """A row of features for every row of a table.

    Attributes
    ----------
    X : DataFrame
        Floats. A row with a missing cell or an unseen category is NaN throughout.
    complete : (n,) bool array
        The rows that have features.
    unseen : (n,) bool array
        The rows with a category that was not learned. Only a certified predictor encodes them.
    notices : list of str
    undefined : (n,) bool array, or False
        The rows that have every cell, but are not complete, since a formula has no value there.
    """

    X: pd.DataFrame
    complete: NDArray[np.bool_]
    unseen: NDArray[np.bool_]
    notices: list[str]
    undefined: NDArray[np.bool_] | bool = False


@dataclass(frozen=True)
class Encoding:
    """Which columns become which features.

    Attributes
    ----------
    target : str
    columns : dict
        For each kept column its categories, the baseline first, or None if it is numeric.
    left_out : dict
        For each other column, the reason.
    convention : Convention
        How the table's file wrote its cells, which decides how new files are read.
    ranges : list of pairs, optional
        Each feature's training range, rounded outward, for a fit that does not keep its rows.
    formula : Formula, optional
        It makes the features from the columns. The target is then its left side.
    unseen_as_baseline : bool
        Whether an unseen category counts as the baseline. That is a certified predictor's rule,
        which its bound covers.
    event : str, optional
        For a target of two classes, a sentence on which one a probability is of.
    """

    target: str
    columns: Mapping[str, tuple[str, ...] | None]
    left_out: Mapping[str, str]
    convention: Convention = field(default_factory=Convention)
    ranges: Sequence[Sequence[float]] | None = None
    formula: Formula | None = None
    unseen_as_baseline: bool = False
    event: str | None = None

    @classmethod
    def learn(
        cls, table: Table, target: str, drop: Iterable[str] = (), missing_category: bool = False
    ) -> Self:
        """Choose the columns, and take the categories from the rows that are complete in them."""
        table, convention = open_table(table)
        target = find_column(table, target)
        dropped = {find_column(table, name) for name in ([drop] if isinstance(drop, str) else drop)}
        if target in dropped:
            raise InputError(f"{target!r} is the target, so it cannot be in `drop=`.")
        kept = {name: column for name, column in table.items() if name != target}
        if missing_category:
            kept |= {
                name: categories.with_missing_level(column)
                for name, column in kept.items()
                if _has_missing_text(column)
            }
        reasons = {
            name: "as asked" if name in dropped else roles.reason_to_leave_out(column)
            for name, column in kept.items()
        }
        kept = {name: column for name, column in kept.items() if reasons[name] is None}
        numeric = {name for name, column in kept.items() if roles.is_quantity(column)}
        kept |= {name: pd.Series(roles.as_numbers(kept[name])) for name in kept if name in numeric}

        rows = complete_rows({target: table[target], **kept})
        for name, column in list(kept.items()):
            if (
                roles.is_constant(column[rows])
                if name in numeric
                else len(categories.find_levels(column[rows])) < 2
            ):
                reasons[name] = "constant in the complete rows"
                del kept[name]
        left_out = {name: reason for name, reason in reasons.items() if reason}
        if not kept:
            raise InputError(
                f"No column is left to predict {target!r} from. "
                + (describe.left_out(left_out) if left_out else "Is `separator=` right?")
            )
        rows = complete_rows({target: table[target], **kept})
        columns = {
            name: None if name in numeric else categories.find_levels(c[rows])
            for name, c in kept.items()
        }
        return cls(target, columns, left_out, convention)

    @property
    def features(self) -> tuple[str, ...]:
        """The names of the design's columns: distinct, and never ``intercept``."""
        if self.formula:
            return tuple(distinct_names(self.formula.features, taken=["intercept"]))
        wanted = [
            feature
            for name, levels in self.columns.items()
            for feature in ([name] if levels is None else [f"{name}={v}" for v in levels[1:]])
        ]
        return tuple(distinct_names(wanted, taken=["intercept"]))

    @property
    def has_offset(self) -> bool:
        """Whether the last feature is an offset, which has no coefficient."""
        return self.formula is not None and self.formula.has_offset

    @property
    def as_formula(self) -> str:
        """The formula, or one that lists the first of the kept columns."""
        if self.formula:
            return self.formula.text
        target, *names = (k if k.isidentifier() else f"`{k}`" for k in [self.target, *self.columns])
        if len(names) > _MOST_LISTED:
            names[_MOST_LISTED:] = [f"{len(names) - _MOST_LISTED:,} more"]
        return f"{target} ~ {' + '.join(names)}"

    @property
    def notices(self) -> list[str]:
        """Sentences that name the left-out columns and each baseline."""
        baselines = [describe.levels(name, v) for name, v in self.columns.items() if v]
        return [describe.left_out(self.left_out), *baselines] if self.left_out else baselines

    @property
    def wanted(self) -> Wanted:
        """What the reader has to find in a new file."""
        numbers = [name for name, levels in self.columns.items() if levels is None]
        return Wanted(numbers, {name: v for name, v in self.columns.items() if v}, self.convention)

    def apply(self, table: Table) -> Encoded:
        """Encode every row. Columns are matched by name, and other columns are ignored."""
        clean = self.clean(table)
        usable = clean.complete if self.unseen_as_baseline else clean.complete & ~clean.unseen
        check_design_size(len(usable), len(self.features))
        X = np.zeros((len(usable), len(self.features)), order="F")
        if self.formula is None:
            _fill(X, clean.frame)
        elif usable.any():
            X[usable] = self.formula.apply(clean.frame[usable])
        undefined = usable & ~np.isfinite(X).all(axis=1)
        if undefined.any():
            rows = describe.name_rows(clean.frame.index, undefined)
            clean.notices.append(f"The formula has no finite value in {rows}.")
        complete = usable & ~undefined
        X[~complete] = np.nan
        return Encoded(
            X=pd.DataFrame(X, index=clean.frame.index, columns=list(self.features), copy=False),
            complete=complete,
            unseen=clean.unseen & clean.complete,
            notices=clean.notices,
            undefined=undefined,
        )

    def clean(self, table: Table) -> Clean:
        """Return the kept columns of every row, as numbers or as the learned categories."""
        return clean_columns(
            table,
            columns=self.columns,
            others=[self.target, *self.left_out],
            wanted=self.wanted,
            unseen_as_baseline=self.unseen_as_baseline,
        )

    def with_ranges(self, X: NDArray[np.float64]) -> Self:
        """Return this encoding with the ranges of training features, if there are enough rows."""
        ranges = [rounded_range(column) for column in X.T] if len(X) >= FEW_ROWS else None
        return replace(self, ranges=ranges)

    def doubts(self, table: pd.DataFrame, X: pd.DataFrame, y: pd.Series) -> list[str]:
        """Return sentences on what else the learned table, with complete rows X, y, could mean."""
        written, notices = self.convention, []
        if written.encoding and not written.encoding.lower().startswith("utf"):
            notices.append(
                f"The text is read as {written.encoding}. If a name is misspelled, set `encoding=`."
            )
        if written.unnamed and "column_1" in table:
            notices.append("The first row is read as data. If it holds the names, set `header=`.")
        for name, levels in {self.target: None, **self.columns}.items():
            notices += units.percentages(name, written.units.get(name))
            merged = categories.respellings(table[name], levels) if levels else {}
            if merged:
                notices.append(describe.respelled(name, merged))
            coded = name in written.padded or not roles.is_numeric(table[name])
            if coded and not levels and name != self.target:
                notices.append(describe.maybe_codes(name))
        features = [column for _, column in X.items()]
        notices += describe.serial_dates(features) + describe.totals(table)
        return notices + describe.sentinels([y, *features])

    def to_dict(self) -> dict[str, Any]:
        """Return the encoding as plain lists and strings, for JSON."""
        # Pairs, because the order of the columns must survive a writer that sorts keys.
        columns = [[name, levels and list(levels)] for name, levels in self.columns.items()]
        stored: dict[str, Any] = {
            "target": self.target,
            "columns": columns,
            "left_out": dict(self.left_out),
        }
        stored |= {"convention": asdict(self.convention), "ranges": self.ranges}
        return stored | {"formula": self.formula and asdict(self.formula), "event": self.event}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """Rebuild an encoding from the result of `to_dict`."""
        try:
            columns = {name: levels and tuple(levels) for name, levels in stored["columns"]}
            ranges, formula = stored.get("ranges"), stored.get("formula")
            formula = formula and Formula(**formula)
            convention = Convention.from_dict(stored.get("convention", {}))
            return cls(
                target=stored["target"],
                columns=columns,
                left_out=dict(stored["left_out"]),
                convention=convention,
                ranges=ranges,
                formula=formula,
                event=stored.get("event"),
            )
        except InputError:
            raise
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"The stored encoding is damaged ({error!r}). Fit again.") from None


def _fill(X: NDArray[np.float64], clean: pd.DataFrame) -> None:
    """Write each column of numbers into X, and a 0/1 feature for each category but the first."""
    start = 0
    for _, column in clean.items():
        if column.dtype == "category":
            codes = column.cat.codes.to_numpy(np.intp)
            X[codes > 0, start + codes[codes > 0] - 1] = 1
            start += len(column.cat.categories) - 1
        else:
            X[:, start] = column
            start += 1


def _has_missing_text(column: pd.Series) -> bool:
    """Return whether a column has gaps, and would be categories if they were one."""
    present = column.dropna()
    if not 0 < len(present) < len(column) or roles.is_quantity(present):
        return False
    return roles.reason_to_leave_out(present) != roles.DATES


def complete_rows(columns: Mapping[str, pd.Series]) -> NDArray[np.bool_]:
    gaps = {name: column.isna().to_numpy() for name, column in columns.items()}
    rows: NDArray[np.bool_] = ~np.any(list(gaps.values()), axis=0)
    if rows.sum() < 2:
        message = (
            f"At least 2 complete rows are needed, but there are {rows.sum()} of {len(rows):,}."
        )
        counts = describe.gap_counts(gaps)
        if counts:
            message += (
                f" Missing by column: {counts}. Fill them in, or leave columns out (`drop=`)."
            )
        if any(map(_has_missing_text, columns.values())):
            message += KEEP_MISSING
        raise InputError(message)
    return rows
