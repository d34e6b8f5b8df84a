"""Arithmetic read from users' text, which is never evaluated as code."""
