"""The op model's answer about one call, and the recorder that rules write it with."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.tensor import Tensor, bank_bytes

Verdict = Literal["legal", "illegal", "unknown"]
UPLOAD = "upload"  # the kind of a kernel that stands for a write by the host


class Feed(NamedTuple):
    """How one operand of a product reaches a core."""

    loads: int  # blocks of the result for which it is fetched; fewer than all if it is kept
    receivers: int = 1  # cores that get the same tiles, by a multicast
    double_buffered: bool = True


class Blocking(NamedTuple):
    """How the busiest core of a matmul or convolution cuts its work. Sizes are in tiles."""

    blocks: int  # of the result, one after another
    block: tuple[int, int]
    subblock: tuple[int, int]
    steps: int  # along K, for each block
    depth: int  # of a step
    first: Feed
    second: Feed
    fp32: bool = False  # partial sums have 32 bits
    packer: bool = True  # they are added up in L1, and not read back at each step


class Kernel(NamedTuple):
    """One program that a call launches: the cost model's unit, and a row of a profile."""

    kind: str  # see docs/cost-model.md
    cores: int  # those that get work
    reads: tuple[Tensor, ...]  # an operand that is read in part appears as that part
    writes: tuple[Tensor, ...]
    products: int = 0  # 32x32x32 tile products, over all cores
    fidelity: str = ""  # lofi, hifi2, hifi3 or hifi4, with products
    function: str = ""  # of an elementwise kernel, or a fused activation: add, gelu, ...
    window: int = 1  # elements that a pool reads for each that it writes; a collective's group
    blocking: Blocking | None = None  # of a matmul or convolution, where it is known
    hops: int = 0  # of a collective: the links that its farthest piece crosses


class Event(NamedTuple):
    """What L1 sees. Operand i is buffer i, and the call's own buffers follow."""

    verb: Literal["allocate", "free", "run"]
    buffer: int  # for `run`, the index of the kernel
    size: int  # on one core; for `run`, of the circular buffers on the fullest core


class Answer(NamedTuple):
    verdict: Verdict  # `illegal` is certain; `unknown` means that the model cannot vouch
    reason: str = ""
    results: tuple[Tensor, ...] = ()  # as they really come back
    buffers: tuple[int, ...] = ()  # one for each result; an operand's if the result is a view
    events: tuple[Event, ...] = ()
    kernels: tuple[Kernel, ...] = ()
    dram_temporaries: int = 0  # bytes, over all banks
    adaptive: bool = False  # depends on how much L1 is free
    exact: bool = True  # False: sizes are upper bounds, so an overflow is not certain
    hazard: str = ""  # why a program that the library picks for it hangs or gives wrong values

    @property
    def legal(self) -> bool:
        return self.verdict == "legal"

    @property
    def l1_need(self) -> int:
        """Most bytes a core that the call adds at once: its tensors and circular buffers."""
        held: dict[int, int] = {}
        need = 0
        for verb, buffer, size in self.events:
            if verb == "allocate":
                held[buffer] = size
            elif verb == "free":
                held.pop(buffer, None)
            need = max(need, sum(held.values()) + (size if verb == "run" else 0))
        return need


class Illegal(Exception):
    """The library is certain to refuse the call."""


class Unknown(Exception):
    """The rules don't cover the call."""


class Buffer(NamedTuple):
    number: int
    tensor: Tensor

    def viewed_as(self, tensor: Tensor) -> Buffer:
        return Buffer(self.number, tensor)


class Trace:
    """Records what the library would do for a call. Rules compose by sharing one."""

    def __init__(self, call: Call, chip: Chip, room: int | None = None) -> None:
        self.chip = chip
        self.operands = [Buffer(i, tensor) for i, tensor in enumerate(call.operands)]
        self.exact = True
        self._room = chip.l1_capacity if room is None else room
        self.adaptive = False
        self._count = len(call.operands)
        self._events: list[Event] = []
        self._kernels: list[Kernel] = []
        self._dram_temporaries = 0
        self._hazards: dict[str, None] = {}

    def room(self) -> int:
        """Bytes below the lowest live tensor as the call starts. Reading it marks the answer."""
        self.adaptive = True
        return self._room

    def allocate(self, tensor: Tensor, size: int | None = None) -> Buffer:
        buffer = Buffer(self._count, tensor)
        self._count += 1
        if tensor.placement.memory == "l1":
            size = bank_bytes(tensor, self.chip) if size is None else size
            self._events.append(Event("allocate", buffer.number, size))
        return buffer

    def upload(self, tensor: Tensor) -> Buffer:
        """A new tensor that the host writes. That takes time, but launches no program."""
        self._kernels.append(Kernel(UPLOAD, 1, (), (tensor,)))
        return self.allocate(tensor)

    def free(self, buffer: Buffer) -> None:
        """Frees a temporary, or an operand that the call consumes."""
        self._events.append(Event("free", buffer.number, 0))
        if buffer.tensor.placement.memory == "dram" and buffer.number >= len(self.operands):
            self._dram_temporaries += buffer.tensor.bytes

    def run(self, kernel: Kernel, circular_bytes: int) -> None:
        self._events.append(Event("run", len(self._kernels), circular_bytes))
        self._kernels.append(kernel)

    @property
    def kernels(self) -> Sequence[Kernel]:
        return self._kernels

    def run_again(self, kernels: Sequence[Kernel]) -> None:
        """Repeats a stretch that left L1 as it found it. That takes time, but needs no events."""
        self._kernels += kernels

    def warn(self, hazard: str) -> None:
        """Records a hazard of one of the call's programs, if `hazard` is not empty."""
        if hazard:
            self._hazards[hazard] = None

    def answer(self, results: Sequence[Buffer]) -> Answer:
        return Answer(
            "legal",
            "",
            tuple([result.tensor for result in results]),
            tuple([result.number for result in results]),
            tuple(self._events),
            tuple(self._kernels),
            self._dram_temporaries,
            self.adaptive,
            self.exact,
            "; ".join(self._hazards),
        )
