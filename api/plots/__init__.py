"""Pictures of results and networks."""
