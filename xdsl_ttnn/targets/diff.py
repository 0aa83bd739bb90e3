"""`--diff`: what differs between two plans of one model, by op and by time."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.program import DEALLOCATE, Origin
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel import unruled
from xdsl_ttnn.targets.report import ReplayedPlan
from xdsl_ttnn.targets.statistics import op_name, time_note, total
from xdsl_ttnn.targets.summary import aligned, attribute_text, figure_rows, printable


@dataclass(eq=False)
class _Op:
    """An op, with the moves that bring it its operands and that take results out to a return."""

    function: str
    origin: Origin
    call: Call
    computes: int  # the same for ops that compute the same, in either plan and in any order
    us: float
    moves: list[Call] = field(default_factory=list)
    moves_us: float = 0.0

    @property
    def total_us(self) -> float:
        return self.us + self.moves_us


_Pair = tuple[_Op | None, _Op | None]
# Ops that the first key leaves unpaired, as after a rewrite, are tried with the next.
_KEYS: tuple[Callable[[_Op], Hashable], ...] = (
    lambda op: (op.computes, op.origin.name),
    lambda op: op.computes,
    lambda op: (op.call.kind, op.origin.name, tuple(t.shape for t in op.call.results)),
    lambda op: (op.call.kind, op.origin.name or op),
)


def diff_text(
    first: Sequence[ReplayedPlan], second: Sequence[ReplayedPlan], names: tuple[str, str]
) -> str:
    """The totals side by side, then each op that differs, largest change in time first."""
    sides, numbers = (first, second), dict[Hashable, int]()
    old, new = (figure_rows(total(f.plan.after for f in side)) for side in sides)
    figures = [(f"  {label}", old[label], new[label]) for label in old]
    lines = aligned([("", *names), *figures], numbers=True)
    if _arguments(first) != _arguments(second):
        lines.append("Their arguments differ, so these may not be plans of one model.")
    ours, theirs = ([op for f in side for op in _ops(f, numbers)] for side in sides)
    pairs = _paired(ours, theirs)
    changed = [(pair, found) for pair in pairs if (found := list(_changes(*pair, names)))]
    changed.sort(key=lambda entry: -abs(round(_gain(*entry[0]), 6)))
    lines.append(f"{len(changed):,} of {len(pairs):,} ops differ.")
    for (a, b), found in changed:
        op = a or b
        assert op is not None
        label = f'"{op.origin.name}"' if op.origin.name else op.origin.ssa_name
        line = f", line {op.origin.position.line}" if op.origin.position else ""
        heading = " ".join(filter(None, [op_name(op.call), label, f"in @{op.function}{line}"]))
        lines += ["", f"{round(_gain(a, b), 1) + 0.0:+,.1f} µs  {heading}"]
        lines += (f"  {change}" for change in found)
    note = time_note([function.plan for function in first])
    return "".join(printable(line) + "\n" for line in [*lines, "", note])


def _arguments(functions: Sequence[ReplayedPlan]) -> list[list[tuple[int, ...]]]:
    return [[tensor.shape for tensor in each.plan.program.arguments] for each in functions]


def _ops(function: ReplayedPlan, numbers: dict[Hashable, int]) -> list[_Op]:
    """`numbers` numbers the computations of both plans."""
    program, ops = function.plan.program, list[_Op]()
    contents: dict[int, Hashable] = {value: value for value in range(len(program.arguments))}
    makers: dict[int, _Op] = {}
    unclaimed: dict[int, list[tuple[Call, float]]] = {}  # the moves that led to each value

    def charge(op: _Op, value: int) -> None:
        for move, us in unclaimed.pop(value, ()):
            op.moves.append(move)
            op.moves_us += us

    for step, replayed in zip(program.steps, function.replay.steps, strict=True):
        call, operands = step.call, step.operands
        if call.kind in (DEALLOCATE, "get_device"):
            continue
        if _is_move(call):
            (source,), (copy,) = operands, step.results
            contents[copy] = contents[source]
            unclaimed[copy] = [*unclaimed.pop(source, ()), (call, replayed.estimated_us)]
            if source in makers:
                makers[copy] = makers[source]
            continue
        key = call.kind, _meaning(call), tuple(contents[value] for value in operands)
        computes = numbers.setdefault(key, len(numbers))
        op = _Op(program.name, step.origin or Origin(-1), call, computes, replayed.estimated_us)
        for value in operands:
            charge(op, value)
        for index, value in enumerate(step.results):
            contents[value], makers[value] = (computes, index), op
        ops.append(op)
    for value in [value for value in unclaimed if value in makers]:
        charge(makers[value], value)
    return ops


def _is_move(call: Call) -> bool:
    moves = call.kind in unruled.MOVES or call.kind in unruled.HOST_TRANSFERS
    return moves and len(call.operands) == len(call.results) == 1


def _meaning(call: Call) -> Hashable:
    """Sizes and axes tell ops on equal operands apart. A plan may change configs and callees."""
    return frozenset((k, v) for k, v in call.attrs.items() if isinstance(v, tuple | int | float))


def _paired(first: list[_Op], second: list[_Op]) -> list[_Pair]:
    partners: dict[_Op, _Op] = {}
    for key in _KEYS:
        waiting: defaultdict[Hashable, deque[_Op]] = defaultdict(deque)
        for op in second:
            waiting[key(op)].append(op)
        for op in first:
            if op not in partners and (alike := waiting[key(op)]):
                partners[op] = alike.popleft()
        taken = set(partners.values())
        second = [op for op in second if op not in taken]
    return [*((op, partners.get(op)) for op in first), *((None, op) for op in second)]


def _gain(old: _Op | None, new: _Op | None) -> float:
    return (new.total_us if new else 0.0) - (old.total_us if old else 0.0)


def _changes(old: _Op | None, new: _Op | None, names: tuple[str, str]) -> Iterator[str]:
    if old is None or new is None:
        yield f"only in {names[old is None]}"
        return
    ours, theirs = _facts(old), _facts(new)
    for fact in {**ours, **theirs}:
        if ours.get(fact) != theirs.get(fact):
            yield f"{fact}: {ours.get(fact, 'none')} -> {theirs.get(fact, 'none')}"


def _facts(op: _Op) -> dict[str, str]:
    facts = {"time": f"{op.us:,.1f} µs"}
    for side, tensors in ("operand", op.call.operands), ("result", op.call.results):
        facts |= {f"{side} {index}": _tensor(tensor) for index, tensor in enumerate(tensors)}
    for key, value in op.call.attrs.items():
        if isinstance(value, Record):
            facts[key] = value.name
            facts |= {f"{key}.{name}": attribute_text(each) for name, each in value.items()}
        elif key != "callee":
            facts[key] = attribute_text(value)
    if op.moves:
        targets = "; ".join(str(move.results[0].placement) for move in op.moves)
        facts["moves"] = f"{op.moves_us:,.1f} µs (to {targets})"
    return facts


def _tensor(tensor: Tensor) -> str:
    """Shards that start off the grid's corner read like any others without their cores."""
    cores = tensor.placement.cores
    return f"{tensor} at {cores[0][:2]}" if cores and cores[0][:2] != (0, 0) else str(tensor)
