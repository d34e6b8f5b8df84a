from collections import Counter

from tests.programs.finite.comparison import outcome


def test_random_programs_agree_with_enumeration():
    outcomes = Counter(map(outcome, range(100)))
    assert outcomes["agrees"] >= 60
    assert set(outcomes) == {"agrees", "impossible", "too large"}
