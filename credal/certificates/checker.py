"""Check an exactprob-certificate/1: `python check.py proof.json` prints the claim, and exits with 0 if it is proved.

A *choice* takes one listed vertex for each row of the network, or one whole table for a variable that lists tables.
The claim bounds E[f | e] over all choices with P(e) > 0, where e is the evidence, and f a function or the indicator of
a state or an event. Mixing vertices adds nothing, as E[f | e] is a ratio of two functions that are linear in each row.
A lower bound t holds if and only if F = E[(f - t) * 1[e]] >= 0 for every choice, and an upper bound is one of -f.
Only the sign of F matters, so a table may be multiplied by any positive number, and all arithmetic is in integers.

In order below: `posed` turns the network and the query into factors whose product sums to F. `relaxed` bounds that sum
over many choices at once. `replay` follows a tree of cases until each is bounded by 0. Lemmas first replace parts of
the network by smaller ones. `Target` puts these together, and evaluates the witness that shows a bound to be attained.

The file is not trusted: it only says which rule to apply next. Anything malformed or past a limit is not proved.
"""

import json
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache, partial, reduce
from graphlib import TopologicalSorter
from itertools import chain, product
from math import gcd, lcm, prod
from operator import mul

MAX_BYTES, MAX_DIGITS, MAX_CORNERS = 2**28, 10**5, 16  # of the file, of a number in it, and of a lemma's cone
MAX_ENTRIES, MAX_BITS = 2**24, 2**33  # of one table; the time is about the number of steps times the tables' size

Json = str | int | list["Json"] | dict[str, "Json"] | None
Axes = tuple[tuple[int, int], ...]  # Each is a variable's number and its count of states; ~n is factor n's vertices.
Vector = tuple[int, ...]


class NotProvedError(Exception):
    """The file does not prove its claim."""


@dataclass(eq=False)
class Factor:  # For each state of `keys`, one vector over `rest` is chosen. The last axis always changes fastest.
    keys: Axes
    rest: Axes
    choices: list[list[Vector]]  # A vector that a proof has ruled out is replaced by ().


@dataclass(eq=False)
class Table:  # An interval for each state of the axes.
    axes: Axes
    low: list[int]
    high: list[int]


def require(condition: object, failure: str) -> None:
    if not condition:
        raise NotProvedError(failure)


def items(value: Json) -> list[Json]:
    if not isinstance(value, list):
        raise NotProvedError(f"expected a list, got {value!a:.40}")
    return value


def fields(value: Json, allowed: str = "") -> dict[str, Json]:
    if not isinstance(value, dict) or (allowed and value.keys() - allowed.split()):  # Nothing may go unchecked.
        raise NotProvedError(f"expected an object{allowed and f' with keys among: {allowed}'}, got {value!a:.40}")
    return value


def whole(value: Json) -> int:
    if type(value) is not int or value < 0:
        raise NotProvedError(f"expected a position, got {value!a:.40}")
    return value


def number(text: Json) -> Fraction:
    require(isinstance(text, str) and re.fullmatch(r"-?[0-9]+([./][0-9]+)?", text), f"{text!a:.40} is not a number")
    top, _, bottom = str(text).partition("/")
    require(max(len(top), len(bottom)) <= MAX_DIGITS, "a number is past the limit on digits")
    return Fraction(Decimal(top)) / int(Decimal(bottom or 1))


def size(axes: Axes, copies: int = 1, bits: int = 1) -> int:
    count = copies * prod(states for _, states in axes)
    require(count <= MAX_ENTRIES and count * bits <= MAX_BITS, "a table is past the limit on its size")
    return count


@lru_cache(maxsize=256)
def positions(axes: Axes, wanted: Axes) -> list[int]:
    """For each state of `wanted`, its position in a table over `axes`. Axes that are not wanted are in state 0."""
    found, strides = [0], {axis: size(axes[place + 1 :]) for place, axis in enumerate(axes)}
    for axis in wanted:
        size((axis,), len(found))
        steps = [strides.get(axis, 0) * state for state in range(axis[1])]
        found = [position + step for position in found for step in steps]
    return found


def scaled(keys: Axes, rest: Axes, choices: Sequence[Sequence[Sequence[Fraction]]]) -> Factor:
    """The factor of these fractions, times their common denominator."""
    scale, count = 1, sum(map(len, choices))
    for denominator in {entry.denominator for vectors in choices for vector in vectors for entry in vector}:
        size(rest, count, (scale := lcm(scale, denominator)).bit_length())
    return Factor(keys, rest, [[tuple(int(p * scale) for p in vector) for vector in vectors] for vectors in choices])


class Network:  # Variable n has factor n, whose last axis is its own.
    def __init__(self, document: Json) -> None:
        require(fields(document, "format variables")["format"] == "exactprob-network/1", "unknown network format")
        variables = [fields(v, "name states parents rows tables") for v in items(fields(document)["variables"])]
        self.names, self.states = [v["name"] for v in variables], [items(v["states"]) for v in variables]
        for names in self.names, *self.states:
            require(set(map(type, names)) == {str} and len(set(names)) == len(names), "names must be distinct strings")
        self.axes = {name: (place, len(self.states[place])) for place, name in enumerate(self.names)}
        self.factors = list(map(self._factor, variables))
        TopologicalSorter({n: dict((f.keys + f.rest)[:-1]) for n, f in enumerate(self.factors)}).prepare()  # No cycles.

    def _factor(self, variable: dict[str, Json]) -> Factor:
        own, parents = self.axes[variable["name"]], tuple(self.axes[p] for p in items(variable["parents"]))
        require(len(set(parents)) == len(parents) and len(variable) == 4, "a variable is malformed")

        def rows(listed: Json) -> Iterable[list[list[Fraction]]]:
            for row, given in zip(items(listed), product(*(self.states[p] for p, _ in parents)), strict=True):
                require(fields(row, "given vertices")["given"] == list(given), "the rows are not in order")
                vertices = [list(map(number, items(vertex))) for vertex in items(fields(row)["vertices"])]
                require({(len(v), min(v) >= 0, sum(v)) for v in vertices} == {(own[1], True, 1)}, "not a distribution")
                yield vertices

        if "rows" in variable:
            return scaled(parents, (own,), list(rows(variable["rows"])))
        tables = [[p for (vertex,) in rows(table) for p in vertex] for table in items(variable["tables"])]
        require(tables, "a variable has no table")
        return scaled((), (*parents, own), [tables])

    def state(self, name: str, state: Json) -> int:
        return self.states[self.axes[name][0]].index(state)

    def chosen(self, options: Json) -> Iterable[Factor]:
        """The Bayesian network of one choice, given as the positions of each variable's vertices."""
        for f, taken in zip(self.factors, map(items, items(options)), strict=True):
            yield Factor(f.keys, f.rest, [[vectors[whole(k)]] for vectors, k in zip(f.choices, taken, strict=True)])


def ancestors(factors: list[Factor], variables: Iterable[int]) -> set[int]:
    found = new = set(variables)
    while new := {parent for n in new for parent, _ in factors[n].keys + factors[n].rest} - found:
        found |= new
    return found


def fixed(factor: Factor, states: dict[int, int]) -> Factor:
    def part(axes: Axes) -> tuple[Axes, list[int]]:  # The axes and the positions that are left by these states.
        start = sum(states.get(variable, 0) * size(axes[place + 1 :]) for place, (variable, _) in enumerate(axes))
        left = tuple(axis for axis in axes if axis[0] not in states)
        return left, [start + position for position in positions(axes, left)]

    (keys, rows), (rest, entries) = part(factor.keys), part(factor.rest)
    return Factor(keys, rest, [[tuple(v[i] for i in entries) for v in factor.choices[row]] for row in rows])


def posed(network: Network, query: dict[str, Json], target: str, factors: list[Factor]) -> dict[int, Factor]:
    """Factors whose product is P(variables, e). Factor -1 lists the possible states of the variable that f reads."""
    known = {network.axes[name][0]: network.state(name, state) for name, state in fields(query["evidence"]).items()}

    def added(parents: Axes, chances: list[Fraction]) -> Axes:
        require(len(chances) == size(parents) and len(set(parents)) == len(parents), "the function is malformed")
        factors.append(scaled(parents, ((len(factors), 2),), [[(1 - chance, chance)] for chance in chances]))
        return factors[-1].rest

    read: Axes = () if len(query) > 1 else (network.axes[target],)
    if "function" in query:  # Scaled into [0, 1], it is the probability that an added variable is in state 1.
        values, arguments = list(map(number, items(query["values"]))), items(query["function"])
        least, spread = min(values), max(values) - min(values) or 1
        read = added(tuple(network.axes[name] for name in arguments), [(value - least) / spread for value in values])
    if "event" in query:  # P(e) and P(event, e) stay the same if all but e's ancestors use only the event's rows.
        event = {network.axes[x]: {network.state(x, s) for s in items(ss)} for x, ss in fields(query["event"]).items()}
        single = {variable: min(states) for (variable, _), states in event.items() if len(states) == 1}
        for n in set(range(len(factors))) - ancestors(factors, known):
            factors[n] = fixed(factors[n], {parent: state for parent, state in single.items() if parent != n})
        for axis, states in event.items():  # Each added variable is in state 1 if the conditions so far hold.
            holds = [Fraction(state in states) for state in range(axis[1])]
            read = added((*read, axis), [Fraction(0)] * axis[1] * len(read) + holds)
    relevant = ancestors(factors, [read[0][0], *known])  # Any other variable sums to 1, whatever is chosen.
    for n in relevant - known.keys():  # A variable with one state, or a root that is certain, is as good as observed.
        f, first = factors[n], factors[n].choices[0][0]
        if f.rest[-1][1] == 1 or len(f.keys + f.rest) == len(f.choices[0]) == sum(map(bool, first)) == 1:
            known[n] = first.index(max(first))
    every = {-1: Factor((), read, [[tuple(range(size(read)))]])} | {n: factors[n] for n in relevant}
    return {n: fixed(factor, known) for n, factor in every.items()}


# THE RELAXATION is variable elimination in interval arithmetic, with an axis for each factor's vertices. For any one
# choice, each true entry lies in our interval at the chosen vertices. Products and sums keep that so, and so does the
# hull over any axis. But the chosen vertex depends on the factor's keys, so none may be summed while that axis is left.


def table_of(factor: Factor, name: int) -> Table:
    """A row with fewer vertices than another repeats its own."""
    choices = [list(filter(None, vectors)) for vectors in factor.choices]
    size(axes := (*factor.keys, (~name, width := max(map(len, choices))), *factor.rest))
    entries = [entry for vectors in choices for k in range(width) for entry in vectors[k % len(vectors)]]
    return Table(axes if width > 1 else factor.keys + factor.rest, entries, entries)


def times(*tables: Table) -> Table:
    """The product of two tables. That of two intervals has its ends among the products of their ends."""
    one, other = sorted(tables, key=lambda table: min(table.low) >= 0)
    axes = tuple(dict.fromkeys(one.axes + other.axes))
    size(axes, bits=sum(max(max(table.high), -min(table.low)).bit_length() for table in tables))
    a, b, c, d = ([end[p] for p in positions(t.axes, axes)] for t in (one, other) for end in (t.low, t.high))
    if min(other.low) >= 0:
        low = [x * (small if x >= 0 else large) for x, small, large in zip(a, c, d, strict=True)]
        return Table(axes, low, [x * (large if x >= 0 else small) for x, small, large in zip(b, c, d, strict=True)])
    corners = [list(map(mul, x, y)) for x in (a, b) for y in (c, d)]
    return Table(axes, list(map(min, *corners)), list(map(max, *corners)))


def without(table: Table, variable: int, summed: bool) -> Table:
    """The sum or the hull over one axis. A constant needs no axes."""
    gone, axes = tuple(a for a in table.axes if a[0] == variable), tuple(a for a in table.axes if a[0] != variable)
    places, count = positions(table.axes, axes + gone), size(gone)
    low, high = (zip(*[map(end.__getitem__, places)] * count, strict=True) for end in (table.low, table.high))
    least, most = (list(map(sum, low)), list(map(sum, high))) if summed else (list(map(min, low)), list(map(max, high)))
    return Table((), least[:1], most[:1]) if min(least) == max(most) else Table(axes, least, most)


def relaxed(factors: dict[int, Factor], order: Json, memory: dict[object, Table]) -> tuple[int, int]:
    """An interval that holds a positive multiple of F for every choice. `memory` has the tables of the last call."""
    before, unsummed = dict(memory), {variable for f in factors.values() for variable, _ in f.keys + f.rest}
    memory.clear()

    def made(operation: Callable[..., Table], *operands: object) -> Table:
        return memory.setdefault((operation, operands), before.get((operation, operands)) or operation(*operands))

    tables = [made(table_of, factor, name) for name, factor in factors.items()]
    for rule, subject, *forgotten in map(items, items(order)):
        variable = {"sum": whole(subject), "choose": ~whole(subject)}[str(rule)]
        if rule == "sum":
            unsummed.remove(variable)
            unchosen = (factors[~v] for table in tables for v, _ in table.axes if v < 0)
            require(all(variable not in dict(f.keys) for f in unchosen), "an order sums a key before its choice")
        held = sorted((table for table in tables if variable in dict(table.axes)), key=lambda table: len(table.low))
        tables = [table for table in tables if table not in held]
        for other in map(whole, forgotten):
            held = [made(without, table, other, False) for table in held]
        if held:  # If not, the sum only multiplies by the number of states.
            tables.append(made(without, reduce(partial(made, times), held), variable, rule == "sum"))
    require(not unsummed and not any(table.axes for table in tables), "an order leaves a variable or a choice out")
    result = reduce(times, tables)
    return result.low[0], result.high[0]


def replay(factors: dict[int, Factor], steps: Json, orders: list[Json]) -> None:
    """Show that F >= 0 for every choice. Each step is about the last open case, and no case may be left open."""
    cases = [factors]
    memory: dict[object, Table] = {}
    for rule, *details in map(items, items(steps)):
        case = cases.pop()
        if rule == "leaf":
            require(relaxed(case, orders[whole(*details)], memory)[0] >= 0, "the relaxation of a leaf is negative")
            continue
        name, row, named = whole(details[0]), whole(details[1]), list(map(whole, items(details[2])))
        f, vectors = case[name], case[name].choices[row]
        others = [() if k in named else vector for k, vector in enumerate(vectors)]
        parts = [others, [vector if k in named else () for k, vector in enumerate(vectors)]]  # These cover the case.
        if rule != "split":
            # A drop. If F(vertex) - m * F(leader) >= 0 with m >= 0, whatever else is chosen, then F(vertex) < 0 implies
            # F(leader) < 0, so the vertex needs no case while the leader has one. F is linear in the factor, so that
            # difference is F with vertex - m * leader in this row, and 1 - m times the chosen vertex in the others.
            (vertex,), leader, (top, bottom) = named, others[whole(details[3])], number(details[4]).as_integer_ratio()
            require(rule == "drop" and leader and top >= 0, "a drop's leader is not left, or its multiple is negative")
            choices = [[tuple((bottom - top) * p for p in v) for v in each] for each in f.choices]
            choices[row] = [tuple(bottom * p - top * q for p, q in zip(vectors[vertex], leader, strict=True))]
            difference, parts = case | {name: Factor(f.keys, f.rest, choices)}, [others]
            require(relaxed(difference, orders[whole(details[5])], memory)[0] >= 0, "a drop is not justified")
        require(all(map(any, parts)), "a step leaves a case with no vertex")
        cases += (case | {name: Factor(f.keys, f.rest, [*f.choices[:row], p, *f.choices[row + 1 :]])} for p in parts)
    require(not cases, "a case is left open")


# A LEMMA replaces one or two factors by one, so that F >= 0 for all new choices implies it for all old ones. Each rule
# also returns the variables that must be *private*: neither f nor another factor links them to any other variable, so
# they only give the rows weights >= 0.


def primitive(vector: Sequence[int]) -> list[int]:
    divisor = gcd(*vector) or 1
    return [entry // divisor for entry in vector]


def spanning(count: int, vector: Callable[[int], Vector], cover: Json) -> list[int]:
    """The positions to keep among `count` vectors. Each other one must be a sum of kept ones with weights >= 0."""
    kept, *cones = items(cover)
    rays = {position: vector(position) for position in map(whole, items(kept))}
    covered, length = set(rays), len(vector(0))
    for corners, members in map(items, cones):
        # Gauss-Jordan elimination on [corners | identity]. Each row of the right half, times a vector, is then a
        # positive multiple of one corner's weight in it; or if the row has no pivot, is 0 where such weights exist.
        basis, rank = [rays[whole(corner)] for corner in items(corners)], 0
        require(len(basis) <= MAX_CORNERS and size((), length**2), "a cone is past the limit on corners")
        rows = [[*(ray[i] for ray in basis), *(int(i == j) for j in range(length))] for i in range(length)]
        for j in range(len(basis)):
            if (found := next((i for i in range(rank, length) if rows[i][j]), None)) is not None:
                top = [x if rows[found][j] > 0 else -x for x in rows[found]]
                del rows[found]
                rows = [primitive([top[j] * x - row[j] * y for x, y in zip(row, top, strict=True)]) for row in rows]
                rows, rank = [top, *rows], rank + 1
        tests = [row[len(basis) :] for row in rows + [[-x for x in row] for row in rows[rank:]]]
        covered.update(inside := list(map(whole, items(members))))
        require(all(sum(map(mul, t, v)) >= 0 for v in map(vector, inside) for t in tests), "a vector is outside a cone")
    require(rays and covered == set(range(size((), count))), "a lemma leaves a vector out")
    return list(rays)


def joined(one: Factor, other: Factor, variables: list[Json], cover: Json) -> tuple[Factor, Axes]:
    """All products of two factors without keys, summed down to `variables`. F is linear in such a product, so those
    that span the cone of all are enough. They are scaled to about the same sum, which tightens the relaxation."""
    require(not one.keys + other.keys, "a lemma joins a factor that has keys")
    (left,), (right,) = one.choices, other.choices
    rest = tuple(dict.fromkeys(axis for axis in one.rest + other.rest if axis[0] in variables))
    full = tuple(dict.fromkeys(rest + one.rest + other.rest))
    here, there, run = positions(one.rest, full), positions(other.rest, full), size(full) // size(rest)

    def vector(position: int) -> Vector:
        x, y = left[position // len(right)], right[position % len(right)]
        return tuple(map(sum, zip(*[map(mul, map(x.__getitem__, here), map(y.__getitem__, there))] * run, strict=True)))

    kept = range(len(left) * len(right)) if cover is None else spanning(len(left) * len(right), vector, cover)
    size(rest, len(kept), sum(max(map(max, vectors)).bit_length() for vectors in (left, right)))
    rays = [primitive(vector(position)) for position in kept]
    goal = max(map(sum, rays)) << 30
    return Factor((), rest, [[tuple(p * (goal // max(sum(ray), 1)) for p in ray) for ray in rays]]), ()


def cornered(factor: Factor, below: Factor, variables: list[Json], _: Json) -> tuple[Factor, Axes]:
    """Sum a factor's `rest` out, with each vector of `below`. If all keys but one are private, the rows for one state
    of that key enter F with weights of one sign, so they all take their least or all their greatest."""
    (key,) = (axis for axis in factor.keys if axis[0] in variables)
    require(factor.rest == below.rest and not below.keys, "a lemma's factors do not fit")
    corners = 2 ** key[1] if max(map(len, factor.choices)) > 1 else 1
    states, tables = positions((key,), factor.keys), []
    size(factor.keys, len(below.choices[0]) * corners)
    for weights in below.choices[0]:
        ends = [sorted(sum(map(mul, vector, weights)) for vector in vectors) for vectors in factor.choices]
        tables += [tuple(row[-(c >> s & 1)] for row, s in zip(ends, states, strict=True)) for c in range(corners)]
    return Factor((), factor.keys, [tables]), tuple(axis for axis in factor.keys if axis != key)


def grouped(factor: Factor, other: Factor, variables: list[Json], covers: Json) -> tuple[Factor, Axes]:
    """Make one choice of the rows that differ only in private keys. They enter F as a sum of weight * (c . row) for one
    vector c, which is least where each c . row is, and so where c . (their plain sum) is. So any combinations whose
    sums have the convex hull of all are enough. As a row's vertices have one total, the same cone is the same hull."""
    keys, private = (tuple(a for a in factor.keys if (a[0] in variables) == side) for side in (True, False))
    rows = [factor.choices[position] for position in positions(factor.keys, keys + private)]
    length, hints, choices = size(factor.rest), iter(items(covers)), []
    level = length == 1 or all(min(map(sum, vectors)) == max(map(sum, vectors)) > 0 for vectors in rows)
    require(level and other is UNIT, "a lemma groups two factors, or vertices whose totals differ")
    for group in zip(*[iter(rows)] * size(private), strict=True):
        tables: list[Vector] = [()]
        if length <= 2:  # Each row's vertices lie on a line.
            tables = list(dict.fromkeys(tuple(chain(*map(end, group))) for end in (min, max)))
        for vectors in group if length > 2 else ():
            size(private + factor.rest, len(tables) * len(vectors))
            tables = [table + vector for table in tables for vector in vectors]
            sums = [tuple(sum(table[state::length]) for state in range(length)) for table in tables]
            tables = [tables[position] for position in spanning(len(sums), sums.__getitem__, next(hints))]
        choices.append(tables)
    return Factor(keys, private + factor.rest, choices), private


UNIT, RULES = Factor((), (), [[(1,)]]), {"join": joined, "corners": cornered, "group": grouped}


class Target:  # The proofs about one variable, event or function.
    def __init__(self, network: Network, query: dict[str, Json], name: str, document: Json) -> None:
        self.network, self.pose = network, partial(posed, network, query, name)
        self.factors = self.pose(with_added := list(network.factors))
        self.first_lemma = len(with_added)  # The number of the factor that lemma 0 makes.
        self.orders, self.lemmas, self.proofs = (items(fields(document)[key]) for key in ("orders", "lemmas", "proofs"))
        self.results: dict[int, tuple[Factor, Axes]] = {}
        self.prove = lru_cache(maxsize=None)(self._prove)  # The two states of a binary variable share their proofs.

    def _prove(self, values: tuple[Fraction, ...], gap: Fraction | None, position: int) -> None:
        """Show that no expectation of the values, one for each state, is below 0, and that a witness's is `gap`."""
        proof = fields(self.proofs[position])

        def weighted(factors: dict[int, Factor], weights: Sequence[Fraction]) -> dict[int, Factor]:
            return factors | {-1: scaled((), factors[-1].rest, [[[weights[s] for s in factors[-1].choices[0][0]]]])}

        if gap is not None:  # With one vertex in each row, the relaxation is plain variable elimination.
            witness = self.pose(list(self.network.chosen(proof["witness"])))
            unknown = [variable for factor in witness.values() for variable, _ in factor.rest]
            order: Json = [step for step in items(self.orders[whole(proof["order"])]) if items(step)[1] in unknown]
            evidence, _ = relaxed(weighted(witness, [Fraction(1)] * len(values)), order, {})
            excess = relaxed(weighted(witness, [value - gap for value in values]), order, {})
            require(evidence > 0 and excess == (0, 0), "a witness does not attain its bound")
        # Factors that no variables link to f only multiply F by a number >= 0.
        left = weighted(self.factors, values)
        factors, axes = {-1: left.pop(-1)}, set(self.factors[-1].rest)
        while linked := [n for n, f in left.items() if not axes.isdisjoint(f.keys + f.rest)]:
            factors |= {n: left.pop(n) for n in linked}
            axes.update(*(factors[n].keys + factors[n].rest for n in linked))
        if min(factors[-1].choices[0][0]) < 0:  # If not, F is a sum of terms >= 0.
            for lemma in map(whole, items(proof["lemmas"])):
                self._apply(lemma, factors)
            replay(factors, proof["steps"], self.orders)

    def _apply(self, lemma: int, factors: dict[int, Factor]) -> None:
        """A lemma's result depends only on its inputs, but its conditions depend on the other factors."""
        rule, inputs, variables, cover = items(self.lemmas[lemma])
        one, other = [factors.pop(whole(name)) for name in items(inputs)] + [UNIT] * (len(items(inputs)) == 1)
        if lemma not in self.results:
            self.results[lemma] = RULES[str(rule)](one, other, items(variables), cover)
        made, private = self.results[lemma]
        summed = {*one.keys, *one.rest, *other.keys, *other.rest} - {*made.keys, *made.rest}
        for name, axes in ((name, set(factor.keys + factor.rest)) for name, factor in factors.items()):
            require(axes.isdisjoint(summed), "a lemma sums out a variable that another factor has")
            require(axes.isdisjoint(private) or (name >= 0 and len(axes) == 1), "a lemma's variable is not private")
        factors[self.first_lemma + lemma] = made


def shown(*names: Json, between: str = ", ") -> str:
    return between.join(str(name) if re.fullmatch(r"[\w./+-]+", str(name), re.ASCII) else ascii(name) for name in names)


def subject(network: Network, query: dict[str, Json], name: str, state: str) -> tuple[list[Fraction], str]:
    """The value of f in each state of the variable that it reads, and how the claim begins."""
    if "function" in query and (name, state) == ("expectation", "value"):
        values = sorted(map(number, items(query["values"])))
        return [values[0], values[-1]], f"E([{shown(*items(query['values']))}] by {shown(*items(query['function']))}"
    if "event" in query and (name, state) == ("event", "true"):
        parts = (f"{shown(x)} = {shown(*items(ss), between=' or ')}" for x, ss in fields(query["event"]).items())
        return [Fraction(0), Fraction(1)], f"P({', '.join(parts)}"
    require(len(query) == 1, "a bound is not about the query")
    indicator = [Fraction(other == network.state(name, state)) for other in range(network.axes[name][1])]
    return indicator, f"P({shown(name, state, between=' = ')}"


def claims(top: dict[str, Json]) -> Iterable[str]:
    require(top["format"] == "exactprob-certificate/1", "the format is not exactprob-certificate/1")
    network, query = Network(top["network"]), fields(top["query"])
    require(set(query) in ({"evidence"}, {"evidence", "event"}, {"evidence", "function", "values"}), "unknown query")
    given = ", ".join(shown(*pair, between=" = ") for pair in fields(query["evidence"]).items())
    for name, states in fields(top["bounds"]).items():
        target = Target(network, query, name, proofs := fields(top["proofs"])[name])
        for state, claim in fields(states).items():
            values, text = subject(network, query, name, state)
            ends = [fields(claim, "lower upper inner")[end] for end in ("lower", "upper")]
            inner, numbers = items(fields(claim).get("inner", ends)), items(fields(fields(proofs)["states"])[state])
            for sign, outer, attained, position in zip((1, -1), map(number, ends), inner, numbers, strict=True):
                gap = None if attained is None else sign * (number(attained) - outer)
                target.prove(tuple(sign * (value - outer) for value in values), gap, whole(position))
            kind = "tight" if inner == ends else f"a bracket; attained: {shown(*filter(None, inner)) or 'nothing'}"
            yield f"{text}{given and ' | '}{given}) is in [{shown(*ends)}], {kind}"


def check(data: bytes) -> list[str]:
    """The claims that a certificate proves, one a line. If any is not proved, raise NotProvedError."""

    def distinct(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
        require(len(dict(pairs)) == len(pairs), "an object has a key twice")
        return dict(pairs)

    require(len(data) <= MAX_BYTES, "the file is past the limit on bytes")
    try:
        top = fields(json.loads(data, object_pairs_hook=distinct), "format network query bounds proofs")
        require(proved := list(claims(top)), "there is no claim")
    except (LookupError, TypeError, ValueError, ArithmeticError, RuntimeError, MemoryError) as error:
        raise NotProvedError(f"the file is malformed ({type(error).__name__}: {str(error)!a:.80})") from None
    return proved


if __name__ == "__main__":
    try:
        require(len(sys.argv) == 2, "give the name of one certificate")
        with open(sys.argv[1], "rb") as file:
            print("Proved:", *check(file.read(MAX_BYTES + 1)), sep="\n")
    except (NotProvedError, OSError) as failure:
        sys.exit(f"Not proved: {failure}")
