"""Random continuous models against mpmath and importance sampling. The benchmark of the same kind runs 1,000."""

from collections import Counter

from benchmarks.continuous_models import random_model
from benchmarks.continuous_sweep import checked


def test_random_models_agree_with_both_references():
    found = sum((checked(seed, patience=0) for seed in range(14)), Counter())
    assert found["agrees with mpmath"] >= 11 and found["agrees with sampling"] >= 9
    assert found["nested at 30 digits"] >= 4 and not found["under 10 digits"]


def test_the_generator_reaches_every_kind_of_trouble():
    features = Counter(feature for seed in range(300) for feature in random_model(seed).features)
    kinds = "narrow peak", "singular end", "heavy tail", "mixture", "comparison", "kink", "point mass"
    assert min(features[kind] for kind in kinds) >= 10
