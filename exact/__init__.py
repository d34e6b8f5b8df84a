"""Numbers: reading and printing them, number domains, closed forms, linear programs and polytopes."""
