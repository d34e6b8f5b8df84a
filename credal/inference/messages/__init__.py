"""Interval message passing: 2U and its loopy descendants."""
