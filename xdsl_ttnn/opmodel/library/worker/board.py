"""Sets the scene in which ttnn opens a mock chip.

Opening a device demands a kernel compiler and firmware built by it, though a dry run uses neither.
The library is therefore pointed at a tree of links into the wheel, in which a script stands in for
the compiler and the wheel's prebuilt firmware answers to whatever build key the board asks for.
"""

from __future__ import annotations

import fcntl
import hashlib
import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple


class Board(NamedTuple):
    product: str
    serial: int  # the library decodes the product from this too
    fused_off: int  # a bit for each disabled row (Wormhole) or column (Blackhole)


BOARDS = {
    ("wormhole_b0", 7, 8): Board("n300", 0x0100_0140_0000_0001, 0x41),
    ("wormhole_b0", 8, 8): Board("n150", 0x0100_0180_0000_0001, 0x40),
    ("wormhole_b0", 9, 8): Board("ubb", 0x0100_0350_0000_0001, 0x00),
    ("blackhole", 10, 11): Board("p150", 0x0000_0401_0000_0001, 0xC0),
    ("blackhole", 10, 12): Board("p150", 0x0000_0401_0000_0001, 0x80),
    ("blackhole", 10, 13): Board("p150", 0x0000_0401_0000_0001, 0x00),
}
_COMPILER = "runtime/sfpi/compiler/bin/riscv-tt-elf-g++"
_FIRMWARE = "tt_metal/pre-compiled"
_BUILD_PREFIX = "tt-metal-cache"
# A processor that only one architecture's firmware has a folder for.
_TELLTALE = {"wormhole_b0": "erisc", "blackhole": "drisc"}


def prepare(home: Path, arch: str, rows: int, columns: int, l1_small: int) -> None:
    """Builds the board's folder under `home` if need be, and points the environment at it."""
    spec = importlib.util.find_spec("ttnn")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("No module named 'ttnn'")
    wheel = Path(spec.origin).parent
    folder = home / f"{arch}-{rows}x{columns}-{hashlib.sha256(bytes(wheel)).hexdigest()[:8]}"
    for name in [name for name in os.environ if name.startswith(("TT_", "TTNN_"))]:
        del os.environ[name]  # settings meant for a card would change the answers
    os.environ.update(_environment(folder))
    home.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        stamp = folder / "ready"
        if not stamp.exists():
            shutil.rmtree(folder, ignore_errors=True)
            _lay_out(folder / "root", wheel)
            cluster = _cluster(arch, BOARDS[arch, rows, columns])
            (folder / "cluster.yaml").write_text(json.dumps(cluster))
            _link_firmware(folder, arch, l1_small)
            stamp.touch()
    os.chdir(folder)  # the library drops logs where it runs


def _environment(folder: Path) -> dict[str, str]:
    return {
        "TT_METAL_RUNTIME_ROOT": str(folder / "root"),
        "TT_METAL_MOCK_CLUSTER_DESC_PATH": str(folder / "cluster.yaml"),
        "TT_METAL_CACHE": str(folder),
        "TT_METAL_LOGS_PATH": str(folder),
        "TT_METAL_DISABLE_BACKTRACE": "1",
        "TT_METAL_INSPECTOR": "0",
        "TT_METAL_INSPECTOR_RPC": "0",
        "TT_LOGGER_LEVEL": "off",
        "LOGURU_LEVEL": "ERROR",
    }


def _lay_out(root: Path, wheel: Path) -> None:
    """Real folders down to the compiler and the firmware, and links for everything else."""
    compiler = root / _COMPILER
    compiler.parent.mkdir(parents=True)
    compiler.write_text('#!/bin/sh\ntest "$1" = --version && echo "stand-in compiler"\n')
    compiler.chmod(0o755)
    (root / _FIRMWARE).mkdir(parents=True)
    (root / "ttnn").symlink_to(wheel / "ttnn")
    for folder in ("runtime", "tt_metal", _FIRMWARE):
        for entry in (wheel / folder).iterdir():
            link = root / folder / entry.name
            if not link.exists():
                link.symlink_to(entry)


def _cluster(arch: str, board: Board) -> dict[str, object]:
    """A cluster of one chip, attached to the host."""
    wormhole = arch == "wormhole_b0"
    harvesting = {
        "noc_translation": True,
        "harvest_mask": board.fused_off,
        "dram_harvesting_mask": 0,
        "eth_harvesting_mask": 0 if wormhole else 0x120,
        "pcie_harvesting_mask": 0 if wormhole else 0x2,
    }
    identity = [{"board_id": board.serial}, {"board_type": board.product}, {"chips": [0]}]
    return {
        "arch": {0: arch},
        "boards": [identity],
        "chips": {0: [0, 0, 0, 0]} if wormhole else {},
        "chips_with_mmio": [{0: 0}],
        "ethernet_connections": [],
        "harvesting": {0: harvesting},
    }


def _link_firmware(folder: Path, arch: str, l1_small: int) -> None:
    """An attempt to open the device leaves a build folder behind, named after the wanted key."""
    attempt = f"import ttnn; ttnn.open_device(device_id=0, l1_small_size={l1_small})"
    done = subprocess.run([sys.executable, "-I", "-c", attempt], cwd=folder, capture_output=True)
    builds = sorted(folder.glob(f"{_BUILD_PREFIX}[0-9]*"))
    if done.returncode and not builds:
        sys.exit(done.stderr.decode(errors="replace"))
    shelf = folder / "root" / _FIRMWARE
    prebuilt = min(shelf.glob(f"*/{_TELLTALE[arch]}")).parent.resolve()
    for build in builds:
        key = shelf / build.name[len(_BUILD_PREFIX) :]
        if not key.exists():
            key.symlink_to(prebuilt)
