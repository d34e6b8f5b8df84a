"""Where a walking counter first falls below its boundary, for every starting height at once.

Above the boundary a pass does the same at every height, so only the finite *phase* matters. A result is a rational
function of the descent w: its coefficient of wⁿ belongs to a start n above the boundary.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from gmpy2 import mpq

from exactprob.exact.closed.folding import substitute
from exactprob.exact.closed.forms import symbols_of
from exactprob.exact.closed.normal import sign
from exactprob.exact.closed.ratios import Coefficient, Ratio, fraction_in, parameter
from exactprob.programs.core.encounters import note_any_edge
from exactprob.programs.engine.loops.chains import absorption, added
from exactprob.programs.engine.loops.pairing import DESCENT
from exactprob.programs.engine.loops.roles import UnsolvedError
from exactprob.programs.engine.loops.symbols import Symbols, counter, is_counter
from exactprob.programs.engine.table import Key
from exactprob.programs.engine.weights import Factored


class Move(NamedTuple):
    """A pass to a phase, with the counter `drop` lower. Steps up are powers of its symbol in the weight."""

    phase: Key
    drop: int


class Landing(NamedTuple):
    """The counter is `depth` below the boundary, for the first time."""

    phase: Key
    depth: int
    lands: bool = True


class Exit(NamedTuple):
    """The loop ends. While the counter is high, its height above the boundary is a power of its symbol."""

    key: Key


# A state of a chain, or one of its ends.
Place = Key | Move | Landing | Exit
Steps = dict[Place, Coefficient]
Moves = Mapping[Place, Steps]

_PASSAGE = "#passage"


def descents(moves: Moves, start: Key, name: str, is_kept: bool, symbols: Symbols) -> Steps:
    """The function of each Landing and Exit. `is_kept` if the counter matters after the loop."""
    weights = [weight for steps in moves.values() for weight in steps.values()]
    if any(counter(name) in symbols_of(weight) or symbols.hides(weight, name) for weight in weights):
        return _walking(moves, start, name, is_kept, symbols)
    return _falling(moves, start, parameter(counter(name)) if is_kept else mpq(1))


def _falling(moves: Moves, start: Key, height: Coefficient) -> Steps:
    """A counter that never steps up: add up the descent as if there were no boundary, and mark each crossing."""
    w = parameter(DESCENT)

    def steps(to: Place, weight: Coefficient) -> list[tuple[Place, Coefficient]]:
        if not isinstance(to, Move):
            return [(to, weight / (1 - height * w))]
        crossings = [(Landing(to.phase, to.drop - above), weight * w**above) for above in range(to.drop)]
        return [(to.phase, weight * w**to.drop), *crossings]

    edges = {phase: added(step for move in own.items() for step in steps(*move)) for phase, own in moves.items()}
    return absorption(edges, [start])[start]


def _walking(moves: Moves, start: Key, name: str, is_kept: bool, symbols: Symbols) -> Steps:
    """A counter that steps down by at most 1, into one phase that goes on and any that end the loop.

    Let x mark the steps up, φ(x) be the weight until the next fall, and u = φ(u) the first passage. What ends with
    weight E(x) before the next fall ends, from height n, with weight E(x)·(xⁿ⁺¹ − uⁿ⁺¹)/(x − φ(x)). Both have the
    factor x − u, which cancels while u is still a symbol.
    """
    falls = {to for own in moves.values() for to in own if isinstance(to, Move) and to.drop}
    going_on = [fall.phase for fall in falls if any(isinstance(to, Move) for to in moves[fall.phase])]
    if len(going_on) > 1 or any(fall.drop > 1 for fall in falls):
        raise UnsolvedError
    w, x = map(parameter, (DESCENT, counter(name)))
    note_any_edge()
    edges = {phase: {_until_a_fall(to): weight for to, weight in own.items()} for phase, own in moves.items()}
    ends = absorption(edges, [start, *going_on])
    first, later = dict(ends[start]), {end: weight for phase in going_on for end, weight in ends[phase].items()}
    landings = [Landing(phase, 1) for phase in going_on]
    first_fall, later_fall = (sum(own.pop(landing, mpq(0)) for landing in landings) for own in (first, later))
    closed = _closed_passage(later_fall, name, symbols) if landings else mpq(0)
    if isinstance(closed, Ratio) and any(
        symbols.hides(own, name) for own in (first_fall, *first.values(), *later.values())
    ):
        # Only a number can be put into a function that a symbol stands for.
        closed = None
    if closed is None and symbols.has_parameters(later_fall):
        raise UnsolvedError
    passage = symbols.passage(later_fall, name) if closed is None else _PASSAGE
    u = parameter(counter(passage))
    first_passage = u if start in going_on else symbols.at(first_fall, name, passage)
    results: list[tuple[Place, Coefficient]] = [(landing, first_passage / (1 - u * w)) for landing in landings]
    first_slope, later_slope = (
        symbols.slope(symbols.as_one(fall, name), name, passage) if later else mpq(0)
        for fall in (first_fall, later_fall)
    )
    for end in first | later:
        share = later.get(end, mpq(0)) / (1 - later_slope)
        at_once = symbols.as_one(first.get(end, mpq(0)) + share * first_slope, name)
        function = (at_once + symbols.as_one(share, name) * first_passage * w / (1 - u * w)) / (1 - x * w)
        if isinstance(end, Landing):
            # A last fall lands only from the boundary. From higher up, the loop ends one step lower.
            higher = symbols.slope(function, name, mpq(0))
            results.append((end, symbols.at(function, name, mpq(0))))
            results += ((to, higher * own) for to, own in moves[end.phase].items())
        else:
            results.append((end, function))
    if not is_kept:
        results = [(end, symbols.at(function, name, mpq(1))) for end, function in results]
    if closed is not None:
        results = [(end, symbols.at(function, passage, closed)) for end, function in results]
    return added(results)


def _until_a_fall(to: Place) -> Place:
    if not isinstance(to, Move):
        return to
    return Landing(to.phase, to.drop) if to.drop else to.phase


def _closed_passage(function: Coefficient, name: str, symbols: Symbols) -> Coefficient | None:
    """The least solution u ≥ 0 of u = function(u), if that is a root of a quadratic."""
    if not symbols.at(function, name, mpq(0)):
        # Every fall follows a step up, so the walk never gets below its start.
        return mpq(0)
    if symbols.hides(function, name):
        return None
    u = parameter(symbol := counter(name))
    gap = function - u
    if not substitute(gap, {symbol: mpq(1)}):
        # Nothing is counted and nothing lost, so 1 is a solution; it is the least unless the walk drifts up.
        drift = symbols.weight(substitute(gap.derivative(symbol), {symbol: mpq(1)}))
        if not isinstance(drift, Factored) and not symbols_of(drift):
            if sign(drift) <= 0:
                return mpq(1)
            gap /= 1 - u
    top, bottom = fraction_in(gap, symbol)
    if len(top) > 3:
        return None
    # The signs must be those of function(u) − u near 0. bottom[0] keeps its sign, known if only counters occur.
    at_zero = substitute(bottom[0], {own: mpq(0) for own in symbols_of(bottom[0]) if is_counter(own)})
    constant, linear, square = (
        c / (bottom[0] if isinstance(at_zero, Ratio) else at_zero) for c in [*top, mpq(0), mpq(0)][:3]
    )
    if not square:
        return -constant / linear
    return 2 * constant / (symbols.square_root(linear**2 - 4 * constant * square) - linear)
