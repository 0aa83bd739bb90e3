"""Boils a captured graph down to L1's events and the programs that ran."""

from __future__ import annotations

from collections import defaultdict
from functools import cache
from typing import Any

from .tensors import Spec, corners, spec_in_graph

Node = dict[str, Any]
_DRAM, _L1 = 0, 1  # the library's BufferType; L1-small is neither


@cache
def _cores(printed: str) -> list[tuple[int, int]]:
    return [
        (x, y)
        for x0, y0, x1, y1 in corners(printed)
        for x in range(x0, x1 + 1)
        for y in range(y0, y1 + 1)
    ]


class Timeline:
    """Marks cut the graph into the operands' allocation, the call, and each result's release."""

    MARK = "xdsl_ttnn::mark"

    def __init__(self, nodes: list[Node], operands: list[Spec]) -> None:
        self._nodes = nodes
        self._operand_count = len(operands)
        before, during, *self._releases = self._sections()
        on_device = [index for index, spec in enumerate(operands) if not spec.on_host]
        # The graph's id of each buffer, and our number for it.
        self._numbers = dict(zip(_buffers(before, "buffer_allocate"), on_device, strict=True))
        self._next = len(operands)
        self._live_l1: list[int] = []
        self._computed_dram: dict[int, int] = {}
        self._dram_temporaries = 0
        self._events: list[tuple[str, int, int]] = []
        self._programs: list[dict[str, Any]] = []
        self._follow(during)

    def summary(self, results: list[Spec]) -> dict[str, Any]:
        buffers = [self._home(release) for release in self._releases[: len(results)]]
        leftovers = [("free", number, 0) for number in self._live_l1 if number not in buffers]
        return {
            "buffers": buffers,
            "events": self._events + leftovers,
            "programs": self._programs,
            "dram_temporaries": self._dram_temporaries,
        }

    def _sections(self) -> list[list[Node]]:
        sections: list[list[Node]] = [[]]
        for node in self._nodes:
            if not node["node_type"].startswith("function") or node["params"]["name"] != self.MARK:
                sections[-1].append(node)
            elif node["node_type"] == "function_end":
                sections.append([])
        return sections

    def _home(self, release: list[Node]) -> int:
        """The buffer that went when a result was freed."""
        for buffer in _buffers(release, "buffer_deallocate"):
            if buffer in self._numbers:
                return self._numbers[buffer]
        return self._fresh_number()

    def _fresh_number(self) -> int:
        self._next += 1
        return self._next - 1

    def _follow(self, nodes: list[Node]) -> None:
        scopes: list[Node] = []
        launched: dict[int, dict[str, Any]] = {}  # by the node that starts the device op
        for node in nodes:
            match node["node_type"]:
                case "function_start":
                    scopes.append(node)
                case "function_end":
                    if program := launched.pop(scopes.pop()["counter"], None):
                        program["writes"] = self._tensors(node["connections"])
                case "buffer_allocate":
                    self._allocate(node, scopes[-1]["params"]["name"] if scopes else "")
                case "buffer_deallocate":
                    self._free(node)
                case "circular_buffer_deallocate_all":  # each launch begins with this
                    launched[scopes[-1]["counter"]] = self._launch(scopes[-1], node["counter"])

    def _allocate(self, node: Node, scope: str) -> None:
        params = node["params"]
        number = self._numbers[node["connections"][0]] = self._fresh_number()
        if int(params["buffer_type"]) == _L1:
            self._live_l1.append(number)
            self._events.append(("allocate", number, int(params["max_size_per_bank"])))
        elif int(params["buffer_type"]) == _DRAM and scope.endswith("create_device_tensor"):
            self._computed_dram[number] = int(params["size"])  # the rest are uploads

    def _free(self, node: Node) -> None:
        number = self._numbers.get(node["connections"][0])
        if number is None:
            return
        self._dram_temporaries += self._computed_dram.pop(number, 0)
        if number in self._live_l1:
            self._live_l1.remove(number)
        elif number >= self._operand_count:
            return
        self._events.append(("free", number, 0))

    def _launch(self, device_op: Node, position: int) -> dict[str, Any]:
        sizes: dict[tuple[int, int], list[int]] = defaultdict(list)
        for node in self._nodes[position + 1 :]:
            if node["node_type"] != "circular_buffer_allocate":
                break
            params = node["params"]
            aliases_tensor = int(params["globally_allocated"])
            for core in _cores(params["core_range_set"]):
                sizes[core].append(0 if aliases_tensor else int(params["size"]))
        fullest = max(sizes.values(), key=sum, default=[])
        self._events.append(("run", len(self._programs), sum(fullest)))
        program = {
            "name": device_op["params"]["name"],
            "cores": len(sizes),
            "circular_buffers": fullest,
            "reads": self._tensors(device_op["input_tensors"]),
            "writes": [],
        }
        self._programs.append(program)
        return program

    def _tensors(self, positions: list[int]) -> list[Spec]:
        nodes = (self._nodes[position] for position in positions)
        specs = (spec_in_graph(node["params"]) for node in nodes if node["node_type"] == "tensor")
        return [spec for spec in specs if spec]


def _buffers(nodes: list[Node], node_type: str) -> list[int]:
    return [node["connections"][0] for node in nodes if node["node_type"] == node_type]
