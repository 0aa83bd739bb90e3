"""Measurements. A regular package, because xDSL installs one of the same name."""
