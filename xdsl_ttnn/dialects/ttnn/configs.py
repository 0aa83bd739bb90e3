"""The configs of convolutions, matmuls, attention and compute kernels: structs of named fields."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

from xdsl.irdl import irdl_attr_definition

from xdsl_ttnn.dialects import text
from xdsl_ttnn.dialects.attribute import DecodedAttr
from xdsl_ttnn.dialects.ttcore.attributes import DataTypeAttr
from xdsl_ttnn.dialects.ttnn.attributes import (
    CoreCoordAttr,
    CoreRangeSetAttr,
    PageLayoutAttr,
    TensorMemoryLayoutAttr,
)
from xdsl_ttnn.graph.record import Opaque, Record


class Field(NamedTuple):
    decode: Callable[[str], Any]
    encode: Callable[[Any], str] = str
    default: Any = None  # written when a new config leaves out a field that tt-mlir requires


def _count(item: str) -> int:
    if (value := text.integer(item)) < 0:
        raise ValueError(f"expected a count, found {value}")
    return value


def _nested(attribute: type[DecodedAttr[Any]], *, qualified: bool = False) -> Field:
    prefix = f"#{attribute.name}" if qualified else ""
    return Field(
        lambda item: attribute.decode(text.inside(item)),
        lambda value: f"{prefix}<{attribute.encode(value)}>",
    )


COUNT = Field(_count)
FLAG = Field(text.boolean, lambda value: "true" if value else "false")
OFF, ON = FLAG._replace(default=False), FLAG._replace(default=True)


class StructAttr(DecodedAttr[Record]):
    """`<key = value, ...>`. The value of a field that is not in `FIELDS` is `Opaque`."""

    FIELDS: ClassVar[dict[str, Field]]  # in tt-mlir's order
    REQUIRED: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def decode(cls, body: str) -> Record:
        fields: dict[str, Any] = {}
        for key, item in map(text.field, text.split(body)):
            if not key or not item:
                raise ValueError(f"expected 'key = value', found {text.shorten(key or item)}")
            if key in fields:
                raise ValueError(f"'{key}' is given twice")
            try:
                fields[key] = cls.FIELDS[key].decode(item) if key in cls.FIELDS else Opaque(item)
            except ValueError as error:
                raise ValueError(f"{key}: {error}") from None
        for key in cls.REQUIRED:
            if key not in fields:
                raise ValueError(f"'{key}' is missing")
        return Record(cls.name.removeprefix("ttnn."), **fields)

    @classmethod
    def encode(cls, value: Record) -> str:
        return ", ".join(
            f"{key} = {item.text if isinstance(item, Opaque) else cls.FIELDS[key].encode(item)}"
            for key, item in value.items()
        )

    @classmethod
    def completed(cls, value: Record) -> Record:
        """With its required fields, in tt-mlir's order. An unknown field follows the same one."""
        ranks = {key: index for index, key in enumerate(cls.FIELDS)}
        rank = -1
        for key, item in value.items():
            if key not in cls.FIELDS and not isinstance(item, Opaque):
                raise ValueError(f"{cls.name} has no field '{key}'")
            rank = ranks.setdefault(key, rank)
        fields = {key: field.default for key, field in cls.FIELDS.items()} | dict(value)
        ordered = sorted(fields.items(), key=lambda item: ranks[item[0]])
        return Record(cls.name.removeprefix("ttnn."), **dict(ordered))

    def unknown_fields(self) -> tuple[str, ...]:
        return tuple(key for key in self.data if key not in self.FIELDS)


@irdl_attr_definition
class UnaryWithParamAttr(StructAttr):
    name = "ttnn.unary_with_param"
    FIELDS: ClassVar = {
        "op_type": Field(text.keyword),
        "params": Field(
            lambda item: tuple(map(text.float32, text.split(text.inside(item, "[]")))),
            lambda values: f"[{', '.join(map(text.format_float32, values))}]",
        ),
    }
    REQUIRED = ("op_type",)

    @classmethod
    def encode(cls, value: Record) -> str:
        return super().encode(value.with_fields(params=value.get("params") or None))


_ACTIVATION = _nested(UnaryWithParamAttr)
_FUSED_ACTIVATION = _nested(UnaryWithParamAttr, qualified=True)
_GRID = _nested(CoreCoordAttr, qualified=True)


@irdl_attr_definition
class Conv2dConfigAttr(StructAttr):
    """Holds the fields that tt-mlir has retired too. Its activation was once a string."""

    name = "ttnn.conv2d_config"
    FIELDS: ClassVar = {
        "dtype": Field(DataTypeAttr.decode),
        "weights_dtype": Field(DataTypeAttr.decode),
        "activation": Field(
            lambda item: item[1:-1] if item[0] == item[-1] == '"' else _ACTIVATION.decode(item),
            lambda value: f'"{value}"' if isinstance(value, str) else _ACTIVATION.encode(value),
        ),
        "input_channels_alignment": COUNT,
        "deallocate_activation": FLAG,
        "reallocate_halo_output": FLAG,
        "act_block_h_override": COUNT,
        "act_block_w_div": COUNT,
        "reshard_if_not_optimal": FLAG,
        "override_sharding_config": FLAG,
        "shard_layout": Field(TensorMemoryLayoutAttr.decode),
        "core_grid": _nested(CoreRangeSetAttr),
        "transpose_shards": FLAG,
        "output_layout": Field(PageLayoutAttr.decode),
        "preprocess_weights_on_device": FLAG,
        "always_preprocess_weights": FLAG,
        "enable_act_double_buffer": FLAG,
        "enable_weights_double_buffer": FLAG,
        "enable_split_reader": FLAG,
        "enable_subblock_padding": FLAG,
        "in_place": FLAG,
        "enable_kernel_stride_folding": FLAG,
        "config_tensors_in_dram": FLAG,
    }


@irdl_attr_definition
class Conv2dSliceConfigAttr(DecodedAttr[Record]):
    name = "ttnn.conv2d_slice_config"

    @classmethod
    def decode(cls, body: str) -> Record:
        items = text.split(body)
        if len(items) < 2:
            raise ValueError("expected a slice type and a number of slices")
        return Record(
            "conv2d_slice_config",
            slice_type=text.keyword(items[0], ("dram_height", "dram_width", "l1_full")),
            num_slices=_count(items[1]),
            others=tuple(map(Opaque, items[2:])) or None,
        )

    @classmethod
    def encode(cls, value: Record) -> str:
        others = (other.text for other in value.get("others", ()))
        return ", ".join((value["slice_type"], str(value["num_slices"]), *others))

    def unknown_fields(self) -> tuple[str, ...]:
        return tuple(other.text for other in self.data.get("others", ()))


@irdl_attr_definition
class ComputeConfigAttr(StructAttr):
    name = "ttnn.device_compute_kernel_config"
    FIELDS: ClassVar = {
        "math_fidelity": Field(
            lambda item: text.keyword(item, ("lofi", "hifi2", "hifi3", "hifi4"))
        ),
        "math_approx_mode": FLAG,
        "fp32_dest_acc_en": FLAG,
        "packer_l1_acc": FLAG,
        "dst_full_sync_en": FLAG,
    }


class MatmulConfigAttr(StructAttr):
    """Any of the matmul program configs."""

    REQUIRED = ("in0_block_w", "per_core_m", "per_core_n")


_BLOCKS = dict.fromkeys(("in0_block_w", "out_subblock_h", "out_subblock_w"), COUNT)
_OUT_BLOCK = dict.fromkeys(("out_block_h", "out_block_w"), COUNT)
_PER_CORE = dict.fromkeys(("per_core_m", "per_core_n"), COUNT)


@irdl_attr_definition
class MatmulReuseConfigAttr(MatmulConfigAttr):
    name = "ttnn.matmul_multi_core_reuse_program_config"
    FIELDS: ClassVar = {"compute_with_storage_grid_size": _GRID, **_BLOCKS, **_PER_CORE}


@irdl_attr_definition
class MatmulMulticastConfigAttr(MatmulConfigAttr):
    name = "ttnn.matmul_multi_core_reuse_multi_cast_program_config"
    FIELDS: ClassVar = {
        "compute_with_storage_grid_size": _GRID,
        **_BLOCKS,
        **_OUT_BLOCK,
        **_PER_CORE,
        "transpose_mcast": OFF,
        "fused_activation": _FUSED_ACTIVATION,
        "fuse_batch": ON,
    }


@irdl_attr_definition
class MatmulMulticast1DConfigAttr(MatmulConfigAttr):
    name = "ttnn.matmul_multi_core_reuse_multi_cast_1d_program_config"
    FIELDS: ClassVar = {
        "compute_with_storage_grid_size": _GRID,
        **_BLOCKS,
        **_OUT_BLOCK,
        **_PER_CORE,
        "fuse_batch": FLAG,
        "fused_activation": _FUSED_ACTIVATION,
        "mcast_in0": FLAG,
        "gather_in0": OFF,
        "hop_cores": _nested(CoreRangeSetAttr, qualified=True)._replace(default=()),
        "num_global_cb_receivers": COUNT._replace(default=0),
        "untilize_out": OFF,
    }


@irdl_attr_definition
class MatmulDRAMShardedConfigAttr(MatmulConfigAttr):
    name = "ttnn.matmul_multi_core_reuse_multi_cast_dram_sharded_program_config"
    FIELDS: ClassVar = {"in0_block_w": COUNT, **_PER_CORE, "fused_activation": _FUSED_ACTIVATION}


@irdl_attr_definition
class SDPAConfigAttr(StructAttr):
    name = "ttnn.sdpa_program_config"
    FIELDS: ClassVar = {
        "compute_with_storage_grid_size": _nested(CoreCoordAttr),
        "sub_core_grids": _nested(CoreRangeSetAttr),
        "q_chunk_size": COUNT,
        "k_chunk_size": COUNT,
        "exp_approx_mode": FLAG,
        "max_cores_per_head_batch": COUNT,
    }


@irdl_attr_definition
class LayerNormConfigAttr(StructAttr):
    name = "ttnn.layernorm_sharded_multicore_program_config"
    FIELDS: ClassVar = {
        "compute_with_storage_grid_size": _nested(CoreCoordAttr),
        "subblock_w": COUNT,
        "block_h": COUNT,
        "block_w": COUNT,
        "inplace": FLAG,
    }
