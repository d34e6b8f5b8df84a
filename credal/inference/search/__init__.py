"""Proved bounds by search over vertex choices."""
