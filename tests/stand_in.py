"""A CUDA card for machines that have none.

Kernels go through the real compiler, to PTX and to a cubin for an H100. The LLVM code that it hands
to NVIDIA's back end is also compiled for this CPU, and run for one thread after another. Device
arrays are as strict as CuPy's: they never mix with NumPy's, and never turn into them unasked.
"""

import ctypes
import re
from contextlib import nullcontext
from functools import cache
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace

import llvmlite.binding as llvm
import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

# What the card's code may call. Each is in CuPy, and needs no CUDA library beyond the compiler.
FUNCTIONS = {
    *("asarray", "concatenate", "count_nonzero", "where"),
    *("empty", "empty_like", "full", "full_like", "zeros", "zeros_like"),
}
METHODS = {"all", "any", "copy", "max", "min", "repeat", "reshape", "sum", "transpose"}
traffic = SimpleNamespace(launches=0, bytes=0)
ptx = {}  # of each kernel that was launched


class DeviceArray(NDArrayOperatorsMixin):
    __module__ = "cupy"

    def __init__(self, array):
        self._array = np.asarray(array)  # even a sum stays on the device

    @property
    def __cuda_array_interface__(self):
        return self._array.__array_interface__

    def get(self):
        traffic.bytes += self._array.nbytes
        return self._array.copy()

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")

    def __array_ufunc__(self, function, method, *arguments, **options):
        assert method == "__call__"
        assert function is not np.matmul
        return _call(function, *arguments, **options)

    def __array_function__(self, function, types, arguments, options):
        assert function.__name__ in FUNCTIONS, function
        if function is np.asarray:
            return _send(*arguments, **options)
        return _call(function, *arguments, **options)

    def __getattr__(self, name):
        if name in ("dtype", "ndim", "shape", "size"):
            return getattr(self._array, name)
        if name not in METHODS:
            raise AttributeError(name)
        return lambda *arguments, **options: _call(
            getattr(self._array, name), *arguments, **options
        )

    def __getitem__(self, index):
        return DeviceArray(self._array[_bare(index)])

    def __setitem__(self, index, value):
        self._array[_bare(index)] = _bare(value)

    def __len__(self):
        return len(self._array)

    def __bool__(self):
        return bool(self._array)

    def __int__(self):
        return int(self._array)


def _bare(value):
    if isinstance(value, np.ndarray):
        raise TypeError("A NumPy array was mixed with a device array.")
    if isinstance(value, tuple | list):
        return type(value)(map(_bare, value))
    return value._array if isinstance(value, DeviceArray) else value


def _call(function, *arguments, **options):
    result = function(*_bare(arguments), **{name: _bare(x) for name, x in options.items()})
    if function in (np.empty, np.empty_like):
        result[...] = np.nan  # so that reading what no thread wrote shows
    return DeviceArray(result)


def _send(array, **options):
    if isinstance(array, DeviceArray):
        return array
    traffic.bytes += np.asarray(array).nbytes
    return DeviceArray(np.array(array, **options))


cupy = ModuleType("cupy")
cupy.__spec__ = ModuleSpec("cupy", None)
cupy.ndarray, cupy.asarray = DeviceArray, _send
cupy.empty = lambda shape: _call(np.empty, shape)
cupy.full = lambda shape, value: _call(np.full, shape, value)
card = SimpleNamespace(mem_info=(0, 1 << 30))
cupy.cuda = SimpleNamespace(
    Device=lambda: card,
    Stream=SimpleNamespace(null=nullcontext()),
    runtime=SimpleNamespace(getDeviceCount=lambda: 1),
)


def capability(as_type=str):
    return (9, 0) if as_type is tuple else "sm_90a"


def configure(kernel, geometry):
    """Stands in for `kernel[blocks, threads]`."""
    from numba_cuda_mlir.numba_cuda.typing.typeof import typeof

    def launch(*arguments):
        signature = tuple(map(typeof, arguments))
        ptx[kernel.py_func.__qualname__] = kernel.compile(signature).metadata["ptx"]
        function, registers, _ = _for_this_cpu(kernel, signature)
        words = [ctypes.c_int64(word) for argument in _bare(arguments) for word in _words(argument)]
        registers["nctaid"].value, registers["ntid"].value = geometry
        for registers["ctaid"].value in reversed(range(geometry[0])):  # no order is promised
            for registers["tid"].value in range(geometry[1]):
                function(*words)
        traffic.launches += 1

    return launch


def _words(argument):
    """An array is passed as an MLIR memref."""
    if not isinstance(argument, np.ndarray):
        return [argument]
    strides = [stride // argument.itemsize for stride in argument.strides]
    return [argument.ctypes.data, argument.ctypes.data, 0, *argument.shape, *strides]


@cache
def _for_this_cpu(kernel, signature):
    code, names = kernel.inspect_llvm(signature), ("tid", "ntid", "ctaid", "nctaid")
    name = re.search(r"define ptx_kernel void @(\w+)", code)[1]
    code = re.sub(r"^(target |@llvm\.used|!).*|ptx_kernel", "", code, flags=re.MULTILINE)
    code = re.sub(r'call i32 asm "mov.u32 \$0, %(\w+)\.x;".*', r"load i32, i32* @\1", code)
    code = re.sub(r"call i32 @llvm.nvvm.read.ptx.sreg.(\w+)\.x\(\).*", r"load i32, i32* @\1", code)
    code += "".join(f"@{register} = global i32 0\n" for register in names)
    machine = llvm.Target.from_default_triple().create_target_machine(opt=1, jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(code), machine)
    engine.finalize_object()
    registers = {n: ctypes.c_int32.from_address(engine.get_global_value_address(n)) for n in names}
    return ctypes.CFUNCTYPE(None)(engine.get_function_address(name)), registers, engine
