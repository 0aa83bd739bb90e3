"""The op model's second back end: the real `ttnn` library on its mock device."""

from xdsl_ttnn.opmodel.library.model import LibraryModel

__all__ = ["LibraryModel"]
