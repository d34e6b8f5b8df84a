"""Walking a closed form from the inside out, without recursion, visiting what is shared once."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

from flint import arb

from exactprob.exact.closed.ratios import Coefficient
from exactprob.support.progress import check_time

Image = TypeVar("Image")
Recipe = tuple[Callable[..., "Node"], tuple[object, ...]]


class Node:
    """A form or an atom. It keeps its size, and its best ball with that ball's precision, once they are found."""

    __slots__ = ("ball", "size")

    def __init__(self) -> None:
        self.ball: tuple[int, arb] | None = None
        self.size: int | None = None

    @abstractmethod
    def parts(self) -> Iterator[Node]:
        """The nodes directly inside."""

    @abstractmethod
    def image(self, fold: Fold[Image]) -> Image:
        """This node in a fold that knows the images of its parts."""

    @abstractmethod
    def recipe(self) -> Recipe:
        """A function and the arguments, its parts among them, from which it makes this node again."""

    def __reduce__(self) -> Recipe:
        # Pickle itself would recurse as deep as the form.
        places: dict[int, _Place] = {}
        steps: list[Recipe] = []
        for node in inside_out(self, lambda node: id(node) in places):
            places[id(node)] = _Place(len(steps))
            make, arguments = node.recipe()
            steps.append((make, tuple(places[id(x)] if isinstance(x, Node) else x for x in arguments)))
        return _rebuilt, (steps,)


class _Place(NamedTuple):
    step: int


def _rebuilt(steps: list[Recipe]) -> Node:
    nodes: list[Node] = []
    for make, arguments in steps:
        nodes.append(make(*(nodes[x.step] if isinstance(x, _Place) else x for x in arguments)))
    return nodes[-1]


def inside_out(root: Node, is_done: Callable[[Node], bool]) -> Iterator[Node]:
    """Each node that is not done, after its parts. The caller makes it done before taking the next."""
    pending = [] if is_done(root) else [(root, root.parts())]
    while pending:
        for part in pending[-1][1]:
            if not is_done(part):
                pending.append((part, part.parts()))
                break
        else:
            yield pending.pop()[0]


def nodes_in(root: Node) -> Iterator[Node]:
    """Every node at any depth, once."""
    seen: set[int] = set()
    for node in inside_out(root, lambda node: id(node) in seen):
        seen.add(id(node))
        yield node


class Call(Node):
    """A named function at some arguments, or a named constant. Its name is SymPy's."""

    __slots__ = ()
    name: str

    @staticmethod
    @abstractmethod
    def enclosed(*arguments: arb) -> arb:
        """The function at balls, at FLINT's current precision."""


class Fold(ABC, Generic[Image]):
    """Rebuilds a closed form in another number type or notation."""

    def __init__(self) -> None:
        self._results: dict[int, tuple[Node, Image]] = {}

    @abstractmethod
    def coefficient(self, value: Coefficient) -> Image: ...

    @abstractmethod
    def sum(self, terms: Sequence[Image]) -> Image: ...

    @abstractmethod
    def product(self, factors: Sequence[Image]) -> Image: ...

    @abstractmethod
    def exp(self, argument: Image) -> Image: ...

    @abstractmethod
    def power(self, base: Image, exponent: Coefficient) -> Image: ...

    @abstractmethod
    def polylog(self, order: int, argument: Image) -> Image: ...

    @abstractmethod
    def kummer(self, a: Image, b: Image, argument: Image) -> Image: ...

    @abstractmethod
    def call(self, function: Call, arguments: Sequence[Image]) -> Image:
        """The function of an atom of `special`, at the images of its arguments."""

    def dot(self, left: Sequence[Image], right: Sequence[Image]) -> Image:
        return self.sum([self.product(pair) for pair in zip(left, right, strict=False)])

    def recall(self, node: Node) -> Image | None:
        known = self._results.get(id(node))
        return None if known is None else known[1]

    def remember(self, node: Node, image: Image) -> None:
        self._results[id(node)] = node, image

    def __call__(self, value: Coefficient | Node) -> Image:
        if not isinstance(value, Node):
            return self.coefficient(value)
        if (image := self.recall(value)) is not None:
            return image
        for node in inside_out(value, lambda node: self.recall(node) is not None):
            check_time("working out a closed form")
            self.remember(node, image := node.image(self))
        assert image is not None
        return image
