"""Turns a program into a graph: drops its moves and deallocations, and keeps its orderings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from xdsl_ttnn.analysis.options.routes import Router
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.graph import RETURN, Graph, GraphValue, Op, Use
from xdsl_ttnn.graph.program import DEALLOCATE, Origin, Program, Step
from xdsl_ttnn.graph.record import EMPTY
from xdsl_ttnn.hardware.placement import dram
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel import unruled
from xdsl_ttnn.opmodel.rules import RULES

SHARES_A_CACHE = "an op updates its buffer in place, or may for all that is known of that op"


def dissolve(program: Program, router: Router) -> Graph:
    tensors = program.tensors()
    steps = [step for step in program.steps if step.call.kind != DEALLOCATE]
    views, sources = _aliases(steps, router)
    storage = _mutable_storage(steps, program, views, sources)
    roots = _roots(steps, tensors, storage, router)
    returned = tuple(roots.get(value, value) for value in program.returned)
    ops = _ops(_needed(steps, roots, returned), roots, storage, program)
    terminator = Call(RETURN, EMPTY, tuple(tensors[value] for value in program.returned), ())
    ops = _with_orderings(ops, storage, sources)
    origin = Origin(-1, program.position)
    ops.append(Op(terminator, returned, (), origin, tuple(range(len(ops)))))
    return Graph(program, tuple(ops), _values(program, ops, tensors, storage))


def _written(step: Step | Op) -> tuple[int, ...]:
    """Returns the operands that an op updates in place, or may, if it is unknown."""
    call, origin = step.call, step.origin
    if rule := RULES.get(call.kind):
        return () if rule.writes is None else (step.operands[rule.writes],)
    if call.kind in unruled.COLLECTIVES:
        return tuple(step.operands[index] for index in (origin.writes if origin else ()))
    if call.kind in unruled.HOST_TRANSFERS | unruled.MOVES:
        return ()
    if call.kind in (unruled.CONSTANTS, unruled.MESH_SHARD):
        return ()
    return step.operands if not call.results or (origin and origin.effectful) else ()


def _aliases(steps: list[Step], router: Router) -> tuple[dict[int, int], dict[int, int]]:
    """Maps each view to its base, and each view or copy to the value that it comes from."""
    views: dict[int, int] = {}
    sources: dict[int, int] = {}
    for step in steps if any(map(_written, steps)) else ():
        if step.operands and step.results:
            operand, result = step.operands[0], step.results[0]
            if _is_view(step.call, router):
                views[result] = views.get(operand, operand)
            if result in views or (_is_move(step) and not _on_host(step.call.results[0])):
                sources[result] = sources.get(operand, operand)
    return views, sources


def _mutable_storage(
    steps: list[Step], program: Program, views: dict[int, int], sources: dict[int, int]
) -> dict[int, int]:
    """Maps each value whose buffer is updated in place to the base value of that buffer."""
    reads = enumerate((*(step.operands for step in steps), program.returned))
    last_read = {sources.get(value, value): index for index, values in reads for value in values}
    bases = {
        views.get(value, value)
        for index, step in enumerate(steps)
        for value in _written(step)
        # What an op with results does to an operand matters only if somebody can see it.
        if not step.results
        or sources.get(value, value) < len(program.arguments)
        or last_read[sources.get(value, value)] > index
    }
    return {b: b for b in bases} | {view: b for view, b in views.items() if b in bases}


def _is_view(call: Call, router: Router) -> bool:
    if call.kind == unruled.MESH_SHARD:
        return True
    return unruled.has_rules(call) and router.pricer.model.ask(call).buffers[:1] == (0,)


def _roots(
    steps: list[Step], tensors: dict[int, Tensor], storage: dict[int, int], router: Router
) -> dict[int, int]:
    """Maps each value on the device that is only a moved copy to the value that it copies."""
    copied: dict[int, int] = {}  # also through the host
    roots: dict[int, int] = {}
    for step in filter(_is_move, steps):
        (operand,), (result,) = step.operands, step.results
        if operand in storage or result in storage:
            continue
        root = copied.get(operand, operand)
        if _on_host(tensors[root]):
            continue
        if _on_host(tensors[result]):
            copied[result] = root
        elif _can_be_redone(step, tensors[root], router):
            copied[result] = roots[result] = root
    return roots


def _is_move(step: Step) -> bool:
    call = step.call
    if call.kind not in unruled.MOVES and call.kind not in unruled.HOST_TRANSFERS:
        return False
    single = len(call.operands) == len(call.results) == 1
    pinned = step.origin and step.origin.pinned
    return single and not pinned and call.operands[0].dtype == call.results[0].dtype


def _can_be_redone(step: Step, root: Tensor, router: Router) -> bool:
    """Whether a move may be dissolved: the model knows another route, or refuses this one."""
    call, target = step.call, step.call.results[0]
    source_hub, target_hub = dram(root.tiled), dram(target.tiled)
    if not router.best(root.at(source_hub), target_hub):
        return False
    if router.best(root, source_hub) and router.best(root.at(target_hub), target.placement):
        return True
    return unruled.has_rules(call) and router.pricer.model.ask(call).verdict != "unknown"


def _on_host(tensor: Tensor) -> bool:
    return tensor.placement.memory == "system_memory"


def _needed(steps: list[Step], roots: dict[int, int], returned: tuple[int, ...]) -> list[Step]:
    """Drops the dissolved moves, and the trips to the host that only they used."""
    used, kept = set(returned), []
    for step in reversed(steps):
        if _is_move(step) and step.results[0] not in used:
            continue
        kept.append(step)
        used.update(roots.get(value, value) for value in step.operands)
    return kept[::-1]


def _ops(
    steps: list[Step], roots: dict[int, int], storage: dict[int, int], program: Program
) -> list[Op]:
    ops: list[Op] = []
    for step in steps:
        origin = step.origin or (ops[-1].origin if ops else Origin(-1, program.position))
        if step.origin is None:
            origin = Origin(-1, origin.position)
        if not origin.pinned and _is_move(step) and unruled.has_rules(step.call):
            origin = origin._replace(pinned="the op model knows no other way to make this move")
        if any(value in storage for value in step.results):
            origin = origin._replace(pinned=origin.pinned or SHARES_A_CACHE)
        operands = tuple(roots.get(value, value) for value in step.operands)
        ops.append(Op(step.call, operands, step.results, origin, added=step.origin is None))
    return ops


def _with_orderings(ops: list[Op], storage: dict[int, int], sources: dict[int, int]) -> list[Op]:
    """Adds edges that keep effects in order, and each update in order with its buffer's readers."""
    by_number = {op.origin.number: index for index, op in enumerate(ops) if not op.added}
    # An operand that nobody reads later is not in `storage`, but its earlier readers stay earlier.
    consumed = {sources.get(v, v) for op in ops for v in _written(op) if v not in storage}
    buffers = (
        {v: v for v in consumed} | {v: k for v, k in sources.items() if k in consumed} | storage
    )
    last_effect: list[int] = []
    last_write: dict[int, int] = {}
    readers: defaultdict[int, list[int]] = defaultdict(list)
    ordered = []
    for index, op in enumerate(ops):
        after = [by_number[number] for number in op.origin.after if number in by_number]
        written = _written(op)
        if op.origin.effectful or written:
            after, last_effect = after + last_effect, [index]
        for value in op.operands:
            if (buffer := buffers.get(value)) is None:
                continue
            after += [last_write[buffer]] if buffer in last_write else []
            if value in written:
                after += readers.pop(buffer, [])
                last_write[buffer] = index
            else:
                readers[buffer].append(index)
        ordered.append(op._replace(after=tuple(sorted(set(after) - {index}))))
    return ordered


def _values(
    program: Program, ops: Iterable[Op], tensors: dict[int, Tensor], storage: dict[int, int]
) -> dict[int, GraphValue]:
    freed = {v for step in program.steps if step.call.kind == DEALLOCATE for v in step.operands}
    uses: defaultdict[int, list[Use]] = defaultdict(list)
    producers: dict[int, int | None] = dict.fromkeys(range(len(program.arguments)))
    constants, owned = set(program.constant_arguments), set(freed)
    for index, op in enumerate(ops):
        for operand, value in enumerate(op.operands):
            uses[value].append(Use(index, operand))
        producers.update(dict.fromkeys(op.results, index))
        shares_constant = op.call.kind == unruled.MESH_SHARD and constants.issuperset(op.operands)
        if op.call.kind == unruled.CONSTANTS or shares_constant:
            constants.update(op.results)
        elif unruled.has_rules(op.call) or not program.explicit_frees:
            owned.update(value for value in op.results if value not in storage)
        else:
            # A returned value has no deallocation, yet may now be returned as a copy.
            owned.update(value for value in op.results if value in program.returned)
    return {
        value: GraphValue(
            tensors[value],
            producer,
            tuple(uses[value]),
            value in constants,
            value in storage,
            value in owned,
        )
        for value, producer in producers.items()
    }
