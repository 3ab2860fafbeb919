"""`lanes.py` for a CUDA card, where a number is one double and 16 threads make up a tile.

The operations, `exp` and `log` among them, are the CPU's own: `_Builder` takes the instructions
that `vector_math` emits for a vector, and emits them for one lane.
"""

import operator
from collections.abc import Callable
from functools import partialmethod
from typing import Any

from llvmlite import ir
from numba.cpython.unsafe.tuple import tuple_setitem
from numba_cuda_mlir import cuda, extending, models, types
from numba_cuda_mlir._mlir.dialects import arith, memref, nvvm
from numba_cuda_mlir._mlir.extras import types as mlir
from numba_cuda_mlir.lowering_utilities import RangeObject

from .. import lanes
from ..compiler import SHARED
from ..vector_math import LANES, VECTOR, Instructions


class _Number(types.Type):  # type: ignore[misc]
    def __init__(self, space: str) -> None:
        self.space = space
        super().__init__(f"lane({space})")


class _View(types.Type):  # type: ignore[misc]
    def __init__(self, array: Any, space: str) -> None:
        self.array, self.number = array, _Number(space)
        super().__init__(f"lane_view({array}, {space})")


_PLAIN = _Number("linear")
extending.register_model(_Number)(lambda all, kind: models.PrimitiveModel(all, kind, mlir.f64()))
extending.register_model(_View)(
    lambda all, kind: models.PrimitiveModel(all, kind, all.lookup(kind.array).get_value_type())
)


class _Builder:
    """As much of llvmlite's `IRBuilder` as `Instructions` uses."""

    def _emit(self, operation: Any, *operands: Any, flags: Any = ()) -> Any:
        return operation(*map(_scalar, operands))

    fadd, fsub = partialmethod(_emit, arith.addf), partialmethod(_emit, arith.subf)
    fmul, fneg = partialmethod(_emit, arith.mulf), partialmethod(_emit, arith.negf)
    add, sub = partialmethod(_emit, arith.addi), partialmethod(_emit, arith.subi)
    shl, ashr = partialmethod(_emit, arith.shli), partialmethod(_emit, arith.shrsi)
    select = partialmethod(_emit, arith.select)

    def fdiv(self, a: Any, b: Any, flags: Any) -> Any:
        """By the reciprocal, which can then move out of a loop as it does on the CPU."""
        return self.fmul(a, arith.divf(_double(1.0), _scalar(b)))

    def fcmp_ordered(self, sign: str, a: Any, b: Any) -> Any:
        predicate = {"<": arith.CmpFPredicate.OLT, "==": arith.CmpFPredicate.OEQ}[sign]
        return arith.cmpf(predicate, _scalar(a), _scalar(b))

    def bitcast(self, x: Any, kind: Any) -> Any:
        return arith.bitcast(mlir.f64() if kind == VECTOR else mlir.i64(), _scalar(x))


_EMIT = Instructions(_Builder())


def _scalar(x: Any) -> Any:
    if not isinstance(x, ir.Constant):
        return x
    return (_double if x.type == VECTOR else _whole)(x.constant[0].constant)


def _double(x: float) -> Any:
    return arith.constant(mlir.f64(), x)


def _whole(n: int) -> Any:
    return arith.constant(mlir.i64(), n)


def _index(i: int) -> Any:
    return arith.constant(mlir.index(), i)


def _thread() -> Any:
    first = arith.muli(nvvm.read_ptx_sreg_ctaid_x(), nvvm.read_ptx_sreg_ntid_x())
    return arith.extui(mlir.i64(), arith.addi(first, nvvm.read_ptx_sreg_tid_x()))


class _Call:
    """The arguments of a call that is being compiled."""

    def __init__(self, builder: Any, arguments: list[Any]) -> None:
        self.builder, self.arguments = builder, arguments

    def kind(self, n: int) -> Any:
        return self.builder.get_numba_type(self.arguments[n].name)

    def value(self, n: int) -> Any:
        given = self.arguments[n]
        return given if isinstance(given, int | tuple) else self.builder.load_var(given)

    def number(self, n: int) -> Any:
        """A Python number among the arguments becomes a double."""
        is_python = isinstance(self.kind(n), types.Number)
        return self.builder.mlir_convert(self.value(n), mlir.f64()) if is_python else self.value(n)

    def place(self, *indices: Any) -> list[Any]:
        """This thread's element of the view that is the first argument.

        The last axis has a place for each lane, or if the array is private for each thread.
        """
        thread = arith.index_cast(mlir.index(), _thread())
        width = memref.dim(self.value(0), _index(len(indices)))
        lane = arith.andi(thread, arith.subi(width, _index(1)))  # every width is a power of 2
        cast = self.builder.mlir_convert
        return [
            *(_index(i) if isinstance(i, int) else cast(i, mlir.index()) for i in indices),
            lane,
        ]

    def element(self) -> list[Any]:
        """The `place` that the second argument names."""
        index = self.value(1)
        return self.place(*index) if isinstance(index, tuple) else self.place(index)

    def load(self, *indices: Any) -> Any:
        return memref.load(self.value(0), self.place(*indices))


def _teach(
    function: Any, typer: Callable[..., Any], emit: Callable[[_Call], Any], *patterns: Any
) -> None:
    """`typer` gives the type of `function`'s result, and `emit` its value."""

    def lower(builder: Any, target: Any, arguments: list[Any], keywords: Any) -> None:
        result = emit(_Call(builder, arguments))
        if target is not None:
            builder.store_var(target, result)

    extending.type_callable(function)(lambda context: typer)
    for pattern in patterns or [(types.VarArg(types.Any),)]:
        extending.lower_builtin(function, *pattern)(lower)


def _literal(kind: Any) -> Any:
    return kind.literal_value if isinstance(kind, types.Literal) else None


def _view(array: Any, space: Any = None) -> Any:
    name = "linear" if space is None else _literal(space)
    return name and _View(array, name)


def _column(call: _Call) -> Any:
    given, length = _literal(call.kind(2)), _literal(call.kind(3))
    return tuple(call.load(c, call.value(1)) if c < given else _double(1.0) for c in range(length))


def _replaced(call: _Call) -> Any:
    index = call.builder.mlir_convert(call.value(1), mlir.index())
    return tuple(
        arith.select(arith.cmpi(arith.CmpIPredicate.eq, index, _index(m)), call.value(2), old)
        for m, old in enumerate(call.value(0))
    )


def _from_log(call: _Call) -> Any:
    is_linear = _literal(call.kind(1)) == "linear"
    return lanes.bounded_exp(_EMIT, call.value(0)) if is_linear else call.value(0)


def _local(call: _Call) -> Any:
    if not (length := _literal(call.kind(1))):
        return call.value(0)
    with call.builder.alloca_insertion_point():
        room = memref.alloca(mlir.memref(length, 1, mlir.f64()), [], [])
    return memref.cast(call.value(0).type, room)


def _dealt(call: _Call) -> Any:
    """Each 16 threads are a team, and the teams take turns."""
    threads = arith.muli(nvvm.read_ptx_sreg_nctaid_x(), nvvm.read_ptx_sreg_ntid_x())
    team = arith.divui(_thread(), _whole(LANES))
    teams = arith.divui(arith.extui(mlir.i64(), threads), _whole(LANES))
    return RangeObject(call.builder, team, call.value(0), teams, signed=True)


def _places(call: _Call) -> Any:
    after = arith.addi(_thread(), _whole(1))
    return RangeObject(call.builder, _thread(), after, _whole(1), signed=True)


_teach(lanes.places, lambda: types.RangeType(types.int64), _places)
_teach(lanes.dealt, lambda count: types.RangeType(types.int64), _dealt)
_teach(lanes.local, lambda spare, length: None if _literal(length) is None else spare, _local)
_teach(lanes.lanes, _view, lambda call: call.value(0))
_teach(lanes.every_lane, lambda x: _PLAIN, lambda call: call.number(0))
_teach(lanes.any_lane, lambda mask: mask, lambda call: call.value(0))
_teach(lanes.from_log, lambda x, space: _literal(space) and _Number(_literal(space)), _from_log)
_teach(tuple_setitem, lambda old, index, x: old, _replaced)
_teach(
    lanes.row,
    lambda view, index, n: _literal(n) and types.UniTuple(view.number, _literal(n)),
    lambda call: tuple(call.load(call.value(1), m) for m in range(_literal(call.kind(2)))),
)
_teach(
    lanes.column,
    lambda view, index, given, n: _literal(n) and types.UniTuple(view.number, _literal(n)),
    _column,
)
_teach(
    operator.getitem,
    lambda view, index: view.number if isinstance(view, _View) else None,
    lambda call: memref.load(call.value(0), call.element()),
    (_View, types.Any),
)
_teach(
    operator.setitem,
    lambda view, index, x: types.none if isinstance(view, _View) and x == view.number else None,
    lambda call: memref.store(call.value(2), call.value(0), call.element()),
    (_View, types.Any, _Number),
)


def _length(builder: Any, target: Any, arguments: list[Any], keywords: Any) -> None:
    """In version 0.6.1 the compiler's own `len` gives an array's size, over all its axes."""
    extent = memref.dim(builder.load_var(arguments[0]), _index(0))
    builder.store_var(target, arith.index_cast(mlir.i64(), extent))


extending.lower_builtin(len, types.Array)(_length)


def _operation(function: Any, arity: int, result: Any, meanings: dict[str, Any]) -> None:
    def space_of(*kinds: Any) -> Any:
        spaces = {kind.space for kind in kinds if isinstance(kind, _Number)}
        return spaces.pop() if len(spaces) == 1 else None

    def typer(*kinds: Any) -> Any:
        if (space := space_of(*kinds)) not in meanings:
            return None
        if result is None:
            return _Number(space)
        return _Number(result.space) if hasattr(result, "space") else types.boolean

    def emit(call: _Call) -> Any:
        meaning = meanings[space_of(*map(call.kind, range(arity)))]
        return meaning(_EMIT, *map(call.number, range(arity)))

    typers = lambda a: typer(a), lambda a, b: typer(a, b), lambda a, b, c: typer(a, b, c)
    operands = [(_Number, _Number), (_Number, types.Number), (types.Number, _Number)]
    patterns = [(_Number,)], operands, [(types.Boolean, *pair) for pair in operands]
    _teach(function, typers[arity - 1], emit, *patterns[arity - 1])


def _share(function: Callable[..., Any]) -> None:
    """An overload is compiled afresh at each call, with all that it calls, and a device function
    only once. But that cannot return a tuple of one, as a family's formula may."""
    body = function
    if function.__module__.startswith(lanes.__package__):
        once = cuda.jit(function, device=True, inline="never", annotations_as_signatures=False)
        body = lambda *arguments: once(*arguments)  # noqa: E731
    overload = extending.overload(function, strict=False, typing_registry=extending.typing_registry)
    overload(lambda *arguments: body)


_taught: set[Any] = {lanes.dealt, lanes.places}


def catch_up() -> None:
    """Teach the compiler the operations and `shared` functions that have been defined so far."""
    for function, arity, result, meanings in lanes.OPERATIONS:
        if function not in _taught:
            _taught.add(function)
            _operation(function, arity, result, meanings)
    for function in set(SHARED) - _taught:
        _taught.add(function)
        _share(function)
    extending.refresh_registries()
