"""Signatures have real types, so that mypy checks the mathematics."""

import ast
from collections import Counter

from tests.test_imports import MAY_IMPORT, sources


def names_in(*nodes):
    parts = [part for node in nodes if node is not None for part in ast.walk(node)]
    return {getattr(part, "id", None) or getattr(part, "attr", None) for part in parts} - {None}


def loose_names(trees):
    """(file, name) for `Any` and the aliases that hold it, whether they are defined there or imported."""
    borrowed = []
    for path, tree in trees.items():
        for node in tree.body:
            if isinstance(node, ast.ImportFrom):
                home = node.module.removeprefix("exactprob.").replace(".", "/") + ".py"
                home = home if home in trees else f"api/{home}"
                borrowed += [((path, alias.asname or alias.name), (home, alias.name)) for alias in node.names]
            elif isinstance(node, ast.Assign | ast.AnnAssign):
                targets = names_in(*getattr(node, "targets", None) or [node.target])
                borrowed += [((path, target), (path, name)) for target in targets for name in names_in(node.value)]
    loose = {(path, "Any") for path in trees}
    while more := {alias for alias, meaning in borrowed if meaning in loose} - loose:
        loose |= more
    return loose


def statements(node):
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from (child, *statements(child))


def signatures(texts):
    """(path, function, whether it is loose) for each function."""
    trees = {str(path): ast.parse(text) for path, text in texts.items()}
    loose = loose_names(trees)
    for path, tree in trees.items():
        for node in statements(tree):
            if isinstance(node, ast.FunctionDef):
                annotations = [part.annotation for part in ast.walk(node.args) if isinstance(part, ast.arg)]
                yield path, node, any((path, name) in loose for name in names_in(*annotations, node.returns))


def all_sources():
    return {path.as_posix(): text for layer in ("api", *MAY_IMPORT) for path, text in sources(layer).items()}


def test_under_a_tenth_of_the_signatures_use_any():
    found = list(signatures(all_sources()))
    loose = Counter(path.rpartition("/")[0] for path, _, is_loose in found if is_loose)
    assert loose.total() < len(found) / 10, loose


def test_the_count_follows_aliases():
    texts = {
        "a.py": "Weight = Any\nRow = dict[str, Weight]\ndef f(x: int) -> int: ...",
        "b.py": "from exactprob.a import Row\ndef g(x: int, *rows: Row) -> None: ...",
    }
    assert [(node.name, is_loose) for _, node, is_loose in signatures(texts)] == [("f", False), ("g", True)]
