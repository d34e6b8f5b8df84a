"""Where a walking counter first falls below its boundary, for every starting height at once.

Above the boundary a pass does the same at every height, so only the finite *phase* matters. A result is a rational
function of the descent w: its coefficient of wⁿ belongs to a start n above the boundary.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

from gmpy2 import mpq

from exactprob.exact.folding import substitute
from exactprob.exact.forms import symbols_of
from exactprob.exact.ratios import Ratio, fraction_in, parameter
from exactprob.programs.engine.loops.chains import absorption, added
from exactprob.programs.engine.loops.pairing import DESCENT
from exactprob.programs.engine.loops.roles import UnsolvedError
from exactprob.programs.engine.loops.symbols import Symbols, counter, is_counter
from exactprob.programs.engine.table import Key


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


Moves = Mapping[Hashable, Mapping[Hashable, Any]]


def descents(moves: Moves, start: Key, name: str, is_kept: bool, symbols: Symbols) -> dict[Hashable, Any]:
    """The function of each Landing and Exit. `is_kept` if the counter matters after the loop."""
    weights = [weight for steps in moves.values() for weight in steps.values()]
    if any(symbols.hides(weight, name) for weight in weights):
        raise UnsolvedError
    if any(counter(name) in symbols_of(weight) for weight in weights):
        return _walking(moves, start, name, is_kept, symbols)
    return _falling(moves, start, parameter(counter(name)) if is_kept else mpq(1))


def _falling(moves: Moves, start: Key, height: Any) -> dict[Hashable, Any]:
    """A counter that never steps up: add up the descent as if there were no boundary, and mark each crossing."""
    w = parameter(DESCENT)

    def steps(to: Hashable, weight: Any) -> list[tuple[Hashable, Any]]:
        if not isinstance(to, Move):
            return [(to, weight / (1 - height * w))]
        crossings = [(Landing(to.phase, to.drop - above), weight * w**above) for above in range(to.drop)]
        return [(to.phase, weight * w**to.drop), *crossings]

    edges = {phase: added(step for move in own.items() for step in steps(*move)) for phase, own in moves.items()}
    return absorption(edges, [start])[start]


def _walking(moves: Moves, start: Key, name: str, is_kept: bool, symbols: Symbols) -> dict[Hashable, Any]:
    """A counter that steps down by at most 1, always into one phase: each step up costs one more first passage."""
    targets = [to for own in moves.values() for to in own]
    falls = {to for to in targets if isinstance(to, Move) and to.drop}
    exits = any(isinstance(to, Exit) for to in targets)
    if len(falls) > 1 or any(fall.drop > 1 for fall in falls) or (exits and is_kept):
        raise UnsolvedError
    w, up = parameter(DESCENT), counter(name)
    phases = [start, *(fall.phase for fall in falls)]
    # What would become of a start if there were no boundary; runs that land first are taken off below.
    level_free = {
        phase: added((to.phase if isinstance(to, Move) else to, substitute(x, {up: mpq(1)})) for to, x in own.items())
        for phase, own in moves.items()
    }
    endless = absorption(level_free, phases)
    results = [(end, weight / (1 - w)) for end, weight in endless[start].items()]
    for fall in falls:
        landing = Landing(fall.phase, 1)
        edges = {
            phase: added((landing if to.drop else to.phase, x) for to, x in own.items() if isinstance(to, Move))
            for phase, own in moves.items()
        }
        until_fall = {phase: ends.get(landing, mpq(0)) for phase, ends in absorption(edges, phases).items()}
        passage = _least_fixed_point(until_fall[fall.phase], up, symbols)
        first = passage if start == fall.phase else substitute(until_fall[start], {up: passage})
        landed = first / (1 - passage * w)
        results += [(landing, landed), *((end, -landed * weight) for end, weight in endless[fall.phase].items())]
    return added(results)


def _least_fixed_point(function: Any, symbol: str, symbols: Symbols) -> Any:
    """The least solution u ≥ 0 of u = function(u), if that is a root of a quadratic."""
    u = parameter(symbol)
    gap = function - u
    if isinstance(function, Ratio) and function.symbols == (symbol,) and function.substitute({symbol: mpq(1)}) == 1:
        # Nothing is counted and nothing lost, so 1 is a solution; it is the least unless the walk drifts up.
        if substitute(function.derivative(symbol), {symbol: mpq(1)}) <= 1:
            return mpq(1)
        gap /= 1 - u
    top, bottom = fraction_in(gap, symbol)
    if len(top) > 3:
        raise UnsolvedError
    # The signs must be those of function(u) − u near 0. bottom[0] keeps its sign, known if only counters occur.
    at_zero = substitute(bottom[0], {name: mpq(0) for name in symbols_of(bottom[0]) if is_counter(name)})
    constant, linear, square = (
        c / (bottom[0] if isinstance(at_zero, Ratio) else at_zero) for c in [*top, mpq(0), mpq(0)][:3]
    )
    if not constant or not square:
        return constant and -constant / linear
    return 2 * constant / (symbols.square_root(linear**2 - 4 * constant * square) - linear)
