"""Runs one call on the mock device with dispatch off, while the library records a graph."""

from __future__ import annotations

import importlib.metadata
import re
from collections.abc import Sequence
from typing import Any

from .binding import ttnn
from .graph import Timeline
from .tensors import Spec, core_set, spec_of

_graph = ttnn._ttnn.graph  # ttnn.graph would import torch
_REASON_LENGTH = 300
# What a script defines for its calls. Neither a position that is read back nor a view has any
# bearing on memory.
_HELPERS = {
    "ttnn": ttnn,
    "core_set": core_set,
    "first_integer": lambda tensor: 0,
    "flattened": lambda pooled, shape: pooled,
}


class MockDevice:
    def __init__(self, l1_small: int) -> None:
        self.version = importlib.metadata.version("ttnn")
        self._device = ttnn.open_device(device_id=0, l1_small_size=l1_small)
        self._device.disable_and_clear_program_cache()  # a cached program skips validation
        view = ttnn.get_memory_view(self._device, ttnn.BufferType.L1)
        self._capacity = view.total_bytes_per_bank

    def dry_run(
        self,
        kind: str,
        operands: list[list[Any]],
        results: list[list[Any]],
        room: int | None,
        text: str = "",
        stand_ins: Sequence[list[Any]] = (),
        refusal: str = "",
    ) -> dict[str, Any]:
        """Runs `text`, which names the operands and then their stand-ins `arg0`, `arg1`, ..."""
        if refusal:
            return {"unknown": f"the ttnn back end cannot call {kind}: {refusal}"}
        ballast = self._ballast(room)
        try:
            tensors = ([Spec(*each) for each in side] for side in (operands, stand_ins))
            return self._capture(text, len(results), *tensors)
        except (KeyError, AttributeError, NameError) as error:
            return {"unknown": f"the ttnn back end cannot express this {kind}: {error}"}
        except (RuntimeError, TypeError, ValueError, IndexError) as error:
            return {"illegal": _reason(error)}
        finally:
            if ballast is not None:
                ttnn.deallocate(ballast)

    def _ballast(self, room: int | None) -> Any:
        """A real allocation that leaves `room` bytes. It takes its address on every core."""
        if room is None or room >= self._capacity:
            return None
        shape = 1, self._capacity - max(room, 0)
        spec = Spec(shape, "u8", "l1", False, "height_sharded", shape, [(0, 0, 0, 0)])
        return spec.allocate(self._device)

    def _capture(
        self, text: str, count: int, operands: list[Spec], stand_ins: list[Spec]
    ) -> dict[str, Any]:
        _graph.begin_graph_capture(_graph.RunMode.NO_DISPATCH)
        try:
            specs = [*operands, *stand_ins]
            names = {f"arg{n}": spec.allocate(self._device) for n, spec in enumerate(specs)}
            _mark()
            made = eval(text, _HELPERS | {"device": self._device}, names)
            results = list(made if isinstance(made, (list, tuple)) else [made])[:count]
            specs = [spec_of(result) for result in results]
            for result in results:  # freeing a result shows which buffer it lives in
                _mark()
                ttnn.deallocate(result)
            _mark()
        finally:
            nodes = _graph.end_graph_capture()
        return {"results": specs, **Timeline(nodes, operands).summary(specs)}


def _mark() -> None:
    _graph.track_function_start(Timeline.MARK)
    _graph.track_function_end()


def _reason(error: Exception) -> str:
    """The library's complaint on one line, with the source file's name but not its path."""
    text = str(error).split("backtrace:")[0].replace("info:", "")
    text = re.sub(r"^TT_[A-Z]+ @ (\S*/)?", "", text)
    return " ".join(text.split())[:_REASON_LENGTH]
