"""Keeps prepared weights and biases in step with their convolutions.

A `prepare_*` op lays a tensor out for one input placement and one config. It stands in the
convolution's function or in a const-eval function, and a trace's wrappers may lie between.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple, cast
from weakref import WeakKeyDictionary, proxy

from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Attribute, BlockArgument, Operation, OpResult, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_ttnn.dialects.plain import memory_config, to_plain
from xdsl_ttnn.dialects.provenance import inherit, position_of
from xdsl_ttnn.dialects.ttcore.ops import LoadCachedBase
from xdsl_ttnn.dialects.ttnn import DeallocateOp, ToDeviceOp, ToLayoutOp, ToMemoryConfigOp
from xdsl_ttnn.dialects.ttnn.convolution import Conv2dOp, ConvolutionOp, PrepareOp
from xdsl_ttnn.dialects.ttnn.trace import CaptureOrExecuteTraceOp
from xdsl_ttnn.errors import Diagnostic, TTNNError
from xdsl_ttnn.graph.record import EMPTY, Record
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.rewrite.scope import Scope
from xdsl_ttnn.rewrite.writer import OpWriter, pages_of

CONFIGS = ("compute_config", "conv2d_config", "conv2d_slice_config")
# The fields of a config that shape the prepared tensor, with their defaults.
_SHAPING_FIELDS = {"shard_layout": None, "act_block_h_override": 0, "act_block_w_div": 1}
WEIGHT = 1  # the operand's index; the bias follows


class Link(NamedTuple):
    convolution: ConvolutionOp
    operand: int
    prepare: PrepareOp


class Weights:
    """Which op prepares each convolution's weight and bias, over a whole module."""

    _known: WeakKeyDictionary[Scope, Weights] = WeakKeyDictionary()

    def __init__(self, scope: Scope) -> None:
        self._scope: Scope = proxy(scope)
        self._links: dict[Operation, list[Link]] = {}
        self._users: defaultdict[Operation, list[Link]] = defaultdict(list)
        for op in scope.ops():
            if isinstance(op, ConvolutionOp):
                self._links[op] = list(self._trace_operands(op))
                for link in self._links[op]:
                    self._users[link.prepare].append(link)

    @classmethod
    def of(cls, scope: Scope) -> Weights:
        if scope not in cls._known:
            cls._known[scope] = cls(scope)
        return cls._known[scope]

    def why_pinned(self, op: ConvolutionOp) -> str:
        links = {link.operand: link for link in self._links[op]}
        for index, role in zip(range(WEIGHT, len(op.operands) - 1), _ROLES, strict=False):
            link = links.get(index)
            if link is None and self._is_prepared(op, index):
                return f"its {role} was prepared for this placement, by an op that is not in sight"
            if link and len(self._users[link.prepare]) > 1 and not self._is_direct(link):
                return f"another convolution shares its prepared {role} through a fixed signature"
        return ""

    def mismatches(self, op: Operation) -> Iterator[Diagnostic]:
        """An error for each operand that was prepared for another call than this one."""
        for link in self._links.get(op, ()):
            if difference := self._difference(link):
                role = _ROLES[link.operand - WEIGHT]
                message = f"{op.name} takes a {role} that was prepared for another {difference}"
                position = position_of(link.prepare)
                notes = (f"it is prepared on line {position.line}",) if position else ()
                yield Diagnostic("error", message, position_of(op), notes)

    @classmethod
    def follow(cls, changed: Collection[Operation], scope: Scope, writer: OpWriter) -> None:
        """Prepares anew for these convolutions. Those that now differ stop sharing."""
        weights = cls(scope)
        for prepare, links in weights._users.items():
            if any(link.convolution in changed for link in links):
                weights._share_out(cast(PrepareOp, prepare), links, changed, writer)
        cls._known.pop(scope, None)

    def _trace_operands(self, op: ConvolutionOp) -> Iterator[Link]:
        for index in range(WEIGHT, len(op.operands) - 1):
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
            callers = self._scope.callers[function] if isinstance(function, FuncOp) else []
            sources = {_passed(caller, value) for caller in callers}
            return sources.pop() if len(sources) == 1 else None
        result = cast(OpResult, value)
        if isinstance(result.op, ToDeviceOp | ToLayoutOp | ToMemoryConfigOp):
            return result.op.operands[0]
        callee = self._scope.callee(result.op)
        terminator = callee.get_return_op() if callee else None
        if terminator is None or len(terminator.operands) != len(result.op.results):
            return None
        return terminator.operands[result.index]

    def _is_prepared(self, op: ConvolutionOp, index: int) -> bool:
        """The library prepares by itself what is on the host, untiled, or in PyTorch's shape."""
        tensor = self._scope.tensor(op.operands[index].type)
        if tensor is None or tensor.placement.memory == "system_memory" or not tensor.tiled:
            return False
        outputs, inputs, groups = map(op.size, ("out_channels", "in_channels", "groups"))
        first, second = (outputs, inputs) if isinstance(op, Conv2dOp) else (inputs, outputs)
        raw = (first, second // groups, *to_plain(op.kernel_size))
        return index != WEIGHT or tensor.shape != raw

    def _is_direct(self, link: Link) -> bool:
        """Whether only signatures of const-eval functions lie between the two ops."""
        value = link.convolution.operands[link.operand]
        if not isinstance(value.owner, LoadCachedBase):
            return value.owner is link.prepare
        callers = self._scope.callers[cast(FuncOp, link.prepare.parent_op())]
        only_cached = all(isinstance(caller, LoadCachedBase) for caller in callers)
        return only_cached and self._source(value) is link.prepare.result

    def _difference(self, link: Link) -> str:
        activation = self._scope.tensor(link.convolution.input.type)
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
        ours, theirs = _config(link.convolution), _config(link.prepare)
        fields = _SHAPING_FIELDS.items()
        return next((k for k, usual in fields if ours.get(k, usual) != theirs.get(k, usual)), "")

    def _share_out(
        self,
        prepare: PrepareOp,
        links: Sequence[Link],
        changed: Collection[Operation],
        writer: OpWriter,
    ) -> None:
        """The op stays with the convolutions that did not change, or else with the first."""
        groups: defaultdict[object, list[Link]] = defaultdict(list)
        for link in links:
            groups[self._needs(link.convolution)].append(link)
        settled = {
            needs
            for needs, group in groups.items()
            if any(link.convolution not in changed for link in group)
        }
        moving = [group for needs, group in groups.items() if needs not in settled]
        for group in moving if settled else moving[1:]:
            self._prepare_for(self._split_off(prepare, group), group, writer)
        if not settled:
            self._prepare_for(prepare, moving[0], writer)

    def _needs(self, op: ConvolutionOp) -> object:
        others = [op.properties.get(key) for key in CONFIGS if key != "conv2d_config"]
        config = dict(_config(op).with_fields(deallocate_activation=None))
        types = map(self._scope.tensor, (op.input.type, op.result.type))
        return *others, Record(**config), next(types), cast(Tensor, next(types)).dtype

    def _prepare_for(self, prepare: PrepareOp, links: Sequence[Link], writer: OpWriter) -> None:
        op = links[0].convolution
        activation, result = (
            cast(Tensor, self._scope.tensor(value.type)) for value in (op.input, op.result)
        )
        dtype = _config(op).get("weights_dtype")
        if dtype and dtype != _config(prepare).get("weights_dtype"):
            self._retype(prepare, links, dtype, writer)
        plain = {"input_tensor_layout": pages_of(activation)}
        plain |= {"input_dtype": activation.dtype, "output_dtype": result.dtype}
        kept = {key: value for key, value in prepare.properties.items() if key not in CONFIGS}
        kept |= {k: writer.attribute(prepare.name, k, v) for k, v in plain.items() if k in kept}
        kept |= {key: op.properties[key] for key in CONFIGS if key in op.properties}
        kept["input_memory_config"] = memory_config(activation, writer.syntax, writer.chip)
        prepare.properties = dict(sorted(kept.items()))

    def _retype(
        self, prepare: PrepareOp, links: Sequence[Link], dtype: str, writer: OpWriter
    ) -> None:
        """An override of `weights_dtype` changes the type of what is prepared."""
        tensor = cast(Tensor, self._scope.tensor(prepare.result.type))
        if tensor.dtype == dtype:
            return
        self._require_direct([link._replace(prepare=prepare) for link in links])
        new_type = writer.type(tensor._replace(dtype=dtype))
        value = Rewriter.replace_value_with_new_type(prepare.result, new_type)
        function = cast(FuncOp, prepare.parent_op())
        for use in [use for use in value.uses if isinstance(use.operation, ReturnOp)]:
            function.update_function_type()
            for caller in self._scope.callers[function]:
                Rewriter.replace_value_with_new_type(caller.results[use.index], new_type)

    def _require_direct(self, links: Sequence[Link]) -> None:
        for link in links:
            if not self._is_direct(link):
                message = "this convolution's prepared weights pass through a fixed signature"
                raise TTNNError(f"{message}, so they cannot change", position_of(link.convolution))

    def _split_off(self, prepare: PrepareOp, links: Sequence[Link]) -> PrepareOp:
        """Gives these convolutions a copy of the op, as one more result if it is const-eval."""
        self._require_direct(links)
        copy = prepare.clone()
        Rewriter.insert_op(copy, InsertPoint.after(prepare))
        function = cast(FuncOp, prepare.parent_op())
        if any(link.convolution.parent is not prepare.parent for link in links):
            self._add_result(function, copy.result)
        local = None
        for op, index, _ in links:
            holder = op.operands[index].owner
            op.operands[index] = cast(Operation, copy if holder is prepare else holder).results[-1]
            local = op if holder is prepare else local
        users = (use.operation for use in prepare.result.uses)
        free = next((user for user in users if isinstance(user, DeallocateOp)), None)
        if local is not None and free is not None:
            Rewriter.insert_op(free.clone({prepare.result: copy.result}), InsertPoint.after(local))
        return copy

    def _add_result(self, function: FuncOp, value: SSAValue) -> None:
        terminator = cast(ReturnOp, function.get_return_op())
        terminator.operands = [*terminator.operands, value]
        function.update_function_type()
        function.properties.pop("res_attrs", None)
        callers = self._scope.callers[function]
        callers[:] = [_with_result(caller, value.type) for caller in callers]


_ROLES = ("weight", "bias")


def _config(op: Operation) -> Record:
    config = op.properties.get("conv2d_config")
    plain = None if config is None else to_plain(config)
    return plain if isinstance(plain, Record) else EMPTY


def _passed(caller: Operation, argument: BlockArgument) -> SSAValue | None:
    if isinstance(caller, CaptureOrExecuteTraceOp | LoadCachedBase):
        values: Sequence[SSAValue] = caller.inputs
    else:
        values = caller.arguments if isinstance(caller, CallOp) else ()
    return values[argument.index] if len(values) == len(argument.block.args) else None


def _with_result(op: Operation, type: Attribute) -> Operation:
    wider = op.create(
        operands=op.operands,
        result_types=[*op.result_types, type],
        properties=op.properties,
        attributes=op.attributes,
    )
    inherit(wider, op)
    Rewriter.replace_op(op, wider, wider.results[:-1])
    return wider
