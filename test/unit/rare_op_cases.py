"""A small valid use of each op that has a spec and little else, as the fields of a `Case`."""

_SEMAPHORE_CORES = "#ttnn.core_range_set<[#ttnn.core_range<(0,0), (1,1)>]>"
_ADAMW = "beta1 beta1_pow beta2 beta2_pow epsilon lr weight_decay"
_HEADS = "1x2x32x64"
_WINDOW = (
    "batch_size = 2 : si32, ceil_mode = false, channels = 16 : si32, input_height = 8 : si32, "
    "input_width = 8 : si32, dilation = array<i32: 1, 1>, kernel_size = array<i32: 2, 2>, "
    "padding = array<i32: 0, 0>, stride = array<i32: 2, 2>"
)
_VOLUME = "batch_size groups in_channels input_depth input_height input_width out_channels"
_EXPERT_SIZES = "hidden_size = 32 : ui32, intermediate_size = 32 : ui32"


def _each(names, value):
    return ", ".join(f"{name} = {value}" for name in names.split())


def _segments(*sizes):
    return f"operandSegmentSizes = array<i32: {', '.join(map(str, sizes))}>"


# A wrong result shape must be refused for each of these.
SHAPED = [
    ("cumprod", "4x8", "4x8", "dim = 1 : si32"),
    ("bitcast_convert", "4x8", "4x8"),
    ("quantize", "4x8 1 1", "4x8"),
    ("dequantize", "4x8 8 8", "4x8", "axis = 1 : i32"),
    ("requantize", "4x8 1 1 1 1", "4x8"),
    ("rand", "device", "4x8", "size = #ttnn.shape<4x8>"),
    ("dropout", "4x8", "4x8", "prob = 5.000000e-01 : f32"),
    ("batch_norm_training", "1x8x4x4 8 8", "1x8x4x4", _segments(1, 1, 1, 0, 0)),
    ("sdpa_fw", f"{_HEADS} " * 3, _HEADS),
    ("sdpa_bw", f"{_HEADS} " * 6, f"{_HEADS} " * 3),
    ("dit_rms_norm_unary_fused", "4x8 8", "4x8", f'activation = "silu", {_segments(1, 1, 0, 0)}'),
    ("max_pool2d_with_indices", "1x1x128x16", "1x1x32x16 1x1x32x16", _WINDOW),
    (
        "distributed_rms_norm",
        "4x8 8 device",
        "4x8",
        f"cluster_axis = 1 : ui32, {_segments(1, 1, 0, 0, 0, 1)}",
    ),
    (
        "distributed_layer_norm",
        "4x8 device",
        "4x8",
        f"cluster_axis = 1 : ui32, {_segments(1, 0, 0, 0, 1)}",
    ),
    ("layer_norm_post_all_gather", "4x8 4x64", "4x8", _segments(1, 1, 0, 0)),
    (
        "all_reduce_async",
        "4x8",
        "4x8",
        "cluster_axis = 1 : ui32, reduce_type = #ttcore.reduce_type<sum>",
    ),
    (
        "flash_mla_prefill",
        f"{_HEADS} {_HEADS}",
        "1x2x32x32",
        f"head_dim_v = 32 : ui32, {_segments(1, 1, 0, 0)}",
    ),
    (
        "paged_flash_multi_latent_attention_decode",
        f"{_HEADS} {_HEADS} 2x1",
        "1x2x32x32",
        f"head_dim_v = 32 : ui32, {_segments(1, 1, 0, 1, 0, 0, 0)}",
    ),
    ("chunked_scaled_dot_product_attention", f"{_HEADS} " * 3 + "1x1 1", _HEADS),
]

OTHERS = [
    ("embedding_bw", "1x32 64x32 1x1x32x32", "1x1x64x32"),
    ("adamw", "4x8 " * 4, "", _each(_ADAMW, "5.000000e-01 : f32")),
    ("sampling", "32x64 32x64 32 32 32", "32"),
    ("rms_norm_pre_all_gather", "4x8", "4x32"),
    ("layer_norm_pre_all_gather", "4x8", "4x64", _segments(1, 0, 0)),
    ("indexer_score_dsa", f"{_HEADS} 1x1x32x64 1x2x32x1", "1x1x32x32"),
    ("distribute_tensor", "4x8 device", "4x4", 'mapper_config = "shard"'),
    ("aggregate_tensor", "4x4 device", "4x8", 'composer_config = "join"'),
    ("create_global_semaphore", "device", "trace", f"core_range_set = {_SEMAPHORE_CORES}"),
    ("reset_global_semaphore", "trace", "", "value = 0 : ui32"),
    (
        "allocate_moe_compute_semaphore",
        "device",
        "trace",
        _each("hidden_size output_height_shard_dim", "4 : ui32")
        + f", mux_core_range_set = {_SEMAPHORE_CORES}",
    ),
    (
        "all_to_all_dispatch_metadata",
        "4x8 4x2 4x2 2x4",
        "8x8 8x2 8x2",
        f"cluster_axis = 0, num_devices = 2, {_segments(1, 1, 1, 1, 0, 0, 0, 0)}",
    ),
    (
        "selective_reduce_combine",
        "4x8 " * 4,
        "4x8",
        _each("batch_size experts hidden_size select_experts_k seq_size", "4 : ui32"),
    ),
    ("moe_gpt", "4x8 " * 6, "4x8 " * 5),
    (
        "moe_compute",
        "4x8 " * 6 + "device",
        "4x8",
        _each("intermediate_size layer_id output_height_shard_dim", "4 : ui32")
        + f", has_bias = false, {_segments(1, 1, 1, 1, 1, 1, 0, 0, 1)}",
    ),
    (
        "prepare_moe_compute_w0_w1_weights",
        "4x8 4x8 device",
        "8x8",
        f"{_EXPERT_SIZES}, {_segments(1, 1, 0, 0, 1)}",
    ),
    ("prepare_moe_compute_w2_weights", "4x8 device", "4x8", _EXPERT_SIZES),
    ("topk_router_gpt", "32x8 8x4 32x4", "32x2 32x2", "k = 2 : i32, num_experts = 4 : i32"),
    (
        "conv3d",
        "1x1x1x1x1 1x1 device",
        "1x1x1x1x1",
        _each(_VOLUME, "1 : i32")
        + f", {_each('kernel_size stride', 'array<i32: 1, 1, 1>')}, padding = array<i32: 0, 0, 0>",
    ),
    (
        "prepare_conv3d_weights",
        "1x1x1x1x1 device",
        "32x1",
        _each("alignment c_in_block groups", "1 : i32"),
    ),
    ("generic", "4x8 4x8", "", f'{_segments(2, 0)}, program = "kernels"'),
    ("d2m_subgraph", "4x8 4x8", "4x8", f"d2m_func = @f, {_segments(1, 1)}"),
    ("dump_tensor", "4x8", "", 'file_path = "x.tensorbin"'),
    ("load_tensor", "device", "4x8", 'file_path = "x.tensorbin"'),
    ("alloc", "", "4x8", "address = 0, buffer_type = #ttnn.buffer_type<dram>, size = 2048"),
]
