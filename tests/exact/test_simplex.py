import itertools
import random

import sympy
from gmpy2 import mpq
from sympy.polys.matrices import DomainMatrix

from exactprob.exact.geometry.simplex import LinearProgram
from exactprob.exact.geometry.vectors import dot


def basic_solutions(columns, target):
    for count in range(1, len(target) + 1):
        for chosen in itertools.combinations(range(len(columns)), count):
            rows = [[*(columns[j][i] for j in chosen), target[i]] for i in range(len(target))]
            entries = [[(int(mpq(x).numerator), int(mpq(x).denominator)) for x in row] for row in rows]
            reduced, pivots = DomainMatrix.from_list(entries, sympy.QQ).rref()
            amounts = [mpq(str(row[-1])) for row in reduced.to_list()[:count]]
            if pivots == tuple(range(count)) and min(amounts) >= 0:
                yield dict(zip(chosen, amounts, strict=True))


def test_the_optimum_is_the_best_basic_solution():
    feasible = 0
    for seed in range(150):
        rng = random.Random(seed)
        rows, count = rng.randint(1, 3), rng.randint(1, 6)
        columns = [[1, *(mpq(rng.randint(-1, 1), rng.randint(1, 2)) for _ in range(rows))] for _ in range(count)]
        weights = [mpq(rng.choice([0, 0, 1, 2]), 3) for _ in columns]
        target = [dot(weights, row) + mpq(seed % 4 == 0, 5) for row in zip(*columns, strict=True)]
        columns, target = [[*column, -column[1]] for column in columns], [*target, -target[1]]
        program, vertices = LinearProgram(columns, target), list(basic_solutions(columns, target))
        assert program.is_feasible == bool(vertices)
        if not vertices:
            proof = program.certificate()
            assert max(dot(proof, column) for column in columns) <= 0 < dot(proof, target)
            continue
        feasible += 1
        for _ in range(4):
            costs = [mpq(rng.randint(-3, 3), 2) for _ in columns]
            value, amounts = program.minimise(costs)
            assert value == min(sum(costs[j] * x for j, x in vertex.items()) for vertex in vertices)
            assert amounts in [{j: x for j, x in vertex.items() if x} for vertex in vertices]
    assert 100 < feasible < 140
