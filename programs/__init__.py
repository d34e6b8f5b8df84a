"""Probabilistic programs, solved through generating functions."""
