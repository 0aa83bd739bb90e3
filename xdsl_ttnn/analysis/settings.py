"""What a user can tell the planner."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """Fields carry the names of the pass options. Overrides are in tt-mlir's grammar."""

    memory_layout_analysis_policy: str = "Global"
    memory_layout_analysis_enabled: bool = True  # False: only overrides change placements
    memreconfig_enabled: bool = True  # False: no move from one sharded layout to another
    max_legal_layouts: int | None = None  # sharded layouts kept for each tensor and scheme
    row_major_enabled: bool = False  # offer sharded row-major layouts for tiled tensors too
    tensor_l1_usage_cap: float = 0.95  # the share of L1 that tensors may take
    effort: int = 2  # 0 to 4
    override_output_layout: str = ""
    override_conv2d_config: str = ""
    insert_memreconfig: str = ""
    join_sharding: bool = True  # DFSharding: chains run on through joins
    short_branch_first: bool = True  # DFSharding: the order taken at a fork
    override_matmul_config: str = ""
