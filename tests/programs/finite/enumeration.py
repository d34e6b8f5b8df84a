"""A slow reference for finite core programs: a dictionary of whole states, and its own masses."""

import itertools
import math
from collections import defaultdict

from flint import fmpq, fmpq_mat
from gmpy2 import mpq

from exactprob.programs.core import statements as core
from exactprob.programs.core.expressions import Operation, Sample, Variable
from exactprob.programs.core.operators import computed, is_true

MOST_STATES = 300


class TooLargeError(Exception):
    pass


def masses(name, arguments):
    if name == "Bernoulli":
        return {0: 1 - arguments[0], 1: arguments[0]}
    if name == "Categorical":
        return dict(enumerate(arguments))
    if name == "UniformInt":
        values = range(arguments[0], arguments[1] + 1)
        return dict.fromkeys(values, mpq(1, len(values)))
    assert name == "Binomial"
    n, p = arguments
    return {k: math.comb(n, k) * mpq(p) ** k * (1 - mpq(p)) ** (n - k) for k in range(n + 1)}


def summed(pairs):
    totals = defaultdict(mpq)
    for key, weight in pairs:
        if weight:
            totals[key] += weight
            if len(totals) > MOST_STATES:
                raise TooLargeError
    return dict(totals)


def values(expression, state):
    if isinstance(expression, Variable):
        return {dict(state).get(expression.name, 0): 1}
    if not isinstance(expression, (Operation, Sample)):
        return {expression: 1}
    parts = expression.operands if isinstance(expression, Operation) else expression.arguments
    pairs = []
    for chosen in itertools.product(*(values(part, state).items() for part in parts)):
        operands, weight = [value for value, _ in chosen], math.prod(weight for _, weight in chosen)
        if isinstance(expression, Operation):
            pairs.append((computed(expression.operator, *operands), weight))
        else:
            pairs += ((v, weight * mass) for v, mass in masses(expression.distribution.name, operands).items())
    return summed(pairs)


def where(condition, truth, states):
    return summed(
        (state, weight * mass)
        for state, weight in states.items()
        for value, mass in values(condition, state).items()
        if is_true(value) == truth
    )


def assigned(state, name, value):
    return frozenset({**dict(state), name: value}.items())


def run(block, states):
    for statement in block:
        states = step(statement, states)
    return states


def step(statement, states):
    match statement:
        case core.Assign(name, expression):
            return summed(
                (assigned(state, name, value), weight * mass)
                for state, weight in states.items()
                for value, mass in values(expression, state).items()
            )
        case core.Observe(condition):
            return where(condition, True, states)
        case core.Branch(arms, otherwise):
            done = []
            for guard, body in arms:
                done += run(body, where(guard, True, states)).items()
                states = where(guard, False, states)
            return summed([*done, *run(otherwise, states).items()])
        case core.Repeat(count, body):
            return run(body * count, states)
        case core.Normalize(given, body):
            slices = defaultdict(dict)
            for state, weight in states.items():
                slices[tuple(dict(state).get(name, 0) for name in given)][state] = weight
            done = []
            for before in slices.values():
                after = run(body, before)
                done += ((s, weight * sum(before.values()) / sum(after.values())) for s, weight in after.items())
            return summed(done)
    return looped(statement, states)


def looped(loop, states):
    steps, exits, found = {}, {}, list(states)
    for state in found:
        steps[state] = run(loop.body, where(loop.guard, True, {state: mpq(1)}))
        exits[state] = sum(where(loop.guard, False, {state: mpq(1)}).values())
        found += [target for target in steps[state] if target not in found]
        if len(found) > 80:
            raise TooLargeError
    ending = [state for state in found if exits[state]]
    for state in ending:
        ending += [source for source in found if state in steps[source] and source not in ending]
    if not ending:
        return {}

    def exact(number):
        return fmpq(int(number.numerator), int(number.denominator))

    matrix = fmpq_mat([[exact((s == t) - steps[s].get(t, 0)) for s in ending] for t in ending])
    visits = matrix.solve(fmpq_mat([[exact(states.get(state, 0))] for state in ending])).entries()
    return summed(
        (state, mpq(int(own.p), int(own.q)) * exits[state]) for state, own in zip(ending, visits, strict=True)
    )


def joint(block, names):
    """The unnormalised weight of each tuple of values."""
    states = run(block, {frozenset(): mpq(1)})
    return summed((tuple(dict(state).get(name, 0) for name in names), weight) for state, weight in states.items())
