"""Keeps a proposal's partial sums as precise as those of the matmul that it replaces."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.chip import Chip
from xdsl_ttnn.hardware.tensor import BLOCK_FLOAT_TILE_BYTES
from xdsl_ttnn.opmodel.answer import Illegal, Unknown
from xdsl_ttnn.opmodel.matmul.automatic import automatic_config
from xdsl_ttnn.opmodel.matmul.problem import PROGRAM_CONFIG, Precision, Product, problem_of


def as_precise(call: Call, proposals: Iterable[Call], chip: Chip) -> Iterator[Call]:
    """The proposals, with partial sums added up in L1 wherever they take more steps than `call`.

    Otherwise each step along K reads them back rounded, so that the error grows with the steps.
    If the call turns `packer_l1_acc` off in so many words, such proposals are dropped.
    """
    a, b = call.operands[:2]
    if not (a.shape and b.shape) or 0 in a.shape or 0 in b.shape or not _rounds_each_step(call):
        yield from proposals
        return
    own = _depth(call, chip)
    may_pack = "packer_l1_acc" not in call.attrs.get("compute_config", ())
    for proposal in proposals:
        if _depth(proposal, chip) >= own:
            yield proposal
        elif may_pack:
            yield proposal._replace(attrs=_packing(proposal.attrs, _problem(proposal).precision))


def _problem(call: Call) -> Product:
    return problem_of(call.operands[0], call.operands[1], None, call.results[0], call.attrs)


def _rounds_each_step(call: Call) -> bool:
    """Whether partial sums lose bits on their way: f32 to 11, others to a block-float result's."""
    precision = _problem(call).precision
    narrowed = precision.fp32 or call.results[0].dtype in BLOCK_FLOAT_TILE_BYTES
    return narrowed and not precision.packer


def _depth(call: Call, chip: Chip) -> int:
    """Tiles of K in one step. The fallback program, which has no config, takes them all."""
    if record := call.attrs.get(PROGRAM_CONFIG):
        return int(record.get("in0_block_w", 1))
    problem = _problem(call)
    try:
        config = automatic_config(problem, chip, chip.l1_capacity)
    except (Illegal, Unknown):
        config = None
    return config.depth if config else problem.sizes.k


@remembered
def _packing(attrs: Record, precision: Precision) -> Record:
    stated = attrs.get("compute_config") or Record(
        "device_compute_kernel_config",
        math_fidelity=precision.fidelity,
        math_approx_mode=False,
        fp32_dest_acc_en=precision.fp32,
    )
    return attrs.with_fields(compute_config=stated.with_fields(packer_l1_acc=True))
