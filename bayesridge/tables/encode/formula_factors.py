"""The values of a formula's factors, computed from their syntax trees.

formulaic would run them as Python. Here a name is always a column, and each transform has one
state however often it is written.
"""

import ast
import operator
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayesridge._base.text import listed
from bayesridge.errors import InputError
from bayesridge.tables.encode.formula_syntax import MATHS, Parsed, identifier, names_in, renamed
from bayesridge.tables.numbers import rounded_range

_OPERATORS: dict[type, Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.Mod: operator.mod,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
OFFSET_ALONE = "An offset must be a term of its own on the right, as in y ~ x + offset(log(days))."
_LEARNING = ("center", "scale", "standardize", "poly", "bs", "cr")
# The settings that decide the size of a basis, by position, and the most that each may be.
_SIZES = {"poly": {"degree": 1}, "bs": {"df": 1, "degree": 3}, "cr": {"df": 1}}
_MOST = {"degree": 50, "df": 500}


class Factors:
    """The factors of a formula on some ``columns``, which are ``categories`` inside ``C``.

    Without a ``state`` from the training rows, these are the training rows. Only then is a doubtful
    factor refused, so that a stored fit keeps its meaning.
    """

    def __init__(
        self,
        parsed: Parsed,
        columns: Mapping[str, pd.Series],
        categories: Mapping[str, pd.Series],
        state: dict[str, Any] | None,
    ) -> None:
        self._parsed, self._columns, self._categories = parsed, columns, categories
        self._learning, self.state = state is None, state or {}
        #: The rows in which a comparison met NaN, which it would otherwise hide.
        self.undefined: Any = False

    def of(self, factor: Any) -> Any:
        """Return the values of one of formulaic's factors."""
        if factor.eval_method.value == "lookup":
            return self._columns[self._name(factor.expr)]
        expression = ast.parse(factor.expr, mode="eval").body
        self._refuse_if(not names_in(expression), expression, "It reads no column. Leave it out.")
        return self._value(expression)

    def offset(self, factor: Any) -> Any:
        """Return the numbers inside a call of ``offset``."""
        call: Any = ast.parse(factor.expr, mode="eval").body
        several = len(call.args) != 1 or bool(call.keywords) or not names_in(call)
        self._refuse_if(several, call, "It takes one column, or a function of columns.")
        values = self._value(call.args[0])
        is_numbers = np.ndim(values) == 1 and values.dtype != "category"
        self._refuse_if(not is_numbers, call, "An offset is one column of numbers.")
        return np.asarray(values, dtype=float)

    def _name(self, alias: str) -> str:
        return self._parsed.aliases.get(alias, alias)

    def _refuse_if(self, doubtful: bool, node: ast.expr, reason: str) -> None:
        if doubtful and self._learning:
            written = self._parsed.with_names(ast.unparse(node))
            raise InputError(f"A formula cannot hold {written}. {reason}")

    def _value(self, node: ast.expr) -> Any:
        from formulaic.transforms import TRANSFORMS

        match node:
            case ast.Name(alias):
                return self._columns[self._name(alias)]
            case ast.Constant(constant):
                return constant
            case ast.List(items):
                return list(map(self._value, items))
            case ast.Attribute(_, coding):
                return getattr(TRANSFORMS["contr"], coding)
            case ast.UnaryOp(_, operand):
                value = self._value(operand)
                self._refuse_if(_is_truth(value), node, "That is 'not'. Write -1 * the comparison.")
                return -value
            case ast.Compare(left, [sign], [right]):
                first, second = self._value(left), self._value(right)
                compared = self._compared(first, second, node), self._compared(second, first, node)
                return _OPERATORS[type(sign)](*compared)
            case ast.BinOp(left, sign, right):
                first, second = self._value(left), self._value(right)
                both = (
                    isinstance(sign, ast.Add | ast.Sub) and _is_truth(first) and _is_truth(second)
                )
                advice = "A sum of comparisons is their 'or'. Write |, or 1 * each of them."
                self._refuse_if(both, node, advice)
                return _OPERATORS[type(sign)](first, second)
            case ast.Call():
                return self._call(node)
        raise AssertionError(f"parse has let {node!r} through")

    def _compared(self, values: Any, other: Any, node: ast.expr) -> Any:
        """Return one side of a comparison, and note the rows in which it has no value."""
        if np.ndim(values) != 1 or isinstance(values, list):
            return values
        if values.dtype == "category":
            known = values.cat.categories.tolist()
            absent = np.ndim(other) == 0 and other not in known
            self._refuse_if(
                absent, node, f"The column's categories are {listed(map(repr, known))}."
            )
            return values
        self.undefined = self.undefined | np.asarray(pd.isna(values))
        if isinstance(other, float) and other % 1 and np.float32(other) % 1:
            # Stored in single precision, 0.2 is a little above 0.2.
            return pd.Series(values).mask(values == float(np.float32(other)), other)
        return values

    def _call(self, node: ast.Call) -> Any:
        from formulaic.transforms import TRANSFORMS

        name = ast.unparse(node.func).removeprefix("np.")
        if name == "Q":
            return self._columns[self._name(*names_in(node))]
        if name == "offset":
            raise InputError(OFFSET_ALONE)
        arguments = list(map(self._value, node.args))
        settings = {str(keyword.arg): self._value(keyword.value) for keyword in node.keywords}
        if name in MATHS:
            function = getattr(np, name)
            extra = len(arguments) != function.nin or bool(settings)
            advice = "It takes two arguments, so nest it for more."
            self._refuse_if(extra, node, advice if function.nin > 1 else "It takes one argument.")
            return function(*(1.0 * argument for argument in arguments[: function.nin]))
        if name.startswith("contr."):
            return self._value(node.func)(*arguments, **settings)

        later = [*node.args[1:], *(keyword.value for keyword in node.keywords)]
        self._refuse_if(any(map(names_in, later)), node, "Only its first argument may be a column.")
        if name == "C":
            column = self._categories[self._name(*names_in(node.args[0]))]
            omitted = set(column.unique()) - set(settings.get("levels") or column.unique())
            advice = f"The rows also have {sorted(omitted)}. List them, or remove those rows."
            self._refuse_if(bool(omitted), node, advice)
            arguments[0] = column
        for setting, position in _SIZES.get(name, {}).items():
            size = arguments[position] if position < len(arguments) else settings.get(setting)
            advice = f"The limit of its {setting} is {_MOST[setting]}."
            self._refuse_if((size or 0) > _MOST[setting], node, advice)
        if name == "poly" and self._learning:
            degree = arguments[1] if len(arguments) > 1 else settings.get("degree", 1)
            distinct = len(np.unique(arguments[0]))
            advice = f"The column has {distinct} different values, so the degree must be lower."
            self._refuse_if(degree >= distinct, node, advice)
        if name in ("bs", "cr") and self._learning and len(arguments) <= 2:
            # A spline would keep the least and the greatest value, each of which is some row's.
            lower, upper = rounded_range(np.asarray(arguments[0], dtype=float))
            settings = {"lower_bound": lower, "upper_bound": upper} | settings
        if name in _LEARNING:
            settings["_state"] = self._state_of(ast.unparse(node))
        return TRANSFORMS[name](*arguments, **settings)

    def _state_of(self, call: str) -> Any:
        if self._learning:
            return self.state.setdefault(call, {})
        # In some stored fits, names that differ only in their punctuation share one state.
        shared = {alias: identifier(name) for alias, name in self._parsed.aliases.items()}
        for key in (call, renamed(call, shared)):
            if key in self.state:
                return self.state[key]
        raise InputError(f"The fit has no record of what {call} learnt from its rows. Fit again.")


def _is_truth(value: Any) -> bool:
    return bool(getattr(value, "dtype", None) == np.dtype(bool))
