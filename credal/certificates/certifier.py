"""What a result remembers of its question, so that it can write a certificate later."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from exactprob.credal.certificates.certificate import Certificate
from exactprob.credal.inference.auxiliary import Quantity
from exactprob.credal.inference.results import Bounds
from exactprob.credal.network import Network

Kind = Literal["states", "event", "function"]


@dataclass(frozen=True)
class Certifier:
    """`network` and `evidence` are the user's own. An event or a function comes with its `quantity`."""

    network: Network
    evidence: Mapping[str, int]
    kind: Kind = "states"
    quantity: Quantity | None = None

    def __call__(self, bounds: Mapping[str, Mapping[str, Bounds]]) -> Certificate:
        from exactprob.credal.certificates.writing import certificate_text

        return Certificate(certificate_text(self.network, self.evidence, self.kind, self.quantity, bounds))
