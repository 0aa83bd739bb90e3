"""Puts a rewrite's ops into the function, if each of them can run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from xdsl.dialects.func import ReturnOp
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter

from xdsl_ttnn.dialects.provenance import fuse_locations, inherit, note_position
from xdsl_ttnn.ops import kinds_of
from xdsl_ttnn.ops.creation import Creation
from xdsl_ttnn.ops.layout import Conversion
from xdsl_ttnn.ops.movement import Rearrangement
from xdsl_ttnn.rewrite.logical.context import kind_of
from xdsl_ttnn.simplifier.editor import Editor

_PLUMBING = frozenset(kinds_of(Rearrangement, Conversion))
_CREATING = frozenset(kinds_of(Creation))


def commit(
    name: str,
    root: Operation,
    found: SSAValue | Mapping[SSAValue, SSAValue],
    ir: Editor,
    rewriter: PatternRewriter,
) -> bool:
    """The new ops go before the root, so what they read must come before it too."""
    replacements: Mapping[SSAValue, SSAValue]
    replacements = {root.results[0]: found} if isinstance(found, SSAValue) else found
    for old, new in replacements.items():
        assert ir.tensor(old) == ir.tensor(new), (
            f"{name} gives {ir.tensor(new)} for {ir.tensor(old)}"
        )
    made = ir.needed(replacements)
    if not _can_run(made, ir) or any(_exposes_buffer(*pair, ir) for pair in replacements.items()):
        return False
    dying, running = ir.dying(replacements, made), [op for op in made if not ir.pending[op]]
    ir.tally.record(name, map(ir.priced, dying), map(ir.priced, running))
    _locate(running, dying, root, replacements, ir)
    for op in made:
        del ir.pending[op]
    ir.discard()
    ir.models = {}
    for old, new in replacements.items():
        rewriter.replace_all_uses_with(old, new)
    for op in made:
        if op in running:
            ir.positions[rewriter.insert(op)] = ir.position(root)
        else:
            note_position(op, root)
            ir.function.hoist(op)
    for op in dying:
        rewriter.erase(op)
    return True


def _can_run(made: Sequence[Operation], ir: Editor) -> bool:
    constants = ir.function.constants
    growth = sum(constants.growth(op) for op in made if ir.pending[op])
    return constants.has_room(growth) and all(
        kind_of(op) in _CREATING or ir.is_legal(op) for op in made
    )


def _exposes_buffer(old: SSAValue, new: SSAValue, ir: Editor) -> bool:
    """Whether the caller would get a buffer that the next inference updates, in place of a copy."""
    exposed = new in ir.function.mutable and old not in ir.function.mutable
    return exposed and any(isinstance(use.operation, ReturnOp) for use in old.uses)


def _locate(
    made: Sequence[Operation],
    dying: Sequence[Operation],
    root: Operation,
    replacements: Mapping[SSAValue, SSAValue],
    ir: Editor,
) -> None:
    """A remade op keeps its name, and the main new op takes those of all the others that go."""
    named = {new.owner: old.owner for old, new in replacements.items()}
    for op in made:
        source = named.get(op)
        if isinstance(source, Operation) and len(source.results) == len(op.results):
            inherit(op, source, location=False)
        else:
            note_position(op, ir.models.get(op, root))
        if op in ir.models:
            op.location = ir.models[op].location
    if not made:
        return
    main = max(reversed(made), key=lambda op: (kind_of(op) not in _PLUMBING, len(op.operands)))
    remade = {model for op, model in ir.models.items() if op is not main}
    sources = [op for op in dying if op not in remade]
    if kind_of(main) not in _PLUMBING:
        sources = [op for op in sources if kind_of(op) not in _PLUMBING] or sources
    sources.sort(key=lambda op: (kind_of(op) != kind_of(main), ir.position(op)))
    if main in ir.models:
        sources.insert(0, ir.models[main])
    main.location = fuse_locations(sources or [root])
