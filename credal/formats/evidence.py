"""Evidence files: CREMA's EVID, plain UAI evidence, and aGrUM's [EVIDENCE]."""

from __future__ import annotations

import itertools
import os
import re

from exactprob.credal.formats.numbers import NumberReader
from exactprob.credal.formats.tokens import Tokens
from exactprob.credal.inference.evidence import Likelihood
from exactprob.credal.network import Network, checked_network
from exactprob.support.errors import ExactProbError, InputError, Place
from exactprob.support.files import PathLike, read_text

Evidence = dict[str, str | Likelihood]

_SECTION = re.compile(r"^[ \t]*\[", re.MULTILINE)


def read_evidence(path: PathLike, network: Network, case: int | None = None) -> Evidence:
    """{variable: state} from an evidence file. If it holds several cases, `case` picks one, counting from 0."""
    file = os.fspath(path)
    if file.lower().removesuffix(".gz").endswith(".do"):
        raise InputError(
            "a .do file holds interventions, which are not evidence; give them with --do or do=", Place(file)
        )
    if case is not None and type(case) is not int:
        raise TypeError(f"the case must be a whole number, got {type(case).__name__}")
    cases = parse_evidence(read_text(path), checked_network(network), file)
    if case is None and len(cases) == 1:
        return cases[0]
    if case is None or not 0 <= case < len(cases):
        advice = f"; choose one with --case, from 0 to {len(cases) - 1}" if cases else ""
        raise InputError(f"the file holds {len(cases)} case{'s' * (len(cases) != 1)}{advice}", Place(file))
    return cases[case]


def parse_evidence(text: str, network: Network, file: str | None = None) -> list[Evidence]:
    """Every case of a file."""
    if _SECTION.search(text):
        return [_weighted_case(text, network, file)]
    tokens = Tokens(text, file)
    with tokens.located():
        first = tokens.word("EVID, or the number of observed variables")
        if first.upper() == "EVID":
            count, are_cases = tokens.whole("the number of cases"), True
        else:
            count = tokens.as_whole(first, "EVID, [EVIDENCE] or the number of observed variables")
            are_cases = _counts_cases(count, tokens.lines())
        if are_cases:
            cases = [
                _numbered_case(tokens, network, tokens.whole("the number of observed variables")) for _ in range(count)
            ]
        else:
            cases = [_numbered_case(tokens, network, count)]
        tokens.finish("the last case")
    return cases


def _counts_cases(count: int, lines: list[list[str]]) -> bool:
    """Whether the first number counts cases, as in the UAI competition of 2010, and not the pairs of one case.

    The length of the file tells. If it fits both, a line for each case does.
    """
    words = [word for line in lines for word in line]
    starts = [1]
    while len(starts) <= count and starts[-1] < len(words) and re.fullmatch("[0-9]{1,18}", words[starts[-1]]):
        starts.append(starts[-1] + 1 + 2 * int(words[starts[-1]]))
    is_case_a_line = count > 0 and starts == list(itertools.accumulate(map(len, lines))) and len(starts) > count
    if len(words) == 1 + 2 * count:
        return is_case_a_line
    return len(starts) > count and starts[-1] == len(words)


def _numbered_case(tokens: Tokens, network: Network, count: int) -> Evidence:
    """Variables and states are given by their positions."""
    evidence: Evidence = {}
    for _ in range(count):
        if (variable := tokens.whole("a variable")) >= len(network):
            raise InputError(f"there is no variable {variable}; they are numbered from 0 to {len(network) - 1}")
        node = network.nodes[variable]
        if (state := tokens.whole("a state")) >= node.size:
            raise InputError(f"variable {node.name!r} has no state {state}; they run from 0 to {node.size - 1}")
        _observe(evidence, node.name, node.states[state])
    return evidence


def _weighted_case(text: str, network: Network, file: str | None) -> Evidence:
    """Each line of the [EVIDENCE] section has a name, and a weight for each state. [QUERY] is not evidence."""
    evidence: Evidence = {}
    numbers, section = NumberReader(), None
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        try:
            if line.upper() in ("[EVIDENCE]", "[QUERY]"):
                section = line.upper()
            elif not line or line.startswith(("#", "//")):
                continue
            elif section is None or line.startswith("["):
                raise InputError(f"expected [EVIDENCE] or [QUERY], but found {line[:40]!r}")
            elif section == "[EVIDENCE]":
                _weighted_line(evidence, line, network, numbers)
        except ExactProbError as error:
            raise error.locate(Place(file, number, 1)) from None
    return evidence


def _weighted_line(evidence: Evidence, line: str, network: Network, numbers: NumberReader) -> None:
    name, *words = line.split()
    node, weights = network[name], [numbers[word] for word in words]
    if len(weights) != node.size or min(weights) < 0:
        raise InputError(f"variable {name!r} needs {node.size} weights, one for each state and none negative")
    allowed = [state for state, weight in zip(node.states, weights, strict=True) if weight]
    if not allowed:
        raise InputError(f"at least one state of {name!r} must have a positive weight")
    _observe(evidence, name, Likelihood(dict(zip(node.states, weights, strict=True))) if allowed[1:] else allowed[0])


def _observe(evidence: Evidence, name: str, state: str | Likelihood) -> None:
    if evidence.setdefault(name, state) != state:
        raise InputError(f"variable {name!r} is observed in two states, {evidence[name]!r} and {state!r}")
