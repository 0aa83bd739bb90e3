"""Pools and upsampling."""

from xdsl_ttnn.opmodel.interleaved import propose_interleaved
from xdsl_ttnn.opmodel.pool.average import trace_global_average
from xdsl_ttnn.opmodel.pool.proposals import pool_hazard, propose_pool, propose_upsample
from xdsl_ttnn.opmodel.pool.sliding import trace_pool
from xdsl_ttnn.opmodel.pool.upsample import trace_upsample
from xdsl_ttnn.opmodel.rule import Rule

_POOL = Rule("pool", trace_pool, propose_pool, pool_hazard)
RULES: dict[str, Rule] = {
    "max_pool2d": _POOL,
    "avg_pool2d": _POOL,
    "global_avg_pool2d": Rule("pool", trace_global_average, propose_interleaved),
    "upsample": Rule("pool", trace_upsample, propose_upsample),
}
