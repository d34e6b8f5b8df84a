"""The law of a result by name, its masses as a formula in k, and its density."""
