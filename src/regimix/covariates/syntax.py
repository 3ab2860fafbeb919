"""What a formula may say.

formulaic hands a term such as `log(x)` to Python's `eval`, and a saved fit holds formulas. So
every formula is checked against a closed list before any of it is evaluated.
"""

import ast
import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

_MATHS = (
    "abs arctan arctan2 ceil clip cos exp expm1 floor log log10 log1p log2 maximum minimum mod "
    "round sign sin sqrt square tan tanh where"
)
MATHS = {name: getattr(np, name) for name in _MATHS.split()} | {"pi": np.pi}
_TRANSFORMS = "C I bs cc center cr lag poly scale standardize"
_CONTRASTS = "Sum Treatment contr.helmert contr.poly contr.sum contr.treatment"
_CALLED = {*_TRANSFORMS.split(), *_CONTRASTS.split(), *MATHS, *(f"np.{name}" for name in MATHS)}
_CONSTANTS = {"pi", "np.pi", *_CONTRASTS.split()}
_PLAIN = (
    *(ast.BinOp, ast.UnaryOp, ast.Compare, ast.List, ast.Tuple, ast.Load),
    *(ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow, ast.BitAnd, ast.BitOr),
    *(ast.UAdd, ast.USub, ast.Invert, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE),
)
_LONGEST = 10_000
MOST_TERMS = 200
_MOST_PRODUCTS = 50_000  # that formulaic may list on the way, at some 20 microseconds each


class Input(NamedTuple):
    """A column, as it was `lag` steps earlier."""

    name: str
    lag: int = 0

    @property
    def term(self) -> str:
        """As a formula writes it."""
        steps = f", {self.lag}" * (self.lag != 1)
        return f"lag({self.name}{steps})" if self.lag else self.name

    def __str__(self) -> str:
        return self.term if self.lag else f'"{self.name}"'


class Parsed(NamedTuple):
    formula: Any  # formulaic's
    factors: dict[str, list[Input]]  # what each one reads

    @property
    def inputs(self) -> list[Input]:
        return list(dict.fromkeys(one for inputs in self.factors.values() for one in inputs))


def parsed(text: Any) -> Parsed:
    if not isinstance(text, str) or len(text) > _LONGEST:
        raise ValueError(f'A formula is a line of text such as "~ x + z", not {text!r:.60}.')
    return _parsed(text)


@lru_cache(maxsize=64)
def _parsed(text: str) -> Parsed:
    from formulaic import Formula, SimpleFormula
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser
    from formulaic.parser.algos.sanitize_tokens import sanitize_tokens
    from formulaic.parser.algos.tokenize import tokenize

    whole = "~ " + text.strip().removeprefix("~")
    try:
        # Even parsing runs some code, such as any left of a tilde, so the tokens come first.
        for token in sanitize_tokens(tokenize(whole)):
            if token.kind is token.Kind.PYTHON:
                _checked(token.token)
        if _products(DefaultFormulaParser().get_ast(whole)) > _MOST_PRODUCTS:
            raise ValueError(f'"{text}" has over {MOST_TERMS} terms. Use fewer interactions.')
        formula = Formula(whole)
        if not isinstance(formula, SimpleFormula) or not len(formula):
            raise SyntaxError("it has no terms, or several parts")
        factors = (factor for term in formula for factor in term.factors)
        return Parsed(formula, {factor.expr: _factor_inputs(factor) for factor in factors})
    except (FormulaicError, SyntaxError, RecursionError, IndexError) as error:
        reason = str(error).splitlines()[0].split(". ")[0].rstrip(".")
        raise ValueError(
            f'The formula "{text}" cannot be read: {reason}. Write one right-hand side, as in '
            '"~ x + log(z)", with backticks around a name that has spaces or signs.'
        ) from None


def _products(node: Any) -> int:
    """A bound on the terms that formulaic's tree expands to, before repeats are dropped."""
    if not hasattr(node, "args"):
        return 1
    counts = [_products(part) for part in node.args]
    if node.operator.symbol in ("**", "^") and str(node.args[1]).isdecimal():
        power = min(int(str(node.args[1])), _MOST_PRODUCTS)
        return max(int(counts[0] ** min(power, 64)), power)
    if node.operator.symbol == ":":
        return math.prod(counts)
    return sum(counts) + math.prod(counts) * (node.operator.symbol == "*")


def _factor_inputs(factor: Any) -> list[Input]:
    if factor.eval_method.value == "python":
        if not (inputs := _checked(factor.expr)):
            hint = " There pi is the number, so rename a column of that name." * (
                "pi" in factor.expr
            )
            raise ValueError(f"{factor.expr} reads no column. Leave it out of the formula.{hint}")
        return inputs
    return [Input(factor.expr)] * (factor.eval_method.value == "lookup")


def _checked(code: str) -> list[Input]:
    from formulaic.utils.code import sanitize_variable_names

    aliases: dict[str, str] = {}
    tree = ast.parse(sanitize_variable_names(code, {}, aliases), mode="eval")
    return [Input(aliases.get(name, name), lag) for name, lag in _inputs(tree.body)]


def _inputs(node: ast.AST) -> list[Input]:
    """The columns that an expression reads. Refuses whatever is not on the lists."""
    match node:
        case ast.Name() | ast.Attribute() if ast.unparse(node) in _CONSTANTS:
            return []
        case ast.Name(name) if not name.startswith("__"):
            return [Input(name)]
        case ast.Constant(int() | float() | None):
            return []
        # formulaic pastes text back into code, between double quotes.
        case ast.Constant(str(text)) if not {*text} & {*"\"'\\`"}:
            return []
        case ast.Call(ast.Name("lag"), arguments, keywords):
            return [_lagged(arguments, keywords)]
        case ast.Call(function, arguments, keywords) if ast.unparse(function) in _CALLED:
            if all(word.arg and not word.arg.startswith("_") for word in keywords):
                parts = [*arguments, *(word.value for word in keywords)]
                if ast.unparse(function) == "poly":
                    _require_low_degree(parts)
                return [one for part in parts for one in _inputs(part)]
        case _ if isinstance(node, _PLAIN):
            inputs = [one for part in ast.iter_child_nodes(node) for one in _inputs(part)]
            if inputs or not isinstance(getattr(node, "op", None), ast.Pow):  # 9**9**9 never ends
                return inputs
    raise ValueError(
        f"A formula cannot hold {ast.unparse(node) or 'that operator':.80}. It may use columns, "
        f"numbers, arithmetic, comparisons and these functions: {_TRANSFORMS} {_MATHS}. "
        "Work out anything else as a column first."
    )


def _require_low_degree(arguments: list[ast.expr]) -> None:
    if any(text.isdecimal() and int(text) > MOST_TERMS for text in map(ast.unparse, arguments)):
        raise ValueError(f"A formula may have up to {MOST_TERMS} terms. Give poly a lower degree.")


def _lagged(arguments: list[ast.expr], keywords: list[ast.keyword]) -> Input:
    match arguments, keywords:
        case [ast.Name(name)], []:
            return Input(name, 1)
        case [ast.Name(name), steps], [] if ast.unparse(steps).removeprefix("-").isdecimal():
            if abs(int(ast.unparse(steps))) > _LONGEST:
                raise ValueError(f"A lag may be up to {_LONGEST:,} steps. Make a column instead.")
            return Input(name, int(ast.unparse(steps)))
    raise ValueError("lag takes a column and a whole number of steps, as in log(lag(x, 2)).")
