"""Exact inference on NumPy columns, for programs whose values are finite."""
