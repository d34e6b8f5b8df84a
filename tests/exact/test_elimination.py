import itertools
import math
import random
import subprocess
import sys

import numpy as np
import pytest
from gmpy2 import mpq

from exactprob.exact.elimination import dense, passes
from exactprob.exact.elimination import plan as plans
from exactprob.exact.elimination.enclosed import EnclosedAlgebra
from exactprob.exact.elimination.plan import Plan


def random_tables(seed):
    rng = random.Random(seed)
    sizes = {variable: rng.randint(1, 3) for variable in range(rng.randint(1, 6))}
    scopes = [tuple(rng.sample(list(sizes), rng.randint(0, min(3, len(sizes))))) for _ in range(rng.randint(0, 7))]
    shapes = [(1, *(sizes[variable] for variable in scope)) for scope in scopes]
    tables = [np.array([rng.randint(0, 6) for _ in range(math.prod(s))], dtype=object).reshape(s) for s in shapes]
    used = sorted({variable for scope in scopes for variable in scope})
    rng.shuffle(used)
    return rng, {variable: sizes[variable] for variable in used}, scopes, tables


def assignments(variables, sizes):
    return [dict(zip(variables, s, strict=True)) for s in itertools.product(*(range(sizes[v]) for v in variables))]


def summed(scopes, tables, sizes, fixed):
    def product(at):
        return math.prod(table[(0, *map(at.get, scope))] for scope, table in zip(scopes, tables, strict=True))

    return sum(product(fixed | rest) for rest in assignments([v for v in sizes if v not in fixed], sizes))


@pytest.fixture(params=["direct products", "matrix products and every order"])
def thresholds(request, monkeypatch):
    if request.param != "direct products":
        monkeypatch.setattr(dense, "_LARGEST_DIRECT_PRODUCT", 0)
        monkeypatch.setattr(dense, "_PRODUCTS_AT_ONCE", 0)
        monkeypatch.setattr(plans, "_COST_WORTH_AN_ORDER", 0)


def test_kept_summed_and_maximised_variables(thresholds):
    for seed in range(200):
        rng, sizes, scopes, tables = random_tables(seed)
        kept, maximised = [], []
        for variable in sizes:
            rng.choice([kept, maximised, []]).append(variable)
        plan = Plan.planned(scopes, sizes, kept=kept, maximised=maximised)
        found = passes.eliminate(plan, dense.DenseAlgebra(sizes, object), tables)
        possible = passes.eliminate(plan, dense.DenseAlgebra(sizes, bool), [table.astype(bool) for table in tables])
        for at in assignments(kept, sizes):
            truth = max(summed(scopes, tables, sizes, at | best) for best in assignments(maximised, sizes))
            assert found[(0, *at.values())] == truth
            assert possible[(0, *at.values())] is np.bool_(truth)


def test_the_traceback_attains_the_maximum(thresholds):
    for seed in range(200):
        rng, sizes, scopes, tables = random_tables(seed)
        maximised = [variable for variable in sizes if seed % 2 or rng.random() < 0.5]
        plan = Plan.planned(scopes, sizes, maximised=maximised)
        maximum, states = passes.maximise(plan, dense.DenseAlgebra(sizes, object), tables)
        assert states.keys() == set(maximised)
        truth = max(summed(scopes, tables, sizes, at) for at in assignments(maximised, sizes))
        assert maximum.item() == truth == summed(scopes, tables, sizes, states)


def test_every_marginal_in_one_sweep(thresholds):
    for seed in range(150):
        _, sizes, scopes, tables = random_tables(seed)
        algebra = dense.DenseAlgebra(sizes, object)
        sums = passes.marginals(Plan.planned(scopes, sizes, kept=list(sizes)[: seed % 3]), algebra, tables, sizes)
        maxima = passes.marginals(Plan.planned(scopes, sizes, maximised=sizes), algebra, tables, sizes)
        joint = [(at, summed(scopes, tables, sizes, at)) for at in assignments(list(sizes), sizes)]
        for variable, size in sizes.items():
            by_state = [[weight for at, weight in joint if at[variable] == state] for state in range(size)]
            assert sums[variable][0].tolist() == list(map(sum, by_state))
            assert maxima[variable][0].tolist() == list(map(max, by_state))


def test_plans_and_passes_need_no_numpy():
    code = "import sys, exactprob.exact.elimination.passes; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("bits", [53, 64, 100])
@pytest.mark.parametrize("orders", [0, 100, 400, 4000])
def test_enclosures_hold_the_exact_result_and_are_narrow(bits, orders):
    for seed in range(25):
        rng, sizes, scopes, tables = random_tables(seed)
        for table in tables:
            table.flat = [entry * mpq(10) ** rng.randint(-orders, orders) / 7 for entry in table.flat]
        plan = Plan.planned(scopes, sizes, kept=list(sizes)[:1], maximised=list(sizes)[1 : 1 + seed % 2])
        truths = passes.eliminate(plan, dense.DenseAlgebra(sizes, object), tables).ravel().tolist()
        algebra = EnclosedAlgebra(sizes, bits)
        found = passes.eliminate(plan, algebra, list(map(algebra.table, tables)))
        checked = list(zip(truths, algebra.enclosures(found), strict=True))
        if any(truths):
            checked += zip((mpq(truth) / sum(truths) for truth in truths), algebra.shares(found), strict=True)
        else:
            assert algebra.shares(found) is None
        for truth, (lower, upper) in checked:
            assert lower <= truth <= upper <= lower * (1 + mpq(1000, 2**bits))


def test_an_entry_survives_being_outweighed_past_the_range_of_floats():
    leanings = [np.array([pair]) for pair in [(mpq(1, 3), mpq(1, 3000))] * 200 + [(mpq(1, 3000), mpq(1, 3))] * 200]
    algebra = EnclosedAlgebra({0: 2})
    plan = Plan.planned([(0,)] * 400, {0: 2})
    [marginal] = passes.marginals(plan, algebra, list(map(algebra.table, leanings)), [0]).values()
    assert marginal.entries.dtype == float
    assert all(lower < mpq(1, 2) < upper < lower + mpq(1, 10**11) for lower, upper in algebra.shares(marginal))
