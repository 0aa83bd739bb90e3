"""The fused ops of mixture-of-experts layers, and those that prepare their weights."""

from __future__ import annotations

from typing import ClassVar

from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.ops.attributes import (
    ANY,
    BOOL,
    CORE_RANGES,
    EVERY,
    I32,
    I64,
    TOPOLOGY,
    UI32,
    Type,
    defaulted,
    optional,
    required,
    since,
)
from xdsl_ttnn.ops.operands import (
    Operand,
    device_operand,
    operand,
    optional_operand,
    variadic_operand,
)
from xdsl_ttnn.ops.spec import OneInput, Spec


class FusedRouting(Spec):
    collective = ordered = True


class DispatchMetadata(FusedRouting, kind="all_to_all_dispatch_metadata"):
    """Fills the buffers that it is given, and returns them."""

    input_tensor = operand()
    expert_indices = operand()
    expert_scores = operand()
    expert_mapping = operand()
    dispatched_buffer = optional_operand()
    indices_buffer = optional_operand()
    scores_buffer = optional_operand()
    cross_device_semaphore = Operand[None]("optional", "handle")
    num_devices = required(I64)
    cluster_axis = required(I64)
    drain_core = optional(Type[Shape]("named", "ttnn.core_coord"), generations=(3,))
    RESULTS = ("dispatched", "indices", "scores")
    generations, segmented = since(3), True
    writes = ("dispatched_buffer", "indices_buffer", "scores_buffer")


class SelectiveReduceCombine(FusedRouting, kind="selective_reduce_combine"):
    dense_input_tensor = operand()
    dense_activations_tensor = operand()
    dense_token_maps_tensor = operand()
    dense_token_counts_tensor = operand()
    hidden_size = required(UI32)
    batch_size = required(UI32)
    seq_size = required(UI32)
    select_experts_k = required(UI32)
    experts = required(UI32)
    generations = since(3)


class FusedExperts(FusedRouting):
    input_tensor = operand()
    expert_indices = operand()
    expert_scores = operand()
    expert_mapping = operand()
    w0_w1_tensor = operand()
    w2_tensor = operand()
    generations = since(4)


class MoeGpt(FusedExperts, kind="moe_gpt"):
    output_height_shard_dim = defaulted(UI32, 4)
    output_width_shard_dim = defaulted(UI32, 3)
    hidden_size = defaulted(UI32, 2880)
    cluster_axis = optional(UI32)
    RESULTS = ("token_counts", "activation_records", "token_indices", "tilize_out", "tilize_out_rm")


class MoeCompute(FusedExperts, kind="moe_compute"):
    optional_output_tensor = optional_operand()
    cross_device_semaphore = Operand[None]("optional", "handle")
    device = device_operand()
    layer_id = required(UI32)
    output_height_shard_dim = required(UI32)
    intermediate_size = required(UI32)
    has_bias = required(BOOL)
    activation_function = optional(ANY)
    cluster_axis = optional(UI32, required=EVERY)
    num_links = optional(UI32)
    topology = optional(TOPOLOGY)
    mux_core_range_set = optional(CORE_RANGES, required=EVERY)
    RESULTS = ()
    OTHER_RESULTS: ClassVar = {"outputs": variadic_operand()}  # once several, and now one
    segmented = True
    writes = ("optional_output_tensor",)

    def check(self) -> None:
        """The results' shapes depend on the mesh, which the op does not name."""


class ExpertPreparation(Spec):
    hidden_size = required(UI32)
    intermediate_size = required(UI32)
    generations = since(4)


class PrepareGateAndUp(ExpertPreparation, kind="prepare_moe_compute_w0_w1_weights"):
    w0 = operand()
    w1 = operand()
    bias_0 = optional_operand()
    bias_1 = optional_operand()
    device = device_operand()
    segmented = True


class PrepareDown(ExpertPreparation, kind="prepare_moe_compute_w2_weights"):
    w2 = operand()
    bias_2 = optional_operand()
    device = device_operand()


class TopKRouter(OneInput, kind="topk_router_gpt"):
    weight = operand()
    bias = operand()
    k = required(I32)
    num_experts = required(I32)
    RESULTS = ("expert_indices", "expert_weights")
    generations = since(3)
