"""Small files with known spills, reshards and faults, and a reader for a report's data."""

import json
import re

from rewrite_inputs import fork_join

import xdsl_ttnn

TENSOR_BYTES = 256 * 256 * 2
HOSTILE_NAMES = [
    "</script><script>window.ran=1</script>",
    "<!--<script>",
    "<img src=x onerror='window.ran=1'>",
    "&lt;b&gt; $data ${script} `x`",
    "__proto__",
    "größe/層",
]


def _type(shape, grid, tiles, memory, scheme):
    memref = f"memref<{tiles}x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<{memory}>>"
    layout = f"#ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <{grid}>, {memref}, {scheme}>"
    return f"tensor<{shape}xbf16, {layout}>"


def _cores(x, y):
    return f"core_ranges = <[#ttnn.core_range<(0,0), ({x},{y})>]>"


ALIASES = {
    "DRAM": _type("256x256", "1x1", "8x8", "dram", "<interleaved>"),
    "ROWS": _type("256x256", "8x1", "1x8", "l1", f"<height_sharded>, {_cores(7, 0)}"),
    "BLOCKS": _type("256x256", "4x2", "2x4", "l1", f"<block_sharded>, {_cores(1, 3)}"),
    "LARGE": _type("5152x8192", "1x1", "161x256", "dram", "<interleaved>"),
    "FULL": _type("5152x8192", "8x8", "1x644", "l1", "<interleaved>"),
}

# A step of each role, named after what it does.
EVERY_ROLE = """func.func @main(%x: DRAM) -> DRAM {
  %0 = "ttnn.exp"(%x) : (DRAM) -> DRAM loc("direct")
  %1 = "ttnn.to_memory_config"(%0) : (DRAM) -> ROWS loc("in")
  %2 = "ttnn.relu"(%1) : (ROWS) -> ROWS loc("first")
  %3 = "ttnn.neg"(%2) : (ROWS) -> ROWS loc("second")
  %4 = "ttnn.to_memory_config"(%3) : (ROWS) -> BLOCKS loc("across")
  %5 = "ttnn.tanh"(%4) : (BLOCKS) -> BLOCKS loc("third")
  %6 = "ttnn.to_memory_config"(%5) : (BLOCKS) -> DRAM loc("out")
  %7 = "ttnn.reshape"(%6) <{shape = [256 : i32, 256 : i32]}> : (DRAM) -> DRAM loc("view")
  %8 = "ttnn.all_reduce"(%7) <{cluster_axis = 0 : ui32, reduce_type = #ttcore.reduce_type<sum>}>
    : (DRAM) -> DRAM loc("gather")
  %10 = "ttnn.add"(%8, %6) : (DRAM, DRAM) -> DRAM loc("last")
  return %10 : DRAM
}
"""

# `hog` leaves too little of L1 for the circular buffers of `project`.
CLASH = """func.func @crowded(%x: LARGE, %y: DRAM) -> (FULL, DRAM) {
  %0 = "ttnn.relu"(%x) : (LARGE) -> FULL loc("hog")
  %1 = "ttnn.matmul"(%y, %y) : (DRAM, DRAM) -> DRAM loc("project")
  return %0, %1 : FULL, DRAM
}
"""


def crowded_stem():
    """A convolution of several programs. The circular buffers of one reach the op's temporaries."""
    builder = xdsl_ttnn.Builder()
    image = builder.flatten_image(builder.input((8, 224, 224, 3)))
    return builder.finish(builder.conv2d(image, 64, 7, stride=2, padding=3, name="stem"))


def large_temporaries():
    """A sum with a small result, and temporaries too large for L1."""
    builder = xdsl_ttnn.Builder()
    image = builder.input((8, 2048, 7, 7))
    pooled = builder.op("sum", [image], (8, 2048), name="pool", dim_arg=(2, 3), keep_dim=False)
    return builder.finish(builder.elementwise("relu", pooled, name="after"))


def ir_text(*functions):
    """A module for each function."""
    text = "".join(f"module {{\n{function}}}\n" for function in functions)
    return re.sub("|".join(ALIASES), lambda word: ALIASES[word[0]], text)


def named_chain(names):
    lines = [
        f'  %{i + 1} = "ttnn.relu"(%{i}) : (DRAM) -> DRAM loc("{name}")\n'
        for i, name in enumerate(names)
    ]
    body = f"{''.join(lines)}  return %{len(names)} : DRAM\n"
    return ir_text(f"func.func @main(%0: DRAM) -> DRAM {{\n{body}}}\n")


def planned(text=None, **settings):
    document = xdsl_ttnn.parse(text or xdsl_ttnn.to_text(fork_join()), "models/model.mlir")
    return document, xdsl_ttnn.optimize(document, xdsl_ttnn.Settings(**settings))


def data_of(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page, re.DOTALL)[1])
