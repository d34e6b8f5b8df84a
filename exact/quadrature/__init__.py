"""Integrals and sums in a few variables, with proved errors."""
