"""How many animals there are, from repeated counts that each miss some."""

from exactprob.models import Binomial, Poisson, choice, model, observe


@model
def abundance(counts=(7, 9, 6)):
    n, p = Poisson(20), choice([0.2, 0.4, 0.6])
    for count in counts:
        observe(Binomial(n, p), count)
    return {"n": n, "p": p}
