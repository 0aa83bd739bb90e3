"""tt-mlir's text: aliases, locations, and the logs that modules are saved from."""

from xdsl_ttnn.dialects.provenance import inherit, location_name, position_of, ssa_name
from xdsl_ttnn.syntax.document import Document
from xdsl_ttnn.syntax.encoding import decode
from xdsl_ttnn.syntax.reader import read
from xdsl_ttnn.syntax.writer import write

__all__ = [
    "Document",
    "decode",
    "inherit",
    "location_name",
    "position_of",
    "read",
    "ssa_name",
    "write",
]
