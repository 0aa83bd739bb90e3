"""Ops that make a tensor from attributes alone."""

from __future__ import annotations

import numpy as np

from xdsl_ttnn.ops.dense import array_of
from xdsl_ttnn.sim.kernel import Kernel
from xdsl_ttnn.sim.rounding import meaningless

KERNELS = {
    "empty": Kernel(lambda op: meaningless(op.shape, op.dtype)),
    "zeros": Kernel(lambda op: np.zeros(op.shape, np.float32)),
    "ones": Kernel(lambda op: np.ones(op.shape, np.float32)),
    "full": Kernel(lambda op: np.full(op.shape, op.spec.value)),
    "arange": Kernel(lambda op: np.arange(op.spec.start, op.spec.end, op.spec.step)),
    "constant": Kernel(lambda op: array_of(op.spec.value, op.shape)),
}
