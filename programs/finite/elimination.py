"""Variable elimination over the factors of a flow: the table algebra, and the questions that it answers.

A variable is numbered, and its values are places in its domain. A product is dense if most of its entries are there.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from exactprob.exact.elimination import passes
from exactprob.exact.elimination.dense import DenseAlgebra
from exactprob.exact.elimination.ordering import Scope
from exactprob.exact.elimination.plan import Plan, Step
from exactprob.programs.finite.columns import Column
from exactprob.programs.finite.dataflow import Wire, blamed
from exactprob.programs.finite.factors import Factor, Factorisation
from exactprob.programs.finite.forward import Runner
from exactprob.programs.finite.tables import Buffer, Pairs, Table
from exactprob.programs.finite.weights import Weights, multipliable
from exactprob.programs.limits import MAX_STREAMED_BYTES, MAX_TABLE_BYTES
from exactprob.support.errors import LimitError

# A dense product is taken if it is this small, or has at most so many entries for each that is not 0.
SMALLEST_SPARSE_PRODUCT = 4096
ENTRIES_PER_PAIR = 8
_MOST_DENSE_ENTRIES = 2**24
# In the bytes that `Runner.budget` counts.
BYTES_PER_PRODUCT = 40
_BYTES_PER_ENTRY = 48


class _Sparse:
    """Columns in the order of the scope. The dense form is kept, as equal factors share it."""

    def __init__(self, columns: Sequence[Column], weights: Weights) -> None:
        self.columns, self.weights = columns, weights
        self.dense: Weights | None = None


# Dense weights have an axis of length 1, and then one for each variable.
Potential = _Sparse | Weights


class _Algebra:
    def __init__(self, variables: Sequence[Wire], sizes: Mapping[int, int], runner: Runner) -> None:
        self.one: Potential = Weights(np.ones(1, np.int64))
        self._variables, self._sizes, self._runner = variables, sizes, runner
        self._dense = DenseAlgebra(sizes, np.int64)

    def entries(self, scope: Scope) -> int:
        return math.prod([self._sizes[variable] for variable in scope])

    def product(self, left: Potential, right: Potential, step: Step) -> Potential:
        if step.cost > SMALLEST_SPARSE_PRODUCT and not self._is_dense(left, right, step):
            pairs = Pairs.joining(self.table(left, step.left), self.table(right, step.right))
            buffer, kept = Buffer(True, step.maximises), [self._variables[variable] for variable in step.result]
            for block in pairs.blocks():
                buffer.add_within_limit(block.only(kept))
            table = buffer.table()
            return _Sparse(list(table.columns.values()), self._runner.rounded(table.weights))
        terms = 1 if step.maximises else step.cost // self.entries(step.result)
        one, other = multipliable(self._array(left, step.left), self._array(right, step.right), terms)
        product = Weights(self._dense.product(one.data, other.data, step), one.scale * other.scale, one.are_balls)
        return product.reduced() if product.are_small else self._runner.rounded(product)

    def argmax(self, left: Potential, right: Potential, step: Step, states: Mapping[int, int]) -> Mapping[int, int]:
        if step.cost <= SMALLEST_SPARSE_PRODUCT:
            one, other = multipliable(self._array(left, step.left), self._array(right, step.right))
            return self._dense.argmax(one.data, other.data, step, states)
        table = Pairs.joining(self._given(left, step.left, states), self._given(right, step.right, states)).table()
        best = int(table.weights.data.argmax()) if table.rows else None
        scope = (variable for variable in step.left + step.right if variable not in states)
        return {v: 0 if best is None else int(table.columns[self._variables[v]].data[best]) for v in scope}

    def _given(self, potential: Potential, scope: Scope, states: Mapping[int, int]) -> Table:
        table = self.table(potential, scope)
        for variable in scope:
            if variable in states:
                table = table.taken((table.columns[self._variables[variable]].data == states[variable]).nonzero()[0])
        return table

    def _is_dense(self, left: Potential, right: Potential, step: Step) -> bool:
        if max(map(self.entries, (step.left, step.right, step.result))) > _MOST_DENSE_ENTRIES:
            return False
        return self._density(left, step.left) * self._density(right, step.right) * ENTRIES_PER_PAIR >= 1

    def _density(self, potential: Potential, scope: Scope) -> float:
        if isinstance(potential, _Sparse):
            return len(potential.weights.data) / self.entries(scope)
        return 1 if potential.are_balls else np.count_nonzero(potential.data) / potential.data.size

    def _array(self, potential: Potential, scope: Scope) -> Weights:
        if isinstance(potential, Weights):
            return potential
        if potential.dense is None:
            weights = potential.weights
            data = np.zeros([1, *(self._sizes[variable] for variable in scope)], weights.data.dtype)
            data[(np.zeros(len(weights.data), np.intp), *(column.data for column in potential.columns))] = weights.data
            potential.dense = weights.holding(data)
        return potential.dense

    def table(self, potential: Potential, scope: Scope) -> Table:
        if isinstance(potential, Weights):
            # A ball differs from 0 only if it is proved to, but equals 0 only if it is exactly that.
            places = (~(potential.data == 0)).nonzero()
            columns = [Column.within(own, 0, self._sizes[v] - 1) for v, own in zip(scope, places[1:], strict=True)]
            potential = _Sparse(columns, potential.holding(potential.data[places]))
        variables = (self._variables[variable] for variable in scope)
        return Table(dict(zip(variables, potential.columns, strict=True)), potential.weights)


class Elimination:
    """A plan for one question. `cost` and `fits` are estimates that take the zeros of factors to be independent."""

    def __init__(
        self, factors: Factorisation, runner: Runner, kept: Sequence[Wire] = (), maximised: Sequence[Wire] = ()
    ) -> None:
        self._domains = factors.domains
        self._variables = [wire for wire, domain in self._domains.items() if len(domain.data) > 1]
        self._numbers = {wire: number for number, wire in enumerate(self._variables)}
        sizes = {number: len(self._domains[wire].data) for wire, number in self._numbers.items()}
        self._algebra = _Algebra(self._variables, sizes, runner)
        self._encoded: dict[Hashable, _Sparse] = {}
        self._leaves = list(map(self._leaf, factors.factors))
        scopes = [self._scope(factor.scope) for factor in factors.factors]
        last_uses = {variable: place for place, scope in enumerate(scopes) for variable in scope}
        question = self._scope(kept), self._scope(maximised)
        self._plan = Plan(scopes, sizes, sorted(last_uses, key=last_uses.__getitem__), *question)
        self.cost, self._bytes, self._widest = self._estimate(self._plan)
        if self._plan.cost > SMALLEST_SPARSE_PRODUCT * len(scopes) // 16:
            plan = Plan.planned(scopes, sizes, 10, *question)
            if (estimate := self._estimate(plan))[0] < self.cost:
                self._plan, (self.cost, self._bytes, self._widest) = plan, estimate
        self.fits = self._bytes <= MAX_TABLE_BYTES and self.cost <= MAX_STREAMED_BYTES

    def refusal(self) -> LimitError:
        names = blamed(self._variables[variable] for variable in self._widest)
        return LimitError(
            f"too many values depend on each other: the joint values of {names} come to about "
            f"{self._bytes / _BYTES_PER_ENTRY:.1e} rows, which is over the limit of {MAX_TABLE_BYTES:,} bytes"
        )

    def _scope(self, wires: Sequence[Wire]) -> Scope:
        return tuple([self._numbers[wire] for wire in wires if wire in self._numbers])

    def _leaf(self, factor: Factor) -> _Sparse:
        domains = [self._domains[wire] for wire in factor.scope]
        if (key := (id(factor.columns), *map(id, domains))) not in self._encoded:
            is_kept, columns = np.ones(len(factor.weights.data), bool), []
            for column, domain in zip(factor.columns, domains, strict=True):
                places = domain.data.searchsorted(column.data).clip(max=len(domain.data) - 1)
                is_kept &= domain.data.take(places) == column.data
                if len(domain.data) > 1:
                    columns.append(Column.within(places, 0, len(domain.data) - 1))
            rows = is_kept.nonzero()[0]
            self._encoded[key] = _Sparse([own.taken(rows) for own in columns], factor.weights.taken(rows))
        return self._encoded[key]

    def _estimate(self, plan: Plan) -> tuple[float, float, Scope]:
        """The work and the largest table, in bytes, and that table's scope. Sizes are held as logarithms."""
        full = [math.log(self._algebra.entries(scope)) for scope in plan.scopes]
        rows = [*(math.log(len(leaf.weights.data) or 1) for leaf in self._leaves), 0.0]
        work = 0.0
        for node, (left, right) in plan.children.items():
            pairs = math.log(plan.step_up(node).cost) + rows[left] - full[left] + rows[right] - full[right]
            rows.append(min(full[node], max(pairs, 0)))
            work += math.exp(min(pairs, 600))
        largest = max(range(len(rows)), key=rows.__getitem__)
        return work * BYTES_PER_PRODUCT, math.exp(min(rows[largest], 600)) * _BYTES_PER_ENTRY, plan.scopes[largest]

    def _decoded(self, potential: Potential, scope: Scope, wires: Sequence[Wire]) -> Table:
        table = self._algebra.table(potential, scope)
        zeros = Column.constant(0, table.rows)
        columns = {wire: self._domains[wire].taken(table.columns.get(wire, zeros).data) for wire in wires}
        return Table(columns, table.weights)

    def joint(self, wires: Sequence[Wire]) -> Table:
        """For the wires that the plan keeps."""
        root = passes.eliminate(self._plan, self._algebra, self._leaves)
        return self._decoded(root, self._plan.scopes[self._plan.root], wires)

    def marginals(self, wires: Sequence[Wire]) -> list[Table]:
        """For a plan that keeps nothing. Each table has the whole weight."""
        found = passes.marginals(self._plan, self._algebra, self._leaves, self._scope(wires))
        if len(found) < len(wires):
            found[-1] = passes.eliminate(self._plan, self._algebra, self._leaves)
        return [self._decoded(found[self._numbers.get(wire, -1)], self._scope([wire]), [wire]) for wire in wires]

    def best(self, wires: Sequence[Wire]) -> Table:
        """A heaviest row of the wires that the plan maximises, or no row if there is no weight."""
        greatest, states = passes.maximise(self._plan, self._algebra, self._leaves)
        weights = self._algebra.table(greatest, ()).weights
        rows = len(weights.data)
        places = {wire: np.full(rows, states.get(self._numbers.get(wire, -1), 0)) for wire in wires}
        return Table({wire: self._domains[wire].taken(own) for wire, own in places.items()}, weights)
