"""The simulator's rounding, memory model, calls and inputs."""

import numpy as np
import pytest
from sim_programs import Sketch, integers, normal, run_op

from xdsl_ttnn import TTNNError, compare, run, sim
from xdsl_ttnn.graph.record import Opaque, Record
from xdsl_ttnn.hardware.placement import HOST, l1_interleaved
from xdsl_ttnn.hardware.tensor import TILE_BYTES, Tensor
from xdsl_ttnn.sim.rounding import rounded

T = Tensor((32, 32), "bf16")
CACHE, NEW = Tensor((2, 1, 32, 32), "bf16"), Tensor((1, 1, 32, 32), "bf16")


def test_sixteen_neighbours_share_an_exponent():
    row = np.full(20, 0.3, np.float32)
    row[3] = 64
    assert list(rounded(row, "bfp_bf8")) == [0] * 3 + [64] + [0] * 12 + [77 / 256] * 4
    assert list(rounded(np.float32([7.9, -2.5, 0.6]), "bfp_bf4")) == [7, -2, 1]


@pytest.mark.parametrize("dtype", TILE_BYTES)
def test_rounding_twice_is_rounding_once(dtype):
    values = 100 * normal(50, 37) ** 3
    values[0, :3] = np.nan, np.inf, 1e-44
    once = rounded(values, dtype)
    np.testing.assert_array_equal(rounded(once, dtype), once)


def test_integers_truncate_and_wrap():
    assert list(rounded(np.float32([-1.7, 2.9, 257]), "u8")) == [255, 2, 1]


@pytest.mark.parametrize("dtype", ["bf16", "bfp_bf8"])
def test_an_activation_gives_the_same_bits_wherever_it_is_written(dtype):
    t = Tensor((32, 32), dtype)
    fused = Record("config", fused_activation=Record("unary_with_param", op_type="gelu"))
    named, configured, separate, missing = (Sketch(t, t) for _ in range(4))
    expected = separate.returning(separate.op("gelu", [separate.op("matmul", [0, 1], t)], t))
    for sketch, attrs in (
        (named, {"activation": "gelu"}),
        (configured, {"matmul_program_config": fused}),
    ):
        program = sketch.returning(sketch.op("matmul", [0, 1], t, **attrs))
        assert compare(expected, program, checked=False)
    assert not compare(expected, missing.returning(missing.op("matmul", [0, 1], t)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("dense<1.5> : tensor<2xf32>", [1.5, 1.5]),
        ("dense<[0xFF80, -2.0e+00]> : tensor<2xbf16>", [-np.inf, -2]),
        ('dense<"0x803F00C0"> : tensor<2xbf16>', [1, -2]),
        ('dense<"0xFFFFFFFF07000000"> : tensor<2xsi32>', [-1, 7]),
        ("dense<[[true], [false]]> : tensor<2x1xi1>", [1, 0]),
    ],
)
def test_constants(text, expected):
    (found,) = run_op("constant", [], [Tensor((2,), "f32")], value=Opaque(text))
    assert list(found) == expected


def test_creation():
    three = [Tensor((3,), "si32")]
    assert list(run_op("arange", [], three, start=7, end=1, step=-2)[0]) == [7, 5, 3]
    assert list(run_op("full", [], three, fill_value=-4)[0]) == [-4] * 3
    assert np.isnan(run_op("empty", [], [T])[0]).all()


@pytest.mark.parametrize("checked", [True, False])
def test_a_freed_tensor_is_gone(checked):
    s = Sketch(T)
    x = s.op("relu", [0], T)
    s.op("deallocate", [x])
    with pytest.raises(TTNNError, match=r"f:3:1: error: ttnn.exp uses value 1 after it was freed"):
        run(s.returning(s.op("exp", [x], T)), checked=checked)


@pytest.mark.parametrize("checked", [True, False])
@pytest.mark.parametrize("force", [True, False])
def test_only_a_forced_free_takes_the_views_too(force, checked):
    s = Sketch(T)
    view = s.op("reshape", [0], NEW, shape=NEW.shape)
    s.op("deallocate", [0], force=force)
    program = s.returning(s.op("neg", [view], NEW))
    if force:
        with pytest.raises(TTNNError, match=r"f:3:1.* freed by ttnn.deallocate on line 2"):
            run(program, checked=checked)
    else:
        outcome = run(program, checked=checked)
        np.testing.assert_array_equal(outcome.results[0][0, 0], -outcome.inputs[0])


def test_an_overflow_of_l1_stops_the_run():
    large = Tensor((8192, 8192), "bf16")
    s = Sketch(T)
    x = s.op("zeros", [], large)
    program = s.returning(s.op("to_memory_config", [x], large.at(l1_interleaved(True))))
    with pytest.raises(TTNNError, match=r"f:2:1: error: ttnn.to_memory_config overflows L1"):
        run(program)


def test_an_update_reaches_views_but_not_copies_nor_the_callers_array():
    flat = Tensor((64, 32), "bf16")
    s = Sketch(CACHE, NEW)
    view = s.op("reshape", [0], flat, shape=flat.shape)
    copy = s.op("to_memory_config", [0], CACHE.at(l1_interleaved(True)))
    s.op("fill_cache", [0, 1], batch_offset=1)
    cache = np.zeros(CACHE.shape, np.float32)
    outcome = run(s.returning(view, copy), [cache, np.ones(NEW.shape)])
    assert list(outcome.results[0][:, 0]) == [0] * 32 + [1] * 32
    assert list(outcome.updated[0][:, 0, 0, 0]) == [0, 1]
    assert not outcome.results[1].any()
    assert not cache.any()


def test_updates_are_compared():
    def filling(*users):
        s = Sketch(CACHE, NEW)
        for user in users:
            s.op("fill_cache", [0, 1], batch_offset=user)
        return s.returning(1)

    assert compare(filling(0, 1), filling(1, 0))
    assert compare(filling(0), filling(1)).differs
    assert compare(filling(), filling(1)).differs


def test_a_callee_frees_its_callers_tensor():
    callee, main = Sketch(T, name="consume"), Sketch(T)
    callee.op("deallocate", [0], force=True)
    main.op("func.call", [0], callee="consume")
    program = main.returning(main.op("exp", [0], T))
    with pytest.raises(TTNNError, match=r"f:2:1: error: ttnn.exp uses value 0 after it was freed"):
        run(sim.of_program(program, [callee.returning()]))


def test_a_trace_runs_once():
    work, capture = Sketch(T, name="work"), Sketch(T, name="capture")
    work.op("copy", [work.op("add", [0, 0], T), 0])
    for _ in range(2):
        capture.op("func.call", [0], callee="work")
    main = Sketch(T)
    main.op("capture_or_execute_trace", [0], capture_callee="capture", execute_callee="execute")
    outcome = run(sim.of_program(main.returning(), [work.returning(), capture.returning()]))
    np.testing.assert_array_equal(outcome.updated[0], 2 * outcome.inputs[0])


@pytest.mark.parametrize(
    ("kind", "attrs", "message"),
    [
        ("mystery", {}, "ttnn.mystery cannot be simulated: the simulator does not implement"),
        ("func.call", {"callee": "absent"}, "has no TTNN or TTIR body"),
        ("func.call", {"callee": "main"}, "@main calls itself"),
        ("ttir.permute", {}, "without its attribute 'permutation'"),
        ("ttir.permute", {"permutation": (0, 5)}, "cannot be simulated on these operands"),
        ("all_reduce", {"reduce_type": "sum", "cluster_axis": 2}, "the mesh has 2 axes"),
    ],
)
def test_what_cannot_run_is_an_error_at_its_op(kind, attrs, message):
    s = Sketch(T)
    program = s.returning(s.op(kind, [0], T, **attrs))
    with pytest.raises(TTNNError, match=f"f:1:1: error: .*{message}"):
        run(sim.of_program(program, [program]))


@pytest.mark.parametrize("index", [-1, 5])
def test_an_index_out_of_range_is_an_error(index):
    with pytest.raises(TTNNError, match=f"has the index {index}, outside 0 to 4"):
        run_op("embedding", [integers(0, index), normal(5, 4)], [Tensor((2, 4), "f32")])


def test_seeded_inputs_suit_their_uses_through_calls():
    ids, table = Tensor((500,), "si32"), Tensor((3, 400), "f32")
    rows, weight = Tensor((500, 400), "f32"), Tensor((400, 400), "f32")
    constants = Sketch(weight.at(HOST), name="constants")
    prepared = constants.returning(constants.op("to_device", [0], weight))
    s = Sketch(ids, table, weight.at(HOST), rows)
    x = s.op("embedding", [s.op("typecast", [0], ids._replace(dtype="u32")), 1], rows)
    x = s.op("matmul", [x, s.op("ttcore.load_cached", [2], weight, callee="constants")], rows)
    x = s.op("multiply", [x, s.op("rsqrt", [s.op("add", [3, 3], rows)], rows)], rows)
    outcome = run(sim.of_program(s.returning(x), [prepared]), checked=False)
    assert set(outcome.inputs[0]) == {0, 1, 2}
    assert 0.5 < outcome.results[0].std() < 1


def test_the_seed_decides_each_input_alone():
    program = Sketch(T, T).returning(0, 1)
    a, b = run(program, seed=1).results
    assert not np.array_equal(a, b)
    assert not np.array_equal(a, run(program, seed=2).results[0])
    np.testing.assert_array_equal(b, run(program, {"arg0": b}, seed=1).results[1])


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"x": [1, 2]}, "has no argument 'x'"),
        ([[1, 2], [3, 4]], "has no argument 'arg1'"),
        ([[1, 2, 3]], r"has the shape \(3,\), but @main takes \(2,\)"),
        ([[1, 2.5]], "holds values that its type u8 cannot"),
        ([[1, 256]], "holds values that its type u8 cannot"),
        ([["a", "b"]], "not real numbers"),
    ],
)
def test_bad_inputs_are_refused(inputs, message):
    with pytest.raises(TTNNError, match=message):
        run(Sketch(Tensor((2,), "u8")).returning(0), inputs)


def test_inputs_too_large_for_the_machine_are_refused():
    with pytest.raises(TTNNError, match="GB as float32"):
        run(Sketch(Tensor((1 << 24, 1 << 24), "f32")).returning(0))


def test_one_bit_is_a_difference():
    t = Tensor((32, 32), "f32")
    a, b = Sketch(t), Sketch(t)
    one, next_up = (
        s.returning(s.op("full", [], t, fill_value=value)) for s, value in ((a, 1), (b, 1 + 2**-23))
    )
    assert compare(one, next_up).differs
    assert compare(one, next_up, tolerance=1e-6)


def test_nans_everywhere_are_no_agreement():
    s = Sketch(T)
    program = s.returning(s.op("sqrt", [0], T))
    comparison = compare(program, program, [-np.ones(T.shape)])
    assert not comparison
    assert not comparison.differs
    assert compare(program, program, [normal(32, 32)])
    assert not compare(s.returning(), s.returning())


@pytest.mark.parametrize("tolerance", [0, 0.9])
@pytest.mark.parametrize("fill", [np.nan, np.inf])
def test_no_tolerance_covers_a_value_that_is_not_finite(fill, tolerance):
    s = Sketch(T)
    filled = s.returning(s.op("full", [], T, fill_value=fill))
    assert compare(Sketch(T).returning(0), filled, tolerance=tolerance).differs
