"""Matrix products."""

from __future__ import annotations

from typing import Any

from ..binding import ttnn
from ..request import NAME, Caller, Keywords, Request, keywords

_CONFIG_CLASSES = {
    f"matmul_multi_core_reuse_{mnemonic}program_config": f"MatmulMultiCoreReuse{name}ProgramConfig"
    for mnemonic, name in (
        ("", ""),
        ("multi_cast_", "MultiCast"),
        ("multi_cast_1d_", "MultiCast1D"),
        ("multi_cast_dram_sharded_", "MultiCastDRAMSharded"),
    )
}
_RESPELLED = {"per_core_m": "per_core_M", "per_core_n": "per_core_N"}


def _program_config(struct: Keywords) -> Any:
    fields = {_RESPELLED.get(key, key): value for key, value in keywords(struct).items()}
    return getattr(ttnn, _CONFIG_CLASSES[struct[NAME]])(**fields)


def _product(r: Request) -> Any:
    options = r.destination | r.compute() | r.optional_operands(2, "bias")
    options.update(
        dtype=r.dtype, transpose_a=r.flag("transpose_a"), transpose_b=r.flag("transpose_b")
    )
    config = r.attrs.get("matmul_program_config", {})
    if config:
        options["program_config"] = _program_config(config)
    if "activation" in r.attrs and "fused_activation" not in config:
        options["activation"] = r.attrs["activation"]
    function = ttnn.linear if "bias" in options else ttnn.matmul
    return function(*r.tensors[:2], **options)


CALLS: dict[str, Caller] = {"linear": _product, "matmul": _product}
