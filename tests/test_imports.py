"""Imports point one way: api -> programs, credal -> exact. Scripts in papers/ use only the public names."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BELOW = {"support", "exact", "notation"}
MAY_IMPORT = {
    "support": {"support"},
    "exact": {"support", "exact"},
    "notation": BELOW,
    "credal": {"credal", *BELOW},
    "programs": {"programs", *BELOW},
}


def modules_named(source):
    """(line, module) for each import at any depth, and for each string that `import_module` could take."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from ((node.lineno, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"line {node.lineno} has a relative import"
            yield from ((node.lineno, f"{node.module}.{alias.name}") for alias in node.names)
        elif isinstance(node, ast.Constant) and re.fullmatch(r"exactprob\.[\w.]+", str(node.value)):
            yield node.lineno, node.value


def wrong_imports(source, layer):
    ours = ((line, name) for line, name in modules_named(source) if name.split(".")[0] == "exactprob")
    return [(line, name) for line, name in ours if f"{name}.".split(".")[1] not in MAY_IMPORT[layer]]


def sources(folder):
    return {path.relative_to(ROOT): path.read_text(encoding="utf-8") for path in (ROOT / folder).rglob("*.py")}


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_imports_point_one_way(layer):
    found = {path: wrong_imports(source, layer) for path, source in sources(layer).items()}
    assert found
    assert {path: wrong for path, wrong in found.items() if wrong} == {}


@pytest.mark.parametrize(
    "source",
    [
        "import exactprob",
        "from exactprob import infer",
        "def f():\n    from exactprob.programs.inference import infer",
        "importlib.import_module('exactprob.reports.tables')",
    ],
)
def test_the_check_sees_an_import_that_points_the_wrong_way(source):
    assert wrong_imports(source, "credal")


def test_the_papers_use_only_public_names():
    import exactprob

    public = {"", "testing", *exactprob.__all__}
    names = {name for source in sources("papers").values() for _, name in modules_named(source)}
    assert {name for name in names if name.startswith("exactprob.") and name.split(".")[1] not in public} == set()
