"""Elementwise ops, matrix products, norms and reductions."""

from __future__ import annotations

from xdsl_ttnn.sim.rounding import INTEGERS
from xdsl_ttnn.targets.script.code import Expression, invoke
from xdsl_ttnn.targets.script.site import Site, Writer

_PLAIN = """abs acos asin asinh atan bitwise_not cbrt ceil cos erf erfc exp expm1 floor gelu
    hardsigmoid isfinite log log1p logical_not mish neg reciprocal relu relu6 rsqrt sigmoid sign
    silu sin sqrt tan tanh atan2 bitwise_and bitwise_or bitwise_xor logical_left_shift where"""
_TYPED = """add divide eq ge gt le logical_and logical_or logical_right_shift logical_xor lt maximum
    minimum multiply ne pow remainder subtract"""  # these take the result's data type


def plain(name: str, *attributes: str, **renamed: str) -> Writer:
    """Its operands, then `attributes` in order, then those in `renamed` by keyword."""

    def write(s: Site) -> Expression:
        arguments = *s.operands, *(s[attribute] for attribute in attributes)
        return invoke(f"ttnn.{name}", *arguments, **s.pick(**renamed), **s.destination)

    return write


def _typed(name: str) -> Writer:
    return lambda s: invoke(f"ttnn.{name}", *s.operands, dtype=s.dtype, **s.destination)


def _clamp_scalar(s: Site) -> Expression:
    """The library wants both bounds of one kind."""
    bounds = [s["min"], s["max"]]
    if s.result.dtype not in INTEGERS or any(isinstance(bound, float) for bound in bounds):
        bounds = [float(bound) for bound in bounds]
    return invoke("ttnn.clamp", s.input, *bounds, **s.destination)


def _product(s: Site) -> Expression:
    options = s.optional(2, "bias")
    options |= {key: s.get(key) or None for key in ("transpose_a", "transpose_b", "activation")}
    if options["activation"] and "fused_activation" in s.get("matmul_program_config", ()):
        del options["activation"]  # or the library would apply it twice
    options |= {"dtype": s.dtype, "program_config": s.config("matmul_program_config")}
    function = "ttnn.linear" if "bias" in options else "ttnn.matmul"
    return invoke(function, *s.operands[:2], **options, **s.compute(), **s.destination)


def _sparse_matmul(s: Site) -> Expression:
    options = s.optional(2, "sparsity") | s.pick("is_input_a_sparse", "is_input_b_sparse")
    options |= {"nnz": s.get("nnz") or None, "program_config": s.named.config(s["program_config"])}
    return invoke("ttnn.sparse_matmul", *s.operands[:2], **options, **s.compute(), **s.destination)


def _row_norm(name: str) -> Writer:
    def write(s: Site) -> Expression:
        options = s.optional(1, "weight", "bias") | s.pick("epsilon")
        options["program_config"] = s.config("program_config")
        return invoke(f"ttnn.{name}", s.input, **options, **s.compute(), **s.destination)

    return write


def _batch_norm(s: Site) -> Expression:
    options = s.optional(1, "running_mean", "running_var", "weight", "bias") | s.pick(eps="epsilon")
    return invoke("ttnn.batch_norm", s.input, **options, **s.compute(), **s.destination)


def _softmax(s: Site) -> Expression:
    options = {"numeric_stable": s.get("numericStable", False)} | s.compute() | s.destination
    return invoke("ttnn.softmax", s.input, s["dimension"], **options)


def _reduction(name: str) -> Writer:
    def write(s: Site) -> Expression:
        dims = s.get("dim_arg")
        options = {"dim": None if dims == () else dims, "keepdim": s["keep_dim"]}
        return invoke(f"ttnn.{name}", s.input, **options, **s.compute(), **s.destination)

    return write


def _argmax(s: Site) -> Expression:
    s.ignore("use_multicore")  # the library now decides this
    return plain("argmax", dim="dim", keepdim="keep_dim")(s)


WRITERS: dict[str, Writer] = {
    **{name: plain(name) for name in _PLAIN.split()},
    **{name: _typed(name) for name in _TYPED.split()},
    **{name: _reduction(name) for name in ("max", "mean", "min", "prod", "sum")},
    "argmax": _argmax,
    "batch_norm_inference": _batch_norm,
    "clamp_scalar": _clamp_scalar,
    "clamp_tensor": plain("clamp"),
    "cumsum": lambda s: invoke("ttnn.cumsum", s.input, s["dim"], dtype=s.dtype, **s.destination),
    "layer_norm": _row_norm("layer_norm"),
    "leaky_relu": plain("leaky_relu", "parameter"),
    "linear": _product,
    "matmul": _product,
    "pow_scalar": plain("pow", "rhs"),
    "pow_tensor": _typed("pow"),
    "rms_norm": _row_norm("rms_norm"),
    "softmax": _softmax,
    "sort": plain("sort", dim="dim", descending="descending", stable="stable"),
    "sparse_matmul": _sparse_matmul,
    "topk": plain("topk", "k", dim="dim", largest="largest", sorted="sorted"),
}
