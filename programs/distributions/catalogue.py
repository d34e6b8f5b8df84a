"""Every distribution, by the name that users call it."""

from exactprob.programs.distributions import base, continuous, discrete

DISTRIBUTIONS = base.REGISTRY

__all__ = ["DISTRIBUTIONS", "continuous", "discrete"]
