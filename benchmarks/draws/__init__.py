"""Random calls for the agreement benchmark: each family's module has `draw(rng, chip)`."""
