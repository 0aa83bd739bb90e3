"""Imports PyTorch models for the tests, and holds them to torch's own values."""

import numpy as np
import torch
from torch.utils._pytree import tree_leaves

import xdsl_ttnn


class Function(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


def results_of(model, *inputs, **named):
    with torch.no_grad():
        return [each.float().numpy() for each in tree_leaves(model(*inputs, **named))]


def error(got, expected):
    """Relative to the size of the expected values."""
    assert got.shape == expected.shape
    return np.linalg.norm((got - expected).ravel()) / (np.linalg.norm(expected.ravel()) or 1)


def assert_agrees(document, weights, expected, tolerance):
    found = map(str, xdsl_ttnn.check(document))
    assert [each for each in found if "error:" in each or "hazard" in each] == []
    results = xdsl_ttnn.run(document, weights).results
    errors = [error(*pair) for pair in zip(results, expected, strict=True)]
    assert {index: each for index, each in enumerate(errors) if not each <= tolerance} == {}
