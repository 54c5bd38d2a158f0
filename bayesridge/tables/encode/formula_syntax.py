"""What a formula may say. formulaic runs its terms as Python, and a saved fit is only data."""

import ast
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from bayesridge.errors import InputError

#: NumPy's functions that a formula may call, with or without ``np.``.
MATHS = ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos", "minimum", "maximum")
_CODINGS = ("treatment", "sum", "helmert", "diff", "poly")
_OF_FORMULAIC = ("C", "I", "Q", "poly", "bs", "cr", "center", "scale", "standardize", "Treatment")
_FUNCTIONS = {
    *MATHS,
    *_OF_FORMULAIC,
    *(f"np.{k}" for k in MATHS),
    *(f"contr.{k}" for k in _CODINGS),
}
_OPERATORS = (
    *(ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.Mod, ast.BitAnd, ast.BitOr, ast.USub),
    *(ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE),
)


class Side(NamedTuple):
    """One side of a formula, with each name that it reads and whether ``C`` is applied to it."""

    terms: Any
    variables: dict[str, bool]


def parse(text: str) -> tuple[Side, Side]:
    """Return the two sides of a formula that holds only allowed syntax. Nothing is evaluated."""
    from formulaic import Formula, SimpleFormula

    try:
        whole = Formula(text)
    except Exception as error:  # formulaic and Python's own parser raise many kinds
        cause = str(error).partition("\n")[0]
        cause = "List the columns in the place of the dot." if "`.`" in cause else cause
        raise InputError(f"The formula {text!r} cannot be read. {cause}") from None
    sides = getattr(whole, "lhs", None), getattr(whole, "rhs", None)
    if not all(isinstance(side, SimpleFormula) for side in sides) or len(whole.lhs) != 1:
        raise InputError(
            f"The formula {text!r} must have one target and one list of terms, as in "
            "'log(y) ~ a * b'. It can have no random effects."
        )
    outside = text
    while outside != (outside := re.sub(r"`[^`]*`|[({][^(){}]*[)}]", "#", outside)):
        pass
    if found := re.search(r"(\w+) *(\^|\*\*) *(\d+)", outside):
        raise InputError(
            f"In a formula {found[0]} is just {found[1]}. Write I({found[1]}**{found[3]}) or "
            f"poly({found[1]}, {found[3]})."
        )
    left, right = (Side(side, _variables(side)) for side in sides)
    return left, right


def _variables(terms: Any) -> dict[str, bool]:
    from formulaic.utils.code import sanitize_variable_names

    found: dict[str, bool] = {}
    for factor in (factor for term in terms for factor in term.factors):
        read = [(factor.expr, False)] if factor.eval_method.value == "lookup" else []
        if factor.eval_method.value == "python":
            quoted: dict[str, str] = {}
            code = ast.parse(sanitize_variable_names(factor.expr, {}, quoted), mode="eval")
            read = [(quoted.get(name, name), coded) for name, coded in _names(code.body)]
        for name, coded in read:
            found[name] = found.get(name, False) or coded
    return found


def _names(node: ast.expr, argument: bool = False) -> Iterator[tuple[str, bool]]:
    """Yield the names that an expression reads, and refuse any syntax that is not listed here."""
    match node:
        case ast.Name(name):
            yield name, False
        case ast.Constant(int() | float()):
            pass
        case ast.Constant(str()) | ast.Attribute() if argument and _is_setting(node):
            pass
        case ast.List(items) if argument:
            yield from (name for item in items for name in _names(item, True))
        case ast.UnaryOp(ast.USub(), operand):
            yield from _names(operand)
        case ast.BinOp(ast.Compare(), ast.Add(), ast.Compare()):
            raise InputError("A sum of comparisons is their 'or'. Write |, or 1 * each of them.")
        # Arithmetic on constants alone could be made to take for ever.
        case ast.BinOp(left, op, right) if isinstance(op, _OPERATORS) and (
            read := [*_names(left), *_names(right)]
        ):
            yield from read
        case ast.BinOp(ast.Constant(int() | float()), ast.Div(), ast.Constant(int() | float())):
            pass
        case ast.Compare(left, [op], [right]) if isinstance(op, _OPERATORS):
            yield from [*_names(left, True), *_names(right, True)]
        case ast.Call(ast.Name("Q"), [ast.Constant(str(name))], []):
            yield name, False
        case ast.Call(function, arguments, keywords) if _may_call(node):
            read = [name for value in arguments[:1] for name in _names(value, True)]
            coded = ast.unparse(function) == "C"
            yield from ((name, coded or inner) for name, inner in read)
            for value in [*arguments[1:], *(keyword.value for keyword in keywords)]:
                yield from _names(value, True)
        case _:
            raise InputError(
                f"A formula cannot hold {ast.unparse(node)[:60]!r}. It may use columns, numbers, "
                f"+ - * / ** %, comparisons and {', '.join([*MATHS, *_OF_FORMULAIC])}, where C "
                "takes a column. Compute anything else as a column of the table."
            )


def _is_setting(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) or ast.unparse(node) in {f"contr.{k}" for k in _CODINGS}


def _may_call(call: ast.Call) -> bool:
    name, first = ast.unparse(call.func), ast.unparse(call.args[0]) if call.args else ""
    public = all((keyword.arg or "_")[0] != "_" for keyword in call.keywords)
    of_column = first.isidentifier() or first.startswith("Q(")
    return name in _FUNCTIONS - {"Q"} and public and (name != "C" or of_column)
