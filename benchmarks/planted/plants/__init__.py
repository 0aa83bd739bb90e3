"""A file for each file of patterns. Every file here is found and loaded by itself."""
