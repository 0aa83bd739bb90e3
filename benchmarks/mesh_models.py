"""A mesh alone beside data-parallel and Megatron-style annotations, by the planned estimate.

    python -m benchmarks.mesh_models FILE... [--mesh 1x4] [--simplify]

Each set of annotations is compared with a search whose inputs and results are split as its own are.
The annotations go by the usual names of weights. Exits with 1 if a search is the slower.
"""

import argparse
import math
import re
import sys
import time
from pathlib import Path

import xdsl_ttnn
from xdsl_ttnn import api
from xdsl_ttnn.mesh.model.options import parse_mesh
from xdsl_ttnn.mesh.request import Request

HEAD = 64  # the size of an attention head in these models
# Weights are outputs x inputs. In a bottleneck, the second convolution feeds the third.
BY_OUTPUT = re.compile(r"(gate|up)_proj|fc1|lm_head|layer___1___convolution")
BY_INPUT = re.compile(r"down_proj|fc2|layer___2___convolution")
HEADS_BY_OUTPUT, HEADS_BY_INPUT = re.compile(r"[qkv]_proj"), re.compile(r"o_proj")


def signature(text):
    """The arguments and results, with their names, roles and shapes."""
    (report,), _ = api.partitioned(xdsl_ttnn.parse(text), Request(parse_mesh("1x1"), "bytes"))
    return report.tensors


def along(mesh, tensor, dim):
    return mesh.split(*(mesh.axes if d == dim else None for d in range(len(tensor.part.shape))))


def data_parallel(tensors, mesh):
    """A batch that the chips don't divide stays whole, and each chip runs all of it."""
    batch = max(t.part.shape[0] for t in tensors if t.role == "input")

    def dim(tensor):
        splits = tensor.role != "parameter" and batch % len(mesh.devices) == 0
        return 0 if splits and tensor.part.shape[:1] == (batch,) else None

    return {t.ssa_name: along(mesh, t, dim(t)) for t in tensors}


def megatron(tensors, mesh):
    """Attention stays whole where its key heads and the chips have no factor in common."""
    keys = [t.part.shape[0] // HEAD for t in tensors if re.search(r"kv?_proj.weight", t.name)]
    by_head = math.gcd(*keys, len(mesh.devices)) > 1
    found = {t.ssa_name: along(mesh, t, None) for t in tensors if t.role in ("input", "output")}
    for t in tensors:
        if t.role == "cache":
            found[t.ssa_name] = along(mesh, t, 1 if by_head else None)
        elif t.role == "parameter" and len(t.part.shape) > 1:
            if BY_OUTPUT.search(t.name) or (by_head and HEADS_BY_OUTPUT.search(t.name)):
                found[t.ssa_name] = along(mesh, t, 0)
            elif BY_INPUT.search(t.name) or (by_head and HEADS_BY_INPUT.search(t.name)):
                found[t.ssa_name] = along(mesh, t, 1)
    return found


def planned_us(text, shardings=None, mesh=None):
    document, start = xdsl_ttnn.parse(text), time.process_time()
    if shardings:
        xdsl_ttnn.annotate(document, shardings)
    if shardings or mesh:
        xdsl_ttnn.partition(document, mesh=mesh)
    seconds, plans = time.process_time() - start, xdsl_ttnn.optimize(document)
    for message in dict.fromkeys(each.message for plan in plans for each in plan.warnings):
        print(f"warning: {message}", file=sys.stderr)
    return round(sum(plan.after.estimated_us for plan in plans)), seconds


def measure(text, mesh):
    """One chip; each set of annotations, and then its search; and a search's CPU seconds."""
    tensors = signature(text)
    one_chip, (alone, seconds) = planned_us(text)[0], planned_us(text, mesh=mesh)
    by_batch, data = data_parallel(tensors, mesh), (one_chip, alone)
    ends = {t.ssa_name: by_batch[t.ssa_name] for t in tensors if t.role in ("input", "output")}
    if any(any(sharding.dims) for sharding in ends.values()):
        data = planned_us(text, by_batch)[0], planned_us(text, ends, mesh)[0]
    return one_chip, *data, planned_us(text, megatron(tensors, mesh))[0], alone, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--mesh", default="1x4", type=parse_mesh)
    parser.add_argument("--simplify", action="store_true", help="simplify each model first")
    arguments, slower = parser.parse_args(), False
    print("| Model | One chip | Data-parallel | Search | Megatron-style | Search | CPU seconds |")
    print("|---|" + "---:|" * 6)
    for path in arguments.files:
        document = xdsl_ttnn.load(path)
        if arguments.simplify:
            xdsl_ttnn.simplify(document)
        *times, seconds = measure(xdsl_ttnn.to_text(document), arguments.mesh)
        slower |= times[2] > times[1] or times[4] > times[3]
        cells = " | ".join(f"{each:,}" for each in times)
        print(f"| `{path.stem}` | {cells} | {seconds:.1f} |", flush=True)
    return int(slower)


if __name__ == "__main__":
    sys.exit(main())
