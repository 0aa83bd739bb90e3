"""xDSL's own clean-up passes, which the ops' traits make safe on any TTNN file."""

from __future__ import annotations

from dataclasses import dataclass
from importlib import import_module
from typing import ClassVar

from xdsl_ttnn import api
from xdsl_ttnn.dialects import new_context
from xdsl_ttnn.syntax import Document
from xdsl_ttnn.transforms.base import PipelineResult, TTNNPass


@dataclass(frozen=True)
class _StockPass(TTNNPass):
    stock: ClassVar[tuple[str, str]]  # its module and class, which load only when it runs

    def run(self, ir: api.IR, progress: api.Progress | None) -> PipelineResult:
        module_name, class_name = self.stock
        stock = getattr(import_module(f"xdsl.transforms.{module_name}"), class_name)()
        for module in ir.modules if isinstance(ir, Document) else [ir]:
            stock.apply(new_context(), module)
        return PipelineResult()


class CSEPass(_StockPass):
    """xDSL's pass that merges equal ops, unless a buffer that they touch is updated or freed."""

    name = "cse"
    stock = "common_subexpression_elimination", "CommonSubexpressionElimination"


class DCEPass(_StockPass):
    """xDSL's pass that drops ops with no effect whose results nothing uses or frees."""

    name = "dce"
    stock = "dead_code_elimination", "DeadCodeElimination"


class CanonicalizePass(_StockPass):
    """xDSL's pass of folds. TTNN ops have none, so on them it only drops dead ops."""

    name = "canonicalize"
    stock = "canonicalize", "CanonicalizePass"
