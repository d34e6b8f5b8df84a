"""Provably exact inference for probabilistic programs and credal networks."""
