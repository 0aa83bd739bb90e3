"""Failures that TTNN users have reported: the checker sees each, and no policy plans one."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from planning_inputs import Planned, every_policy, problem_of

import xdsl_ttnn
from xdsl_ttnn import Builder, TTNNError, api
from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.chip import WORMHOLE
from xdsl_ttnn.hardware.placement import BLOCK, DRAM, HEIGHT, L1, L1_ROW_MAJOR, WIDTH
from xdsl_ttnn.hardware.sharding import shard
from xdsl_ttnn.hardware.tensor import Tensor


def move(b, x, placement, name=""):
    kind = "to_memory_config" if placement.tiled == x.tensor.tiled else "to_layout"
    return b.op(kind, [x], x.tensor.at(placement), name=name)


def ballast(b, size):
    """A tensor that takes exactly this many bytes of L1."""
    x = b.input((size // 32, 16), tiled=False)
    return move(b, x, shard(x.shape, HEIGHT, (1, 1), WORMHOLE, tiled=False))


def replay(document):
    (module,) = api.lifted(document)
    return module.replay(module.programs[0])


def only_error(document):
    (error,) = replay(document).errors
    return error


def held_at_fault(document):
    found = replay(document)
    step = next(index for index, step in enumerate(found.steps) if step.faulty)
    return sum(span.size for span in found.spans if span.first <= step <= span.last)


def gated_mlp():
    b = Builder()
    wide = Tensor((2048, 6400), "bf16", L1)  # 400 KiB a core
    gate = b.op("silu", [b.input(wide.shape)], wide, name="gate")
    up = b.op("relu", [b.input(wide.shape)], wide, name="up")
    joined = b.op("multiply", [gate, up], wide, name="join")
    config = Record(
        "matmul_multi_core_reuse_multi_cast_program_config",
        compute_with_storage_grid_size=(8, 8),
        in0_block_w=4,
        out_subblock_h=1,
        out_subblock_w=4,
        out_block_h=8,
        out_block_w=8,
        per_core_m=8,
        per_core_n=8,
        transpose_mcast=False,
        fuse_batch=True,
    )
    operands = [joined, b.parameter((6400, 2048))]
    return b.finish(
        b.op("matmul", operands, (2048, 2048), matmul_program_config=config, name="down")
    )


def test_a_low_join_result_clashes_although_the_totals_fit():
    error = only_error(gated_mlp())
    assert error.message.startswith("ttnn.matmul clashes in L1")
    assert "99,264 B are free below the lowest tensor" in error.message
    assert "holds 409,600 B at 0x32000" in error.notes[0]
    circular = max(step.circular_bytes for step in replay(gated_mlp()).steps)
    assert held_at_fault(gated_mlp()) + circular < WORMHOLE.l1_capacity


@every_policy
def test_the_plan_changes_around_a_low_join_result(policy):
    planned = Planned(gated_mlp(), policy, override_output_layout="gate=l1,up=l1,join=l1")
    assert all(planned.result(name).in_l1 for name in ("gate", "up", "join"))
    assert planned.plan.after.l1_peak <= WORMHOLE.l1_capacity < planned.plan.before.l1_peak


def softmax_of_shards():
    b = Builder()
    x = b.input((9600, 4096))
    x = b.op("relu", [x], x.tensor.at(shard(x.shape, WIDTH, (1, 64), WORMHOLE)), name="scores")
    return b.finish(b.softmax(x, name="softmax"))


def test_circular_buffers_are_checked_for_an_op_that_allocates_no_l1():
    error = only_error(softmax_of_shards())
    assert error.message.startswith("ttnn.softmax clashes in L1")
    assert [span.size for span in replay(softmax_of_shards()).spans] == [1_228_800]


@every_policy
def test_a_softmax_gets_room_for_its_circular_buffers(policy):
    overrides = "scores=1x64,softmax=dram"
    planned = Planned(softmax_of_shards(), policy, override_output_layout=overrides)
    assert planned.result("scores").scheme == WIDTH
    assert planned.step("softmax").call.operands[0].placement == DRAM


def fragmented():
    b = Builder()
    above, x = ballast(b, 457_600), b.input((64, 3808))
    halves = move(b, x, shard(x.shape, HEIGHT, (2, 1), WORMHOLE))
    below = ballast(b, 146_304)
    early = move(b, above, DRAM._replace(tiled=False))
    whole = move(b, halves, shard(x.shape, HEIGHT, (1, 1), WORMHOLE))
    return b.finish(early, b.elementwise("relu", whole), move(b, below, early.tensor.placement))


def test_a_reshard_needs_one_block_and_not_just_the_bytes():
    assert only_error(fragmented()).message == (
        "ttnn.to_memory_config overflows L1: it needs 487,424 B a core; "
        "938,048 B are free, in blocks of at most 480,448 B"
    )


@every_policy
def test_a_fragmented_plan_is_repaired(policy):
    planned = Planned(fragmented(), policy)
    assert planned.plan.warnings == ()


@every_policy
def test_a_view_is_counted_once(policy):
    b = Builder()
    x = b.elementwise("relu", b.input((4096, 8192)), name="big")  # 1 MiB a core
    y = b.elementwise("exp", b.reshape(x, (2, 2048, 8192), name="view"), name="last")
    planned = Planned(b.finish(y), policy, override_output_layout="big=l1,last=dram")
    assert planned.moves == []
    (span,) = replay(planned.document).spans
    assert (span.size, len(span.values)) == (1 << 20, 2)


def long_lived():
    """`t` is made at step 5 and read at 8, 12 and 20. Step 15 needs 1 MiB a core."""
    b = Builder()
    x, t, overrides = b.input((2048, 8192)), None, []
    for step in range(1, 21):
        name = f"s{step}"
        if step in (8, 12, 20):
            x = b.elementwise("add", x, t, name=name)
        elif step in (15, 16):
            x = b.op("typecast", [x], Tensor(x.shape, "f32" if step == 15 else "bf16"), name=name)
        else:
            x = b.elementwise("exp", x, name=name)
        if step == 5:
            t = x
        overrides.append(f"{name}={'l1:interleaved' if step in (5, 15) else 'dram'}")
    return b.finish(x), ",".join(overrides)


@every_policy
def test_reads_before_an_eviction_stay_in_l1(policy):
    document, overrides = long_lived()
    planned = Planned(document, policy, override_output_layout=overrides)
    (spill,) = [m for m in planned.moves_of("s5") if m.call.results[0].placement == DRAM]
    early = [planned.step("s8"), planned.step("s12")]
    assert all(step.call.operands[1].placement.in_l1 for step in early)
    order = [*early, spill, planned.step("s15")]
    assert sorted(order, key=planned.steps.index) == order
    assert "spilled to make room for s15 (typecast)" in planned.decision("s5").reason


@every_policy
def test_an_evicted_tensor_comes_back_as_a_copy_of_its_own(policy):
    document, overrides = long_lived()
    planned = Planned(
        document, policy, override_output_layout=overrides, insert_memreconfig="s20=1"
    )
    *_, spill, back = planned.moves_of("s5")
    assert back.operands == spill.results and planned.step("s20").operands[1] == back.results[0]
    spans = {span.values[0]: span for span in replay(planned.document).spans if span.values}
    first, second = spans[spill.operands[0]], spans[back.results[0]]
    big = spans[planned.step("s15").results[0]]
    assert first.last < big.first and big.last < second.first


def logits():
    b = Builder(syntax=3)
    x = b.input((32, 131072))
    kept = b.op("relu", [b.input((2048, 5120))], Tensor((2048, 5120), "bf16", L1), name="kept")
    rows = move(b, b.op("exp", [x], x.tensor.at(L1), name="logits"), L1_ROW_MAJOR)
    copy = move(b, b.input((32, 196608), tiled=False), L1_ROW_MAJOR)
    tokens = Tensor((32, 1), "u32", DRAM._replace(tiled=False))
    best = [
        b.op("argmax", [r], tokens, dim=1, keep_dim=True, use_multicore=True) for r in (rows, copy)
    ]
    return b.finish(*best, b.elementwise("exp", kept))


def test_untilized_logits_clash_with_the_next_copy():
    error = only_error(logits())
    assert (
        "ttnn.to_memory_config clashes in L1: its circular buffers need 786,432 B" in error.message
    )
    assert any("row_major) holds 262,144 B" in note for note in error.notes)


@every_policy
def test_the_plan_keeps_untilized_logits_out_of_the_way(policy):
    planned = Planned(logits(), policy)
    assert planned.plan.after.l1_peak <= WORMHOLE.l1_capacity < planned.plan.before.l1_peak


def tied():
    """One row of tiles, so that width shards tie with a row of block shards."""
    b = Builder()
    x = b.rms_norm(b.elementwise("relu", b.input((32, 256))), b.parameter((256,)), name="norm")
    return b.finish(b.elementwise("exp", b.matmul(x, b.parameter((256, 256)), name="matmul")))


def test_ties_fall_the_same_way_in_every_process():
    script = (
        "from test_memory_cases import *; from planning_inputs import POLICIES\n"
        "for policy in POLICIES:\n"
        "    planned = Planned(tied(), policy)\n"
        "    print(planned.text, planned.plan.decisions)"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", script],
            cwd=Path(__file__).parent,
            env=os.environ | {"PYTHONHASHSEED": seed},
        )
        for seed in ("1", "2")
    }
    assert len(outputs) == 1
    relu, norm, _, exp, *_ = problem_of(tied()).choices
    for choices in relu, norm, exp:
        least = min(option.cost for option in choices.options)
        assert len({option.call.results for option in choices.options if option.cost == least}) > 1


@every_policy
def test_an_add_of_rank_0_tensors_compiles(policy):
    b = Builder()
    total = b.elementwise("add", b.input(()), b.input(()), name="add")
    planned = Planned(b.finish(b.elementwise("add", total, total)), policy)
    assert planned.step("add").call.results[0].shape == ()
    assert planned.decision("add").runners_up


@every_policy
def test_a_partial_override_with_no_legal_layout_is_an_error_at_its_op(policy):
    def model():
        b = Builder()
        x = b.elementwise("relu", b.input((256, 256)))
        window = {"begins": (0, 0), "ends": (128, 256), "step": (1, 1)}
        text = xdsl_ttnn.to_text(
            b.finish(b.op("slice_static", [x], (128, 256), name="cut", **window))
        )
        return text, xdsl_ttnn.parse(text, "model.mlir")

    text, document = model()
    with pytest.raises(TTNNError) as caught:
        Planned(document, policy, override_output_layout=f"cut=l1:{BLOCK}")
    _, message, position, (why,) = caught.value.diagnostic
    assert "ttnn.slice_static" in text.splitlines()[position.line - 1]
    assert f"cut=l1:{BLOCK}" in message and why.startswith("a hazard: a slice into shards")
    nearest = message.partition("the nearest legal choice is ")[2]
    assert Planned(model()[1], policy, override_output_layout=f"cut={nearest}").result("cut") == L1
