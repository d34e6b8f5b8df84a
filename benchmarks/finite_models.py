"""Finite models for `benchmarks.finite`: four protocols, and the shapes that are slow row by row."""

from exactprob.models import Bernoulli, UniformInt, model, observe


@model
def herman(size=9):
    """The rounds until a ring with a token at every process has only one. Equal neighbours make a token."""
    ring = [0] * size
    steps = 0
    while sum(ring[i] == ring[i - 1] for i in range(size)) != 1:
        ring = [Bernoulli(1 / 2) if ring[i] == ring[i - 1] else ring[i - 1] for i in range(size)]
        steps += 1
    return steps


def _sightings(runs, members):
    """How often corrupt members of a crowd get a message straight from each honest one. Member 0 sends them all."""
    seen = [0] * members
    for _ in range(runs):
        holder = 0
        while True:
            if Bernoulli(0.091):
                seen[holder] += 1
                break
            holder = UniformInt(0, members - 1)
            if not Bernoulli(0.8):
                break
    return seen


@model
def crowds(runs=6, members=10):
    return _sightings(runs, members)[0] > 1


@model
def crowds_suspect(runs=6, members=10):
    """Whether the sender is seen more often than anybody else. This needs every counter in the loop's state."""
    seen = _sightings(runs, members)
    return seen[0] > max(seen[1:])


@model
def nand(bundle=40, restorations=1):
    """Whether under a tenth of the wires are on, after stages of faulty gates that each pair the wires at random."""
    on = 0
    for _ in range(bundle):
        on += (Bernoulli(0.9) & Bernoulli(0.9)) == Bernoulli(0.02)
    for _ in range(2 * restorations):
        firsts, seconds, on = on, on, 0
        for gate in range(bundle):
            first, second = firsts > 0, Bernoulli(seconds / (bundle - gate))
            firsts, seconds = firsts - first, seconds - second
            on += (first & second) == Bernoulli(0.02)
    return on / bundle < 0.1


@model
def brp(chunks=64, retries=5):
    """Whether a sender gives up on a file. A frame is lost with chance 0.02, and its acknowledgement with 0.01."""
    sent = failures = 0
    while sent < chunks and failures <= retries:
        if Bernoulli(0.98) and Bernoulli(0.99):
            sent, failures = sent + 1, 0
        else:
            failures += 1
    return failures > retries


@model
def birthdays():
    a, b, c = UniformInt(1, 365), UniformInt(1, 365), UniformInt(1, 365)
    return a in (b, c) or b == c


@model
def less(values=10**6):
    return UniformInt(1, values) < UniformInt(1, values)


@model
def dice(count=20):
    return max(UniformInt(1, 100) for _ in range(count))


@model
def flips(count=1200):
    heads = 0
    for _ in range(count):
        if Bernoulli(1 / 2):
            heads += 1
    return heads


@model
def grid(size=12):
    reached = {}
    for row in range(size):
        for column in range(size):
            sources = [(row - 1, column), (row, column - 1), (row - 1, column - 1)]
            links = [reached[source] and Bernoulli(1 / 2) for source in sources if source in reached]
            reached[row, column] = any(links) if links else True
    return reached[size - 1, size - 1]


@model
def weather(days=1000):
    rain = [Bernoulli(1 / 2)]
    for day in range(days):
        rain.append(Bernoulli(0.7 if rain[-1] else 0.3))
        observe(Bernoulli(0.9 if rain[-1] else 0.2) == (day * day % 7 < 2))
    return rain[1:]


@model
def race(goal=1400):
    """About goal² states, none of which comes back."""
    a = b = 0
    while a < goal and b < goal:
        if Bernoulli(1 / 2):
            a += 1
        else:
            b += 1
    return a


@model
def crawl(goal=1_999_000):
    """A state for each position, each of which may be repeated."""
    position = 0
    while position < goal:
        position += Bernoulli(1 / 2)
    return position


@model
def busiest(throws=30):
    counts = [0] * 6
    for _ in range(throws):
        counts[UniformInt(0, 5)] += 1
    return max(counts)
