"""Ops that span the chips of a mesh. Shapes are those on one chip."""

from __future__ import annotations

from xdsl.dialects.builtin import TensorType
from xdsl.irdl import (
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import Pure

from xdsl_ttnn.dialects.attribute import KeywordAttr
from xdsl_ttnn.dialects.ttcore.attributes import ReduceTypeBase, TopologyAttr
from xdsl_ttnn.dialects.ttnn.attributes import DeviceType
from xdsl_ttnn.dialects.ttnn.base import (
    I64,
    I64_ARRAY,
    SI32,
    UI32,
    OneInputOp,
    TTNNOp,
    WritesOperand,
    axis,
    expect_shape,
    number,
    ranked,
    require,
    resized,
    shape,
    show,
)
from xdsl_ttnn.dialects.ttnn.configs import ComputeConfigAttr
from xdsl_ttnn.hardware.tensor import Shape


def _verify_split(whole: Shape, part: Shape, dim: int) -> None:
    """That `whole` is a number of `part`s, side by side along `dim`."""
    dim = axis(dim, whole)
    require(
        len(part) == len(whole)
        and resized(part, dim, whole[dim]) == whole
        and whole[dim] % max(part[dim], 1) == 0,
        f"{show(whole)} does not split into pieces of {show(part)} along dimension {dim}",
    )


class CollectiveOp(OneInputOp):
    """The device operand is that of older files."""

    input = operand_def(TensorType)
    device = opt_operand_def(DeviceType)
    cluster_axis = opt_prop_def(UI32)
    sub_device_id = opt_prop_def(UI32)
    num_links = opt_prop_def(UI32)
    topology = opt_prop_def(TopologyAttr)


@irdl_op_definition
class AllGatherOp(CollectiveOp):
    name = "ttnn.all_gather"

    all_gather_dim = prop_def(SI32)

    def verify_shapes(self) -> None:
        _verify_split(shape(self.result), shape(self.input), number(self.all_gather_dim))


@irdl_op_definition
class ReduceScatterOp(CollectiveOp):
    name = "ttnn.reduce_scatter"

    reduce_type = prop_def(ReduceTypeBase)
    scatter_dim = prop_def(SI32)
    compute_config = opt_prop_def(ComputeConfigAttr)

    def verify_shapes(self) -> None:
        _verify_split(shape(self.input), shape(self.result), number(self.scatter_dim))


@irdl_op_definition
class AllReduceOp(CollectiveOp):
    name = "ttnn.all_reduce"

    reduce_type = prop_def(ReduceTypeBase)

    def verify_shapes(self) -> None:
        self.expect_result(shape(self.input))


@irdl_op_definition
class AllToAllOp(CollectiveOp):
    """Each chip splits its tensor along `split_dim`, and joins what it gets along `concat_dim`."""

    name = "ttnn.all_to_all"

    split_dim = prop_def(SI32)
    concat_dim = prop_def(SI32)
    split_count = opt_prop_def(SI32)

    def verify_shapes(self) -> None:
        sizes, result = shape(self.input), ranked(self.result, len(shape(self.input)), "result")
        split, concat = axis(number(self.split_dim), sizes), axis(number(self.concat_dim), sizes)
        count = (
            sizes[split] // max(result[split], 1)
            if self.split_count is None
            else number(self.split_count)
        )
        require(
            count > 0 and sizes[split] % count == 0,
            f"cannot split {sizes[split]} into {count} pieces",
        )
        sizes = resized(sizes, split, sizes[split] // count)
        self.expect_result(resized(sizes, concat, sizes[concat] * count))


@irdl_op_definition
class MeshPartitionOp(CollectiveOp):
    name = "ttnn.mesh_partition"

    dim = prop_def(SI32)

    def verify_shapes(self) -> None:
        _verify_split(shape(self.input), shape(self.result), number(self.dim))


@irdl_op_definition
class MeshShardOp(OneInputOp):
    name = "ttnn.mesh_shard"

    input = operand_def(TensorType)
    device = operand_def(DeviceType)
    shard_direction = prop_def(KeywordAttr)
    shard_type = prop_def(KeywordAttr)
    shard_shape = prop_def(I64_ARRAY)
    shard_dims = prop_def(I64_ARRAY)

    def verify_shapes(self) -> None:
        ranked(self.result, len(shape(self.input)), "result")


@irdl_op_definition
class PointToPointOp(TTNNOp):
    """Sends a tensor to another chip, into the second operand if there is one."""

    name = "ttnn.point_to_point"

    input = operand_def(TensorType)
    output = opt_operand_def(TensorType)
    sender_coord = opt_prop_def(I64_ARRAY)
    receiver_coord = opt_prop_def(I64_ARRAY)
    send_coord = opt_prop_def(I64_ARRAY)
    receive_coord = opt_prop_def(I64_ARRAY)
    result = result_def(TensorType)

    traits = traits_def(WritesOperand(1))

    def verify_shapes(self) -> None:
        expect_shape(self.result, shape(self.input))


@irdl_op_definition
class AllToAllDispatchOp(TTNNOp):
    name = "ttnn.all_to_all_dispatch"

    input = operand_def(TensorType)
    expert_indices = operand_def(TensorType)
    expert_mapping = operand_def(TensorType)
    num_devices = prop_def(I64)
    cluster_axis = prop_def(I64)
    dispatched = result_def(TensorType)
    metadata = result_def(TensorType)

    traits = traits_def(Pure())


@irdl_op_definition
class AllToAllCombineOp(OneInputOp):
    name = "ttnn.all_to_all_combine"

    input = operand_def(TensorType)
    expert_metadata = operand_def(TensorType)
    expert_mapping = operand_def(TensorType)
    num_devices = prop_def(I64)
    cluster_axis = prop_def(I64)
    num_experts_per_tok = prop_def(I64)
    output_shard_dim = opt_prop_def(I64)


@irdl_op_definition
class MoEExpertTokenRemapOp(TTNNOp):
    name = "ttnn.moe_expert_token_remap"

    topk_tensor = operand_def(TensorType)
    expert_mapping = operand_def(TensorType)
    expert_metadata = operand_def(TensorType)
    reduction_size = prop_def(I64)
    mapping = result_def(TensorType)
    reduced = result_def(TensorType)

    traits = traits_def(Pure())


OPS: list[type[TTNNOp]] = [
    AllGatherOp,
    ReduceScatterOp,
    AllReduceOp,
    AllToAllOp,
    MeshPartitionOp,
    MeshShardOp,
    PointToPointOp,
    AllToAllDispatchOp,
    AllToAllCombineOp,
    MoEExpertTokenRemapOp,
]
