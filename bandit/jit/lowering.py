"""Turns a kernel, and all the functions that it calls, into one LLVM module."""

import operator
from collections import Counter
from typing import Any

from llvmlite import ir as llvm
from numba import types
from numba.core import cgutils, compiler, funcdesc, ir, lowering, typed_passes
from numba.core.callconv import RETCODE_OK
from numba.core.compiler_machinery import register_pass

from bandit.jit.callees import Emitted
from bandit.jit.functions import Function, Method, Typed
from bandit.jit.lanes import I32, MASK, Compiling, Number, active
from bandit.jit.machine import Library, code_generator
from bandit.jit.memos import TypingContext
from bandit.jit.objects import property_of


class Lower(lowering.Lower):
    def init(self) -> None:
        super().init()
        self.lowered: dict[tuple[int, bool], Any] = {}
        self.waiting: dict[int, Any] = {}

    def pre_lower(self) -> None:
        super().pre_lower()
        self.function.attributes.alignstack = 64  # else every other spilled vector would straddle two cache lines
        self.function.attributes.add("nounwind")  # llvmlite writes no attributes unless one is a plain word

    def call(self, typed: Typed, values: Any) -> Any:
        """Under a mask, a function is lowered a second time, with the mask as a last argument."""
        builder = self.builder
        mask = active(builder)
        values = [*values] if mask is None else [*values, mask]
        key = id(typed), mask is not None
        if key not in self.lowered:
            self.lowered[key] = Inlined(self, typed, mask is not None).lower_inlined(values)
        function = self.lowered[key]
        result = cgutils.alloca_once(builder, function.args[0].type.pointee)
        exception = self.function.args[1]
        code = builder.call(function, [result, exception, *values])
        if function.may_raise:
            with cgutils.if_unlikely(builder, builder.icmp_signed("!=", code, RETCODE_OK)):
                status = self.call_conv._get_return_status(builder, code, builder.load(exception))
                self.call_conv.return_status_propagate(builder, status)
        return builder.load(result)

    def emit(self, signature: Emitted, *values: Any) -> Any:
        result = signature.emit(self, *values)
        return self.context.get_dummy_value() if result is None else result

    def lower_call(self, resty: Any, expr: Any) -> Any:
        signature = self.fndesc.calltypes[expr]
        if not isinstance(signature, Emitted):
            return super().lower_call(resty, expr)
        callee = self.typeof(expr.func.name)
        receiver = [self.loadvar(expr.func.name)] if isinstance(callee, Method) else []
        values = self.fold_call_args(callee, signature, expr.args, expr.vararg, expr.kws)
        return self.context.cast(self.builder, self.emit(signature, *receiver, *values), signature.return_type, resty)

    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        """Numba would type it again, up to four times, to look for a form with constant operands."""
        signature = self.fndesc.calltypes[expr]
        if op in (operator.pow, operator.ipow) or not all(isinstance(arg, Number) for arg in signature.args):
            return super().lower_binop(resty, expr, op)
        operands = list(map(self._cast_var, (expr.lhs, expr.rhs), signature.args))
        function = self.context.typing_context.resolve_value_type(op)
        signature = TypingContext().resolve_function_type(function, signature.args, {})
        result = self.context.get_function(function, signature)(self.builder, operands)
        return self.context.cast(self.builder, result, signature.return_type, resty)

    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        if not isinstance(signature, Emitted):
            return super().lower_getitem(resty, expr, value, index, signature)
        result = self.emit(signature, *map(self._cast_var, (value, index), signature.args))
        return self.context.cast(self.builder, result, signature.return_type, resty)

    def lower_setitem(self, target: Any, index: Any, value: Any, signature: Any) -> Any:
        if not isinstance(signature, Emitted):
            return super().lower_setitem(target, index, value, signature)
        return self.emit(signature, *map(self._cast_var, (target, index, value), signature.args))

    def lower_expr(self, resty: Any, expr: Any) -> Any:
        if expr.op in ("pair_first", "pair_second") and Compiling.width > 1:  # Numba's way goes through memory
            value = self.builder.extract_value(self.loadvar(expr.value.name), int(expr.op == "pair_second"))
            pair = self.typeof(expr.value.name)
            kind = pair.first_type if expr.op == "pair_first" else pair.second_type
            return self.context.cast(self.builder, value, kind, resty)
        if expr.op == "getattr":
            if isinstance(resty, Method):
                return self.loadvar(expr.value.name)
            if isinstance(resty, Function):
                return self.context.get_dummy_value()
            owner = self.typeof(expr.value.name)
            if isinstance(owner, types.BaseNamedTuple) and (getter := property_of(owner, expr.attr)):
                return self.emit(getter, self.loadvar(expr.value.name))
        return super().lower_expr(resty, expr)


class Inlined(Lower):
    """Passes values whole, and keeps them out of memory. Numba's own way makes LLVM read twice as much."""

    def __init__(self, caller: Lower, typed: Typed, masked: bool) -> None:
        self.typed = typed
        self.masked = masked
        description = funcdesc.PythonFunctionDescriptor.from_specialized_function(
            typed.func_ir, typed.typemap, typed.result, typed.calltypes, None, inline=True, noalias=False, abi_tags=()
        )
        super().__init__(caller.context, caller.library, description, typed.func_ir, caller.metadata)
        self.module = caller.module
        self.context = caller.context
        self.lowered = caller.lowered
        self.exception_type = caller.function.args[1].type

    def lower_inlined(self, arguments: list[Any]) -> Any:
        result = self.context.get_value_type(self.typed.result).as_pointer()
        kind = llvm.FunctionType(I32, [result, self.exception_type, *(value.type for value in arguments)])
        self.function = llvm.Function(self.module, kind, self.module.get_unique_name(f"inlined.{self.fndesc.qualname}"))
        self.function.linkage = "internal"
        self.function.attributes.add("alwaysinline")
        self.fnargs = self.function.args[2:]
        self.builder = llvm.IRBuilder(self.function.append_basic_block("entry"))
        self.call_helper = self.call_conv.init_call_helper(self.builder)
        self.builder.position_at_end(self.lower_function_body())
        self.builder.branch(self.blkmap[self.firstblk])
        ends = (block.terminator for block in self.function.blocks)
        self.function.may_raise = any(end.opname == "ret" and end.return_value is not RETCODE_OK for end in ends)
        return self.function

    def _find_singly_assigned_variable(self) -> None:
        """Those that need no memory. Lanes drop no references, so theirs may outlive a block."""
        if Compiling.width == 1:
            return super()._find_singly_assigned_variable()
        assignments = (each for block in self.blocks.values() for each in block.find_insts(ir.Assign))
        counts = Counter(assignment.target.name for assignment in assignments)
        self._singly_assigned_vars = {name for name, count in counts.items() if count == 1}
        self._blk_local_varmap: dict[str, Any] = {}

    def lower_inst(self, inst: Any) -> None:
        if isinstance(inst, ir.Assign):
            self.storevar(self.lower_assign(self.typeof(inst.target.name), inst), inst.target.name)
        elif isinstance(inst, ir.Return):
            self.builder.store(self._cast_var(inst.value, self.typed.result), self.function.args[0])
            self.builder.ret(RETCODE_OK)
        else:
            super().lower_inst(inst)

    def alloca(self, name: str, kind: Any) -> Any:
        return cgutils.alloca_once(self.builder, self.context.get_value_type(kind), name=name)

    def pre_lower(self) -> None:
        super().pre_lower()
        if self.masked or self.typed.parts_runs:
            self.called_with = self.fnargs[-1] if self.masked else MASK([True] * MASK.count)
            self.builder.active = cgutils.alloca_once_value(self.builder, self.called_with)

    def post_lower(self) -> None:
        """Loops in lanes are short and already wide: unrolling pays only where their length is compiled in."""
        super().post_lower()
        if Compiling.width == 1:
            return
        hint = self.module.add_metadata(["llvm.loop.unroll.runtime.disable"])
        for block in self.function.blocks:
            if block.is_terminated and block.terminator.opname == "br":
                loop = self.module.add_metadata([f"{block.name} of {self.function.name}"])
                loop.operands = (loop, hint)  # LLVM wants a loop's node to begin with itself
                block.terminator.set_metadata("llvm.loop", loop)


@register_pass(mutates_CFG=True, analysis_only=False)
class Lowering(typed_passes.NativeLowering):
    _name = "bandit_lowering"
    lowering_class = Lower

    def run_pass(self, state: Any) -> Any:
        state.library = Library(code_generator(Compiling.width), state.func_id.func_qualname)
        state.library.enable_object_caching()
        return super().run_pass(state)


class Compiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        manager.passes = [(Lowering if p is typed_passes.NativeLowering else p, text) for p, text in manager.passes]
        manager.finalize()
        return [manager]
