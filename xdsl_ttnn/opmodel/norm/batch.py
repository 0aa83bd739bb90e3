"""batch_norm_inference."""

from __future__ import annotations

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Kernel, Trace, Unknown
from xdsl_ttnn.opmodel.norm.checks import HALF_TILE, check_operands, result_like
from xdsl_ttnn.ops.norm import BatchNorm


def trace_batch_norm(call: Call, trace: Trace) -> list[Buffer]:
    check_operands(call)
    x, *parameters = call.operands
    if BatchNorm(call).running_mean is None or BatchNorm(call).running_var is None:
        raise Illegal("batch norm needs its running mean and variance")
    for tensor in call.operands:
        if len(tensor.shape) != 4 or not tensor.tiled or tensor.dtype not in ("f32", "bf16"):
            raise Illegal("batch norm takes tiles of f32 or bf16, of rank 4")
        if tensor.placement.shard or call.results[0].placement.shard:
            raise Illegal("batch norm takes and returns interleaved tensors only")
    for parameter in parameters:
        if parameter.dtype != parameters[0].dtype or parameter.shape[1] != x.shape[1]:
            raise Illegal("batch norm's parameters need one data type, and a value a channel")
        if parameter.shape != (1, x.shape[1], 1, 1):
            raise Unknown("a parameter that is not 1xCx1x1 is not modelled")
    result = result_like(x, call, trace.chip)
    tile, each = x.tile_bytes, parameters[0].tile_bytes
    sums = max(tile, each)
    absent = 4 - len(parameters)
    tiles = 2 * tile + len(parameters) * each + absent * HALF_TILE + (3 + (sums > tile)) * sums
    made = trace.allocate(result)
    cores = min(x.tiles[0] * x.tiles[1], trace.chip.cores)
    trace.run(Kernel("batchnorm", cores, call.operands, (result,)), 2 * tiles)
    return [made]
