"""A model in Python, inferred and replayed."""

import textwrap

import pytest
from gmpy2 import mpq

import exactprob as ep
from exactprob.exact.rationals import to_rational
from exactprob.programs.models.lowering.values import RefusalError
from exactprob.programs.models.reading import bound_model, model_in_text
from exactprob.programs.reference.models.replay import replayed

CUT_OFF = mpq(1, 10**32)
DIGITS = 8


def model_of(body, before=""):
    """The text of a model from that of its body. The body's first line is line 4, after those of `before`."""
    head = f"from exactprob.models import *\n{textwrap.dedent(before).strip()}\n".replace("\n\n", "\n", not before)
    return f"{head}@model\ndef main():\n{textwrap.indent(textwrap.dedent(body).strip(), '    ')}\n"


def exactly(value):
    if isinstance(value, tuple):
        return tuple(map(exactly, value)) if value[1:] else exactly(value[0])
    return value if isinstance(value, str) else to_rational(value + 0)


def compare(text, most=2_000, time_limit=30):
    """Assert that inference agrees with Python, and say how."""
    bound = bound_model(model_in_text(text))
    try:
        replay = replayed(bound, most=most)
    except ep.LimitError:
        return "too large to replay"
    if replay.errors or not replay.evidence:
        with pytest.raises(ep.InputError) as caught:
            _ = ep.infer(bound, time_limit=time_limit).evidence + ep.infer(bound).tail
        if caught.type is RefusalError:
            raise caught.value
        assert (caught.type is ep.ImpossibleEvidenceError) == (not replay.errors), (caught.value, replay.errors[:1])
        return "error" if replay.errors else "impossible"
    posterior = ep.infer(bound, time_limit=time_limit)
    assert posterior.evidence == mpq(replay.evidence)
    for value, weight in replay.weights.items():
        point = exactly(value)
        assert posterior.mass(*point if isinstance(point, tuple) else [point]) == mpq(weight / replay.evidence), value
    return "exact"


def compare_enclosures(text, most=20_000, time_limit=20):
    """Assert that proved digits hold what a far deeper truncation gives."""
    bound = bound_model(model_in_text(text))
    try:
        replay = replayed(bound, least=CUT_OFF, most=most)
    except ep.LimitError:
        return "too large to replay"
    if replay.errors or replay.evidence < 10**-6:
        return "error" if replay.errors else "impossible"
    posterior = ep.infer(bound, mode="certified", digits=DIGITS, time_limit=time_limit)
    likeliest = max(replay.weights, key=replay.weights.get)
    mean = sum(mpq(value) * weight for value, weight in replay.weights.items()) / replay.evidence
    # The runs that were cut off may each have a large value.
    slack = mpq(replay.lost / replay.evidence) + mpq(1, 10**100)
    for enclosure, value, room in (
        (posterior.evidence, replay.evidence, slack),
        (posterior.mass(exactly(likeliest)), replay.weights[likeliest] / replay.evidence, 2 * slack),
        (posterior.mean, mean, slack * 1000 * (1 + max(map(abs, replay.weights)))),
    ):
        assert enclosure.lower - room <= value <= enclosure.upper + room, (enclosure, float(value))
        assert enclosure.upper - enclosure.lower <= mpq(1 + abs(value)) / 10 ** (DIGITS - 2), enclosure
    return "enclosed"
