"""Finds the ops of a function that a trace can hold, and the tensors that cross its border."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, cast

from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import BlockArgument, Operation, SSAValue

from xdsl_ttnn.dialects.plain import op_name, to_plain, written_operands
from xdsl_ttnn.dialects.provenance import position_of
from xdsl_ttnn.dialects.ttcore.ops import LoadCachedBase
from xdsl_ttnn.dialects.ttnn import ConvolutionOp, DeallocateOp, GetDeviceOp, PrepareOp, TTNNOp
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.opmodel import unruled
from xdsl_ttnn.ops.creation import Creation
from xdsl_ttnn.rewrite.lift import body_of, readers_of
from xdsl_ttnn.rewrite.logical.context import kind_of
from xdsl_ttnn.rewrite.logical.writes import find_writes
from xdsl_ttnn.rewrite.scope import Scope
from xdsl_ttnn.rewrite.weight_links import has_raw_weights

_BEFORE, _INSIDE, _AFTER = range(3)
_RAW_WEIGHTS = "prepares its weights on the host"
ADVICE = "see docs/traces.md for the host work that --ttnn-simplify removes before planning"


class Region(NamedTuple):
    """A function's ops in three runs, each in its old order. Frees of inputs stand after."""

    before: list[Operation]
    inside: list[Operation]
    after: list[Operation]
    inputs: list[SSAValue]
    staged: set[SSAValue]  # the inputs that the host writes into a slot on every call
    results: list[SSAValue]
    left_out: list[Operation]  # device work that stays outside, as it waits for the host


def region_of(function: FuncOp, scope: Scope) -> Region:
    """Raises `TTNNError` where a trace would change values, or the addresses of the plan."""
    block, ops, _ = body_of(function)
    work = [op for op in ops if not isinstance(op, DeallocateOp)]
    reasons = {op: reason for op in work if (reason := _why_not_captured(op, scope))}
    phases = _phases(work, reasons)
    mutable = find_writes(block, _written).mutable
    _require_same_updates(work, phases, mutable)
    inside = {op for op in work if phases[op] == _INSIDE}
    read = (value for op in work if op in inside for value in op.operands)
    outer = {value for value in read if value.owner not in inside and scope.tensor(value.type)}
    defined = [*block.args, *(result for op in work for result in op.results)]
    inputs = [value for value in defined if value in outer]
    results = [v for v in defined if v.owner in inside and not inside.issuperset(readers_of(v))]
    if inside:
        _require_dram_outside(function, [op for op in work if op not in inside], reasons, scope)
    for op in ops:
        if isinstance(op, DeallocateOp):
            value = op.operands[0]
            is_own = isinstance(value.owner, Operation) and value not in outer
            users = (*readers_of(value), cast(Operation, value.owner))
            phases[op] = max(phases.get(user, _AFTER) for user in users) if is_own else _AFTER
    before, within, after = ([op for op in ops if phases[op] == p] for p in range(3))
    staged = {value for value in inputs if value not in mutable and not _stays(value)}
    left_out = [op for op in work if op not in inside and reasons.get(op) in (None, _RAW_WEIGHTS)]
    return Region(before, within, after, inputs, staged, results, left_out)


def _written(op: Operation) -> Sequence[SSAValue]:
    """The operands that an op updates in place. Code that we cannot see may update all."""
    if isinstance(op, TTNNOp | LoadCachedBase):
        return [op.operands[index] for index in written_operands(op)]
    return op.operands


def _why_not_captured(op: Operation, scope: Scope) -> str:
    """A capture records programs, and the library refuses any transfer while it lasts."""
    if isinstance(op, LoadCachedBase | GetDeviceOp):
        return "runs once"
    tensors = [scope.tensor(v.type) for v in (*op.operands, *op.results) if not _is_device(v)]
    if op.regions or None in tensors:
        message = f"{op_name(op)} cannot be traced: it has regions, or a value that is no tensor"
        raise TTNNError(message, position_of(op))
    if isinstance(op, ConvolutionOp) and has_raw_weights(op):
        return _RAW_WEIGHTS
    if isinstance(op, CallOp):
        callee = scope.callee(op)
        inner = [o for o in callee.body.ops if not isinstance(o, GetDeviceOp)] if callee else [op]
        if any(isinstance(o, CallOp) or _why_not_captured(o, scope) for o in inner):
            return "calls a function that needs the host"
    from_host = isinstance(op, PrepareOp) or kind_of(op) == unruled.MESH_SHARD or not tensors
    on_host = any(t and t.placement.memory == "system_memory" for t in tensors)
    return "needs the host" if from_host or creates(op) or on_host else ""


def creates(op: Operation) -> bool:
    """Whether the op makes a tensor from nothing, which tt-mlir never traces."""
    return isinstance(op, TTNNOp) and (issubclass(op.SPEC, Creation) or kind_of(op) == "rand")


def _is_device(value: SSAValue) -> bool:
    return isinstance(value.owner, GetDeviceOp)


def _phases(work: list[Operation], reasons: dict[Operation, str]) -> dict[Operation, int]:
    """What the host sends to the device's ops comes first, and what it takes from them last."""
    early: set[object] = set()
    feeding: set[object] = set()  # ops whose results a captured op needs
    for op in reversed(work):
        owners = [value.owner for value in op.operands]
        if op in early or (op in reasons and (op in feeding or not op.operands)):
            early.update((op, *owners))
        if op in feeding or op not in reasons:
            feeding.update(owners)
    return {op: _BEFORE if op in early else _AFTER if op in reasons else _INSIDE for op in work}


def _require_same_updates(
    work: list[Operation], phases: dict[Operation, int], mutable: set[SSAValue]
) -> None:
    """Ops that share an updated tensor must keep their order."""
    reached = _BEFORE
    for op in work:
        if kind_of(op) != unruled.MESH_SHARD and not mutable.isdisjoint(op.operands):
            if phases[op] < reached:
                message = f"{op_name(op)} uses a tensor that is updated in place"
                raise TTNNError(f"{message}, and a trace would change its turn", position_of(op))
            reached = phases[op]


def _require_dram_outside(
    function: FuncOp, outside: list[Operation], reasons: dict[Operation, str], scope: Scope
) -> None:
    """A slot lives for good, so one in L1 would take room that the plan has given away."""

    def in_l1(values: Sequence[SSAValue]) -> bool:
        return any((t := scope.tensor(v.type)) and t.placement.in_l1 for v in values)

    name = function.sym_name.data
    if in_l1((*function.args, *body_of(function)[2].operands)):
        message = f"@{name} cannot be traced: its arguments and results must be outside L1"
        raise TTNNError(message, position_of(function))
    for index, op in enumerate(outside):
        if in_l1((*op.operands, *op.results)):
            cause = next((o for o in outside[index:] if o in reasons and o.operands), op)
            message = f"@{name} cannot be traced: {op_name(cause)} {reasons.get(cause, 'waits')}"
            raise TTNNError(f"{message} amid tensors in L1", position_of(cause), (ADVICE,))


def _stays(value: SSAValue) -> bool:
    """Whether the value is a weight, a constant, a cache or scratch space."""
    if isinstance(value, BlockArgument):
        function = value.block.parent_op()
        assert isinstance(function, FuncOp)
        marks = function.arg_attrs.data[value.index].data if function.arg_attrs else {}
        roles = [to_plain(role) for key, role in marks.items() if key.endswith(".argument_type")]
        cached = any(isinstance(op, LoadCachedBase) for op in readers_of(value))
        return cached or "ttcore.kv_cache" in marks or roles in (["parameter"], ["constant"])
    op = value.owner
    assert isinstance(op, Operation)
    if kind_of(op) == unruled.MESH_SHARD:
        return _stays(op.operands[0])
    return isinstance(op, LoadCachedBase | PrepareOp) or kind_of(op) == "empty"
