"""Reading the UAI family: BAYES, and CREMA's V-CREDAL and H-CREDAL."""

from __future__ import annotations

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial

from gmpy2 import mpq

from exactprob.credal.formats.assembly import Assembly, Family, Given, are_distributions, chunks, table_rows
from exactprob.credal.formats.tokens import Tokens
from exactprob.credal.limits import MAX_MATRIX_ENTRIES, MAX_STATES, MAX_VARIABLES, check_size, check_table_entries
from exactprob.credal.network import Network
from exactprob.credal.nodes import Node
from exactprob.credal.sets import ONE, CredalSet
from exactprob.support.errors import ExactProbError, InputError, Place, suggestion

KINDS = ("BAYES", "V-CREDAL", "H-CREDAL")

_GATES = ("AND", "OR", "NOT", "NOISY-OR")
_PGMPY_ORDER = (
    "; the table would fit with the child changing slowest: pgmpy orders its tables that other way, against the "
    "UAI format, so save the network from pgmpy as XMLBIF"
)
_PYAGRUM_SCOPE = re.compile(r"^[0-9 ]+   # \S", re.MULTILINE)


@lru_cache(maxsize=64)
def crema_rows(sizes: tuple[int, ...]) -> list[int]:
    """The row, counted with the last parent fastest, that each block of a credal file belongs to."""
    # CREMA applies this change of order, from first parent fastest to last parent fastest, twice.
    once, stride = [0], math.prod(sizes)
    for size in sizes:
        stride //= size
        once = [row + state * stride for state in range(size) for row in once]
    return [once[row] for row in once]


def reordered(sizes: tuple[int, ...]) -> bool:
    """Whether CREMA's order of blocks differs from the usual one."""
    return crema_rows(sizes) != list(range(math.prod(sizes)))


def parse_uai(text: str, file: str | None = None, parent_order: str = "crema") -> Network:
    reader = _Reader(Tokens(text, file), parent_order)
    with reader.tokens.located():
        nodes, notes = reader.read()
    if reader.kind == "BAYES" and any(len(node.parents) > 1 for node in nodes) and _from_pyagrum(text, len(nodes)):
        raise InputError(
            "the comment after each scope shows that pyAgrum wrote this file, and it lists rows in an order of its "
            "own; save the network as BIF, or remove the comments if the last parent does change fastest",
            Place(file),
        )
    return reader.assembly.network(nodes, file, notes)


def _from_pyagrum(text: str, count: int) -> bool:
    return "#" in text and len(_PYAGRUM_SCOPE.findall(text)) == count


class _Reader:
    def __init__(self, tokens: Tokens, parent_order: str) -> None:
        self.tokens, self.parent_order = tokens, parent_order
        self.assembly = Assembly(tokens.reader)
        self.kind = ""

    def read(self) -> tuple[list[Node], list[str]]:
        self.kind = self.tokens.word("the type of the network").upper()
        if self.kind not in KINDS:
            raise InputError(
                f"expected one of {', '.join(KINDS)}, but found {self.kind[:40]!r}{suggestion(self.kind, KINDS)}"
            )
        by_scope = self._preamble()
        by_variable = [self.assembly.families[name] for name in self.assembly.states]
        read = {"BAYES": self._table, "V-CREDAL": self._vertices, "H-CREDAL": self._inequalities}[self.kind]
        notes = self._row_order_notes(by_variable)
        ours, theirs = ("scopes", "variables") if self.kind == "BAYES" else ("variables", "scopes")
        if by_scope != by_variable:
            notes.append(f"The tables were read in the order of the {ours}, which is not that of the {theirs}.")
        nodes = [family.node(read(family)) for family in (by_scope if self.kind == "BAYES" else by_variable)]
        self.tokens.finish("the last table")
        return nodes, notes

    def _preamble(self) -> list[Family]:
        tokens = self.tokens
        count = tokens.whole("the number of variables")
        check_size(count, MAX_VARIABLES, "the network", "variables")
        sizes = []
        for variable in range(count):
            sizes.append(tokens.whole("the number of states of each variable"))
            check_size(sizes[-1], MAX_STATES, f"variable '{variable}'", "states")
        check_table_entries(sum(sizes), at_least=True)
        numerals = tuple(map(str, range(max(sizes, default=0))))
        states = cache(lambda size: numerals[:size])
        for variable, size in enumerate(sizes):
            self.assembly.declare(str(variable), states(size))
        if (scopes := tokens.whole("the number of scopes")) != count:
            raise InputError(f"there are {scopes} scopes for {count} variables; each variable needs one")
        families = []
        for _ in range(count):
            scope = self._variables("a scope")
            if not scope:
                raise InputError("a scope is empty; it must list the parents and then the child")
            families.append(self.assembly.family(scope[-1], scope[:-1]))
        return families

    def _variables(self, what: str) -> list[str]:
        count = len(self.assembly.states)
        if (length := self.tokens.whole(f"the length of {what}")) > count:
            raise InputError(f"{what} has {length} variables, but the network has {count}")
        names = []
        for _ in range(length):
            if (variable := self.tokens.whole(f"a variable of {what}")) >= count:
                raise InputError(f"there is no variable {variable}; they are numbered from 0 to {count - 1}")
            names.append(str(variable))
        return names

    def _row_order_notes(self, families: list[Family]) -> list[str]:
        affected = [] if self.kind == "BAYES" else [f.name for f in families if reordered(_parent_sizes(f))]
        if not affected:
            return []
        which = f"variable {affected[0]}" + (f" and {len(affected) - 1:,} more" if len(affected) > 1 else "")
        if self.parent_order == "crema":
            return [
                f"The rows of {which} were read in CREMA's order; --parent-order standard has the last parent fastest."
            ]
        return [f"The rows of {which} were read with the last parent fastest, which is not CREMA's order."]

    def _block_rows(self, family: Family) -> Sequence[int]:
        return crema_rows(_parent_sizes(family)) if self.parent_order == "crema" else range(family.row_count)

    def _row(
        self, family: Family, index: int, position: int, make: Callable[[*Given], CredalSet], *given: *Given
    ) -> CredalSet:
        try:
            return self.assembly.row(family, index, make, *given)
        except ExactProbError as error:
            raise error.locate(self.tokens.place(position)) from None

    def _table(self, family: Family) -> list[CredalSet]:
        tokens, size = self.tokens, len(family.states)
        what = f"the table of variable {family.name}"
        if (word := tokens.word(what)).upper() in _GATES:
            return self._gate(family, word.upper())
        if (count := tokens.as_whole(word, f"the length of {what}")) != family.row_count * size:
            raise InputError(
                f"{what} is said to have {count} entries, but its scope needs {family.row_count * size}; "
                "the tables of a BAYES file come in the order of its scopes"
            )
        start, numbers = tokens.position, tokens.numbers(count, f"the rest of {what}")
        rows: list[CredalSet] = []
        try:
            rows.extend(self.assembly.distribution(family, *row) for row in enumerate(chunks(numbers, size)))
        except InputError as error:
            is_turned = are_distributions(table_rows(family, numbers, child_slowest=True))
            raise InputError(error.cause + _PGMPY_ORDER * is_turned, tokens.place(start + len(rows) * size)) from None
        return rows

    def _gate(self, family: Family, gate: str) -> list[CredalSet]:
        """A table that CREMA gives by a keyword. State 1 of the child means true."""
        tokens, count = self.tokens, len(family.parents)
        if len(family.states) != 2 or (gate == "NOT" and count != 1):
            raise InputError(f"{gate} does not fit variable {family.name}: it needs two states, and NOT one parent")
        strengths = [ONE] * count
        if gate == "NOISY-OR":
            strengths = tokens.numbers(self._gate_length(count, "strengths"), "the strengths")
            if not all(0 <= strength <= 1 for strength in strengths):
                raise InputError("the strengths of NOISY-OR must lie between 0 and 1")
        parents = self._variables(f"the parents of {gate}")
        if sorted(parents) != sorted(family.parents):
            raise InputError(f"the parents of {gate} are not those in the scope of variable {family.name}")
        silences = {}
        self._gate_length(count, "true states")
        for parent, strength in zip(parents, strengths, strict=True):
            size = len(self.assembly.states[parent])
            if (true := tokens.whole("a true state")) >= size:
                raise InputError(f"variable {parent} has no state {true}")
            # AND is false when some parent is not true: an OR of the other states, negated.
            silences[parent] = [1 - strength if (state == true) != (gate == "AND") else ONE for state in range(size)]
        silent = [ONE]
        for parent in family.parents:
            silent = [p if factor == 1 else p * factor for p in silent for factor in silences[parent]]
        sets = {p: CredalSet.trusted([(1 - p, p) if gate in ("AND", "NOT") else (p, 1 - p)]) for p in set(silent)}
        return [sets[p] for p in silent]

    def _gate_length(self, count: int, what: str) -> int:
        if self.tokens.whole(f"the number of {what}") != count:
            raise InputError(f"the number of {what} must be the number of parents, {count}")
        return count

    def _vertices(self, family: Family) -> list[CredalSet]:
        tokens, size, rows = self.tokens, len(family.states), {}
        what = f"a block of variable {family.name}"
        length, rest = f"the length of {what}", f"the rest of {what}"
        for index in self._block_rows(family):
            start, count = tokens.position, tokens.whole(length)
            if not count or count % size:
                raise InputError(
                    f"{what} is said to hold {count} numbers, which is not whole vertices of {size} states"
                )
            check_table_entries(count, what)
            rows[index] = self._row(family, index, start, CredalSet, chunks(tokens.numbers(count, rest), size))
        return [rows[index] for index in range(len(rows))]

    def _inequalities(self, family: Family) -> list[CredalSet]:
        tokens, size, start = self.tokens, len(family.states), self.tokens.position
        what, width = f"the matrix of variable {family.name}", family.row_count * size
        if (count := tokens.whole(f"the length of {what}")) % width:
            raise InputError(f"{what} is said to have {count} entries, which is not whole rows of {width}")
        check_size(count, MAX_MATRIX_ENTRIES, what, "entries")
        cuts = [self._block_of(tokens.numbers(width, f"the rest of {what}"), size) for _ in range(count // width)]
        if (bounds := tokens.whole(f"the number of rows of {what}")) != len(cuts):
            raise InputError(f"{what} has {len(cuts)} rows, but {bounds} bounds")
        block_rows = self._block_rows(family)
        systems: dict[int, tuple[list[list[mpq]], list[mpq]]] = defaultdict(lambda: ([], []))
        for (block, coefficients), bound in zip(cuts, tokens.numbers(bounds, f"the bounds of {what}"), strict=True):
            systems[block_rows[block]][0].append(coefficients)
            systems[block_rows[block]][1].append(bound)
        check_table_entries((family.row_count - len(systems)) * size**2, f"variable {family.name!r}", at_least=True)
        vacuous = cache(partial(CredalSet.vacuous, size))
        return [
            self._row(family, i, start, CredalSet.from_inequalities, *systems[i])
            if i in systems
            else self._row(family, i, start, vacuous)
            for i in range(family.row_count)
        ]

    def _block_of(self, coefficients: list[mpq], size: int) -> tuple[int, list[mpq]]:
        used = [*itertools.compress(range(len(coefficients)), coefficients)] or [0]
        if (block := used[0] // size) != used[-1] // size:
            raise InputError(
                "this inequality ties two parent configurations together; give such a variable whole tables, in JSON",
                self.tokens.place(self.tokens.position - len(coefficients)),
            )
        return block, coefficients[block * size : (block + 1) * size]


def _parent_sizes(family: Family) -> tuple[int, ...]:
    return tuple(map(len, family.parent_states))
