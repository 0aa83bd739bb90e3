"""Runs one call on the mock device with dispatch off, while the library records a graph."""

from __future__ import annotations

import importlib.metadata
import re
from typing import Any

from .binding import ttnn
from .calls import CALLS
from .graph import Timeline
from .request import Request
from .tensors import Spec, spec_of

_graph = ttnn._ttnn.graph  # ttnn.graph would import torch
_REASON_LENGTH = 300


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
        attrs: dict[str, Any],
        operands: list[list[Any]],
        results: list[list[Any]],
        room: int | None,
    ) -> dict[str, Any]:
        if kind not in CALLS:
            return {"unknown": f"the ttnn back end cannot call {kind}"}
        specs = [Spec(*operand) for operand in operands], [Spec(*result) for result in results]
        ballast = self._ballast(room)
        try:
            return self._capture(kind, Request(self._device, attrs, *specs))
        except (KeyError, AttributeError) as error:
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

    def _capture(self, kind: str, request: Request) -> dict[str, Any]:
        _graph.begin_graph_capture(_graph.RunMode.NO_DISPATCH)
        try:
            request.allocate_operands()
            _mark()
            made = CALLS[kind](request)
            results = list(made if isinstance(made, (list, tuple)) else [made])
            del results[len(request.results) :]
            specs = [spec_of(result) for result in results]
            for result in results:  # freeing a result shows which buffer it lives in
                _mark()
                ttnn.deallocate(result)
            _mark()
        finally:
            nodes = _graph.end_graph_capture()
        return {"results": specs, **Timeline(nodes, request.operands).summary(specs)}


def _mark() -> None:
    _graph.track_function_start(Timeline.MARK)
    _graph.track_function_end()


def _reason(error: Exception) -> str:
    """The library's complaint on one line, with the source file's name but not its path."""
    text = str(error).split("backtrace:")[0].replace("info:", "")
    text = re.sub(r"^TT_[A-Z]+ @ (\S*/)?", "", text)
    return " ".join(text.split())[:_REASON_LENGTH]
