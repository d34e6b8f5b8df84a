"""Factors of integers, as far as radicals and logarithms need them for a normal form."""

from __future__ import annotations

from collections.abc import Iterable

import gmpy2
from flint import fmpz
from gmpy2 import mpq, mpz

_SMALL_PRIMES = [p for p in range(2, 1000) if gmpy2.is_prime(p)]
_LONGEST_FACTORED_BITS = 48


def coarse_factors(number: mpq) -> list[tuple[mpq, int]]:
    """Coprime integers, with exponents, whose product is a positive rational. All but the long ones are primes."""
    return [*_factors(number.numerator), *((factor, -count) for factor, count in _factors(number.denominator))]


def _factors(number: mpz) -> list[tuple[mpq, int]]:
    factors: list[tuple[mpq, int]] = []
    for prime in _SMALL_PRIMES:
        if number == 1:
            return factors
        if not number % prime:
            number, count = gmpy2.remove(number, prime)
            factors.append((mpq(prime), count))
    count = 1
    for degree in (2, 3):
        while number > 1 and (root := gmpy2.iroot(number, degree))[1]:
            number, count = root[0], count * degree
    if number.bit_length() > _LONGEST_FACTORED_BITS:
        return [*factors, (mpq(number), count)]
    return factors + [(mpq(int(prime)), own * count) for prime, own in fmpz(int(number)).factor()]


def coprime_basis(numbers: Iterable[mpz]) -> list[mpz]:
    """Pairwise coprime integers over 1, of whose powers each of the numbers is a product.

    Cost: O(n²) gcds for a basis of n.

    >>> sorted(map(int, coprime_basis([12, 18, 35])))
    [2, 3, 35]
    """
    basis: list[mpz] = []
    pending = list(numbers)
    while pending:
        if (number := pending.pop()) == 1:
            continue
        other = next((other for other in basis if gmpy2.gcd(number, other) != 1), None)
        if other is None:
            basis.append(number)
        else:
            basis.remove(other)
            shared = gmpy2.gcd(number, other)
            pending += [shared, gmpy2.remove(number, shared)[0], gmpy2.remove(other, shared)[0]]
    return basis
