"""How a matmul or convolution multiplies and adds, with the library's defaults filled in."""

from __future__ import annotations

from typing import NamedTuple

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.opmodel.matmul.problem import PROGRAM_CONFIG, precision_of
from xdsl_ttnn.ops import kinds_of
from xdsl_ttnn.ops.convolution import Convolution, Convolving
from xdsl_ttnn.ops.matmul import Product

CONVOLUTIONS = frozenset(kinds_of(Convolution))
PRODUCTS = CONVOLUTIONS.union(kinds_of(Product))


class Arithmetic(NamedTuple):
    weights: str  # the data type of the second operand, as the kernel reads it
    fidelity: str
    fp32: bool  # sums are held in 32 bits, and not in bf16
    packer: bool  # partial sums are added up in L1


def arithmetic_of(call: Call) -> Arithmetic:
    first, weights = (operand.dtype for operand in call.operands[:2])
    stated = call.attrs.get("compute_config")
    if call.kind not in CONVOLUTIONS:
        configured = PROGRAM_CONFIG in call.attrs
        found = precision_of(stated, first, weights, call.results[0].dtype, configured)
        return Arithmetic(weights, found.fidelity, found.fp32, found.packer)
    weights = Convolving(call).config.get("weights_dtype", weights)
    if not stated:
        return Arithmetic(weights, "hifi4", first == weights == "f32", False)
    fp32, packer = (bool(stated.get(key)) for key in ("fp32_dest_acc_en", "packer_l1_acc"))
    return Arithmetic(weights, stated.get("math_fidelity", "hifi4"), fp32, packer)
