"""The defaults by which draws are judged."""

import numbers

from exactprob.support.errors import InputError

FALSE_ALARM_RATE = 0.001
FEWEST_EFFECTIVE_DRAWS = 100


def checked_rate(rate: float) -> float:
    if not isinstance(rate, numbers.Real):
        raise TypeError(f"the false-alarm rate must be a number, got {type(rate).__name__}")
    if not 0 < float(rate) < 1:
        raise InputError(f"the false-alarm rate must be above 0 and below 1, not {rate}")
    return float(rate)
