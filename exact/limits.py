"""Limits on any input. GMP and FLINT abort the process past their own, so sizes are checked first."""

MAX_FILE_BYTES = 256 * 2**20
MAX_LITERAL_CHARACTERS = 1_000_000
MAX_DECIMAL_EXPONENT = 100_000
MAX_NESTING = 100
MAX_DIGITS = 100_000
MAX_NUMBER_BITS = 2**30
MAX_PRECISION_BITS = 2**20
