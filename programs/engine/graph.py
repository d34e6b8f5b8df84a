"""Generating functions as a graph, and its evaluation.

A node is a function of some variables: E[x^X] in a discrete one, E[exp(sX)] in a continuous one. It is never written
out. A request asks for its Taylor coefficients at a point, with a length for each variable. Requests flow from the
answer back to the priors, and equal points are merged; series then flow forward.
"""

from __future__ import annotations

import heapq
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from gmpy2 import mpq

from exactprob.exact.closed.forms import Scalar, named
from exactprob.exact.closed.ratios import parameter
from exactprob.exact.domains.domain import Domain
from exactprob.exact.domains.exact_domain import ExactDomain
from exactprob.exact.domains.series import Layout, Series
from exactprob.exact.domains.tilted_series import Tilted
from exactprob.support.errors import LimitError
from exactprob.support.progress import report


class Extent(NamedTuple):
    """A variable's kind and, if it is discrete, bounds on its values. `high` is None when there is no bound."""

    continuous: bool = False
    low: int = 0
    high: int | None = None

    @property
    def neutral(self) -> mpq:
        """The point at which the variable is summed out."""
        return mpq(0 if self.continuous else 1)

    def plus(self, other: Extent) -> Extent:
        high = None if self.high is None or other.high is None else self.high + other.high
        return Extent(self.continuous or other.continuous, self.low + other.low, high)

    def times(self, other: Extent) -> Extent:
        high = None if self.high is None or other.high is None else self.high * other.high
        return Extent(False, self.low * other.low, high)

    def hull(self, other: Extent) -> Extent:
        high = None if self.high is None or other.high is None else max(self.high, other.high)
        return Extent(self.continuous or other.continuous, min(self.low, other.low), high)


ZERO = Extent(False, 0, 0)
REAL = Extent(True)


class BranchPointError(LimitError):
    """A derivative was asked for where the first passage of a walk has none. Some moment may be infinite."""


class ImplicitFunctionError(LimitError):
    """The first passage of a walk has no formula at a point that was asked for."""


class FormulaDomain(ExactDomain):
    """Exact numbers to be shown. It refuses series about a point without a formula, where balls are quicker."""


STEEP = "#steep"


class SteepDomain(ExactDomain):
    """Exact numbers, with the symbol STEEP for each infinite slope. A mean that depends on it is infinite."""


def steep_slope(domain: Domain) -> Scalar:
    if not isinstance(domain, SteepDomain):
        raise BranchPointError("this needs a derivative of a loop's solution where it has none")
    return parameter(STEEP)


class Request(NamedTuple):
    """Coefficients of a total degree above `degree` may be wrong in the answer.

    Without that bound, the lengths would double each time that two parts of a variable are added up again.
    """

    points: Mapping[str, Scalar]
    lengths: Mapping[str, int]
    degree: float = math.inf

    def asking(self, name: str, point: Scalar, length: int, rise: int | None = None) -> Request:
        """`rise` is how much higher in total degree a coefficient of the answer looks; by default, the length."""
        degree = self.degree + (length - 1 if rise is None else rise)
        return Request({**self.points, name: named(point)}, {**self.lengths, name: length}, degree)

    def without(self, name: str) -> Request:
        points = {key: point for key, point in self.points.items() if key != name}
        lengths = {key: length for key, length in self.lengths.items() if key != name}
        return Request(points, lengths, self.degree)


Needs = Sequence[tuple["Node", Request]]


class Node(ABC):
    """`extents` names the variables. `cost` is a rough count of the work below, capped. Children are older.

    `copies` holds the variables that were just copied from or to, with how many sums and products down that was.
    """

    __slots__ = ("copies", "cost", "extents", "serial")
    _serials = itertools.count()

    def __init__(self, extents: dict[str, Extent], children: Iterable[Node] = (), work: int = 1) -> None:
        self.extents = extents
        self.cost: int = min(work + sum(child.cost for child in children), 1000)
        self.copies: dict[str, int] = {}
        self.serial = next(self._serials)

    def needs(self, request: Request) -> Needs:
        """What `expand` needs from the children. A request may name variables that a child lacks."""
        return ()

    def check(self, domain: Domain, request: Request) -> None:
        """Refuse a request before any work is done on it."""
        Layout(request.lengths).check(domain)

    @abstractmethod
    def expand(self, domain: Domain, request: Request, layout: Layout, inputs: Iterable[Tilted]) -> Tilted:
        """The series for a request, in its layout. Each input is in the layout of the need that it answers."""


class PlainNode(Node):
    """A node under which exponentials are not closed, so that it wants them multiplied out."""

    __slots__ = ()

    def expand(self, domain: Domain, request: Request, layout: Layout, inputs: Iterable[Tilted]) -> Tilted:
        return Tilted(self.combine(domain, request, layout, map(Tilted.plain, inputs)))

    @abstractmethod
    def combine(self, domain: Domain, request: Request, layout: Layout, inputs: Iterable[Series]) -> Series: ...


class _Task:
    """One node at one point, to the greatest lengths that anyone asked for."""

    __slots__ = ("degree", "inputs", "lengths", "node", "points", "result", "waiting")

    def __init__(self, node: Node, points: dict[str, Scalar]) -> None:
        self.node = node
        self.points = points
        self.lengths = dict.fromkeys(points, 1)
        self.degree: float = 0
        self.inputs: list[tuple[_Task, Mapping[str, int]]] = []
        self.waiting = 0
        self.result: Tilted

    def take(self, lengths: Mapping[str, int]) -> Tilted:
        series = self.result.fitted(Layout(lengths))
        self.waiting -= 1
        if not self.waiting:
            del self.result
        return series


def evaluate(domain: Domain, needs: Needs) -> list[Series]:
    """The series that answers each request."""
    tasks: dict[int, dict[tuple[Scalar, ...], _Task]] = {}
    youngest: list[int] = []

    def ask(node: Node, request: Request) -> tuple[_Task, Mapping[str, int]]:
        if node.serial not in tasks:
            tasks[node.serial] = {}
            heapq.heappush(youngest, -node.serial)
        point = tuple(request.points[name] for name in node.extents)
        task = tasks[node.serial].get(point)
        if task is None:
            task = tasks[node.serial][point] = _Task(node, dict(zip(node.extents, point, strict=True)))
        degree = 0
        for name, extent in node.extents.items():
            order = int(
                min(request.lengths[name] - 1, request.degree, math.inf if extent.high is None else extent.high)
            )
            task.lengths[name] = max(task.lengths[name], order + 1)
            degree += order
        task.degree = max(task.degree, min(degree, request.degree))
        task.waiting += 1
        return task, request.lengths

    answers = [ask(node, request) for node, request in needs]
    order: list[_Task] = []
    while youngest:
        report("planning the evaluation", len(order))
        for task in tasks.pop(-heapq.heappop(youngest)).values():
            request = Request(task.points, task.lengths, task.degree)
            task.node.check(domain, request)
            task.inputs = [ask(*need) for need in task.node.needs(request)]
            order.append(task)
    total = len(order)
    while order:
        report("evaluating the generating function", total - len(order), total)
        task = order.pop()
        inputs = (source.take(lengths) for source, lengths in task.inputs)
        task.result = task.node.expand(
            domain, Request(task.points, task.lengths, task.degree), Layout(task.lengths), inputs
        )
        task.inputs = []
    return [task.take(lengths).plain() for task, lengths in answers]
