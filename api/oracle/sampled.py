"""Replies that give draws in place of numbers."""

from __future__ import annotations

from collections.abc import Hashable, Mapping

from exactprob.oracle.cases import Case
from exactprob.oracle.posterior_cases import stored_reference
from exactprob.oracle.replies import NoAnswer
from exactprob.programs.inference import infer
from exactprob.samples.draws import chains_by_name
from exactprob.samples.judging import Judgement, compare_samples, judge_draws
from exactprob.samples.references import Reference
from exactprob.support.errors import InputError


def judge_samples(case: Case, reply: Mapping[str, object], rate: float) -> dict[str, Judgement]:
    samples, weights = reply["samples"], reply.get("weights")
    try:
        if case.kind == "posteriors":
            references = {name: stored_reference(own) for name, own in case.expected["marginals"].items()}
            return dict(judge_draws(references, chains_by_name(samples, list(references)), weights, rate).results)
        if case.kind == "programs":
            # A case stores too little: the fourth moment and the quantiles are needed as well.
            posterior = infer(case.text, language="sgcl", mode="certified", time_limit=0)
            return dict(compare_samples(posterior, samples, weights, false_alarm_rate=rate).results)
        if any(truth.lower != truth.upper for truth in case.truths().values()):
            raise NoAnswer("malformed", "draws cannot answer a case whose answer is a pair of bounds")
        target, truths = case.query["target"], {state: truth.lower for (_, state), truth in case.truths().items()}
        masses: dict[Hashable, float] = {state: float(chance) for state, chance in truths.items()}
        reference = Reference(masses=masses, is_possible=lambda state: bool(truths.get(str(state))))
        return dict(judge_draws({target: reference}, chains_by_name(samples, [target]), weights, rate).results)
    except (InputError, TypeError) as error:
        raise NoAnswer("malformed", str(error)) from None
