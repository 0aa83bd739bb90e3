"""The cost model's constants: their names, first-principles values, and file format."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from xdsl_ttnn.bounded import remembered
from xdsl_ttnn.errors import Position, TTNNError
from xdsl_ttnn.opmodel.cost.collectives import COLLECTIVES
from xdsl_ttnn.opmodel.cost.demand import ELEMENTWISE
from xdsl_ttnn.opmodel.cost.products import MATRIX_PRODUCTS

Constants = Mapping[str, float]

FORMAT = "xdsl-ttnn-costs"
VERSION = 2
DEFAULT_PATH = Path(__file__).with_name("default.json")
FUNCTION_PREFIX = "function."
OTHER_FUNCTION = "function.other"
LIMITS = 1e-6, 1e6  # no constant of a real chip lies outside

# Priors for Wormhole and for Blackhole.
_ARCHS = "wormhole_b0", "blackhole"
_CHIP_PRIORS = {
    "dram_gbps": (200, 340),
    "interleaved_gbps": (230, 450),
    "remote_gbps": (800, 1400),
    "dram_sharded_gbps": (288, 512),  # the banks' peak
    "short_tile_us": (0.0008, 0.0005),
    "core_gbps": (28, 70),
    "multicast_gbps": (28, 70),
    "fetch_us": (0.5, 0.37),  # a round trip takes some 500 cycles
    "multicast_us": (0.5, 0.37),
    "handshake_us": (0.01, 0.007),
    "phase_us": (0.016, 0.012),  # a fidelity phase of a tile product takes 16 cycles
    "unpack_gbps": (80, 108),  # 80 bytes a cycle
    "link_gbps": (20, 40),
    "send_gbps": (2, 2.7),
    "pace": (1.0, 0.74),  # scales a kind's times, and starts as a cycle's nanoseconds
}
_RATES = ("dram_gbps", "interleaved_gbps", "remote_gbps")
_SHARED = {
    "l1_page_share": 0.6,
    "pack_us": 0.01,
    "reload_us": 0.02,
    "gather_us": 0.3,
    "collective.hop_us": 1.0,
}
_CHIP_SINCE_VERSION_2 = (
    "dram_sharded_gbps short_tile_us multicast_gbps fetch_us multicast_us handshake_us"
    " unpack_gbps send_gbps"
)
SINCE_VERSION_2 = frozenset(
    [f"{arch}.{field}" for arch in _ARCHS for field in _CHIP_SINCE_VERSION_2.split()]
    + ["pack_us", "reload_us", "gather_us", "collective.hop_us"]
    + [f"{kind}.{field}_us" for kind in ("gather", "sort") for field in ("start", "page", "tile")]
)
_ASSUMED = {"launch_us": 2.0, "wormhole_b0.pcie_gbps": 12.0, "blackhole.pcie_gbps": 24.0}

# Kinds that work alike share a prior. A kernel that waits for each page pays the network's
# round trip for it; one that keeps many in flight pays only for issuing them.
_KIND_FIELDS = ("start_us", "page_us", "tile_us")
_KIND_PRIORS = {
    (0.6, 0.05, 0.02): "interleaved_to_sharded sharded_to_interleaved reshard move halo",
    (0.8, 0.2, 0.02): "copy slice slice_write concat pad repeat embedding upsample",
    (1.0, 0.1, 0.06): "tilize untilize create_heads concat_heads update_cache fill_pad",
    (1.2, 0.2, 0.06): "unary binary scalar_binary ternary typecast transpose other",
    (1.5, 0.03, 0.04): "matmul minimal_matmul conv2d",
    (2.0, 0.3, 0.06): "padded_tilize padded_untilize",
    (2.0, 0.2, 0.3): "reduce scan pool rotary batchnorm",
    (4.0, 0.1, 1.0): "layernorm groupnorm softmax sdpa sdpa_decode",
    (2.0, 0.2, 2.0): "reshape permute grid_sample",  # copied piece by piece
    (2.0, 0.2, 20.0): "argmax",  # compared element by element, in some 20 cycles each
    (2.0, 0.2, 15.0): "gather",  # likewise moved
    (2.0, 0.2, 4.0): "sort",  # for each bitonic merge of two tiles
    (10.0, 0.05, 0.02): "collective",
}
KINDS = frozenset(kind for kinds in _KIND_PRIORS.values() for kind in kinds.split())


def first_principles() -> dict[str, float]:
    """The constants before any fit."""
    values = {**_ASSUMED, **_SHARED, OTHER_FUNCTION: 0.3}
    # The matrix engine does these as it unpacks; other functions run on the vector engine.
    values |= {FUNCTION_PREFIX + name: 0.005 for name in ("none", "add", "subtract")}
    values |= {f"{kind}.product_us": 0.003 for kind in MATRIX_PRODUCTS}
    values["sdpa.product_us"] = 0.008
    for field, row in _CHIP_PRIORS.items():
        values |= {f"{arch}.{field}": x for arch, x in zip(_ARCHS, row, strict=True)}
    for prior, kinds in _KIND_PRIORS.items():
        for kind in kinds.split():
            values |= {f"{kind}.{field}": x for field, x in zip(_KIND_FIELDS, prior, strict=True)}
    return values


# What each formula takes, in its order. A name that starts with a dot is the chip's.
_STREAM_NAMES = (
    ".dram_gbps .interleaved_gbps .remote_gbps .core_gbps .phase_us .pace l1_page_share"
    " {kind}.start_us {kind}.page_us {kind}.tile_us sdpa.product_us function.{function}"
)
_PRODUCT_NAMES = (
    ".dram_gbps .interleaved_gbps .dram_sharded_gbps .short_tile_us"
    " .core_gbps .fetch_us .multicast_us .handshake_us .multicast_gbps l1_page_share"
    " .phase_us .unpack_gbps .pace pack_us reload_us gather_us"
    " {kind}.start_us {kind}.page_us {kind}.tile_us {kind}.product_us function.{function}"
)
_LINK_NAMES = ".link_gbps .send_gbps .pace collective.start_us collective.hop_us"


@remembered
def names_for(arch: str, kind: str, function: str) -> tuple[str, ...]:
    """The constants that a kind's formula takes. The last may be a function that a model lacks."""
    names = _STREAM_NAMES
    if kind in MATRIX_PRODUCTS:
        names = _PRODUCT_NAMES
        function = "" if function == "relu" else function  # the packer does it on the way
    elif kind in COLLECTIVES:
        names = _LINK_NAMES
    elif kind not in ELEMENTWISE:
        function = ""
    fields = {"kind": kind if kind in KINDS else "other", "function": function or "none"}
    return tuple(arch + n if n.startswith(".") else n.format(**fields) for n in names.split())


def orderings() -> list[tuple[str, str]]:
    """Pairs of rates, the slower first, that keep a nearer memory from costing more."""
    return [(f"{arch}.{_RATES[i]}", f"{arch}.{_RATES[i + 1]}") for arch in _ARCHS for i in (0, 1)]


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
    if problem := _document_problem(document) or _constants_problem(_migrated(document)):
        raise TTNNError(problem, place, ("`ttnn-calibrate PROFILE.csv -o FILE` writes one",))
    return {name: float(value) for name, value in _migrated(document).items()}


def _migrated(document: Mapping[str, Any]) -> Constants:
    """A file's constants. Those that its version does not know take their shipped values."""
    constants: Constants = document["constants"]
    if document["version"] == VERSION:
        return constants
    shipped = read_constants(DEFAULT_PATH)
    return {**{name: shipped[name] for name in sorted(SINCE_VERSION_2)}, **constants}


def _document_problem(document: object) -> str:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        return f'this is not a cost model: it lacks "format": "{FORMAT}"'
    if document.get("version") not in (1, VERSION):
        return f"the cost model has version {document.get('version')!r}; expected 1 or {VERSION}"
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
