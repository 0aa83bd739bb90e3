"""The base of every op's spec."""

from __future__ import annotations

from collections.abc import Container, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any, ClassVar, Self, TypeVar

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.placement import dram
from xdsl_ttnn.hardware.tensor import Shape, Tensor
from xdsl_ttnn.ops.attributes import EVERY, Attribute
from xdsl_ttnn.ops.operands import SEGMENT_SIZES, Operand, operand, segment_sizes
from xdsl_ttnn.ops.shapes import expect_shape, require

V = TypeVar("V")

SPECS: dict[str, type[Spec]] = {}
"""Each op's spec, by its kind: `add` for `ttnn.add`."""


class Spec:
    """A subclass defines an op, and an instance reads one call of it through the definition.

    A subclass with a `kind` is an op of the dialect. Operands stand in the order in which they
    are declared, a base's first.
    """

    kind: ClassVar[str]
    family: ClassVar[str] = ""
    OPERANDS: ClassVar[dict[str, Operand[Any]]] = {}
    ATTRIBUTES: ClassVar[dict[str, Attribute[Any]]] = {}  # by their names in the IR
    RESULTS: ClassVar[tuple[str, ...]] = ("result",)
    OTHER_RESULTS: ClassVar[dict[str, Operand[Any]]] = {}  # no tensors, or any number of them

    generations: ClassVar[Container[int]] = EVERY  # of the syntax, in which tt-mlir has the op
    former_kind: ClassVar[str] = ""  # the same op in the other generations
    former_operands: ClassVar[int | None] = None  # how many it had, in a form that is not read
    segmented: ClassVar[bool] = False  # it carries `operandSegmentSizes`
    # Which of `memory_config`, `dtype` and `layout` it had to carry, while they existed.
    repeats_type: ClassVar[tuple[str, ...]] = ()

    writes: ClassVar[tuple[str, ...]] = ()  # the operands that it updates in place
    may_alias: ClassVar[bool] = False  # its result may share its first operand's buffer
    collective: ClassVar[bool] = False  # the chips of a mesh run it together
    ordered: ClassVar[bool] = False  # it keeps its order among ops with effects

    def __init__(self, call: Call) -> None:
        self.call = call

    def __init_subclass__(cls, kind: str = "") -> None:
        members = {k: v for base in reversed(cls.__mro__) for k, v in vars(base).items()}
        cls.OPERANDS = {k: v for k, v in members.items() if isinstance(v, Operand)}
        cls.ATTRIBUTES = {v.name: v for v in members.values() if isinstance(v, Attribute)}
        if kind:
            cls.kind, cls.family, SPECS[kind] = kind, cls.__module__.rpartition(".")[2], cls

    @classmethod
    def of(cls, attrs: Record) -> Self:
        """Reads attributes alone, for code that has taken a call apart."""
        return cls(Call("", attrs, (), ()))

    @classmethod
    def variants(cls, kinds: str, generations: Container[int] | None = None) -> None:
        """Defines ops that differ from this spec only in name, and in when tt-mlir has them."""
        members = {"__module__": cls.__module__, "generations": generations or cls.generations}
        for kind in kinds.split():
            name = kind.title().replace("_", "")
            type(name, (cls,), dict(members), kind=kind)

    @property
    def places(self) -> dict[str, range]:
        """Where each tensor operand lies among the call's. One that is absent has no places."""
        spec: type = type(self)
        return _places(spec, self.call.attrs.get(SEGMENT_SIZES), len(self.call.operands))

    def place(self, name: str) -> int | None:
        """The index of an operand among the call's, or None if it is absent."""
        return next(iter(self.places[name]), None)

    def pick(self, name: str, values: Sequence[Any]) -> Any:
        """An operand's entry, or a variadic one's entries, among values that match the call's."""
        places = self.places[name]
        if self.OPERANDS[name].arity == "variadic":
            return tuple(values[places.start : places.stop])
        return values[places.start] if places else None

    def named(self, values: Sequence[V]) -> dict[str, V]:
        """Values that match the call's operands, by name. Variadic and absent ones are left out."""
        single = (name for name in self.places if self.OPERANDS[name].arity != "variadic")
        return {name: values[at] for name in single for at in self.places[name]}

    @property
    def written(self) -> tuple[int, ...]:
        """The indices of the operands that the call updates in place."""
        return tuple(index for name in self.writes for index in self.places[name])

    @property
    def freed(self) -> tuple[int, ...]:
        """The indices of the operands that the call may free."""
        return ()

    @property
    def delegate(self) -> Call:
        """The call of another op that the library makes for this one, or else this call."""
        return self.call

    @property
    def result(self) -> Tensor:
        require(self.call.results, "needs to be given its result: the operands don't tell it")
        return self.call.results[0]

    def shapes(self) -> Sequence[Shape]:
        """Infers the results' shapes. Raises `Malformed` if the operands don't suit the op."""
        if self.RESULTS:
            return self.result.shape, *(each.shape for each in self.call.results[1:])
        return ()

    def form(self) -> Tensor:
        """A tensor with the data type and placement that results have unless they are given any."""
        first = self.call.operands[0] if self.call.operands else Tensor((), "bf16")
        return first.at(dram(first.tiled))

    def infer(self) -> tuple[Tensor, ...]:
        return tuple(self.form()._replace(shape=shape) for shape in self.shapes())

    def check(self) -> None:
        """Raises `Malformed` unless the call's results have shapes that the op can give."""
        for tensor, shape, role in zip(self.call.results, self.shapes(), self.RESULTS, strict=True):
            expect_shape(tensor, shape, role)


class OneInput(Spec):
    input = operand()


class SameShape(OneInput):
    def shapes(self) -> Sequence[Shape]:
        return [self.input.shape]


@lru_cache(maxsize=1 << 12)
def _places(spec: type[Spec], stated: Shape | None, count: int) -> dict[str, range]:
    operands = list(spec.OPERANDS.values())
    tensors = [each for each in operands if each.listed]
    if stated is None:
        sizes = segment_sizes(tensors, None, count)
    else:
        every = zip(operands, segment_sizes(operands, stated, count), strict=False)
        sizes = tuple(size for each, size in every if each.listed)
    spans = zip(tensors, sizes, accumulate(sizes), strict=True)
    return {each.name: range(end - size, end) for each, size, end in spans}
