"""What each op computes on one device, a file for each family."""

from xdsl_ttnn.sim.kernel import Kernel
from xdsl_ttnn.sim.ops import (
    attention,
    caches,
    convolution,
    creation,
    elementwise,
    matmul,
    movement,
    norm,
    pool,
    reduction,
    ttir,
)

KERNELS: dict[str, Kernel] = {
    **attention.KERNELS,
    **caches.KERNELS,
    **convolution.KERNELS,
    **creation.KERNELS,
    **elementwise.KERNELS,
    **matmul.KERNELS,
    **movement.KERNELS,
    **norm.KERNELS,
    **pool.KERNELS,
    **reduction.KERNELS,
    **ttir.KERNELS,
}
