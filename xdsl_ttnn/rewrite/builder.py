"""Builds a TTNN module from Python, with every tensor in DRAM."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from xdsl.utils.exceptions import VerifyException

from xdsl_ttnn.dialects.generation import Syntax
from xdsl_ttnn.dialects.plain import memory_config
from xdsl_ttnn.dialects.provenance import location_name
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.placement import HOST, dram
from xdsl_ttnn.hardware.tensor import TILE_BYTES, Shape, Tensor
from xdsl_ttnn.ops import Malformed, view
from xdsl_ttnn.ops.attributes import NEWEST
from xdsl_ttnn.ops.program import Handle, ProgramBuilder
from xdsl_ttnn.ops.shapes import broadcast
from xdsl_ttnn.ops.window import Axis
from xdsl_ttnn.rewrite.emit import emit_module
from xdsl_ttnn.rewrite.scope import chip_named
from xdsl_ttnn.rewrite.writer import pages_of
from xdsl_ttnn.syntax import Document


class ModuleBuilder(ProgramBuilder):
    """Builds a module whose entry is `main`."""

    def __init__(self, arch: str = "wormhole_b0", generation: int = NEWEST) -> None:
        super().__init__("main", generation)
        self.chip, self.syntax = chip_named(arch), Syntax.numbered(generation)

    def document(self, *results: Handle) -> Document:
        """The verified module. Each tensor is deallocated after its last use."""
        module = emit_module(self.finish(*results), self.chip, self.syntax)
        for op in module.walk():
            try:
                op.verify(verify_nested_ops=False)
            except VerifyException as error:
                raise TTNNError(f"{op.name} {location_name(op)!r}: {error}") from None
        return Document.of(module, self.generation)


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
        self._main = ModuleBuilder(arch, syntax)

    def input(
        self, shape: Sequence[int], dtype: str = "bf16", *, tiled: bool = True, name: str = ""
    ) -> Value:
        return Value(*self._main.argument(_tensor(shape, dtype, tiled), name))

    def parameter(
        self, shape: Sequence[int], dtype: str = "bf16", *, tiled: bool = True, name: str = ""
    ) -> Value:
        """An argument that is the same for every inference, such as a weight."""
        return Value(*self._main.argument(_tensor(shape, dtype, tiled), name, parameter=True))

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
        call = _call(kind, operands, attrs)._replace(results=tuple(tensors))
        return tuple(Value(*each) for each in self._main.emit(call, _handles(operands), name))

    def _inferred(self, kind: str, operands: Sequence[Value], name: str, /, **attrs: Any) -> Value:
        with _named(kind, name):
            (shape,) = view(_call(kind, operands, attrs)).shapes()
        return self.op(kind, operands, shape, name=name, **attrs)

    def elementwise(self, kind: str, *operands: Value, name: str = "", **attrs: Any) -> Value:
        """`relu`, `add`, `where` and the like. The operands broadcast."""
        with _named(kind, name):
            shape = broadcast(*(operand.shape for operand in operands))
        image = next((o.image for o in operands if o.shape == shape and o.image), None)
        return self.op(kind, operands, shape, name=name, **attrs)._replace(image=image)

    def matmul(self, a: Value, b: Value, bias: Value | None = None, *, name: str = "") -> Value:
        """With a bias, this is `ttnn.linear`."""
        if min(len(a.shape), len(b.shape)) < 2:
            raise TTNNError("matmul needs operands of rank 2 or more")
        kind, operands = ("matmul", [a, b]) if bias is None else ("linear", [a, b, bias])
        return self._inferred(kind, operands, name, transpose_a=False, transpose_b=False)

    def reshape(self, x: Value, shape: Sequence[int], *, name: str = "") -> Value:
        return self.op("reshape", [x], shape, name=name, shape=tuple(shape))

    def permute(self, x: Value, permutation: Sequence[int], *, name: str = "") -> Value:
        return self._inferred("permute", [x], name, permutation=tuple(permutation))

    def concat(self, operands: Sequence[Value], dim: int, *, name: str = "") -> Value:
        first = operands[0]
        axis = _axis(first, dim)
        joined = self._inferred("concat", operands, name, dim=axis)
        return joined._replace(image=first.image if axis == len(first.shape) - 1 else None)

    def reduce(self, kind: str, x: Value, dim: int, *, name: str = "") -> Value:
        """`sum`, `mean`, `max` or `min`. The dimension stays, with size 1."""
        return self._inferred(kind, [x], name, dim_arg=(_axis(x, dim),), keep_dim=True)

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
        attrs = self._existing("conv2d", attrs)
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
        return self._main.document(*_handles(results))

    def _prepared(self, x: Value, attrs: dict[str, Any], name: str) -> list[Value]:
        """A convolution's weight and bias, from a const-eval function that lays them out."""
        main, outputs, dtype = self._main, attrs["out_channels"], x.tensor.dtype
        shapes = (outputs, attrs["in_channels"], *attrs["kernel_size"]), (1, 1, 1, outputs)
        sources = [
            main.argument(Tensor(shape, dtype, HOST), name and f"{name}.{role}", parameter=True)
            for role, shape in zip(("weight", "bias"), shapes, strict=True)
        ]
        attrs = attrs | {
            "input_memory_config": memory_config(x.tensor, main.syntax, main.chip).data,
            "input_tensor_layout": pages_of(x.tensor),
            "input_dtype": dtype,
            "output_dtype": dtype,
        }

        attrs = self._existing("prepare_conv2d_weights", attrs)

        def prepare(b: ProgramBuilder, weight: Handle, *bias: Handle) -> list[Handle]:
            return [
                b.op(
                    "prepare_conv2d_weights", weight, **attrs, has_bias=True, weights_format="OIHW"
                ),
                *(b.op("prepare_conv2d_bias", each, **attrs) for each in bias),
            ]

        # Before there was an op to prepare it, the library took the bias from the host.
        count = 2 if main.has("prepare_conv2d_bias") else 1
        return [
            Value(*each) for each in (*main.const_eval(prepare, *sources[:count]), *sources[count:])
        ]

    def _existing(self, kind: str, attrs: dict[str, Any]) -> dict[str, Any]:
        """Leaves out the attributes that the op lacks in this generation of the syntax."""
        return {key: value for key, value in attrs.items() if self._main.has(kind, key)}


def _handles(values: Sequence[Value]) -> list[Handle]:
    return [Handle(value.number, value.tensor) for value in values]


def _call(kind: str, operands: Sequence[Value], attrs: dict[str, Any]) -> Call:
    plain = {key: tuple(v) if isinstance(v, list) else v for key, v in attrs.items()}
    return Call(kind, Record(**plain), tuple(value.tensor for value in operands), ())


@contextmanager
def _named(kind: str, name: str) -> Iterator[None]:
    try:
        yield
    except Malformed as error:
        raise TTNNError(f"ttnn.{kind} {name!r}: {error}") from None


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
    axes = (Axis(size, kernel, stride, 1, padding, padding) for size in (height, width))
    return attrs, (batch, *(axis.count() for axis in axes))
