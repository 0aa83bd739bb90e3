"""The rewrites, a file for each kind. Every file here is found and loaded by itself."""
