"""Credal sets and networks."""
