"""The data movement steps that composite ops share.

None frees its input, and each returns the input's buffer when it has nothing to move.
"""

from xdsl_ttnn.opmodel.movement.concat import concat
from xdsl_ttnn.opmodel.movement.fill import fill_tile_padding
from xdsl_ttnn.opmodel.movement.padding import pad
from xdsl_ttnn.opmodel.movement.permute import permute, transpose
from xdsl_ttnn.opmodel.movement.repeat import repeat
from xdsl_ttnn.opmodel.movement.reshape import reshape
from xdsl_ttnn.opmodel.movement.slicing import slice_tensor

__all__ = [
    "concat",
    "fill_tile_padding",
    "pad",
    "permute",
    "repeat",
    "reshape",
    "slice_tensor",
    "transpose",
]
