"""The ways in from above TTNN: tables from TTIR and PyTorch ops to one lowering."""
