"""What models in Python import: `model`, `observe`, `nested`, `param`, the distributions and the exact functions."""

from exactprob.programs.models.primitives import PRIMITIVES, BoundModel, Model, Primitive, model

__all__ = ["BoundModel", "Model", "model", *PRIMITIVES]


def __getattr__(name: str) -> Primitive:
    if name not in PRIMITIVES:
        raise AttributeError(f"module 'exactprob.models' has no attribute {name!r}")
    return PRIMITIVES[name]


def __dir__() -> list[str]:
    return __all__
