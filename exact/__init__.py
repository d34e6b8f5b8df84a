"""Mathematics: rationals, closed forms, number domains, elimination, optimisation and polytopes."""
