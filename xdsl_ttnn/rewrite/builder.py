"""Builds a TTNN module from Python, with every tensor in DRAM."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count, zip_longest
from typing import Any, NamedTuple

from xdsl.utils.exceptions import VerifyException

from xdsl_ttnn.dialects.generation import NEWEST, Syntax
from xdsl_ttnn.dialects.plain import memory_config
from xdsl_ttnn.dialects.provenance import location_name
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.program import DEALLOCATE, Origin, Program, Step
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.placement import HOST, dram
from xdsl_ttnn.hardware.tensor import TILE_BYTES, Shape, Tensor
from xdsl_ttnn.rewrite.emit import LOAD_CACHED, emit_module
from xdsl_ttnn.rewrite.scope import chip_named
from xdsl_ttnn.rewrite.writer import pages_of
from xdsl_ttnn.syntax import Document


class Value(NamedTuple):
    """A tensor of the function that is being built."""

    number: int
    tensor: Tensor
    image: Shape | None = None  # batch, height and width, if its rows are an image's pixels

    @property
    def shape(self) -> Shape:
        return self.tensor.shape


class Builder:
    """Builds the function `main`. A `name` becomes the op's location, which overrides match."""

    def __init__(self, arch: str = "wormhole_b0", *, syntax: int = NEWEST) -> None:
        self._chip, self._syntax = chip_named(arch), Syntax.numbered(syntax)
        self._numbers = count()
        self._arguments: dict[Value, str] = {}
        self._parameters: set[int] = set()
        self._const_evals: list[Program] = []
        self._cached: list[Step] = []
        self._steps: list[Step] = []

    def input(
        self, shape: Sequence[int], dtype: str = "bf16", *, tiled: bool = True, name: str = ""
    ) -> Value:
        return self._argument(_tensor(shape, dtype, tiled), name)

    def parameter(
        self, shape: Sequence[int], dtype: str = "bf16", *, tiled: bool = True, name: str = ""
    ) -> Value:
        """An argument that is the same for every inference, such as a weight."""
        value = self.input(shape, dtype, tiled=tiled, name=name)
        self._parameters.add(value.number)
        return value

    def op(
        self,
        kind: str,
        operands: Sequence[Value],
        result: Sequence[int] | Tensor,
        /,
        *,
        name: str = "",
        **attrs: Any,
    ) -> Value:
        """Any op with one result, such as `add` for `ttnn.add`, with attributes as plain data.

        A result that is given as a shape has the first operand's data type and page layout.
        """
        return self.multi_op(kind, operands, [result], name=name, **attrs)[0]

    def multi_op(
        self,
        kind: str,
        operands: Sequence[Value],
        results: Sequence[Sequence[int] | Tensor],
        /,
        *,
        name: str = "",
        **attrs: Any,
    ) -> tuple[Value, ...]:
        """As `op`, with any number of results."""
        like = operands[0].tensor if operands else Tensor((), "bf16")
        tensors = [
            r if isinstance(r, Tensor) else _tensor(r, like.dtype, like.tiled) for r in results
        ]
        values = tuple(Value(next(self._numbers), tensor) for tensor in tensors)
        plain = {key: tuple(v) if isinstance(v, list) else v for key, v in attrs.items()}
        self._steps.append(_step(kind, operands, values, name, **plain))
        return values

    def elementwise(self, kind: str, *operands: Value, name: str = "", **attrs: Any) -> Value:
        """`relu`, `add`, `where` and the like. The operands broadcast."""
        shape = _broadcast(*(operand.shape for operand in operands))
        image = next((o.image for o in operands if o.shape == shape and o.image), None)
        return self.op(kind, operands, shape, name=name, **attrs)._replace(image=image)

    def matmul(self, a: Value, b: Value, bias: Value | None = None, *, name: str = "") -> Value:
        """With a bias, this is `ttnn.linear`."""
        if min(len(a.shape), len(b.shape)) < 2:
            raise TTNNError("matmul needs operands of rank 2 or more")
        shape = (*_broadcast(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1])
        kind, operands = ("matmul", [a, b]) if bias is None else ("linear", [a, b, bias])
        return self.op(kind, operands, shape, name=name, transpose_a=False, transpose_b=False)

    def reshape(self, x: Value, shape: Sequence[int], *, name: str = "") -> Value:
        return self.op("reshape", [x], shape, name=name, shape=tuple(shape))

    def permute(self, x: Value, permutation: Sequence[int], *, name: str = "") -> Value:
        shape = [x.shape[_axis(x, dim)] for dim in permutation]
        return self.op("permute", [x], shape, name=name, permutation=tuple(permutation))

    def concat(self, operands: Sequence[Value], dim: int, *, name: str = "") -> Value:
        first = operands[0]
        axis, shape = _axis(first, dim), list(first.shape)
        shape[axis] = sum(operand.shape[_axis(operand, dim)] for operand in operands)
        joined = self.op("concat", operands, shape, name=name, dim=axis)
        return joined._replace(image=first.image if axis == len(shape) - 1 else None)

    def reduce(self, kind: str, x: Value, dim: int, *, name: str = "") -> Value:
        """`sum`, `mean`, `max` or `min`. The dimension stays, with size 1."""
        axis = _axis(x, dim)
        shape = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
        return self.op(kind, [x], shape, name=name, dim_arg=(axis,), keep_dim=True)

    def softmax(self, x: Value, dim: int = -1, *, name: str = "") -> Value:
        return self.op("softmax", [x], x.shape, name=name, dimension=_axis(x, dim))

    def rms_norm(self, x: Value, weight: Value, epsilon: float = 1e-6, *, name: str = "") -> Value:
        return self.op("rms_norm", [x, weight], x.shape, name=name, epsilon=epsilon)

    def to_layout(self, x: Value, *, tiled: bool, name: str = "") -> Value:
        result = _tensor(x.shape, x.tensor.dtype, tiled)
        return self.op("to_layout", [x], result, name=name)._replace(image=x.image)

    def flatten_image(self, x: Value, *, name: str = "") -> Value:
        """From NHWC to 1 x 1 x NHW x C, the form that convolutions and pools take and give."""
        if len(x.shape) != 4:
            raise TTNNError("an image has the shape batch x height x width x channels")
        flat = self.reshape(x, _flat(x.shape[:3], x.shape[3]), name=name)
        return flat._replace(image=x.shape[:3])

    def conv2d(
        self,
        x: Value,
        channels: int,
        kernel: int,
        *,
        stride: int = 1,
        padding: int = 0,
        activation: str | None = None,
        name: str = "",
        **config: Any,
    ) -> Value:
        """Adds the weight and the bias as parameters. `config` holds `conv2d_config` fields."""
        window, image = _window(x, kernel, stride, padding)
        fused = activation and Record("unary_with_param", op_type=activation)
        dtype = x.tensor.dtype
        attrs = window | {
            "padding": (padding,) * 4,
            "in_channels": x.shape[-1],
            "out_channels": channels,
            "groups": 1,
            "conv2d_config": Record(
                "conv2d_config", weights_dtype=dtype, activation=fused, **config
            ),
            "conv2d_slice_config": Record(
                "conv2d_slice_config", slice_type="l1_full", num_slices=0
            ),
        }
        weights = self._prepared(x, attrs, name)
        result = _tensor(_flat(image, channels), dtype, tiled=True)
        return self.op("conv2d", [x, *weights], result, name=name, **attrs)._replace(image=image)

    def max_pool2d(
        self, x: Value, kernel: int, *, stride: int = 1, padding: int = 0, name: str = ""
    ) -> Value:
        """The result is row-major, as the library returns it."""
        window, image = _window(x, kernel, stride, padding)
        attrs = window | {"channels": x.shape[-1], "ceil_mode": False}
        result = _tensor(_flat(image, x.shape[-1]), x.tensor.dtype, tiled=False)
        return self.op("max_pool2d", [x], result, name=name, **attrs)._replace(image=image)

    def finish(self, *results: Value) -> Document:
        """The verified module. Each tensor is deallocated after its last use."""
        module = emit_module([*self._const_evals, self._main(results)], self._chip, self._syntax)
        for op in module.walk():
            try:
                op.verify(verify_nested_ops=False)
            except VerifyException as error:
                raise TTNNError(f"{op.name} {location_name(op)!r}: {error}") from None
        return Document.of(module, self._syntax.generation)

    def _argument(self, tensor: Tensor, name: str) -> Value:
        value = Value(next(self._numbers), tensor)
        self._arguments[value] = name
        return value

    def _prepared(self, x: Value, attrs: dict[str, Any], name: str) -> list[Value]:
        """A const-eval function that lays a convolution's weight and bias out, and its results."""
        outputs, inputs, dtype = attrs["out_channels"], attrs["in_channels"], x.tensor.dtype
        height, width = attrs["kernel_size"]
        raw = {"weight": (outputs, inputs, height, width), "bias": (1, 1, 1, outputs)}
        sources = [
            self._argument(Tensor(shape, dtype, HOST), name and f"{name}.{role}")
            for role, shape in raw.items()
        ]
        self._parameters.update(source.number for source in sources)
        shapes = (1, 1, inputs * height * width, outputs), raw["bias"]
        weight, bias = (Tensor(shape, dtype) for shape in shapes)
        attrs = attrs | {
            "input_memory_config": memory_config(x.tensor, self._syntax, self._chip).data,
            "input_tensor_layout": pages_of(x.tensor),
            "input_dtype": dtype,
            "output_dtype": dtype,
        }
        weight_attrs = Record(**attrs, has_bias=True, weights_format="OIHW")
        raw_weight, raw_bias = (source.tensor for source in sources)
        steps = (
            Step(
                Call("prepare_conv2d_weights", weight_attrs, (raw_weight,), (weight,)), (0,), (2,)
            ),
            Step(Call("prepare_conv2d_bias", Record(**attrs), (raw_bias,), (bias,)), (1,), (3,)),
        )
        callee = f"main_const_eval_{len(self._const_evals)}"
        self._const_evals.append(Program(callee, (raw_weight, raw_bias), steps, (2, 3)))
        results = [Value(next(self._numbers), tensor) for tensor in (weight, bias)]
        self._cached.append(_step(LOAD_CACHED, sources, results, "", callee=callee))
        return results

    def _main(self, results: Sequence[Value]) -> Program:
        """Numbers the arguments first, as programs have them."""
        steps = [*self._cached, *_with_deallocations(self._steps, {r.number for r in results})]
        order = [*(a.number for a in self._arguments), *(n for s in steps for n in s.results)]
        new = {number: index for index, number in enumerate(order)}

        def renumbered(numbers: Sequence[int]) -> tuple[int, ...]:
            return tuple(new[number] for number in numbers)

        return Program(
            "main",
            tuple(argument.tensor for argument in self._arguments),
            tuple(
                s._replace(operands=renumbered(s.operands), results=renumbered(s.results))
                for s in steps
            ),
            renumbered([result.number for result in results]),
            frozenset(new[number] for number in self._parameters),
            value_names=dict(enumerate(self._arguments.values())),
        )


def _step(
    kind: str, operands: Sequence[Value], results: Sequence[Value], name: str, /, **attrs: Any
) -> Step:
    tensors = (tuple(value.tensor for value in side) for side in (operands, results))
    reads, writes = (tuple(value.number for value in side) for side in (operands, results))
    return Step(Call(kind, Record(**attrs), *tensors), reads, writes, Origin(-1, name=name))


def _with_deallocations(steps: Sequence[Step], returned: set[int]) -> list[Step]:
    made = {n: t for s in steps for n, t in zip(s.results, s.call.results, strict=True)}
    last = {n: index for index, s in enumerate(steps) for n in (*s.operands, *s.results)}
    result = []
    for index, step in enumerate(steps):
        result.append(step)
        for number in dict.fromkeys((*step.operands, *step.results)):
            if last[number] == index and number in made and number not in returned:
                free = Call(DEALLOCATE, Record(force=False), (made[number],), ())
                result.append(Step(free, (number,), ()))
    return result


def _tensor(shape: Sequence[int], dtype: str, tiled: bool) -> Tensor:
    if dtype not in TILE_BYTES:
        raise TTNNError(f"unknown data type '{dtype}'; choose from {', '.join(TILE_BYTES)}")
    if min(shape, default=1) < 1:
        raise TTNNError(f"the shape {tuple(shape)} has a dimension below 1")
    return Tensor(tuple(shape), dtype, dram(tiled))


def _axis(x: Value, dim: int) -> int:
    if not -len(x.shape) <= dim < len(x.shape):
        raise TTNNError(f"dimension {dim} is outside rank {len(x.shape)}")
    return dim % len(x.shape)


def _broadcast(*shapes: Shape) -> Shape:
    """The verifier refuses sizes that don't broadcast."""
    return tuple(map(max, zip_longest(*map(reversed, shapes), fillvalue=1)))[::-1]


def _flat(image: Shape, channels: int) -> Shape:
    batch, height, width = image
    return 1, 1, batch * height * width, channels


def _window(x: Value, kernel: int, stride: int, padding: int) -> tuple[dict[str, Any], Shape]:
    """The attributes of a square window that slides over an image, and the image that results."""
    if x.image is None:
        raise TTNNError("convolutions and pools take an image: pass it through flatten_image")
    batch, height, width = x.image
    attrs = {
        "batch_size": batch,
        "input_height": height,
        "input_width": width,
        "kernel_size": (kernel, kernel),
        "stride": (stride, stride),
        "padding": (padding, padding),
        "dilation": (1, 1),
    }
    return attrs, (
        batch,
        *((size + 2 * padding - kernel) // stride + 1 for size in (height, width)),
    )
