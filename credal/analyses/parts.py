"""Given a case and its class, a network falls into independent parts, which many cases have in common.

Two variables' tables are in one part if they share a variable that is neither observed nor the class. Each part i
chooses its own vertices, and gives a likelihood Lᵢ over the classes with P(c, case) = Πᵢ Lᵢ(c). So

    min P(c, case) / P(d, case) = Πᵢ min Lᵢ(c) / Lᵢ(d),

which decides whether c dominates d. Each distinct part is solved once, and a case then costs O(variables·classes²).
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from gmpy2 import mpq

from exactprob.credal.analyses.rules import Bracket, Lowest
from exactprob.credal.inference.evidence import MISSING, Finding, sure_root
from exactprob.credal.inference.query import query
from exactprob.credal.inference.question import ancestors
from exactprob.credal.network import Network
from exactprob.credal.nodes import Node
from exactprob.credal.sets import CredalSet
from exactprob.exact.geometry.vectors import Rational, dot, integer_multiple
from exactprob.support.errors import ImpossibleEvidenceError, LimitError

# In a case, the code of a variable that was not observed, and of one that is missing for an unknown reason.
UNSEEN, WITHHELD = -1, -3
Case = tuple[int, ...]

# The whole bounds of a larger imprecise part cost more than the signs that one case needs.
_MOST_VARIABLES = 8
_SECONDS_FOR_A_PART = 1
_MOST_BOXES = 256


class Box(NamedTuple):
    """The likelihoods between these two, class by class, up to a positive multiple."""

    lower: Sequence[int]
    upper: Sequence[int]


class Part(NamedTuple):
    """The least L(c)/L(d) where L(d) > 0 is `tops`/`bottoms` at c·classes + d; a bottom is 0 if L(d) always is.

    Where they are known, `boxes` together hold every extreme likelihood, and none that is not a mixture of those.
    """

    tops: Sequence[int]
    bottoms: Sequence[int]
    boxes: Sequence[Box] | None = None


class Parts:
    """A case has a code for each variable of the network in order: a state's position, UNSEEN or WITHHELD."""

    def __init__(self, network: Network, target: str) -> None:
        self._network, self._target = network, network[target]
        self._position = {name: position for position, name in enumerate(network)}
        self._solved: dict[tuple[tuple[str, ...], Case], Part | None] = {}
        self._layouts: dict[Case, list[tuple[tuple[str, ...], list[int]]]] = {}
        self._positions_of: dict[tuple[str, ...], list[int]] = {}

    def of(self, case: Case) -> list[Part] | None:
        """None if some part is too hard to solve by itself."""
        if (pattern := tuple([min(code, 0) for code in case])) not in self._layouts:
            self._layouts[pattern] = [(names, self._positions(names)) for names in self._split(pattern)]
        parts = []
        for names, positions in self._layouts[pattern]:
            if (key := (names, tuple([case[position] for position in positions]))) not in self._solved:
                self._solved[key] = self._solve(names, case)
            if (part := self._solved[key]) is None:
                return None
            parts.append(part)
        return parts

    def _positions(self, names: tuple[str, ...]) -> list[int]:
        """Those of the variables that a part's tables hold."""
        if names not in self._positions_of:
            held = {member for name in names for member in (name, *self._network[name].parents)}
            self._positions_of[names] = sorted(map(self._position.__getitem__, held))
        return self._positions_of[names]

    def _split(self, pattern: Case) -> list[tuple[str, ...]]:
        network, codes = self._network, dict(zip(self._network, pattern, strict=True))
        relevant = ancestors(network, [self._target.name, *(name for name in codes if codes[name] != UNSEEN)])
        unplaced = dict.fromkeys(relevant)
        hidden = {name for name in relevant if codes[name] < 0 and name != self._target.name}
        groups = []
        while unplaced:
            group = [unplaced.popitem()[0]]
            for name in group:
                for shared in hidden.intersection((name, *network[name].parents)) if hidden else ():
                    hidden.remove(shared)
                    group += (other for other in (shared, *network.children[shared]) if unplaced.pop(other, 0) is None)
            groups.append(tuple(sorted(group)))
        return groups

    def _solve(self, names: tuple[str, ...], case: Case) -> Part | None:
        codes, nodes = dict(zip(self._network, case, strict=True)), [self._network[name] for name in names]
        if len(nodes) == 1 and (nodes[0] is not self._target or nodes[0].is_listed):
            return _of_boxes(self._boxes(nodes[0], codes))
        precise = all(node.is_precise and codes[node.name] != WITHHELD for node in nodes)
        if not precise and len(nodes) > _MOST_VARIABLES:
            return None
        network, evidence = self._alone(nodes, codes)
        try:
            return self._by_one_query(network, evidence) if precise else self._by_pairs(network, evidence)
        except LimitError:
            return None

    def _boxes(self, node: Node, codes: Mapping[str, int]) -> list[Box]:
        """The likelihoods of one table, all of whose parents are observed or the class."""
        classes = range(self._target.size)
        given = ([c if parent == self._target.name else codes[parent] for parent in node.parents] for c in classes)
        rows = [self._network.row_index(node.name, states) for states in given]
        if node is self._target:
            vertices = node.rows[rows[0]].vertices if node.is_separate else [table[rows[0]] for table in node.tables]
            return [_box(vertex, vertex) for vertex in vertices]
        states = range(node.size) if codes[node.name] == WITHHELD else [codes[node.name]]
        if not node.is_separate:
            vectors = [[table[row][state] for row in rows] for table in node.tables for state in states]
            return [_box(vector, vector) for vector in vectors]
        uppers = [node.rows[row].upper for row in rows]
        # One row that serves every class scales them all alike.
        lowers = [node.rows[row].lower for row in rows] if self._target.name in node.parents else uppers
        return [_box([ends[state] for ends in lowers], [ends[state] for ends in uppers]) for state in states]

    def _alone(self, nodes: Sequence[Node], codes: Mapping[str, int]) -> tuple[Network, dict[str, Finding]]:
        """A part as a network and its evidence. The class is uniform, unless the part has its table."""
        target = self._target
        uniform = CredalSet.trusted([(mpq(1, target.size),) * target.size])
        outside = {parent for node in nodes for parent in node.parents if codes[parent] >= 0}
        roots = [sure_root(self._network[name], codes[name]) for name in sorted(outside)]
        evidence: dict[str, Finding] = {
            node.name: MISSING if codes[node.name] == WITHHELD else node.states[codes[node.name]]
            for node in nodes
            if codes[node.name] != UNSEEN
        }
        return Network.trusted([Node(target.name, target.states, (), (uniform,)), *roots, *nodes]), evidence

    def _by_one_query(self, network: Network, evidence: Mapping[str, Finding]) -> Part | None:
        try:
            result = query(network, self._target.name, evidence, time_limit=None)
        except ImpossibleEvidenceError:
            return _of_boxes([Box(*[[0] * self._target.size] * 2)])
        likelihood = [bounds.lower for bounds in result.bounds[self._target.name].values()]
        return _of_boxes([_box(likelihood, likelihood)]) if result.guarantee == "tight" else None

    def _by_pairs(self, network: Network, evidence: Mapping[str, Finding]) -> Part | None:
        """The least odds of c against d are those of its lower probability, given that the class is c or d."""
        name, states, size = self._target.name, self._target.states, self._target.size
        tops, bottoms = [0] * size**2, [0] * size**2
        for pair in itertools.combinations(range(size), 2) if size > 1 else [(0,)]:
            either = {**evidence, name: [states[c] for c in pair]}
            try:
                result = query(network, name, either, time_limit=_SECONDS_FOR_A_PART)
            except ImpossibleEvidenceError:
                continue
            if result.guarantee != "tight":
                return None
            for c, d in itertools.product(pair, pair):
                top, whole = map(int, result.bounds[name][states[c]].lower.as_integer_ratio())
                possible = int(result.bounds[name][states[c]].upper > 0)
                tops[c * size + d], bottoms[c * size + d] = (possible, possible) if c == d else (top, whole - top)
        return Part(tops, bottoms)


def _box(lower: Sequence[Rational], upper: Sequence[Rational]) -> Box:
    scaled = list(map(int, integer_multiple([*lower, *upper])))
    return Box(scaled[: len(lower)], scaled[len(lower) :])


def _of_boxes(boxes: Sequence[Box]) -> Part:
    def least(c: int, d: int) -> tuple[int, int]:
        ratios = (mpq(box.lower[c], box.upper[d]) if c != d else mpq(1) for box in boxes if box.upper[d])
        return (
            (1, 0) if (ratio := min(ratios, default=None)) is None else (int(ratio.numerator), int(ratio.denominator))
        )

    tops, bottoms = zip(*itertools.starmap(least, itertools.product(range(len(boxes[0].lower)), repeat=2)), strict=True)
    return Part(tops, bottoms, boxes)


def maximal_classes(parts: Sequence[Part]) -> list[int]:
    """The classes that none dominates. There are none if the case is impossible."""
    tops = list(map(math.prod, zip(*[part.tops for part in parts], strict=True)))
    bottoms = list(map(math.prod, zip(*[part.bottoms for part in parts], strict=True)))
    size = math.isqrt(len(tops))
    classes = range(size)
    possible = [d for d in classes if bottoms[d * size + d]]
    # A class whose posterior can be 0 dominates none, not even one that is impossible.
    sure = [c for c in possible if all(tops[c * size + d] for d in possible)]
    beaten = {d for c in sure for d in classes if d not in possible or tops[c * size + d] > bottoms[c * size + d]}
    return [d for d in classes if d not in beaten] if possible else []


class BoxExpectations:
    """The expectations of the classes' indicators, where the joint likelihoods of a possible case are a few boxes."""

    def __init__(self, boxes: Iterable[Box]) -> None:
        self._boxes = [box for box in boxes if any(box.upper)]

    @classmethod
    def of(cls, parts: Sequence[Part]) -> BoxExpectations | None:
        known = [part.boxes for part in parts if part.boxes is not None]
        if len(known) < len(parts) or math.prod(map(len, known)) > _MOST_BOXES:
            return None
        common = [boxes[0] for boxes in known if len(boxes) == 1]
        common = [_product(common)] if common else []
        return cls(_product([*common, *chosen]) for chosen in itertools.product(*(b for b in known if len(b) > 1)))

    def lowest(self, weights: Mapping[int, Rational]) -> Lowest:
        """Dinkelbach's iteration: at a level τ, classes worth less than τ take their upper likelihood."""
        worths = [weights.get(c, 0) for c in range(len(self._boxes[0].upper))]
        masses = self._boxes[0].upper
        top, bottom = dot(worths, masses), sum(masses)
        for box in self._boxes:
            while True:
                corner = [high if worth * bottom < top else low for worth, low, high in zip(worths, *box, strict=True)]
                if dot(worths, corner) * bottom >= top * sum(corner):
                    break
                masses, top, bottom = corner, dot(worths, corner), sum(corner)
        value = mpq(top, bottom)
        return Lowest(Bracket(value, value), lambda: [mpq(mass, bottom) for mass in masses])

    def interval(self, action: int) -> tuple[Bracket, Bracket]:
        upper = -self.lowest({action: -1}).bracket.least
        return self.lowest({action: 1}).bracket, Bracket(upper, upper)


def _product(boxes: Sequence[Box]) -> Box:
    lower, upper = (list(map(math.prod, zip(*ends, strict=True))) for ends in zip(*boxes, strict=True))
    return Box(lower, upper)
