"""From a PyTorch model to a document and its weights."""

from __future__ import annotations

from typing import Any

from numpy.typing import NDArray

from xdsl_ttnn.analysis.options.pricing import Pricer
from xdsl_ttnn.errors import TTNNError
from xdsl_ttnn.frontends.finishing import legalize, module_of
from xdsl_ttnn.frontends.lowering.builder import FLOATS
from xdsl_ttnn.frontends.torch.exporting import decomposed, exported, inputs_of
from xdsl_ttnn.frontends.torch.graph import Importer
from xdsl_ttnn.syntax import Document


def imported(
    model: Any, example_inputs: Any, floats: str, pricer: Pricer
) -> tuple[Document, dict[str, NDArray[Any]]]:
    if floats not in FLOATS:
        raise TTNNError(f"unknown dtype '{floats}': choose {' or '.join(FLOATS)}")
    program = exported(model, example_inputs)
    inputs = inputs_of(program, example_inputs)
    importer = Importer(decomposed(program), floats)
    module = module_of([importer.lower(inputs)], pricer)
    legalize(module, pricer)
    return Document.of(module), importer.builder.arrays
