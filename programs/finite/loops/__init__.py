"""Loops with finitely many states."""
