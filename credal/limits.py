"""Limits on networks. Each is checked before the memory is allocated."""

from __future__ import annotations

from exactprob.support.errors import LimitError

MAX_VARIABLES = 2_000_000
MAX_STATES = 1_000_000
MAX_TABLE_ENTRIES = 10_000_000
MAX_MATRIX_ENTRIES = 50_000_000
MAX_SET_VERTICES = 100_000
MAX_PARAMETERS = 1_000
MAX_LONG_NUMBER_BITS = 2**27
MAX_BIT_ROWS = 20_000_000
MAX_EXTENSION_POINTS = 200_000
MAX_EXTENSION_ENTRIES = 5_000_000
MAX_CAUSAL_PATTERNS = 200_000
MAX_SHRINKING_ATTEMPTS = 20_000


def check_size(count: int, limit: int, what: str, unit: str, at_least: bool = False) -> None:
    """Refuse `what` if it has more than `limit` of `unit`. `at_least` says that the count stopped early."""
    if count > limit:
        shown = f"{'at least ' * at_least}{count:,}" if count < 10**18 else "more than 10^18"
        raise LimitError(f"{what} has {shown} {unit}; the limit is {limit:,}")


def check_table_entries(count: int, what: str = "the network", at_least: bool = False) -> None:
    """Refuse a network whose tables hold too many numbers: rows × vertices × states, over all variables."""
    check_size(count, MAX_TABLE_ENTRIES, what, "table entries", at_least)
