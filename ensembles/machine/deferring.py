"""A compiler pipeline that leaves a function as plain LLVM IR, for its callers to finish.

Numba optimises every function and turns it into machine code, then does both again inside each
caller. Only a kernel's machine code ever runs, so deferring the rest halves the first fit's wait.
This overrides private methods of Numba's. A test checks that they are still the ones it calls.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import LoweringPass, register_pass
from numba.core.typed_passes import NativeLowering


class _Unfinished(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = str(self.codegen.target_data)

    def _optimize_final_module(self) -> None:
        """The kernel's own pass covers this module too."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


@register_pass(mutates_CFG=False, analysis_only=True)
class _Register(LoweringPass):
    """Numba finds a callee by its entry point, so one with no machine code needs a stand-in."""

    _name = "register_deferred"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        state.cr = state.cr._replace(cfunc=object().__sizeof__)  # any built-in that is unique
        state.targetctx.insert_user_function(state.cr.cfunc, state.cr.fndesc, [state.library])
        return False


class Deferring(Compiler):
    def define_pipelines(self) -> list[Any]:
        state = self.state
        state.flags.no_compile = True
        state.library = _Unfinished(state.targetctx.codegen(), state.func_id.func_qualname)
        [pipeline] = super().define_pipelines()
        pipeline.add_pass_after(_Register, NativeLowering)
        pipeline.finalize()
        return [pipeline]
