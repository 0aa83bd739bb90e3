"""Which op prepares each convolution's weight and bias.

A `prepare_*` op lays a tensor out for one input placement and one config. It stands in the
convolution's function or in a const-eval function, and a trace's wrappers may lie between.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue

from xdsl_ttnn.dialects.plain import tensor_of, to_plain
from xdsl_ttnn.dialects.provenance import position_of
from xdsl_ttnn.dialects.ttcore.ops import LoadCachedBase
from xdsl_ttnn.dialects.ttnn import (
    CaptureOrExecuteTraceOp,
    ConvolutionOp,
    PrepareOp,
    ToDeviceOp,
    ToLayoutOp,
    ToMemoryConfigOp,
)
from xdsl_ttnn.errors import Diagnostic
from xdsl_ttnn.graph.record import EMPTY, Record
from xdsl_ttnn.ops.convolution import Convolution
from xdsl_ttnn.rewrite.call_graph import CallGraph
from xdsl_ttnn.rewrite.writer import pages_of

_WEIGHT, _BIAS = 1, 2  # indices of operands
_ROLES = {_WEIGHT: "weight", _BIAS: "bias"}
# The fields of a config that shape the prepared tensor, with their defaults.
_SHAPING_FIELDS = {"shard_layout": None, "act_block_h_override": 0, "act_block_w_div": 1}


class Link(NamedTuple):
    convolution: ConvolutionOp
    operand: int
    prepare: PrepareOp


class WeightLinks:
    def __init__(self, calls: CallGraph) -> None:
        self._calls = calls
        self._links: dict[Operation, list[Link]] = {}
        self.users: defaultdict[PrepareOp, list[Link]] = defaultdict(list)
        for op in calls.ops():
            if isinstance(op, ConvolutionOp):
                self._links[op] = list(self._trace_operands(op))
                for link in self._links[op]:
                    self.users[link.prepare].append(link)

    def why_pinned(self, op: ConvolutionOp) -> str:
        links = {link.operand: link for link in self._links[op]}
        for index in _weight_operands(op):
            link, role = links.get(index), _ROLES[index]
            if link is None and _is_prepared(op, index):
                return f"its {role} was prepared for this placement, by an op that is not in sight"
            if link and len(self.users[link.prepare]) > 1 and not self.is_direct(link):
                return f"another convolution shares its prepared {role} through a fixed signature"
        return ""

    def mismatches(self, op: Operation) -> Iterator[Diagnostic]:
        """An error for each operand that was prepared for another call than this one."""
        for link in self._links.get(op, ()):
            if difference := _difference(link):
                role, position = _ROLES[link.operand], position_of(link.prepare)
                message = f"{op.name} takes a {role} that was prepared for another {difference}"
                notes = (f"it is prepared on line {position.line}",) if position else ()
                yield Diagnostic("error", message, position_of(op), notes)

    def is_direct(self, link: Link) -> bool:
        """Whether no more than a const-eval function's signature lies between the two ops."""
        value = link.convolution.operands[link.operand]
        if not isinstance(value.owner, LoadCachedBase):
            return value.owner is link.prepare
        callers = self._calls.callers[cast(FuncOp, link.prepare.parent_op())]
        only_cached = all(isinstance(caller, LoadCachedBase) for caller in callers)
        return only_cached and self._source(value) is link.prepare.result

    def _trace_operands(self, op: ConvolutionOp) -> Iterator[Link]:
        for index in _weight_operands(op):
            value: SSAValue | None = op.operands[index]
            seen: set[SSAValue] = set()
            while value is not None and value not in seen:
                if isinstance(value.owner, PrepareOp):
                    yield Link(op, index, value.owner)
                    break
                seen.add(value)
                value = self._source(value)

    def _source(self, value: SSAValue) -> SSAValue | None:
        """The value one move, call or return earlier, if there is just one."""
        if isinstance(value, BlockArgument):
            function = value.block.parent_op()
            callers = self._calls.callers[function] if isinstance(function, FuncOp) else []
            sources = {_passed(caller, value) for caller in callers}
            return sources.pop() if len(sources) == 1 else None
        result = cast(OpResult, value)
        if isinstance(result.op, ToDeviceOp | ToLayoutOp | ToMemoryConfigOp):
            return result.op.operands[0]
        callee = self._calls.callee(result.op)
        terminator = callee.get_return_op() if callee else None
        if terminator is None or len(terminator.operands) != len(result.op.results):
            return None
        return terminator.operands[result.index]


def config_of(op: Operation) -> Record:
    config = op.properties.get("conv2d_config")
    plain = None if config is None else to_plain(config)
    return plain if isinstance(plain, Record) else EMPTY


def has_raw_weights(op: ConvolutionOp) -> bool:
    """Whether the library must prepare the weight or the bias within the call."""
    return not all(_is_prepared(op, index) for index in _weight_operands(op))


def _weight_operands(op: ConvolutionOp) -> tuple[int, ...]:
    return (_WEIGHT,) if op.bias is None else (_WEIGHT, _BIAS)


def _passed(caller: Operation, argument: BlockArgument) -> SSAValue | None:
    if isinstance(caller, CaptureOrExecuteTraceOp | LoadCachedBase):
        values: Sequence[SSAValue] = caller.inputs
    else:
        values = caller.arguments if isinstance(caller, CallOp) else ()
    return values[argument.index] if len(values) == len(argument.block.args) else None


def _is_prepared(op: ConvolutionOp, index: int) -> bool:
    """The library prepares by itself what is on the host, untiled, or in PyTorch's shape."""
    tensor = tensor_of(op.operands[index].type)
    if tensor is None or tensor.placement.memory == "system_memory" or not tensor.tiled:
        return False
    return index == _BIAS or tensor.shape != cast(Convolution, op.outline()).raw_weight_shape


def _difference(link: Link) -> str:
    activation = tensor_of(link.convolution.input.type)
    expected = to_plain(link.prepare.input_memory_config)
    if activation is None or not isinstance(expected, Record):
        return ""
    placement, spec = activation.placement, expected.get("shard_spec", EMPTY)
    if (
        to_plain(link.prepare.input_tensor_layout) != pages_of(activation)
        or expected.get("memory_layout", placement.scheme) != placement.scheme
        or ("cores" in spec and spec["shape"] != placement.shard)
    ):
        return f"input placement than {placement}"
    ours, theirs = config_of(link.convolution), config_of(link.prepare)
    fields = _SHAPING_FIELDS.items()
    return next(
        (key for key, usual in fields if ours.get(key, usual) != theirs.get(key, usual)), ""
    )
