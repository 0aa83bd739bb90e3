"""The simulator's ops against JAX."""

from functools import partial

import numpy as np
import pytest
from sim_programs import integers, normal, run_op, tensor_like

from xdsl_ttnn.graph.record import Record
from xdsl_ttnn.hardware.tensor import Tensor
from xdsl_ttnn.opmodel.rules import RULES
from xdsl_ttnn.ops.dense import dense
from xdsl_ttnn.sim.rounding import rounded

jax = pytest.importorskip("jax", reason="JAX is the outside reference: install the extra")
jnp, lax, nn = jax.numpy, jax.lax, jax.nn

CASES = []


def case(kind, reference, *inputs, **attrs):
    CASES.append(pytest.param(kind, reference, inputs, attrs, id=kind))


X, Y, Z = 3 * normal(2, 5, 6), normal(5, 1), normal(2, 5, 6)
POSITIVE, WHOLE, COUNTS = np.abs(X) + 0.1, np.round(Z), np.int32(np.abs(X)) + 1

for kind in ["abs", "cbrt", "ceil", "exp", "expm1", "floor", "isfinite", "sign"]:
    case(kind, getattr(jnp, kind), X)
for kind in ["asinh", "atan", "cos", "sin", "tan", "tanh"]:
    case(kind, getattr(jnp, kind), X)
for kind in ["log", "log1p", "reciprocal", "sqrt"]:
    case(kind, getattr(jnp, kind), POSITIVE)
for kind in ["mish", "relu", "relu6", "sigmoid", "silu"]:
    case(kind, getattr(nn, kind), X)
for kind in ["erf", "erfc", "neg"]:
    case(kind, getattr(lax, kind), X)
for kind in ["add", "atan2", "divide", "maximum", "minimum", "multiply", "remainder", "subtract"]:
    case(kind, getattr(jnp, kind), X, Y)
for kind in ["eq", "ge", "gt", "le", "lt", "ne"]:
    case(kind, getattr(lax, kind), WHOLE, WHOLE[::-1])
for kind in ["logical_and", "logical_or", "logical_xor"]:
    case(kind, getattr(jnp, kind), WHOLE, WHOLE[::-1])
for kind in ["add", "bitwise_and", "bitwise_or", "bitwise_xor", "multiply", "remainder"]:
    case(kind, getattr(jnp, kind), COUNTS - 4, COUNTS[::-1])
case("acos", jnp.acos, np.tanh(Z))
case("asin", jnp.asin, np.tanh(Z))
case("bitwise_not", jnp.invert, COUNTS)
case("logical_left_shift", lax.shift_left, COUNTS, COUNTS[::-1])
case("logical_right_shift", lax.shift_right_logical, -COUNTS, COUNTS[::-1])
case("logical_not", jnp.logical_not, WHOLE)
case("rsqrt", lax.rsqrt, POSITIVE)
case("gelu", partial(nn.gelu, approximate=False), X)
case("hardsigmoid", nn.hard_sigmoid, X)
case("leaky_relu", lambda x: nn.leaky_relu(x, 0.2), X, parameter=0.2)
case("pow", jnp.power, POSITIVE, Y)
case("pow_scalar", lambda x: x**3, X, rhs=3.0)
case("clamp_scalar", lambda x: jnp.clip(x, -1, 2), X, min=-1.0, max=2.0)
case("clamp_tensor", jnp.clip, X, -np.abs(Y), POSITIVE[::-1])
case("where", jnp.where, WHOLE, X, Y)

case("matmul", jnp.matmul, X, normal(6, 7))
case("matmul", lambda a, b: a.mT @ b.mT, X, normal(2, 3, 5), transpose_a=True, transpose_b=True)
case("linear", lambda a, b, c: nn.silu(a @ b + c), X, normal(6, 7), normal(7), activation="silu")
for kind in ["sum", "mean", "max", "min"]:
    case(kind, partial(getattr(jnp, kind), axis=(0, 2)), X, dim_arg=(0, -1), keep_dim=False)
    case(kind, partial(getattr(jnp, kind), keepdims=True), X, keep_dim=True)
case("prod", partial(jnp.prod, axis=1), X, dim_arg=1, keep_dim=False)
case("argmax", partial(jnp.argmax, axis=1), WHOLE, dim=1)
case("argmax", jnp.argmax, X)
case("cumsum", partial(jnp.cumsum, axis=1), X, dim=1)
case("sort", lambda x: (jnp.sort(x, 1), jnp.argsort(x, 1)), X, dim=1)
case("topk", lambda x: lax.top_k(x, 3), X, k=3)

case("softmax", partial(nn.softmax, axis=1), 40 * X, dimension=1)
case(
    "layer_norm",
    lambda x, w, b: nn.standardize(x, epsilon=0.5) * w + b,
    X,
    *normal(2, 6),
    epsilon=0.5,
)
case(
    "rms_norm",
    lambda x, b: x * lax.rsqrt(jnp.mean(x * x, -1, keepdims=True) + 0.5) + b,
    *(X, normal(6)),
    epsilon=0.5,
    operandSegmentSizes=(1, 0, 1),
)
case(
    "batch_norm_inference",
    lambda x, m, v, w, b: nn.standardize(x, mean=m, variance=v, epsilon=0.5) * w + b,
    *(normal(2, 3, 4, 4), normal(1, 3, 1, 1), np.abs(normal(1, 3, 1, 1)), *normal(2, 1, 3, 1, 1)),
    epsilon=0.5,
)

case("to_layout", jnp.asarray, X)
case("to_memory_config", jnp.asarray, X)
case("typecast", lambda x: jnp.asarray(x).astype(jnp.int32), X)
case("reshape", lambda x: jnp.reshape(x, (3, 20)), X, shape=(3, 20))
case("permute", lambda x: lax.transpose(x, (2, 0, 1)), X, permutation=(2, 0, 1))
case("transpose", lambda x: jnp.swapaxes(x, 0, 2), X, dim0=0, dim1=-1)
case("concat", lambda *xs: lax.concatenate(xs, 1), X, Z, dim=1)
BOUNDS = {"begins": (0, 1, 1), "ends": (1, 5, 6), "step": (1, 1, 2)}
case("slice_static", lambda x: lax.slice(x, *BOUNDS.values()), X, **BOUNDS)
WIDTHS = ((0, 1, 0), (2, 0, 0), (1, 3, 0))
case("pad", lambda x: lax.pad(x, 1.5, WIDTHS), X, padding=(0, 1, 2, 0, 1, 3), value=1.5)
case("repeat", lambda x: jnp.tile(x, (2, 1, 3)), X, repeat_dims=(2, 1, 3))
case("repeat_interleave", lambda x: jnp.repeat(x, 3, 1), X, repeats=3, dim=1)
case("embedding", lambda i, w: jnp.take(w, i, 0), integers([4, 0], [2, 4]), X[0])
case("gather", lambda x, i: jnp.take_along_axis(x, i, 1), X, COUNTS[:, :3] % 5, dim=1)
case(
    "scatter",
    lambda x, i, s: jnp.asarray(x).at[i].add(s),
    *(normal(6), integers(5, 1, 5), normal(3)),
    dim=0,
    scatter_reduce_type="sum",
)
case("ttir.argmax", partial(jnp.argmax, axis=1), X, dim_arg=(1,), keep_dim=False)
case("ttir.repeat", lambda x: jnp.tile(x, (2, 3)), Y, repeat_dimensions=(2, 3))
case("ttir.reverse", lambda x: lax.rev(x, (0, 2)), X, dimensions=(0, 2))
case("ttir.broadcast", lambda x: jnp.broadcast_to(x, (5, 4)), Y, broadcast_dimensions=(1, 4))
case(
    "ttir.dot_general",
    lambda a, b: lax.dot_general(a, b, (((2,), (0,)), ((0,), (1,)))),
    *(X, normal(6, 2, 3)),
    **{"batch_dims_lhs": (0,), "batch_dims_rhs": (1,)},
    **{"contract_dims_lhs": (2,), "contract_dims_rhs": (0,)},
)


def attend(query, key, value, **options):
    """JAX has tokens before heads."""
    swapped = (jnp.swapaxes(x, 1, 2) for x in (query, key, value))
    return nn.dot_product_attention(*swapped, **options).swapaxes(1, 2)


def attend_with_sink(query, key, value, sink):
    """The sink is one more key, whose score is its bias and whose value is zero."""
    key, value = (jnp.pad(x, ((0, 0), (0, 0), (0, 1), (0, 0))) for x in (key, value))
    bias = jnp.pad(0.3 * sink, ((0, 0), (0, 0), (0, 0), (6, 0)))
    return attend(query, key, value, bias=bias, scale=0.3)


def decode(query, key, value, **options):
    return attend(query[0, :, :, None], key, value, **options)[None, :, :, 0]


def unpaged(cache, table):
    return jnp.stack([jnp.concatenate([cache[page] for page in row], 1) for row in table])


SDPA = "scaled_dot_product_attention"
Q, K, V, TOKEN = normal(2, 4, 6, 8), normal(2, 2, 6, 8), normal(2, 2, 6, 8), normal(1, 2, 4, 8)
PAGES, TABLE = normal(2, 5, 2, 3, 8), integers([3, 0], [1, 4])
case(SDPA, partial(attend, is_causal=True), Q, K, V, is_causal=True)
case(
    SDPA,
    lambda *x: attend(*x[:3], bias=x[3], scale=0.3),
    *(Q, K, V, normal(2, 1, 6, 6)),
    is_causal=False,
    scale=0.3,
)
case(SDPA, partial(attend, local_window_size=(2, 0)), Q, K, V, sliding_window_size=3)
case(SDPA, partial(attend, local_window_size=2), Q, K, V, is_causal=False, sliding_window_size=4)
case(
    SDPA,
    attend_with_sink,
    *(Q, K, V, 5 * normal(1, 4, 1, 1)),
    is_causal=False,
    scale=0.3,
    operandSegmentSizes=(1, 1, 1, 0, 1),
)
case(
    f"{SDPA}_decode",
    lambda *x: decode(*x[:3], key_value_seq_lengths=x[3] + 1),
    *(TOKEN, K, V, integers(4, 1)),
    operandSegmentSizes=(1, 1, 1, 0, 1, 0),
)
case(
    f"{SDPA}_decode",
    lambda *x: decode(*x[:3], bias=x[3].swapaxes(1, 2) / x[0].shape[-1] ** 0.5),
    *(TOKEN, K, V, normal(2, 1, 4, 6)),
    is_causal=False,
)
case(
    f"paged_{SDPA}_decode",
    lambda q, k, v, t, at: decode(q, unpaged(k, t), unpaged(v, t), key_value_seq_lengths=at + 1),
    *(TOKEN, *PAGES, TABLE, integers(4, 1)),
    operandSegmentSizes=(1, 1, 1, 1, 0, 1, 0),
)


def heads(x, order):
    parts = jnp.split(x, [32, 48], -1)
    return [jnp.einsum(f"bshd->{order}", p.reshape(*x.shape[-3:-1], -1, 8)) for p in parts]


def rotate(x, cosine, sine):
    """As complex numbers, whose halves are the real and the imaginary part."""
    turned = lax.complex(x[..., :4], x[..., 4:]) * lax.complex(cosine[..., :4], sine[..., :4])
    return jnp.concatenate([turned.real, turned.imag], -1)


COUNTED = {"num_heads": 4, "num_kv_heads": 2}
TURNS = np.tile(normal(2, 1, 1, 9, 4), 2)
case(
    "split_query_key_value_and_split_heads",
    partial(heads, order="bhsd"),
    normal(2, 5, 64),
    **COUNTED,
)
case("nlp_create_qkv_heads_decode", partial(heads, order="bshd"), normal(1, 1, 3, 64), **COUNTED)
case("nlp_concat_heads", lambda x: lax.reshape(x, (2, 1, 6, 32), (0, 2, 1, 3)), Q)
case("concatenate_heads", lambda x: lax.reshape(x, (2, 6, 32), (0, 2, 1, 3)), Q)
case(
    "nlp_concat_heads_decode",
    lambda x: jnp.zeros((1, 1, 32, 24)).at[0, 0, :2].set(x[0, :, :3].reshape(2, 24)),
    TOKEN,
    num_heads=3,
)
case("rotary_embedding", lambda x, c, s: rotate(x, c[:, :, :6], s[:, :, :6]), Q, *TURNS)
case(
    "rotary_embedding", lambda x, c, s: rotate(x, c[0, 0, 7], s[0, 0, 7]), Q, *TURNS, token_index=7
)


def rotate_pairs(x, cosine, sine, matrix):
    turns = lax.complex(cosine[..., ::2], sine[..., ::2])
    turned = lax.complex(x[..., ::2], x[..., 1::2]) * turns
    return jnp.stack([turned.real, turned.imag], -1).reshape(x.shape)


QUARTER_TURN = np.kron(np.eye(16), [[0, 1], [-1, 0]]).astype(np.float32)[None, None]
PAIRED_TURNS = normal(2, 1, 1, 3, 32).repeat(2, -1)
case("rotary_embedding_llama", rotate_pairs, normal(1, 2, 3, 64), *PAIRED_TURNS, QUARTER_TURN)


def written(cache, *updates):
    for new, corner in updates:
        cache = lax.dynamic_update_slice(cache, new, corner)
    return cache


case(
    "fill_cache", lambda c, x: written(c, (x, (1, 0, 0, 0))), K, normal(1, 2, 4, 8), batch_offset=1
)
case(
    "update_cache",
    lambda c, x, at: written(c, (x.transpose(2, 1, 0, 3), (0, 0, 3, 0))),
    *(K, normal(1, 2, 2, 8), integers(3)),
)
case(
    "paged_update_cache",
    lambda c, x, at: written(c, (x[:, 1, :, None], (1, 0, 4, 0))),
    *(K, normal(1, 2, 2, 8), integers(-1, 4)),
)
case(
    "paged_update_cache",
    lambda c, x, at, table: written(
        c, (x[:, 0, :, None], (0, 0, 2, 0)), (x[:, 1, :, None], (1, 0, 1, 0))
    ),
    *(PAGES[0], normal(1, 2, 2, 8), integers(5, 1), TABLE),
)
case(
    "paged_fill_cache",
    lambda c, x, table, user: written(c, (x[:, :, :3], (1, 0, 0, 0)), (x[:, :, 3:], (4, 0, 0, 0))),
    *(PAGES[0], normal(1, 2, 5, 8), TABLE, integers(1)),
)

IMAGE, FORMATS = normal(2, 9, 8, 4), ("NHWC", "OIHW", "NHWC")
WINDOW = {"batch_size": 2, "input_height": 9, "input_width": 8, "kernel_size": (3, 2)}
WINDOW |= {"stride": (2, 1), "dilation": (1, 2), "padding": (1, 0, 2, 1)}
CONVOLUTION = WINDOW | {"in_channels": 4, "out_channels": 6, "groups": 2}
RELU = Record("conv2d_config", activation=Record("unary_with_param", op_type="relu"))


def convolve(x, weight, bias):
    options = {"rhs_dilation": (1, 2), "dimension_numbers": FORMATS, "feature_group_count": 2}
    return lax.conv_general_dilated(x, weight, (2, 1), ((1, 0), (2, 1)), **options) + bias


def convolve_transposed(y, weight):
    """The adjoint of the convolution, from 4x9 images to 9x8."""
    return jax.vjp(lambda x: convolve(x, weight, 0), IMAGE)[1](jnp.asarray(y))[0]


def pool(x, start, combine, padding=((1, 2), (0, 1))):
    padding, dilation = ((0, 0), *padding, (0, 0)), (1, 1, 2, 1)
    return lax.reduce_window(x, start, combine, (1, 3, 2, 1), (1, 2, 1, 1), padding, None, dilation)


WEIGHT, BIAS = normal(6, 2, 3, 2), normal(1, 1, 1, 6)
case(
    "conv2d",
    lambda *x: nn.relu(convolve(*x)),
    IMAGE,
    WEIGHT,
    BIAS,
    conv2d_config=RELU,
    **CONVOLUTION,
)
TRANSPOSED = CONVOLUTION | {"in_channels": 6, "out_channels": 4, "output_padding": (1, 0)}
TRANSPOSED |= {"input_height": 4, "input_width": 9}
case("conv_transpose2d", convolve_transposed, normal(2, 4, 9, 6), WEIGHT, **TRANSPOSED)
case("max_pool2d", lambda x: pool(x, -np.inf, lax.max), IMAGE - 3, **WINDOW)
case(
    "max_pool2d",
    lambda x: pool(x, -np.inf, lax.max, ((1, 1), (0, 0))),
    IMAGE,
    ceil_mode=True,
    **WINDOW | {"padding": (1, 0, 0, 0)},
)
case("avg_pool2d", lambda x: pool(x, 0.0, lax.add) / 6, IMAGE, **WINDOW)
case(
    "avg_pool2d",
    lambda x: pool(x, 0.0, lax.add) / pool(jnp.ones_like(x), 0.0, lax.add),
    IMAGE,
    count_include_pad=False,
    **WINDOW,
)
case("global_avg_pool2d", partial(jnp.mean, axis=(1, 2), keepdims=True), IMAGE)
for mode in ("nearest", "bilinear"):
    resize = partial(jax.image.resize, shape=(2, 18, 24, 4), method=mode)
    case("upsample", resize, IMAGE, scale_factor=(2, 3), mode=mode)


def group_norm(x, weight, bias):
    normalized = nn.standardize(x.reshape(2, 9, 3, 2), axis=(1, 3), epsilon=1e-3)
    return normalized.reshape(x.shape) * weight + bias


def conv1d(x, weight, bias):
    options = {"dimension_numbers": ("NWC", "OIW", "NWC"), "feature_group_count": 2}
    y = lax.conv_general_dilated(x, weight, (2,), [(3, 1)], rhs_dilation=(2,), **options)
    return y.reshape(1, 1, -1, 4) + bias


def gelu_backward(gradient, x, tanh):
    return jax.vjp(partial(nn.gelu, approximate=tanh), x)[1](gradient)[0]


AFFINE = {"num_groups": 3, "epsilon": 1e-3, "operandSegmentSizes": (1, 0, 1, 1)}
case("group_norm", group_norm, normal(2, 1, 9, 6), X[0, 0], Z[0, 0], **AFFINE)
LINE = {"batch_size": 2, "input_length": 5, "in_channels": 6, "out_channels": 4, "groups": 2}
LINE |= {"kernel_size": 3, "stride": 2, "padding": (3, 1), "dilation": 2}
case("conv1d", conv1d, X, normal(4, 3, 3), normal(1, 1, 1, 4), **LINE)
for form in ("none", "tanh"):
    case("gelu_bw", partial(gelu_backward, tanh=form == "tanh"), Z, X, approximate=form)
case("pow_tensor", jnp.power, POSITIVE, Y)
case("cumprod", partial(jnp.cumprod, axis=1), Z, dim=1)
case("slice", lambda x: lax.slice(x, *BOUNDS.values()), X, **BOUNDS)
ENDS = np.int32([0, 1, 2]), np.int32([2, 4, 6])
case("slice_dynamic", lambda x, *ends: lax.slice(x, *ends, (1, 2, 1)), X, *ENDS, step=(1, 2, 1))
case("assign", jnp.copy, X)
case("zeros", lambda: jnp.zeros((2, 3)))
case("ones", lambda: jnp.ones((2, 3)))
case("full", lambda: jnp.full((2, 3), -1.5), fill_value=-1.5)
case("arange", lambda: jnp.arange(9, 1, -3), start=9, end=1, step=-3)
case("constant", lambda: jnp.asarray(X), value=dense(X, "f32"))
case("copy", lambda source, _: source, X, Z)


@pytest.mark.parametrize(("kind", "reference", "inputs", "attrs"), CASES)
def test_op_agrees_with_jax(kind, reference, inputs, attrs):
    expected = reference(*inputs)
    expected = [
        np.asarray(e) for e in (expected if isinstance(expected, list | tuple) else [expected])
    ]
    results = [] if "cache" in kind or kind == "copy" else list(map(tensor_like, expected))
    for found, wanted in zip(run_op(kind, inputs, results, **attrs), expected, strict=True):
        assert found.shape == wanted.shape
        np.testing.assert_allclose(found, wanted, rtol=2e-5, atol=2e-5)


def test_every_modelled_op_has_a_case():
    assert set(RULES) - {"empty"} <= {each.values[0] for each in CASES}


@pytest.mark.parametrize("shape", [(1, 1, 12, 6), (1, 1, 64, 32)])
def test_prepared_weights_convolve_as_raw_ones(shape):
    (weight,) = run_op("prepare_conv2d_weights", [WEIGHT], [Tensor(shape, "f32")], **CONVOLUTION)
    (bias,) = run_op("prepare_conv2d_bias", [BIAS], [Tensor((1, 1, 1, shape[3]), "f32")])
    expected = np.asarray(convolve(IMAGE, WEIGHT, BIAS))
    (found,) = run_op("conv2d", [IMAGE, weight, bias], [tensor_like(expected)], **CONVOLUTION)
    np.testing.assert_allclose(found, expected, atol=2e-5)


def test_bf16_rounding_agrees_with_jax():
    bits = np.random.default_rng(0).integers(0, 1 << 32, 100_000, np.uint32)
    ties = bits & 0xFFFF0000 | 0x8000
    values = np.concatenate([bits, ties, np.uint32([0x7FFFFFFF, 0xFFFFFFFF])]).view(np.float32)
    with np.errstate(all="ignore"):
        expected = values.astype(jnp.bfloat16).astype(np.float32)
    np.testing.assert_array_equal(rounded(values, "bf16"), expected)


def along_axis(function):
    """Runs a collective along the second axis of a 2x3 mesh."""
    mapped = jax.vmap(jax.vmap(function, axis_name="x"))
    return lambda x: np.asarray(mapped(x.reshape(2, 3, 6, 3)))


@pytest.mark.parametrize(
    ("kind", "reference", "attrs"),
    [
        ("all_gather", lambda x: lax.all_gather(x, "x", axis=1, tiled=True), {"all_gather_dim": 1}),
        ("all_reduce", lambda x: lax.psum(x, "x"), {"reduce_type": "sum"}),
        ("all_reduce", lambda x: lax.pmax(x, "x"), {"reduce_type": "max"}),
        (
            "reduce_scatter",
            lambda x: lax.psum_scatter(x, "x", tiled=True),
            {"reduce_type": "sum", "scatter_dim": 0},
        ),
        (
            "all_to_all",
            lambda x: lax.all_to_all(x, "x", 0, 1, tiled=True),
            {"split_dim": 0, "concat_dim": 1},
        ),
        (
            "mesh_partition",
            lambda x: lax.dynamic_slice_in_dim(x, 2 * lax.axis_index("x"), 2),
            {"dim": 0},
        ),
    ],
)
def test_collective_agrees_with_jax(kind, reference, attrs):
    values = normal(6, 6, 3)
    expected = along_axis(reference)(values)
    result = [tensor_like(expected[0, 0])]
    (found,) = run_op(kind, [values], result, (2, 3), cluster_axis=1, **attrs)
    np.testing.assert_allclose(found.reshape(expected.shape), expected, atol=1e-6)

    columns = values.reshape(2, 3, 6, 3).swapaxes(0, 1).reshape(values.shape)
    (found,) = run_op(kind, [columns], result, (3, 2), cluster_axis=0, **attrs)
    found = found.reshape(3, 2, *found.shape[1:]).swapaxes(0, 1)
    np.testing.assert_allclose(found, expected, atol=1e-6)
