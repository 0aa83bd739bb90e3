"""Ops that move, convert, rearrange, select or repeat elements."""

from __future__ import annotations

import numpy as np

from xdsl_ttnn.ops.movement import Embedding, Gather, Pad, Scatter, SliceDynamic, Slicing
from xdsl_ttnn.sim.kernel import Fault, Kernel, Op, indices, widened
from xdsl_ttnn.sim.rounding import Array

_UNCHANGED = """assign from_device reshape to_device to_dtype to_layout to_memory_config
    to_tensor_spec typecast"""
COMBINERS = {"sum": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum}


def _slice(op: Op[Slicing]) -> Array:
    return op.input[tuple(map(slice, op.spec.begins, op.spec.ends, op.spec.step))]


def _slice_dynamic(op: Op[SliceDynamic]) -> Array:
    begins, ends = (bounds.astype(np.int64).tolist() for bounds in op.inputs[1:])
    part = op.input[tuple(map(slice, begins, ends, op.spec.steps))]
    if part.shape != op.shape:
        raise Fault(f"slices from {begins} to {ends}, which does not give the shape {op.shape}")
    return part


def _pad(op: Op[Pad]) -> Array:
    values = op.input if op.input.dtype.kind == "f" else op.input.astype(np.float64)
    return np.pad(values, op.spec.sides, constant_values=op.spec.value)


def _embedding(op: Op[Embedding]) -> Array:
    table = op.inputs[1].reshape(-1, op.inputs[1].shape[-1])
    return table[indices(op.input, len(table))]


def _addressed(op: Op[Gather] | Op[Scatter]) -> tuple[Array, ...]:
    """For each element of the index, the element of the input that it names."""
    dim, index = op.spec.dim, op.inputs[1]
    places: list[Array] = list(np.indices(index.shape, sparse=True))
    places[dim] = indices(index, op.input.shape[dim])
    return tuple(places)


def _scatter(op: Op[Scatter]) -> Array:
    result, how = widened(op.input).copy(), op.spec.scatter_reduce_type
    source = op.inputs[2][tuple(map(slice, op.inputs[1].shape))]
    if how == "invalid":
        result[_addressed(op)] = source
    elif how in COMBINERS:
        COMBINERS[how].at(result, _addressed(op), source)
    else:
        raise Fault(f"cannot be simulated: it reduces by {how}")
    return result


KERNELS = {
    **dict.fromkeys(_UNCHANGED.split(), Kernel(lambda op: op.input, copies=True)),
    **dict.fromkeys(("slice", "slice_static"), Kernel(_slice, copies=True)),
    **dict.fromkeys(("copy", "write_tensor"), Kernel(lambda op: op.input, copies=True)),
    "permute": Kernel(lambda op: op.input.transpose(op.spec.permutation), copies=True),
    "transpose": Kernel(lambda op: op.input.swapaxes(op.spec.dim0, op.spec.dim1), copies=True),
    "concat": Kernel(lambda op: np.concatenate(op.inputs, op.spec.dim), copies=True),
    "repeat": Kernel(lambda op: np.tile(op.input, op.spec.repeat_dims), copies=True),
    "repeat_interleave": Kernel(
        lambda op: op.input.repeat(op.spec.repeats, op.spec.dim), copies=True
    ),
    "slice_dynamic": Kernel(_slice_dynamic, copies=True),
    "pad": Kernel(_pad),
    "embedding": Kernel(_embedding, copies=True),
    "gather": Kernel(lambda op: op.input[_addressed(op)], copies=True),
    "scatter": Kernel(_scatter),
}
