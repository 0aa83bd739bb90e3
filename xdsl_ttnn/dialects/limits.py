"""Bounds on the input, far above real use, so that absurd input is refused at once."""

MAX_FILE_BYTES = 256 << 20
MAX_NESTING = 64  # of brackets, regions, and aliases that refer to aliases
MAX_EXPANDED_BYTES = 16 << 20  # of one attribute, with its aliases written out
MAX_INTEGER_BITS = 1024
MAX_RANK = 16
MAX_DIMENSION = (1 << 31) - 1
MAX_ELEMENTS = 1 << 48
MAX_GRID_SIDE = 256  # cores along one side of a chip
MAX_MESH_CHIPS = 4096
