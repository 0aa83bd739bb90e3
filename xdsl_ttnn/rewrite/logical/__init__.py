"""A module's functions in logical form, and the way back to functions that the library can run.

In logical form a function says only what it computes. It has no moves, changes of page layout,
trips through the host or deallocations; convolutions take raw weights; and what depends only on
parameters stands apart, in a block of constants. Only a value's shape and data type count.

    logical = LogicalModule(scope, pricer)   # takes the module apart
    ...                                      # rewrites `logical.functions`
    logical.legalize()                       # makes it valid again, in DRAM
"""

from xdsl_ttnn.rewrite.logical.function import LogicalFunction
from xdsl_ttnn.rewrite.logical.module import LogicalModule

__all__ = ["LogicalFunction", "LogicalModule"]
