"""Limits on inference in networks. Each is checked before the memory is allocated."""

MAX_FLOAT_ENTRIES = 2**26
MAX_EXACT_ENTRIES = 2**24
MAX_RELAXATION_ENTRIES = 2**23
MAX_ENUMERATED_CHOICES = 10**9
MAX_ENUMERATED_STATES = 10**6
MAX_PARKED_BYTES = 2**28
