"""Seeded changes to certificates. Enumeration decides whether a changed one claims something false."""

import copy
import json
from fractions import Fraction

import exactprob as ep
from exactprob.credal.certificates.checker import NotProvedError, check

TINY = Fraction(1, 10**30)


def accepted(document):
    try:
        check(json.dumps(document).encode())
    except NotProvedError:
        return False
    return True


def is_true(document):
    network, evidence = ep.parse_network(json.dumps(document["network"])), document["query"]["evidence"]
    for name, states in document["bounds"].items():
        try:
            truth = ep.query(network, name, evidence, method="enumerate")
        except ep.ImpossibleEvidenceError:
            return False
        for state, claim in states.items():
            lower, upper = Fraction(claim["lower"]), Fraction(claim["upper"])
            least, most = map(Fraction, claim.get("inner", (lower, upper)))
            if not (lower <= truth[state].lower <= least and most <= truth[state].upper <= upper):
                return False
    return True


def _target(document):
    return next(iter(document["proofs"].values()))


def _steps(document, rng):
    proofs = [proof["steps"] for proof in _target(document)["proofs"] if "steps" in proof]
    return rng.choice(proofs or [[]])


def moved_bound(document, rng):
    claim = rng.choice(list(next(iter(document["bounds"].values())).values()))
    end = rng.choice(["lower", "upper"])
    claim[end] = str(Fraction(claim[end]) + rng.choice([TINY, -TINY]))


def changed_table(document, rng):
    """A new vertex leaves every witness valid, so only the proof can catch it."""
    variable = rng.choice(document["network"]["variables"])
    if "tables" in variable and rng.random() < 0.5:
        variable["tables"].append(copy.deepcopy(variable["tables"][0]))
    vertices = rng.choice(variable.get("rows") or variable["tables"][-1])["vertices"]
    old, state, share = (
        rng.randrange(len(vertices)),
        rng.randrange(len(vertices[0])),
        rng.choice([TINY, Fraction(1, 2)]),
    )
    new = [str((1 - share) * Fraction(p) + share * (k == state)) for k, p in enumerate(vertices[old])]
    if "rows" in variable and rng.random() < 0.6:
        vertices.append(new)
    else:
        vertices[old] = new


def changed_evidence(document, rng):
    variable = rng.choice(document["network"]["variables"])
    document["query"]["evidence"][variable["name"]] = rng.choice(variable["states"])


def missing_branch(document, rng):
    if steps := _steps(document, rng):
        start = rng.randrange(len(steps))
        del steps[start : start + rng.choice([1, 2, len(steps)])]


def unsound_order(document, rng):
    for order in _target(document)["orders"]:
        # Choices that come last would not see their rows.
        order.sort(key=lambda step: (step[0] == "choose") + rng.choice([0, 0, rng.random()]))


def dropped_variable(document, rng):
    variable = rng.randrange(len(document["network"]["variables"]))
    for order in _target(document)["orders"]:
        order[:] = [step for step in order if step[1] != variable]


def dropped_vertex(document, rng):
    """Rule out all but one vertex of each set of one variable, with no regard to which is best."""
    number = rng.randrange(len(document["network"]["variables"]))
    variable = document["network"]["variables"][number]
    counts = [len(row["vertices"]) for row in variable["rows"]] if "rows" in variable else [len(variable["tables"])]
    for proof in _target(document)["proofs"]:
        if "steps" in proof:
            reason = rng.choice(["0", "1", "1", "1/2", "2", "-1"]), proof["steps"][-1][-1]
            leaders = enumerate(proof["witness"][number])
            drops = [
                ["drop", number, r, [k], lead, *reason] for r, lead in leaders for k in range(counts[r]) if k != lead
            ]
            proof["steps"][:0] = drops


def changed_lemma(document, rng):
    for lemma in rng.sample(_target(document)["lemmas"], min(1, len(_target(document)["lemmas"]))):
        covers = [lemma[3]] if lemma[0] == "join" and lemma[3] else lemma[3] or []
        if covers and len(kept := (cover := rng.choice(covers))[0]) > 1:
            ray = kept.pop(rng.randrange(len(kept)))
            cover += [[kept[:], [ray]]] * rng.randrange(2)
        else:
            lemma[2] = lemma[2][1:]


def inner_claim(document, rng, asked):
    """Claim as a bound what some choice attains, so that the witness is right and only the proof can be wrong."""
    network, target, evidence = asked
    options = [[rng.randrange(len(choice.options)) for choice in node.choices()] for node in network.nodes]
    chosen = ep.Witness(network, dict(zip(network, options, strict=True))).network()
    try:
        result = ep.query(chosen, target, evidence)
    except ep.ImpossibleEvidenceError:
        return
    state, end = rng.choice(list(result)), rng.randrange(2)
    document["bounds"] = {target: {state: document["bounds"][target][state]}}
    document["bounds"][target][state]["lower" if end == 0 else "upper"] = str(result[state].lower)
    proofs = _target(document)
    proofs["proofs"] = [proofs["proofs"][position] for position in proofs["states"][state]]
    proofs["proofs"][end]["witness"], proofs["states"] = options, {state: [0, 1]}


OF_THE_CLAIM = moved_bound, changed_table, changed_evidence
OF_THE_PROOF = missing_branch, unsound_order, dropped_variable, dropped_vertex, changed_lemma


def mutants(asked, rng):
    """(kind, certificate). A changed proof of a true claim may be right, so each also gets a narrower claim."""
    text = ep.query(*asked).certificate().text
    for change in OF_THE_CLAIM:
        change(document := json.loads(text), rng)
        yield change.__name__, document
    for change in None, *OF_THE_PROOF:
        inner_claim(document := json.loads(text), rng, asked)
        if change:
            change(document, rng)
        yield (change or inner_claim).__name__, document
