"""Tells the parts of a call that decide its values from those that a plan may choose."""

from __future__ import annotations

from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.record import Record

# Attributes that say how an op runs. A plan must leave every other one as it is.
_TUNING = frozenset(
    {
        "applied_shard_scheme",
        "conv2d_config",
        "conv2d_slice_config",
        "matmul_program_config",
        "program_config",
    }
)
# The fields of those that bear on values after all, besides activations.
_PRECISION_FIELDS = ("weights_dtype", "exp_approx_mode")
_COMPUTE_CONFIG, _ACTIVATION = "compute_config", "activation"
_PRODUCTS = "matmul", "linear"


def changed_meaning(old: Call, new: Call, overridden: bool = False) -> str:
    """Names a part of `new` that may give other values than `old`, or returns nothing.

    The user's override of an op may change its result's data type, and a convolution's activation
    and the data type of its weights, and a matmul's fidelity.
    """
    if old.kind != new.kind:
        return "the kind"
    if [tensor.shape for tensor in old.results] != [tensor.shape for tensor in new.results]:
        return "the shape of a result"
    if not overridden and [t.dtype for t in old.results] != [t.dtype for t in new.results]:
        return "the data type of a result"
    if old.attrs == new.attrs:
        return ""
    before, after = _bearing_on_values(old.attrs), _bearing_on_values(new.attrs)
    free = (_ACTIVATION, "weights_dtype") if overridden and "conv2d_config" in new.attrs else ()
    for key in sorted({*before, *after}.difference(free)):
        if before.get(key) != after.get(key):
            return f"the {key}"
    # A plan may spell out the default precision, which would otherwise follow its program config.
    stated, planned = _record(old.attrs, _COMPUTE_CONFIG), _record(new.attrs, _COMPUTE_CONFIG)
    if overridden and old.kind in _PRODUCTS:
        stated = stated.with_fields(math_fidelity=None)
    return next((f"the {key}" for key in stated if stated[key] != planned.get(key)), "")


def _bearing_on_values(attrs: Record) -> dict[str, object]:
    found = {k: v for k, v in attrs.items() if k not in _TUNING and k != _COMPUTE_CONFIG}
    configs = [_record(attrs, key) for key in sorted(_TUNING)]
    found |= {key: each[key] for each in configs for key in _PRECISION_FIELDS if key in each}
    # An activation may be fused into a config or named by the op. The runtime prefers the config's.
    named = (
        each.get(key) for each in (*configs, attrs) for key in ("fused_activation", _ACTIVATION)
    )
    found[_ACTIVATION] = next((_activation(each) for each in named if each), None)
    return found


def _record(attrs: Record, key: str) -> Record:
    value = attrs.get(key)
    return value if isinstance(value, Record) else Record()


def _activation(value: object) -> object:
    """Gives a plain name to an activation whose parameters are all at their default of zero."""
    if isinstance(value, Record) and not any(value.get("params", ())):
        return value.get("op_type")
    return value
