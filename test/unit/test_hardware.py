import pytest

from xdsl_ttnn.hardware import allocator
from xdsl_ttnn.hardware.chip import BLACKHOLE, WORMHOLE, described_chip
from xdsl_ttnn.hardware.placement import (
    BLOCK,
    HEIGHT,
    L1,
    L1_ROW_MAJOR,
    WIDTH,
    Placement,
    canonical_cores,
    first_cores,
)
from xdsl_ttnn.hardware.sharding import has_empty_cores, shard, sharding_problem, shardings
from xdsl_ttnn.hardware.tensor import Tensor, bank_bytes


def test_capacities_are_the_mock_devices():
    assert WORMHOLE.l1_capacity == 1_328_064
    assert BLACKHOLE.l1_capacity == 1_395_968


@pytest.mark.parametrize(("stated", "used"), [(1024, 105_536), (106_272, 106_272)])
def test_an_old_description_gets_todays_firmware_size(stated, used):
    assert described_chip("wormhole_b0", (8, 8), 1_499_136, stated, 12, 1 << 30).l1_base == used


def test_allocation_takes_the_highest_hole_that_fits():
    heap, addresses = (), []
    for size in (4096, 2048, 1024, 2048):
        heap, address = allocator.allocate(heap, size, WORMHOLE)
        addresses.append(address)
    assert addresses == [WORMHOLE.l1_top - end for end in (4096, 6144, 7168, 9216)]
    heap = allocator.release(allocator.release(heap, addresses[0]), addresses[2])
    assert allocator.allocate(heap, 1000, WORMHOLE)[1] == WORMHOLE.l1_top - 1024
    assert allocator.allocate(heap, 5000, WORMHOLE)[1] == addresses[3] - 5024
    assert allocator.room_below(heap, WORMHOLE) == WORMHOLE.l1_capacity - 9216


def test_free_bytes_in_small_holes_do_not_make_room():
    heap, first = allocator.allocate((), 480_448, WORMHOLE)
    heap, _ = allocator.allocate(heap, WORMHOLE.l1_capacity - 938_048, WORMHOLE)
    heap = allocator.release(heap, first)
    assert allocator.free_bytes(heap, WORMHOLE) == 938_048
    assert allocator.largest_hole(heap, WORMHOLE) == 480_448
    assert allocator.allocate(heap, 487_424, WORMHOLE) is None


@pytest.mark.parametrize(
    ("tensor", "size"),
    [
        (Tensor((8, 7, 7), "bf16", L1), 2048),
        (Tensor((65 * 32, 32), "bfp_bf8", L1), 2 * 1088),
        (Tensor((1000, 20), "bf16", L1_ROW_MAJOR), 768),
        (
            Tensor((100, 20), "bf16", Placement("l1", False, HEIGHT, (50, 20), ((0, 0, 1, 0),))),
            2400,
        ),
    ],
)
def test_bytes_on_a_core_include_padding(tensor, size):
    assert bank_bytes(tensor, WORMHOLE) == size


def test_a_cut_uses_only_the_cores_that_get_data():
    placement = shard((1, 1, 25088, 64), HEIGHT, (64, 1), WORMHOLE)
    assert (placement.shard, placement.core_count) == ((416, 64), 61)


@pytest.mark.parametrize("chip", [WORMHOLE, BLACKHOLE])
@pytest.mark.parametrize("shape", [(), (2, 50, 768), (1, 1, 392, 2048)])
def test_every_offered_sharding_can_be_allocated(chip, shape):
    placements = shardings(shape, chip)
    assert {placement.scheme for placement in placements} == {HEIGHT, WIDTH, BLOCK}
    for placement in placements:
        tensor = Tensor(shape, "bf16", placement)
        assert not sharding_problem(tensor, chip)
        assert not has_empty_cores(tensor)
        assert canonical_cores(placement.cores) == placement.cores


def test_too_few_cores_for_the_shards_is_a_problem():
    placement = Placement("l1", True, HEIGHT, (32, 64), first_cores(3, 8))
    assert "4 shards for 3 cores" in sharding_problem(
        Tensor((128, 64), "bf16", placement), WORMHOLE
    )
