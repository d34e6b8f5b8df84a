"""A checked query, as the methods receive it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from gmpy2 import mpq

from exactprob.credal.network import Network
from exactprob.credal.sets import Entry
from exactprob.support.errors import ImpossibleEvidenceError, LimitError

_OBSERVATIONS_SHOWN = 8


def ancestors(network: Network, names: Iterable[str]) -> list[str]:
    """These variables and their ancestors."""
    found = list(dict.fromkeys(names))
    seen = set(found)
    for name in found:
        for parent in network[name].parents:
            if parent not in seen:
                seen.add(parent)
                found.append(parent)
    return found


@dataclass(frozen=True)
class Question:
    """With `digits`, enclosures that prove so many will do. `findings` words evidence that has added variables."""

    network: Network
    targets: tuple[str, ...]
    evidence: Mapping[str, int]
    floats: bool = False
    digits: int | None = None
    findings: Sequence[str] | None = None

    def ancestors(self, names: Iterable[str]) -> list[str]:
        """These variables, the observed ones and the ancestors of both. All others are barren: they sum to 1."""
        return ancestors(self.network, [*names, *self.evidence])

    def ratio(self, part: Entry, whole: Entry) -> Entry:
        """A quotient in the question's arithmetic. Exact masses may be plain integers."""
        if not self.floats and isinstance(part, int) and isinstance(whole, int):
            return mpq(part, whole)
        return part / whole

    def impossible(self) -> ImpossibleEvidenceError:
        shown = self.findings or [f"{name}={self.network[name].states[state]}" for name, state in self.evidence.items()]
        listed = ", ".join(shown[:_OBSERVATIONS_SHOWN]) + (", …" if len(shown) > _OBSERVATIONS_SHOWN else "")
        return ImpossibleEvidenceError(
            f"the evidence {listed} has probability 0 under every distribution of the network, so there is no "
            "posterior; check the observed states"
        )

    def underflow(self) -> LimitError:
        return LimitError("the probability of the evidence underflows in floats; use exact mode")
