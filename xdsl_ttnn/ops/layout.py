"""Ops that move a tensor, change its pages or data type, or free it."""

from __future__ import annotations

from xdsl_ttnn.hardware.placement import HOST
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.ops.attributes import BOOL, defaulted, since, until
from xdsl_ttnn.ops.operands import device_operand
from xdsl_ttnn.ops.spec import OneInput, SameShape


class Conversion(SameShape):
    """The result's type says what changes. If nothing does, the library returns its operand."""

    may_alias = True

    def form(self) -> Tensor:
        return self.input if self.input.placement.memory == HOST.memory else super().form()


class ToMemoryConfig(Conversion, kind="to_memory_config"):
    repeats_type = ("memory_config",)


class ToLayout(Conversion, kind="to_layout"):
    device = device_operand(optional=True)
    repeats_type = ("layout",)


class ToTensorSpec(Conversion, kind="to_tensor_spec"):
    """Any combination of moves, in IR that was dumped before tt-mlir's optimizer."""

    generations = since(4)


class Typecast(Conversion, kind="typecast"):
    repeats_type = ("dtype",)


class ToDType(Conversion, kind="to_dtype"):
    generations = until(2)


class ToDevice(Conversion, kind="to_device"):
    device = device_operand()
    repeats_type = ("memory_config",)
    ordered = True

    def form(self) -> Tensor:
        return SameShape.form(self)


class FromDevice(Conversion, kind="from_device"):
    ordered = True

    def form(self) -> Tensor:
        return self.input.at(HOST._replace(tiled=self.input.tiled))


class Assign(SameShape, kind="assign"):
    """A copy in a buffer of its own."""

    generations = since(2)


class Deallocate(OneInput, kind="deallocate"):
    force = defaulted(BOOL, False)
    RESULTS = ()

    @property
    def freed(self) -> tuple[int, ...]:
        return (0,)
