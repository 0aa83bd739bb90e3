"""Prepares weights and biases anew for the convolutions that a plan has changed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import cast

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_ttnn.analysis.check.equivalence import compiler_fault
from xdsl_ttnn.dialects.plain import memory_config
from xdsl_ttnn.dialects.provenance import inherit, position_of
from xdsl_ttnn.dialects.ttnn import ConvolutionOp, DeallocateOp, PrepareOp
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.rewrite.emit import update_signature
from xdsl_ttnn.rewrite.scope import Scope
from xdsl_ttnn.rewrite.weight_links import Link, WeightLinks, config_of
from xdsl_ttnn.rewrite.writer import OpWriter, pages_of

_CONFIGS = ("conv2d_config", "conv2d_slice_config", "compute_config")


def prepare_anew(changed: Collection[Operation], scope: Scope, writer: OpWriter) -> None:
    """Convolutions that shared a prepared tensor, and now differ, get one each."""
    scope.weights = WeightLinks(scope)  # the plan may have dropped moves on the way
    preparer, sources = _Preparer(scope, writer), _sources(scope)
    for prepare, links in scope.weights.users.items():
        if any(link.convolution in changed for link in links):
            preparer.share_out(prepare, links, changed)
    del scope.weights
    after = _sources(scope)
    for (op, operand), source in sources.items():
        if after.get((op, operand)) is not source:
            message = f"operand {operand} of this {op.name} is now prepared from another tensor"
            raise compiler_fault(message, position_of(op))


def _sources(scope: Scope) -> dict[tuple[Operation, int], SSAValue]:
    """Returns the tensor that each prepared operand of a convolution is made from."""
    links = (link for links in scope.weights.users.values() for link in links)
    return {(op, operand): prepare.operands[0] for op, operand, prepare in links}


class _Preparer:
    def __init__(self, scope: Scope, writer: OpWriter) -> None:
        self.scope, self.writer = scope, writer

    def share_out(
        self, prepare: PrepareOp, links: Sequence[Link], changed: Collection[Operation]
    ) -> None:
        """The op stays with the convolutions that did not change, or else with the first."""
        groups: defaultdict[object, list[Link]] = defaultdict(list)
        for link in links:
            groups[self._needs(link.convolution)].append(link)
        moving = [g for g in groups.values() if all(link.convolution in changed for link in g)]
        heir = moving.pop(0) if len(moving) == len(groups) else None
        for group in moving:
            self._prepare_for(self._split_off(prepare, group), group)
        if heir:
            self._prepare_for(prepare, heir)

    def _tensor(self, value: SSAValue) -> Tensor:
        return cast(Tensor, self.scope.tensor(value.type))

    def _needs(self, op: ConvolutionOp) -> object:
        config = Record(**config_of(op).with_fields(deallocate_activation=None))
        others = (op.properties.get(key) for key in _CONFIGS[1:])
        result = self.scope.tensor(op.result.type)
        return config, *others, self.scope.tensor(op.input.type), result and result.dtype

    def _prepare_for(self, prepare: PrepareOp, links: Sequence[Link]) -> None:
        op, writer = links[0].convolution, self.writer
        activation, dtype = self._tensor(op.input), config_of(op).get("weights_dtype")
        if dtype and dtype != config_of(prepare).get("weights_dtype"):
            self._retype(prepare, links, dtype)
        plain = {
            "input_tensor_layout": pages_of(activation),
            "input_dtype": activation.dtype,
            "output_dtype": self._tensor(op.result).dtype,
        }
        new = {key: value for key, value in prepare.properties.items() if key not in _CONFIGS}
        new |= {k: writer.attribute(prepare.name, k, v) for k, v in plain.items() if k in new}
        new |= {key: op.properties[key] for key in _CONFIGS if key in op.properties}
        new["input_memory_config"] = memory_config(activation, writer.syntax, writer.chip)
        prepare.properties = dict(sorted(new.items()))

    def _retype(self, prepare: PrepareOp, links: Sequence[Link], dtype: str) -> None:
        """An override of `weights_dtype` changes the type of what is prepared."""
        tensor = self._tensor(prepare.result)
        if tensor.dtype == dtype:
            return
        self._require_direct([link._replace(prepare=prepare) for link in links])
        new_type = self.writer.type(tensor._replace(dtype=dtype))
        value = Rewriter.replace_value_with_new_type(prepare.result, new_type)
        function = cast(FuncOp, prepare.parent_op())
        for use in [use for use in value.uses if isinstance(use.operation, ReturnOp)]:
            update_signature(function)
            for caller in self.scope.callers[function]:
                Rewriter.replace_value_with_new_type(caller.results[use.index], new_type)

    def _require_direct(self, links: Sequence[Link]) -> None:
        for link in links:
            if not self.scope.weights.is_direct(link):
                message = "this convolution's prepared weights pass through a fixed signature"
                raise TTNNError(f"{message}, so they cannot change", position_of(link.convolution))

    def _split_off(self, prepare: PrepareOp, links: Sequence[Link]) -> PrepareOp:
        """Gives these convolutions a copy of the op, as one more result if it is const-eval."""
        self._require_direct(links)
        copy = prepare.clone()
        Rewriter.insert_op(copy, InsertPoint.after(prepare))
        beside = [op for op, _, _ in links if op.parent is prepare.parent]
        if len(beside) < len(links):
            add_result(cast(FuncOp, prepare.parent_op()), copy.result, self.scope)
        for op, index, _ in links:
            holder = op.operands[index].owner
            op.operands[index] = cast(Operation, copy if holder is prepare else holder).results[-1]
        users = (use.operation for use in prepare.result.uses)
        free = next((user for user in users if isinstance(user, DeallocateOp)), None)
        if beside and free is not None:
            freeing_the_copy = free.clone({prepare.result: copy.result})
            Rewriter.insert_op(freeing_the_copy, InsertPoint.after(beside[-1]))
        return copy


def add_result(function: FuncOp, value: SSAValue, scope: Scope) -> None:
    """Makes a function return one more value, which each of its callers gets as its last."""
    terminator = cast(ReturnOp, function.get_return_op())
    terminator.operands = [*terminator.operands, value]
    update_signature(function)
    if function.res_attrs is not None:
        function.res_attrs = ArrayAttr([*function.res_attrs, DictionaryAttr({})])
    callers = scope.callers[function]
    callers[:] = [_with_result(caller, value.type) for caller in callers]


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
