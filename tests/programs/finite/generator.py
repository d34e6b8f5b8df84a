"""Seeded random finite core programs, in which every draw's arguments are in their domain."""

import random

from gmpy2 import mpq

from exactprob.programs.core.expressions import Sample, Variable, apply
from exactprob.programs.core.statements import Assign, Branch, Normalize, Observe, Repeat, While
from exactprob.programs.distributions.discrete import Bernoulli, Binomial, Categorical, UniformInt

NAMES = ("a", "b", "c", "d")
EDGES = (127, -128, 2**15, 2**31 - 1, -(2**31), 2**61, 2**62 - 1, 2**62, -(2**62), 2**63 - 1, -(2**63), 2**64)
CHANCES = (mpq(1, 2), mpq(1, 2), mpq(1, 3), mpq(3, 10), mpq(1, 2**31 - 1), mpq(2**61, 2**62 + 1), mpq(1, 10**200), 0, 1)
TESTS = ("==", "!=", "<", "<=")


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.has_edges = seed % 3 == 0

    def program(self):
        start = [Assign(name, self.draw(0)) for name in NAMES if self.random.random() < 0.7]
        body = self.block(2, False) + self.block(2, False)
        return (*start, *body), self.random.sample([*NAMES, "text"], self.random.randint(1, 3))

    def variable(self):
        return Variable(self.pick(NAMES))

    def constant(self):
        if self.has_edges and self.random.random() < 0.4:
            return self.pick([*EDGES, mpq(1, 2), mpq(-7, 3)])
        return self.random.randint(-2, 4)

    def small(self, size, value=None):
        return apply("%", apply("floor", self.variable() if value is None else value), size)

    def chance(self):
        if self.random.random() < 0.3:
            return apply("/", 1, apply("+", self.small(3), 1))
        return self.pick(CHANCES if self.has_edges else CHANCES[:4])

    def draw(self, depth=1):
        low = self.constant() if not depth or self.random.random() < 0.7 else self.small(3)
        low, p = apply("floor", low), self.chance()
        return self.pick(
            [
                Sample(Bernoulli(), (p,)),
                Sample(UniformInt(), (low, apply("+", low, self.random.randint(0, 4)))),
                Sample(Binomial(), (self.pick([2, 3, self.small(4)]), p)),
                Sample(Categorical(), (apply("*", p, mpq(1, 2)), apply("+", apply("*", p, -1), 1), apply("/", p, 2))),
            ]
        )

    def value(self, depth=2):
        kind = self.random.randrange(12 if depth else 4)
        if kind < 4:
            return [self.variable, self.variable, self.constant, self.draw][kind]()
        left, right = self.value(depth - 1), self.value(depth - 1)
        if kind < 8:
            return apply(self.pick(["+", "+", "+", "*", "min", "max", "/", "//", "%", "&", "|", "^"]), left, right)
        if kind == 8:
            return apply("**", left, self.small(3)) if self.pick([0, 1]) else apply(self.pick(["abs", "floor"]), left)
        if kind == 9:
            return apply("if", self.test(0), *self.pick([(left, right), (self.draw(), self.draw())]))
        return apply("select", self.value(0), left, right, self.value(0)) if kind == 10 else self.test(depth - 1)

    def test(self, depth=1):
        kind = self.random.randrange(9 if depth else 6)
        if kind < 3:
            return apply(self.pick(TESTS), self.value(depth), self.value(0))
        if kind == 3:
            return apply("in", self.variable(), self.constant(), 1, 0)
        if kind == 4:
            return apply(self.pick(TESTS), Variable("text"), self.pick(["", "no"]))
        if kind == 5:
            return self.pick([self.variable(), Sample(Bernoulli(), (self.chance(),))])
        return apply("not", self.test(0)) if kind == 6 else apply(self.pick(["and", "or"]), self.test(0), self.test(0))

    def measurement(self):
        return Observe(apply("==", self.draw(), self.pick([0, 1, 1, self.small(2)])))

    def block(self, depth, in_loop):
        return tuple(self.statement(depth, in_loop) for _ in range(self.random.randint(1, 3)))

    def statement(self, depth, in_loop):
        kind, name = self.random.randrange(15 if depth else 9), self.pick(NAMES)
        if kind < 4:
            return Assign(name, self.small(3, self.value(1)) if in_loop else self.value())
        if kind == 4:
            value = apply(
                self.pick(["+", "+", "max", "min", *TESTS]), *self.random.sample([Variable(name), self.draw()], 2)
            )
            return Assign(name, self.small(4, value) if in_loop else value)
        if kind == 5:
            both = Repeat(1, (Assign(name, apply("and", self.test(0), self.test(0))), Observe(Variable(name))))
            return self.pick([self.measurement(), both, Observe(apply("or", self.test(), self.test()))])
        if kind == 6:
            return Assign("text", apply("select", self.value(0), "yes", "", "no"))
        if kind == 7:
            moved = self.small(3, apply("+", self.variable(), self.draw()))
            leaves = [self.measurement, lambda: Assign(name, self.draw()), lambda: Assign(self.pick(NAMES), moved)]
            leaf = self.pick([*leaves, lambda: self.pick(leaves)()])
            return self.table(leaf, 1)
        if kind == 8:
            index = self.variable()
            changed = apply("%", apply("+", apply("select", index, *map(Variable, NAMES[:3])), 1), 3)
            element = apply("if", apply("==", index, self.random.randint(0, 3)), changed, Variable(name))
            return Assign(name, self.pick([self.draw(), element]))
        if kind < 11:
            arms = tuple((self.test(), self.block(depth - 1, in_loop)) for _ in range(self.random.randint(1, 2)))
            return Branch(arms, self.pick([(), self.block(depth - 1, in_loop)]))
        if kind == 11:
            given = tuple(self.random.sample(NAMES, self.random.randint(0, 2)))
            given = (*NAMES, "text") if in_loop else given
            own = Assign(name, self.draw()), Observe(apply("!=", Variable(name), self.value(0)))
            return self.pick([Repeat(2, self.block(0, in_loop)), *[Normalize(given, own + self.block(0, in_loop))] * 3])
        return self.loop(depth, name)

    def table(self, leaf, depth):
        parents = self.random.sample(NAMES, self.random.randint(1, 2))
        guards = [apply("and", *(apply("==", Variable(own), self.pick([0, 1, 2])) for own in parents)) for _ in "123"]
        last = self.table(leaf, 0) if depth and self.pick([0, 1]) else leaf()
        return Branch(tuple((guard, (leaf(),)) for guard in guards), (last,))

    def loop(self, depth, name):
        counter, flip = Variable(name), Sample(Bernoulli(), (self.pick(CHANCES[:4]),))
        kind = self.random.randrange(4)
        if kind == 0:
            return While(self.test(0), self.block(depth - 1, True))
        if kind == 1:
            return While(apply("and", self.test(0), flip), self.block(depth - 1, True))
        size = self.random.randint(3, 14)
        steps = [flip, 1, apply("+", flip, 1), Sample(UniformInt(), (-1, 1)), Sample(UniformInt(), (-2, 3))]
        moved = apply("+", counter, self.pick(steps))
        body = (self.statement(0, True), Assign(name, moved if kind == 2 else self.small(size + 1, moved)))
        guard = apply("and", apply("<=", 0, counter), apply("<", counter, size))
        if kind == 3 and self.random.random() < 0.3:
            guard = apply("or", guard, self.variable())
        elif self.random.random() < 0.4:
            other = self.pick([own for own in NAMES if own != name])
            gain = Assign(other, apply("+", Variable(other), self.pick([1, flip, counter])))
            body = (*body[1:], Branch(((apply("not", guard), (gain,)),)))
        return Repeat(1, (Assign(name, self.pick([1, self.small(3)])), While(guard, body)))
