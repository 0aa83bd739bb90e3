"""The names with which code outside the package adds a pass, a rewrite or a policy."""

from __future__ import annotations

import inspect
import re
import sys
import traceback
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial, wraps
from pathlib import Path
from types import ModuleType
from typing import Any, ParamSpec, TypeVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from xdsl_ttnn.analysis.policies import POLICIES, scored
from xdsl_ttnn.analysis.policies.scored import Candidate, Score
from xdsl_ttnn.dialects.provenance import position_of
from xdsl_ttnn.errors import Position, TTNNError, did_you_mean
from xdsl_ttnn.ops import SPECS
from xdsl_ttnn.reading import read_text
from xdsl_ttnn.simplifier import pattern
from xdsl_ttnn.simplifier.driver import rewrite_names
from xdsl_ttnn.simplifier.editor import Editor
from xdsl_ttnn.transforms.foreign import adapted
from xdsl_ttnn.transforms.pipeline import PASSES

__all__ = ["Candidate", "Editor", "load", "module_pass", "policy", "rewrite"]

_Pass = TypeVar("_Pass", bound=type[ModulePass])
_Result = TypeVar("_Result")
_Arguments = ParamSpec("_Arguments")


def module_pass(kind: _Pass) -> _Pass:
    """Makes an xDSL `ModulePass` a pass of `ttnn-opt`. Its fields are its options."""
    _require_new("pass", kind.name, PASSES)

    def apply_to(context: Context, module: ModuleOp, /, **options: Any) -> None:
        with _blaming(f"the pass {kind.name}", inspect.unwrap(kind.apply).__code__.co_filename):
            kind(**options).apply(context, module)

    PASSES[kind.name] = adapted(kind, apply_to)
    return kind


def rewrite(name: str, *kinds: str) -> Callable[[pattern.Match], pattern.Match]:
    """Adds a function to `--ttnn-simplify`. It gets each op of these kinds, and an `Editor`.

    It returns the value that replaces the op's result, or None.
    """
    _require_new("rewrite", name, rewrite_names())
    if not kinds:
        raise TTNNError(f"the rewrite {name} names no kind of op to start from")
    for kind in kinds:
        if kind not in SPECS:
            raise TTNNError(f"there is no op '{kind}'{did_you_mean(kind, SPECS)}")

    def register(match: pattern.Match) -> pattern.Match:
        guarded = _blamed(f"the rewrite {name}", match)

        def checked(op: Operation, ir: Editor) -> SSAValue | None:
            if (new := guarded(op, ir)) is None:
                return None
            if not isinstance(new, SSAValue) or len(op.results) != 1:
                problem = "must return one value, for an op with one result, or None"
            elif (given := ir.tensor(new)) != (wanted := ir.tensor(op.results[0])):
                problem = f"gives {given} for {wanted}"
            else:
                return new
            raise TTNNError(f"the rewrite {name} {problem}", position_of(op))

        pattern.rewrite(name, *kinds)(checked)
        pattern.rewrites.cache_clear()
        return match

    return register


def policy(name: str) -> Callable[[Score], Score]:
    """Adds a policy, from a function that scores a `Candidate`. The lowest score that fits wins."""
    _require_new("policy", name, POLICIES)

    def register(score: Score) -> Score:
        goal = f"the call that {name} scores lowest"
        POLICIES[name] = partial(scored.plan, _blamed(f"the policy {name}", score), goal)
        return score

    return register


def load(path: str) -> None:
    """Runs a Python file, as `ttnn-opt --load` does."""
    source = read_text(path, "the extension")
    module = ModuleType(f"xdsl_ttnn_extension_{Path(path).stem}")
    module.__file__, sys.modules[module.__name__] = path, module  # dataclasses look it up there
    with _blaming("the extension", path):
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))


def _require_new(what: str, name: str, taken: Collection[str]) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w-]*", name):
        raise TTNNError(f"a {what} needs a name of letters, digits and dashes")
    if name in taken:
        raise TTNNError(f"there is already a {what} named '{name}'")


def _blamed(what: str, function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    file = inspect.getfile(function)

    @wraps(function)
    def guarded(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        with _blaming(what, file):
            return function(*arguments, **keywords)

    return guarded


@contextmanager
def _blaming(what: str, file: str) -> Iterator[None]:
    """Reports an exception at the extension's own line, and not as a bug of the compiler."""
    try:
        yield
    except (BrokenPipeError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, TTNNError) and error.diagnostic.position:
            raise
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == file]
        line = lines[-1] if lines else getattr(error, "lineno", None)
        why = f"{type(error).__name__}: {error}"
        why = error.diagnostic.message if isinstance(error, TTNNError) else why
        place = Position(file, line, 1) if line else Position(file)
        raise TTNNError(f"{what} failed: {why}", place) from error
