"""A partial evaluator: it runs what does not depend on a draw, and writes the rest as core statements."""
