"""Checks of a formula's algebra of terms, in which x * x is x and a - b is a.

That algebra is formulaic's and R's. Where it would silently drop what a reader of the formula
expects to be there, the formula is refused.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from bayesridge.errors import InputError

MAX_TERMS = 2000
# The products that an expansion may form before it drops the repeated ones.
_MOST_PRODUCTS = 50_000
_POWERS = ("^", "**")


class _Part(NamedTuple):
    """The factors and the numbers in a part of a formula, and how many products it forms."""

    factors: frozenset[str]
    numbers: frozenset[str]
    products: float


class _Operation(NamedTuple):
    symbol: str
    operands: list[_Part]


def check_expansion(text: str) -> None:
    """Refuse a formula that has group terms, or would take too long to expand."""
    from formulaic.parser import DefaultFormulaParser

    if any(token.token == "|" for token in DefaultFormulaParser().get_tokens(text)):
        raise InputError(
            "A formula here has no random effects such as (1 | group). Fit the group as a "
            "category, with + group, or fit the model with Bambi and judge it with agreement."
        )
    for _, whole in _operations(text):
        if whole.products > _MOST_PRODUCTS:
            raise too_many_terms()


def too_many_terms() -> InputError:
    return InputError(
        f"The formula has more terms than the limit of {MAX_TERMS:,}, or multiplies out to more "
        f"than {_MOST_PRODUCTS:,} products. Keep the low-order interactions, as in (a + b + c)**2."
    )


def check_nothing_vanishes(text: str, kept: set[str], written: Callable[[str], str]) -> None:
    """Refuse a formula whose algebra would drop a power, a difference or a factor not ``kept``."""
    for (symbol, operands), whole in _operations(text):
        first, last = operands[0].factors, operands[-1].factors
        if _has_arithmetic(symbol, operands):
            raise InputError(
                "In a formula a number only adds or removes the intercept, as in + 1 or - 1. Put "
                "arithmetic in I, as in I(age - 50)."
            )
        if symbol in _POWERS and operands[0].products == 1:
            name = " * ".join(map(written, sorted(first)))
            raise InputError(
                f"In a formula a power of {name} is just {name}. Write I({name}**2), or "
                f"poly({name}, 2)."
            )
        if symbol in ("*", ":") and first & last and (len(first) == 1 or len(last) == 1):
            name = written(min(first & last))
            raise InputError(
                f"In a formula {name} times itself is just {name}. Write I({name}**2)."
            )
        if symbol == "~" and len(first) > 1:
            raise InputError(
                "The left side must be one target. Put arithmetic in I, as in I(after - before)."
            )
        if symbol == "~" and whole.factors - kept:
            name = written(min(whole.factors - kept))
            raise InputError(
                f"In a formula, - takes a term away, so {name} would play no part. For a "
                f"difference write I(a - {name}), or else leave it out."
            )


def _has_arithmetic(symbol: str, operands: list[_Part]) -> bool:
    """Return whether a number stands where it cannot mean the intercept, as in (x - 1) * g."""
    if symbol == "~":
        return bool(operands[0].numbers or operands[-1].numbers - {"0", "1"})
    terms = operands[:1] if symbol in _POWERS else operands
    return symbol not in ("+", "-") and any(term.numbers for term in terms)


def _operations(text: str) -> Iterator[tuple[_Operation, _Part]]:
    """Yield each operation of a formula, from the inside out, and its result."""
    from formulaic.parser import DefaultFormulaParser

    # A long sum is nested too deeply for recursion.
    nodes = [DefaultFormulaParser().get_ast(text)]
    for node in nodes:
        nodes += getattr(node, "args", [])
    parts: dict[int, _Part] = {}
    for node in reversed(nodes):
        if not hasattr(node, "args"):
            token, nothing = frozenset([node.token]), frozenset[str]()
            if node.kind.value == "value":
                parts[id(node)] = _Part(factors=nothing, numbers=token, products=1.0)
            else:
                parts[id(node)] = _Part(factors=token, numbers=nothing, products=1.0)
            continue
        operands = [parts[id(operand)] for operand in node.args]
        factors = frozenset().union(*(operand.factors for operand in operands))
        terms = operands[:1] if node.operator.symbol in _POWERS else operands
        numbers = frozenset().union(*(operand.numbers for operand in terms))
        products = _products(node, [part.products for part in operands])
        parts[id(node)] = _Part(factors, numbers, products)
        if operands:
            yield _Operation(node.operator.symbol, operands), parts[id(node)]


def _products(node: Any, counts: list[float]) -> float:
    match node.operator.symbol, counts:
        case ":", [left, right]:
            return left * right
        case "*", [left, right]:
            return left + right + left * right
        case "^" | "**", [base, _]:
            power = getattr(node.args[1], "token", "")
            # Even a single term is repeated this often before the copies are dropped.
            return float(max(base, 2) ** min(int(power), 20)) if power.isdecimal() else base
    return sum(counts)
