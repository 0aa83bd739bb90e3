"""Meshes and shardings as pass options spell them: `2x4`, and `*.weight=[_,y]`."""

from __future__ import annotations

import re

from xdsl_ttnn.errors import Position, TTNNError
from xdsl_ttnn.mesh.model.sharding import Mesh, Sharding

_AXIS_NAMES = "xyz"
_SIZE = "[0-9]{1,9}"
_SHARDING = re.compile(r"\s*(.+?)\s*=\s*\[([^\[\]]*)\]\s*(?:,|$)")
_EXAMPLE = "as in *.weight=[_,y]: for each dimension an axis, axes joined by *, or _ for none"


def parse_mesh(text: str) -> Mesh:
    """`2x4` has the axes x and y, and `4` is `1x4`. `data=2,model=4` names them."""
    if re.fullmatch(rf"{_SIZE}(x{_SIZE}){{0,2}}", text):
        sizes = [int(size) for size in text.split("x")]
        return Mesh.of(dict(zip(_AXIS_NAMES, [1] * (len(sizes) == 1) + sizes, strict=False)))
    items = [re.fullmatch(rf"\s*(\w+)=({_SIZE})\s*", item) for item in text.split(",")]
    axes = {item[1]: int(item[2]) for item in items if item}
    if len(axes) != len(items):
        raise TTNNError(
            f"mesh takes a shape such as 2x4, or axes such as data=2,model=4: not '{text}'"
        )
    return Mesh.of(axes)


def parse_shardings(text: str, mesh: Mesh, position: Position | None = None) -> dict[str, Sharding]:
    """`NAME=[...]`, several of them joined by commas."""
    found, start = {}, 0
    while start < len(text):
        if (match := _SHARDING.match(text, start)) is None or "=" in match[1]:
            raise TTNNError(f"expected NAME=[...], not '{text[start:]}'", position, (_EXAMPLE,))
        dims = [dim.strip() for dim in match[2].split(",")] if match[2].strip() else []
        axes = (None if dim == "_" else [axis.strip() for axis in dim.split("*")] for dim in dims)
        found[match[1]], start = mesh.split(*axes), match.end()
    return found


def read_shardings(path: str, text: str, mesh: Mesh) -> dict[str, Sharding]:
    """A file of them, line by line. A `#` at the start of a line or after a space is a comment."""
    found: dict[str, Sharding] = {}
    for number, line in enumerate(text.splitlines(), 1):
        content = re.split(r"(?:^|\s)#", line)[0].strip()
        found |= parse_shardings(content, mesh, Position(path, number, 1))
    return found
