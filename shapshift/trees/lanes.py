"""A vector of floats for kernels, with +, - and *, where LLVM cannot vectorise a loop by itself.

LLVM splits the vector into whatever registers the processor has. A float operand fills every lane.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_cast, models, overload, register_model

from shapshift.trees.jit import intrinsic

LANES = 16
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


@lower_cast(types.float64, _LanesType)
def _fill(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _as_lanes(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    pairs = zip(arguments, signature.args, strict=True)
    return [context.cast(builder, value, kind, _lanes) for value, kind in pairs]


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())


@intrinsic
def filled(typing_context: Any, value: Any) -> Any:
    """`value` in every lane."""
    return _lanes(types.float64), lambda *call: _as_lanes(*call)[0]


@intrinsic
def load(typing_context: Any, array: Any, start: Any) -> Any:
    """`array.flat[start : start + LANES]` of a contiguous float64 array, unchecked."""
    return _lanes(array, types.intp), lambda *call: call[1].load(_address(*call), align=8)


@intrinsic
def store(typing_context: Any, array: Any, start: Any, values: Any) -> Any:
    """The reverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)
        return context.get_dummy_value()

    return types.void(array, types.intp, _lanes), generate


def _keeper(is_ordered: bool) -> Any:
    @intrinsic
    def keep(typing_context: Any, values: Any, x: Any, limit: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values, x, limit = _as_lanes(context, builder, signature, arguments)
            compare = builder.fcmp_ordered if is_ordered else builder.fcmp_unordered
            return builder.select(compare("<=", x, limit), values, _VECTOR(None))

        return _lanes(values, x, limit), generate

    return keep


# Of (values, x, limit): `values` where x <= limit, and 0 elsewhere. They differ where x is NaN.
where_at_most = _keeper(is_ordered=True)
where_at_most_or_missing = _keeper(is_ordered=False)


def _define(operation: Any, instruction: str) -> None:
    @intrinsic
    def apply(typing_context: Any, a: Any, b: Any) -> Any:
        def generate(*call: Any) -> Any:
            return getattr(call[1], instruction)(*_as_lanes(*call), flags=("contract",))

        return _lanes(a, b), generate

    def implementation(a: Any, b: Any) -> Any:
        return apply(a, b)

    @overload(operation)
    def choose(a: Any, b: Any) -> Any:
        return implementation if _lanes in (a, b) else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
