"""Exact polytopes and linear programs."""
