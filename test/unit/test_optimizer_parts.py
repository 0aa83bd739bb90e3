"""The scheduler, legal layouts, chains, the shard solver and the router, each used alone."""

import pytest
from planning_inputs import Planned, block, convolutions, problem_of

from xdsl_ttnn import Builder
from xdsl_ttnn.analysis.options.layouts import LegalCalls, sharded_layouts
from xdsl_ttnn.analysis.options.pricing import Pricer
from xdsl_ttnn.analysis.options.routes import Router
from xdsl_ttnn.analysis.policies import shard_solver
from xdsl_ttnn.analysis.policies.chains import ChainState, L1ChainConfig, build_chains
from xdsl_ttnn.analysis.search import scheduler
from xdsl_ttnn.dialects.generation import Syntax
from xdsl_ttnn.dialects.plain import can_write
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import EMPTY, Record
from xdsl_ttnn.hardware.chip import BLACKHOLE, WORMHOLE
from xdsl_ttnn.hardware.placement import BLOCK, DRAM, DRAM_ROW_MAJOR, HEIGHT, HOST, L1, WIDTH
from xdsl_ttnn.hardware.sharding import has_empty_cores, shard
from xdsl_ttnn.hardware.tensor import Tensor, bank_bytes
from xdsl_ttnn.opmodel.cost import CostModel
from xdsl_ttnn.opmodel.model import AnalyticalModel, hazard

PRICER = Pricer(AnalyticalModel(WORMHOLE), CostModel.default())
SQUARE = Tensor((512, 512), "bf16")
BY_HEIGHT = shard(SQUARE.shape, HEIGHT, (16, 1), WORMHOLE)
BY_WIDTH = shard(SQUARE.shape, WIDTH, (1, 16), WORMHOLE)
FORK, LONG1, LONG2, SHORT, JOIN, RETURN = range(6)


def fork(**settings):
    b = Builder()
    x = b.elementwise("relu", b.input(SQUARE.shape), name="fork")
    long = b.elementwise("gelu", b.elementwise("exp", x, name="long1"), name="long2")
    joined = b.elementwise("add", b.elementwise("neg", x, name="short"), long, name="join")
    return problem_of(b.finish(joined), **settings)


def test_the_scheduler_offers_the_ready_ops_and_leaves_the_choice():
    offers = scheduler.Scheduler(fork().graph)
    assert list(offers.ready) == [FORK]
    offers.take(FORK)
    assert list(offers.ready) == [LONG1, SHORT]
    offers.take(SHORT)
    assert list(offers.ready) == [LONG1]
    for op in (JOIN, SHORT):
        with pytest.raises(ValueError, match="not ready"):
            offers.take(op)


def test_the_short_branch_goes_first():
    graph = fork().graph
    assert scheduler.depth_first(graph) == (FORK, SHORT, LONG1, LONG2, JOIN, RETURN)
    assert scheduler.depth_first(graph, False) == (FORK, LONG1, LONG2, SHORT, JOIN, RETURN)


def test_every_order_is_topological():
    graph = fork().graph
    orders = set(scheduler.all_orders(graph))
    assert len(orders) == 3
    early = scheduler.hoisted(graph, scheduler.input_order(graph), lambda op: op == SHORT)
    assert early.index(SHORT) == 1
    assert {early, scheduler.on_demand(graph), scheduler.input_order(graph)} <= orders


@pytest.mark.parametrize("chip", [WORMHOLE, BLACKHOLE], ids=lambda chip: chip.arch)
def test_sharded_layouts_fit_the_chip(chip):
    tensor = Tensor((3000, 3000), "bf16")
    found = sharded_layouts(tensor, chip)
    assert {placement.scheme for placement in found} == {HEIGHT, WIDTH, BLOCK}
    counts = [placement.core_count for placement in found]
    assert counts == sorted(counts, reverse=True) and counts[0] == chip.cores and counts[-1] > 10
    for placed in map(tensor.at, found):
        assert bank_bytes(placed, chip) <= chip.l1_capacity and not has_empty_cores(placed)


def test_a_limit_keeps_the_most_cores_of_each_scheme():
    found = sharded_layouts(SQUARE, WORMHOLE, limit=1)
    assert [(p.scheme, p.core_count) for p in found] == [(BLOCK, 64), (HEIGHT, 16), (WIDTH, 16)]


def test_legal_calls_are_accepted_and_safe():
    window = Record(begins=(0, 0), ends=(256, 512), step=(1, 1))
    half = Tensor((256, 512), "bf16")
    sliced = Call("slice_static", window, (SQUARE.at(BY_WIDTH),), (half,))
    assert hazard(sliced)
    relu = Call("relu", EMPTY, (SQUARE,), (SQUARE,))
    offered = {}
    for call in (sliced, relu):
        calls = [option.call for option in LegalCalls(PRICER).choices(call, (False,)).options]
        assert all(PRICER.model.ask(c).results == c.results and not hazard(c) for c in calls)
        offered[call.kind] = {c.operands[0].placement for c in calls}
    assert offered["slice_static"] == {DRAM, L1}
    assert offered["relu"] == {DRAM, L1, *sharded_layouts(SQUARE, WORMHOLE)}


def test_an_op_without_rules_has_itself_as_its_only_call():
    call = Call("mystery", EMPTY, (SQUARE,), (SQUARE.at(L1),))
    choices = LegalCalls(PRICER).choices(call, (False,))
    (option,) = choices.options
    assert option.call == call and option.barrier and "no rules" in choices.kept


@pytest.mark.parametrize("model", [block, convolutions])
def test_older_syntax_can_name_the_cores_of_every_legal_call(model):
    calls = [o.call for choices in problem_of(model(2)).choices for o in choices.options]
    placements = {t.placement for call in calls for t in (*call.operands, *call.results)}
    assert all(can_write(placement, Syntax.numbered(2)) for placement in placements)
    assert Planned(model(1)).plan.after.ops_sharded


def test_a_chain_goes_through_its_states_in_order():
    chain = L1ChainConfig()
    chain.add(0, [])
    with pytest.raises(ValueError, match="in build cannot become resolved"):
        chain.become(ChainState.RESOLVED)
    chain.become(ChainState.BUILT)
    with pytest.raises(ValueError, match="takes no more ops"):
        chain.add(1, [])
    chain.become(ChainState.FAILED)
    with pytest.raises(ValueError, match="failed cannot become completed"):
        chain.become(ChainState.COMPLETED)


def chains_of(problem, short_branch_first=True, joins=True):
    return build_chains(problem, scheduler.depth_first(problem.graph, short_branch_first), joins)


def test_a_chain_ends_at_an_op_that_shards_would_slow_down():
    b = Builder()
    x = b.elementwise("relu", b.input((1, 512, 7, 7), "f32"))
    problem = problem_of(b.finish(b.elementwise("exp", b.permute(x, (0, 2, 3, 1)))))
    assert any(option.call.results[0].placement.sharded for option in problem.choices[1].options)
    assert [chain.ops for chain in chains_of(problem)] == [[0], [2]]


def test_a_chain_runs_through_a_join_on_either_operand():
    def ops(**options):
        return [chain.ops for chain in chains_of(fork(), **options)]

    assert ops() == [[FORK, SHORT], [LONG1, LONG2, JOIN]]
    assert ops(short_branch_first=False) == [[FORK, LONG1, LONG2], [SHORT, JOIN]]
    assert ops(joins=False) == [[FORK, SHORT], [LONG1, LONG2]]


def solved(**settings):
    """The long branch's chain, the parts that it resolves to, and each op's placement."""
    problem = fork(**settings)
    chain = chains_of(problem)[-1]
    parts = shard_solver.resolve(problem, chain)
    assert all(part.state is ChainState.RESOLVED for part in parts)
    for part in parts:
        shard_solver.complete(problem, part, lambda op, option: 0.0)
        assert part.state is ChainState.COMPLETED
    configs = [config for part in parts for (config,) in part.configs.values()]
    return chain, parts, [config.call.results[0].placement for config in configs]


def test_the_solver_takes_the_most_cores():
    chain, parts, placements = solved()
    assert parts == [chain] and not chain.resharded
    assert {placement.grid for placement in placements} == {(8, 8)}


def test_a_constraint_propagates_backwards():
    chain, _, placements = solved(override_output_layout="long2=16x1")
    assert placements[:2] == [BY_HEIGHT, BY_HEIGHT] and not chain.resharded


def test_an_edge_with_no_compatible_pair_gets_a_reshard():
    chain, parts, placements = solved(override_output_layout="long1=16x1,long2=1x16")
    assert parts == [chain] and chain.resharded == {LONG2}
    assert placements[:2] == [BY_HEIGHT, BY_WIDTH]


def test_a_failed_edge_splits_the_chain():
    overrides = "long1=16x1,long2=1x16"
    chain, parts, placements = solved(override_output_layout=overrides, memreconfig_enabled=False)
    assert chain.state is ChainState.FAILED
    assert [part.ops for part in parts] == [[LONG1], [LONG2, JOIN]]
    assert all(placement.sharded for placement in placements)


def stops(route):
    return [(move.call.kind, move.call.results[0].placement) for move in route.moves]


def test_the_router_reshards_directly_unless_that_is_off():
    source = SQUARE.at(BY_HEIGHT)
    direct = Router(PRICER, False).best(source, BY_WIDTH)
    detour = Router(PRICER, False, reshards=False).best(source, BY_WIDTH)
    assert stops(direct) == [("to_memory_config", BY_WIDTH)]
    assert [placement.sharded for _, placement in stops(detour)] == [False, True]
    assert direct.cost < detour.cost


def test_to_layout_changes_memory_only_where_the_syntax_lets_it():
    old, new = (
        Router(PRICER, moves).best(SQUARE.at(L1), DRAM_ROW_MAJOR) for moves in (True, False)
    )
    assert stops(old) == [("to_layout", DRAM_ROW_MAJOR)]
    assert sorted(kind for kind, _ in stops(new)) == ["to_layout", "to_memory_config"]


def test_routes_come_cheapest_first_and_may_not_exist():
    router = Router(PRICER, False)
    costs = [route.cost for route in router.all(SQUARE.at(BY_HEIGHT), BY_WIDTH)]
    assert len(costs) == 3 and costs == sorted(costs)
    assert router.cost(SQUARE, DRAM) == 0
    assert router.best(SQUARE, HOST) is None
    assert router.best(SQUARE._replace(dtype="bfp_bf8"), DRAM_ROW_MAJOR) is None
