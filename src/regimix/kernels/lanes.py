"""A Numba number that holds 16 doubles, so that scalar mathematics runs on 16 lanes at once.

`lanes(array)` views an array whose last axis has length 16 as an array of such numbers. Each
number belongs to a *space*, which says what its operators mean:

    space     holds    a + b        a * b
    "linear"  p        a + b        a * b
    "log"     log p    logaddexp    a + b
    "max"     log p    max(a, b)    a + b

One recursion therefore serves as the scaled forward pass, its log-space twin and Viterbi's.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from .compiler import shared
from .vector_math import LANES, MASK, VECTOR, Instructions

Space = Literal["linear", "log", "max"]

# Logs become linear within these bounds, so that a product of a few stays a normal double
# and only an impossible event has probability 0.
FLOOR, CEILING = 1e-180, 1e100

# What `_operation` was given. `cuda/numbers.py` teaches the same to the compiler of a CUDA card.
OPERATIONS: list[tuple[Any, int, Any, dict[str, Any]]] = []


class _Number(types.Type):  # type: ignore[misc]
    def __init__(self, space: str) -> None:
        self.space = space
        super().__init__(f"lanes({space})")


class _Mask(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("lane_mask")


class _View(types.Type):  # type: ignore[misc]
    def __init__(self, array: Any, space: str) -> None:
        self.array, self.number = array, _Number(space)
        super().__init__(f"lane_view({array}, {space})")


_LINEAR = _Number("linear")
register_model(_Number)(lambda manager, kind: models.PrimitiveModel(manager, kind, VECTOR))
register_model(_Mask)(lambda manager, kind: models.PrimitiveModel(manager, kind, MASK))
register_model(_View)(
    lambda manager, kind: models.StructModel(manager, kind, [("array", kind.array)])
)


def _operation(function: Any, arity: int, result: Any = None, **meanings: Any) -> None:
    """Teach Numba `function` on lanes. `meanings` gives its instructions in each space."""
    OPERATIONS.append((function, arity, result, meanings))

    def space_of(kinds: Any) -> Any:
        spaces = {kind.space for kind in kinds if isinstance(kind, _Number)}
        return spaces.pop() if len(spaces) == 1 else None

    def result_type(*kinds: Any) -> Any:
        space = space_of(kinds)
        return (result or _Number(space)) if space in meanings else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        emit = Instructions(builder)
        operands = [
            emit.broadcast(context.cast(builder, value, kind, types.float64))
            if isinstance(kind, types.Number)
            else value
            for kind, value in zip(signature.args, values, strict=True)
        ]
        return meanings[space_of(signature.args)](emit, *operands)

    typers: dict[int, Callable[..., Any]] = {  # Numba needs a fixed number of arguments
        1: lambda a: result_type(a),
        2: lambda a, b: result_type(a, b),
        3: lambda a, b, c: result_type(a, b, c),
    }
    type_callable(function)(lambda context: typers[arity])
    patterns: dict[int, list[Any]] = {
        1: [(_Number,)],
        2: [(_Number, _Number), (_Number, types.Number), (types.Number, _Number)],
        3: [(_Mask, types.Any, types.Any)],
    }
    for pattern in patterns[arity]:
        lower_builtin(function, *pattern)(lower)


def _same(emit: Instructions, value: Any) -> Any:
    return value


def bounded_exp(emit: Instructions, x: Any) -> Any:
    value = emit.exp(emit.min(emit.max(x, math.log(FLOOR)), math.log(CEILING)))
    return emit.where(emit.equal(x, -math.inf), 0.0, value)


def _log_reciprocal(emit: Instructions, x: Any) -> Any:
    return emit.neg(emit.max(x, -1e300))


def to_linear(x: Any) -> Any:
    """The probability that `x` stands for, as a plain number."""


def reciprocal(x: Any) -> Any:
    """1 / x in x's space, kept finite so that normalising an impossible row gives 0, not NaN."""


_I = Instructions
for _function in (operator.add, operator.iadd):
    _operation(_function, 2, linear=_I.add, log=_I.logaddexp, max=_I.max)
for _function in (operator.mul, operator.imul):
    _operation(_function, 2, linear=_I.mul, log=_I.add, max=_I.add)
for _function in (operator.sub, operator.isub):
    _operation(_function, 2, linear=_I.sub)
_operation(operator.truediv, 2, linear=_I.div)
_operation(operator.neg, 1, linear=_I.neg)
_operation(operator.lt, 2, _Mask(), linear=_I.less)
_operation(operator.gt, 2, _Mask(), linear=_I.greater, max=_I.greater)
_operation(operator.eq, 2, _Mask(), linear=_I.equal)
_operation(np.maximum, 2, linear=_I.max)
_operation(np.minimum, 2, linear=_I.min)
_operation(np.where, 3, linear=_I.where, log=_I.where, max=_I.where)
_operation(np.exp, 1, linear=bounded_exp)
_operation(np.log, 1, _LINEAR, linear=_I.log, log=_same, max=_same)
_operation(to_linear, 1, _LINEAR, linear=_same, log=bounded_exp)
_operation(
    reciprocal,
    1,
    linear=lambda emit, x: emit.div(1.0, emit.max(x, 1e-300)),
    log=_log_reciprocal,
    max=_log_reciprocal,
)


def polynomial(coefficients: list[Any]) -> Callable[[Any], Any]:
    """The polynomial with these coefficients, lowest first, for lanes and for NumPy."""

    def evaluate(x: Any) -> Any:
        return (
            np.vander(np.ravel(x), len(coefficients), True).dot(coefficients).reshape(np.shape(x))
        )

    _operation(evaluate, 1, linear=lambda emit, x: emit.polynomial(x, coefficients))
    return evaluate


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def from_log(typing: Any, x: Any, space: Any) -> Any:
    """The number in `space` whose log is `x`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convert = bounded_exp if space.literal_value == "linear" else _same
        return convert(Instructions(builder), values[0])

    return _Number(space.literal_value)(x, space), lower


@intrinsic  # type: ignore[untyped-decorator]
def every_lane(typing: Any, x: Any) -> Any:
    """A plain number that is `x` in every lane."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return Instructions(builder).broadcast(values[0])

    return _LINEAR(types.float64), lower


@intrinsic  # type: ignore[untyped-decorator]
def lane_numbers(typing: Any) -> Any:
    """A plain number that is 0 in the first lane, 1 in the second, and so on."""
    return _LINEAR(), lambda *_: VECTOR([float(lane) for lane in range(LANES)])


@intrinsic  # type: ignore[untyped-decorator]
def any_lane(typing: Any, mask: Any) -> Any:
    """Whether a comparison holds in some lane."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.IntType(LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(mask), lower


@shared
def dealt(count: int) -> range:
    """The rounds of a loop that fall to this thread: all, or on a CUDA card a few."""
    return range(count)


@shared
def places() -> range:
    """This thread's places on a private array's last axis. Place p belongs to lane p % 16."""
    return range(LANES)


def lanes(array: Any, space: Space = "linear") -> Any:
    """View a C-ordered float64 array (..., 16) as an array (...) of numbers in `space`.

    A last axis of 16 w takes one more index, which counts those w numbers.
    """


@type_callable(lanes)  # type: ignore[untyped-decorator]
def _type_view(context: Any) -> Any:
    def typer(array: Any, space: Any = None) -> Any:
        known = space is None or isinstance(space, types.StringLiteral)
        if known and array.layout == "C" and array.dtype == types.float64:
            return _View(array, space.literal_value if space else "linear")

    return typer


@lower_builtin(lanes, types.Array, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
def _lower_view(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return cgutils.make_anonymous_struct(builder, values[:1])


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    view, index = signature.args[:2]
    array = context.make_array(view.array)(context, builder, builder.extract_value(values[0], 0))
    kinds, indices = [index], [values[1]]
    if isinstance(index, types.BaseTuple):
        kinds, indices = list(index), cgutils.unpack_tuple(builder, values[1])
    positions = [
        context.cast(builder, *index, types.intp) for index in zip(indices, kinds, strict=True)
    ]
    extents = cgutils.unpack_tuple(builder, array.shape)
    if len(positions) < view.array.ndim:
        positions.append(ir.IntType(64)(0))
        extents[-1] = ir.IntType(64)(LANES)
    positions[-1] = builder.mul(positions[-1], ir.IntType(64)(LANES))
    offset = ir.IntType(64)(0)
    for extent, position in zip(extents, positions, strict=True):
        offset = builder.add(builder.mul(offset, extent), position)
    first = builder.gep(array.data, [offset])
    return builder.bitcast(first, VECTOR.as_pointer())


type_callable(operator.getitem)(
    lambda context: lambda view, index: view.number if isinstance(view, _View) else None
)
type_callable(operator.setitem)(
    lambda context: (
        lambda view, index, value: (
            types.none if isinstance(view, _View) and value == view.number else None
        )
    )
)


@lower_builtin(operator.getitem, _View, types.Any)  # type: ignore[untyped-decorator]
def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_address(context, builder, signature, values), align=8)


@lower_builtin(operator.setitem, _View, types.Any, _Number)  # type: ignore[untyped-decorator]
def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    builder.store(values[2], _address(context, builder, signature, values), align=8)
    return context.get_dummy_value()


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def row(typing: Any, view: Any, index: Any, length: Any) -> Any:
    """The tuple view[index, 0], ..., view[index, length - 1], for a constant length."""
    result = types.UniTuple(view.number, length.literal_value)
    return result(view, types.intp, length), _gather(len(result), axis=1)


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def column(typing: Any, view: Any, index: Any, count: Any, length: Any) -> Any:
    """The tuple view[0, index], ..., view[count - 1, index], filled up to `length` with ones."""
    result = types.UniTuple(view.number, length.literal_value)
    return result(view, types.intp, count, length), _gather(count.literal_value, axis=0)


def _gather(count: int, axis: int) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        view, index, result = signature.args[0], values[1], signature.return_type
        element = view.number(view, types.UniTuple(types.intp, 2))
        numbers = [VECTOR([1.0] * LANES)] * len(result)
        for k in range(count):
            pair = cgutils.pack_array(builder, [index.type(k), index][:: -1 if axis else 1])
            numbers[k] = _load(context, builder, element, [values[0], pair])
        return context.make_tuple(builder, result, numbers)

    return lower


@intrinsic  # type: ignore[untyped-decorator]
def store_whole(typing: Any, out: Any, x: Any) -> Any:
    """Write a number's lanes, which hold small whole numbers, to 16 adjacent integers."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = builder.fptosi(values[1], ir.VectorType(ir.IntType(32), LANES))
        narrow = ir.VectorType(ir.IntType(out.dtype.bitwidth), LANES)
        first = context.make_array(out)(context, builder, values[0]).data
        builder.store(
            builder.trunc(whole, narrow), builder.bitcast(first, narrow.as_pointer()), align=1
        )
        return context.get_dummy_value()

    return types.none(out, x), lower


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def local(typing: Any, spare: Any, length: Any) -> Any:
    """Room for `length` numbers, which the compiler can keep in registers; `spare` if it is 0."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(spare)(context, builder, values[0])
        if n := length.literal_value:
            room = cgutils.alloca_once(builder, ir.ArrayType(VECTOR, n))
            array.data = builder.bitcast(room, array.data.type)
            array.shape = array.shape.type([n, LANES])
        return array._getvalue()

    return spare(spare, length), lower
