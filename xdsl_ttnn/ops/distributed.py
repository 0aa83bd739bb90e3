"""Norms over rows that span chips, host tensors on a mesh, and the semaphores between chips."""

from __future__ import annotations

from typing import ClassVar

from xdsl_ttnn.ops.attributes import (
    ANY,
    BOOL,
    COMPUTE_CONFIG,
    CORE_RANGES,
    F32,
    NORM_CONFIG,
    REDUCE_TYPE,
    TOPOLOGY,
    UI32,
    defaulted,
    optional,
    required,
    since,
)
from xdsl_ttnn.ops.collective import AlongAxis
from xdsl_ttnn.ops.operands import Operand, device_operand, operand, optional_operand
from xdsl_ttnn.ops.spec import OneInput, SameShape, Spec


class DistributedRMSNorm(SameShape, kind="distributed_rms_norm"):
    """The library gathers into `stats`, and may leave the sum with the residual in the residual."""

    weight = optional_operand()
    residual = optional_operand()
    stats = optional_operand()
    semaphore = Operand[None]("optional", "handle")
    device = device_operand()
    cluster_axis = required(UI32)
    epsilon = defaulted(F32, 1e-12)
    sub_device_id = optional(UI32)
    num_links = optional(UI32)
    topology = optional(TOPOLOGY)
    compute_config = optional(COMPUTE_CONFIG)
    program_config = optional(NORM_CONFIG)
    generations, segmented, former_operands = since(2), True, 5
    writes = ("residual", "stats")
    collective = ordered = True


class DistributedLayerNorm(SameShape, kind="distributed_layer_norm"):
    weight = optional_operand()
    bias = optional_operand()
    residual = optional_operand()
    device = device_operand()
    cluster_axis = required(UI32)
    epsilon = defaulted(F32, 1e-5)
    generations, segmented = since(3), True
    collective = ordered = True


class NormHalf(OneInput):
    """What one chip does before the statistics of a norm are gathered, or after."""

    compute_config = optional(COMPUTE_CONFIG)
    program_config = optional(NORM_CONFIG)
    generations = since(3)


class RMSNormStatistics(NormHalf, kind="rms_norm_pre_all_gather"):
    residual = optional_operand()
    use_2d_core_grid = optional(BOOL)


class LayerNormStatistics(NormHalf, kind="layer_norm_pre_all_gather"):
    residual_input = optional_operand()
    recip = optional_operand()
    generations, segmented = since(2), True


class LayerNormFromStatistics(NormHalf, SameShape, kind="layer_norm_post_all_gather"):
    stats = operand()
    weight = optional_operand()
    bias = optional_operand()
    epsilon = defaulted(F32, 1e-12)
    segmented = True


class AllReduceAsync(AlongAxis, SameShape, kind="all_reduce_async"):
    reduce_type = required(REDUCE_TYPE)
    generations = since(3)


class OnHostMesh(OneInput):
    mesh_device = device_operand()
    generations = since(2)
    may_alias = ordered = True


class DistributeTensor(OnHostMesh, kind="distribute_tensor"):
    mapper_config = required(ANY)
    cq_id = optional(UI32)


class AggregateTensor(OnHostMesh, kind="aggregate_tensor"):
    composer_config = required(ANY)


class SemaphoreAllocation(Spec):
    device = device_operand()
    initial_value = optional(UI32)
    RESULTS = ()
    OTHER_RESULTS: ClassVar = {"semaphore": Operand(holds="handle")}
    ordered = True

    def check(self) -> None:
        """A semaphore has no shape to check."""


class CreateGlobalSemaphore(SemaphoreAllocation, kind="create_global_semaphore"):
    core_range_set = optional(CORE_RANGES, required=since(4), generations=since(4))
    core_range = optional(ANY, required=range(2, 4), generations=range(2, 4))
    generations, former_operands = since(2), 0


class AllocateMoeSemaphore(SemaphoreAllocation, kind="allocate_moe_compute_semaphore"):
    output_height_shard_dim = required(UI32)
    hidden_size = required(UI32)
    mux_core_range_set = required(CORE_RANGES)
    generations = since(4)


class ResetGlobalSemaphore(Spec, kind="reset_global_semaphore"):
    semaphore = Operand[None](holds="handle")
    value = required(UI32)
    RESULTS = ()
    generations, ordered = since(2), True
