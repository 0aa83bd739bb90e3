"""Matrix products. They accumulate in float32, whatever the fidelity."""

from __future__ import annotations

import numpy as np

from xdsl_ttnn.ops.matmul import Product
from xdsl_ttnn.sim.kernel import Kernel, Op, config, floats
from xdsl_ttnn.sim.ops.elementwise import activated
from xdsl_ttnn.sim.rounding import Array


def _oriented(matrix: Array, transposed: bool) -> Array:
    return floats(matrix.swapaxes(-1, -2) if transposed and matrix.ndim > 1 else matrix)


def factors(op: Op[Product]) -> tuple[Array, Array]:
    a, b = map(_oriented, op.inputs, op.spec.transposes)
    return a, b


def finished(op: Op[Product], result: Array) -> Array:
    """The product, with the op's bias and activation."""
    if len(op.inputs) > 2:
        result = result + floats(op.inputs[2])
    fused = config(op, "matmul_program_config").get("fused_activation")
    return activated(result, fused or op.spec.activation, op.dtype)


def _product(op: Op[Product]) -> Array:
    return finished(op, np.matmul(*factors(op)))


KERNELS = {"matmul": Kernel(_product), "linear": Kernel(_product)}
