"""Gives plain xdsl-opt the dialects and the passes. Each loads only when it is asked for."""

from __future__ import annotations

from functools import partial
from importlib import import_module
from typing import Any

from xdsl.universe import Universe


def _load(module: str, name: str) -> Any:
    return getattr(import_module(f"xdsl_ttnn.{module}"), name)


UNIVERSE = Universe(
    all_dialects={
        "tt": partial(_load, "dialects", "TT"),
        "ttcore": partial(_load, "dialects", "TTCore"),
        "ttmesh": partial(_load, "dialects", "TTMesh"),
        "ttnn": partial(_load, "dialects", "TTNN"),
    },
    all_passes={
        "ttir-to-ttnn": partial(_load, "transforms.lowering", "LoweringPass"),
        "ttnn-check-memory": partial(_load, "transforms.placement", "CheckMemoryPass"),
        "ttnn-compile": partial(_load, "transforms.compilation", "CompilePass"),
        "ttnn-optimizer": partial(_load, "transforms.placement", "OptimizerPass"),
        "ttnn-partition": partial(_load, "transforms.partition", "PartitionPass"),
        "ttnn-precision": partial(_load, "transforms.precision", "PrecisionPass"),
        "ttnn-retarget": partial(_load, "transforms.retargeting", "RetargetPass"),
        "ttnn-simplify": partial(_load, "transforms.simplify", "SimplifyPass"),
        "ttnn-strip-placement": partial(_load, "transforms.placement", "StripPlacementPass"),
        "ttnn-trace": partial(_load, "transforms.tracing", "TracePass"),
    },
)
