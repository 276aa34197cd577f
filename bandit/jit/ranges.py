"""`range` in lanes, where its ends may differ from run to run. It also takes far less code than Numba's own."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer, signature
from numba.extending import lower_builtin, models, register_model

from bandit.jit.callees import Emitted, compiled_form, emitting
from bandit.jit.lanes import BOOLS, FLOATS, I64, Compiling, like, numeric_type


class Range(types.Type):
    """Its own iterator. The count is common to all runs, and each leaves the loop when it reaches its own end."""

    def __init__(self, start: Any, stop: Any) -> None:
        self.start = start
        self.stop = stop
        super().__init__(f"range from {start} to {stop}")


@register_model(Range)
def _model(manager: Any, kind: Range) -> Any:
    members = [("start", kind.start), ("stop", kind.stop), ("count", types.EphemeralPointer(types.intp))]
    return models.StructModel(manager, kind, members)


@compiled_form(range, or_else_usual=True)
def _range(*limits: Any) -> Emitted | None:
    is_whole = all(isinstance(limit, types.Integer) for limit in limits)
    if len(limits) > 2 or Compiling.width == 1 or not (is_whole or numeric_type(*limits) == FLOATS):
        return None
    start = FLOATS if len(limits) == 2 and numeric_type(limits[0]) == FLOATS else types.intp
    stop = types.intp if is_whole else FLOATS

    def emit(builder: Any, *values: Any) -> Any:
        first = values[0] if len(values) == 2 else I64(0)
        return cgutils.make_anonymous_struct(builder, [first, values[-1], cgutils.alloca_once(builder, I64)])

    return emitting(Range(start, stop), [start, stop][-len(limits) :], emit)


@infer
class _Iterate(AbstractTemplate):
    key = "getiter"

    def generic(self, args: Any, kws: Any) -> Any:
        return signature(args[0], args[0]) if isinstance(args[0], Range) else None


@infer
class _Next(AbstractTemplate):
    key = "iternext"

    def generic(self, args: Any, kws: Any) -> Any:
        if isinstance(kind := args[0], Range):
            return signature(types.Pair(kind.start, BOOLS if kind.stop == FLOATS else types.boolean), kind)


@lower_builtin("getiter", Range)
def _iterate(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    builder.store(I64(0), builder.extract_value(args[0], 2))
    return args[0]


@lower_builtin("iternext", Range)
def _next(context: Any, builder: Any, sig: Any, args: Any) -> Any:
    start, stop, slot = cgutils.unpack_tuple(builder, args[0], 3)
    kind, count = sig.args[0], builder.load(slot)
    builder.store(builder.add(count, I64(1), flags=["nsw"]), slot)
    offset = context.cast(builder, count, types.intp, kind.start)
    value = builder.fadd(start, offset) if kind.start == FLOATS else builder.add(start, offset, flags=["nsw"])
    if kind.stop != FLOATS:
        return cgutils.make_anonymous_struct(builder, [value, builder.icmp_signed("<", value, stop)])
    following = builder.fadd(context.cast(builder, value, kind.start, FLOATS), like(stop, 1))
    return cgutils.make_anonymous_struct(builder, [value, builder.fcmp_ordered("<=", following, stop)])
