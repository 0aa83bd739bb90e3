"""The code that runs in the library's own interpreter, which may be Python 3.10.

It is loaded there as a top-level package, so it imports nothing else of xdsl_ttnn.
"""
