"""Verifies a tensor type against its layout, and an op's attributes against its result."""

from __future__ import annotations

import math

from xdsl.dialects.builtin import DYNAMIC_INDEX, NoneAttr, TensorType, UnrankedTensorType
from xdsl.ir import Attribute, Operation
from xdsl.utils.exceptions import VerifyException

from xdsl_ttnn.dialects.limits import MAX_DIMENSION, MAX_ELEMENTS, MAX_RANK
from xdsl_ttnn.dialects.memo import by_identity
from xdsl_ttnn.dialects.ttcore.attributes import DataTypeBase
from xdsl_ttnn.dialects.ttnn.attributes import PageLayoutAttr
from xdsl_ttnn.dialects.ttnn.layout import Layout, LayoutAttr, MemoryConfigAttr


def layout_of(type: Attribute) -> Layout | None:
    if isinstance(type, TensorType) and isinstance(type.encoding, LayoutAttr):
        return type.encoding.data
    return None


@by_identity
def verify_tensor(type: Attribute) -> None:
    """Requires a tensor to have a layout, and passes any other type.

    As in tt-mlir, the layout may differ from the tensor in rank and data type. Whether its shards
    cover the tensor is the checker's matter.
    """
    verify_size(type)
    if isinstance(type, TensorType) and isinstance(type.encoding, NoneAttr):
        raise VerifyException(
            f"uses {type}, which has no layout: give each tensor a #ttnn.ttnn_layout encoding, "
            "as tt-mlir's --ttir-to-ttnn-backend-pipeline does"
        )


@by_identity
def verify_size(type: Attribute) -> None:
    shape = type.get_shape() if isinstance(type, TensorType) else ()
    if DYNAMIC_INDEX in shape or isinstance(type, UnrankedTensorType):
        raise VerifyException("has a dynamic shape: compile the model for fixed input shapes")
    if len(shape) > MAX_RANK:
        raise VerifyException(f"rank {len(shape)} is past the limit of {MAX_RANK}")
    if max(shape, default=0) > MAX_DIMENSION:
        raise VerifyException(f"a dimension is past the limit of {MAX_DIMENSION:,}")
    if math.prod(shape) > MAX_ELEMENTS:
        raise VerifyException(f"a tensor is past the limit of {MAX_ELEMENTS:,} elements")


def verify_placement_attributes(op: Operation) -> None:
    """`memory_config`, `dtype` and `layout` must say what the result's type says."""
    if not op.results or (layout := layout_of(op.results[0].type)) is None:
        return
    stated: list[tuple[str, str | None, str | None]] = []
    if isinstance(config := op.properties.get("memory_config"), MemoryConfigAttr):
        stated.append(("memory_config", config.data["buffer_type"], layout.buffer))
        stated.append(("memory_config", config.data.get("memory_layout"), layout.scheme))
    if isinstance(dtype := op.properties.get("dtype"), DataTypeBase) and dtype.data != "i1":
        stated.append(("dtype", dtype.data, layout.dtype))
    if isinstance(pages := op.properties.get("layout"), PageLayoutAttr):
        stated.append(("layout", pages.data, "tile" if layout.tiled else "row_major"))
    for key, said, actual in stated:
        if said and actual and said != actual:
            raise VerifyException(f"'{key}' says {said}, but the result's layout says {actual}")
