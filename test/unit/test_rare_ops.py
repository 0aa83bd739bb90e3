"""The ops whose rules cover only interleaved tensors: plans around them, and what they cost."""

import pytest
from rare_programs import PROGRAMS, document

import xdsl_ttnn
from xdsl_ttnn.analysis.options.pricing import Pricer
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.chip import WORMHOLE
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel.cost import CostModel
from xdsl_ttnn.opmodel.evidence import is_proven
from xdsl_ttnn.opmodel.model import AnalyticalModel
from xdsl_ttnn.ops import view
from xdsl_ttnn.rewrite.lift import lift
from xdsl_ttnn.rewrite.scope import Scope

PRICER = Pricer(AnalyticalModel(WORMHOLE), CostModel.default())


def calls_of(planned, kind):
    scope = Scope(planned.modules[0])
    (function,) = scope.inference_functions()
    return [step.call for step in lift(function, scope).steps if step.call.kind == kind]


@pytest.mark.parametrize("kind", PROGRAMS)
def test_a_plan_lets_a_proven_op_use_l1_and_keeps_the_values(kind):
    original, planned = document(PROGRAMS[kind]), document(PROGRAMS[kind])
    xdsl_ttnn.optimize(planned)
    (call,) = calls_of(planned, kind)
    in_l1 = any(tensor.placement.in_l1 for tensor in (*call.operands, *call.results))
    # tt-mlir wants a copy's source where its destination is.
    assert in_l1 == (kind != "copy" and is_proven(call))
    assert xdsl_ttnn.compare(original, planned)


def time_of(kind, *operands, **attrs):
    call = Call(kind, Record(**attrs), operands, ())
    return PRICER.vet(call._replace(results=view(call).infer())).time


def test_a_filled_tensor_costs_its_trip_from_the_host_and_an_empty_one_nothing():
    assert time_of("zeros", shape=(1024, 1024)) == pytest.approx(2**21 / 12e3, rel=0.1)
    assert time_of("empty", shape=(1024, 1024)) == 0


def test_topk_is_faster_on_a_row_that_it_can_cut_among_cores():
    whole, cut = (time_of("topk", Tensor((32, n), "bf16"), k=32) for n in (16352, 16384))
    assert whole > 5 * cut


def test_a_gather_from_rows_too_long_to_hold_passes_over_its_index_for_each_tile():
    index = Tensor((32, 32), "u32")
    held, streamed = (time_of("gather", Tensor((32, n), "bf16"), index, dim=1) for n in (32, 1952))
    assert streamed > 30 * held
