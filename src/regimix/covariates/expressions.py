"""What a factor such as `log(x)` may say.

formulaic hands it to Python's `eval`, and a saved fit holds formulas. So each is first checked
against a closed list, which also leaves it no way to ask for vast memory or time.
"""

import ast
import math
from collections.abc import Iterator
from typing import NamedTuple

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
    *(ast.BinOp, ast.UnaryOp, ast.Compare),
    *(ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow, ast.BitAnd, ast.BitOr),
    *(ast.UAdd, ast.USub, ast.Invert, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE),
)
_CURVES = {"poly": ["degree"], "bs": ["df", "knots", "degree"], "cc": ["df", "knots"]}
_CURVES["cr"] = _CURVES["cc"]  # the arguments that follow the column, and set the number of terms
_WITH_OPTIONS = {*_TRANSFORMS.split(), *_CONTRASTS.split()} - {"I"}
LONGEST_LAG = 10_000
MOST_TERMS = 200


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


class Factor(NamedTuple):
    inputs: list[Input]
    operands: frozenset[str] = frozenset()  # the columns that it multiplies
    width: int = 1  # the terms that it gives, as far as its text shows


def checked(code: str) -> Factor:
    from formulaic.utils.code import sanitize_variable_names

    aliases: dict[str, str] = {}
    tree = ast.parse(sanitize_variable_names(code, {}, aliases), mode="eval").body
    inputs = [Input(aliases.get(name, name), lag) for name, lag in _inputs(tree)]
    operands = (node.id for node in _operands(tree) if isinstance(node, ast.Name))
    if any(_is_text(node) for node in _operands(tree)):
        raise ValueError(f"{code:.80} does arithmetic on a label. Compare it, as in I(x == 'a').")
    curves = [node for node in ast.walk(tree) if _is_curve(node)] or [tree]
    if curves[1:] or len(_inputs(curves[0])) < len(inputs):  # they could broadcast to rows x rows
        raise ValueError(f"In {code:.80}, a curve is part of an expression. Let it stand alone.")
    named = frozenset(aliases.get(name, name) for name in operands)
    return Factor(inputs, named, _width(curves[0]))


def _inputs(node: ast.AST, is_option: bool = False) -> list[Input]:
    """The columns that an expression reads. Refuses whatever is not on the lists."""
    match node:
        case ast.Name() | ast.Attribute() if ast.unparse(node) in _CONSTANTS:
            return []
        case ast.Name(name) if not name.startswith("__"):
            return [Input(name)]
        case ast.Constant(int() | float()) if _is_modest(node):
            return []
        # formulaic pastes text back into code, between double quotes.
        case ast.Constant(str(text)) if not {*text} & {*"\"'\\`"}:
            return []
        case ast.Constant(None) if is_option:
            return []
        case ast.List(items) | ast.Tuple(items) if is_option:
            if not any(_inputs(item, is_option) for item in items):
                return []
        case ast.Call(ast.Name("lag"), arguments, keywords):
            return [_lagged(arguments, keywords)]
        case ast.Call(function, arguments, keywords) if ast.unparse(function) in _CALLED:
            if all(word.arg and not word.arg.startswith("_") for word in keywords):
                parts = [*arguments, *(word.value for word in keywords)]
                if ast.unparse(function).endswith("clip"):  # None is no bound
                    parts = [part for part in parts if ast.unparse(part) != "None"]
                options = ast.unparse(function) in _WITH_OPTIONS
                return [one for part in parts for one in _inputs(part, options)]
        case _ if isinstance(node, _PLAIN):
            inputs = [one for part in ast.iter_child_nodes(node) for one in _inputs(part)]
            if inputs or _is_modest(node):
                return inputs
    raise ValueError(
        f"A formula cannot hold {ast.unparse(node) or 'that operator':.80}. It may use columns, "
        f"numbers, arithmetic, comparisons and these functions: {_TRANSFORMS} {_MATHS}. "
        "Work out anything else as a column first."
    )


def _is_modest(constant: ast.AST) -> bool:
    """Python's whole numbers grow without limit, so 9**9**9 never ends."""
    return _bound(constant) < 2**63 and not isinstance(getattr(constant, "op", None), ast.Pow)


def _bound(constant: ast.AST) -> int:
    """On any whole number that sums and products of these make."""
    numbers = (node.value for node in ast.walk(constant) if isinstance(node, ast.Constant))
    return math.prod(number + 1 for number in numbers if isinstance(number, int))


def _operands(node: ast.AST, inside: bool = False) -> Iterator[ast.AST]:
    """All that may reach * or % as it is. Those would repeat or pad a label."""
    swells = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Mod)
    inside = swells or (inside and not isinstance(node, ast.Compare))
    if inside:
        yield node
    for part in ast.iter_child_nodes(node):
        if part is not getattr(node, "func", None):
            yield from _operands(part, inside)


def _is_text(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


def _is_curve(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and ast.unparse(node.func) in _CURVES


def _width(node: ast.AST) -> int:
    if not (isinstance(node, ast.Call) and _is_curve(node)):
        return 1
    names, sizes = _CURVES[ast.unparse(node.func)], [1]
    given = dict(zip(names, node.args[1:], strict=False)) | {w.arg: w.value for w in node.keywords}
    for name in given.keys() & names:
        match given[name]:
            case ast.Constant(int(size)):
                sizes.append(size)
            case ast.BinOp() as size if not _inputs(size) and _bound(size) <= MOST_TERMS:
                sizes.append(_bound(size))
            case ast.List(knots) | ast.Tuple(knots):
                sizes.append(len(knots))
            case other if ast.unparse(other) != "None":
                raise ValueError(f"In {ast.unparse(node):.80}, write {name} out in plain numbers.")
    return max(sizes)


def _lagged(arguments: list[ast.expr], keywords: list[ast.keyword]) -> Input:
    match arguments, keywords:
        case [ast.Name(name)], []:
            return Input(name, 1)
        case [ast.Name(name), steps], [] if ast.unparse(steps).removeprefix("-").isdecimal():
            if abs(int(ast.unparse(steps))) > LONGEST_LAG:
                raise ValueError(
                    f"A lag may be up to {LONGEST_LAG:,} steps. Make a column instead."
                )
            return Input(name, int(ast.unparse(steps)))
    raise ValueError("lag takes a column and a whole number of steps, as in log(lag(x, 2)).")
