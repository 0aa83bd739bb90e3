"""What `set_precision` chose for a function, as plain data."""

from __future__ import annotations

from typing import NamedTuple

from xdsl_ttnn.errors import Diagnostic


class LayerPrecision(NamedTuple):
    """One matmul or convolution, as it now runs."""

    name: str  # stands for this layer alone
    op: str
    weights: str
    activations: str  # the data type of its result
    fidelity: str
    fp32_accumulation: bool
    saved_us: float  # estimated, with each op in its fastest placement
    pcc_cost: float | None = None  # its estimated share of 1 - PCC, after a search
    kept: tuple[str, ...] = ()  # what was asked of it in vain, and why


class PrecisionReport(NamedTuple):
    function: str
    layers: tuple[LayerPrecision, ...]
    warnings: tuple[Diagnostic, ...] = ()
    min_pcc: float | None = None  # this and the rest are a search's
    pcc: float | None = None  # on the simulator, the lowest over the inputs and the results
    runs: int = 0  # of the function, or of its end
