"""Which code answers a question. Each method is imported late, so that a query loads only the libraries it uses."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate

from gmpy2 import mpq

from exactprob.credal.inference.messages.methods import obstacle_to_2u, propagate
from exactprob.credal.inference.question import Question
from exactprob.credal.inference.results import Answer, Extreme, Method, Selection
from exactprob.credal.limits import MAX_TABLE_ENTRIES
from exactprob.exact.elimination.plan import TreewidthError
from exactprob.support.errors import InputError, LimitError
from exactprob.support.progress import seconds_left, time_limited

# About a second of work.
_QUICK_INDUCTION_ENTRIES = 300_000


def answer(question: Question, method: Method, max_iterations: int | None) -> Answer:
    if question.network.parameters:
        return _with_parameters(question, method)
    if method == "auto":
        return _automatic(question)
    if method == "enumerate":
        from exactprob.credal.inference.enumeration import enumerate_bounds

        return enumerate_bounds(question)
    if method == "ls":
        from exactprob.credal.inference.search.solver import local_search_bounds

        return local_search_bounds(question, max_iterations)
    return _propagated(question, method, max_iterations)


def least_beside(question: Question, state: int, threshold: mpq) -> Extreme:
    """The lower bound of a state of the only target. A search stops once it knows the bound's side of `threshold`."""
    network = question.network
    if network.is_precise or not network.is_listed or obstacle_to_2u(network) is None:
        (pairs,) = _automatic(question).extremes.values()
        return pairs[state][0]
    from exactprob.credal.inference.search import solver

    return solver.least_beside(question, state, threshold)


def _automatic(question: Question) -> Answer:
    if question.network.is_precise:
        from exactprob.credal.inference.bayesian import bayesian_bounds

        try:
            return bayesian_bounds(question)
        except TreewidthError:
            # The search can still give outer bounds.
            if question.floats or question.network.parameters:
                raise
    elif obstacle_to_2u(question.network) is None:
        return _with_witnesses(question, _propagated(question, "2u", None))
    return _searched(question) if question.network.is_listed else _with_unlisted_sets(question)


def _searched(question: Question) -> Answer:
    from exactprob.credal.inference.search.solver import searched_bounds

    return searched_bounds(question)


def _with_unlisted_sets(question: Question) -> Answer:
    from exactprob.credal.inference.induction import unlisted_nodes, with_observed_rows_listed

    question, restored = with_observed_rows_listed(question)
    found = _induced(question) if unlisted_nodes(question) else _searched(question)
    extremes = {name: [(restored(a), restored(b)) for a, b in pairs] for name, pairs in found.extremes.items()}
    return found._replace(extremes=extremes)


def _induced(question: Question) -> Answer:
    """Where a quick induction leaves a gap, the search is stronger, if the vertices can be listed for it."""
    from exactprob.credal.inference.induction import Induction, unlisted_nodes

    def can_be_listed() -> bool:
        with suppress(LimitError), time_limited(max(seconds_left() / 4, 0)):
            sizes = (len(row.vertices) * row.size for node in unlisted_nodes(question) for row in node.rows)
            return all(total <= MAX_TABLE_ENTRIES for total in accumulate(sizes))
        return False

    induction = None
    with suppress(LimitError):
        induction = Induction(question, _QUICK_INDUCTION_ENTRIES)
    if induction is None or not induction.is_tight:
        if can_be_listed():
            return _searched(question)
        induction = induction or Induction(question)
        induction.narrow()
    return induction.answer()


def _with_parameters(question: Question, method: Method) -> Answer:
    if question.floats or method not in ("auto", "enumerate"):
        raise InputError(
            f"{'float mode' if question.floats else f'method {method}'} needs numbers, and the network has parameters "
            f"({', '.join(question.network.parameters)[:200]}); fix them, or use method auto in exact mode"
        )
    if method == "auto" and question.network.is_precise:
        return _automatic(question)
    from exactprob.credal.inference.symbolic import enumerated_expressions, symbolic_bounds

    return symbolic_bounds(question) if method == "auto" else enumerated_expressions(question)


def _propagated(question: Question, method: str, max_iterations: int | None) -> Answer:
    network, targets = question.network, question.targets
    found = propagate(
        network, targets, question.evidence, method, floats=question.floats, max_iterations=max_iterations
    )
    extremes = {name: [(Extreme(low), Extreme(high)) for low, high in found.bounds[name]] for name in targets}
    return Answer(extremes, found.guarantee, found.iterations, found.converged, found.notes)  # type: ignore[arg-type]


def _with_witnesses(question: Question, found: Answer) -> Answer:
    """Messages do not say which vertices attain them, so a search finds each witness when it is asked for."""

    def witnessed(name: str, state: int, end: int) -> Extreme:
        return Extreme(found.extremes[name][state][end].value, partial(_searched_selection, question, name, state, end))

    return Answer({name: [(witnessed(name, s, 0), witnessed(name, s, 1)) for s in (0, 1)] for name in found.extremes})


def _searched_selection(question: Question, name: str, state: int, end: int) -> Selection:
    from exactprob.credal.inference.search.solver import proved_selection

    return proved_selection(replace(question, targets=(name,)), state, end)
