"""Suites of proved answers, and verdicts on other implementations."""
