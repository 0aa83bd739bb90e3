"""A rewrite, a policy and a pass of one's own. Load it with `ttnn-opt --load`."""

from dataclasses import dataclass

from xdsl.dialects.builtin import StringAttr
from xdsl.passes import ModulePass

from xdsl_ttnn import extend


@extend.rewrite("product-of-exps", "multiply")
def product_of_exps(op, ir):
    """exp(a) * exp(b) is exp(a + b), which is one op fewer."""
    first, second = (ir.sole_producer(value, "exp") for value in op.operands)
    if first and second:
        return ir.op("exp", ir.op("add", first.operands[0], second.operands[0]))
    return None


@extend.policy("HeightFirst")
def height_first(candidate):
    """Height shards where the op has any, and then the least time."""
    schemes = [result.placement.scheme for result in candidate.call.results]
    return "height_sharded" not in schemes, candidate.estimated_us + candidate.moves_us


@extend.module_pass
@dataclass(frozen=True)
class Stamp(ModulePass):
    """Records in the module who planned it."""

    name = "stamp"
    by: str = "nobody"

    def apply(self, ctx, module):
        module.attributes["my.planned_by"] = StringAttr(self.by)
