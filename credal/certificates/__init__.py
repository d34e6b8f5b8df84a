"""Proofs of bounds that a small, separate program can check."""
