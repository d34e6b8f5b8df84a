"""Variable elimination and its ordering, for programs and networks alike."""
