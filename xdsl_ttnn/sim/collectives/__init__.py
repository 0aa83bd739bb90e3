"""Ops that read or write several devices."""

from xdsl_ttnn.sim.collectives import ttmesh, ttnn

COLLECTIVES = ttnn.COLLECTIVES | ttmesh.COLLECTIVES
