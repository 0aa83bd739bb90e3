"""A script that performs a module's plan with the ttnn library."""

from xdsl_ttnn.targets.script.document import python_script

__all__ = ["python_script"]
