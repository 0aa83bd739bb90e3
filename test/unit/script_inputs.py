"""Small modules for the tests of `-t python`."""

from xdsl.dialects.builtin import ModuleOp

import xdsl_ttnn
from xdsl_ttnn.dialects.generation import Syntax
from xdsl_ttnn.dialects.plain import device_op, tensor_type
from xdsl_ttnn.hardware.chip import WORMHOLE
from xdsl_ttnn.hardware.placement import DRAM, HOST
from xdsl_ttnn.hardware.tensor import Tensor


def spelled(shape, placement=DRAM, dtype="bf16"):
    return str(tensor_type(Tensor(shape, dtype, placement), WORMHOLE, Syntax()))


def one_op(op, properties="", operand=(64, 64), result=None, location="", name="main"):
    """The op stands on line 2."""
    x, y = spelled(operand), result or spelled(operand)
    return (
        f"func.func @{name}(%x: {x}) -> {y} {{\n"
        f'  %y = "{op}"(%x) {properties and f"<{{{properties}}}>"} : ({x}) -> {y} {location}\n'
        f"  return %y : {y}\n}}\n"
    )


def on_mesh(functions):
    """A module for 2x4 chips."""
    device = ModuleOp([device_op(WORMHOLE, (2, 4), Syntax())])
    return xdsl_ttnn.to_text(device).rstrip().removesuffix("}") + functions + "\n}\n"


def _ints(*values):
    return f"[{', '.join(f'{value} : i32' for value in values)}]"


def _array(*values):
    return f"array<i64{': ' * bool(values)}{', '.join(map(str, values))}>"


_UNARY = "abs ceil cos erf exp floor gelu neg reciprocal relu rsqrt sigmoid silu sqrt tanh"
_BINARY = "add subtract multiply div pow maximum minimum remainder atan2 eq ge lt logical_and"
# Of `a` and `b`, which are 4x8: the op, its operands, its properties and its result's shape.
HOISTED = [
    *((op, "a", "", (4, 8)) for op in _UNARY.split()),
    *((op, "ab", "", (4, 8)) for op in _BINARY.split()),
    *(
        (op, "a", f"dim_arg = {_ints(1)}, keep_dim = true", (4, 1))
        for op in ("sum", "mean", "max", "min", "prod", "argmax")
    ),
    ("sum", "a", "keep_dim = false", (1,)),
    ("arange", "", "start = 3, end = 11, step = 2, arange_dimension = 0", (4, 8)),
    ("broadcast", "a", f"broadcast_dimensions = {_array(2, 1, 1)}", (2, 4, 8)),
    ("clamp_scalar", "a", "min = 0.75 : f32, max = 1.0 : f32", (4, 8)),
    ("concat", "ab", "dim = 1 : si32", (4, 16)),
    ("constant", "", "value = dense<[[1.5, -2.0], [0xFF800000, 4.0]]> : tensor<2x2xf32>", (2, 2)),
    ("cumsum", "a", "dim = 1", (4, 8)),
    (
        "dot_general",
        "ab",
        f"batch_dims_lhs = {_array()}, batch_dims_rhs = {_array()}, "
        f"contract_dims_lhs = {_array(0)}, contract_dims_rhs = {_array(0)}",
        (8, 8),
    ),
    ("embedding", "ab", "", (4, 8, 8)),
    ("full", "", "fill_value = 2.5 : f32", (3,)),
    ("matmul", "ab", "transpose_a = false, transpose_b = true", (4, 4)),
    ("pad", "a", "padding = array<i32: 0, 1, 2, 3>, value = 7.0 : f32", (5, 13)),
    ("permute", "a", f"permutation = {_array(1, 0)}", (8, 4)),
    ("repeat", "a", f"repeat_dimensions = {_array(2, 1)}", (8, 8)),
    ("repeat_interleave", "a", "repeats = 2 : ui32, dim = 0 : si32", (8, 8)),
    ("reshape", "a", f"shape = {_ints(2, 16)}", (2, 16)),
    ("reverse", "a", f"dimensions = {_array(1)}", (4, 8)),
    (
        "slice_static",
        "a",
        f"begins = {_ints(1, 0)}, ends = {_ints(3, 8)}, step = {_ints(1, 2)}",
        (2, 4),
    ),
    ("transpose", "a", "dim0 = 0 : si32, dim1 = 1 : si32", (8, 4)),
    ("where", "aba", "", (4, 8)),
]


def hoisted_module(ops):
    """`main` gives what a const-eval function gets from a hoisted one, all on the host."""

    def bare(shape):
        return f"tensor<{'x'.join(map(str, shape))}xf32>"

    x, held = bare((4, 8)), spelled((4, 8), HOST, "f32")
    body = "\n".join(
        f'%r{i} = "ttir.{op}"({", ".join(f"%{name}" for name in operands)}) <{{{properties}}}>'
        f" : ({', '.join([x] * len(operands))}) -> {bare(shape)}"
        for i, (op, operands, properties, shape) in enumerate(ops)
    )
    values = ", ".join(f"%r{i}" for i in range(len(ops)))
    inner = ", ".join(bare(shape) for *_, shape in ops)
    outer = ", ".join(spelled(shape, HOST, "f32") for *_, shape in ops)
    signature, type = f"(%a: {held}, %b: {held}) -> ({outer})", f"({held}, {held}) -> ({outer})"
    return f"""module {{
ttcore.device_module {{ builtin.module {{
func.func private @work{type}
func.func private @prepare{signature} {{
{values} = func.call @work(%a, %b) : {type}
return {values} : {outer}
}}
func.func @main{signature} {{
%d = "ttnn.get_device"() : () -> !ttnn.device
{values} = ttcore.load_cached(@prepare, [%a, %b]) : {type}
return {values} : {outer}
}}
}} }}
ttcore.cpu_module {{ builtin.module {{
func.func @work(%a: {x}, %b: {x}) -> ({inner}) {{
{body}
return {values} : {inner}
}}
}} }}
}}
"""
