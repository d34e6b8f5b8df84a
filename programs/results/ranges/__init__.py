"""The answers of a program over the whole domain of its parameters: formulas with their exceptions, and ranges."""
