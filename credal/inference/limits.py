"""Limits on inference in networks. Each is checked before the memory is allocated."""

from exactprob.exact.errors import LimitError

MAX_FLOAT_ENTRIES = 2**26
MAX_EXACT_ENTRIES = 2**24
MAX_RELAXATION_ENTRIES = 2**23
MAX_SEARCHED_STATES = 2_000
MAX_ENUMERATED_CHOICES = 10**9
MAX_ENUMERATED_STATES = 10**6
MAX_SYMBOLIC_CANDIDATES = 100_000
MAX_SYMBOLIC_ENTRIES = 100_000
MAX_FLOAT_CORNERS = 2**22
MAX_EXACT_CORNERS = 2**19
MAX_MESSAGE_BYTES = 2**31
MAX_PARKED_BYTES = 2**29


class TreewidthError(LimitError):
    """The tables of variable elimination would not fit in memory."""
