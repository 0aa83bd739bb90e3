"""Short forms of TTNN IR, for tests of rewrites.

`expand FILE` gives each `tensor<2x3xbf16>` its tiled layout in DRAM (`rows<...>` is row-major and
`host<...>` on the host), and spells out `{parameter}`. `shapes` lists the ops on standard input
with their results: `%1 = exp(%0) -> 2x3xbf16`.
"""

import math
import re
import sys
from pathlib import Path


def layout(match):
    form, (*shape, dtype) = match[1], match[2].split("x")
    *batch, height, width = (1, *map(int, shape))
    unit = 32 if form == "tensor" else 1
    rows = -(-height // unit)
    sizes, names = [*batch[1:], rows * unit], [f"d{index}" for index in range(len(shape))]
    row = " + ".join(f"{name} * {math.prod(sizes[i + 1 :])}" for i, name in enumerate(names[:-1]))
    element = f"!ttcore.tile<32x32, {dtype}>" if unit > 1 else dtype
    memory = "system_memory>>" if form == "host" else "dram>>, <interleaved>"
    memref = f"{math.prod(batch) * rows}x{-(-width // unit)}x{element}, #ttnn.buffer_type<{memory}"
    mapping = f"({', '.join(names)}) -> ({row or 0}, {names[-1]})"
    return f"tensor<{match[2]}, #ttnn.ttnn_layout<{mapping}, <1x1>, memref<{memref}>>"


def expand(text):
    role = "{ttcore.argument_type = #ttcore.argument_type<parameter>}"
    return re.sub(r"\b(tensor|rows|host)<(\w+)>", layout, text).replace("{parameter}", role)


def shapes(text):
    in_rows = set(re.findall(r"(?m)^(#\w+) = #ttnn.ttnn_layout<(?!.*\.tile<)", text))
    for line in text.splitlines():
        made = re.findall(r"tensor<(\w+), (#\w+)", line.rpartition(") -> ")[2])
        results = ", ".join(sizes + " rows" * (alias in in_rows) for sizes, alias in made)
        op = re.match(r'\s*(%\S+ = )?"?(?:ttnn|ttcore)\.(\w+)"?(\(.*?\))', line)
        if op and op[2] not in ("deallocate", "get_device"):
            yield f"{op[1] or ''}{op[2]}{op[3]}{' -> ' * bool(results)}{results}"
        elif found := re.match(r"\s*(?:func.func (?:private )?(@\w+)|(return[^:]*))", line):
            yield (found[1] or found[2]).strip()


if sys.argv[1] == "expand":
    print(expand(Path(sys.argv[2]).read_text("utf-8")))
else:
    print(*shapes(sys.stdin.read()), sep="\n")
