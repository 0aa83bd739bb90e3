"""A small PyTorch function for each ATen op that the importer lowers, and its inputs' shapes."""

import torch
from torch import nn
from torch.nn import functional as F

M, IMAGE, SEQUENCE = (5, 40), (2, 16, 12, 10), (2, 16, 21)
HEADS = (2, 4, 9, 32)
IDS = torch.tensor([[3, 0, 4], [1, 1, 2]])


def positive(x):
    return x.abs() + 0.5


def small(x):
    return x.clamp(-0.9, 0.9)


def randomized(layer):
    for tensor in (*layer.parameters(), *layer.buffers()):
        if tensor.is_floating_point():
            tensor.data = torch.rand_like(tensor) + 0.5
    return layer


def cases():
    """By name: a function or a module, and a shape or a tensor for each input."""
    unary = "abs atan asinh ceil cos erf erfc exp expm1 floor neg relu sigmoid sign sin tanh trunc"
    activations = "relu6 silu mish hardsigmoid hardswish gelu leaky_relu hardtanh elu softplus"
    return {
        "unary": (lambda x: [getattr(torch, f)(x) for f in unary.split()], M),
        "activations": (lambda x: [getattr(F, f)(x) for f in activations.split()], M),
        "positive": (
            lambda x: [
                getattr(torch, f)(positive(x))
                for f in ("log", "log2", "log10", "log1p", "sqrt", "rsqrt", "reciprocal")
            ],
            M,
        ),
        "arcs": (lambda x: [f(small(x)) for f in (torch.acos, torch.asin, torch.tan)], M),
        "arithmetic": (
            lambda x, y: [
                *(x + y, 2 - x, x * y, x / positive(y), 3 / positive(x), torch.add(x, y, alpha=2)),
                *(torch.maximum(x, y), torch.minimum(x, y), torch.atan2(x, y), x.clamp(min=y)),
                *(x**2, positive(x) ** -1.5, positive(x) ** y, 2**x, x.clamp(max=0.5)),
            ],
            M,
            (40,),
        ),
        "comparisons": (
            lambda x, y: [
                x == y,
                x != 0,
                x < y,
                x <= 0,
                x > y,
                x >= 1,
                x.isnan(),
                (1 / x.relu()).isinf(),
            ],
            M,
            M,
        ),
        "logic": (
            lambda x, y: [
                *((x > 0) & (y > 0), (x > 0) | (y > 0), (x > 0) ^ (y > 0), ~(x > 0)),
                *(
                    f(x.relu(), y.relu())
                    for f in (torch.logical_and, torch.logical_or, torch.logical_xor)
                ),
                *(x.relu().logical_not(), x.relu().bool(), (x > 0) + (y > 0), (x > 0) * y),
                *(torch.where(x > 0, x, y), x.masked_fill(y > 0, -3), x.tril()),
            ],
            M,
            M,
        ),
        "integers": (
            lambda i: [
                i + 1,
                i * i,
                i // 2,
                i % 3,
                i / 2,
                i & 1,
                i | 4,
                i ^ 1,
                ~i,
                i + (i > 1),
                i * 0.5,
            ],
            IDS,
        ),
        "views": (
            lambda x: [
                *(
                    x.view(2, -1),
                    x.flatten(2).transpose(1, 2),
                    x.permute(0, 2, 3, 1).reshape(-1, 16),
                ),
                *(x[:, None].squeeze(1).clone(), x[:1].expand(3, -1, -1, -1), x.repeat(1, 2, 1, 1)),
                *(x.detach().float() + 1, F.dropout(x, 0.5, False) + 1, x.repeat_interleave(2, 1)),
            ],
            IMAGE,
        ),
        "parts": (
            lambda x: [
                *(
                    x[:, 1:-1:3],
                    x[1],
                    x[..., -1],
                    *x.chunk(2, 1),
                    *x.unbind(0),
                    x.flip(2),
                    x.flip(0),
                ),
                *(
                    torch.cat([x, torch.ones(2, 1, 21), x[:, :0]], 1),
                    torch.stack([x, x]),
                    x.roll(3, 2),
                ),
            ],
            SEQUENCE,
        ),
        "padding": (
            lambda x: [
                *(
                    F.pad(x, (1, 2, 0, 3), value=2),
                    F.pad(x, (-1, 2)),
                    F.pad(x, (1, 1, 2, 2), "reflect"),
                ),
                *(F.pad(x[0], (2, 0), "replicate"), F.pad(x[None], (0, 1, 0, 0, 0, 0, 1, 0, 0, 1))),
            ],
            IMAGE,
        ),
        "lookups": (
            lambda x, i: [
                *(F.embedding(i, x), x.index_select(1, i[0]), x[i], x[i - 5], x[:, i], x[i, i + 1]),
                *(x[torch.arange(2)[:, None], i], x[[4, 0]], x[:, torch.arange(40) * 7 % 40]),
                *(x.gather(1, i), i[:, i[1]]),
            ],
            M,
            IDS,
        ),
        "updates": (_updates, M, (3, 40), IDS[0]),
        "reductions": (
            lambda x: [
                *(x.sum(), x.sum((0, 2)), x.mean(-1, True), x.amax(1), x.amin(0), x.max(), x.min()),
                *(
                    (x > 2).any(1),
                    (x > -2).all(-1),
                    (x > 0).sum(),
                    x.var(1),
                    x.std(-1, correction=0),
                ),
                *(
                    *torch.var_mean(x, 2),
                    x.cumsum(1),
                    x.norm(dim=-1),
                    F.normalize(x),
                    x[:, :3].prod(1),
                ),
            ],
            SEQUENCE,
        ),
        "searches": (
            lambda x: [
                x.argmax(),
                x.argmax(0),
                x.argmin(1, True),
                *x.max(1),
                *x.min(0),
                *x.topk(3),
            ],
            torch.randperm(200).view(M).float(),
        ),
        "products": (
            lambda x, y: [
                *(x @ y.mT, x @ y[0].T, x[0] @ y.mT, x[0] @ y[0, 0], x[0, 0].dot(y[0, 0])),
                *(torch.mm(x[0], y[0].T), torch.bmm(x, y.mT), torch.mv(x[0], y[0, 0])),
                *(
                    torch.addmm(y[0, 0, :16], x[0], y[0].T, alpha=2),
                    torch.einsum("bik,bjk->bji", x, y),
                ),
                *(x[..., :1] @ y[:, :1], torch.baddbmm(x[..., :16], x, y.mT), F.linear(x, y[0])),
            ],
            SEQUENCE,
            SEQUENCE,
        ),
        "linear": (nn.Sequential(nn.Linear(21, 7), nn.Linear(7, 1), nn.Linear(1, 3)), SEQUENCE),
        "attention": (_attention, HEADS, HEADS, HEADS),
        "softmax": (
            lambda x: [
                x.softmax(-1),
                x.softmax(1),
                x.log_softmax(2),
                torch._softmax(x, 1, False),
                torch._log_softmax(x, 1, False),
            ],
            SEQUENCE,
        ),
        "row norms": (
            randomized(_Each(nn.LayerNorm(21), nn.LayerNorm((16, 21)), nn.RMSNorm(21))),
            SEQUENCE,
        ),
        "image norms": (
            randomized(_Each(nn.BatchNorm2d(16), nn.GroupNorm(4, 16), nn.InstanceNorm2d(16))),
            IMAGE,
        ),
        "sequences": (
            _Each(
                *(
                    randomized(nn.BatchNorm1d(16)),
                    nn.Conv1d(16, 8, 3, 2, 1),
                    nn.MaxPool1d(2),
                    nn.AvgPool1d(3),
                ),
                *(
                    nn.Conv1d(16, 16, 3, groups=16),
                    nn.ConvTranspose1d(16, 8, 4, 2),
                    nn.AdaptiveAvgPool1d(1),
                ),
                nn.utils.parametrizations.weight_norm(nn.Conv1d(16, 8, 3)),
            ),
            SEQUENCE,
        ),
        "convolutions": (
            _Each(
                *(nn.Conv2d(16, 8, 3, 2, 1), nn.Conv2d(16, 32, (1, 3), padding="same", bias=False)),
                *(
                    nn.Conv2d(16, 16, 3, dilation=2, groups=4),
                    nn.ConvTranspose2d(16, 8, 3, 2, 1, 1),
                ),
            ),
            IMAGE,
        ),
        "pools": (
            lambda x: [
                *(
                    F.max_pool2d(x, 3, 2, 1),
                    F.max_pool2d(x, 3, 2, ceil_mode=True),
                    F.avg_pool2d(x, 2),
                ),
                F.avg_pool2d(x, 3, 1, 1, count_include_pad=False),
                F.max_pool2d(x, 2, return_indices=True)[0],
                *(F.adaptive_avg_pool2d(x, size) for size in (1, (6, 5), (5, 7))),
            ],
            IMAGE,
        ),
        "resizing": (
            lambda x: [
                *(F.interpolate(x, scale_factor=2), F.interpolate(x, (7, 15))),
                *(
                    F.interpolate(x, (9, 17), mode=mode, antialias=antialias)
                    for mode in ("bilinear", "bicubic")
                    for antialias in (False, True)
                ),
            ],
            IMAGE,
        ),
    }


class _Each(nn.ModuleList):
    def __init__(self, *layers):
        super().__init__(layers)

    def forward(self, x):
        return [layer(x) for layer in self]


def _updates(x, rows, i):
    sliced, strided, put, masked, fresh = *(x.clone() for _ in range(4)), torch.zeros(M)
    masked[i, i + 1] = rows[:, 0] - 9
    sliced[1:4], strided[::2], put[i], masked[x > 0], fresh[2] = rows, rows, rows, 1, rows[0]
    return (
        sliced,
        strided,
        put,
        masked,
        fresh,
        x.index_copy(0, i, rows),
        x.index_copy(0, i[:1], rows[:1]),
    )


def _attention(q, k, v):
    attend, visible = F.scaled_dot_product_attention, torch.ones(9, 9, dtype=torch.bool)
    return [
        *(
            attend(q, k, v),
            attend(q, k, v, is_causal=True, scale=0.3),
            attend(q, k, v, visible.tril()),
        ),
        *(
            attend(q, k, v, visible.triu()),
            attend(q, k, v, q[:, :1, :1, :9] > -1),
            attend(q[0], k[0], v[0]),
        ),
        *(attend(q, k, v, q[..., :9]), attend(q, k[:, :2], v[:, :2], enable_gqa=True)),
        attend(q[..., :8], k[:, :2, :, :8], v[:, :2], is_causal=True, enable_gqa=True),
    ]
