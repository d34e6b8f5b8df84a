"""The built-in engines. Each is given the case's own files, and is imported only in a worker."""

from __future__ import annotations

import os
import re
import shutil
from functools import partial

from gmpy2 import mpq

from exactprob.oracle.cases import Case
from exactprob.oracle.engines import Engine, Function, output_of
from exactprob.oracle.verdicts import Tolerance
from exactprob.support.errors import InputError, require, suggestion
from exactprob.support.workers.serving import off_the_clock

ADAPTERS = ("self-float", "pgmpy", "pyagrum", "pyagrum-l2u", "genfer", "psi")

Reply = dict[str, object]

# pyAgrum reads BIF in float32, and then moves each end of an interval to a fraction within about 1e-6 of it.
_L2U_TOLERANCE = Tolerance(absolute=mpq(1, 10**4))
_L2U_ITERATIONS = 1000
_GENFER_MOMENTS = {"Z": "evidence", "E": "mean", "V": "variance"}
_GENFER_MOMENT = re.compile(r"^[^:\n]+: +([ZEV]) [=∈] (.+)$", re.MULTILINE)
_GENFER_MASS = re.compile(r"^(?:Normalized: +)?p\(([0-9]+)\)(?: / Z)? [=∈] (.+)$", re.MULTILINE)


def adapter(name: str, is_here: bool) -> Engine:
    """`is_here` says that it will run on this machine, and not on a cluster."""
    match name:
        case "self-float":
            return Function(name, _self_float)
        case "pgmpy":
            return Function(name, _pgmpy)
        case "pyagrum":
            return Function(name, _pyagrum)
        case "pyagrum-l2u":
            return Function(name, _pyagrum_l2u, _L2U_TOLERANCE)
        case "genfer":
            return Function(name, partial(_genfer, _binary("GENFER", "Genfer", is_here)))
        case "psi":
            return Function(name, partial(_psi, _binary("PSI", "PSI", is_here)))
    hint = suggestion(str(name), ADAPTERS) or f"; the adapters are {', '.join(ADAPTERS)}"
    raise InputError(f"there is no adapter {name!r}{hint}")


def _binary(variable: str, tool: str, is_here: bool) -> str:
    binary = os.environ.get(variable, "")
    if not binary or (is_here and not shutil.which(binary)):
        found = f"{binary!r} cannot be run" if binary else "it is not set"
        raise InputError(f"the environment variable {variable} must name {tool}'s binary, but {found}")
    return binary


def _psi(binary: str, case: Case) -> Reply:
    if case.kind != "programs":
        return {"unsupported": "this adapter has only programs"}
    with off_the_clock():
        from exactprob.oracle.psi import psi_reply
    return psi_reply(binary, case)


def _self_float(case: Case) -> Reply:
    if case.kind == "posteriors":
        return {"unsupported": "quadrature has no plain float mode"}
    if case.kind == "programs":
        with off_the_clock():
            from exactprob.oracle.program_cases import float_reply
        return float_reply(case)
    with off_the_clock():
        from exactprob.credal.formats.files import read_network
        from exactprob.credal.inference.query import query
    target = case.query["target"]
    result = query(read_network(case.model), target, case.query["evidence"], mode="float", time_limit=0)
    return {"bounds": result.bounds[target]}


def _pgmpy(case: Case) -> Reply:
    """Variable elimination. Its XMLBIF reader is some hundred times quicker than its BIF reader."""
    with off_the_clock():
        readers, inference = require("pgmpy.readwrite", "pgmpy"), require("pgmpy.inference", "pgmpy")
    if case.kind != "bayes":
        return {"unsupported": "pgmpy has only Bayesian networks"}
    model, target = readers.XMLBIFReader(str(case.files["xmlbif"])).get_model(), case.query["target"]
    factor = inference.VariableElimination(model).query([target], dict(case.query["evidence"]), show_progress=False)
    return {"probabilities": dict(zip(factor.state_names[target], factor.values.tolist(), strict=True))}


def _pyagrum(case: Case) -> Reply:
    """Lazy propagation. Its XMLBIF reader keeps float64, where its BIF reader keeps float32."""
    with off_the_clock():
        gum = require("pyagrum", "pyagrum")
    if case.kind != "bayes":
        return {"unsupported": "this adapter has only Bayesian networks; see pyagrum-l2u"}
    network = gum.BayesNet()
    network.loadBIFXML(str(case.files["xmlbif"]))
    engine = gum.LazyPropagation(network)
    for name, state in case.query["evidence"].items():
        engine.addEvidence(name, state)
    engine.makeInference()
    labels = network.variable(case.query["target"]).labels()
    return {"probabilities": dict(zip(labels, engine.posterior(case.query["target"]).tolist(), strict=True))}


def _pyagrum_l2u(case: Case) -> Reply:
    """Loopy 2U, run until its messages stand still. On a binary polytree that is 2U, which is exact."""
    with off_the_clock():
        gum = require("pyagrum", "pyagrum")
    if case.kind != "polytrees":
        return {"unsupported": "L2U is exact only on binary credal polytrees"}
    network = gum.CredalNet(str(case.files["bif-min"]), str(case.files["bif-max"]))
    network.intervalToCredal()
    network.computeBinaryCPTMinMax()
    engine = gum.CNLoopyPropagation(network)
    # Its test of convergence is made once a period, and would stop it after two steps whatever the thresholds.
    engine.setPeriodSize(_L2U_ITERATIONS)
    engine.setMaxIter(_L2U_ITERATIONS)
    for variable, state in case.query["positions"]["evidence"]:
        engine.addEvidence(f"X{variable}", str(state))
    engine.makeInference()
    target = f"X{case.query['positions']['target']}"
    return {"bounds": list(zip(engine.marginalMin(target).tolist(), engine.marginalMax(target).tolist(), strict=True))}


def _genfer(binary: str, case: Case) -> Reply:
    """Float64, read from the text output: the JSON file is not JSON, and has no masses when the evidence is 1."""
    with off_the_clock():
        from exactprob.programs.cases.features import BEYOND_GENFER
    if case.kind != "programs":
        return {"unsupported": "Genfer has only programs"}
    if beyond := BEYOND_GENFER.intersection(case.features):
        return {"unsupported": f"Genfer has no exact inference for: {', '.join(sorted(beyond))}"}
    masses = ["--limit", str(case.query["limit"])] if case.query["limit"] else ["--no-probs"]
    text = output_of([binary, "--no-timing", *masses, str(case.model)])
    moments = {_GENFER_MOMENTS[letter]: _genfer_ends(number) for letter, number in _GENFER_MOMENT.findall(text)}
    return {**moments, "masses": {count: _genfer_ends(number) for count, number in _GENFER_MASS.findall(text)}}


def _genfer_ends(number: str) -> tuple[str, str]:
    """Rounding can make Genfer print a number as an interval, even with no loop in the program."""
    ends = number.strip().strip("[]").split(",")
    return ends[0].strip(), ends[-1].strip()
