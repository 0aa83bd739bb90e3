"""Which of tt-mlir's changes of syntax a module shows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from xdsl.ir import Attribute, Operation

from xdsl_ttnn.dialects.attribute import VerbatimAttr
from xdsl_ttnn.dialects.ttcore import CPUModuleBase, DeviceOpBase
from xdsl_ttnn.dialects.ttcore.attributes import ShardTypeAttr
from xdsl_ttnn.dialects.ttnn import ToLayoutOp, ToMemoryConfigOp, ToTensorSpecOp, TypecastOp
from xdsl_ttnn.dialects.ttnn.base import TTNNOp
from xdsl_ttnn.dialects.ttnn.configs import Conv2dConfigAttr
from xdsl_ttnn.dialects.ttnn.layout import MemoryConfigAttr
from xdsl_ttnn.dialects.ttnn.tensors import layout_of
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.ops.attributes import NEWEST


@dataclass(frozen=True)
class Syntax:
    """The defaults are the newest syntax."""

    namespace: str = "ttcore"  # `tt` in the first generation
    named_grid_maps: bool = True  # `virt_to_physical_map = ...`, from the third
    # The changes from the third generation to the fourth, in the order that they were made.
    core_ranges: bool = True  # a layout lists its cores, and its grid has no maps
    memory_config_on_ops: bool = False
    dtype_on_ops: bool = False
    layout_on_ops: bool = False
    # Smaller changes, which mark no generation.
    dram_grid: bool = True  # the device has a `dramGrid`
    bare_shard_spec: bool = False  # a memory config holds `<<HxW>>`, even if it is interleaved
    activation_strings: bool = False  # a conv2d config names its activation in quotes

    @staticmethod
    def numbered(generation: int) -> Syntax:
        if generation not in range(1, NEWEST + 1):
            raise TTNNError(f"unknown syntax generation {generation}: choose 1 to {NEWEST}")
        old = generation < NEWEST
        return Syntax(
            namespace="tt" if generation == 1 else "ttcore",
            named_grid_maps=generation >= 3,
            core_ranges=not old,
            memory_config_on_ops=old,
            dtype_on_ops=old,
            layout_on_ops=old,
            dram_grid=not old,
            bare_shard_spec=generation == 1,
            activation_strings=generation == 1,
        )

    @property
    def generation(self) -> int:
        if self.namespace == "tt":
            return 1
        if not self.named_grid_maps:
            return 2
        return 4 if self.core_ranges else 3

    @property
    def attribute_generation(self) -> int:
        """The generation whose attribute types hold. Integers got signs after `layout` went."""
        return min(self.generation, 3) if self.layout_on_ops else self.generation


# The changes in the order that tt-mlir made them, each with its value afterwards.
_HISTORY = {
    "ttcore": True,
    "named_grid_maps": True,
    "core_ranges": True,
    "memory_config_on_ops": False,
    "dtype_on_ops": False,
    "layout_on_ops": False,
}
_Clue = tuple[str, bool]


def syntax_of(module: Operation, default: int | None = None) -> Syntax:
    """Follows the module. Where it doesn't tell, generation `default` decides, or the newest."""
    shown: dict[str, bool] = {}
    for feature, value in _clues(module):
        shown.setdefault(feature, value)
    if shown.get("dram_grid") is False:
        _follow_old_device(shown)
    made = [shown[name] == after if name in shown else None for name, after in _HISTORY.items()]
    base = _generation(made, default or NEWEST)
    if base.generation >= 3:
        base = replace(base, **_last_changes(made, base))  # type: ignore[arg-type]
    return replace(
        base,
        dram_grid=shown.get("dram_grid", base.core_ranges),
        bare_shard_spec=shown.get("bare_shard_spec", base.bare_shard_spec),
        activation_strings=shown.get("activation_strings", base.activation_strings),
    )


def _follow_old_device(shown: dict[str, bool]) -> None:
    """Adds what a device with no `dramGrid` tells: it is older than the fourth generation.

    Only then does a `dtype` or the like tell on any op, as the newest tt-mlir drops a leftover one.
    """
    features = [feature for _, feature in _CARRIERS.values()]
    if all(shown.get(feature, True) for feature in features):
        shown.setdefault("core_ranges", False)
    for feature in features:
        if shown.get(_LEFTOVER + feature):
            shown.setdefault(feature, True)


def _generation(made: list[bool | None], default: int) -> Syntax:
    """The generation nearest to the default that agrees with the changes shown."""
    Syntax.numbered(default)
    renamed, named_maps, *last = made
    if renamed is False:
        return Syntax.numbered(1)
    if named_maps is False:
        return Syntax.numbered(2 if renamed or default > 1 else 1)
    if True in last:
        return Syntax.numbered(NEWEST)
    lowest = 3 if named_maps else 2 if renamed else 1
    return Syntax.numbered(min(max(default, lowest), 3 if False in last else NEWEST))


def _last_changes(made: list[bool | None], base: Syntax) -> dict[str, bool]:
    """A change that the module doesn't show was made if a later one was, and else not."""
    names, last = list(_HISTORY)[2:], made[2:]
    features = {}
    for index, (name, done) in enumerate(zip(names, last, strict=True)):
        if done is None:
            done = True in last[index:] or (False not in last and base.generation == NEWEST)
        features[name] = _HISTORY[name] == done
    return features


def _clues(module: Operation) -> Iterator[_Clue]:
    seen: set[int] = set()
    kinds: set[tuple[object, ...]] = set()
    pending = [module]
    while pending:
        op = pending.pop()
        if (kind := (type(op), *op.properties)) not in kinds:
            kinds.add(kind)
            yield from _op_clues(op)
        attributes = [*op.properties.values(), *op.attributes.values()]
        attributes += [result.type for result in op.results]
        if op.regions and not isinstance(op, CPUModuleBase):
            for block in (block for region in op.regions for block in region.blocks):
                attributes += block.arg_types
                pending += reversed(list(block.ops))
        for attribute in attributes:
            if id(attribute) not in seen:
                seen.add(id(attribute))
                yield from _attribute_clues(attribute)


# The ops that had to carry each attribute for as long as it existed.
_CARRIERS: dict[type[Operation], tuple[str, str]] = {
    ToMemoryConfigOp: ("memory_config", "memory_config_on_ops"),
    TypecastOp: ("dtype", "dtype_on_ops"),
    ToLayoutOp: ("layout", "layout_on_ops"),
}
_LEFTOVER = "leftover "  # marks the clue that any other op has such an attribute
_IDENTITY = ShardTypeAttr("identity")  # removed a few days before `dtype` was


def _op_clues(op: Operation) -> list[_Clue]:
    if isinstance(op, TTNNOp):
        stated = (name for key, name in _CARRIERS.values() if key in op.properties)
        clues = [(_LEFTOVER + name, True) for name in stated]
        if carried := _CARRIERS.get(type(op)):
            clues.append((carried[1], carried[0] in op.properties))
        return [("layout_on_ops", False)] if type(op) is ToTensorSpecOp else clues
    if isinstance(op, DeviceOpBase):
        device = op.device_attr.data
        grid = device.field("workerGrid")
        clues = [("dram_grid", bool(device.field("dramGrid")))]
        return (
            [*clues, ("named_grid_maps", "virt_to_physical_map" in grid)] if "->" in grid else clues
        )
    return []


def _attribute_clues(attribute: Attribute) -> Iterator[_Clue]:
    dialect = attribute.name.partition(".")[0]
    if dialect in ("tt", "ttcore") and not isinstance(attribute, VerbatimAttr):
        yield "ttcore", dialect == "ttcore"
        if attribute == _IDENTITY:
            yield "dtype_on_ops", True
    elif (layout := layout_of(attribute)) is not None:
        if layout.tiled:
            yield "ttcore", layout.namespace == "ttcore"
        if layout.grid_maps:
            yield "named_grid_maps", "virt_to_physical_map" in layout.grid_maps
        if layout.grid_maps or layout.core_ranges is not None:
            yield "core_ranges", layout.core_ranges is not None
    elif isinstance(attribute, MemoryConfigAttr):
        spec = attribute.data.get("shard_spec")
        yield "bare_shard_spec", spec is not None and "cores" not in spec
    elif isinstance(attribute, Conv2dConfigAttr) and "activation" in attribute.data:
        yield "activation_strings", isinstance(attribute.data["activation"], str)
