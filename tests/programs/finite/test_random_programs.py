from collections import Counter

from exactprob.programs.finite import building, elimination, factors, forward, independent, slicing, solving, weights
from exactprob.programs.finite.loops import chains, passing, systems
from tests.programs.finite.comparison import outcome


def always(*_):
    return True


def found(result, *_):
    return result is not None


# A function, and what its result and arguments are like when it takes the path.
PATHS = {
    "polynomial products": (independent, "_sum", found),
    "cumulative extremes": (independent, "_extreme", found),
    "cumulative comparisons": (independent, "_by_rule", lambda r, own, *_: r is not None and own.operator == "<"),
    "parts that are sent on alone": (forward, "_Part", lambda part, *_: not part.is_last),
    "integers past int64": (weights.Weights, "widened", always),
    "balls": (weights.Weights, "as_balls", always),
    "one draw for many arms": (building, "hoisted", found),
    "tables of guards": (building, "tabulated", found),
    "entries at a known index": (building.Builder, "_assuming", lambda r, _, test, value, depth: r != value),
    "a local normalize": (building, "Rescale", lambda rescale, *_: rescale.before is None and rescale.given),
    "a global normalize": (solving, "_quotient", always),
    "cut chains of wires": (factors.Factorisation, "_cut_inputs", lambda is_cut, *_: is_cut),
    "dense products": (elimination._Algebra, "product", lambda r, *_: isinstance(r, weights.Weights)),
    "sparse products": (elimination._Algebra, "product", lambda r, *_: not isinstance(r, weights.Weights)),
    "all marginals": (elimination.Elimination, "marginals", always),
    "max-product": (elimination.Elimination, "best", always),
    "sums that start from 0": (slicing, "_from_zero", lambda r, *_: r[1]),
    "guessed states": (passing._Explorer, "_with_guesses", found),
    "lumping": (chains, "_lumped", found),
    "solving backward": (chains, "_Graph", lambda _, chain, is_backward: is_backward),
    "components that never end": (chains._Graph, "_system", lambda system, *_: system is None),
    "eliminated states": (systems.System, "visits", lambda _, system, arrivals: system._pivots),
    "dense systems": (systems.System, "_solved", always),
}


def test_random_programs_reach_every_path_and_agree_with_enumeration(monkeypatch):
    reached = set()

    def spying(path, function, is_taken):
        def spy(*arguments):
            result = function(*arguments)
            if is_taken(result, *arguments):
                reached.add(path)
            return result

        return spy

    for path, (owner, name, is_taken) in PATHS.items():
        monkeypatch.setattr(owner, name, spying(path, getattr(owner, name), is_taken))
    outcomes = Counter(map(outcome, range(100)))
    assert outcomes["agrees"] >= 60
    assert set(outcomes) == {"agrees", "impossible", "too large"}
    assert set(PATHS) - reached == set()
