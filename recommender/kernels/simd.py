"""Eight floats at a time, for kernels whose loops are too short for the compiler to vectorize well.

These are Numba intrinsics on LLVM's portable vector type, so they run on any processor. An offset counts elements
from the start of a contiguous float32 array, whatever its shape, and is not checked.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
_INT = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_FLAGS = ("reassoc", "contract", "nsz")


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("float32x8")


_vector = _VectorType()
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _define_arithmetic(operation: Any, instruction: str) -> None:
    type_callable(operation)(lambda context: lambda left, right: _vector if left == right == _vector else None)
    lower_builtin(operation, _vector, _vector)(
        lambda context, builder, signature, operands: getattr(builder, instruction)(*operands, flags=_FLAGS)
    )


_define_arithmetic(operator.add, "fadd")
_define_arithmetic(operator.sub, "fsub")
_define_arithmetic(operator.mul, "fmul")


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(start, [arguments[1]]), _VECTOR.as_pointer())


def _shuffle(builder: Any, left: Any, right: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.Constant(ir.VectorType(_INT, LANES), lanes))


def _load(typer: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4, typ=_VECTOR)

    return _vector(array, types.intp), generate


def _store(typer: Any, array: Any, offset: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, _vector), generate


def _prefetch(typer: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, arguments), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, _INT(0), _INT(3), _INT(1)])  # to read, keep close, data

    return types.void(array, types.intp), generate


def _splat(typer: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], _INT(0))
        return _shuffle(builder, first, first, [0] * LANES)

    return _vector(types.float32), generate


def _total(typer: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = arguments[0]
        for step in (4, 2, 1):
            sums = builder.fadd(sums, _shuffle(builder, sums, sums, [lane ^ step for lane in range(LANES)]))
        return builder.extract_element(sums, _INT(0))

    return types.float32(_vector), generate


def _any_at_least(typer: Any, vector: Any, floor: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = builder.bitcast(builder.fcmp_ordered(">=", *arguments), ir.IntType(LANES))
        return builder.icmp_unsigned("!=", lanes, lanes.type(0))

    return types.boolean(_vector, _vector), generate


def _transpose(typer: Any, rows: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vectors = cgutils.unpack_tuple(builder, arguments[0])
        # Interleave single floats, then pairs, then halves: each is one cheap instruction on AVX.
        for step, low, shift in (
            (1, [0, 8, 1, 9, 4, 12, 5, 13], 2),
            (2, [0, 1, 8, 9, 4, 5, 12, 13], 2),
            (4, [0, 1, 2, 3, 8, 9, 10, 11], 4),
        ):
            for row in (row for row in range(LANES) if not row & step):
                pair = vectors[row], vectors[row + step]
                vectors[row] = _shuffle(builder, *pair, low)
                vectors[row + step] = _shuffle(builder, *pair, [lane + shift for lane in low])
        return context.make_tuple(builder, signature.return_type, [vectors[row] for row in (0, 2, 1, 3, 4, 6, 5, 7)])

    block = types.UniTuple(_vector, LANES)
    return block(block), generate


load = intrinsic(_load)  # (array, offset) -> vector
store = intrinsic(_store)  # (array, offset, vector)
prefetch = intrinsic(_prefetch)  # (array, offset): start fetching that cache line
splat = intrinsic(_splat)  # (float) -> that float in every lane
total = intrinsic(_total)  # (vector) -> the sum of its lanes
any_at_least = intrinsic(_any_at_least)  # (vector, vector) -> whether some lane of the first reaches the second's
transpose = intrinsic(_transpose)  # (eight rows) -> eight columns
