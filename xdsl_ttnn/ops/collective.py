"""Ops that span the chips of a mesh. Shapes are those on one chip."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl_ttnn.hardware.tensor import Shape
from xdsl_ttnn.ops.attributes import (
    COMPUTE_CONFIG,
    EVERY,
    I64,
    I64_ARRAY,
    NEVER,
    REDUCE_TYPE,
    SI32,
    TOPOLOGY,
    UI32,
    Type,
    defaulted,
    optional,
    required,
    since,
)
from xdsl_ttnn.ops.operands import device_operand, operand, optional_operand
from xdsl_ttnn.ops.shapes import axis, ranked, require, resized, show
from xdsl_ttnn.ops.spec import OneInput, SameShape, Spec


def _check_split(whole: Shape, part: Shape, dim: int) -> None:
    """That `whole` is a number of `part`s, side by side along `dim`."""
    dim = axis(dim, whole)
    require(
        len(part) == len(whole)
        and resized(part, dim, whole[dim]) == whole
        and whole[dim] % max(part[dim], 1) == 0,
        f"{show(whole)} does not split into pieces of {show(part)} along dimension {dim}",
    )


class AlongAxis(OneInput):
    """Runs within each group of chips along one axis of the mesh, or among all without one."""

    device = device_operand(optional=True)  # in older files
    cluster_axis = optional(UI32, required=EVERY)
    sub_device_id = optional(UI32, generations=since(2))
    num_links = optional(UI32)
    topology = optional(TOPOLOGY, generations=since(2))
    collective = ordered = True


class AllGather(AlongAxis, kind="all_gather"):
    all_gather_dim = required(SI32)

    def check(self) -> None:
        _check_split(self.result.shape, self.input.shape, self.all_gather_dim)


class ReduceScatter(AlongAxis, kind="reduce_scatter"):
    reduce_type = required(REDUCE_TYPE)
    scatter_dim = required(SI32)
    compute_config = optional(COMPUTE_CONFIG, generations=since(2))

    def check(self) -> None:
        _check_split(self.input.shape, self.result.shape, self.scatter_dim)


class AllReduce(AlongAxis, SameShape, kind="all_reduce"):
    reduce_type = required(REDUCE_TYPE)


class AllToAll(AlongAxis, kind="all_to_all"):
    """Each chip splits its tensor along `split_dim`, and joins what it gets along `concat_dim`."""

    split_dim = required(SI32)
    concat_dim = required(SI32)
    split_count = optional(SI32)
    generations = NEVER

    def shapes(self) -> Sequence[Shape]:
        sizes, count = self.input.shape, self.split_count
        split, concat = axis(self.split_dim, sizes), axis(self.concat_dim, sizes)
        if count is None:
            count = sizes[split] // max(ranked(self.result, len(sizes), "result")[split], 1)
        require(
            count > 0 and sizes[split] % count == 0,
            f"cannot split {sizes[split]} into {count} pieces",
        )
        sizes = resized(sizes, split, sizes[split] // count)
        return [resized(sizes, concat, sizes[concat] * count)]


class MeshPartition(AlongAxis, kind="mesh_partition"):
    dim = required(SI32)
    cluster_axis = optional(UI32)
    sub_device_id = optional(UI32, generations=NEVER)
    num_links = optional(UI32, generations=NEVER)
    topology = optional(TOPOLOGY, generations=NEVER)
    generations = since(2)

    def check(self) -> None:
        _check_split(self.input.shape, self.result.shape, self.dim)


class MeshShard(OneInput, kind="mesh_shard"):
    device = device_operand()
    shard_direction = required(Type[str]("named", "ttcore.shard_direction"))
    shard_type = required(Type[str]("named", "ttcore.shard_type"))
    shard_shape = required(I64_ARRAY)
    shard_dims = required(I64_ARRAY)
    may_alias = True

    def check(self) -> None:
        ranked(self.result, len(self.input.shape), "result")


class PointToPoint(SameShape, kind="point_to_point"):
    """Sends a tensor to another chip, into the second operand if there is one."""

    output = optional_operand()
    sender_coord = optional(I64_ARRAY, required=EVERY)
    receiver_coord = optional(I64_ARRAY, required=EVERY)
    send_coord = optional(I64_ARRAY, generations=NEVER)
    receive_coord = optional(I64_ARRAY, generations=NEVER)
    writes = ("output",)
    collective = ordered = True
    generations = since(2)

    @property
    def ends(self) -> tuple[Shape, Shape]:
        """The sender's coordinates in the mesh, and the receiver's."""
        sender = self.send_coord or self.sender_coord
        receiver = self.receive_coord or self.receiver_coord
        require(sender and receiver, "needs 'sender_coord' and 'receiver_coord'")
        assert sender and receiver
        return sender, receiver


class ExpertRouting(Spec):
    collective = ordered = True
    generations = since(2)


class AllToAllDispatch(ExpertRouting, kind="all_to_all_dispatch"):
    input = operand()
    expert_indices = operand()
    expert_mapping = operand()
    num_devices = required(I64)
    cluster_axis = required(I64)
    RESULTS = ("dispatched", "metadata")


class AllToAllCombine(ExpertRouting, kind="all_to_all_combine"):
    input = operand()
    expert_metadata = operand()
    expert_mapping = operand()
    num_devices = required(I64)
    cluster_axis = required(I64)
    num_experts_per_tok = required(I64)
    output_shard_dim = defaulted(I64, 2, generations=since(3))


class ExpertTokenRemap(ExpertRouting, kind="moe_expert_token_remap"):
    topk_tensor = operand()
    expert_mapping = operand()
    expert_metadata = operand()
    reduction_size = required(I64)
    RESULTS = ("mapping", "reduced")
