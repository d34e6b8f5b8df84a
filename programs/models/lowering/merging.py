"""One value that stands for the values of several paths.

`Merger.template` gives the most specific value that covers them, with a fresh variable, a *leaf*, wherever scalars
differ. `Merger.fit` says what a path must assign to the leaves. Different lists become one list only where nothing else
refers to them, so that two names for one list stay so; otherwise the template is a `OneOf` the lists themselves.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence

from exactprob.programs.core.expressions import Expression, Variable, apply, has_draws, is_constant
from exactprob.programs.models.lowering.drafts import Section
from exactprob.programs.models.lowering.values import (
    EXCLUDED,
    SCALAR_TYPES,
    SIZE,
    UNBOUND,
    Cells,
    Closure,
    DictValue,
    Frame,
    Keys,
    ListValue,
    Location,
    Method,
    OneOf,
    Partial,
    Random,
    RandomRange,
    RandomSet,
    Stream,
    Unreadable,
    View,
    expression_of,
    is_number,
    is_same,
    is_text,
    like,
    sort_of,
    texts_of,
)

_MADE_IN_A_PASS = (Random, tuple, OneOf, Closure, Stream, Method, Partial, View, RandomRange, RandomSet, slice)
Assignments = dict[str, Expression]
UNCARRIED = Unreadable(
    "this value is carried from one pass of a loop with a random end to the next, and it is a function, an iterator, "
    "or a list or dict with two names; give each name a copy, as in list(xs)"
)


class Path:
    """The end of a path: where its statements go, its cells where they differ from the present ones, and its value."""

    __slots__ = ("changes", "references", "region", "section", "value")

    def __init__(self, section: Section, changes: dict[Location, object], value: object = None) -> None:
        self.section, self.changes, self.value = section, changes, value
        self.references: Counter[Cells] | None = None
        # What a parked path has left.
        self.region: object = None

    def read(self, container: Cells, key: Hashable) -> object:
        return self.changes.get((container, key), container.cells.get(key, UNBOUND))

    def content(self, container: Cells) -> dict[Hashable, object]:
        cells = container.cells | {key: value for (own, key), value in self.changes.items() if own is container}
        return {key: value for key, value in cells.items() if value is not UNBOUND}

    def count_references(self, roots: Iterable[object]) -> Counter[Cells]:
        """How many places refer to each container that the roots reach."""
        counts, pending, seen = Counter[Cells](), [*roots, self.value], set[int]()
        while pending:
            if isinstance(value := pending.pop(), Cells):
                counts[value] += 1
                if counts[value] == 1 and not value.is_flat:
                    pending += self.content(value).values()
                    pending.append(value.outer if isinstance(value, Frame) else None)
            elif type(value) is tuple:
                pending += value
            elif isinstance(value, OneOf):
                pending += value.options
            elif type(value) not in SCALAR_TYPES and id(value) not in seen:
                seen.add(id(value))
                # What these refer to cannot be replaced, so it counts twice.
                pending += 2 * _referents(value)
        return counts


def _referents(value: object) -> tuple[object, ...]:
    if isinstance(value, Closure):
        return value.outer, *value.defaults.values()
    if isinstance(value, Method | View):
        return (value.owner,)
    if isinstance(value, Partial):
        return value.function, *value.arguments, *value.keywords.values()
    return value.sources if isinstance(value, Stream) else ()


Seen = tuple[object, Path]


def options_of(value: object) -> list[object]:
    if not isinstance(value, OneOf):
        return [] if value is EXCLUDED else [value]
    return [inner for option in value.options for inner in options_of(option)]


class Merger:
    """`variable` makes a variable for a place. With `entry`, the template is for the head of a loop that is entered
    by that path, and so it must not refer to anything that a pass makes.
    """

    def __init__(
        self, variable: Callable[[Hashable], str], roots: Callable[[], list[object]], entry: Path | None = None
    ) -> None:
        self._variable, self._roots, self._entry = variable, roots, entry
        self.leaves: dict[str, Random] = {}
        self.sources: dict[str, Sequence[object]] = {}
        # The containers of the templates, with their cells.
        self.made: dict[Cells, dict[Hashable, object]] = {}
        self._selections: set[OneOf] = set()

    def is_alone(self, container: Cells, path: Path) -> bool:
        if path.references is None:
            path.references = path.count_references(self._roots())
        return path.references[container] <= 1

    def _leaf(self, place: Hashable, sources: Sequence[object]) -> Random:
        name = self._variable(place)
        leaf = like(Variable(name), sources)
        assert isinstance(leaf, Random)
        self.leaves[name], self.sources[name] = leaf, sources
        return leaf

    def _group(self, value: object, path: Path) -> Hashable:
        if is_number(value) or is_text(value):
            return is_text(value)
        if type(value) is tuple:
            return tuple, len(value)
        if isinstance(value, ListValue) and self.is_alone(value, path):
            return list
        if isinstance(value, DictValue) and self.is_alone(value, path):
            return dict, path.read(value, SIZE)
        return (type(value), value) if type(value) in (Keys, range) else (object, id(value))

    def template(self, seen: Sequence[Seen], place: Hashable) -> object:
        first = seen[0][0]
        if all(is_same(first, value) for value, _ in seen) and self._can_stay(seen):
            return first
        groups: dict[Hashable, list[Seen]] = {}
        for value, path in seen:
            for option in options_of(value):
                if isinstance(option, Unreadable):
                    return option
                groups.setdefault(self._group(option, path), []).append((option, path))
        if not groups:
            return EXCLUDED
        places = [place if len(groups) == 1 else (place, index) for index in range(len(groups))]
        options = tuple(map(self._shared, groups.values(), places))
        if len(options) == 1 or UNCARRIED in (own for own in options if isinstance(own, Unreadable)):
            return options[0] if len(options) == 1 else UNCARRIED
        selection = OneOf(self._leaf((place, SIZE), [0, len(options) - 1]).expression, options)
        self._selections.add(selection)
        return selection

    def _can_stay(self, seen: Sequence[Seen]) -> bool:
        """Whether a value that all these paths have can be used as it is."""
        value, entry = seen[0][0], self._entry
        if isinstance(value, Random) and has_draws(value.expression):
            return False
        if entry is None or any(path is entry for _, path in seen):
            return True
        if isinstance(value, Cells):
            return entry.read(value, SIZE) is not UNBOUND
        return type(value) not in _MADE_IN_A_PASS

    def _shared(self, seen: Sequence[Seen], place: Hashable) -> object:
        """The template of values of one group."""
        first, values = seen[0][0], [value for value, _ in seen]
        if all(is_same(first, value) for value in values) and self._can_stay(seen):
            return first
        if is_number(first) or is_text(first):
            return self._leaf(place, values)
        if type(first) is tuple:
            columns = zip(
                *([(entry, path) for entry in value] for value, path in seen if type(value) is tuple), strict=True
            )
            return tuple(self.template(column, (place, index)) for index, column in enumerate(columns))
        if not isinstance(first, ListValue | DictValue) or not self.is_alone(first, seen[0][1]):
            return UNCARRIED
        by_key: dict[Hashable, list[Seen]] = {}
        for value, path in seen:
            assert isinstance(value, Cells)
            for key, entry in path.content(value).items():
                by_key.setdefault(key, []).append((entry, path))
        cells = {key: self.template(column, (place, key)) for key, column in by_key.items()}
        merged = type(first)({key: value for key, value in cells.items() if key is not SIZE})
        self.made[merged] = cells
        return merged

    def fit(self, template: object, value: object, path: Path) -> Assignments | None:
        """The values of the leaves with which the template is the value. None if there are none."""
        if isinstance(template, Unreadable) or value is EXCLUDED:
            return {}
        if isinstance(template, Cells) and template in self.made and not isinstance(value, OneOf):
            return self._fit_container(template, value, path)
        name = getattr(template.expression, "name", None) if isinstance(template, Random) else None
        is_leaf = name is not None and self.leaves.get(name) is template
        if (
            not is_leaf
            and type(template) is not tuple
            and not self._is_selection(template)
            and is_same(template, value)
        ):
            return {}
        if isinstance(value, OneOf):
            return self._fit_options(template, value, path)
        if isinstance(template, OneOf) and template in self._selections:
            assert isinstance(template.selector, Variable)
            # The container itself comes before a copy of it.
            for index, option in sorted(enumerate(template.options), key=lambda own: own[1] is not value):
                if (found := self.fit(option, value, path)) is not None:
                    return found | {template.selector.name: index}
        elif name is not None and is_leaf and _covers(template, value):
            return {name: expression_of(value)}
        elif type(template) is tuple and type(value) is tuple and len(template) == len(value):
            return self._fit_all(zip(template, value, strict=True), path)
        return None

    def _is_selection(self, template: object) -> bool:
        return isinstance(template, OneOf) and template in self._selections

    def _fit_all(self, pairs: Iterable[tuple[object, object]], path: Path) -> Assignments | None:
        assignments: Assignments = {}
        for template, value in pairs:
            if (found := self.fit(template, value, path)) is None:
                return None
            assignments |= found
        return assignments

    def _fit_container(self, template: Cells, value: object, path: Path) -> Assignments | None:
        if not isinstance(value, type(template)) or not self.is_alone(value, path):
            return None
        cells, content = self.made[template], path.content(value)
        if not content.keys() <= cells.keys():
            return None
        return self._fit_all(((cells[key], entry) for key, entry in content.items()), path)

    def _fit_options(self, template: object, value: OneOf, path: Path) -> Assignments | None:
        fits = []
        for option in value.options:
            if (found := self.fit(template, option, path)) is None:
                return None
            fits.append(found)
        names = dict.fromkeys(name for found in fits for name in found)
        return {name: selected(value.selector, [found.get(name) for found in fits]) for name in names}


def _covers(leaf: object, value: object) -> bool:
    if is_text(value):
        return is_text(leaf) and texts_of(value) <= texts_of(leaf)
    return is_number(value) and sort_of(leaf) in ("either", sort_of(value))


def selected(selector: Expression, entries: Sequence[Expression | None]) -> Expression:
    """Entry number `selector`. An entry that is None does not matter."""
    given = [entry for entry in entries if entry is not None]
    if all(entry is given[0] or (is_constant(entry) and is_same(entry, given[0])) for entry in given):
        return given[0]
    if all(entry is None or is_same(entry, index) for index, entry in enumerate(entries)):
        return selector
    return apply("select", selector, *(given[0] if entry is None else entry for entry in entries))
