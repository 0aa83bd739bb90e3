"""Code that is copied into scripts. It runs on the library's Python 3.10, with NumPy 1."""
