"""Opens the device, makes the arguments, runs the plan and saves its results."""

from __future__ import annotations

import argparse
import linecache
import math
import os
import re
import sys
import time
import traceback
import zipfile
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from xdsl_ttnn.opmodel.library.worker.binding import ttnn
from xdsl_ttnn.sim.naming import argument_keys
from xdsl_ttnn.sim.rounding import INTEGERS, Array, rounded
from xdsl_ttnn.sim.saved_ops import FINISHED
from xdsl_ttnn.sim.seeding import Need, seeded
from xdsl_ttnn.targets.script.runtime.blanks import LARGE, Blank, admit_blanks
from xdsl_ttnn.targets.script.runtime.meshes import Extent
from xdsl_ttnn.targets.script.runtime.saving import save_entry, start_saving
from xdsl_ttnn.targets.script.runtime.start_up import Machine
from xdsl_ttnn.targets.script.runtime.tensors import (
    Checks,
    dtype_name,
    from_numpy,
    placed,
    to_numpy,
)
from xdsl_ttnn.targets.script.runtime.traces import Traces, in_dram, start_tracing

_PLAN_FUNCTION = re.compile(r"forward|\w+_\d+")


class Argument(NamedTuple):
    name: str
    extent: Extent
    dtype: Any
    layout: Any
    memory: Any = None  # None for the host
    need: Need = Need()  # of its random values
    weight: bool = False  # it is placed once, not for every run
    known_as: str = ""  # its `ttir.name`, by which a file may give it too


def read_inputs(path: str | None, arguments: Sequence[Argument]) -> dict[int, Callable[[], Array]]:
    """By the argument's index. An array is read when it is asked for."""
    if path is None:
        return {}
    if not zipfile.is_zipfile(path):
        raise ValueError(f"cannot read {path} as an .npz file")
    given: Mapping[str, Array] = np.load(path, allow_pickle=False)
    try:
        keys = argument_keys(set(given), [argument.known_as for argument in arguments])
    except KeyError as key:
        raise ValueError(f"{path} holds {key}, which is not the name of an argument") from None
    print(f"{len(keys)} of {len(arguments)} arguments are in the file; any others are random")
    return {index: partial(given.__getitem__, key) for index, key in keys.items()}


def accepted(argument: Argument, values: Array) -> Array:
    dtype, shape = dtype_name(argument.dtype), argument.extent.shape
    if not np.can_cast(values.dtype, np.float64):
        raise ValueError(f"{argument.name} holds {values.dtype}, not real numbers")
    if values.shape != shape:
        raise ValueError(f"{argument.name} has the shape {values.shape}, but must have {shape}")
    if dtype in INTEGERS and not np.array_equal(rounded(values, dtype), values):
        raise ValueError(f"{argument.name} holds values that its type {dtype} cannot")
    return values


def make_argument(
    device: Any,
    argument: Argument,
    index: int,
    given: Mapping[int, Callable[[], Array]],
    options: argparse.Namespace,
) -> Any:
    """A tensor on the host, whatever memory the argument has."""
    name, extent, dtype, layout, _, need, *_ = argument
    values = accepted(argument, given[index]()) if index in given else None
    if options.dry_run and math.prod(extent.shape) > LARGE:
        return Blank(extent.piece or extent.shape, dtype, layout)
    if values is None:
        values = seeded(extent.shape, dtype_name(dtype), need, options.seed, index)
    save_entry(name, lambda: values)
    return placed(device, [from_numpy(p, dtype, layout) for p in extent.split(values)], None)


def open_device(machine: Machine, mock: bool) -> Any:
    if machine.mesh != (1, 1):
        fabrics = ttnn.FabricConfig
        # The mock's axes have no joined ends, so there a ring is routed back across the mesh.
        ring = fabrics.FABRIC_2D if mock else fabrics.FABRIC_1D_RING
        ttnn.set_fabric_config(ring if machine.ring else fabrics.FABRIC_1D)
    return ttnn.open_mesh_device(ttnn.MeshShape(*machine.mesh), l1_small_size=machine.l1_small)


def check_device(device: Any, machine: Machine) -> None:
    grid = device.compute_with_storage_grid_size()
    found = device.arch().name.lower(), grid.y, grid.x
    if found != machine[:3]:
        chips = ("{} with {}x{} cores".format(*chip) for chip in (machine, found))
        raise ValueError("the plan is for {}, but the device is {}".format(*chips))


def run(
    options: argparse.Namespace,
    device: Any,
    forward: Callable[..., Any],
    arguments: Sequence[Argument],
) -> list[Any]:
    """The results of the last run."""
    given = read_inputs(options.inputs, arguments)
    start_saving(options.save_ops)
    tensors: dict[int, Any] = {}
    results: list[Any] = []
    for number in range(1, options.runs + 1):
        results.clear()  # the plan starts with L1 empty but for its arguments
        # A captured trace holds addresses, and may write over anything that is allocated later.
        held = {i for i, tensor in tensors.items() if Traces.captured and in_dram(tensor)}
        tensors = {i: tensor for i, tensor in tensors.items() if arguments[i].weight or i in held}
        for index, argument in enumerate(arguments):
            if index not in tensors:
                made = make_argument(device, argument, index, given, options)
                tensors[index] = placed(device, [made], argument.memory)
            elif not argument.weight:
                made = make_argument(device, argument, index, given, options)
                ttnn.copy_host_to_device_tensor(made, tensors[index])
        began = time.perf_counter()
        results = forward(device, *(tensors[index] for index in range(len(arguments))))
        Checks.enabled = False
        if not options.dry_run:
            ttnn.synchronize_device(device)
            save_entry(FINISHED, lambda: np.array(True))
            print(f"run {number}: {(time.perf_counter() - began) * 1e3:,.2f} ms")
    return results


def save_results(path: str, tensors: Sequence[Any], extents: Sequence[Extent]) -> None:
    arrays = [extent.join(to_numpy(t)) for t, extent in zip(tensors, extents, strict=True)]
    named: dict[str, Any] = {f"result{index}": values for index, values in enumerate(arrays)}
    with open(path, "wb") as stream:
        np.savez(stream, **named)


def report_failure(error: Exception, forward: Callable[..., Any]) -> None:
    """Names the innermost op of the plan that was under way, by the comment above it."""
    script, place, op = forward.__code__.co_filename, "", ""
    frames = traceback.extract_tb(error.__traceback__)
    planned = (f for f in frames if f.filename == script and _PLAN_FUNCTION.fullmatch(f.name))
    if lines := [frame.lineno or 0 for frame in planned]:
        above = (linecache.getline(script, line).strip() for line in range(lines[-1], 0, -1))
        place, op = f"{script}:{lines[-1]}: ", next(t[2:] + ": " for t in above if t[:1] == "#")
    reason = " ".join(str(error).split("backtrace:")[0].split()) or type(error).__name__
    print(f"{place}error: {op}{reason}", file=sys.stderr)


def main(
    options: argparse.Namespace,
    machine: Machine,
    forward: Callable[..., Any],
    arguments: Sequence[Argument],
    results: Sequence[Extent],
) -> None:
    device, status = None, 0
    try:
        device = open_device(machine, options.dry_run)
        check_device(device, machine)
        if options.dry_run:
            device.disable_and_clear_program_cache()  # a cached program skips validation
            admit_blanks(device)
            graph = ttnn._ttnn.graph  # ttnn.graph would import torch
            graph.begin_graph_capture(graph.RunMode.NO_DISPATCH)
        start_tracing(options)
        tensors = run(options, device, forward, arguments)
        if options.dry_run:
            print(f"dry run passed: every call accepted, {Checks.passed} results as planned")
        elif options.output:
            save_results(options.output, tensors, results)
    except Exception as error:
        report_failure(error, forward)
        status = 1
    if options.dry_run:
        sys.stdout.flush()
        os._exit(status)  # closing a mock device takes long and achieves nothing
    if device is not None:
        ttnn.close_mesh_device(device)
    sys.exit(status)
