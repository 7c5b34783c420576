"""A SIMD vector type for Numba.

The kernels put one channel in each lane. LLVM does not keep such blocks in registers when they are
written as scalar loops, so they use this explicit type. Offsets count elements of a C-contiguous array.
A `uint16` array holds bfloat16 values, which are widened on load and rounded on store.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils, codegen, config
from numba.extending import intrinsic, models, overload, register_model

_FEATURES = config.CPU_FEATURES or codegen.get_host_cpu_features()
LANES = 16 if "+avx512f" in _FEATURES else 8
HAS_PAIR_PRODUCTS = "+avx512bf16" in _FEATURES
# Output rows and filter taps that fit the register file together.
BLOCK_ROWS = LANES
BLOCK_TAPS = LANES // 2


_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_HALVES = ir.VectorType(ir.IntType(16), LANES)
Vector = Any
Triple = tuple[Vector, Vector, Vector]


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"float32x{LANES}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


_vector = _VectorType()
_block = types.UniTuple(_vector, BLOCK_ROWS)


def _holds_vectors(array: Any) -> bool:
    return array.layout == "C" and array.dtype in (types.float32, types.uint16)


def _integers(value: int) -> Any:
    return ir.Constant(_INTEGERS, [value] * LANES)


def _broadcast(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(ir.Constant(ir.VectorType(scalar.type, LANES), None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _integers(0))


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [offset])


def _read(builder: Any, address: Any, vector_type: Any = _FLOATS) -> Any:
    return builder.load(builder.bitcast(address, vector_type.as_pointer()), align=2, typ=vector_type)


def _call(builder: Any, name: str, *operands: Any) -> Any:
    signature = ir.FunctionType(_FLOATS, [_FLOATS] * len(operands))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, operands)


def _lanewise(emit: Callable[..., Any], *operand_types: Any) -> tuple[Any, Callable[..., Any]]:
    """Type and generate an operation on vectors, broadcasting any scalar operand."""

    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        vectors = [
            value if kind == _vector else _broadcast(builder, context.cast(builder, value, kind, types.float32))
            for kind, value in zip(signature.args, operands, strict=True)
        ]
        return emit(builder, *vectors)

    return _vector(*operand_types), generate


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        address = _address(context, builder, array, *operands)
        if array.dtype == types.float32:
            return _read(builder, address)
        widened = builder.zext(_read(builder, address, _HALVES), _INTEGERS)
        return builder.bitcast(builder.shl(widened, _integers(16)), _FLOATS)

    return (_vector(array, types.intp), generate) if _holds_vectors(array) else None


@intrinsic
def shared(_: Any, array: Any, offset: Any) -> Any:
    """One float32 element in every lane."""

    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        return _broadcast(builder, builder.load(_address(context, builder, array, *operands)))

    return _vector(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> None:
        address = _address(context, builder, array, *operands[:2])
        value = operands[2]
        if array.dtype != types.float32:
            rounded = builder.add(builder.bitcast(value, _INTEGERS), _integers(0x8000))
            value = builder.trunc(builder.lshr(rounded, _integers(16)), _HALVES)
        builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=2)

    return (types.void(array, types.intp, _vector), generate) if _holds_vectors(array) else None


@njit(inline="always")
def load_three(array: np.ndarray, offset: int, stride: int) -> Triple:
    return load(array, offset), load(array, offset + stride), load(array, offset + 2 * stride)


@njit(inline="always")
def store_three(array: np.ndarray, offset: int, stride: int, vectors: Triple) -> None:
    store(array, offset, vectors[0])
    store(array, offset + stride, vectors[1])
    store(array, offset + 2 * stride, vectors[2])


@intrinsic
def lane_sum(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        total = operands[0]
        for bit in range(LANES.bit_length() - 1):
            order = ir.Constant(_INTEGERS, [lane ^ (1 << bit) for lane in range(LANES)])
            total = builder.fadd(total, builder.shuffle_vector(total, total, order))
        return builder.extract_element(total, ir.IntType(32)(0))

    return types.float32(_vector), generate


@intrinsic
def splat(_: Any, value: Any) -> Any:
    return _lanewise(lambda builder, vector: vector, value)


@intrinsic
def fma(_: Any, left: Any, right: Any, addend: Any) -> Any:
    return _lanewise(lambda builder, *vectors: _call(builder, "fmuladd", *vectors), left, right, addend)


def _choice(comparison: str) -> Any:
    @intrinsic
    def choose(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
        def emit(builder: Any, first: Any, second: Any, *results: Any) -> Any:
            return builder.select(builder.fcmp_ordered(comparison, first, second), *results)

        return _lanewise(emit, left, right, then, otherwise)

    return choose


if_greater = _choice(">")
if_equal = _choice("==")


@intrinsic
def swap_neighbours(_: Any, vector: Any) -> Any:
    order = ir.Constant(_INTEGERS, [lane ^ 1 for lane in range(LANES)])
    return _lanewise(lambda builder, value: builder.shuffle_vector(value, value, order), vector)


@intrinsic
def uniform(_: Any, seed: Any, offset: Any) -> Any:
    """Numbers in [0, 1) that depend only on the seed and each lane's offset: a multiply and xor-shift hash."""

    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        key, first = (_broadcast(builder, builder.trunc(value, ir.IntType(32))) for value in operands)
        bits = builder.add(first, ir.Constant(_INTEGERS, list(range(LANES))))
        for multiplier in (0x1E3779B1, 0x7FEB352D, 0x21F0AAAD):
            bits = builder.mul(builder.add(bits, key), _integers(multiplier))
            bits = builder.xor(bits, builder.lshr(bits, _integers(15)))
        fraction = builder.sitofp(builder.lshr(bits, _integers(8)), _FLOATS)
        return builder.fmul(fraction, ir.Constant(_FLOATS, [2.0**-24] * LANES))

    return _vector(types.int64, types.int64), generate


@intrinsic
def _floor(_: Any, vector: Any) -> Any:
    return _lanewise(lambda builder, value: _call(builder, "floor", value), vector)


@intrinsic
def _power_of_two(_: Any, exponent: Any) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        biased = builder.add(builder.fptosi(value, _INTEGERS), _integers(127))
        return builder.bitcast(builder.shl(biased, _integers(23)), _FLOATS)

    return _lanewise(emit, exponent)


def _define_operator(symbol: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        return _lanewise(lambda builder, *vectors: getattr(builder, instruction)(*vectors), left, right)

    def implementation(left: Any, right: Any) -> Any:
        return apply(left, right)

    @overload(symbol)
    def for_vectors(left: Any, right: Any) -> Any:
        return implementation if _vector in (left, right) else None


for _symbol, _instruction in (
    (operator.add, "fadd"),
    (operator.sub, "fsub"),
    (operator.mul, "fmul"),
    (operator.truediv, "fdiv"),
):
    _define_operator(_symbol, _instruction)


@intrinsic
def zero_block(_: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
        return context.make_tuple(builder, _block, [ir.Constant(_FLOATS, [0.0] * LANES)] * BLOCK_ROWS)

    return _block(), generate


@intrinsic
def pair(_: Any, first: Any, second: Any) -> Any:
    """Two vectors rounded to bfloat16 and packed into the halves of each lane."""

    def emit(builder: Any, *vectors: Any) -> Any:
        low, high = (builder.add(builder.bitcast(vector, _INTEGERS), _integers(0x8000)) for vector in vectors)
        bits = builder.or_(builder.lshr(low, _integers(16)), builder.and_(high, _integers(-0x10000)))
        return builder.bitcast(bits, _FLOATS)

    return _lanewise(emit, first, second)


def _add_product(builder: Any, left: Any, right: Any, total: Any) -> Any:
    return _call(builder, "fmuladd", left, right, total)


def _add_pair_products(builder: Any, left: Any, right: Any, total: Any) -> Any:
    if not HAS_PAIR_PRODUCTS:  # never chosen on such a processor, but it must compile
        return ir.Constant(_FLOATS, [float("nan")] * LANES)
    signature = ir.FunctionType(_FLOATS, [_FLOATS, _INTEGERS, _INTEGERS])
    function = cgutils.get_or_insert_function(builder.module, signature, "llvm.x86.avx512bf16.dpbf16ps.512")
    return builder.call(function, [total, builder.bitcast(left, _INTEGERS), builder.bitcast(right, _INTEGERS)])


def _block_correlation(add_products: Callable[..., Any], spacing: int) -> Any:
    @intrinsic
    def correlate_block(_: Any, sums: Any, signal: Any, signal_row: Any, taps: Any, tap_row: Any) -> Any:
        """`sums[r] + signal[signal_row + r + spacing * k] * taps[tap_row + k]`, over BLOCK_TAPS values of k.

        Each row is loaded once. A one-dimensional signal is shared by all lanes.
        """

        def generate(context: Any, builder: Any, signature: Any, operands: Any) -> Any:
            def row(kind: Any, array: Any, first: Any, step: int) -> Any:
                index = builder.add(first, first.type(step))
                if kind.ndim == 1:
                    return _broadcast(builder, builder.load(_address(context, builder, kind, array, index)))
                return _read(builder, _address(context, builder, kind, array, builder.mul(index, first.type(LANES))))

            totals = cgutils.unpack_tuple(builder, operands[0])
            weights = [row(taps, operands[3], operands[4], tap) for tap in range(BLOCK_TAPS)]
            for position in range(BLOCK_ROWS + spacing * (BLOCK_TAPS - 1)):
                sample = row(signal, operands[1], operands[2], position)
                for tap, weight in enumerate(weights):
                    if 0 <= (target := position - spacing * tap) < BLOCK_ROWS:
                        totals[target] = add_products(builder, sample, weight, totals[target])
            return context.make_tuple(builder, _block, totals)

        return _block(_block, signal, types.intp, taps, types.intp), generate

    return correlate_block


correlate_block = _block_correlation(_add_product, 1)
correlate_pair_block = _block_correlation(_add_pair_products, 2)


@njit(inline="always")
def _exp_minus_one(value: Vector) -> Vector:
    """`exp(value) - 1` to float32 precision, by a Taylor series on what remains after taking out a power of two."""
    value = if_greater(value, 80.0, 80.0, if_greater(-80.0, value, -80.0, value))
    exponent = _floor(fma(value, 1 / np.log(2), 0.5))
    rest = fma(exponent, -np.log(2), value)
    series = fma(rest, 1 / 720, 1 / 120)
    series = fma(series, rest, 1 / 24)
    series = fma(series, rest, 1 / 6)
    series = fma(series, rest, 1 / 2)
    series = fma(series, rest, 1.0)
    power = _power_of_two(exponent)
    return fma(series * rest, power, power - 1.0)


@njit(inline="always")
def sigmoid(value: Vector) -> Vector:
    return 1.0 / (_exp_minus_one(0.0 - value) + 2.0)


@njit(inline="always")
def tanh(value: Vector) -> Vector:
    grown = _exp_minus_one(value + value)
    return grown / (grown + 2.0)
