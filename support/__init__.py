"""Plumbing that knows no mathematics: errors, limits, files, progress and processes."""
