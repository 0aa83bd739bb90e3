"""Decides where every tensor of a neural network lives on a Tenstorrent chip."""
