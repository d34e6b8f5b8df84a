"""Joint samples of several results, of which some are continuous."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from exactprob.exact.quadrature import formulas
from exactprob.exact.quadrature.regions import Region
from exactprob.exact.quadrature.rejection import Envelope
from exactprob.exact.quadrature.rewriting import FormulaFold
from exactprob.programs.core.operators import Constant
from exactprob.programs.integrals.algebra import NO_SYMBOLS, ONE, is_random, random_among, symbols_in
from exactprob.programs.integrals.elimination import Elimination, symbols_of_all
from exactprob.programs.integrals.measure import MOST_NUMERICAL, Measure
from exactprob.programs.integrals.numerical import regions_of
from exactprob.support.errors import LimitError


def joint_sample(measure: Measure, slots: Sequence[int], count: int, seed: int) -> list[tuple[Constant | float, ...]]:
    """The symbols that the results hold are kept, the others are integrated out where they can be."""
    fold, regions = FormulaFold(), list[Region]()
    all_values = [[part.values[slot] for slot in slots] for part in measure.parts]
    for index, (part, values) in enumerate(zip(measure.parts, all_values, strict=True)):
        varying = [own * ONE for own in values if not isinstance(own, str) and is_random(own)]
        elimination = Elimination(part.weight.region, random_among(symbols_in(varying)))
        for product in elimination.reduced(part.weight.since(), NO_SYMBOLS, searches=False):
            if len(symbols := symbols_of_all(product)) > MOST_NUMERICAL:
                raise LimitError(
                    f"a joint sample of these results needs {len(symbols):,} continuous variables or counts, and the "
                    f"limit is {MOST_NUMERICAL}; return fewer results, or sample each marginal"
                )
            reported = [formulas.rational(index + 1), *map(fold, varying)]
            for region in regions_of([[measure.integral(cell, symbols) for cell in measure.cells(product)]]):
                weight = region.integrands[0]
                regions.append(region._replace(integrands=dict(enumerate([weight, *(weight * x for x in reported)]))))
    sample = []
    for tag, *numbers in Envelope(regions).draws(count, np.random.default_rng(seed)):
        drawn = iter(numbers)
        sample.append(tuple(next(drawn) if is_random(own) else own for own in all_values[round(tag) - 1]))
    return sample
