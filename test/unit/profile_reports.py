"""Writes small synthetic profiler reports."""

import csv

from xdsl_ttnn.hardware.chip import WORMHOLE
from xdsl_ttnn.opmodel.cost.profile import read_profile

SIDES = ("INPUT_0", "INPUT_1", "OUTPUT_0")
DURATION = "DEVICE KERNEL DURATION [ns]"


def row(op, ns, shapes, cores=64, memory="DRAM_INTERLEAVED", new=True, **columns):
    """`shapes` are the inputs' and then the output's. Underscores in `columns` become spaces."""
    cells = {"OP CODE": op, "ATTRIBUTES": "{'a': '1'; 'b': '2'}", "CORE COUNT": cores, DURATION: ns}
    cells |= {name.replace("_", " "): value for name, value in columns.items()}
    by_side = dict(zip(SIDES, shapes[:-1], strict=False)) | {"OUTPUT_0": shapes[-1]}
    for side in SIDES:
        shape = by_side.get(side)
        for axis, size in zip("WZYX", (1, 1, *shape)[-4:] if shape else [0] * 4, strict=True):
            padded = -(-size // 32) * 32 if axis in "YX" else size
            title = f"{side}_{axis}_PAD[LOGICAL]" if new else f"{side}_{axis}"
            cells[title] = "" if not shape else f"{padded}[{size}]" if new else size
        details = {"LAYOUT": "TILE", "DATATYPE": "BFLOAT16", "MEMORY": f"DEV_0_{memory}"}
        cells |= {f"{side}_{name}": value if shape else "" for name, value in details.items()}
    return cells


def write(path, rows, encoding="utf-8", before="", **dialect):
    titles = list({title: None for cells in rows for title in cells})
    with path.open("w", newline="", encoding=encoding) as file:
        file.write(before)
        writer = csv.DictWriter(file, titles, **{"lineterminator": "\n", **dialect})
        writer.writeheader()
        writer.writerows(rows)
    return path


def timed_by(model, path, heights):
    """A report of a card that behaves as the model says."""
    rows = [
        row(op, 1, [(height, 1024)] * 2, cores, memory)
        for op in ("Unary", "Softmax", "Typecast")
        for height in heights
        for cores in (8, 64)
        for memory in ("DRAM_INTERLEAVED", "L1_INTERLEAVED", "L1_HEIGHT_SHARDED")
    ]
    for cells, (kernel, _) in zip(rows, read_profile(write(path, rows)).timings, strict=True):
        cells[DURATION] = round(1000 * model.kernel_us(kernel, WORMHOLE))
    return write(path, rows)
