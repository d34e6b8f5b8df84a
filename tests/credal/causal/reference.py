"""Causal bounds the slow way: every response function is listed, and every world is simulated."""

import itertools
import math
import random
from fractions import Fraction
from typing import NamedTuple

import sympy


class Case(NamedTuple):
    parents: dict
    sizes: dict
    groups: list
    counts: dict

    def functions(self, group):
        """Each response function of a group, as {(variable, parents' states): state}."""
        cells = [(v, x) for v in group for x in itertools.product(*(range(self.sizes[p]) for p in self.parents[v]))]
        tables = itertools.product(*(range(self.sizes[v]) for v, _ in cells))
        return [dict(zip(cells, table, strict=True)) for table in tables]

    def world(self, function, action):
        state = {}
        for name, own in self.parents.items():
            state[name] = action[name] if name in action else function[name, tuple(state[p] for p in own)]
        return state

    def count(self, states):
        names = list(self.parents)
        return sum(n for joint, n in self.counts.items() if all(joint[names.index(v)] == s for v, s in states.items()))

    def equations(self, group):
        """(row, value) for each start of the group whose contexts were all seen."""
        functions = self.functions(group)
        found = {(1,) * len(functions): Fraction(1)}
        for joint in itertools.product(*map(range, self.sizes.values())):
            state, value = dict(zip(self.parents, joint, strict=True)), Fraction(1)
            for i, name in enumerate(group):
                members = group[: i + 1]
                context = {v: state[v] for m in members for v in (m, *self.parents[m]) if v != name}
                if not self.count(context):
                    break
                value *= Fraction(self.count({**context, name: state[name]})) / self.count(context)
                cells = [((m, tuple(state[p] for p in self.parents[m])), state[m]) for m in members]
                found[tuple(int(all(f[cell] == s for cell, s in cells)) for f in functions)] = value
        return list(found.items())

    def vertices(self, group):
        """The basic solutions that are not negative, each as a list of (mass, function)."""
        functions = self.functions(group)
        reduced, pivots = sympy.Matrix([[*row, value] for row, value in self.equations(group)]).rref()
        rows = [[Fraction(int(x.p), int(x.q)) for x in row] for row in reduced.tolist()[: len(pivots)]]
        found = set()
        for basis in itertools.combinations(range(len(functions)), len(rows)):
            masses = _solution([[*(row[j] for j in basis), row[-1]] for row in rows])
            if masses and min(masses) >= 0:
                found.add(tuple((mass, j) for mass, j in zip(masses, basis, strict=True) if mass))
        return [[(mass, functions[j]) for mass, j in vertex] for vertex in found]

    def holds(self, function, events):
        return all(self.world(function, action)[v] in ok for action, event in events for v, ok in event.items())

    def bounds(self, terms, given):
        """The extremes of Σ weight·P(events | given), or None if `given` is impossible."""
        values = []
        for choice in itertools.product(*map(self.vertices, self.groups)):
            top = bottom = 0
            for parts in itertools.product(*choice):
                function = {cell: state for _, part in parts for cell, state in part.items()}
                if self.holds(function, given):
                    mass = math.prod(mass for mass, _ in parts)
                    bottom += mass
                    top += mass * sum(weight * self.holds(function, events) for weight, events in terms)
            values += [top / bottom] if bottom else []
        return (min(values), max(values)) if values else None


def _solution(rows):
    for i in range(len(rows)):
        pivot = next((k for k in range(i, len(rows)) if rows[k][i]), None)
        if pivot is None:
            return None
        rows[i], rows[pivot] = rows[pivot], rows[i]
        rows[i] = [x / rows[i][i] for x in rows[i]]
        for k, row in enumerate(rows):
            if k != i and row[i]:
                rows[k] = [x - row[i] * y for x, y in zip(row, rows[i], strict=True)]
    return [row[-1] for row in rows]


def simulated(parents, sizes, confounded, rng, support=6):
    """A case whose counts are exactly those of a random model, and that model: a mixture for each group."""
    lone = [(name,) for name in parents if not any(name in group for group in confounded)]
    case = Case(parents, sizes, [*confounded, *lone], {})

    def function(group):
        contexts = {v: itertools.product(*(range(sizes[p]) for p in parents[v])) for v in group}
        return {(v, context): rng.randrange(sizes[v]) for v in group for context in contexts[v]}

    model = [[(rng.randint(1, 5), function(group)) for _ in range(rng.randint(2, support))] for group in case.groups]
    people = [
        (math.prod(weight for weight, _ in parts), {cell: s for _, part in parts for cell, s in part.items()})
        for parts in itertools.product(*model)
    ]
    for weight, person in people:
        joint = tuple(case.world(person, {}).values())
        case.counts[joint] = case.counts.get(joint, 0) + weight
    return case, people


def random_event(case, rng: random.Random, acts=0.8):
    """(action, {variable: states}), most often about the last variable."""
    *earlier, last = case.parents
    action = {v: rng.randrange(case.sizes[v]) for v in rng.sample(earlier, 1) if rng.random() < acts}
    names = {last if rng.random() < 0.6 else rng.choice([*earlier, last]) for _ in range(rng.randint(1, 2))}
    return action, {v: rng.sample(range(case.sizes[v]), rng.randint(1, case.sizes[v] - 1)) for v in sorted(names)}
