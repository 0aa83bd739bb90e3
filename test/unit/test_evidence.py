"""The planner proposes only what the record of real kernels proves. No kernel runs here."""

import random

import pytest

from benchmarks.generator import generate
from benchmarks.kernels.examples import Examples, Origin, alone
from benchmarks.kernels.ledger import FAMILIES, Ledger
from benchmarks.kernels.shrinking import shrunk, with_raw_weights, work
from xdsl_ttnn import Builder, api, sim
from xdsl_ttnn.analysis.options.layouts import in_dram
from xdsl_ttnn.analysis.planner import POLICIES, Planner
from xdsl_ttnn.analysis.settings import Settings
from xdsl_ttnn.analysis.steering.naming import Names
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import EMPTY
from xdsl_ttnn.hardware.chip import WORMHOLE
from xdsl_ttnn.hardware.placement import BLOCK, DRAM, HEIGHT, L1, first_cores
from xdsl_ttnn.hardware.sharding import shard
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel import unruled
from xdsl_ttnn.opmodel.evidence import UNPROVEN, admit_all, class_of, is_proven
from xdsl_ttnn.opmodel.evidence.record import Trial, family_file, proven_classes, read_trials
from xdsl_ttnn.opmodel.matmul.config import REUSE, TALL, Config, record_from
from xdsl_ttnn.opmodel.model import hazard

TRIALS = [trial for family in FAMILIES for trial in read_trials(family_file(family))]


def planned(ir, admits=is_proven, **settings):
    (module,) = api.lifted(ir)
    (program,) = module.programs
    planner = Planner(Settings(**settings), module.model, module.costs, admits=admits)
    problem = planner.problem(program)
    return program, problem, planner.plan(program, problem, Names([program]))


def new_classes(program, calls):
    given = {step.call for step in program.steps}
    return {class_of(call) for call in calls if unruled.has_rules(call) and call not in given}


@pytest.mark.parametrize("seed", range(len(POLICIES)))
def test_every_option_and_move_of_a_plan_is_in_the_record(seed):
    passed = {t.call_class for t in TRIALS if t.verdict in ("passed", "imprecise", "used")}
    passed -= {t.call_class for t in TRIALS if t.verdict in ("wrong", "hung", "crashed")}
    ir = generate(seed, 6, large=False)
    (module,) = api.lifted(ir)
    (program,), policy = module.programs, list(POLICIES)[seed]
    settings = Settings(policy, row_major_enabled=bool(seed % 2))
    problem = Planner(settings, module.model, module.costs).problem(program)
    offered = new_classes(program, (o.call for each in problem.choices for o in each.options))
    (plan,) = api.optimize(ir, settings)
    assert offered
    assert offered | new_classes(program, (step.call for step in plan.program.steps)) <= passed


def chain():
    b = Builder()
    x = b.elementwise("gelu", b.input((2048, 512)))
    return api.parse(api.to_text(b.finish(b.elementwise("neg", b.elementwise("relu", x)))))


def test_with_no_evidence_the_input_stands_and_the_refusals_say_why():
    program, problem, plan = planned(chain(), admits=lambda call: False)
    assert new_classes(program, (step.call for step in plan.program.steps)) == set()
    assert UNPROVEN in {refusal.why for refusal in problem.choices[0].refusals}
    assert planned(chain(), admits=admit_all)[2].after.ops_in_l1


def test_a_plans_own_calls_and_moves_stay_allowed():
    ir = chain()
    api.optimize(
        ir, Settings(override_output_layout="%1=l1:block_sharded", insert_memreconfig="%2=0")
    )
    *_, plan = planned(ir, admits=lambda call: False)
    assert plan.after.ops_sharded
    assert plan.after.estimated_us <= plan.before.estimated_us


def test_an_override_gets_an_unproven_call():
    *_, plan = planned(chain(), lambda call: False, override_output_layout="%1=l1:block_sharded")
    assert any(t.placement.scheme == BLOCK for t in plan.program.tensors().values())


@pytest.mark.parametrize(
    ("verdicts", "proven"),
    [
        ("passed", True),
        ("passed unsupported refused", True),
        ("unsupported used", True),
        ("passed wrong", False),
        ("passed hung", False),
        ("unsupported used crashed", False),
        ("used", False),
        ("imprecise", True),
        ("unsupported refused", False),
    ],
)
def test_what_proves_a_class(verdicts, proven):
    trials = [Trial("c", "blackhole", verdict, "-", "") for verdict in verdicts.split()]
    assert ("c" in proven_classes(trials)) == proven


def move(shape, source, target):
    ends = ((Tensor(shape, "bf16", placement),) for placement in (source, target))
    return Call("to_memory_config", EMPTY, *ends)


def test_a_class_keeps_the_regimes_and_drops_the_sizes():
    def rows(shape, cores, tiled=True):
        return shard(shape, HEIGHT, (cores, 1), WORMHOLE, tiled)

    even = rows((256, 64), 4)
    named = "to_memory_config: height -> interleaved"
    assert class_of(move((256, 64), even, DRAM)) == named
    assert class_of(move((8192, 512), rows((8192, 512), 64), L1)) == named
    assert class_of(move((256, 64), rows((256, 64), 3), L1)) == f"{named}; uneven"
    spare = even._replace(cores=first_cores(6, 8))
    assert class_of(move((256, 64), spare, L1)) == f"{named}; empty-cores"
    narrow = move((64, 12), rows((64, 12), 4, False), rows((64, 12), 2, False))
    assert class_of(narrow) == "to_memory_config: height-rows -> height-rows; unaligned"


def test_a_matmuls_class_names_each_axis_with_several_blocks():
    a, b, result = (Tensor(shape, "bf16") for shape in ((1024, 128), (128, 256), (1024, 256)))
    for depth, block, regimes in (
        (4, (4, 8), "tall"),
        (2, (4, 8), "tall k-blocks"),
        (4, (2, 4), "tall m-blocks n-blocks"),
    ):
        config = record_from(Config(TALL, (8, 8), depth, (4, 8), block, (1, 1)))
        call = Call("matmul", EMPTY.with_fields(matmul_program_config=config), (a, b), (result,))
        assert class_of(call).endswith(f"; {regimes}")


@pytest.mark.parametrize(("depth", "faulty"), [(50, True), (64, False)])
def test_batched_shards_must_have_no_padding_along_k(depth, faulty):
    shards = shard((6, 50, depth), HEIGHT, (2, 1), WORMHOLE)
    operands = Tensor((6, 50, depth), "bf16", shards), Tensor((6, depth, 64), "bf16")
    config = record_from(Config(REUSE, (8, 8), 2, (6, 2), (6, 2), (2, 2)))
    attrs = EMPTY.with_fields(matmul_program_config=config)
    found = hazard(Call("matmul", attrs, operands, (Tensor((6, 50, 64), "bf16"),)))
    assert ("padding along K" in found) == faulty


def test_the_record_is_sorted_so_that_it_merges():
    for family in FAMILIES:
        lines = family_file(family).read_text("utf-8").splitlines()
        assert lines
        assert lines == sorted(set(lines))


def test_a_ledger_resumes_from_its_files(tmp_path):
    call = move((256, 64), DRAM, L1)
    Ledger(tmp_path).add(call, "blackhole", "passed", 0.0)
    assert Ledger(tmp_path).verdicts(class_of(call), "blackhole") == ["passed"]


def test_large_ops_shrink_to_small_ones_that_simulate():
    calls = {s.call for seed in range(6) for s in api.programs(generate(seed))[0].steps}
    large = sorted((c for c in calls if unruled.has_rules(c) and work(c) > 1), key=str)
    assert len({call.kind for call in large}) > 10
    for call in large:
        small = shrunk(in_dram(with_raw_weights(call)), random.Random(0), 0.1)
        assert work(small) <= 0.1, small
        sim.run(alone(small, WORMHOLE), checked=False)


def test_a_small_example_has_the_class_of_a_large_call():
    a, b, result = (Tensor(s, "bf16") for s in ((8192, 2048), (2048, 4096), (8192, 4096)))
    origin = Origin(Call("matmul", EMPTY, (a, b), (result,)), (False, True))
    name = "matmul: block, interleaved -> block; grid k-blocks uneven"
    found = Examples(WORMHOLE, 0).find(name, [origin], set())
    assert class_of(found) == name
    assert work(found) < 1
