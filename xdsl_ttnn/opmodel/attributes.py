"""The attributes that each family's rules understand: they model them, or memory doesn't care."""

from __future__ import annotations

from collections.abc import Iterable

from xdsl_ttnn.ops.operands import SEGMENT_SIZES

_WINDOW = "batch_size input_height input_width kernel_size stride padding dilation"
_BY_FAMILY = {
    "attention": """is_causal scale sliding_window_size program_config compute_config num_heads
        num_kv_heads transpose_key overlap_qk_coregrid slice_size token_index batch_offset
        share_cache is_decode_mode""",
    "convolution": f"""{_WINDOW} in_channels out_channels groups output_padding conv2d_config
        conv2d_slice_config compute_config input_length""",
    "creation": "shape fill_value fillValue start end step value",
    "elementwise": "min max rhs parameter approximate",
    "matmul": "transpose_a transpose_b matmul_program_config activation compute_config",
    "movement": """shape permutation pad_value dim0 dim1 dim begins ends step padding value
        use_multicore repeat_dims repeats""",
    "norm": "epsilon dimension numericStable compute_config program_config num_groups",
    "pool": f"""{_WINDOW} channels ceil_mode count_include_pad applied_shard_scheme
        reallocate_halo_output in_place_halo config_tensors_in_dram scale_factor mode""",
    "reduction": "dim_arg dim keep_dim use_multicore compute_config",
    "scan": "dim dim_arg keep_dim",
    "selection": "dim k largest sorted descending stable scatter_reduce_type",
}
_UNDERSTOOD = {family: {SEGMENT_SIZES, *names.split()} for family, names in _BY_FAMILY.items()}


def unmodelled(family: str, names: Iterable[str]) -> list[str]:
    """Those of an op's attributes that its family's rules know nothing of."""
    return [name for name in names if name not in _UNDERSTOOD.get(family, ())]
