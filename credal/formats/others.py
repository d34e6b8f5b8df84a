"""Files that are recognised but not read. Each is refused by its name, with a way to convert it."""

from __future__ import annotations

import re

from exactprob.support.errors import InputError, Place

OPENING_LENGTH = 2**14

_BY_GENIE = "open it in GeNIe and save it as .xdsl"
_BY_PYAGRUM = "pyagrum.saveBN(pyagrum.loadBN(file), 'net.bifxml')"
_DSC = (
    "this is Microsoft's DSC format, which is not read; "
    f"in R, bnlearn::write.bif('net.bif', bnlearn::read.dsc(file)) converts it, or {_BY_GENIE}"
)
_DNE = f"this is Netica's format (.dne or .neta), which is not read; {_BY_GENIE}"
_DSL = f"this is GeNIe's old DSL format, which is not read; {_BY_GENIE}, or run {_BY_PYAGRUM}"

BY_FIRST_WORD = {
    "markov": "this is a Markov network; only directed networks (BAYES, V-CREDAL, H-CREDAL) are supported",
    "evid": "this file holds evidence, not a network",
    "[evidence": "this file holds evidence, not a network",
    "id": "this is an influence diagram in the UAI format, which is not read; give its chance nodes as a BAYES file",
}
BY_XML_ROOT = {
    "ANALYSISNOTEBOOK": "this is Microsoft's XBN format, which is not read; pgmpy's XBNReader reads it",
    "PROBMODELXML": "this is OpenMarkov's ProbModelXML, which is not read; save it from OpenMarkov as XMLBIF",
}
_BY_OPENING = (
    (r"(?m)^[ \t]*belief[ \t]+network\b(?![ \t]*[,;])", _DSC),
    (r"(?m)~->\[DNET-\d\]->~|^[ \t]*bnet\s+\w+\s*\{", _DNE),
    (r"(?s)\A\s*+(?://[^\n]*+\s*+)*+net\s+\w+\s*\{.*\bHEADER\s*=\s*\{", _DSL),
)
_BY_ENDING = {
    ".neta": _DNE,
    ".hkb": "this is Hugin's binary format, which is not read; save it from Hugin as .net",
    ".bgum": f"this is pyAgrum's binary format, which is not read; run {_BY_PYAGRUM}",
    ".o3prm": f"this is the O3PRM format, which is not read; run {_BY_PYAGRUM}",
    ".rds": "this is an R object, which is not read; in R, bnlearn::write.bif('net.bif', readRDS(file)) converts it",
    ".rda": "this is an R workspace, which is not read; load it in R, and save the network with bnlearn::write.bif",
}


def refuse_known(opening: str, file: str | None) -> None:
    """Refuse a file by its start or, for those that are not text, by the ending of its name."""
    opening = opening.removeprefix("\xef\xbb\xbf").replace("\r", "\n")
    # The notes in a JSON file may say anything.
    if opening.lstrip().startswith("{"):
        return
    for pattern, cause in _BY_OPENING:
        if re.search(pattern, opening):
            raise InputError(cause, Place(file))
    for ending, cause in _BY_ENDING.items():
        if (file or "").lower().endswith(ending):
            raise InputError(cause, Place(file))


def influence_diagram(name: str, kind: str) -> InputError:
    return InputError(
        f"{name!r} is a {kind} node, so this is an influence diagram, which is not read; "
        "save it without its decision and utility nodes, and give the utilities to `decide`"
    )
