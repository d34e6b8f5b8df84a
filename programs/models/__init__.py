"""Models in Python and PSI: one source tree, which is Python's own, and its lowering to the core."""
