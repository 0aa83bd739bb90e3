"""Bytes that cross a link with objective=bytes, beside JAX's partitioner on 8 CPU devices.

    python -m benchmarks.communication [--drawn N]

Both get the same program and annotations, and both are counted as ring algorithms, over all
devices. "mesh-level" counts a send once, as JAX's column does. "lowered" counts TTNN's ops, in
which a diagonal send takes two hops. Exits with 1 if the mesh-level count exceeds JAX's on any
program. Needs `pip install jax`.
"""

import argparse
import math
import re
import sys

import jax
import jax.numpy as jnp
import numpy as np

import xdsl_ttnn
from benchmarks.mesh_programs import PROGRAMS, drawn
from xdsl_ttnn.api import collectives

DEVICES = 8
COLLECTIVE = re.compile(
    r"= (.*?) (all-gather|all-reduce|reduce-scatter|all-to-all|collective-[a-z]+)(?:-start)?\((.*)"
)


def rms_norm(attrs, x, weight=1.0):
    return x * jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + attrs["epsilon"]) * weight


def attention(attrs, q, k, v):
    scores = q @ k.swapaxes(-1, -2) / math.sqrt(q.shape[-1])
    return jax.nn.softmax(jnp.where(jnp.tri(q.shape[2], dtype=bool), scores, -jnp.inf)) @ v


def conv2d(attrs, x, weight):
    images = x.reshape(attrs["batch_size"], attrs["input_height"], attrs["input_width"], -1)
    padding, layouts = [(each, each) for each in attrs["padding"]], ("NHWC", "OIHW", "NHWC")
    y = jax.lax.conv_general_dilated(images, weight, attrs["stride"], padding, None, None, layouts)
    return y.reshape(1, 1, -1, attrs["out_channels"])


def max_pool2d(attrs, x):
    images = x.reshape(attrs["batch_size"], attrs["input_height"], attrs["input_width"], -1)
    window, stride = ((1, *attrs[key], 1) for key in ("kernel_size", "stride"))
    padding = [(each, each) for each in (0, *attrs["padding"], 0)]
    y = jax.lax.reduce_window(images, -jnp.inf, jax.lax.max, window, stride, padding)
    return y.reshape(1, 1, -1, attrs["channels"])


def reducer(function):
    return lambda attrs, x: function(x, attrs["dim_arg"], keepdims=attrs["keep_dim"])


IN_JAX = {
    "add": lambda attrs, a, b: a + b,
    "subtract": lambda attrs, a, b: a - b,
    "relu": lambda attrs, x: jnp.maximum(x, 0),
    "matmul": lambda attrs, a, b: a @ b,
    "linear": lambda attrs, a, b, bias: a @ b + bias,
    "sum": reducer(jnp.sum),
    "mean": reducer(jnp.mean),
    "max": reducer(jnp.max),
    "softmax": lambda attrs, x: jax.nn.softmax(x, attrs["dimension"]),
    "rms_norm": rms_norm,
    "layer_norm": lambda attrs, x: rms_norm(attrs, x - x.mean(-1, keepdims=True)),
    "reshape": lambda attrs, x: x.reshape(attrs["shape"]),
    "permute": lambda attrs, x: x.transpose(attrs["permutation"]),
    "slice_static": lambda attrs, x: jax.lax.slice(x, attrs["begins"], attrs["ends"]),
    "concat": lambda attrs, *parts: jnp.concatenate(parts, attrs["dim"]),
    "embedding": lambda attrs, indices, table: table[indices],
    "scaled_dot_product_attention": attention,
    "conv2d": conv2d,
    "max_pool2d": max_pool2d,
}


def compiled_by_jax(program, shardings):
    def function(*arguments):
        values = dict(enumerate(arguments))
        for call, operands, results, _ in program.steps:
            if call.kind not in ("deallocate", "get_device"):
                values[results[0]] = IN_JAX[call.kind](call.attrs, *(values[n] for n in operands))
        return values[program.returned[0]]

    ours = shardings["return"].mesh
    mesh = jax.sharding.Mesh(np.reshape(jax.devices("cpu"), ours.shape), ours.axes)
    *given, wanted = (
        jax.NamedSharding(mesh, jax.sharding.PartitionSpec(*(axes or None for axes in each.dims)))
        for each in shardings.values()
    )
    types = {"f32": jnp.float32, "u32": jnp.uint32}
    arguments = [jax.ShapeDtypeStruct(t.shape, types[t.dtype]) for t in program.arguments]
    return jax.jit(function, in_shardings=given, out_shardings=wanted).lower(*arguments).compile()


def group_size(details):
    """XLA lists the groups, gives their array's shape, or names axes of a mesh."""
    if listed := re.search(r"replica_groups=\{\{([\d,]+)\}", details):
        return listed[1].count(",") + 1
    if array := re.search(r"replica_groups=\[\d+,(\d+)\]", details):
        return int(array[1])
    mesh, axes = re.search(r"replica_groups=mesh\[(.*?)\].*?\{(.*?)\}", details).groups()
    sizes = dict(re.findall(r"'(\w+)'=(\d+)", mesh))
    named = re.findall(r"'(\w+)'(?::\(\d+\)(\d+))?", axes)
    return math.prod(int(part or sizes[name]) for name, part in named)


def bytes_in_hlo(text):
    total = 0
    for result, kind, details in COLLECTIVE.findall(text):
        size = sum(
            int(bits or 8) // 8 * math.prod(int(n) for n in dims.split(",") if n)
            for bits, dims in re.findall(r"[a-z]+(\d*)\[([\d,]*)\]", result)
        )
        if kind == "collective-permute":
            listed = re.search(r"source_target_pairs=\{(.*?\})\}", details)[1]
            total += size * sum(a != b for a, b in re.findall(r"\{(\d+),(\d+)\}", listed))
        else:
            n = group_size(details)
            share = {"all-gather": 1, "all-to-all": 1, "all-reduce": 2, "reduce-scatter": n}[kind]
            total += DEVICES // n * (n - 1) * share * size
    return total


def moved(document):
    return sum(each.bytes for each in collectives(document)[0])


def measure(document, shardings):
    """JAX's bytes, ours, and ours in TTNN's ops if those can express the program."""
    theirs = bytes_in_hlo(compiled_by_jax(xdsl_ttnn.programs(document)[0], shardings).as_text())
    xdsl_ttnn.annotate(document, shardings)
    xdsl_ttnn.partition(document, objective="bytes", lower=False)
    ours = moved(document)
    if not ours or len(shardings["return"].mesh.shape) > 2:
        return theirs, ours, None if ours else 0
    xdsl_ttnn.partition(document, objective="bytes")
    return theirs, ours, moved(document)


def summarize(label, pairs):
    fewer, more = (sum(sign * (a - b) > 0 for a, b in pairs) for sign in (1, -1))
    theirs, ours = map(sum, zip(*pairs, strict=True))
    print(
        f"{label}: {len(pairs)} programs, fewer bytes than JAX on {fewer}, "
        f"as many on {len(pairs) - fewer - more}, more on {more}; "
        f"in all {ours:,} against JAX's {theirs:,}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--drawn", type=int, default=20, help="how many random programs to add")
    programs = PROGRAMS | {f"drawn {n}": (drawn, n) for n in range(parser.parse_args().drawn)}
    jax.config.update("jax_num_cpu_devices", DEVICES)
    print(f"JAX {jax.__version__}\n{'program':34}{'JAX':>12}{'mesh-level':>12}{'lowered':>12}")
    rows = []
    for name, (build, *arguments) in programs.items():
        theirs, ours, lowered = measure(*build(*arguments))
        rows.append((theirs, ours, lowered))
        last = "-" if lowered is None else f"{lowered:,}"
        mark = "  MORE" if ours > theirs else "  more once lowered" * ((lowered or 0) > theirs)
        print(f"{name:34}{theirs:12,}{ours:12,}{last:>12}{mark}", flush=True)
    summarize("mesh-level", [(theirs, ours) for theirs, ours, _ in rows])
    summarize("lowered", [(theirs, ours) for theirs, _, ours in rows if ours is not None])
    return int(any(ours > theirs for theirs, ours, _ in rows))


if __name__ == "__main__":
    sys.exit(main())
