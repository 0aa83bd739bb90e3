"""A matmul's options under an override of its config, and the overrides that it might take."""

from __future__ import annotations

from collections.abc import Iterator

from xdsl_ttnn.analysis.options.layouts import Choices
from xdsl_ttnn.analysis.options.pricing import Option, Pricer, Refusal
from xdsl_ttnn.analysis.steering.overrides import MATMUL, ConfigOverride
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.graph.call import Call
from xdsl_ttnn.graph.graph import Op
from xdsl_ttnn.opmodel.matmul.overriding import (
    FIDELITIES,
    FIDELITY,
    KIND,
    SIZES,
    fidelity_of,
    kind_of,
    with_fidelity,
    with_sizes,
)
from xdsl_ttnn.ops.attributes import NEWEST
from xdsl_ttnn.ops.matmul import Product


def force_matmul(op: Op, choices: Choices, override: ConfigOverride, pricer: Pricer) -> Choices:
    """Narrows the options to a kind of config, and sets its sizes. They have the fidelity."""
    stated, fields = f"{MATMUL}={override.text}", override.fields
    if choices.kept:
        raise refused(op, override, f"the op stays as it is: {choices.kept}")
    kinds = dict.fromkeys(kind_of(option.call) for option in choices.options)
    alike = [o for o in choices.options if fields.get(KIND) in (None, kind_of(o.call))]
    if not alike:
        raise refused(op, override, f"its configs can be {', '.join(kinds)}")
    sizes = {name: fields[name] for name in SIZES if name in fields}
    if sizes.get("per_core_n", 0) > (columns := op.call.results[0].tiles[1]):
        raise refused(op, override, f"its result is only {columns} tiles wide")
    found = [each for option in alike if (each := _resized(option, sizes, pricer))]
    if options := {each.call: each for each in found if isinstance(each, Option)}:
        return Choices(tuple(options.values()), override=stated)
    reasons = (each.why for each in found if isinstance(each, Refusal))
    raise refused(op, override, next(reasons, f"its config has no {' or no '.join(sizes)}"))


def refused(op: Op, override: ConfigOverride, why: str) -> TTNNError:
    message = f"{MATMUL}={override.text} leaves this {op.call.kind} no legal call"
    return TTNNError(message, op.origin.position, (why,))


def _resized(option: Option, sizes: dict[str, int], pricer: Pricer) -> Option | Refusal | None:
    call = with_sizes(option.made, sizes)
    found = call and pricer.vet(call)
    if not isinstance(found, Option) or not option.relaid:
        return found
    seen = found.call._replace(operands=option.call.operands)
    return found._replace(call=seen, relaid=found.call)


def can_state_fidelity(generation: int | None) -> bool:
    return (generation or NEWEST) in Product.ATTRIBUTES["compute_config"].generations


def levers(
    chosen: Option, choices: Choices, pricer: Pricer, generation: int | None
) -> Iterator[tuple[str, str, Call]]:
    """Yields the fields that give another kind of config or fidelity, with a note and the call."""
    fastest: dict[str, Option] = {}
    for option in sorted(choices.options, key=lambda option: option.cost):
        fastest.setdefault(kind_of(option.call), option)
    call = chosen.made
    for kind, option in fastest.items():
        if kind != kind_of(call):
            why = f"{kind}, at best an estimated {option.time:,.1f} µs without its moves"
            yield f"{KIND}#{kind}", why, option.made
    for fidelity in FIDELITIES if can_state_fidelity(generation) else ():
        found = fidelity != fidelity_of(call) and pricer.vet(with_fidelity(call, fidelity))
        if isinstance(found, Option):
            why = f"{fidelity}, an estimated {found.time:,.1f} µs, with other values"
            yield f"{FIDELITY}#{fidelity}", why, found.call
