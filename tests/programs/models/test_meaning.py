"""A model means what Python means, or it is refused with its line."""

import pytest
from gmpy2 import mpq

import exactprob as ep
from exactprob.programs.cases.python_models import random_model
from tests.programs.models.comparison import compare, compare_enclosures, model_of

OUTSIDE = """
import collections, copy, dataclasses, enum, functools, heapq, itertools, math, operator, random
from fractions import Fraction
import numpy as np
TABLE = {"rain": [0.1, 0.9], "sun": [0.8, 0.2]}
SHARED = [0, 0]
RATES = np.array([[1, 2], [3, 4]])
Pair = collections.namedtuple("Pair", "low high")
Suit = enum.Enum("Suit", "RED BLACK")
@dataclasses.dataclass
class Coin:
    p: float
    @property
    def bias(self): return Bernoulli(0.75)
    def toss(self): return Bernoulli(0.25) if self.p else 0
def die(sides=3): return UniformInt(1, sides)
def third(p=1 / 3, *more, scale=1, **named): return p * scale + sum(more) + len(named)
def bump(): SHARED[0] += 1
def total(n): return 0 if n == 0 else Bernoulli(0.5) + total(n - 1)
def down(n): return 0 if n <= 0 else 2 + down(n - 1)
def parsed(text):
    try: return int(text)
    except ValueError: return -1
def careful():
    try: return die()
    finally: pass
def logged():
    try: SHARED.append(1)
    finally: pass
CALLS = 0
def counted():
    global CALLS
    CALLS += 1
def pairs():
    yield 1, 2
@functools.cache
def remembered(): return die()
def biased(p):
    def toss(): return Bernoulli(p)
    return toss
toss = biased(0.1)
GAPS, OBJECTS, QUARTERS = [1, np.nan, 2], np.array([1, None, np.nan]), Pair(0.25, 0.5)
def remembering(x, seen=[0.1]):
    seen.append(x)
    return len(seen)
remembering(0)
"""
LINES_BEFORE = OUTSIDE.count("\n") + 2

AGREED = {
    "rounding down": "x = UniformInt(-3, 3)\nreturn x // 2, x % -3, int(x / 2), round(x / 2), divmod(x, 2)[1], x >> 1",
    "literals": "return (0.1 + 0.2 == 0.3) + 1 / 3 + 1_0.5e-1 + 0.12345678901234567890123 + die() ** -1",
    "defaults": "return third() + third(1, 2, 3, scale=die(), a=1) + third(**{'p': 0.1})",
    "closures": "x = 1\ndef f(): return x\nx = die()\nfs = [lambda: i for i in range(3)]\n"
        "return f() + fs[0]() + toss()",
    "late binding": "fs = [lambda: i for i in range(die())]\nreturn fs[0]()",
    "two names": "a = [0]\nb = a if Bernoulli(0.3) else [5]\nb[0] += 1\na += [2]\nreturn a[0], b[0], len(b)",
    "rows that are one": "grid = [[0] * 2] * 2\ngrid[Bernoulli(0.5)][0] = 7\nreturn grid[0][0] + grid[1][0]",
    "rows apart": "grid = [[0] * 2 for _ in 'ab']\nrow = grid[Bernoulli(0.2)]\nrow[-1] = 7\nreturn grid[0][1]",
    "a global list": "if Bernoulli(0.5): bump()\nbump()\nreturn SHARED[0]",
    "a list that a loop renames": "xs = [1, 2]\nt = 0\nfor x in xs:\n  if Bernoulli(0.5): xs = [5, 5]\n"
        "  xs[1] += 1\n  t += x\nreturn t",
    "growing while read": "xs = [1]\nfor x in xs:\n  if len(xs) < 3: xs.append(x + die())\nreturn sum(xs)",
    "lazy any": "log = []\nany(log.append(1) or Bernoulli(0.5) for _ in range(3))\nreturn len(log)",
    "lazy generator": "k = 1\ng = (k * x for x in [1, 2])\nk = die()\nreturn sum(g)",
    "next": "it = iter([4, 5, 6])\nnext(it)\nreturn next(it) + next((x for x in range(3) if Bernoulli(0.5)), 9)",
    "chained": "return 1 < die() <= die() != 3",
    "walrus": "n = 0\nwhile n < 3 and (r := die()) != 3: n += r\nreturn n, r",
    "values of and, or": "return (die() - 1 and 'yes' or 'no'), (Bernoulli(0.5) or 0.5)",
    "text": "w = choice(['rain', 'sun'])\nreturn w.upper() + f'{Categorical(TABLE[w])}', w < 's', w == 1",
    "text or a number": "return 'none' if Bernoulli(0.5) else die()",
    "None": "best = None\nfor x in (die(), die()):\n  if x > 1 and (best is None or x < best): best = x\n"
        "return best or 0",
    "infinity": "low = math.inf\nfor _ in range(2): low = min(low, die())\nreturn low",
    "dicts": "d = {1: 0, 2: 0, 3: 0}\nd[die()] += 1\nd[die()] += 1\nreturn max(d, key=d.get), d.get(die(5), -1)",
    "stable sorting": "xs = [(die(), k) for k in 'abc']\nreturn sorted(xs, key=lambda p: p[0], reverse=True)[1]",
    "sets": "xs = [die() for _ in range(3)]\nreturn len(set(xs)), 2 in {*xs}, xs[0] in {1, 3}",
    "arrays": "i = Bernoulli(0.5)\nreturn RATES[i, 1] + RATES[1][i] + sum(RATES[0] * 2) + np.dot(RATES[0], [i, 1])",
    "libraries": "n = die(4)\nreturn math.comb(n, 2) + math.gcd(n, die()) + len(str(n * 5)) + Fraction(1, 7) * n",
    "changed by a library": "h = [3, 1 / 3]\nif Bernoulli(0.5): heapq.heappush(h, 0)\nreturn h[0] + h[-1]",
    "itertools": "xs = [die(), die(), 2]\n"
        "return sum(a == b for a, b in itertools.combinations(xs, 2)), max(itertools.accumulate(xs))",
    "functools": "return functools.reduce(operator.mul, map(functools.partial(die), [2, 3]))",
    "copies": "a = [[0]]\nb, c = copy.deepcopy(a), a.copy()\na[0][0] = die()\nreturn b[0][0], c[0][0]",
    "objects": "return Coin(0.5).toss() + Coin(0).bias + Pair(1, 2).high + isinstance([], list)",
    "enumerations": "suit = choice(list(Suit))\nreturn suit.name, suit == Suit.RED or suit is Suit.RED",
    "lists in outside objects": "groups = collections.defaultdict(list)\nfor k in 'aba': groups[k].append(die())\n"
        "xs = [1]\np = Pair(xs, 0)\np.low.append(2)\ngroups.setdefault('c', []).append(5)\n"
        "return len(xs), sum(sum(own) for own in groups.values())",
    "helpers for Python": "return parsed(choice(['1', 'x'])) + sum(a + b for a, b in pairs())",
    "recursion": "return total(4) + down(die())",
    "else": "for i in range(3):\n  if Bernoulli(0.5): break\nelse: i = 9\nreturn i",
    "an else that fails": "n = die() - 1\nif n:\n  while n > 0: n -= 1\n  else: observe(False)\nreturn n",
    "break in an else": "for i in range(3):\n  for j in range(2):\n    if Bernoulli(0.5): break\n  else: break\n"
        "return i, j",
    "a window": "w = [0] * 15\nn = die()\nwhile n:\n  w = w[1:] + [n]\n  n -= 1\nreturn w[-2], w[0]",
    "two buffers": "a, b, n = [1, 2], [0, 0], die()\nwhile n:\n  b[0], b[1] = a[1], a[0] + n\n"
        "  a, b, n = b, a, n - 1\nreturn a",
    "a second name in a pass": "a, n = [1], die()\nwhile n:\n  new = [a[0] + n]\n  a = new\n  n -= 1\nreturn a",
    "a bounded while": "xs, n = [], die()\nwhile n > 0:\n  xs.append(n)\n  n -= 1\nreturn len(xs), xs[0]",
    "a long loop": "x = die()\nfor _ in range(100): x = x * 2 % 7\nreturn x",
    "a long loop that counts": "x, k, xs = die(), 0, list(range(70))\nfor _ in range(70):\n  x = (x + xs[k]) % 5\n"
        "  k += 1\nreturn x",
    "a long random range": "t = 0\nfor i in range(2, choice([0, 7, 400]), 3): t += i\n"
        "return t + sum(i for i in range(choice([3, 300])) if i % 2)",
    "match": "match die(), Bernoulli(0.5):\n  case (1 | 2) as k, 1: return k\n  case 3, b if b: return 7\nreturn 0",
    "unpacking": "first, *rest, (a, b) = [die(), 2, 3, (4, die())]\nreturn first + sum(rest) + b",
    "Multinomial": "counts = Multinomial(die(), [0.2, 0.3, 0.5])\nobserve(counts[0] < 2)\nreturn counts",
    "nested": "def f(k):\n  x = die()\n  observe(x > k)\n  return x\nk = die()\nreturn k, nested(f, k)",
    "missing values": "x = die()\nfor y in [1, None, float('nan')]: observe(Binomial(x, 0.5), y)\nreturn x",
    "a guarded division": "x = die() - 1\nreturn (x and 6 // x) + (1 / x if x else 0)",
    "random text, numbered": "return sum(i for i, c in enumerate(choice(['ab', 'cde', ''])) if c != 'd')",
    "random text, paired": "return sum(a == b for a, b in zip(choice(['ab', 'c']), choice(['cb', 'a'])))",
    "zip stops a generator": "xs = [1, 2, 3]\nys = list(zip(range(die()), (xs.pop() for _ in range(3))))\n"
        "return len(xs), ys[-1][1]",
    "zip asks a generator first": "xs = [1, 2, 3]\nlist(zip((xs.pop() for _ in 'abc'), range(die() - 1)))\n"
        "return len(xs)",
    "zip stops before an error": "n = die()\n"
        "return sum(y for _, y in zip(range(n), (die(2) / (n - k) for k in range(4))))",
    "accumulate is lazy": "return next(t for t in itertools.accumulate(1 / k for k in (1, 2, 0)) if t > die() / 3)",
    "accumulate, of a random length": "xs = [k for k in (1, 2, 3) if Bernoulli(0.5)]\n"
        "return sum(itertools.accumulate(xs)), sum(itertools.accumulate(xs, operator.mul, initial=2))",
    "pairwise is lazy": "xs, t = [1, 2, 3], 0\nfor a, b in itertools.pairwise(xs):\n  t += a * b\n  xs[2] = die()\n"
        "return t",
    "pairwise, of a random length": "return sum(a * b for a, b in itertools.pairwise(range(die(4))))",
    "update is lazy": "d = {0: 1, 1: 0, 2: 0}\nd.update((k, d[k - 1] + die()) for k in (1, 2))\nreturn d[2]",
    "the rest of a long generator": "g = (1 for _ in range(choice([2, 300])))\nnext(g)\nreturn sum(g)",
    "reversed sees a change": "xs, t = [k for k in (1, 2, 3) if Bernoulli(0.5)], 0\n"
        "for x in reversed(xs):\n  t += x\n  xs[0] = 5\nreturn t",
    "an array's loop sees a change": "a, t = np.array([1, 2, 3]), 0\nfor x in a:\n  t += x\n  a[2] = 9\nreturn int(t)",
    "thirds in a set": "return die() / 3 in {1 / 3, 2 / 3}, Bernoulli(max({1 / 3, 1 / 7}))",
    "thirds in outside objects": "return Bernoulli(Pair(1 / 3, 1).low), collections.deque([1 / 3]).pop() * die()",
    "which missing value": "return (sum(y is np.nan for y in GAPS), GAPS.count(np.nan), np.nan in GAPS,\n"
        "  sum(y is None for y in OBJECTS), sum(y is np.nan for y in np.array(GAPS)))",
    "match on a named tuple": "match QUARTERS:\n  case (a, b): return a < die() / 6",
    "a generator in a comprehension": "def f(k):\n  if Bernoulli(0.5): return [(k for _ in 'ab') for _ in 'a']\n"
        "  k = 2\n  return [(k for _ in 'ab') for _ in 'a']\nreturn sum(f(1)[0])",
    "a deep copy of either list": "a, b = [1], [2]\nc = copy.deepcopy([a if Bernoulli(0.5) else b, a])\n"
        "c[0][0] = 9\nreturn c[1][0], a[0]",
    "either list, in mid-air": "a, b = [1], [2]\ndef g():\n  nonlocal a\n  if Bernoulli(0.5): a = [5]\n"
        "t = (a if Bernoulli(0.5) else b, g())\nt[0][0] = 9\nreturn a[0]",
    "a dot product of Booleans": "return np.dot([die() > 1, die() > 1], [True, True]) + 0",
    "an error that cannot happen": "x = die()\nobserve(x < 3)\nif x == 3: raise ValueError\nreturn [1, 2, 3][x]",
}  # fmt: skip

FAILING = {
    "x = die() - 1\nreturn 1 / x": (2, "divisor"),
    "xs = [1, 2, 3]\nreturn xs[die()]": (2, "index"),
    "if Bernoulli(0.5): y = 1\nreturn y": (2, "'y' must have a value"),
    "x = die()\nassert x < 3, 'too large'\nreturn x": (2, "too large"),
    "x = 'a' if Bernoulli(0.5) else 1\nreturn x + 1": (2, "not defined on text"),
    "return TABLE[choice(['rain', 'snow'])][0]": (1, "key"),
    "return Bernoulli(die() / 2)": (1, "probability"),
    "if Bernoulli(0.5):\n  return 1": (2, "not None"),
    "return Binomial(3)": (1, "Binomial"),
    "return Normal(0, sigma=1)": (1, "sd"),
    "for x in range: pass": (1, "not iterable"),
    "return len(TABLE.items(1))": (1, "wrong arguments"),
    "return param('p', high=1)": (1, "range"),
    "return dice()": (1, "did you mean 'die'"),
}

REFUSED = {
    "seen = set()\nif Bernoulli(0.5): seen.add(1)\nreturn len(seen)": (2, "outside"),
    "a = np.zeros(2)\nif Bernoulli(0.5): a[0] = 1\nreturn a[0]": (2, "outside"),
    "a = np.zeros(2)\nif Bernoulli(0.5): a += 1\nreturn a[0]": (2, "outside"),
    "q = collections.deque([1, 2])\nwhile Bernoulli(0.5): q.rotate()\nreturn q[0]": (2, "outside"),
    "a = np.zeros(2)\na[0] = die()\nreturn a[0]": (2, "use a list"),
    "n = len(SHARED)\nlogged()\nreturn len(SHARED)": (2, "outside"),
    "c = Coin(1)\nc.p = die()\nreturn 0": (2, "attribute"),
    "return random.random() < 0.5": (1, "draw with"),
    "return np.random.poisson(2)": (1, "draw with"),
    "return remembered()": (1, "cannot draw"),
    "try: x = die()\nexcept ValueError: x = 0\nreturn x": (1, "'try'"),
    "global SHARED\nSHARED = die()\nreturn 0": (2, "from outside"),
    "it = iter([1, 2])\nif Bernoulli(0.5): next(it)\nreturn next(it)": (3, "only once"),
    "g = (die() for _ in range(2))\nreturn sum(g) + sum(g)": (2, "only once"),
    "xs = []\nwhile Bernoulli(0.5): xs.append(1)\nreturn len(xs)": (2, "keep a count"),
    "xs = [1]\nfor x in xs:\n  if Bernoulli(0.5): xs.append(x)\nreturn 1": (3, "grows"),
    "return math.sin(Uniform(0, 1))": (1, "must not depend on a draw"),
    "return RATES[0] * die()": (1, "comprehension"),
    "observe(die() == float('nan'))\nreturn 1": (1, r"observe\(x, value\)"),
    "observe([die() == 1])\nreturn 1": (1, "all"),
    "return choice({1: 0.1, 2: 0.9})": (1, "apart"),
    "return (RATES @ [die(), 1])[0]": (1, "comprehension"),
    "return [0] * param('p')": (1, "give it a value"),
    "if Bernoulli(0.5): counted()\nreturn CALLS": (1, "outside"),
    "q = collections.deque([[1]])\nq[0].append(2)\nreturn len(str(q))": (3, "has changed"),
    "xs = [1, 2]\nit = itertools.islice(xs, 2)\nxs[0] = 7\nreturn sum(it)": (4, "changes while"),
    "return Categorical({0: 0.25, 1: 0.75})": (1, "not a dict"),
    "return choice(collections.Counter('aab'))": (1, "not a dict"),
    "observe(x > 1 for x in [die()])\nreturn 1": (1, "all"),
    "observe([die(2) - 1, 1], {0: 1, 1: 1})\nreturn 1": (1, "each entry"),
    "return die() is 1": (1, "=="),
    "return [0] * die()": (1, "shape|length"),
    "print(die())\nreturn 1": (1, "print"),
}


@pytest.mark.parametrize("name", AGREED)
def test_a_model_agrees_with_python(name):
    assert compare(model_of(AGREED[name], OUTSIDE)) == "exact"


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize(("body", "expected"), [*FAILING.items(), *REFUSED.items()], ids=range(len(FAILING | REFUSED)))
def test_an_error_or_a_refusal_has_its_line_and_its_cause(body, expected):
    with pytest.raises(ep.InputError, match=expected[1]) as caught:
        _ = ep.infer(model_of(body, OUTSIDE), language="python").mean
    assert caught.value.place.line - LINES_BEFORE == expected[0]


def test_a_default_keeps_what_earlier_calls_did_to_it():
    assert ep.infer(model_of("return remembering(1)", OUTSIDE), language="python").mean == 3


def test_either_of_two_series_is_returned_by_position():
    pytest.importorskip("pandas")
    before = "import pandas\nA, B = pandas.Series([1, 2], [1, 0]), pandas.Series([3, 4], [1, 0])"
    assert ep.infer(model_of("return A if Bernoulli(0.5) else B", before), language="python").marginal(0).mean == 2


def test_a_refusal_in_a_helper_has_the_helpers_line():
    for body, cause, line in (
        ("return careful()", "'try'", "try: return die()"),
        ("return total(die())", "while", "def total"),
    ):
        with pytest.raises(ep.InputError, match=cause) as caught:
            ep.infer(text := model_of(body, OUTSIDE), language="python")
        assert line in text.split("\n")[caught.value.place.line - 1]


@pytest.mark.parametrize(
    ("body", "mean"),
    [
        ("n = 0\nwhile True:\n  n += 1\n  if Bernoulli(0.25): break\nreturn n", 4),
        ("n = 0\nwhile True:\n  if Bernoulli(0.25): return n\n  n += 1", 3),
        ("n = 1\nwhile (r := UniformInt(1, 6)) != 6: n += 1\nreturn n + r", 12),
        ("seen, n = [0] * 3, 0\nwhile not all(seen):\n  seen[UniformInt(0, 2)] = 1\n  n += 1\nreturn n", mpq(11, 2)),
        ("s, n = 'a', 0\nwhile s != 'c':\n  s = choice({'a': 'ab', 'b': 'ac'}[s])\n  n += 1\nreturn n", 6),
        ("a, b = 0, 1\nwhile Bernoulli(0.5): a, b = b, a\nreturn a", mpq(1, 3)),
        ("return sum(Bernoulli(0.5) for _ in range(Poisson(3)))", mpq(3, 2)),
        ("return sum([Poisson(2) / 3 for _ in range(Poisson(3))])", 2),
        ("x = UniformInt(1, 3)\nif x == 3:\n  while True: pass\nreturn x", mpq(3, 2)),
        ("import itertools\nfor n in itertools.count(1, 2):\n  if Bernoulli(0.25): return n", 7),
        ("n = 0\nwhile True:\n  n += 1\n  if Bernoulli(0.5): return n\n  if Bernoulli(0.5): return 0", mpq(8, 9)),
        ("t = 0\nfor _ in range(Geometric(0.5)): t += Poisson(2)\nreturn t", 2),
    ],
)
def test_loops_without_a_bound_have_exact_means(body, mean):
    assert ep.infer(model_of(body), language="python").mean == mean


def test_random_models_agree_with_python():
    texts = [random_model(seed) for seed in range(40)]
    outcomes = [compare(text, most=500) for text in texts]
    assert outcomes.count("exact") >= 33
    assert "error" in outcomes
    for feature in (
        "break",
        "continue",
        " // (-",
        " % (-",
        "zs = xs\n",
        "while True",
        "        return",
        '"word"',
        "nonlocal",
    ):
        assert any(feature in text for text, outcome in zip(texts, outcomes, strict=True) if outcome == "exact"), (
            feature
        )


def test_enclosures_hold_a_far_deeper_truncation():
    outcomes = [compare_enclosures(random_model(seed, unbounded=True), most=1_000) for seed in range(5)]
    assert outcomes.count("enclosed") >= 3
