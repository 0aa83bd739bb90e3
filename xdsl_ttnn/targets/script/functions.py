"""Each function of the module as a Python function. No name in it comes from the input."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.graph.program import DEALLOCATE, Program, Step
from xdsl_ttnn.hardware.tensor import Shape, Tensor
from xdsl_ttnn.ops import Spec
from xdsl_ttnn.ops.calls import WRITERS, constants
from xdsl_ttnn.ops.calls.code import (
    INDENT,
    Code,
    Expression,
    Invocation,
    Unwritable,
    comment,
    escaped,
    invoke,
    statement,
)
from xdsl_ttnn.ops.calls.constants import Constants
from xdsl_ttnn.ops.calls.layout import converted, on_host
from xdsl_ttnn.ops.calls.site import DEVICE, Site
from xdsl_ttnn.sim.executable import CALLS, LOAD_CACHED, TRACE, Executable
from xdsl_ttnn.sim.saved_ops import entry_name, written_operand
from xdsl_ttnn.targets.script import hoisted
from xdsl_ttnn.targets.script.splits import hidden_splits

_MAX_DEPTH = 100


def _op_name(step: Step) -> str:
    return step.call.kind if "." in step.call.kind else f"ttnn.{step.call.kind}"


def _refusal(step: Step, reason: object) -> TTNNError:
    message = f"{escaped(_op_name(step))} cannot be written as Python: {reason}"
    return TTNNError(message, step.origin.position if step.origin else None)


def _is_hoisted(program: Program) -> bool:
    return any(step.call.kind.startswith("ttir.") for step in program.steps)


class Functions:
    """The entry, and all that it calls."""

    def __init__(self, executable: Executable, named: Constants) -> None:
        self.executable, self.named = executable, named
        self.programs = {executable.entry.name: executable.entry}
        self.names = {executable.entry.name: Code("forward")}
        self._counts: Counter[str] = Counter()
        self._collect(executable.entry, (executable.entry.name,))
        self.splits = hidden_splits(executable, self.programs)

    def _collect(self, program: Program, callers: tuple[str, ...]) -> None:
        for step in (step for step in program.steps if step.call.kind in CALLS):
            callee = self.executable.callee(step.call)
            if callee is None:
                raise _refusal(step, "the function that it calls has no TTNN or TTIR body")
            if callee.name in callers or len(callers) > _MAX_DEPTH:
                raise _refusal(step, "its calls are recursive, or nest too deeply")
            if callee.name not in self.programs:
                role = "traced" if step.call.kind == TRACE else "function"
                role = "const_eval" if step.call.kind in LOAD_CACHED else role
                role = "hoisted" if _is_hoisted(callee) else role
                self.names[callee.name] = Code(f"{role}_{self._counts[role]}")
                self._counts[role] += 1
                self.programs[callee.name] = callee
                self._collect(callee, (*callers, callee.name))

    def texts(self) -> list[str]:
        """The functions that run on every inference come first."""
        once = ("const_eval", "hoisted")
        ordered = sorted(self.programs, key=lambda name: self.names[name].startswith(once))
        return ["\n".join(_Function(self, self.programs[name]).lines()) for name in ordered]


class _Function:
    def __init__(self, functions: Functions, program: Program) -> None:
        self.functions, self.program, self.named = functions, program, functions.named
        self.hoisted = program is not functions.executable.entry and _is_hoisted(program)
        self.tensors = program.tensors()
        # The next run needs these again, so they are never freed here.
        self.borrowed = {n for n, t in enumerate(program.arguments) if not t.placement.in_l1}
        self.borrowed |= {v for s in program.steps if s.call.kind in LOAD_CACHED for v in s.results}
        # The library orders a prepared weight in its own way, so it cannot be compared.
        self.prepared: set[int] = set()

    def lines(self) -> Iterator[str]:
        program = self.program
        arguments = self._values(range(len(program.arguments)))
        parameters = arguments if self.hoisted else [DEVICE, *arguments]
        *head, last = statement("def ", invoke(self.functions.names[program.name], *parameters))
        yield from (comment(f"@{program.name}"), *head, f"{last}:")
        last_use = {v: i for i, s in enumerate(program.steps) for v in (*s.results, *s.operands)}
        last_use |= dict.fromkeys(program.returned, -1)
        for index, step in enumerate(program.steps):
            try:
                yield from self._step(index, step)
            except Unwritable as reason:
                raise _refusal(step, reason) from None
            except (IndexError, TypeError, ValueError):  # no verifier has seen a hoisted op
                raise _refusal(step, "its operands or attributes are malformed") from None
            if not program.explicit_frees and not self.hoisted:
                values = dict.fromkeys((*step.operands, *step.results))
                yield from self._frees(value for value in values if last_use[value] == index)
        returned = map(self._returned, range(len(program.returned)))
        yield from _listed("return ", list(returned))

    def _values(self, numbers: Iterable[int]) -> list[Code]:
        count = len(self.program.arguments)
        return [Code(f"arg{n}" if n < count else f"v{n - count}") for n in numbers]

    def _returned(self, place: int) -> str:
        """The caller may free a result, so each is an object of its own."""
        value = self.program.returned[place]
        (name,) = self._values([value])
        shared = value in self.borrowed or value in self.program.returned[:place]
        return str(invoke("alias", name)) if shared and not self.hoisted else name

    def _frees(self, values: Iterable[int], force: bool = False) -> Iterator[str]:
        """The name goes too, as it would keep a buffer alive that it shares with a view."""
        for name in self._values(value for value in values if value not in self.borrowed):
            yield f"{INDENT}{invoke('ttnn.deallocate', name, force=force)}; del {name}"

    def _step(self, index: int, step: Step) -> Iterator[str]:
        kind = step.call.kind
        if kind == DEALLOCATE:
            yield from self._frees(step.operands, bool(step.call.attrs.get("force")))
        elif kind != "get_device":
            targets = self._values(step.results)
            notes = [_caption(step)]
            value = self._call(step, notes) if kind in CALLS else self._op(step, notes)
            names = ", ".join(targets)
            names = f"[{names}]" if kind in CALLS else names
            yield from (INDENT + comment(note) for note in notes)
            yield from statement(f"{names} = " if targets else "", value, INDENT)
            if kind not in CALLS and not self.hoisted:
                yield from self._checks(index, step)

    def _checks(self, index: int, step: Step) -> Iterator[str]:
        """Holds each result to its type, and names it for --save-ops."""
        prepares, written = step.call.kind.startswith("prepare_"), written_operand(step.call)
        if prepares or not self.prepared.isdisjoint(step.operands[:1]):
            self.prepared.update(step.results)
        for place, value in enumerate(step.results):
            # The type of a prepared weight doesn't show its padding.
            shape = None if prepares else self._shape(value)
            saved = written is None and self._is_comparable(value)
            names = [entry_name(self.program, index, place)] if saved else []
            form = shape, *self._form(self.tensors[value])
            check = invoke("expect", *self._values([value]), *form, *names)
            yield from statement("", check, INDENT)
        if written is not None and self._is_comparable(value := step.operands[written]):
            saving = invoke("offer", *self._values([value]), entry_name(self.program, index, 0))
            yield from statement("", saving, INDENT)

    def _is_comparable(self, value: int) -> bool:
        split = (self.program.name, value) in self.functions.splits
        return not split and value not in self.prepared

    def _shape(self, value: int) -> Shape:
        split = self.functions.splits.get((self.program.name, value))
        return split[0] if split else self.tensors[value].shape

    def _form(self, tensor: Tensor) -> tuple[Code, Code, Code | None]:
        pages, memory = constants.pages(tensor.placement), self.named.memory(tensor.placement)
        return constants.dtype(tensor.dtype), pages, memory

    def _op(self, step: Step, notes: list[str]) -> Expression:
        """The op's call. Adds to `notes` what a reader of the script should know of it."""
        call = step.call
        if call.kind.startswith("ttnn."):
            raise Unwritable("one of its tensors has no layout that the ttnn library can hold")
        writers = hoisted.WRITERS if self.hoisted else WRITERS
        if call.kind not in writers:
            where = "NumPy" if self.hoisted else "the ttnn library"
            raise Unwritable(f"no call to {where} is known for it")
        site: Site[Spec] = Site(call, self._values(step.operands), self.named)
        value = site.written_by(writers[call.kind])
        notes += [f"Its {name} is left out, as tt-mlir's runtime does." for name in site.dropped]
        if not self.hoisted:
            return value
        (result,) = call.results
        return invoke("typed", value, result.shape, result.dtype)

    def _call(self, step: Step, notes: list[str]) -> Expression:
        call, callee = step.call, self.functions.executable.callee(step.call)
        assert callee is not None
        inner = callee.tensors()
        declared = [t.shape for t in (*callee.arguments, *(inner[v] for v in callee.returned))]
        if declared != [tensor.shape for tensor in (*call.operands, *call.results)]:
            raise Unwritable("it does not match the arguments and results of its function")
        function = self.functions.names[callee.name]
        operands: list[Expression] = [*self._values(step.operands)]
        if self.hoisted:
            return invoke(function, *operands)
        if _is_hoisted(callee):
            forms = [(tensor.shape, *self._form(tensor)) for tensor in call.results]
            return invoke("on_host", DEVICE, function, operands, forms)
        pairs = list(zip(call.operands, callee.arguments, strict=True))
        if call.kind == TRACE and all(_fills_a_slot(old, new) for old, new in pairs):
            staged = (new.placement for old, new in pairs if on_host(old))
            return invoke("replayed", function, DEVICE, operands, [*map(self.named.memory, staged)])
        if call.kind == TRACE:
            notes.append("It is called plainly, as an input is not simply written to DRAM.")
        for place, (old, new) in enumerate(pairs):
            name = Code(operands[place])
            if on_host(old) and not on_host(new):  # a trace takes its inputs from the host
                operands[place] = converted(name, old, new, self.named)
            elif new.placement.in_l1:  # it is not the callee's to free
                operands[place] = invoke("alias", name)
        if call.kind in LOAD_CACHED:
            return invoke("once", function, DEVICE, *operands)
        return invoke(function, DEVICE, *operands)


def _fills_a_slot(given: Tensor, slot: Tensor) -> bool:
    """Whether an input is in DRAM already, or reaches DRAM by a plain write."""
    return slot.placement.memory == "dram" and (given.dtype, given.tiled) == (
        slot.dtype,
        slot.tiled,
    )


def _caption(step: Step) -> str:
    words, origin = [_op_name(step)], step.origin
    if origin:
        line = f"on line {origin.position.line}" if origin.position else ""
        words = [origin.ssa_name, *words, origin.name and f"'{origin.name}'", line]
    return " ".join(filter(None, words))


def _listed(head: str, items: list[str]) -> list[str]:
    """A list display, broken into lines as a call is."""
    lines = statement(head, Invocation("", tuple(items)), INDENT)
    lines[0] = lines[0].replace("(", "[", 1)
    lines[-1] = lines[-1][:-1] + "]"
    return lines
