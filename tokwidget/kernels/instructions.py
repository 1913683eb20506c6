"""Single machine instructions that Python has no words for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from tokwidget.kernels.memory import address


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
