"""One class for each distribution."""
