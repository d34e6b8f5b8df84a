"""Imports point one way: api -> programs, credal -> notation -> exact -> support, and never in a circle.

Scripts in papers/ use only the public names."""

import ast
import functools
import re
from pathlib import Path

import networkx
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


@functools.cache
def modules_named(source):
    return list(_modules_named(source))


def _modules_named(source):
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


def module_name(path):
    parts = [part for part in path.with_suffix("").parts if part not in ("api", "__init__")]
    return ".".join(["exactprob", *parts])


def circles(modules):
    """The groups of modules that import each other, at any depth of their code, or by name."""
    graph = networkx.DiGraph()
    for importer, source in modules.items():
        for _, name in modules_named(source):
            while name and name not in modules:
                name = name.rpartition(".")[0]
            if name and name != importer:
                graph.add_edge(importer, name)
    return [sorted(group) for group in networkx.strongly_connected_components(graph) if len(group) > 1]


def test_no_modules_import_each_other_in_a_circle():
    modules = {module_name(path): source for layer in ("api", *MAY_IMPORT) for path, source in sources(layer).items()}
    # The front door imports the public names that its stub lists.
    modules["exactprob"] += (ROOT / "api" / "__init__.pyi").read_text(encoding="utf-8")
    assert circles(modules) == []


@pytest.mark.parametrize(
    "source",
    [
        "from exactprob.a import f",
        "def f():\n    from exactprob import a",
        "if TYPE_CHECKING:\n    import exactprob.a",
        "importlib.import_module('exactprob.a')",
    ],
)
def test_the_check_sees_a_circle(source):
    assert circles({"exactprob.a": "import exactprob.b", "exactprob.b": source}) == [["exactprob.a", "exactprob.b"]]


def test_one_module_sets_flints_precision():
    setting = re.compile(r"ctx\.(work|extra)(prec|dps)|ctx\.(prec|cap|dps)\b[\w ,.]*[-+*]?= ")
    found = [path for layer in ("api", *MAY_IMPORT) for path, text in sources(layer).items() if setting.search(text)]
    assert found == [Path("exact/precision.py")]


def test_the_papers_use_only_public_names():
    import exactprob

    public = {"", "testing", *exactprob.__all__}
    names = {name for source in sources("papers").values() for _, name in modules_named(source)}
    assert {name for name in names if name.startswith("exactprob.") and name.split(".")[1] not in public} == set()
