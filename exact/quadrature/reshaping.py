"""An integrand written for its real bound, with the terms that cancel far out cancelled beforehand.

Intervals cannot see that y·X·log X − y·X·log X is 0 for y in [1, 2], nor that eᵘ/(1 + eᵘ) is at most 1.
"""

from __future__ import annotations

from collections.abc import Sequence

from flint import fmpq_mat
from gmpy2 import mpq

from exactprob.exact.closed.special import PI
from exactprob.exact.quadrature import formulas
from exactprob.exact.quadrature.formulas import Formula, Sum, between, call, is_call, product, total
from exactprob.exact.quadrature.rewriting import collected
from exactprob.exact.rationals import to_fmpq, to_mpq

_BALANCING_STEPS = 12
_SHARE_BITS = 24

Terms = dict[Formula, mpq]


def reshaped(integrand: Formula) -> Formula:
    scale, factors = formulas.factors_of(integrand)
    exponent = total(base.parts[0] for base, _ in factors if is_call(base, "exp"))
    others = [factor for factor in factors if not is_call(factor[0], "exp")]
    terms = formulas.terms_of(exponent)[1]
    if gammas := [term for term in terms if is_call(term[0], "log_factorial") and term[0].symbols]:
        changes = ((_stirling(part) - part, multiple) for part, multiple in gammas)
        exponent = collected(exponent + formulas.combination(changes), expands=True)
    if links := [(base, -power) for base, power in others if power < 0 and _link(base)]:
        exponent = _centred(exponent)
        shares = _shares([_terms(_link(base) or base) for base, _ in links], [n for _, n in links], _terms(exponent))
        for (base, _), share in zip(links, shares, strict=True):
            link = _link(base) or base
            mirrored = call("exp", -link) * formulas.terms_of(base)[0] + 1
            others += [(base, share), (mirrored, -share), (call("exp", link), -share)]
    return product([*others, (call("exp", exponent), 1)]) * scale


def _stirling(log_factorial: Formula) -> Formula:
    """For z, k ≥ 0: log z! = z·log z − z + log(2πz + c)/2 with c in [1/2, 2], and

    log (z + k)! − log z! = k·log(z + θ) with θ in [1/2 + k/3, 1 + k/2], since x − 1/2 < exp ψ(x) < x.
    """
    k, terms = formulas.terms_of(log_factorial.parts[0])
    z = formulas.combination(terms)
    if k < 0 or z.sign <= 0:
        return log_factorial
    rest = call("log", z * formulas.constant(PI, 1) * 2 + between(mpq(1, 2), mpq(2))) * mpq(1, 2)
    rising = call("log", z + between(mpq(1, 2) + k / 3, 1 + k / 2)) * k
    return z * call("log", formulas.gathered([part * multiple for part, multiple in terms])) - z + rest + rising


def _link(base: Formula) -> Formula | None:
    """u, if the base is c + exp(u) with c > 0."""
    if not (isinstance(base, Sum) and base.offset > 0 and base.multiples == (1,) and base.symbols):
        return None
    is_exponential = all(is_call(part, "exp") for part, _ in formulas.factors_of(base.parts[0])[1])
    return call("log", base.parts[0]) if is_exponential else None


def _terms(formula: Formula) -> Terms:
    return {part: multiple for part, multiple in formulas.terms_of(formula)[1] if part.symbols}


def _centred(exponent: Formula) -> Formula:
    """With each (c + v)² as c² + 2cv + v², so that its linear terms are in view."""
    for part, multiple in formulas.terms_of(exponent)[1]:
        if len(factors := formulas.factors_of(part)[1]) == 1 and factors[0][1] == 2:
            c = formulas.terms_of(base := factors[0][0])[0]
            exponent += ((base - c) ** 2 + base * (2 * c) - c * c - part) * multiple
    return exponent


def _shares(links: Sequence[Terms], counts: Sequence[mpq], exponent: Terms) -> list[mpq]:
    """0 ≤ mⱼ ≤ nⱼ with Σ mⱼ·uⱼ near the exponent's like terms. Any such choice is valid.

    Least-squares steps, weighted by the room that each share has left, and cut short to keep it inside.
    """
    keys = list(dict.fromkeys(key for link in links for key in link))
    rows = fmpq_mat([[to_fmpq(link.get(key, 0)) for link in links] for key in keys])
    target, shares = fmpq_mat([[to_fmpq(exponent.get(key, 0))] for key in keys]), [n / 2 for n in counts]
    for _ in range(_BALANCING_STEPS):
        rooms = [to_fmpq(m * (n - m) / n) for m, n in zip(shares, counts, strict=True)]
        weighed = fmpq_mat(
            [[room * x for x in column] for room, column in zip(rooms, rows.transpose().tolist(), strict=True)]
        )
        if not (square := rows * weighed).det():
            break
        gap = target - rows * fmpq_mat([[to_fmpq(m)] for m in shares])
        steps = list(map(to_mpq, (weighed * square.solve(gap)).entries()))
        reach = min(
            (((n if d > 0 else 0) - m) / d for m, n, d in zip(shares, counts, steps, strict=True) if d), default=1
        )
        if reach >= 1:
            return [m + d for m, d in zip(shares, steps, strict=True)]
        moved = (m + d * reach * mpq(9, 10) for m, d in zip(shares, steps, strict=True))
        shares = [mpq(int(m * 2**_SHARE_BITS), 2**_SHARE_BITS) for m in moved]
    return shares
