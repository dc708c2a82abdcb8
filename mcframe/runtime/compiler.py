"""numba's compiler, arranged for wide SIMD code and for a short first run.

numba optimises every function, makes machine code of it and wraps it for Python and for C. It then does all that again
for the copy inside each function that calls it. Here a function that compiled code calls is only translated, as a
*callee*, and the rest happens once, for the *entry point* that Python calls.

This file alone rests on private parts of numba, which is why its version is capped. With stock numba the first
comparison takes 1.6 times as long.
"""

import contextlib
import functools
import logging
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import (
    caching,
    codegen,
    compiler,
    compiler_machinery,
    environment,
    errors,
    lowering,
    registry,
    typed_passes,
)
from numba.core.runtime import rtsys

# Full `fastmath` would also assume that there is no infinity or NaN, and the solver relies on both.
_FAST_MATH = {"contract", "reassoc", "nsz"}
_OPTIONS = {"nopython": True, "nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}


class _WideLowering(lowering.Lower):
    """Lets loops use the widest vectors. Left alone, LLVM uses only half of AVX-512 on Intel's processors."""

    def pre_lower(self) -> None:
        super().pre_lower()
        if isinstance(self.function.attributes, set):  # llvmlite's own `add` knows no attribute with a value.
            set.add(self.function.attributes, '"prefer-vector-width"="512"')


class _EntryLibrary(codegen.JITCodeLibrary):
    """The code of an entry point, with that of all its callees."""

    def set_environments(self) -> None:
        """Link each callee to the Python objects that it may need, as to print an array."""
        for variable in self._final_module.global_variables:
            if (objects := environment.lookup_environment(variable.name)) is not None:
                self.codegen.set_env(variable.name, objects)


class _CalleeLibrary(_EntryLibrary):
    """Code that is only ever linked into other code."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "mcframe_lowering"
    lowering_class = _WideLowering

    def run_pass(self, state: Any) -> bool:
        target, is_callee = state.targetctx, state.flags.no_cpython_wrapper
        state.library = (_CalleeLibrary if is_callee else _EntryLibrary)(target.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        state.flags.no_compile = state.flags.no_cfunc_wrapper = is_callee
        super().run_pass(state)
        if is_callee:  # numba finds a function's code by its wrapper for Python, so the library stands in for that.
            target.insert_user_function(state.library, state.cr.fndesc, [state.library])
            state["cr"] = state.cr._replace(cfunc=state.library)
        else:
            state.library.set_environments()
        return True


class _Compiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [(_Lowering if p is typed_passes.NativeLowering else p, name) for p, name in pipeline.passes]
        pipeline.finalize()
        return [pipeline]


class _Callee(registry.CPUDispatcher):
    """A compiled function as other compiled code calls it."""

    def add_overload(self, result: Any) -> None:
        self.overloads[tuple(result.signature.args)] = result

    def get_call_template(self, args: Any, kws: Any) -> Any:
        # numba would compile a call with the constant 0 apart from one with any other integer. Few functions need that.
        with contextlib.suppress(errors.NumbaError):
            return super().get_call_template(tuple(map(types.unliteral, args)), kws)
        return super().get_call_template(args, kws)


class _Cache(caching.FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first import all that it can compile, which adds a quarter to a small prediction's whole run.
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)


class EntryPoint(registry.CPUDispatcher):
    """A compiled function as Python calls it. Compiled code that names it gets its callee.

    The other arguments are those with which numba rebuilds one that was pickled.
    """

    def __init__(self, function: Callable[..., Any], *ignored: Any) -> None:
        super().__init__(function, targetoptions=dict(_OPTIONS), pipeline_class=_Compiler)
        callee = _Callee(function, targetoptions=_OPTIONS | {"no_cpython_wrapper": True}, pipeline_class=_Compiler)
        callee.get_compile_result = self.get_compile_result  # A function that is passed by address needs machine code.
        self._callee, self._callee_type = callee, types.Dispatcher(callee)

    def enable_caching(self) -> None:
        self._cache = _Cache(self.py_func)

    def compile(self, sig: Any) -> Any:
        try:
            return super().compile(sig)
        except OSError:  # The code is there by now, and only the cache is full or read-only.
            _warn_of_lost_code(self.stats.cache_path)
            return super().compile(sig)

    @property
    def _numba_type_(self) -> Any:
        return self._callee_type


@functools.cache
def _warn_of_lost_code(folder: str) -> None:
    logging.getLogger("mcframe").warning(
        "Compiled code could not be kept in %s, so the next run compiles it again: "
        "make room there, or set NUMBA_CACHE_DIR to another folder.",
        folder,
    )
