"""From a program to its posterior."""

from __future__ import annotations

import time

from exactprob.exact.decimals import DEFAULT_DIGITS, checked_digits
from exactprob.exact.values import MODES, Mode
from exactprob.programs.core.solutions import Floats, Options
from exactprob.programs.limits import DEFAULT_TIME_LIMIT, MAX_LOOP_PASSES, MAX_TABLE_ROWS
from exactprob.programs.reading import Given, Language, ProgramLike, read_program
from exactprob.programs.results.dispatch import Compiled, prepared
from exactprob.programs.results.posterior import Posterior
from exactprob.programs.results.values import PosteriorValues
from exactprob.support.arguments import check_time_limit, check_word, natural
from exactprob.support.errors import InputError, Place
from exactprob.support.memory import rarely_collecting
from exactprob.support.progress import time_limited


def infer(
    source: ProgramLike,
    *,
    language: Language | None = None,
    mode: Mode = "exact",
    digits: int = DEFAULT_DIGITS,
    limit: int | None = None,
    unroll: int | None = None,
    settings: Given = None,
    data: Given = None,
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    raw: bool = False,
) -> Posterior:
    """The posterior of a model, or of a program given as text or as a Path.

    A file's ending says its language. Text is SGCL, unless `language` is "python" or "psi".
    `limit` is how many masses to list. `unroll` fixes the passes of a loop that has no exact solution. `settings` gives
    numbers for parameters, and `data` gives lists. `time_limit` holds for this call and for each later answer. In
    float mode, `raw` keeps what 53 bits give, even where no digit of that is right.

    >>> infer("X ~ Poisson(20); Y ~ Binomial(X, 0.1); observe Y = 2; return X").mass(10)
    9565938*exp(-18)/35
    """
    check_word("mode", mode, MODES)
    check_time_limit(time_limit)
    if raw and mode != "float":
        raise InputError("raw=True is for float mode")
    digits = checked_digits(digits)
    limit = None if limit is None else natural(limit, "limit", MAX_TABLE_ROWS)
    unroll = None if unroll is None else natural(unroll, "unroll", MAX_LOOP_PASSES)
    started = time.perf_counter()
    with time_limited(time_limit), rarely_collecting():
        program = read_program(source, language, settings, data)
        known = prepared(program)
        parse_seconds, notes = time.perf_counter() - started, tuple[str, ...]()
        if program.parameters and mode != "exact":
            names = ", ".join(declared.name for declared in program.parameters)
            if mode == "float":
                raise InputError(
                    f"float mode needs a number for {names}; give one with --set", Place(program.source.file)
                )
            mode, notes = "exact", (f"the answers depend on {names}, so they are exact formulas",)
        compiled = Compiled(program, Options(mode, digits, limit, unroll, time_limit, Floats(raw)), known)
        values = _with_parameters(compiled) if program.parameters else PosteriorValues(compiled)
    return Posterior(values, parse_seconds, notes)


def _with_parameters(compiled: Compiled) -> PosteriorValues:
    from exactprob.programs.results.ranges.piecewise import PiecewiseValues

    return PiecewiseValues(compiled)
