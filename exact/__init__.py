"""Numbers: rationals, closed forms, number domains and polytopes, and the plumbing that both halves share."""
