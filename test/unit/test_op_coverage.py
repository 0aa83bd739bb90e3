"""Every op against every layer. What a layer lacks is declared here, and nothing else is."""

import contextlib

import numpy as np
import pytest
from test_op_builder import op_of
from ttnn_op_cases import CASES

from xdsl_ttnn.dialects.ttnn import OPS
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.chip import WORMHOLE
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.mesh import rules as sharding
from xdsl_ttnn.opmodel.attributes import unmodelled
from xdsl_ttnn.opmodel.library.request import request_for
from xdsl_ttnn.opmodel.model import AnalyticalModel
from xdsl_ttnn.opmodel.rules import RULES
from xdsl_ttnn.ops import SPECS
from xdsl_ttnn.ops.calls import WRITERS
from xdsl_ttnn.ops.calls.site import Ticked
from xdsl_ttnn.sim.collectives import COLLECTIVES
from xdsl_ttnn.sim.kernel import Fault, Op
from xdsl_ttnn.sim.ops import KERNELS

LAYERS = {
    "dialect": {name.removeprefix("ttnn.") for name in OPS},
    "L1 rule": set(RULES),
    "values": {*KERNELS, *COLLECTIVES},
    "script call": set(WRITERS),
    "sharding rule": set(sharding._RULES),
}
# Each layer's own driver handles these, or refuses them.
STRUCTURE = """get_device deallocate capture_or_execute_trace begin_trace_capture end_trace_capture
    execute_trace"""
COLLECTIVE = """all_gather all_reduce all_to_all reduce_scatter mesh_partition mesh_shard
    point_to_point"""
EXPERTS = "all_to_all_combine all_to_all_dispatch moe_expert_token_remap sparse_matmul"
PREPARE = """prepare_conv2d_bias prepare_conv2d_weights prepare_conv_transpose2d_bias
    prepare_conv_transpose2d_weights"""
CALLED_ONLY = "batch_norm_training bitcast_convert dropout embedding_bw rand sampling"
DECLARED_ONLY = """
    adamw aggregate_tensor all_reduce_async all_to_all_dispatch_metadata alloc
    allocate_moe_compute_semaphore chunked_scaled_dot_product_attention conv3d
    create_global_semaphore d2m_subgraph dequantize distribute_tensor distributed_layer_norm
    distributed_rms_norm dit_rms_norm_unary_fused dump_tensor flash_mla_prefill generic
    indexer_score_dsa layer_norm_post_all_gather layer_norm_pre_all_gather load_tensor
    max_pool2d_with_indices moe_compute moe_gpt paged_flash_multi_latent_attention_decode
    prepare_conv3d_weights prepare_moe_compute_w0_w1_weights prepare_moe_compute_w2_weights
    quantize requantize reset_global_semaphore rms_norm_pre_all_gather sdpa_bw sdpa_fw
    selective_reduce_combine topk_router_gpt"""
HOLES = {
    "dialect": "",
    "L1 rule": f"""{STRUCTURE} {DECLARED_ONLY} {COLLECTIVE} {EXPERTS} {PREPARE}
        {CALLED_ONLY} cumprod write_tensor from_device to_device to_dtype to_tensor_spec""",
    "values": f"{STRUCTURE} {DECLARED_ONLY} {CALLED_ONLY} {EXPERTS}",
    "script call": f"{STRUCTURE} {DECLARED_ONLY}",
    "sharding rule": f"""{STRUCTURE} {DECLARED_ONLY} {COLLECTIVE} {EXPERTS} {PREPARE}
        {CALLED_ONLY} cumprod conv1d group_norm slice_dynamic
        copy write_tensor arange constant conv_transpose2d""",
}
# They say how a kernel computes, or repeat what the types say.
NO_BEARING_ON_VALUES = """applied_shard_scheme blocking compute_config config_tensors_in_dram
    conv2d_slice_config cq_id in_place_halo overlap_qk_coregrid program_config
    reallocate_halo_output use_multicore channels keep_dim shape slice_size pad_value
    numericStable"""
UNREAD = {
    # The kernel's order is stable and sorted anyway.
    "sort": {"stable"},
    "topk": {"sorted"},
    # These are read only beside other operands or attributes than the op's case has.
    "full": {"fillValue"},
    # The kernel of conv2d reads these, from a copy.
    "conv1d": {"batch_size", "conv2d_config", "groups", "in_channels", "out_channels"},
    "paged_update_cache": {"share_cache"},
    "paged_scaled_dot_product_attention_decode": {"is_causal"},
    "scaled_dot_product_attention_decode": {"is_causal"},
}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_has_every_op_but_its_declared_holes(layer):
    assert set(SPECS) - LAYERS[layer] == set(HOLES[layer].split())


def test_the_rules_understand_every_attribute_of_their_ops():
    unknown = {kind: unmodelled(RULES[kind].family, SPECS[kind].ATTRIBUTES) for kind in RULES}
    assert {kind: names for kind, names in unknown.items() if names} == {}


def test_an_attribute_that_the_rules_do_not_understand_pins_the_op():
    x = Tensor((64, 64), "bf16")
    answer = AnalyticalModel(WORMHOLE).ask(Call("relu", Record(slope=2), (x,), (x,)))
    assert (answer.verdict, answer.reason) == ("unknown", "the op model does not cover its slope")


def test_the_rules_update_the_operands_that_the_specs_name():
    for case in (case for case in CASES if case.op in RULES):
        assert (RULES[case.op].writes,) == (op_of(case).written or (None,)), case.op


def test_the_kernels_read_every_attribute_that_bears_on_values():
    unread = {}
    for case in (case for case in CASES if case.op in KERNELS and not case.op.startswith("prep")):
        call = op_of(case).call
        attrs, inputs = Ticked(call.attrs), tuple(np.zeros(t.shape, "f4") for t in call.operands)
        # Bitwise ops refuse floats, and a dynamic slice bounds that are all zero.
        with np.errstate(all="ignore"), contextlib.suppress(TypeError, Fault):
            KERNELS[case.op].compute(Op(call._replace(attrs=attrs), inputs))
        if names := SPECS[case.op].ATTRIBUTES.keys() - attrs.read - {*NO_BEARING_ON_VALUES.split()}:
            unread[case.op] = names
    assert unread == UNREAD


X = Tensor((1, 1, 32, 64), "bf16")
COMPUTE = Record("device_compute_kernel_config", fp32_dest_acc_en=True)
NORM = Record("layernorm_sharded_multicore_program_config", block_h=1)
RETIRED = Record("conv2d_config", enable_split_reader=True, act_block_w_div=2)


def text_of(kind, count, **attrs):
    return request_for(Call(kind, Record(**attrs), (X,) * count, (X,)), None)["text"]


def test_a_call_passes_on_what_tt_mlirs_runtime_does():
    assert "program_config" not in text_of("rms_norm", 1, program_config=NORM)
    assert "compute" not in text_of("scaled_dot_product_attention", 3, compute_config=COMPUTE)
    assert "fp32_dest_acc_en=True" in text_of("batch_norm_inference", 3, compute_config=COMPUTE)
    heads = text_of("nlp_create_qkv_heads_decode", 2, overlap_qk_coregrid=False, slice_size=8)
    assert "overlap_qk_coregrid=False, slice_size=8, batch_offset=arg1" in heads
    conv = op_of(next(case for case in CASES if case.op == "conv2d")).call
    text = request_for(conv.with_attrs(conv2d_config=RETIRED), None)["text"]
    assert "act_block_w_div=2" in text
    assert "enable_split_reader" not in text
