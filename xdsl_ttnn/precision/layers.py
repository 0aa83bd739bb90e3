"""A function's matmuls and convolutions, and the call that each makes under a choice."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from xdsl.dialects.builtin import StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import BlockArgument, Operation, SSAValue

from xdsl_ttnn.dialects.provenance import argument_name, location_names, position_of, ssa_name
from xdsl_ttnn.errors import TTNNError, did_you_mean
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.tensor import BLOCK_FLOAT_TILE_BYTES, Tensor
from xdsl_ttnn.opmodel.arithmetic import CONVOLUTIONS, PRODUCTS, arithmetic_of
from xdsl_ttnn.opmodel.convolution.config import configured
from xdsl_ttnn.precision.rules import (
    ACTIVATIONS,
    ANNOTATED,
    FIDELITY,
    FP32,
    WEIGHT_TYPES,
    WEIGHTS,
    Choice,
    Rule,
)
from xdsl_ttnn.rewrite.logical import LogicalFunction
from xdsl_ttnn.rewrite.logical.context import Context, is_made_by, kind_of

ANNOTATION = "ttcore.weight_dtype"


@dataclass(eq=False)
class Layer:
    op: Operation
    call: Call  # as it was, with every tensor tiled and in DRAM
    weight: SSAValue | None  # its second operand if that is constant, before a cast to block floats
    parameters: tuple[BlockArgument, ...]  # that the weight is made of
    names: tuple[str, ...]  # the most telling first; no other layer has the last
    name: str = ""  # the first that no other layer has


def plain_call(op: Operation, context: Context) -> Call:
    call = context.call(op)
    operands, results = (
        tuple(Tensor(t.shape, t.dtype) for t in side) for side in (call.operands, call.results)
    )
    return call._replace(operands=operands, results=results)


def layers_of(functions: Sequence[LogicalFunction]) -> dict[LogicalFunction, list[Layer]]:
    found = {function: list(_layers(function)) for function in functions}
    layers = [layer for each in found.values() for layer in each]
    counts = Counter(name for layer in layers for name in layer.names)
    for layer in layers:
        unique = (name for name in layer.names if counts[name] == 1 and name.isprintable())
        layer.name = next(unique, layer.names[-1])
    return found


def _layers(function: LogicalFunction) -> Iterator[Layer]:
    context, symbol = function.context, function.function.sym_name.data
    for number, op in enumerate(op for op in function.block.ops if kind_of(op) in PRODUCTS):
        weight = op.operands[1] if op.operands[1] in function.constants else None
        parameters = _parameters(weight) if weight else ()
        if weight and is_made_by(weight, "typecast") and isinstance(weight.owner, Operation):
            narrowed = context.tensor(weight).dtype in BLOCK_FLOAT_TILE_BYTES
            weight = weight.owner.operands[0] if narrowed else weight
        names = [*location_names(op), *map(argument_name, parameters), f"@{symbol}:{number}"]
        names = list(dict.fromkeys(filter(None, names)))
        yield Layer(op, plain_call(op, context), weight, parameters, tuple(names))


def _parameters(weight: SSAValue) -> tuple[BlockArgument, ...]:
    values = [weight]
    for value in values:
        if isinstance(value.owner, Operation):
            values += (each for each in value.owner.operands if each not in values)
    return tuple(value for value in values if isinstance(value, BlockArgument))


def matches(rules: Sequence[Rule], layers: Sequence[Layer]) -> dict[Rule, list[Layer]]:
    """The layers of each rule. A glob that is some layer's very name stands for that name alone."""
    named: dict[str, list[Layer]] = {}
    for layer in layers:
        for name in filter(None, (*layer.names, ssa_name(layer.op.results[0]))):
            named.setdefault(name, []).append(layer)
    found = {}
    for rule in rules:
        exact = rule.glob in named
        names = [rule.glob] if exact else [name for name in named if fnmatchcase(name, rule.glob)]
        if layers and not names:
            hint = did_you_mean(rule.glob, named)
            message = f"{rule.option}: no matmul or convolution is named '{rule.glob}'{hint}"
            raise TTNNError(message, rule.position)
        found[rule] = list(dict.fromkeys(layer for name in names for layer in named[name]))
    return found


def value_for(layer: Layer, rule: Rule) -> str | None:
    """What a rule asks of a layer. Of several annotations, the widest type counts."""
    if rule.value != ANNOTATED:
        return rule.value
    stated = [dtype for argument in layer.parameters if (dtype := _annotation(argument))]
    return min(stated, key=WEIGHT_TYPES.index, default=None)


def _annotation(argument: BlockArgument) -> str | None:
    function = argument.block.parent_op()
    assert isinstance(function, FuncOp)
    stated = function.arg_attrs and function.arg_attrs.data[argument.index].data.get(ANNOTATION)
    if not stated:
        return None
    if not isinstance(stated, StringAttr) or stated.data not in WEIGHT_TYPES:
        message = f"the {ANNOTATION} of arg{argument.index} is {stated}, which no weight can be"
        raise TTNNError(message, position_of(function))
    return stated.data


def with_choice(call: Call, choice: Choice, operands: Sequence[Tensor]) -> Call:
    """A layer's call on these operands. Its arithmetic changes only where the choice says so."""
    before, (first, second, *bias) = arithmetic_of(call), operands
    result = call.results[0]._replace(dtype=choice.get(ACTIVATIONS, call.results[0].dtype))
    if call.kind in CONVOLUTIONS:
        if "dtype" in call.attrs.get("conv2d_config", ()):  # older files repeat the result's here
            call = configured(call, {"dtype": result.dtype})
        if WEIGHTS in choice:
            call = configured(call, {"weights_dtype": choice[WEIGHTS]})
    else:
        second = second._replace(dtype=choice.get(WEIGHTS, second.dtype))
    call = call._replace(operands=(first, second, *bias), results=(result,))
    fidelity = choice.get(FIDELITY, before.fidelity)
    fp32 = choice[FP32] == "true" if FP32 in choice else before.fp32
    now = arithmetic_of(call)  # the library's defaults follow the data types
    # Unless they add up in L1, partial sums pass through the result's type at every step.
    coarse = ACTIVATIONS in choice and result.dtype in BLOCK_FLOAT_TILE_BYTES and not now.packer
    stated = FIDELITY in choice or FP32 in choice
    if not stated and not coarse and (now.fidelity, now.fp32) == (fidelity, fp32):
        return call
    config = call.attrs.get("compute_config")
    config = config or Record("device_compute_kernel_config", math_approx_mode=False)
    packer = config.get("packer_l1_acc", True)
    config = config.with_fields(math_fidelity=fidelity, fp32_dest_acc_en=fp32, packer_l1_acc=packer)
    return call.with_attrs(compute_config=config)
