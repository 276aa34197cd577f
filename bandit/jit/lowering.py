"""Turns a kernel, and all the functions that it calls, into one LLVM module."""

import operator
from typing import Any

from numba import types
from numba.core import cgutils, codegen, compiler, funcdesc, lowering, typed_passes, typing
from numba.core.compiler_machinery import register_pass

from bandit.jit.callees import Emitted
from bandit.jit.functions import Function, Method, Typed
from bandit.jit.lanes import BOOLS, MASK, Compiling, Number, active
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
        mask = active(self.builder)
        key = id(typed), mask is not None
        if key not in self.lowered:
            self.lowered[key] = Inlined(self, typed, mask is not None).lower_inlined()
        description = self.lowered[key]
        signature = typing.signature(typed.result, *description.argtypes)
        values = [*values] if mask is None else [*values, mask]
        return self.context.call_internal(self.builder, description, signature, values)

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
    def __init__(self, caller: Lower, typed: Typed, masked: bool) -> None:
        self.typed = typed
        self.masked = masked
        description = funcdesc.PythonFunctionDescriptor.from_specialized_function(
            typed.func_ir, typed.typemap, typed.result, typed.calltypes, None, inline=True, noalias=False, abi_tags=()
        )
        description.mangled_name = caller.module.get_unique_name(f"inlined.{description.qualname}")
        if masked:
            description.args += ("active",)
            description.argtypes += (BOOLS,)
        super().__init__(caller.context, caller.library, description, typed.func_ir, caller.metadata)
        self.module = caller.module
        self.context = caller.context
        self.lowered = caller.lowered

    def lower_inlined(self) -> Any:
        self.genlower = None
        self.lower_normal_function(self.fndesc)
        self.function.linkage = "internal"
        return self.fndesc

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


class Library(codegen.JITCodeLibrary):
    """Numba would optimise each function, and then the whole module twice."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        if Compiling.width == 1:  # whole arrays need the passes that drop reference counts
            return super()._optimize_final_module()
        builder = self._codegen._pass_builder(opt=2, loop_vectorize=False, slp_vectorize=False)
        builder.getModulePassManager().run(self._final_module, builder)


@register_pass(mutates_CFG=True, analysis_only=False)
class Lowering(typed_passes.NativeLowering):
    _name = "bandit_lowering"
    lowering_class = Lower

    def run_pass(self, state: Any) -> Any:
        state.library = Library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        return super().run_pass(state)


class Compiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        manager.passes = [(Lowering if p is typed_passes.NativeLowering else p, text) for p, text in manager.passes]
        manager.finalize()
        return [manager]
