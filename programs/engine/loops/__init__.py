"""Exact solutions of `while` loops."""
