"""What a formula may say. Only this syntax is ever evaluated, so a saved fit stays data."""

import ast
import re
import unicodedata
from collections.abc import Iterator, Mapping
from functools import lru_cache
from keyword import iskeyword
from typing import Any, NamedTuple

from bayesridge.errors import InputError
from bayesridge.tables.encode.formula_terms import check_expansion
from bayesridge.tables.names import distinct_names

#: NumPy's functions that a formula may call, with or without ``np.``.
MATHS = ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos", "minimum", "maximum")
_CODINGS = ("treatment", "sum", "helmert", "diff", "poly")
_OF_FORMULAIC = ("C", "I", "Q", "poly", "bs", "cr", "center", "scale", "standardize", "Treatment")
_FUNCTIONS = {
    *MATHS,
    *_OF_FORMULAIC,
    "offset",
    *(f"np.{k}" for k in MATHS),
    *(f"contr.{k}" for k in _CODINGS),
}
_OPERATORS = (
    *(ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.Mod, ast.BitAnd, ast.BitOr, ast.USub),
    *(ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE),
)
# Quoted text is matched too, so that a backtick or a name inside it is passed over.
_TEXT = r"""'(?:\\.|[^'])*'|"(?:\\.|[^"])*\""""


class Side(NamedTuple):
    """One side of a formula, with each name that it reads and whether ``C`` is applied to it."""

    terms: Any
    variables: dict[str, bool]


class Parsed(NamedTuple):
    """A formula in whose ``text`` and terms an identifier stands for each name in backticks.

    ``aliases`` has the name behind each of those identifiers.
    """

    left: Side
    right: Side
    text: str
    aliases: Mapping[str, str]

    def written(self, factor: Any) -> str:
        """Return a factor with the user's own names."""
        if factor.eval_method.value != "python":
            return str(self.aliases.get(factor.expr, factor.expr))
        return self.with_names(factor.expr)

    def with_names(self, code: str) -> str:
        """Return a piece of the formula with the user's own names, in their backticks."""
        return renamed(code, {alias: f"`{name}`" for alias, name in self.aliases.items()})

    @property
    def plain_target(self) -> str | None:
        """The column that is the whole left side, if there is one."""
        factor, *others = self.left.terms[0].factors
        return self.written(factor) if factor.eval_method.value == "lookup" and not others else None


@lru_cache(maxsize=16)
def parse(text: str) -> Parsed:
    """Return a formula that holds only allowed syntax. Nothing is evaluated."""
    from formulaic import Formula, SimpleFormula

    aliased, aliases = _with_aliases(text)
    try:
        check_expansion(aliased)
        whole = Formula(aliased)
    except InputError:
        raise
    except Exception as error:  # formulaic and Python's own parser raise many kinds
        cause = str(error).partition("\n")[0]
        cause = "List the columns in the place of the dot." if "`.`" in cause else cause
        raise InputError(f"The formula {text!r} cannot be read. {cause}") from None
    sides = getattr(whole, "lhs", None), getattr(whole, "rhs", None)
    if not all(isinstance(side, SimpleFormula) for side in sides) or len(whole.lhs) != 1:
        raise InputError(
            f"The formula {text!r} must have one target and one list of terms, as in "
            "'log(y) ~ a * b'."
        )
    left, right = (Side(side, _variables(side, aliases)) for side in sides)
    return Parsed(left, right, aliased, aliases)


def is_offset(factor: Any) -> bool:
    """Return whether a factor is a call of ``offset``."""
    if factor.eval_method.value != "python":
        return False
    call = ast.parse(factor.expr, mode="eval").body
    return isinstance(call, ast.Call) and ast.unparse(call.func) == "offset"


def identifier(name: str) -> str:
    """Return a name with an underscore for each character that Python would not take in one."""
    letters = unicodedata.normalize("NFKC", name)
    plain = "".join(letter if f"_{letter}".isidentifier() else "_" for letter in letters)
    return plain if plain.isidentifier() and not iskeyword(plain) else f"_{plain}"


def renamed(code: str, names: Mapping[str, str]) -> str:
    """Return code with other spellings of some identifiers."""
    return re.sub(rf"{_TEXT}|[^\s!-/:-@\[-^`{{-~]+", lambda it: names.get(it[0], it[0]), code)


def _with_aliases(text: str) -> tuple[str, dict[str, str]]:
    """Return the text with a distinct identifier for each name in backticks, and those names."""
    quoted = re.compile(rf"{_TEXT}|`([^`]*)`")
    names = list(dict.fromkeys(filter(None, quoted.findall(text))))
    bare = re.findall(r"\w+", unicodedata.normalize("NFKC", quoted.sub(" ", text)))
    aliases = dict(zip(names, distinct_names(list(map(identifier, names)), bare), strict=True))
    aliased = quoted.sub(lambda found: f" {aliases[found[1]]} " if found[1] else found[0], text)
    return aliased, {alias: name for name, alias in aliases.items()}


def names_in(expression: ast.expr) -> list[str]:
    """Return the names that an allowed expression reads."""
    return [name for name, _ in _names(expression, argument=True)]


def _variables(terms: Any, aliases: Mapping[str, str]) -> dict[str, bool]:
    found: dict[str, bool] = {}
    for factor in (factor for term in terms for factor in term.factors):
        read = [(factor.expr, False)] if factor.eval_method.value == "lookup" else []
        if factor.eval_method.value == "python":
            read = list(_names(ast.parse(factor.expr, mode="eval").body))
        for alias, coded in read:
            name = aliases.get(alias, alias)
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
