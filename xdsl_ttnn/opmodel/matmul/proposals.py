"""The calls that a planner may put in a matmul's place."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.placement import DRAM
from xdsl_ttnn.opmodel.matmul import dram_sharded
from xdsl_ttnn.opmodel.matmul.arrangements import arrangements, interleaved, width_shards
from xdsl_ttnn.opmodel.matmul.blocking import blocked
from xdsl_ttnn.opmodel.matmul.config import REUSE, Config, record_from
from xdsl_ttnn.opmodel.matmul.problem import (
    PROGRAM_CONFIG,
    bias_fits_a_row,
    default_fidelity,
    precision_config,
    problem_of,
)
from xdsl_ttnn.opmodel.matmul.steps import FUSABLE
from xdsl_ttnn.opmodel.rule import Space
from xdsl_ttnn.ops import matmul


def propose(call: Call, space: Space) -> Iterator[Call]:
    """First the library's own choice in DRAM; every other call has a program config."""
    a, b, *rest = call.operands
    result = call.results[0]
    dtypes = a.dtype, b.dtype, result.dtype
    if space.fixed[1] and b.placement.sharded and not b.placement.in_l1:
        yield from _over_banks(call, space)
        return
    plain = list(map(interleaved, call.operands, space.fixed))
    if (automatic := _attrs(call.attrs, dtypes, None, False)) is not None:
        yield Call(call.kind, automatic, tuple(each[0] for each in plain), (result.at(DRAM),))
    if not a.shape or len(b.shape) < 2 or 0 in a.shape or 0 in b.shape:
        return
    problem = problem_of(a, b, None, result, call.attrs)
    bias = rest[0] if rest and bias_fits_a_row(rest[0], problem.sizes) else None
    biases = [(placed,) for placed in plain[2]] if rest else [()]
    transpose_b = matmul.Product(call).transpose_b
    for first, second, placed, share in arrangements(problem, space, transpose_b):
        # The activation follows the bias, so it is fused only if the bias is.
        fusing = share[0] != REUSE and (bias is not None or not rest)
        arranged = problem._replace(a=first, b=second, bias=bias, result=placed)
        for config in blocked(arranged, share, space.chip):
            attrs = _attrs(call.attrs, dtypes, config, fusing)
            if attrs is not None and not (first.placement.shard and "activation" in attrs):
                for extra in biases:
                    yield Call(call.kind, attrs, (first, second, *extra), (placed,))


def _over_banks(call: Call, space: Space) -> Iterator[Call]:
    """The calls on a weight that is sharded in DRAM."""
    if not dram_sharded.suits(call):
        return
    (a, b), result = call.operands, call.results[0]
    problem = problem_of(a, b, None, result, call.attrs)
    firsts, results = width_shards(problem, space)
    for first, placed, config in dram_sharded.configs(problem, firsts, results, space.chip):
        attrs = _attrs(call.attrs, (a.dtype, b.dtype, result.dtype), config, True)
        if attrs is not None and "activation" not in attrs:
            yield Call(call.kind, attrs, (first, b), (placed,))


def without_config(call: Call) -> Record | None:
    """The call's attributes with no program config, but with its activation and fidelity."""
    a, b, result = *call.operands[:2], call.results[0]
    return _attrs(call.attrs, (a.dtype, b.dtype, result.dtype), None, False)


@remembered
def _attrs(
    attrs: Record, dtypes: tuple[str, str, str], config: Config | Record | None, fusing: bool
) -> Record | None:
    """`attrs` with another program config or none; None if the activation cannot follow."""
    op = matmul.Product.of(attrs)
    fused = op.fused_activation
    name = fused["op_type"] if fused else op.activation or None
    if not fusing:
        if fused and (any(fused.get("params", ())) or name not in FUSABLE):
            return None
        fused = None
    elif not fused and name in FUSABLE:
        fused = Record("unary_with_param", op_type=name)
    if isinstance(config, Record):
        record: Record | None = config.with_fields(fused_activation=fused)
    else:
        record = record_from(config, fused) if config else None
    return attrs.with_fields(
        activation=None if fused else name,
        compute_config=_same_precision(attrs, *dtypes, config is not None),
        **{PROGRAM_CONFIG: record},
    )


def _same_precision(attrs: Record, a: str, b: str, result: str, configured: bool) -> Record | None:
    """A compute config that keeps the op's precision, whose default follows its program config."""
    stated: Record | None = attrs.get("compute_config")
    fidelity = default_fidelity(a, b, PROGRAM_CONFIG in attrs)
    if fidelity == default_fidelity(a, b, configured) or (stated and "math_fidelity" in stated):
        return stated
    if stated:
        return Record(stated.name, math_fidelity=fidelity, **stated)
    return precision_config(fidelity, result)
