"""Identities, casts, broadcasts, and work that is repeated or unused."""

from benchmarks.planted.graph import plant


@plant("common-subexpression")
def twice(g):
    x, fault = g.input(g.shape()), g.fault("attribute", "operand")
    first = g.op("leaky_relu", x, parameter=0.25)
    y = g.input(x.shape) if fault == "operand" else x
    return g.op(
        "add", first, g.op("leaky_relu", y, parameter=0.5 if fault == "attribute" else 0.25)
    )


@plant("common-subexpression")
def reads_around_an_update(g):
    cache, rows = g.input((2, 2, 64, 32), "bf16"), g.input((1, 2, 32, 32), "bf16")
    if not g.miss:
        g.multi_op("fill_cache", cache, rows, batch_offset=1)
    first = g.op("exp", cache)
    if g.miss:
        g.multi_op("fill_cache", cache, rows, batch_offset=1)
    return g.op("subtract", first, g.op("exp", cache))


@plant("dead-code")
def unused(g):
    x = g.input(g.shape())
    chain = g.op("exp", g.op("sin", x))
    return [g.op("cos", x), *[chain] * g.miss]


@plant("identity")
def neutral_operand(g):
    kind, neutral = g.pick(("add", 0), ("subtract", 0), ("multiply", 1), ("divide", 1))
    shape, fault = g.shape(least=2), g.fault("number", "broadcast", "side")
    x = g.op("exp", g.input((1, *shape[1:]) if fault == "broadcast" else shape))
    other = shape if fault == "broadcast" else g.broadcast_of(shape)
    number = g.number(neutral + (fault == "number") / 2, other)
    if fault == "side":
        return g.op("divide" if neutral else "subtract", number, x)
    return g.op(kind, x, number)


@plant("identity")
def whole_slice(g):
    x = g.op("exp", g.input(g.shape(least=2)))
    rank = len(x.shape)
    return g.op("slice_static", x, begins=[int(g.miss)] * rank, ends=x.shape, step=[1] * rank)


@plant("identity")
def reduction_of_one(g):
    x = g.input((g.size(), 1 + g.miss, g.size(), g.size()))
    return g.op(g.pick("sum", "mean", "max"), x, dim_arg=[1], keep_dim=g.pick(True, False))


@plant("subtract")
def added_negation(g):
    shape = g.shape()
    a, b = g.input(shape), g.tap(g.op("abs" if g.miss else "neg", g.input(g.broadcast_of(shape))))
    return g.op("add", *g.pick((a, b), (b, a)))


@plant("relu")
def maximum_with_zero(g):
    x = g.input(g.shape())
    zero = g.number(g.miss / 8, g.broadcast_of(x.shape))
    return g.op("maximum", *g.pick((x, zero), (zero, x)))


@plant("cast-chain")
def there_and_back(g):
    first, second = ("f32", "bf16") if g.miss else ("bf16", "f32")
    return g.cast(g.tap(g.cast(g.op("exp", g.input(g.shape(), first)), second)), first)


@plant("cast-sandwich")
def op_between_casts(g):
    shape = g.shape()
    a = g.cast(g.input(shape, "bf16"), "f32")
    b = g.input(shape, "f32") if g.miss else g.cast(g.input(g.broadcast_of(shape), "bf16"), "f32")
    return g.cast(g.tap(g.op(g.pick("add", "multiply"), a, b)), "bf16")


@plant("implicit-broadcast", always=False)
def repeated_operand(g):
    shape = g.shape(least=2)
    dim = g.random.randrange(len(shape))
    counts = [size if i == dim else 1 for i, size in enumerate(shape)]
    small = [1 + g.miss if i == dim else size for i, size in enumerate(shape)]
    repeated = g.tap(g.op("repeat", g.input(small), repeat_dims=counts))
    x = g.input(repeated.shape)
    return g.op(g.pick("add", "subtract", "multiply"), *g.pick((x, repeated), (repeated, x)))


@plant("repeat-last", always=False)
def op_of_repeat(g):
    x = g.input((1 + g.miss, 64, g.size(32)))
    return g.op("gelu", g.tap(g.op("repeat", x, repeat_dims=(g.size(8), 1, 1))))
