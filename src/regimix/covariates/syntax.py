"""Read a formula's text. formulaic is slow to load, so a plain sum of columns goes without it."""

import math
import re
from functools import lru_cache
from typing import Any, NamedTuple

from .expressions import LONGEST_LAG, MOST_TERMS, Factor, Input, checked

INTERCEPT = "Intercept"
_LONGEST = 10_000  # characters
_MOST_PRODUCTS = 50_000  # that formulaic may list on the way, at some 20 microseconds each
_BARE = re.compile(r" *(?:([A-Za-z]\w*)|lag\(([A-Za-z]\w*)(?:, ?(-?[1-9]\d*))?\)) *", re.ASCII)


class Parsed(NamedTuple):
    factors: dict[str, Factor]
    terms: dict[str, list[str]]  # each one's factors
    is_plain: bool  # whether it is a sum of columns and their lags

    @property
    def inputs(self) -> list[Input]:
        return list(dict.fromkeys(one for factor in self.factors.values() for one in factor.inputs))


def parsed(text: Any) -> Parsed:
    if not isinstance(text, str) or len(text) > _LONGEST:
        raise ValueError(f'A formula is a line of text such as "~ x + z", not {text!r:.60}.')
    return _parsed(text)


def require_few(text: str, n_terms: int) -> None:
    if n_terms > MOST_TERMS:
        raise ValueError(
            f'"{text:.200}" has over {MOST_TERMS} terms. Use fewer interactions, levels or knots.'
        )


@lru_cache(maxsize=64)
def expanded(text: str) -> Any:
    """As formulaic holds it."""
    from formulaic import Formula, SimpleFormula
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser
    from formulaic.parser.algos.sanitize_tokens import sanitize_tokens
    from formulaic.parser.algos.tokenize import tokenize

    whole = "~ " + _right_side(text)
    try:
        # Even parsing runs some code, such as any left of a tilde, so the tokens come first.
        for token in sanitize_tokens(tokenize(whole)):
            if token.kind is token.Kind.PYTHON:
                checked(token.token)
        if (count := _products(DefaultFormulaParser().get_ast(whole))) > _MOST_PRODUCTS:
            require_few(text, count)
        formula = Formula(whole)
        if not isinstance(formula, SimpleFormula) or not len(formula):
            raise SyntaxError("it has no terms, or several parts")
    except (FormulaicError, SyntaxError, RecursionError, IndexError) as error:
        reason = str(error).splitlines()[0].split(". ")[0].rstrip(".")
        raise ValueError(
            f'The formula "{text}" cannot be read: {reason}. Write one right-hand side, as in '
            '"~ x + log(z)", with backticks around a name that has spaces or signs.'
        ) from None
    return formula


@lru_cache(maxsize=64)
def _parsed(text: str) -> Parsed:
    bare = [one for one in map(_bare, _right_side(text).split("+")) if one]
    if is_plain := len(bare) == text.count("+") + 1:
        factors = {one.term: Factor([one]) for one in bare}
        terms = {name: [name] for name in factors}
    else:
        terms = {str(term): [factor.expr for factor in term.factors] for term in expanded(text)}
        found = {factor.expr: factor for term in expanded(text) for factor in term.factors}
        factors = {name: _factor(factor) for name, factor in found.items()}
    require_few(text, sum(math.prod(factors[f].width for f in own) for own in terms.values()))
    return Parsed(factors, terms, is_plain)


def _right_side(text: str) -> str:
    return text.strip().removeprefix("~")


def _bare(term: str) -> Input | None:
    """A column or a lag, if formulaic would give its term the name that we do."""
    if not (found := _BARE.fullmatch(term)) or found[1] == INTERCEPT or found[3] == "1":
        return None
    one = Input(found[1]) if found[1] else Input(found[2], int(found[3] or 1))
    return one if abs(one.lag) <= LONGEST_LAG else None


def _products(node: Any) -> int:
    """A bound on the terms that formulaic's tree expands to, before repeats are dropped."""
    if not hasattr(node, "args"):
        return 1
    counts = [_products(part) for part in node.args]
    if node.operator.symbol in ("**", "^"):
        if not str(node.args[1]).isdecimal():
            raise SyntaxError("a power of terms must be a whole number")
        power = min(int(str(node.args[1])), _MOST_PRODUCTS)
        return max(int(counts[0] ** min(power, 64)), power)
    if node.operator.symbol == ":":
        return math.prod(counts)
    return sum(counts) + math.prod(counts) * (node.operator.symbol == "*")


def _factor(factor: Any) -> Factor:
    if factor.eval_method.value != "python":
        return Factor([Input(factor.expr)] * (factor.eval_method.value == "lookup"))
    if not (found := checked(factor.expr)).inputs:
        hint = " There pi is the number, so rename a column of that name." * ("pi" in factor.expr)
        raise ValueError(f"{factor.expr} reads no column. Leave it out of the formula.{hint}")
    return found
