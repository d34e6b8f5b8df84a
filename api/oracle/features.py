"""The tags by which cases are filtered. Each is found from the model, so it is true of shrunk cases too."""

NETWORK_FEATURES = (
    "binary",
    "cancellation",
    "deterministic",
    "distant-evidence",
    "evidence",
    "flat",
    "loops",
    "non-separate",
    "tiny-evidence",
    "unequal-parents",
    "zero-lower-evidence",
    "zeros",
)
_DISTRIBUTIONS = (
    "bernoulli beta binomial categorical dirac exponential gamma geometric negbinomial poisson uniformcont uniformdisc"
)
_STATEMENTS = "add-draw assign decrement fail if loop normalize observe while"
_EVENTS = "and compare compare-variables hidden-draw membership not or"
_TRAITS = (
    "binomial-of-random-chance cancellation compound continuous mixed-kinds self-reference tiny-evidence unbounded"
)
PROGRAM_FEATURES = tuple(f"{_DISTRIBUTIONS} {_STATEMENTS} {_EVENTS} {_TRAITS}".split())
# A case with any of these has the first as well.
_EXPRESSIONS = "expressions abs division exp floor fraction index log max min negative power product remainder"
_NEW_DISTRIBUTIONS = "cauchy halfcauchy halfnormal hypergeometric laplace lognormal normal pareto studentt"
EXPRESSION_FEATURES = tuple(f"{_EXPRESSIONS} measured new-distribution {_NEW_DISTRIBUTIONS}".split())
POSTERIOR_FEATURES = ("correlated", "discrete-latent", "funnel", "hard-limits", "heavy-tails", "modes")
FEATURES = frozenset(NETWORK_FEATURES + PROGRAM_FEATURES + EXPRESSION_FEATURES + POSTERIOR_FEATURES)

TINY_EVIDENCE = 1e-12
# A probability this close to 0 or 1 has lost digits in float64 once it is taken from 1.
CANCELLING = 1e-5
DISTANT_ARCS = 3
