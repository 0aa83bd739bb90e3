"""tt-mlir's dialects in xDSL, and the bridge between them and plain data."""

from xdsl.context import Context
from xdsl.dialects.builtin import Builtin
from xdsl.dialects.func import Func

from xdsl_ttnn.dialects.ttcore import TT, TTCore
from xdsl_ttnn.dialects.ttmesh import TTMesh, shard_grids
from xdsl_ttnn.dialects.ttnn import TTNN


def new_context() -> Context:
    """A context for TTNN IR, in which the ops and attributes of other dialects pass through."""
    context = Context(allow_unregistered=True)
    for dialect in (Builtin, Func, TTCore, TT, TTNN, TTMesh):
        context.load_dialect(dialect)
    context.register_dialect("shard", shard_grids)
    return context
