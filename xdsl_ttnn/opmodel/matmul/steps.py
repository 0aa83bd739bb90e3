"""The whole of a matmul or linear, as a step that any op's rule can take."""

from __future__ import annotations

from itertools import zip_longest

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.tensor import Shape, Tensor
from xdsl_ttnn.opmodel.answer import Buffer, Illegal, Trace, Unknown
from xdsl_ttnn.opmodel.elementwise.steps import binary, unary
from xdsl_ttnn.opmodel.matmul import dram_sharded
from xdsl_ttnn.opmodel.matmul.automatic import automatic_config
from xdsl_ttnn.opmodel.matmul.buffers import circular_bytes, unblocked_bytes
from xdsl_ttnn.opmodel.matmul.config import REUSE, Config, config_from
from xdsl_ttnn.opmodel.matmul.hazards import blocking_hazard
from xdsl_ttnn.opmodel.matmul.kernel import product_kernel
from xdsl_ttnn.opmodel.matmul.problem import (
    PROGRAM_CONFIG,
    Product,
    bias_fits_a_row,
    oriented,
    problem_of,
)
from xdsl_ttnn.opmodel.matmul.validation import check_batches, checked_result
from xdsl_ttnn.opmodel.movement.steps import reshape, transpose
from xdsl_ttnn.ops import matmul

# Those that a program config can hold without parameters, under the same name.
FUSABLE = frozenset({"relu", "relu6", "gelu", "silu", "sigmoid", "hardsigmoid", "tanh"})
_FUSED = FUSABLE | {"gelu_tanh", "hardtanh", "selu", "softplus"}
_SEPARATE = FUSABLE | {"mish", "sqrt", "exp", "gelu_approx", "sigmoid_approx"}
_MOST_PAGES = 65_535  # in one circular buffer
_FLOATS = frozenset({"f32", "bf16", "bfp_bf8", "bfp_bf4"})


def product(
    trace: Trace, a: Buffer, b: Buffer, bias: Buffer | None, result: Tensor, attrs: Record
) -> Buffer:
    """`attrs` are a matmul's own, under their IR names. Frees none of its operands."""
    _check_operands(a.tensor, b.tensor, result)
    activation = _separate_activation(a.tensor, b.tensor, attrs)
    multiply = _with_vector if len(b.tensor.shape) == 1 else _with_matrix
    try:
        made, held = multiply(trace, a, b, bias, result, attrs)
    except Illegal as refusal:
        if PROGRAM_CONFIG in attrs or a.tensor.placement.shard or not result.placement.shard:
            raise
        raise Unknown(f"{refusal}, unless the L1 that is free suggests another config") from None
    if activation:
        made = _superseded(trace, made, unary(trace, activation, made, made.tensor.placement))
    for temporary in reversed(held):
        trace.free(temporary)
    return made


def _check_operands(a: Tensor, b: Tensor, result: Tensor) -> None:
    if not a.shape or not b.shape:
        raise Illegal("a matmul takes no scalars")
    if 0 in a.shape or 0 in b.shape or "system_memory" in (a.placement[0], b.placement[0]):
        raise Unknown("a matmul of empty or host tensors is not modelled")
    if not (a.placement.tiled and b.placement.tiled):
        raise Illegal("a matmul's operands must be tiled")
    if a.dtype not in _FLOATS or b.dtype not in _FLOATS:
        raise Illegal("a matmul's operands must be floating point")
    if result.dtype not in _FLOATS:
        raise Unknown("a matmul with an integer result is not modelled")
    if result.placement.shard and not result.placement.in_l1:
        raise Unknown("a result sharded in DRAM is not modelled")


def _separate_activation(a: Tensor, b: Tensor, attrs: Record) -> str:
    """The activation that runs as a program of its own. One in the program config overrules it."""
    op = matmul.Product.of(attrs)
    if fused := op.fused_activation:
        if fused.get("op_type") not in _FUSED:
            raise Unknown(f"a fused {fused.get('op_type')} is not modelled")
        return ""
    activation = op.activation or ""
    if activation and (a.placement.shard or b.placement.shard):
        raise Illegal("with a sharded operand, the activation must be in the program config")
    if activation and activation not in _SEPARATE:
        raise Unknown(f"the activation {activation} is not modelled")
    return activation.removesuffix("_approx")


def _superseded(trace: Trace, old: Buffer, new: Buffer) -> Buffer:
    if new.number != old.number:
        trace.free(old)
    return new


def _with_vector(
    trace: Trace, a: Buffer, b: Buffer, bias: Buffer | None, result: Tensor, attrs: Record
) -> tuple[Buffer, list[Buffer]]:
    """The vector becomes a column, and the product loses that dimension again."""
    sharded = any(t.placement.shard for t in (a.tensor, b.tensor, result))
    if bias or sharded or any(matmul.Product.of(attrs).transposes):
        raise Unknown("only a plain product with a vector as second operand is modelled")
    column = reshape(trace, b, (*b.tensor.shape, 1))
    made, _ = _with_matrix(trace, a, column, None, result, attrs)
    made = _superseded(trace, made, reshape(trace, made, a.tensor.shape[:-1]))
    return made, [] if column.number == b.number else [column]


def _with_matrix(
    trace: Trace, a: Buffer, b: Buffer, bias: Buffer | None, result: Tensor, attrs: Record
) -> tuple[Buffer, list[Buffer]]:
    """The product plus its bias, and the temporaries that outlive them."""
    flips = matmul.Product.of(attrs).transposes
    shape = _product_shape(a.tensor.shape, b.tensor.shape, *flips)
    plain = Tensor(shape, result.dtype, result.placement._replace(tiled=True))
    problem = problem_of(a.tensor, b.tensor, bias.tensor if bias else None, plain, attrs)
    if dram_sharded.is_dram_sharded(attrs):
        if bias or any(flips) or len(shape) < 2:
            raise Unknown("a DRAM-sharded matmul is modelled with no bias and no transposition")
        return dram_sharded.multiply(trace, problem, attrs[PROGRAM_CONFIG]), []
    config = _config(trace, problem, attrs)
    held = []
    if config is None and any(flips):
        # The fallback program cannot transpose, so the library does that first.
        if bias and (*a.tensor.shape[-2:-1], b.tensor.shape[-1]) != shape[-2:]:
            raise Unknown(
                "having transposed an operand, the library fits the bias to its old shape"
            )
        pairs = list(zip((a, b), flips, strict=True))
        turned = [_transposed(trace, x) if flip else x for x, flip in pairs]
        held = [new for new, old in zip(turned, (a, b), strict=True) if new.number != old.number]
        a, b = turned
        problem = problem._replace(a=a.tensor, b=b.tensor, transpose_a=False)
        config = _config(trace, problem, attrs)
    if bias is None:
        return _multiply(trace, problem, config), held
    if len(shape) == 1 and result.placement.shard:
        raise Unknown("a linear whose result is a sharded vector is not modelled")
    full = _broadcast(shape, bias.tensor.shape)
    if _adds_bias(problem, bias.tensor, config if PROGRAM_CONFIG in attrs else None):
        _check_fused_bias(bias.tensor, shape, full, config)
        made = _multiply(trace, problem, config)
        return made.viewed_as(made.tensor._replace(shape=full)), held
    problem = problem._replace(bias=None)
    made = _multiply(trace, problem, _config(trace, problem, attrs))
    total = binary(trace, "add", made, bias, made.tensor._replace(shape=full))
    return _superseded(trace, made, total), held


def _transposed(trace: Trace, x: Buffer) -> Buffer:
    rank = len(x.tensor.shape)
    if x.tensor.placement.shard:
        raise Unknown("transposing a sharded operand for the fallback program is not modelled")
    return transpose(trace, x, rank - 1, rank - 2, x.tensor.placement)


def _config(trace: Trace, problem: Product, attrs: Record) -> Config | None:
    if (record := attrs.get(PROGRAM_CONFIG)) is not None:
        return config_from(record)
    return automatic_config(problem, trace.chip, trace.room())


@remembered
def _product_shape(a: Shape, b: Shape, transpose_a: bool, transpose_b: bool) -> Shape:
    if len(a) == 1 and (transpose_a or len(b) > 2):
        raise Unknown("a vector as first operand is modelled only before a plain matrix")
    *batch_a, m, depth = oriented(a, transpose_a)
    *batch_b, height, n = oriented(b, transpose_b)
    if depth != height:
        raise Illegal(f"the inner dimensions differ: {depth} and {height}")
    if len(a) == 1:
        return (n,)
    pairs = zip_longest(reversed(batch_a), reversed(batch_b), fillvalue=1)
    return (*reversed([max(pair) for pair in pairs]), m, n)


@remembered
def _broadcast(shape: Shape, bias: Shape) -> Shape:
    pairs = list(zip_longest(reversed(shape), reversed(bias), fillvalue=1))
    if any(ours != theirs and 1 not in (ours, theirs) for ours, theirs in pairs):
        raise Illegal("the bias does not broadcast against the product")
    return tuple(max(pair) for pair in reversed(pairs))


def _adds_bias(problem: Product, bias: Tensor, stated: Config | None) -> bool:
    """Whether the product's own program adds the bias."""
    if not bias.tiled:
        raise Unknown("a row-major bias is not modelled")
    if stated and stated.style == REUSE:
        if bias.tiles[0] == problem.sizes.m and oriented(bias.shape or (1,), False)[-2] > 1:
            raise Unknown("the batched config fuses some biases of several rows, and not others")
        return False
    if not bias_fits_a_row(bias, problem.sizes):
        return False
    if stated:
        return True
    a, b, result = problem.a.placement, problem.b.placement, problem.result.placement
    return not result.in_l1 and (a.sharded or not (a.in_l1 or b.in_l1))


def _check_fused_bias(bias: Tensor, shape: Shape, full: Shape, config: Config | None) -> None:
    if config is None:
        raise Illegal("the fallback program cannot add a bias")
    if not bias.shape or bias.shape[-1] < shape[-1]:
        raise Illegal("a fused bias must be as wide as the product")
    if bias.placement.shard or full[-len(shape) :] != shape:
        raise Unknown("a fused bias that is sharded, or larger than the product, is not modelled")


def _multiply(trace: Trace, problem: Product, config: Config | None) -> Buffer:
    a, b, result = problem.a, problem.b, problem.result
    if config is None:
        if a.placement.shard or b.placement.shard or result.placement.shard:
            raise Illegal("the library finds no program config for these sharded tensors")
        check_batches(problem, None)
        circular = unblocked_bytes(problem)
    else:
        result = checked_result(problem, config, trace.chip)
        circular = circular_bytes(problem, config)
        trace.warn(blocking_hazard(problem, config))
    if circular > _MOST_PAGES * min(a.tile_bytes, b.tile_bytes, result.tile_bytes):
        raise Unknown("its circular buffers are many times L1, and may have too many pages")
    made = trace.allocate(result)
    trace.run(product_kernel(problem._replace(result=result), config, trace.chip), circular)
    return made
