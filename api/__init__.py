"""Provably exact inference for probabilistic programs and credal networks.

The public names are listed once, in __init__.pyi. Type checkers read that file, and so does this
module, which imports each name when it is first used. The command line uses none and starts quickly.
"""

import functools
import importlib
import os

from exactprob.support.imports import after_import
from exactprob.support.presentation import present_with

__version__ = "0.2.0"

# Without this, SymPy would silently turn the rationals that we hand out into floats.
after_import("sympy", lambda: importlib.import_module("exactprob.exact.sympy_rationals"))
present_with(lambda: importlib.import_module("exactprob.reports.presenter"))


@functools.cache
def _homes() -> dict[str, str]:
    """The module that defines each public name."""
    import ast

    with open(os.path.join(os.path.dirname(__file__), "__init__.pyi"), encoding="utf-8") as stub:
        imports = [node for node in ast.parse(stub.read()).body if isinstance(node, ast.ImportFrom)]
    return {alias.name: node.module for node in imports for alias in node.names if node.module}


def __getattr__(name: str) -> object:
    if name == "__all__":
        return sorted(_homes())
    if name in ("models", "testing"):
        return importlib.import_module(f"exactprob.{name}")
    if name not in _homes():
        raise AttributeError(f"module 'exactprob' has no attribute {name!r}")
    globals()[name] = found = getattr(importlib.import_module(_homes()[name]), name)
    return found


def __dir__() -> list[str]:
    return [*_homes(), "__version__"]
