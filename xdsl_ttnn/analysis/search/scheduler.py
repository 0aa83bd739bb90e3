"""A deterministic scheduler that offers the ready ops, and the orders that policies take."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Callable, Iterator, Sequence

from xdsl_ttnn.graph.graph import Graph

Order = tuple[int, ...]
CONSIDERED = 16  # ready ops that a choice looks at, so that wide graphs stay linear


class Scheduler:
    """Offers the ops whose predecessors have all run. Which one is next is the policy's choice."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.order: list[int] = []
        self._waiting = [len(before) for before in graph.predecessors]
        self._ready = [op for op, count in enumerate(self._waiting) if not count]
        self._taken = [False] * len(graph.ops)

    @property
    def ready(self) -> Sequence[int]:
        """Lists the ops that can run now, in the input's order."""
        return self._ready

    def is_ready(self, op: int) -> bool:
        return not self._waiting[op] and not self._taken[op]

    def unblocks(self, op: int, successor: int) -> bool:
        """Whether a successor waits for this op alone."""
        return self._waiting[successor] == 1 and not self._taken[op]

    def take(self, op: int) -> None:
        if not self.is_ready(op):
            raise ValueError(f"op {op} is not ready")
        del self._ready[bisect_left(self._ready, op)]
        self._taken[op] = True
        self.order.append(op)
        for successor in self.graph.successors[op]:
            self._waiting[successor] -= 1
            if not self._waiting[successor]:
                insort(self._ready, successor)


def schedule(graph: Graph, choose: Callable[[Scheduler], int]) -> Order:
    scheduler = Scheduler(graph)
    while scheduler.ready:
        scheduler.take(choose(scheduler))
    return tuple(scheduler.order)


def input_order(graph: Graph) -> Order:
    return tuple(range(len(graph.ops)))


def depth_first(graph: Graph, short_branch_first: bool = True) -> Order:
    """Follows each result to its consumers.

    At a fork the short branch, an op whose successor stays blocked, goes first, so that the long
    branch runs on through the join.
    """
    pending: list[list[int]] = []  # consumers of the ops taken so far, the next one last

    def is_short(scheduler: Scheduler, op: int) -> bool:
        consumers = graph.consumers(op)
        return bool(consumers) and not any(scheduler.unblocks(op, c) for c in consumers)

    def choose(scheduler: Scheduler) -> int:
        chosen = scheduler.ready[0]
        while pending:
            consumers = pending[-1]
            while consumers and not scheduler.is_ready(consumers[-1]):
                consumers.pop()
            if consumers:
                ready = [op for op in consumers[: -CONSIDERED - 1 : -1] if scheduler.is_ready(op)]
                short = (op for op in ready if short_branch_first and is_short(scheduler, op))
                chosen = next(short, ready[0])
                break
            pending.pop()
        if any(map(graph.is_computed, graph.ops[chosen].results)):
            pending.append(sorted(graph.consumers(chosen), reverse=True))
        return chosen

    return schedule(graph, choose)


def hoisted(graph: Graph, order: Order, early: Callable[[int], bool]) -> Order:
    """Moves each `early` op up to where it first becomes ready."""
    rest = iter(order)
    urgent = [op for op in reversed(order) if early(op) and not graph.predecessors[op]]

    def choose(scheduler: Scheduler) -> int:
        if scheduler.order:
            successors = reversed(graph.successors[scheduler.order[-1]])
            urgent.extend(op for op in successors if early(op) and scheduler.is_ready(op))
        return urgent.pop() if urgent else next(filter(scheduler.is_ready, rest))

    return schedule(graph, choose)


def on_demand(graph: Graph) -> Order:
    """Computes each value just before it is needed, the operand with the deepest history first."""
    depth: list[int] = []
    for before in graph.predecessors:
        depth.append(1 + max((depth[op] for op in before), default=0))
    order: list[int] = []
    seen = [False] * len(graph.ops)
    stack = [(len(graph.ops) - 1, False)]
    while stack:
        op, expanded = stack.pop()
        if expanded:
            order.append(op)
        elif not seen[op]:
            seen[op] = True
            stack.append((op, True))
            stack += [
                (p, False) for p in sorted(graph.predecessors[op], key=lambda p: (depth[p], -p))
            ]
    return tuple(order)


def all_orders(graph: Graph) -> Iterator[Order]:
    # Imported here: it takes longer to load than a small file takes to plan.
    import networkx

    dependencies: networkx.DiGraph[int] = networkx.DiGraph()
    dependencies.add_nodes_from(range(len(graph.ops)))
    dependencies.add_edges_from((p, op) for op, ps in enumerate(graph.predecessors) for p in ps)
    return map(tuple, networkx.all_topological_sorts(dependencies))
