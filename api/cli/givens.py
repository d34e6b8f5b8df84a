"""Evidence and interventions as the command line gives them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from typing import NamedTuple

import click

from exactprob.cli import options
from exactprob.cli.sources import observations
from exactprob.credal.formats.evidence import read_evidence
from exactprob.credal.inference.evidence import MISSING, Finding, Likelihood
from exactprob.credal.network import Network
from exactprob.credal.nodes import State
from exactprob.support.errors import InputError

_WEIGHT_FORM = "X=STATE:WEIGHT"


class Given(NamedTuple):
    evidence: Sequence[str]
    evidence_file: str | None
    case: int | None
    any_of: Sequence[str]
    likelihood: Sequence[str]
    missing: Sequence[str]
    do: Sequence[str] = ()

    def findings(self, network: Network) -> dict[str, Finding]:
        filed = {} if self.evidence_file is None else read_evidence(self.evidence_file, network, self.case)
        typed = observations(self.evidence, network.__contains__)
        for name, state in typed.items():
            if filed.get(name, state) != state:
                raise InputError(f"{name!r} is {filed[name]!r} in the evidence file, and {state!r} in --evidence")
        weights = listed_states(self.likelihood, _WEIGHT_FORM, "--likelihood", network)
        kinds: list[dict[str, Finding]] = [
            {**filed, **typed},
            {**listed_states(self.any_of, "X=STATE", "--any-of", network)},
            {name: _likelihood(name, items) for name, items in weights.items()},
            dict.fromkeys(self.missing, MISSING),
        ]
        findings: dict[str, Finding] = {}
        for kind in kinds:
            if twice := findings.keys() & kind.keys():
                raise InputError(f"{min(twice)!r} is given two kinds of evidence; give it one")
            findings |= kind
        return findings

    def interventions(self, network: Network) -> dict[str, str]:
        return options.assigned(self.do, "X=STATE", "--do", network.__contains__)


def listed_states(items: Sequence[str], form: str, flag: str, network: Network) -> dict[str, list[str]]:
    """For each variable that a repeated option names, what follows the equals signs."""
    states: dict[str, list[str]] = {}
    for item in items:
        name, state = options.assignment(item, form, flag, network.__contains__)
        states.setdefault(name, []).append(state)
    return states


def _likelihood(name: str, items: Sequence[str]) -> Likelihood:
    weights: dict[State, object] = {}
    for item in items:
        state, colon, weight = map(str.strip, item.rpartition(":"))
        if not colon or state in weights:
            raise InputError(f"--likelihood must give each state of {name!r} once, as {_WEIGHT_FORM}; got {item!r}")
        weights[state] = weight.split("..") if ".." in weight else weight
    return Likelihood(weights)


def given_options(interventions: bool = True) -> options.Decorator:
    """The options of a Given, which the command receives as `given`."""

    def repeated(flag: str, metavar: str, help: str) -> options.Decorator:
        return click.option(flag, multiple=True, metavar=metavar, help=f"{help} May be repeated.")

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def with_given(**arguments: object) -> None:
            given = Given._make(arguments.pop(field, ()) for field in Given._fields)
            if given.case is not None and given.evidence_file is None:
                raise click.UsageError("--case needs --evidence-file")
            command(given=given, **arguments)

        shown = [
            options.evidence_option,
            click.option("--evidence-file", metavar="F", help="A file of observed states."),
            click.option("--case", type=int, metavar="N", help="Which case of the evidence file to use."),
            repeated("--any-of", "X=STATE", "Evidence that X has one of the states given for it."),
            repeated("--likelihood", _WEIGHT_FORM, "Soft evidence: a weight for each state, or LOW..HIGH."),
            repeated("--missing", "X", "X is missing for an unknown reason."),
            *[repeated("--do", "X=STATE", "Set a state by intervention.")] * interventions,
        ]
        decorated: Callable[..., None] = with_given
        for option in reversed(shown):
            decorated = option(decorated)
        return decorated

    return decorate
