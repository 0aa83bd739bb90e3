"""Makes ops of any kind from values of any sort, and infers their results."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.placement import HOST, Placement, dram
from xdsl_ttnn.hardware.tensor import Shape, Tensor
from xdsl_ttnn.ops import SPECS, Spec
from xdsl_ttnn.ops.attributes import NEWEST
from xdsl_ttnn.ops.operands import SEGMENT_SIZES
from xdsl_ttnn.ops.shapes import Malformed, require

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

V = TypeVar("V")


class OpBuilder(ABC, Generic[V]):
    """A subclass says what a value is, and where a finished call goes."""

    generation = NEWEST

    @abstractmethod
    def tensor(self, value: V) -> Tensor: ...

    @abstractmethod
    def emit(self, call: Call, operands: Sequence[V], name: str = "") -> tuple[V, ...]:
        """Adds a call as it is, unchecked, and returns its results."""

    def has(self, kind: str, *attributes: str) -> bool:
        """Whether tt-mlir has the op, with these attributes, in this generation of the syntax."""
        spec = self._spec(kind)
        return spec is not None and all(
            key in spec.ATTRIBUTES and self.generation in spec.ATTRIBUTES[key].generations
            for key in attributes
        )

    def op(self, kind: str, /, *operands: V | None, result: Any = None, **rest: Any) -> V:
        """An op with one result, which may be given as a shape or a `Tensor`. See `multi_op`."""
        results = None if result is None else [result]
        (value,) = self.multi_op(kind, *operands, results=results, **rest)
        return value

    def multi_op(
        self,
        kind: str,
        /,
        *operands: V | None,
        name: str = "",
        results: Sequence[Tensor | Sequence[int]] | None = None,
        dtype: str | None = None,
        tiled: bool | None = None,
        **named: Any,
    ) -> tuple[V, ...]:
        """An op with any number of results, which are inferred and lie in DRAM unless given.

        Operands go by position or by name, and None leaves an optional one out. The other keywords
        are attributes, as plain data under their names in the IR. `dtype` and `tiled` are those of
        the first result, and `name` becomes the op's location.
        """
        try:
            spec = self._spec(kind)
            if spec is None:
                raise Malformed(f"is no op of syntax generation {self.generation}")
            values, sizes = _arrange(spec, operands, named)
            attrs = Record(**_attributes(spec, named, self.generation), **sizes)
            call = Call(spec.kind, attrs, tuple(map(self.tensor, values)), ())
            call = call._replace(results=_results(spec(call), results, dtype, tiled))
            spec(call).check()
        except Malformed as error:
            raise TTNNError(f"ttnn.{kind}{f' {name!r}' if name else ''}: {error}") from None
        return self.emit(call, values, name)

    def _spec(self, kind: str) -> type[Spec] | None:
        spec = SPECS.get(kind)
        if spec is None or self.generation in spec.generations:
            return spec
        return self._spec(spec.former_kind)

    # The methods below add nothing where nothing would change.

    def reshape(self, x: V, shape: Sequence[int], name: str = "") -> V:
        same = tuple(shape) == self.tensor(x).shape
        return x if same else self.op("reshape", x, shape=shape, name=name)

    def permute(self, x: V, order: Sequence[int], name: str = "") -> V:
        same = list(order) == list(range(len(self.tensor(x).shape)))
        return x if same else self.op("permute", x, permutation=order, name=name)

    def slice(self, x: V, begins: Sequence[int], shape: Sequence[int], name: str = "") -> V:
        """The block of this shape that starts at `begins`."""
        if tuple(shape) == self.tensor(x).shape:
            return x
        ends = [begin + size for begin, size in zip(begins, shape, strict=True)]
        return self.op("slice_static", x, begins=begins, ends=ends, step=[1] * len(ends), name=name)

    def concat(self, parts: Sequence[V], dim: int, name: str = "") -> V:
        return parts[0] if len(parts) == 1 else self.op("concat", *parts, dim=dim, name=name)

    def cast(self, x: V, dtype: str, name: str = "") -> V:
        same = dtype == self.tensor(x).dtype
        return x if same else self.op("typecast", x, dtype=dtype, name=name)

    def to_layout(self, x: V, tiled: bool, name: str = "") -> V:
        same = tiled == self.tensor(x).tiled
        return x if same else self.op("to_layout", x, tiled=tiled, name=name)

    def move(self, x: V, placement: Placement, name: str = "") -> V:
        """To another memory, with the pages that it has."""
        tensor = self.tensor(x)
        old, new = tensor.placement, placement._replace(tiled=tensor.tiled)
        if old == new:
            return x
        kind = "to_device" if old.memory == HOST.memory else "to_memory_config"
        kind = "from_device" if new.memory == HOST.memory else kind
        return self.op(kind, x, result=tensor.at(new), name=name)

    def convert(self, x: V, dtype: str, placement: Placement, name: str = "") -> V:
        """To any data type and placement. Only tiles can hold block floats, or be cast."""
        if dtype != self.tensor(x).dtype:
            x = self.cast(self.to_layout(x, True, name), dtype, name)
        return self.move(self.to_layout(x, placement.tiled, name), placement, name)

    def full(
        self, shape: Sequence[int], value: float, dtype: str, tiled: bool = True, name: str = ""
    ) -> V:
        return self.op("full", shape=shape, fill_value=value, dtype=dtype, tiled=tiled, name=name)

    def constant(self, values: ArrayLike, dtype: str, tiled: bool = True, name: str = "") -> V:
        import numpy as np  # slow to load, and planning may not need it

        from xdsl_ttnn.ops.dense import dense

        result = Tensor(np.shape(values), dtype, dram(tiled))
        return self.op("constant", value=dense(values, dtype), result=result, name=name)


def _arrange(
    spec: type[Spec], positional: Sequence[V | None], named: dict[str, Any]
) -> tuple[list[V], dict[str, Shape]]:
    """The operands in their order, and the attribute that says which are there, if it is due."""
    rest, values, sizes = list(positional), list[V](), []
    for name, operand in spec.OPERANDS.items():
        if not operand.listed:
            sizes.append(int(operand.arity == "one"))
            continue
        count = len(rest) if operand.arity == "variadic" else 1
        given, rest = [value for value in rest[:count] if value is not None], rest[count:]
        if (keyword := named.get(name)) is not None:
            require(not given, f"is given its operand '{name}' twice")
            given = list(keyword) if operand.arity == "variadic" else [keyword]
        require(given or operand.arity != "one", f"needs its operand '{name}'")
        values += given
        sizes.append(len(given))
    require(not rest, "is given too many operands")
    return values, {SEGMENT_SIZES: tuple(sizes)} if spec.segmented else {}


def _attributes(spec: type[Spec], named: dict[str, Any], generation: int) -> dict[str, Any]:
    given = {k: v for k, v in named.items() if k not in spec.OPERANDS and v is not None}
    for key in given:
        known = key in spec.ATTRIBUTES and generation in spec.ATTRIBUTES[key].generations
        require(known, f"has no attribute '{key}' in syntax generation {generation}")
    for key, attribute in spec.ATTRIBUTES.items():
        due = generation in attribute.required and attribute.default is None
        require(key in given or not due, f"needs its attribute '{key}'")
    return {k: tuple(v) if isinstance(v, list | range) else v for k, v in given.items()}


def _results(
    op: Spec, given: Sequence[Tensor | Sequence[int]] | None, dtype: str | None, tiled: bool | None
) -> tuple[Tensor, ...]:
    if given is None:
        results = list(op.infer())
    else:
        require(len(given) == len(op.RESULTS), f"has {len(op.RESULTS)} results, not {len(given)}")
        results = [
            r if isinstance(r, Tensor) else op.form()._replace(shape=tuple(r)) for r in given
        ]
    if dtype is not None:
        results[0] = results[0]._replace(dtype=dtype)
    if tiled is not None:
        results[0] = results[0].at(results[0].placement._replace(tiled=tiled))
    return tuple(results)
