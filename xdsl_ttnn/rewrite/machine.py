"""Makes a module's system description and device say which chip it is for."""

from __future__ import annotations

from xdsl.ir import Operation

from xdsl_ttnn.dialects.generation import Syntax
from xdsl_ttnn.dialects.machine import chip_of, device_of, device_op, system_desc
from xdsl_ttnn.dialects.ttcore import SystemDescBase
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.rewrite.emit import name_the_chip
from xdsl_ttnn.rewrite.scope import Scope

_OF_THE_CHIP = "workerGrid", "dramGrid", "l1Map", "dramMap"  # a device's other fields: the mesh


def describe_chip(scope: Scope) -> None:
    """Gives a module with no system description its chip's, and a worker grid that agrees."""
    if chip_of(scope.module) is None:
        name_the_chip(scope)
        _fit_device(scope.module, scope.chip, scope.syntax)


def replace_chip(module: Operation, chip: Chip, syntax: Syntax) -> None:
    """Changes each chip of the system description, and keeps its hosts and links."""
    (mock,) = system_desc(chip, (1, 1), syntax).data.chips
    for op in module.walk():
        for name, old in op.attributes.items():
            if isinstance(old, SystemDescBase):
                chips = (mock,) * len(old.data.chips)
                op.attributes[name] = type(old)(old.data._replace(chips=chips))
    _fit_device(module, chip, syntax)


def _fit_device(module: Operation, chip: Chip, syntax: Syntax) -> None:
    if (device := device_of(module)) is None:
        return
    old, mock = device.device_attr.data, device_op(chip, (1, 1), syntax).device_attr.data
    fields = tuple(
        (key, mock.field(key) or text if key in _OF_THE_CHIP else text) for key, text in old.fields
    )
    device.device_attr = type(device.device_attr)(old._replace(grid=mock.grid, fields=fields))
