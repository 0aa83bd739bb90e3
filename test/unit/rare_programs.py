"""Each op whose rule covers only interleaved tensors, between ops that would like to use L1."""

from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.placement import DRAM_ROW_MAJOR, HOST
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.rewrite.builder import ModuleBuilder


def given(b, *shape, dtype="bf16", rows=False):
    tensor = Tensor(shape, dtype)
    return b.argument(tensor.at(DRAM_ROW_MAJOR) if rows else tensor)


def computed(b, *shape, rows=False):
    return b.op("neg", given(b, *shape, rows=rows))


def created(kind, **attrs):
    return lambda b: b.op(kind, result=Tensor((40, 96), "bf16"), **attrs)


def along(kind, shape, **attrs):
    return lambda b: b.multi_op(kind, computed(b, *shape), **attrs)[0]


def gather(shape, places, dim, rows=False):
    def build(b):
        index = given(b, *places, dtype="u32", rows=rows)
        return b.op("gather", computed(b, *shape, rows=rows), index, dim=dim)

    return build


def scatter(places, dim, how, rows=False):
    def build(b):
        index = given(b, *places, dtype="u32", rows=rows)
        x, source = computed(b, 40, 96, rows=rows), computed(b, *places, rows=rows)
        return b.op("scatter", x, index, source, dim=dim, scatter_reduce_type=how)

    return build


def copy(b):
    state = given(b, 40, 96)
    before = b.op("exp", state)
    b.multi_op("copy", computed(b, 40, 96), state)
    return b.op("add", before, state)


def conv1d(b):
    weight = b.argument(Tensor((32, 32, 3), "bf16", HOST), parameter=True)
    sizes = {"batch_size": 2, "input_length": 64, "in_channels": 32, "out_channels": 32}
    window = {"kernel_size": 3, "stride": 1, "padding": (2, 0), "dilation": 1, "groups": 1}
    config = Record("conv2d_config", deallocate_activation=True)
    x = computed(b, 2, 64, 32, rows=True)
    return b.op("conv1d", x, weight, **sizes, **window, conv2d_config=config)


def group_norm(images):
    def build(b):
        weight, bias = (given(b, 1, 1, 2, 32, rows=True) for _ in range(2))
        x = computed(b, images, 1, 64, 64)
        return b.op("group_norm", x, weight=weight, bias=bias, num_groups=4, epsilon=1e-5)

    return build


def rotary_embedding_llama(b):
    tables = given(b, 1, 1, 64, 64), given(b, 1, 1, 64, 64), given(b, 1, 1, 32, 32)
    return b.op("rotary_embedding_llama", computed(b, 1, 2, 64, 64), *tables)


def slice_dynamic(b):
    begins, ends = (b.constant(bounds, "u32") for bounds in ([3, 16], [35, 80]))
    return b.op("slice_dynamic", computed(b, 40, 96, rows=True), begins, ends, result=(32, 64))


def elementwise(kind, count):
    return lambda b: b.op(kind, *(computed(b, 40, 96) for _ in range(count)))


PROGRAMS = {
    "zeros": created("zeros", shape=(40, 96)),
    "full": created("full", shape=(40, 96), fill_value=1.5),
    "arange": lambda b: b.op("arange", start=0, end=96, step=1),
    "assign": elementwise("assign", 1),
    "copy": copy,
    "clamp_tensor": elementwise("clamp_tensor", 3),
    "gelu_bw": elementwise("gelu_bw", 2),
    "atan2": elementwise("atan2", 2),
    "cumsum": along("cumsum", (2, 40, 24), dim=-1),
    "prod": along("prod", (40, 4), dim_arg=1, keep_dim=True),
    "gather": gather((40, 96), (40, 20), 1),
    "scatter": scatter((40, 20), 1, "sum"),
    "topk": along("topk", (40, 96), k=5, sorted=True),
    "sort": along("sort", (40, 96)),
    "conv1d": conv1d,
    "global_avg_pool2d": along("global_avg_pool2d", (2, 7, 7, 64)),
    "group_norm": group_norm(1),
    "nlp_concat_heads": along("nlp_concat_heads", (2, 3, 40, 32)),
    "rotary_embedding_llama": rotary_embedding_llama,
    "slice_dynamic": slice_dynamic,
}


def document(build):
    b = ModuleBuilder()
    return b.document(b.op("abs", build(b)))
