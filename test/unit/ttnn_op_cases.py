"""A small valid use of every `ttnn` op, and the text of a module around one."""

from typing import NamedTuple

import rare_op_cases

from xdsl_ttnn.dialects.generation import Syntax
from xdsl_ttnn.dialects.plain import tensor_type
from xdsl_ttnn.hardware.chip import WORMHOLE
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.ops import SPECS, elementwise, kinds_of


class Case(NamedTuple):
    op: str
    operands: str  # shapes, `device` or `trace`, with spaces between
    results: str
    properties: str = ""


def spell_type(word):
    if word in ("device", "trace"):
        return "!ttnn.device" if word == "device" else "tensor<ui32, #ttnn.trace_id>"
    shape = tuple(map(int, word.split("x")))
    return str(tensor_type(Tensor(shape, "bf16"), WORMHOLE, Syntax()))


def function_text(case, name="f"):
    inputs, outputs = (list(map(spell_type, side.split())) for side in case[1:3])
    values = [f"%arg{index}" for index in range(len(inputs))]
    arguments = ", ".join(f"{value}: {type}" for value, type in zip(values, inputs, strict=True))
    results = {0: "", 1: "%0 = "}.get(len(outputs), f"%0:{len(outputs)} = ")
    properties = f" <{{{case.properties}}}>" if case.properties else ""
    produced = outputs[0] if len(outputs) == 1 else f"({', '.join(outputs)})"
    return (
        f"func.func @{name}({arguments}) {{\n"
        f'  {results}"ttnn.{case.op}"({", ".join(values)}){properties}'
        f" : ({', '.join(inputs)}) -> {produced}\n  return\n}}\n"
    )


def _window(kernel, stride, padding):
    return (
        f"dilation = array<i32: 1, 1>, kernel_size = array<i32: {kernel}, {kernel}>, "
        f"padding = array<i32: {padding}>, stride = array<i32: {stride}, {stride}>"
    )


_SIZES = (
    "batch_size = 2 : i32, groups = 1 : i32, in_channels = 16 : i32, input_height = 8 : i32, "
    "input_width = 8 : i32, out_channels = 32 : i32"
)
CONV = f"{_SIZES}, {_window(3, 2, '1, 1, 1, 1')}"
POOL = (
    "batch_size = 2 : si32, channels = 16 : si32, input_height = 8 : si32, input_width = 8 : si32"
)
_PREPARE = (
    f"{CONV}, input_memory_config = #ttnn.memory_config<#ttnn.buffer_type<dram>, <interleaved>>, "
    "input_tensor_layout = #ttnn.layout<tile>, input_dtype = #ttcore.supportedDataTypes<bf16>"
)
_PREPARE_WEIGHTS = f'{_PREPARE}, has_bias = true, weights_format = "OIHW"'
_SLICE = "begins = [0 : i32, 1 : i32], ends = [4 : i32, 8 : i32], step = [1 : i32, 2 : i32]"
_SUM = "cluster_axis = 1 : ui32, reduce_type = #ttcore.reduce_type<sum>"
_CACHE = "2x4x128x64"
_SAME_SHAPE = "to_memory_config to_layout to_tensor_spec typecast to_dtype from_device assign"

# A wrong result shape must be refused for each of these.
SHAPED = [
    *(Case(op, "4x8", "4x8") for op in kinds_of(elementwise.Unary) if not SPECS[op].ATTRIBUTES),
    *(Case(op, "2x1x8 4x8", "2x4x8") for op in kinds_of(elementwise.Binary)),
    *(Case(op, "4x8", "4x8") for op in _SAME_SHAPE.split()),
    Case("to_device", "4x8 device", "4x8"),
    Case("where", "4x1 1x8 4x8", "4x8"),
    Case("clamp_tensor", "4x8 1 1", "4x8"),
    Case("clamp_scalar", "4x8", "4x8", "max = 6.000000e+00 : f32, min = 0 : i32"),
    Case("pow_scalar", "4x8", "4x8", "rhs = 2.000000e+00 : f32"),
    Case("leaky_relu", "4x8", "4x8", "parameter = 2.500000e-01 : f32"),
    *(Case(op, "device", "4x8", "shape = #ttnn.shape<4x8>") for op in ("empty", "zeros", "ones")),
    Case("full", "device", "4x8", "fill_value = 1 : i32, shape = #ttnn.shape<4x8>"),
    Case("arange", "device", "4", "end = 8 : si64, start = 1 : si64, step = 2 : si64"),
    Case("reshape", "4x8", "2x16", "shape = [2 : i32, -1 : i32]"),
    Case("permute", "2x4x8", "8x2x4", "permutation = array<i64: 2, 0, 1>"),
    Case("transpose", "2x4x8", "2x8x4", "dim0 = -1 : si32, dim1 = 1 : si32"),
    Case("concat", "4x8 4x2 4x1", "4x11", "dim = -1 : si32"),
    Case("slice_static", "4x8", "4x4", _SLICE),
    Case("slice", "4x8", "4x4", _SLICE),
    Case("pad", "4x8", "5x13", "padding = array<i32: 0, 1, 2, 3>, value = 0.000000e+00 : f32"),
    Case("repeat", "4x8", "8x24", "repeat_dims = #ttnn.shape<2x3>"),
    Case("repeat_interleave", "4x8", "12x8", "dim = 0 : si32, repeats = 3 : ui32"),
    Case("embedding", "2x4 100x8", "2x4x8"),
    Case("gather", "4x8 4x2", "4x2", "dim = 1 : si32"),
    Case("scatter", "8 2 2", "8", "dim = 0 : si32, scatter_reduce_type = #ttcore.reduce_type<sum>"),
    Case("sum", "2x4x8", "2x8", "dim_arg = [1 : i32], keep_dim = false"),
    Case("mean", "2x4x8", "2x1x1", "dim_arg = [-1 : i32, 1 : i32], keep_dim = true"),
    Case("max", "2x4x8", "1x1x1", "keep_dim = true"),
    Case("min", "2x4x8", "1", "keep_dim = false"),
    Case("prod", "4x8", "4", "dim_arg = 1 : si64, keep_dim = false"),
    Case("argmax", "4x8", "4x1", "dim = 1 : si32, keep_dim = true"),
    Case("cumsum", "4x8", "4x8", "dim = 1 : si32"),
    Case("sort", "4x8", "4x8 4x8", "dim = -1 : si8"),
    Case("topk", "4x8", "4x2 4x2", "k = 2 : i32"),
    Case("softmax", "4x8", "4x8", "dimension = -1 : si32, numericStable = true"),
    Case("rms_norm", "4x8 8", "4x8", "operandSegmentSizes = array<i32: 1, 1, 0>"),
    Case("layer_norm", "4x8 8 8", "4x8"),
    Case("batch_norm_inference", "2x4x8x8 1x4x1x1 1x4x1x1", "2x4x8x8"),
    Case("matmul", "3x1x4x8 2x16x8", "3x2x4x16", "transpose_b = true"),
    Case("linear", "4x8 8x16 16", "4x16", 'activation = "silu"'),
    Case("sparse_matmul", "1x2x4x8 1x2x8x16 1x1x1x2", "1x2x4x16", "is_input_a_sparse = true"),
    Case("conv2d", "1x1x128x16 32x16x3x3 device", "1x1x32x32", CONV),
    Case(
        "conv_transpose2d",
        "1x1x128x16 16x32x3x3 1x1x1x32 device",
        "1x1x512x32",
        f"{CONV}, output_padding = array<i32: 1, 1>",
    ),
    Case("max_pool2d", "1x1x128x16", "1x1x18x16", f"{POOL}, {_window(3, 2, '0, 0')}"),
    Case(
        "avg_pool2d",
        "1x1x128x16",
        "1x1x32x16",
        f"{POOL}, ceil_mode = true, {_window(3, 2, '0, 0')}",
    ),
    Case(
        "conv1d",
        "2x8x16 32x16x3 device",
        "1x1x8x32",
        "batch_size = 2 : i32, dilation = 1 : i32, groups = 1 : i32, in_channels = 16 : i32, "
        "input_length = 8 : i32, kernel_size = 3 : i32, out_channels = 32 : i32, "
        "padding = array<i32: 2, 0>, stride = 2 : i32",
    ),
    Case(
        "group_norm",
        "2x1x8x64 64 64",
        "2x1x8x64",
        "num_groups = 4 : i64, operandSegmentSizes = array<i32: 1, 0, 1, 1>",
    ),
    Case("slice_dynamic", "4x8 2 2", "4x4", "step = [1 : i32, 2 : i32]"),
    Case("global_avg_pool2d", "2x8x8x16", "2x1x1x16"),
    Case("upsample", "2x8x8x16", "2x16x16x16", 'mode = "nearest", scale_factor = 2 : si32'),
    Case("upsample", "2x8x8x16", "2x16x24x16", "scale_factor = array<i32: 2, 3>"),
    Case("scaled_dot_product_attention", f"2x8x32x64 {_CACHE} {_CACHE}", "2x8x32x64"),
    Case("scaled_dot_product_attention_decode", f"1x2x8x64 {_CACHE} {_CACHE} 2", "1x2x8x64"),
    Case(
        "paged_scaled_dot_product_attention_decode", f"1x2x8x64 {_CACHE} {_CACHE} 2x1", "1x2x8x64"
    ),
    Case("concatenate_heads", "2x4x32x64", "2x32x256"),
    Case("nlp_concat_heads", "2x4x32x64", "2x1x32x256"),
    Case("nlp_concat_heads_decode", "1x2x32x64", "1x1x32x256", "num_heads = 4 : ui32"),
    Case("rotary_embedding", "1x4x1x64 1x1x1x64 1x1x1x64", "1x4x32x64", "token_index = 0 : ui32"),
    Case("rotary_embedding_llama", "1x4x32x64 1x1x32x64 1x1x32x64 1x1x32x32", "1x4x32x64"),
    Case("all_gather", "4x8", "8x8", "all_gather_dim = 0 : si32, cluster_axis = 1 : ui32"),
    Case("reduce_scatter", "4x8", "2x8", f"{_SUM}, scatter_dim = 0 : si32"),
    Case("all_reduce", "4x8", "4x8", f"{_SUM}, topology = #ttcore.topology<ring>"),
    Case("all_to_all", "4x8", "2x16", "concat_dim = 1 : si32, split_dim = 0 : si32"),
    Case("mesh_partition", "4x8", "2x8", "cluster_axis = 1 : ui32, dim = 0 : si32"),
    Case("point_to_point", "4x8", "4x8", "receiver_coord = array<i64: 0, 1>"),
]

OTHERS = [
    Case("get_device", "", "device", "mesh_shape = #ttnn<mesh_shape 1x2>"),
    Case("constant", "device", "2", "value = dense<[1.0, 2.0]> : tensor<2xbf16>"),
    Case("deallocate", "4x8", "", "force = false"),
    Case("prepare_conv2d_weights", "32x16x3x3 device", "1x1x144x32", _PREPARE_WEIGHTS),
    Case("prepare_conv2d_bias", "1x1x1x32 device", "1x1x1x32", _PREPARE),
    Case("prepare_conv_transpose2d_weights", "16x32x3x3 device", "1x1x144x32", _PREPARE_WEIGHTS),
    Case("prepare_conv_transpose2d_bias", "1x1x1x32 device", "1x1x1x32", _PREPARE),
    Case(
        "split_query_key_value_and_split_heads",
        "2x32x256",
        "2x2x32x64 2x1x32x64 2x1x32x64",
        "num_heads = 2 : ui32, num_kv_heads = 1 : ui32, transpose_key = false",
    ),
    Case("nlp_create_qkv_heads_decode", "1x1x2x384", "1x2x2x64 " * 3, "num_heads = 2 : ui32"),
    Case("fill_cache", f"{_CACHE} 1x4x32x64", "", "batch_offset = 0 : i32"),
    Case("update_cache", f"{_CACHE} 1x4x2x64 1", "", "batch_offset = 0 : i32"),
    Case("paged_fill_cache", f"{_CACHE} 1x4x32x64 1x2", ""),
    Case("paged_update_cache", f"{_CACHE} 1x2x4x64 2 2x1", "", "share_cache = false"),
    Case(
        "mesh_shard",
        "4x8 device",
        "4x4",
        "shard_dims = array<i64: -1, 1>, shard_shape = array<i64: 1, 2>, "
        "shard_direction = #ttcore.shard_direction<full_to_shard>, "
        "shard_type = #ttcore.shard_type<devices>",
    ),
    Case("all_to_all_dispatch", "4x8 4x2 4x2", "8x8 8x2", "cluster_axis = 0, num_devices = 2"),
    Case(
        "all_to_all_combine",
        "8x8 8x2 4x2",
        "4x8",
        "cluster_axis = 0, num_devices = 2, num_experts_per_tok = 2",
    ),
    Case("moe_expert_token_remap", "8x4 4x2 8x2", "8x2 1x2", "reduction_size = 16"),
    Case("begin_trace_capture", "device", "trace", "cq_id = 0 : ui32"),
    Case("end_trace_capture", "device trace", "", "cq_id = 0 : ui32"),
    Case("execute_trace", "device trace", "", "blocking = false, cq_id = 0 : ui32"),
    Case(
        "capture_or_execute_trace", "device 4x8", "4x8", "capture_callee = @a, execute_callee = @b"
    ),
    Case("write_tensor", "4x8 4x8", "", "blocking = false"),
    Case("copy", "4x8 4x8", ""),
]

SHAPED += (Case(*fields) for fields in rare_op_cases.SHAPED)
CASES = [*SHAPED, *OTHERS]
# These need to be told their results.
UNINFERRED = [Case(*fields) for fields in rare_op_cases.OTHERS]
