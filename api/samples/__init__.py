"""Judging a sampler's draws against a proved posterior."""
