"""Imports a PyTorch model. torch is an optional extra, which only this package needs."""

from importlib.util import find_spec

from xdsl_ttnn.errors import TTNNError

if find_spec("torch") is None:
    raise TTNNError(
        "importing a PyTorch model needs torch, which is not installed",
        notes=("install it with `pip install torch`, or this package with its `torch` extra",),
    )
