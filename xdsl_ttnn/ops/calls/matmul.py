"""Matrix products."""

from __future__ import annotations

from xdsl_ttnn.ops.calls.code import Expression, invoke
from xdsl_ttnn.ops.calls.site import Site, Writer
from xdsl_ttnn.ops.matmul import Product, SparseMatmul


def _product(s: Site[Product]) -> Expression:
    options = s.tensors("bias") if len(s.operands) > 2 else {}
    options |= {key: s.get(key) or None for key in ("transpose_a", "transpose_b", "activation")}
    if s.op.fused_activation:
        del options["activation"]  # or the library would apply it twice
    options |= {"dtype": s.dtype, "program_config": s.config("matmul_program_config")}
    function = "ttnn.linear" if "bias" in options else "ttnn.matmul"
    return invoke(function, *s.operands[:2], **options, **s.compute(), **s.destination)


def _sparse_matmul(s: Site[SparseMatmul]) -> Expression:
    options = s.tensors("sparsity") | s.pick("is_input_a_sparse", "is_input_b_sparse")
    options |= {"nnz": s.op.nnz or None, "program_config": s.named.config(s["program_config"])}
    return invoke("ttnn.sparse_matmul", *s.operands[:2], **options, **s.compute(), **s.destination)


WRITERS: dict[str, Writer] = {
    "linear": _product,
    "matmul": _product,
    "sparse_matmul": _sparse_matmul,
}
