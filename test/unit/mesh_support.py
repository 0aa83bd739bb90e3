"""What the tests of the partitioner share."""

import math

import xdsl_ttnn
from xdsl_ttnn import Mesh
from xdsl_ttnn.api import collectives

LINE = Mesh.of({"x": 4})
GRID = Mesh.of({"x": 2, "y": 4})
SQUARE = Mesh.of({"x": 2, "y": 2})


def partitioned(document, shardings, lower=False, objective="bytes"):
    """Goes through the text at each stage, so that the verifier sees it."""
    copy = xdsl_ttnn.parse(xdsl_ttnn.to_text(document))
    xdsl_ttnn.annotate(copy, shardings)
    copy = xdsl_ttnn.parse(xdsl_ttnn.to_text(copy))
    assert not xdsl_ttnn.partition(copy, lower=lower, objective=objective)
    return xdsl_ttnn.parse(xdsl_ttnn.to_text(copy))


def checked(document, shardings, objective="bytes"):
    """Simulates both forms against the unsplit function, and returns the mesh-level one."""
    forms = [partitioned(document, shardings, lower, objective) for lower in (False, True)]
    for form in forms:
        comparison = xdsl_ttnn.compare(document, form)
        assert comparison, comparison
    assert "ttmesh." not in " ".join(kinds(forms[1]))
    return forms[0]


def searched(document, mesh, **options):
    """Partitions a copy with no annotation, checks its values, and plans it without a warning."""
    copy = xdsl_ttnn.parse(xdsl_ttnn.to_text(document))
    xdsl_ttnn.partition(copy, mesh=mesh, **options)
    text = xdsl_ttnn.to_text(copy)
    comparison = xdsl_ttnn.compare(document, xdsl_ttnn.parse(text))
    assert comparison, comparison
    assert not xdsl_ttnn.check(copy)
    return xdsl_ttnn.parse(text)


def kinds(document):
    steps = xdsl_ttnn.programs(document)[0].steps
    return [s.call.kind for s in steps if s.call.kind not in ("deallocate", "get_device")]


def traffic(document):
    return [(each.op.partition(".")[2], each.groups) for each in collectives(document)[0]]


def collective_names(document):
    return [name for name, _ in traffic(document)]


def moved_bytes(document):
    return sum(each.bytes for each in collectives(document)[0])


def random_mesh(rng, ranks=(1, 2, 2, 3), shuffled=0.3, pool=None):
    while math.prod(shape := [rng.choice((1, 2, 2, 3, 4)) for _ in range(rng.choice(ranks))]) > 12:
        pass
    count, devices = math.prod(shape), None
    if rng.random() < shuffled:
        devices = rng.sample(range(max(count, pool or 0)), count)
    return Mesh.of(dict(zip("xyz", shape, strict=False)), devices)


def random_sharding(rng, mesh, rank):
    dims = [[] for _ in range(rank + 1)]
    for axis in rng.sample(mesh.axes, len(mesh.axes)):
        rng.choice(dims).append(axis)
    return mesh.split(*dims[:rank])
