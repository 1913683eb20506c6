"""What Python has no words for: eight bytes at a time, prefetching, unsigned indices, atomics."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from tokwidget.kernels.jit import helper

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Flags = NDArray[np.bool_]

# `array[u(i)]` spares the test for a negative index. Cast only there: unsigned and signed
# variables do not mix well in numba.
u: Any = np.uint64
wide: Any = np.int64

HIGH_BITS = np.uint64(0x8080808080808080).astype(np.int64).item()
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15).astype(np.int64).item()


def address(context: Any, builder: Any, signature: Any, arguments: Any, entries: int) -> Any:
    """Points at some entries from a flat index on, checking both ends if bounds are checked."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    if context.enable_boundscheck and entries:
        for end in (index, builder.add(index, index.type(entries - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    return builder.gep(array.data, [index])


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    entries = 64 // signature.args[0].dtype.bitwidth
    pointer = address(context, builder, signature, arguments, entries)
    return builder.bitcast(pointer, ir.IntType(64).as_pointer())


@intrinsic
def load8(typing: Any, array: Any, index: Any) -> Any:
    """The eight bytes from `array[index]` on, as a little-endian int64."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=1)

    return types.int64(array, index), generate


@intrinsic
def store8(typing: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=1)

    return types.void(array, index, types.int64), generate


@intrinsic
def prefetch(typing: Any, array: Any, flat_index: Any) -> Any:
    """Starts to fetch an entry. An index outside the array does no harm."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = address(context, builder, signature, arguments, 0)
        pointer = builder.bitcast(pointer, cgutils.voidptr_t)
        int32 = ir.IntType(32)
        function = builder.module.declare_intrinsic(
            "llvm.prefetch",
            [pointer.type],
            ir.FunctionType(ir.VoidType(), [pointer.type, int32, int32, int32]),
        )
        for_reading, keep_cached, data = int32(0), int32(3), int32(1)
        builder.call(function, [pointer, for_reading, keep_cached, data])

    return types.void(array, flat_index), generate


@helper
def mix(value: int) -> int:
    """A hash whose low bits depend on all of `value`'s."""
    value = (value ^ (value >> 32)) * _MULTIPLIER
    return value ^ (value >> 32)


@helper
def copy_bytes(text: Bytes, start: int, end: int, out: Bytes, at: int) -> int:
    """Copies `text[start:end]` to `out[at:]`, which has 8 bytes to spare. Returns the new end."""
    stop = at + end - start
    while start < end and start + 8 <= len(text):
        store8(out, at, load8(text, start))
        start += 8
        at += 8
    while start < end:
        out[u(at)] = text[u(start)]
        start += 1
        at += 1
    return stop


@intrinsic
def folded_product(typing: Any, a: Any, b: Any) -> Any:
    """The two halves of the 128-bit product, combined by exclusive or."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.mul(*(builder.zext(factor, ir.IntType(128)) for factor in arguments))
        both = builder.xor(product, builder.lshr(product, product.type(64)))
        return builder.trunc(both, ir.IntType(64))

    return types.int64(types.int64, types.int64), generate


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set, or 64."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.int64), generate


@intrinsic
def publish(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Stores an int64. A thread that gets it from `load_published` also sees all earlier stores."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = address(context, builder, signature, arguments, 1)
        builder.store_atomic(arguments[2], pointer, "release", 8)

    return types.void(array, index, types.int64), generate


@intrinsic
def load_published(typing: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(address(context, builder, signature, arguments, 1), "acquire", 8)

    return types.int64(array, index), generate
