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


class _Part(NamedTuple):
    """The factors in a part of a formula, and how many products its expansion forms."""

    factors: frozenset[str]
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
        if symbol in ("^", "**") and operands[0].products == 1:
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
            is_number = node.kind.value == "value"
            parts[id(node)] = _Part(frozenset([] if is_number else [node.token]), products=1.0)
            continue
        operands = [parts[id(operand)] for operand in node.args]
        factors = frozenset().union(*(operand.factors for operand in operands))
        parts[id(node)] = _Part(factors, _products(node, [part.products for part in operands]))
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
