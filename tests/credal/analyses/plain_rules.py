"""The decision rules by their definitions, on the expected utilities at every vertex."""

import itertools

from gmpy2 import mpq


def can_be_best(points, action):
    """For three or four actions, by Fourier–Motzkin: no mixed action beats this one at every point."""
    others = [b for b in range(len(points[0])) if b != action]
    # Rows r say r·w > 0 if strict, and r·w ≥ 0 otherwise.
    rows = {(tuple(point[b] - point[action] for b in others), True) for point in points}
    rows |= {(tuple(mpq(b == c) for c in others), False) for b in others}
    for _ in others[1:]:
        above, below = ([(r, strict) for r, strict in rows if r[0] * sign > 0] for sign in (1, -1))
        rows = {(r[1:], strict) for r, strict in rows if not r[0]} | {
            (tuple(x / p[0] - y / n[0] for x, y in zip(p[1:], n[1:], strict=True)), s or t)
            for (p, s), (n, t) in itertools.product(above, below)
        }
    # One weight is left. It is 0 or, up to scale, 1.
    return not any(all(sum(r) * w > 0 if strict else sum(r) * w >= 0 for r, strict in rows) for w in (0, 1))


def kept(rule, points):
    actions = range(len(points[0]))
    lower, upper = (list(map(end, zip(*points, strict=True))) for end in (min, max))
    stays = {
        "maximality": lambda a: not any(all(point[b] > point[a] for point in points) for b in actions),
        "e-admissibility": lambda a: can_be_best(points, a),
        "gamma-maximin": lambda a: lower[a] == max(lower),
        "interval-dominance": lambda a: upper[a] >= max(lower),
    }[rule]
    return list(filter(stays, actions))
