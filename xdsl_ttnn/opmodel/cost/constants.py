"""The cost model's constants: their names, first-principles values, and file format."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.errors import Position, TTNNError
from xdsl_ttnn.opmodel.cost.demand import COLLECTIVES, ELEMENTWISE, MATRIX_PRODUCTS

Constants = Mapping[str, float]

FORMAT = "xdsl-ttnn-costs"
VERSION = 1
DEFAULT_PATH = Path(__file__).with_name("default.json")
FUNCTION_PREFIX = "function."
OTHER_FUNCTION = "function.other"
LIMITS = 1e-6, 1e6  # no constant of a real chip lies outside

# A fidelity phase of a tile product takes 16 cycles. `pace` scales every other time on a core,
# and starts as the length of a cycle in nanoseconds.
_RATES = ("dram_gbps", "interleaved_gbps", "remote_gbps")
_CHIP_FIELDS = (*_RATES, "link_gbps", "core_gbps", "phase_us", "pace")
_CHIPS = {
    "wormhole_b0": (200, 230, 800, 20, 28, 0.016, 1.0),
    "blackhole": (340, 450, 1400, 40, 70, 0.012, 0.74),
}
_SHARED = {"l1_page_share": 0.6}
_ASSUMED = {"launch_us": 2.0, "wormhole_b0.pcie_gbps": 12.0, "blackhole.pcie_gbps": 24.0}

# Kinds that work alike share a prior. A kernel that waits for each page pays the network's
# round trip for it; one that keeps many in flight pays only for issuing them.
_KIND_FIELDS = ("start_us", "page_us", "tile_us")
_KIND_PRIORS = {
    (0.6, 0.05, 0.02): "interleaved_to_sharded sharded_to_interleaved reshard move halo",
    (0.8, 0.2, 0.02): "copy slice slice_write concat pad repeat embedding upsample",
    (1.0, 0.1, 0.06): "tilize untilize create_heads concat_heads update_cache fill_pad",
    (1.2, 0.2, 0.06): "unary binary scalar_binary ternary typecast transpose other",
    (2.0, 0.05, 0.1): "matmul minimal_matmul conv2d",
    (2.0, 0.3, 0.06): "padded_tilize padded_untilize",
    (2.0, 0.2, 0.3): "reduce scan pool rotary batchnorm",
    (4.0, 0.1, 1.0): "layernorm groupnorm softmax sdpa sdpa_decode",
    # A data-movement core copies these piece by piece, or compares element by element.
    (2.0, 0.2, 2.0): "reshape permute grid_sample argmax",
    (10.0, 0.05, 0.02): "collective",
}
_MULTIPLYING = (*MATRIX_PRODUCTS, "sdpa")
KINDS = frozenset(kind for kinds in _KIND_PRIORS.values() for kind in kinds.split())


def first_principles() -> dict[str, float]:
    """The constants before any fit."""
    values = {**_ASSUMED, **_SHARED, OTHER_FUNCTION: 0.3}
    # The matrix engine does these as it unpacks; other functions run on the vector engine.
    values |= {FUNCTION_PREFIX + name: 0.005 for name in ("none", "add", "subtract")}
    values |= {f"{kind}.product_us": 0.008 for kind in _MULTIPLYING}
    for arch, row in _CHIPS.items():
        values |= {f"{arch}.{field}": x for field, x in zip(_CHIP_FIELDS, row, strict=True)}
    for prior, kinds in _KIND_PRIORS.items():
        for kind in kinds.split():
            values |= {f"{kind}.{field}": x for field, x in zip(_KIND_FIELDS, prior, strict=True)}
    return values


@remembered
def names_for(arch: str, kind: str, function: str) -> tuple[str, ...]:
    """The constants that `duration_us` takes. The last may be a function that a model lacks."""
    function = function if function and kind in ELEMENTWISE else "none"
    kind = "collective" if kind in COLLECTIVES else kind if kind in KINDS else "other"
    return (
        *(f"{arch}.{field}" for field in _CHIP_FIELDS),
        *_SHARED,
        *(f"{kind}.{field}" for field in _KIND_FIELDS),
        f"{kind if kind in _MULTIPLYING else 'matmul'}.product_us",
        FUNCTION_PREFIX + function,
    )


def orderings() -> list[tuple[str, str]]:
    """Pairs of rates, the slower first, that keep a nearer memory from costing more."""
    return [(f"{arch}.{_RATES[i]}", f"{arch}.{_RATES[i + 1]}") for arch in _CHIPS for i in (0, 1)]


def to_json(constants: Constants) -> str:
    document = {"format": FORMAT, "version": VERSION, "constants": dict(sorted(constants.items()))}
    return json.dumps(document, indent=2) + "\n"


def read_constants(path: str | Path) -> dict[str, float]:
    place = Position(str(path))
    try:
        document = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise TTNNError(f"cannot read the cost model: {error.strerror}", place) from None
    except json.JSONDecodeError as error:
        place = Position(str(path), error.lineno, error.colno)
        raise TTNNError(f"the cost model is not valid JSON: {error.msg}", place) from None
    except (ValueError, RecursionError):
        raise TTNNError("the cost model is not valid JSON", place) from None
    if problem := _document_problem(document) or _constants_problem(document["constants"]):
        raise TTNNError(problem, place, ("`ttnn-calibrate PROFILE.csv -o FILE` writes one",))
    return {name: float(value) for name, value in document["constants"].items()}


def _document_problem(document: object) -> str:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        return f'this is not a cost model: it lacks "format": "{FORMAT}"'
    if document.get("version") != VERSION:
        return f"the cost model has version {document.get('version')!r}; expected {VERSION}"
    if not isinstance(document.get("constants"), dict):
        return 'the cost model has no "constants" object'
    return ""


def _constants_problem(constants: Mapping[str, float]) -> str:
    required = first_principles()
    for name, value in constants.items():
        if name not in required and not name.startswith(FUNCTION_PREFIX):
            return f"the cost model has an unknown constant, `{name}`"
        low, high = 0 if name.endswith("_us") else LIMITS[0], LIMITS[1]
        if type(value) not in (int, float) or not low <= value <= high:
            return f"`{name}` must be a number from {low:g} to {high:g}, not {value!r}"
    if missing := [name for name in required if name not in constants]:
        return f"the cost model lacks the constant `{missing[0]}`"
    for slower, faster in orderings():
        if constants[slower] > constants[faster]:
            return f"`{slower}` must not exceed `{faster}`"
    return "`l1_page_share` must not exceed 1" if constants["l1_page_share"] > 1 else ""
