"""Small modules for the tests of the rewrite and the command line."""

from dataclasses import replace

import xdsl_ttnn
from xdsl_ttnn import Builder, api
from xdsl_ttnn.graph.program import DEALLOCATE

DRAM_LAYOUT = (
    "#ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, "
    "memref<8x8x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>"
)


def function_text(body, result="%r"):
    """A function of `%x`, in which `T` stands for a 256x256 tensor in DRAM."""
    text = f"func.func @main(%x: T) -> T {{\n{body}\nreturn {result} : T\n}}\n"
    return f"#layout = {DRAM_LAYOUT}\n" + text.replace("T", "tensor<256x256xbf16, #layout>")


def fork_join(syntax=4, arch="wormhole_b0"):
    b = Builder(arch, syntax=syntax)
    fork = b.elementwise("relu", b.input((2048, 512)), name="fork")
    long = b.elementwise("gelu", b.elementwise("exp", fork, name="exp"), name="gelu")
    return b.finish(b.elementwise("add", long, fork, name="join"))


def lifted(document):
    (module,) = api.lifted(document)
    return module


def reread(document):
    """The reader verifies the IR, so this checks what was written too."""
    return xdsl_ttnn.parse(xdsl_ttnn.to_text(document))


def computing_steps(program):
    return [step for step in program.steps if step.call.kind != DEALLOCATE]


def with_call(program, index, call):
    steps = list(program.steps)
    steps[index] = steps[index]._replace(call=call)
    return replace(program, steps=tuple(steps))
