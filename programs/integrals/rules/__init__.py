"""The closed forms of the integral of one term in one symbol."""
