"""Limits on programs. Past them the refusal comes before the work."""

MAX_LOOP_PASSES = 10_000_000
MAX_FOR_STATEMENTS = 2_000_000
