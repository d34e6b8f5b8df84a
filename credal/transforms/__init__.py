"""Binarization, decision-theoretic specification and exact binarization."""
