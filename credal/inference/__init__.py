"""Lower and upper posteriors."""
