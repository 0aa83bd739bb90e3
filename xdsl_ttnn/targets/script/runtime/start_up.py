"""What a script does before it imports the library."""

from __future__ import annotations

import argparse
import importlib.util
import json
import os
import sys
from pathlib import Path
from typing import Any, NamedTuple

from xdsl_ttnn.opmodel.library.home import VERSION, home
from xdsl_ttnn.opmodel.library.worker.board import BOARDS, prepare

# Ethernet channels to the next chip in a row and from it, then the same in a column.
_CHANNELS = {"wormhole_b0": (0, 6, 8, 14), "blackhole": (4, 6, 8, 10)}
_LINKS = 2


class Machine(NamedTuple):
    """What the plan was made for."""

    arch: str
    rows: int
    columns: int
    l1_small: int
    mesh: tuple[int, int]
    ring: bool  # a collective needs the ends of the mesh's axes joined


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Performs a placement plan with ttnn.")
    add = parser.add_argument
    add("--dry-run", action="store_true", help="check every call on a mock device; compute nothing")
    add("--no-trace", action="store_true", help="call traced functions plainly, op by op")
    for flag, meaning in (
        ("--inputs", "weights and inputs, named arg0, arg1, ...; those it lacks are random"),
        ("--output", "save the results, named result0, result1, ..."),
        ("--save-ops", "save the arguments and every op's result, for ttnn-run --check-ops"),
    ):
        add(flag, type=os.path.abspath, metavar="FILE.npz", help=meaning)
    add("--seed", type=int, default=0, help="of the random arguments (default: 0)")
    add("--runs", type=int, default=1, help="how often to run the plan (default: 1)")
    options = parser.parse_args()
    if options.runs < 1 or options.seed < 0:
        parser.error("--runs must be positive, and --seed cannot be negative")
    if options.dry_run and options.output:
        parser.error("a dry run computes nothing to --output")
    if options.dry_run and options.save_ops:
        parser.error("a dry run computes nothing for --save-ops")
    if options.save_ops and options.save_ops in (options.inputs, options.output):
        parser.error("--save-ops would overwrite another file of this command")
    return options


def start(machine: Machine) -> argparse.Namespace:
    options = parse_options()
    if importlib.util.find_spec("ttnn") is None:
        sys.exit(f"error: this Python has no ttnn; the script was written for ttnn {VERSION}")
    if options.dry_run:
        if machine[:3] not in BOARDS:
            sys.exit("error: there is no mock device for {} with {}x{} cores".format(*machine))
        prepare(home() / "boards", *machine[:4])
        if machine.mesh != (1, 1):
            _mock_mesh(machine)
    return options


def _mock_mesh(machine: Machine) -> None:
    """Multiplies the mock chip, and cables each copy to its neighbours."""
    single = Path(os.environ["TT_METAL_MOCK_CLUSTER_DESC_PATH"])
    chip, board = json.loads(single.read_text()), BOARDS[machine[:3]]
    rows, columns = machine.mesh
    chips = range(rows * columns)
    cluster = {
        "arch": dict.fromkeys(chips, machine.arch),
        "boards": [
            [{"board_id": board.serial + i}, {"board_type": board.product}, {"chips": [i]}]
            for i in chips
        ],
        "chips": {i: [i % columns, i // columns, 0, 0] for i in chips} if chip["chips"] else {},
        "chips_with_mmio": [{i: i} for i in chips],
        "chip_unique_ids": {i: i + 1 for i in chips},
        "ethernet_connections": _cables(machine),
        "harvesting": dict.fromkeys(chips, chip["harvesting"]["0"]),
    }
    graph = f"""
        mesh_descriptors {{
            name: "M0" arch: {machine.arch.upper()}
            device_topology {{ dims: [{rows}, {columns}] }}
            host_topology {{ dims: [1, 1] }} channels {{ count: {_LINKS} policy: RELAXED }}
        }}
        top_level_instance {{ mesh {{ mesh_descriptor: "M0" mesh_id: 0 }} }}"""
    stem = f"mesh-{rows}x{columns}"
    for variable, name, text in (
        ("TT_METAL_MOCK_CLUSTER_DESC_PATH", f"{stem}.yaml", json.dumps(cluster)),
        ("TT_MESH_GRAPH_DESC_PATH", f"{stem}.textproto", graph),
    ):
        draft = single.with_name(f"{name}.{os.getpid()}")  # another run may be reading the file
        draft.write_text(text)
        os.environ[variable] = str(draft.replace(single.with_name(name)))


def _cables(machine: Machine) -> list[Any]:
    (rows, columns), (east, west, south, north) = machine.mesh, _CHANNELS[machine.arch]
    ends = []
    for chip in range(rows * columns):
        if (chip + 1) % columns:
            ends.append(((chip, east), (chip + 1, west)))
        if chip + columns < rows * columns:
            ends.append(((chip, south), (chip + columns, north)))
    return [
        [{"chip": chip, "chan": channel + link} for chip, channel in pair]
        for pair in ends
        for link in range(_LINKS)
    ]
