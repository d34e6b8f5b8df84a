"""Limits on suites and on what engines send back."""

from exactprob.support.errors import InputError

MAX_CASES = 1_000_000
MAX_CASE_SIZE = 200
DEFAULT_SIZE = 8
MAX_SEED = 2**64
MAX_REPLY_BYTES = 16 * 2**20
MAX_EXACT_CHARACTERS = 100_000
CASE_SECONDS = 60
DEFAULT_SHRINKS = 3
SHRINK_SECONDS = 60


def checked_seconds(seconds: float | None) -> float | None:
    """A user's time limit for one case; None if it is lifted."""
    if seconds is not None and not seconds >= 0:
        raise InputError(f"a time limit must be at least 0, not {seconds}")
    return float(seconds) if seconds else None
