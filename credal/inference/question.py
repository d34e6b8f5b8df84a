"""A checked query, as the methods receive it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from gmpy2 import mpq

from exactprob.credal.network import Network
from exactprob.support.errors import ImpossibleEvidenceError, LimitError

_OBSERVATIONS_SHOWN = 8


@dataclass(frozen=True)
class Question:
    network: Network
    targets: tuple[str, ...]
    evidence: Mapping[str, int]
    floats: bool = False

    def ancestors(self, names: Iterable[str]) -> list[str]:
        """These variables, the observed ones and the ancestors of both. All others are barren: they sum to 1."""
        found = list(dict.fromkeys([*names, *self.evidence]))
        seen = set(found)
        for name in found:
            for parent in self.network[name].parents:
                if parent not in seen:
                    seen.add(parent)
                    found.append(parent)
        return found

    def ratio(self, part: Any, whole: Any) -> Any:
        """A quotient in the question's arithmetic. Exact masses may be plain integers."""
        if self.floats:
            return float(part / whole)
        return mpq(part, whole) if isinstance(part, int) and isinstance(whole, int) else part / whole

    def impossible(self) -> ImpossibleEvidenceError:
        shown = [f"{name}={self.network[name].states[state]}" for name, state in self.evidence.items()]
        listed = ", ".join(shown[:_OBSERVATIONS_SHOWN]) + (", …" if len(shown) > _OBSERVATIONS_SHOWN else "")
        return ImpossibleEvidenceError(
            f"the evidence {listed} has probability 0 under every distribution of the network, so there is no "
            "posterior; check the observed states"
        )

    def underflow(self) -> LimitError:
        return LimitError("the probability of the evidence underflows in floats; use exact mode")
