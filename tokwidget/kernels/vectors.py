"""Looks at `LANES` entries of an array at once. LLVM picks the instructions for the CPU."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from tokwidget.kernels.memory import address

LANES = 32


def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    vector = ir.VectorType(ir.IntType(signature.args[0].dtype.bitwidth), LANES)
    pointer = address(context, builder, signature, arguments, LANES)
    return builder.load(builder.bitcast(pointer, vector.as_pointer()), align=1)


@intrinsic
def lowest(typing: Any, array: Any, index: Any) -> Any:
    """The least of the int32 entries from `array[index]` on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        entries = _load(context, builder, signature, arguments)
        reduce = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(ir.IntType(32), [entries.type]),
            f"llvm.vector.reduce.smin.v{LANES}i32",
        )
        return builder.sext(builder.call(reduce, [entries]), ir.IntType(64))

    return types.int64(array, index), generate


@intrinsic
def first_equal(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """How far from `array[index]` the first entry equal to `value` is, or `LANES`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        entries = _load(context, builder, signature, arguments)
        lane = ir.IntType(32)
        wanted = builder.insert_element(
            entries, builder.trunc(arguments[2], entries.type.element), lane(0)
        )
        wanted = builder.shuffle_vector(wanted, wanted, ir.VectorType(lane, LANES)([0] * LANES))
        bits = builder.bitcast(builder.icmp_signed("==", entries, wanted), ir.IntType(LANES))
        return builder.zext(builder.cttz(bits, cgutils.false_bit), ir.IntType(64))

    return types.int64(array, index, types.int64), generate
