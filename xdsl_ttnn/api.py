"""Load, plan, check and save TTNN IR. Bad input raises `TTNNError`."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from xdsl.dialects.builtin import ModuleOp

from xdsl_ttnn import syntax as text_form
from xdsl_ttnn.analysis import planner
from xdsl_ttnn.analysis.check import checker
from xdsl_ttnn.analysis.options.pricing import Pricer
from xdsl_ttnn.analysis.settings import Settings
from xdsl_ttnn.dialects.limits import MAX_FILE_BYTES
from xdsl_ttnn.dialects.plain import mesh_shape_of
from xdsl_ttnn.dialects.provenance import position_of
from xdsl_ttnn.dialects.verification import verify
from xdsl_ttnn.errors import Diagnostic, Position, TTNNError
from xdsl_ttnn.graph.plan import Decision, Plan, Simplification
from xdsl_ttnn.graph.program import DEALLOCATE, Program
from xdsl_ttnn.hardware.chip import WORMHOLE, Chip
from xdsl_ttnn.opmodel.cost import CostModel
from xdsl_ttnn.opmodel.cost.measured import MeasuredCosts, Measurements
from xdsl_ttnn.opmodel.model import AnalyticalModel, OpModel
from xdsl_ttnn.ops.attributes import NEWEST
from xdsl_ttnn.rewrite.apply import apply
from xdsl_ttnn.rewrite.call_graph import CallGraph
from xdsl_ttnn.rewrite.lift import lift
from xdsl_ttnn.rewrite.machine import describe_chip
from xdsl_ttnn.rewrite.scope import Scope, chip_named
from xdsl_ttnn.syntax import Document
from xdsl_ttnn.targets.files import write_files
from xdsl_ttnn.targets.report import ReplayedPlan, report_html

if TYPE_CHECKING:  # the mesh layer loads NumPy, so it waits until it is wanted
    from numpy.typing import NDArray

    from xdsl_ttnn.mesh.model.sharding import Mesh, Sharding
    from xdsl_ttnn.mesh.partition import Partitioned
    from xdsl_ttnn.mesh.request import Request
    from xdsl_ttnn.mesh.traffic import Collective

IR = Document | ModuleOp  # of a document, every TTNN module is meant
FilePath = str | os.PathLike[str]
Progress = Callable[[str, int, int], None]  # what is under way, how much is done, and of how much


@dataclass(frozen=True)
class Device:
    """How the chip is modelled. Fields carry the names of the pass options."""

    op_model: str = "analytical"  # or `ttnn`, the library's mock device
    cost_model: str | None = None  # a file from ttnn-calibrate
    mock_system_desc_arch: str | None = None  # for a module with no system description


def load(path: FilePath, *, syntax: int | None = None) -> Document:
    """`syntax` is tt-mlir's syntax generation, 1 to 4, for a file that doesn't show it."""
    return parse(read_bytes(path), os.fspath(path), syntax=syntax)


def parse(text: str | bytes, filename: str = "<text>", *, syntax: int | None = None) -> Document:
    return text_form.read(text, filename, syntax)


def to_text(ir: IR) -> str:
    return text_form.write(_document(ir))


def to_python(ir: IR, *, function: str | None = None, module: int | None = None) -> str:
    """A script that runs a function with the ttnn library. `module` counts from 1."""
    from xdsl_ttnn.sim.loading import executable_of
    from xdsl_ttnn.targets.script import python_script

    return python_script(executable_of(_document(ir), function, module))


def save(ir: IR, path: FilePath) -> None:
    """Writes the file whole or not at all."""
    write_files({os.fspath(path): to_text(ir)})


def from_torch(
    model: Any, example_inputs: Any = None, *, dtype: str = "bf16", arch: str = WORMHOLE.arch
) -> tuple[Document, dict[str, NDArray[Any]]]:
    """Imports a `torch.nn.Module` or an `ExportedProgram`, with every tensor in DRAM.

    The inputs are a tensor, a tuple of arguments or a dict of keyword arguments. Returns the
    document, and an array for each of its arguments by name: the weights, and these inputs.
    """
    from xdsl_ttnn.frontends.torch.model import imported

    pricer = Pricer(_op_model("analytical", chip_named(arch)), CostModel.default())
    return imported(model, example_inputs, dtype, pricer)


def holds_ttir(ir: IR) -> bool:
    return any(CallGraph(module).ttir_op() for module in _document(ir).modules)


def lower_ttir(ir: IR, *, device: Device | None = None) -> list[Diagnostic]:
    """Rewrites each TTIR module to TTNN, or none if any op is refused. Returns warnings."""
    from xdsl_ttnn.frontends.ttir.module import lowered

    document, generation, made = _document(ir), _document(ir).syntax or NEWEST, {}
    for module in filter(holds_ttir, document.modules):
        source = LiftedModule(module, device or Device())
        made[module] = lowered(module, Pricer(source.model, source.costs), generation)
    for module, (new, _) in made.items():
        module.detach_region(0)
        module.add_region(new.detach_region(0))
        module.attributes = new.attributes
    if len(made) == len(document.modules):
        document.forget_spelling()
    return [warning for _, warnings in made.values() for warning in warnings]


def simplify(
    ir: IR,
    *,
    disable: Sequence[str] = (),
    constants: Sequence[str] = (),
    device: Device | None = None,
) -> list[Simplification]:
    """Rewrites each function that runs on every inference into a cheaper one, in DRAM.

    `disable` names rewrites to leave out. `constants` holds globs for the arguments that are
    parameters although the file does not mark them.
    """
    from xdsl_ttnn.rewrite.logical import LogicalModule
    from xdsl_ttnn.simplifier.driver import check_names, simplify_module
    from xdsl_ttnn.simplifier.parameters import named_parameters

    check_names(disable)
    modules, done = lifted(ir, device), list[Simplification]()
    parameters = named_parameters([f for m in modules for f in m.functions], constants)
    for module in modules:
        logical = LogicalModule(module.scope, Pricer(module.model, module.costs), parameters)
        tallies = simplify_module(logical, disable)
        logical.legalize()
        module.finish()
        done += (Simplification(f.sym_name.data, tallies[f].fired) for f in module.functions)
    return done


def optimize(
    ir: IR,
    settings: Settings | None = None,
    *,
    device: Device | None = None,
    progress: Progress | None = None,
) -> list[Plan]:
    """Plans each function that runs on every inference, and rewrites it in place."""
    modules = lifted(ir, device)
    plans: dict[LiftedModule, list[Plan]] = {}
    # Modules for one chip are planned together, so an override need match in only one of them.
    for chip in dict.fromkeys(module.scope.chip for module in modules):
        alike = [module for module in modules if module.scope.chip == chip]
        every = [program for module in alike for program in module.programs]
        model, costs = alike[0].model, alike[0].costs
        made = iter(planner.plan_programs(every, settings or Settings(), model, costs, progress))
        plans |= {module: list(islice(made, len(module.programs))) for module in alike}
    for module in modules:
        module.rewrite([plan.program for plan in plans[module]])
    return [module.completed(plan) for module in modules for plan in plans[module]]


def strip_placement(ir: IR, *, device: Device | None = None) -> list[Diagnostic]:
    """Rewrites the IR to its DRAM baseline. Returns warnings of what may still not run."""
    modules = lifted(ir, device)
    stripped = {
        m: [planner.strip_program(p, m.model, m.costs) for p in m.programs] for m in modules
    }
    found: list[Diagnostic] = []
    for module, baselines in stripped.items():
        module.rewrite(baselines)
        found += module.warnings
        found += (each for program in baselines for each in module.replay(program).diagnostics)
    return [each._replace(severity="warning") for each in found]


def annotate(ir: IR, shardings: Mapping[str, Sharding], *, function: str | None = None) -> None:
    """Says how tensors are split, in the function of that name or else the first entry.

    A key is `%arg0`, `%12`, an argument's or an op's name, a glob of those, or `return0`.
    """
    from xdsl_ttnn.mesh.partition import annotate_module

    if not any(annotate_module(module.scope, shardings, function) for module in lifted(ir)):
        raise TTNNError(f"there is no function {f'@{function} ' if function else ''}to annotate")


def partition(
    ir: IR,
    *,
    mesh: Mesh | str | None = None,
    split_inputs: bool = False,
    split_results: bool = False,
    objective: str = "time",
    lower: bool = True,
    device: Device | None = None,
) -> list[Diagnostic]:
    """Rewrites functions to the program that every device runs. Returns warnings.

    With a `mesh`, such as `"1x4"`, it finds the splits. Without, it follows the annotations.
    Without `lower`, collectives stay mesh-level ops, which a later call lowers.
    """
    from xdsl_ttnn.mesh.model.options import parse_mesh
    from xdsl_ttnn.mesh.request import Request

    mesh = parse_mesh(mesh) if isinstance(mesh, str) else mesh
    request = Request(mesh, objective, split_inputs, split_results, lower)
    return partitioned(ir, request, device).diagnostics


def partitioned(ir: IR, request: Request, device: Device | None = None) -> Partitioned:
    """As `partition`, with a report of each function."""
    from xdsl_ttnn.mesh.partition import Partitioned, partition_module

    request.validate()
    document, done = _document(ir), []
    for module in lifted(document, device):
        scope = partial(Scope, module.scope.module, module.scope.chip, document.syntax)
        if found := partition_module(scope, request, module.model, module.costs):
            done.append(found)
            if device and device.mock_system_desc_arch:
                describe_chip(scope())
    if not done:
        why = "no mesh is given, and no tensor has a ttmesh.sharding annotation"
        message = (
            f"nothing to partition: {'no function runs on the device' if request.mesh else why}"
        )
        return Partitioned([], [Diagnostic("warning", message, Position(document.filename))])
    return Partitioned(
        [r for each in done for r in each.reports], [d for each in done for d in each.diagnostics]
    )


def collectives(ir: IR, *, device: Device | None = None) -> list[list[Collective]]:
    """Those of each function that runs on every inference, with groups, bytes and estimates."""
    from xdsl_ttnn.mesh import traffic

    modules = lifted(ir, device)
    return [traffic.collectives(p, m.scope, m.costs) for m in modules for p in m.programs]


def check(ir: IR, *, device: Device | None = None) -> list[Diagnostic]:
    """Replays the IR. Certain faults are errors; hazards and doubts are warnings."""
    found: list[Diagnostic] = []
    for module in lifted(ir, device):
        found += module.warnings
        for function, program in zip(module.functions, module.programs, strict=True):
            found += module.replay(program).diagnostics
            weights = module.scope.weights
            found += (error for op in function.body.ops for error in weights.mismatches(op))
    return found


def describe(ir: IR, *, device: Device | None = None) -> list[Plan]:
    """The plans that the IR already holds. It changes nothing, and takes faulty IR too."""
    return [m.completed(_describe(m, p)) for m in lifted(ir, device) for p in m.programs]


def report(ir: IR, plans: Sequence[Plan] | None = None, *, device: Device | None = None) -> str:
    """One HTML page of the plans that `optimize` returned for this IR, or of the IR as it is."""
    plans = describe(ir, device=device) if plans is None else plans
    return report_html(replayed(ir, plans, device))


def replayed(ir: IR, plans: Sequence[Plan], device: Device | None) -> list[ReplayedPlan]:
    """Each plan with its replay, which holds all that `check` finds in its function."""
    functions = [(m, function) for m in lifted(ir, device) for function in m.functions]
    if len(plans) != len(functions):
        raise TTNNError(f"got {len(plans)} plans for IR with {len(functions)} planned functions")
    found = []
    for plan, (module, function) in zip(plans, functions, strict=True):
        replay, weights = module.replay(plan.program), module.scope.weights
        mismatches = tuple(error for op in function.body.ops for error in weights.mismatches(op))
        replay = replay._replace(diagnostics=replay.diagnostics + mismatches)
        found.append(ReplayedPlan(plan, replay, module.model))
    return found


def programs(ir: IR, *, device: Device | None = None) -> list[Program]:
    """The functions that run on every inference, as plain data."""
    return [program for module in lifted(ir, device) for program in module.programs]


def read_bytes(path: FilePath) -> bytes:
    """At most one byte past the limit, which the reader then refuses."""
    try:
        with open(path, "rb") as stream:
            return stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        position = Position(os.fspath(path))
        raise TTNNError(f"cannot read the file: {error.strerror}", position) from None


class LiftedModule:
    """One module's programs, with the models of its chip."""

    def __init__(
        self,
        module: ModuleOp,
        device: Device,
        generation: int | None = None,
        measurements: Measurements | None = None,
    ) -> None:
        self._measurements = measurements
        self._module, self._device, arch = module, device, device.mock_system_desc_arch
        self.scope = Scope(module, WORMHOLE if arch is None else chip_named(arch), generation)
        self.functions = self.scope.inference_functions()

    @cached_property
    def programs(self) -> list[Program]:
        return [lift(function, self.scope) for function in self.functions]

    @cached_property
    def model(self) -> OpModel:
        return _op_model(self._device.op_model, self.scope.chip)

    @property
    def warnings(self) -> tuple[Diagnostic, ...]:
        asked, arch = self._device.mock_system_desc_arch, self.scope.chip.arch
        if asked in (None, arch):
            return ()
        message = f"mock-system-desc-arch={asked} has no effect: the module describes a {arch}"
        note = f"--ttnn-retarget=arch={asked} moves it to that chip"
        return (Diagnostic("warning", message, position_of(self._module), (note,)),)

    @cached_property
    def costs(self) -> CostModel:
        if self._measurements and self._measurements.chip == self.scope.chip:
            return MeasuredCosts(self._formula, self._measurements)
        return self._formula

    @cached_property
    def _formula(self) -> CostModel:
        path = self._device.cost_model
        costs = CostModel.default() if path is None else CostModel.load(path)
        return costs.on_mesh(mesh_shape_of(self._module))

    def completed(self, plan: Plan) -> Plan:
        """The plan with the module's own warnings, and the times that were measured for it."""
        if self.warnings and plan.program.name == self.programs[0].name:
            plan = replace(plan, warnings=self.warnings + plan.warnings)
        if self._measurements is None:
            return plan
        from xdsl_ttnn.analysis.profiling import measured_steps

        steps = measured_steps(plan.program, self._measurements, self.model, self._formula)
        return replace(plan, profile=self._measurements.match, measured=tuple(steps))

    def replay(self, program: Program) -> checker.Replay:
        return checker.check(program, self.model, self.costs)

    def rewrite(self, planned: Sequence[Program]) -> None:
        for program, function in zip(planned, self.functions, strict=True):
            apply(program, function, self.scope)
        self.finish()

    def finish(self) -> None:
        """Verifies the module after a change, and names the chip that this was made for."""
        if self._device.mock_system_desc_arch is not None:
            describe_chip(self.scope)
        verify(self._module)


def lifted(ir: IR, device: Device | None = None) -> list[LiftedModule]:
    document = _document(ir)
    context = device or Device(), document.syntax, document.measurements
    modules = [LiftedModule(module, *context) for module in document.modules]
    for op in filter(None, (module.scope.ttir_op() for module in modules)):
        message = "the file holds TTIR and no TTNN: lower it with --ttir-to-ttnn, or --ttnn-compile"
        raise TTNNError(message, position_of(op))
    return modules


def device_warnings(ir: IR, device: Device) -> list[Diagnostic]:
    """Of options that the IR's own system description overrules."""
    modules = _document(ir).modules if device.mock_system_desc_arch else []
    return [warning for module in modules for warning in LiftedModule(module, device).warnings]


def _document(ir: IR) -> Document:
    return ir if isinstance(ir, Document) else Document.of(ir)


@lru_cache(maxsize=2)  # the passes of a pipeline share their answers
def _op_model(name: str, chip: Chip) -> OpModel:
    if name == "analytical":
        return AnalyticalModel(chip)
    if name == "ttnn":
        from xdsl_ttnn.opmodel.library import LibraryModel

        return LibraryModel(chip)
    raise TTNNError(f"unknown op-model '{name}': choose analytical or ttnn")


def _describe(module: LiftedModule, program: Program) -> Plan:
    replay = module.replay(program)
    decisions = tuple(
        Decision(step.origin, step.call, "as the file has it", replayed.estimated_us)
        for step, replayed in zip(program.steps, replay.steps, strict=True)
        if step.origin and step.call.kind != DEALLOCATE
    )
    bound = partial(planner.Planner(Settings(), module.model, module.costs).bound, program)
    figures, found = replay.figures, replay.diagnostics
    return Plan(program, "input", figures, figures, found, bound, lambda: decisions, replay.errors)
