"""Memory configs, op configs and data: each is defined once in the script, under a name."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import Any

from xdsl_ttnn.graph.record import Opaque, Record
from xdsl_ttnn.hardware.placement import BLOCK, CoreRanges, Placement, canonical_cores
from xdsl_ttnn.ops.calls.code import (
    Code,
    Expression,
    Unwritable,
    choice,
    escaped,
    invoke,
    members,
    statement,
)

_DTYPES = {
    "bf16": Code("ttnn.bfloat16"),
    "bfp_bf4": Code("ttnn.bfloat4_b"),
    "bfp_bf8": Code("ttnn.bfloat8_b"),
    "f32": Code("ttnn.float32"),
    "si32": Code("ttnn.int32"),
    **{f"u{bits}": Code(f"ttnn.uint{bits}") for bits in (8, 16, 32)},
}
_LAYOUTS = {"tile": Code("ttnn.TILE_LAYOUT"), "row_major": Code("ttnn.ROW_MAJOR_LAYOUT")}
_BUFFERS = members("ttnn.BufferType", "DRAM L1 L1_SMALL")
_SCHEMES = members(
    "ttnn.TensorMemoryLayout", "INTERLEAVED HEIGHT_SHARDED WIDTH_SHARDED BLOCK_SHARDED"
)
_FIDELITIES = members("ttnn.MathFidelity", "LoFi HiFi2 HiFi3 HiFi4")
_ACTIVATIONS = members(
    "ttnn.UnaryOpType",
    """ABS ACOS ASIN ASINH ATAN CBRT CEIL CELU COS ELU ERF ERFC EXP EXP2 EXPM1 FLOOR GELU GELU_TANH
    HARDSIGMOID HARDSWISH HARDTANH LEAKY_RELU LOG LOG10 LOG1P LOG2 MISH NEG RECIP RELU RELU6
    RELU_MAX RELU_MIN RSQRT SELU SIGMOID SIGN SILU SIN SOFTPLUS SQRT SQUARE TAN TANH""",
)
_MATMUL = "matmul_multi_core_reuse_{}program_config"
# By the struct's mnemonic: what the script calls it, and the library's class.
_CONFIGS = {
    "conv2d_config": ("CONV", "Conv2dConfig"),
    "device_compute_kernel_config": ("COMPUTE", "WormholeComputeKernelConfig"),
    "layernorm_sharded_multicore_program_config": (
        "NORM",
        "LayerNormShardedMultiCoreProgramConfig",
    ),
    "sdpa_program_config": ("ATTENTION", "SDPAProgramConfig"),
    _MATMUL.format(""): ("MATMUL", "MatmulMultiCoreReuseProgramConfig"),
    _MATMUL.format("multi_cast_"): ("MATMUL_2D", "MatmulMultiCoreReuseMultiCastProgramConfig"),
    _MATMUL.format("multi_cast_1d_"): ("MATMUL_1D", "MatmulMultiCoreReuseMultiCast1DProgramConfig"),
    _MATMUL.format("multi_cast_dram_sharded_"): (
        "MATMUL_DRAM",
        "MatmulMultiCoreReuseMultiCastDRAMShardedProgramConfig",
    ),
}
_RESPELLED = {"per_core_m": "per_core_M", "per_core_n": "per_core_N"}
# Fields of a convolution's config that the library now decides for itself.
_RETIRED = frozenset(
    {"dtype", "in_place", "input_channels_alignment", "enable_split_reader"}
    | {"enable_subblock_padding", "preprocess_weights_on_device", "always_preprocess_weights"}
)


def dtype(name: str) -> Code:
    return choice(_DTYPES, name, "data type")


def layout(name: str) -> Code:
    return choice(_LAYOUTS, name, "layout")


def pages(placement: Placement) -> Code:
    return layout("tile" if placement.tiled else "row_major")


def scheme(name: str) -> Code:
    return choice(_SCHEMES, name, "memory layout")


def core_set(cores: CoreRanges) -> Expression:
    return invoke("core_set", list(cores))


def _activation(value: Record) -> Expression:
    function = choice(_ACTIVATIONS, value["op_type"], "activation")
    return invoke("ttnn.UnaryWithParam", function, *value.get("params", ()))


_CONVERSIONS: dict[str, Callable[[Any], Expression]] = {
    "activation": _activation,
    "compute_with_storage_grid_size": lambda size: invoke("ttnn.CoreCoord", *size),
    "core_grid": core_set,
    "fused_activation": _activation,
    "hop_cores": core_set,
    "math_fidelity": lambda name: choice(_FIDELITIES, name, "fidelity"),
    "output_layout": layout,
    "shard_layout": scheme,
    "sub_core_grids": core_set,
    "weights_dtype": dtype,
}


class Constants:
    def __init__(self) -> None:
        self._names: dict[Expression, Code] = {}
        self._counts: Counter[str] = Counter()

    def named(self, stem: str, value: Expression, numbered: bool = True) -> Code:
        if value not in self._names:
            self._counts[stem] += 1
            count = self._counts[stem]
            self._names[value] = Code(f"{stem}_{count}" if numbered or count > 1 else stem)
        return self._names[value]

    def memory(self, placement: Placement) -> Code | None:
        """None for the host. A name says the shard's shape, and on how many cores it lies."""
        if placement.memory == "system_memory":
            return None
        parts: list[Any] = [scheme(placement.scheme), choice(_BUFFERS, placement.memory, "memory")]
        name = placement.memory.upper()
        if placement.shard:
            order = Code("ttnn.ShardOrientation.ROW_MAJOR")
            parts.append(
                invoke("ttnn.ShardSpec", core_set(placement.cores), placement.shard, order)
            )
            cores = placement.grid if placement.scheme == BLOCK else (placement.core_count,)
            shard, count = ("x".join(map(str, sizes)) for sizes in (placement.shard, cores))
            name += f"_{placement.scheme.removesuffix('_sharded').upper()}_{shard}_ON_{count}"
        return self.named(name, invoke("ttnn.MemoryConfig", *parts), numbered=False)

    def stated_memory(self, config: Record) -> Code | None:
        """Of a `memory_config` attribute."""
        placement = Placement(config["buffer_type"])
        if (kind := config.get("memory_layout", placement.scheme)) != placement.scheme:
            spec = config.get("shard_spec", {})
            if "cores" not in spec or spec["orientation"] != "row_major":
                raise Unwritable("its memory config names no cores in row-major order")
            cores = canonical_cores(spec["cores"])
            placement = placement._replace(scheme=kind, shard=spec["shape"], cores=cores)
        return self.memory(placement)

    def config(self, struct: Any) -> Code | None:
        """None if the struct is absent or empty."""
        if not struct:
            return None
        if not isinstance(struct, Record) or struct.name not in _CONFIGS:
            raise Unwritable("one of its configs is of an unknown kind")
        stem, class_name = _CONFIGS[struct.name]
        fields = {}
        for key, value in struct.items():
            if isinstance(value, Opaque):  # so any other key is one of the dialect's own
                raise Unwritable(f"the meaning of its {struct.name}.{escaped(key)} is unknown")
            if key not in _RETIRED:
                converted = _CONVERSIONS[key](value) if key in _CONVERSIONS else value
                fields[_RESPELLED.get(key, key)] = converted
        return self.named(stem, invoke(f"ttnn.{class_name}", **fields))

    def lines(self) -> list[str]:
        """By kind, and within a kind as they are first used."""
        ordered = sorted(self._names.items(), key=lambda item: item[1].rstrip("0123456789"))
        return [line for value, name in ordered for line in statement(f"{name} = ", value)]


class Inline(Constants):
    """Names nothing, so that a call's text stands alone."""

    def named(self, stem: str, value: Expression, numbered: bool = True) -> Code:
        return Code(value)
